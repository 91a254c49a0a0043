"""Explaining a tagger on a file."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from nermend.core import Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.explain import Explanation, explain
from nermend.explain.cases import COLUMNS
from nermend.explain.job import check_choices
from nermend.formats import Reading
from nermend.formats.corpus import Corpus
from nermend.formats.documents import read_corpus
from nermend.formats.mapping import unused_rule_notes
from nermend.formats.tables import check_table, write_table
from nermend.live.trials import Trial
from nermend.taggers import Tagger
from nermend.taggers.opening import source_of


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
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Explanation:
    """Probe a tagger on a labelled file. ``output`` names a table of every name's verdict."""
    check_choices(swaps, all_tokens, limit)
    check_table(output, [gold, train, source_of(tagger)])
    known = None if train is None else Corpus(train, reading)
    training = read_corpus(known) if known else None
    trial = Trial.open(gold, tagger, reading, exact=exact, is_sampled=limit is not None)
    pair = trial.untagged
    with located(gold):
        result = explain(
            trial.tagger,
            pair.gold,
            train=training,
            swaps=swaps,
            all_tokens=all_tokens,
            limit=limit,
            inside=inside,
            seed=seed,
            type_map=trial.type_map,
            progress=progress,
        )
    if output is not None:
        write_table(Path(output), COLUMNS, (case.to_dict() for case in result.listed))
    unused = unused_rule_notes(trial.types, *([known.types] if known else []))
    return replace(result, notes=(*pair.notes, *unused, *result.notes))
