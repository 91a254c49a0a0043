"""Precision, recall and F1."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice
from operator import itemgetter
from typing import Any

from nermend.core import Document, InputError, Sentence
from nermend.core.text import paired
from nermend.formats.markup import html_table
from nermend.scoring.matching import Matching, credit
from nermend.scoring.tables import Style, score_rows, score_table

Unit = tuple[Hashable, str]
"""The place and type of an entity, or of a token or character inside one."""
_LABEL = itemgetter(1)
_SENTENCES = 1000
"""How many are counted at once."""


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
    if (match := Matching(match)) is not Matching.STRICT and (level != Level.NAME or not typed):
        cause = f"{match} matching is of whole names, and has its own rule for types"
        raise InputError(cause, "Count by name and with types, or match strictly")
    tally, rest = Tally(Level(level), typed and match.is_typed), iter(pairs)
    while some := list(islice(rest, _SENTENCES)):
        count_unplaced(tally, (guess for _, guess in some))
        if match is Matching.STRICT:
            tally.add_sentences(some)
        else:
            for truth, guess in some:
                tally.gold.update(span.label * tally.typed for span in truth.names)
                tally.predicted.update(span.label * tally.typed for span in guess.names)
                tally.correct.update(credit(truth.names, guess.names, match))
    return score_tally(tally)


def score_tally(tally: "Tally", beta: float | None = None) -> Score:
    by_type = tally.by_type()
    return Score(sum(by_type.values(), Counts()), by_type if tally.typed else {}, beta)


class Tally:
    """Every score is counted here, whether its entities come in sentences, batches or lists."""

    def __init__(self, level: Level = Level.NAME, typed: bool = True) -> None:
        self.level, self.typed = level, typed
        self.gold, self.predicted, self.correct = Counter[str](), Counter[str](), Counter[str]()

    def add(self, gold: Iterable[Unit], predicted: Iterable[Unit]) -> None:
        """All the units of some stretch of the text. One that is given twice counts once."""
        left, right = (
            set(side) if self.typed else {(place, "") for place, _ in side}
            for side in (gold, predicted)
        )
        self.gold.update(wanted := Counter(map(_LABEL, left)))
        self.correct.update(found := wanted - Counter(map(_LABEL, left - right)))
        self.predicted.update(found + Counter(map(_LABEL, right - left)))

    def add_sentences(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> None:
        same, gold, predicted = [], [], []
        for truth, guess in pairs:
            if truth.nested or guess.nested or truth.spans != guess.spans:
                gold.append(truth)
                predicted.append(guess)
            elif truth.spans:
                same.append(truth)
        self.add(_units(gold, gold, self.level), _units(predicted, gold, self.level))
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


def count_unplaced(tally: Tally, predicted: Iterable[Sentence]) -> None:
    for text, label in (each for sentence in predicted for each in sentence.unplaced):
        size = characters_in(text) if tally.level is Level.CHARACTER else 1
        if tally.level is Level.TOKEN:
            from nermend.formats.prose import TOKEN  # slow to compile

            size = len(TOKEN.findall(text))
        tally.predicted[label * tally.typed] += size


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
