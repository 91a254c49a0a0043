"""Between files and text."""

import codecs
import gzip
import io
import os
import re
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NoReturn

from nermend.core import InputError
from nermend.core.outputs import StrPath, writing

MAX_BYTES = 256 * 2**20
"""The most that a file may hold, unzipped, in a format that can only be read whole."""
MAX_LINE = 10_000_000
"""In characters, for the formats that are streamed."""
STANDARD_INPUT = "-"

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
"""One line with its ending. Unlike ``str.splitlines``, U+0085 and U+2028 are text."""

BOM = "\ufeff"

_BLOCK = 2**18
_NAME_THE_ENCODING = (
    "Save it as UTF-8 or, if all the inputs share an encoding, name that with --encoding "
    "(such as gbk, cp1252 or utf-16)"
)
_UNSUPPORTED = frozenset({".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".docx", ".pdf", ".zip"})


class File:
    """A file, a pipe or standard input, which can be read any number of times.

    It is unzipped if its name ends in ``.gz``. Text keeps any byte-order mark and line endings.
    """

    def __init__(self, path: StrPath) -> None:
        is_standard = os.fspath(path) == STANDARD_INPUT
        self.path = Path("<stdin>" if is_standard else path)
        with self._reading():
            is_pipe = is_standard or self.path.is_fifo() or self.path.is_char_device()
        self._copy = _Copy(self._unzipped(is_standard)) if is_pipe else None

    def blocks(self) -> Iterator[bytes]:
        return self._copy.blocks() if self._copy else self._unzipped(False)

    def is_over(self, size: int) -> bool:
        return any(total > size for total in accumulate(map(len, self.blocks())))

    def data(self) -> bytes:
        whole = bytearray()
        for block in self.blocks():
            whole += block
            if len(whole) > MAX_BYTES:
                cause = f"the file is over {MAX_BYTES // 2**20} MB, and this format is read whole"
                raise InputError(cause, "Split it into parts, in one folder", self.path)
        return bytes(whole)

    def text(self, encoding: str) -> str:
        return self._decoded(self._decoder(encoding), encoding, self.data(), 1, "", final=True)

    def head(self, encoding: str) -> str:
        """The first lines, to tell the format by. Bytes that are not text do no harm here."""
        first = next(self.blocks(), b"")
        text = self._decoded(self._decoder(encoding, "replace"), encoding, first, 1, "")
        return text[: _after_last_line(text) or None] if len(first) == _BLOCK else text

    def chunks(self, encoding: str) -> Iterator[str]:
        """The text in parts of a bounded size, however long its lines are."""
        decoder = self._decoder(encoding)
        for number, block in enumerate(chain(self.blocks(), [b""])):
            try:
                yield self._decoded(decoder, encoding, block, 1, "", final=not block)
            except InputError as error:  # lines are counted only now, as that is slow
                before = sum(text.count("\n") for text in islice(self.chunks(encoding), number))
                line = before + (error.line or 1)
                raise InputError(error.cause, error.remedy, error.path, line) from error

    def lines(self, encoding: str) -> Iterator[str]:
        decoder, line, rest = self._decoder(encoding), 1, ""
        for block in self.blocks():
            text = rest + self._decoded(decoder, encoding, block, line, rest)
            end = _after_last_line(text)
            lines = io.StringIO(text[:end], newline="").readlines()
            if len(lines[0] if lines else text) > MAX_LINE:
                cause = f"this line is over {MAX_LINE:,} characters long"
                raise InputError(cause, "Break it into shorter lines", self.path, line)
            yield from lines
            line, rest = line + len(lines), text[end:]
        yield from LINE.findall(rest + self._decoded(decoder, encoding, b"", line, rest, True))

    def _decoder(self, encoding: str, errors: str = "strict") -> codecs.IncrementalDecoder:
        try:
            b"a".decode(encoding, "replace")  # only this tells a text encoding from one like hex
            return codecs.getincrementaldecoder(encoding)(errors)
        except (LookupError, UnicodeError) as error:
            cause = f"{encoding!r} cannot decode text"
            raise InputError(cause, _NAME_THE_ENCODING, self.path) from error

    def _decoded(
        self,
        decoder: codecs.IncrementalDecoder,
        encoding: str,
        block: bytes,
        line: int,
        before: str,
        final: bool = False,
    ) -> str:
        """``before`` is the text from the start of ``line`` up to the block."""
        try:
            text = decoder.decode(block, final)
        except UnicodeError as error:
            is_placed = isinstance(error, UnicodeDecodeError)
            data, at = (error.object, error.start) if is_placed else (block, 0)  # type: ignore[attr-defined]
            raise InputError(
                f"the file is not {encoding.upper()} text (byte 0x{data[at]:02x})",
                f"{_NAME_THE_ENCODING}; a gzipped file's name must end in .gz",
                self.path,
                line + line_ends(before + data[:at].decode(encoding, "replace")),
            ) from error
        if "\0" in text and decoder.errors == "strict":
            raise InputError(
                f"the file holds NUL bytes, so it is not {encoding.upper()} text",
                _NAME_THE_ENCODING,
                self.path,
                line + line_ends(before + text[: text.index("\0")]),
            )
        return text

    def _unzipped(self, is_standard: bool) -> Iterator[bytes]:
        opener = gzip.open if is_zipped(self.path) else open
        with (
            self._reading(),
            nullcontext(sys.stdin.buffer) if is_standard else opener(self.path, "rb") as stream,
        ):
            while block := stream.read(_BLOCK):
                yield block

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"the file cannot be unzipped ({error})",
                "Copy it again, or drop .gz from its name if it is plain text",
                self.path,
            ) from error
        except OSError as error:
            refuse_unreadable(error, self.path)


class _Copy:
    """What has come down a pipe so far, on disk."""

    def __init__(self, rest: Iterator[bytes]) -> None:
        with writing(None):
            self._rest, self._file = rest, TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def blocks(self) -> Iterator[bytes]:
        offset = 0
        while True:
            self._file.seek(offset)
            if not (block := self._file.read(_BLOCK)):
                if not (block := next(self._rest, b"")):
                    return
                with writing(None):
                    self._file.write(block)
                    self._file.flush()
            offset += len(block)
            yield block


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk refused
        file.close()


def refuse_unreadable(error: OSError, path: Path | None = None) -> NoReturn:
    cause = f"cannot read this ({error.strerror})"
    raise InputError(cause, "Check the path", path or error.filename) from error


def read_text(path: Path, encoding: str) -> str:
    return File(path).text(encoding)


def encode_file(text: str, path: Path, encoding: str) -> bytes:
    """The bytes to write at ``path``, gzipped if its name ends in ``.gz``."""
    with encoding_for(path, encoding):
        data = text.encode(encoding)
    return gzip.compress(data, mtime=0) if is_zipped(path) else data


@contextmanager
def encoding_for(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        cause = f"{error.object[error.start]!r} cannot be written in {encoding.upper()}"
        raise InputError(cause, "Save the input as UTF-8", path) from error


def format_of(path: Path) -> str:
    """The ending that names a file's format, such as ``.csv`` for ``a.CSV.gz``."""
    return (path.with_suffix("") if is_zipped(path) else path).suffix.lower()


def require_supported(path: StrPath | None, remedy: str = "Use CSV or JSON Lines") -> None:
    """Refuse a name that promises a spreadsheet, an archive or the like."""
    if path and (ending := format_of(Path(path))) in _UNSUPPORTED:
        raise InputError(f"{ending} files are not supported", remedy, path)


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _after_last_line(text: str) -> int:
    """Where the last line ends that is surely whole: a final CR may be half of a CRLF."""
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def line_ends(text: str) -> int:
    count = text.count("\n")
    return count + text.count("\r") - text.count("\r\n") if "\r" in text else count
