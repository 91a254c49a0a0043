"""The result of comparing taggers: differences, verdicts, changed entities and gates."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter
from typing import Any

from nermend.analysis import Example
from nermend.analysis.error_table import Outcome
from nermend.core import Document, Span, sentences_of
from nermend.core.display import Unit, percent, points
from nermend.scoring import Counts, Score


@dataclass(frozen=True, slots=True)
class ChangedEntity:
    """One name, as an example from each tagger's output."""

    outcome: Outcome
    first: Example
    second: Example

    def to_dict(self) -> dict[str, Any]:
        place, first = self.second.to_dict(), self.first.to_dict()["predicted"]
        second = place.pop("predicted")
        return {"outcome": self.outcome.value, **place, "first": first, "second": second}


def find_changes(
    gold: Sequence[Document], first: Sequence[Document], second: Sequence[Document]
) -> Iterator[ChangedEntity]:
    """In the order of the text."""
    for index, versions in enumerate(zip(*map(sentences_of, (gold, first, second)), strict=True)):
        truth, *sides = versions
        if sides[0].names == sides[1].names:
            continue
        wanted, old, new = map(_OverlapIndex, (truth.names, sides[0].names, sides[1].names))
        for span in sorted(old.all ^ new.all):
            is_new, here = span in new.all, wanted.over(span)
            if span in wanted.all:
                outcome = Outcome.FIXED if is_new else Outcome.BROKE
            elif here or (old if is_new else new).over(span):
                continue  # it belongs to a gold name, or is one wrong name for another
            else:
                outcome = Outcome.SPURIOUS_ADDED if is_new else Outcome.SPURIOUS_DROPPED
            before, after = (
                Example(index, truth, span.start, span.end, here, side.over(span))
                for side in (old, new)
            )
            yield ChangedEntity(outcome, before, after)


class _OverlapIndex:
    def __init__(self, names: Sequence[Span]) -> None:
        self.all, self._names = set(names), names
        self._reach = list(accumulate([span.end for span in names], max))

    def over(self, span: Span) -> tuple[Span, ...]:
        first = bisect_right(self._reach, span.start)
        last = bisect_left(self._names, span.end, key=attrgetter("start"))
        return tuple([name for name in self._names[first:last] if name.end > span.start])


@dataclass(frozen=True, slots=True)
class SliceDifference:
    """Two taggers on one kind of name. The axis is ``type`` or one of ``analysis.slices.Axis``."""

    axis: str
    key: str
    title: str
    """Such as ``Name length: 2 tokens``."""
    first: Counts
    second: Counts
    p_adjusted: float
    """Corrected for the false discovery rate over every slice of every pair."""
    significant: bool

    @property
    def f1(self) -> float:
        return self.second.f1 - self.first.f1

    def to_dict(self) -> dict[str, Any]:
        return {
            "axis": self.axis,
            "key": self.key,
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
            "difference": self.f1,
            "p_adjusted": self.p_adjusted,
            "significant": self.significant,
        }


@dataclass(frozen=True, slots=True)
class Difference:
    """The lead of the tagger called ``second`` over ``first``, which was given before it."""

    first: str
    second: str
    f1: float
    interval: tuple[float, float] | None
    """It leaves out 0 just if the lead is significant. None where the documents are too few."""
    p: float
    p_adjusted: float
    significant: bool
    outcomes: Mapping[Outcome, int]
    slices: tuple[SliceDifference, ...]

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        better, worse = (self.second, self.first)[:: 1 if self.f1 >= 0 else -1]
        if not self.f1:
            return f"{self.first} and {self.second} have the same F1."
        lead = f"{better} leads {worse} by {percent(abs(self.f1))} points"
        if self.significant:
            return f"{lead}, which is more than chance would give."
        if self.interval is None:
            return f"{lead}, but there is too little text to tell that from chance."
        return f"{lead}, which could be chance."

    @property
    def telling_slices(self) -> list[SliceDifference]:
        """The significant ones, first those where the most names are at stake."""
        found = (each for each in self.slices if each.significant)
        return sorted(found, key=lambda each: -abs(each.f1) * each.first.gold)

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "difference": self.f1,
            "interval": self.interval and list(self.interval),
            "p": self.p,
            "p_adjusted": self.p_adjusted,
            "significant": self.significant,
            **{outcome.value: count for outcome, count in self.outcomes.items()},
            "slices": [each.to_dict() for each in self.slices],
        }


