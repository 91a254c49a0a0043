"""How often compare's test errs, on simulated taggers whose true F1 is known.

Each row is 2,000 seeded simulations, so a true 5% comes out within about a point of it. A document
has 24 names on average, and each tagger draws its own rates of missed and false names for each
document, so errors are correlated within documents.

|documents|two alike|equal F1, unlike|any of four alike|interval misses|bootstrap|McNemar|
|---|---|---|---|---|---|---|
| 3 | 0.0% | 0.0% | 0.0% | 0.0% | 19.7% | 33.3% |
| 6 | 2.1% | 2.8% | 0.0% | 3.4% | 16.8% | 39.4% |
| 12 | 5.3% | 5.2% | 4.7% | 5.3% | 10.8% | 41.5% |
| 30 | 4.9% | 4.7% | 4.0% | 5.0% | 7.7% | 42.8% |
| 100 | 5.2% | 4.6% | 3.9% | 5.3% | 6.9% | 45.5% |

"Equal F1, unlike" is a pair with the same true F1 and recalls of 80 and 90. "Any of four alike"
counts a finding in any of six pairs. "Interval misses" is how often the 95% interval leaves out a
true lead of 4.2 points. For contrast, the last two columns test the two alike with a percentile
bootstrap over documents, and with McNemar's exact test over names. With too few documents `compare`
finds nothing, and says so.
"""

from itertools import combinations

import numpy as np
from scipy.stats import binomtest

from common import print_table
from nermend.scoring.significance import holm, swap_tests

TRIALS, ALPHA = 2000, 0.05
RECALL, SPURIOUS = 0.85, 0.10


def true_f1(recall, spurious):
    return 2 * recall / (1 + recall + spurious)


def trading(recall):
    """A tagger with the usual F1, at another balance of precision and recall."""
    return recall, 2 * recall / true_f1(RECALL, SPURIOUS) - 1 - recall


def simulated(rng, documents, taggers):
    """Which names each tagger found, and the terms of its F1 in each document.

    Documents differ in length, and a tagger has its own rates of error in each.
    """
    sizes = 1 + rng.negative_binomial(2, 2 / 25, documents)
    found, terms = [], []
    for recall, spurious in taggers:
        rates = rng.beta(5 * recall, 5 * (1 - recall), documents)
        found.append(rng.random(sizes.sum()) < rates.repeat(sizes))
        correct = np.add.reduceat(found[-1], sizes.cumsum() - sizes, dtype=int)
        false = rng.poisson(sizes * spurious * rng.exponential(size=documents))
        terms.append([2 * correct, sizes + correct + false])
    return found, np.array(terms, float).transpose(2, 0, 1)[:, :, None]


def any_rejected(terms, seed):
    pairs = list(combinations(range(terms.shape[1]), 2))
    tests = swap_tests(terms, pairs, alpha=ALPHA, seed=seed)
    return any(each.p <= ALPHA for each in holm([test.p[0] for test in tests], ALPHA))


def bootstrap_rejects(rng, terms):
    totals = terms[rng.integers(len(terms), size=(1000, len(terms))), :, 0].sum(axis=1)
    low, high = np.quantile(np.diff(totals[..., 0] / totals[..., 1]), [ALPHA / 2, 1 - ALPHA / 2])
    return low > 0 or high < 0


def mcnemar_rejects(first, second):
    differ = int((first != second).sum())
    return differ > 0 and binomtest(int((first & ~second).sum()), differ).pvalue <= ALPHA


def trial(rng, documents, seed):
    usual, better = (RECALL, SPURIOUS), (0.90, 0.07)
    found, alike = simulated(rng, documents, [usual] * 4)
    _, trade = simulated(rng, documents, [trading(0.80), trading(0.90)])
    _, unequal = simulated(rng, documents, [usual, better])
    low, high = swap_tests(unequal, [(0, 1)], alpha=ALPHA, seed=seed)[0].interval(ALPHA)
    return (
        any_rejected(alike[:, :2], seed),
        any_rejected(trade, seed),
        any_rejected(alike, seed),
        not low <= true_f1(*better) - true_f1(*usual) <= high,
        bootstrap_rejects(rng, alike[:, :2]),
        mcnemar_rejects(*found[:2]),
    )


def row(documents):
    rng = np.random.default_rng(documents)
    rates = np.mean([trial(rng, documents, seed) for seed in range(TRIALS)], axis=0)
    return documents, *(f"{rate:.1%}" for rate in rates)


if __name__ == "__main__":
    own = "two alike", "equal F1, unlike", "any of four alike", "interval misses"
    print_table(["documents", *own, "bootstrap", "McNemar"], map(row, (3, 6, 12, 30, 100)))
