"""A paired permutation test that swaps whole documents, and the interval that goes with it.

If two taggers are alike, exchanging their outputs on any set of documents gives a difference in
F1 that was as likely as the real one. That holds however few the documents are, whereas a
bootstrap over a handful of them is far too sure of itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, log2
from typing import NamedTuple

import numpy as np

from nermend.core import Document
from nermend.core.arrays import Floats
from nermend.core.counts import Counts
from nermend.scoring.scores import score

SWAPS = 10_000
_CELLS = 2**21
_DECIMALS = 12  # differences that agree to here are ties

_ALPHA = 0.05


class Tested(NamedTuple):
    p: Floats
    """Two-sided, for each column."""
    crossings: Floats
    """For the first column: the true difference at which each swap would tie with the real one."""
    baseline: float
    """The F1 that the first column's difference is from."""

    def interval(self, alpha: float) -> tuple[float, float]:
        """The differences that the test would not reject, and that keep F1 from 0 to 1.

        It leaves out 0 just if p <= alpha.
        """
        outside = floor(alpha * len(self.crossings) / 2 + 1e-9)
        low = np.sort(np.nan_to_num(self.crossings, nan=-1))[outside]
        high = np.sort(np.nan_to_num(self.crossings, nan=1))[-1 - outside]
        low, high = np.clip([low, high], 0 - self.baseline, 1 - self.baseline)
        return float(low), float(high)


class Corrected(NamedTuple):
    p: float
    alpha: float
    """The level that the uncorrected p was held to."""


def swap_tests(
    terms: Floats, pairs: Sequence[tuple[int, int]], *, alpha: float, seed: int
) -> list[Tested]:
    """Test pairs of taggers.

    ``terms`` is (document, tagger, column, the numerator and the denominator of F1).
    """
    total, size = terms.sum(axis=0), max(SWAPS, ceil(4 * len(pairs) / alpha))
    real = [_f1(total[b]) - _f1(total[a]) for a, b in pairs]
    as_far = np.zeros((len(pairs), terms.shape[2]))
    crossings: list[list[Floats]] = [[] for _ in pairs]
    done = 0
    for swaps in _swaps(len(terms), size, _CELLS // max(len(terms), total.size), seed):
        moved = np.tensordot(swaps, terms, axes=1)  # (swap, tagger, column, 2)
        done += len(swaps)
        for at, (a, b) in enumerate(pairs):
            shift = moved[:, b] - moved[:, a]
            other = _f1(total[b] - shift) - _f1(total[a] + shift)
            as_far[at] += (np.round(abs(other) - abs(real[at]), _DECIMALS) >= 0).sum(axis=0)
            share = moved[:, [a, b], 0, 1].sum(axis=1) / max(total[[a, b], 0, 1].sum(), 1)
            # Swapping just the other documents negates the difference.
            for difference, part in ((other[:, 0], share), (-other[:, 0], 1 - share)):
                gap = np.round(real[at][0] - difference, _DECIMALS)
                crossings[at].append(gap / np.where(part > 0, 2 * part, np.nan))
    return [
        Tested(n / done, np.concatenate(c), float(_f1(total[a, 0])))
        for n, c, (a, _) in zip(as_far, crossings, pairs, strict=True)
    ]


def holm(p_values: Sequence[float], alpha: float) -> list[Corrected]:
    """Holm's correction, which keeps the chance of any false finding under ``alpha``."""
    count, ordered = len(p_values), sorted(p_values)
    adjusted = np.minimum(np.maximum.accumulate(ordered * np.arange(count, 0, -1)), 1)
    rejected = int((adjusted <= alpha).sum())
    ranks = (ordered.index(p) for p in p_values)
    return [Corrected(float(adjusted[r]), alpha / (count - min(r, rejected))) for r in ranks]


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Corrected for the false discovery rate. scipy.stats has it, but takes long to import."""
    order, count = np.argsort(p_values), len(p_values)
    scaled = p_values[order] * (count / np.arange(1, count + 1))
    return np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)[np.argsort(order)]


def fewest_documents(tests: int, alpha: float) -> int:
    """With fewer, even a tagger that wins every document is not significantly better."""
    return ceil(log2(2 * tests / alpha))


def _swaps(documents: int, size: int, rows: int, seed: int) -> Iterator[Floats]:
    """Rows of 0 and 1, the first all 0: every way if there are few, else a sample."""
    rng, rows = np.random.default_rng(seed), max(rows, 1)
    is_exact = documents <= size.bit_length()
    size = 2 ** max(documents - 1, 0) if is_exact else size
    for start in range(0, size, rows):
        numbers = np.arange(start, min(size, start + rows))[:, None]
        if is_exact:
            yield (numbers >> np.arange(documents) & 1).astype(np.float64)
        else:
            yield ((rng.random((len(numbers), documents)) < 0.5) & (numbers > 0)).astype(np.float64)


def _f1(terms: Floats) -> Floats:
    return terms[..., 0] / np.maximum(terms[..., 1], 1)


@dataclass(frozen=True, slots=True)
class Gain:
    """The scores of two taggings, and a 95% interval for the second's lead in F1."""

    before: Counts
    after: Counts
    low: float
    high: float

    @property
    def f1(self) -> float:
        return self.after.f1 - self.before.f1

    def to_dict(self) -> dict[str, object]:
        return {
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "gain": self.f1,
            "interval": [self.low, self.high],
        }


def paired_gain(
    gold: Sequence[Document], before: Sequence[Document], after: Sequence[Document], *, seed: int
) -> Gain:
    """The interval is that of a permutation test which swaps whole documents."""
    counts = [
        [score([truth], [guess]).overall for guess in guesses]
        for truth, *guesses in zip(gold, before, after, strict=True)
    ]
    terms = np.array([[[(2 * c.correct, c.gold + c.predicted)] for c in row] for row in counts])
    (tested,) = swap_tests(terms, [(0, 1)], alpha=_ALPHA, seed=seed)
    old, new = (sum(side, Counts()) for side in zip(*counts, strict=True))
    return Gain(old, new, *tested.interval(_ALPHA))
