"""CSV and TSV with a row for each text. A cell holds its entities, as JSON."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import listed, quoted
from nermend.formats.columns.cells import Delimited, unguard
from nermend.formats.columns.detection import TableLayout, find_layout, table_reader
from nermend.formats.files import BOM, format_of
from nermend.formats.json.entities import with_score
from nermend.formats.json.reading import Raw, read_values
from nermend.formats.json_syntax import Object, Value, to_json
from nermend.formats.layers import ANSWER
from nermend.formats.offsets import on_its_own
from nermend.formats.records import Content, Record
from nermend.formats.source import Format, Source, Target

_ENTITIES = "entities"


class _Row(dict[str, object]):
    """A row's cells by their headings."""

    layout: TableLayout


def _read(source: Source) -> Iterator[Record]:
    if not (layout := find_layout(source)):
        name = source.reading.get("token_column") or "text"
        cause = f"this table has no column {quoted(str(name))} with a text in each row"
        raise InputError(cause, "Name the column of the texts with --token-column")
    column = layout.headings[layout.text]
    return read_values(
        source, partial(_values, source, layout), None if column == ANSWER else column
    )


def _values(source: Source, layout: TableLayout) -> Iterator[Value]:
    taken, line, before = list[str](), 1, ""

    def lines() -> Iterator[str]:
        for each in source.lines():
            taken.append(each)
            yield each.removeprefix(BOM) if line == 1 else each

    try:
        for number, cells in enumerate(table_reader(lines(), layout.cutter, strict=True)):
            if number < layout.skipped or not "".join(cells).strip() or cells == layout.headings:
                before += "".join(taken)
            else:
                yield Value(_row(cells, layout, line), line, before, "".join(taken))
                before = ""
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        remedy = 'Put quotation marks around a cell that holds any, and write each of those as ""'
        raise InputError(f"this row cannot be read ({error})", remedy, line=line) from error
    yield Value(None, line, before, "")


def _row(cells: Sequence[str], layout: TableLayout, line: int) -> _Row:
    width = len(layout.headings)
    if len(cells) < width or any(cells[width:]):
        cause = f"this row has {counted(len(cells), 'cell')} for {listed(layout.headings)}"
        remedy = "Give every row the same columns, and quote a cell that holds the separator"
        raise InputError(cause, remedy, line=line)
    row = _Row(zip(layout.headings, map(unguard, cells), strict=False))
    row.layout = layout
    return row


def row_of(record: Record) -> _Row | None:
    """The row of a table that it was read from, if any."""
    row = record.raw.value.data if isinstance(record.raw, Raw) else None
    return row if isinstance(row, _Row) else None


def _write(records: Iterable[Record], target: Target) -> Iterator[str]:
    headings: list[str] = []
    for record in (each for each in records if each.sentences or each.is_blank):
        text, names = on_its_own(record)
        row = row_of(record)
        layout = row.layout if row else None
        cells: Object = {"text": text, **record.fields}
        key = "predictions" if target.is_prediction and _ENTITIES in cells else _ENTITIES
        if row:
            kept = {row.layout.headings[row.layout.text], "document", *record.fields}
            cells = {k: v for k, v in row.items() if k in kept or target.keeps_records}
            has_own = _ENTITIES in cells or cells.keys() - kept
            key = "predictions" if target.is_prediction and has_own else _ENTITIES
            if target.keeps_records:  # an earlier tagger's column stays too
                free = (f"{key}_{n}" if n > 1 else key for n in count(1))
                key = next(name for name in free if name not in cells)
        if key in cells or (not layout and "text" in record.fields):
            cause = f"a table has its own use for the headings 'text' and {key!r}"
            raise InputError(cause, "Write a .jsonl file", line=record.line)
        entities = (name._asdict() | {"text": text[name.start : name.end]} for name in names)
        cells[key] = list(map(with_score, entities, record.scores))
        if not headings:
            headings, cutter = list(cells), _cutter(target, layout)
            yield _line(headings, cutter)
        for odd in cells.keys() - headings:
            cause = f"the first record lacks {quoted(odd)}, so the table has no column for it"
            raise InputError(cause, "Write a .jsonl file", line=record.line)
        yield _line((cells.get(heading, "") for heading in headings), cutter)


def _edit(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        raw: Raw = record.raw
        yield raw.value.before
        if record.is_edited and raw.rewrites:
            old = getattr(raw.value.data, "own", raw.value.data)
            yield _amended(raw.value.body, old, raw.rewritten(record, target))
        else:
            yield raw.value.body


def _amended(line: str, old: _Row, new: Object) -> str:
    """The cells that stay keep their quotation marks."""
    cutter, headings = old.layout[:2]
    bom, line = BOM * line.startswith(BOM), line.removeprefix(BOM)
    cells = cutter.split(line)
    if [cell.strip() for cell in cells[: len(old)]] != [str(cell).strip() for cell in old.values()]:
        ending = line[len(line.rstrip("\r\n")) :]  # only the csv module can part this row
        return bom + _line((new[heading] for heading in headings), cutter, ending)
    for at, heading in enumerate(headings):
        if (cell := new[heading]) != old[heading]:
            line = cutter.replaced(line, cells, at, _text(cell))
    return bom + line


def _cutter(target: Target, layout: TableLayout | None) -> Delimited:
    own = layout.cutter.separator if layout else ","
    ending = format_of(target.path)
    return Delimited("\t" if ending == ".tsv" else "," if (ending, own) == (".csv", "\t") else own)


def _line(cells: Iterable[object], cutter: Delimited, ending: str = "\n") -> str:
    return cutter.separator.join(cutter.written(_text(cell)) for cell in cells) + ending


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else to_json(cell)


TABLE = Format(
    _read,
    _write,
    _edit,
    frozenset({Content.ADJACENT, Content.NESTED, Content.SCORES, Content.FIELDS}),
    has_layers=True,
)
