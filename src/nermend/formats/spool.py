"""Outputs of any size, gathered out of sight and then written whole or not at all."""

import codecs
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from types import TracebackType
from typing import Self

from nermend.core.outputs import scratch_file, write_files, writing
from nermend.core.text import batches
from nermend.formats.files import encoding_for, is_zipped
from nermend.formats.format import Piece

_BLOCK = 2**20
_RUN = 2**16
_GZIP = 16 + zlib.MAX_WBITS


def _joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same, with runs of text in fewer pieces."""
    for kind, run in groupby(pieces, type):
        yield from map("".join, batches(run, len, _RUN)) if kind is str else run  # type: ignore[arg-type]  # noqa: B031


class Spool:
    """The files appear when its ``with`` block ends without an error."""

    def __init__(self, near: Path) -> None:
        self._near, self._file, self._end = near, scratch_file(near), 0
        self._parts: dict[Path, list[range]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        with writing(self._near), self._file:
            if kind is None:
                write_files({path: self._contents(path) for path in self._parts})

    @property
    def paths(self) -> list[Path]:
        return list(self._parts)

    def has_same(self, path: Path) -> bool:
        """Whether the file at ``path`` already holds what would be written there."""
        with writing(path), path.open("rb") as old:
            is_same = all(old.read(len(new)) == new for new in self._contents(path))
            self._file.seek(self._end)
            return is_same and not old.read(1)

    def add(self, path: Path, pieces: Iterable[Piece], encoding: str) -> None:
        encoders = defaultdict[Path, codecs.IncrementalEncoder](
            codecs.getincrementalencoder(encoding)
        )
        self._append(path, b"")
        for piece in _joined(pieces):
            owner, data = piece if isinstance(piece, tuple) else (path, piece)
            with encoding_for(owner, encoding):
                self._append(owner, encoders[owner].encode(data) if isinstance(data, str) else data)
        for owner, encoder in encoders.items():
            self._append(owner, encoder.encode("", final=True))

    def _append(self, path: Path, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError:
            with writing(path):  # which words the error, and is slow to enter for every piece
                raise
        parts, start = self._parts[path], self._end
        self._end += len(data)
        if parts and parts[-1].stop == start:
            start = parts.pop().start
        parts.append(range(start, self._end))

    def _contents(self, path: Path) -> Iterator[bytes]:
        zipper = zlib.compressobj(wbits=_GZIP) if is_zipped(path) else None
        for part in self._parts[path]:
            for start in part[::_BLOCK]:
                self._file.seek(start)
                block = self._file.read(min(_BLOCK, part.stop - start))
                yield zipper.compress(block) if zipper else block
        yield zipper.flush() if zipper else b""
