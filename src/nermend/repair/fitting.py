"""Fitting a repairer, and measuring its gain by cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from nermend.core import Document, InputError, Progress, Span, sentences_of, silent
from nermend.core.display import counted, points
from nermend.core.text import RUN_LENGTH, in_runs, labels_of, longest_list, paired, regrouped
from nermend.extraction.extractors import NO_ANNOTATIONS, Annotations
from nermend.formats import Scheme
from nermend.languages import Language, language_of
from nermend.learning.arrays import Ints, Mask
from nermend.repair.cascade import STAGES, Ranker, fit_stage
from nermend.repair.changes import (
    Change,
    Outcome,
    eagerness_for,
    find_changes,
    winners,
    with_changes,
)
from nermend.repair.drift import profile_of
from nermend.repair.knowledge import learn
from nermend.repair.places import Place, places_of
from nermend.repair.repairer import Cascade, Repairer
from nermend.repair.state import State, opening
from nermend.scoring import Counts, score
from nermend.scoring.interval import Gain, paired_gain

FOLDS = 5
MIN_DOCUMENTS = 10
"""Fewer documents than this are cut into runs of sentences, to have enough to resample."""
MAX_TYPES = 200


@dataclass(frozen=True, slots=True)
class Fit:
    """A repairer, and how its method did on each fold when fitted on the others."""

    repairer: Repairer
    gain: Gain
    verdict: str
    documents: int
    stages: Mapping[str, Counts]
    """The held-out score after each stage."""
    changes: tuple[Change, ...]
    """The held-out changes; none if the repairer changes nothing."""
    outcomes: tuple[Outcome, ...]
    """What each of those changes did."""
    repaired: tuple[Document, ...]

    @property
    def helps(self) -> bool:
        return self.repairer.cascade is not None

    @property
    def outcome_counts(self) -> dict[str, int]:
        return {outcome.value: self.outcomes.count(outcome) for outcome in Outcome}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.gain.to_dict(),
            "helps": self.helps,
            "verdict": self.verdict,
            "documents": self.documents,
            "stages": {stage: counts.to_dict() for stage, counts in self.stages.items()},
            "changes": self.outcome_counts,
        }


def fit(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    train: Sequence[Document] | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    language: Language | str | None = None,
    scheme: Scheme | None = None,
    per_document: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Learn to repair a tagger from its output on labelled text that it was not trained on.

    ``train`` is the tagger's training text, and ``scheme`` the way that it writes tags. The
    repairer changes nothing unless the whole interval of its cross-validated gain is above zero.
    """
    truths = [truth for truth, _ in paired(gold, predicted)]
    as_given, gold = predicted, _units(gold)
    predicted = regrouped(sentences_of(predicted), gold)
    labels = _labels(gold, train or ())
    types = tuple(sorted({*labels, *labels_of(predicted)}))
    language = Language(language) if language else language_of(gold)
    idle = Repairer(language, types, scheme, per_document, profile_of(predicted, types), None)
    before = score(gold, predicted).overall

    def no_repair(reason: str, gain: Gain, stages: Mapping[str, Counts]) -> Fit:
        verdict = f"No gain: {reason}. The repairer changes nothing."
        return Fit(idle, gain, verdict, len(gold), stages, (), (), tuple(as_given))

    if reason := _nothing_to_learn(before, len(gold)):
        return no_repair(reason, Gain(before, before, 0.0, 0.0), {})

    # Folds are runs of consecutive documents: neighbours share names, and new text will not.
    folds = np.arange(len(gold)) * FOLDS // len(gold)
    groups = [[gold[i] for i in run] for _, run in groupby(range(len(gold)), folds.__getitem__)]
    *held_out, knowledge = learn(
        groups, train or (), labels, language, annotations, seed=seed, progress=progress
    )
    allowed = [held_out[fold] for fold in folds]
    list_size = longest if (longest := longest_list(predicted)) > 1 else 0
    places = places_of(predicted, allowed, per_document=per_document, list_size=list_size)
    answers = {(index, span) for index, truth in enumerate(truths) for span in truth.spans}
    rankers, states, right = _fit_stages(places, answers, folds, progress)

    *_, last = states.values()
    eagerness = eagerness_for(_counts(last, right, before, 0.0).f1)
    stages = {name: _counts(state, right, before, eagerness) for name, state in states.items()}
    changes = find_changes(states, eagerness)
    gain = paired_gain(gold, predicted, with_changes(predicted, changes), seed=seed)
    measured = (
        f"{points(gain.f1)} F1 (95% interval {points(gain.low)} to {points(gain.high)}), "
        f"cross-validated over {counted(len(gold), 'document')}"
    )
    if gain.low <= 0:
        return no_repair(f"repair measures {measured}, which is not clearly above 0", gain, stages)
    repairer = replace(
        idle,
        profile=profile_of(predicted, types, allowed, changes),
        cascade=Cascade(knowledge, rankers, eagerness, list_size),
    )
    repaired = with_changes(as_given, changes)
    verdict = f"Repair gains {measured}."
    outcomes = tuple(change.outcome(truths[change.index]) for change in changes)
    return Fit(repairer, gain, verdict, len(gold), stages, tuple(changes), outcomes, repaired)


def _fit_stages(
    places: Sequence[Place], answers: set[tuple[int, Span]], folds: Ints, progress: Progress
) -> tuple[tuple[Ranker, ...], dict[str, State], Mask]:
    state = opening(places, progress)
    proposals = state.disputes.proposals
    right = np.array([(name.place.index, name.span) in answers for name in proposals], dtype=bool)
    rankers, states = [], {}
    for stage in STAGES:
        ranker, state = fit_stage(state, stage, right, folds, progress)
        rankers.append(ranker)
        states[stage] = state
    return tuple(rankers), states, right


def _units(documents: Sequence[Document]) -> Sequence[Document]:
    if len(documents) >= MIN_DOCUMENTS:
        return documents
    sentences = sum(len(document.sentences) for document in documents)
    length = max(1, min(RUN_LENGTH, sentences // MIN_DOCUMENTS))
    return [run for document in documents for run in in_runs(document.sentences, length)]


def _labels(gold: Sequence[Document], train: Sequence[Document]) -> tuple[str, ...]:
    wanted, trained = labels_of(gold), labels_of(train)
    if wanted and train and not wanted & trained:
        raise InputError(
            f"the training text ({', '.join(sorted(trained)[:8]) or 'no names'}) has none of the "
            f"gold's types ({', '.join(sorted(wanted)[:8])})",
            "Give --train a file labelled like the gold, or leave it out",
        )
    if len(wanted | trained) > MAX_TYPES:
        raise InputError(
            f"the labelled text has {len(wanted | trained)} types, and repair takes {MAX_TYPES}",
            "Merge the rare types",
        )
    return tuple(sorted(wanted | trained))


def _nothing_to_learn(before: Counts, documents: int) -> str | None:
    if not before.gold:
        return "the gold has no names"
    if before.f1 == 1:
        return "the tagger made no errors here"
    if documents < MIN_DOCUMENTS:
        return f"measuring one takes at least {MIN_DOCUMENTS} sentences, and usually hundreds"
    return None


def _counts(state: State, right: Mask, before: Counts, eagerness: float) -> Counts:
    names = state.disputes.names[winners(state, eagerness)].indices
    return Counts(before.gold, len(names), int(right[names].sum()))
