"""The ``text:`` tagger: any function of strings, such as an LLM, with its calls and their cache.

The cache has a heading, and then a line of JSON for each answer. Lines are only added, so an
interrupted write can spoil none but its own, which is passed over.
"""

import json
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.display import counted
from nermend.core.documents import Tokens, labels_of, regroup, without_entities
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import StrPath, check_files, write_files, writing
from nermend.core.progress import Advance
from nermend.formats.answer_log import AnswerLog
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, locate_sentences
from nermend.formats.records import Record
from nermend.languages.tokeniser import TOKEN
from nermend.taggers.base import ListSize, Lock, Prediction, SentenceError, Tagger, check_nbest
from nermend.taggers.entities import (
    Entities,
    find_misaligned,
    group_by_text,
    retokenize,
    with_entities,
    with_excerpts,
)
from nermend.taggers.function import users_code
from nermend.taggers.predictions import log_answers, read_prediction, require_readable, to_plain

if TYPE_CHECKING:
    from nermend.inputs.reading import Pair

_CACHE_VERSION = 1
_CACHE_KIND = "nermend answers"
_LONGEST_HEADING = 1000

ONE_PROCESS = "A text: tagger is called from one process, so that no call is repeated."
_BATCH = 16
"""The most texts in a call, and so the most answers that an interruption can lose."""
_REMEMBERED = 100_000
_CONTRACT = "Return a list with one item for each text: its entities, or the LLM's answer"


class TextTagger(Tagger):
    """A function from a list of strings to, for each, a list of entities or an LLM's answer."""

    def __init__(
        self,
        function: Callable[[list[str]], Any],
        name: str = "the function",
        source: Path | None = None,
    ) -> None:
        self.name, self.calls = name, Calls(function, name, source)
        self.types: Collection[str] = ()
        """Those that it is expected to give, which helps to read an LLM's answers."""

    def find_in_strings(self, texts: Sequence[str]) -> list[Entities]:
        self.calls.forget_oldest()
        return self._find_unless_blank(texts, silent)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        groups = list(group_by_text(map(Sentence, sentences)))
        found = zip(groups, self._find([text for text, _ in groups]), strict=True)
        return [Prediction(with_entities(group, each)[0].spans) for (_, group), each in found]

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        check_nbest(nbest)
        found = self._find_in(sentences_of(documents), progress)
        return regroup((s for each in found for s in with_entities(*each)), documents)

    def prepare(
        self, records: Iterable[Record], *, asks: bool = True, progress: Progress = silent
    ) -> list[Record]:
        """Records whose texts it will read whole.

        If it ``asks`` about them now, tokens that are ours are cut where its entities need that.
        """
        records = list(map(with_excerpts, records))
        if not asks:
            return records
        sentences = tuple(each for record in records for each in record.sentences)
        self._find_in(sentences, progress)
        require_readable(self.log([Document(sentences)]), self.name)
        for at, record in enumerate(records):
            if record.sentences and record.passage and not record.has_tokens:
                ((_, found),) = self._find_in(record.sentences)
                records[at] = retokenize(record, found)
        return records

    def log(self, tagged: Sequence[Document]) -> AnswerLog:
        """What was wrong with the LLM's answers, if those gave this output."""
        found = self._find_in(sentences_of(tagged))
        texts = ((group[0].line or at, group, each) for at, (group, each) in enumerate(found, 1))
        return log_answers(texts, self.name, self.types)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        found = self._find_in(sentences_of(documents))
        moved = [entity.text for each in found for entity in find_misaligned(*each)]
        return [*self.log(documents).notes(Path(self.name))] + [
            f"{counted(len(moved), 'name')} of {self.name} did not fit the file's tokens or "
            f"sentences, first {quoted(first)}: each takes in the whole of the tokens it touches."
            for first in moved[:1]
        ]

    def _find(self, texts: Sequence[str], progress: Progress = silent) -> list[Entities]:
        """Each text's entities, just as the function marks them."""
        answers = zip(texts, self.calls.answers(texts, progress), strict=True)
        return [read_prediction(text, answer, self.types) for text, answer in answers]

    def _find_in(
        self, sentences: Iterable[Sentence], progress: Progress = silent
    ) -> list[tuple[list[Sentence], Entities]]:
        groups = list(group_by_text(sentences))
        try:
            found = self._find_unless_blank([text for text, _ in groups], progress)
        except SentenceError as error:
            lines = [group[0].line for text, group in groups if TOKEN.search(text)]
            raise InputError(error.cause, error.remedy, line=lines[error.index]) from error
        return [(group, each) for (_, group), each in zip(groups, found, strict=True)]

    def _find_unless_blank(self, texts: Sequence[str], progress: Progress) -> list[Entities]:
        """An error's index counts only the texts that are asked about."""
        found = iter(self._find([text for text in texts if TOKEN.search(text)], progress))
        return [next(found) if TOKEN.search(text) else Entities() for text in texts]


