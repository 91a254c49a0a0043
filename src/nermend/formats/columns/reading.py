"""From lines to each sentence's rows, and on to records. A file may hold tags alone."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import InputError, Sentence
from nermend.core.display import counted, quoted_excerpt
from nermend.core.errors import quoted
from nermend.formats.columns.cells import Delimited
from nermend.formats.columns.conllu import NO_TOKEN, conllu_shape, spread_tag, tag_in, with_tag
from nermend.formats.columns.detection import require_tokens
from nermend.formats.columns.layers import column_layers, require_running_text
from nermend.formats.columns.shape import (
    HIPE_LAYER,
    MARKER,
    SETTING,
    Shape,
    sample_rows,
    sentence_number,
    shape_of,
    strip_bom,
    token_column,
)
from nermend.formats.files import BOM
from nermend.formats.records import Record
from nermend.formats.roles import choose_layer
from nermend.formats.source import FileRole, Source
from nermend.formats.tags import is_bare_type, parse_tag

MAX_ROWS = 500_000
"""In one sentence."""
_RUN = 1000
"""A file of tags alone may have no sentence breaks, so its rows come in runs."""
_MOST_CELL_LINES = 20
_HIPE_DOCUMENT = re.compile(r"# (?:\w+:)?document_id =")

_TRIAL = 200
_REMEDY = "Give a tag for each token, with the same sentence breaks or none"

COMMENTS = "comments"
"""The field for the comments that are not ``# key = value``."""
NEW_DOCUMENT = "newdoc id"
_SENTENCE_ID = "sent_id"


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


def _group_rows(lines: Iterator[str], shape: Shape) -> Iterator[Group]:
    """The last group may have no rows."""
    group = Group(shape, list(islice(lines, shape.preamble)))
    number, width, split = len(group.lines), shape.width, shape.cutter.split
    ids = _Ids(shape) if shape.id_columns else None
    is_plain, headings = width > 1 and shape.token is not None, list(shape.headings)
    ids_of = itemgetter(*shape.id_columns, slice(0))
    for raw in lines:
        number += 1
        line = strip_bom(raw) if raw[0] == BOM else raw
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
            cell = "" if column is None else cells[column].strip()
            if cell and cell != self._last[level]:
                self._last[level], opened = cell, level + 1
        return opened


class _Row(NamedTuple):
    lines: list[str]
    """Its own, last, and those that lead up to it."""
    cells: list[str]
    """Empty for the lines that end the file."""
    line: int
    opens: bool
    markers: int


class BareTags:
    """The file may have a tag for each of the text's document markers, or for none."""

    def __init__(
        self,
        groups: Callable[[], Iterator[Group]],
        text: Callable[[], Iterator[Record]],
        text_path: Path,
        shape: Shape,
        has_breaks: bool,
    ) -> None:
        self._groups, self._text, self._path = groups, text, text_path
        self._shape, self._has_breaks = shape, has_breaks

    def sentences(self) -> Iterator[tuple[Group, tuple[str, ...]]]:
        """The rows of each sentence of the text, and its tokens."""
        return self._zipped(cache(self.are_markers_tagged))

    def are_markers_tagged(self) -> bool:
        errors = {}
        for way in (False, True):
            try:
                for _ in islice(self._zipped(way.__bool__), _TRIAL):
                    pass
            except InputError as error:
                errors[way] = error.line or 0
        if len(errors) == 1:
            return False in errors
        if len(set(errors.values())) == 2:
            return errors[True] > errors[False]
        tags = sum(len(group.rows) for group in self._groups())
        return tags > sum(len(record.tokens) for record in self._text())

    def _zipped(self, are_tagged: Callable[[], bool]) -> Iterator[tuple[Group, tuple[str, ...]]]:
        rows = _rows(self._groups())
        row, last, group = next(rows), 0, Group(self._shape)
        for record in self._text():
            # A marker needs no blank line beside it.
            may_run_on = not self._has_breaks or bool(record.markers and are_tagged())
            for _ in range(record.markers if row.cells and not row.markers else 0):
                if row.cells and are_tagged():
                    group.lines += row.lines
                    last, row = row.line, next(rows)
            group.markers += record.markers
            for sentence in record.sentences:
                group.line, group.markers = row.line, group.markers or row.markers
                for at in range(len(sentence.tokens)):
                    if not row.cells or (row.opens != (at == 0) and (at or not may_run_on)):
                        raise self._misfit(row, last, sentence, at)
                    group.lines += row.lines
                    group.places.append(len(group.lines) - 1)
                    group.rows.append(row.cells)
                    last, row = row.line, next(rows)
                yield group, sentence.verbatim
                group, may_run_on = Group(self._shape), not self._has_breaks
        if row.cells:
            cause = f"the file goes on after {self._path} has ended"
            raise InputError(cause, _REMEDY, line=row.line)
        group.lines += row.lines
        yield group, ()

    def _misfit(self, row: _Row, last: int, sentence: Sentence, at: int) -> InputError:
        place, shown = f"{self._path}:{sentence.line_of(at)}", quoted_excerpt(sentence.tokens, at)
        if not row.cells:
            cause = f"the file ends here, but {place} goes on: {shown}"
        elif at:
            cause = f"a sentence starts here, but {place} is in one: {shown}"
        else:
            cause = f"the sentence goes on here, but {place} starts {shown}"
        return InputError(cause, _REMEDY, line=row.line if row.cells else last)


