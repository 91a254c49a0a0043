import random
from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from nermend.core import Span
from nermend.core.strings import StringFinder
from nermend.learning.features import Sheet, Vocabulary
from nermend.learning.maxent import fit_ranker
from nermend.repair.disputes import MOST_READINGS, best_readings


@pytest.mark.parametrize("seed", range(5))
def test_ranker_equals_logistic_regression_on_differences(seed):
    rng = np.random.default_rng(seed)
    features, pairs = rng.normal(size=(60, 5)), rng.choice([-1.0, 0, 0, 0, 1], size=(200, 60))
    differences = pairs @ features
    pairs *= np.sign(differences @ rng.normal(size=5) + 4 * rng.logistic(size=200))[:, None]
    differences = pairs @ features

    ours = fit_ranker(csr_array(features), csr_array(pairs), np.zeros(60), variance=0.5)

    # Each pair is shown both ways round, which doubles the loss.
    peer = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-8)
    peer.fit(np.vstack([differences, -differences]), [1] * 200 + [0] * 200)
    assert ours == pytest.approx(peer.coef_[0], abs=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_best_readings_equal_enumeration(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(9) for _ in range(rng.randint(1, 10))]
    spans = sorted(Span(start, start + rng.randint(1, 3), str(i)) for i, start in enumerate(starts))
    names = [SimpleNamespace(span=span, plausibility=rng.gauss(0, 1)) for span in spans]
    every = [
        reading
        for size in range(len(names) + 1)
        for reading in combinations(range(len(names)), size)
        if all(spans[a].end <= spans[b].start for a, b in pairwise(reading))
    ]
    every.sort(key=lambda reading: -sum(names[index].plausibility for index in reading))
    assert best_readings(range(len(names)), names) == every[:MOST_READINGS]


@pytest.mark.parametrize("seed", range(20))
def test_string_finder_equals_brute_force(seed):
    rng = random.Random(seed)
    strings = {tuple(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(8)}
    text = tuple(rng.choices("abc", k=30))
    every = [(a, b) for a, b in combinations(range(31), 2) if text[a:b] in strings]
    assert list(StringFinder(strings).find(text)) == every


def test_a_fixed_vocabulary_ignores_new_features():
    vocabulary = Vocabulary()
    assert vocabulary.indicators([["a", "b", "a"], []], grow=True).toarray().tolist() == [
        [2, 1],
        [0, 0],
    ]
    assert vocabulary.indicators([["c", "b"]]).toarray().tolist() == [[0, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_a_sheet_equals_describing_each_row(seed):
    rng = random.Random(seed)
    left, right = rng.choices(["a", "{b}", "c|d"], k=20), rng.choices(range(3), k=20)
    values, rows = [rng.random() for _ in range(20)], rng.choices(range(20), k=15)
    vocabulary = Vocabulary()
    sheet = Sheet(20, vocabulary, grow=True)
    sheet.mark("one {0}|two {0} {1}", left, np.array(right))
    sheet.mark(lambda n: ["many"] * n, [right[row] for row in rows], rows=np.array(rows))
    sheet.measure({"size": values}, left, names={"{name}": 1.0, "{name} {0}": 0.5})
    for row, found in enumerate(sheet.matrix().toarray()):
        wanted = {f"one {left[row]}": 1, f"two {left[row]} {right[row]}": 1, "size": values[row]}
        wanted |= {"many": right[row] * rows.count(row), f"size {left[row]}": values[row] / 2}
        assert found == pytest.approx([wanted.get(name, 0) for name in vocabulary.names])
