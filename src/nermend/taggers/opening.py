"""From a tagger's name to the tagger."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from nermend.core import InputError
from nermend.core.outputs import StrPath, check_files
from nermend.taggers.base import Tagger
from nermend.taggers.extras import require_extra
from nermend.taggers.function import FunctionTagger, import_function
from nermend.taggers.text import TextTagger

_FORMS = (
    "Name a folder from nermend train, hf:MODEL, spacy:PIPELINE, text:module:function or "
    "py:module:function"
)
_FUNCTIONS = "py", "text"

_MASKED = "masked:"


def open_tagger(
    name: StrPath, *, exact: bool = False, labels: Sequence[str] | None = None
) -> Tagger:
    if os.fspath(name).startswith(_MASKED):
        require_extra("hf", "a masked: tagger")
        from nermend.taggers.huggingface.system import masked_reading

        inner = os.fspath(name).removeprefix(_MASKED)
        return masked_reading(open_tagger(inner, exact=exact, labels=labels), inner)
    kind, target = _split(name)
    if labels is not None and kind != "hf":
        raise InputError("--labels is only for hf: taggers", "Leave it out")
    if kind and not target:
        raise InputError(f"{name} names no tagger", _FORMS)
    if kind == "py":
        return FunctionTagger(import_function(kind, target), f"py:{target}")
    if kind == "text":
        return TextTagger(import_function(kind, target), short_name(name), source_of(name))
    if kind == "hf":
        require_extra(kind, "an hf: tagger")
        from nermend.taggers.huggingface import load_model

        return load_model(target, exact=exact, labels=labels)
    if kind == "spacy":
        require_extra(kind, "a spacy: tagger")
        from nermend.taggers.spacy_pipeline import load_spacy

        return load_spacy(target)
    return _stored(Path(target), exact)


def runs_code(name: str) -> bool:
    """Whether opening it imports a module that the name chooses."""
    return _split(name)[0] in (*_FUNCTIONS, "spacy")


def holds_repairer(folder: StrPath) -> bool:
    return os.path.isfile(Path(folder, "repairer.json"))  # noqa: PTH113 (repair is slow to import)


def is_text_tagger(name: StrPath | None) -> bool:
    """Whether it is a ``text:`` tagger or a repairer that holds one, without opening it."""
    if name is not None and holds_repairer(name):
        try:
            summary = json.loads(Path(name, "repairer.json").read_bytes())["summary"]
            return _split(summary["named"]["name"])[0] == "text"
        except (OSError, ValueError, LookupError, TypeError):  # it has none, or loading will tell
            return False
    return name is not None and _split(name)[0] == "text"


def check_cache(
    cache: StrPath | None, name: StrPath | None, others: Iterable[StrPath | None] = ()
) -> None:
    """``others`` are the files and folders that are read or written besides."""
    if cache is not None and not is_text_tagger(name):
        cause = "--cache is only for a text: tagger, or a repairer that holds one"
        raise InputError(cause, "Leave it out")
    check_files([cache], [None if name is None else source_of(name), *others])


def absolute_name(name: StrPath) -> str:
    """The name, so that it means the same from any folder."""
    (kind, target), source = _split(name), source_of(name)
    module, _, function = target.rpartition(":")
    if source is None or (kind in _FUNCTIONS and "." in module and not module.endswith(".py")):
        return os.fspath(name)
    place = f"{source.absolute()}:{function}" if kind in _FUNCTIONS else str(source.absolute())
    return os.fspath(name).removesuffix(target) + place


def source_of(name: StrPath | Tagger) -> Path | None:
    """The folder or file that holds a tagger, which no output may overwrite."""
    if isinstance(name, Tagger):
        return None
    kind, target = _split(name)
    if kind in _FUNCTIONS:
        module = target.rpartition(":")[0]
        target = module if module.endswith(".py") else module.replace(".", "/") + ".py"
    return Path(target) if target and os.path.exists(target) else None  # noqa: PTH110


def short_name(name: StrPath | Tagger) -> str:
    """A tagger's name without the folders above it, for pages that get shared."""
    if isinstance(name, Tagger):
        return type(name).__name__
    kind, target = _split(name)
    if kind in _FUNCTIONS:
        target = target.rpartition("/")[2]
    elif source_of(name):
        target = Path(target).resolve().name
    return _MASKED * os.fspath(name).startswith(_MASKED) + (f"{kind}:{target}" if kind else target)


def _split(name: StrPath) -> tuple[str, str]:
    text = os.fspath(name).removeprefix(_MASKED)
    kind, colon, target = text.partition(":")
    return (kind, target) if colon and kind in ("hf", "spacy", *_FUNCTIONS) else ("", text)


def _stored(folder: Path, exact: bool) -> Tagger:
    from nermend.taggers.systems import holds_system, load_system  # numpy is slow to import

    if holds_repairer(folder):
        raise InputError("this is a repairer, where a plain tagger is needed", _FORMS, folder)
    if holds_system(folder):
        return load_system(folder, exact=exact)
    for file, kind in (("config.json", "hf"), ("config.cfg", "spacy")):
        if os.path.isfile(folder / file):  # noqa: PTH113
            raise InputError("this tagger is another library's", f"Write {kind}:{folder}", folder)
    raise InputError("there is no tagger here", _FORMS, folder)
