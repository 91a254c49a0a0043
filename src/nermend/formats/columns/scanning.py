"""Scanning a regular column file into batches, many times as fast as a row at a time.

It decides nothing of its own: whatever is out of the ordinary is left to the full reader.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from nermend.core.arrays import Ints, Mask, expand_ranges, number_values
from nermend.core.workers import Pool
from nermend.formats.batches import END, Batch, TagArrays, code_points, decode_tags, split_pieces
from nermend.formats.columns.cells import Spaced
from nermend.formats.columns.reading import (
    MAX_ROWS,
    bare_tags,
    comment_fields,
    find_shape,
    is_comment,
    opens_document,
)
from nermend.formats.columns.shape import MARKER, Shape
from nermend.formats.files import BOM
from nermend.formats.records import Record
from nermend.formats.source import Detail, Irregular, Source

_BLANK_LINE = r"\n[ \t\r]*+\n"
_TAB, _LF, _CR, _SPACE = b"\t\n\r "


class _Rows(NamedTuple):
    """The rows of a piece."""

    tokens: str
    tags: TagArrays
    lines: Ints
    edges: Ints
    markers: Ints
    """Before each sentence, and after the last. So are the comments."""
    comments: dict[int, list[str]]
    columns: dict[str, str]


def scan_rows(source: Source, detail: Detail, pool: Pool) -> Iterator[Batch | Record]:
    shape = find_shape(source)
    if not isinstance(shape.cutter, Spaced) or shape.id_columns or len(shape.tags) > 1:
        raise Irregular
    pieces = split_pieces(source.file.chunks(source.encoding), _BLANK_LINE, shape.preamble)
    scanned = pool.map(partial(_scanner, shape, detail is Detail.RECORDS), pieces)
    if shape.token is None:
        yield from _with_words(scanned, source, shape, detail)
        return
    markers, comments = 0, list[str]()
    for rows in scanned:
        rows.markers[0] += markers
        rows.comments[0] = comments + rows.comments.get(0, [])
        *counts, markers = rows.markers.tolist()
        comments = rows.comments.pop(len(counts), [])
        for at, own in rows.comments.items():
            counts[at] = counts[at] or opens_document(own)
        yield Batch(
            rows.tokens,
            rows.edges,
            decode_tags(rows.tags, rows.edges, source.tags, rows.lines.item),
            rows.lines[rows.edges[:-1]].tolist(),
            counts,
            columns=rows.columns,
            fields={at: comment_fields(own) for at, own in rows.comments.items()},
        )
    if markers or comments:
        yield Record((), markers or opens_document(comments), fields=comment_fields(comments))


def _with_words(
    scanned: Iterator[_Rows], source: Source, shape: Shape, detail: Detail
) -> Iterator[Batch]:
    """A file of tags alone, if it has its text's sentence breaks."""
    if source.words is None or detail is Detail.RECORDS or not (bare := bare_tags(source, shape)):
        raise Irregular
    are_tagged, rest = cache(bare.are_markers_tagged), _BareRows(scanned)
    for words in source.words.scan(Detail.SENTENCES):
        if not isinstance(words, Batch):
            if words.sentences or words.skipped or (words.markers and MARKER not in source.head):
                raise Irregular
            continue
        markers = np.array(words.markers, dtype=np.intp)
        has_rows = MARKER not in source.head and markers.any() and are_tagged()
        # A row for a marker is a sentence of its own, just before the one that it opens.
        sentences = np.arange(len(words)) + np.cumsum(markers * has_rows)
        sizes = np.ones(sentences.max(initial=-1) + 1, dtype=np.intp)
        sizes[sentences] = np.diff(words.edges)
        edges = np.concatenate([[0], np.cumsum(sizes)])
        numbers, lines, opens, own = rest.take(edges[-1])
        if not np.array_equal(np.flatnonzero(opens), edges[:-1]) or (has_rows and own.any()):
            raise Irregular
        kept = expand_ranges(edges[sentences], edges[sentences + 1])
        numbers, lines = numbers[kept], lines[kept]
        tags = TagArrays(places := np.flatnonzero(numbers), numbers[places], list(rest.written))
        yield Batch(
            words.text,
            words.edges,
            decode_tags(tags, words.edges, source.tags, lines.item),
            lines[words.edges[:-1]].tolist(),
            np.where(markers, markers, own[edges[sentences]]).tolist(),
        )
    if rest.take(1).size:
        raise Irregular


class _BareRows:
    def __init__(self, scanned: Iterator[_Rows]) -> None:
        self._scanned, self._held, self._markers = scanned, np.zeros((4, 0), dtype=np.intp), 0
        self.written = {"O": 0}

    def take(self, count: int) -> Ints:
        """For each row: its tag's number, its line, if it opens a sentence, and its markers."""
        while self._held.shape[1] < count and (rows := next(self._scanned, None)):
            if rows.comments:
                raise Irregular
            known = [self.written.setdefault(tag, len(self.written)) for tag in rows.tags.written]
            table, firsts = np.zeros((4, len(rows.lines)), dtype=np.intp), rows.edges[:-1]
            rows.markers[0] += self._markers
            table[0, rows.tags.places] = np.array(known, dtype=np.intp)[rows.tags.numbers]
            table[1], table[2, firsts], table[3, firsts] = rows.lines, 1, rows.markers[:-1]
            self._held, self._markers = np.hstack([self._held, table]), rows.markers[-1]
        taken, self._held = self._held[:, :count], self._held[:, count:]
        if taken.shape[1] < count > 1:
            raise Irregular
        return taken


