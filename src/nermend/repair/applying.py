"""Applying a repairer to a prediction file of any size, or behind its own tagger."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple, Unpack

from nermend.core import Document, Progress, Sentence, Span, sentences_of, silent
from nermend.core.documents import Tokens, batch_up, regroup, token_count
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath, scratch_file, writing
from nermend.core.progress import Advance
from nermend.core.workers import pool_of
from nermend.formats.corpus import Corpus, unused_rule_notes
from nermend.formats.documents import documents_of, sentences_in
from nermend.formats.files import require_supported
from nermend.formats.records import Content, Record, has_twins
from nermend.formats.source import FileRole, Reading, of_lone_prediction, of_prediction
from nermend.formats.tables import table_encoding, table_text
from nermend.formats.tags import Scheme
from nermend.formats.writing import Output, Spool, parse_contents
from nermend.inputs.alignment import align_sentences
from nermend.inputs.reading import (
    file_notes,
    pair_documents,
    require_different,
    require_one_standard_input,
)
from nermend.repair.changes import CHANGE_COLUMNS, change_sentence
from nermend.repair.context import WINDOW_TOKENS
from nermend.repair.evidence.auxiliary import pool_streams
from nermend.repair.repairer import ApplyOptions, Observations, Repairer, open_repairer
from nermend.scoring import Align
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, Prediction, check_list_size
from nermend.taggers.hmm import Hmm
from nermend.taggers.hmm.tagger import LONGEST_LIST, shorten_list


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
    """Write ``predicted`` again with repaired entities and nothing else changed.

    ``repairer`` is a saved repairer's folder, or None for the built-in one. ``others`` are the
    further predictions that it pools. ``text`` gives the tokens of a file that holds only tags.
    ``changes`` names a file in which to list the changes.
    """
    require_one_standard_input(predicted, text, *others)
    require_different(None, [predicted, *others], reading)
    require_supported(changes)
    loaded = open_repairer(repairer)
    with locate_errors(repairer, whole=True):
        loaded.auxiliaries.require(1 + len(others))
    words = None if text is None else Corpus(text, reading, FileRole.TOKENS)
    own = of_lone_prediction(reading) if words is None else of_prediction(reading)
    # So that a language model's labels are spelt as they were in fitting.
    types = partial(set[str], (*loaded.types, *loaded.rules))
    read = partial(Corpus, scheme=scheme, keeps_repeats=True, gold_types=types)
    corpus = read(predicted, own, FileRole.PREDICTION, usual=loaded.scheme, words=words)
    members = [read(each, own, FileRole.PREDICTION, words=words or corpus) for each in others]
    target = Output(
        output, corpus, to, drop=parse_contents(drop), spare=frozenset({Content.CANDIDATES})
    )
    target.check([repairer, text, *others], [changes])
    options = ApplyOptions(min_confidence, keep, add_only, per_document)
    arguments = options, bool(reading.get("map")), changes is not None

    with writing(target.path), scratch_file(target.path) as scratch, Spool(target.path) as spool:
        log = _ChangeLog(scratch)

        def advance(step: str, done: int, total: int) -> None:
            progress(step, log.sentences + done, log.sentences + total)

        with pool_of(jobs, scheduler) as pool, locate_errors(corpus.path):
            here = pool.executor is None
            setup = partial(
                _make_job, loaded if here else repairer, *arguments, advance if here else silent
            )
            documents = log.watch(_read_documents(corpus, words, Align(align)))
            if members:
                documents = pool_streams(documents, corpus, members, Align(align))
            for part in pool.map(setup, batch_up(documents, token_count, WINDOW_TOKENS)):
                log.add(part)
        # Only now is the file's scheme known, and whether it can hold the repaired entities.
        if corpus.scheme() is Scheme.IO and log.has_twins:
            target = replace(target, scheme=Scheme.BIO)
        target.write(log.apply(corpus.records()), spool)
        if changes is not None:
            listed = table_text(Path(changes), CHANGE_COLUMNS, log.rows())
            spool.add(Path(changes), listed, table_encoding(Path(changes)))
    drift, notes = loaded.assess(log.observations)
    notes = (*(n for each in (corpus, *members) for n in file_notes(each, "predicted")), *notes)
    notes += (*unused_rule_notes(corpus.types, *(each.types for each in members)),)
    kinds, removed = (dict(each.most_common()) for each in (log.kinds, log.observations.removed))
    return RepairedFile(kinds, log.observations.held_back, removed, drift, notes)


def _read_documents(corpus: Corpus, words: Corpus | None, align: Align) -> Iterator[Document]:
    if words is None:
        return documents_of(sentences_in(corpus))
    matches = align_sentences(sentences_in(words), sentences_in(corpus), align, as_predicted=True)
    return (predicted for _, predicted in pair_documents(matches))


class _WindowResult(NamedTuple):
    """What a worker hands back for a window."""

    sentences: int
    entries: list[tuple[int, list[tuple[int, int, str, float | None]], list[dict[str, Any]]]]
    """Each changed sentence's number, entities and listed changes."""
    kinds: Counter[str]
    has_twins: bool
    observations: Observations


