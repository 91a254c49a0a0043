"""Fitting a repairer: on predictions, with a live tagger, with one of our systems, or on files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TypedDict, Unpack

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.display import counted
from nermend.core.documents import drop_held_out, labels_of, longest_list, pair_sentences, regroup
from nermend.core.errors import locate_errors, require_extra
from nermend.core.outputs import StrPath
from nermend.core.sampling import sample_for_repair
from nermend.extraction.extractors import NO_ANNOTATIONS, Annotations
from nermend.extraction.token_table import WordLists, lower_case_words
from nermend.formats import Reading, Scheme
from nermend.formats.corpus import Corpus, TypeMap
from nermend.formats.documents import read_corpus
from nermend.formats.gazetteers import read_gazetteers
from nermend.formats.source import FileRole
from nermend.inputs.alignment import on_labelled_tokens
from nermend.inputs.reading import (
    PairedReading,
    drop_pairing,
    gold_pair,
    read_inputs,
    read_training,
    require_different,
    require_one_standard_input,
)
from nermend.languages import Language, language_of, word_classes
from nermend.repair.cascade import REWEIGHS, Cascade, unlabelled_cascade
from nermend.repair.context import TAGGER, TaggerOutput, is_cut_into_characters
from nermend.repair.evidence.auxiliary import Auxiliaries, pool_outputs
from nermend.repair.evidence.encoder import EncoderEvidence
from nermend.repair.evidence.gazetteers import background_gazetteers, build_gazetteers, match_notes
from nermend.repair.evidence.type_map import learn_type_map, tagger_overlaps
from nermend.repair.folds import MIN_DOCUMENTS, Fold, TrainingFolds, fold_slices, units_of
from nermend.repair.forecast import Fit, Forecast, compare_options, suggest_encoder
from nermend.repair.repairer import Repairer, save
from nermend.repair.storage import STORE
from nermend.repair.training import ResourceLearner, train_cascade
from nermend.scoring import Pair
from nermend.taggers import Tagger
from nermend.taggers.hmm import train_hmm
from nermend.taggers.hmm.tagger import LONGEST_LIST
from nermend.taggers.loading import TaggerReference, source_of
from nermend.taggers.system import Kind, Recipe, System
from nermend.taggers.systems import DEFAULTS, check_kind, load_vectors, sources_of, train_system
from nermend.taggers.text import expect_types, prepare_pair

MAX_TYPES = 200


class FitOptions(TypedDict, total=False):
    """The options of ``fit`` that hold wherever the output comes from."""

    train: Sequence[Document] | None
    gazetteer: Mapping[str, Iterable[str]] | None
    annotations: Annotations
    language: Language | str | None
    per_document: bool
    encoder: StrPath | None
    recall: float | None
    controls: bool
    seed: int


def fit(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *others: Sequence[Document],
    train: Sequence[Document] | None = None,
    gazetteer: Mapping[str, Iterable[str]] | None = None,
    background: Sequence[Document] = (),
    tagger: Tagger | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    language: Language | str | None = None,
    scheme: Scheme | None = None,
    per_document: bool = False,
    encoder: StrPath | None = None,
    recall: float | None = None,
    controls: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Learn to repair a tagger from its output on labelled text that it was not trained on.

    ``train`` is the tagger's training text, and ``scheme`` the way that it writes tags. The
    tagger's types need not be the gold's. ``others`` are further taggers' outputs to pool,
    ``gazetteer`` has names by their kind, and ``background`` is the tagger's output on related
    text. The ``tagger`` itself is asked again about doubtful names. A copy of ``encoder`` is tuned,
    as one more reader. ``recall`` is the share of entities' characters to cover. ``controls`` keeps
    every stage, and also fits each with its evidence blanked.
    """
    check_options(encoder, recall)
    pair_sentences(gold, predicted)
    units, labels = units_of(gold), _collect_labels(gold, train or ())
    types = {*labels, *labels_of(predicted), *(x for each in others for x in labels_of(each))}
    language = Language(language or language_of(gold))
    given = build_gazetteers(gazetteer or {})
    lists, reason = (*given, *background_gazetteers(background)), _why_too_little(units)
    if reason and (recall or encoder):
        wish = "to aim at a recall" if recall else "to tune an encoder"
        raise InputError(f"there is too little {wish}: {reason}", "Label more text")
    auxiliaries = Auxiliaries(1 + len(others), lists, probes=tagger is not None and not reason)
    joint = regroup(sentences_of(pool_outputs(predicted, others)), units)
    tagged = auxiliaries.attach(joint, tagger, per_document, progress)
    training = cut_into_folds(units, tagged, train or (), labels, language, per_document)

    forecast, blanks = Forecast(tuple(sorted(types))), list[Cascade]()
    tried: dict[str, Sequence[Document]] = {}
    if reason:
        for fold in training.folds:
            forecast.add(fold, _built_in_cascade(training.without(fold), labels))
        cascade = _built_in_cascade(training, labels)
    else:
        tuned = None
        if encoder:
            tuned = EncoderEvidence.tune(encoder, training, train or (), language, seed, progress)
        steps, total = count(), len(REWEIGHS) * (len(training.folds) * (2 if tuned else 1) + 1)

        def advance() -> None:
            progress("Fitting and cross-validating", next(steps), total)

        advance()
        learner = ResourceLearner(training, train or (), language, annotations, seed)
        if tuned:
            plain = _cross_validate(training, learner, Forecast(forecast.types), advance, False)
            alone = [document for fold in training.folds for document in tuned.alone(fold)]
            tried = {"repair": plain.repaired(predicted), "encoder": alone}
            learner.given = [tuned]
        _cross_validate(training, learner, forecast, advance, controls)
        cascade = train_cascade(training, learner, advance, blanks if controls else None)
        if tuned:
            tried["both"] = forecast.repaired(predicted)
            cascade = replace(cascade, sources=(*cascade.sources[:-1], tuned.finished()))

    words = {word for sentence in sentences_of([*gold, *(train or ())]) for word in sentence.tokens}
    by_character = is_cut_into_characters(language, words)
    profile, cover = ({}, None) if reason else (forecast.profile(), forecast.calibrate(recall))
    repairer = Repairer(
        language, forecast.types, scheme, per_document, profile, cascade, tagger, auxiliaries
    )
    repairer = replace(repairer, by_character=by_character, cover=cover)
    result = forecast.result(repairer, gold, predicted, tagger_overlaps(training), reason, seed)
    if tried:
        result = compare_options(result, units, tried, seed)
    elif not reason:
        result = suggest_encoder(result)
    blanks = [replace(each, bar=cascade.bar) for each in blanks]
    return replace(result, controls=tuple(blanks), notes=(*match_notes(gold, given), *result.notes))


