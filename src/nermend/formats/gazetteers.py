"""Gazetteers: lists of names, with their kinds."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.documents import compose
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import StrPath
from nermend.core.phrases import squeeze
from nermend.formats.files import BOM, File, format_of, require_supported

Row = Sequence[str]
_NAME_HEADINGS = "name 名称 名字 姓名 text pattern term phrase mention surface string word"
_KIND_HEADINGS = "type kind 类型 category class 类别 tag 标签"
_EITHER_HEADINGS = "entity", "实体", "label"
"""From the likeliest to head the names to the likeliest to head the kinds."""
_HEADINGS = frozenset({*_NAME_HEADINGS.split(), *_KIND_HEADINGS.split(), *_EITHER_HEADINGS})
_MOST_TITLES = 6
_TYPES = """
per pers person people org organization organisation company loc location place gpe city town
country fac facility misc norp product event date 人名 地名 机构 机构名 组织 人物 地点 公司
""".split()  # noqa: SIM905
_NUMBER_OR_URL = re.compile(r"[-+.,:/%]*\d[-+.,:/%\deE\s]*|\w+://\S+")
_ID = re.compile(r"([A-Za-z]+[-_:]?)\d+")
_REMEDY = 'Head the names with "name" and their kinds with "type", or keep only the names'

_MAX_KINDS = 200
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
        with locate_errors(path, whole=True):
            for line, name, kind in _entries(File(path), encoding, types):
                written = kind or Path(path).stem
                first = spellings.setdefault(normalize("NFKC", written).casefold(), written)
                found.setdefault(first, []).append(name)
                if len(found) > _MAX_KINDS:
                    raise InputError(f"there are over {_MAX_KINDS} kinds", _FORM, line=line)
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
        name, kind = _find_columns(headings, table, types)
    except InputError as error:
        raise error.on_line(first) from error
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
            remedy = "Remove the line break from the cell, or the quote"
            raise InputError(cause, remedy, line=number)
        if any(row := [compose(cell.strip()) for cell in cells]):
            rows[number] = row
    return rows, delimiter


def _take_headings(rows: _Rows) -> list[str]:
    """Remove the line of headings, if there is one, and any titles above it."""
    lines, cells = list(rows), list(rows.values())
    if (at := _find_headings(cells)) is None:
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


def _find_headings(rows: Sequence[Row]) -> int | None:
    """The row of headings. Only titles may stand above it, unless it plainly has both."""
    for at, row in enumerate(rows[:_MOST_TITLES]):
        if len(_HEADINGS.intersection(map(squeeze, row))) > 1:
            return at
    at = next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    return at if rows and at < _MOST_TITLES and _is_heading(rows[at], rows[at + 1 :]) else None


def _find_columns(
    headings: Row, rows: Sequence[Row], types: Collection[str]
) -> tuple[int, int | None]:
    """The names' and any kinds', by the headings and then the cells. Rows are of one length."""
    columns = {at: cells for at, cells in enumerate(zip(*rows, strict=True)) if any(cells)}
    name, kind = _by_headings(headings)
    if name is not None and kind is not None:
        return name, kind
    if len(columns) == 1 and name is None and kind is None:
        return min(columns), None
    worded = {
        at: cells
        for at, cells in columns.items()
        if at in (name, kind) or not _are_references(cells)
    }
    if len(worded) == 1 and kind is None:
        (at,) = worded
        if name is not None or (not _has_types(worded[at], types) and not _repeats(worded[at])):
            # Beside the names alone, a few numbers that recur are their kinds.
            others = [other for other in columns if other != at]
            is_kind = len(others) == 1 and not headings and _repeats(columns[others[0]])
            return at, others[0] if is_kind else None
    if len(worded) > 1:
        columns = worded
    if kind is None:
        kind = _find_kind({at: cells for at, cells in columns.items() if at != name}, name, types)
    if name is None and kind is not None:
        name = _find_name(columns, kind)
    if name is None or kind is None:
        shown = ", ".join(quoted(cell, 30) for cell in rows[0][:5])
        lacking = "names and which their kinds" if name is None else "kinds"
        raise InputError(f"nothing shows which column has the {lacking} ({shown})", _REMEDY)
    return name, kind


def _is_heading(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has a known heading, and is not a name such as "Class" with its kind."""
    if all(squeeze(cell) in _HEADINGS for cell in row if cell):
        return True
    if sum(map(bool, row)) == 1:
        return False
    recurs = (a and a == b for other in below for a, b in zip(row, other, strict=False))
    is_typed = any(_is_type(cell, ()) and cell.isupper() for cell in row)
    return any(_heading(cell) in _HEADINGS for cell in row) and not (is_typed or any(recurs))


