"""What a sentence's N-best list says about each name."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp
from typing import NamedTuple

from nermend.core import Candidate
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.extraction.extents import Extent

FAR = 12.0
"""A candidate this far behind the first is as good as absent."""
_NEAR = 10.0
_TEMPERATURE = 3.0
"""Taggers are too sure of themselves, so their chances are also read flattened by this much."""

Name = tuple[int, int, str]


class Standing(NamedTuple):
    rank: int
    """Of the first candidate that has the name, from 0; -1 if none does."""
    lead: float
    """How far the best candidate with it is above the best without it."""
    share: float
    """Of the candidates."""
    chance: float
    flat_chance: float


class Listing:
    """Scores count only against each other, so a list need not hold true probabilities."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.size = len(candidates)
        gaps: list[float] = []
        ranks: dict[Name, list[int]] = defaultdict(list)
        for rank, (spans, score) in enumerate(candidates):
            if candidates[0].score - score >= FAR:
                break
            gaps.append(candidates[0].score - score)
            for span in spans:
                ranks[span.start, span.end, span.label].append(rank)
        sharp, flat = _shares(gaps, 1.0), _shares(gaps, _TEMPERATURE)
        count = len(gaps)
        gaps.append(gaps[-1] if count == self.size > 1 else FAR)  # whatever is not listed
        self.margin = gaps[1]
        self.absent = Standing(-1, -gaps[-1], 0.0, 0.0, 0.0)
        self.names: dict[Name, Standing] = {}
        for name, held in ranks.items():
            if held[0]:
                lead = -gaps[held[0]]
            else:
                lead = gaps[next((at for at, rank in enumerate(held) if at != rank), len(held))]
            chances = sum([sharp[rank] for rank in held]), sum([flat[rank] for rank in held])
            self.names[name] = Standing(held[0], lead, len(held) / count, *chances)


def near_names(listing: Listing) -> dict[Extent, dict[str, float]]:
    """The extents that are worth weighing, each with its types and their leads."""
    near: dict[Extent, dict[str, float]] = defaultdict(dict)
    for (start, end, label), standing in listing.names.items():
        if standing.lead > -_NEAR and end - start <= MAX_NAME_TOKENS:
            near[start, end][label] = standing.lead
    return near


def _shares(gaps: Sequence[float], temperature: float) -> list[float]:
    weights = [exp(-gap / temperature) for gap in gaps]
    total = sum(weights)
    return [weight / total for weight in weights]
