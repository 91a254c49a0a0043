"""Fitting a repairer on files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nermend.core import Document, InputError, Progress
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.sampling import sample_for_repair
from nermend.core.text import labels_of
from nermend.extraction.extractors import Annotations
from nermend.formats import Reading, Scheme
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, read_gold, sentences_in
from nermend.formats.gazetteers import read_gazetteers
from nermend.formats.mapping import TypeMap
from nermend.formats.source import Role
from nermend.languages import Language
from nermend.repair.fitting import Fitting, check_options, fit
from nermend.repair.forecast import Fit
from nermend.repair.live import fit_tagger
from nermend.repair.storage import STORE, save
from nermend.repair.system import fit_system
from nermend.scoring import Align, Pair, read_pair
from nermend.scoring.pairs import gold_pair
from nermend.scoring.several import read_pairs
from nermend.scoring.sides import require_different, require_one_standard_input
from nermend.taggers.gold import pair_for
from nermend.taggers.named import Named
from nermend.taggers.opening import source_of
from nermend.taggers.system import Recipe
from nermend.taggers.systems import DEFAULTS, checked_kind, sources_of


def fit_files(
    gold: StrPath,
    predictions: Sequence[StrPath],
    output: StrPath,
    *,
    system: str | None,
    recipe: Recipe,
    tagger: str | None,
    exact: bool,
    gazetteers: Sequence[StrPath],
    background: StrPath | None,
    train: StrPath | None,
    annotations: Sequence[StrPath | None],
    language: Language | None,
    per_document: bool,
    recall: float | None,
    sample: bool,
    strict: bool,
    scheme: Scheme | None,
    align: Align,
    reading: Reading,
    seed: int,
    progress: Progress,
) -> Fit:
    """Fit and store a repairer."""
    # With a system, the encoder is that system's own.
    encoder = recipe.encoder if system is None else None
    own = recipe if system is not None else replace(recipe, encoder=None)
    _check_choices(predictions, system, own, tagger, background)
    check_options(encoder, recall)
    inputs = gold, *predictions, train, background, *gazetteers
    require_one_standard_input(*inputs)
    sources = None if tagger is None else source_of(tagger), *sources_of(recipe)
    STORE.check(output, [*inputs, *annotations, *sources])
    encoding = reading.get("encoding", "utf-8")
    training = None if train is None else read_gold(train, reading)
    how: dict[str, Any] = {"align": align, "scheme": scheme, "strict": strict, **reading}
    if len(predictions) > 1:
        require_different(gold, predictions, reading)
        pairs = list(read_pairs(gold, predictions, typed=False, **how).values())
    elif system is None and tagger is None:
        pairs = [read_pair(gold, *predictions, typed=False, **how)]
    else:
        corpus = Corpus(gold, reading, strict=strict)
        pairs = [gold_pair(corpus)]
    # Every file is read before a tagger's first call, which may cost money.
    annotated, omitted = _read_annotations(annotations, encoding)
    lists = read_gazetteers(gazetteers, encoding, labels_of(pairs[0].gold))
    related = () if background is None else _text(background, encoding)
    if tagger is not None:
        named = Named.of(tagger, corpus.labels_for_model(), dict(reading.get("map") or {}))
        live = named.open(exact=exact, is_given=True)
        pairs = [pair_for(live, corpus, pairs[0], asks=not _is_cut(pairs[0], sample, seed))]
    if sample:
        chosen = sample_for_repair(pairs[0].gold, pairs[0].predicted, seed)
        pairs = [pair.select(chosen) for pair in pairs]
    truth, options = (
        pairs[0].gold,
        Fitting(
            train=training,
            gazetteer=lists,
            annotations=annotated,
            language=language,
            per_document=per_document,
            encoder=encoder,
            recall=recall,
            seed=seed,
        ),
    )
    with located(gold, whole=system is not None):
        if system is not None:
            result = fit_system(system, truth, recipe=recipe, progress=progress, **options)
        elif tagger is not None:
            result = fit_tagger(
                named, truth, background=related, opened=live, progress=progress, **options
            )
        else:
            outputs = (pair.predicted for pair in pairs)
            result = fit(truth, *outputs, scheme=pairs[0].scheme, progress=progress, **options)
    given = reading.get("map") or {}
    rules = dict(zip(given, map(TypeMap(given).label, given), strict=True))
    result = replace(result, repairer=replace(result.repairer, rules=rules))
    if system is not None:
        result = replace(result, advice="", suggested_encoder=None)
    save(result.repairer, output)
    notes = dict.fromkeys(note for pair in pairs for note in pair.notes)
    return replace(result, notes=(*notes, *result.notes, *omitted))


def _is_cut(pair: Pair, sample: bool, seed: int) -> bool:
    """Whether only part of the text will be tagged."""
    return sample and len(sample_for_repair(pair.gold, pair.predicted, seed)) < len(pair.gold)


def _check_choices(
    predictions: Sequence[StrPath],
    system: str | None,
    recipe: Recipe,
    tagger: str | None,
    background: StrPath | None,
) -> None:
    ways = {"a prediction": predictions or None, "--system": system, "--tagger": tagger}
    if len(given := [way for way, value in ways.items() if value is not None]) > 1:
        raise InputError(f"there is both {given[0]} and {given[1]}", "Give only one of them")
    if system is not None:
        checked_kind(system, recipe)
    elif recipe != DEFAULTS:
        raise InputError("a choice for training is given without --system", "Leave it out")
    if background is not None and tagger is None:
        raise InputError("--background needs a tagger to read it", "Add --tagger, or leave it out")


def _text(path: StrPath, encoding: str) -> list[Document]:
    return list(documents_of(sentences_in(Corpus(path, Reading(encoding=encoding), Role.TEXT))))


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
