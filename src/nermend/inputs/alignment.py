"""Lining a prediction up with its gold, by tokens or else by retokenising the same characters.

A prediction may cover text that the gold leaves unlabelled, and is not judged there.
"""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple
from unicodedata import normalize

from nermend.core import Candidate, Document, InputError, Sentence, Span
from nermend.core.display import gap, quoted_excerpt
from nermend.core.documents import Tokens, compose_tokens, pair_sentences, regroup, shift_spans
from nermend.core.errors import quoted
from nermend.formats.documents import FileSentence
from nermend.formats.records import TokenisedText, locate_tokens, own_text

_SAME_TEXT = "Both files must hold the same text"
_SAME_SHAPE = "With --align position, both files must have the same tokens and sentence breaks"

UNSEEN = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]+"
)


class Align(StrEnum):
    TOKENS = "tokens"
    POSITION = "position"


class SentencePair(NamedTuple):
    """One sentence, with the same tokens on both sides."""

    gold: FileSentence
    predicted: FileSentence


def visible_characters(text: str) -> str:
    """What is left of a text however it is tokenised, in one Unicode normal form."""
    return normalize("NFD", UNSEEN.sub("", text))


def character_edges(tokens: Iterable[str], start: int = 0) -> list[int]:
    """Where each token starts among the visible characters, and where the last ends."""
    return list(accumulate((len(visible_characters(token)) for token in tokens), initial=start))


def _text(located: FileSentence) -> str:
    return visible_characters("".join(located.sentence.tokens))


def _may_match(one: FileSentence, other: FileSentence) -> bool:
    return all(a == b for a, b in zip(_text(one), _text(other), strict=False))


def align_sentences(
    gold: Iterable[FileSentence],
    predicted: Iterable[FileSentence],
    align: Align,
    *,
    as_predicted: bool = False,
) -> Iterator[SentencePair]:
    """Pair the sentences, or raise an error that shows where the two texts part.

    They have the gold's tokens and sentence breaks, unless it has none or ``as_predicted``.
    """
    streams, last = _Streams(gold, predicted), None
    golds, guesses = streams.golds, streams.guesses
    while True:
        truth, guess = streams.next_pair()
        if truth is None and guess is None:
            return
        if truth and guess and truth.sentence.tokens == guess.sentence.tokens:
            guess = _mask([truth], [guess])[0] if truth.sentence.unlabelled else guess
            yield (last := SentencePair(truth, guess))
        elif truth and guess and align is Align.POSITION:
            last = SentencePair(truth, *_mask([truth], [_by_position(truth, guess)]))
            yield last
        else:
            sides = chain([truth] if truth else (), golds), chain([guess] if guess else (), guesses)
            left, right = _same_text(*sides, last)
            if not (left and right):
                continue  # white space after the other file's end
            right = _mask(left, right)
            last = SentencePair(left[-1], right[-1])
            if as_predicted or (right[0].has_tokens and not left[0].has_tokens):
                yield from (SentencePair(other, base) for base, other in retokenise(right, left))
            else:
                yield from map(SentencePair._make, retokenise(left, right))


class _Streams:
    """The sentences of both sides, less the gold's skipped records and what tags those."""

    def __init__(self, gold: Iterable[FileSentence], predicted: Iterable[FileSentence]) -> None:
        self._golds, self._guesses = iter(gold), iter(predicted)
        self._ahead = deque[FileSentence]()
        self.golds = (each for each in self._golds if not each.skipped)
        self.guesses = iter(self._next_guess, None)
        self._lacking: FileSentence | None = None

    def next_pair(self) -> tuple[FileSentence | None, FileSentence | None]:
        dropped: list[FileSentence] = []
        while (truth := next(self._golds, None)) and truth.skipped:
            dropped = self._drop(_text(truth)) or dropped
        self._lacking = None
        guess = self._next_guess()
        if truth and (dropped or self._lacking) and not (guess and _may_match(truth, guess)):
            self._require_prediction(truth)
            if dropped and _may_match(truth, dropped[0]):  # the same text is also labelled
                self._ahead.extendleft(reversed([*dropped[1:], *filter(None, [guess])]))
                guess = dropped[0]
        return truth, guess

    def _pull(self) -> FileSentence | None:
        return self._ahead.popleft() if self._ahead else next(self._guesses, None)

    def _next_guess(self) -> FileSentence | None:
        while (guess := self._pull()) and guess.skipped:
            self._lacking = guess if self._lacking is None else self._lacking
        return guess

    def _drop(self, text: str) -> list[FileSentence]:
        """Take the next predicted sentences if they spell this text."""
        taken, done = list[FileSentence](), 0
        while done < len(text) and (guess := self._pull()):
            taken.append(guess)
            if text.startswith(own := _text(guess), done):
                done += len(own)
            elif not (guess.skipped and not done):
                break
        else:
            if done == len(text):
                return [each for each in taken if not each.skipped]
        self._ahead.extendleft(reversed(taken))
        return []

    def _require_prediction(self, truth: FileSentence) -> None:
        if (lacking := self._lacking) and _may_match(truth, lacking):
            place = f"{truth.path}:{truth.sentence.line}"
            cause = f"this is a task {lacking.skipped}, but {place} has its gold"
            remedy = "Run the tagger on it, or take it out of the gold"
            raise InputError(cause, remedy, lacking.path, lacking.sentence.line)


