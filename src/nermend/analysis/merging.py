"""The analysis of a long text, from those of its parts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from nermend.analysis.summary import INCONSISTENT, Analysis, Group
from nermend.core.display import Unit
from nermend.scoring import Counts, Score

K = TypeVar("K")

MOST_INCONSISTENT = 1000


class Shown(NamedTuple):
    topics: frozenset[str]
    examples: int | None


def merged(first: Analysis, second: Analysis) -> Analysis:
    overall = first.score.overall + second.score.overall

    def groups(a: Mapping[K, Group], b: Mapping[K, Group]) -> dict[K, Group]:
        return {key: Group.of(a[key].counts + b[key].counts, overall) for key in a}

    by_type = dict(sorted(_added(first.score.by_type, second.score.by_type).items()))
    inconsistent = sorted(first.inconsistent + second.inconsistent, key=lambda item: -item.errors)
    topics = {
        topic: first.topics.get(topic, ()) + second.topics.get(topic, ())
        for topic in {**first.topics, **second.topics}
    }
    topics[INCONSISTENT] = tuple(example for item in inconsistent for example in item.examples)
    left, right = first.calibration, second.calibration
    return Analysis(
        score=Score(overall, by_type),
        classes=groups(first.classes, second.classes),
        identification=first.identification + second.identification,
        confusion=dict(sorted((Counter(first.confusion) + Counter(second.confusion)).items())),
        familiarity=groups(first.familiarity, second.familiarity),
        inconsistent=tuple(inconsistent),
        topics=topics,
        ceiling=_ceiling(first, second),
        calibration=left + right if left and right else left or right,
        causes=_added(first.causes, second.causes),
        totals=Counter(first.totals) + Counter(second.totals),
        inconsistent_strings=first.inconsistent_strings + second.inconsistent_strings,
        unit=first.unit if first.unit is Unit.RUN else second.unit,
    )


def trimmed(analysis: Analysis, shown: Shown) -> Analysis:
    """Without the examples that will not be shown, and with only the worst inconsistent strings."""
    topics = {
        topic: examples[: shown.examples if topic in shown.topics else 0]
        for topic, examples in analysis.topics.items()
    }
    most: int | None = MOST_INCONSISTENT
    if INCONSISTENT in shown.topics:
        most = None if shown.examples is None else max(shown.examples, MOST_INCONSISTENT)
    return replace(analysis, topics=topics, inconsistent=analysis.inconsistent[:most])


def _added(a: Mapping[K, Counts], b: Mapping[K, Counts]) -> dict[K, Counts]:
    return {key: a.get(key, Counts()) + b.get(key, Counts()) for key in {**a, **b}}


def _ceiling(*parts: Analysis) -> dict[int, Counts]:
    """A part whose lists are shorter than N counts with all that they have."""
    sizes = max((part.ceiling for part in parts), key=lambda ceiling: max(ceiling, default=0))
    wholes = [[part.score.overall, *part.ceiling.values()][-1] for part in parts]
    pairs = list(zip(parts, wholes, strict=True))
    return {n: sum((part.ceiling.get(n, whole) for part, whole in pairs), Counts()) for n in sizes}
