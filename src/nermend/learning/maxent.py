"""Fitting maximum-entropy models under a Gaussian prior."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import expit, log_expit
from threadpoolctl import ThreadpoolController

from nermend.learning.arrays import Floats, Mask
from nermend.learning.lattice import Lattice

_ABSENT = -12.0
"""The log-odds of a class that training never showed."""
_TYPICAL_SLOPE = 0.02
"""Of the logistic curve, where most rows lie."""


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
    lattice: Lattice,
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
