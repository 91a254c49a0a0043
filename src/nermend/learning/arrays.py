"""Names for the kinds of array, and sums over them by key."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_Key = TypeVar("_Key", bound=Hashable)


def numbered(keys: Iterable[_Key]) -> tuple[Ints, list[_Key]]:
    """A number for each key, and the distinct keys in the order of their numbers."""
    numbers: dict[_Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), dtype=np.intp), list(numbers)


def sums_by_key(keys: Ints, amounts: Floats, wanted: Ints) -> Floats:
    """For each wanted key, the sum of the amounts that have it."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    places = np.searchsorted(distinct, wanted)
    is_there = np.append(distinct, -1)[places] == wanted
    return np.where(is_there, np.bincount(inverse, amounts, len(distinct) + 1)[places], 0.0)
