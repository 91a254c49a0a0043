"""From probabilities to the entities that are output."""

from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nermend.learning.arrays import Floats, Mask
from nermend.repair.table import Candidates

_PARTLY_RIGHT = 0.5


class _Row(NamedTuple):
    row: int
    set: int
    start: int
    end: int
    is_worthy: bool
    is_needed: bool

    @property
    def words(self) -> range:
        return range(self.start, self.end)


def bar_for(f1: float) -> float:
    """An entity raises expected F1 once its probability is over half of F1. The bar is a little
    higher, because a candidate is measured against no entity there, and not against its rivals."""
    return max(f1, 0.2) / 2 + 0.05


def decode(table: Candidates, beliefs: Floats, partial: Floats, bar: float, margin: float) -> Mask:
    """The likeliest candidates over the ``bar`` that do not overlap. The tagger's get a ``margin``.

    An entity of the tagger's that is probably partly right is never simply dropped: its words get
    the likeliest candidate that there is for them.
    """
    chosen, own = table.own.copy(), table.own
    if not len(table):
        return chosen
    covered, handicaps = (
        table.covered(beliefs, table.starts, table.ends),
        np.where(own, margin, -margin),
    )
    is_worthy = beliefs / (beliefs + 1 - covered + 1e-9) + handicaps > bar
    is_needed = own & (covered + (1 - covered) * partial > _PARTLY_RIGHT)
    contested = np.zeros(len(table), bool)
    contested[table.sets[is_worthy != own]] = True
    rows = np.flatnonzero(contested[table.sets])
    rows = rows[np.lexsort((-(beliefs + handicaps)[rows], table.sets[rows]))]
    chosen[rows] = False
    columns = rows, *(x[rows] for x in (table.sets, table.starts, table.ends, is_worthy, is_needed))
    for _, members in groupby(map(_Row, *(x.tolist() for x in columns)), attrgetter("set")):
        ranked, taken = list(members), set[int]()
        wanted = (each for each in ranked if each.is_worthy)
        spares = (
            each
            for old in ranked
            if old.is_needed
            for each in ranked
            if each.start < old.end and old.start < each.end and taken.isdisjoint(old.words)
        )
        for each in chain(wanted, spares):
            if taken.isdisjoint(each.words):
                chosen[each.row] = True
                taken.update(each.words)
    return chosen
