"""Rival taggings, grouped by the stretch of sentence on which they differ.

A hypothesis's score is a sum over its names, so rival taggings of a sentence can be compared one
stretch at a time. Listing readings by stretch covers every combination of them, where a list of
whole sentences would hold only a few.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby, pairwise

import numpy as np
from scipy.sparse import csr_array

from nermend.learning.arrays import Floats, Ints
from nermend.repair.proposals import Proposal

MOST_READINGS = 30
_WIDEST = 60
"""In tokens: a chain of overlapping rivals is cut after this, to keep the work linear."""

Reading = tuple[int, ...]
"""One way to tag a stretch: indices of proposals that do not overlap. Empty for no name."""


@dataclass(frozen=True, slots=True)
class Disputes:
    """The readings of every disputed stretch. The first of each is the tagger's own."""

    proposals: Sequence[Proposal]
    names: csr_array
    """(readings, proposals): 1 where a reading has a name."""
    bounds: Ints
    """Dispute ``d`` has the readings from ``bounds[d]`` up to ``bounds[d + 1]``."""
    owner: Ints
    """The dispute of each reading."""
    places: Ints
    """The sentence of each dispute."""
    homes: Ints
    """The dispute of each proposal; -1 for one that made no reading."""

    def reading(self, index: int) -> Reading:
        start, end = self.names.indptr[index : index + 2]
        return tuple(self.names.indices[start:end].tolist())

    def best(self, values: Floats) -> Ints:
        """The first reading of each dispute that has its highest value."""
        highest = np.maximum.reduceat(values, self.bounds[:-1])
        found = np.flatnonzero(values == highest[self.owner])
        return found[np.searchsorted(found, self.bounds[:-1])]

    def probabilities(self, scores: Floats) -> Floats:
        """Each reading's share of its dispute. Any two then stand at their pairwise odds."""
        weights = np.exp(scores - scores[self.best(scores)][self.owner])
        return np.asarray(weights / np.bincount(self.owner, weights)[self.owner], dtype=float)


def find_disputes(proposals: Sequence[Proposal]) -> Disputes:
    readings: list[Reading] = []
    bounds, places = [0], []
    for place, members in groupby(range(len(proposals)), key=lambda i: proposals[i].place.index):
        for stretch in _stretches(list(members), proposals):
            own = tuple(index for index in stretch if proposals[index].is_own)
            readings += dict.fromkeys([own, (), *best_readings(stretch, proposals)])
            bounds.append(len(readings))
            places.append(place)
    columns = np.array([index for reading in readings for index in reading], dtype=np.intp)
    ends = np.cumsum([0, *map(len, readings)])
    names = csr_array((np.ones(len(columns)), columns, ends), shape=(len(readings), len(proposals)))
    owner = np.repeat(np.arange(len(places)), np.diff(bounds))
    homes = np.full(len(proposals), -1)
    homes[columns] = np.repeat(owner, np.diff(ends))
    return Disputes(
        proposals, names, np.array(bounds), owner, np.array(places, dtype=np.intp), homes
    )


def best_readings(stretch: Sequence[int], proposals: Sequence[Proposal]) -> list[Reading]:
    """The most plausible sets of names that do not overlap, best first."""
    spans = {index: proposals[index].span for index in stretch}
    points = sorted({point for span in spans.values() for point in (span.start, span.end)})
    best: dict[int, list[tuple[float, Reading]]] = {points[0]: [(0.0, ())]}
    for last, point in pairwise(points):
        extended = [
            (score + proposals[index].plausibility, (*reading, index))
            for index, span in spans.items()
            if span.end == point
            for score, reading in best[span.start]
        ]
        best[point] = nlargest(MOST_READINGS, best[last] + extended)
    return [reading for _, reading in best[points[-1]]]


def _stretches(members: list[int], proposals: Sequence[Proposal]) -> Iterator[list[int]]:
    """Group one sentence's proposals, which are in order, into chains of overlapping ones."""
    stretch: list[int] = []
    start = end = 0
    for index in members:
        span = proposals[index].span
        own = proposals[index].place.cover[span.start]
        too_wide = span.start - start >= _WIDEST and (own is None or own.start == span.start)
        if stretch and (span.start >= end or too_wide):
            if kept := [i for i in stretch if proposals[i].span.end <= span.start]:
                yield kept
            stretch = []
        if not stretch:
            start, end = span.start, span.end
        stretch.append(index)
        end = max(end, span.end)
    yield stretch
