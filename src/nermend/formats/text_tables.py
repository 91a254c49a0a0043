"""CSV and TSV with a row for each text. A cell holds its entities, as JSON."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.display import counted, is_unspaced
from nermend.core.errors import listed, quoted
from nermend.formats.files import BOM, LINE, MAX_LINE, format_of
from nermend.formats.format import Format, Target
from nermend.formats.jsons.keys import ANSWER, LIST_KEYS
from nermend.formats.jsons.literals import TagRow, unwrapped
from nermend.formats.jsons.reading import Raw, read_values
from nermend.formats.jsons.scores import with_score
from nermend.formats.jsons.values import Object, Value, dumped
from nermend.formats.records import Content, Record
from nermend.formats.rows.cells import Delimited, unguarded
from nermend.formats.rows.sample import SENTENCE_HEADING, WORD_HEADING, hold_tags, most, sample_of
from nermend.formats.rows.sniffing import is_sentence, texts_unnamed
from nermend.formats.source import Role, Source
from nermend.formats.texts import on_its_own

_ENTITIES = "entities"
_TEXT_HEADINGS = ("text", "sentence", "full_text", "source_text", *LIST_KEYS)
_HEADING = re.compile(rf"(?i)\b(?:{'|'.join((*_TEXT_HEADINGS, ANSWER))})\b")
_HEADINGS_WITHIN = 2000
_LIST = re.compile(r"""\s*+\[\s*+(?:[\[\]{(]|(?:['"]|-?[0-9]).*\]\s*\Z)""", re.DOTALL)
_SAMPLE = 200
_TITLE_ROWS = 10
_LONGEST_WORD = 4
"""In a script without spaces."""


class _Layout(NamedTuple):
    cutter: Delimited
    headings: list[str]
    skipped: int
    """How many rows come before the first text: the headings, and any title."""
    text: int
    rows: Sequence[Sequence[str]]
    """The first of those with a text."""


class _Row(dict[str, object]):
    """A row's cells by their headings."""

    layout: _Layout


def holds_texts(source: Source) -> bool:
    """Whether a table's rows are texts. To tag them, the user must have named their column."""
    is_possible = "[" in source.head or _HEADING.search(source.head, 0, _HEADINGS_WITHIN)
    if source.role is not Role.TEXT and not (
        is_possible or source.reading.get("pred_column") or source.reading.get("token_column")
    ):
        return False
    if not (layout := _layout(source)):
        return False
    if (
        has_lists := _has_lists(layout) or _has_answers(layout, source)
    ) or source.role is not Role.TEXT:
        return has_lists
    columns = list(zip(*layout.rows, strict=True))
    texts = [cell.strip() for cell in columns.pop(layout.text) if cell.strip()]
    is_phrases = most(" " in text for text in texts) or any(map(is_sentence, texts))
    is_phrases = is_phrases or _are_short_texts(texts, layout, source)
    is_texts = most(map(is_sentence, texts)) or (is_phrases and not any(map(hold_tags, columns)))
    if is_texts and not source.reading.get("token_column"):
        raise texts_unnamed(layout.headings[layout.text], layout.skipped + 1)
    return is_texts


def _are_short_texts(texts: Sequence[str], layout: _Layout, source: Source) -> bool:
    """Titles and queries may be single words, so rows are tokens only if something shows it."""
    has_headings = layout.skipped and not str(source.reading.get("token_column")).isdecimal()
    heading = layout.headings[layout.text]
    if WORD_HEADING.fullmatch(heading) and not heading.lower().startswith("text"):
        return False
    if any(map(SENTENCE_HEADING.fullmatch, layout.headings)) or sample_of(source).has_breaks:
        return False
    if any(" " in text or (is_unspaced(text) and len(text) > _LONGEST_WORD) for text in texts):
        return True
    return bool(has_headings) and all(any(map(str.isalnum, text)) for text in texts)


def _has_lists(layout: _Layout) -> bool:
    columns = (
        cells for at, cells in enumerate(zip(*layout.rows, strict=True)) if at != layout.text
    )
    texts = [row[layout.text] for row in layout.rows]
    return any(most(map(_LIST.match, cells)) or _has_tag_rows(texts, cells) for cells in columns)


def _has_tag_rows(texts: Sequence[str], cells: Sequence[str]) -> bool:
    """A row with one token may have two tags, which are a gold and a prediction."""
    pairs = zip(texts, map(unwrapped, cells), strict=True)
    long = [(text, tags) for text, tags in pairs if isinstance(tags, TagRow)]
    is_text = most(" " in text.strip() or is_unspaced(text) for text, _ in long)
    return (
        is_text
        and 4 * len(long) > len(texts)
        and any(len(tags) > 2 or " " in text for text, tags in long)
    )


def _has_answers(layout: _Layout, source: Source) -> bool:
    names = ANSWER, str(source.reading.get("pred_column"))
    places = [at for at, heading in enumerate(layout.headings) if heading in names]
    if not (places and source.role.takes_answers):
        return False
    cells = [row[places[-1]] for row in layout.rows]
    is_prose = layout.text == places[-1] or most(
        is_sentence(row[layout.text]) for row in layout.rows
    )
    return (is_prose or ANSWER in layout.headings) and not hold_tags(cells)


def _layout(source: Source) -> _Layout | None:
    """The separator is the one under which the first rows agree on their width."""
    lines = LINE.findall(source.head)
    given, found = source.reading.get("separator"), []
    for separator in [given] if given and len(given) == 1 else "\t,;|":
        cutter = Delimited(separator, has_quotes=separator != "\t" or _has_quotes(lines))
        try:
            rows = list(islice(_reader(lines, cutter, strict=False), _SAMPLE))
        except csv.Error:
            continue
        if layout := _arranged(rows, cutter, source):
            found.append(layout)
    usual = "," if format_of(source.path) == ".csv" else "\t"
    return max(
        found,
        key=lambda each: (len(each.headings), len(each.rows), each.cutter.separator == usual),
        default=None,
    )


def _has_quotes(lines: Sequence[str]) -> bool:
    """Whether tab-separated cells are quoted as a spreadsheet does it, or quotes are only text."""
    rest = iter(lines)
    try:
        for _ in islice(_reader(rest, Delimited("\t"), strict=True), _SAMPLE):
            pass
    except csv.Error:
        return next(rest, None) is None and len(lines) > _SAMPLE  # the sample ends inside a cell
    return True


def _arranged(rows: list[list[str]], cutter: Delimited, source: Source) -> _Layout | None:
    for number, row in enumerate(rows[:_TITLE_ROWS]):
        cells = [cell.strip() for cell in row]
        given = source.reading.get("token_column") or _usual_heading(
            cells, rows[number + 1 :], source
        )
        name = str(given).strip().casefold()
        if name in map(str.casefold, cells):
            text, skipped = list(map(str.casefold, cells)).index(name), number + 1
        elif name.isdecimal() and 0 < int(name[:9]) <= len(cells) and any(cells):
            text = int(name) - 1
            is_heading = WORD_HEADING.fullmatch(cells[text]) or cells[text].isidentifier()
            is_heading = is_heading and not is_sentence(cells[text])
            cells, skipped = (cells, number + 1) if is_heading else ([""] * len(cells), number)
        else:
            continue
        headings = [
            cell if cell and cell not in cells[:at] else f"column {at + 1}"
            for at, cell in enumerate(cells)
        ]
        below = [row for row in rows[skipped:] if any(row)]
        even = [row for row in below if len(row) == len(headings)]
        return (
            _Layout(cutter, headings, skipped, text, even) if 2 * len(even) > len(below) else None
        )
    return None


def _usual_heading(cells: Sequence[str], below: Sequence[Sequence[str]], source: Source) -> str:
    """That of the tokens or the texts or, in a table with neither, that of the answers."""
    first = dict(zip(map(str.casefold, cells), next(filter(any, below), ()), strict=False))
    lists = (name for name in LIST_KEYS if _LIST.match(first.get(name, "")))
    others = (*_TEXT_HEADINGS, *[ANSWER] * source.role.is_prediction)
    texts = (name for name in others if name in first and source.role is not Role.TEXT)
    return next(lists, None) or next(texts, "text")


def _reader(lines: Iterable[str], cutter: Delimited, *, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    quote = '"' if cutter.has_quotes else None
    return csv.reader(lines, delimiter=cutter.separator, quotechar=quote, strict=strict)


def _read(source: Source) -> Iterator[Record]:
    if not (layout := _layout(source)):
        name = source.reading.get("token_column") or "text"
        cause = f"this table has no column {quoted(str(name))} with a text in each row"
        raise InputError(cause, "Name the column of the texts with --token-column")
    column = layout.headings[layout.text]
    return read_values(
        source, partial(_values, source, layout), None if column == ANSWER else column
    )


def _values(source: Source, layout: _Layout) -> Iterator[Value]:
    taken, line, before = list[str](), 1, ""

    def lines() -> Iterator[str]:
        for each in source.lines():
            taken.append(each)
            yield each.removeprefix(BOM) if line == 1 else each

    try:
        for number, cells in enumerate(_reader(lines(), layout.cutter, strict=True)):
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


def _row(cells: Sequence[str], layout: _Layout, line: int) -> _Row:
    width = len(layout.headings)
    if len(cells) < width or any(cells[width:]):
        cause = f"this row has {counted(len(cells), 'cell')} for {listed(layout.headings)}"
        remedy = "Give every row the same columns, and quote a cell that holds the separator"
        raise InputError(cause, remedy, line=line)
    row = _Row(zip(layout.headings, map(unguarded, cells), strict=False))
    row.layout = layout
    return row


def row_of(record: Record) -> _Row | None:
    """The row of a table that it was read from, if any."""
    row = record.raw.value.data if isinstance(record.raw, Raw) else None
    return row if isinstance(row, _Row) else None


def _write(records: Iterable[Record], target: Target) -> Iterator[str]:
    headings: list[str] = []
    for record in (each for each in records if each.sentences or each.is_blank):
        (text, _, _), names = on_its_own(record)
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
            line = cutter.replaced(line, cells, at, cell if isinstance(cell, str) else dumped(cell))
    return bom + line


def _cutter(target: Target, layout: _Layout | None) -> Delimited:
    own = layout.cutter.separator if layout else ","
    ending = format_of(target.path)
    return Delimited("\t" if ending == ".tsv" else "," if (ending, own) == (".csv", "\t") else own)


def _line(cells: Iterable[object], cutter: Delimited, ending: str = "\n") -> str:
    texts = (cell if isinstance(cell, str) else dumped(cell) for cell in cells)
    return cutter.separator.join(map(cutter.written, texts)) + ending


TABLE = Format(
    _read,
    _write,
    _edit,
    frozenset({Content.ADJACENT, Content.NESTED, Content.SCORES, Content.FIELDS}),
    has_layers=True,
)
