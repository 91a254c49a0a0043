"""The layout of a column file: rows, sentence breaks, comments and document markers."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.blocks import Block, TokenFile
from nermend.formats.files import BOM, LINE
from nermend.formats.schemes import is_bare_type, parse_tag

MARKER = "-DOCSTART-"
BLANKS = " \t\r\n"

_WORD_HEADING = re.compile(r"(?i)(token|word|char|character|form|text)s?")
_TAG_HEADING = re.compile(r"(?i)(\w+_)?(tags?|labels?|ner|gold|pred|predicted|predictions?)")
_SETTING = re.compile(r"# \w+( \w+)? = ")
_WIDTH_SAMPLE = 2000


def read_columns(path: Path, text: str) -> TokenFile:
    """Read a file's rows without interpreting their tags."""
    width = _usual_width(text)
    blocks: list[Block] = []
    markers: list[int] = []
    rows: list[list[str]] = []
    after_marker = False
    for number, line in enumerate(_lines(text), start=1):
        fields = _fields(line)
        if len(fields) == width - 1 > 0 and line[0] in " \t":
            fields.insert(0, " ")  # the token is itself white space
        is_marker = bool(fields) and fields[0] == MARKER
        if is_marker or not fields or (width > 1 and line.isspace()):
            if rows:
                columns = tuple(
                    tuple(map(sys.intern, column)) for column in zip(*rows, strict=True)
                )
                blocks.append(Block(number - len(rows), columns, after_marker))
                rows, after_marker = [], False
            if is_marker:
                markers.append(number)
                after_marker = True
        elif not rows and (_is_comment(line, fields, width) or (not blocks and _is_header(fields))):
            continue
        elif len(fields) != width:
            raise InputError(
                f"{quoted(line.strip())} has {counted(len(fields), 'column')} "
                f"where other lines have {width}",
                "Give every line the same columns, separated by tabs if tokens hold spaces",
                path,
                number,
            )
        else:
            rows.append(fields)
    if not blocks:
        raise InputError("the file is empty: it has no tokens", "Check the path", path)
    if _is_numbered(blocks):
        blocks = [replace(block, columns=block.columns[1:]) for block in blocks]
    return TokenFile(path, text, tuple(blocks), tuple(markers))


def _lines(text: str) -> Iterator[str]:
    for match in LINE.finditer(text):
        line = match.group()
        # Files that were joined end to end have a byte-order mark at each seam.
        is_token = match.start() > 0 and line[1:2] in (" ", "\t")
        yield line[1:] if line[0] == BOM and not is_token else line
    yield ""  # closes the last sentence


def _fields(line: str) -> list[str]:
    line = line.strip(BLANKS)
    if "\t" not in line:
        return [field for field in line.split(" ") if field]
    fields = [field for part in line.split("\t") if (field := part.strip(" "))]
    if " " in fields[-1] and all(map(parse_tag, tags := fields[-1].split())):
        fields[-1:] = tags  # a prediction pasted after a tab-separated gold tag
    return fields


def _usual_width(text: str) -> int:
    rows = (fields for line in _lines(text) if (fields := _fields(line)))
    sample = islice((row for row in rows if row[0] != MARKER), _WIDTH_SAMPLE)
    widths = Counter(len(row) for row in sample if row[0][0] != "#" or parse_tag(row[-1]))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _is_comment(line: str, fields: list[str], width: int) -> bool:
    """Tell ``# text = Go`` from the tokens ``#`` and ``#weekend`` at the start of a sentence."""
    if not line.startswith("#"):
        return False
    if _SETTING.match(line):
        return True
    if len(fields) != width:
        if len(fields) == 1:
            return "=" in line or fields[0].strip("#") == ""
        return not all(map(parse_tag, fields[1:]))  # or it is a token short of a column
    last = fields[-1]
    has_tag = parse_tag(last) or (is_bare_type(last) and (last.isupper() or "\t" in line))
    return width > 1 and fields[0] == "#" and not has_tag and last[1:2] != "-"


def _is_header(fields: list[str]) -> bool:
    return bool(_TAG_HEADING.fullmatch(fields[-1])) and any(map(_WORD_HEADING.fullmatch, fields))


def _is_numbered(blocks: list[Block]) -> bool:
    """Whether the first column only counts the tokens of each sentence."""
    first = blocks[0].tokens[0]
    return (
        len(blocks[0].columns) > 2
        and first in ("0", "1")
        and any(len(block.tokens) > 1 for block in blocks)
        and all(
            token == str(number)
            for block in blocks
            for number, token in enumerate(block.tokens, start=int(first))
        )
    )
