"""The cross-validated gain of a repairer, and the result of a fit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor
from typing import Any, NamedTuple

from nermend.core import Document, Span, sentences_of
from nermend.core.arrays import Floats, Ints
from nermend.core.display import Unit, counted, percent, points
from nermend.core.documents import regroup
from nermend.extraction.token_table import EntityColumns
from nermend.formats.tables import html_paragraphs, html_table
from nermend.inputs.checks import Overlaps
from nermend.languages import Language
from nermend.repair.cascade import LAST_STAGE, REWEIGHS, Cascade, Verdict
from nermend.repair.changes import (
    RECALL_STAGE,
    TYPES_STAGE,
    Change,
    Outcome,
    apply_changes,
    find_changes,
    select_changes,
)
from nermend.repair.context import Context
from nermend.repair.drift import Profile, count_shares, profile_of
from nermend.repair.evidence.auxiliary import member_opinions
from nermend.repair.evidence.encoder import EncoderEvidence
from nermend.repair.folds import MIN_DOCUMENTS, Fold, units_of
from nermend.repair.recall import (
    CoveragePoint,
    Recall,
    RecallCalibration,
    RecallModel,
    TokenBeliefs,
)
from nermend.repair.repairer import Repairer
from nermend.scoring import Counts, Level, score
from nermend.scoring.scores import HEADINGS, cells
from nermend.scoring.significance import Gain, paired_gain

_FAINT = 0.001
_Beliefs = dict[int, list[Span]]

_ENCODERS = {
    Language.ENGLISH: "FacebookAI/roberta-base",
    Language.CHINESE: "google-bert/bert-base-chinese",
    Language.OTHER: "FacebookAI/xlm-roberta-base",
}
_ROOM, _FEWEST_ENTITIES = 0.8, 100
"""An encoder is suggested below this F1, and from so many labelled entities."""
_AS_GOOD = 0.005

_OPTIONS = {"repair": "repair alone", "encoder": "the encoder alone", "both": "both"}
_MOST_MET, _LEAST_MET = 4, 0.03


class Coverage(NamedTuple):
    """The share of the characters of gold entities that lie in an entity of any type."""

    before: float
    after: float


@dataclass(frozen=True, slots=True)
class Fit:
    """A repairer, and how its method did on each fold when fitted on the others."""

    repairer: Repairer
    gain: Gain
    verdict: str
    documents: int
    renamed: Counts
    """The held-out score with only the types renamed."""
    stages: Mapping[str, Counts]
    """The held-out score after each stage."""
    coverage: Coverage
    overlaps: Mapping[str, Overlaps]
    """How the entities of each of the tagger's types lie on the gold's."""
    changes: tuple[Change, ...]
    """The held-out changes."""
    outcomes: tuple[Outcome, ...]
    """What each of those changes did."""
    repaired: tuple[Document, ...]
    beliefs: Mapping[int, Sequence[Span]]
    """Each sentence's held-out candidates, with their probabilities; none if nothing was learnt."""
    encoder_beliefs: Mapping[int, Sequence[Span]]
    """The same from the encoder alone, if there is one."""
    curve: Sequence[CoveragePoint] = ()
    """Held-out coverage against precision, as more and more words are put in entities."""
    recall: Recall | None = None
    options: Mapping[str, Counts] = field(default_factory=dict)
    """With an encoder, the held-out score of each way to use the labels."""
    advice: str = ""
    """What those options show, or else why to try an encoder."""
    suggested_encoder: str | None = None
    needs_tagger: bool = True
    """False if the encoder alone is as good as anything else."""
    controls: tuple[Cascade, ...] = ()
    notes: tuple[str, ...] = ()
    """What a person should know about the files, or about how the text suits the tagger."""

    @property
    def helps(self) -> bool:
        """Whether the whole interval of the gain is above zero."""
        return self.gain.low > 0

    @property
    def types(self) -> dict[str, str | None]:
        """The gold's commonest type for each of the tagger's, or None."""
        return {
            old: self.repairer.rename(old) for old in sorted({*self.repairer.rules, *self.overlaps})
        }

    @property
    def renames(self) -> bool:
        return self.repairer.cascade.resources.renames

    @property
    def outcome_counts(self) -> dict[str, int]:
        return {outcome.value: self.outcomes.count(outcome) for outcome in Outcome}

    def __repr__(self) -> str:
        return f"Fit({self.verdict!r})"

    def _repr_html_(self) -> str:
        types = html_table(rows, (0, 2, 3)) if (rows := type_rows(self)) else ""
        stages = html_table(stage_rows(self)) if self.beliefs else ""
        options = html_table(option_rows(self)) if self.options else ""
        lines = [self.verdict, coverage_line(self), *filter(None, [self.advice])]
        return types + stages + options + html_paragraphs(lines)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.gain.to_dict(),
            "helps": self.helps,
            "verdict": self.verdict,
            "documents": self.documents,
            "types": self.types,
            "renamed": self.renamed.to_dict(),
            "stages": {stage: counts.to_dict() for stage, counts in self.stages.items()},
            "coverage": self.coverage._asdict(),
            "recall": self.recall and self.recall.to_dict(),
            "options": {name: counts.to_dict() for name, counts in self.options.items()},
            "advice": self.advice,
            "suggested_encoder": self.suggested_encoder,
            "changes": self.outcome_counts,
        }


