"""Precision, recall and F1."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from nermend.core import Document, Sentence
from nermend.core.text import paired
from nermend.formats.markup import html_table
from nermend.scoring.tables import Style, score_rows, score_table


class Level(StrEnum):
    NAME = "name"
    TOKEN = "token"


@dataclass(frozen=True, slots=True)
class Counts:
    """Counts that add up, and the ratios that follow from them. A ratio of nothing is 0."""

    gold: int = 0
    predicted: int = 0
    correct: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.gold + other.gold, self.predicted + other.predicted, self.correct + other.correct
        )

    @property
    def precision(self) -> float:
        return ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return ratio(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return ratio(2 * self.correct, self.gold + self.predicted)

    def to_dict(self) -> dict[str, float]:
        keys = ("gold", "predicted", "correct", "precision", "recall", "f1")
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, slots=True)
class Score:
    overall: Counts
    by_type: Mapping[str, Counts]

    def to_dict(self) -> dict[str, Any]:
        by_type = {label: counts.to_dict() for label, counts in self.by_type.items()}
        return {"overall": self.overall.to_dict(), "by_type": by_type}

    def table(self, style: Style | str = Style.MARKDOWN) -> str:
        """The scores as ``markdown``, ``csv`` or ``latex``."""
        return score_table(self, style)

    def _repr_html_(self) -> str:
        return html_table(score_rows(self))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def score(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    level: Level | str = Level.NAME,
    typed: bool = True,
) -> Score:
    """Count exact matches of names, or of the tokens inside names.

    An untyped score merges all types first, so it has no figures by type.
    """
    return score_pairs(paired(gold, predicted), level=level, typed=typed)


def score_pairs(
    pairs: Iterable[tuple[Sentence, Sentence]], *, level: Level | str, typed: bool
) -> Score:
    by_token = Level(level) is Level.TOKEN
    wanted, given, correct = Counter[str](), Counter[str](), Counter[str]()
    for truth, guess in pairs:
        left, right = set(_units(truth, by_token, typed)), set(_units(guess, by_token, typed))
        for counter, units in ((wanted, left), (given, right), (correct, left & right)):
            for _, _, label in units:
                counter[label] += 1
    by_type = {
        label: Counts(wanted[label], given[label], correct[label])
        for label in sorted(wanted.keys() | given.keys())
    }
    return Score(sum(by_type.values(), Counts()), by_type if typed else {})


def _units(sentence: Sentence, by_token: bool, typed: bool) -> Iterable[tuple[int, int, str]]:
    for span in sentence.names:
        label = span.label if typed else ""
        if by_token:
            yield from ((start, start + 1, label) for start in range(span.start, span.end))
        else:
            yield span.start, span.end, label
