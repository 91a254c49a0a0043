"""Telling rows of tokens from plain text, where no tags need be there to show it."""

import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from nermend.core import InputError
from nermend.core.display import is_unspaced
from nermend.formats.rows.cells import Delimited
from nermend.formats.rows.sample import (
    LINES,
    MARKER,
    Sample,
    are_tags,
    first_lines,
    most,
    sample_of,
)
from nermend.formats.source import Source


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
    table = sample_of(source)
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


def require_tokens(sample: Sample, token: int, *, is_chosen: bool) -> None:
    """With its tags ignored, nothing else would show that a table is laid out otherwise."""
    cells = sample.columns[token]
    if any(most(map(is_sentence, column)) for column in sample.columns) and not is_chosen:
        texts = (at for at, column in enumerate(sample.columns) if most(map(is_sentence, column)))
        top = (sample.headings or [column[0] for column in sample.columns])[at := next(texts)]
        raise texts_unnamed(str(at + 1) if is_sentence(top) else top, sample.first_line)
    if sample.width == 1 or len(cells) == 1 or is_chosen:
        return
    if all(map(str.isdecimal, cells[len(cells) > 2 :])):  # the first may be a heading
        cause = "the first column holds numbers, not tokens"
    elif sample.width > 3 and most(a == b for a, b in pairwise(cells)):
        cause = "the first column repeats one value, so it does not hold the tokens"
    else:
        return
    remedy = "Name the tokens with --token-column, or give --format text or --format columns"
    raise InputError(cause, remedy, line=sample.first_line)


def texts_unnamed(column: str, line: int) -> InputError:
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
