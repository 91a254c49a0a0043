"""Many stretches of parsed text, as columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from nermend.core.text import Tokens
from nermend.extraction.parse import MARGIN, Parse
from nermend.learning.arrays import Ints, numbered

LONGEST_READ = 16


class Stretches:
    """``first`` and ``last`` index the parses' words, laid end to end with their margins."""

    def __init__(self, parses: Sequence[Parse], starts: Sequence[int], ends: Sequence[int]) -> None:
        self.parses = parses
        self.starts: Ints = np.array(starts, dtype=np.intp)
        self.lengths: Ints = np.array(ends, dtype=np.intp) - self.starts
        owners, _ = numbered(map(id, parses))
        distinct = {id(parse): parse for parse in parses}.values()
        offsets = np.cumsum([0, *(len(parse.lower) for parse in distinct)])
        self.first: Ints = offsets[owners] + self.starts + MARGIN
        self.last: Ints = self.first + self.lengths - 1
        self.lower, self.shapes, self.opens, self.closes = (
            np.fromiter(chain.from_iterable(getattr(p, part) for p in distinct), dtype=object)
            for part in ("lower", "shapes", "opens", "closes")
        )
        self.cases = [parse.case for parse in parses]

    def __len__(self) -> int:
        return len(self.parses)

    @cached_property
    def strings(self) -> list[Tokens]:
        """The case-folded words of each, up to ``LONGEST_READ``."""
        return self.heads("lower", LONGEST_READ)

    def heads(self, part: str, most: int) -> list[Tokens]:
        whole, stops = tuple(getattr(self, part)), self.first + np.minimum(self.lengths, most)
        return [whole[a:b] for a, b in zip(self.first.tolist(), stops.tolist(), strict=True)]

    def each_word(self) -> tuple[Ints, Ints]:
        """A row for each word that is read: its stretch, and its place."""
        sizes = np.minimum(self.lengths, LONGEST_READ)
        rows = np.repeat(np.arange(len(self)), sizes)
        return rows, np.arange(len(rows)) + (self.first + sizes - np.cumsum(sizes))[rows]
