"""The table of errors: each entity's error class, and what another tagging changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import filterfalse
from typing import Any, NamedTuple

from nermend.core import Sentence, Span
from nermend.core.display import Unit, excerpt, text_of
from nermend.core.documents import compose
from nermend.scoring import Counts

UNTAGGED = "O"

Mark = tuple[str, str]
"""A facet and a value, such as ``("class", "missing")``. A facet may have several on one spot."""
Filter = Mapping[str, str]
"""The marks that a spot must all have."""
ERRORS: Filter = {"class": "errors"}
REPAIR = "repair"
"""The facet that says what repair did."""


class ErrorClass(StrEnum):
    CORRECT = "correct"
    WRONG_TYPE = "wrong_type"
    BOUNDARY = "boundary"
    MISSING = "missing"
    SPURIOUS = "spurious"


class ErrorRow(NamedTuple):
    """A gold or a predicted name, and how the other side treated it."""

    is_gold: bool
    kind: ErrorClass
    index: int  # type: ignore[assignment]
    """Which sentence it is in, counting from 0 through the file."""
    sentence: Sentence
    span: Span
    others: tuple[Span, ...]
    """The other side's names that overlap it."""

    @property
    def gold(self) -> tuple[Span, ...]:
        return (self.span,) if self.is_gold else self.others

    @property
    def predicted(self) -> tuple[Span, ...]:
        return self.others if self.is_gold else (self.span,)


@dataclass(frozen=True, slots=True)
class Example:
    """A place in the text, with what the gold and the prediction say there."""

    index: int
    sentence: Sentence
    start: int
    end: int
    gold: tuple[Span, ...]
    predicted: tuple[Span, ...]

    @property
    def line(self) -> int | None:
        return self.sentence.line_of(self.start)

    @property
    def context(self) -> str:
        return excerpt(self.sentence, self.start, self.end)

    def to_dict(self) -> dict[str, Any]:
        def names(spans: Iterable[Span]) -> list[dict[str, Any]]:
            return [
                {
                    "start": s.start,
                    "end": s.end,
                    "type": s.label,
                    "text": text_of(self.sentence, s.start, s.end),
                }
                for s in spans
            ]

        return {
            "sentence": self.index,
            "line": self.line,
            "context": self.context,
            "gold": names(self.gold),
            "predicted": names(self.predicted),
        }


def classify_entities(index: int, gold: Sentence, predicted: Sentence) -> Iterator[ErrorRow]:
    """Put each name of both sides in exactly one class.

    Correct names are paired off first, so one that is missed inside a correct one is missing.
    """
    sides = gold.names, predicted.names
    correct = set(sides[0]).intersection(sides[1])
    for is_gold, (own, other) in ((True, sides), (False, sides[::-1])):
        cover: dict[int, list[Span]] = defaultdict(list)
        for span in filterfalse(correct.__contains__, other):
            for at in range(span.start, span.end):
                cover[at].append(span)
        for span in own:
            if span in correct:
                yield ErrorRow(is_gold, ErrorClass.CORRECT, index, gold, span, (span,))
                continue
            others = sorted({s for at in range(span.start, span.end) for s in cover.get(at, ())})
            if alike := [s for s in others if (s.start, s.end) == (span.start, span.end)]:
                kind = ErrorClass.WRONG_TYPE
            else:
                kind = (
                    ErrorClass.BOUNDARY
                    if others
                    else ErrorClass.MISSING
                    if is_gold
                    else ErrorClass.SPURIOUS
                )
            yield ErrorRow(is_gold, kind, index, gold, span, tuple(alike or others))


@dataclass(frozen=True, slots=True)
class Impact:
    """A share of the gold and predicted names, and the F1 that mending its errors would gain."""

    counts: Counts
    gain: float

    @classmethod
    def of(cls, counts: Counts, overall: Counts) -> "Impact":
        """Mending finds the wrong gold names here, and drops the wrong predictions."""
        found, dropped = counts.gold - counts.correct, counts.predicted - counts.correct
        return cls(counts, (overall + Counts(0, found - dropped, found)).f1 - overall.f1)


class Outcome(StrEnum):
    FIXED = "fixed"
    """A gold name that only the second has right."""
    BROKE = "broke"
    """A gold name that only the first has right."""
    SPURIOUS_DROPPED = "spurious_dropped"
    """A name where the gold has none, which only the first gives."""
    SPURIOUS_ADDED = "spurious_added"


class Position(NamedTuple):
    sentence: int
    """Counting from 0 through the file."""
    start: int
    end: int


@dataclass(frozen=True, slots=True, eq=False)
class MarkedRow:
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


class ErrorTable:
    def __init__(self, spots: Iterable[MarkedRow], overall: Counts, unit: Unit) -> None:
        self.all, self.overall, self.unit = tuple(spots), overall, unit
        self._marked: dict[Mark, set[int]] = defaultdict(set)
        for number, spot in enumerate(self.all):
            for mark in spot.marks:
                self._marked[mark].add(number)

    def values(self, facet: str) -> list[str]:
        return sorted(value for own, value in self._marked if own == facet)

    def where(self, wanted: Filter) -> Sequence[MarkedRow]:
        """In the order of the text."""
        return [self.all[number] for number in sorted(self._numbers(wanted))]

    def count(self, wanted: Filter) -> int:
        return len(self._numbers(wanted))

    def stake(self, spots: Iterable[MarkedRow]) -> float:
        """The F1 to gain by giving each its gold name, and dropping the wrong names over it."""
        wrong = [spot for spot in spots if spot.is_error]
        dropped = {(spot.index, span) for spot in wrong for span in spot.predicted}
        return Impact.of(Counts(sum(s.is_gold for s in wrong), len(dropped)), self.overall).gain

    def _numbers(self, wanted: Filter) -> set[int]:
        sets = sorted((self._marked.get(mark, set()) for mark in wanted.items()), key=len)
        return set.intersection(*sets) if sets else set(range(len(self.all)))
