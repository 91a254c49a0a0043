"""Fitting a repairer on files."""

from collections.abc import Sequence
from functools import partial

from nermend.core import InputError, Progress
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.extraction.extractors import Annotations
from nermend.formats import Reading, Scheme, read
from nermend.languages import Language
from nermend.repair.fitting import Fit, fit
from nermend.repair.storage import STORE, save
from nermend.repair.system import fit_system
from nermend.scoring import Align, read_pair
from nermend.scoring.pairs import read_gold
from nermend.taggers.system import Recipe
from nermend.taggers.systems import DEFAULTS, checked_kind, sources_of


def fit_files(
    gold: StrPath,
    predicted: StrPath | None,
    output: StrPath,
    *,
    system: str | None,
    recipe: Recipe,
    train: StrPath | None,
    annotations: Sequence[StrPath | None],
    language: Language | None,
    per_document: bool,
    scheme: Scheme | None,
    align: Align,
    reading: Reading,
    seed: int,
    progress: Progress,
) -> tuple[Fit, list[str]]:
    """Fit and store a repairer. Also returns what a person should know about the files."""
    if system is not None:
        checked_kind(system, recipe)
        if predicted is not None:
            raise InputError("there is both a prediction and --system", "Give only one of them")
    elif recipe != DEFAULTS:
        raise InputError("a choice for training is given without --system", "Leave it out")
    STORE.check(output, [gold, predicted, train, *annotations, *sources_of(recipe)])
    if system is None:
        pair = read_pair(gold, predicted, align=align, scheme=scheme, **reading)
        job = partial(fit, pair.gold, pair.predicted, scheme=pair.scheme)
    else:
        pair = read_gold(gold, **reading)
        job = partial(fit_system, system, pair.gold, recipe=recipe)
    training = None if train is None else read(train, **reading)
    annotated, omitted = _read_annotations(annotations, reading.get("encoding", "utf-8"))
    with located(gold, whole=system is not None):
        result = job(
            train=training,
            annotations=annotated,
            language=language,
            per_document=per_document,
            seed=seed,
            progress=progress,
        )
    save(result.repairer, output)
    return result, [*pair.notes, *omitted]


def _read_annotations(
    paths: Sequence[StrPath | None], encoding: str
) -> tuple[Annotations, list[str]]:
    from nermend.formats.annotations import Omission, read_annotations

    omissions: list[Omission] = []
    texts = {
        path: read_annotations(path, encoding=encoding, omissions=omissions)
        for path in dict.fromkeys(paths)
        if path is not None
    }
    parts = "relations", "events", "chains"
    for option, part, path in zip(Annotations._fields, parts, paths, strict=True):
        if path is not None and not any(getattr(document, part) for document in texts[path]):
            cause = f"this annotation has no {option}"
            raise InputError(cause, f"Give --{option} some that has, or leave it out", path)
    notes = [
        f"{counted(len(omissions), 'annotation')} left out, first at {first}."
        for first in omissions[:1]
    ]
    return Annotations(*(() if path is None else texts[path] for path in paths)), notes
