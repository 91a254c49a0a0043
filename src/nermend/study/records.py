"""What a study stores: its key, and people's answers. Each file has a format version."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import accumulate
from pathlib import Path
from typing import ClassVar, TypeVar
from unicodedata import normalize

import msgspec
from msgspec import Struct

from nermend.analysis.error_table import UNTAGGED
from nermend.core import Document, InputError, sentences_of
from nermend.core.display import counted
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import StrPath
from nermend.formats.corpus import list_folder
from nermend.formats.files import format_of, read_text
from nermend.inputs.alignment import character_edges, visible_characters
from nermend.scoring import Level

_FORMAT_VERSION = 1
KEY_FILE = "key.json"
_AGAIN = "Give the file as the page downloaded it"


class Shown(StrEnum):
    CONTEXT = "context"
    WORD = "word"


class Item(Struct, frozen=True):
    """A word or an entity that people are asked about."""

    word: str
    context: str
    line: int | None
    start: int
    """In the characters of the whole text, less white space, so that tokenisation is no matter."""
    end: int
    gold: str
    tagger: str | None
    """None where the tagger has an entity with other boundaries."""


class Page(Struct, frozen=True):
    questions: tuple[int | None, ...]
    """Places in the key's items, one of them twice. None is the item from the instructions."""
    expected: str
    """The label that the instructions give that item."""


class _Stored(Struct, frozen=True, kw_only=True, tag_field="format"):
    noun: ClassVar[str]
    format_version: int = _FORMAT_VERSION


class StudyKey(_Stored, frozen=True, tag="nermend-study-key"):
    noun = "a study's key"
    study: str
    shown: Shown
    level: Level
    labels: tuple[str, ...]
    tagger: str
    items: tuple[Item, ...]
    pages: tuple[Page, ...]

    def __post_init__(self) -> None:
        for page in self.pages:
            asked = [at for at in page.questions if at is not None]
            if not all(0 <= at < len(self.items) for at in asked):
                raise ValueError("a page asks about an item that is not there")
            if not len(page.questions) == len(asked) + 1 == len(set(asked)) + 2:
                raise ValueError("a page lacks its two checks")
        if UNTAGGED not in self.labels:
            raise ValueError(f"{UNTAGGED} is not among the labels")


class Answer(Struct, frozen=True):
    labels: frozenset[str]
    reason: str = ""


class AnswerSheet(_Stored, frozen=True, tag="nermend-study-answers"):
    """One person's answers to one page, which counts from 1."""

    noun = "a file of answers"
    study: str
    page: int
    person: str
    answers: tuple[Answer, ...]


class _Header(Struct):
    format: str
    format_version: int


_S = TypeVar("_S", StudyKey, AnswerSheet)


def dump_key(key: StudyKey) -> bytes:
    text = json.dumps(msgspec.to_builtins(key), ensure_ascii=False, indent=1)
    return f"{text}\n".encode("utf-8", "backslashreplace")  # a lone surrogate as JSON spells it


def load_stored(kind: type[_S], path: Path, remedy: str) -> _S:
    try:
        data = json.loads(read_text(path, "utf-8-sig"))
        header = msgspec.convert(data, _Header)
        if header.format_version > _FORMAT_VERSION:
            raise InputError(
                f"this has format version {header.format_version}, "
                f"and this release reads up to version {_FORMAT_VERSION}",
                "Upgrade nermend",
                path,
            )
        return msgspec.convert(data, kind)
    except InputError as error:
        if error.line is None:
            raise
        raise InputError(error.cause, remedy, path, error.line) from error  # no --encoding here
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else None
        raise InputError(f"this is not {kind.noun} ({error})", remedy, path, line) from error


def read_sheets(key: StudyKey, places: Iterable[StrPath]) -> list[AnswerSheet]:
    """From files, and from the JSON files of folders. A file sent twice counts once."""
    found: dict[tuple[str, int], tuple[Path, AnswerSheet]] = {}
    for path in _list_answer_files(places):
        sheet = load_stored(AnswerSheet, path, _AGAIN)
        with locate_errors(path, whole=True):
            _check_sheet(key, sheet)
        other, kept = found.setdefault((normalise_person(sheet.person), sheet.page), (path, sheet))
        if kept.answers != sheet.answers:
            raise InputError(
                f"{quoted(sheet.person)} answered page {sheet.page} differently in {other}",
                'Remove one of the two or, if they are two people, change one\'s "person"',
                path,
            )
    return [sheet for _, sheet in found.values()]


def normalise_person(person: str) -> str:
    """A person's name is typed afresh on each page."""
    return " ".join(normalize("NFKC", person).casefold().split())


def _list_answer_files(places: Iterable[StrPath]) -> Iterator[Path]:
    for place in map(Path, places):
        if not place.is_dir():
            yield place
        elif found := [
            p for p in list_folder(place).files if format_of(p) == ".json" and p.name != KEY_FILE
        ]:
            yield from found
        else:
            raise InputError("this folder holds no answers", "Put the .json files in it", place)


def _check_sheet(key: StudyKey, sheet: AnswerSheet) -> None:
    if sheet.study != key.study:
        cause = f"these answers are to study {quoted(sheet.study)}, not to {quoted(key.study)}"
        raise InputError(cause, "Score them with the folder that their page came from")
    if not 1 <= sheet.page <= len(key.pages):
        raise InputError(f"the study has no page {sheet.page}", _AGAIN)
    if not normalise_person(sheet.person):
        raise InputError("the person has no name", _AGAIN)
    if len(sheet.answers) != (asked := len(key.pages[sheet.page - 1].questions)):
        given = counted(len(sheet.answers), "answer")
        raise InputError(f"this has {given}, but page {sheet.page} has {asked} items", _AGAIN)
    for number, answer in enumerate(sheet.answers, 1):
        if not answer.labels:
            raise InputError(f"item {number} has no label", _AGAIN)
        if unknown := answer.labels.difference(key.labels):
            cause = f"item {number} has {quoted(min(unknown))}, which the study does not offer"
            raise InputError(cause, _AGAIN)


class LabelsByOffset:
    """What a tagging says of an item, however the text is cut into tokens.

    Offsets count the characters of the whole text, less white space.
    """

    def __init__(self, documents: Sequence[Document]) -> None:
        self._sentences = list(sentences_of(documents))
        texts = [visible_characters("".join(sentence.tokens)) for sentence in self._sentences]
        self.text, self._starts = "".join(texts), [0, *accumulate(map(len, texts))]

    def offsets(self, index: int) -> list[int]:
        """Where each token of a sentence starts, and where the last one ends."""
        return character_edges(self._sentences[index].tokens, self._starts[index])

    def label(self, start: int, end: int, level: Level, gold: str) -> str | None:
        """None for an entity with other boundaries. Of several nested ones, ``gold`` wins."""
        labels, is_touched = [], False
        for index in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)):
            sentence, offsets = self._sentences[index], self.offsets(index)
            for span in sentence.names if level is Level.NAME else sentence.spans:
                left, right = offsets[span.start], offsets[span.end]
                is_touched |= left < end and start < right
                is_inside = level is Level.TOKEN and left <= start and end <= right
                if is_inside or (left, right) == (start, end):
                    labels.append(span.label)
        if labels:
            return gold if gold in labels else labels[0]
        return None if is_touched else UNTAGGED
