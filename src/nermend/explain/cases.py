"""The entities to probe, what the tagger made of each, and the verdict that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import Any, NamedTuple

from nermend.core import InputError, Sentence, Span
from nermend.core.display import excerpt, join_tokens, text_of
from nermend.core.documents import Tokens, overlapping
from nermend.core.errors import quoted

NO_ENTITY = ""
COLUMNS = (
    *("sentence", "line", "start", "end", "text", "gold", "verdict", "cause", "seen"),
    *("full", "word_only", "context_only", "swaps", "excerpt"),
)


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


class SpanPrediction(NamedTuple):
    """The entities that a tagger put on or across one stretch of a sentence."""

    label: str = NO_ENTITY
    """The first one's type."""
    fits: bool = True
    """Whether there is none, or one with the stretch's own boundaries."""
    entities: int = 0

    @classmethod
    def of(cls, spans: Sequence[Span], start: int, end: int) -> "SpanPrediction":
        found = [span for span in spans if span.start < end and start < span.end]
        if not found:
            return cls()
        return cls(found[0].label, (found[0].start, found[0].end) == (start, end), len(found))

    def is_a(self, label: str) -> bool:
        return self.fits and self.label == label

    def __str__(self) -> str:
        return (self.label or "O") + ("" if self.fits else ", other boundaries")


_NOTHING = SpanPrediction()


class Swap(NamedTuple):
    """Another entity in an entity's place."""

    words: Tokens
    label: str
    reading: SpanPrediction


@dataclass(frozen=True, slots=True)
class Case:
    """A gold entity, a predicted entity that overlaps none, or in the paper's measure any token."""

    index: int
    """Of its sentence in the file."""
    sentence: Sentence
    start: int
    end: int
    label: str
    """The right answer."""
    full: SpanPrediction
    familiarity: str | None = None
    word: SpanPrediction = _NOTHING
    context: SpanPrediction = _NOTHING
    is_forced: bool = False
    """Whether the tagger gives its type to any word that stands alone."""
    before_suffices: bool = False
    """Whether the context is right, and so is the one word before the hidden entity."""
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
    def oracle(self) -> SpanPrediction:
        """Any prediction that is right, else the tagger's own."""
        is_known = self.is_right or self.word_suffices or self.context_suffices
        return SpanPrediction(self.label, True, int(bool(self.label))) if is_known else self.full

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
        # An entity may just have run into a neighbour that was tagged for its own sake.
        is_unproven = self.full.label == self.label != culprit.label
        return None if is_unproven else cause

    def to_dict(self) -> dict[str, Any]:
        values = (
            *(self.index, self.sentence.line_of(self.start), self.start, self.end),
            *(text_of(self.sentence, self.start, self.end), self.label or "O"),
            *(self.verdict, self.cause, self.familiarity),
            *map(str, (self.full, self.word, self.context)),
            [f"[{join_tokens(swap.words)}]{swap.label}: {swap.reading}" for swap in self.swaps],
            excerpt(self.sentence, self.start, self.end),
        )
        return dict(zip(COLUMNS, values, strict=True))


def check_topic(topic: str) -> None:
    if topic not in MEANINGS:
        raise InputError(f"there is no topic {quoted(topic)}", f"Choose {', '.join(MEANINGS)}")


def sample_sentences(
    sentences: Sequence[Sentence], limit: int | None, rng: Random
) -> dict[int, int]:
    """Random sentences that hold ``limit`` entities: the index of each, and how many tokens count.

    Whole sentences are drawn, so that false entities are sampled as fairly as true ones.
    """
    order = [index for index, sentence in enumerate(sentences) if sentence.tokens]
    reach = {index: len(sentences[index].tokens) for index in order}
    if limit is not None and limit < sum(len(sentence.spans) for sentence in sentences):
        rng.shuffle(order)
        for taken, index in enumerate(order, start=1):
            spans = sentences[index].spans
            if len(spans) > limit:
                reach[index] = spans[limit].start
            if (limit := limit - len(spans)) <= 0:
                order = sorted(order[:taken])
                break
    return {index: reach[index] for index in order}


def entity_cases(index: int, gold: Sentence, tagged: Sentence) -> Iterator[Case]:
    """The gold entities, and the predicted ones that overlap none, in order."""
    cover, given = gold.cover(), tagged.cover()
    counted, cases = set[object](), []
    for span in gold.spans:
        over = overlapping(given, span.start, span.end)
        # A predicted entity that runs across two gold entities counts once.
        new = len(set(over) - counted)
        full = SpanPrediction.of(over, span.start, span.end)._replace(entities=new)
        counted.update(over)
        cases.append(Case(index, gold, span.start, span.end, span.label, full))
    for span in tagged.spans:
        if not any(cover[span.start : span.end]):
            full = SpanPrediction(span.label, True, 1)
            cases.append(Case(index, gold, span.start, span.end, NO_ENTITY, full))
    yield from sorted(cases, key=lambda case: case.start)


def token_cases(index: int, gold: Sentence, tagged: Sentence) -> Iterator[Case]:
    for at, (span, given) in enumerate(zip(gold.cover(), tagged.cover(), strict=True)):
        full = SpanPrediction(given.label, True, 1) if given else SpanPrediction()
        yield Case(index, gold, at, at + 1, span.label if span else NO_ENTITY, full)
