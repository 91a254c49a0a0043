"""What a source of evidence must say of itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nermend.learning.arrays import Floats, Ints, Mask
from nermend.learning.features import Features
from nermend.learning.store import Files
from nermend.repair.context import Context, Resources
from nermend.repair.folds import Training
from nermend.repair.table import Candidates, Mention

ANY = -1
CEILING = 8.0
"""Log-odds are clipped here, so that one overconfident opinion cannot outvote the rest."""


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

    table: Candidates
    chosen: Mask
    """The candidates of the repaired output."""
    removed: Sequence[Mention]
    added: Sequence[Mention]

    @property
    def reshaped(self) -> list[Mention]:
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
    def fit(cls, training: Training, resources: Resources) -> Self:
        """``training`` never has the text that this source will be asked about."""
        return cls()

    @classmethod
    def suits(cls, training: Training) -> bool:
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

    def offset(self, table: Candidates) -> Floats | float:
        """What it adds to each candidate's score before any weight is learnt."""
        return 0.0

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        """Add the features of ``rows``, which are the open candidates of ``table``."""

    def inside(self, context: Context) -> Floats | None:
        """If it reads every word: (positions, labels), the chance of being in such an entity."""
        return None

    def explain(self, edit: Edit) -> Iterator[str]:
        """Facts in favour of a change that a person can look up, the plainest first."""
        return iter(())


def majority(counts: Sequence[int], label: int) -> str | None:
    """Such as ``12 of 13``, if more than half of the counts are this label's."""
    part, whole = counts[label] if label < len(counts) else 0, sum(counts)
    return f"{part:,} of {whole:,}" if 2 * part > whole else None
