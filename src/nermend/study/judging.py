"""Scoring a study as Agarwal et al. did: checks, majorities, agreement and error classes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from nermend.analysis.error_table import UNTAGGED
from nermend.core import Document, InputError
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import StrPath
from nermend.formats.tables import check_table, write_table
from nermend.inputs.alignment import visible_characters
from nermend.inputs.reading import Inputs, PairedReading, name_predictions, read_inputs
from nermend.study.records import (
    KEY_FILE,
    Answer,
    AnswerSheet,
    Item,
    LabelsByOffset,
    Page,
    StudyKey,
    load_stored,
    normalise_person,
    read_sheets,
)

_Ballot = frozenset[str]
PEOPLE_PER_ITEM = 3
_COLUMNS = "line", "word", "context", "gold", "majority", "outcome", "error_class"
_FEW_LABELS = 3


class Agreement(NamedTuple):
    pairs: int
    """Of two people on one item."""
    same: float
    """The share of those who ticked just the same labels."""
    overlapping: float
    alpha: float | None
    """Krippendorff's, with Jaccard's distance. None if every answer is the same."""


class VoteOutcome(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    NO_MAJORITY = "no_majority"


class FailedCheck(NamedTuple):
    person: str
    page: int
    check: str
    """``repeated``, ``instruction`` or ``every_box``."""


@dataclass(frozen=True, slots=True)
class JudgedItem:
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
    def outcome(self) -> VoteOutcome:
        if (majority := self.majority) is None:
            return VoteOutcome.NO_MAJORITY
        return VoteOutcome.CORRECT if majority == self.item.gold else VoteOutcome.WRONG

    @property
    def error_class(self) -> int | None:
        """Of the sampled tagger's errors: 1 if people were right, else 2."""
        if self.item.tagger == self.item.gold:
            return None
        return 1 if self.outcome is VoteOutcome.CORRECT else 2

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


class Proportion(NamedTuple):
    number: int
    of: int


class TaggerVersusPeople(NamedTuple):
    """A tagger beside the people."""

    right: Proportion
    right_in_class_1: Proportion
    right_in_class_2: Proportion
    people_right_where_right: Proportion
    people_right_where_wrong: Proportion
    same_as_majority: Proportion


