"""Repairing a prediction file of any size."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple, Unpack

from nermend.core import Document, Progress, Span, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, scratch_file, writing
from nermend.core.text import batches, token_count
from nermend.core.workers import pool_of
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, sentences_in
from nermend.formats.files import require_supported
from nermend.formats.losses import contents, has_twins
from nermend.formats.mapping import unused_rule_notes
from nermend.formats.records import Content, Record
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role, of_lone_prediction, of_prediction
from nermend.formats.spool import Spool
from nermend.formats.tables import table_encoding, table_text
from nermend.formats.writing import Output
from nermend.repair.changes import COLUMNS, Change, changed
from nermend.repair.context import WINDOW_TOKENS
from nermend.repair.evidence.ensemble import pooled_stream
from nermend.repair.model import Choices, Findings, Repairer, built_in
from nermend.repair.storage import load
from nermend.scoring import Align
from nermend.scoring.alignment import aligned
from nermend.scoring.sides import (
    file_notes,
    paired_documents,
    require_different,
    require_one_standard_input,
)


@dataclass(frozen=True, slots=True)
class RepairedFile:
    by_kind: dict[str, int]
    """How many changes of each kind were made, commonest first."""
    held_back: int
    removed: dict[str, int]
    """How many entities went, of each type that stands for none of the gold's."""
    drift: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        counts = {"changes": sum(self.by_kind.values()), "by_kind": self.by_kind}
        return counts | {"held_back": self.held_back, "removed": self.removed, "drift": self.drift}