def check_options(encoder: StrPath | None, recall: float | None) -> None:
    if recall is not None and not 0 < recall < 1:
        remedy = "Give a share between 0 and 1, such as 0.98"
        raise InputError(f"a recall of {recall:g} is out of range", remedy)
    if encoder is not None:
        require_extra("hf", "an encoder")


def _cross_validate(
    training: TrainingFolds,
    learner: ResourceLearner,
    forecast: Forecast,
    advance: Callable[[], None],
    controls: bool,
) -> Forecast:
    for fold in training.folds:
        kept = list[Cascade]() if controls else None
        forecast.add(fold, train_cascade(training.without(fold), learner, advance, kept))
    return forecast


def cut_into_folds(
    gold: Sequence[Document],
    tagged: Sequence[Document],
    train: Sequence[Document],
    labels: Sequence[str],
    language: Language,
    per_document: bool,
) -> TrainingFolds:
    """Each fold is read apart from the others. In cross-validation their gold has shaped what is
    believed of it, so a vote from another fold would bring an entity its own answer."""
    lists = WordLists(word_classes(language), lower_case_words([*gold, *train]))
    size = longest if (longest := longest_list(tagged)) > 1 else 0
    outputs = (
        (TaggerOutput(tagged[part], lists, per_document=per_document, list_size=size), part)
        for part in fold_slices(gold)
    )
    return TrainingFolds(tuple(Fold(output, gold[part], labels) for output, part in outputs))


