"""What one tagger fixed, and what it broke, of another's output."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate
from operator import attrgetter
from typing import Any

from nermend.analysis import Example
from nermend.core import Document, Span, sentences_of


class Outcome(StrEnum):
    FIXED = "fixed"
    """A gold name that only the second has right."""
    BROKE = "broke"
    """A gold name that only the first has right."""
    SPURIOUS_DROPPED = "spurious_dropped"
    """A name where the gold has none, which only the first gives."""
    SPURIOUS_ADDED = "spurious_added"


@dataclass(frozen=True, slots=True)
class Change:
    """One name, as an example from each tagger's output."""

    outcome: Outcome
    first: Example
    second: Example

    def to_dict(self) -> dict[str, Any]:
        place, first = self.second.to_dict(), self.first.to_dict()["predicted"]
        second = place.pop("predicted")
        return {"outcome": self.outcome.value, **place, "first": first, "second": second}


def changes(
    gold: Sequence[Document], first: Sequence[Document], second: Sequence[Document]
) -> Iterator[Change]:
    """In the order of the text."""
    for index, versions in enumerate(zip(*map(sentences_of, (gold, first, second)), strict=True)):
        truth, *sides = versions
        if sides[0].names == sides[1].names:
            continue
        wanted, old, new = map(_Names, (truth.names, sides[0].names, sides[1].names))
        for span in sorted(old.all ^ new.all):
            is_new, here = span in new.all, wanted.over(span)
            if span in wanted.all:
                outcome = Outcome.FIXED if is_new else Outcome.BROKE
            elif here or (old if is_new else new).over(span):
                continue  # it belongs to a gold name, or is one wrong name for another
            else:
                outcome = Outcome.SPURIOUS_ADDED if is_new else Outcome.SPURIOUS_DROPPED
            before, after = (
                Example(index, truth, span.start, span.end, here, side.over(span))
                for side in (old, new)
            )
            yield Change(outcome, before, after)


class _Names:
    def __init__(self, names: Sequence[Span]) -> None:
        self.all, self._names = set(names), names
        self._reach = list(accumulate([span.end for span in names], max))

    def over(self, span: Span) -> tuple[Span, ...]:
        first = bisect_right(self._reach, span.start)
        last = bisect_left(self._names, span.end, key=attrgetter("start"))
        return tuple([name for name in self._names[first:last] if name.end > span.start])
