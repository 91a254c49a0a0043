"""What people's answers to a study show."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from nermend.study.agreement import Agreement
from nermend.study.records import Answer, Item, Key

PEOPLE_PER_ITEM = 3


class Outcome(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_MAJORITY = "no_majority"


class Dropped(NamedTuple):
    person: str
    page: int
    check: str
    """``repeated``, ``instruction`` or ``every_box``."""


@dataclass(frozen=True, slots=True)
class Judged:
    """An item, the answers of those who passed the checks, and each tagger's label."""

    item: Item
    answers: Mapping[str, Answer]
    taggers: Mapping[str, str | None]

    @property
    def votes(self) -> Counter[str]:
        return Counter(label for each in self.answers.values() for label in sorted(each.labels))

    @property
    def majority(self) -> str | None:
        """The label with the most votes; None in a tie."""
        (label, most), *others = self.votes.most_common(2)
        return None if others and others[0][1] == most else label

    @property
    def outcome(self) -> Outcome:
        if (majority := self.majority) is None:
            return Outcome.NO_MAJORITY
        return Outcome.CORRECT if majority == self.item.gold else Outcome.WRONG

    @property
    def error_class(self) -> int | None:
        """Of the sampled tagger's errors: 1 if people were right, else 2."""
        if self.item.tagger == self.item.gold:
            return None
        return 1 if self.outcome is Outcome.CORRECT else 2

    @property
    def reasons(self) -> dict[str, str]:
        return {person: a.reason for person, a in self.answers.items() if a.reason.strip()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "line": self.item.line,
            "word": self.item.word,
            "context": self.item.context,
            "gold": self.item.gold,
            "majority": self.majority,
            "outcome": self.outcome.value,
            "error_class": self.error_class,
            "votes": dict(self.votes.most_common()),
            "taggers": self.taggers,
            "reasons": self.reasons,
        }


class Part(NamedTuple):
    number: int
    of: int

    @classmethod
    def true(cls, facts: Iterable[bool]) -> "Part":
        listed = list(facts)
        return cls(sum(listed), len(listed))


class Versus(NamedTuple):
    """A tagger beside the people."""

    right: Part
    right_in_class_1: Part
    right_in_class_2: Part
    people_right_where_right: Part
    people_right_where_wrong: Part
    same_as_majority: Part


@dataclass(frozen=True, slots=True)
class Findings:
    key: Key
    items: tuple[Judged, ...]
    """Those that have an answer."""
    people: tuple[str, ...]
    """Those who passed every check."""
    dropped: tuple[Dropped, ...]
    short_pages: Mapping[int, int]
    """The pages that fewer than three of them answered, and how many did."""
    agreement: Agreement | None
    taggers: tuple[str, ...]
    """The sampled one first."""
    notes: tuple[str, ...] = ()

    def outcomes(self, *, tagger_right: bool) -> dict[Outcome, int]:
        found = [j.outcome for j in self.items if (j.error_class is None) is tagger_right]
        return {outcome: found.count(outcome) for outcome in Outcome}

    def versus(self, tagger: str) -> Versus:
        rows = [(j, j.taggers[tagger] == j.item.gold) for j in self.items]
        return Versus(
            Part.true(is_right for _, is_right in rows),
            Part.true(is_right for j, is_right in rows if j.error_class == 1),
            Part.true(is_right for j, is_right in rows if j.error_class == 2),
            Part.true(j.outcome is Outcome.CORRECT for j, is_right in rows if is_right),
            Part.true(j.outcome is Outcome.CORRECT for j, is_right in rows if not is_right),
            Part.true(j.taggers[tagger] == j.majority for j, _ in rows if j.majority is not None),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.key.study,
            "shown": self.key.shown.value,
            "people": list(self.people),
            "dropped": [each._asdict() for each in self.dropped],
            "short_pages": [{"page": at, "people": n} for at, n in self.short_pages.items()],
            "unanswered": len(self.key.items) - len(self.items),
            "tagger_right": self.outcomes(tagger_right=True),
            "tagger_wrong": self.outcomes(tagger_right=False),
            "agreement": self.agreement and self.agreement._asdict(),
            "taggers": {
                name: {key: part._asdict() for key, part in self.versus(name)._asdict().items()}
                for name in self.taggers
            },
            "items": [each.to_dict() for each in self.items],
        }
