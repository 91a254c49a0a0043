"""A file, a folder or standard input, streamed as records, with any types renamed."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from heapq import heappop, heappush
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from nermend.core import InputError, Sentence, Span
from nermend.core.display import counted
from nermend.core.errors import listed, locate_errors, quoted
from nermend.core.outputs import StrPath
from nermend.core.workers import HERE, Pool
from nermend.formats.answer_log import AnswerLog
from nermend.formats.files import File, refuse_unreadable
from nermend.formats.layers import Claim, Evidence, Layer
from nermend.formats.records import Record, Skipped
from nermend.formats.registry import ENTRIES, Registration, import_home, reader_of
from nermend.formats.roles import choose_layer
from nermend.formats.source import Choice, Detail, FileRole, GoldText, Irregular, Reading, Source
from nermend.formats.tags import MAX_DEPTH, Forms, Scheme, Spelling, TagReader, is_label, too_deep

if TYPE_CHECKING:
    from nermend.formats.batches import Batch

_IGNORED = None, "", "O"

_NOT_DATA = re.compile(
    r"(?i:[.~].*|__MACOSX|(readme|licen[cs]e|copying)(\.(txt|md|rst))?|thumbs\.db"
    r"|.*(\.(conf|dtd|ini|bak|cfg|py|sh|png|jpe?g|gif|svg)|~))|(NOTICE|ATTRIBUTION)(\.txt|\.md)?"
)
_NOT_LABELLED = re.compile(r"(?i).*\.md")
_NOT_TEXT = re.compile(r"(?i).*\.(pdf|docx?|xlsx?|ods|odt|pptx?|zip)")
_MODELS = frozenset(f"{kind}-weights.npz" for kind in ("hmm", "tagger", "repairer"))

SMALL_FILE = 2**18
"""In bytes."""
_MOST_NOTES = 5


class TypeMap:
    """Entities keep their boundaries, so two that touch stay two when their types merge."""

    def __init__(self, types: Mapping[str, str | None] | None) -> None:
        self._types = {old: None if new in _IGNORED else new for old, new in (types or {}).items()}
        self._met: set[str] = set()
        for new in self._types.values():
            if new is not None and not is_label(new):
                raise InputError(f"{quoted(new)} cannot be a type", "Give --map another")

    def label(self, old: str) -> str | None:
        """None if the type is ignored."""
        self._met.add(old)
        return self._types.get(old, old)

    def record(self, record: Record) -> Record:
        if not self._types:
            return record
        sentences = tuple(map(self.sentence, record.sentences))
        is_edited = record.is_edited or sentences != record.sentences
        return replace(record, sentences=sentences, is_edited=is_edited, tags=None)

    def sentence(self, sentence: Sentence) -> Sentence:
        if not (sentence.candidates or sentence.unplaced) and all(
            self.label(span.label) == span.label for span in sentence.names
        ):
            return sentence
        if sentence.unplaced:
            kept = (
                e._replace(label=new) for e in sentence.unplaced if (new := self.label(e.label))
            )
            sentence = replace(sentence, unplaced=tuple(dict.fromkeys(kept)))
        return sentence.with_revised(self._spans)

    def _spans(self, spans: Iterable[Span]) -> list[Span]:
        return [Span(s.start, s.end, new, s.score) for s in spans if (new := self.label(s.label))]


def unused_rule_notes(first: TypeMap, *others: TypeMap) -> list[str]:
    """For the maps of all that a command has read, which have the same rules."""
    met = first._met.union(*(each._met for each in others))
    if not (unused := [old for old in first._types if old not in met]):
        return []
    found = f"the types read are {listed(sorted(met), most=20)}" if met else "no entity was read"
    return [f"--map names {listed(list(map(quoted, unused)))}, which no entity has: {found}."]


class Listing(NamedTuple):
    folder: Path
    files: list[Path]
    passed_over: list[Path]

    def notes(self) -> list[str]:
        names = [str(path.relative_to(self.folder)) for path in self.passed_over]
        return [f"{self.folder}: passed over {listed(names, most=20)}."] if names else []


def list_folder(folder: Path, *, has_prose: bool = False) -> Listing:
    """Its files and those of its folders, in the order of their names, with 2 before 10.

    Links are followed, but no folder is read twice. ``has_prose`` says that plain text is wanted.
    """
    unwanted = _NOT_TEXT if has_prose else _NOT_LABELLED
    found, passed, met = list[Path](), list[Path](), set[str]()
    pending = deque([folder])
    while pending:
        for parent, folders, names in os.walk(pending.popleft(), onerror=refuse_unreadable):
            if (real := os.path.realpath(parent)) in met:
                passed.append(Path(parent))
                folders.clear()
                continue
            met.add(real)
            if _MODELS.intersection(names):
                cause = "this is a stored tagger or repairer, and not text"
                remedy = "Check the order of the arguments; a tagger may need --tagger before it"
                raise InputError(cause, remedy, parent)
            passed += (Path(parent, name) for name in folders if _NOT_DATA.fullmatch(name))
            folders[:] = sorted(name for name in folders if not _NOT_DATA.fullmatch(name))
            pending += (path for name in folders if (path := Path(parent, name)).is_symlink())
            taken = {name for each in names for name in _companions(each)}
            for name in (name for name in names if name not in taken):
                is_data = not (_NOT_DATA.fullmatch(name) or unwanted.fullmatch(name))
                (found if is_data else passed).append(Path(parent, name))
    files, others = (sorted(paths, key=partial(_order, folder)) for paths in (found, passed))
    if not files:
        only = f", only {listed([path.name for path in others])}" * bool(others)
        raise InputError(f"this directory holds no files to read{only}", "Check the path", folder)
    return Listing(folder, files, others)


def _companions(name: str) -> list[str]:
    """Those of a.apf.xml may be a.sgm or a.apf.sgm."""
    stems = {name.rsplit(".", cuts)[0] for cuts in (1, 2)}
    entries = (entry for entry in ENTRIES if name.lower().endswith(entry.endings))
    return [stem + ending for entry in entries for ending in entry.companions for stem in stems]


def _order(folder: Path, path: Path) -> tuple[list[str], Path]:
    """Endings count last, so that folders in two formats have one order."""
    stem = re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name)
    parts = *path.relative_to(folder).parent.parts, stem
    return [re.sub("[0-9]+", lambda number: number[0].zfill(20), part) for part in parts], path


class Corpus:
    """It can be read again and again.

    ``scheme`` is that of its tags; without it, ``usual`` wins where they fit several. ``strict``
    leaves out ill-formed entities. ``words`` gives the tokens of a file that holds only tags.
    ``keeps_repeats`` is for writing it back: a task that comes again then has its sentences too.
    ``gold_types`` gives the types that a language model's answers should have.
    """

    def __init__(
        self,
        place: StrPath | File,
        reading: Reading,
        role: FileRole = FileRole.GOLD,
        *,
        scheme: Scheme | str | None = None,
        usual: Scheme | None = None,
        strict: bool = False,
        words: GoldText | None = None,
        keeps_repeats: bool = False,
        gold_types: Callable[[], Collection[str]] = tuple,
    ) -> None:
        if unknown := reading.keys() - Reading.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.file = place if isinstance(place, File) else File(place)
        self.path, self.reading, self.role, self.strict = self.file.path, reading, role, strict
        self.is_folder = os.path.isdir(self.path)  # noqa: PTH112
        self.types = TypeMap(reading.get("map"))
        self.companions: set[Path] = set()
        """The other files that reading it has opened."""
        self.notes: list[str] = []
        """What its readers say that a person should know."""
        self.tags: dict[Path, TagReader] = {}
        """What the last whole reading found in each file; empty before there has been one."""
        self.choices: dict[Path, Choice] = {}
        """The layer that was read in each file whose format has layers."""
        self.answers = AnswerLog()
        """What the last whole reading found wrong in a language model's answers."""
        self._gold_types = cache(gold_types)
        self._scheme = Scheme(scheme.lower()) if scheme else None
        self._usual, self._words, self._keeps_repeats = usual, words, keeps_repeats

    def files(self) -> list[File]:
        return list(map(File, self._listing.files)) if self.is_folder else [self.file]

    @cached_property
    def _listing(self) -> Listing:
        return list_folder(self.path, has_prose=self.role is FileRole.TEXT)

    def opened(self, file: File, only: Scheme | None = None) -> tuple[Source, Registration]:
        """One of its files, and that file's format."""
        encoding = self.reading.get("encoding", "utf-8")
        tags = TagReader(self.reading.get("labels"), only)
        words = None if self.is_folder else self._words
        source = Source(file, self.reading, self.role, encoding, tags, words, self._gold_types)
        with locate_errors(file.path, whole=True):
            entry = reader_of(source)
            if self.role.holds_both and not entry.format.has_layers:
                choose_layer([Layer("entities", (None,), Evidence.CONTENT)], source)
        return replace(source, encoding=entry.format.encoding or encoding), entry

    def records(self) -> Iterator[Record]:
        """With all that writing them back needs."""
        return cast(Iterator[Record], self._read(self.scheme() if self.strict else None, None))

    def scan(self, detail: Detail, pool: Pool = HERE) -> Iterator["Batch | Record"]:
        """Batches as far as the file is large and regular, and records from there on."""
        return self._read(self.scheme() if self.strict else None, detail, pool)

    @property
    def is_large(self) -> bool:
        """Only then do arrays repay importing numpy."""
        if self.is_folder:
            return False
        return self.file.is_over(SMALL_FILE) or bool(self._words and self._words.is_large)

    def scheme(self) -> Scheme:
        """One for all its files. Unless it was given, this may have to read them."""
        if self._scheme:
            return self._scheme
        counts = (reader.forms.counts for reader in self._readers().values())
        return Forms(sum(counts, Forms().counts)).scheme(self._usual)

    def entity_types(self) -> frozenset[str]:
        found = set[str]()
        for part in self.scan(Detail.ENTITIES):
            if isinstance(part, Record):
                found.update(span.label for each in part.sentences for span in each.names)
            else:
                found.update(filter(None, part.entities.labels))
        return frozenset(found)

    def spelling(self, path: Path, scheme: Scheme | None = None) -> Spelling:
        """How one of its files writes tags, or would in another scheme."""
        return self._readers()[path].spelling(scheme or self.scheme())

    def layer_names(self) -> str | None:
        """What was read, if there was a choice."""
        names = dict.fromkeys(each.layer.name for each in self.choices.values() if each.others)
        return ", ".join(names) or None

    def layer_notes(self, side: str) -> list[str]:
        """What was read and what was not, unless there was nothing else that it could be."""
        for layer, others, doubts in self.choices.values():
            is_open = self.role.is_prediction and layer.claim is not Claim.PREDICTION
            traces = [e for e in doubts if e.evidence is Evidence.POSSIBLE and not e.is_empty]
            read = f"{self.path}: read {layer.shown} as the {side}"
            if unread := [*others, *traces * is_open]:
                return [f"{read}, not {listed([each.shown for each in unread], 'or')}."]
            if is_open and layer.claim is Claim.GOLD:
                return [f"{read}, though that name is usually the gold's."]
        return []

    def labels_for_model(self) -> Sequence[str] | None:
        """``labels`` is the file's if its tags are numbers, and otherwise a model's."""
        has_numbers = any(reader.has_numbers for reader in self._readers().values())
        return None if has_numbers else self.reading.get("labels")

    def ill_formed(self) -> tuple[int, Path, int]:
        """How many entities break the scheme, and the file and line of the first."""
        scheme = self.scheme()
        found = [(path, tags.forms.ill_formed(scheme)) for path, tags in self._readers().items()]
        path, first = next(((path, each) for path, each in found if each.names), found[0])
        return sum(each.names for _, each in found), path, first.first_line

    def _readers(self) -> dict[Path, TagReader]:
        for _ in () if self.tags else self._read(None, Detail.ENTITIES):
            pass
        return self.tags

    def _read(
        self, only: Scheme | None, detail: Detail | None, pool: Pool = HERE
    ) -> Iterator["Batch | Record"]:
        readers, notes, is_empty, skips = {}, list[str](), True, _Skips()
        answers = AnswerLog()
        for file in self.files():
            source, entry = self.opened(file, only)
            with locate_errors(file.path, whole=True):
                is_open = False
                for record in _parts(source, entry, detail if self.is_large else None, pool):
                    if source.choice:
                        self.choices[file.path] = source.choice
                    if not isinstance(record, Record):
                        is_empty = is_empty and not record.text.replace("\0", "").strip()
                        record.entities = record.entities.renamed(self.types.label)
                        yield record
                        continue
                    if record.skipped:
                        skips.add(record.skipped, file.path)
                        if not self._keeps_repeats:
                            record = record.passed_over()
                    is_empty = is_empty and not record.sentences
                    if self.is_folder:
                        markers = record.markers or int(bool(record.sentences) and not is_open)
                        is_open = is_open or markers > 0
                        record = replace(record, markers=markers, path=file.path)
                    record = self._prepared(record, source)
                    if record.answer:
                        answers.add(record, file.path, self._gold_types())
                    yield record
            readers[file.path] = source.tags
            self.companions.update(source.companions)
            notes += source.notes
        _require_one_layer(self.choices)
        answers.require_readable()
        if is_empty and skips.counts:
            reasons = listed([f"{count:,} {reason}" for reason, count in skips.counts.items()])
            cause = f"no task here has labels that count ({reasons})"
            raise InputError(cause, "Label some of them, or give another file", self.path)
        if is_empty:
            cause = f"the {'folder' if self.is_folder else 'file'} is empty: it has no tokens"
            raise InputError(cause, "Check the path", self.path)
        notes = [*(self._listing.notes() if self.is_folder else ()), *skips.notes(), *notes]
        more = [f"There are {len(notes) - _MOST_NOTES:,} more notes like these."]
        self.tags, self.notes = readers, notes[:_MOST_NOTES] + more * (len(notes) > _MOST_NOTES)
        self.answers = answers
        self.notes += answers.notes(self.path)

    def _prepared(self, record: Record, source: Source) -> Record:
        if not source.wants_entities:
            bare = (sentence.untagged() for sentence in record.sentences)
            has_names = any(s.spans or s.candidates for s in record.sentences)
            return record.with_sentences(bare) if has_names else record
        for sentence in record.sentences:
            if len(sentence.nested) >= MAX_DEPTH:
                _check_depth(sentence)
        return self.types.record(record)


