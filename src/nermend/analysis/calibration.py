"""Whether a tagger is right as often as its scores say."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import Any, NamedTuple

from nermend.core import Document, Sentence, Span
from nermend.core.text import longest_list, paired
from nermend.scoring.counts import ratio

_EDGES = 0.5, 0.7, 0.9, 0.99
BANDS = "0-50", "50-70", "70-90", "90-99", "99-100"
DOUBTFUL = BANDS[: _EDGES.index(0.9) + 1]


class Band(NamedTuple):
    """The predicted names in one range of confidence."""

    names: int
    right: int
    confidence: float
    """Their mean."""

    @property
    def precision(self) -> float:
        return ratio(self.right, self.names)


@dataclass(frozen=True, slots=True)
class Calibration:
    bands: Mapping[str, Band]
    """Those of ``BANDS`` that hold a name."""

    @property
    def overall(self) -> Band:
        bands = self.bands.values()
        names, total = sum(b.names for b in bands), sum(b.names * b.confidence for b in bands)
        return Band(names, sum(band.right for band in bands), total / names)

    @property
    def error(self) -> float:
        """The expected calibration error: the mean distance of confidence from precision."""
        gaps = (band.names * abs(band.confidence - band.precision) for band in self.bands.values())
        return sum(gaps) / self.overall.names

    def to_dict(self) -> dict[str, Any]:
        bands = {key: band._asdict() for key, band in self.bands.items()}
        return {"error": self.error, "bands": bands}


def confidences(tagged: Sentence) -> dict[Span, float]:
    """For each name, the share of its list's probability that is on candidates with that name."""
    if not tagged.candidates:
        return {}
    best = max(candidate.score for candidate in tagged.candidates)
    weights = [exp(candidate.score - best) for candidate in tagged.candidates]
    shares, total = dict.fromkeys(tagged.spans, 0.0), sum(weights)
    for candidate, weight in zip(tagged.candidates, weights, strict=True):
        for span in filter(shares.__contains__, candidate.spans):
            shares[span] += weight / total
    return shares


def band_of(confidence: float) -> str:
    return BANDS[bisect_right(_EDGES, confidence)]


def calibration(gold: Sequence[Document], predicted: Sequence[Document]) -> Calibration | None:
    """None without N-best lists, or without names."""
    if longest_list(predicted) < 2:
        return None
    names: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for truth, guess in paired(gold, predicted):
        wanted = set(truth.names)
        for span, confidence in confidences(guess).items():
            names[band_of(confidence)].append((confidence, span in wanted))
    bands = {
        key: Band(len(each), sum(right for _, right in each), sum(c for c, _ in each) / len(each))
        for key in BANDS
        if (each := names[key])
    }
    return Calibration(bands) if bands else None
