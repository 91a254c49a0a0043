"""Adding cases up, and how far a sample's totals can be trusted."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from math import sqrt
from operator import attrgetter
from typing import Any

import numpy as np

from nermend.explain.cases import Case, Cause, Reading, Verdict
from nermend.scoring import Counts
from nermend.scoring.counts import ratio

_RESAMPLES = 2000
READINGS: dict[str, Callable[[Case], Reading]] = {
    "full": attrgetter("full"),
    "word_only": attrgetter("word"),
    "context_only": attrgetter("context"),
    "oracle": attrgetter("oracle"),
}
Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Swaps:
    """What became of the names that the tagger had right, with other names in their place."""

    unseen: int
    unseen_right: int
    other_type: int
    followed_word: int
    followed_context: int

    def intervals(self) -> dict[str, Interval]:
        """95% intervals for its three shares, where each name of a random sample had one swap."""
        return {
            "unseen_right": wilson(self.unseen_right, self.unseen, 1.96),
            "followed_word": wilson(self.followed_word, self.other_type, 1.96),
            "followed_context": wilson(self.followed_context, self.other_type, 1.96),
        }


@dataclass(frozen=True, slots=True)
class Tally:
    scores: Mapping[str, Counts]
    verdicts: Mapping[Verdict, int]
    errors: int
    causes: Mapping[Cause, int]
    swaps: Swaps

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Tally":
        verdicts, causes = Counter(c.verdict for c in cases), Counter(c.cause for c in cases)
        swaps = [(case.label, swap) for case in cases if case.is_right for swap in case.swaps]
        same = [swap.reading.is_a(label) for label, swap in swaps if swap.label == label]
        other = [(label, swap) for label, swap in swaps if swap.label != label]
        return cls(
            {name: _counts(cases, reading) for name, reading in READINGS.items()},
            {verdict: verdicts[verdict] for verdict in Verdict},
            sum(not case.is_right for case in cases),
            {cause: causes[cause] for cause in Cause},
            Swaps(
                len(same),
                sum(same),
                len(other),
                sum(swap.reading.label == swap.label for _, swap in other),
                sum(swap.reading.label == label for label, swap in other),
            ),
        )

    @property
    def names(self) -> int:
        return self.scores["full"].gold

    def share(self, verdict: Verdict) -> float:
        return ratio(self.verdicts[verdict], self.names)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: counts.to_dict() for name, counts in self.scores.items()},
            "verdicts": dict(self.verdicts),
            "errors": self.errors,
            "causes": dict(self.causes),
            "swaps": asdict(self.swaps),
        }


def intervals(cases: Sequence[Case], seed: int) -> dict[str, Interval]:
    """95% intervals for each reading's F1 and each verdict's share, resampling sentences."""
    tallies = [Tally.of(list(group)) for _, group in groupby(cases, attrgetter("index"))]
    # (sentence, figure, its numerator and denominator)
    terms = np.array(
        [
            [(2 * c.correct, c.gold + c.predicted) for c in tally.scores.values()]
            + [(count, tally.names) for count in tally.verdicts.values()]
            for tally in tallies
        ]
    )
    rng, size = np.random.default_rng(seed), len(terms)
    totals = np.array([terms[rng.integers(size, size=size)].sum(axis=0) for _ in range(_RESAMPLES)])
    low, high = np.quantile(totals[..., 0] / np.maximum(totals[..., 1], 1), [0.025, 0.975], axis=0)
    bounds = zip(low.tolist(), high.tolist(), strict=True)
    return dict(zip((*READINGS, *Verdict), bounds, strict=True))


def wilson(hits: int, tries: int, z: float) -> Interval:
    spread = z * sqrt(ratio(hits * (tries - hits), tries) + z * z / 4)
    low, high = ((hits + z * z / 2 + each) / (tries + z * z) for each in (-spread, spread))
    return max(0.0, low), min(1.0, high)


def _counts(cases: Sequence[Case], reading: Callable[[Case], Reading]) -> Counts:
    names = [case for case in cases if case.label]
    given = sum(reading(case).names for case in cases)
    return Counts(len(names), given, sum(reading(case).is_a(case.label) for case in names))
