"""Explaining a tagger on a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nermend.core import Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.explain import Explanation, explain
from nermend.explain.cases import COLUMNS
from nermend.explain.job import check_choices
from nermend.formats import read
from nermend.formats.tables import table_bytes
from nermend.live.opening import load_tagger, source_of
from nermend.scoring.pairs import read_gold
from nermend.taggers import Tagger


def explain_file(
    tagger: StrPath | Tagger,
    gold: StrPath,
    *,
    output: StrPath | None = None,
    train: StrPath | None = None,
    swaps: int | None = None,
    all_tokens: bool = False,
    limit: int | None = None,
    inside: bool = False,
    exact: bool = False,
    labels: Sequence[str] | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    progress: Progress = silent,
) -> Explanation:
    """Probe a tagger on a labelled file. ``output`` names a table of every name's verdict."""
    check_choices(swaps, all_tokens, limit)
    check_files([output], [gold, train, source_of(tagger)])
    pair = read_gold(gold, encoding=encoding, strict=False)
    training = None if train is None else read(train, encoding=encoding)
    if not isinstance(tagger, Tagger):
        tagger = load_tagger(tagger, exact=exact, labels=labels)
    with located(gold):
        result = explain(
            tagger,
            pair.gold,
            train=training,
            swaps=swaps,
            all_tokens=all_tokens,
            limit=limit,
            inside=inside,
            seed=seed,
            progress=progress,
        )
    if output is not None:
        rows = [case.to_dict() for case in result.listed]
        write_files({Path(output): table_bytes(Path(output), COLUMNS, rows)})
    return replace(result, notes=(*pair.notes, *result.notes))
