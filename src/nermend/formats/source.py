"""What a format is, and what its reader and its writers are given."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypedDict, cast

from nermend.formats.files import BOM, File
from nermend.formats.layers import Layer
from nermend.formats.records import Content, Record
from nermend.formats.tags import Spelling, TagReader

OutputPiece = str | bytes | tuple[Path, str]
"""The next part of the output or, with a path, of a file beside it."""


class Reading(TypedDict, total=False):
    """The options for reading files. Each has a command-line option, described in cli/reading."""

    encoding: str
    layout: str | None
    separator: str | None
    token_column: str | int | None
    tag_column: str | int | None
    pred_layout: str | None
    pred_encoding: str | None
    pred_column: str | int | None
    labels: Sequence[str] | None
    map: Mapping[str, str | None] | None


def of_prediction(reading: Reading) -> Reading:
    """How to read a prediction, where the plain options describe another file."""
    return reading | Reading(
        layout=reading.get("pred_layout"),
        encoding=reading.get("pred_encoding") or reading.get("encoding", "utf-8"),
        token_column=None,
        tag_column=None,
    )


def of_lone_prediction(reading: Reading) -> Reading:
    """How to read a prediction that comes alone, so that either kind of option describes it."""
    given = {key: value for key, value in of_prediction(reading).items() if value}
    column = reading.get("pred_column") or reading.get("tag_column")
    return reading | cast(Reading, given) | Reading(pred_column=column)


class FileRole(Enum):
    """What a command wants from a file."""

    GOLD = auto()
    GOLD_NAMED_TWICE = auto()
    PREDICTION_NAMED_TWICE = auto()
    """The user gave the same file for both sides, so one layer may be both."""
    GOLD_OF_BOTH = auto()
    PREDICTION_OF_BOTH = auto()
    """The two sides of a file that is given alone."""
    PREDICTION = auto()
    """It may hold only tags."""
    ANY = auto()
    """Its gold or, if it has none, its prediction."""
    TOKENS = auto()
    """Its entities are ignored, and it need have none."""
    TEXT = auto()
    """As for tokens, but it may also be plain text."""

    @property
    def is_prediction(self) -> bool:
        return self in (
            FileRole.PREDICTION,
            FileRole.PREDICTION_OF_BOTH,
            FileRole.PREDICTION_NAMED_TWICE,
        )

    @property
    def takes_answers(self) -> bool:
        """Entities without offsets are placed by rule, which is no way to get a gold."""
        return self.is_prediction or self is FileRole.ANY

    @property
    def holds_both(self) -> bool:
        return self in (FileRole.GOLD_OF_BOTH, FileRole.PREDICTION_OF_BOTH)


class Detail(Enum):
    """How much of a file is wanted, if it will not be edited."""

    ENTITIES = auto()
    """Raw text need not be cut into tokens."""
    SENTENCES = auto()
    RECORDS = auto()
    """Further columns and fields too."""


class Choice(NamedTuple):
    """The layer that a file is read for."""

    layer: Layer
    others: Sequence[Layer]
    doubts: Sequence[Layer]
    """What should perhaps have been read, if this one turns out to equal the other side."""


class GoldText(Protocol):
    """The text that a file of tags alone belongs to."""

    @property
    def path(self) -> Path: ...

    @property
    def is_large(self) -> bool: ...

    def records(self) -> Iterator[Record]: ...

    def scan(self, detail: Detail) -> Iterator[Any]: ...


@dataclass(eq=False)
class Source:
    file: File
    reading: Reading
    role: FileRole
    encoding: str
    tags: TagReader = field(default_factory=TagReader)
    """Every tag of the file goes through this."""
    words: GoldText | None = None
    gold_types: Callable[[], Collection[str]] = tuple
    """For reading a language model's answers. It may have to read the gold."""
    companions: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a person should know about how it was read."""
    choice: Choice | None = None

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def wants_entities(self) -> bool:
        return self.role not in (FileRole.TOKENS, FileRole.TEXT)

    @property
    def layer_names(self) -> list[str]:
        """Every name that an option gives a layer, whole and in its parts."""
        given = filter(None, map(self.reading.get, ("tag_column", "pred_column")))
        return [name for each in map(str, given) for name in (each, *re.split("[,/]", each))]

    @cached_property
    def head(self) -> str:
        """The first lines, without a byte-order mark."""
        return self.file.head(self.encoding).removeprefix(BOM)

    def lines(self) -> Iterator[str]:
        """Stream the lines, with their endings and any byte-order mark."""
        return self.file.lines(self.encoding)

    def text(self) -> str:
        """The whole text, for a format that cannot be streamed."""
        return self.file.text(self.encoding)

    def beside(self, path: Path) -> File:
        """Another file that is part of this one, as a .txt is of its .ann."""
        self.companions.append(path)
        return File(path)


class Irregular(Exception):
    """The text needs the full reader."""


@dataclass(frozen=True, slots=True)
class Target:
    """What a writer is given besides the records."""

    path: Path
    spelling: Spelling
    has_documents: bool
    """Whether the first thousands of records mark any."""
    is_prediction: bool = False
    """Whether the entities are a tagger's."""
    keeps_records: bool = False
    """Whether the output must have a record for each of the input's, to be joined to it."""
    is_sparing: bool = False
    """Whether an editor keeps even ill-formed tags and a tool's dialect, where it can."""


Writer = Callable[[Iterable[Record], Target], Iterator[OutputPiece]]


@dataclass(frozen=True, slots=True)
class Format:
    """An ``InputError`` from its functions need name only the line, which is the input's."""

    read: Callable[[Source], Iterator[Record]]
    write: Writer | None = None
    """Writes a new file, from records of any format."""
    edit: Writer | None = None
    """Writes its own records back as they were, but for the entities of those that are edited."""
    holds: frozenset[Content] = frozenset()
    """What ``write`` keeps. It is never given anything else."""
    has_tags: bool = False
    """Whether ``write`` spells entities as tags, so that the scheme matters."""
    has_layers: bool = False
    """Whether ``read`` chooses among layers. Otherwise a file holds just one."""
    encoding: str | None = None
    """Given if the format has its own, whatever ``--encoding`` says."""
    scanner: str | None = None
    """``module:NAME`` of a function that reads the plainest files in batches. It takes the source,
    a ``Detail`` and a ``Pool``, and may raise ``Irregular`` at any point."""