class _Token(NamedTuple):
    """One that a message points at."""

    located: FileSentence
    position: int

    @classmethod
    def at(cls, located: FileSentence, character: int) -> "_Token":
        return cls(located, bisect_right(character_edges(located.sentence.tokens), character) - 1)

    @classmethod
    def last(cls, located: FileSentence) -> "_Token":
        return cls(located, len(located.sentence.tokens) - 1)

    @property
    def token(self) -> str:
        return quoted(self.located.sentence.tokens[self.position])

    @property
    def place(self) -> str:
        return f"{self.located.path}:{self.located.sentence.line_of(self.position)}"

    @property
    def shown(self) -> str:
        return quoted_excerpt(self.located.sentence.tokens, self.position)

    def error(self, cause: str, remedy: str = _SAME_TEXT) -> InputError:
        line = self.located.sentence.line_of(self.position)
        return InputError(cause, remedy, self.located.path, line)


def _by_position(truth: FileSentence, guess: FileSentence) -> FileSentence:
    wanted, given = len(truth.sentence.tokens), len(guess.sentence.tokens)
    if wanted != given:
        want = _Token(truth, 0)
        cause = f"this sentence has {given} tokens, but {want.place} has {wanted}: {want.shown}"
        raise _Token(guess, 0).error(cause, _SAME_SHAPE)
    own = truth.sentence
    moved = replace(guess.sentence, tokens=own.verbatim, text=own.text, offsets=own.offsets)
    return guess._replace(sentence=moved)


def _same_text(
    golds: Iterator[FileSentence], guesses: Iterator[FileSentence], before: SentencePair | None
) -> tuple[list[FileSentence], list[FileSentence]]:
    """The next sentences of each side, up to where both end a sentence."""
    sides = golds, guesses
    taken: tuple[list[FileSentence], list[FileSentence]] = [], []
    # The characters of the leading side's last sentence, and how many the other has matched.
    ahead, done, leader = "", 0, 0

    turns = iter((0, 1))
    while (side := next(turns, 1 - leader if done < len(ahead) else None)) is not None:
        if (located := next(sides[side], None)) is None:
            if done < len(ahead):
                ended = taken[side][-1] if taken[side] else before and before[side]
                raise _ended(side, ended, _Token.at(taken[leader][-1], done))
            continue
        taken[side].append(located)
        text = _text(located)
        shared = ahead[done : done + len(text)]
        if not text.startswith(shared):
            same = next(at for at, each in enumerate(shared) if each != text[at])
            tokens_at = _Token.at(located, same), _Token.at(taken[leader][-1], done + same)
            raise _differs(*(tokens_at if side else tokens_at[::-1]))
        done += len(shared)
        if len(text) > len(shared):
            ahead, done, leader = text, len(shared), side
    return taken


def _differs(got: _Token, want: _Token) -> InputError:
    is_alike = len(got.located.sentence.tokens) == len(want.located.sentence.tokens)
    by_place = "If the tagger only rewrote words, pair them by place with --align position"
    cause = f"the token is {got.token}, but {want.place} has {want.token}, in {want.shown}"
    return got.error(cause, by_place if is_alike and got.position == want.position else _SAME_TEXT)


def _ended(side: int, last: FileSentence | None, rest: _Token) -> InputError:
    if side == 0 or last is None:
        return rest.error(f"the file goes on after {last.path if last else 'the other'} has ended")
    return _Token.last(last).error(f"the file ends here, but {rest.place} goes on: {rest.shown}")


def on_labelled_tokens(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> tuple[Document, ...]:
    """``_mask_unlabelled`` for a live tagger's output, which has the gold's sentences."""
    pairs = pair_sentences(gold, predicted)
    kept = (_mask_unlabelled([a], [b])[0] if a.unlabelled else b for a, b in pairs)
    return regroup(kept, predicted)


def _mask(gold: list[FileSentence], predicted: list[FileSentence]) -> list[FileSentence]:
    if not any(each.sentence.unlabelled for each in gold):
        return predicted
    kept = _mask_unlabelled(*([each.sentence for each in side] for side in (gold, predicted)))
    return [each._replace(sentence=new) for each, new in zip(predicted, kept, strict=True)]


def _mask_unlabelled(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[Sentence]:
    """The prediction of one text, less the entities that touch an unlabelled token, as in spaCy."""
    sides = ([token for each in side for token in each.tokens] for side in (gold, predicted))
    ours, theirs = map(character_edges, sides)
    firsts = accumulate((len(sentence.tokens) for sentence in gold), initial=0)
    tokens = (first + at for s, first in zip(gold, firsts, strict=False) for at in s.unlabelled)
    gaps = sorted((ours[at + 1], ours[at]) for at in tokens if ours[at] < ours[at + 1])

    def kept(first: int, spans: Iterable[Span]) -> Iterator[Span]:
        for span in spans:
            at = bisect_left(gaps, (theirs[first + span.start] + 1,))
            if at == len(gaps) or gaps[at][1] >= theirs[first + span.end]:
                yield span

    firsts = accumulate((len(sentence.tokens) for sentence in predicted), initial=0)
    return [
        s.with_revised(partial(kept, first)) for s, first in zip(predicted, firsts, strict=False)
    ]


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
        self.offsets = character_edges(self.tokens)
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
        self.offsets = character_edges(self.tokens)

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
