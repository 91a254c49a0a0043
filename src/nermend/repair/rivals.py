"""The proposals that a stage must weigh, as columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from nermend.extraction.stretches import Stretches
from nermend.extraction.structure import VIEWS
from nermend.learning.arrays import Floats, Ints
from nermend.repair.proposals import Proposal

CEILING = 8.0
"""Log-odds are clipped here, so that one overconfident opinion cannot outvote the rest."""
_T = TypeVar("_T")


class Rivals:
    def __init__(self, proposals: Sequence[Proposal], indices: Ints, homes: Ints) -> None:
        self.indices = indices
        """The place of each among all the proposals."""
        self.names = names = [proposals[index] for index in indices.tolist()]
        self.homes: Ints = homes[indices]
        """The dispute of each."""
        self.labels = [name.span.label for name in names]
        self.hows = [name.how for name in names]
        self.known = [name.familiarity for name in names]
        self.sides = ["own" if how == "own" else "rival" for how in self.hows]

    def __len__(self) -> int:
        return len(self.names)

    def found(self, find: Callable[[Proposal], Iterable[_T]]) -> Iterator[tuple[int, _T]]:
        """Each row with each thing found for it. Neighbours that differ only in type ask once."""
        extent, things = None, list[_T]()
        for row, name in enumerate(self.names):
            if extent != (extent := (name.place.index, name.span.start, name.span.end)):
                things = list(find(name))
            for thing in things:
                yield row, thing

    @cached_property
    def stretches(self) -> Stretches:
        starts, ends = [n.span.start for n in self.names], [n.span.end for n in self.names]
        return Stretches([name.place.parse for name in self.names], starts, ends)

    @cached_property
    def type_chances(self) -> dict[str, Floats]:
        chances = np.array([name.type_chances for name in self.names]).reshape(-1, len(VIEWS))
        return dict(zip(VIEWS, chances.T, strict=True))
