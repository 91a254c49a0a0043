"""From probabilities to the entities that are output."""

from itertools import groupby

import numpy as np

from nermend.learning.arrays import Floats, Mask
from nermend.repair.table import Candidates

_PARTLY_RIGHT = 0.5


def bar_for(f1: float) -> float:
    """An entity raises expected F1 once its probability is over half of F1."""
    return max(f1, 0.2) / 2


def decode(table: Candidates, beliefs: Floats, partial: Floats, bar: float, margin: float) -> Mask:
    """The likeliest candidates over the ``bar`` that do not overlap. The tagger's get a ``margin``.

    An entity of the tagger's that is probably partly right is never simply dropped: its words get
    the likeliest candidate that there is for them.
    """
    chosen, own = table.own.copy(), table.own
    worth = beliefs + np.where(own, margin, -margin)
    contested = np.zeros(len(table), bool)
    contested[table.sets[(worth > bar) != own]] = True
    rows = np.flatnonzero(contested[table.sets])
    rows = rows[np.lexsort((-worth[rows], table.sets[rows]))]
    chosen[rows] = False
    columns = table.sets, table.starts, table.ends, worth, beliefs, own
    listed = zip(rows.tolist(), *(each[rows].tolist() for each in columns), strict=True)
    for _, members in groupby(listed, lambda each: each[1]):
        group, taken = list(members), set[int]()
        covers: dict[int, float] = {}
        for row, _, start, end, value, belief, _ in group:
            for at in range(start, end):
                covers[at] = covers.get(at, 0.0) + belief
            if value > bar and taken.isdisjoint(range(start, end)):
                chosen[row] = True
                taken.update(range(start, end))
        for old, _, low, high, _, _, is_own in group:
            if is_own and taken.isdisjoint(range(low, high)):
                covered = max(covers[at] for at in range(low, high))
                if covered + (1 - covered) * partial[old] > _PARTLY_RIGHT:
                    row, _, start, end, *_ = next(
                        x
                        for x in group
                        if x[2] < high and low < x[3] and taken.isdisjoint(range(*x[2:4]))
                    )
                    chosen[row] = True
                    taken.update(range(start, end))
    return chosen
