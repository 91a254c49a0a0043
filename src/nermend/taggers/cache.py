"""A file that keeps taggers' answers: a heading, and then a line of JSON for each answer.

Lines are only added, so an interrupted write can spoil none but its own, which is passed over.
"""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.outputs import check_files, write_files, writing

VERSION = 1
_KIND = "nermend answers"
_LONGEST_HEADING = 1000


class Kept(NamedTuple):
    tagger: str
    source: str | None
    """A checksum of the function's file when it gave this answer."""
    text: str
    answer: Any


def read_cache(path: Path) -> Iterator[Kept]:
    """Start the file if there is none. One that holds anything else is refused."""
    check_files([path], [])
    heading = _line({"kind": _KIND, "format_version": VERSION})
    with writing(path):
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            write_files({path: heading})
        if not path.is_file():
            raise InputError("this is not a file", "Give --cache the name of a file", path)
        with path.open("rb") as lines:
            _check_heading(_parse(lines.readline(_LONGEST_HEADING)), path)
            for row in map(_parse, lines):
                if row.keys() == set(Kept._fields) and isinstance(row["text"], str):
                    yield Kept(**row)


def add_to_cache(path: Path, answers: list[Kept]) -> None:
    with writing(path), path.open("a+b") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1))
        is_torn = stream.read(1) != b"\n"
        stream.write(b"\n" * is_torn + b"".join(_line(each._asdict()) for each in answers))
        stream.flush()
        os.fsync(stream.fileno())


def _check_heading(heading: Mapping[str, Any], path: Path) -> None:
    if heading.get("kind") != _KIND:
        raise InputError("this file is not a cache of answers", "Give --cache a new file", path)
    if (version := heading.get("format_version")) != VERSION:
        cause = f"this cache has format version {version}, and this nermend reads {VERSION}"
        raise InputError(cause, "Upgrade nermend, or give --cache a new file", path)


def _line(row: Mapping[str, Any]) -> bytes:
    """Half a surrogate pair is written as JSON's own escape."""
    return json.dumps(row, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def _parse(line: bytes) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
