"""Maximum-entropy models: a classifier, and a ranker that learns from pairs."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, log_softmax
from threadpoolctl import threadpool_limits

from nermend.learning.arrays import Floats, Ints, Mask

_ABSENT = -12.0
"""The log-odds of a class that training never showed."""


@dataclass(frozen=True, slots=True)
class Classifier:
    """One logistic model for each class against the rest, over some columns of a matrix."""

    columns: NDArray[np.int32]
    weights: NDArray[np.float32]  # (columns, classes)
    bias: NDArray[np.float32]  # (classes,)

    def __post_init__(self) -> None:
        if self.weights.shape != (len(self.columns), len(self.bias)):
            raise ValueError("a classifier needs one weight for each column and class")

    def log_odds(self, matrix: csr_array) -> Floats:
        return np.asarray(matrix[:, self.columns] @ self.weights + self.bias, dtype=np.float64)

    def log_probabilities(self, matrix: csr_array) -> Floats:
        """Shape (rows, classes), for classes that exclude each other."""
        return np.asarray(log_softmax(log_expit(self.log_odds(matrix)), axis=1))


def fit_classifier(
    matrix: csr_array,
    targets: Mask,
    *,
    variance: float,
    seed: int,
    usable: Mask | None = None,
    min_count: int = 1,
) -> Classifier:
    """Fit ``targets`` (rows, classes) under a Gaussian prior, on the ``usable`` columns."""
    # Only fitting needs scikit-learn, which takes a second to import.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    frequent = np.bincount(matrix.indices, minlength=matrix.shape[1]) >= min_count
    columns = np.flatnonzero(frequent if usable is None else frequent & usable).astype(np.int32)
    matrix = matrix[:, columns]
    weights = np.zeros((len(columns), targets.shape[1]), dtype=np.float32)
    bias = np.where(targets.any(axis=0), -_ABSENT, _ABSENT).astype(np.float32)
    for index, target in enumerate(targets.T):
        if target.any() and not target.all() and len(columns):
            model = LogisticRegression(
                C=variance, solver="liblinear", dual=True, tol=0.3, max_iter=8, random_state=seed
            )
            # Eight passes reach the held-out loss of full convergence in a third of the time.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(matrix, target)
            weights[:, index], bias[index] = model.coef_[0], model.intercept_[0]
    return Classifier(columns, weights, bias)


def fit_ranker(features: csr_array, pairs: csr_array, offset: Floats, *, variance: float) -> Floats:
    """Weights under which the better of each pair is likely to score higher.

    ``features`` is (items, features). A row of ``pairs`` (pairs, items) holds +1 for the items of
    the better side and -1 for those of the worse, so that the pair's features are the difference
    of two sums. ``offset`` is a fixed part of each item's score.
    """
    from scipy.optimize import minimize

    used: Ints = np.unique(pairs.indices)
    features, pairs, start = features[used], pairs[:, used], pairs @ offset
    if not features.nnz:
        return np.zeros(features.shape[1])
    # Scaling each weight by its curvature cuts the number of steps several times over.
    curvature = np.asarray(abs(pairs).sum(axis=0) @ features.power(2))
    scale = 1 / np.sqrt(0.02 * curvature + 1 / variance)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        margins = pairs @ (features @ weights) + start
        value = -log_expit(margins).sum() + weights @ weights / (2 * variance)
        gradient = weights / variance - features.T @ (pairs.T @ expit(-margins))
        return value, gradient * scale

    with threadpool_limits(1):  # the same sums, so the same weights, on any number of cores
        options = {"maxiter": 200, "ftol": 1e-5}
        best = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(best.x * scale)
