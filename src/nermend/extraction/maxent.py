"""Small MaxEnt models as plain tables of weights, fitted around weights that are given."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

WeightTable = dict[str, float]
FeatureNames = Sequence[str]

_VARIANCE, _SMALLEST = 0.5, 0.02


def sum_weights(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return sum([weights.get(name, 0.0) for name in features])


def predict_probability(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return 0.5 + 0.5 * math.tanh(sum_weights(weights, features) / 2)


def fit_answers(examples: Iterable[tuple[FeatureNames, bool]], prior: WeightTable) -> WeightTable:
    """Logistic regression. With few examples, the weights stay near ``prior``."""
    pairs = [(features, ()) if answer else ((), features) for features, answer in examples]
    return fit_preferences(pairs, prior)


def fit_preferences(
    pairs: Sequence[tuple[FeatureNames, FeatureNames]], prior: WeightTable
) -> WeightTable:
    """Weights under which the first of each pair is likely to score higher."""
    if not pairs:
        return dict(prior)
    # Using a model needs no numpy.
    import numpy as np
    from scipy.sparse import csr_array

    from nermend.core.arrays import number_values
    from nermend.learning.maxent import fit_logistic

    sides = [side for pair in pairs for side in pair]
    columns, names = number_values(chain(prior, *sides))
    owners = np.arange(len(sides)).repeat(list(map(len, sides)))
    entries = 1.0 - 2 * (owners % 2), (owners // 2, columns[len(prior) :])
    differences = csr_array(entries, (len(pairs), len(names)))
    start = np.array([prior.get(name, 0.0) for name in names])
    change = fit_logistic(differences, differences @ start, _VARIANCE)
    weights = zip(names, (change + start).tolist(), strict=True)
    return {name: round(weight, 3) for name, weight in weights if abs(weight) >= _SMALLEST}
