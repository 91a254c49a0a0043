"""Sentences as arrays of numbered words and shapes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from operator import itemgetter

import numpy as np

from nermend.learning.arrays import Ints, Mask
from nermend.taggers.hmm.units import Units

START, UNKNOWN = 0, 1
_RESERVED = 2
_ending = itemgetter(slice(-3, None))


@dataclass(frozen=True)
class Events:
    """One row for each unit."""

    word: Ints
    shape: Ints
    ending: Ints
    last_word: Ints
    last_shape: Ints

    def only(self, rows: Mask | Ints) -> "Events":
        return Events(*(column[rows] for column in vars(self).values()))

    def hiding(self, words: Mask) -> "Events":
        """The same events, with these words of the vocabulary unknown."""
        word, last = (np.where(words[ids], UNKNOWN, ids) for ids in (self.word, self.last_word))
        return replace(self, word=word, last_word=last)


@dataclass(frozen=True)
class Numbering:
    words: list[str]
    shapes: list[str]

    @classmethod
    def of(cls, sentences: Iterable[Units]) -> "Numbering":
        words, shapes, _ = zip(*sentences, strict=True)
        return cls(sorted({*chain(*words)}), sorted({*chain(*shapes)}))

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        endings = sorted(set(map(_ending, self.words)))
        lists = self.words, self.shapes, endings
        return [{text: n for n, text in enumerate(texts, _RESERVED)} for texts in lists]

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """How many numbers there are for words, shapes and endings."""
        return tuple(len(numbers) + _RESERVED for numbers in self._numbers)

    def events(self, sentences: Iterable[Units]) -> Events:
        words, shapes, _ = zip(*sentences, strict=True)
        texts = chain(*words), chain(*shapes), map(_ending, chain(*words))
        word, shape, ending = (
            np.fromiter(map(numbers.get, column, repeat(UNKNOWN)), dtype=np.intp)
            for numbers, column in zip(self._numbers, texts, strict=True)
        )
        last_word, last_shape = np.roll(word, 1), np.roll(shape, 1)
        firsts = np.cumsum([0, *map(len, words[:-1])])
        last_word[firsts] = last_shape[firsts] = START
        return Events(word, shape, ending, last_word, last_shape)