def _rows(groups: Iterable[Group]) -> Iterator[_Row]:
    rest: list[str] = []
    for group in groups:
        start = 0
        for at, (place, cells) in enumerate(zip(group.places, group.rows, strict=True)):
            lines, opens = rest + group.lines[start : place + 1], not (at or group.is_cut)
            yield _Row(lines, cells, group.line + at, opens, 0 if at else group.markers)
            rest, start = [], place + 1
        rest += group.lines[start:]
    yield _Row(rest, [], 0, True, 0)


def find_shape(source: Source) -> Shape:
    if shape := conllu_shape(source):
        return shape
    sample = sample_rows(source)
    if not sample.columns or (sample.width == 1 and source.role is FileRole.PREDICTION):
        return Shape(sample.cutter, sample.width, None, (0,), {}, (), sample.preamble)
    token = token_column(sample, source)
    if source.wants_entities:
        if sample.width == 1:
            raise InputError(
                "this file needs a token and a tag on each line, but has one column",
                "Part them with a space or a tab, or give --separator; and name the gold file "
                "before the prediction",
                line=sample.first_line,
            )
        layers = column_layers(sample, token, source.reading.get("labels"))
        tags = choose_layer(layers, source, sample.first_line).places
        require_running_text(sample, token, tags[0])
        return shape_of(sample, token, tags)
    is_chosen = source.reading.get("layout") or source.reading.get("token_column")
    if source.role is FileRole.TEXT and not is_chosen:
        require_tokens(sample, token)
    return shape_of(sample, token, ())


def read_rows(source: Source) -> Iterator[Record]:
    shape = find_shape(source)
    if shape.token is None:
        bare = bare_tags(source, shape)
        for number, (group, words) in enumerate(bare.sentences() if bare else ()):
            yield _record(group, words, list(zip(*group.rows, strict=True)), number, source)
        return
    for number, group in enumerate(_group_rows(source.lines(), shape)):
        columns = list(zip(*group.rows, strict=True))
        tokens = tuple(map(sys.intern, columns[shape.token])) if columns else ()
        yield _record(group, tokens, columns, number, source)


def bare_tags(source: Source, shape: Shape) -> BareTags | None:
    """None if the file is empty."""

    def groups() -> Iterator[Group]:
        return _group_rows(source.lines(), shape)

    if (first := next(groups(), None)) is None or not first.rows:
        return None
    if source.words is None:
        raise InputError(
            "this file has one column, so it cannot hold both tokens and tags",
            "If it holds tags, give the file with their tokens as --text FILE",
            line=first.line,
        )
    has_breaks = any(group.rows and not group.is_cut for group in islice(groups(), 1, 3))
    return BareTags(groups, source.words.records, source.words.path, shape, has_breaks)


def _record(
    group: Group,
    tokens: tuple[str, ...],
    columns: Sequence[Sequence[str]],
    number: int,
    source: Source,
) -> Record:
    shape, fields = group.shape, comment_fields(group.comments)
    markers = group.markers or opens_document(group.comments)
    if not tokens:
        return Record((), markers, fields=fields, raw=group)
    tags = [columns[at] for at in shape.tags]
    others = {name: columns[at] for name, at in shape.others.items()}
    if shape.is_conllu:
        tags = [group.tags(*place) for place in zip(shape.tags, shape.tag_keys, strict=True)]
        for key in filter(None, shape.tag_keys):
            others["MISC"] = [with_tag(cell, key, None) for cell in others["MISC"]]
    layers = [source.tags.spans(cells, group.line) for cells in tags]
    if any(layers[1:]) or source.tags.stacker:
        sentence = Sentence(tokens, line=group.line).with_names(chain.from_iterable(layers))
    else:
        sentence = Sentence(tokens, layers[0] if layers else (), group.line)
    if shape.sentence is not None:
        own = group.rows[0][shape.sentence]
        fields |= {} if sentence_number(own) in (number, number + 1) else {_SENTENCE_ID: own}
    if shape.document is not None and markers:
        own = group.rows[0][shape.document]
        fields |= {} if own.isdecimal() else {NEW_DOCUMENT: own}
    return Record(
        (sentence,),
        markers,
        columns=others,
        fields=fields,
        other=("multiword tokens",) if group.skips_rows else (),
        raw=group,
        tags=tags[0] if len(tags) == 1 else None,
    )


def opens_document(comments: Sequence[str]) -> int:
    return int(any(comment.startswith("# newdoc") for comment in comments))


def comment_fields(comments: Sequence[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for comment in comments:
        setting = SETTING.match(comment)
        if setting and setting[1] not in (*fields, COMMENTS):
            fields[setting[1]] = comment[setting.end() :]
        elif comment != "# newdoc":
            fields.setdefault(COMMENTS, []).append(comment)
    fields.pop("global.columns", None)
    return fields
