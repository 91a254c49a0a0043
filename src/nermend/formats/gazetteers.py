"""Lists of names."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.formats.files import BOM, File, format_of, require_supported

MAX_KINDS = 200
_NAMES = frozenset({"name", "entity", "text", "名称", "名字", "实体"})
_KINDS = frozenset({"type", "kind", "label", "category", "class", "类型", "类别", "标签"})
_FORM = "Write a name on each line, either alone or with its kind after a tab (a comma in .csv)"


def read_gazetteers(paths: Iterable[StrPath], encoding: str = "utf-8") -> dict[str, list[str]]:
    """The names of each kind. Where a file gives no kinds, its own name is the kind."""
    found: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for path in paths:
        require_supported(path, "Save it as CSV, in UTF-8")
        with located(path, whole=True):
            rows = _rows(File(path), encoding)
            for line, (name, *kind) in rows:
                if len(kind) > 1 or len(kind) != len(rows[0][1]) - 1:
                    raise InputError(
                        f"this line has {counted(len(kind) + 1, 'column')}", _FORM, line=line
                    )
                written = kind[0] if kind else Path(path).stem
                first = spellings.setdefault(normalize("NFKC", written).casefold(), written)
                found.setdefault(first, []).append(name)
                if len(found) > MAX_KINDS:
                    raise InputError(f"there are over {MAX_KINDS} kinds", _FORM, line=line)
    return found


def _rows(file: File, encoding: str) -> list[tuple[int, list[str]]]:
    lines = [line.removeprefix(BOM) for line in file.lines(encoding)]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    marks = "\t;," if format_of(file.path) in (".csv", ".tsv") else ""
    usual = (mark for mark in marks if 2 * sum(mark in line for line in bare) >= len(bare))
    delimiter, rows = next(usual, "\t"), []
    for number, line in enumerate(lines, start=1):
        try:
            # Each line is read alone, so that a stray quote ends with it.
            cells = next(csv.reader([line], delimiter=delimiter))
        except csv.Error as error:
            raise InputError(f"cannot read this line ({error})", _FORM, line=number) from error
        if row := [normalize("NFC", cell.strip()) for cell in cells if cell.strip()]:
            rows.append((number, row))
    if rows and (_NAMES | _KINDS).issuperset(headings := [cell.casefold() for cell in rows[0][1]]):
        rows = [(line, row[::-1] if headings[0] in _KINDS else row) for line, row in rows[1:]]
    if not rows:
        raise InputError("the file is empty: it has no names", "Check the path")
    return rows
