"""Fits and repairs laid out for people."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nermend.core.display import counted
from nermend.formats.markup import html_paragraphs, html_table
from nermend.scoring.tables import HEADINGS, cells

if TYPE_CHECKING:
    from nermend.repair.forecast import Fit
    from nermend.repair.model import Repaired

_MOST_SHOWN = 20


def stage_rows(fit: Fit) -> list[tuple[str, ...]]:
    steps = {"tagger": fit.gain.before} | {f"+ {k}": v for k, v in fit.stages.items()}
    return [("held out", *HEADINGS[3:]), *((k, *cells(counts)[3:]) for k, counts in steps.items())]


def fit_html(fit: Fit) -> str:
    return (html_table(stage_rows(fit)) if fit.helps else "") + html_paragraphs([fit.verdict])


def repaired_html(repaired: Repaired) -> str:
    shown = [change.to_dict() for change in repaired.changes[:_MOST_SHOWN]]
    keys = ("sentence", "context", "before", "after", "confidence")
    rows = [(*(str(each[key]) for key in keys), "; ".join(each["evidence"])) for each in shown]
    part = f"The first {len(shown)} of " if len(shown) < len(repaired.changes) else ""
    lines = [f"{part}{counted(len(repaired.changes), 'change')}.", *repaired.notes]
    table = html_table([(*keys, "evidence"), *rows], (1, 2, 3, 5)) if rows else ""
    return html_paragraphs(lines) + table
