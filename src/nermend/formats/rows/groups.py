"""From lines to each sentence's rows, with the comments and markers before them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.files import BOM
from nermend.formats.rows.cells import Delimited
from nermend.formats.rows.conllu import NO_TOKEN, spread_tag, tag_in
from nermend.formats.rows.sample import HIPE_LAYER, MARKER, SETTING, unmarked
from nermend.formats.rows.shape import Shape
from nermend.formats.schemes import is_bare_type, parse_tag

MAX_ROWS = 500_000
"""In one sentence."""
_RUN = 1000
"""A file of tags alone may have no sentence breaks, so its rows come in runs."""
_MOST_CELL_LINES = 20
_HIPE_DOCUMENT = re.compile(r"# (?:\w+:)?document_id =")


class Multiword(NamedTuple):
    """The row of a multiword token in CoNLL-U."""

    words: slice
    place: int
    cells: list[str]


@dataclass(slots=True)
class Group:
    """A sentence's rows, and every line from the end of the last sentence to its own end."""

    shape: Shape
    lines: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """Where each row is in ``lines``."""
    line: int = 0
    """That of its first row."""
    markers: int = 0
    comments: list[str] = field(default_factory=list)
    skips_rows: bool = False
    is_cut: bool = False
    """Whether its sentence began in the group before."""
    multiwords: tuple[Multiword, ...] = ()

    def tags(self, column: int, key: str | None) -> list[str]:
        """In CoNLL-U. Words without a tag share that of their multiword token, or are outside."""
        tags = [tag_in(cells[column], key) for cells in self.rows]
        for words, _, cells in self.multiwords:
            if (whole := tag_in(cells[column], key)) and not any(tags[words]):
                tags[words] = spread_tag(whole, len(tags[words]))
        return [tag or "O" for tag in tags]


def groups_of(lines: Iterator[str], shape: Shape) -> Iterator[Group]:
    """The last group may have no rows."""
    group = Group(shape, list(islice(lines, shape.preamble)))
    number, width, split = len(group.lines), shape.width, shape.cutter.split
    ids = _Ids(shape) if shape.sentence is not None or shape.document is not None else None
    is_plain, headings = width > 1 and shape.token is not None, list(shape.headings)
    ids_of = itemgetter(
        *(at for at in (shape.sentence, shape.document) if at is not None), slice(0)
    )
    for raw in lines:
        number += 1
        line = unmarked(raw) if raw[0] == BOM else raw
        cells = split(line)
        if (
            is_plain
            and len(cells) == width
            and 0 < len(group.rows) < MAX_ROWS
            and MARKER not in line
            and not line.isspace()
            and cells != headings
            and not (ids and (line[0] == "#" or ids_of(cells) != ids_of(group.rows[-1])))
            and not (shape.is_conllu and not cells[0].isdecimal())
        ):
            group.places.append(len(group.lines))  # nearly every row, which needs no more tests
            group.rows.append(cells)
            group.lines.append(raw)
            continue
        is_marker = MARKER in line and MARKER in cells[: (shape.token or 0) + 1]
        if is_marker or not cells or (width > 1 and line.isspace()):
            if group.rows and (is_marker or shape.sentence is None):
                yield group
                group = Group(shape)
            group.markers += is_marker
        elif line[0] == "#" and HIPE_LAYER in shape.headings and len(cells) != width:
            if _HIPE_DOCUMENT.match(line):  # other comments may stand inside a sentence
                if group.rows:
                    yield group
                    group = Group(shape)
                group.markers = 1
            group.comments.append(line.rstrip("\r\n"))
        elif line[0] == "#" and (not group.rows or ids) and is_comment(line, cells, shape):
            group.comments.append(line.rstrip("\r\n"))
        elif shape.is_conllu and (span := NO_TOKEN.match(line)):
            group.skips_rows = True
            if span[2] == "-" and len(cells) == width:
                words = slice(len(group.rows), len(group.rows) + int(span[3]) - int(span[1]) + 1)
                group.multiwords += (Multiword(words, len(group.lines), cells),)
        elif not shape.headings or cells != shape.headings:
            first = number
            if len(cells) != width:
                more, cells = _whole_row(line, cells, lines, shape, number)
                raw, number = "".join([raw, *more]), number + len(more)
            if ids and (opened := ids.opened(cells)):
                if group.rows:
                    yield group
                    group = Group(shape)
                group.markers = max(group.markers, opened - 1)
            if not group.rows:
                group.line = first
            elif len(group.rows) >= _RUN and shape.token is None:
                yield group
                group = Group(shape, line=first, is_cut=True)
            elif len(group.rows) >= MAX_ROWS:
                cause = f"the sentence that starts here has over {MAX_ROWS:,} tokens"
                raise InputError(cause, "Put a blank line after each sentence", line=group.line)
            group.places.append(len(group.lines))
            group.rows.append(cells)
        group.lines.append(raw)
    if group.lines:
        yield group


def is_comment(line: str, cells: Sequence[str], shape: Shape) -> bool:
    """Tell ``# text = Go`` from the tokens ``#`` and ``#weekend`` at the start of a sentence."""
    if shape.token or SETTING.match(line):
        return True
    if len(cells) != shape.width:
        if len(cells) == 1:
            return "=" in line or " " in cells[0] or cells[0].strip("#") == ""
        return not all(map(parse_tag, cells[1:]))  # or it is a token short of a column
    tag = cells[shape.tags[0] if shape.tags else -1]
    has_tag = any(map(parse_tag, cells[1:])) or tag.isdecimal() or tag[1:2] == "-"
    has_tag = has_tag or (is_bare_type(tag) and (tag.isupper() or "\t" in line))
    return shape.width > 1 and cells[0] == "#" and not has_tag


def _whole_row(
    line: str, cells: list[str], lines: Iterator[str], shape: Shape, number: int
) -> tuple[list[str], list[str]]:
    """The further lines that a row takes, and its cells."""
    cutter, row, more = shape.cutter, line, list[str]()
    while isinstance(cutter, Delimited) and len(cells) < shape.width and cutter.is_open(row):
        if len(more) == _MOST_CELL_LINES or (following := next(lines, None)) is None:
            break
        more.append(following)
        cells = cutter.split(row := row + following)
    if len(cells) != shape.width:
        cells = cutter.fitted(row, cells, shape.width)
    if len(cells) != shape.width:
        remedy = "separated by tabs if tokens hold spaces"
        if isinstance(cutter, Delimited) and cutter.has_quotes:
            remedy = "with quotation marks around a cell that holds the separator"
        raise InputError(
            f"{quoted(line.strip())} has {counted(len(cells), 'column')} "
            f"where other lines have {shape.width}",
            f"Give every line the same columns, {remedy}",
            line=number,
        )
    return more, cells


class _Ids:
    """Follows the columns of sentence and document numbers, in which a blank means no change."""

    def __init__(self, shape: Shape) -> None:
        self._columns = shape.sentence, shape.document
        self._last = ["", ""]

    def opened(self, cells: Sequence[str]) -> int:
        """2 if the row opens a document, 1 if only a sentence, else 0."""
        opened = 0
        for level, column in enumerate(self._columns):
            if column is not None and (cell := cells[column].strip()) not in (
                "",
                self._last[level],
            ):
                self._last[level], opened = cell, level + 1
        return opened