def text_tagger_of(tagger: Tagger | None) -> TextTagger | None:
    """The function of strings that it is, or that it wraps."""
    while tagger is not None and not isinstance(tagger, TextTagger):
        tagger = tagger.inner
    return tagger


def expect_types(tagger: Tagger, gold: Sequence[Document]) -> None:
    """An LLM's answers are read by the gold's types, unless it has been told of others."""
    if (reader := text_tagger_of(tagger)) and not reader.types:
        reader.types = labels_of(gold)


def prepare_pair(tagger: Tagger, corpus: Corpus, pair: "Pair", *, asks: bool) -> "Pair":
    """``pair`` is the corpus and its text untagged. Only a tagger of strings needs more."""
    if not (reader := text_tagger_of(tagger)):
        return pair
    reader.types = reader.types or {*labels_of(pair.gold), *(corpus.reading.get("map") or ())}
    with locate_errors(corpus.path):
        records = reader.prepare(corpus.records(), asks=asks)
    gold = tuple(documents_of(locate_sentences(records, corpus.path)))
    return replace(pair, gold=gold, predicted=without_entities(gold))


def _log(message: str) -> None:
    logging.getLogger("nermend").info(message)


@dataclass(frozen=True, slots=True)
class _CallSettings:
    cache: Path | None = None
    announce: Callable[[str], None] = _log
    progress: Progress = silent


_settings = ContextVar("settings", default=_CallSettings())  # noqa: B039 (it is frozen)


@contextmanager
def call_settings(
    cache: StrPath | None, announce: Callable[[str], None] = _log, progress: Progress = silent
) -> Iterator[None]:
    """For each ``text:`` tagger that is opened meanwhile, by its name or inside a repairer."""
    given = _CallSettings(None if cache is None else Path(cache).absolute(), announce, progress)
    token = _settings.set(given)
    try:
        yield
    finally:
        _settings.reset(token)


