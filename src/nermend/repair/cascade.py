"""Pairwise MaxEnt re-rankers in sequence (Ji and Grishman 2006, section 5).

A confident stage settles a dispute; the rest go on. Stored rankers hold properties by name: add new
ones freely, but never change what one means.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from nermend.core import Progress
from nermend.learning.arrays import Floats, Ints, Mask
from nermend.learning.features import Sheet, Vocabulary
from nermend.learning.maxent import fit_ranker
from nermend.repair.coreference_stage import coreference_properties
from nermend.repair.slot_stages import event_properties, relation_properties
from nermend.repair.state import State
from nermend.repair.structure_stage import structure_properties
from nermend.repair.wariness import WARY_VARIANCE, portable


class Stage(NamedTuple):
    properties: Callable[[State, Sheet], None]
    """Marks the properties of the state's rivals."""
    reweighs: bool
    """Whether it weighs the earlier stages' properties afresh, or only adds to their verdict."""


STAGES = {
    "structure": Stage(structure_properties, reweighs=True),
    "relation": Stage(relation_properties, reweighs=False),
    "event": Stage(event_properties, reweighs=False),
    "coreference": Stage(coreference_properties, reweighs=True),
}

_DISPUTES, _VARIANCES = (15_000, 40_000), (0.1, 0.2)
"""The more disputes there are to learn from, the looser the prior."""
_ADDED_VARIANCE = 0.01
_SETTLING = (0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999)
NEVER = 2.0
_SETTLED_ERRORS = 0.003
"""A stage settles disputes from the lowest confidence at which it errs this rarely, held out."""


@dataclass(frozen=True, slots=True)
class Ranker:
    stage: str
    vocabulary: Vocabulary
    """The properties that this stage adds."""
    weights: Floats
    """Over the properties of every stage up to this one."""
    settles_at: float
    wary: Floats | None
    """The weights for unfamiliar text; None in a repairer of format version 1."""

    def deferring(self, share: float) -> "Ranker":
        if self.wary is None:
            return self
        return replace(self, wary=share * self.wary + (1 - share) * self.weights)


def rerank(state: State, ranker: Ranker, wariness: Floats) -> State:
    """``wariness`` is each sentence's."""
    features = features_of(state, ranker.stage, ranker.vocabulary, grow=False)
    scores = _base(state, ranker.stage) + features @ ranker.weights
    if ranker.wary is not None and wariness.any():
        shares = wariness[state.disputes.places[state.disputes.homes]]
        scores += shares * (features @ (ranker.wary - ranker.weights))
    return state.rescored(features, scores).narrowed(ranker.settles_at)


def fit_stage(
    state: State,
    stage: str,
    earlier: Sequence[Ranker],
    right: Mask,
    folds: Ints,
    progress: Progress,
    *,
    blank: bool = False,
) -> tuple[Ranker, State]:
    """Fit a stage on everything, and pass on a state in which each fold was ranked by the others.

    ``right`` marks the proposals that are gold names, and ``folds`` gives each document's fold.
    A ``blank`` stage has the earlier stages' verdict, and no evidence of its own.
    """
    step, numbers = f"Fitting the {stage} stage", np.unique(folds)
    progress(step, 0, len(numbers) + 1)
    disputes, vocabulary = state.disputes, Vocabulary()
    features = features_of(state, None if blank else stage, vocabulary, grow=True)

    quality, best, worse, pairs = samples(state, right)
    pair_places = disputes.places[disputes.owner[worse]]
    proposal_folds = folds[[proposal.place.document for proposal in disputes.proposals]]
    evidence, base = np.zeros(len(right)), _base(state, stage)
    skipped, variance = 0, float(np.interp(len(disputes.places), _DISPUTES, _VARIANCES))
    if not STAGES[stage].reweighs:
        skipped, variance = state.features.shape[1], _ADDED_VARIANCE
    weighed = features[:, skipped:] if skipped else features
    for done, fold in enumerate(numbers, start=1):
        # A fold's sentences are held out wherever they are repeated.
        texts = {place.lower for place in state.places if folds[place.document] == fold}
        allowed = np.array([place.lower not in texts for place in state.places])
        weights = fit_ranker(weighed, pairs[allowed[pair_places]], base, variance=variance)
        evidence = np.where(proposal_folds == fold, weighed @ weights, evidence)
        progress(step, done, len(numbers) + 1)
    weights = np.pad(fit_ranker(weighed, pairs, base, variance=variance), (skipped, 0))
    wary = np.zeros(len(weights))
    if STAGES[stage].reweighs:
        vocabularies = *(ranker.vocabulary for ranker in earlier), vocabulary
        kept = np.flatnonzero(portable(name for each in vocabularies for name in each.names))
        wary[kept] = fit_ranker(features[:, kept], pairs, base, variance=WARY_VARIANCE)
    progress(step, len(numbers) + 1, len(numbers) + 1)

    held_out = state.rescored(features, base + evidence)
    winners = disputes.best(held_out.totals)
    settles_at = _settling_point(held_out.probabilities[winners], quality[winners] < quality[best])
    return Ranker(stage, vocabulary, weights, settles_at, wary), held_out.narrowed(settles_at)


def samples(state: State, right: Mask) -> tuple[Floats, Ints, Ints, csr_array]:
    """Each reading's quality, each dispute's best, the readings that are worse, and their pairs.

    Pairs of two wrong readings are left out: they blur the probabilities, and lower F1.
    """
    disputes = state.disputes
    quality = disputes.names @ np.where(right, 1.0, -1.0)
    best = disputes.best(np.where(state.alive, quality, -np.inf))
    worse = np.flatnonzero(state.open_readings & (quality < quality[best][disputes.owner]))
    return quality, best, worse, disputes.names[best[disputes.owner[worse]]] - disputes.names[worse]


def features_of(
    state: State, stage: str | None, vocabulary: Vocabulary, *, grow: bool
) -> csr_array:
    rows = state.rivals.indices
    sheet = Sheet(len(rows), vocabulary, grow=grow)
    if len(rows):
        # The paper's Probability1 to Probability3, as log-odds and as they are.
        verdicts = {"last verdict": state.scores[rows] / 4}
        sheet.measure(
            verdicts | {"Probability": state.beliefs[rows]} if state.features.shape[1] else verdicts
        )
        if stage:
            STAGES[stage].properties(state, sheet)
    own, size = sheet.matrix(), len(state.scores)
    ends = own.indptr[np.searchsorted(rows, np.arange(size + 1))]
    spread = csr_array((own.data, own.indices, ends), shape=(size, own.shape[1]))
    return hstack([state.features, spread], format="csr")


def _base(state: State, stage: str) -> Floats:
    return state.prior if STAGES[stage].reweighs else state.scores


def _settling_point(confidence: Floats, wrong: Mask) -> float:
    for point in _SETTLING:
        settled = wrong[confidence >= point]
        # The extra error keeps a handful of lucky disputes from passing for proof.
        if settled.sum() + 1 <= _SETTLED_ERRORS * len(settled):
            return point
    return NEVER
