"""The files of a folder."""

import os
import re
from pathlib import Path

from nermend.core import InputError
from nermend.formats.registry import ENTRIES

_NOT_DATA = re.compile(
    r"(?i)[.~].*|__MACOSX|(readme|licen[cs]e|copying|notice|attribution)(\..*)?|thumbs\.db"
    r"|.*(\.(md|conf|dtd|ini|bak|cfg|py|sh)|~)"
)
_MODELS = frozenset(f"{kind}-weights.npz" for kind in ("hmm", "tagger", "repairer"))


def files_in(folder: Path) -> list[Path]:
    """Its files and those of its folders, in the order of their names, with 2 before 10."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        if _MODELS.intersection(names):
            remedy = "Check the order of the arguments; a tagger may need --tagger before it"
            raise InputError("this is a stored tagger or repairer, and not text", remedy, parent)
        folders[:] = [name for name in folders if not _NOT_DATA.fullmatch(name)]
        taken = {name for each in names for name in _companions(each)}
        found += (Path(parent, n) for n in names if n not in taken and not _NOT_DATA.fullmatch(n))
    if not found:
        raise InputError("this directory holds no files to read", "Check the path", folder)
    return sorted(found, key=lambda path: _order(path.relative_to(folder)))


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
