"""The kinds of array, and the few ways of building them that several layers need."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]
_Key = TypeVar("_Key", bound=Hashable)
_Number = TypeVar("_Number", bound=np.generic)


def number_values(keys: Iterable[_Key], *firsts: _Key) -> tuple[Ints, list[_Key]]:
    """A number for each key, and the distinct keys in the order of their numbers."""
    numbers: dict[_Key, int] = defaultdict(count(len(firsts)).__next__, zip(firsts, count()))
    return np.fromiter(map(numbers.__getitem__, keys), dtype=np.intp), list(numbers)


def ranges(sizes: Ints) -> tuple[Ints, Ints]:
    """``range(size)`` for each size, end to end: whose each number is, and the number."""
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]


def pad_rows(rows: Ints, keys: Keys, size: int, most: int | None = None) -> Keys:
    """(size, the most in a row): each row's keys, and then zeros. ``rows`` is sorted."""
    ranks = np.arange(len(rows)) - rows.searchsorted(rows)
    if most:
        kept = ranks < most
        rows, keys, ranks = rows[kept], keys[kept], ranks[kept]
    table = np.zeros((size, ranks.max(initial=0) + 1), np.uint64)
    table[rows, ranks] = keys
    return table


def is_first(values: NDArray[Any]) -> Mask:
    """Which values differ from the one before."""
    found = np.ones(len(values), bool)
    found[1:] = values[1:] != values[:-1]
    return found


def distinct(values: NDArray[_Number]) -> NDArray[_Number]:
    """As ``np.unique``, which is several times slower on 64-bit keys."""
    ordered = np.sort(values, axis=None)
    return ordered[is_first(ordered)]


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.intp)


def edges_of(rows: Iterable[Any]) -> Ints:
    """Where each would start, and the last end, if they were joined."""
    return ints(chain([0], map(len, rows))).cumsum()


def expand_ranges(starts: Ints, ends: Ints) -> Ints:
    """Every position of each range, in turn. None is empty."""
    sizes = ends - starts
    steps = np.ones(sizes.sum(), dtype=np.intp)
    steps[np.cumsum(sizes) - sizes] = starts - np.concatenate([[1], ends[:-1]]) + 1
    return np.cumsum(steps, out=steps)
