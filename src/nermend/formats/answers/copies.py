"""Placing the entities of an answer that repeats the text, perhaps with changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from nermend.core.text import Unplaced
from nermend.formats.answers.labels import Labels
from nermend.formats.answers.listed import nearest
from nermend.formats.answers.results import Copy, Mention, PlacedEntity
from nermend.formats.answers.words import Words
from nermend.formats.prose import Offsets
from nermend.formats.schemes import OUTSIDE, Tag, chunks

_DROPPED_WORDS = 2
"""How many words of the text a copy may leave out inside an entity."""
_LONGEST_ENTITY = 2000


def place_marked(copy: Copy, words: Words) -> Iterator[PlacedEntity | Unplaced]:
    """An entity that is given again and again comes as often, to show the loop."""
    own = Words(copy.text)
    starts, ends = ([word[side] for word in own.offsets] for side in (0, 1))
    extents = [(bisect_right(ends, e.start), bisect_left(starts, e.end)) for e in copy.entities]
    alignment = _Alignment(own, words, min((first for first, _ in extents), default=0))
    find = cache(lambda quote: words.find(quote) or words.find_near(quote))
    unplaced, is_long = set[tuple[str, str]](), len(own.key) > 2 * len(words.key)
    for entity, (first, last) in zip(copy.entities, extents, strict=True):
        if first >= last or entity.start == entity.end:
            continue
        quote = copy.text[starts[first] : min(ends[last - 1], starts[first] + _LONGEST_ENTITY)]
        place = alignment.place(first, last)
        if not place and (places := find(quote)):
            place = nearest(places, alignment.expected(first))
        if place:
            yield PlacedEntity(*place, *entity[2:])
        elif is_long or (quote, entity.label) not in unplaced:  # one copy may respell a name often
            unplaced.add((quote, entity.label))
            yield Unplaced(quote, entity.label)


def repeats_text(copy: str, words: Words) -> bool:
    """Whether it has two thirds of the text's words, in order, and is not far longer."""
    from rapidfuzz.distance import LCSseq

    own = Words(copy).folded
    shared = LCSseq.similarity(own, words.folded)
    return 3 * shared >= 2 * len(words.folded) and len(own) <= 2 * shared + 12


def as_tagged_tokens(mentions: Sequence[Mention], labels: Labels) -> Copy | None:
    """None unless these are the tokens of a text, each with its tag."""
    tags = [labels.tag(mention.label) for mention in mentions]
    outside, bare = tags.count(OUTSIDE), tags.count(None)
    size = sum(len("".join(mention.text.split())) for mention in mentions)
    is_whole = outside and 10 * size >= 9 * len(labels.words.key)
    if 2 * bare >= len(tags) and not is_whole:
        return None
    filled = [t or Tag("I", labels.spell(m.label)) for t, m in zip(tags, mentions, strict=True)]
    starts = [0]
    for mention in mentions:
        starts.append(starts[-1] + len(mention.text) + 1)
    spans = (chunk.span for chunk in chunks(filled))
    entities = [PlacedEntity(starts[s.start], starts[s.end] - 1, s.label) for s in spans]
    return Copy(" ".join(mention.text for mention in mentions), entities)


class _Alignment:
    """From the words of a copy to those of the text. ``first`` is the first that is marked."""

    def __init__(self, copy: Words, text: Words, first: int) -> None:
        self._copy, self._text, self._first = copy, text, first
        self._exact: list[int] = []
        """Where the copy's key has all of the text's."""
        at = 0
        while text.key and (at := copy.key.find(text.key, at)) >= 0:
            self._exact.append(at)
            at += len(text.key)

    def place(self, first: int, last: int) -> Offsets | None:
        start, end = self._copy.edges[first], self._copy.edges[last]
        if at := bisect_right(self._exact, start):
            base = self._exact[at - 1]
            if place := self._text.between(start - base, end - base):
                return place
        a, b = self._pairs.get(first), self._pairs.get(last - 1)
        if a is None or b is None:
            return None
        is_close = abs(b - a - (last - 1 - first)) <= _DROPPED_WORDS
        return (self._text.offsets[a][0], self._text.offsets[b][1]) if is_close else None

    def expected(self, word: int) -> int:
        """About where in the text this word of the copy would start."""
        at = bisect_left(self._paired, word)
        return self._text.offsets[self._pairs[self._paired[at - 1]]][1] if at else 0

    @cached_property
    def _paired(self) -> list[int]:
        return list(self._pairs)

    @cached_property
    def _pairs(self) -> dict[int, int]:
        from rapidfuzz.distance import Levenshtein

        size = len(self._text.folded)
        skip = max(self._first - size, 0)
        for base in self._exact:  # an answer may first repeat its input unmarked
            end = bisect_left(self._copy.edges, base + len(self._text.key))
            skip = max(skip, end) if end <= self._first else skip
        own = self._copy.folded[skip : self._first + 2 * size + 20]
        blocks = Levenshtein.opcodes(own, self._text.folded).as_matching_blocks()
        return {skip + each.a + at: each.b + at for each in blocks for at in range(each.size)}