def _make_job(
    repairer: StrPath | Repairer | None,
    options: ApplyOptions,
    is_mapped: bool,
    lists: bool,
    progress: Progress,
) -> Callable[[Sequence[Document]], _WindowResult]:
    """A map that the reader applies stands in place of the stored one."""
    loaded = open_repairer(repairer)
    loaded = replace(loaded, rules={}) if is_mapped else loaded

    def repair(window: Sequence[Document]) -> _WindowResult:
        sentences, changes, observations = loaded.repair_windows(window, options, progress)
        entries, twins = [], False
        for index, group in groupby(changes, attrgetter("index")):
            edits = list(group)
            sentence = change_sentence(edits[0].sentence, edits)
            twins |= has_twins(sentence)
            spans = [(span.start, span.end, span.label, span.score) for span in sentence.names]
            entries.append((index, spans, [change.to_dict() for change in edits if lists]))
        kinds = Counter(change.kind for change in changes)
        return _WindowResult(sentences, entries, kinds, twins, observations)

    return repair


class _ChangeLog:
    """The changes to a file, kept on disk until it is written, a line for each sentence."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.sentences, self.has_twins = 0, False
        self.kinds, self.observations = Counter[str](), Observations()

    def watch(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            self.has_twins = self.has_twins or any(map(has_twins, document.sentences))
            yield document

    def add(self, part: _WindowResult) -> None:
        for index, spans, rows in part.entries:
            number = self.sentences + index
            entry = number, spans, [row | {"sentence": number} for row in rows]
            self._file.write(json.dumps(entry).encode() + b"\n")
        self.kinds += part.kinds
        self.has_twins |= part.has_twins
        self.sentences += part.sentences
        self.observations += part.observations

    def rows(self) -> Iterator[dict[str, Any]]:
        return (row for _, _, rows in self._entries() for row in rows)

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        entries = self._entries()
        due, first = next(entries, None), 0
        for record in records:
            sentences = list(record.sentences)
            is_due = due and due[0] < first + len(sentences)
            while due and (at := due[0] - first) < len(sentences):
                sentences[at] = sentences[at].with_names(Span(*each) for each in due[1])
                due = next(entries, None)
            first += len(sentences)
            yield record.with_sentences(sentences) if is_due else record

    def _entries(self) -> Iterator[Any]:
        self._file.seek(0)
        return map(json.loads, self._file)


@dataclass
class RepairedTagger(Tagger):
    """Tags, and then repairs. The candidates are the tagger's own."""

    batch_tokens = WINDOW_TOKENS

    tagger: Tagger
    repairer: Repairer
    _notes: tuple[str, ...] = ()
    """The repairer's, on the text last tagged."""
    reads_documents = True

    def __post_init__(self) -> None:
        self.inner, self.hidden = self.tagger, self.tagger.hidden
        self.repairer = replace(self.repairer, rules={})  # its tagger's types are mapped already

    def tag_apart(self, documents: Sequence[Document], nbest: int) -> tuple[Document, ...]:
        tagged = self.tagger.tag(documents, nbest=max(LONGEST_LIST, nbest))
        return self.repairer.apply(tagged, per_document=True).documents

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        check_list_size(nbest)
        size: ListSize = max(LONGEST_LIST, nbest) if nbest != "auto" else nbest
        margins = self.tagger.margins if isinstance(self.tagger, Hmm) else ()
        tagged = self.tagger.tag(
            documents, nbest=LONGEST_LIST if margins and size == "auto" else size, progress=progress
        )
        result = self.repairer.apply(tagged, progress=progress)
        repaired, self._notes = sentences_of(result.documents), result.notes
        if nbest == "auto":
            return regroup((shorten_list(s, margins) for s in repaired), documents)
        kept = nbest if nbest > 1 else 0  # alone, the first would seem to be the repaired entities
        return regroup((replace(s, candidates=s.candidates[:kept]) for s in repaired), documents)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        (document,) = self.tag([Document(tuple(map(Sentence, sentences)))], nbest=n)
        return [Prediction(sentence.spans, sentence.candidates) for sentence in document.sentences]

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        repaired = self.tag_apart([Document((Sentence(each),)) for each in sentences], 1)
        return [Prediction(sentence.spans) for sentence in sentences_of(repaired)]

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return [*self.tagger.notes(documents), *self._notes]
