"""Everything that an explanation holds."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nermend.explain.cases import Case, check_topic
from nermend.explain.findings import Diagnosis, diagnose, findings_of
from nermend.explain.giveaways import Giveaway
from nermend.explain.tallies import Interval, Tally
from nermend.scoring.familiarity import FAMILIARITIES


@dataclass(frozen=True)
class Explanation:
    cases: tuple[Case, ...]
    unit: str
    """What is counted: "name" or "token"."""
    total: int
    """How many of those the gold has; more than were probed, in a sample."""
    intervals: Mapping[str, Interval]
    """For each F1 and each verdict's share; empty unless there was a limit."""
    invented: tuple[str, ...]
    """The types whose unseen names had to be made up."""
    shares: Mapping[str, float]
    """Of the whole gold: "honorifics", "sports" and "seen", where each applies."""
    giveaways: tuple[Giveaway, ...]
    gauges: Mapping[str, Mapping[str, float]]
    """The mean of each gate or attention weight, by group of tokens."""
    notes: tuple[str, ...] = ()
    swap_intervals: Mapping[str, Interval] = field(default_factory=dict)
    """For the swaps' three shares; empty unless only a sample of the right names was swapped."""

    @cached_property
    def overall(self) -> Tally:
        return Tally.of(self.cases)

    @cached_property
    def by_type(self) -> dict[str, Tally]:
        """A false name counts under the type that it was given."""
        groups = self._tallies(lambda case: case.label or case.full.label)
        return dict(sorted(groups.items()))

    @cached_property
    def by_familiarity(self) -> dict[str, Tally]:
        groups = self._tallies(lambda case: case.familiarity)
        return {key: groups[key] for key in FAMILIARITIES if key in groups}

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.cases, self.overall.swaps)

    @cached_property
    def findings(self) -> list[str]:
        """The tables in plain sentences."""
        tallies = self.overall, self.by_type, self.by_familiarity
        return findings_of(self.cases, self.unit, *tallies, self.swap_intervals)

    @property
    def listed(self) -> list[Case]:
        """The names and the errors: every case but the tokens rightly left outside names."""
        return [case for case in self.cases if case.label or not case.is_right]

    def examples(self, topic: str) -> list[Case]:
        """The cases with a verdict or a cause."""
        check_topic(topic)
        return [case for case in self.listed if topic in (case.verdict, case.cause)]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.overall.to_dict(),
            "unit": self.unit,
            "total": self.total,
            "diagnosis": self.diagnosis,
            "findings": self.findings,
            "intervals": dict(self.intervals),
            "swap_intervals": dict(self.swap_intervals),
            "by_type": {key: tally.to_dict() for key, tally in self.by_type.items()},
            "familiarity": {key: tally.to_dict() for key, tally in self.by_familiarity.items()},
            "invented": self.invented,
            "shares": dict(self.shares),
            "giveaways": [each.to_dict() for each in self.giveaways],
            "inside": dict(self.gauges),
            "cases": [case.to_dict() for case in self.listed],
        }

    def _tallies(self, key: Callable[[Case], str | None]) -> dict[str, Tally]:
        groups: dict[str, list[Case]] = defaultdict(list)
        for case in self.cases:
            if name := key(case):
                groups[name].append(case)
        return {name: Tally.of(cases) for name, cases in groups.items()}
