"""Every way to choose spans that do not overlap, summed over without listing them."""

from itertools import pairwise

import numpy as np

from nermend.learning.arrays import Floats, Ints, distinct, is_first


def conflict_sets(starts: Ints, ends: Ints) -> Ints:
    """Number the chains of overlapping spans, from 0. They are in the order of their starts."""
    opens = np.zeros(len(starts), np.intp)
    opens[1:] = starts[1:] >= np.maximum.accumulate(ends)[:-1]
    return opens.cumsum()


class Lattice:
    """A hypothesis is a set of spans, and its score is the sum of theirs.

    Each conflict set is a graph whose nodes are its spans' ends. The forward and backward sums of
    all the sets are taken together, one depth at a time.
    """

    def __init__(self, starts: Ints, ends: Ints) -> None:
        """There is at least one span, and they are in the order of their starts."""
        self._sets = sets = conflict_sets(starts, ends)
        bounds = np.array([starts, ends]) + sets  # so that sets which touch share no node
        nodes = distinct(bounds)
        self._tails, self._heads = tails, heads = nodes.searchsorted(bounds)
        self._size = size = len(nodes)
        firsts = tails[is_first(sets)]
        self._lasts = np.concatenate([firsts[1:], [size]]) - 1
        numbers = np.arange(size)
        owners = self._lasts.searchsorted(numbers)
        depths = np.concatenate([numbers - firsts[owners], self._lasts[owners] - numbers])

        # The backward graph's nodes come after the forward one's. An edge may also skip a gap.
        gaps = np.flatnonzero(depths[:size])
        tails, heads = np.concatenate([tails, gaps - 1]), np.concatenate([heads, gaps])
        spans = np.minimum(np.arange(len(tails)), len(starts))
        sources, targets = (
            np.concatenate([tails, heads + size]),
            np.concatenate([heads, tails + size]),
        )
        order = (depths[targets] * 2 * size + targets).argsort()
        self._spans, sources, targets = spans[order % len(spans)], sources[order], targets[order]
        runs = np.flatnonzero(is_first(targets))
        targets = targets[runs]
        levels = [*np.flatnonzero(is_first(depths[targets])).tolist(), len(runs)]
        edges = [*runs[levels[:-1]].tolist(), len(order)]
        self._steps = [
            (sources[low:high], slice(low, high), runs[a:b] - low, targets[a:b])
            for (a, b), (low, high) in zip(pairwise(levels), pairwise(edges), strict=True)
        ]

    def marginals(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each span's probability, and the log of each set's total."""
        weights = np.concatenate([scores, [0.0]])[self._spans]
        sums = np.zeros(2 * self._size)
        for sources, edges, runs, targets in self._steps:
            sums[targets] = np.logaddexp.reduceat(sums[sources] + weights[edges], runs)
        totals = sums[self._lasts]
        paths = sums[self._tails] + scores + sums[self._heads + self._size]
        return np.exp(paths - totals[self._sets]), totals