def _scanner(shape: Shape, has_columns: bool) -> Callable[[tuple[str, int]], _Rows]:
    return lambda piece: _scan(*piece, shape if has_columns else replace(shape, others={}))


def _scan(piece: str, first_line: int, shape: Shape) -> _Rows:
    cells = _cells(piece)
    is_row, markers, remarks = _sort_lines(cells, shape)
    rows = np.flatnonzero(is_row)
    edges = np.append(np.flatnonzero(np.diff(rows, prepend=-2) > 1), len(rows))
    if np.diff(edges).max(initial=0) > MAX_ROWS:
        raise Irregular
    firsts, openers = cells.firsts[rows], rows[edges[:-1]]
    places = np.flatnonzero(~cells.are_outside(firsts + shape.tags[0])) if shape.tags else rows[:0]
    written = cells.join(firsts[places] + sum(shape.tags)).split(END)[:-1]
    tags = TagArrays(places, *number_values(written))
    if shape.headings and (not shape.tags or any(each in shape.headings for each in tags.written)):
        raise Irregular  # a header may come again
    comments = defaultdict[int, list[str]](list)
    for at, owner in zip(remarks, np.searchsorted(openers, remarks).tolist(), strict=True):
        comments[owner].append(cells.line(at).rstrip("\r\n"))
    return _Rows(
        "" if shape.token is None else cells.join(firsts + shape.token),
        tags,
        rows + first_line,
        edges,
        np.bincount(np.searchsorted(openers, markers), minlength=len(edges)),
        dict(comments),
        {name: cells.join(firsts + at) for name, at in shape.others.items()},
    )


def _sort_lines(cells: "_Cells", shape: Shape) -> tuple[Mask, list[int], list[int]]:
    """Whether each line is a token's row, and the lines of markers and of comments."""
    is_row, split = cells.counts > 0, shape.cutter.split
    found = [match.start() for match in re.finditer(MARKER, cells.text)]
    is_marker = cache(lambda line: MARKER in split(line)[: (shape.token or 0) + 1])
    lines = dict.fromkeys(np.searchsorted(cells.line_ends, found).tolist())
    markers = [at for at in lines if is_marker(cells.line(at))]
    is_row[markers], remarks = False, []
    for at in np.flatnonzero(is_row & (cells.codes[cells.line_starts] == ord("#"))).tolist():
        if not (at and is_row[at - 1]) and is_comment(line := cells.line(at), split(line), shape):
            is_row[at] = False
            remarks.append(at)
    is_mixed = shape.cutter != Spaced(is_pasted=True) and cells.mixes_separators(is_row)
    if is_mixed or (cells.counts[is_row] != shape.width).any():
        raise Irregular
    return is_row, markers, remarks


class _Cells:
    """Where the lines and cells of a piece are."""

    def __init__(self, text: str) -> None:
        self.text, self.codes = text, code_points(text)
        controls = np.flatnonzero(self.codes < _SPACE)
        kinds = self.codes[controls]
        self.line_ends, self._tabs = controls[kinds == _LF], controls[kinds == _TAB]
        returns = controls[kinds == _CR]
        is_known = len(self.line_ends) + len(self._tabs) + len(returns) == len(controls)
        if not is_known or (self.codes[returns + 1] != _LF).any() or BOM in text:
            raise Irregular
        self.line_starts = np.concatenate([[0], self.line_ends[:-1] + 1])
        edges = np.flatnonzero(np.diff(self.codes > _SPACE, prepend=False))
        self._starts, self._ends = edges[::2], edges[1::2]
        self.firsts = np.searchsorted(self._starts, self.line_starts)
        """The first cell of each line."""
        self.counts = np.diff(self.firsts, append=len(self._starts))

    def line(self, at: int) -> str:
        return self.text[self.line_starts[at] : self.line_ends[at] + 1]

    def mixes_separators(self, lines: Mask) -> bool:
        """Whether any of these has a tab and a space, which may then be part of a token."""
        if not len(self._tabs) or " " not in self.text:
            return False
        has_tab = np.zeros_like(lines)
        has_tab[np.searchsorted(self.line_ends, self._tabs)] = True
        spaced = np.searchsorted(self.line_ends, np.flatnonzero(self.codes == _SPACE))
        return bool((has_tab & lines)[spaced].any())

    def are_outside(self, cells: Ints) -> Mask:
        starts = self._starts[cells]
        found: Mask = (self.codes[starts] == ord("O")) & (self._ends[cells] - starts == 1)
        return found

    def join(self, cells: Ints) -> str:
        """Their texts, each followed by ``END``."""
        codes = self.codes.take(expand_ranges(self._starts[cells], self._ends[cells] + 1))
        codes *= codes > _SPACE
        encoding = "utf-32-le" if codes.itemsize > 1 else "ascii"
        return codes.tobytes().decode(encoding, "surrogatepass")


_cells = lru_cache(maxsize=2)(_Cells)
"""One file may be scanned twice in step: for two layers, or for a file of tags alone."""
