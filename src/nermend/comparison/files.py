"""Comparing prediction files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from nermend.comparison.job import check_choices, compare
from nermend.comparison.result import Comparison
from nermend.core.outputs import StrPath
from nermend.formats import Reading, Scheme, read
from nermend.scoring import Align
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
