"""From named features to sparse matrices."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count, repeat, starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from nermend.core.accents import compose_keys
from nermend.learning.arrays import Floats, Ints, numbered

Column = Sequence[Any] | NDArray[Any]
"""A hashable value for each row."""


class Vocabulary:
    """Gives each feature a column. New features get one only when asked to ``grow``."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._columns = dict(zip(names, count(), strict=False))
        self._composed = compose_keys(self._columns)  # a stored name may be decomposed

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def columns(self, names: Iterable[str], *, grow: bool) -> Ints:
        """-1 for a feature that has none."""
        known = self._columns
        if grow:
            return np.array([known.setdefault(name, len(known)) for name in names], dtype=np.intp)
        table = ChainMap(known, self._composed) if self._composed else known
        return np.fromiter(map(table.get, names, repeat(-1)), dtype=np.intp)

    def indicators(self, rows: Iterable[Iterable[str]], *, grow: bool = False) -> csr_array:
        """A matrix that counts the features listed in each row."""
        listed = list(map(tuple, rows))
        sheet = Sheet(len(listed), self, grow=grow)
        sheet.mark(tuple, listed)
        return sheet.matrix()


class Sheet:
    """The features of many rows, added a group at a time.

    A group's names depend on a few columns, and are spelt once for each distinct set of their
    values. That is several times faster than describing each row.
    """

    def __init__(self, size: int, vocabulary: Vocabulary, *, grow: bool = False) -> None:
        self._size, self._vocabulary, self._grow = size, vocabulary, grow
        # The matrix is a product: rows use groups, and groups hold features.
        self._uses: list[tuple[Ints, Ints, Floats]] = []
        self._holds: list[tuple[Ints, Ints, Floats]] = []
        self._groups = 0

    def mark(
        self,
        names: str | Callable[..., Iterable[str]],
        *columns: Column,
        rows: Ints | None = None,
        value: ArrayLike = 1.0,
    ) -> None:
        """Add features named by format strings, parted by |, or by a function of the columns.

        With ``rows``, the columns hold values for those rows alone.
        """
        if isinstance(names, str):
            self.measure(
                {"": value}, *columns, names=dict.fromkeys(names.split("|"), 1.0), rows=rows
            )
            return
        codes, keys = _distinct(columns, self._size if rows is None else len(rows))
        lists = list(map(list, starmap(names, keys)))
        owners = np.repeat(np.arange(len(keys)), list(map(len, lists)))
        self._hold(owners, chain.from_iterable(lists), 1.0)
        self._use(rows, codes, value, len(keys))

    def measure(
        self,
        values: Mapping[str, ArrayLike],
        *columns: Column,
        names: Mapping[str, float] = {"{name}": 1.0},
        rows: Ints | None = None,
    ) -> None:
        """Add each of ``values`` under every format string in ``names``, times its scale."""
        codes, keys = _distinct(columns, self._size if rows is None else len(rows))
        for name, value in values.items():
            for template, scale in names.items():
                spelt = starmap(template.replace("{name}", name).format, keys)
                self._hold(np.arange(len(keys)), spelt, scale)
            self._use(rows, codes, value, len(keys))

    def matrix(self) -> csr_array:
        shapes = (self._size, self._groups), (self._groups, len(self._vocabulary))
        uses, holds = map(_sparse, (self._uses, self._holds), shapes)
        return csr_array(uses @ holds)

    def _hold(self, groups: Ints, names: Iterable[str], scale: float) -> None:
        columns = self._vocabulary.columns(names, grow=self._grow)
        known = np.flatnonzero(columns >= 0)
        self._holds.append(
            (self._groups + groups[known], columns[known], np.full(len(known), scale))
        )

    def _use(self, rows: Ints | None, codes: Ints, value: ArrayLike, groups: int) -> None:
        values = np.broadcast_to(np.asarray(value, dtype=float), codes.shape)
        rows = np.arange(self._size) if rows is None else rows
        self._uses.append((rows, self._groups + codes, values))
        self._groups += groups


def _distinct(columns: Sequence[Column], size: int) -> tuple[Ints, list[tuple[Any, ...]]]:
    lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
    if len(lists) == 1:
        codes, keys = numbered(lists[0])
        return codes, list(zip(keys))
    return numbered(zip(*lists, strict=True)) if lists else (np.zeros(size, dtype=np.intp), [()])


def _sparse(parts: Sequence[tuple[Ints, Ints, Floats]], shape: tuple[int, int]) -> csr_array:
    if not parts:
        return csr_array(shape)
    rows, columns, values = zip(*parts, strict=True)
    places = (np.concatenate(each, dtype=np.int32) for each in (rows, columns))
    return csr_array((np.concatenate(values), tuple(places)), shape=shape)