def _by_headings(headings: Row) -> tuple[int | None, int | None]:
    name, kind = (_headed(headings, words.split()) for words in (_NAME_HEADINGS, _KIND_HEADINGS))
    cells = list(map(squeeze, headings))
    either = [cells.index(word) for word in _EITHER_HEADINGS if word in cells]
    if name is None and either and (kind is not None or cells[either[0]] != "label"):
        name = either.pop(0)
    if kind is None and either and len(headings) > 1:
        kind = either.pop()
    if name is not None and cells[name] == "text" and "entity" in (cells[at] for at in either):
        raise InputError("either 'text' or 'entity' could be meant", "Call only one name")
    return name, kind


def _headed(headings: Row, words: Sequence[str]) -> int | None:
    """The column that has the best of these headings or, failing that, ends in one."""
    exact = [[at for at, cell in enumerate(headings) if squeeze(cell) == word] for word in words]
    ending = [at for at, cell in enumerate(headings) if _heading(cell) in words]
    found = next(filter(None, [*exact, ending]), [])
    if len(found) > 1:
        first, second = (quoted(headings[at]) for at in found[:2])
        raise InputError(f"either {first} or {second} could be meant", f"Call only one {words[0]}")
    return found[0] if found else None


def _heading(cell: str) -> str:
    """Its last word, in the singular: "Entity types" and "entityType" are "type"."""
    words = re.findall(r"[A-Z]?[a-z]+|[^\W_]+", cell.replace("实体", "实体 "))
    return re.sub(r"(?<!s)s$", "", words[-1].casefold().replace("ies", "y")) if words else ""


def _find_kind(columns: Mapping[int, Row], name: int | None, types: Collection[str]) -> int | None:
    """The column of known types, or else the one whose few values recur."""
    typed = [at for at, cells in columns.items() if _has_types(cells, types)]
    repeating = [at for at, cells in columns.items() if _repeats(cells)]
    if len(typed) == 1:
        is_disputed = len(columns) == 2 and repeating not in ([], typed, [*columns])
        return None if name is None and is_disputed else typed[0]
    if name is not None:
        return repeating[0] if len(repeating) == 1 else None
    first, second, *_ = columns
    if len(repeating) == 1:
        return repeating[0]
    sizes = [len(set(columns[at])) for at in (first, second)]
    are_tags = [all(map(_is_tag, columns[at])) for at in (first, second)]
    if len(columns) == 2 and sizes[0] < sizes[1]:
        is_clear = (repeating and 2 * sizes[0] <= sizes[1]) or are_tags == [True, False]
        return first if is_clear else None
    # The usual order holds only if the cells bear it out.
    is_borne_out = sizes[0] > sizes[1] or (sizes[0] == sizes[1] and are_tags == [False, True])
    return second if is_borne_out and repeating[:1] in ([], [second]) else None


def _find_name(columns: Mapping[int, Row], kind: int) -> int | None:
    """The only column whose values vary, or the one that makes a first pair with the kinds."""
    others = [at for at in columns if at != kind]
    varied = [at for at in others if not _repeats(columns[at])] or [
        at for at in others if len(set(columns[at])) > len(set(columns[kind]))
    ]
    pair = list(columns)[:2]
    return varied[0] if len(varied) == 1 or (varied and {kind, varied[0]} == {*pair}) else None


def _are_references(cells: Row) -> bool:
    """Numbers, dates, URLs, or ids. Ids share a prefix, which names such as BRCA1 do not."""
    prefixes = {match and match[1] for match in map(_ID.fullmatch, filter(None, cells))}
    return (len(prefixes) == 1 and None not in prefixes) or _mostly(cells, _NUMBER_OR_URL.fullmatch)


def _repeats(cells: Row) -> bool:
    filled = [squeeze(cell) for cell in cells if cell]
    return len(filled) > 2 and 2 * len(set(filled)) <= len(filled)


def _has_types(cells: Row, types: Collection[str]) -> bool:
    known = {squeeze(label) for label in types}
    return _mostly(list(set(cells)), lambda cell: _is_type(cell, known))


def _is_type(cell: str, known: Collection[str]) -> bool:
    return (word := squeeze(cell)) in known or word in _TYPES


def _is_tag(cell: str) -> bool:
    return " " not in cell and (cell.islower() or cell.isupper())


def _mostly(cells: Row, test: Callable[[str], object]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(test(cell)) for cell in filled) > len(filled)
