"""Entities by character offsets, as Python callers get them, to and from spans of tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import accumulate, islice
from operator import itemgetter
from typing import Any

from nermend.core import Sentence, Span
from nermend.core.documents import TokenOffsets, Unplaced
from nermend.formats.offsets import text_record
from nermend.formats.records import Answer, CharSpan, Record, TokenisedText


@dataclass(frozen=True, slots=True)
class Entity:
    """``text`` is ``string[start:end]`` of the string in which it was found."""

    start: int
    end: int
    label: str
    text: str
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Entities(list[Entity]):
    """The entities of one text, and what else there is to know of them."""

    unplaced: tuple[Unplaced, ...] = ()
    """What an LLM's answer names that is not in the text."""
    answer: Answer | None = None
    """How that answer was read, if they come from one."""
    changes: Sequence[dict[str, Any]] = ()
    """What repair changed, and why."""
    notes: Sequence[str] = ()

    @property
    def is_readable(self) -> bool:
        """False if an LLM's answer could not be read, so that it found nothing."""
        return self.answer is None or self.answer.is_readable


@dataclass(frozen=True, slots=True, eq=False)
class Excerpt(Sentence):
    """A sentence of a longer text, which it knows, wherever it is taken."""

    whole: str = field(default="", repr=False, kw_only=True)
    start: int = field(default=0, repr=False, kw_only=True)
    """Where its own ``text`` starts in the whole."""


def locate(sentence: Sentence) -> tuple[str, TokenOffsets]:
    """The text that holds it, which is made up if it has only tokens, and those tokens' places."""
    if sentence.text is None or sentence.offsets is None:
        text, _, offsets = TokenisedText.of_tokens(sentence.verbatim)
        return text, offsets
    if isinstance(sentence, Excerpt):
        by = sentence.start
        return sentence.whole, tuple((start + by, end + by) for start, end in sentence.offsets)
    return sentence.text, sentence.offsets


def _opens_text(sentence: Sentence) -> bool:
    return not (isinstance(sentence, Excerpt) and sentence.start)


def group_by_text(sentences: Iterable[Sentence]) -> Iterator[tuple[str, list[Sentence]]]:
    """Neighbours that come from one text, in its order."""
    group: list[Sentence] = []
    for sentence in sentences:
        if group and not _follows(group[-1], sentence):
            yield locate(group[0])[0], group
            group = []
        group.append(sentence)
    if group:
        yield locate(group[0])[0], group


def _follows(last: Sentence, sentence: Sentence) -> bool:
    if not (isinstance(last, Excerpt) and isinstance(sentence, Excerpt)):
        return False
    return last.start < sentence.start and last.whole == sentence.whole


def with_excerpts(record: Record) -> Record:
    """The record, with sentences that each know its whole text."""
    texts = [each.text for each in record.sentences if each.text is not None]
    if len(texts) < 2 or len(texts) < len(record.sentences):
        return record
    whole, names = "".join(texts), [each.name for each in fields(Sentence)]
    starts = accumulate(map(len, texts), initial=0)
    excerpts = (
        Excerpt(**{name: getattr(sentence, name) for name in names}, whole=whole, start=start)
        for sentence, start in zip(record.sentences, starts, strict=False)
    )
    return replace(record, sentences=tuple(excerpts))


def tokenize(text: str, entities: Sequence[Entity] = ()) -> list[Sentence]:
    """Untagged sentences, whose tokens and breaks cut none of these entities."""
    record = with_excerpts(text_record(text, list(map(_stretch, entities)), lambda _: 0).record)
    return [replace(each.untagged(), line=None) for each in record.sentences]


def retokenize(record: Record, entities: Sequence[Entity]) -> Record:
    """Cut its tokens and join its sentences where these entities need that. Its own ones stay."""
    text, base, offsets = record.text
    rest = ((start - base, end - base) for start, end in offsets)
    groups = [list(islice(rest, len(each.tokens))) for each in record.sentences]
    firsts = [group[0][0] for group in groups]

    def line_at(character: int) -> int:
        return record.sentences[max(0, bisect_right(firsts, character) - 1)].line or 0

    old = with_excerpts(record).sentences
    own = entities_in(old)
    cut = text_record(text, list(map(_stretch, [*own, *entities])), line_at, groups).record
    if (len(cut.text.offsets), len(cut.sentences)) == (len(offsets), len(old)):
        return replace(record, sentences=old)
    moved = tuple((start + base, end + base) for start, end in cut.text.offsets)
    sentences = tuple(with_entities(with_excerpts(cut).sentences, own))
    return replace(
        record, sentences=sentences, passage=TokenisedText(text, base, moved), columns={}
    )


def with_entities(sentences: Sequence[Sentence], found: Entities) -> list[Sentence]:
    """Some sentences of a text, with its entities in place of their own.

    An entity takes in the whole of each token that it touches, and is parted at a sentence's end.
    """
    offsets = [each for sentence in sentences for each in locate(sentence)[1]]
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    edges = [0, *accumulate(len(sentence.tokens) for sentence in sentences)]
    spans: list[list[Span]] = [[] for _ in sentences]
    for entity in found:
        first, last = bisect_right(ends, entity.start), bisect_left(starts, entity.end)
        while first < last:
            at = bisect_right(edges, first) - 1
            end = min(last, edges[at + 1])
            spans[at].append(Span(first - edges[at], end - edges[at], entity.label, entity.score))
            first = end
    tagged = [each.untagged().with_names(own) for each, own in zip(sentences, spans, strict=True)]
    if found.unplaced and tagged and _opens_text(tagged[0]):
        tagged[0] = replace(tagged[0], unplaced=found.unplaced)
    return tagged


def find_misaligned(sentences: Sequence[Sentence], found: Entities) -> Iterator[Entity]:
    """The entities in these sentences that ``with_entities`` has to widen or part."""
    placed = {(each.start, each.end) for each in entities_in(with_entities(sentences, found))}
    offsets = [each for sentence in sentences for each in locate(sentence)[1]]
    for entity in found:
        start = entity.end - len(entity.text.lstrip())
        end = entity.start + len(entity.text.rstrip())
        first = bisect_right(offsets, start, key=itemgetter(1))
        if first < len(offsets) and offsets[first][0] < end and (start, end) not in placed:
            yield entity


def entities_in(
    sentences: Iterable[Sentence], scores: Callable[[Sentence], Mapping[Span, float]] | None = None
) -> Entities:
    """Those of one text's sentences, in order. ``scores`` stands in for their own."""
    found = Entities()
    for sentence in sentences:
        (text, offsets), known = locate(sentence), scores(sentence) if scores else {}
        found.unplaced += sentence.unplaced
        for span in sentence.names:
            start, end = offsets[span.start][0], offsets[span.end - 1][1]
            score = known.get(span) or span.score
            score = None if score is None else min(1.0, float(score))
            found.append(Entity(start, end, span.label, text[start:end], score))
    return found


def _stretch(entity: Entity) -> CharSpan:
    return CharSpan(entity.start, entity.end, entity.label)
