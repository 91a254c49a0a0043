"""A CRF over entities, whose score for one is the sum of three kinds of score for its tokens.

They are for being its first token, any of its tokens, and its last. Each is shared by all the types
and also has a part for each type, so that a rare type learns its boundaries from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nermend.core.arrays import Floats, Ints, ranges
from nermend.learning.features import Matrix, Weights
from nermend.learning.maxent import minimise, squares_of

_BOUND = 25.0
OPENING = -3.0
"""An entity's score with no weights."""
_COMMON = 4
"""A feature that is rarer than this has weights only for the types that it was seen in."""
_TYPED_EDGES = 0.4
"""The share of the variance for each type's own first and last tokens."""


@dataclass(frozen=True)
class Posterior:
    """Each field has an item for each position. Those by type are (positions, types)."""

    scores: Floats
    """(first, inside and last, positions, types)."""
    marginals: Floats
    """Likewise."""
    outside: Floats
    """The probability of being in no entity."""
    growths: Floats
    """The log of how far each token raises the backward sum."""

    def spans(self, starts: Ints, ends: Ints) -> Floats:
        """(stretches, types): the probability of each being an entity of each type."""
        sums = self._sums[0]
        logs = self.scores[0, starts] + sums[ends] - sums[starts] + self.scores[2, ends - 1]
        return np.asarray(
            np.exp(logs + (np.log(self.outside[starts]) + self.growths[starts])[:, None])
        )

    def mean_inside(self, starts: Ints, ends: Ints) -> Floats:
        sums = self._sums[1]
        return np.asarray((sums[ends] - sums[starts]) / (ends - starts)[:, None])

    def likely(self, least: float, longest: int) -> tuple[Ints, Ints, Ints]:
        """The starts, ends and types of the entities whose first and last tokens are so likely."""
        size = len(self.outside) + longest
        firsts, lasts = (np.nonzero(least <= self.marginals[side].T) for side in (0, 2))
        first, last = firsts[0] * size + firsts[1], lasts[0] * size + lasts[1]
        low = last.searchsorted(first)
        owners, steps = ranges(last.searchsorted(first + longest) - low)
        return firsts[1][owners], lasts[1][low[owners] + steps] + 1, firsts[0][owners]

    @cached_property
    def _sums(self) -> Floats:
        sums = np.zeros((2, len(self.outside) + 1, self.scores.shape[2]))
        sums[0, 1:], sums[1, 1:] = self.scores[1] - self.growths[:, None], self.marginals[1]
        return sums.cumsum(axis=1)


class _Chains:
    """Sentences read forwards and backwards at once, the longest first, one token at a time."""

    def __init__(self, starts: Ints, lengths: Ints, size: int) -> None:
        order = np.argsort(-lengths, kind="stable").repeat(2)
        sizes = np.bincount(lengths[order], minlength=1)[::-1].cumsum()[::-1][1:]
        steps, chains = ranges(sizes)
        self._is_back, sentences = chains % 2, order[chains]
        self._places = starts[sentences] + np.where(
            self._is_back, lengths[sentences] - 1 - steps, steps
        )
        self._steps = list(zip((sizes.cumsum() - sizes).tolist(), sizes.tolist(), strict=True))
        self._size = size

    def posterior(self, sums: NDArray[np.floating]) -> Posterior:
        each = sums.reshape(self._size, 3, -1).transpose(1, 0, 2)
        scores = (each[:, :, 1:] + each[:, :, :1]).astype(float).clip(-_BOUND, _BOUND)
        scores[0] += OPENING
        first, inside, last = odds = np.exp(scores)
        places, back = self._places, 2 * self._is_back
        entering, staying, leaving = odds[back, places], inside[places], odds[2 - back, places]
        # Each sum of open entities is held as a share of the sum in which all have closed.
        growths, carried = np.empty(len(places)), np.zeros_like(entering)
        for low, count in self._steps:
            here = slice(low, low + count)
            opened = entering[here]
            opened += carried[:count]
            opened *= staying[here]
            growths[here] = growth = np.vecdot(opened, leaving[here]) + 1
            carried = opened / growth[:, None]
        both, logs = np.zeros((2, *inside.shape)), np.zeros((2, self._size))
        both[self._is_back, places], logs[self._is_back, places] = entering, np.log(growths)
        forward, backward = both
        marginals = np.array([first * backward, forward * backward / inside, forward * last])
        outside = 1 / (1 + marginals[1].sum(axis=1))
        return Posterior(scores, marginals * outside[:, None], outside, logs[1])


def posterior(sums: NDArray[np.floating], starts: Ints, lengths: Ints) -> Posterior:
    """``sums`` has each position's features times the weights; sentences lie at ``starts``."""
    return _Chains(starts, lengths, len(sums)).posterior(sums)


def fit_crf(
    matrices: Sequence[Matrix], starts: Ints, lengths: Ints, gold: Ints, types: int, variance: float
) -> Weights:
    """The matrices' rows, end to end, are the positions. ``gold`` has starts, ends and types."""
    width = 3 * (types + 1)
    if not gold.size:
        return Weights.of((), width)
    owners, steps = ranges(lengths)
    places = starts[owners] + steps
    matrix = Matrix.stacked(matrices).take(places)
    chains = _Chains(lengths.cumsum() - lengths, lengths, len(places))
    first, (owners, steps) = places.searchsorted(gold[0]), ranges(gold[1] - gold[0])
    wanted = np.zeros((len(places), 3, types + 1), np.float32)
    wanted[first, 0, gold[2] + 1] = wanted[first + gold[1] - gold[0] - 1, 2, gold[2] + 1] = 1
    wanted[first[owners] + steps, 1, gold[2][owners] + 1] = 1
    is_right = wanted[:, :, 1:].transpose(1, 0, 2) > 0
    wanted[:, :, 0] = wanted.sum(axis=2)

    counts, seen = matrix.counts(), abs(matrix.values).T @ wanted[:, 1] > 0
    kept = seen[:, 0] | (counts > 1)
    matrix, seen = matrix.keep(kept), seen[kept] | (counts[kept, None] >= _COMMON)
    seen[:, 0] = True
    cells = np.flatnonzero(np.tile(seen, 3))
    shares = np.ones((3, types + 1))
    shares[::2, 1:] = _TYPED_EDGES
    table, features = np.zeros((len(seen), width), np.float32), matrix.values
    transposed, errors = csr_array(features.T), np.empty_like(wanted)

    def loss(weights: Floats) -> tuple[float, Floats]:
        table.ravel()[cells] = weights
        found = chains.posterior(features @ table)
        errors[:, :, 1:] = found.marginals.transpose(1, 0, 2)
        errors[:, :, 0] = found.marginals.sum(axis=2).T
        gradient = transposed @ (errors - wanted).reshape(len(places), width)
        return found.growths.sum() - found.scores[is_right].sum(), gradient.ravel()[cells]

    squares = squares_of(features)[cells // width]
    table.ravel()[cells] = minimise(
        loss, squares, variance * shares.ravel()[cells % width], tolerance=4e-3
    )
    return Weights.of([(matrix.keys, 0, table)], width)
