"""Fits and repairs laid out for people."""

from __future__ import annotations

from math import floor
from typing import TYPE_CHECKING

from nermend.core.display import counted
from nermend.formats.markup import html_paragraphs, html_table
from nermend.scoring import Counts
from nermend.scoring.tables import HEADINGS, cells

if TYPE_CHECKING:
    from nermend.repair.forecast import Fit
    from nermend.repair.model import Repaired

_MOST_SHOWN = 20
_OPTIONS = {"repair": "repair alone", "encoder": "the encoder alone", "both": "both"}
_MOST_MET, _LEAST_MET = 4, 0.03


def stage_rows(fit: Fit) -> list[tuple[str, ...]]:
    steps = {"tagger": fit.gain.before} | {f"+ {k}": v for k, v in steps_of(fit).items()}
    return [("held out", *HEADINGS[3:]), *((k, *cells(counts)[3:]) for k, counts in steps.items())]


def option_rows(fit: Fit) -> list[tuple[str, ...]]:
    titles = {"tagger": "the tagger" + ", with the gold's types" * fit.renames, **_OPTIONS}
    rows = ((titles[key], *cells(counts)[3:]) for key, counts in fit.options.items())
    return [("option, held out", *HEADINGS[3:]), *rows]


def steps_of(fit: Fit) -> dict[str, Counts]:
    return ({"types": fit.renamed} if fit.renames else {}) | dict(fit.stages)


def type_rows(fit: Fit) -> list[tuple[str, ...]]:
    """How the tagger's types relate to the gold's; nothing if they are the same."""
    if not fit.renames:
        return []
    types = fit.types
    rows: list[tuple[str, ...]] = [("tagger's type", "names", "becomes", "in the gold they meet")]
    for old, each in fit.overlaps.items():
        shares = [
            (label, count / each.total) for label, count in each.partial.most_common(_MOST_MET)
        ]
        met = ", ".join(f"{label} {share:.0%}" for label, share in shares if share >= _LEAST_MET)
        rows.append((old, f"{each.total:,}", types[old] or "(removed)", met or "nothing"))
    return rows


def coverage_line(fit: Fit) -> str:
    before, after = fit.coverage
    line = f"Of the gold names' characters, the tagger covers {before:.1%}, and repair {after:.1%}"
    if not (recall := fit.recall):
        return f"{line}."
    _, precision, _, marked = recall.point
    line += f". It marks {marked:.0%} of the whole text, with a precision of {precision:.1%}. "
    if recall.reachable:
        return f"{line}That supports {100 * recall.target:g}% on new text of this kind."
    return (
        f"{line}These labels cannot support {100 * recall.target:g}% on new text, only "
        f"{floor(1000 * recall.point.supported) / 10:g}%, which the repairer aims at. For more, "
        "label more text."
    )


def fit_html(fit: Fit) -> str:
    types = html_table(rows, (0, 2, 3)) if (rows := type_rows(fit)) else ""
    stages = html_table(stage_rows(fit)) if fit.beliefs else ""
    options = html_table(option_rows(fit)) if fit.options else ""
    lines = [fit.verdict, coverage_line(fit), *filter(None, [fit.advice])]
    return types + stages + options + html_paragraphs(lines)


def repaired_html(repaired: Repaired) -> str:
    shown = [change.to_dict() for change in repaired.changes[:_MOST_SHOWN]]
    keys = ("sentence", "context", "before", "after", "confidence")
    rows = [(*(str(each[key]) for key in keys), "; ".join(each["evidence"])) for each in shown]
    part = f"The first {len(shown)} of " if len(shown) < len(repaired.changes) else ""
    lines = [f"{part}{counted(len(repaired.changes), 'change')}.", *repaired.notes]
    table = html_table([(*keys, "evidence"), *rows], (1, 2, 3, 5)) if rows else ""
    return html_paragraphs(lines) + table
