import random
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from nermend.core.phrases import PhraseMatcher
from nermend.learning import crf
from nermend.learning.features import (
    FeatureKind,
    Features,
    KeyIndex,
    Runs,
    Weights,
    hash_text,
    hash_words,
    sums_by_key,
)
from nermend.learning.maxent import SpanLattice, fit_logistic, fit_ranker


def enumerated(spans, scores):
    """Each span's probability and the log of the total, over every set that does not overlap."""
    weights = {
        chosen: np.exp(sum(scores[at] for at in chosen))
        for size in range(min(6, len(spans)) + 1)
        for chosen in combinations(range(len(spans)), size)
        if all(spans[a][1] <= spans[b][0] for a, b in pairwise(chosen))
    }
    total = sum(weights.values())
    chances = [sum(w for x, w in weights.items() if at in x) / total for at in range(len(spans))]
    return chances, np.log(total)


@pytest.mark.parametrize("seed", range(5))
def test_the_rankers_equal_logistic_regression_on_lone_spans(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(300, 5))
    right = features @ rng.normal(size=5) + 2 * rng.logistic(size=300) > 0
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(features, right).coef_[0]

    lattice, zeros = SpanLattice(np.arange(300), np.arange(300) + 1), np.zeros(300)
    assert fit_ranker(csr_array(features), lattice, right, zeros, 0.5) == pytest.approx(
        peer, abs=0.03
    )
    signed = csr_array(features * (2 * right - 1)[:, None])
    assert fit_logistic(signed, zeros, 0.5) == pytest.approx(peer, abs=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_a_lattice_equals_enumeration(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(6) for _ in range(rng.randint(1, 10))]
    spans = sorted((start, start + rng.randint(1, 3)) for start in starts)
    scores = np.array([rng.gauss(0, 2) for _ in spans])
    chances, totals = SpanLattice(*np.array(spans).T).marginals(scores)
    wanted, total = enumerated(spans, scores)
    assert (chances.tolist(), totals.sum()) == (pytest.approx(wanted), pytest.approx(total))


@pytest.mark.parametrize("seed", range(5))
def test_the_crf_equals_enumeration(seed):
    rng, starts, lengths = np.random.default_rng(seed), np.array([1, 4]), np.array([2, 3])
    found = crf.posterior(rng.normal(1, 1, size=(8, 9)), starts, lengths)
    spans = [
        (a, b, label)
        for first, length in zip(starts, lengths, strict=True)
        for (a, b), label in product(combinations(range(first, first + length + 1), 2), (0, 1))
    ]
    first, inside, last = found.scores
    scores = [first[a, x] + inside[a:b, x].sum() + last[b - 1, x] for a, b, x in spans]
    wanted, total = enumerated(spans, scores)
    low, high, labels = np.array(spans).T
    assert found.spans(low, high)[np.arange(len(spans)), labels] == pytest.approx(wanted)
    assert found.growths.sum() == pytest.approx(total)
    likely = set(zip(*found.likely(0.1, 5), strict=True))
    assert {span for span, chance in zip(spans, wanted, strict=True) if chance >= 0.1} <= likely


@pytest.mark.parametrize("seed", range(20))
def test_string_finder_equals_brute_force(seed):
    rng = random.Random(seed)
    strings = {tuple(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(8)}
    text = tuple(rng.choices("abc", k=30))
    every = [(a, b) for a, b in combinations(range(31), 2) if text[a:b] in strings]
    assert list(PhraseMatcher(strings).find(text)) == every


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("joiner", ["", " "])
@pytest.mark.parametrize("padding", [0, 6_000])  # a long list is indexed in another way
def test_joined_phrases_equal_brute_force(seed, joiner, padding):
    rng, words = random.Random(seed), ["a", "b", "ab", "ba"]
    phrases = {joiner.join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(8)}
    text = rng.choices([*words, ""], k=30)
    matcher = PhraseMatcher([*phrases, *map(str, range(padding))], joiner)
    extents = [(a, b) for a, b in combinations(range(31), 2) if text[a]]
    every = [(a, b) for a, b in extents if joiner.join(text[a:b]) in phrases]
    assert list(matcher.find(text)) == every
    solid = [(a, b) for a, b in every if "" not in text[a:b]]
    outer = [x for x in solid if not any(y != x and y[0] <= x[0] and x[1] <= y[1] for y in solid)]
    assert matcher.find_outermost(text) == outer
    assert matcher.find_by_end(text) == {b: a for a, b in reversed(solid)}


def test_keys_never_change():
    """Stored repairers hold them."""
    assert hash_text("f.name 北京 ltd") == 7790602417528664816


@pytest.mark.parametrize("size", [0, 5, 3000])
def test_an_index_and_its_sums_equal_a_dictionary(size):
    rng = random.Random(size)
    given, wanted = ([str(rng.randrange(size + 1)) for _ in range(n)] for n in (size, size + 9))
    index, counts = KeyIndex.of(hash_words(given)), Counter(given)
    numbers = {key: number for number, key in enumerate(index.keys.tolist())}
    keys = hash_words(wanted)
    assert index.find(keys).tolist() == [numbers.get(key, len(index)) for key in keys.tolist()]
    assert sums_by_key(hash_words(given), [np.ones(size)], keys)[0].tolist() == [
        counts[x] for x in wanted
    ]


def test_a_runs_key_is_that_of_its_text():
    words = ["a", "", "b", "a", "c"]
    for start, end in combinations(range(6), 2):
        (key,) = Runs(hash_words(words))(np.array([start]), np.array([end]))
        assert key == hash_text(" ".join(words[start:end]))


@pytest.mark.parametrize("seed", range(10))
def test_features_equal_describing_each_row(seed):
    rng = random.Random(seed)
    left, right = rng.choices(["a", "{b}", "c|d"], k=20), rng.choices(range(3), k=20)
    values, rows = [rng.random() for _ in range(20)], rng.choices(range(20), k=15)
    several = hash_words("xy") * (np.arange(2) < np.array(right)[:, None])
    features = Features(20, {"left": hash_words(left)})
    features.add("one {left}|two {left} {right}", right=np.array(right))
    features.add("many {item}", rows=np.array(rows), item=several[rows], kind=FeatureKind.WORDS)
    features.add("{name}|{name} {left}*0.5", {"size": np.array(values)})
    features.add_named([(3, "by name", 2.0)])
    matrix = features.matrix()
    for row, found in enumerate(matrix.values.toarray()):
        wanted = {f"one {left[row]}": 1, f"two {left[row]} {right[row]}": 1, "size": values[row]}
        wanted |= {f"many {item}": rows.count(row) for item in "xy"[: right[row]]}
        wanted |= {f"size {left[row]}": values[row] / 2, "by name": 2 * (row == 3)}
        by_key = {hash_text(name): value for name, value in wanted.items()}
        assert found == pytest.approx([by_key.get(key, 0) for key in matrix.keys.tolist()])
    named = {hash_text(f"many {item}") for row in rows for item in "xy"[: right[row]]}
    assert set(matrix.keys[matrix.kinds == FeatureKind.WORDS].tolist()) == named

    weights = Weights.of([(matrix.keys[::2], 0, np.arange(1.0, 99)[: len(matrix.keys[::2])])], 1)
    assert features.scores(weights)[0] == pytest.approx(matrix.scores(weights), rel=1e-5)
