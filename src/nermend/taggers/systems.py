"""Training, storing and opening any of our systems by its kind."""

import os
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from nermend.core import Document, InputError, Progress, silent
from nermend.core.errors import quoted, require_extra
from nermend.core.outputs import StrPath
from nermend.languages import Language
from nermend.taggers import lookup
from nermend.taggers.hmm import load_hmm, train_hmm
from nermend.taggers.hmm.tagger import HMM_STORE
from nermend.taggers.perturbations import check_shares
from nermend.taggers.system import STORE, Kind, Preset, Recipe, Summary, System, TrainingData
from nermend.taggers.vectors import NO_VECTORS, Vectors, read_vectors

DEFAULTS = Recipe()

_TRANSFORMERS = Kind.TRANSFORMER, Kind.TRANSFORMER_WORD
_NEURAL = tuple(kind for kind in Kind if kind not in (Kind.HMM, Kind.LOOKUP))
_BLIND = Kind.LOGREG, Kind.CRF_FIXED, Kind.CRF_TUNED, Kind.TRANSFORMER_WORD
"""These read no context."""
_OPTIONS = {
    **{f: (f"--{f}", [kind for kind in _NEURAL if kind not in _BLIND]) for f in ("hide", "swap")},
    "vectors": ("--vectors", [kind for kind in _NEURAL if kind not in _TRANSFORMERS]),
    "encoder": ("--encoder", _TRANSFORMERS),
    "preset": ("--preset", _NEURAL),
    "epochs": ("--epochs", _NEURAL),
    "monocase": ("--monocase", [Kind.HMM]),
    "restricted": ("--no-restrictions", [Kind.HMM]),
}


def check_kind(name: str, recipe: Recipe = DEFAULTS) -> Kind:
    """Refuse, before any work, a system that cannot be trained with these choices."""
    if name not in list(Kind):
        raise InputError(f"there is no system {quoted(name)}", f"Choose {', '.join(Kind)}")
    kind = Kind(name)
    Preset(recipe.preset)
    for field, (option, kinds) in _OPTIONS.items():
        if getattr(recipe, field) != getattr(DEFAULTS, field) and kind not in kinds:
            raise InputError(f"{option} is not for {kind}", f"It is for {', '.join(kinds)}")
    if recipe.epochs is not None and recipe.epochs < 1:
        raise InputError(f"--epochs {recipe.epochs} is out of range", "Give 1 or more")
    check_shares(recipe.hide, recipe.swap)
    _require_libraries(kind)
    return kind


def sources_of(recipe: Recipe) -> list[StrPath]:
    """The files and folders that training reads, which no output may overwrite."""
    names = (
        each for each in (recipe.vectors, recipe.encoder) if isinstance(each, str | os.PathLike)
    )
    paths = (os.fspath(name).removeprefix("spacy:").removeprefix("hf:") for name in names)
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110 (it never raises)


def load_vectors(recipe: Recipe, progress: Progress) -> Recipe:
    if recipe.vectors is None or isinstance(recipe.vectors, Vectors):
        return recipe
    return replace(recipe, vectors=read_vectors(recipe.vectors, progress=progress))


def train_system(
    kind: str,
    documents: Sequence[Document],
    *,
    dev: Sequence[Document] | None = None,
    language: Language | str | None = None,
    recipe: Recipe = DEFAULTS,
    progress: Progress = silent,
) -> System:
    """Train one of our taggers. A neural one keeps the epoch that scores best on ``dev``."""
    kind = check_kind(kind, recipe)
    if kind is Kind.HMM:
        return train_hmm(
            documents,
            language=language,
            monocase=recipe.monocase,
            restricted=recipe.restricted,
            progress=progress,
        )
    data = TrainingData.of(documents, dev, language)
    if kind is Kind.LOOKUP:
        return lookup.train_lookup(data)
    if kind in _TRANSFORMERS:
        from nermend.taggers.neural.fine_tuning import fine_tune

        return fine_tune(kind, data, recipe, progress)
    from nermend.taggers.neural.crf import train_crf

    vectors = load_vectors(recipe, progress).vectors
    vectors = vectors if isinstance(vectors, Vectors) else NO_VECTORS
    return train_crf(kind, data, vectors, recipe, progress)


def save_system(system: System, folder: StrPath) -> None:
    """Store a system in a new or empty folder, or over another system."""
    STORE.save(folder, system.files())


def holds_system(folder: StrPath) -> bool:
    return STORE.is_in(folder) or HMM_STORE.is_in(folder)


def load_system(folder: StrPath, *, exact: bool = False) -> System:
    """``exact`` keeps a transformer in full precision."""
    if HMM_STORE.is_in(folder):
        return load_hmm(folder)
    with STORE.open(folder) as (plain, text, arrays):
        summary = msgspec.convert(plain, Summary)
        _require_libraries(summary.kind)
        if summary.kind is Kind.LOOKUP:
            return lookup.unpack_lookup(summary, text, arrays)
        if summary.kind in _TRANSFORMERS:
            from nermend.taggers.huggingface import load_transformer

            return load_transformer(summary, text, os.fspath(folder), exact=exact)
        from nermend.taggers.neural.crf import unpack_crf

        return unpack_crf(summary, text, arrays)


def _require_libraries(kind: Kind) -> None:
    if kind in _NEURAL:
        require_extra("hf" if kind in _TRANSFORMERS else "neural", kind)
