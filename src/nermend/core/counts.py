"""The counts behind every precision, recall and F1."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import sqrt
from operator import itemgetter

from nermend.core import Sentence

Unit = tuple[Hashable, str]
"""The place and type of an entity, or of a token or character inside one."""
_LABEL = itemgetter(1)

Interval = tuple[float, float]


class Level(StrEnum):
    NAME = "name"
    TOKEN = "token"
    CHARACTER = "character"


@dataclass(frozen=True, slots=True)
class Counts:
    """Counts that add up, and the ratios that follow from them. A ratio of nothing is 0."""

    gold: int = 0
    predicted: int = 0
    correct: int = 0
    """With partial matching it may end in a half."""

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

    def f_beta(self, beta: float) -> float:
        """Recall counts ``beta`` times as much as precision."""
        return ratio((1 + beta**2) * self.correct, beta**2 * self.gold + self.predicted)

    def to_dict(self, beta: float | None = None) -> dict[str, float]:
        keys = ("gold", "predicted", "correct", "precision", "recall", "f1")
        found = {key: getattr(self, key) for key in keys}
        return found if beta is None else found | {"f_beta": self.f_beta(beta)}


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Tally:
    """Every score is added up here. ``scoring/batches.py`` adds whole arrays of entities to it."""

    def __init__(self, level: Level = Level.NAME, typed: bool = True) -> None:
        self.level, self.typed = level, typed
        self.gold, self.predicted, self.correct = Counter[str](), Counter[str](), Counter[str]()

    def add_sentences(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> None:
        same, gold, predicted = [], [], []
        for truth, guess in pairs:
            if truth.nested or guess.nested or truth.spans != guess.spans:
                gold.append(truth)
                predicted.append(guess)
            elif truth.spans:
                same.append(truth)
        units = (_units(side, gold, self.level) for side in (gold, predicted))
        left, right = ({(at, label * self.typed) for at, label in side} for side in units)
        for counter, side in (
            (self.gold, left),
            (self.predicted, right),
            (self.correct, left & right),
        ):
            counter.update(map(_LABEL, side))
        if self.level is Level.NAME:
            agreed = Counter([span.label for each in same for span in each.spans])
        else:
            agreed = Counter(map(_LABEL, _units(same, same, self.level)))
        for counter in (self.gold, self.predicted, self.correct):
            counter.update(agreed if self.typed else {"": agreed.total()})

    def by_type(self) -> dict[str, Counts]:
        """Under "" if types do not count."""
        labels = sorted(self.gold.keys() | self.predicted.keys())
        return {e: Counts(self.gold[e], self.predicted[e], self.correct[e]) for e in labels}


def characters_in(token: str) -> int:
    """Spaces do not count."""
    return len("".join(token.split()))


def _units(sentences: Sequence[Sentence], gold: Sequence[Sentence], level: Level) -> list[Unit]:
    spans = ((number, span) for number, each in enumerate(sentences) for span in each.names)
    if level is Level.NAME:
        return [((number, span.start, span.end), span.label) for number, span in spans]
    return [
        ((number, at, part), span.label)
        for number, span in spans
        for at in range(span.start, span.end)
        for part in range(1 if level is Level.TOKEN else characters_in(gold[number].tokens[at]))
    ]


def wilson_interval(hits: int, tries: int, z: float) -> Interval:
    spread = z * sqrt(ratio(hits * (tries - hits), tries) + z * z / 4)
    low, high = ((hits + z * z / 2 + each) / (tries + z * z) for each in (-spread, spread))
    return max(0.0, low), min(1.0, high)
