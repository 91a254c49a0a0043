"""What a fit foretells: each fold, repaired by a repairer that was fitted wholly without it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nermend.core import Document, Span, sentences_of
from nermend.core.display import Unit, counted, points
from nermend.core.text import regrouped
from nermend.extraction.extents import Entities
from nermend.learning.arrays import Floats, Ints
from nermend.repair.changes import RECALL, TYPES, Change, Outcome, with_changes
from nermend.repair.context import TAGGER, Context
from nermend.repair.drift import Profile, count_shares, profile_of
from nermend.repair.edits import find_changes, select
from nermend.repair.evidence.encoder import Encoder
from nermend.repair.evidence.ensemble import others_of
from nermend.repair.folds import MIN_DOCUMENTS, Fold, units_of
from nermend.repair.model import Repairer
from nermend.repair.recall import Calibration, Cover, Point, Recall, Words
from nermend.repair.stages import REWEIGHS, Cascade, Verdict
from nermend.repair.tables import fit_html
from nermend.scoring import Counts, Level, score
from nermend.scoring.interval import Gain, paired_gain
from nermend.scoring.type_maps import Overlaps

_FAINT = 0.001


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
    curve: Sequence[Point] = ()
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
        """Whether it learnt that some type of the tagger's is not the gold's of that name."""
        return any(old != new for old, new in self.repairer.cascade.resources.types[TAGGER].items())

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


class _Weighed(NamedTuple):
    fold: Fold
    cascade: Cascade
    verdict: Verdict
    first: int
    """The number of its first sentence."""


class Forecast:
    """Gathers the folds, in order."""

    def __init__(self, types: tuple[str, ...]) -> None:
        self.types, self._first, self._is_pooled = types, 0, False
        self._changes: dict[str, list[Change]] = {stage: [] for stage in (TYPES, *REWEIGHS)}
        self._weighed: list[_Weighed] = []
        self._curve: Sequence[Point] = ()
        self._recall: Recall | None = None
        self._shares: list[dict[str, Ints]] = []
        self._beliefs: dict[int, list[Span]] = defaultdict(list)
        self._encoded: dict[int, list[Span]] = defaultdict(list)

    def add(self, fold: Fold, cascade: Cascade) -> None:
        verdict, first = cascade.weigh(fold.output), self._first
        table, so_far = verdict.table, verdict._replace(chosen=verdict.table.own)
        for stage, changes in self._changes.items():
            if stage in verdict.beliefs:
                so_far = cascade.after(stage, verdict)
            changes += _made(cascade, so_far, first)
        self._weighed.append(_Weighed(fold, cascade, verdict, first))
        self._shares.append(count_shares(table, verdict.chosen, self.types))
        likely = table.take((table.beliefs >= _FAINT).nonzero()[0])
        self._keep(self._beliefs, table.context, likely.entities, likely.beliefs)
        for source in cascade.sources:
            if isinstance(source, Encoder):
                self._keep(self._encoded, table.context, *source.likely(table.context))
        self._first += len(fold.output.text.sentences)
        self._is_pooled = bool(others_of(fold.output.text.sentences[0]))

    def _keep(
        self, beliefs: dict[int, list[Span]], context: Context, entities: Entities, chances: Floats
    ) -> None:
        numbers = context.text.sentence_of[entities.starts]
        firsts = context.text.starts[numbers]
        columns = (
            numbers,
            entities.starts - firsts,
            entities.ends - firsts,
            entities.labels,
            chances,
        )
        for number, start, end, label, chance in zip(*(x.tolist() for x in columns), strict=True):
            beliefs[self._first + number].append(Span(start, end, context.labels[label], chance))

    def calibrate(self, target: float | None) -> Cover | None:
        """Once every fold is in. With a target, the forecast is of repair that aims at it."""
        words = [Words(each.verdict, each.cascade.sources) for each in self._weighed]
        calibration = Calibration([each.fold for each in self._weighed], words)
        self._curve = calibration.curve
        if target is None:
            return None
        self._recall, threshold = calibration.choose(target)
        self._changes[RECALL] = [
            change
            for (_, cascade, verdict, first), own in zip(
                self._weighed, calibration.held_out, strict=True
            )
            for change in _made(
                cascade, Cover(own, threshold).widen(verdict, cascade.sources), first
            )
        ]
        return Cover(calibration.weights, threshold)

    def repaired(self, predicted: Sequence[Document]) -> tuple[Document, ...]:
        """By all the stages, with no recall target."""
        *_, last = REWEIGHS
        return with_changes(predicted, self._changes[last])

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
        outputs = {stage: with_changes(predicted, each) for stage, each in self._changes.items()}
        stages = {stage: score(gold, output).overall for stage, output in outputs.items()}
        (*_, changes), (*_, repaired), units = (
            self._changes.values(),
            outputs.values(),
            units_of(gold),
        )
        gain = paired_gain(
            units, *(regrouped(sentences_of(x), units) for x in (predicted, repaired)), seed=seed
        )
        renamed, truths = stages.pop(TYPES), list(sentences_of(gold))
        verdict = self._verdict(gain, Unit.of(units).counted(len(units)), reason)
        if not reason and self._changes[TYPES]:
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
            dict(self._encoded),
            self._curve,
            self._recall,
            notes=() if reason else _optimism(gold),
        )

    def _verdict(self, gain: Gain, units: str, reason: str | None) -> str:
        if reason:
            return f"Too little to learn from: {reason}. The repairer has the built-in weights."
        measured = (
            f"{points(gain.f1)} F1 (95% interval {points(gain.low)} to {points(gain.high)}), "
            f"{'against the first prediction, ' * self._is_pooled}cross-validated over {units}"
        )
        if self._recall:
            return f"Aiming at that recall, repair measures {measured}."
        if gain.low > 0:
            return f"Repair gains {measured}."
        return (
            f"No clear gain: repair measures {measured}. The repairer moves from the built-in "
            "weights only as far as these labels justify."
        )


def _made(cascade: Cascade, verdict: Verdict, first: int) -> list[Change]:
    return select(find_changes(cascade, verdict, first), lambda _: True)[0]


def covered_share(gold: Sequence[Document], predicted: Sequence[Document]) -> float:
    counts = score(gold, predicted, level=Level.CHARACTER, typed=False).overall
    return counts.recall if counts.gold else 1.0


def _optimism(gold: Sequence[Document]) -> tuple[str, ...]:
    if len(gold) >= MIN_DOCUMENTS or any(document.is_run for document in gold):
        return ()
    return (
        f"The labels come from only {counted(len(gold), 'document')}, so the folds share names and "
        "the measured gain is optimistic. Label a few sentences each from more documents.",
    )
