"""Writing records: choosing the writer, refusing to lose content, and spooling the output."""

import codecs
import os
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Self

from nermend.core import InputError, Sentence
from nermend.core.display import counted, describe
from nermend.core.documents import batch_up
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import (
    StrPath,
    check_files,
    check_folder,
    scratch_file,
    write_files,
    writing,
)
from nermend.formats.columns.reading import find_shape, read_rows
from nermend.formats.corpus import Corpus
from nermend.formats.documents import LONGEST_DOCUMENT
from nermend.formats.files import File, encoding_for, format_of, is_zipped
from nermend.formats.json.reading import read_json, tool_of
from nermend.formats.layers import Claim
from nermend.formats.records import Content, Record, has_scores, has_twins
from nermend.formats.registry import COLUMNS, ENTRIES, TABLE, Registration, find_format, with_ending
from nermend.formats.source import FileRole, Format, OutputPiece, Reading, Target, Writer
from nermend.formats.tags import Scheme, Spelling

_ALL = "all"
_BLOCK = 2**20
_RUN = 2**16
_GZIP = 16 + zlib.MAX_WBITS
_IN_PLACE = frozenset({Content.ADJACENT})
"""What can be dropped from a file without writing it anew."""


def parse_contents(names: Iterable[Content | str]) -> frozenset[Content]:
    """What ``--drop`` names."""
    wanted = {names} if isinstance(names, str) else set(names)
    for name in wanted - {*Content, _ALL}:
        remedy = f"Choose from {', '.join(Content)} and {_ALL}"
        raise InputError(f"there is no {quoted(name)} to drop", remedy)
    return frozenset(Content if _ALL in wanted else map(Content, wanted))


def _require_held(record: Record, lacking: Collection[Content], holder: str) -> None:
    if found := _first_found(record, lacking):
        content, what, line = found
        change = "Choose another --scheme" if content is Content.ADJACENT else "Write .jsonl"
        remedy = "Add" if content is Content.OTHER else f"{change}, or add"
        cause = f"{holder} cannot hold {what}"
        raise InputError(cause, f"{remedy} --drop {content} to go without", record.path, line)


def _drop_content(record: Record, dropped: Collection[Content]) -> Record:
    for sentence in record.sentences:
        if _drop_from_sentence(sentence, dropped) is not sentence:
            kept = [_drop_from_sentence(each, dropped) for each in record.sentences]
            record = record.with_sentences(kept)
            break
    if record.columns and Content.COLUMNS in dropped:
        record = replace(record, columns={})
    if record.fields and Content.FIELDS in dropped:
        record = replace(record, fields={})
    if record.markers and Content.DOCUMENTS in dropped:
        record = replace(record, markers=0)
    return record


def _drop_from_sentence(sentence: Sentence, dropped: Collection[Content]) -> Sentence:
    if sentence.nested and Content.NESTED in dropped:
        sentence = replace(sentence, nested=())
    if sentence.candidates and Content.CANDIDATES in dropped:
        sentence = replace(sentence, candidates=())
    if sentence.spans and has_scores(sentence) and Content.SCORES in dropped:
        sentence = sentence.with_names(replace(span, score=None) for span in sentence.names)
    return sentence


def _first_found(
    record: Record, lacking: Collection[Content]
) -> tuple[Content, str, int | None] | None:
    for sentence in record.sentences:
        if sentence.nested and Content.NESTED in lacking:
            what = f"nested names, such as {describe(sentence, sentence.nested[:1])}"
            return Content.NESTED, what, sentence.line_of(sentence.nested[0].start)
        if Content.ADJACENT in lacking and has_twins(sentence):
            return Content.ADJACENT, "two names of one type side by side", sentence.line
        if len(sentence.candidates) > 1 and Content.CANDIDATES in lacking:
            return Content.CANDIDATES, "candidates", sentence.line
        if record.has_scores and Content.SCORES in lacking and has_scores(sentence):
            return Content.SCORES, "the score of each name", sentence.line
    if record.columns and Content.COLUMNS in lacking:
        return Content.COLUMNS, f"further columns ({', '.join(record.columns)})", record.line
    if record.fields and Content.FIELDS in lacking:
        return Content.FIELDS, f"fields or comments ({', '.join(record.fields)})", record.line
    if record.markers and Content.DOCUMENTS in lacking:
        return Content.DOCUMENTS, "document boundaries", record.line
    if record.other and Content.OTHER in lacking:
        return Content.OTHER, ", ".join(record.other), record.line
    return None