def _built_in_cascade(training: TrainingFolds, labels: tuple[str, ...]) -> Cascade:
    """The built-in weights. Too few labels can show that two types are one, but not that one is
    unwanted."""
    learnt = learn_type_map(tagger_overlaps(training), labels)
    return unlabelled_cascade(labels, {TAGGER: {old: new or old for old, new in learnt.items()}})


def _collect_labels(gold: Sequence[Document], train: Sequence[Document]) -> tuple[str, ...]:
    wanted, trained = labels_of(gold), labels_of(train)
    if wanted and train and not wanted & trained:
        raise InputError(
            f"the training text ({', '.join(sorted(trained)[:8]) or 'no names'}) has none of the "
            f"gold's types ({', '.join(sorted(wanted)[:8])})",
            "Give --train a file labelled like the gold, or leave it out",
        )
    if len(wanted | trained) > MAX_TYPES:
        raise InputError(
            f"the labelled text has {len(wanted | trained)} types, and repair takes {MAX_TYPES}",
            "Merge the rare types",
        )
    return tuple(sorted(wanted | trained))


def _why_too_little(gold: Sequence[Document]) -> str | None:
    if not labels_of(gold):
        return "the gold has no names"
    if sum(bool(document.sentences) for document in gold) < MIN_DOCUMENTS:
        return f"learning takes at least {MIN_DOCUMENTS} sentences"
    return None


def fit_tagger(
    tagger: StrPath | TaggerReference | Tagger,
    gold: Sequence[Document],
    *,
    background: Sequence[Document] = (),
    opened: Tagger | None = None,
    exact: bool = False,
    progress: Progress = silent,
    **options: Unpack[FitOptions],
) -> Fit:
    """Tag ``gold``, ask again about the doubtful entities, and learn to repair from both.

    ``background`` is related text, which is tagged too. Only a repairer of one of our systems, or
    of a tagger that was given by name, can be saved. ``opened`` is that tagger, if it is open.
    """
    named = None
    if not isinstance(tagger, Tagger):
        named = (
            tagger if isinstance(tagger, TaggerReference) else TaggerReference.of(tagger, None, {})
        )
        tagger = opened or named.open(exact=exact, is_given=True)
    expect_types(tagger, gold)
    predicted = on_labelled_tokens(gold, tagger.tag(gold, nbest=LONGEST_LIST, progress=progress))
    notes = tagger.notes(predicted)
    related = tagger.tag(background, progress=progress) if background else ()
    fitted = fit(gold, predicted, background=related, tagger=tagger, progress=progress, **options)
    named = None if isinstance(tagger, System) else named
    return replace(
        fitted, repairer=replace(fitted.repairer, named=named), notes=(*notes, *fitted.notes)
    )


def fit_system(
    kind: str,
    gold: Sequence[Document],
    *,
    recipe: Recipe = DEFAULTS,
    progress: Progress = silent,
    **options: Unpack[FitOptions],
) -> Fit:
    """Train a tagger on ``gold`` and ``train``, and learn to repair it from out-of-fold output.

    The folds are the repairer's own, so nothing that judges a sentence has seen its answer.
    """
    kind = check_kind(kind, recipe)
    recipe = load_vectors(replace(recipe, seed=options.get("seed", 0)), progress)
    everything = [*(options.get("train") or ()), *gold]
    language = Language(options.get("language") or language_of(gold))
    tagger = train_system(kind, everything, language=language, recipe=recipe, progress=progress)
    units, tagged = units_of(gold), list[Sentence]()
    groups = [units[part] for part in fold_slices(units)]
    for done, group in enumerate(groups):
        progress("Tagging each fold from the others", done, len(groups))
        rest = drop_held_out(everything, group)
        if labels_of(rest):
            other = _train_for_fold(kind, rest, language, recipe)
            tagged += sentences_of(other.tag(group, nbest=LONGEST_LIST))
        else:
            tagged += (replace(sentence, spans=()) for sentence in sentences_of(group))
    progress("Tagging each fold from the others", len(groups), len(groups))
    fitted = fit(gold, regroup(tagged, gold), progress=progress, **options)
    return replace(fitted, repairer=replace(fitted.repairer, tagger=tagger))


