"""Precision, recall and F1."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from nermend.core import Document, InputError, Sentence
from nermend.core.text import paired
from nermend.formats.markup import html_table
from nermend.formats.prose import TOKEN
from nermend.scoring.matching import Matching, credit
from nermend.scoring.tables import Style, score_rows, score_table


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


@dataclass(frozen=True, slots=True)
class Score:
    overall: Counts
    by_type: Mapping[str, Counts]
    beta: float | None = None
    """If there is one, tables and JSON also have F-beta."""

    def to_dict(self) -> dict[str, Any]:
        by_type = {label: counts.to_dict(self.beta) for label, counts in self.by_type.items()}
        found = {"overall": self.overall.to_dict(self.beta), "by_type": by_type}
        return found if self.beta is None else found | {"beta": self.beta}

    def table(self, style: Style | str = Style.MARKDOWN) -> str:
        """The scores as ``markdown``, ``csv`` or ``latex``."""
        return score_table(self, style)

    def _repr_html_(self) -> str:
        return html_table(score_rows(self))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def check_beta(beta: float | None) -> None:
    if beta is not None and not 0.01 <= beta <= 100:
        remedy = "Give a number from 0.01 to 100, such as 2 to weigh recall twice"
        raise InputError(f"a beta of {beta:g} is out of range", remedy)


def score(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    level: Level | str = Level.NAME,
    typed: bool = True,
    match: Matching | str = Matching.STRICT,
    beta: float | None = None,
) -> Score:
    """Count exact matches of names, or of the tokens or characters inside names.

    An untyped score merges all types first, so it has no figures by type.
    """
    check_beta(beta)
    found = score_pairs(paired(gold, predicted), level=level, typed=typed, match=match)
    return replace(found, beta=beta)


def score_pairs(
    pairs: Iterable[tuple[Sentence, Sentence]],
    *,
    level: Level | str,
    typed: bool,
    match: Matching | str = Matching.STRICT,
) -> Score:
    if (match := Matching(match)) is not Matching.STRICT:
        if Level(level) is not Level.NAME or not typed:
            cause = f"{match} matching is of whole names, and has its own rule for types"
            raise InputError(cause, "Count by name and with types, or match strictly")
        return _score_loosely(pairs, match)
    by_token, by_character = Level(level) is not Level.NAME, Level(level) is Level.CHARACTER
    wanted, given, correct = Counter[str](), Counter[str](), Counter[str]()
    for truth, guess in pairs:
        for text, label in guess.unplaced:
            size = characters_in(text) if by_character else len(TOKEN.findall(text))
            given[label if typed else ""] += size if by_token else 1
        left, right = set(_units(truth, by_token, typed)), set(_units(guess, by_token, typed))
        for counter, units in ((wanted, left), (given, right), (correct, left & right)):
            for start, _, label in units:
                counter[label] += characters_in(truth.tokens[start]) if by_character else 1
    return _score_of(wanted, given, correct, typed)


def _score_loosely(pairs: Iterable[tuple[Sentence, Sentence]], match: Matching) -> Score:
    wanted, given, earned = Counter[str](), Counter[str](), Counter[str]()
    for truth, guess in pairs:
        given.update(label if match.is_typed else "" for _, label in guess.unplaced)
        for counter, spans in ((wanted, truth.names), (given, guess.names)):
            counter.update(span.label if match.is_typed else "" for span in spans)
        earned.update(credit(truth.names, guess.names, match))
    return _score_of(wanted, given, earned, match.is_typed)


def _score_of(
    wanted: Counter[str], given: Counter[str], correct: Counter[str], typed: bool
) -> Score:
    by_type = {
        label: Counts(wanted[label], given[label], correct[label])
        for label in sorted(wanted.keys() | given.keys())
    }
    return Score(sum(by_type.values(), Counts()), by_type if typed else {})


def characters_in(token: str) -> int:
    """Spaces do not count."""
    return len("".join(token.split()))


def _units(sentence: Sentence, by_token: bool, typed: bool) -> Iterable[tuple[int, int, str]]:
    for span in sentence.names:
        label = span.label if typed else ""
        if by_token:
            yield from ((start, start + 1, label) for start in range(span.start, span.end))
        else:
            yield span.start, span.end, label
