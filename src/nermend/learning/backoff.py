"""Conditional probabilities from counts, each smoothed by a less specific estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nermend.learning.arrays import Floats, Ints


@dataclass(frozen=True)
class Level:
    """How often each outcome followed each context, in each of a few columns (such as states)."""

    keys: Ints
    """``(context * outcomes + outcome) * columns + column`` for every event seen, in order."""
    counts: Ints
    outcomes: int
    columns: int

    @classmethod
    def count(
        cls, context: Ints, outcome: Ints, column: Ints, outcomes: int, columns: int
    ) -> "Level":
        events = (context * outcomes + outcome) * columns + column
        return cls(*np.unique(events, return_counts=True), outcomes, columns)

    @cached_property
    def _contexts(self) -> tuple[Ints, Floats, Ints]:
        """The key of each context in each column, its events, and its distinct outcomes."""
        keys = self.keys // (self.outcomes * self.columns) * self.columns + self.keys % self.columns
        keys, inverse, distinct = np.unique(keys, return_inverse=True, return_counts=True)
        return keys, np.bincount(inverse, self.counts).astype(float), distinct

    def mixture(self, context: Ints, outcome: Ints, caution: float) -> tuple[Floats, Floats]:
        """This level's part of each probability, and the weight left for the level below.

        Both are (events, columns). As in Witten-Bell smoothing, a context is trusted less the more
        distinct outcomes it has had; ``caution`` scales that.
        """
        keys, totals, distinct = self._contexts
        own, rest = np.zeros((len(context), self.columns)), np.ones((len(context), self.columns))
        rows, columns, found = self._find(self.keys, context * self.outcomes + outcome)
        own[rows, columns] = self.counts[found]
        rows, columns, found = self._find(keys, context)
        reserve = caution * distinct[found]
        own[rows, columns] /= totals[found] + reserve
        rest[rows, columns] = reserve / (totals[found] + reserve)
        return own, rest

    def _find(self, keys: Ints, wanted: Ints) -> tuple[Ints, Ints, Ints]:
        """The row in ``wanted``, the column and the place in ``keys`` of every match."""
        starts = np.searchsorted(keys, wanted * self.columns)
        sizes = np.searchsorted(keys, (wanted + 1) * self.columns) - starts
        rows = np.repeat(np.arange(len(wanted)), sizes)
        found = np.arange(len(rows)) + (starts + sizes - np.cumsum(sizes))[rows]
        return rows, keys[found] % self.columns, found
