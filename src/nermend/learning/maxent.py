"""Maximum-entropy rankers and classifiers under a Gaussian prior, and the lattice of spans."""

import warnings
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import expit, log_expit
from threadpoolctl import ThreadpoolController

from nermend.core.arrays import Floats, Ints, Mask, distinct, is_first

_ABSENT = -12.0
"""The log-odds of a class that training never showed."""
_TYPICAL_SLOPE = 0.02
"""Of the logistic curve, where most rows lie."""


def conflict_sets(starts: Ints, ends: Ints) -> Ints:
    """Number the chains of overlapping spans, from 0. They are in the order of their starts."""
    opens = np.zeros(len(starts), np.intp)
    opens[1:] = starts[1:] >= np.maximum.accumulate(ends)[:-1]
    return opens.cumsum()


class SpanLattice:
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
        sources = np.concatenate([tails, heads + size])
        targets = np.concatenate([heads, tails + size])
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


def minimise(
    loss: Callable[[Floats], tuple[float, Floats]],
    squares: Floats,
    variance: ArrayLike,
    *,
    start: Floats | None = None,
    tolerance: float = 1e-5,
) -> Floats:
    """The weights that minimise a loss and their own size. ``loss`` gives its gradient too.

    ``squares`` is the sum of each feature's squares. Scaling each weight by the curvature that this
    foretells cuts the number of steps several times over.
    """
    from scipy.optimize import minimize

    if not len(squares):
        return np.zeros(0)
    precision = 1 / np.asarray(variance)
    scale = 1 / np.sqrt(_TYPICAL_SLOPE * squares + precision)

    def total(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        value, gradient = loss(weights)
        pull = weights * precision
        return value + (weights * pull).sum() / 2, (gradient + pull) * scale

    first = np.zeros(len(scale)) if start is None else start / scale
    options = {"maxiter": 200, "ftol": tolerance, "maxcor": 5}
    with _thread_pools().limit(limits=1):  # the same sums, so the same weights, on any machine
        return np.asarray(
            minimize(total, first, jac=True, method="L-BFGS-B", options=options).x * scale
        )


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def fit_ranker(
    features: csr_array,
    lattice: SpanLattice,
    right: Mask,
    offset: Floats,
    variance: ArrayLike,
    start: Floats | None = None,
) -> Floats:
    """Weights under which the ``right`` spans are the likeliest hypothesis of their lattice.

    ``features`` has a row for each span, and ``offset`` is a fixed part of its score.
    """
    transposed = features.T

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights.astype(np.float32) + offset
        chances, totals = lattice.marginals(scores)
        return totals.sum() - scores[right].sum(), transposed @ (chances - right).astype(np.float32)

    return minimise(loss, squares_of(features), variance, start=start, tolerance=3e-4)


def fit_logistic(features: csr_array, offset: Floats, variance: float) -> Floats:
    """Weights under which each row, with its ``offset``, is likely to score above zero."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = features @ weights + offset
        return -log_expit(margins).sum(), -(features.T @ expit(-margins))

    return minimise(loss, squares_of(features), variance)


def squares_of(features: csr_array) -> Floats:
    return np.bincount(features.indices, features.data**2, features.shape[1]).astype(float)


def fit_classifier(
    features: csr_array, targets: Mask, *, variance: float, seed: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The weights and bias of each of ``targets`` (rows, classes) against the rest."""
    # Only fitting needs scikit-learn, which takes a second to import.
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    features = csr_array(
        (features.data.astype(float), features.indices, features.indptr), features.shape
    )
    weights = np.zeros((features.shape[1], targets.shape[1]), dtype=np.float32)
    bias = np.where(targets.any(axis=0), -_ABSENT, _ABSENT).astype(np.float32)
    for index, target in enumerate(targets.T):
        if target.any() and not target.all() and features.nnz:
            model = LogisticRegression(
                C=variance, solver="liblinear", dual=True, tol=0.3, max_iter=8, random_state=seed
            )
            # Eight passes reach the held-out loss of full convergence in a third of the time.
            with (
                warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
                config_context(assume_finite=True, skip_parameter_validation=True),
            ):
                model.fit(features, target)
            weights[:, index], bias[index] = model.coef_[0], model.intercept_[0]
    return weights, bias
