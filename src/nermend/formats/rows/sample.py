"""A file's first rows: how its lines are cut, and any header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from nermend.formats.files import BOM, LINE, format_of
from nermend.formats.layers import names_a_role
from nermend.formats.rows.cells import Cutter, Delimited, Spaced, is_spaced_tag
from nermend.formats.schemes import parse_tag
from nermend.formats.source import Source

MARKER = "-DOCSTART-"
SETTING = re.compile(r"# ([^\t=]+?) = ")
WORD_HEADING = re.compile(r"(?i)(token|word|char|character|form|text)s?")
TAG_HEADING = re.compile(
    r"(?i)(\w+[_ :])?(tags?|labels?|ner?|entity|iob2?|bio|gold|true|pred|predicted|predictions?)"
)
SENTENCE_HEADING = re.compile(r"(?i)sent(ence)?[ _.-]*(#|id|idx|index|no\.?|nr|num|number)?|sid")
HIPE_LAYER = "NE-COARSE-LIT"
"""The heading of the main layer in the files of the HIPE shared tasks."""
LINES = 2000

_HEADER_LINES = 10
BLANKS = frozenset({"", "_", "-", "*", "0", "o", "O"})
_MISSPELT = re.compile(r"LABEL_[0-9]|[BIESLUMbi][-_]\w|[A-Z]+[-_][BIES]\Z")


class Sample(NamedTuple):
    cutter: Cutter
    width: int
    headings: Sequence[str]
    """Empty without a header."""
    preamble: int
    """How many lines come before the rows: a header, and any title above it."""
    columns: Sequence[Sequence[str]]
    """The cells of the rows that have the usual width."""
    first_line: int
    has_breaks: bool
    """Whether any of these rows has a blank line before it and a row before that."""


def sample_of(source: Source, cutter: Cutter | None = None) -> Sample:
    lines = first_lines(source)
    return _sample(source, lines, cutter or _cutter(source, lines))


def first_lines(source: Source) -> list[str]:
    found = (match[0] for match in islice(LINE.finditer(source.head), 2 * LINES))
    return [unmarked(line) for line in found]


def unmarked(line: str) -> str:
    """Files that were joined end to end have a byte-order mark at each seam."""
    return line[1:] if line[:1] == BOM and line[1:2] not in (" ", "\t", ",") else line


def are_tags(cells: Sequence[str]) -> bool:
    tags = list(filter(parse_tag, cells))
    is_sure = any(tag == "O" or tag[2:].isupper() for tag in tags)  # "E-mail" is no tag
    return is_sure and 2 * len(tags) > len(cells)


def hold_tags(cells: Sequence[str]) -> bool:
    """Whether these are meant as tags, though perhaps as bare types, or misspelt."""
    if 5 * cells.count("O") > len(cells) or are_tags(cells) or all(map(parse_tag, cells)):
        return True
    filled = Counter(cell for cell in cells if cell not in BLANKS)
    return 2 * sum(n for cell, n in filled.items() if _MISSPELT.match(cell)) > filled.total()


def most(facts: Iterable[object]) -> bool:
    counts = Counter(map(bool, facts))
    return counts[True] > counts[False]


def _cutter(source: Source, lines: Sequence[str]) -> Cutter:
    filled = [line for line in lines if line.strip() and not line.startswith(("#", MARKER))]
    given = source.reading.get("separator")
    if given and given.strip(" ") and most(given in line for line in filled):
        return Delimited(given, has_quotes=given != "\t" or is_quoted(filled))
    if most("\t" in line for line in filled):
        tabs = Delimited("\t", has_quotes=is_quoted(filled))
        headings = _sample(source, lines, tabs).headings
        is_table = any(not name or SENTENCE_HEADING.fullmatch(name) for name in headings[:-1])
        is_saved = tabs.has_quotes and (
            any('""""\t' in line for line in filled) or all(line[0] == '"' for line in filled)
        )
        return tabs if is_table or is_saved else Spaced(_is_pasted(filled))
    is_csv = format_of(source.path) == ".csv" or source.reading.get("layout") == "csv"
    for separator in (each for each in ",;|" if most(each in line for line in filled)):
        found = _sample(source, lines, Delimited(separator))
        has_words = any(most(column) and not are_tags(column) for column in found.columns)
        is_table = is_csv or bool(found.headings) or any(map(are_tags, found.columns))
        if found.width > 1 and (has_words or not found.columns) and is_table:
            return found.cutter
    return Spaced(type_from=_spaced_types(filled))


