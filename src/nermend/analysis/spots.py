"""Every name in the text, marked with all that is known of it, so that any group can be costed.

A finding, a figure's link and a view of the error browser are each a filter on these marks.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nermend.analysis.summary import Group
from nermend.core import Sentence, Span
from nermend.core.accents import compose
from nermend.core.display import Unit, text_of
from nermend.scoring import Counts

Mark = tuple[str, str]
"""A facet and a value, such as ``("class", "missing")``. A facet may have several on one spot."""
Filter = Mapping[str, str]
"""The marks that a spot must all have."""

ERRORS: Filter = {"class": "errors"}
REPAIR = "repair"
"""The facet that says what repair did."""


class Where(NamedTuple):
    sentence: int
    """Counting from 0 through the file."""
    start: int
    end: int


@dataclass(frozen=True, slots=True, eq=False)
class Spot:
    """A gold name with the predictions over it, or a predicted name that no gold name shows."""

    index: int
    sentence: Sentence
    span: Span
    is_gold: bool
    predicted: tuple[Span, ...]
    """Empty where a name is missing, or where only another tagging has one."""
    marks: tuple[Mark, ...]

    @property
    def text(self) -> str:
        return compose(text_of(self.sentence, self.span.start, self.span.end))

    @property
    def is_error(self) -> bool:
        return self.predicted != (self.span,) if self.is_gold else bool(self.predicted)


class Spots:
    def __init__(self, spots: Iterable[Spot], overall: Counts, unit: Unit) -> None:
        self.all, self.overall, self.unit = tuple(spots), overall, unit
        self._marked: dict[Mark, set[int]] = defaultdict(set)
        for number, spot in enumerate(self.all):
            for mark in spot.marks:
                self._marked[mark].add(number)

    def values(self, facet: str) -> list[str]:
        return sorted(value for own, value in self._marked if own == facet)

    def where(self, wanted: Filter) -> Sequence[Spot]:
        """In the order of the text."""
        return [self.all[number] for number in sorted(self._numbers(wanted))]

    def count(self, wanted: Filter) -> int:
        return len(self._numbers(wanted))

    def stake(self, spots: Iterable[Spot]) -> float:
        """The F1 to gain by giving each its gold name, and dropping the wrong names over it."""
        wrong = [spot for spot in spots if spot.is_error]
        dropped = {(spot.index, span) for spot in wrong for span in spot.predicted}
        return Group.of(Counts(sum(s.is_gold for s in wrong), len(dropped)), self.overall).gain

    def _numbers(self, wanted: Filter) -> set[int]:
        sets = sorted((self._marked.get(mark, set()) for mark in wanted.items()), key=len)
        return set.intersection(*sets) if sets else set(range(len(self.all)))
