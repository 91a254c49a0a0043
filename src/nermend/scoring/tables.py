"""A score laid out for people and for other programs."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING

from nermend.core.display import percent, printable
from nermend.formats.markup import latex_table, markdown_table
from nermend.formats.tables import delimited

if TYPE_CHECKING:
    from nermend.scoring.counts import Counts, Score

HEADINGS = ("gold", "predicted", "correct", "precision", "recall", "F1")


class Style(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"
    CONLLEVAL = "conlleval"


def cells(counts: Counts) -> list[str]:
    totals = counts.gold, counts.predicted, counts.correct
    ratios = counts.precision, counts.recall, counts.f1
    return [*(f"{total:,}" for total in totals), *map(percent, ratios)]


def score_rows(score: Score, unit: str = "names") -> list[list[str]]:
    betas = [] if score.beta is None else [score.beta]
    rows = (
        [label, *cells(counts), *(percent(counts.f_beta(beta)) for beta in betas)]
        for label, counts in _by_row(score)
    )
    return [[unit, *HEADINGS, *(f"F{beta:g}" for beta in betas)], *rows]


def score_table(score: Score, style: Style | str, unit: str = "names") -> str:
    """CSV has the keys and the fractions of the JSON."""
    if (style := Style(style)) is Style.CONLLEVAL:
        raise ValueError("conlleval's layout counts tags too: use nermend score --table conlleval")
    if style is Style.CSV:
        rows = ([label, *counts.to_dict(score.beta).values()] for label, counts in _by_row(score))
        return delimited([["type", *score.overall.to_dict(score.beta)], *rows], ",")
    return (markdown_table if style is Style.MARKDOWN else latex_table)(score_rows(score, unit))


def conlleval_report(score: Score, tokens: int, same_tags: int) -> str:
    """As in conlleval, a document marker counts as a token."""
    total = score.overall
    return (
        f"processed {tokens} tokens with {total.gold} phrases; "
        f"found: {total.predicted} phrases; correct: {total.correct}.\n"
        f"accuracy: {100 * same_tags / tokens:6.2f}%; {_conlleval_ratios(total)}\n"
    ) + "".join(
        f"{printable(label):>17}: {_conlleval_ratios(counts)}  {counts.predicted}\n"
        for label, counts in score.by_type.items()
    )


def _conlleval_ratios(counts: Counts) -> str:
    """With conlleval's order of operations, so that ties round its way."""
    p, r = (100 * counts.correct / (whole or 1) for whole in (counts.predicted, counts.gold))
    return f"precision: {p:6.2f}%; recall: {r:6.2f}%; FB1: {2 * p * r / (p + r or 1):6.2f}"


def _by_row(score: Score) -> list[tuple[str, Counts]]:
    return [*score.by_type.items(), ("overall", score.overall)]
