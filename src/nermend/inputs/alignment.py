"""Lining a prediction up with its gold, by tokens or else by characters.

A prediction may cover text that the gold leaves unlabelled, and is not judged there.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

from nermend.core import Document, InputError, Sentence, Span
from nermend.core.display import quoted_excerpt
from nermend.core.documents import pair_sentences, regroup
from nermend.core.errors import quoted
from nermend.formats.documents import FileSentence
from nermend.inputs.retokenisation import _character_edges, retokenise, visible_characters

_SAME_TEXT = "Both files must hold the same text"
_SAME_SHAPE = "With --align position, both files must have the same tokens and sentence breaks"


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


def _mask_unlabelled(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[Sentence]:
    """The prediction of one text, less the entities that touch an unlabelled token, as in spaCy."""
    sides = ([token for each in side for token in each.tokens] for side in (gold, predicted))
    ours, theirs = map(_character_edges, sides)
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


def on_labelled_tokens(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> tuple[Document, ...]:
    """``_mask_unlabelled`` for a live tagger's output, which has the gold's sentences."""
    pairs = pair_sentences(gold, predicted)
    kept = (_mask_unlabelled([a], [b])[0] if a.unlabelled else b for a, b in pairs)
    return regroup(kept, predicted)


def _text(located: FileSentence) -> str:
    return visible_characters("".join(located.sentence.tokens))


def _may_match(one: FileSentence, other: FileSentence) -> bool:
    return all(a == b for a, b in zip(_text(one), _text(other), strict=False))


class Align(StrEnum):
    TOKENS = "tokens"
    POSITION = "position"


class SentencePair(NamedTuple):
    """One sentence, with the same tokens on both sides."""

    gold: FileSentence
    predicted: FileSentence


class _Token(NamedTuple):
    """One that a message points at."""

    located: FileSentence
    position: int

    @classmethod
    def at(cls, located: FileSentence, character: int) -> "_Token":
        return cls(located, bisect_right(_character_edges(located.sentence.tokens), character) - 1)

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


def _by_position(truth: FileSentence, guess: FileSentence) -> FileSentence:
    wanted, given = len(truth.sentence.tokens), len(guess.sentence.tokens)
    if wanted != given:
        want = _Token(truth, 0)
        cause = f"this sentence has {given} tokens, but {want.place} has {wanted}: {want.shown}"
        raise _Token(guess, 0).error(cause, _SAME_SHAPE)
    own = truth.sentence
    moved = replace(guess.sentence, tokens=own.verbatim, text=own.text, offsets=own.offsets)
    return guess._replace(sentence=moved)


def _mask(gold: list[FileSentence], predicted: list[FileSentence]) -> list[FileSentence]:
    if not any(each.sentence.unlabelled for each in gold):
        return predicted
    kept = _mask_unlabelled(*([each.sentence for each in side] for side in (gold, predicted)))
    return [each._replace(sentence=new) for each, new in zip(predicted, kept, strict=True)]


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