def _join_pieces(pieces: Iterable[OutputPiece]) -> Iterator[OutputPiece]:
    """The same, with runs of text in fewer pieces."""
    for kind, run in groupby(pieces, type):
        yield from map("".join, batch_up(run, len, _RUN)) if kind is str else run  # type: ignore[arg-type]  # noqa: B031


class Spool:
    """The files appear when its ``with`` block ends without an error."""

    def __init__(self, near: Path) -> None:
        self._near, self._file, self._end = near, scratch_file(near), 0
        self._parts: dict[Path, list[range]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with writing(self._near), self._file:
            if kind is None:
                write_files({path: self._contents(path) for path in self._parts})

    @property
    def paths(self) -> list[Path]:
        return list(self._parts)

    def has_same(self, path: Path) -> bool:
        """Whether the file at ``path`` already holds what would be written there."""
        with writing(path), path.open("rb") as old:
            is_same = all(old.read(len(new)) == new for new in self._contents(path))
            self._file.seek(self._end)
            return is_same and not old.read(1)

    def add(self, path: Path, pieces: Iterable[OutputPiece], encoding: str) -> None:
        new_encoder = codecs.getincrementalencoder(encoding)
        encoders = defaultdict[Path, codecs.IncrementalEncoder](new_encoder)
        self._append(path, b"")
        for piece in _join_pieces(pieces):
            owner, data = piece if isinstance(piece, tuple) else (path, piece)
            with encoding_for(owner, encoding):
                self._append(owner, encoders[owner].encode(data) if isinstance(data, str) else data)
        for owner, encoder in encoders.items():
            self._append(owner, encoder.encode("", final=True))

    def _append(self, path: Path, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError:
            with writing(path):  # which words the error, and is slow to enter for every piece
                raise
        parts, start = self._parts[path], self._end
        self._end += len(data)
        if parts and parts[-1].stop == start:
            start = parts.pop().start
        parts.append(range(start, self._end))

    def _contents(self, path: Path) -> Iterator[bytes]:
        zipper = zlib.compressobj(wbits=_GZIP) if is_zipped(path) else None
        for part in self._parts[path]:
            for start in part[::_BLOCK]:
                self._file.seek(start)
                block = self._file.read(min(_BLOCK, part.stop - start))
                yield zipper.compress(block) if zipper else block
        yield zipper.flush() if zipper else b""


@dataclass(frozen=True, slots=True)
class Output:
    """A file for the records of a corpus or, for a folder, a folder like it."""

    name: StrPath
    corpus: Corpus
    to: str | None = None
    """The format, if its name does not decide."""
    scheme: Scheme | None = None
    """Without it, an edited file keeps its own, and a new one has BIO."""
    drop: frozenset[Content] = frozenset()
    spare: frozenset[Content] = frozenset()
    """What is kept if the format holds it, and otherwise not missed."""
    may_edit: bool = True
    is_sparing: bool = False
    """Whether it must be the corpus itself, but for the entities that are changed."""
    notes: list[str] = field(default_factory=list)
    """What a person should know about what was written."""

    @property
    def path(self) -> Path:
        return Path(self.name)

    @property
    def is_folder(self) -> bool:
        is_named_so = os.fspath(self.name).endswith(("/", os.sep)) or not self.path.suffix
        return self.corpus.is_folder and (is_named_so or os.path.isdir(self.path))  # noqa: PTH112

    def check(
        self, inputs: Iterable[StrPath | None], others: Iterable[StrPath | None] = ()
    ) -> None:
        """Refuse what can be refused before any work is done. ``others`` are further outputs."""
        linked = (file.path for file in self.corpus.files() if self.corpus.is_folder)
        inputs = [self.corpus.path, *linked, *inputs]
        if self.is_folder:
            paths = (path for file in self.corpus.files() for path in self._names(file))
            check_folder(self.path, (path.relative_to(self.path) for path in paths), inputs)
            check_files(others, [*inputs, self.path])
        else:
            check_files([self.name, *others], inputs)
            self._writer(self.path, self.corpus.files()[0])

    def format(self) -> Format:
        file = self.corpus.files()[0]
        path = self._place(file) if self.is_folder else self.path
        return self._writer(path, file)[0].format

    @property
    def is_edit(self) -> bool:
        """Whether it may keep the input's own lines, so that its records must have those."""
        return self.corpus.is_folder or self._writer(self.path, self.corpus.file)[2]

    def write(self, records: Iterable[Record], spool: Spool) -> None:
        files = {file.path: file for file in self.corpus.files()}
        if self.is_folder:
            for path, own in groupby(records, lambda record: record.path or self.corpus.path):
                self._write(own, files[path], self._place(files[path]), spool)
        else:
            self._write(records, next(iter(files.values())), self.path, spool)
            check_files(spool.paths, [self.corpus.path, *self.corpus.companions])

    def _place(self, file: File) -> Path:
        """Where a folder's file goes."""
        path = self.path / file.path.relative_to(self.corpus.path)
        if self.to is None and self.may_edit:
            return path
        entry = find_format(self.to) if self.to else COLUMNS
        if not self.to and self._own(file, exactly=False) is TABLE:
            return path
        if entry in with_ending(path):
            return path
        ending = entry.endings[0] if entry.endings else f".{entry.name}"
        is_known = with_ending(path) or format_of(path) == ".txt"
        return path.with_suffix(ending) if is_known else path.with_name(path.name + ending)

    def _names(self, file: File) -> list[Path]:
        path = self._place(file)
        return [path, *(path.with_suffix(end) for e in with_ending(path) for end in e.companions)]

    def _writer(self, path: Path, file: File) -> tuple[Registration, Writer, bool]:
        """The format to write, its writer, and whether that edits the file that was read."""
        possible = [find_format(self.to)] if self.to else with_ending(path)
        is_asked = bool(self.to or (possible and format_of(path) != format_of(file.path)))
        own = self._own(file, exactly=is_asked) if self.may_edit else None
        if TABLE in possible and not self.to:  # a table keeps its kind of row
            is_table = self._own(file, exactly=False) is TABLE
            possible = [entry for entry in possible if (entry is TABLE) == is_table]
        if not self.to:  # an ending that only a reader knows better still names its writer
            able = [e for e in possible if e is own or e.format.write or e.format.edit]
            possible = able or possible
        if not possible and with_ending(file.path):
            possible = [COLUMNS]  # from a.jsonl to b.txt; but a.txt to b.txt keeps its format
        is_whole = self.is_folder or not self.corpus.is_folder
        if own and (own in possible or not possible):
            if own.format.edit and is_whole and self.drop <= _IN_PLACE:
                return own, own.format.edit, True
            possible = possible and [own, *possible]
        if self.is_sparing and own:
            if not own.format.edit:
                cause = f"nermend reads the format {own.name}, but cannot change a file of it"
                raise InputError(cause, "Convert it to a .jsonl file, and give that", file.path)
            remedy = f"Give it the ending of {file.path.name}" if is_whole else "Name a folder"
            raise InputError("the output must be in the format of the input", remedy, path)
        for entry in possible or [COLUMNS]:
            if entry.format.write:
                return entry, entry.format.write, False
        choices = ", ".join(entry.name for entry in ENTRIES if entry.format.write)
        cause = f"nermend cannot write a new file in the format {possible[0].name}"
        raise InputError(cause, f"Choose one of {choices}", path)

    def _own(self, file: File, *, exactly: bool) -> Registration:
        """One reader reads all rows, and one all JSON, so only a file's lines tell its kind."""
        source, entry = self.corpus.opened(file)
        with locate_errors(file.path, whole=True):
            if exactly and entry.format.read is read_rows:
                return find_format(find_shape(source).kind)
            if exactly and self.to and entry.format.read is read_json:
                return find_format(self.to) if self.to.lower() == tool_of(source) else entry
        return entry

    def _write(self, records: Iterable[Record], file: File, path: Path, spool: Spool) -> None:
        entry, writer, is_edit = self._writer(path, file)
        if is_edit:
            records = iter(records)
            spelling = self.corpus.spelling(file.path, self.scheme)
            held, has_tags = frozenset(Content), self.corpus.tags[file.path].is_used
            if self.scheme and has_tags:
                spelling = replace(spelling, labels=None)
                records = (replace(each, is_edited=True) for each in records)
        else:
            records = map(Record.passed_over, records)
            if entry.format.read is read_rows:
                records = self._without_blanks(records, path)
            spelling = Spelling(self.scheme or Scheme.BIO)
            held, has_tags = entry.format.holds | {Content.ADJACENT}, entry.format.has_tags
        holder = f"the format {entry.name}"
        if has_tags and spelling.scheme is Scheme.IO:
            held, holder = held - {Content.ADJACENT}, f"{holder} with IO tags"
        with locate_errors(file.path if self.is_folder else self.corpus.path):
            first = list(islice(records, 1))
            is_prediction = self._is_prediction(file, first)
            fitted = self._fitted(chain(first, records), frozenset(Content) - held, holder)
            ahead = list(islice(fitted, LONGEST_DOCUMENT))
            has_documents = any(record.markers for record in ahead)
            keeps_records = self.corpus.role is FileRole.TEXT
            target = Target(path, spelling, has_documents, is_prediction, keeps_records)
            target = replace(target, is_sparing=self.is_sparing)
            encoding = entry.format.encoding or self.corpus.reading.get("encoding", "utf-8")
            known = len(spool.paths)
            spool.add(path, writer(chain(iter(ahead), fitted), target), encoding)
        for companion in spool.paths[known + 1 :]:
            self._require_replaceable(companion, path, spool)

    def _without_blanks(self, records: Iterable[Record], path: Path) -> Iterator[Record]:
        """The fields of a record with no rows would pass for those of the next."""
        count = 0
        for record in records:
            count += record.is_blank
            yield replace(record, fields={}) if record.is_blank else record
        if count:
            lost = counted(count, "empty record")
            self.notes.append(f"{path}: its format has no place for {lost}; a .jsonl file has.")

    def _is_prediction(self, file: File, first: Sequence[Record]) -> bool:
        if self.corpus.role is not FileRole.ANY:
            return self.corpus.role in (FileRole.PREDICTION, FileRole.TEXT)
        choice = self.corpus.choices.get(file.path)
        is_ranked = any(sentence.candidates for record in first for sentence in record.sentences)
        return is_ranked or bool(choice and choice.layer.claim is Claim.PREDICTION)

    def _require_replaceable(self, text: Path, named: Path, spool: Spool) -> None:
        """The user named only ``named``, so another ``text`` must be the one that it annotates."""
        if not text.exists() or spool.has_same(text):
            return
        with suppress(InputError):
            old = Corpus(named, Reading(encoding=self.corpus.reading.get("encoding", "utf-8")))
            if sum(len(record.names) for record in old.records()):
                return
        cause = f"writing {named.name} would also replace this file, which holds another text"
        raise InputError(cause, "Give the output another name, or move this file", text)

    def _fitted(
        self, records: Iterable[Record], lacking: Collection[Content], holder: str
    ) -> Iterator[Record]:
        refused, dropped = {*lacking} - self.drop - self.spare, {*lacking, *self.drop}
        if Content.OTHER in self.drop:  # it covers the scores that the output has no place for
            refused.discard(Content.SCORES)
        # Repair scores what it changes, but only a tagger brings scores to a file that had none.
        unscored = dropped if self.corpus.role is FileRole.TEXT else {*dropped, Content.SCORES}
        lacking = refused - {Content.DOCUMENTS}  # a marker at the very start parts nothing
        for record in records:
            if lacking:
                _require_held(record, lacking, holder)
            lacking = refused
            yield _drop_content(record, dropped if record.has_scores else unscored)
