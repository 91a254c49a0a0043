"""Lists of names."""

import csv
from collections.abc import Iterable
from pathlib import Path

from nermend.core import InputError
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.formats.files import BOM, File, format_of

MAX_KINDS = 200
_HEADINGS = frozenset({"name", "entity", "text", "type", "kind", "label", "category", "class"})
_FORM = "Write a name on each line, either alone or with its kind after a tab (a comma in .csv)"


def read_gazetteers(paths: Iterable[StrPath], encoding: str = "utf-8") -> dict[str, list[str]]:
    """The names of each kind. Where a file gives no kinds, its own name is the kind."""
    found: dict[str, list[str]] = {}
    for path in paths:
        with located(path, whole=True):
            rows = _rows(File(path), encoding)
            for line, (name, *kind) in rows:
                if len(kind) > 1 or len(kind) != len(rows[0][1]) - 1:
                    raise InputError(f"this line has {len(kind) + 1} columns", _FORM, line=line)
                found.setdefault(kind[0] if kind else Path(path).stem, []).append(name)
                if len(found) > MAX_KINDS:
                    raise InputError(f"there are over {MAX_KINDS} kinds", _FORM, line=line)
    return found


def _rows(file: File, encoding: str) -> list[tuple[int, list[str]]]:
    lines = (line.removeprefix(BOM) for line in file.lines(encoding))
    is_csv = format_of(file.path) == ".csv"
    reader = csv.reader(lines) if is_csv else csv.reader(lines, "excel-tab", quoting=csv.QUOTE_NONE)
    try:
        cells = (
            (reader.line_num, [cell.strip() for cell in row if cell.strip()]) for row in reader
        )
        rows = [(line, row) for line, row in cells if row]
    except csv.Error as error:
        raise InputError(f"cannot read this line ({error})", _FORM, line=reader.line_num) from error
    if rows and _HEADINGS.issuperset(map(str.casefold, rows[0][1])):
        del rows[0]
    if not rows:
        raise InputError("the file is empty: it has no names", "Check the path")
    return rows
