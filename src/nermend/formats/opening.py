"""Choosing the reader for a file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path

from nermend.core import InputError
from nermend.core.display import is_unspaced
from nermend.core.outputs import StrPath
from nermend.formats.blocks import TokenFile
from nermend.formats.columns import MARKER, read_columns
from nermend.formats.files import BOM, LINE, format_of, read_text
from nermend.formats.schemes import parse_tag

_UNSUPPORTED = frozenset({".json", ".ann", ".xml", ".xlsx", ".spacy"})
_COLUMN_ENDINGS = frozenset({".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes", ".tsv"})
_GLUED_TAG = re.compile(r'[,;]"?(O|[BIESLUM]-\w+)"?$')
_SAMPLE = 2000


class Layout(StrEnum):
    COLUMNS = "columns"
    TEXT = "text"


def is_nbest(path: StrPath) -> bool:
    return format_of(Path(path)) == ".jsonl"


def require_known_format(path: StrPath) -> None:
    """Refuse a file whose name promises another format."""
    if (ending := format_of(Path(path))) in _UNSUPPORTED:
        raise InputError(
            f"{ending} files are not supported",
            "Use a column file, such as tagged.conll, with a token and its tag on each line, or "
            "an N-best file, such as tagged.jsonl",
            path,
        )


def open_tagged(path: StrPath, encoding: str) -> TokenFile:
    """Read a column file, MUC or IE-ER SGML, or an N-best file, which is always UTF-8."""
    return open_text(path, encoding, Layout.COLUMNS)


def open_text(path: StrPath, encoding: str, layout: Layout | None) -> TokenFile:
    """Read a file for its tokens. It may also be plain text."""
    path = Path(path)
    require_known_format(path)
    if is_nbest(path) and layout is not Layout.TEXT:
        from nermend.formats.nbest import read_nbest

        return read_nbest(path, read_text(path, "utf-8"))
    text = read_text(path, encoding)
    if layout is not Layout.TEXT and format_of(path) not in _COLUMN_ENDINGS and "<" in text:
        from nermend.formats.sgml import is_sgml, read_sgml

        if is_sgml(text):
            return read_sgml(path, text)
    if (layout or _layout(path, text)) == Layout.COLUMNS:
        file = read_columns(path, text)
        if layout is None:
            _require_tokens_first(file)
        return file
    from nermend.formats.prose import read_prose

    return read_prose(path, text)


def _layout(path: Path, text: str) -> Layout:
    if format_of(path) in _COLUMN_ENDINGS:
        return Layout.COLUMNS
    sample = [match.group() for match in islice(LINE.finditer(text.removeprefix(BOM)), _SAMPLE)]
    lines = [line.split() for line in sample]
    filled = [line.strip() for line in sample if line.strip() and line[0] != "#"]
    rows = [line.split() for line in filled]
    if not rows:
        return Layout.TEXT
    (width, alike), *_ = Counter(map(len, rows)).most_common()
    is_even = len(rows) > 1 and alike >= 0.9 * len(rows)
    if _has_tags(rows, width, is_even) or any(row[0] == MARKER for row in rows):
        return Layout.COLUMNS
    first_line = lines.index(rows[0]) + 1
    if is_even and _most(_GLUED_TAG.search(line) for line in filled):
        cause = "the tags are joined to their tokens by commas or semicolons"
        raise InputError(cause, "Separate the columns with tabs", path, first_line)
    if is_even and width > 1 and all(line.count("\t") == width - 1 for line in filled):
        return Layout.COLUMNS
    words = sum(len(row[0]) <= 4 or not is_unspaced(row[0]) for row in rows) / len(rows)
    if is_even and words > 0.5 and any(row[0] in (".", ",", "。", "，", "?", "!") for row in rows):
        return Layout.COLUMNS
    if not is_even or width > 1 or words < 0.9 or any(row[0][-1] in "。！？" for row in rows):
        return Layout.TEXT
    has_sentences = any(
        a and b and not c and d for a, b, c, d in zip(*(lines[n:] for n in range(4)), strict=False)
    )
    if has_sentences or all(len(row[0]) == 1 for row in rows):
        return Layout.COLUMNS
    raise InputError(
        "each line has one word, so the lines could be tokens or whole sentences",
        "Say which, with --format columns or --format text",
        path,
        first_line,
    )


def _has_tags(rows: Sequence[Sequence[str]], width: int, is_even: bool) -> bool:
    """Whether the last column holds tags or, where the rows are alike, any does."""
    if len(rows) == 1 and width > 2:
        return False  # "She has blood type O"
    places = range(-width, 0) if is_even else (-1,)
    return any(
        _are_tags([row[at] if len(row) >= max(2, -at) else "" for row in rows]) for at in places
    )


def _are_tags(cells: Sequence[str]) -> bool:
    tags = list(filter(parse_tag, cells))
    is_sure = any(tag == "O" or tag[2:].isupper() for tag in tags)  # "E-mail" is no tag
    return is_sure and 2 * len(tags) > len(cells)


def _require_tokens_first(file: TokenFile) -> None:
    """With its tags ignored, nothing else would show that a table is laid out otherwise."""
    rows = chain.from_iterable(zip(*block.columns, strict=True) for block in file.blocks)
    columns = list(zip(*islice(rows, _SAMPLE), strict=True))
    first = columns[0]
    if any(_most(map(_is_sentence, column)) for column in columns):
        cause = "the rows hold sentences, not tokens"
    elif len(columns) == 1 or len(first) == 1:
        return
    elif _are_tags(first):
        cause = "the first column holds tags, not tokens"
    elif all(map(str.isdecimal, first)):
        cause = "the first column holds numbers, not tokens"
    elif len(columns) > 3 and _most(len(set(b.tokens)) == 1 < len(b.tokens) for b in file.blocks):
        cause = "the first column repeats one value, so it does not hold the tokens"
    else:
        return
    remedy = "Put the tokens first, or say how to read the file with --format text or columns"
    raise InputError(cause, remedy, file.path, file.blocks[0].line)


def _is_sentence(cell: str) -> bool:
    return cell.count(" ") > 2 or (
        is_unspaced(cell) and (len(cell) > 12 or cell[1:].endswith("。"))
    )


def _most(facts: Iterable[object]) -> bool:
    counts = Counter(map(bool, facts))
    return counts[True] > counts[False]