def _spaced_types(lines: Sequence[str]) -> int | None:
    """The last column, if Label Studio wrote the file or its longer rows show types with spaces.

    A stray cell would follow some type that also stands alone, or would come only once.
    """
    rows = [line.split() for line in lines[:LINES]]
    if len(widths := {len(row) for row in rows if row[-1] == "O"}) != 1:
        return None
    last = min(widths) - 1
    if last == 3 and all(row[1:3] == ["-X-", "_"] for row in rows):
        return last
    long = [row[last:] for row in rows if len(row) > last + 1]
    if not last or len(long) < 2 or not all(map(is_spaced_tag, long)):
        return None
    alone = {row[last][2:] for row in rows if len(row) == last + 1}
    counts = Counter(" ".join(tag)[2:] for tag in long)
    is_sure = any(n > 1 and label.split()[0] not in alone for label, n in counts.items())
    return last if is_sure else None


def _is_pasted(lines: Sequence[str]) -> bool:
    """Whether each has a token and its tag before its first tab, as ``paste gold pred`` gives."""
    firsts = (line.partition("\t")[0].split() for line in lines)
    return len(lines) > 1 and all(len(first) > 1 and parse_tag(first[-1]) for first in firsts)


def is_quoted(lines: Iterable[str]) -> bool:
    """Whether each quotation mark in these tab-separated lines is as a spreadsheet writes it."""
    cells = (cell for line in lines if '"' in line for cell in line.rstrip("\r\n").split("\t"))
    return all('"' not in cell or re.fullmatch(r'"(?:[^"]|"")*+"', cell) for cell in cells)


def _sample(source: Source, lines: Sequence[str], cutter: Cutter) -> Sample:
    cut = [cutter.split(line) for line in lines]
    preamble = _header_line(source, cut)
    headings = cut[preamble - 1] if preamble else []
    while headings and not headings[-1]:
        headings.pop()
    numbers = [
        at
        for at, row in enumerate(cut[preamble:], start=preamble)
        if row and row[0] != MARKER and row != headings and not _is_remark(lines[at], row)
    ][:LINES]
    widths = Counter(len(cut[at]) for at in numbers)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    if isinstance(cutter, Delimited):
        while width > 1 and not any(any(cut[at][width - 1 :]) for at in numbers):
            width -= 1
        width = max(width, len(headings))
    rows = (
        cut[at] if len(cut[at]) == width else cutter.fitted(lines[at], cut[at], width)
        for at in numbers
    )
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    first, last = (numbers[0], numbers[-1]) if numbers else (0, 0)
    headings = headings if len(headings) == width else []
    return Sample(cutter, width, headings, preamble, columns, first + 1, not all(cut[first:last]))


def _is_remark(line: str, row: Sequence[str]) -> bool:
    return line[0] == "#" and bool(SETTING.match(line) or not any(map(parse_tag, row[1:])))


def _header_line(source: Source, rows: Sequence[Sequence[str]]) -> int:
    given = str(source.reading.get("token_column") or ""), *source.layer_names
    named = {name.casefold() for name in given if name and not name.isdecimal()}
    for number, row in enumerate(rows[:_HEADER_LINES], start=1):
        if HIPE_LAYER in row:
            return number
        if row and row[0] == MARKER:
            continue
        if any(map(parse_tag, row)):
            break
        if len(row) > 1 and named & {cell.casefold() for cell in row}:
            return number
        kinds = WORD_HEADING, TAG_HEADING, SENTENCE_HEADING
        has_word, has_tag, has_sentence = (any(map(kind.fullmatch, row)) for kind in kinds)
        has_tag = has_tag or any(map(names_a_role, row))
        if has_word + has_tag == 1 and _heads_tags(row, rows[number:]):
            return number
        if has_word + has_tag + has_sentence > 1 and row[0] != "#":
            return number
        if row and len(row) == len(rows[min(number, len(rows) - 1)]) > 1 and all(row):
            break  # a row like the next is no title
    return 0


def _heads_tags(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has, above each column of tags, a word that is unlike any tag there."""
    columns = zip(*(each for each in below if len(each) == len(row)), strict=True)
    tagged = [(top, cells) for top, cells in zip(row, columns, strict=False) if hold_tags(cells)]
    return bool(tagged) and not any(
        top.isupper() or top.isdecimal() or top[1:2] in "-_" or top in cells
        for top, cells in tagged
    )
