"""Telling rows of tokens from plain text, and from a table with a row for each text."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.display import is_unspaced
from nermend.formats.columns.cells import Delimited
from nermend.formats.columns.shape import (
    LINES,
    MARKER,
    SENTENCE_HEADING,
    WORD_HEADING,
    Sample,
    are_tags,
    first_lines,
    hold_tags,
    most,
    sample_rows,
)
from nermend.formats.files import LINE, MAX_LINE, format_of
from nermend.formats.json_syntax import TagRow, unwrap
from nermend.formats.layers import ANSWER, LIST_KEYS
from nermend.formats.source import FileRole, Source

_TEXT_HEADINGS = ("text", "sentence", "full_text", "source_text", *LIST_KEYS)
_HEADING = re.compile(rf"(?i)\b(?:{'|'.join((*_TEXT_HEADINGS, ANSWER))})\b")
_HEADINGS_WITHIN = 2000
_LIST = re.compile(r"""\s*+\[\s*+(?:[\[\]{(]|(?:['"]|-?[0-9]).*\]\s*\Z)""", re.DOTALL)
_SAMPLE = 200
_TITLE_ROWS = 10
_LONGEST_WORD = 4
"""In a script without spaces."""


def is_columns(source: Source) -> bool:
    sample = first_lines(source)[:LINES]
    lines = [line.split() for line in sample]
    filled = [line.strip() for line in sample if line.strip() and line[0] != "#"]
    rows = [line.split() for line in filled]
    if not rows:
        return False
    (width, alike), *_ = Counter(map(len, rows)).most_common()
    is_even = len(rows) > 1 and alike >= 0.9 * len(rows)
    if _has_tags(rows, width, is_even) or any(row[0] == MARKER for row in rows):
        return True
    table = sample_rows(source)
    if isinstance(table.cutter, Delimited) and len(table.columns[0] if table.columns else ()) > 1:
        return table.cutter.separator != "\t" or bool(table.headings) or is_even
    if is_even and width > 1 and all(line.count("\t") == width - 1 for line in filled):
        return True
    words = sum(len(row[0]) <= 4 or not is_unspaced(row[0]) for row in rows) / len(rows)
    if is_even and words > 0.5 and any(row[0] in (".", ",", "。", "，", "?", "!") for row in rows):
        return True
    if not is_even or width > 1 or words < 0.9 or any(row[0][-1] in "。！？" for row in rows):
        return False
    has_sentences = any(
        a and b and not c and d for a, b, c, d in zip(*(lines[n:] for n in range(4)), strict=False)
    )
    if has_sentences or all(len(row[0]) == 1 for row in rows):
        return True
    raise InputError(
        "each line has one word, so the lines could be tokens or whole sentences",
        "Say which, with --format columns or --format text",
        line=lines.index(rows[0]) + 1,
    )


def require_tokens(sample: Sample, token: int) -> None:
    """With its tags ignored, nothing else would show that a table is laid out otherwise."""
    cells = sample.columns[token]
    for at, column in enumerate(sample.columns):
        if most(map(is_sentence, column)):
            top = sample.headings[at] if sample.headings else column[0]
            raise _texts_unnamed(str(at + 1) if is_sentence(top) else top, sample.first_line)
    if sample.width == 1 or len(cells) == 1:
        return
    if all(map(str.isdecimal, cells[len(cells) > 2 :])):  # the first may be a heading
        cause = "the first column holds numbers, not tokens"
    elif sample.width > 3 and most(a == b for a, b in pairwise(cells)):
        cause = "the first column repeats one value, so it does not hold the tokens"
    else:
        return
    remedy = "Name the tokens with --token-column, or give --format text or --format columns"
    raise InputError(cause, remedy, line=sample.first_line)


def _texts_unnamed(column: str, line: int) -> InputError:
    remedy = f"Name the texts with --token-column {shlex.quote(column)}, or give --format text"
    return InputError("the rows hold sentences, not tokens", remedy, line=line)


def _has_tags(rows: Sequence[Sequence[str]], width: int, is_even: bool) -> bool:
    """Whether the last column holds tags or, where the rows are alike, any does."""
    if len(rows) == 1 and width > 2:
        return False  # "She has blood type O"
    places = range(-width, 0) if is_even else (-1,)
    return any(
        are_tags([row[at] if len(row) >= max(2, -at) else "" for row in rows]) for at in places
    )


def is_sentence(cell: str) -> bool:
    return cell.count(" ") > 2 or (
        is_unspaced(cell) and (len(cell) > 12 or cell[1:].endswith("。"))
    )


class TableLayout(NamedTuple):
    cutter: Delimited
    headings: list[str]
    skipped: int
    """How many rows come before the first text: the headings, and any title."""
    text: int
    rows: Sequence[Sequence[str]]
    """The first of those with a text."""


def holds_texts(source: Source) -> bool:
    """Whether a table's rows are texts. To tag them, the user must have named their column."""
    is_possible = "[" in source.head or _HEADING.search(source.head, 0, _HEADINGS_WITHIN)
    if source.role is not FileRole.TEXT and not (
        is_possible or source.reading.get("pred_column") or source.reading.get("token_column")
    ):
        return False
    if not (layout := find_layout(source)):
        return False
    has_lists = _has_lists(layout) or _has_answers(layout, source)
    if has_lists or source.role is not FileRole.TEXT:
        return has_lists
    columns = list(zip(*layout.rows, strict=True))
    texts = [cell.strip() for cell in columns.pop(layout.text) if cell.strip()]
    is_phrases = most(" " in text for text in texts) or any(map(is_sentence, texts))
    is_phrases = is_phrases or _are_short_texts(texts, layout, source)
    is_texts = most(map(is_sentence, texts)) or (is_phrases and not any(map(hold_tags, columns)))
    if is_texts and not source.reading.get("token_column"):
        raise _texts_unnamed(layout.headings[layout.text], layout.skipped + 1)
    return is_texts


def _are_short_texts(texts: Sequence[str], layout: TableLayout, source: Source) -> bool:
    """Titles and queries may be single words, so rows are tokens only if something shows it."""
    has_headings = layout.skipped and not str(source.reading.get("token_column")).isdecimal()
    heading = layout.headings[layout.text]
    if WORD_HEADING.fullmatch(heading) and not heading.lower().startswith("text"):
        return False
    if any(map(SENTENCE_HEADING.fullmatch, layout.headings)) or sample_rows(source).has_breaks:
        return False
    if any(" " in text or (is_unspaced(text) and len(text) > _LONGEST_WORD) for text in texts):
        return True
    return bool(has_headings) and all(any(map(str.isalnum, text)) for text in texts)


def _has_lists(layout: TableLayout) -> bool:
    columns = list(zip(*layout.rows, strict=True))
    texts = columns.pop(layout.text)
    return any(most(map(_LIST.match, cells)) or _has_tag_rows(texts, cells) for cells in columns)


def _has_tag_rows(texts: Sequence[str], cells: Sequence[str]) -> bool:
    """A row with one token may have two tags, which are a gold and a prediction."""
    pairs = zip(texts, map(unwrap, cells), strict=True)
    long = [(text, tags) for text, tags in pairs if isinstance(tags, TagRow)]
    is_text = most(" " in text.strip() or is_unspaced(text) for text, _ in long)
    is_more = any(len(tags) > 2 or " " in text for text, tags in long)
    return is_text and 4 * len(long) > len(texts) and is_more


def _has_answers(layout: TableLayout, source: Source) -> bool:
    names = ANSWER, str(source.reading.get("pred_column"))
    places = [at for at, heading in enumerate(layout.headings) if heading in names]
    if not (places and source.role.takes_answers):
        return False
    cells = [row[places[-1]] for row in layout.rows]
    texts = (row[layout.text] for row in layout.rows)
    is_prose = layout.text == places[-1] or most(map(is_sentence, texts))
    return (is_prose or ANSWER in layout.headings) and not hold_tags(cells)


def find_layout(source: Source) -> TableLayout | None:
    """The separator is the one under which the first rows agree on their width."""
    lines = LINE.findall(source.head)
    given, found = source.reading.get("separator"), []
    for separator in [given] if given and len(given) == 1 else "\t,;|":
        cutter = Delimited(separator, has_quotes=separator != "\t" or _has_quotes(lines))
        try:
            rows = list(islice(table_reader(lines, cutter, strict=False), _SAMPLE))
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
        for _ in islice(table_reader(rest, Delimited("\t"), strict=True), _SAMPLE):
            pass
    except csv.Error:
        return next(rest, None) is None and len(lines) > _SAMPLE  # the sample ends inside a cell
    return True


def _arranged(rows: list[list[str]], cutter: Delimited, source: Source) -> TableLayout | None:
    for number, row in enumerate(rows[:_TITLE_ROWS]):
        cells = [cell.strip() for cell in row]
        given = source.reading.get("token_column")
        name = str(given or _usual_heading(cells, rows[number + 1 :], source)).strip().casefold()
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
        is_table = 2 * len(even) > len(below)
        return TableLayout(cutter, headings, skipped, text, even) if is_table else None
    return None


def _usual_heading(cells: Sequence[str], below: Sequence[Sequence[str]], source: Source) -> str:
    """That of the tokens or the texts or, in a table with neither, that of the answers."""
    first = dict(zip(map(str.casefold, cells), next(filter(any, below), ()), strict=False))
    lists = (name for name in LIST_KEYS if _LIST.match(first.get(name, "")))
    others = (*_TEXT_HEADINGS, *[ANSWER] * source.role.is_prediction)
    texts = (name for name in others if name in first and source.role is not FileRole.TEXT)
    return next(lists, None) or next(texts, "text")


def table_reader(lines: Iterable[str], cutter: Delimited, *, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    quote = '"' if cutter.has_quotes else None
    return csv.reader(lines, delimiter=cutter.separator, quotechar=quote, strict=strict)