def repair_file(
    repairer: StrPath | None,
    predicted: StrPath,
    output: StrPath,
    *,
    others: Sequence[StrPath] = (),
    changes: StrPath | None = None,
    text: StrPath | None = None,
    to: str | None = None,
    drop: Iterable[Content | str] = (),
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    min_confidence: float = 0.0,
    keep: Iterable[str] = (),
    add_only: bool = False,
    per_document: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> RepairedFile:
    """Write ``predicted`` again with repaired names and nothing else changed.

    ``repairer`` is a saved repairer's folder, or None for the built-in one. ``others`` are the
    further predictions that it pools. ``text`` gives the tokens of a file that holds only tags.
    ``changes`` names a file in which to list the changes.
    """
    require_one_standard_input(predicted, text, *others)
    require_different(None, [predicted, *others], reading)
    require_supported(changes)
    loaded = _opened(repairer)
    with located(repairer, whole=True):
        loaded.auxiliaries.require(1 + len(others))
    words = None if text is None else Corpus(text, reading, Role.TOKENS)
    own = of_lone_prediction(reading) if words is None else of_prediction(reading)
    types = partial(_gold_types, loaded, is_fitted=repairer is not None)
    corpus = Corpus(
        predicted,
        own,
        Role.PREDICTION,
        scheme=scheme,
        usual=loaded.scheme,
        words=words,
        keeps_repeats=True,
        gold_types=types,
    )
    other = partial(Corpus, scheme=scheme, keeps_repeats=True, gold_types=types)
    members = [other(each, own, Role.PREDICTION, words=words or corpus) for each in others]
    target = Output(output, corpus, to, drop=contents(drop), spare=frozenset({Content.CANDIDATES}))
    target.check([repairer, text, *others], [changes])
    choices = Choices(
        min_confidence, keep if isinstance(keep, str) else [*keep], add_only, per_document
    )
    options = choices, bool(reading.get("map")), changes is not None

    with writing(target.path), scratch_file(target.path) as scratch, Spool(target.path) as spool:
        log = _Log(scratch)

        def advance(step: str, done: int, total: int) -> None:
            progress(step, log.sentences + done, log.sentences + total)

        with pool_of(jobs, scheduler) as pool, located(corpus.path):
            here = pool.executor is None
            setup = partial(
                _job, loaded if here else repairer, *options, advance if here else silent
            )
            documents = log.watching(_documents(corpus, words, Align(align)))
            if members:
                documents = pooled_stream(documents, corpus, members, Align(align))
            for part in pool.map(setup, batches(documents, token_count, WINDOW_TOKENS)):
                log.add(part)
        # Only now is the file's scheme known, and whether it can hold the repaired names.
        if corpus.scheme() is Scheme.IO and log.has_twins:
            target = replace(target, scheme=Scheme.BIO)
        target.write(log.applied(corpus.records()), spool)
        if changes is not None:
            listed = table_text(Path(changes), COLUMNS, log.rows())
            spool.add(Path(changes), listed, table_encoding(Path(changes)))
    drift, notes = loaded.judged(log.findings)
    notes = (*(n for each in (corpus, *members) for n in file_notes(each, "predicted")), *notes)
    notes += (*unused_rule_notes(corpus.types, *(each.types for each in members)),)
    kinds, removed = (dict(each.most_common()) for each in (log.kinds, log.findings.removed))
    return RepairedFile(kinds, log.findings.held_back, removed, drift, notes)


def _opened(folder: StrPath | None) -> Repairer:
    return built_in() if folder is None else load(folder)


def _gold_types(repairer: Repairer, *, is_fitted: bool) -> set[str]:
    """So that a language model's labels are spelt as they were in fitting."""
    return {*repairer.types, *repairer.rules} if is_fitted else set()


def _documents(corpus: Corpus, words: Corpus | None, align: Align) -> Iterator[Document]:
    if words is None:
        return documents_of(sentences_in(corpus))
    matches = aligned(sentences_in(words), sentences_in(corpus), align, as_predicted=True)
    return (predicted for _, predicted in paired_documents(matches))


class _Part(NamedTuple):
    """What a worker hands back for a window."""

    sentences: int
    entries: list[tuple[int, list[tuple[int, int, str, float | None]], list[dict[str, Any]]]]
    """Each changed sentence's number, entities and listed changes."""
    kinds: Counter[str]
    has_twins: bool
    findings: Findings


def _job(
    repairer: StrPath | Repairer | None,
    choices: Choices,
    is_mapped: bool,
    lists: bool,
    progress: Progress,
) -> Callable[[Sequence[Document]], _Part]:
    """A map that the reader applies stands in place of the stored one."""
    loaded = repairer if isinstance(repairer, Repairer) else _opened(repairer)
    loaded = replace(loaded, rules={}) if is_mapped else loaded

    def repair(window: Sequence[Document]) -> _Part:
        (sentences, changes, findings), entries, twins = (
            loaded.mend(window, choices, progress),
            [],
            False,
        )
        for index, group in groupby(changes, _index):
            edits = list(group)
            sentence = changed(edits[0].sentence, edits)
            twins |= has_twins(sentence)
            spans = [(span.start, span.end, span.label, span.score) for span in sentence.names]
            entries.append((index, spans, [change.to_dict() for change in edits if lists]))
        return _Part(sentences, entries, Counter(x.kind for x in changes), twins, findings)

    return repair


class _Log:
    """The changes to a file, kept on disk until it is written, a line for each sentence."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.sentences, self.has_twins = 0, False
        self.kinds, self.findings = Counter[str](), Findings()

    def watching(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            self.has_twins = self.has_twins or any(map(has_twins, document.sentences))
            yield document

    def add(self, part: _Part) -> None:
        for index, spans, rows in part.entries:
            number = self.sentences + index
            entry = number, spans, [row | {"sentence": number} for row in rows]
            self._file.write(json.dumps(entry).encode() + b"\n")
        self.kinds += part.kinds
        self.has_twins |= part.has_twins
        self.sentences += part.sentences
        self.findings += part.findings

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for _, _, rows in self._entries() for row in rows)

    def applied(self, records: Iterable[Record]) -> Iterator[Record]:
        entries = self._entries()
        due, first = next(entries, None), 0
        for record in records:
            sentences, is_due = (
                list(record.sentences),
                due and due[0] < first + len(record.sentences),
            )
            while due and (at := due[0] - first) < len(sentences):
                sentences[at] = sentences[at].with_names(Span(*each) for each in due[1])
                due = next(entries, None)
            first += len(sentences)
            yield record.with_sentences(sentences) if is_due else record

    def _entries(self) -> Iterator[Any]:
        self._file.seek(0)
        return map(json.loads, self._file)


def _index(change: Change) -> int:
    return change.index
