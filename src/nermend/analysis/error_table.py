"""The table of errors behind ``analyze``, ``compare`` and the page.

Each entity is a row with one of Ji and Grishman's error classes, and a second tagging has an
outcome at some rows. A finding, a chart's link and a view of the error browser are each a filter
on the rows' marks.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
"""A facet and a value, such as ``("class", "missing")``. A facet may have several on one row."""
Filter = Mapping[str, str]
"""The marks that a row must all have."""
ERRORS: Filter = {"class": "errors"}
REPAIR = "repair"
"""The facet that says what repair did."""


class ErrorClass(StrEnum):
    CORRECT = "correct"
    WRONG_TYPE = "wrong_type"
    BOUNDARY = "boundary"
    MISSING = "missing"
    SPURIOUS = "spurious"


class Outcome(StrEnum):
    """What a second tagging does, against the first."""

    FIXED = "fixed"
    """A gold entity that only the second has right."""
    BROKE = "broke"
    """A gold entity that only the first has right."""
    SPURIOUS_DROPPED = "spurious_dropped"
    """An entity where the gold has none, which only the first gives."""
    SPURIOUS_ADDED = "spurious_added"


class ErrorRow(NamedTuple):
    """A gold or a predicted entity, with the other side's entities that overlap it.

    Where only another tagging has an entity, both sides are empty and the row is correct.
    """

    index: int  # type: ignore[assignment]
    """Which sentence it is in, counting from 0 through the file."""
    sentence: Sentence
    span: Span
    is_gold: bool
    kind: ErrorClass
    gold: tuple[Span, ...]
    predicted: tuple[Span, ...]

    @property
    def text(self) -> str:
        return compose(text_of(self.sentence, self.span.start, self.span.end))

    @property
    def is_error(self) -> bool:
        return self.kind is not ErrorClass.CORRECT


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
        return {
            "sentence": self.index,
            "line": self.line,
            "context": self.context,
            "gold": list(map(self._encode, self.gold)),
            "predicted": list(map(self._encode, self.predicted)),
        }

    def _encode(self, span: Span) -> dict[str, Any]:
        text = text_of(self.sentence, span.start, span.end)
        return {"start": span.start, "end": span.end, "type": span.label, "text": text}


@dataclass(frozen=True, slots=True)
class Impact:
    """Some of the gold and predicted entities, and the F1 that fixing their errors would gain."""

    counts: Counts
    gain: float

    @classmethod
    def of(cls, counts: Counts, overall: Counts) -> "Impact":
        """Fixing finds the gold entities that are missed here, and drops the wrong predictions."""
        found, dropped = counts.gold - counts.correct, counts.predicted - counts.correct
        return cls(counts, (overall + Counts(0, found - dropped, found)).f1 - overall.f1)


class ErrorTable:
    """Rows in the order of the text, and the marks of each."""

    def __init__(
        self, rows: Sequence[ErrorRow], marks: Sequence[Sequence[Mark]], overall: Counts, unit: Unit
    ) -> None:
        self.rows, self.marks, self.overall, self.unit = rows, marks, overall, unit
        self._marked: dict[Mark, set[int]] = defaultdict(set)
        for number, own in enumerate(marks):
            for mark in own:
                self._marked[mark].add(number)

    def values(self, facet: str) -> list[str]:
        return sorted(value for own, value in self._marked if own == facet)

    def numbers(self, wanted: Filter) -> set[int]:
        sets = sorted((self._marked.get(mark, set()) for mark in wanted.items()), key=len)
        return set.intersection(*sets) if sets else set(range(len(self.rows)))

    def where(self, wanted: Filter) -> list[ErrorRow]:
        return [self.rows[number] for number in sorted(self.numbers(wanted))]

    def count(self, wanted: Filter) -> int:
        return len(self.numbers(wanted))

    def impact(self, wanted: Filter) -> float:
        """The F1 to gain by giving each row its gold entity, and dropping the wrong ones there."""
        wrong = [row for row in self.where(wanted) if row.is_error]
        dropped = {(row.index, span) for row in wrong for span in row.predicted}
        return Impact.of(Counts(sum(row.is_gold for row in wrong), len(dropped)), self.overall).gain


def classify_entities(index: int, gold: Sentence, predicted: Sentence) -> Iterator[ErrorRow]:
    """Put each entity of both sides in exactly one class.

    Correct entities are paired off first, so one that is missed inside a correct one is missing.
    """
    sides = gold.names, predicted.names
    correct = set(sides[0]).intersection(sides[1])
    for is_gold, (own, other) in ((True, sides), (False, sides[::-1])):
        overlapping = index_overlaps(filterfalse(correct.__contains__, other))
        for span in own:
            if span in correct:
                yield ErrorRow(index, gold, span, is_gold, ErrorClass.CORRECT, (span,), (span,))
                continue
            others = overlapping(span)
            if alike := [s for s in others if (s.start, s.end) == (span.start, span.end)]:
                kind, others = ErrorClass.WRONG_TYPE, tuple(alike)
            elif others:
                kind = ErrorClass.BOUNDARY
            else:
                kind = ErrorClass.MISSING if is_gold else ErrorClass.SPURIOUS
            wanted, given = ((span,), others) if is_gold else (others, (span,))
            yield ErrorRow(index, gold, span, is_gold, kind, wanted, given)


def drop_repeats(rows: Sequence[ErrorRow]) -> list[ErrorRow]:
    """Keep the row of each gold entity, and of each predicted one that those do not show."""
    shown = {(row.index, span) for row in rows if row.is_gold for span in row.predicted}
    return [row for row in rows if row.is_gold or (row.index, row.span) not in shown]


def diff_taggings(gold: Sentence, first: Sentence, second: Sentence) -> dict[Span, Outcome]:
    """The outcome of each entity that only one of them has, in the order of the text.

    A wrong entity has none if it overlaps a gold entity, or only takes another wrong one's place.
    """
    outcomes: dict[Span, Outcome] = {}
    if first.names == second.names:
        return outcomes
    wanted, old, new = set(gold.names), set(first.names), set(second.names)
    taken_before, taken_after = tokens_in(wanted | old), tokens_in(wanted | new)
    for span in sorted(old ^ new):
        is_new = span in new
        if span in wanted:
            outcomes[span] = Outcome.FIXED if is_new else Outcome.BROKE
        elif (taken_before if is_new else taken_after).isdisjoint(range(span.start, span.end)):
            outcomes[span] = Outcome.SPURIOUS_ADDED if is_new else Outcome.SPURIOUS_DROPPED
    return outcomes


def tokens_in(spans: Iterable[Span]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end)}


def index_overlaps(spans: Iterable[Span]) -> Callable[[Span], tuple[Span, ...]]:
    """A function that gives those of these entities that overlap another. They may nest."""
    cover: dict[int, list[Span]] = defaultdict(list)
    for span in spans:
        for at in range(span.start, span.end):
            cover[at].append(span)
    return lambda span: tuple(
        sorted({each for at in range(span.start, span.end) for each in cover.get(at, ())})
    )
