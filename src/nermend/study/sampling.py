"""Choosing the words that people are asked about."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from nermend.analysis.classes import Kind, classify
from nermend.core import Sentence
from nermend.core.text import Tokens
from nermend.explain.tokens import OUTSIDE
from nermend.scoring import Level
from nermend.scoring.recutting import characters


class Target(NamedTuple):
    """The tokens from ``start`` to ``end`` of the sentence at ``number`` in the text."""

    number: int
    sentence: Sentence
    start: int
    end: int
    gold: str
    is_right: bool

    @property
    def words(self) -> Tokens:
        return self.sentence.tokens[self.start : self.end]


def targets_in(pairs: Sequence[tuple[Sentence, Sentence]], level: Level) -> list[Target]:
    """The tokens that either side has in a name; or the gold names and the spurious ones.

    A sentence that recurs is taken once.
    """
    firsts: dict[Tokens, int] = {}
    for number, (gold, _) in enumerate(pairs):
        firsts.setdefault(gold.tokens, number)
    find = _tokens if level is Level.TOKEN else _names
    found = (target for number in firsts.values() for target in find(number, *pairs[number]))
    return [target for target in found if characters("".join(target.words))]


def sample(targets: Sequence[Target], right: int, wrong: int, rng: Random) -> list[Target]:
    """In a random order. No sentence is used twice, since one item would show the other's word."""
    shuffled = rng.sample(targets, len(targets))
    chosen: dict[int, Target] = {}
    for is_right, wanted in ((False, wrong), (True, right)):  # errors are the scarcer
        limit = len(chosen) + wanted
        for target in shuffled:
            if len(chosen) < limit and target.is_right is is_right:
                chosen.setdefault(target.number, target)
    return rng.sample(list(chosen.values()), len(chosen))


def _tokens(number: int, gold: Sentence, predicted: Sentence) -> Iterator[Target]:
    for at, names in enumerate(zip(gold.cover(), predicted.cover(), strict=True)):
        if any(names):
            wanted, given = (name.label if name else OUTSIDE for name in names)
            yield Target(number, gold, at, at + 1, wanted, wanted == given)


def _names(number: int, gold: Sentence, predicted: Sentence) -> Iterator[Target]:
    for name in classify(number, gold, predicted):
        if name.is_gold or name.kind is Kind.SPURIOUS:
            span, is_right = name.span, name.kind is Kind.CORRECT
            label = span.label if name.is_gold else OUTSIDE
            yield Target(number, gold, span.start, span.end, label, is_right)
