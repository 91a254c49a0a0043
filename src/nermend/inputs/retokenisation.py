"""Putting two taggings of the same characters on the same tokens and sentences."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from unicodedata import normalize

from nermend.core import Candidate, InputError, Sentence, Span
from nermend.core.display import gap
from nermend.core.documents import Tokens, compose_tokens, shift_spans
from nermend.formats.documents import FileSentence
from nermend.formats.records import TokenisedText, locate_tokens, own_text

UNSEEN = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]+"
)


def visible_characters(text: str) -> str:
    """What is left of a text however it is tokenised, in one Unicode normal form."""
    return normalize("NFD", UNSEEN.sub("", text))


def _character_edges(tokens: Iterable[str]) -> list[int]:
    """Where each token starts among the visible characters, and where the last ends."""
    return [0, *accumulate(len(visible_characters(token)) for token in tokens)]


class _Entity(NamedTuple):
    """An entity by its visible characters."""

    start: int
    end: int
    label: str
    score: float | None


class _Side:
    """Sentences and entities, placed by their characters."""

    def __init__(self, sentences: Sequence[FileSentence]) -> None:
        self.sentences = sentences
        self.tokens = [token for each in sentences for token in each.sentence.verbatim]
        self.offsets = _character_edges(self.tokens)
        self.firsts = [0, *accumulate(len(each.sentence.tokens) for each in sentences)]
        self.names = [
            name
            for number, each in enumerate(sentences)
            for name in self.stretches(number, each.sentence.names)
        ]

    def stretches(self, number: int, spans: Iterable[Span]) -> list[_Entity]:
        first, offsets = self.firsts[number], self.offsets
        return [
            _Entity(offsets[first + s.start], offsets[first + s.end], s.label, s.score)
            for s in spans
        ]

    def passage(self, tokens: Sequence[str]) -> TokenisedText | None:
        """Its own text with other tokens, if it has one and they spell it."""
        parts = [""]
        for each in self.sentences:
            if (text := each.sentence.text) is None:
                return None
            if parts[-1][-1:].strip():  # two records meet
                parts.append(gap(parts[-1], text))
            parts.append(text)
        return locate_tokens("".join(parts), tokens, visible_characters)

    def token_at(self, character: int) -> tuple[int, int]:
        """The sentence and position of the token that has this character, or of the last."""
        token = min(bisect_right(self.offsets, character), len(self.tokens)) - 1
        number = bisect_right(self.firsts, token) - 1
        return number, token - self.firsts[number]


class _Grid:
    """One side's tokens, cut wherever an entity of the other starts or ends inside one."""

    def __init__(self, base: _Side, cuts: Sequence[int]) -> None:
        self.tokens: list[str] = []
        self.firsts: list[int] = []
        """Where each of the side's own tokens now starts."""
        for token, (start, end) in zip(base.tokens, pairwise(base.offsets), strict=True):
            inside = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
            self.firsts.append(len(self.tokens))
            self.tokens += _pieces(token, {cut - start for cut in inside}) if inside else [token]
        self.offsets = _character_edges(self.tokens)

    def span(self, name: _Entity) -> Span | None:
        """White space at an entity's edges is no part of it, unless it has nothing else."""
        start, end = bisect_right(self.offsets, name.start) - 1, bisect_left(self.offsets, name.end)
        if (self.offsets[start], self.offsets[end]) != name[:2] or start == end:
            return None
        return Span(min(start, end), max(start, end), name.label, name.score)


def retokenise(
    base: Sequence[FileSentence], other: Sequence[FileSentence]
) -> Iterator[tuple[FileSentence, FileSentence]]:
    """Both on the tokens and sentences of ``base``, except where those would cut an entity."""
    sides = _Side(base), _Side(other)
    grid = _Grid(sides[0], sorted({cut for name in sides[1].names for cut in name[:2]}))
    names = [sorted(_spans(side, grid)) for side in sides]
    edges = [grid.firsts[first] for first in sides[0].firsts[:-1]]
    crossed = {
        edge
        for span in (*names[0], *names[1])
        for edge in edges[bisect_right(edges, span.start) : bisect_left(edges, span.end)]
    }
    edges = [*(edge for edge in edges if edge not in crossed), len(grid.tokens)]
    left, right = (_sentences(*each, grid, edges) for each in zip(sides, names, strict=True))
    return zip(left, right, strict=True)