def _parts(
    source: Source, entry: Registration, detail: Detail | None, pool: Pool
) -> Iterator["Batch | Record"]:
    """Where a scanner gives up, the full reader starts afresh, and passes over what was given."""
    done = 0
    if detail and entry.format.scanner:
        with suppress(Irregular, InputError):
            for part in import_home(entry.format.scanner)(source, detail, pool):
                done += 1 if isinstance(part, Record) else len(part)
                yield part
            return
        source.tags.reset()
    records = entry.format.read(source)
    for record in records if done else ():
        if not (done := done - bool(record.sentences or record.is_blank)):
            break
    yield from records


class _Skips:
    def __init__(self) -> None:
        self.counts, self._firsts = Counter[str](), dict[str, tuple[Path, int]]()

    def add(self, skipped: Skipped, path: Path) -> None:
        self.counts[skipped.reason] += 1
        self._firsts.setdefault(skipped.reason, (path, skipped.line))

    def notes(self) -> Iterator[str]:
        for reason, (path, line) in self._firsts.items():
            tasks = counted(self.counts[reason], "task")
            yield f"{path}: {tasks} {reason}, first on line {line}: passed over."


def _require_one_layer(choices: Mapping[Path, Choice]) -> None:
    """A file that lacks the prediction must not give its copy of the gold instead."""
    unread = {e.name: (path, c.layer) for path, c in choices.items() for e in c.others}
    for path, (layer, _, _) in choices.items():
        if layer.name in unread and not layer.is_positional:
            other, wanted = unread[layer.name]
            cause = f"this file has {layer.shown}, and lacks {wanted.shown}, which {other} has"
            raise InputError(cause, "Give every file of the folder the same layers", path)


def _check_depth(sentence: Sentence) -> None:
    ends: list[int] = []
    for span in sentence.names:
        while ends and ends[0] <= span.start:
            heappop(ends)
        heappush(ends, span.end)
        if len(ends) > MAX_DEPTH:
            raise too_deep(sentence.line_of(span.start))
