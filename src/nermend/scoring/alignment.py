"""Lining a prediction up with the text that it tags, by tokens or else by characters."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from itertools import accumulate, chain
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.display import quoted_excerpt
from nermend.core.errors import quoted
from nermend.formats.documents import Placed
from nermend.scoring.recutting import characters, recut
from nermend.scoring.unlabelled import Streams, mask_unlabelled

_SAME_TEXT = "Both files must hold the same text"
_SAME_SHAPE = "With --align position, both files must have the same tokens and sentence breaks"


class Align(StrEnum):
    TOKENS = "tokens"
    POSITION = "position"


class Match(NamedTuple):
    """One sentence, with the same tokens on both sides."""

    gold: Placed
    predicted: Placed


class _Spot(NamedTuple):
    """A token."""

    placed: Placed
    position: int

    @classmethod
    def at(cls, placed: Placed, character: int) -> "_Spot":
        ends = list(accumulate(len(characters(token)) for token in placed.sentence.tokens))
        return cls(placed, bisect_right(ends, character))

    @classmethod
    def last(cls, placed: Placed) -> "_Spot":
        return cls(placed, len(placed.sentence.tokens) - 1)

    @property
    def token(self) -> str:
        return quoted(self.placed.sentence.tokens[self.position])

    @property
    def place(self) -> str:
        return f"{self.placed.path}:{self.placed.sentence.line_of(self.position)}"

    @property
    def shown(self) -> str:
        return quoted_excerpt(self.placed.sentence.tokens, self.position)

    def error(self, cause: str, remedy: str = _SAME_TEXT) -> InputError:
        line = self.placed.sentence.line_of(self.position)
        return InputError(cause, remedy, self.placed.path, line)


def aligned(
    gold: Iterable[Placed], predicted: Iterable[Placed], align: Align, *, as_predicted: bool = False
) -> Iterator[Match]:
    """Pair the sentences, or raise an error that shows where the two texts part.

    They have the gold's tokens and sentence breaks, unless it has none or ``as_predicted``.
    """
    streams, last = Streams(gold, predicted), None
    golds, guesses = streams.golds, streams.guesses
    while True:
        truth, guess = streams.next_pair()
        if truth is None and guess is None:
            return
        if truth and guess and truth.sentence.tokens == guess.sentence.tokens:
            guess = _masked([truth], [guess])[0] if truth.sentence.unlabelled else guess
            yield (last := Match(truth, guess))
        elif truth and guess and align is Align.POSITION:
            last = Match(truth, *_masked([truth], [_by_position(truth, guess)]))
            yield last
        else:
            sides = chain([truth] if truth else (), golds), chain([guess] if guess else (), guesses)
            left, right = _same_text(*sides, last)
            if not (left and right):
                continue  # white space after the other file's end
            right = _masked(left, right)
            last = Match(left[-1], right[-1])
            if as_predicted or (right[0].has_tokens and not left[0].has_tokens):
                yield from (Match(other, base) for base, other in recut(right, left))
            else:
                yield from map(Match._make, recut(left, right))


def _by_position(truth: Placed, guess: Placed) -> Placed:
    wanted, given = len(truth.sentence.tokens), len(guess.sentence.tokens)
    if wanted != given:
        want = _Spot(truth, 0)
        cause = f"this sentence has {given} tokens, but {want.place} has {wanted}: {want.shown}"
        raise _Spot(guess, 0).error(cause, _SAME_SHAPE)
    own = truth.sentence
    moved = replace(guess.sentence, tokens=own.verbatim, text=own.text, offsets=own.offsets)
    return guess._replace(sentence=moved)


def _masked(gold: list[Placed], predicted: list[Placed]) -> list[Placed]:
    if not any(each.sentence.unlabelled for each in gold):
        return predicted
    kept = mask_unlabelled(*([each.sentence for each in side] for side in (gold, predicted)))
    return [each._replace(sentence=new) for each, new in zip(predicted, kept, strict=True)]


def _same_text(
    golds: Iterator[Placed], guesses: Iterator[Placed], before: Match | None
) -> tuple[list[Placed], list[Placed]]:
    """The next sentences of each side, up to where both end a sentence."""
    sides = golds, guesses
    taken: tuple[list[Placed], list[Placed]] = [], []
    # The characters of the leading side's last sentence, and how many the other has matched.
    ahead, done, leader = "", 0, 0

    turns = iter((0, 1))
    while (side := next(turns, 1 - leader if done < len(ahead) else None)) is not None:
        if (placed := next(sides[side], None)) is None:
            if done < len(ahead):
                ended = taken[side][-1] if taken[side] else before and before[side]
                raise _ended(side, ended, _Spot.at(taken[leader][-1], done))
            continue
        taken[side].append(placed)
        text = characters("".join(placed.sentence.tokens))
        shared = ahead[done : done + len(text)]
        if not text.startswith(shared):
            same = next(at for at, each in enumerate(shared) if each != text[at])
            spots = _Spot.at(placed, same), _Spot.at(taken[leader][-1], done + same)
            raise _differs(*(spots if side else spots[::-1]))
        done += len(shared)
        if len(text) > len(shared):
            ahead, done, leader = text, len(shared), side
    return taken


def _differs(got: _Spot, want: _Spot) -> InputError:
    is_alike = len(got.placed.sentence.tokens) == len(want.placed.sentence.tokens)
    by_place = "If the tagger only rewrote words, pair them by place with --align position"
    cause = f"the token is {got.token}, but {want.place} has {want.token}, in {want.shown}"
    return got.error(cause, by_place if is_alike and got.position == want.position else _SAME_TEXT)


def _ended(side: int, last: Placed | None, rest: _Spot) -> InputError:
    if side == 0 or last is None:
        return rest.error(f"the file goes on after {last.path if last else 'the other'} has ended")
    return _Spot.last(last).error(f"the file ends here, but {rest.place} goes on: {rest.shown}")
