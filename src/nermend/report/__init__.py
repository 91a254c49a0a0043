"""The page that shows what a tagger gets wrong, and what repair would gain."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from nermend.analysis import analyze
from nermend.analysis.error_table import REPAIR, Mark
from nermend.analysis.facets import Position, build_error_table, name_tagger_facets
from nermend.analysis.slices import Slicer
from nermend.comparison import compare
from nermend.comparison.taggers import check_comparison
from nermend.core import InputError, Progress, sentences_of, silent
from nermend.core.documents import labels_of
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.explain import Explanation, explain
from nermend.explain.probes import check_choices
from nermend.formats import Reading, Scheme
from nermend.formats.files import encode_file
from nermend.inputs.reading import (
    Inputs,
    read_inputs,
    read_training,
    require_one_standard_input,
    short_names,
)
from nermend.languages import Language, language_of
from nermend.live.evaluation import Trial
from nermend.live.repair_trial import (
    RepairTrial,
    note_types,
    try_map,
    try_repair,
    try_repair_with_tagger,
)
from nermend.repair.fitting import FitOptions, check_options
from nermend.report.commands import Commands
from nermend.report.contents import Report, collect_findings
from nermend.report.page import render_page
from nermend.scoring import Align, read_pair
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size
from nermend.taggers.loading import short_name, source_of
from nermend.taggers.system import Recipe
from nermend.taggers.systems import sources_of

__all__ = ["Report", "write_report"]

_ALPHA = 0.05


def write_report(
    gold: StrPath,
    predicted: StrPath | Sequence[StrPath] | None = None,
    *,
    output: StrPath,
    tagger: StrPath | Tagger | None = None,
    nbest: ListSize = 30,
    limit: int | None = 1000,
    exact: bool = False,
    train: StrPath | None = None,
    encoder: StrPath | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    language: Language | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Report:
    """Write one self-contained HTML page about a prediction, and return what it shows.

    The prediction is a file, or what ``tagger`` makes of the gold's text. A tagger is also
    explained, on a sample of ``limit`` entities. Several files are compared, and the first is
    analysed.
    """
    paths = [predicted] if isinstance(predicted, str | os.PathLike) else list(predicted or ())
    if tagger is not None and paths:
        raise InputError("there is both a prediction and --tagger", "Give only one of them")
    check_choices(None, False, limit)
    check_options(encoder, None)
    check_comparison(len(paths) or 1, _ALPHA)
    require_one_standard_input(gold, *paths, train)
    models = source_of(tagger), *sources_of(Recipe(encoder=encoder))
    check_files([output], [gold, *paths, train, *models])
    training = read_training(train, reading)
    sources = _name_sources(gold=gold, prediction=next(iter(paths), gold), training=train)
    how: dict[str, Any] = {"align": align, "scheme": scheme, "strict": strict}
    options = how | {"train": train, "lang": language, "encoder": encoder, "seed": seed}
    options |= {"nbest": nbest, "limit": limit, "exact": exact}
    commands = Commands(gold, paths, tagger, Path(output), options, reading)
    fitting = FitOptions(train=training, language=language, encoder=encoder, seed=seed)
    types = labels_of(training or ())
    explanation = None
    if tagger is not None:
        check_list_size(nbest)
        live = Trial.open(gold, tagger, reading, strict=strict, exact=exact)
        pairs = {short_name(tagger): (pair := live.tagged(nbest, progress, types, refuses=False))}
        with locate_errors(gold):
            if labels_of(pair.gold) & (labels_of(pair.predicted) or labels_of(pair.gold)):
                explanation = explain(
                    live.tagger,
                    pair.gold,
                    train=training,
                    predicted=pair.predicted,
                    limit=limit,
                    seed=seed,
                    type_map=reading.get("map"),
                    progress=progress,
                )
            if commands.can_probe:
                trial = try_repair_with_tagger(
                    live.tagger, live.untagged, pair, nbest, progress, **fitting
                )
            else:
                trial = try_repair(pair, [pair], progress, **fitting)
    else:
        pairs = read_inputs(gold, paths, typed=False, **how, **reading).pairs
        pair, *_ = pairs.values()
        if len(pairs) == 1:
            pairs = {sources["prediction"]: pair}
        elif commands.fit_repairer(sample=False):  # that command reads the first alone
            pair = read_pair(gold, paths[0], typed=False, **how, **reading)
        pairs = note_types(pairs, reading.get("map"), types)
        trial = try_repair(pair, list(pairs.values()), progress, **fitting)
    sources["prediction"] = next(iter(pairs))
    inputs = Inputs(pairs, training)
    report = _assemble_report(commands, sources, inputs, explanation, trial, language, seed)
    write_files({report.page: encode_file(render_page(report, seed), report.page, "utf-8")})
    return report


def _assemble_report(
    commands: Commands,
    sources: dict[str, str],
    inputs: Inputs,
    explanation: Explanation | None,
    trial: RepairTrial,
    language: Language | str | None,
    seed: int,
) -> Report:
    (pairs, train), gold, predictions = inputs, inputs.gold, inputs.predictions
    pair, *_ = pairs.values()
    language = Language(language) if language else language_of(gold)
    map_trial = try_map(list(pairs.values()), labels_of(train or ()))
    comparison = None
    if len(pairs) > 1:
        comparison = compare(gold, predictions, train=train, alpha=_ALPHA, seed=seed)
    analysis = analyze(gold, pair.predicted, train=train, language=language)
    slicer = Slicer(gold, predictions.values(), train)
    taggings = {REPAIR: trial.sentences}
    for name, facet in name_tagger_facets(list(pairs)[1:]).items():
        taggings[facet] = dict(enumerate(sentences_of(predictions[name])))
    marks, to_map = _mark_probes(explanation), map_trial.rules
    table = build_error_table(gold, pair.predicted, analysis, slicer, taggings, marks, to_map)
    return Report(
        commands.page,
        sources,
        language,
        pair,
        collect_findings(table, trial, map_trial, comparison, commands),
        analysis,
        slicer.counts(gold, pair.predicted),
        trial,
        explanation,
        comparison,
        table,
        (*inputs.notes, *(comparison.notes if comparison else ())),
        commands,
    )


def _mark_probes(explanation: Explanation | None) -> Iterator[tuple[Position, Mark]]:
    for case in explanation.listed if explanation else ():
        probed = ["probed", *["context_suffices"] * case.context_suffices] if case.label else []
        for key in filter(None, (*probed, case.verdict, case.cause)):
            yield (case.index, case.start, case.end), ("why", str(key))


def _name_sources(**inputs: StrPath | None) -> dict[str, str]:
    given = {role: Path(path) for role, path in inputs.items() if path is not None}
    distinct = list(dict.fromkeys(given.values()))
    names = dict(zip(distinct, short_names(distinct), strict=True))
    return {role: names[path] for role, path in given.items()}
