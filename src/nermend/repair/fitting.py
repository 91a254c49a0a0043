"""Fitting a repairer, and measuring its gain by cross-validation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.display import Unit, points
from nermend.core.text import labels_of, longest_list, paired, regrouped
from nermend.extraction.extractors import NO_ANNOTATIONS, Annotations
from nermend.formats import Scheme
from nermend.languages import Language, language_of
from nermend.learning.arrays import Mask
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
from nermend.repair.folds import MIN_DOCUMENTS, fold_groups, fold_numbers, units_of
from nermend.repair.knowledge import learn
from nermend.repair.name_lists import background_lists, gazetteer_lists, match_notes
from nermend.repair.places import places_of
from nermend.repair.pooling import pooled
from nermend.repair.repairer import Cascade, Repairer
from nermend.repair.state import Readings, State, opening
from nermend.repair.tables import fit_html
from nermend.repair.wariness import deference
from nermend.repair.witnesses import Witnesses
from nermend.scoring import Counts, score
from nermend.scoring.interval import Gain, paired_gain
from nermend.taggers import Tagger

MAX_TYPES = 200
_NO_GAIN = "Repair learns from errors: give it more text that the tagger was not trained on."


class Fitting(TypedDict, total=False):
    """The options of ``fit`` that hold wherever the output comes from."""

    train: Sequence[Document] | None
    gazetteer: Mapping[str, Iterable[str]] | None
    annotations: Annotations
    language: Language | str | None
    per_document: bool
    controls: bool
    seed: int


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
    readings: Readings
    """What it believed of each fold, whether or not that was a gain."""
    controls: tuple[Ranker, ...] = ()
    notes: tuple[str, ...] = ()
    """What a person should know about the files, or about how the text suits the tagger."""

    @property
    def helps(self) -> bool:
        return self.repairer.cascade is not None

    @property
    def outcome_counts(self) -> dict[str, int]:
        return {outcome.value: self.outcomes.count(outcome) for outcome in Outcome}

    def __repr__(self) -> str:
        return f"Fit({self.verdict!r})"

    def _repr_html_(self) -> str:
        return fit_html(self)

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
    *others: Sequence[Document],
    train: Sequence[Document] | None = None,
    gazetteer: Mapping[str, Iterable[str]] | None = None,
    background: Sequence[Document] = (),
    tagger: Tagger | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    language: Language | str | None = None,
    scheme: Scheme | None = None,
    per_document: bool = False,
    controls: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Learn to repair a tagger from its output on labelled text that it was not trained on.

    ``train`` is the tagger's training text, and ``scheme`` the way that it writes tags. The
    repairer changes nothing unless the whole interval of its cross-validated gain is above zero.
    ``others`` are further taggers' outputs to pool, ``gazetteer`` has names by their kind, and
    ``background`` is the tagger's output on related text. The ``tagger`` itself is asked again
    about doubtful names. ``controls`` also fits each stage with its evidence blanked.
    """
    truths = [truth for truth, _ in paired(gold, predicted)]
    as_given, gold = predicted, units_of(gold)
    predicted = regrouped(sentences_of(pooled(predicted, others)), gold)
    labels = _labels(gold, train or ())
    types = tuple(
        sorted({*labels, *labels_of(predicted), *(x for each in others for x in labels_of(each))})
    )
    language = Language(language) if language else language_of(gold)
    given = gazetteer_lists(gazetteer or {})
    lists, notes = (*given, *background_lists(background)), match_notes(gold, given)
    witnesses = Witnesses(1 + len(others), lists, probes=tagger is not None)
    profile = profile_of(predicted, types)
    idle = Repairer(language, types, scheme, per_document, profile, None, tagger, witnesses)
    readings: Readings = {}
    before = score(gold, predicted).overall

    def no_repair(reason: str, gain: Gain, stages: Mapping[str, Counts]) -> Fit:
        verdict = f"No gain: {reason}. The repairer changes nothing."
        measures = gain, verdict, len(gold), stages, (), (), tuple(as_given), readings
        return Fit(idle, *measures, notes=(*notes, _NO_GAIN) if before.gold else notes)

    if reason := _nothing_to_learn(before, len(gold)):
        return no_repair(reason, Gain(before, before, 0.0, 0.0), {})

    predicted = witnesses.heard(predicted, tagger, per_document, progress)
    folds, groups = fold_numbers(gold), fold_groups(gold)
    *held_out, knowledge = learn(
        groups,
        train or (),
        labels,
        language,
        annotations,
        tagged=sentences_of(predicted),
        seed=seed,
        progress=progress,
    )
    allowed = [held_out[fold] for fold in folds]
    list_size = longest if (longest := longest_list(predicted)) > 1 else 0
    places = places_of(predicted, allowed, per_document=per_document, list_size=list_size)
    state = opening(places, progress)
    right = state.right(truths)
    rankers, blanks, states = list[Ranker](), [], {}
    for stage in STAGES:
        if controls:
            blanks.append(fit_stage(state, stage, rankers, right, folds, silent, blank=True)[0])
        ranker, state = fit_stage(state, stage, rankers, right, folds, progress)
        rankers.append(ranker)
        states[stage] = state.without_features()

    *_, last = states.values()
    readings = last.readings()
    eagerness = eagerness_for(_counts(last, right, before, 0.0).f1)
    stages = {name: _counts(state, right, before, eagerness) for name, state in states.items()}
    changes = find_changes(states, eagerness)
    gain = paired_gain(gold, predicted, with_changes(predicted, changes), seed=seed)
    measured = (
        f"{points(gain.f1)} F1 (95% interval {points(gain.low)} to {points(gain.high)}), "
        f"{'against the first prediction, ' * bool(others)}"
        f"cross-validated over {Unit.of(gold).counted(len(gold))}"
    )
    if gain.low <= 0:
        return no_repair(f"repair measures {measured}, which is not clearly above 0", gain, stages)
    defers = deference((stages["structure"].f1 - before.f1) / (1 - before.f1))
    rankers = [ranker.deferring(defers) for ranker in rankers]
    repairer = replace(
        idle,
        profile=profile_of(predicted, types, allowed, changes),
        cascade=Cascade(knowledge, tuple(rankers), eagerness, list_size),
    )
    repaired = with_changes(as_given, changes)
    verdict = f"Repair gains {measured}."
    outcomes = tuple(change.outcome(truths[change.index]) for change in changes)
    measures = gain, verdict, len(gold), stages, tuple(changes), outcomes, repaired, readings
    return Fit(repairer, *measures, controls=tuple(blanks), notes=notes)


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
