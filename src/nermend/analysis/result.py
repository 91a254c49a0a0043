"""The result of an error analysis: its figures, their examples, its JSON and its rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from nermend.analysis.calibration import Calibration
from nermend.analysis.causes import Inconsistency
from nermend.analysis.error_table import UNTAGGED, ErrorClass, Example, Impact
from nermend.core import InputError
from nermend.core.counts import ratio
from nermend.core.display import Unit, describe, points
from nermend.core.errors import quoted
from nermend.formats.tables import html_table
from nermend.scoring import Counts, Score
from nermend.scoring.scores import score_rows

INCONSISTENT = "inconsistent"
ERROR_CLASSES = tuple(kind for kind in ErrorClass if kind is not ErrorClass.CORRECT)
MEANINGS = {
    "correct": "right boundaries and type",
    "wrong_type": "right boundaries, wrong type",
    "boundary": "overlaps a name, with other boundaries",
    "missing": "a gold name that nothing overlaps",
    "spurious": "a predicted name that overlaps no gold name",
}

_NOTEBOOK_EXAMPLES = 3

_K = TypeVar("_K")


@dataclass(frozen=True, slots=True)
class Analysis:
    score: Score
    classes: Mapping[ErrorClass, Impact]
    identification: Counts
    """The score with types ignored."""
    confusion: Mapping[tuple[str, str], int]
    """The confusion matrix, of entities with the same boundaries. "O" is for no entity."""
    familiarity: Mapping[str, Impact]
    """Entities seen and unseen in training; empty without training text."""
    inconsistent: tuple[Inconsistency, ...] = field(repr=False)
    topics: Mapping[str, tuple[Example, ...]] = field(repr=False)
    ceiling: Mapping[int, Counts]
    """The score of each sentence's best among its first N candidates; empty without lists."""
    calibration: Calibration | None
    """None without scores or lists."""
    causes: Mapping[str, Counts]
    """How many missing (gold) and spurious (predicted) entities each cause explains."""
    totals: Mapping[str, int] = field(repr=False)
    """How many examples each topic has. An analysis of files keeps only some."""
    inconsistent_strings: int
    unit: Unit
    """What a string is inconsistent within."""

    @property
    def errors(self) -> dict[str, int]:
        counts = {kind: impact.counts for kind, impact in self.classes.items()}
        return {
            "correct": counts[ErrorClass.CORRECT].gold,
            "wrong_type": counts[ErrorClass.WRONG_TYPE].gold,
            "missing": counts[ErrorClass.MISSING].gold,
            "spurious": counts[ErrorClass.SPURIOUS].predicted,
            "boundary_gold": counts[ErrorClass.BOUNDARY].gold,
            "boundary_predicted": counts[ErrorClass.BOUNDARY].predicted,
        }

    @property
    def classification_accuracy(self) -> float:
        """Of the entities with the right boundaries, the share with the right type."""
        return ratio(self.score.overall.correct, self.identification.correct)

    @property
    def by_cost(self) -> list[tuple[ErrorClass, Impact]]:
        """The error classes, costliest first."""
        return sorted(((k, self.classes[k]) for k in ERROR_CLASSES), key=lambda item: -item[1].gain)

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
                f"Choose {', '.join(ErrorClass)}, inconsistent, a cause, one of the types, two "
                "types as GOLD:PREDICTED, or (with --train) seen, seen_other_type or unseen",
            )
        return self.topics[topic]

    def class_rows(self) -> list[tuple[str, ...]]:
        """The table of classes, headings first. Its first and last columns are text."""
        rows: list[tuple[str, ...]] = [("class", "gold", "predicted", "F1 if mended", "")]
        for kind, impact in (*self.by_cost, (ErrorClass.CORRECT, self.classes[ErrorClass.CORRECT])):
            gold = "-" if kind is ErrorClass.SPURIOUS else f"{impact.counts.gold:,}"
            predicted = "-" if kind is ErrorClass.MISSING else f"{impact.counts.predicted:,}"
            gain = "" if kind is ErrorClass.CORRECT else points(impact.gain)
            rows.append((kind, gold, predicted, gain, MEANINGS[kind]))
        return rows

    def _repr_html_(self) -> str:
        examples = [
            (kind, str(each.index), each.context, *(describe(each.sentence, s) for s in sides))
            for kind, _ in self.by_cost
            for each in self.examples(kind)[:_NOTEBOOK_EXAMPLES]
            for sides in [(each.gold, each.predicted)]
        ]
        headings = ("first examples", "sentence", "text", "gold", "predicted")
        return (
            html_table(score_rows(self.score))
            + html_table(self.class_rows(), (0, 4))
            + (html_table([headings, *examples], (0, 2, 3, 4)) if examples else "")
        )

    def to_dict(self) -> dict[str, Any]:
        confusion: dict[str, dict[str, int]] = defaultdict(dict)
        for (gold, predicted), count in self.confusion.items():
            confusion[gold][predicted] = count
        return {
            **self.score.to_dict(),
            "errors": self.errors,
            "gain_if_mended": {kind.value: impact.gain for kind, impact in self.by_cost},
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
                key: {**impact.counts.to_dict(), "gain_if_mended": impact.gain}
                for key, impact in self.familiarity.items()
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


def merge_analyses(first: Analysis, second: Analysis) -> Analysis:
    """The analysis of a long text, from those of its two parts."""
    overall = first.score.overall + second.score.overall

    def add_impacts(a: Mapping[_K, Impact], b: Mapping[_K, Impact]) -> dict[_K, Impact]:
        return {key: Impact.of(a[key].counts + b[key].counts, overall) for key in a}

    by_type = dict(sorted(_add_counts(first.score.by_type, second.score.by_type).items()))
    inconsistent = sorted(first.inconsistent + second.inconsistent, key=lambda item: -item.errors)
    topics = {
        topic: first.topics.get(topic, ()) + second.topics.get(topic, ())
        for topic in {**first.topics, **second.topics}
    }
    topics[INCONSISTENT] = tuple(example for item in inconsistent for example in item.examples)
    left, right = first.calibration, second.calibration
    return Analysis(
        score=Score(overall, by_type),
        classes=add_impacts(first.classes, second.classes),
        identification=first.identification + second.identification,
        confusion=dict(sorted((Counter(first.confusion) + Counter(second.confusion)).items())),
        familiarity=add_impacts(first.familiarity, second.familiarity),
        inconsistent=tuple(inconsistent),
        topics=topics,
        ceiling=_add_oracles(first, second),
        calibration=left + right if left and right else left or right,
        causes=_add_counts(first.causes, second.causes),
        totals=Counter(first.totals) + Counter(second.totals),
        inconsistent_strings=first.inconsistent_strings + second.inconsistent_strings,
        unit=first.unit if first.unit is Unit.RUN else second.unit,
    )


def _add_counts(a: Mapping[_K, Counts], b: Mapping[_K, Counts]) -> dict[_K, Counts]:
    return {key: a.get(key, Counts()) + b.get(key, Counts()) for key in {**a, **b}}


def _add_oracles(*parts: Analysis) -> dict[int, Counts]:
    """A part whose lists are shorter than N counts with all that they have."""
    sizes = max((part.ceiling for part in parts), key=lambda ceiling: max(ceiling, default=0))
    wholes = [[part.score.overall, *part.ceiling.values()][-1] for part in parts]
    pairs = list(zip(parts, wholes, strict=True))
    return {n: sum((part.ceiling.get(n, whole) for part, whole in pairs), Counts()) for n in sizes}
