"""A file's first rows: how its lines are cut, any header, and which column holds what."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.columns.cells import Cutter, Delimited, Spaced, is_spaced_tag
from nermend.formats.files import BOM, LINE, format_of
from nermend.formats.layers import names_a_role
from nermend.formats.source import Source
from nermend.formats.tags import parse_tag

MARKER = "-DOCSTART-"
SETTING = re.compile(r"# ([^\t=]+?) = ")
WORD_HEADING = re.compile(r"(?i)(token|word|char|character|form|text)s?")
_TAG_HEADING = re.compile(
    r"(?i)(\w+[_ :])?(tags?|labels?|ner?|entity|iob2?|bio|gold|true|pred|predicted|predictions?)"
)
SENTENCE_HEADING = re.compile(r"(?i)sent(ence)?[ _.-]*(#|id|idx|index|no\.?|nr|num|number)?|sid")
HIPE_LAYER = "NE-COARSE-LIT"
"""The heading of the main layer in the files of the HIPE shared tasks."""
LINES = 2000
_HEADER_LINES = 10
BLANKS = frozenset({"", "_", "-", "*", "0", "o", "O"})
_MISSPELT = re.compile(r"LABEL_[0-9]|[BIESLUMbi][-_]\w|[A-Z]+[-_][BIES]\Z")

DOCUMENT_HEADING = re.compile(r"(?i)doc(ument)?[ _.-]*(#|id|idx|index|no\.?|nr|num|number)?")
_SENTENCE_NUMBER = re.compile(r"(?i)(?:sent[a-z]*[\W_]*)?([0-9]{1,15})(?:\.0)?")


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


def sample_rows(source: Source, cutter: Cutter | None = None) -> Sample:
    lines = first_lines(source)
    return _sample(source, lines, cutter or _cutter(source, lines))


def first_lines(source: Source) -> list[str]:
    found = (match[0] for match in islice(LINE.finditer(source.head), 2 * LINES))
    return [strip_bom(line) for line in found]


def strip_bom(line: str) -> str:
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
        kinds = WORD_HEADING, _TAG_HEADING, SENTENCE_HEADING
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


@dataclass(frozen=True, slots=True)
class Shape:
    """Columns count from 0."""

    cutter: Cutter
    width: int
    token: int | None
    """None in a file of tags alone."""
    tags: tuple[int, ...]
    """Any after the first hold nested entities."""
    others: dict[str, int]
    """The columns that are carried along, by name."""
    headings: Sequence[str] = ()
    preamble: int = 0
    sentence: int | None = None
    document: int | None = None
    is_conllu: bool = False
    tag_keys: tuple[str | None, ...] = ()
    """In CoNLL-U, for each of ``tags``: its key, if it is one of several ``key=value``."""

    @property
    def kind(self) -> str:
        """The name of its format."""
        if self.is_conllu or isinstance(self.cutter, Spaced):
            return "conllu" if self.is_conllu else "columns"
        return "tsv" if self.cutter.separator == "\t" else "csv"

    @property
    def id_columns(self) -> list[int]:
        return [at for at in (self.sentence, self.document) if at is not None]

    @property
    def is_plain(self) -> bool:
        """Whether each line has its token first and its tag last."""
        is_spaced = isinstance(self.cutter, Spaced) and self.sentence is None
        return is_spaced and self.token == 0 and self.tags == (self.width - 1,)


def shape_of(sample: Sample, token: int, tags: tuple[int, ...]) -> Shape:
    sentence = _find_heading(sample, SENTENCE_HEADING, but=(token, *tags))
    document = _find_heading(sample, DOCUMENT_HEADING, but=(token, *tags))
    leading = [at for at in range(token) if sample.columns and at not in (document, *tags)]
    if sentence is None:
        sentence = next((at for at in leading if _numbers_sentences(sample.columns[at])), None)
    counters = [at for at in leading if _counts_rows(sample.columns[at])]
    used = {token, sentence, document, *tags, *counters}
    others: dict[str, int] = {}
    for at in sorted(set(range(sample.width)) - used):
        heading = sample.headings[at] if sample.headings else ""
        others[heading if heading and heading not in others else f"column {at + 1}"] = at
    header = sample.headings, sample.preamble
    return Shape(sample.cutter, sample.width, token, tags, others, *header, sentence, document)


def token_column(sample: Sample, source: Source) -> int:
    if given := source.reading.get("token_column"):
        return token_column_named(sample, str(given))
    for name in ("tokens?|words?", WORD_HEADING.pattern.removeprefix("(?i)")):
        if (at := _find_heading(sample, re.compile(name, re.IGNORECASE))) is not None:
            return at
    for at, cells in enumerate(sample.columns):
        is_number = sample.width - at > 2 and (_counts_rows(cells) or _numbers_sentences(cells))
        is_only_tags = at == 0 and len(cells) > 1 and are_tags(cells)
        is_only_tags = is_only_tags and not any(map(are_tags, sample.columns[1:]))
        is_heading = at == _find_heading(sample, SENTENCE_HEADING)
        if not (is_number or is_only_tags or is_heading):
            return at
    return 0


def token_column_named(sample: Sample, name: str) -> int:
    """The column with this heading, or this number from 1."""
    headings = [heading.casefold() for heading in sample.headings]
    if (name := name.strip()).casefold() in headings:
        return headings.index(name.casefold())
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= sample.width:
        return int(name) - 1
    choices = f", or one of {', '.join(sample.headings)}" if headings else ""
    remedy = f"Give --token-column a number from 1 to {sample.width}{choices}"
    raise InputError(f"there is no column {quoted(name)}", remedy, line=sample.first_line)


def _find_heading(sample: Sample, heading: re.Pattern[str], but: Iterable[int] = ()) -> int | None:
    """The first column with such a heading."""
    found = (at for at, name in enumerate(sample.headings) if heading.fullmatch(name))
    return next((at for at in found if at not in but), None)


def sentence_number(cell: str) -> int | None:
    match = _SENTENCE_NUMBER.fullmatch(cell)
    return int(match[1]) if match else None


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether it counts the tokens of each sentence, or of the file."""
    if not all(cell.isdecimal() and len(cell) < 16 for cell in cells):
        return False
    steps = [int(b) - int(a) for a, b in pairwise(cells) if b != cells[0]]
    return cells[0] in ("0", "1") and set(steps) == {1} and most(a != b for a, b in pairwise(cells))


def _numbers_sentences(cells: Sequence[str]) -> bool:
    """Whether it has a number that repeats, or is left blank, until the next sentence."""
    if not cells[0] or any(sentence_number(cell) is None for cell in cells if cell):
        return False
    return len(cells) > 1 and 3 * sum(b in (a, "") for a, b in pairwise(cells)) >= len(cells)
