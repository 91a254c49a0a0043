"""Between formats and tag schemes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Unpack

from nermend.core import InputError
from nermend.core.documents import sizes_of
from nermend.core.outputs import StrPath
from nermend.core.workers import Pool, pool_of
from nermend.formats.corpus import Corpus, unused_rule_notes
from nermend.formats.files import format_of
from nermend.formats.records import Content, Record
from nermend.formats.registry import TEXT
from nermend.formats.source import Detail, FileRole, Reading
from nermend.formats.tags import Scheme

_SCHEMES = {
    ".conll": Scheme.BIO,
    ".bio": Scheme.BIO,
    ".iob2": Scheme.BIO,
    ".bioes": Scheme.BIOES,
    ".bmes": Scheme.BMES,
}


class Converted(NamedTuple):
    sizes: dict[str, int]
    """The sentences, tokens and entities that were read."""
    notes: tuple[str, ...]


def convert(
    source: StrPath,
    output: StrPath,
    *,
    to: str | None = None,
    scheme: Scheme | str | None = None,
    drop: Iterable[Content | str] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Converted:
    """Write a file again, in another format or tag scheme."""
    from nermend.formats.columns.writing import suits  # the writers are slow to import
    from nermend.formats.writing import Output, Spool, parse_contents

    corpus = Corpus(source, reading, FileRole.ANY, keeps_repeats=True)
    ending = format_of(Path(output))
    chosen = Scheme(scheme.lower()) if scheme else _SCHEMES.get(ending)
    with _advising_text(corpus):
        may_edit = ending == format_of(corpus.path) or suits(next(corpus.records()), ending)
    target = Output(output, corpus, to, chosen, parse_contents(drop), may_edit=may_edit)
    target.check([])
    sizes = sizes_of(())

    def counted(pool: Pool) -> Iterator[Record]:
        for part in corpus.records() if target.is_edit else corpus.scan(Detail.RECORDS, pool):
            for record in (part,) if isinstance(part, Record) else part.records():
                for sentence in () if record.skipped else record.sentences:
                    sizes["sentences"] += 1
                    sizes["tokens"] += len(sentence.tokens)
                    sizes["names"] += len(sentence.names)
                yield record

    with pool_of(jobs, scheduler) as pool, _advising_text(corpus), Spool(target.path) as spool:
        target.write(counted(pool), spool)
    notes = *corpus.layer_notes("entities"), *unused_rule_notes(corpus.types)
    return Converted(sizes, (*corpus.notes, *notes, *target.notes))


@contextmanager
def _advising_text(corpus: Corpus) -> Iterator[None]:
    """Labelled text is expected, so plain text fails as columns."""
    try:
        yield
    except InputError as error:
        if not _is_prose(corpus):
            raise
        remedy = f"{error.remedy}. If it is plain text, give --format text"
        raise InputError(error.cause, remedy, error.path, error.line) from error


def _is_prose(corpus: Corpus) -> bool:
    """Whether ``tag`` would take it for plain text."""
    if corpus.is_folder or corpus.reading.get("layout"):
        return False
    with suppress(InputError):
        return Corpus(corpus.file, corpus.reading, FileRole.TEXT).opened(corpus.file)[1] is TEXT
    return False
