"""Reading a regular column file as arrays, many times as fast as a row at a time.

It decides nothing of its own: whatever is out of the ordinary is left to the full reader.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.core import InputError
from nermend.formats.files import BOM, LINE
from nermend.formats.rows.cells import Spaced
from nermend.formats.rows.groups import MAX_ROWS, is_comment
from nermend.formats.rows.sample import MARKER
from nermend.formats.rows.shape import Shape
from nermend.formats.schemes import Form, Tag
from nermend.formats.tag_arrays import Ints, Names, names_in
from nermend.formats.tags import TagReader

Bools = NDArray[np.bool_]
Words = NDArray[np.uint64]

_PIECE = 2**20
_LONGEST_PIECE = 8 * _PIECE
_LONGEST_TAG = 128
_LAST_BLANK_LINE = re.compile(r"(?s).*\n[ \t\r]*+\n")
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)
_TAB, _LF, _CR, _SPACE = b"\t\n\r "


class Irregular(Exception):
    """The text needs the full reader."""


class Scan(NamedTuple):
    """The tokens and names of a piece. Positions count its tokens, and lines its lines."""

    opens: Bools
    """Whether each token starts a sentence."""
    heads: Words
    """The first 8 bytes of each token."""
    tails: Words
    """The further bytes of long tokens. With the heads, they spell every token exactly."""
    tail_owners: Ints
    markers: Ints
    names: Names
    tags: Sequence[str]
    forms: Sequence[tuple[Form, int, int]]
    """Each with its first line and its count."""
    lines: int


def pieces_of(chunks: Iterable[str], preamble: int) -> Iterator[bytes]:
    """Cut a text at blank lines, and encode it. The lines of its preamble become blank."""
    text, is_first = "", True
    for chunk in chunks:
        if len(text := text + chunk) > _PIECE and (found := _LAST_BLANK_LINE.match(text)):
            yield _piece(text[: found.end()], is_first, preamble)
            text, is_first = text[found.end() :], False
        elif len(text) > _LONGEST_PIECE:
            raise Irregular
    yield _piece(text + "\n", is_first, preamble)


def _piece(text: str, is_first: bool, preamble: int) -> bytes:
    if is_first:
        text = text.removeprefix(BOM) if text[1:2] not in " \t," else text
        text = LINE.sub("\n", text, preamble) if preamble else text
    if BOM in text:
        raise Irregular
    return text.encode(errors="surrogatepass")


@dataclass(frozen=True, slots=True)
class Scanner:
    shape: Shape
    labels: Sequence[str] | None
    keeps_markers: bool
    """Whether a document marker is a sentence of one token."""
    keeps: Callable[[Form], bool] | None

    def __call__(self, piece: bytes) -> Scan:
        cells = _Cells(piece)
        is_row, is_marker = self._rows(cells)
        rows = np.flatnonzero(is_row | is_marker if self.keeps_markers else is_row)
        opens = np.ones(len(rows), dtype=np.bool_)
        opens[1:] = np.diff(rows) > 1
        markers = np.flatnonzero(is_marker[rows])
        opens[markers] = opens[markers[markers + 1 < len(rows)] + 1] = True
        if np.diff(np.flatnonzero(opens), append=len(rows)).max(initial=0) > MAX_ROWS:
            raise Irregular

        firsts = cells.firsts[rows]
        tokens = firsts + np.where(is_marker[rows], 0, self.shape.token or 0)
        heads, tails, owners = cells.spelt(tokens)
        named = np.flatnonzero(is_row[rows])
        named = named[~cells.are_outside(firsts[named] + self.shape.tags[0])]
        texts, numbers = cells.distinct(firsts[named] + self.shape.tags[0])
        names, forms = names_in(named, numbers, self._parsed(texts), opens, self.keeps)
        placed = [(form, int(rows[first]), count) for form, first, count in forms]
        return Scan(opens, heads, tails, owners, markers, names, texts, placed, len(cells.firsts))

    def _rows(self, cells: "_Cells") -> tuple[Bools, Bools]:
        """Which lines are rows of tokens, and which are markers."""
        shape, is_row = self.shape, cells.counts > 0
        is_marker = np.zeros_like(is_row)
        found = [match.start() for match in re.finditer(MARKER.encode(), cells.data)]
        for at in np.searchsorted(cells.line_ends, found).tolist():
            is_marker[at] = MARKER in shape.cutter.split(cells.line(at))[: (shape.token or 0) + 1]
        is_row &= ~is_marker
        for at in np.flatnonzero(is_row & (cells.bytes[cells.line_starts] == ord("#"))).tolist():
            if not (at and is_row[at - 1]):
                line = cells.line(at)
                is_row[at] = not is_comment(line, shape.cutter.split(line), shape)
        is_mixed = shape.cutter != Spaced(is_pasted=True) and cells.mixes_separators(is_row)
        if is_mixed or (cells.counts[is_row] != shape.width).any():
            raise Irregular
        return is_row, is_marker

    def _parsed(self, texts: Sequence[str]) -> list[Tag]:
        if any(text in self.shape.headings for text in texts):
            raise Irregular
        try:
            return [TagReader(self.labels).tag(text, 0) for text in texts]
        except InputError:
            raise Irregular from None


class _Cells:
    """Where the lines and cells of a piece are."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        padded = data + bytes(_LONGEST_TAG + 8)
        self.bytes = np.frombuffer(padded, dtype=np.uint8)[: len(data)]
        # The 8 bytes from each offset, as one number.
        self._words: Words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
        controls = np.flatnonzero(self.bytes < _SPACE)
        kinds = self.bytes[controls]
        self.line_ends, self._tabs = controls[kinds == _LF], controls[kinds == _TAB]
        returns = controls[kinds == _CR]
        is_known = len(self.line_ends) + len(self._tabs) + len(returns) == len(controls)
        if not is_known or (self.bytes[returns + 1] != _LF).any():
            raise Irregular
        self.line_starts = np.concatenate([[0], self.line_ends[:-1] + 1])
        edges = np.flatnonzero(np.diff(self.bytes > _SPACE, prepend=False))
        self._starts, self._ends = edges[::2], edges[1::2]
        self.firsts = np.searchsorted(self._starts, self.line_starts)
        """The first cell of each line."""
        self.counts = np.diff(self.firsts, append=len(self._starts))

    def line(self, at: int) -> str:
        return self.data[self.line_starts[at] : self.line_ends[at] + 1].decode(errors="replace")

    def mixes_separators(self, lines: Bools) -> bool:
        """Whether any of these has a tab and a space, which may then be part of a token."""
        if not len(self._tabs) or b" " not in self.data:
            return False
        has_tab = np.zeros_like(lines)
        has_tab[np.searchsorted(self.line_ends, self._tabs)] = True
        spaced = np.searchsorted(self.line_ends, np.flatnonzero(self.bytes == _SPACE))
        return bool((has_tab & lines)[spaced].any())

    def spelt(self, cells: Ints) -> tuple[Words, Words, Ints]:
        starts = self._starts[cells]
        sizes = self._ends[cells] - starts
        long = np.flatnonzero(sizes >= 8)
        counts = sizes[long] // 8
        owners = np.repeat(long, counts)
        skips = 8 * (1 + np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts))
        tails = self._word(starts[owners] + skips, sizes[owners] - skips)
        return self._word(starts, sizes), tails, owners

    def are_outside(self, cells: Ints) -> Bools:
        starts = self._starts[cells]
        found: Bools = (self.bytes[starts] == ord("O")) & (self._ends[cells] - starts == 1)
        return found

    def distinct(self, cells: Ints) -> tuple[list[str], Ints]:
        """The texts that these cells have, and which each has."""
        starts = self._starts[cells]
        sizes = self._ends[cells] - starts
        if (longest := sizes.max(initial=1)) > _LONGEST_TAG:
            raise Irregular
        skips = np.arange(0, longest, 8)
        words = self._word(starts[:, None] + skips, sizes[:, None] - skips)  # (cell, word)
        keys = words[:, 0] if len(skips) == 1 else words.view(f"S{8 * len(skips)}")[:, 0]
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        texts = (self.data[starts[at] : starts[at] + sizes[at]] for at in firsts)
        return [text.decode(errors="surrogatepass") for text in texts], numbers

    def _word(self, starts: Ints, sizes: Ints) -> Words:
        return self._words[starts] & _MASKS[np.clip(sizes, 0, 8)]
