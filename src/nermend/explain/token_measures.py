"""Agarwal et al.'s measures by token: confusion, crossed accuracy, and gates or attention."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from nermend.core import Document, Progress, sentences_of, silent
from nermend.core.counts import ratio
from nermend.core.documents import pair_sentences
from nermend.taggers import Tagger

OUTSIDE_LABEL = "O"


class Crossed(NamedTuple):
    """A second system's accuracy on tokens that a first had right, and on ones it had wrong."""

    where_right: float
    where_wrong: float


def token_confusion(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> Counter[tuple[str, str]]:
    """Tokens by their gold and predicted type, with "O" for no entity."""
    return Counter(zip(*_token_labels(gold, predicted), strict=True))


def crossed(
    gold: Sequence[Document],
    first: Sequence[Document],
    second: Sequence[Document],
    *,
    size: int | None = 200,
    seed: int = 0,
) -> Crossed:
    """On two seeded samples of the tokens that the gold or ``first`` has in entities."""
    groups: dict[bool, list[bool]] = {True: [], False: []}
    for truth, one, other in zip(*_token_labels(gold, first, second), strict=True):
        if not truth == one == OUTSIDE_LABEL:
            groups[one == truth].append(other == truth)
    rng = Random(seed)
    samples = (rng.sample(each, min(len(each), size or len(each))) for each in groups.values())
    return Crossed(*(ratio(sum(sample), len(sample)) for sample in samples))


def mean_gauges(
    tagger: Tagger,
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    progress: Progress = silent,
) -> dict[str, dict[str, float]]:
    """A tagger's mean gates or attention, for tokens in and outside entities, right and wrong."""
    wanted, given = map(np.array, _token_labels(gold, predicted))
    texts = [sentence.tokens for sentence in sentences_of(gold) if sentence.tokens]
    gauges = tagger.gauges(texts, lambda done: progress("Looking inside", done, len(texts)))
    groups = {
        f"{place}, {outcome}": ((wanted != OUTSIDE_LABEL) == is_name)
        & ((wanted == given) == is_right)
        for place, is_name in (("name", True), ("no name", False))
        for outcome, is_right in (("right", True), ("wrong", False))
    }
    return {
        name: {
            group: float(values[rows].mean())
            for group, members in groups.items()
            if (rows := members & ~np.isnan(values)).any()
        }
        for name, parts in gauges.items()
        for values in [np.concatenate(parts)]
    }


def _token_labels(gold: Sequence[Document], *others: Sequence[Document]) -> list[list[str]]:
    """Each tagging's type for every token."""
    taggings = ([guess for _, guess in pair_sentences(gold, each)] for each in (gold, *others))
    covers = (chain.from_iterable(s.cover() for s in sentences) for sentences in taggings)
    return [[span.label if span else OUTSIDE_LABEL for span in cover] for cover in covers]
