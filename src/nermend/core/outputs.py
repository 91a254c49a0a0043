"""Writing outputs whole or not at all, and never over an input or a read-only file."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from nermend.core.errors import InputError

StrPath = str | os.PathLike[str]

DISK_FULL = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG})


def check_files(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Refuse, before any work is done, output files that would harm an input or cannot be made."""
    taken = [Path(path) for path in inputs if path is not None]
    for name in (os.fspath(path) for path in outputs if path is not None):
        with writing(output := Path(name)):
            _check_place(output, taken)
            if output.is_dir() or name.endswith(("/", os.sep)):
                raise InputError("this is a folder", "Name a file to write", name)
            if name == "-" or _is_standard_stream(output):
                raise InputError("the summary is printed here", "Name a file to write", name)
        taken.append(output)


def check_folder(
    folder: StrPath, names: Iterable[StrPath], inputs: Iterable[StrPath | None]
) -> None:
    """Refuse an output folder unless it is new or holds nothing but the files ``names``."""
    folder = Path(folder)
    with writing(folder):
        _check_place(folder, [Path(path) for path in inputs if path is not None])
        if folder.exists() and not folder.is_dir():
            raise InputError("this is a file", "Name a folder to write", folder)
        files = {folder / name for name in names}
        homes = {home for file in files for home in file.parents if home.is_relative_to(folder)}
        found = (entry for home in {folder, *homes} if home.is_dir() for entry in home.iterdir())
        for entry in sorted(found):
            is_ours = entry in files or entry.name[0] == "." if entry.is_file() else entry in homes
            if not is_ours:
                cause = f"the folder holds other things, such as {entry.relative_to(folder)}"
                raise InputError(cause, "Name a new or empty folder", folder)
            if entry in files or entry in homes:
                _require_writable(entry)


def write_files(contents: Mapping[Path, bytes | Iterable[bytes]]) -> None:
    """Write every file near its place first, and only then move them all in."""
    with ExitStack() as stack:
        moves = []
        for path, data in contents.items():
            with writing(path):
                if _is_stream(path):
                    _write(path, data)
                    continue
                _require_writable(path)
                target = _real(path)
                scratch = TemporaryDirectory(prefix=".nermend-", dir=_home(target))
                staged = Path(stack.enter_context(scratch), target.name)
                _write(staged, data)
                if target.exists():
                    shutil.copymode(target, staged)
                moves.append((staged, target))
        for _, target in moves:  # a new folder takes space, and a move takes none
            with writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
        for staged, target in moves:
            with writing(target):
                staged.replace(target)


def scratch_file(near: Path) -> IO[bytes]:
    """A file with no name, on the disk that an output goes to. No crash can leave it behind."""
    with writing(near):
        return TemporaryFile(dir=None if _is_stream(near) else _home(_real(near)))


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder for a library to write in."""
    with writing(None), TemporaryDirectory() as folder:
        try:
            yield folder
        except Exception as error:
            # Libraries in Rust, such as safetensors, give the system's error only as text.
            if code := re.search(r"\(os error (\d+)\)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise


def _write(path: Path, data: bytes | Iterable[bytes]) -> None:
    with path.open("wb") as stream:
        stream.writelines([data] if isinstance(data, bytes) else data)


def _check_place(output: Path, taken: Iterable[Path]) -> None:
    target = _real(output)
    for other in taken:
        source = _real(other)
        if target == source or (output.exists() and other.exists() and output.samefile(other)):
            cause = f"writing here would overwrite {other}, which this command also uses"
        elif target in source.parents:
            cause = f"this folder holds {other}, which this command also uses"
        elif source in target.parents:
            cause = f"this is inside {other}, which this command also uses"
        else:
            continue
        raise InputError(cause, "Choose another output path", output)
    home = _home(target)
    if not _is_stream(output) and (not home.is_dir() or _is_read_only(home)):
        cause = f"{home} is not a folder that can be written to"
        raise InputError(cause, "Choose another output path", output)
    _require_writable(output)


def _require_writable(output: Path) -> None:
    if output.exists() and _is_read_only(output):
        cause = f"this {'folder' if output.is_dir() else 'file'} is read-only"
        raise InputError(cause, "Choose another output path, or make it writable", output)


def _is_read_only(path: Path) -> bool:
    """By its mode too, since root may write anywhere.

    A folder's mode says nothing on Windows, nor where the system set it: Red Hat's /root is 550.
    """
    has_mode = not path.is_dir() or (os.name != "nt" and path not in (Path("/"), Path("/root")))
    return not os.access(path, os.W_OK) or (has_mode and not path.stat().st_mode & stat.S_IWUSR)


def _home(target: Path) -> Path:
    """The nearest thing above a path that already exists."""
    return next(parent for parent in (*target.parents, target) if parent.exists())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or device such as /dev/null, which must be written to and not replaced."""
    return path.is_fifo() or path.is_char_device()


def _is_standard_stream(path: Path) -> bool:
    if not path.exists() or path == Path(os.devnull):
        return False
    return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))


@contextmanager
def writing(path: StrPath | None) -> Iterator[None]:
    """Report a failure to write at ``path`` or, with None, in the folder for temporary files."""
    try:
        yield
    except OSError as error:
        cause = f"cannot write {'here' if path else 'a temporary file'} ({error.strerror})"
        other = "another output path" if path else "another folder for them with TMPDIR"
        choose = "Free some space, or choose" if error.errno in DISK_FULL else "Choose"
        raise InputError(cause, f"{choose} {other}", path) from error
