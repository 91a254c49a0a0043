"""Finding where an answer's entities stand, whether it lists them or repeats the text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate
from unicodedata import normalize

from nermend.core.documents import Unplaced
from nermend.formats.answers.entities import (
    AnsweredEntity,
    AnswerTypes,
    Copy,
    PlacedEntity,
    QuoteIndex,
    fold_words,
)
from nermend.formats.tags import OUTSIDE, Tag, find_chunks
from nermend.languages.tokeniser import Offsets

_EDGES = " \t\r\n.,;:!?\"'`*“”‘’。，"

_DROPPED_WORDS = 2
"""How many words of the text a copy may leave out inside an entity."""
_LONGEST_ENTITY = 2000


def place_listed(
    mentions: Sequence[AnsweredEntity], words: QuoteIndex
) -> Iterator[PlacedEntity | Unplaced]:
    """One result for each mention, and one more for each further occurrence of its string."""
    taken = bytearray(len(words.text))
    groups: dict[str, list[AnsweredEntity]] = {}
    for mention in mentions:
        if place := _stated_place(mention, words):
            taken[place[0] : place[1]] = b"\1" * (place[1] - place[0])
            yield PlacedEntity(*place, mention.label, mention.score)
        elif mention.text:
            groups.setdefault(_spelling(mention.text), []).append(mention)
        else:
            yield Unplaced("characters {} to {}".format(*mention.offsets or "??"), mention.label)
    found = {key: _occurrences(group[0].text, words) for key, group in groups.items()}
    for key in sorted(groups, key=lambda key: (not found[key], -len(key))):
        group, places = groups[key], found[key] or words.find_near(groups[key][0].text)
        free = [(a, b) for a, b in places if taken.find(1, a, b) < 0]
        if found[key] and len(free) < len(group):
            inside = sorted(set(places) - set(free))
            free = sorted(free + inside[: len(group) - len(free)]) if free else inside
        if not free:
            yield from (Unplaced(each.text, each.label) for each in group)
        elif all(each.offsets for each in group):
            free = [nearest(free, (each.offsets or (0,))[0]) for each in group]
        for at in range(max(len(free), len(group)) if free else 0):
            (start, end), mention = free[min(at, len(free) - 1)], group[min(at, len(group) - 1)]
            yield PlacedEntity(start, end, mention.label, mention.score)
        for start, end in free:
            taken[start:end] = b"\1" * (end - start)


def nearest(places: Sequence[Offsets], start: int) -> Offsets:
    at = bisect_left(places, (start,))
    return min(places[max(at - 1, 0) : at + 1], key=lambda place: abs(place[0] - start))


def _stated_place(mention: AnsweredEntity, words: QuoteIndex) -> Offsets | None:
    """The model's own offsets, if they fit its quote or it gives none."""
    if not mention.offsets or not 0 <= mention.offsets[0] < mention.offsets[1] <= len(words.text):
        return None
    first = bisect_left(words.offsets, mention.offsets[0] + 1, key=lambda word: word[1])
    last = bisect_left(words.offsets, (mention.offsets[1],))
    own = words.key[words.edges[first] : words.edges[last]]
    if not own or (mention.text and own != fold_words(mention.text)):
        return None
    return words.offsets[first][0], words.offsets[last - 1][1]


def _occurrences(quote: str, words: QuoteIndex) -> list[Offsets]:
    """Those in its own case, if any; and of those, the ones outside compounds, if any."""
    places = words.find(quote) or words.find(quote := quote.strip(_EDGES))
    spelling = _spelling(quote)
    places = [(a, b) for a, b in places if _spelling(words.text[a:b]) == spelling] or places
    return [place for place in places if not words.is_in_compound(place)] or places


def _spelling(text: str) -> str:
    return normalize("NFC", "".join(text.split()))


def place_marked(copy: Copy, words: QuoteIndex) -> Iterator[PlacedEntity | Unplaced]:
    """An entity that is given again and again comes as often, to show the loop."""
    own = QuoteIndex(copy.text)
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
        elif is_long or (quote, entity.label) not in unplaced:
            unplaced.add((quote, entity.label))  # one copy may respell an entity often
            yield Unplaced(quote, entity.label)


def repeats_text(copy: str, words: QuoteIndex) -> bool:
    """Whether it has two thirds of the text's words, in order, and is not far longer."""
    from rapidfuzz.distance import LCSseq

    own = QuoteIndex(copy).folded
    shared = LCSseq.similarity(own, words.folded)
    return 3 * shared >= 2 * len(words.folded) and len(own) <= 2 * shared + 12


def as_tagged_tokens(mentions: Sequence[AnsweredEntity], labels: AnswerTypes) -> Copy | None:
    """None unless these are the tokens of a text, each with its tag."""
    tags = [labels.tag(mention.label) for mention in mentions]
    outside, bare = tags.count(OUTSIDE), tags.count(None)
    size = sum(len("".join(mention.text.split())) for mention in mentions)
    is_whole = outside and 10 * size >= 9 * len(labels.words.key)
    if 2 * bare >= len(tags) and not is_whole:
        return None
    filled = [t or Tag("I", labels.spell(m.label)) for t, m in zip(tags, mentions, strict=True)]
    starts = [0, *accumulate(len(mention.text) + 1 for mention in mentions)]
    spans = (chunk.span for chunk in find_chunks(filled))
    entities = [PlacedEntity(starts[s.start], starts[s.end] - 1, s.label) for s in spans]
    return Copy(" ".join(mention.text for mention in mentions), entities)


class _Alignment:
    """From the words of a copy to those of the text. ``first`` is the first that is marked."""

    def __init__(self, copy: QuoteIndex, text: QuoteIndex, first: int) -> None:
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
