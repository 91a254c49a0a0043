"""Scoring a study as Agarwal et al. did: checks, majorities and error classes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from nermend.core import Document, InputError
from nermend.core.errors import located, quoted
from nermend.core.outputs import StrPath
from nermend.explain.tokens import OUTSIDE
from nermend.formats import Reading, Scheme
from nermend.formats.tables import check_table, write_table
from nermend.scoring import Align
from nermend.scoring.recutting import characters
from nermend.scoring.several import named, read_pairs
from nermend.study.agreement import agreement
from nermend.study.labelling import Labelling
from nermend.study.records import KEY_FILE, Answer, Key, Page, Sheet, load
from nermend.study.result import PEOPLE_PER_ITEM, Dropped, Findings, Judged
from nermend.study.sheets import identity, read_sheets

_COLUMNS = "line", "word", "context", "gold", "majority", "outcome", "error_class"
_FEW_LABELS = 3


def score_study(
    study: StrPath,
    answers: Sequence[StrPath],
    *,
    gold: StrPath | None = None,
    predictions: Sequence[StrPath] | Mapping[str, StrPath] = (),
    output: StrPath | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    **reading: Unpack[Reading],
) -> Findings:
    """Score files or folders of answers against a study's folder or key.

    ``predictions`` are more taggers' outputs on ``gold``, the text that the study was made from.
    ``output`` is a table with a row for each item.
    """
    if bool(predictions) != (gold is not None):
        raise InputError("--pred and --gold go together", "Give both, or neither")
    path = Path(study, KEY_FILE) if os.path.isdir(study) else Path(study)  # noqa: PTH112
    check_table(output, [path, *answers, gold, *named(predictions).values()])
    key = load(Key, path, "Name the folder that study make wrote")
    sheets, pairs = read_sheets(key, answers), {}
    if gold is not None:
        pairs = read_pairs(gold, predictions, align=align, scheme=scheme, strict=strict, **reading)
    with located(gold, whole=True):
        findings = judge(key, sheets, {name: pair.predicted for name, pair in pairs.items()})
    if output is not None:
        _write(findings, Path(output))
    notes = dict.fromkeys(note for pair in pairs.values() for note in pair.notes)
    return replace(findings, notes=tuple(notes))


def judge(
    key: Key, sheets: Sequence[Sheet], predictions: Mapping[str, Sequence[Document]] | None = None
) -> Findings:
    """Whoever fails a check on any page is left out of every page."""
    sheets = sorted(sheets, key=lambda sheet: (sheet.page, identity(sheet.person)))
    names = {identity(sheet.person): sheet.person for sheet in reversed(sheets)}
    dropped = [
        Dropped(names[identity(sheet.person)], sheet.page, check)
        for sheet in sheets
        for check in _failed(key.pages[sheet.page - 1], sheet.answers, key.labels)
    ]
    failed = {identity(each.person) for each in dropped}
    kept = [sheet for sheet in sheets if identity(sheet.person) not in failed]
    answers: dict[int, dict[str, Answer]] = defaultdict(dict)
    for sheet in kept:
        person = names[identity(sheet.person)]
        for at, answer in zip(key.pages[sheet.page - 1].questions, sheet.answers, strict=True):
            if at is not None:  # the repeated item has one vote, and the first reason given
                first = answers[at].get(person)
                answers[at][person] = first if first and first.reason.strip() else answer

    labels = {key.tagger: [item.tagger for item in key.items]}
    for name, documents in (predictions or {}).items():
        labels[f"{name} (2)" if name == key.tagger else name] = list(_labels(key, documents))
    items = (
        Judged(key.items[at], answers[at], {name: given[at] for name, given in labels.items()})
        for at in sorted(answers, key=lambda at: key.items[at].start)
    )
    counts = Counter(sheet.page for sheet in kept)
    return Findings(
        key,
        tuple(items),
        tuple(names[person] for person in sorted(names.keys() - failed)),
        tuple(dropped),
        {at: counts[at] for at in range(1, len(key.pages) + 1) if counts[at] < PEOPLE_PER_ITEM},
        agreement([answer.labels for answer in each.values()] for each in answers.values()),
        tuple(labels),
    )


def _failed(page: Page, answers: Sequence[Answer], labels: Sequence[str]) -> Iterator[str]:
    earlier: dict[int, frozenset[str]] = {}
    for at, answer in zip(page.questions, answers, strict=True):
        if at is None:
            if page.expected not in answer.labels:
                yield "instruction"
        elif earlier.setdefault(at, answer.labels) != answer.labels:
            yield "repeated"
    # Ticking every box passes both checks. So does ticking every type, where there are many.
    every = {*labels} - {OUTSIDE} if len(labels) > _FEW_LABELS else {*labels}
    by_item = dict(zip(page.questions, answers, strict=True))
    if 2 * sum(every <= answer.labels for answer in by_item.values()) > len(by_item):
        yield "every_box"


def _labels(key: Key, predicted: Sequence[Document]) -> Iterator[str | None]:
    labelling = Labelling(predicted)
    for item in key.items:
        if labelling.text[item.start : item.end] != characters(item.word):
            cause = f"this is not the study's text: {quoted(item.word)} is not where it was"
            raise InputError(cause, "Give the gold that the study was made from")
        yield labelling.label(item.start, item.end, key.level, item.gold)


def _write(findings: Findings, path: Path) -> None:
    votes = {f"votes {label}": label for label in findings.key.labels}
    taggers = {f"tagger {name}": name for name in findings.taggers}

    def row(each: Judged) -> dict[str, Any]:
        known, counts = each.to_dict(), each.votes
        return {
            **{column: known[column] for column in _COLUMNS},
            **{column: counts[label] for column, label in votes.items()},
            **{column: each.taggers[name] for column, name in taggers.items()},
            "reasons": " | ".join(f"{person}: {why}" for person, why in each.reasons.items()),
        }

    write_table(path, [*_COLUMNS, *votes, *taggers, "reasons"], map(row, findings.items))
