"""What a format is: a reader, and the writers that it allows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nermend.formats.records import Content, Record
from nermend.formats.source import Source
from nermend.formats.tags import Spelling

Piece = str | bytes | tuple[Path, str]
"""The next part of the output or, with a path, of a file beside it."""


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
    """Whether the names are a tagger's."""
    keeps_records: bool = False
    """Whether the output must have a record for each of the input's, to be joined to it."""
    is_sparing: bool = False
    """Whether an editor keeps even ill-formed tags and a tool's dialect, where it can."""


Writer = Callable[[Iterable[Record], Target], Iterator[Piece]]


@dataclass(frozen=True, slots=True)
class Format:
    """An ``InputError`` from its functions need name only the line, which is the input's."""

    read: Callable[[Source], Iterator[Record]]
    write: Writer | None = None
    """Writes a new file, from records of any format."""
    edit: Writer | None = None
    """Writes its own records back as they were, but for the names of those that are edited."""
    holds: frozenset[Content] = frozenset()
    """What ``write`` keeps. It is never given anything else."""
    has_tags: bool = False
    """Whether ``write`` spells names as tags, so that the scheme matters."""
    has_layers: bool = False
    """Whether ``read`` chooses among layers. Otherwise a file holds just one."""
    encoding: str | None = None
    """Given if the format has its own, whatever ``--encoding`` says."""
    scanner: str | None = None
    """``module:NAME`` of a function that reads the plainest files in batches. It takes the source,
    a ``Detail`` and a ``Pool``, and may raise ``Irregular`` at any point."""
