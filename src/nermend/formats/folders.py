"""The files of a folder."""

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.errors import listed
from nermend.formats.registry import ENTRIES

_NOT_DATA = re.compile(
    r"(?i:[.~].*|__MACOSX|(readme|licen[cs]e|copying)(\.(txt|md|rst))?|thumbs\.db"
    r"|.*(\.(conf|dtd|ini|bak|cfg|py|sh|png|jpe?g|gif|svg)|~))|(NOTICE|ATTRIBUTION)(\.txt|\.md)?"
)
_NOT_LABELLED = re.compile(r"(?i).*\.md")
_NOT_TEXT = re.compile(r"(?i).*\.(pdf|docx?|xlsx?|ods|odt|pptx?|zip)")
_MODELS = frozenset(f"{kind}-weights.npz" for kind in ("hmm", "tagger", "repairer"))


class Listing(NamedTuple):
    folder: Path
    files: list[Path]
    passed_over: list[Path]

    def notes(self) -> list[str]:
        names = [str(path.relative_to(self.folder)) for path in self.passed_over]
        return [f"{self.folder}: passed over {listed(names, most=20)}."] if names else []


def list_folder(folder: Path, *, has_prose: bool = False) -> Listing:
    """Its files and those of its folders, in the order of their names, with 2 before 10.

    Links are followed, but no folder is read twice. ``has_prose`` says that plain text is wanted.
    """
    unwanted = _NOT_TEXT if has_prose else _NOT_LABELLED
    found, passed, met = list[Path](), list[Path](), set[str]()
    pending = deque([folder])
    while pending:
        for parent, folders, names in os.walk(pending.popleft(), onerror=_refuse):
            if (real := os.path.realpath(parent)) in met:
                passed.append(Path(parent))
                folders.clear()
                continue
            met.add(real)
            if _MODELS.intersection(names):
                remedy = "Check the order of the arguments; a tagger may need --tagger before it"
                raise InputError(
                    "this is a stored tagger or repairer, and not text", remedy, parent
                )
            passed += (Path(parent, name) for name in folders if _NOT_DATA.fullmatch(name))
            folders[:] = sorted(name for name in folders if not _NOT_DATA.fullmatch(name))
            pending += (path for name in folders if (path := Path(parent, name)).is_symlink())
            taken = {name for each in names for name in _companions(each)}
            for name in (name for name in names if name not in taken):
                is_data = not (_NOT_DATA.fullmatch(name) or unwanted.fullmatch(name))
                (found if is_data else passed).append(Path(parent, name))
    files, others = (
        sorted(e, key=lambda p: _order(p.relative_to(folder))) for e in (found, passed)
    )
    if not files:
        only = f", only {listed([path.name for path in others])}" * bool(others)
        raise InputError(f"this directory holds no files to read{only}", "Check the path", folder)
    return Listing(folder, files, others)


def _companions(name: str) -> list[str]:
    """Those of a.apf.xml may be a.sgm or a.apf.sgm."""
    stems = {name.rsplit(".", cuts)[0] for cuts in (1, 2)}
    entries = (entry for entry in ENTRIES if name.lower().endswith(entry.endings))
    return [stem + ending for entry in entries for ending in entry.companions for stem in stems]


def _order(path: Path) -> tuple[list[str], Path]:
    """Endings count last, so that folders in two formats have one order."""
    stem = re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name)
    parts = *path.parent.parts, stem
    return [re.sub("[0-9]+", lambda number: number[0].zfill(20), part) for part in parts], path


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read this ({error.strerror})", "Check the path", error.filename)
