"""Fitting a repairer, and forecasting its gain by nested cross-validation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TypedDict

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, longest_list, paired, regrouped
from nermend.extraction.extractors import NO_ANNOTATIONS, Annotations
from nermend.extraction.tokens import WordLists, lower_case_words
from nermend.formats import Scheme
from nermend.languages import Language, language_of, word_classes
from nermend.repair.auxiliaries import Auxiliaries
from nermend.repair.context import TAGGER, Output
from nermend.repair.evidence.encoder import Encoder
from nermend.repair.evidence.ensemble import pooled
from nermend.repair.evidence.gazetteers import background_lists, gazetteer_lists, match_notes
from nermend.repair.folds import MIN_DOCUMENTS, Fold, Training, fold_slices, units_of
from nermend.repair.forecast import Fit, Forecast
from nermend.repair.model import Repairer
from nermend.repair.options import with_options, with_suggestion
from nermend.repair.prior import unlabelled_cascade
from nermend.repair.resources import Learner
from nermend.repair.stages import REWEIGHS, Cascade
from nermend.repair.training import train_cascade
from nermend.repair.types import count_overlaps, learn_map
from nermend.taggers import Tagger
from nermend.taggers.extras import require_extra

MAX_TYPES = 200


class Fitting(TypedDict, total=False):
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
    paired(gold, predicted)
    units, labels = units_of(gold), _labels(gold, train or ())
    types = {*labels, *labels_of(predicted), *(x for each in others for x in labels_of(each))}
    language = Language(language) if language else language_of(gold)
    given = gazetteer_lists(gazetteer or {})
    lists, reason = (*given, *background_lists(background)), _too_little(units)
    if reason and (recall or encoder):
        wish = "to aim at a recall" if recall else "to tune an encoder"
        raise InputError(f"there is too little {wish}: {reason}", "Label more text")
    auxiliaries = Auxiliaries(1 + len(others), lists, probes=tagger is not None and not reason)
    joint = regrouped(sentences_of(pooled(predicted, others)), units)
    tagged = auxiliaries.attach(joint, tagger, per_document, progress)
    training = cut_into_folds(units, tagged, train or (), labels, language, per_document)

    forecast, blanks = Forecast(tuple(sorted(types))), list[Cascade]()
    tried: dict[str, Sequence[Document]] = {}
    if reason:
        for fold in training.folds:
            forecast.add(fold, _unlabelled(training.without(fold), labels))
        cascade = _unlabelled(training, labels)
    else:
        tuned = None
        if encoder:
            tuned = Encoder.tuned(encoder, training, train or (), language, seed, progress)
        steps, total = count(), len(REWEIGHS) * (len(training.folds) * (2 if tuned else 1) + 1)

        def advance() -> None:
            progress("Fitting and cross-validating", next(steps), total)

        advance()
        learner = Learner(training, train or (), language, annotations, seed)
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
    by_character = language is Language.CHINESE and 100 * sum(len(x) > 1 for x in words) < len(
        words
    )
    profile, cover = ({}, None) if reason else (forecast.profile(), forecast.calibrate(recall))
    repairer = Repairer(
        language, forecast.types, scheme, per_document, profile, cascade, tagger, auxiliaries
    )
    overlaps = count_overlaps(training.pairs())[TAGGER]
    result = forecast.result(
        replace(repairer, by_character=by_character, cover=cover),
        gold,
        predicted,
        overlaps,
        reason,
        seed,
    )
    if tried:
        result = with_options(result, units, tried, seed)
    elif not reason:
        result = with_suggestion(result)
    blanks = [replace(each, bar=cascade.bar) for each in blanks]
    return replace(result, controls=tuple(blanks), notes=(*match_notes(gold, given), *result.notes))


def check_options(encoder: StrPath | None, recall: float | None) -> None:
    if recall is not None and not 0 < recall < 1:
        remedy = "Give a share between 0 and 1, such as 0.98"
        raise InputError(f"a recall of {recall:g} is out of range", remedy)
    if encoder is not None:
        require_extra("hf", "an encoder")


def _cross_validate(
    training: Training,
    learner: Learner,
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
) -> Training:
    """Each fold is read apart from the others. In cross-validation their gold has shaped what is
    believed of it, so a vote from another fold would bring an entity its own answer."""
    lists = WordLists(word_classes(language), lower_case_words([*gold, *train]))
    size = longest if (longest := longest_list(tagged)) > 1 else 0
    outputs = (
        (Output(tagged[part], lists, per_document=per_document, list_size=size), part)
        for part in fold_slices(gold)
    )
    return Training(tuple(Fold(output, gold[part], labels) for output, part in outputs))


def _unlabelled(training: Training, labels: tuple[str, ...]) -> Cascade:
    """The built-in weights. Too few labels can show that two types are one, but not that one is
    unwanted."""
    learnt = learn_map(count_overlaps(training.pairs())[TAGGER], labels)
    return unlabelled_cascade(labels, {TAGGER: {old: new or old for old, new in learnt.items()}})


def _labels(gold: Sequence[Document], train: Sequence[Document]) -> tuple[str, ...]:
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


def _too_little(gold: Sequence[Document]) -> str | None:
    if not labels_of(gold):
        return "the gold has no names"
    if sum(bool(document.sentences) for document in gold) < MIN_DOCUMENTS:
        return f"learning takes at least {MIN_DOCUMENTS} sentences"
    return None
