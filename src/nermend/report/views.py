"""The lists of sentences that the page's figures link to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nermend.analysis import Example, Kind
from nermend.analysis.causes import CAUSES
from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.summary import ERROR_KINDS, TITLES
from nermend.explain.cases import MEANINGS
from nermend.repair.changes import Outcome
from nermend.report.result import Report

MOST_INCONSISTENT = 5
_MOST_PER_VIEW, _MOST_CORRECT, _LEAST_PER_VIEW = 1500, 25, 5
_BUDGET = 60_000
"""Shared among the views, so that a page with many types or much text stays light."""

Key = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class View:
    id: str
    group: str
    title: str
    total: int
    sentences: tuple[int, ...]
    """The indices of the sentences on the page: the first few, if there are very many."""


def views_of(report: Report) -> dict[Key, View]:
    found = [
        (key, group, title, sorted(set(indices)), is_error)
        for key, group, title, indices, is_error in _candidates(report)
    ]
    found = [entry for entry in found if entry[3]]
    most = max(_LEAST_PER_VIEW, min(_MOST_PER_VIEW, _BUDGET // max(1, len(found))))
    return {
        key: View(
            f"v{number}",
            group,
            title,
            len(indices),
            tuple(indices[: most if is_error else min(most, _MOST_CORRECT)]),
        )
        for number, (key, group, title, indices, is_error) in enumerate(found)
    }


def _candidates(report: Report) -> Iterator[tuple[Key, str, str, Iterable[int], bool]]:
    analysis, fit = report.analysis, report.fit

    def places(examples: Iterable[Example]) -> list[int]:
        return [example.index for example in examples]

    wrong = [index for kind in ERROR_KINDS for index in places(analysis.examples(kind))]
    yield ("errors",), "Errors", "All errors", wrong, True
    for kind in (*ERROR_KINDS, Kind.CORRECT):
        found = places(analysis.examples(kind))
        yield ("class", kind), "Errors", TITLES[kind], found, kind is not Kind.CORRECT

    yield ("changes",), "Repair", "All changes", [change.index for change in fit.changes], True
    titles = "Changes for the better", "Changes for the worse", "Changes from one error to another"
    for outcome, title in zip(Outcome, titles, strict=True):
        found = [c.index for c, o in zip(fit.changes, fit.outcomes, strict=True) if o is outcome]
        yield ("outcome", outcome), "Repair", title, found, True
    for kind in ERROR_KINDS if fit.helps else ():
        found = places(report.remaining.examples(kind))
        yield ("left", kind), "Repair", f"{TITLES[kind]}, after repair", found, True

    for cause in analysis.causes:
        yield (
            ("cause", cause),
            "Causes",
            CAUSES[cause].capitalize(),
            places(analysis.examples(cause)),
            True,
        )
    for topic, meaning in MEANINGS.items():
        cases = report.explanation.examples(topic) if report.explanation else []
        found, is_error = [case.index for case in cases], not all(c.is_right for c in cases)
        yield ("why", topic), "Word against context", meaning.capitalize(), found, is_error
    for key in analysis.familiarity:
        found = places(analysis.examples(key))
        yield ("seen", key), "Training text", f"Errors on names: {TITLES[key].lower()}", found, True
    for label in analysis.score.by_type:
        yield ("type", label), "Types", f"Errors on {label}", places(analysis.examples(label)), True
    for gold, given in analysis.confusion:
        wanted, got = ("no name" if label == UNTAGGED else label for label in (gold, given))
        found = places(analysis.examples(f"{gold}:{given}"))
        yield ("cell", gold, given), "Confusions", f"{wanted} tagged as {got}", found, gold != given

    group = "Inconsistent strings"
    found = places(analysis.examples("inconsistent"))
    yield ("inconsistent",), group, "All inconsistent strings", found, True
    for number, item in enumerate(analysis.inconsistent[:MOST_INCONSISTENT]):
        yield ("string", number), group, item.text, places(item.examples), True
