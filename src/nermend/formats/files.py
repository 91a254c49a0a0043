"""Between files and text."""

import gzip
import re
import zlib
from pathlib import Path

from nermend.core import InputError

MAX_BYTES = 256 * 2**20
"""The most that one file may hold, after unzipping: files are read whole."""

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
"""One line with its ending. Unlike ``str.splitlines``, U+0085 and U+2028 are text."""

BOM = "\ufeff"

_NAME_THE_ENCODING = "Name its encoding with --encoding (such as gbk, cp1252 or utf-16)"


def read_text(path: Path, encoding: str) -> str:
    """The text of a file, unzipped if its name ends in ``.gz``, with any byte-order mark."""
    data = _read_bytes(path)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, errors="replace")
        raise InputError(
            f"the file is not {encoding.upper()} text (byte 0x{data[error.start]:02x})",
            f"{_NAME_THE_ENCODING}, or save it as UTF-8; a gzipped file's name must end in .gz",
            path,
            _last_line(before),
        ) from error
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{encoding!r} cannot decode text", _NAME_THE_ENCODING, path) from error
    if "\0" in text:
        raise InputError(
            f"the file holds NUL bytes, so it is not {encoding.upper()} text",
            f"{_NAME_THE_ENCODING}, or save it as UTF-8",
            path,
            _last_line(text[: text.index("\0")]),
        )
    return text


def encoded(text: str, path: Path, encoding: str) -> bytes:
    """The bytes to write at ``path``, gzipped if its name ends in ``.gz``."""
    try:
        data = text.encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{text[error.start]!r} cannot be written in {encoding.upper()}",
            "Save the input as UTF-8",
            path,
        ) from error
    return gzip.compress(data, mtime=0) if _is_zipped(path) else data


def format_of(path: Path) -> str:
    """The ending that names a file's format, such as ``.csv`` for ``a.CSV.gz``."""
    return (path.with_suffix("") if _is_zipped(path) else path).suffix.lower()


def _is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _last_line(text: str) -> int:
    return len(LINE.findall(text + "."))


def _read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if _is_zipped(path) else path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"the file cannot be unzipped ({error})",
            "Copy it again, or drop .gz from its name if it is plain text",
            path,
        ) from error
    except OSError as error:
        raise InputError(f"cannot read this ({error.strerror})", "Check the path", path) from error
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is over {MAX_BYTES // 2**20} MB", "Split it into parts", path)
    return data