@dataclass(frozen=True, slots=True)
class StudyResult:
    key: StudyKey
    items: tuple[JudgedItem, ...]
    """Those that have an answer."""
    people: tuple[str, ...]
    """Those who passed every check."""
    dropped: tuple[FailedCheck, ...]
    short_pages: Mapping[int, int]
    """The pages that fewer than three of them answered, and how many did."""
    agreement: Agreement | None
    taggers: tuple[str, ...]
    """The sampled one first."""
    notes: tuple[str, ...] = ()

    def outcomes(self, *, tagger_right: bool) -> dict[VoteOutcome, int]:
        found = [j.outcome for j in self.items if (j.error_class is None) is tagger_right]
        return {outcome: found.count(outcome) for outcome in VoteOutcome}

    def versus(self, tagger: str) -> TaggerVersusPeople:
        rows = [(j, j.taggers[tagger] == j.item.gold) for j in self.items]
        return TaggerVersusPeople(
            _count_true(is_right for _, is_right in rows),
            _count_true(is_right for j, is_right in rows if j.error_class == 1),
            _count_true(is_right for j, is_right in rows if j.error_class == 2),
            _count_true(j.outcome is VoteOutcome.CORRECT for j, is_right in rows if is_right),
            _count_true(j.outcome is VoteOutcome.CORRECT for j, is_right in rows if not is_right),
            _count_true(j.taggers[tagger] == j.majority for j, _ in rows if j.majority is not None),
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


def score_study(
    study: StrPath,
    answers: Sequence[StrPath],
    *,
    gold: StrPath | None = None,
    predictions: Sequence[StrPath] | Mapping[str, StrPath] = (),
    output: StrPath | None = None,
    **reading: Unpack[PairedReading],
) -> StudyResult:
    """Score files or folders of answers against a study's folder or key.

    ``predictions`` are more taggers' outputs on ``gold``, the text that the study was made from.
    ``output`` is a table with a row for each item.
    """
    if bool(predictions) != (gold is not None):
        raise InputError("--pred and --gold go together", "Give both, or neither")
    path = Path(study, KEY_FILE) if os.path.isdir(study) else Path(study)  # noqa: PTH112
    check_table(output, [path, *answers, gold, *name_predictions(predictions).values()])
    key = load_stored(StudyKey, path, "Name the folder that study make wrote")
    sheets, inputs = read_sheets(key, answers), Inputs({}, None)
    if gold is not None:
        inputs = read_inputs(gold, predictions, **reading)
    with locate_errors(gold, whole=True):
        result = judge_answers(key, sheets, inputs.predictions)
    if output is not None:
        _write_items(result, Path(output))
    return replace(result, notes=inputs.notes)


def judge_answers(
    key: StudyKey,
    sheets: Sequence[AnswerSheet],
    predictions: Mapping[str, Sequence[Document]] | None = None,
) -> StudyResult:
    """Whoever fails a check on any page is left out of every page."""
    sheets = sorted(sheets, key=lambda sheet: (sheet.page, normalise_person(sheet.person)))
    names = {normalise_person(sheet.person): sheet.person for sheet in reversed(sheets)}
    dropped = [
        FailedCheck(names[normalise_person(sheet.person)], sheet.page, check)
        for sheet in sheets
        for check in _find_failed_checks(key.pages[sheet.page - 1], sheet.answers, key.labels)
    ]
    failed = {normalise_person(each.person) for each in dropped}
    kept = [sheet for sheet in sheets if normalise_person(sheet.person) not in failed]
    answers: dict[int, dict[str, Answer]] = defaultdict(dict)
    for sheet in kept:
        person = names[normalise_person(sheet.person)]
        for at, answer in zip(key.pages[sheet.page - 1].questions, sheet.answers, strict=True):
            if at is not None:  # the repeated item has one vote, and the first reason given
                first = answers[at].get(person)
                answers[at][person] = first if first and first.reason.strip() else answer

    labels = {key.tagger: [item.tagger for item in key.items]}
    for name, documents in (predictions or {}).items():
        labels[f"{name} (2)" if name == key.tagger else name] = list(_label_items(key, documents))
    items = (
        JudgedItem(key.items[at], answers[at], {name: given[at] for name, given in labels.items()})
        for at in sorted(answers, key=lambda at: key.items[at].start)
    )
    counts = Counter(sheet.page for sheet in kept)
    return StudyResult(
        key,
        tuple(items),
        tuple(names[person] for person in sorted(names.keys() - failed)),
        tuple(dropped),
        {at: counts[at] for at in range(1, len(key.pages) + 1) if counts[at] < PEOPLE_PER_ITEM},
        measure_agreement([answer.labels for answer in each.values()] for each in answers.values()),
        tuple(labels),
    )


def measure_agreement(items: Iterable[Sequence[_Ballot]]) -> Agreement | None:
    """From each item's ballots. None unless some item has two."""
    shared = [ballots for ballots in items if len(ballots) > 1]
    if not (pairs := [pair for ballots in shared for pair in combinations(ballots, 2)]):
        return None
    observed = sum(_sum_distances(ballots) for ballots in shared)
    expected = _sum_distances([ballot for ballots in shared for ballot in ballots])
    return Agreement(
        len(pairs),
        sum(a == b for a, b in pairs) / len(pairs),
        sum(not a.isdisjoint(b) for a, b in pairs) / len(pairs),
        1 - observed / expected if expected else None,
    )


def _sum_distances(ballots: Sequence[_Ballot]) -> float:
    kinds = combinations(Counter(ballots).items(), 2)
    return sum(m * n * len(a ^ b) / len(a | b) for (a, m), (b, n) in kinds) / (len(ballots) - 1)


def _count_true(facts: Iterable[bool]) -> Proportion:
    listed = list(facts)
    return Proportion(sum(listed), len(listed))


def _find_failed_checks(
    page: Page, answers: Sequence[Answer], labels: Sequence[str]
) -> Iterator[str]:
    earlier: dict[int, frozenset[str]] = {}
    for at, answer in zip(page.questions, answers, strict=True):
        if at is None:
            if page.expected not in answer.labels:
                yield "instruction"
        elif earlier.setdefault(at, answer.labels) != answer.labels:
            yield "repeated"
    # Ticking every box passes both checks. So does ticking every type, where there are many.
    every = {*labels} - {UNTAGGED} if len(labels) > _FEW_LABELS else {*labels}
    by_item = dict(zip(page.questions, answers, strict=True))
    if 2 * sum(every <= answer.labels for answer in by_item.values()) > len(by_item):
        yield "every_box"


def _label_items(key: StudyKey, predicted: Sequence[Document]) -> Iterator[str | None]:
    tagging = LabelsByOffset(predicted)
    for item in key.items:
        if tagging.text[item.start : item.end] != visible_characters(item.word):
            cause = f"this is not the study's text: {quoted(item.word)} is not where it was"
            raise InputError(cause, "Give the gold that the study was made from")
        yield tagging.label(item.start, item.end, key.level, item.gold)


def _write_items(result: StudyResult, path: Path) -> None:
    votes = {f"votes {label}": label for label in result.key.labels}
    taggers = {f"tagger {name}": name for name in result.taggers}

    def row(each: JudgedItem) -> dict[str, Any]:
        known, counts = each.to_dict(), each.votes
        return {
            **{column: known[column] for column in _COLUMNS},
            **{column: counts[label] for column, label in votes.items()},
            **{column: each.taggers[name] for column, name in taggers.items()},
            "reasons": " | ".join(f"{person}: {why}" for person, why in each.reasons.items()),
        }

    write_table(path, [*_COLUMNS, *votes, *taggers, "reasons"], map(row, result.items))