class Calls:
    """Calls to a function that may cost money: announced, never twice, and kept as they go.

    ``source`` is the file of its module, if that is near.
    """

    def __init__(
        self, function: Callable[[list[str]], Any], name: str, source: Path | None
    ) -> None:
        self._function, self._name, self._settings = function, name, _settings.get()
        self._answers: dict[str, Any] = {}
        self._lock, self._size = Lock(), _BATCH
        if cache := self._settings.cache:
            self._size = 1  # a function that fails early loses little
            self._own = _CacheEntry(_cache_key(source, name, cache), _checksum(source), "", None)
            self._resume(cache)

    def answers(self, texts: Sequence[str], progress: Progress = silent) -> list[Any]:
        """What the function gives for each, as plain values."""
        progress = self._settings.progress if progress is silent else progress
        with self._lock:
            if new := [text for text in dict.fromkeys(texts) if text not in self._answers]:
                self.announce(f"will be asked about {counted(len(new), 'new text')}")
            rest, done, step = iter(new), 0, f"Asking {self._name}"
            while batch := list(islice(rest, self._size)):
                progress(step, done, len(new))
                self._ask(batch, texts)
                done, self._size = done + len(batch), min(_BATCH, 2 * self._size)
                progress(step, done, len(new))
            return [self._answers[text] for text in texts]

    def announce(self, what: str) -> None:
        self._settings.announce(f"{self._name} {what}.")

    def forget_oldest(self) -> None:
        """So that a service does not grow for ever. With a cache, every answer is remembered."""
        with self._lock:
            if not self._settings.cache and len(self._answers) > 2 * _REMEMBERED:
                self._answers = dict(list(self._answers.items())[-_REMEMBERED:])

    def _resume(self, cache: Path) -> None:
        kept = [each for each in _read_cache(cache) if each.tagger == self._own.tagger]
        self._answers = {each.text: each.answer for each in kept}
        if kept:
            self.announce(f"has {counted(len(self._answers), 'answer')} in {cache.name}")
        if any(each.source != self._own.source for each in kept):
            self._settings.announce(
                f"The file of {self._name} has changed since some of them. They are used all the "
                "same: if its prompt or model has changed, start a new cache."
            )

    def _ask(self, batch: list[str], texts: Sequence[str]) -> None:
        """The good answers are kept before a bad one is refused."""
        with users_code(self._name):
            given = self._function(list(batch))
            is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
            results = list(given) if is_list else []
        if len(results) != len(batch):
            kind = "None" if given is None else f"a {type(given).__name__}"
            what = counted(len(results), "item") if is_list else kind
            cause = f"{self._name} returned {what} for {counted(len(batch), 'text')}"
            raise SentenceError(cause, _CONTRACT, texts.index(batch[0]))
        good, faults = {}, []
        for text, result in zip(batch, results, strict=True):
            try:
                with users_code(self._name):
                    plain = to_plain(result)
                if not isinstance(plain, str):
                    read_prediction(text, plain)
                good[text] = plain
            except InputError as error:
                cause = f"{self._name} tagged {quoted(text)}, and {error.cause}"
                faults.append(SentenceError(cause, error.remedy, texts.index(text)))
        self._answers |= good
        if cache := self._settings.cache:  # None is no answer, so a later run asks again
            rows = [self._own._replace(text=t, answer=a) for t, a in good.items() if a is not None]
            _add_to_cache(cache, rows)
        if faults:
            raise faults[0]


def _cache_key(source: Path | None, name: str, cache: Path) -> str:
    """It stays the same if a project's folder is moved, and however the tagger's name is spelt."""
    target = name.removeprefix("text:")
    if source is None:
        return target
    with suppress(ValueError):  # on another drive
        source = Path(os.path.relpath(source.resolve(), cache.resolve().parent))
    return f"{source.as_posix()}:{target.rpartition(':')[2]}"


def _checksum(source: Path | None) -> str | None:
    return sha256(source.read_bytes()).hexdigest()[:16] if source and source.is_file() else None


class _CacheEntry(NamedTuple):
    tagger: str
    source: str | None
    """A checksum of the function's file when it gave this answer."""
    text: str
    answer: Any


def _read_cache(path: Path) -> Iterator[_CacheEntry]:
    """Start the file if there is none. One that holds anything else is refused."""
    check_files([path], [])
    heading = _encode_line({"kind": _CACHE_KIND, "format_version": _CACHE_VERSION})
    with writing(path):
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            write_files({path: heading})
        if not path.is_file():
            raise InputError("this is not a file", "Give --cache the name of a file", path)
        with path.open("rb") as lines:
            _check_heading(_parse_line(lines.readline(_LONGEST_HEADING)), path)
            for row in map(_parse_line, lines):
                if row.keys() == set(_CacheEntry._fields) and isinstance(row["text"], str):
                    yield _CacheEntry(**row)


def _add_to_cache(path: Path, answers: list[_CacheEntry]) -> None:
    with writing(path), path.open("a+b") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1))
        is_torn = stream.read(1) != b"\n"
        stream.write(b"\n" * is_torn + b"".join(_encode_line(each._asdict()) for each in answers))
        stream.flush()
        os.fsync(stream.fileno())


def _check_heading(heading: Mapping[str, Any], path: Path) -> None:
    if heading.get("kind") != _CACHE_KIND:
        raise InputError("this file is not a cache of answers", "Give --cache a new file", path)
    if (version := heading.get("format_version")) != _CACHE_VERSION:
        cause = f"this cache has format version {version}, and this nermend reads {_CACHE_VERSION}"
        raise InputError(cause, "Upgrade nermend, or give --cache a new file", path)


def _encode_line(row: Mapping[str, Any]) -> bytes:
    """Half a surrogate pair is written as JSON's own escape."""
    return json.dumps(row, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def _parse_line(line: bytes) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
