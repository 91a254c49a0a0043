"""Ji and Grishman's error classes, and what mending each would gain."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import filterfalse
from typing import Any, NamedTuple

from nermend.core import Sentence, Span
from nermend.core.display import excerpt, text_of


class Kind(StrEnum):
    CORRECT = "correct"
    WRONG_TYPE = "wrong_type"
    BOUNDARY = "boundary"
    MISSING = "missing"
    SPURIOUS = "spurious"


class Name(NamedTuple):
    """A gold or a predicted name, and how the other side treated it."""

    is_gold: bool
    kind: Kind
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


def classify(index: int, gold: Sentence, predicted: Sentence) -> Iterator[Name]:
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
                yield Name(is_gold, Kind.CORRECT, index, gold, span, (span,))
                continue
            others = sorted({s for at in range(span.start, span.end) for s in cover.get(at, ())})
            if alike := [s for s in others if (s.start, s.end) == (span.start, span.end)]:
                kind = Kind.WRONG_TYPE
            else:
                kind = Kind.BOUNDARY if others else Kind.MISSING if is_gold else Kind.SPURIOUS
            yield Name(is_gold, kind, index, gold, span, tuple(alike or others))
