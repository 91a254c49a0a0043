"""Choosing the reader for a file."""

from collections import Counter
from enum import StrEnum
from itertools import islice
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
    """Read a column file, or an N-best file, which is always UTF-8."""
    return open_text(path, encoding, Layout.COLUMNS)


def open_text(path: StrPath, encoding: str, layout: Layout | None) -> TokenFile:
    """Read a file for its tokens. It may also be plain text."""
    path = Path(path)
    require_known_format(path)
    if is_nbest(path) and layout is not Layout.TEXT:
        from nermend.formats.nbest import read_nbest

        return read_nbest(path, read_text(path, "utf-8"))
    text = read_text(path, encoding)
    if (layout or _layout(path, text)) == Layout.COLUMNS:
        return read_columns(path, text)
    from nermend.formats.prose import read_prose

    return read_prose(path, text)


def _layout(path: Path, text: str) -> Layout:
    if format_of(path) in _COLUMN_ENDINGS:
        return Layout.COLUMNS
    sample = [match.group() for match in islice(LINE.finditer(text.removeprefix(BOM)), _SAMPLE)]
    lines = [line.split() for line in sample]
    rows = [fields for fields in lines if fields and fields[0] != "#"]
    if not rows:
        return Layout.TEXT
    tags = [row[-1] for row in rows if len(row) > 1 and parse_tag(row[-1])]
    is_sure = any(tag == "O" or tag[2:].isupper() for tag in tags)  # "E-mail" is no tag
    if (is_sure and 2 * len(tags) > len(rows)) or any(row[0] == MARKER for row in rows):
        return Layout.COLUMNS
    (width, alike), *_ = Counter(map(len, rows)).most_common()
    short = sum(len(row[0]) <= 4 or not is_unspaced(row[0]) for row in rows)  # words, not lines
    if len(rows) < 2 or min(alike, short) < 0.9 * len(rows):
        return Layout.TEXT
    if any(row[0] in (".", ",", "。", "，", "?", "!") for row in rows):
        return Layout.COLUMNS
    if width > 1:
        is_tabbed = all(line.strip().count("\t") == width - 1 for line in sample if line.strip())
        return Layout.COLUMNS if is_tabbed else Layout.TEXT
    if any(row[0][-1] in "。！？" for row in rows):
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
        lines.index(rows[0]) + 1,
    )