class _FoldResult(NamedTuple):
    fold: Fold
    cascade: Cascade
    verdict: Verdict
    first: int
    """The number of its first sentence."""


class Forecast:
    """Gathers the folds, in order."""

    def __init__(self, types: tuple[str, ...]) -> None:
        self.types, self._first, self._is_pooled = types, 0, False
        self._changes: dict[str, list[Change]] = {stage: [] for stage in (TYPES_STAGE, *REWEIGHS)}
        self._folds: list[_FoldResult] = []
        self._curve: Sequence[CoveragePoint] = ()
        self._recall: Recall | None = None
        self._shares: list[dict[str, Ints]] = []
        self._beliefs: _Beliefs = defaultdict(list)
        self._encoder_beliefs: _Beliefs = defaultdict(list)

    def add(self, fold: Fold, cascade: Cascade) -> None:
        verdict, first = cascade.weigh(fold.output), self._first
        table, so_far = verdict.table, verdict._replace(chosen=verdict.table.own)
        for stage, changes in self._changes.items():
            if stage in verdict.beliefs:
                so_far = cascade.after(stage, verdict)
            changes += _all_changes(cascade, so_far, first)
        self._folds.append(_FoldResult(fold, cascade, verdict, first))
        self._shares.append(count_shares(table, verdict.chosen, self.types))
        likely = table.take((table.beliefs >= _FAINT).nonzero()[0])
        self._keep(self._beliefs, table.context, likely.entities, likely.beliefs)
        for source in cascade.sources:
            if isinstance(source, EncoderEvidence):
                self._keep(self._encoder_beliefs, table.context, *source.likely(table.context))
        self._first += len(fold.output.text.sentences)
        self._is_pooled = bool(member_opinions(fold.output.text.sentences[0]))

    def _keep(
        self, beliefs: _Beliefs, context: Context, entities: EntityColumns, chances: Floats
    ) -> None:
        rows = zip(entities.in_sentences(context.text), chances.tolist(), strict=True)
        for (number, start, end, label), chance in rows:
            beliefs[self._first + number].append(Span(start, end, context.labels[label], chance))

    def calibrate(self, target: float | None) -> RecallModel | None:
        """Once every fold is in. With a target, the forecast is of repair that aims at it."""
        words = [TokenBeliefs(each.verdict, each.cascade.sources) for each in self._folds]
        calibration = RecallCalibration([each.fold for each in self._folds], words)
        self._curve = calibration.curve
        if target is None:
            return None
        self._recall, threshold = calibration.choose(target)
        self._changes[RECALL_STAGE] = []
        for each, weights in zip(self._folds, calibration.held_out, strict=True):
            verdict = RecallModel(weights, threshold).widen(each.verdict, each.cascade.sources)
            self._changes[RECALL_STAGE] += _all_changes(each.cascade, verdict, each.first)
        return RecallModel(calibration.weights, threshold)

    def repaired(self, predicted: Sequence[Document]) -> tuple[Document, ...]:
        """By all the stages, with no recall target."""
        return apply_changes(predicted, self._changes[LAST_STAGE])

    def profile(self) -> Profile:
        return profile_of(self._shares)

    def result(
        self,
        repairer: Repairer,
        gold: Sequence[Document],
        predicted: Sequence[Document],
        overlaps: Mapping[str, Overlaps],
        reason: str | None,
        seed: int,
    ) -> Fit:
        """``reason`` says why nothing was learnt, if nothing was."""
        outputs = {stage: apply_changes(predicted, each) for stage, each in self._changes.items()}
        stages = {stage: score(gold, output).overall for stage, output in outputs.items()}
        *_, last = outputs
        changes, repaired, units = self._changes[last], outputs[last], units_of(gold)
        gain = paired_gain(
            units, *(regroup(sentences_of(x), units) for x in (predicted, repaired)), seed=seed
        )
        renamed, truths = stages.pop(TYPES_STAGE), list(sentences_of(gold))
        verdict = self._verdict(gain, Unit.of(units).counted(len(units)), reason)
        if not reason and self._changes[TYPES_STAGE]:
            verdict += f" Over only renaming the types, it is {points(gain.after.f1 - renamed.f1)}."
        return Fit(
            repairer,
            gain,
            verdict,
            len(units),
            renamed,
            stages,
            Coverage(*(covered_share(gold, each) for each in (predicted, repaired))),
            overlaps,
            tuple(changes),
            tuple(change.outcome(truths[change.index]) for change in changes),
            repaired,
            {} if reason else dict(self._beliefs),
            dict(self._encoder_beliefs),
            self._curve,
            self._recall,
            notes=() if reason else _optimism_notes(gold),
        )

    def _verdict(self, gain: Gain, units: str, reason: str | None) -> str:
        if reason:
            return f"Too little to learn from: {reason}. The repairer has the built-in weights."
        against = "against the first prediction, " * self._is_pooled
        measured = f"{_format_gain(gain)}, {against}cross-validated over {units}"
        if self._recall:
            return f"Aiming at that recall, repair measures {measured}."
        if gain.low > 0:
            return f"Repair gains {measured}."
        return (
            f"No clear gain: repair measures {measured}. The repairer moves from the built-in "
            "weights only as far as these labels justify."
        )


