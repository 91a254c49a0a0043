"""From records to sentences and documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar, Unpack

from nermend.core import Document, Sentence
from nermend.core.documents import RUN_LENGTH
from nermend.core.outputs import StrPath
from nermend.core.workers import HERE, Pool
from nermend.formats.corpus import Corpus
from nermend.formats.records import Record
from nermend.formats.source import Detail, FileRole, Reading

if TYPE_CHECKING:
    from nermend.formats.batches import Batch

T = TypeVar("T")

LONGEST_DOCUMENT = 128 * RUN_LENGTH
"""In sentences. A longer stretch without a marker is cut into runs, to keep memory flat."""


class FileSentence(NamedTuple):
    """A sentence, and what its file says about it."""

    sentence: Sentence
    markers: int
    path: Path
    has_tokens: bool = True
    tags: Sequence[str] | None = None
    skipped: str = ""
    """Why its record is passed over, if it is. Its one token is then the record's whole text."""


def read(path: StrPath, **reading: Unpack[Reading]) -> tuple[Document, ...]:
    """Read a labelled file or folder, in any format: its gold or, without one, its prediction."""
    return read_corpus(Corpus(path, reading, FileRole.ANY))


def read_corpus(corpus: Corpus) -> tuple[Document, ...]:
    return tuple(documents_of(sentences_in(corpus)))


def sentences_in(
    corpus: Corpus, *, with_skipped: bool = False, pool: Pool = HERE
) -> Iterator[FileSentence]:
    return locate_sentences(
        corpus.scan(Detail.SENTENCES, pool), corpus.path, with_skipped=with_skipped
    )


def locate_sentences(
    records: Iterable["Batch | Record"], path: Path, *, with_skipped: bool = False
) -> Iterator[FileSentence]:
    markers = 0
    for record in records:
        if not isinstance(record, Record):
            rest = map(repeat, (path, *FileSentence._field_defaults.values()))
            rows = zip(record.sentences(), record.markers, *rest, strict=False)
            yield from map(tuple.__new__, repeat(FileSentence), rows)
            continue
        markers += record.markers
        if with_skipped and record.skipped:
            text, line, reason = record.skipped
            whole = Sentence((text,), line=line, on_one_line=True)
            yield FileSentence(whole, 0, record.path or path, skipped=reason)
        for sentence in record.sentences:
            yield FileSentence(
                sentence, markers, record.path or path, record.has_tokens, record.tags
            )
            markers = 0


def documents_of(sentences: Iterable[FileSentence]) -> Iterator[Document]:
    for group, is_run in group_documents(sentences, lambda each: each.markers):
        yield Document(tuple(each.sentence for each in group), is_run)


def retag_records(records: Iterable[Record], sentences: Iterator[Sentence]) -> Iterator[Record]:
    """The records, with another tagging of their sentences."""
    return (each.with_sentences(islice(sentences, len(each.sentences))) for each in records)


def group_documents(
    items: Iterable[T], opens: Callable[[T], object]
) -> Iterator[tuple[list[T], bool]]:
    """Documents as they are marked or, with True, runs where no marker divides the text."""
    group: list[T] = []
    is_divided = is_long = False
    for item in items:
        if group and opens(item):
            yield group, is_long
            group, is_divided, is_long = [], True, False
        elif len(group) == (RUN_LENGTH if is_long else LONGEST_DOCUMENT):
            yield from _runs(group)
            group, is_long = [], True
        group.append(item)
    yield from [(group, is_long)] if is_divided else _runs(group)


def _runs(items: list[T]) -> Iterator[tuple[list[T], bool]]:
    return ((items[at : at + RUN_LENGTH], True) for at in range(0, len(items), RUN_LENGTH))
