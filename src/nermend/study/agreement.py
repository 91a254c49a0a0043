"""How far people agree, when each may tick several labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

Ballot = frozenset[str]


class Agreement(NamedTuple):
    pairs: int
    """Of two people on one item."""
    same: float
    """The share of those who ticked just the same labels."""
    overlapping: float
    alpha: float | None
    """Krippendorff's, with Jaccard's distance. None if every answer is the same."""


def agreement(items: Iterable[Sequence[Ballot]]) -> Agreement | None:
    """From each item's ballots. None unless some item has two."""
    shared = [ballots for ballots in items if len(ballots) > 1]
    if not (pairs := [pair for ballots in shared for pair in combinations(ballots, 2)]):
        return None
    observed = sum(_spread(ballots) for ballots in shared)
    expected = _spread([ballot for ballots in shared for ballot in ballots])
    return Agreement(
        len(pairs),
        sum(a == b for a, b in pairs) / len(pairs),
        sum(not a.isdisjoint(b) for a, b in pairs) / len(pairs),
        1 - observed / expected if expected else None,
    )


def _spread(ballots: Sequence[Ballot]) -> float:
    kinds = combinations(Counter(ballots).items(), 2)
    return sum(m * n * len(a ^ b) / len(a | b) for (a, m), (b, n) in kinds) / (len(ballots) - 1)