def _format_gain(gain: Gain) -> str:
    return f"{points(gain.f1)} F1 (95% interval {points(gain.low)} to {points(gain.high)})"


def _all_changes(cascade: Cascade, verdict: Verdict, first: int) -> list[Change]:
    return select_changes(find_changes(cascade, verdict, first), lambda _: True)[0]


def covered_share(gold: Sequence[Document], predicted: Sequence[Document]) -> float:
    counts = score(gold, predicted, level=Level.CHARACTER, typed=False).overall
    return counts.recall if counts.gold else 1.0


def _optimism_notes(gold: Sequence[Document]) -> tuple[str, ...]:
    if len(gold) >= MIN_DOCUMENTS or any(document.is_run for document in gold):
        return ()
    return (
        f"The labels come from only {counted(len(gold), 'document')}, so the folds share names and "
        "the measured gain is optimistic. Label a few sentences each from more documents.",
    )


def suggest_encoder(fit: Fit) -> Fit:
    """For a fit that had no encoder."""
    counts = fit.stages[LAST_STAGE]
    if counts.f1 >= _ROOM or counts.gold < _FEWEST_ENTITIES:
        return fit
    advice = (
        f"An encoder is likely to help: repair stops at {percent(counts.f1)}, and there are "
        f"{counts.gold:,} labelled names to tune one on. It takes some minutes."
    )
    return replace(fit, advice=advice, suggested_encoder=_ENCODERS[fit.repairer.language])


def compare_options(
    fit: Fit, gold: Sequence[Document], tried: Mapping[str, Sequence[Document]], seed: int
) -> Fit:
    """``tried`` has the held-out output of "repair" and "encoder", each alone, and of "both"."""
    outputs = {k: regroup(sentences_of(v), gold) for k, v in tried.items()}
    options = {"tagger": fit.renamed} | {k: score(gold, v).overall for k, v in outputs.items()}
    gain = paired_gain(gold, outputs["repair"], outputs["both"], seed=seed)
    measured = _format_gain(gain)
    if options["encoder"].f1 >= max(each.f1 for each in options.values()) - _AS_GOOD > 0:
        advice = (
            "The encoder alone is as good as any other option, so the tagger, and its bill, can go."
        )
        return replace(fit, options=options, advice=advice, needs_tagger=False)
    if gain.low > 0:
        advice = f"Use both: the encoder adds {measured} to repair."
    else:
        advice = (
            f"No clear gain from the encoder: it measures {measured} beside repair alone, which is "
            "far quicker."
        )
    return replace(fit, options=options, advice=advice)


def stage_rows(fit: Fit) -> list[tuple[str, ...]]:
    steps = {"tagger": fit.gain.before} | {f"+ {k}": v for k, v in steps_of(fit).items()}
    return [("held out", *HEADINGS[3:]), *((k, *cells(counts)[3:]) for k, counts in steps.items())]


def option_rows(fit: Fit) -> list[tuple[str, ...]]:
    titles = {"tagger": "the tagger" + ", with the gold's types" * fit.renames, **_OPTIONS}
    rows = ((titles[key], *cells(counts)[3:]) for key, counts in fit.options.items())
    return [("option, held out", *HEADINGS[3:]), *rows]


def steps_of(fit: Fit) -> dict[str, Counts]:
    return ({"types": fit.renamed} if fit.renames else {}) | dict(fit.stages)


def type_rows(fit: Fit) -> list[tuple[str, ...]]:
    """How the tagger's types relate to the gold's; nothing if they are the same."""
    if not fit.renames:
        return []
    types = fit.types
    rows: list[tuple[str, ...]] = [("tagger's type", "names", "becomes", "in the gold they meet")]
    for old, each in fit.overlaps.items():
        shares = [
            (label, count / each.total) for label, count in each.partial.most_common(_MOST_MET)
        ]
        met = ", ".join(f"{label} {share:.0%}" for label, share in shares if share >= _LEAST_MET)
        rows.append((old, f"{each.total:,}", types[old] or "(removed)", met or "nothing"))
    return rows


def coverage_line(fit: Fit) -> str:
    before, after = fit.coverage
    line = f"Of the gold names' characters, the tagger covers {before:.1%}, and repair {after:.1%}"
    if not (recall := fit.recall):
        return f"{line}."
    _, precision, _, marked = recall.point
    line += f". It marks {marked:.0%} of the whole text, with a precision of {precision:.1%}. "
    if recall.reachable:
        return f"{line}That supports {100 * recall.target:g}% on new text of this kind."
    return (
        f"{line}These labels cannot support {100 * recall.target:g}% on new text, only "
        f"{floor(1000 * recall.point.supported) / 10:g}%, which the repairer aims at. For more, "
        "label more text."
    )
