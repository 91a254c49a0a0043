"""Opening any tagger by name, and tagging a file with it."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.documents import batch_up, longest_list, sizes_of, token_count
from nermend.core.errors import listed, locate_errors, quoted
from nermend.core.outputs import StrPath
from nermend.core.workers import pool_of
from nermend.formats.answer_log import AnswerLog
from nermend.formats.columns.reading import Group, read_rows
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, locate_sentences, retag_records
from nermend.formats.json.reading import Raw
from nermend.formats.records import Content, Record, has_scores
from nermend.formats.source import FileRole, Reading
from nermend.formats.text_tables import TABLE, row_of
from nermend.formats.writing import Output, Spool
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size
from nermend.taggers.loading import holds_repairer, open_tagger, source_of
from nermend.taggers.text import ONE_PROCESS, text_tagger_of


class _Batch(NamedTuple):
    documents: tuple[Document, ...]
    notes: Sequence[str]
    answers: AnswerLog | None


@dataclass(slots=True)
class Tagged:
    sizes: Counter[str] = field(default_factory=Counter)
    """The sentences, tokens and entities that were written."""
    longest_list: int = 0
    has_scores: bool = False
    notes: tuple[str, ...] = ()
    answers: AnswerLog | None = None
    """What was wrong with a ``text:`` tagger's answers."""

    def to_dict(self) -> dict[str, Any]:
        answers = self.answers.to_dict() if self.answers else {}
        return {**self.sizes, "longest_list": self.longest_list, **answers}

    def _count(self, results: Iterable[_Batch]) -> Iterator[Sentence]:
        for documents, notes, answers in results:
            self.answers = answers  # such a tagger has only one batch
            self.sizes.update(sizes_of(documents))
            self.longest_list = max(self.longest_list, longest_list(documents))
            self.has_scores = self.has_scores or any(map(has_scores, sentences_of(documents)))
            self.notes = self.notes or tuple(notes)
            yield from sentences_of(documents)


def load_tagger(
    name: StrPath, *, exact: bool = False, labels: Sequence[str] | None = None
) -> Tagger:
    """Open a stored tagger, ``hf:MODEL``, ``spacy:PIPELINE``, or a ``text:`` or ``py:`` function.

    ``masked:`` before a transformer's name hides each word as it is tagged. ``exact`` turns off a
    transformer's reduced precision, and ``labels`` names the outputs of an ``hf:`` model.
    """
    if labels is not None or not holds_repairer(os.fspath(name)):
        return open_tagger(name, exact=exact, labels=labels)
    from nermend.repair import load
    from nermend.repair.applying import RepairedTagger

    repairer = load(name, exact=exact)
    if not repairer.tagger:
        cause = "this repairer holds no tagger, as it was not fitted with --system or --tagger"
        raise InputError(cause, "Give it a tagger's output with nermend repair apply", Path(name))
    return RepairedTagger(repairer.tagger, repairer)


def ensure_tagger(tagger: StrPath | Tagger, exact: bool, labels: Sequence[str] | None) -> Tagger:
    return tagger if isinstance(tagger, Tagger) else load_tagger(tagger, exact=exact, labels=labels)


def tag_file(
    tagger: StrPath | Tagger,
    text: StrPath,
    output: StrPath,
    *,
    nbest: ListSize = 1,
    to: str | None = None,
    exact: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Tagged:
    """Tag plain text, or any format. Its own labels are ignored: ``labels`` is the model's."""
    corpus, labels, tagged = Corpus(text, reading, FileRole.TEXT), reading.get("labels"), Tagged()
    target = Output(output, corpus, to, spare=frozenset(Content), may_edit=False)
    target.check([source_of(tagger)])
    check_list_size(nbest)
    if nbest != 1 and Content.CANDIDATES not in target.format().holds:
        cause = "this format cannot hold candidates"
        raise InputError(cause, "End the output's name in .jsonl, or leave out --nbest", output)
    next(corpus.records())  # a bad file is refused before a large model is opened
    live, lost, old = ensure_tagger(tagger, exact, labels), dict[str, None](), dict[str, None]()

    def advance(step: str, done: int, total: int) -> None:
        progress(step, tagged.sizes["sentences"] + done, tagged.sizes["sentences"] + total)

    given: Iterable[Record] = _carry_fields(corpus, target, lost, old)
    size, serial = live.batch_tokens, list[str]()
    if reader := text_tagger_of(live):  # one process and one batch, so that no text is asked twice
        serial = [ONE_PROCESS] * (jobs != 1 or scheduler is not None)
        with locate_errors(corpus.path):
            given = reader.prepare(given, progress=progress)
        size, jobs, scheduler = sys.maxsize, 1, None
    with pool_of(jobs, scheduler) as pool, Spool(target.path) as spool:
        setup = partial(_make_job, tagger, exact, labels, nbest, silent)
        if pool.executor is None:
            setup = partial(_make_job, live, exact, labels, nbest, advance)
        ahead, records = tee(given)
        parts = batch_up(documents_of(locate_sentences(ahead, corpus.path)), token_count, size)
        target.write(retag_records(records, tagged._count(pool.map(setup, parts))), spool)
    if nbest != 1 and not tagged.longest_list:
        tagged.notes += ("This tagger gives no candidates, so the file has its names alone.",)
    if tagged.has_scores and Content.SCORES not in target.format().holds:
        tagged.notes += ("The output's format has no place for the scores; a .jsonl file has.",)
    if old:
        tagged.notes += (f"The input's own labels are not in the output: {listed(list(old))}.",)
    if lost:
        fields = listed(list(map(quoted, lost)))
        tagged.notes += (f"The output's format has no place for {fields}; a .jsonl file has.",)
    tagged.notes = (*corpus.notes, *tagged.notes, *target.notes, *serial)
    return tagged


def _make_job(
    tagger: StrPath | Tagger,
    exact: bool,
    labels: Sequence[str] | None,
    nbest: ListSize,
    progress: Progress,
) -> Callable[[Sequence[Document]], _Batch]:
    live = ensure_tagger(tagger, exact, labels)
    reader = text_tagger_of(live)

    def job(documents: Sequence[Document]) -> _Batch:
        tagged = live.tag(documents, nbest=nbest, progress=progress)
        return _Batch(tagged, live.notes(tagged), reader.log(tagged) if reader else None)

    return job


def _carry_fields(
    corpus: Corpus, target: Output, lost: dict[str, None], old: dict[str, None]
) -> Iterator[Record]:
    """The records with what joins them to the input.

    ``lost`` gets the fields that cannot go, and ``old`` the labels that no new ones replace.
    """
    entry = target.format()
    is_rows, holds_fields = entry.read is read_rows, Content.FIELDS in entry.holds
    for record in corpus.records():
        if is_rows or isinstance(record.raw, Group):  # any column of a row may be a label
            record = replace(record, columns={})
        if isinstance(record.raw, Raw) and not (entry is TABLE and row_of(record)):
            old |= dict.fromkeys(record.other)
        if not holds_fields:
            lost |= dict.fromkeys(islice(record.fields, max(0, 100 - len(lost))))
        elif record.path and record.passage and not (target.is_folder or is_rows):
            file = record.path.relative_to(corpus.path).as_posix()
            record = replace(record, fields={"file": file, **record.fields})
        yield record if record.sentences or record.is_blank else replace(record, fields={})
