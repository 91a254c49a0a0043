"""Ji and Grishman's error classes, and what mending each would gain."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from nermend.core import Sentence, Span
from nermend.core.display import excerpt, text_of
from nermend.core.overlaps import overlapping
from nermend.scoring import Counts


class Kind(StrEnum):
    CORRECT = "correct"
    WRONG_TYPE = "wrong_type"
    BOUNDARY = "boundary"
    MISSING = "missing"
    SPURIOUS = "spurious"


@dataclass(frozen=True, slots=True)
class Name:
    """A gold or a predicted name, and how the other side treated it."""

    is_gold: bool
    kind: Kind
    index: int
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
        return excerpt(self.sentence.tokens, self.start, self.end)

    def to_dict(self) -> dict[str, Any]:
        def names(spans: Iterable[Span]) -> list[dict[str, Any]]:
            return [
                {
                    "start": s.start,
                    "end": s.end,
                    "type": s.label,
                    "text": text_of(tokens, s.start, s.end),
                }
                for s in spans
            ]

        tokens = self.sentence.tokens
        return {
            "sentence": self.index,
            "line": self.line,
            "context": self.context,
            "gold": names(self.gold),
            "predicted": names(self.predicted),
        }


def classify(index: int, gold: Sentence, predicted: Sentence) -> Iterator[Name]:
    """Put each name of both sides in exactly one class."""
    for is_gold, own, other in ((True, gold, predicted), (False, predicted, gold)):
        cover = other.cover() if own.spans else []
        for span in own.spans:
            others = overlapping(cover, span.start, span.end)
            if not others:
                kind = Kind.MISSING if is_gold else Kind.SPURIOUS
            elif (others[0].start, others[0].end) != (span.start, span.end):
                kind = Kind.BOUNDARY
            else:
                kind = Kind.CORRECT if others[0].label == span.label else Kind.WRONG_TYPE
            yield Name(is_gold, kind, index, gold, span, others)


def gain_if_mended(names: Iterable[Name], overall: Counts) -> float:
    """The F1 gained if the wrong gold names here were found and the wrong predictions dropped."""
    wrong = [name.is_gold for name in names if name.kind is not Kind.CORRECT]
    found, dropped = sum(wrong), len(wrong) - sum(wrong)
    return (overall + Counts(0, found - dropped, found)).f1 - overall.f1
