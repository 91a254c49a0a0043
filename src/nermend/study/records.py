"""What a study stores: its key, and people's answers. Each file has a format version."""

import json
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from nermend.core import InputError
from nermend.explain.tokens import OUTSIDE
from nermend.formats.files import read_text
from nermend.scoring import Level

FORMAT_VERSION = 1
KEY_FILE = "key.json"


class Shown(StrEnum):
    CONTEXT = "context"
    WORD = "word"


class Item(Struct, frozen=True):
    """A word or a name that people are asked about."""

    word: str
    context: str
    line: int | None
    start: int
    """In the characters of the whole text, less white space, so that tokenisation is no matter."""
    end: int
    gold: str
    tagger: str | None
    """None where the tagger has a name with other boundaries."""


class Page(Struct, frozen=True):
    questions: tuple[int | None, ...]
    """Places in the key's items, one of them twice. None is the item from the instructions."""
    expected: str
    """The label that the instructions give that item."""


class _Stored(Struct, frozen=True, kw_only=True, tag_field="format"):
    noun: ClassVar[str]
    format_version: int = FORMAT_VERSION


class Key(_Stored, frozen=True, tag="nermend-study-key"):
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
        if OUTSIDE not in self.labels:
            raise ValueError(f"{OUTSIDE} is not among the labels")


class Answer(Struct, frozen=True):
    labels: frozenset[str]
    reason: str = ""


class Sheet(_Stored, frozen=True, tag="nermend-study-answers"):
    """One person's answers to one page, which counts from 1."""

    noun = "a file of answers"
    study: str
    page: int
    person: str
    answers: tuple[Answer, ...]


class _Header(Struct):
    format: str
    format_version: int


S = TypeVar("S", Key, Sheet)


def dumped(key: Key) -> bytes:
    text = json.dumps(msgspec.to_builtins(key), ensure_ascii=False, indent=1)
    return f"{text}\n".encode("utf-8", "backslashreplace")  # a lone surrogate as JSON spells it


def load(kind: type[S], path: Path, remedy: str) -> S:
    try:
        data = json.loads(read_text(path, "utf-8-sig"))
        header = msgspec.convert(data, _Header)
        if header.format_version > FORMAT_VERSION:
            raise InputError(
                f"this has format version {header.format_version}, "
                f"and this release reads up to version {FORMAT_VERSION}",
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
