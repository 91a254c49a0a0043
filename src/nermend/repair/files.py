"""Fitting a repairer on files, and repairing a prediction file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nermend.core import InputError, Progress, silent
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.extraction.extractors import Annotations
from nermend.formats import Scheme, read
from nermend.formats.opening import require_known_format
from nermend.formats.rewrite import edited_file
from nermend.formats.tables import table_bytes
from nermend.formats.tagging import read_tagging
from nermend.languages import Language
from nermend.repair.changes import COLUMNS
from nermend.repair.fitting import Fit, fit
from nermend.repair.repairer import Repaired
from nermend.repair.storage import STORE, load, save
from nermend.repair.system import fit_system
from nermend.scoring import Align, read_pair
from nermend.scoring.pairs import ill_formed_notes, read_gold, read_prediction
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
    encoding: str,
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
        pair = read_pair(gold, predicted, encoding=encoding, align=align, scheme=scheme)
        job = partial(fit, pair.gold, pair.predicted, scheme=pair.scheme)
    else:
        pair = read_gold(gold, encoding=encoding, strict=False)
        job = partial(fit_system, system, pair.gold, recipe=recipe)
    training = None if train is None else read(train, encoding=encoding)
    annotated, omitted = _read_annotations(annotations, encoding)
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


def repair_file(
    repairer: StrPath,
    predicted: StrPath,
    output: StrPath,
    *,
    changes: StrPath | None = None,
    text: StrPath | None = None,
    encoding: str = "utf-8",
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    min_confidence: float = 0.0,
    keep: Iterable[str] = (),
    per_document: bool = False,
    progress: Progress = silent,
) -> Repaired:
    """Write ``predicted`` again with repaired tags and nothing else changed.

    ``repairer`` is a saved repairer's folder. ``text`` gives the tokens of a file that holds only
    tags. ``changes`` names a file in which to list the changes.
    """
    check_files([output, changes], [repairer, predicted, text])
    require_known_format(output)
    loaded = load(repairer)
    file = read_prediction(predicted, text, encoding=encoding, align=align)
    source = read_tagging(file, scheme=scheme, usual=loaded.scheme)
    with located(predicted):
        result = loaded.apply(
            source.documents,
            min_confidence=min_confidence,
            keep=keep,
            per_document=per_document,
            progress=progress,
        )
    contents = {Path(output): edited_file(Path(output), source, result.documents, encoding)}
    if changes is not None:
        rows = [change.to_dict() for change in result.changes]
        contents[Path(changes)] = table_bytes(Path(changes), COLUMNS, rows)
    write_files(contents)
    return replace(result, notes=(*ill_formed_notes(source, "predicted"), *result.notes))
