"""The result of comparing taggers: differences, verdicts, changed entities and gates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from nermend.analysis import Example
from nermend.analysis.error_table import Outcome, diff_taggings, index_overlaps
from nermend.core import Document, sentences_of
from nermend.core.display import Unit, percent, points
from nermend.scoring import Counts, Score


@dataclass(frozen=True, slots=True)
class ChangedEntity:
    """One entity, as an example from each tagger's output."""

    outcome: Outcome
    first: Example
    second: Example

    def to_dict(self) -> dict[str, Any]:
        place, first = self.second.to_dict(), self.first.to_dict()["predicted"]
        second = place.pop("predicted")
        return {"outcome": self.outcome.value, **place, "first": first, "second": second}


@dataclass(frozen=True, slots=True)
class SliceDifference:
    """Two taggers on one kind of entity. The axis is ``type`` or an ``analysis.slices.Axis``."""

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
    def significant_slices(self) -> list[SliceDifference]:
        """First those where the most entities are affected."""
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

    entities: Counts
    """Every right entity that any has, and only the wrong ones that all have."""
    tokens: Counts
    """Agarwal et al.'s: for each token, any tagger that is right, else the first."""
    only: Mapping[str, int]
    """For each tagger, the gold entities that no other has right."""

    def to_dict(self) -> dict[str, Any]:
        entities, tokens = self.entities.to_dict(), self.tokens.to_dict()
        return {"names": entities, "tokens": tokens, "only": self.only}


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
        """The entities behind a difference's ``outcomes``, in the order of the text."""
        sides = map(sentences_of, (self.gold, self.predictions[first], self.predictions[second]))
        for index, versions in enumerate(zip(*sides, strict=True)):
            if not (outcomes := diff_taggings(*versions)):
                continue
            wanted, old, new = (index_overlaps(each.names) for each in versions)
            for span, outcome in outcomes.items():
                place = index, versions[0], span.start, span.end, wanted(span)
                yield ChangedEntity(outcome, Example(*place, old(span)), Example(*place, new(span)))

    @property
    def against_baseline(self) -> tuple[Difference, ...]:
        return self.differences[: len(self.scores) - 1]

    def examples(self, difference: Difference, most: int) -> dict[Outcome, list[ChangedEntity]]:
        """The first changes of each outcome."""
        found: dict[Outcome, list[ChangedEntity]] = {outcome: [] for outcome in Outcome}
        changes = self.changes(difference.first, difference.second)
        wanted = sum(min(count, most) for count in difference.outcomes.values())
        for change in islice((c for c in changes if len(found[c.outcome]) < most), max(wanted, 0)):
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
