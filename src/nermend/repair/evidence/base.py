"""What a source of evidence must do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import logit

from nermend.core.arrays import Floats, Ints, Mask
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.extraction.token_table import EntityColumns
from nermend.learning.crf import Posterior
from nermend.learning.features import FeatureKind, Features
from nermend.learning.storage import Files
from nermend.repair.context import CandidateSpan, CandidateTable, Context, Resources
from nermend.repair.folds import TrainingFolds

ANY = -1
CEILING = 8.0
"""Log-odds are clipped here, so that one overconfident source cannot outvote the rest."""

_PROPOSED = 0.01


class Proposals(NamedTuple):
    """Stretches that might be entities. A label may be ``ANY``, and is then left to the span model.

    One with a lead, in log-odds against the tagger's own reading, is kept unless the span model is
    set against it. One without only gets some allowance from that model.
    """

    starts: Ints
    ends: Ints
    labels: Ints | int = ANY
    leads: Floats | float = -np.inf


class Edit(NamedTuple):
    """A change, as the candidates that it removes and adds."""

    table: CandidateTable
    chosen: Mask
    """The candidates of the repaired output."""
    removed: Sequence[CandidateSpan]
    added: Sequence[CandidateSpan]

    @property
    def extent(self) -> CandidateSpan:
        """The whole stretch that it touches, with no type."""
        every = *self.removed, *self.added
        start, end = min(each.start for each in every), max(each.end for each in every)
        return every[0]._replace(start=start, end=end, label="")

    @property
    def reshaped(self) -> list[CandidateSpan]:
        """Those removed that are not merely retyped."""
        extents = {(each.start, each.end) for each in self.added}
        return [each for each in self.removed if (each.start, each.end) not in extents]


class Evidence:
    """A source overrides what it needs. Stored repairers hold its features by name: add new ones
    freely, but never change what one means."""

    name: ClassVar[str]
    """Stored repairers list their sources by this."""
    stage: ClassVar[str] = "structure"
    is_model: ClassVar[bool] = False
    """Whether it explains itself only by a model's probabilities, which nobody can look up."""

    @classmethod
    def fit(cls, training: TrainingFolds, resources: Resources) -> Self:
        """``training`` never has the text that this source will be asked about."""
        return cls()

    @classmethod
    def suits(cls, training: TrainingFolds) -> bool:
        """Whether to use it at all. It is asked once, so that all folds have the same sources."""
        return True

    def store(self) -> Mapping[str, Any]:
        """Arrays, and anything that JSON can hold."""
        return {}

    def files(self) -> Files:
        """Any of its own, which get a folder of its name."""
        return {}

    @classmethod
    def restore(cls, stored: Mapping[str, Any], folder: Path) -> Self:
        return cls(**stored)

    def judge(self, context: Context) -> tuple[Mask | bool, Mask | bool]:
        """For the first gate: which of the tagger's entities it is sure of, and which it doubts."""
        return False, False

    def propose(self, context: Context, unsure: Mask) -> Iterable[Proposals]:
        """``unsure`` marks the tagger's entities that the first gate left open."""
        return ()

    def offset(self, table: CandidateTable) -> Floats | float:
        """What it adds to each candidate's score before any weight is learnt."""
        return 0.0

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        """Add the features of ``rows``, which are the open candidates of ``table``."""

    def inside(self, context: Context) -> Floats | None:
        """If it reads every word: (positions, labels), the chance of being in such an entity."""
        return None

    def explain(self, edit: Edit) -> Iterator[str]:
        """Facts in favour of a change that a person can look up, the plainest first."""
        return iter(())


class TokenLevelEvidence(Evidence):
    """A source that reads every word, and so finds entities that nothing else proposed."""

    is_model = True
    prefix: ClassVar[str]
    """Of its features' names."""
    kind: ClassVar[FeatureKind]
    manner: ClassVar[str]
    """How its reasons start."""

    def read(self, context: Context) -> Posterior:
        raise NotImplementedError

    def judge(self, context: Context) -> tuple[bool, Mask]:
        return False, self._chances(context, context.own)[0] < 0.9

    def likely(self, context: Context) -> tuple[EntityColumns, Floats]:
        """The entities that it finds at all likely, and their probabilities."""
        found = context.cached(self.read)
        starts, ends, labels = found.likely(_PROPOSED, MAX_PHRASE_TOKENS)
        fits = ends <= context.text.limits[1, starts]
        entities = EntityColumns(starts, ends, labels).take(fits)
        chances = self._chances(context, entities)[0]
        return entities.take(chances >= _PROPOSED), chances[chances >= _PROPOSED]

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        entities, chances = self.likely(context)
        # Its lead is raised, so that the span model seldom overrules it.
        yield Proposals(*entities, np.minimum(0, np.log(chances) + 3))

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        chance, extent, inside = self._chances(rows.context, rows.entities)
        opinions = {
            f"{self.prefix} odds": logit(chance).clip(-CEILING, CEILING) / 2,
            f"{self.prefix} chance": 2 * chance,
            f"{self.prefix} extent": logit(extent).clip(-CEILING, CEILING) / 4,
            f"{self.prefix} inside": inside,
        }
        features.add("{name}|{name} {known}*0.5|{name} {extent}*0.5", opinions, kind=self.kind)

    def explain(self, edit: Edit) -> Iterator[str]:
        table, mentions = edit.table, (*edit.added, *edit.removed)
        entities = table.entities.take(np.array([x.row for x in mentions]))
        yield format_chances(self.manner, mentions, self._chances(table.context, entities)[0])

    def inside(self, context: Context) -> Floats:
        return np.asarray(context.cached(self.read).marginals[1])

    def _chances(self, context: Context, entities: EntityColumns) -> Floats:
        """Of each entity, of its extent with any type, and of its words being of its type."""
        found, (starts, ends, labels) = context.cached(self.read), entities
        spans, rows = found.spans(starts, ends), np.arange(len(starts))
        inside = found.mean_inside(starts, ends)[rows, labels]
        return np.array([spans[rows, labels], spans.sum(axis=1), inside]).clip(1e-9, 1 - 1e-9)


def format_majority(counts: Sequence[int], label: int) -> str | None:
    """Such as ``12 of 13``, if more than half of the counts are this label's."""
    part, whole = counts[label] if label < len(counts) else 0, sum(counts)
    return f"{part:,} of {whole:,}" if 2 * part > whole else None


def format_chances(manner: str, mentions: Iterable[CandidateSpan], chances: Iterable[float]) -> str:
    pairs = zip(chances, mentions, strict=True)
    return f"{manner}: " + ", ".join(f"{chance:.0%} for [{x.text}]{x.label}" for chance, x in pairs)
