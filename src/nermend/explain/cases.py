"""One name, what the tagger made of it in each probe, and what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from nermend.core import InputError, Sentence, Span
from nermend.core.display import excerpt, joined, text_of
from nermend.core.errors import quoted
from nermend.core.text import Tokens

NO_NAME = ""


class Verdict(StrEnum):
    WORD = "word"
    CONTEXT = "context"
    EITHER = "either"
    BOTH = "both"
    NEITHER = "neither"


class Cause(StrEnum):
    WORD = "word_overrode_context"
    CONTEXT = "context_overrode_word"


MEANINGS = {
    Verdict.WORD: "the word suffices, and the context does not",
    Verdict.CONTEXT: "the context suffices, and the word does not",
    Verdict.EITHER: "either suffices",
    Verdict.BOTH: "right only with both",
    Verdict.NEITHER: "wrong with each, and with both",
    Cause.WORD: "the word overrode a context that was right",
    Cause.CONTEXT: "the context overrode a word that was right",
}
COLUMNS = (
    *("sentence", "line", "start", "end", "text", "gold", "verdict", "cause", "seen"),
    *("full", "word_only", "context_only", "swaps", "excerpt"),
)


def check_topic(topic: str) -> None:
    if topic not in MEANINGS:
        raise InputError(f"there is no topic {quoted(topic)}", f"Choose {', '.join(MEANINGS)}")


class Reading(NamedTuple):
    """The names that a tagger put on or across one stretch of a sentence."""

    label: str = NO_NAME
    """The first one's type."""
    fits: bool = True
    """Whether there is none, or one with the stretch's own boundaries."""
    names: int = 0

    @classmethod
    def of(cls, spans: Sequence[Span], start: int, end: int) -> "Reading":
        found = [span for span in spans if span.start < end and start < span.end]
        if not found:
            return cls()
        return cls(found[0].label, (found[0].start, found[0].end) == (start, end), len(found))

    def is_a(self, label: str) -> bool:
        return self.fits and self.label == label

    def __str__(self) -> str:
        return (self.label or "O") + ("" if self.fits else ", other boundaries")


_NOTHING = Reading()


class Swap(NamedTuple):
    """Another name in a name's place."""

    words: Tokens
    label: str
    reading: Reading


@dataclass(frozen=True, slots=True)
class Case:
    """A gold name, a predicted name that overlaps none, or in the paper's measure any token."""

    index: int
    """Of its sentence in the file."""
    sentence: Sentence
    start: int
    end: int
    label: str
    """The right answer."""
    full: Reading
    familiarity: str | None = None
    word: Reading = _NOTHING
    context: Reading = _NOTHING
    is_forced: bool = False
    """Whether the tagger gives its type to any word that stands alone."""
    before_suffices: bool = False
    """Whether the context is right, and so is the one word before the hidden name."""
    after_suffices: bool = False
    swaps: tuple[Swap, ...] = ()

    @property
    def words(self) -> Tokens:
        return self.sentence.tokens[self.start : self.end]

    @property
    def is_right(self) -> bool:
        return self.full.is_a(self.label)

    @property
    def word_suffices(self) -> bool:
        return self.word.is_a(self.label) and not self.is_forced

    @property
    def context_suffices(self) -> bool:
        return self.context.is_a(self.label)

    @property
    def oracle(self) -> Reading:
        """Any reading that is right, else the tagger's own."""
        is_known = self.is_right or self.word_suffices or self.context_suffices
        return Reading(self.label, True, int(bool(self.label))) if is_known else self.full

    @property
    def verdict(self) -> Verdict | None:
        if not self.label:
            return None
        if self.word_suffices:
            return Verdict.EITHER if self.context_suffices else Verdict.WORD
        if self.context_suffices:
            return Verdict.CONTEXT
        return Verdict.BOTH if self.is_right else Verdict.NEITHER

    @property
    def cause(self) -> Cause | None:
        """An error has one if one probe is right, and the other is not."""
        if self.is_right or self.word_suffices == self.context_suffices:
            return None
        cause, culprit = (
            (Cause.WORD, self.word) if self.context_suffices else (Cause.CONTEXT, self.context)
        )
        # A name may just have run into a neighbour that was tagged for its own sake.
        is_unproven = self.full.label == self.label != culprit.label
        return None if is_unproven else cause

    def to_dict(self) -> dict[str, Any]:
        values = (
            *(self.index, self.sentence.line_of(self.start), self.start, self.end),
            *(text_of(self.sentence, self.start, self.end), self.label or "O"),
            *(self.verdict, self.cause, self.familiarity),
            *map(str, (self.full, self.word, self.context)),
            [f"[{joined(swap.words)}]{swap.label}: {swap.reading}" for swap in self.swaps],
            excerpt(self.sentence, self.start, self.end),
        )
        return dict(zip(COLUMNS, values, strict=True))
