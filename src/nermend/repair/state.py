"""Where the disputes stand between two stages of the cascade."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nermend.core import Progress, Sentence, Span
from nermend.learning.arrays import Floats, Ints, Mask
from nermend.repair.disputes import Disputes, find_disputes
from nermend.repair.opinions import other_votes
from nermend.repair.places import Place
from nermend.repair.proposals import Proposal, propose
from nermend.repair.rivals import Rivals

Readings = Mapping[int, Sequence[Mapping[tuple[Span, ...], float]]]
"""For each sentence, its disputes; for each of those, the probability of each set of names."""

_TRUST, _POOLED_TRUST = 2.0, 3.0
"""With no evidence, the log-odds for the tagger's names and against their rivals."""
_HOPELESS = 0.0005
"""A reading less probable than this does not go on to the next stage."""


@dataclass(frozen=True)
class State:
    places: Sequence[Place]
    disputes: Disputes
    prior: Floats
    """Each proposal's score before any evidence."""
    features: csr_array
    """(proposals, the properties of every stage so far)."""
    scores: Floats
    """Each proposal's score, from the last stage that weighed it."""
    alive: Mask
    """The readings still in the running."""
    settled: Mask
    """The disputes that no later stage reopens."""

    @cached_property
    def totals(self) -> Floats:
        """Each reading's score: the sum over its names."""
        return np.where(self.alive, self.disputes.names @ self.scores, -np.inf)

    @cached_property
    def probabilities(self) -> Floats:
        """Of each reading."""
        return self.disputes.probabilities(self.totals)

    @cached_property
    def beliefs(self) -> Floats:
        """The probability of each proposal: that of the readings which have it."""
        return np.asarray(self.disputes.names.T @ self.probabilities)

    @cached_property
    def open_readings(self) -> Mask:
        return self.alive & ~self.settled[self.disputes.owner]

    @cached_property
    def open_proposals(self) -> Mask:
        return np.asarray(self.disputes.names.T @ self.open_readings.astype(float) > 0)

    @cached_property
    def rivals(self) -> Rivals:
        disputes = self.disputes
        return Rivals(disputes.proposals, np.flatnonzero(self.open_proposals), disputes.homes)

    @cached_property
    def leaders(self) -> Ints:
        """The proposals of the likeliest readings."""
        return np.asarray(self.disputes.names[self.disputes.best(self.totals)].indices)

    def right(self, gold: Sequence[Sentence]) -> Mask:
        """Which proposals are gold names."""
        answers = {(index, span) for index, truth in enumerate(gold) for span in truth.spans}
        names = self.disputes.proposals
        return np.array([(name.place.index, name.span) in answers for name in names], dtype=bool)

    def readings(self) -> Readings:
        disputes, found = self.disputes, dict[int, list[dict[tuple[Span, ...], float]]]()
        chances, bounds = self.probabilities.tolist(), disputes.bounds.tolist()
        for place, (low, high) in zip(disputes.places.tolist(), pairwise(bounds), strict=True):
            likely = {
                tuple(sorted(disputes.proposals[at].span for at in disputes.reading(index))): chance
                for index in range(low, high)
                if (chance := chances[index])
            }
            found.setdefault(place, []).append(likely)
        return found

    def rescored(self, features: csr_array, scores: Floats) -> "State":
        scores = np.where(self.open_proposals, scores, self.scores)
        return replace(self, features=features, scores=scores)

    def without_features(self) -> "State":
        """The same verdicts, for keeping: the features are most of its memory."""
        return replace(self, features=csr_array((len(self.scores), 0)))

    def narrowed(self, settles_at: float) -> "State":
        """Drop the hopeless readings, and settle the disputes that have a confident winner."""
        alive = self.probabilities >= _HOPELESS
        alive[self.disputes.bounds[:-1]] = True  # the tagger's reading is what a change must beat
        confident = self.probabilities[self.disputes.best(self.totals)] >= settles_at
        return replace(self, alive=alive, settled=self.settled | confident)


def _prior(name: Proposal) -> float:
    """Pooled taggers start from their vote, so that their order matters little."""
    if not (others := other_votes(name)):
        return _TRUST if name.is_own else -_TRUST
    return _POOLED_TRUST * (2 * (name.is_own + sum(others)) / (1 + len(others)) - 1)


def opening(places: Sequence[Place], progress: Progress) -> State:
    """Every dispute, before any stage has run."""
    disputes = find_disputes(propose(places, progress))
    prior = np.array([_prior(proposal) for proposal in disputes.proposals])
    alive = np.ones(len(disputes.owner), dtype=bool)
    settled = np.zeros(len(disputes.places), dtype=bool)
    return State(places, disputes, prior, csr_array((len(prior), 0)), prior, alive, settled)
