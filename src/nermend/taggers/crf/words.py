"""What a vector system knows of a word, apart from any sentence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nermend.core.accents import compose, compose_keys
from nermend.core.text import Tokens
from nermend.languages.shapes import shape
from nermend.taggers.base import HIDDEN
from nermend.taggers.vectors import Vectors

UNKNOWN = 0
_SPELLINGS, _CHARACTERS = 5, 14


class Words(NamedTuple):
    """A row for each word."""

    vectors: Tensor
    numbers: Tensor
    spellings: Tensor
    characters: Tensor

    def at(self, rows: Tensor) -> "Words":
        return Words(*(column[rows] for column in self))


@dataclass(frozen=True)
class Vocabulary:
    vectors: Vectors
    words: Sequence[str]
    spellings: Sequence[str]

    @classmethod
    def of(cls, words: Iterable[str], vectors: Vectors) -> "Vocabulary":
        distinct = sorted(set(words))
        counts = Counter(part for word in distinct for part in {*_spelling(word), *_ends(word)})
        return cls(vectors, distinct, sorted(part for part, count in counts.items() if count > 1))

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        lists = self.words, self.spellings
        tables = ({text: n for n, text in enumerate(texts, UNKNOWN + 1)} for texts in lists)
        return [table | compose_keys(table) for table in tables]

    def read(
        self, sentences: Sequence[Tokens], any_case: bool, device: torch.device
    ) -> tuple[Words, list[list[int]]]:
        """The distinct words, and each sentence as rows of them."""
        rows: dict[str, int] = {}
        numbered = [[rows.setdefault(word, len(rows)) for word in tokens] for tokens in sentences]
        words, parts = self._numbers
        columns = (
            self.vectors.of(rows, any_case=any_case),
            np.array([words.get(word, UNKNOWN) for word in rows]),
            np.array([[parts.get(part, UNKNOWN) for part in _spelling(word)] for word in rows]),
            np.array([[parts.get(part, UNKNOWN) for part in _ends(word)] for word in rows]),
        )
        return Words(*(torch.from_numpy(column).to(device) for column in columns)), numbered


def outline(word: str) -> str:
    """A word that has this one's shape, and nothing else."""
    return HIDDEN + compose(shape(word))  # a shape's x can take an accent that its letter could not


def _spelling(word: str) -> tuple[str, ...]:
    """Stored models hold these by name: never change what one means."""
    if word.startswith(HIDDEN):
        return f"s {word.removeprefix(HIDDEN)}" * (word != HIDDEN), *[""] * (_SPELLINGS - 1)
    small = word.lower()
    return (
        f"s {shape(word)}",
        f"a {word[:1]}",
        f"b {small[:3]}",
        f"y {small[-3:]}",
        f"z {small[-1:]}",
    )


def _ends(word: str) -> list[str]:
    """Its characters between two marks, padded, or without the middle if there are too many."""
    marked, half = ["<<", *word, ">>"] if not word.startswith(HIDDEN) else [], _CHARACTERS // 2
    return [*marked[:half], *marked[half:][-half:], *[""] * (_CHARACTERS - len(marked))]
