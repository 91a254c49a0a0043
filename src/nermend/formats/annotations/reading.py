"""Finding annotation files and their texts, and choosing a reader for each."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from nermend.core import InputError
from nermend.core.annotations import Annotated
from nermend.core.errors import located
from nermend.formats.annotations.apf import read_apf
from nermend.formats.annotations.brat import read_brat
from nermend.formats.annotations.drafts import Omission
from nermend.formats.annotations.tokenised import read_chains, read_tokenised
from nermend.formats.files import read_text
from nermend.formats.jsons.values import Object, values

_APF, _BRAT, _JSON = ".apf.xml", ".ann", (".jsonl", ".json", ".jsonlines", ".ndjson")
_GIVE = "Give ACE (.apf.xml), brat (.ann) or JSON (.json, .jsonl) files, or a folder of them"


def read_annotations(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    omissions: list[Omission] | None = None,
) -> tuple[Annotated, ...]:
    """The documents of a file, or of the files in and below a folder, in order of path.

    A few annotations that do not fit their text are left out, and added to ``omissions``.
    """
    path, left_out = Path(path), list[Omission]()
    is_folder = os.path.isdir(path)  # noqa: PTH112  Path.is_dir raises on an unusable path
    documents = tuple(
        document
        for file in (sorted(_files(path)) if is_folder else [path])
        for document in _read(file, encoding, left_out, in_folder=is_folder)
        if document.sentences
    )
    if not any(document.mentions or document.events for document in documents):
        raise InputError(f"this {'folder' if is_folder else 'file'} has no annotation", _GIVE, path)
    if omissions is not None:
        omissions += left_out
    return documents


def _files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read this ({error.strerror})", "Check the path", error.filename)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(n for n in folders if not n.startswith("."))
        if real not in seen:
            seen.add(real)
            yield from (Path(parent, n) for n in names if _ending(n) and not n.startswith("."))


def _read(
    path: Path, encoding: str, omissions: list[Omission], *, in_folder: bool
) -> Iterator[Annotated]:
    ending = _ending(path.name)
    if not ending and os.path.exists(path):  # noqa: PTH110
        raise InputError("this is not named like an annotation file", _GIVE, path)
    text = read_text(path, encoding)
    if ending in (_APF, _BRAT):
        reader, suffix = (read_apf, ".sgm") if ending == _APF else (read_brat, ".txt")
        yield reader(path, text, read_text(text_of(path, suffix), encoding), omissions)
        return
    found = _records(path, text)
    if in_folder and all(_is_auxiliary(record) for record, _ in found):
        return
    side = _beside(path.parent / "coref", stem_of(path), *_JSON)
    if not any("entity_mentions" in record for record, _ in found):
        side = None
    chains = read_chains(side, _records(side, read_text(side, encoding))) if side else {}
    yield from read_tokenised(path, found, chains, omissions)


def text_of(path: Path, suffix: str) -> Path:
    """The text file beside a file of standoff annotation."""
    if (found := _beside(path.parent, stem_of(path), suffix)) is None:
        cause = f"its text, {stem_of(path)}{suffix}, is missing"
        raise InputError(cause, "Put the two files in one folder", path)
    return found


def stem_of(path: Path) -> str:
    ending = _ending(path.name)
    return path.name[: path.name.lower().rindex(ending)] if ending else path.stem


def _records(path: Path, text: str) -> list[tuple[Object, int]]:
    with located(path):
        found = [(value.data, value.line) for value in values([text]) if value.body]
    for record, line in found:
        if not isinstance(record, dict):
            cause = "this cannot be read as JSON annotation: a document must be an object"
            raise InputError(cause, "Mend the file, or export it again", path, line)
    return found


def _ending(name: str) -> str:
    name = name.lower().removesuffix(".gz")
    return next((ending for ending in (_APF, _BRAT, *_JSON) if name.endswith(ending)), "")


def _beside(folder: Path, stem: str, *suffixes: str) -> Path | None:
    spellings = product(suffixes, (str.lower, str.upper), ("", ".gz"))
    paths = (folder / f"{stem}{case(suffix)}{zipped}" for suffix, case, zipped in spellings)
    return next(filter(os.path.isfile, paths), None)


def _is_auxiliary(record: Object) -> bool:
    """Whether this is SpERT's table of types, or a line of a WikiEvents coreference file."""
    has_text = "tokens" in record or "sentences" in record
    return not has_text and (isinstance(record.get("entities"), dict) or "clusters" in record)
