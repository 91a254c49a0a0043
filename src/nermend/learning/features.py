"""From named features to sparse matrices."""

from array import array
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.sparse import csr_array


class Vocabulary:
    """Gives each feature a column. New features get one only when asked to ``grow``."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._columns = {name: column for column, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def indicators(self, rows: Iterable[Iterable[str]], *, grow: bool = False) -> csr_array:
        """A matrix that counts the features listed in each row."""
        return self._matrix(rows, None, grow)

    def values(self, rows: Iterable[Mapping[str, float]], *, grow: bool = False) -> csr_array:
        """A matrix of each row's feature values."""
        values = array("d")

        def noting_values() -> Iterable[Iterable[str]]:
            for row in rows:
                values.extend(row.values())
                yield row

        return self._matrix(noting_values(), values, grow)

    def _matrix(
        self, rows: Iterable[Iterable[str]], values: "array[float] | None", grow: bool
    ) -> csr_array:
        known = self._columns
        columns, ends, unknown = array("i"), array("i", [0]), len(known)
        for row in rows:
            if grow:
                columns.extend([known.setdefault(name, len(known)) for name in row])
            else:
                columns.extend([known.get(name, unknown) for name in row])
            ends.append(len(columns))
        data = np.ones(len(columns)) if values is None else np.asarray(values)
        # Unknown features were gathered in one spare column.
        matrix = csr_array((data, columns, ends), shape=(len(ends) - 1, len(known) + 1))
        matrix.resize(len(ends) - 1, len(known))
        matrix.sum_duplicates()
        return matrix
