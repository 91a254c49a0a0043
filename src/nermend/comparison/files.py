"""Reading the files that are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from nermend.comparison.drop import Drop, split_drop
from nermend.comparison.job import check_choices, compare
from nermend.comparison.result import Comparison
from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, paired
from nermend.formats import Reading, Scheme
from nermend.formats.documents import read_gold
from nermend.scoring import Align, read_pair, score
from nermend.scoring.several import named, read_pairs
from nermend.scoring.sides import require_one_standard_input
from nermend.scoring.type_notes import type_notes


def compare_files(
    gold: StrPath,
    predictions: Sequence[StrPath] | Mapping[str, StrPath],
    *,
    train: StrPath | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    **reading: Unpack[Reading],
) -> Comparison:
    """What ``compare`` makes of ``read_pairs``, with the notes on the files."""
    check_choices(len(predictions), alpha)
    require_one_standard_input(gold, train, *named(predictions).values())
    training = None if train is None else read_gold(train, reading)
    types = labels_of(training or ())
    pairs = read_pairs(
        gold, predictions, align=align, scheme=scheme, strict=strict, train_types=types, **reading
    )
    result = compare(
        next(iter(pairs.values())).gold,
        {name: pair.predicted for name, pair in pairs.items()},
        train=training,
        alpha=alpha,
        seed=seed,
    )
    notes = dict.fromkeys(note for pair in pairs.values() for note in pair.notes)
    return replace(result, notes=(*notes, *result.notes))


def drop_files(
    *files: StrPath,
    train: StrPath | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    **reading: Unpack[Reading],
) -> Drop:
    """``split_drop`` on two golds, each followed by its prediction unless it holds that too."""
    if len(files) not in (2, 4):
        cause = f"two test sets cannot be made of {counted(len(files), 'file')}"
        raise InputError(cause, "Give GOLD1 PRED1 GOLD2 PRED2, or two files that each hold both")
    require_one_standard_input(*files, train)
    halves = files[: len(files) // 2], files[len(files) // 2 :]
    first, second = pairs = [
        read_pair(*paths, align=align, scheme=scheme, strict=strict, typed=False, **reading)
        for paths in halves
    ]
    training = None if train is None else read_gold(train, reading)
    # One map applies to both test sets, so it is suggested from both.
    pooled = paired((*first.gold, *second.gold), (*first.predicted, *second.predicted))
    notes = [*first.notes, *second.notes]
    for paths, pair in zip(halves, pairs, strict=True):
        notes += type_notes(
            score(pair.gold, pair.predicted).by_type,
            pooled,
            Path(paths[-1]),
            type_map=reading.get("map"),
            train_types=labels_of(training or ()),
        )
    drop = split_drop(first.gold, first.predicted, second.gold, second.predicted, train=training)
    return replace(drop, notes=(*notes, *drop.notes))
