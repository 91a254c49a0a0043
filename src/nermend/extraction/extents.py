"""Entities as columns, and other boundaries that they might have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nermend.core import Span
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.extraction.tokens import NAMELIKE, SINGLE, TokenTable
from nermend.learning.arrays import Ints, Mask, distinct, ranges
from nermend.learning.keys import hash_words

_REACH_IN_WORDS, _REACH_IN_CHARACTERS = 2, 4
_REACH_TO_SUFFIX, _MOST_SUFFIXES = 12, 3
_SUFFIXES = hash_words(
    f"{kind}_word{plus}" for kind in ("organisation", "place") for plus in ("", "+")
)
_STEPS = np.arange(1, _REACH_IN_CHARACTERS + 1)
_MOVES = np.array(
    [
        *((-step, 0, step) for step in _STEPS),
        *((0, step, step) for step in _STEPS),
        *(
            (left, right, 0)
            for left in (-1, 0, 1)
            for right in (-1, 0, 1)
            if bool(left) == bool(right)
        ),
    ]
).T
"""How far each move takes the start and the end, and the reach that it needs."""


class Entities(NamedTuple):
    """Each covers the positions of a ``TokenTable`` from its start up to its end."""

    starts: Ints
    ends: Ints
    labels: Ints

    @classmethod
    def of(
        cls, text: TokenTable, spans: Iterable[Sequence[Span]], numbers: Mapping[str, int]
    ) -> "Entities":
        """``spans`` are those of each sentence."""
        rows = [
            (first + span.start, first + span.end, numbers[span.label])
            for first, each in zip(text.starts.tolist(), spans, strict=True)
            for span in each
        ]
        return cls(*np.array(rows, np.intp).reshape(-1, 3).T)

    def take(self, rows: Ints | Mask) -> "Entities":
        return Entities(self.starts[rows], self.ends[rows], self.labels[rows])

    def cover(self, size: int) -> Ints:
        """The entity that each position is part of, or -1. They do not overlap."""
        cover = np.full(size, -1)
        owners, steps = ranges(self.ends - self.starts)
        cover[self.starts[owners] + steps] = owners
        return cover

    def overlapped(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """For each stretch, the range of the entities that it meets. They are in order."""
        return self.ends.searchsorted(starts, "right"), self.starts.searchsorted(ends)

    def meet(self, starts: Ints, ends: Ints) -> Mask:
        low, high = self.overlapped(starts, ends)
        return low < high

    def exactly(self, starts: Ints, ends: Ints) -> Ints:
        """The entity that has each stretch's very boundaries, or -1."""
        if not len(self.starts):
            return np.full(len(starts), -1)
        at = np.minimum(self.starts.searchsorted(starts), len(self.starts) - 1)
        return np.where((self.starts[at] == starts) & (self.ends[at] == ends), at, -1)

    def label_of(self, rows: Ints) -> Ints:
        """-1 for the row -1."""
        return np.concatenate([self.labels, [-1]])[rows]


def distinct_extents(text: TokenTable, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    return np.divmod(distinct(starts * text.size + ends), text.size)


def touching(entities: Entities) -> tuple[Ints, Ints]:
    """The runs of several entities that touch, which may be the pieces of one."""
    touches = np.zeros(len(entities.starts) + 1, bool)
    touches[1:-1] = entities.ends[:-1] == entities.starts[1:]
    return entities.starts[touches[1:] & ~touches[:-1]], entities.ends[touches[:-1] & ~touches[1:]]


def resized(text: TokenTable, entities: Entities) -> tuple[Ints, Ints]:
    """Each entity as it is, and cut, stretched, shifted or joined to the next. Some repeat."""
    singles = np.bincount(text.sentence_of, text.has(SINGLE), len(text.sentences))
    reaches = np.where(singles > 0.9 * text.lengths, _REACH_IN_CHARACTERS, _REACH_IN_WORDS)
    first, last = map(np.concatenate, zip(entities[:2], touching(entities), strict=True))
    reach, count = reaches[text.sentence_of[first]], len(entities.starts)
    moved, moves = np.nonzero(_MOVES[2] <= reach[:, None])
    cut, steps = ranges(last - first - 1)
    near = np.flatnonzero(entities.starts[1:] - entities.ends[:-1] <= reach[: max(0, count - 1)])
    owners = np.concatenate([moved, cut, cut, near])
    middles = first[cut] + steps + 1
    starts = np.concatenate([first[moved] + _MOVES[0, moves], first[cut], middles, first[near]])
    ends = np.concatenate([last[moved] + _MOVES[1, moves], middles, last[cut], last[near + 1]])
    first, last = first[owners], last[owners]
    low, high = text.limits[:, first]
    fits = (low <= starts) & (ends <= high) & (np.maximum(starts, first) < np.minimum(ends, last))
    fits &= ends - starts <= MAX_NAME_TOKENS
    return starts[fits], ends[fits]


def to_suffixes(text: TokenTable, entities: Entities) -> tuple[Ints, Ints]:
    """Each entity, stretched to the next few organisation and place suffixes."""
    stops = np.flatnonzero(~text.has(NAMELIKE))
    limits = np.minimum(stops[stops.searchsorted(entities.ends)], entities.starts + MAX_NAME_TOKENS)
    owners, steps = ranges(np.minimum(np.maximum(limits - entities.ends, 0), _REACH_TO_SUFFIX))
    at = entities.ends[owners] + steps
    found = (text.classes[1][at, :, None] == _SUFFIXES).any(axis=(1, 2))
    owners, at = owners[found], at[found]
    kept = np.arange(len(at)) - owners.searchsorted(owners) < _MOST_SUFFIXES
    return entities.starts[owners[kept]], at[kept] + 1
