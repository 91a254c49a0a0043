"""Reading the files that are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from nermend.comparison.drop import Drop, split_drop
from nermend.comparison.job import check_choices, compare
from nermend.comparison.result import Comparison
from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.outputs import StrPath
from nermend.formats import Reading, Scheme, read
from nermend.scoring import Align, read_pair
from nermend.scoring.several import named, read_pairs
from nermend.scoring.sides import require_one_standard_input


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
    pairs = read_pairs(gold, predictions, align=align, scheme=scheme, strict=strict, **reading)
    result = compare(
        next(iter(pairs.values())).gold,
        {name: pair.predicted for name, pair in pairs.items()},
        train=None if train is None else read(train, **reading),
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
    first, second = (
        read_pair(*paths, align=align, scheme=scheme, strict=strict, **reading)
        for paths in (files[: len(files) // 2], files[len(files) // 2 :])
    )
    training = None if train is None else read(train, **reading)
    drop = split_drop(first.gold, first.predicted, second.gold, second.predicted, train=training)
    return replace(drop, notes=(*first.notes, *second.notes, *drop.notes))
