"""Stored models: a folder of JSON and arrays, with a format version. Loading runs no code.

A model of kind K is three files. ``K.json`` says what it is and holds the checksum of its own
summary, of the other two, ``K-words.json`` and ``K-weights.npz``, and of any files attached to it.
"""

import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from nermend import __version__
from nermend.core import InputError
from nermend.core.documents import compose_keys, is_composed
from nermend.core.outputs import StrPath, check_folder, write_files, writing

Arrays = Mapping[str, NDArray[Any]]
Files = Mapping[str, bytes]

_SUMMARY = "summary"
_ATTACHED = re.compile(r"(\w[\w .-]*/)?\w[\w .+-]*")
_MOST_COMPRESSED = 2**25
"""In bytes. Larger arrays are weights, which zip slowly and hardly shrink."""


class _Version(msgspec.Struct):
    format_version: int


class _Manifest(_Version):
    kind: str
    written_by: str
    summary: dict[str, Any]
    sha256: dict[str, str]


@dataclass(frozen=True, slots=True)
class Store:
    kind: str
    version: int
    """The one that is written. Earlier ones are read too."""
    replaces: tuple[str, ...] = ()
    """The other kinds that it may be saved over."""

    def is_in(self, folder: StrPath) -> bool:
        return os.path.isfile(Path(folder, _names(self.kind)[0]))  # noqa: PTH113 (it never raises)

    def version_in(self, folder: StrPath) -> int:
        text = Path(folder, _names(self.kind)[0]).read_text("utf-8-sig")
        return msgspec.json.decode(text, type=_Version).format_version

    def check(self, folder: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
        """Refuse a folder that saving would harm. An older model of this kind may be replaced."""
        check_folder(folder, self._replaceable(folder), inputs)

    def files(
        self, summary: object, words: object, arrays: Arrays, attached: Files | None = None
    ) -> Files:
        manifest_name, words_name, weights_name = _names(self.kind)
        weights = io.BytesIO()
        is_large = sum(array.nbytes for array in arrays.values()) > _MOST_COMPRESSED
        (np.savez if is_large else np.savez_compressed)(weights, allow_pickle=False, **arrays)
        parts = {words_name: msgspec.json.encode(words), weights_name: weights.getvalue()}
        parts |= attached or {}
        plain = msgspec.to_builtins(summary)
        hashed = {_SUMMARY: _canonical(plain), **parts}
        checksums = {name: _checksum(name, data) for name, data in hashed.items()}
        manifest = _Manifest(self.version, self.kind, __version__, plain, checksums)
        return parts | {manifest_name: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}

    def save(self, folder: StrPath, files: Files) -> None:
        self.check(folder)
        stale = self._replaceable(folder) - set(files)
        write_files({Path(folder, name): data for name, data in files.items()})
        for entry in (attached_path(folder, name) for name in stale):
            with writing(entry):
                entry.unlink(missing_ok=True)
                if entry.parent != Path(folder) and not any(entry.parent.glob("*")):
                    with suppress(FileNotFoundError):
                        entry.parent.rmdir()

    @contextmanager
    def open(self, folder: StrPath) -> Iterator[tuple[dict[str, Any], bytes, Arrays]]:
        """The summary, the words as JSON, and the arrays. Faults in using them count as damage."""
        manifest_name, words_name, weights_name = _names(self.kind)
        try:
            if not Path(folder, manifest_name).is_file():
                lacking = f"{manifest_name} in it" if Path(folder).is_dir() else "such folder"
                raise InputError(
                    f"this is not a {self.kind}: there is no {lacking}",
                    f"Name the folder that the {self.kind} was saved in",
                    folder,
                )
            self._check_version(self.version_in(folder), folder)
            text = Path(folder, manifest_name).read_text("utf-8-sig")
            manifest = msgspec.json.decode(text, type=_Manifest)
            parts = {name: Path(folder, name).read_bytes() for name in (words_name, weights_name)}
            parts[_SUMMARY] = _canonical(manifest.summary)
            for name in sorted({*parts, *manifest.sha256}):
                data = parts[name] if name in parts else attached_path(folder, name).read_bytes()
                if manifest.sha256.get(name) != _checksum(name, data):
                    raise ValueError(f"{name} does not match its checksum")
            with np.load(io.BytesIO(parts[weights_name]), allow_pickle=False) as archive:
                arrays = dict(archive)
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a weight is not a number")
            words = parts[words_name]
            if not is_composed(words.decode()):
                types = manifest.summary.get("types", ())
                words = msgspec.json.encode(_add_composed(msgspec.json.decode(words), types))
            yield manifest.summary, words, arrays
        except InputError:
            raise
        except OSError as error:
            cause = f"the {self.kind} cannot be read ({error.strerror}: {error.filename})"
            raise InputError(cause, "Check the path, or copy it again", folder) from error
        except (
            ValueError,
            LookupError,
            TypeError,
            RecursionError,
            zipfile.BadZipFile,
            msgspec.MsgspecError,
        ) as error:
            raise InputError(
                f"the {self.kind} is damaged ({error})", "Copy it again, or fit a new one", folder
            ) from error

    def _replaceable(self, folder: StrPath) -> set[str]:
        """The files of the model that the folder may hold now."""
        names = set[str]()
        for kind in (self.kind, *self.replaces):
            names.update(own := _names(kind))
            with suppress(OSError, ValueError, RecursionError, msgspec.MsgspecError):
                text = Path(folder, own[0]).read_text("utf-8-sig")
                names.update(msgspec.json.decode(text, type=_Manifest).sha256)
        return {name for name in names - {_SUMMARY} if _ATTACHED.fullmatch(name)}

    def _check_version(self, version: int, folder: StrPath) -> None:
        if not 1 <= version <= self.version:
            raise InputError(
                f"the {self.kind} has format version {version}, "
                f"and this release reads up to version {self.version}",
                "Upgrade nermend",
                folder,
            )


def attached_path(folder: StrPath, name: str) -> Path:
    """A stored name never leads out of its folder."""
    if not _ATTACHED.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a model's file")
    return Path(folder, name)


def _names(kind: str) -> tuple[str, str, str]:
    return f"{kind}.json", f"{kind}-words.json", f"{kind}-weights.npz"


def _add_composed(value: Any, types: Collection[str]) -> Any:
    """Let composed text find the decomposed words in a stored model's tables."""
    if isinstance(value, list):
        return [_add_composed(each, types) for each in value]
    if not isinstance(value, dict):
        return value
    table = {key: _add_composed(each, types) for key, each in value.items()}
    return table | compose_keys({key: table[key] for key in table if key not in types})


def _canonical(summary: object) -> bytes:
    """The summary is hashed by value, so that new indentation does no harm."""
    return json.dumps(summary, sort_keys=True).encode()


def _checksum(name: str, data: bytes) -> str:
    """Git on Windows changes the line endings of text files."""
    is_text = name.endswith((".json", ".txt"))
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if is_text else data).hexdigest()
