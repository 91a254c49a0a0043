"""Rendering a report as HTML: its sections, charts, styles and scripts."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from importlib.resources import files
from math import floor
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nermend import __version__
from nermend.analysis.causes import CAUSES
from nermend.analysis.error_table import UNTAGGED
from nermend.analysis.facets import MOST_TWO_WAYS, name_tagger_facets
from nermend.analysis.findings import format_impact
from nermend.analysis.result import MEANINGS
from nermend.analysis.slices import axis_title, slice_title
from nermend.core.display import counted, percent, points, printable
from nermend.core.documents import sizes_of
from nermend.explain.cases import MEANINGS as VERDICTS
from nermend.formats.answer_log import FAULTS
from nermend.repair import Fit
from nermend.repair.forecast import coverage_line, option_rows, steps_of, type_rows
from nermend.repair.recall import CoveragePoint, operating_point
from nermend.report.browser import band_title, build_payload, link_to_rows, list_facets
from nermend.report.commands import DECISIONS
from nermend.report.contents import Report

_TARGETS = 0.9, 0.95, 0.97, 0.98, 0.99
_STEPS = 1, 2, 5, 10, 20

_STYLES = "page.css", "charts.css", "browser.css", "review.css"
_SCRIPTS = (
    *("data.js", "elements.js", "lists.js", "document.js", "export.js"),
    *("decisions.js", "review.js", "browser.js"),
)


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
    Section("confidence", "Confidence", lambda report: report.analysis.calibration),
    Section("audit", "Doubtful gold", lambda report: report.trial.suspects),
    Section("names", "Examples"),
)


def render_page(report: Report, seed: int) -> str:
    environment = Environment(
        loader=PackageLoader("nermend.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_make_printable,
    )
    environment.filters.update(percent=percent, points=points, counted=counted, size=format_impact)
    environment.filters.update(n="{:,}".format, whole="{:.0%}".format, view=link_to_rows)
    environment.filters.update(axis_title=axis_title, slice_title=slice_title, band=band_title)
    is_trained = "training" in report.sources
    facets = list_facets(report, is_trained)
    correct, merged = report.commands.correct()
    script = f'(() => {{"use strict";\n{_read_assets("scripts", _SCRIPTS)}}})();'
    environment.globals.update(
        report=report,
        analysis=report.analysis,
        overall=report.analysis.score.overall,
        fit=report.fit,
        steps=steps_of(report.fit),
        learnt_types=type_rows(report.fit),
        coverage=coverage_line(report.fit),
        option_rows=option_rows(report.fit),
        curve=_lay_out_coverage(report.fit),
        table=report.table,
        is_trained=is_trained,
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
        tagger_facets=name_tagger_facets(report.other_taggers),
        payload=build_payload(report, facets, merged, seed),
        correct=correct,
        style=Markup(_read_assets("styles", _STYLES)),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


class _CoverageChart(NamedTuple):
    """Places are percentages of its width and height, from the top left."""

    line: list[tuple[float, float]]
    ticks: list[tuple[float, int]]
    """Each with its coverage."""
    targets: list[tuple[float, CoveragePoint, tuple[float, float]]]
    """Those that the labels support."""


def _lay_out_coverage(fit: Fit) -> _CoverageChart | None:
    if not fit.curve:
        return None
    gap = 100 * (1 - fit.curve[0].coverage)
    step = next(each for each in _STEPS if 5 * each >= gap)
    low = min(100 - step, step * floor((100 - gap) / step))

    def place(point: CoveragePoint) -> tuple[float, float]:
        across = (100 * point.coverage - low) / (100 - low)
        return round(100 * across, 1), round(100 - 100 * point.precision, 1)

    points = ((each, fit.curve[operating_point(fit.curve, each)]) for each in _TARGETS)
    return _CoverageChart(
        list(dict.fromkeys(map(place, fit.curve))),
        [(100 * (tick - low) / (100 - low), tick) for tick in range(low, 101, step)],
        [(target, point, place(point)) for target, point in points if point.supported >= target],
    )


def _read_assets(folder: str, names: tuple[str, ...]) -> str:
    home = files("nermend.report").joinpath("templates", folder)
    return "\n".join(home.joinpath(name).read_text("utf-8") for name in names)


def _make_printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
