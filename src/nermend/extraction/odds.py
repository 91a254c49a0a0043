"""Small MaxEnt models as plain tables of weights, fitted around weights that are given."""

import math
from collections.abc import Iterable, Mapping, Sequence

Weights = dict[str, float]
Features = Sequence[str]

_SMALLEST = 0.02


def score(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return sum([weights.get(name, 0.0) for name in features])


def chance(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return 0.5 + 0.5 * math.tanh(score(weights, features) / 2)


def fit_answers(
    examples: Iterable[tuple[Features, bool]], prior: Weights, variance: float = 1.0
) -> Weights:
    """Logistic regression. With few examples, the weights stay near ``prior``."""
    pairs = [(features, ()) if answer else ((), features) for features, answer in examples]
    return fit_preferences(pairs, prior, variance)


def fit_preferences(
    pairs: Sequence[tuple[Features, Features]], prior: Weights, variance: float = 1.0
) -> Weights:
    """Weights under which the first of each pair is likely to score higher."""
    if not pairs:
        return dict(prior)
    # Using a model needs no numpy.
    from scipy.sparse import eye_array

    from nermend.learning.features import Vocabulary
    from nermend.learning.maxent import fit_ranker

    vocabulary = Vocabulary(prior)
    sides = vocabulary.indicators((side for pair in pairs for side in pair), grow=True)
    differences, names = sides[::2] - sides[1::2], vocabulary.names
    start = [prior.get(name, 0.0) for name in names]
    each = eye_array(len(pairs), format="csr")
    change = fit_ranker(differences, each, differences @ start, variance=variance)
    weights = zip(names, (change + start).tolist(), strict=True)
    return {name: round(weight, 3) for name, weight in weights if abs(weight) >= _SMALLEST}
