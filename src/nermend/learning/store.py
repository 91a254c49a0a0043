"""Stored models: a folder of JSON and arrays, with a format version. Loading runs no code.

A model of kind K is three files. ``K.json`` says what it is and holds the checksum of its own
summary and of the other two, ``K-words.json`` and ``K-weights.npz``.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from nermend import __version__
from nermend.core import InputError
from nermend.core.outputs import StrPath, check_folder, write_files

Arrays = Mapping[str, NDArray[Any]]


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

    @property
    def _names(self) -> tuple[str, str, str]:
        return f"{self.kind}.json", f"{self.kind}-words.json", f"{self.kind}-weights.npz"

    def is_in(self, folder: StrPath) -> bool:
        return os.path.isfile(Path(folder, self._names[0]))  # noqa: PTH113 (it never raises)

    def check(self, folder: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
        """Refuse a folder that saving would harm. An older model of this kind may be replaced."""
        check_folder(folder, self._names, inputs)

    def save(self, folder: StrPath, summary: object, words: object, arrays: Arrays) -> None:
        self.check(folder)
        manifest_name, words_name, weights_name = self._names
        weights = io.BytesIO()
        np.savez_compressed(weights, allow_pickle=False, **arrays)
        parts = {words_name: msgspec.json.encode(words), weights_name: weights.getvalue()}
        plain = msgspec.to_builtins(summary)
        manifest = _Manifest(self.version, self.kind, __version__, plain, _checksums(plain, parts))
        parts[manifest_name] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        write_files({Path(folder, name): data for name, data in parts.items()})

    @contextmanager
    def open(self, folder: StrPath) -> Iterator[tuple[dict[str, Any], bytes, Arrays]]:
        """The summary, the words as JSON, and the arrays. Faults in using them count as damage."""
        manifest_name, words_name, weights_name = self._names
        try:
            if not Path(folder, manifest_name).is_file():
                raise InputError(
                    f"this is not a {self.kind}: there is no {manifest_name} in it",
                    f"Name the folder that the {self.kind} was saved in",
                    folder,
                )
            text = Path(folder, manifest_name).read_text("utf-8-sig")
            self._check_version(msgspec.json.decode(text, type=_Version).format_version, folder)
            manifest = msgspec.json.decode(text, type=_Manifest)
            parts = {name: Path(folder, name).read_bytes() for name in (words_name, weights_name)}
            for name, checksum in _checksums(manifest.summary, parts).items():
                if manifest.sha256.get(name) != checksum:
                    raise ValueError(f"{name} does not match its checksum")
            with np.load(io.BytesIO(parts[weights_name]), allow_pickle=False) as archive:
                arrays = dict(archive)
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a weight is not a number")
            yield manifest.summary, parts[words_name], arrays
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

    def _check_version(self, version: int, folder: StrPath) -> None:
        if not 1 <= version <= self.version:
            raise InputError(
                f"the {self.kind} has format version {version}, "
                f"and this release reads up to version {self.version}",
                "Upgrade nermend",
                folder,
            )


def _checksums(summary: object, parts: Mapping[str, bytes]) -> dict[str, str]:
    # The summary is hashed by value, so that new line endings or indentation do no harm.
    hashed = {"summary": json.dumps(summary, sort_keys=True).encode(), **parts}
    return {name: hashlib.sha256(data).hexdigest() for name, data in hashed.items()}
