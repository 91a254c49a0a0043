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

    def smoothed(
        self, context: Ints, outcome: Ints, columns: Ints, below: Floats, caution: float
    ) -> Floats:
        """(events, ``columns``): each outcome's probability, given the level below's estimate.

        As in Witten-Bell smoothing, a context is trusted less the more distinct outcomes it has
        had; ``caution`` scales that.
        """
        keys, totals, distinct = self._contexts
        contexts, context_rows = np.unique(context, return_inverse=True)
        reserve, whole = np.ones((2, len(contexts), self.columns))
        rows, found_columns, found = self._find(keys, contexts)
        reserve[rows, found_columns] = caution * distinct[found]
        whole[rows, found_columns] = caution * distinct[found] + totals[found]

        events, event_rows = np.unique(context * self.outcomes + outcome, return_inverse=True)
        own = np.zeros((len(events), self.columns))
        rows, found_columns, found = self._find(self.keys, events)
        homes = np.searchsorted(contexts, events // self.outcomes)[rows]
        own[rows, found_columns] = self.counts[found] / whole[homes, found_columns]

        chances = (reserve / whole).take(columns, axis=1).take(context_rows, axis=0)
        chances *= below
        chances += own.take(columns, axis=1).take(event_rows, axis=0)
        return np.asarray(chances)

    def _find(self, keys: Ints, wanted: Ints) -> tuple[Ints, Ints, Ints]:
        """The row in ``wanted``, the column and the place in ``keys`` of every match."""
        starts = np.searchsorted(keys, wanted * self.columns)
        sizes = np.searchsorted(keys, (wanted + 1) * self.columns) - starts
        rows = np.repeat(np.arange(len(wanted)), sizes)
        found = np.arange(len(rows)) + (starts + sizes - np.cumsum(sizes))[rows]
        return rows, keys[found] % self.columns, found
