"""Choosing the writer for an output, and running it."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, check_folder
from nermend.formats.corpus import Corpus
from nermend.formats.documents import LONGEST_DOCUMENT
from nermend.formats.files import File, format_of
from nermend.formats.format import Format, Target, Writer
from nermend.formats.jsons.reading import read_json, tool_of
from nermend.formats.layers import Claim
from nermend.formats.losses import require_held, without
from nermend.formats.records import Content, Record
from nermend.formats.registry import COLUMNS, ENTRIES, TABLE, Entry, named, with_ending
from nermend.formats.rows.reading import find_shape, read_rows
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role
from nermend.formats.spool import Spool
from nermend.formats.tags import Spelling

_IN_PLACE = frozenset({Content.ADJACENT})
"""What can be dropped from a file without writing it anew."""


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
    """Whether it must be the corpus itself, but for the names that are changed."""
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
        entry = named(self.to) if self.to else COLUMNS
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

    def _writer(self, path: Path, file: File) -> tuple[Entry, Writer, bool]:
        """The format to write, its writer, and whether that edits the file that was read."""
        possible = [named(self.to)] if self.to else with_ending(path)
        is_asked = bool(self.to or (possible and format_of(path) != format_of(file.path)))
        own = self._own(file, exactly=is_asked) if self.may_edit else None
        if TABLE in possible and not self.to:  # a table keeps its kind of row
            is_table = self._own(file, exactly=False) is TABLE
            possible = [entry for entry in possible if (entry is TABLE) == is_table]
        if not self.to:  # an ending that only a reader knows better still names its writer
            possible = [
                e for e in possible if e is own or e.format.write or e.format.edit
            ] or possible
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

    def _own(self, file: File, *, exactly: bool) -> Entry:
        """One reader reads all rows, and one all JSON, so only a file's lines tell its kind."""
        source, entry = self.corpus.opened(file)
        with located(file.path, whole=True):
            if exactly and entry.format.read is read_rows:
                return named(find_shape(source).kind)
            if exactly and self.to and entry.format.read is read_json:
                return named(self.to) if self.to.lower() == tool_of(source) else entry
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
        with located(file.path if self.is_folder else self.corpus.path):
            first = list(islice(records, 1))
            is_prediction = self._is_prediction(file, first)
            fitted = self._fitted(chain(first, records), frozenset(Content) - held, holder)
            ahead = list(islice(fitted, LONGEST_DOCUMENT))
            has_documents = any(record.markers for record in ahead)
            keeps_records = self.corpus.role is Role.TEXT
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
        if self.corpus.role is not Role.ANY:
            return self.corpus.role in (Role.PREDICTION, Role.TEXT)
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
        unscored = dropped if self.corpus.role is Role.TEXT else {*dropped, Content.SCORES}
        lacking = refused - {Content.DOCUMENTS}  # a marker at the very start parts nothing
        for record in records:
            if lacking:
                require_held(record, lacking, holder)
            lacking = refused
            yield without(record, dropped if record.has_scores else unscored)
