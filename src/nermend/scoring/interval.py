"""How sure a difference in F1 is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nermend.core import Document
from nermend.scoring.counts import Counts, score
from nermend.scoring.significance import swap_tests

_ALPHA = 0.05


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