def _train_for_fold(
    kind: Kind, text: Sequence[Document], language: Language, recipe: Recipe
) -> System:
    if kind is not Kind.HMM:
        return train_system(kind, text, language=language, recipe=recipe)
    settings = {"monocase": recipe.monocase, "restricted": recipe.restricted, "margins": False}
    return train_hmm(text, language=language, progress=silent, **settings)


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
    sample: bool,
    options: FitOptions,
    pairing: PairedReading,
    progress: Progress,
) -> Fit:
    """Fit and store a repairer. ``options`` are those that take no file, with the seed."""
    reading, seed = drop_pairing(pairing), options["seed"]
    # With a system, the encoder is that system's own.
    encoder = recipe.encoder if system is None else None
    own = recipe if system is not None else replace(recipe, encoder=None)
    _check_choices(predictions, system, own, tagger, background)
    check_options(encoder, options.get("recall"))
    inputs = gold, *predictions, train, background, *gazetteers
    require_one_standard_input(*inputs)
    STORE.check(output, [*inputs, *annotations, source_of(tagger), *sources_of(recipe)])
    encoding, type_map = reading.get("encoding", "utf-8"), reading.get("map") or {}
    if len(predictions) > 1:
        require_different(gold, predictions, reading)
    if system is None and tagger is None:
        by_name, training = read_inputs(gold, predictions, train, typed=False, **pairing)
        pairs = list(by_name.values())
    else:
        training = read_training(train, reading)
        corpus = Corpus(gold, reading, strict=pairing.get("strict", False))
        pairs = [gold_pair(corpus)]
    # Every file is read before a tagger's first call, which may cost money.
    annotated, omitted = _read_annotations(annotations, encoding)
    lists = read_gazetteers(gazetteers, encoding, labels_of(pairs[0].gold))
    related = () if background is None else _read_background(background, encoding)
    if tagger is not None:
        named = TaggerReference.of(tagger, corpus.labels_for_model(), dict(type_map))
        live = named.open(exact=exact, is_given=True)
        pairs = [prepare_pair(live, corpus, pairs[0], asks=not _is_sampled(pairs[0], sample, seed))]
    if sample:
        chosen = sample_for_repair(pairs[0].gold, pairs[0].predicted, seed)
        pairs = [pair.select(chosen) for pair in pairs]
    truth = pairs[0].gold
    options |= FitOptions(train=training, gazetteer=lists, annotations=annotated, encoder=encoder)
    with locate_errors(gold, whole=system is not None):
        if system is not None:
            result = fit_system(system, truth, recipe=recipe, progress=progress, **options)
        elif tagger is not None:
            result = fit_tagger(
                named, truth, background=related, opened=live, progress=progress, **options
            )
        else:
            outputs = (pair.predicted for pair in pairs)
            result = fit(truth, *outputs, scheme=pairs[0].scheme, progress=progress, **options)
    rules = dict(zip(type_map, map(TypeMap(type_map).label, type_map), strict=True))
    result = replace(result, repairer=replace(result.repairer, rules=rules))
    if system is not None:
        result = replace(result, advice="", suggested_encoder=None)
    save(result.repairer, output)
    notes = dict.fromkeys(note for pair in pairs for note in pair.notes)
    return replace(result, notes=(*notes, *result.notes, *omitted))


def _is_sampled(pair: Pair, sample: bool, seed: int) -> bool:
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
        check_kind(system, recipe)
    elif recipe != DEFAULTS:
        raise InputError("a choice for training is given without --system", "Leave it out")
    if background is not None and tagger is None:
        raise InputError("--background needs a tagger to read it", "Add --tagger, or leave it out")


def _read_background(path: StrPath, encoding: str) -> tuple[Document, ...]:
    return read_corpus(Corpus(path, Reading(encoding=encoding), FileRole.TEXT))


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
