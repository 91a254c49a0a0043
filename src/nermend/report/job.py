"""The main job: read, analyse, cross-validate a repair, and write the page."""

from pathlib import Path
from typing import Unpack

from nermend.analysis import analyze
from nermend.core import InputError, Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.core.text import labels_of
from nermend.explain import explain
from nermend.explain.job import check_choices
from nermend.formats import Reading, Scheme, read
from nermend.formats.files import encoded
from nermend.languages import Language
from nermend.live.opening import short_name, source_of
from nermend.live.trials import Trial
from nermend.repair import fit
from nermend.report.page import render
from nermend.report.result import Report
from nermend.scoring import Align, read_pair
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size


def write_report(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    output: StrPath,
    tagger: StrPath | Tagger | None = None,
    nbest: ListSize = 30,
    limit: int | None = 1000,
    exact: bool = False,
    train: StrPath | None = None,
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
    explained, on a sample of ``limit`` names.
    """
    if tagger is not None and predicted is not None:
        raise InputError("there is both a prediction and --tagger", "Give only one of them")
    check_choices(None, False, limit)
    check_files([output], [gold, predicted, train, None if tagger is None else source_of(tagger)])
    training = None if train is None else read(train, **reading)
    explanation = None
    if tagger is None:
        pair = read_pair(gold, predicted, align=align, scheme=scheme, strict=strict, **reading)
    else:
        check_list_size(nbest)
        trial = Trial.open(gold, tagger, reading, strict=strict, exact=exact)
        pair = trial.tagged(nbest, progress)
        if labels_of(pair.gold):
            with located(gold):
                explanation = explain(
                    trial.tagger,
                    pair.gold,
                    train=training,
                    predicted=pair.predicted,
                    limit=limit,
                    seed=seed,
                    progress=progress,
                )
    fitted = fit(
        pair.gold,
        pair.predicted,
        train=training,
        language=language,
        scheme=pair.scheme,
        seed=seed,
        progress=progress,
    )
    inputs = {"gold": gold, "prediction": predicted or gold, "training": train}
    sources = _short_names({role: Path(path) for role, path in inputs.items() if path is not None})
    if tagger is not None:
        sources["prediction"] = short_name(tagger)
    report = Report(
        Path(output),
        sources,
        pair,
        analyze(pair.gold, pair.predicted, train=training, language=language),
        fitted,
        analyze(pair.gold, fitted.repaired, language=language),
        explanation,
    )
    write_files({report.page: encoded(render(report), report.page, "utf-8")})
    return report


def _short_names(paths: dict[str, Path]) -> dict[str, str]:
    """File names, with one folder where that is needed to tell them apart. Pages get shared."""
    distinct = len({path.name for path in paths.values()}) == len(set(paths.values()))
    return {role: "/".join(path.parts[-1 if distinct else -2 :]) for role, path in paths.items()}
