"""The result of an error analysis: its figures, their examples, its JSON and its rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from nermend.analysis.calibration import Calibration
from nermend.analysis.causes import Inconsistency
from nermend.analysis.error_table import UNTAGGED, ErrorClass, Example, Impact
from nermend.core import InputError
from nermend.core.counts import ratio
from nermend.core.display import Unit, describe, points
from nermend.core.errors import quoted
from nermend.core.tables import html_table
from nermend.scoring import Counts, Score
from nermend.scoring.scores import score_rows

INCONSISTENT = "inconsistent"
ERROR_CLASSES = (
    ErrorClass.WRONG_TYPE,
    ErrorClass.BOUNDARY,
    ErrorClass.MISSING,
    ErrorClass.SPURIOUS,
)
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

_EXAMPLES = 3

K = TypeVar("K")
MOST_INCONSISTENT = 1000


@dataclass(frozen=True, slots=True)
class Analysis:
    score: Score
    classes: Mapping[ErrorClass, Impact]
    identification: Counts
    """The score with types ignored."""
    confusion: Mapping[tuple[str, str], int]
    """Names by gold and predicted type: same boundaries, or "O" for missing and spurious ones."""
    familiarity: Mapping[str, Impact]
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
            "correct": counts[ErrorClass.CORRECT].gold,
            "wrong_type": counts[ErrorClass.WRONG_TYPE].gold,
            "missing": counts[ErrorClass.MISSING].gold,
            "spurious": counts[ErrorClass.SPURIOUS].predicted,
            "boundary_gold": counts[ErrorClass.BOUNDARY].gold,
            "boundary_predicted": counts[ErrorClass.BOUNDARY].predicted,
        }

    @property
    def classification_accuracy(self) -> float:
        """Of the names with the right boundaries, the share with the right type."""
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

    def _repr_html_(self) -> str:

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


def class_rows(analysis: Analysis) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("class", "gold", "predicted", "F1 if mended", "")]
    for kind, group in (
        *analysis.by_cost,
        (ErrorClass.CORRECT, analysis.classes[ErrorClass.CORRECT]),
    ):
        gold = "-" if kind is ErrorClass.SPURIOUS else f"{group.counts.gold:,}"
        predicted = "-" if kind is ErrorClass.MISSING else f"{group.counts.predicted:,}"
        gain = "" if kind is ErrorClass.CORRECT else points(group.gain)
        rows.append((kind, gold, predicted, gain, MEANINGS[kind]))
    return rows


def analysis_html(analysis: Analysis) -> str:
    examples = [
        (kind, str(each.index), each.context, *(describe(each.sentence, s) for s in sides))
        for kind, _ in analysis.by_cost
        for each in analysis.examples(kind)[:_EXAMPLES]
        for sides in [(each.gold, each.predicted)]
    ]
    headings = ("first examples", "sentence", "text", "gold", "predicted")
    return (
        html_table(score_rows(analysis.score))
        + html_table(class_rows(analysis), (0, 4))
        + (html_table([headings, *examples], (0, 2, 3, 4)) if examples else "")
    )


class ExampleLimits(NamedTuple):
    topics: frozenset[str]
    examples: int | None


def merge_analyses(first: Analysis, second: Analysis) -> Analysis:
    overall = first.score.overall + second.score.overall

    def groups(a: Mapping[K, Impact], b: Mapping[K, Impact]) -> dict[K, Impact]:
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
        classes=groups(first.classes, second.classes),
        identification=first.identification + second.identification,
        confusion=dict(sorted((Counter(first.confusion) + Counter(second.confusion)).items())),
        familiarity=groups(first.familiarity, second.familiarity),
        inconsistent=tuple(inconsistent),
        topics=topics,
        ceiling=_add_oracles(first, second),
        calibration=left + right if left and right else left or right,
        causes=_add_counts(first.causes, second.causes),
        totals=Counter(first.totals) + Counter(second.totals),
        inconsistent_strings=first.inconsistent_strings + second.inconsistent_strings,
        unit=first.unit if first.unit is Unit.RUN else second.unit,
    )


def trim_examples(analysis: Analysis, shown: ExampleLimits) -> Analysis:
    """Without the examples that will not be shown, and with only the worst inconsistent strings."""
    topics = {
        topic: examples[: shown.examples if topic in shown.topics else 0]
        for topic, examples in analysis.topics.items()
    }
    most: int | None = MOST_INCONSISTENT
    if INCONSISTENT in shown.topics:
        most = None if shown.examples is None else max(shown.examples, MOST_INCONSISTENT)
    return replace(analysis, topics=topics, inconsistent=analysis.inconsistent[:most])


def _add_counts(a: Mapping[K, Counts], b: Mapping[K, Counts]) -> dict[K, Counts]:
    return {key: a.get(key, Counts()) + b.get(key, Counts()) for key in {**a, **b}}


def _add_oracles(*parts: Analysis) -> dict[int, Counts]:
    """A part whose lists are shorter than N counts with all that they have."""
    sizes = max((part.ceiling for part in parts), key=lambda ceiling: max(ceiling, default=0))
    wholes = [[part.score.overall, *part.ceiling.values()][-1] for part in parts]
    pairs = list(zip(parts, wholes, strict=True))
    return {n: sum((part.ceiling.get(n, whole) for part, whole in pairs), Counts()) for n in sizes}