@dataclass(frozen=True, slots=True)
class Oracle:
    """The most that choosing among the taggers could give, if one knew the answers."""

    names: Counts
    """Every right name that any has, and only the wrong names that all have."""
    tokens: Counts
    """Agarwal et al.'s: for each token, any tagger that is right, else the first."""
    only: Mapping[str, int]
    """For each tagger, the gold names that no other has right."""

    def to_dict(self) -> dict[str, Any]:
        return {"names": self.names.to_dict(), "tokens": self.tokens.to_dict(), "only": self.only}


@dataclass(frozen=True, slots=True)
class Comparison:
    scores: Mapping[str, Score]
    """In the order given. The first is the baseline."""
    token_scores: Mapping[str, Counts]
    differences: tuple[Difference, ...]
    """Every pair, those with the baseline first."""
    oracle: Oracle
    alpha: float
    units: int
    """How many documents, or runs of sentences, were resampled."""
    unit: Unit
    notes: tuple[str, ...]
    gold: tuple[Document, ...] = field(repr=False)
    predictions: Mapping[str, tuple[Document, ...]] = field(repr=False)

    def changes(self, first: str, second: str) -> Iterator[ChangedEntity]:
        """The names behind a difference's ``outcomes``."""
        return find_changes(self.gold, self.predictions[first], self.predictions[second])

    @property
    def against_baseline(self) -> tuple[Difference, ...]:
        return self.differences[: len(self.scores) - 1]

    def examples(self, difference: Difference, most: int) -> dict[Outcome, list[ChangedEntity]]:
        """The first changes of each outcome."""
        found: dict[Outcome, list[ChangedEntity]] = {outcome: [] for outcome in Outcome}
        for change in self.changes(difference.first, difference.second) if most else ():
            if len(found[change.outcome]) < most:
                found[change.outcome].append(change)
        return found

    def failures(self, *, under: float | None = None, regression: bool = False) -> list[str]:
        """Why a gate should fail. The baseline is judged only if it is alone.

        A regression is a significant fall from the baseline or, where the documents are too few
        for any fall to be significant, any fall.
        """
        baseline, *others = self.scores
        found = [
            f"{name} has an F1 of {percent(f1)}, under {percent(under)}."
            for name in others or [baseline]
            if under is not None and round((f1 := self.scores[name].overall.f1) - under, 12) < 0
        ]
        for each in self.against_baseline if regression else ():
            if each.f1 < 0 and (each.significant or not each.interval):
                why = f"p = {each.p_adjusted:.2g}"
                if not each.significant:
                    why = f"with {self.unit.counted(self.units)} to test on, any fall counts"
                found.append(f"{each.second} is worse than {baseline}: {points(each.f1)} ({why}).")
        return found

    def to_dict(self, examples: int = 0) -> dict[str, Any]:
        differences = [each.to_dict() for each in self.differences]
        for row, each in zip(differences, self.against_baseline if examples else (), strict=False):
            groups = self.examples(each, examples).values()
            row["examples"] = [change.to_dict() for group in groups for change in group]
        return {
            "taggers": [
                {"name": name, **score.to_dict(), "tokens": self.token_scores[name].to_dict()}
                for name, score in self.scores.items()
            ],
            "differences": differences,
            "oracle": self.oracle.to_dict(),
            "alpha": self.alpha,
            "units": self.units,
        }
