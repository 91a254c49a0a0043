"""The whole analysis of a prediction. Each figure has a topic that lists its examples."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nermend.analysis.calibration import Calibration
from nermend.analysis.classes import Example, Kind
from nermend.analysis.consistency import UNTAGGED, Inconsistency
from nermend.core import InputError
from nermend.core.display import Unit
from nermend.core.errors import quoted
from nermend.scoring import Counts, Score
from nermend.scoring.counts import ratio

INCONSISTENT = "inconsistent"
ERROR_KINDS = (Kind.WRONG_TYPE, Kind.BOUNDARY, Kind.MISSING, Kind.SPURIOUS)

TITLES = {
    "correct": "Correct",
    "wrong_type": "Wrong type",
    "boundary": "Boundary",
    "missing": "Missing",
    "spurious": "Spurious",
    "seen": "Seen",
    "seen_other_type": "Seen as another type",
    "unseen": "Unseen",
}
MEANINGS = {
    "correct": "right boundaries and type",
    "wrong_type": "right boundaries, wrong type",
    "boundary": "overlaps a name, with other boundaries",
    "missing": "a gold name that nothing overlaps",
    "spurious": "a predicted name that overlaps no gold name",
    "seen": "a name in training, with this type",
    "seen_other_type": "a name in training, but never with this type",
    "unseen": "never a name in training",
}


@dataclass(frozen=True, slots=True)
class Group:
    """A share of the gold and predicted names, and the F1 that mending its errors would gain."""

    counts: Counts
    gain: float

    @classmethod
    def of(cls, counts: Counts, overall: Counts) -> "Group":
        """Mending finds the wrong gold names here, and drops the wrong predictions."""
        found, dropped = counts.gold - counts.correct, counts.predicted - counts.correct
        return cls(counts, (overall + Counts(0, found - dropped, found)).f1 - overall.f1)


@dataclass(frozen=True, slots=True)
class Analysis:
    score: Score
    classes: Mapping[Kind, Group]
    identification: Counts
    """The score with types ignored."""
    confusion: Mapping[tuple[str, str], int]
    """Names by gold and predicted type: same boundaries, or "O" for missing and spurious ones."""
    familiarity: Mapping[str, Group]
    """Names seen and unseen in training; empty without training text."""
    inconsistent: tuple[Inconsistency, ...] = field(repr=False)
    topics: Mapping[str, tuple[Example, ...]] = field(repr=False)
    ceiling: Mapping[int, Counts]
    """The score of each sentence's best among its first N candidates; empty without lists."""
    calibration: Calibration | None
    """None without scores or lists."""
    causes: Mapping[str, Counts]
    """How many missing (gold) and spurious (predicted) names each cause explains."""
    totals: Mapping[str, int] = field(repr=False)
    """How many examples each topic has. An analysis of files keeps only some."""
    inconsistent_strings: int
    unit: Unit
    """What a string is inconsistent within."""

    @property
    def errors(self) -> dict[str, int]:
        counts = {kind: group.counts for kind, group in self.classes.items()}
        return {
            "correct": counts[Kind.CORRECT].gold,
            "wrong_type": counts[Kind.WRONG_TYPE].gold,
            "missing": counts[Kind.MISSING].gold,
            "spurious": counts[Kind.SPURIOUS].predicted,
            "boundary_gold": counts[Kind.BOUNDARY].gold,
            "boundary_predicted": counts[Kind.BOUNDARY].predicted,
        }

    @property
    def classification_accuracy(self) -> float:
        """Of the names with the right boundaries, the share with the right type."""
        return ratio(self.score.overall.correct, self.identification.correct)

    @property
    def by_cost(self) -> list[tuple[Kind, Group]]:
        """The error classes, costliest first."""
        return sorted(((k, self.classes[k]) for k in ERROR_KINDS), key=lambda item: -item[1].gain)

    @property
    def mistaken_types(self) -> list[tuple[tuple[str, str], int]]:
        """The cells of the confusion that are errors, commonest first."""
        cells = ((cell, count) for cell, count in self.confusion.items() if cell[0] != cell[1])
        return sorted(cells, key=lambda item: -item[1])

    def examples(self, topic: str) -> tuple[Example, ...]:
        """The places behind a figure, in the order of the text."""
        labels = {*self.score.by_type, UNTAGGED}
        if topic not in self.topics:
            if any(topic.removeprefix(f"{gold}:") in labels for gold in labels):
                return ()  # two types that were never confused
            raise InputError(
                f"there is no topic {quoted(topic)}",
                f"Choose {', '.join(Kind)}, inconsistent, a cause, one of the types, two types as "
                "GOLD:PREDICTED, or (with --train) seen, seen_other_type or unseen",
            )
        return self.topics[topic]

    def _repr_html_(self) -> str:
        from nermend.analysis.tables import analysis_html

        return analysis_html(self)

    def to_dict(self) -> dict[str, Any]:
        confusion: dict[str, dict[str, int]] = defaultdict(dict)
        for (gold, predicted), count in self.confusion.items():
            confusion[gold][predicted] = count
        return {
            **self.score.to_dict(),
            "errors": self.errors,
            "gain_if_mended": {kind.value: group.gain for kind, group in self.by_cost},
            "identification": self.identification.to_dict(),
            "classification_accuracy": self.classification_accuracy,
            "confusion": dict(confusion),
            "causes": {
                cause: {"missing": counts.gold, "spurious": counts.predicted}
                for cause, counts in self.causes.items()
            },
            "ceiling": [{"n": n, **counts.to_dict()} for n, counts in self.ceiling.items()],
            "calibration": self.calibration and self.calibration.to_dict(),
            "familiarity": {
                key: {**group.counts.to_dict(), "gain_if_mended": group.gain}
                for key, group in self.familiarity.items()
            },
            "inconsistent_strings": self.inconsistent_strings,
            "inconsistent": [
                {
                    "document": item.document,
                    "text": item.text,
                    "predicted": item.predicted,
                    "gold": item.gold,
                    "lines": [example.line for example in item.examples],
                }
                for item in self.inconsistent
            ],
        }
