"""Rendering a report as HTML."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nermend import __version__
from nermend.analysis.causes import CAUSES
from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.marking import MOST_TWO_WAYS
from nermend.analysis.phrases import size_of
from nermend.analysis.slices import axis_title, slice_title
from nermend.analysis.summary import MEANINGS, TITLES
from nermend.core.display import counted, percent, points, printable
from nermend.core.text import sizes_of
from nermend.explain.cases import MEANINGS as VERDICTS
from nermend.formats.answer_log import FAULTS
from nermend.repair.tables import coverage_line, option_rows, steps_of, type_rows
from nermend.report.commands import DECISIONS
from nermend.report.coverage import chart_of
from nermend.report.facets import band_title, facets_of, rival_facets, view
from nermend.report.payload import payload
from nermend.report.result import Report


class Section(NamedTuple):
    id: str
    """Its template is sections/ID.html."""
    title: str
    is_shown: Callable[[Report], object] = lambda report: True


SECTIONS = (
    Section("findings", "What to do next"),
    Section("comparison", "Comparison", lambda report: report.comparison),
    Section("errors", "Errors"),
    Section("answers", "Answers", lambda report: report.pair.answers.counts.total()),
    Section("slices", "Hard names", lambda report: report.slices),
    Section("context", "Word or context", lambda report: report.explanation),
    Section("repair", "Repair"),
    Section("confidence", "Confidence", lambda report: report.calibration),
    Section("audit", "Doubtful gold", lambda report: report.mending.suspects),
    Section("names", "Examples"),
)
_STYLES = "page.css", "charts.css", "browser.css", "review.css"
_SCRIPTS = (
    *("data.js", "elements.js", "lists.js", "document.js", "export.js"),
    *("decisions.js", "review.js", "browser.js"),
)


def render(report: Report, seed: int) -> str:
    environment = Environment(
        loader=PackageLoader("nermend.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters.update(percent=percent, points=points, counted=counted, size=size_of)
    environment.filters.update(n="{:,}".format, whole="{:.0%}".format, view=view)
    environment.filters.update(axis_title=axis_title, slice_title=slice_title, band=band_title)
    is_trained = "training" in report.sources
    facets = facets_of(report.spots, report.analysis, report.taggers, is_trained)
    correct, merged = report.commands.correct()
    script = f'(() => {{"use strict";\n{_joined("scripts", _SCRIPTS)}}})();'
    environment.globals.update(
        report=report,
        analysis=report.analysis,
        overall=report.analysis.score.overall,
        fit=report.fit,
        steps=steps_of(report.fit),
        learnt_types=type_rows(report.fit),
        coverage=coverage_line(report.fit),
        option_rows=option_rows(report.fit),
        curve=chart_of(report.fit),
        spots=report.spots,
        is_trained=is_trained,
        titles=TITLES,
        causes=CAUSES,
        faults=FAULTS,
        verdicts=VERDICTS,
        meanings=MEANINGS,
        untagged=UNTAGGED,
        most_two_ways=MOST_TWO_WAYS,
        decisions_file=DECISIONS,
    )
    return environment.get_template("report.html").render(
        sections=[section for section in SECTIONS if section.is_shown(report)],
        sizes=sizes_of(report.pair.gold),
        facets=facets,
        rival_facets=rival_facets(report.rivals),
        payload=payload(report, facets, merged, seed),
        correct=correct,
        style=Markup(_joined("styles", _STYLES)),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _joined(folder: str, names: tuple[str, ...]) -> str:
    home = files("nermend.report").joinpath("templates", folder)
    return "\n".join(home.joinpath(name).read_text("utf-8") for name in names)


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
