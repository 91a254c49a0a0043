"""What a sentence's N-best list says about each name."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log

from nermend.core import Candidate, Span

FAR = 20.0
"""A gap between two scores counts as at most this."""
_TEMPERATURE = 3.0
"""Taggers are too sure of themselves, so their chances are also read flattened by this much."""


class Listing:
    """Scores count only against each other, so a list need not hold true probabilities."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        gaps = [min(FAR, candidates[0].score - score) for _, score in candidates]
        self.size, self.depth = len(gaps), gaps[-1] if len(gaps) > 1 else FAR
        self.margin = gaps[1] if len(gaps) > 1 else FAR
        self.ranks: dict[Span, list[int]] = defaultdict(list)
        """The candidates that have each name."""
        for rank, (spans, _) in enumerate(candidates):
            for span in spans:
                self.ranks[span].append(rank)
        self._gaps = gaps
        self._sharp, self._flat = _shares(gaps, 1.0), _shares(gaps, _TEMPERATURE)
        self._parts: dict[tuple[object, ...], float] = defaultdict(float)
        for span, ranks in self.ranks.items():
            chance = sum(map(self._flat.__getitem__, ranks))
            for part in _parts(span).values():
                self._parts[part] += chance

    def lead(self, span: Span) -> float:
        """How far the best candidate with this name is above the best without it."""
        ranks = self.ranks.get(span)
        if not ranks:
            return -self.depth
        if ranks[0]:
            return -self._gaps[ranks[0]]
        without = next((at for at, rank in enumerate(ranks) if at != rank), len(ranks))
        return self._gaps[without] if without < self.size else self.depth

    def chance(self, span: Span) -> float:
        return sum(map(self._sharp.__getitem__, self.ranks.get(span, ())))

    def flat_chances(self, span: Span) -> dict[str, float]:
        """The flattened chance of the name, of its extent, and of each of its ends."""
        return {name: self._parts.get(part, 0.0) for name, part in _parts(span).items()}


def _shares(gaps: Sequence[float], temperature: float) -> list[float]:
    total = log(sum(exp(-gap / temperature) for gap in gaps))
    return [exp(-gap / temperature - total) for gap in gaps]


def _parts(span: Span) -> dict[str, tuple[object, ...]]:
    start, end, label = span.start, span.end, span.label
    return {
        "name": (start, end, label),
        "extent": (start, end),
        "start": (start, None),
        "end": (None, end),
        "typed start": (start, None, label),
        "typed end": (None, end, label),
    }
