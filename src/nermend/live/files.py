"""Tagging files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import tee
from typing import Any, NamedTuple, Unpack

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import batches, longest_list, regrouped, sizes_of, token_count
from nermend.core.workers import pool_of
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, placed, refilled
from nermend.formats.records import Content, Record
from nermend.formats.source import Reading, Role
from nermend.formats.spool import Spool
from nermend.formats.writing import Output
from nermend.live.opening import load_tagger, source_of
from nermend.scoring import Pair, score
from nermend.scoring.pairs import gold_pair
from nermend.scoring.sides import type_notes
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size


class _Batch(NamedTuple):
    documents: tuple[Document, ...]
    notes: Sequence[str]


@dataclass(slots=True)
class Tagged:
    sizes: Counter[str] = field(default_factory=Counter)
    """The sentences, tokens and names that were written."""
    longest_list: int = 0
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**self.sizes, "longest_list": self.longest_list}

    def _counting(self, results: Iterable[_Batch]) -> Iterator[Sentence]:
        for documents, notes in results:
            self.sizes.update(sizes_of(documents))
            self.longest_list = max(self.longest_list, longest_list(documents))
            self.notes = self.notes or tuple(notes)
            yield from sentences_of(documents)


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
    """Tag a file in any format, or plain text. Its labels are ignored: ``labels`` is the model's."""
    corpus, labels, tagged = Corpus(text, reading, Role.TEXT), reading.get("labels"), Tagged()
    target = Output(output, corpus, to, spare=frozenset(Content), may_edit=False)
    target.check([source_of(tagger)])
    check_list_size(nbest)
    if nbest != 1 and not target.holds(Content.CANDIDATES):
        cause = "this format cannot hold candidates"
        raise InputError(cause, "End the output's name in .jsonl, or leave out --nbest", output)
    next(corpus.records())  # a bad file is refused before a large model is opened
    opened = _opened(tagger, exact, labels)

    def advance(step: str, done: int, total: int) -> None:
        progress(step, tagged.sizes["sentences"] + done, tagged.sizes["sentences"] + total)

    with pool_of(jobs, scheduler) as pool, Spool(target.path) as spool:
        setup = partial(_job, tagger, exact, labels, nbest, silent)
        if pool.executor is None:
            setup = partial(_job, opened, exact, labels, nbest, advance)
        ahead, records = tee(map(_words_alone, corpus.records()))
        parts = batches(documents_of(placed(ahead, corpus.path)), token_count, opened.batch_tokens)
        target.write(refilled(records, tagged._counting(pool.map(setup, parts))), spool)
    if nbest != 1 and not tagged.longest_list:
        tagged.notes += ("This tagger gives no candidates, so the file has its names alone.",)
    tagged.notes = (*corpus.notes, *tagged.notes)
    return tagged


def tagged_pair(
    gold: StrPath,
    tagger: StrPath | Tagger,
    *,
    nbest: ListSize = 30,
    strict: bool = False,
    exact: bool = False,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Pair:
    """Read a labelled file, and tag its text. ``labels`` is the gold's if its tags are numbers."""
    check_list_size(nbest)
    corpus = Corpus(gold, reading, strict=strict)
    pair = gold_pair(corpus)
    has_numbers = any(reader.has_numbers for reader in corpus.tags.values())
    tagger = _opened(tagger, exact, None if has_numbers else reading.get("labels"))
    with located(corpus.path):
        predicted = tagger.tag(pair.predicted, nbest=nbest, progress=progress)
    notes = tagger.notes(predicted)
    predicted = regrouped(map(corpus.types.sentence, sentences_of(predicted)), predicted)
    notes += type_notes(score(pair.gold, predicted).by_type, corpus.path)
    return replace(pair, predicted=predicted, notes=(*pair.notes, *notes))


def _job(
    tagger: StrPath | Tagger,
    exact: bool,
    labels: Sequence[str] | None,
    nbest: ListSize,
    progress: Progress,
) -> Callable[[Sequence[Document]], _Batch]:
    opened = _opened(tagger, exact, labels)

    def job(documents: Sequence[Document]) -> _Batch:
        tagged = opened.tag(documents, nbest=nbest, progress=progress)
        return _Batch(tagged, opened.notes(tagged))

    return job


def _words_alone(record: Record) -> Record:
    """Other columns and fields may hold the labels, which are ignored."""
    return replace(record, columns={}, fields={}, raw=None)


def _opened(tagger: StrPath | Tagger, exact: bool, labels: Sequence[str] | None) -> Tagger:
    return tagger if isinstance(tagger, Tagger) else load_tagger(tagger, exact=exact, labels=labels)
