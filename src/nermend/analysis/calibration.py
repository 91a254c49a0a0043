"""Whether a tagger is right as often as its scores say."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nermend.core import Document
from nermend.core.counts import ratio
from nermend.core.documents import longest_list, pair_sentences, probabilities
from nermend.formats.records import has_scores

_EDGES = 0.5, 0.7, 0.9, 0.99
_PARTS = 10**12
BANDS = "0-50", "50-70", "70-90", "90-99", "99-100"
DOUBTFUL_BANDS = BANDS[: _EDGES.index(0.9) + 1]


class Band(NamedTuple):
    """The predicted entities in one range of confidence."""

    entities: int
    right: int
    total: int
    """Their confidences in whole ``_PARTS``, so that batches of any size add up alike."""

    @property
    def confidence(self) -> float:
        """Their mean."""
        return self.total / (self.entities * _PARTS)

    @property
    def precision(self) -> float:
        return ratio(self.right, self.entities)


@dataclass(frozen=True, slots=True)
class Calibration:
    bands: Mapping[str, Band]
    """Those of ``BANDS`` that hold an entity."""

    @property
    def overall(self) -> Band:
        return _sum_bands(self.bands.values())

    @property
    def error(self) -> float:
        """The expected calibration error: the mean distance of confidence from precision."""
        gaps = (
            band.entities * abs(band.confidence - band.precision) for band in self.bands.values()
        )
        return sum(gaps) / self.overall.entities

    def __add__(self, other: "Calibration") -> "Calibration":
        parts = {key: [e.bands[key] for e in (self, other) if key in e.bands] for key in BANDS}
        return Calibration({key: _sum_bands(bands) for key, bands in parts.items() if bands})

    def to_dict(self) -> dict[str, Any]:
        bands = {
            key: {"names": band.entities, "right": band.right, "confidence": band.confidence}
            for key, band in self.bands.items()
        }
        return {"error": self.error, "bands": bands}


def _sum_bands(bands: Collection[Band]) -> Band:
    return Band(*map(sum, zip(*bands, strict=True)))


def band_of(confidence: float) -> str:
    return BANDS[bisect_right(_EDGES, confidence)]


def measure_calibration(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> Calibration | None:
    """None unless some entity has a score, or is in an N-best list."""
    has_lists = longest_list(predicted) > 1
    by_band: dict[str, list[Band]] = defaultdict(list)
    for truth, guess in pair_sentences(gold, predicted):
        if not (guess.candidates or has_scores(guess)):
            continue
        found = probabilities(guess, has_lists=has_lists)
        wanted = set(truth.names if found else ())
        for span, confidence in found.items():
            by_band[band_of(confidence)].append(Band(1, span in wanted, round(confidence * _PARTS)))
    bands = {key: _sum_bands(by_band[key]) for key in BANDS if by_band[key]}
    return Calibration(bands) if bands else None
