"""How sure a difference in F1 is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nermend.core import Document
from nermend.scoring.counts import Counts, score

RESAMPLES = 2000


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
    """A paired percentile bootstrap that resamples whole documents."""
    counts = [
        [score([truth], [guess]).overall for truth, guess in zip(gold, side, strict=True)]
        for side in (before, after)
    ]
    # (side, document, the numerator and the denominator of F1)
    terms = np.array([[(2 * c.correct, c.gold + c.predicted) for c in side] for side in counts])
    rng = np.random.default_rng(seed)
    gains = []
    for _ in range(RESAMPLES):
        totals = terms[:, rng.integers(len(gold), size=len(gold))].sum(axis=1)
        old, new = totals[:, 0] / np.maximum(totals[:, 1], 1)
        gains.append(new - old)
    low, high = np.quantile(gains, [0.025, 0.975])
    return Gain(sum(counts[0], Counts()), sum(counts[1], Counts()), float(low), float(high))
