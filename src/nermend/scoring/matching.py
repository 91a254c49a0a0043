"""Partial credit: the four ways to match entities of SemEval-2013 (Segura-Bedmar et al.)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from heapq import heappop, heappush

from nermend.core import Span

_Extent = tuple[int, int]


class Matching(StrEnum):
    STRICT = "strict"
    EXACT = "exact"
    PARTIAL = "partial"
    TYPE = "type"

    @property
    def is_typed(self) -> bool:
        return self in (Matching.STRICT, Matching.TYPE)


def credit(gold: Sequence[Span], predicted: Sequence[Span], match: Matching) -> dict[str, float]:
    """By type, or under "" if types do not count. Each entity has at most one partner, and the
    pairs are those that earn most."""
    sides: dict[str, tuple[Counter[_Extent], Counter[_Extent]]] = defaultdict(
        lambda: (Counter(), Counter())
    )
    for side, spans in enumerate((gold, predicted)):
        for span in spans:
            sides[span.label if match.is_typed else ""][side][span.start, span.end] += 1
    return {label: _credit(*each, match) for label, each in sides.items()}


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
