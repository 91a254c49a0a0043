"""From a tagger's name to the tagger."""

import os
from collections.abc import Sequence
from pathlib import Path

from nermend.core import InputError
from nermend.core.outputs import StrPath
from nermend.taggers import Tagger
from nermend.taggers.extras import require_extra
from nermend.taggers.function import import_tagger
from nermend.taggers.systems import holds_system, load_system

_FORMS = "Name a folder from nermend train, hf:MODEL, spacy:PIPELINE or py:module:function"

_MASKED = "masked:"


def load_tagger(
    name: StrPath, *, exact: bool = False, labels: Sequence[str] | None = None
) -> Tagger:
    """Open a stored tagger, ``hf:MODEL``, ``spacy:PIPELINE`` or ``py:module:function``.

    ``masked:`` before a transformer's name hides each word as it is tagged. ``exact`` turns off a
    transformer's reduced precision, and ``labels`` names the outputs of an ``hf:`` model.
    """
    if os.fspath(name).startswith(_MASKED):
        require_extra("hf", "a masked: tagger")
        from nermend.taggers.huggingface.system import masked_reading

        inner = os.fspath(name).removeprefix(_MASKED)
        return masked_reading(load_tagger(inner, exact=exact, labels=labels), inner)
    kind, target = _split(name)
    if labels is not None and kind != "hf":
        raise InputError("--labels is only for hf: taggers", "Leave it out")
    if kind and not target:
        raise InputError(f"{name} names no tagger", _FORMS)
    if kind == "py":
        return import_tagger(target)
    if kind == "hf":
        require_extra(kind, "an hf: tagger")
        from nermend.taggers.huggingface import load_model

        return load_model(os.path.expanduser(target), exact=exact, labels=labels)  # noqa: PTH111
    if kind == "spacy":
        require_extra(kind, "a spacy: tagger")
        from nermend.taggers.spacy_pipeline import load_spacy

        return load_spacy(target)
    return _stored(Path(target), exact)


def opened(tagger: StrPath | Tagger, exact: bool, labels: Sequence[str] | None) -> Tagger:
    return tagger if isinstance(tagger, Tagger) else load_tagger(tagger, exact=exact, labels=labels)


def source_of(name: StrPath | Tagger) -> Path | None:
    """The folder or file that holds a tagger, which no output may overwrite."""
    if isinstance(name, Tagger):
        return None
    kind, target = _split(name)
    if kind == "py":
        module = target.rpartition(":")[0]
        target = module if module.endswith(".py") else module.replace(".", "/") + ".py"
    return Path(target) if target and os.path.exists(target) else None  # noqa: PTH110


def short_name(name: StrPath | Tagger) -> str:
    """A tagger's name without the folders above it, for pages that get shared."""
    if isinstance(name, Tagger):
        return type(name).__name__
    kind, target = _split(name)
    if kind == "py":
        target = target.rpartition("/")[2]
    elif source_of(name):
        target = Path(target).resolve().name
    return _MASKED * os.fspath(name).startswith(_MASKED) + (f"{kind}:{target}" if kind else target)


def _split(name: StrPath) -> tuple[str, str]:
    text = os.fspath(name).removeprefix(_MASKED)
    kind, colon, target = text.partition(":")
    return (kind, target) if colon and kind in ("hf", "spacy", "py") else ("", text)


def _stored(folder: Path, exact: bool) -> Tagger:
    if os.path.isfile(folder / "repairer.json"):  # noqa: PTH113 (repair is slow to import)
        from nermend.repair import storage, system

        repairer = storage.load(folder, exact=exact)
        if repairer.tagger:
            return system.RepairedTagger(repairer.tagger, repairer)
        cause = "this repairer holds no tagger, as it was not fitted with --system"
        raise InputError(cause, "Give it a tagger's output with nermend repair apply", folder)
    if holds_system(folder):
        return load_system(folder, exact=exact)
    for file, kind in (("config.json", "hf"), ("config.cfg", "spacy")):
        if os.path.isfile(folder / file):  # noqa: PTH113
            raise InputError("this tagger is another library's", f"Write {kind}:{folder}", folder)
    raise InputError("there is no tagger here", _FORMS, folder)
