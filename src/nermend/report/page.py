"""Rendering a report as HTML."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nermend import __version__
from nermend.analysis.causes import CAUSES
from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.summary import MEANINGS, TITLES
from nermend.core import sentences_of
from nermend.core.display import counted, percent, points, printable
from nermend.explain.cases import MEANINGS as VERDICTS
from nermend.repair import Change
from nermend.report.result import Report
from nermend.report.sentences import Stack, lay_out
from nermend.report.views import MOST_INCONSISTENT, Key, View, views_of

_LARGEST_GRID = 12
"""With more types than this, confusions are listed and not drawn as a grid."""


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("nermend.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters.update(percent=percent, points=points, counted=counted, n="{:,}".format)
    environment.tests["stack"] = lambda item: isinstance(item, Stack)
    views = views_of(report)
    sentences = list(sentences_of(report.pair.gold))
    return environment.get_template("report.html").render(
        report=report,
        analysis=report.analysis,
        fit=report.fit,
        views=views,
        entries=list(_entries(report, views)),
        sentence_count=len(sentences),
        token_count=sum(len(sentence.tokens) for sentence in sentences),
        titles=TITLES,
        causes=CAUSES,
        verdicts=VERDICTS,
        meanings=MEANINGS,
        untagged=UNTAGGED,
        largest_grid=_LARGEST_GRID,
        most_inconsistent=MOST_INCONSISTENT,
        version=__version__,
    )


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _entries(report: Report, views: Mapping[Key, View]) -> Iterator[dict[str, Any]]:
    sources = {"gold": report.pair.gold, "tagger": report.pair.predicted}
    if report.fit.helps:
        sources["repair"] = report.fit.repaired
    sentences = {source: list(sentences_of(documents)) for source, documents in sources.items()}
    shown: dict[int, list[str]] = defaultdict(list)
    for view in views.values():
        for index in view.sentences:
            shown[index].append(view.id)
    changes: dict[int, list[Change]] = defaultdict(list)
    for change in report.fit.changes:
        changes[change.index].append(change)
    for index in sorted(shown):
        yield {
            "views": " ".join(shown[index]),
            "line": sentences["gold"][index].line,
            "layout": lay_out({source: each[index] for source, each in sentences.items()}),
            "changes": [change.to_dict() for change in changes[index]],
        }
