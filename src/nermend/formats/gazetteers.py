"""Lists of names."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.accents import compose
from nermend.core.display import counted
from nermend.core.errors import located, quoted
from nermend.core.outputs import StrPath
from nermend.formats.files import BOM, File, format_of, require_supported
from nermend.formats.gazetteer_columns import find_columns, find_headings

MAX_KINDS = 200
_FORM = "Write a name on each line, either alone or with its kind after a tab (a comma in .csv)"

_Rows = dict[int, list[str]]
"""The cells of each line, by its number."""


def read_gazetteers(
    paths: Iterable[StrPath], encoding: str = "utf-8", types: Collection[str] = ()
) -> dict[str, list[str]]:
    """The names of each kind. Where a file gives no kinds, its own name is the kind.

    ``types`` are the gold's, which help to tell the kinds in a file that has no headings.
    """
    found: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for path in paths:
        require_supported(path, "Save it as CSV, in UTF-8")
        with located(path, whole=True):
            for line, name, kind in _entries(File(path), encoding, types):
                written = kind or Path(path).stem
                first = spellings.setdefault(normalize("NFKC", written).casefold(), written)
                found.setdefault(first, []).append(name)
                if len(found) > MAX_KINDS:
                    raise InputError(f"there are over {MAX_KINDS} kinds", _FORM, line=line)
    return found


def _entries(
    file: File, encoding: str, types: Collection[str]
) -> Iterator[tuple[int, str, str | None]]:
    rows, delimiter = _rows(file, encoding)
    headings = _take_headings(rows)
    if not rows:
        raise InputError("the file is empty: it has no names", "Check the path")
    first, table = next(iter(rows)), _table(rows, headings, delimiter)
    try:
        name, kind = find_columns(headings, table, types)
    except InputError as error:
        raise InputError(error.cause, error.remedy, line=first) from error
    for line, cells in zip(rows, table, strict=True):
        if not cells[name] or (kind is not None and not cells[kind]):
            shown, lacking = next(filter(None, cells)), "kind" if cells[name] else "name"
            cause = f"the line with {quoted(shown)} has no {lacking}"
            raise InputError(cause, "Give it one, or remove the line", line=line)
        yield line, cells[name], None if kind is None else cells[kind]


def _rows(file: File, encoding: str) -> tuple[_Rows, str]:
    lines = [line.removeprefix(BOM) for line in file.lines(encoding)]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    marks = "\t;," if format_of(file.path) in (".csv", ".tsv") else ""
    usual = (mark for mark in marks if 2 * sum(mark in line for line in bare) >= len(bare))
    delimiter, rows = next(usual, "\t"), {}
    for number, line in enumerate(lines, start=1):
        try:
            # Each line is read alone, so that a stray quote ends with it.
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"cannot read this line ({error})", _FORM, line=number) from error
        if len(cells) > 1 and cells[-1].endswith(("\r", "\n")):
            cause = "a quote opens a cell here, and the line does not close it"
            raise InputError(
                cause, "Remove the line break from the cell, or the quote", line=number
            )
        if any(row := [compose(cell.strip()) for cell in cells]):
            rows[number] = row
    return rows, delimiter


def _take_headings(rows: _Rows) -> list[str]:
    """Remove the line of headings, if there is one, and any titles above it."""
    lines, cells = list(rows), list(rows.values())
    if (at := find_headings(cells)) is None:
        return []
    for line in lines:
        if line <= lines[at] or rows[line] == cells[at]:  # joined files repeat their headings
            del rows[line]
    return cells[at]


def _table(rows: _Rows, headings: list[str], delimiter: str) -> list[list[str]]:
    """The rows at one length. Tabs may pad columns, but a stray comma would shift them."""
    filled = [[cell for cell in row if cell] for row in (headings, *rows.values()) if row]
    if len(set(map(len, filled))) == 1 and all(headings):
        return filled[bool(headings) :]
    width = len(headings or next(iter(rows.values())))
    if delimiter == "\t" and width > 1:
        width = max(width, *map(len, rows.values()))
    for line, row in rows.items():
        if any(row[width:]):
            cause = f"this line has {counted(len(row), 'column')}, and the first has {width}"
            raise InputError(cause, f"{_FORM}, and quote a name that has a comma", line=line)
    return [row[:width] + [""] * (width - len(row)) for row in rows.values()]
