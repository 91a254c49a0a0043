"""How many candidates a sentence needs, given the gap between its first two."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil

from nermend.core import Sentence
from nermend.scoring.ceiling import best_rank

LONGEST = 30
_EDGES = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)
_COVERED = 0.99
_FEWEST_SENTENCES = 30


@dataclass(frozen=True, slots=True)
class Band:
    """The margins from ``low`` up to the next band's."""

    low: float
    n: int
    sentences: int
    """How many held-out sentences had such a margin."""


def margin_table(pairs: Iterable[tuple[Sentence, Sentence]]) -> tuple[Band, ...]:
    """From gold sentences and their held-out lists: the N that nearly always holds the best."""
    ranks: list[list[int]] = [[] for _ in _EDGES]
    for gold, tagged in pairs:
        if tagged.margin is not None:
            ranks[bisect_right(_EDGES, tagged.margin) - 1].append(best_rank(gold, tagged) + 1)
    bands, n = [], LONGEST
    for low, found in zip(_EDGES, ranks, strict=True):
        if len(found) >= _FEWEST_SENTENCES:
            # Never under 2, so that the list still shows its margin.
            n = max(2, min(n, sorted(found)[ceil(_COVERED * len(found)) - 1]))
        bands.append(Band(low, n, len(found)))
    return tuple(bands)


def shortened(sentence: Sentence, table: Sequence[Band]) -> Sentence:
    band = table[bisect_right([band.low for band in table], sentence.margin or 0.0) - 1]
    return replace(sentence, candidates=sentence.candidates[: band.n])