def on_tokens_of(base: FileSentence, other: FileSentence) -> Sentence:
    """``other`` without the entities that would cut a token of ``base``."""
    ours, theirs = _Side([base]), _Side([other])
    if ours.offsets[-1] != theirs.offsets[-1]:
        cause = f"a name here crosses a sentence break of {base.path}"
        remedy = "Give the predictions the same sentences"
        raise InputError(cause, remedy, other.path, other.sentence.line)
    grid = _Grid(ours, ())

    def whole(spans: Iterable[Span]) -> tuple[Span, ...]:
        names = (name for name in theirs.stretches(0, spans) if name.start < name.end)
        return tuple(filter(None, map(grid.span, names)))

    listed = (Candidate(whole(spans), score) for spans, score in other.sentence.candidates)
    own, spans = base.sentence, whole(other.sentence.spans)
    return Sentence(
        own.verbatim,
        spans,
        candidates=tuple(listed),
        text=own.text,
        offsets=own.offsets,
        unplaced=other.sentence.unplaced,
    )


def _spans(side: _Side, grid: _Grid) -> Iterator[Span]:
    for name in side.names:
        if not (span := grid.span(name)):
            number, position = side.token_at(name.start)
            raise InputError(
                "a name here is only white space, which the other file has no token for",
                "Remove the name, or give both files the same tokens",
                side.sentences[number].path,
                side.sentences[number].sentence.line_of(position),
            )
        yield span


def _sentences(
    side: _Side, names: Sequence[Span], grid: _Grid, edges: Sequence[int]
) -> Iterator[FileSentence]:
    starts, done = [span.start for span in names], 0
    passage = side.passage(grid.tokens)
    for start, end in pairwise(edges):
        tokens, extent = tuple(grid.tokens[start:end]), (grid.offsets[start], grid.offsets[end])
        number, position = side.token_at(extent[0])
        own, (first, last) = side.sentences[number], side.firsts[number : number + 2]
        until = len(side.sentences) if end == edges[-1] else number + 1
        is_same = own.sentence.tokens == compose_tokens(tokens)
        sentence = Sentence(
            tokens,
            line=own.sentence.line_of(0 if is_same else position),
            on_one_line=own.sentence.on_one_line or not is_same,
            candidates=tuple(_candidates(side, number, grid, start))
            if (side.offsets[first], side.offsets[last]) == extent
            else (),
            unplaced=tuple(
                e for each in side.sentences[done:until] for e in each.sentence.unplaced
            ),
            **own_text(passage, start, end),
        )
        spans = names[bisect_left(starts, start) : bisect_left(starts, end)]
        markers = sum(each.markers for each in side.sentences[done : number + 1])
        yield FileSentence(sentence.with_names(shift_spans(start, spans)), markers, own.path)
        done = number + 1


def _candidates(side: _Side, number: int, grid: _Grid, first: int) -> Iterator[Candidate]:
    """Those of a sentence's candidates that cut no token."""
    for spans, score in side.sentences[number].sentence.candidates:
        placed = [grid.span(name) for name in side.stretches(number, spans) if name[0] < name[1]]
        if len(found := list(filter(None, placed))) == len(spans):
            yield Candidate(shift_spans(first, found), score)


def _pieces(token: str, cuts: set[int]) -> Tokens:
    pieces, seen = [""], 0
    for character in normalize("NFD", token):
        pieces[-1] += character
        if not UNSEEN.match(character) and (seen := seen + 1) in cuts:
            pieces.append("")
    return tuple(normalize("NFC", piece).strip() for piece in pieces)
