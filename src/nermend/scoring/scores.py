"""Scores of documents, overall and by type, with partial credit, and their tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from heapq import heappop, heappush
from itertools import islice
from typing import Any

from nermend.core import Document, InputError, Sentence, Span
from nermend.core.counts import Counts, Level, Tally, characters_in
from nermend.core.display import percent, printable
from nermend.core.documents import pair_sentences
from nermend.formats.tables import delimited, html_table, latex_table, markdown_table

_Extent = tuple[int, int]

HEADINGS = ("gold", "predicted", "correct", "precision", "recall", "F1")

_SENTENCES = 1000
"""How many are counted at once."""


class Matching(StrEnum):
    STRICT = "strict"
    EXACT = "exact"
    PARTIAL = "partial"
    TYPE = "type"

    @property
    def is_typed(self) -> bool:
        return self in (Matching.STRICT, Matching.TYPE)


class Style(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"
    CONLLEVAL = "conlleval"


@dataclass(frozen=True, slots=True)
class Score:
    overall: Counts
    by_type: Mapping[str, Counts]
    beta: float | None = None
    """If there is one, tables and JSON also have F-beta."""

    def to_dict(self) -> dict[str, Any]:
        by_type = {label: counts.to_dict(self.beta) for label, counts in self.by_type.items()}
        found = {"overall": self.overall.to_dict(self.beta), "by_type": by_type}
        return found if self.beta is None else found | {"beta": self.beta}

    def table(self, style: Style | str = Style.MARKDOWN) -> str:
        """The scores as ``markdown``, ``csv`` or ``latex``."""
        return score_table(self, style)

    def _repr_html_(self) -> str:
        return html_table(score_rows(self))


def check_beta(beta: float | None) -> None:
    if beta is not None and not 0.01 <= beta <= 100:
        remedy = "Give a number from 0.01 to 100, such as 2 to weigh recall twice"
        raise InputError(f"a beta of {beta:g} is out of range", remedy)


def score(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    level: Level | str = Level.NAME,
    typed: bool = True,
    match: Matching | str = Matching.STRICT,
    beta: float | None = None,
) -> Score:
    """Count exact matches of entities, or of the tokens or characters inside entities.

    An untyped score merges all types first, so it has no figures by type.
    """
    check_beta(beta)
    found = score_pairs(pair_sentences(gold, predicted), level=level, typed=typed, match=match)
    return replace(found, beta=beta)


def score_pairs(
    pairs: Iterable[tuple[Sentence, Sentence]],
    *,
    level: Level | str,
    typed: bool,
    match: Matching | str = Matching.STRICT,
) -> Score:
    if (match := Matching(match)) is not Matching.STRICT and (level != Level.NAME or not typed):
        cause = f"{match} matching is of whole names, and has its own rule for types"
        raise InputError(cause, "Count by name and with types, or match strictly")
    tally, rest = Tally(Level(level), typed and match.is_typed), iter(pairs)
    while some := list(islice(rest, _SENTENCES)):
        count_unplaced(tally, (guess for _, guess in some))
        if match is Matching.STRICT:
            tally.add_sentences(some)
        else:
            for truth, guess in some:
                tally.gold.update(span.label * tally.typed for span in truth.names)
                tally.predicted.update(span.label * tally.typed for span in guess.names)
                tally.correct.update(credit(truth.names, guess.names, match))
    return score_tally(tally)


def score_tally(tally: Tally, beta: float | None = None) -> Score:
    by_type = tally.by_type()
    return Score(sum(by_type.values(), Counts()), by_type if tally.typed else {}, beta)


def count_unplaced(tally: Tally, predicted: Iterable[Sentence]) -> None:
    for text, label in (each for sentence in predicted for each in sentence.unplaced):
        size = characters_in(text) if tally.level is Level.CHARACTER else 1
        if tally.level is Level.TOKEN:
            from nermend.languages.tokeniser import TOKEN  # slow to compile

            size = len(TOKEN.findall(text))
        tally.predicted[label * tally.typed] += size


def credit(gold: Sequence[Span], predicted: Sequence[Span], match: Matching) -> dict[str, float]:
    """By type, or under "" if types do not count. Each entity has at most one partner, and the
    pairs are those that earn most."""
    sides = defaultdict[str, list[Counter[_Extent]]](lambda: [Counter(), Counter()])
    for side, spans in enumerate((gold, predicted)):
        for span in spans:
            sides[span.label if match.is_typed else ""][side][span.start, span.end] += 1
    return {label: _credit(left, right, match) for label, (left, right) in sides.items()}


def _credit(gold: Counter[_Extent], predicted: Counter[_Extent], match: Matching) -> float:
    if match is Matching.TYPE:
        return _most_pairs(gold.elements(), predicted.elements())
    same = gold & predicted
    if match is not Matching.PARTIAL:
        return same.total()
    halves = _most_pairs((gold - same).elements(), (predicted - same).elements())
    return same.total() + (halves / 2 if halves % 2 else halves // 2)


def _most_pairs(*sides: Iterable[_Extent]) -> int:
    """The size of a maximum matching of overlaps: each extent, as it ends, takes the other side's
    open one that will end first."""
    extents = sorted((start, end, side) for side, each in enumerate(sides) for start, end in each)
    opened: tuple[list[int], list[int]] = [], []
    pairs = 0
    for start, end, side in [*extents, (max((x[1] for x in extents), default=0), 0, 0)]:
        while (
            first := min(((x[0], n) for n, x in enumerate(opened) if x), default=None)
        ) and first[0] <= start:
            heappop(opened[first[1]])
            if others := opened[1 - first[1]]:
                heappop(others)
                pairs += 1
        heappush(opened[side], end)
    return pairs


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
