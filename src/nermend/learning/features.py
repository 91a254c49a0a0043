"""Features of many rows, named by 64-bit keys, as sparse matrices and as linear scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array, hstack, vstack

from nermend.core.arrays import Floats, Ints, Keys, Mask, distinct, ranges
from nermend.core.documents import batch_up

MODULUS = 2**64
BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(BASE, -1, MODULUS)
_SCOPE = np.uint64(0xD6E8FEB86659FD93)
_FEW = 400
"""So few keys are found sooner by bisection than through a table."""
_LAST = np.array([MODULUS - 1], np.uint64)

Field = NDArray[Any]
"""Keys, truth values or small numbers, one for each row. In a table of keys with several for each
row, 0 stands for none."""
_BATCH = 200_000
_NO_KEYS = np.zeros(0, np.uint64)
_NO_ENTRIES = np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.int32)


@lru_cache(maxsize=2**17)
def hash_word(word: str) -> int:
    """Never 0, which stands for nothing."""
    digest = blake2b(word.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little") or 1


@lru_cache(maxsize=2**16)
def hash_text(text: str) -> int:
    """The key of words that spaces part."""
    key = 0
    for word in reversed(text.split(" ")):
        key = key * BASE + hash_word(word)
    return key % MODULUS


def hash_letters(text: str) -> tuple[int, int]:
    """A key that is a polynomial in the characters, and the factor for whatever follows them."""
    key, factor = 0, 1
    for character in text:
        factor = factor * BASE % MODULUS
        key += ord(character) * factor
    return key % MODULUS, factor


def hash_words(words: Iterable[str]) -> Keys:
    return np.fromiter(map(hash_word, words), np.uint64)


def hash_texts(texts: Iterable[str]) -> Keys:
    return np.fromiter(map(hash_text, texts), np.uint64)


def prefixed(word: str, keys: Keys) -> Keys:
    """The keys of the same texts after a word and a space."""
    return keys * np.uint64(BASE) + np.uint64(hash_word(word))


def scoped(keys: Keys, scopes: Ints) -> Keys:
    """Keys that match only within a numbered scope, such as a document."""
    return (keys + scopes.astype(np.uint64) + np.uint64(1)) * _SCOPE


def powers(size: int, base: int = BASE) -> Keys:
    found = np.full(size + 1, base, np.uint64)
    found[0] = 1
    return found.cumprod()


class Runs:
    """The key of any run of a sequence, from its running sum."""

    def __init__(self, keys: Keys, offsets: Ints | None = None) -> None:
        """``offsets`` counts the letters before each item, for keys from ``hash_letters``."""
        offsets = np.arange(len(keys) + 1) if offsets is None else offsets
        size = 1 << int(offsets[-1]).bit_length()
        forward, backward = _power_tables(max(size, 1024))
        self._sums = np.zeros(len(keys) + 1, np.uint64)
        (keys * forward[offsets[:-1]]).cumsum(out=self._sums[1:])
        self._backward = backward[offsets]

    def __call__(self, starts: Ints, ends: Ints) -> Keys:
        return (self._sums[ends] - self._sums[starts]) * self._backward[starts]


@lru_cache(maxsize=4)
def _power_tables(size: int) -> tuple[Keys, Keys]:
    return powers(size), powers(size, _INVERSE)


class KeyIndex:
    """Numbers some keys in their sorted order."""

    def __init__(self, keys: Keys) -> None:
        """``keys`` are sorted and distinct."""
        self.keys = keys
        self._closed = np.concatenate([keys, _LAST])
        self._buckets: np.ndarray | None = None

    @classmethod
    def of(cls, keys: Keys) -> "KeyIndex":
        return cls(distinct(keys))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> Ints:
        """The number of each key, or ``len(self)`` for one that is not here."""
        flat = keys.ravel()
        if len(flat) <= max(_FEW, len(self.keys) // 64) and self._buckets is None:
            places = self.keys.searchsorted(flat)
        else:
            places = self._guess(flat)
            late = np.flatnonzero(self._closed.take(places) < flat)
            places[late] += 1
            late = late[self._closed.take(places[late]) < flat[late]]
            places[late] = self.keys.searchsorted(flat[late])
        places[self._closed.take(places) != flat] = len(self.keys)
        return places.reshape(keys.shape)

    def _guess(self, keys: Keys) -> Ints:
        """The first key with the same leading bits. Keys are uniform, so few share theirs."""
        bits = len(self.keys).bit_length() + 1
        shift = np.uint64(64 - bits)
        if self._buckets is None:
            sizes = np.bincount((self.keys >> shift).view(np.intp), minlength=1 << bits)
            self._buckets = (sizes.cumsum() - sizes).astype(np.int32)
        return self._buckets.take((keys >> shift).view(np.intp)).astype(np.intp)


def sums_by_key(keys: Keys, amounts: Iterable[Floats | Mask], wanted: Keys) -> Floats:
    """For each kind of amount and each wanted key, the sum of the amounts that have that key.

    ``keys`` may have rows, and each amount then counts in all of them.
    """
    index = KeyIndex.of(wanted)
    given = index.find(keys)
    found = np.nonzero(given < len(index))
    numbers = given[found]
    sums = [np.bincount(numbers, each[found[-1]], len(index)) for each in amounts]
    return np.array(sums, dtype=float)[:, index.find(wanted)]


NUMBERS = hash_words(map(str, range(64)))
_TRUTHS = hash_words(("False", "True"))


class FeatureKind(IntEnum):
    """What a feature owes to the labelled text."""

    DELEXICALISED = 0
    """Nothing: it holds in any domain."""
    LEARNT = 1
    """Its value comes from that text's words."""
    WORDS = 2
    """It names a word."""
    OPINION = 3
    """It is another reader's opinion, whose worth only the labels can show, in any domain."""


class Templates(NamedTuple):
    texts: tuple[str, ...]
    fields: tuple[str, ...]
    constants: Keys  # (templates, 1)
    factors: Keys  # (templates, fields)
    scales: Floats | None  # (templates, 1)
    kinds: NDArray[np.int8]


class Block(NamedTuple):
    keys: Keys  # (templates, rows)
    rows: Ints
    values: ArrayLike
    kinds: NDArray[np.int8]
    part: int
    origin: tuple[Templates, Keys] | Sequence[str]
    """What its names can be spelt from."""


class Features:
    """Collects the features of ``size`` rows, a group at a time.

    A name is a template such as ``before {word} {label}``, whose fields are whole words. Only the
    last may stand for several. ``|`` parts templates, and ``*0.5`` after one scales its value.
    """

    def __init__(
        self, size: int, fields: Mapping[str, Field] = {}, learnt: frozenset[str] = frozenset()
    ) -> None:
        """Any template may use ``fields``. One that uses those in ``learnt`` is of that kind."""
        self.size, self.blocks = size, list[Block]()
        self.part = 0
        """Whose features are being added. ``scores`` keeps the parts apart."""
        self._fields, self._learnt, self._rows = fields, learnt, np.arange(size)

    def add(
        self,
        names: str,
        value: ArrayLike | Mapping[str, ArrayLike] = 1.0,
        /,
        *,
        rows: Ints | None = None,
        kind: FeatureKind = FeatureKind.DELEXICALISED,
        **fields: Field,
    ) -> None:
        """With ``rows``, the value and ``fields`` are those rows' alone.

        Several values, by name, each go under every template, with that name for ``{name}``.
        """
        if not (self.size if rows is None else len(rows)):
            return
        values = value if isinstance(value, dict) else None
        templates = _compile(names, tuple(values or ()), kind, self._learnt)
        own: Ints | None = None
        for name, field in fields.items():
            if field.ndim == 2:
                own, at = field.nonzero()
                fields = {k: field[own, at] if k == name else v[own] for k, v in fields.items()}
                rows = own if rows is None else rows[own]
                break
        columns = np.empty((len(templates.fields), self.size if rows is None else len(rows)), "u8")
        for at_, name in enumerate(templates.fields):
            if (column := fields.get(name)) is None:
                column = self._fields[name] if rows is None else self._fields[name][rows]
            if (code := column.dtype.kind) != "u":
                column = (_TRUTHS if code == "b" else NUMBERS).take(column)
            columns[at_] = column
        amounts: Any = value
        if values:
            amounts = np.array(list(values.values())).repeat(len(templates.texts) // len(values), 0)
        if own is not None and np.ndim(amounts):
            amounts = amounts[..., own]
        if templates.scales is not None:
            amounts = amounts * templates.scales
        keys = templates.factors @ columns + templates.constants
        rows = self._rows if rows is None else rows
        self.blocks.append(
            Block(keys, rows, amounts, templates.kinds, self.part, (templates, columns))
        )

    def add_named(
        self,
        found: Sequence[tuple[int, str, float]],
        kind: FeatureKind = FeatureKind.DELEXICALISED,
    ) -> None:
        """Each is a row, a feature's whole name, and its value."""
        if found:
            rows, names, values = zip(*found, strict=True)
            arrays = hash_texts(names)[None], np.array(rows), np.array(values)
            self.blocks.append(Block(*arrays, np.array([kind], np.int8), self.part, names))

    def add_listed(
        self,
        lists: Sequence[Sequence[str]],
        which: Ints,
        kind: FeatureKind = FeatureKind.DELEXICALISED,
    ) -> None:
        """Each row has the features that one of the lists names."""
        sizes, names = np.array(list(map(len, lists)), np.intp), [*chain(*lists)]
        rows, steps = ranges(sizes[which])
        keys = hash_texts(names)[None, (sizes.cumsum() - sizes)[which[rows]] + steps]
        self.blocks.append(Block(keys, rows, 1.0, np.array([kind], np.int8), self.part, names))

    def scores(self, weights: "Weights", parts: int = 1) -> NDArray[np.float32]:
        """(parts, rows, the columns of the weights)."""
        table, shape = weights.padded, (parts * self.size, len(weights.padded))
        total = np.zeros((shape[0], table.shape[1]), np.float32)
        for keys, rows, values in self._entries(by_part=parts > 1):
            total += coo_array((values, (rows, weights.index.find(keys))), shape) @ table
        return total.reshape(parts, self.size, table.shape[1])

    def matrix(self, *, by_part: bool = False) -> "Matrix":
        """``by_part`` gives each feature's part in place of its kind."""
        index = KeyIndex.of(np.concatenate([_NO_KEYS, *(b.keys.ravel() for b in self.blocks)]))
        kinds, entries = np.zeros(len(index), np.int8), [_NO_ENTRIES]
        for block in self.blocks:
            if block.part if by_part else block.kinds.any():
                kinds[index.find(block.keys)] = block.part if by_part else block.kinds[:, None]
        for keys, rows, values in self._entries(by_part=False):
            at = np.flatnonzero(values)
            entries.append((values[at], rows[at], index.find(keys[at]).astype(np.int32)))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        shape = self.size, len(index)
        return Matrix(index.keys, kinds, csr_array((values, (rows, columns)), shape))

    def _entries(self, *, by_part: bool) -> Iterator[tuple[Keys, Any, Any]]:
        for blocks in batch_up(self.blocks, lambda block: block.keys.size, _BATCH):
            keys = np.concatenate([block.keys for block in blocks], axis=None)
            rows, values = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32)
            start = 0
            for block in blocks:
                shape, end = block.keys.shape, start + block.keys.size
                shift = block.part * self.size if by_part else 0
                rows[start:end].reshape(shape)[:] = block.rows + shift if shift else block.rows
                values[start:end].reshape(shape)[:] = block.values
                start = end
            yield keys, rows, values


@lru_cache(maxsize=1024)
def _compile(
    names: str, values: tuple[str, ...], kind: FeatureKind, learnt: frozenset[str]
) -> Templates:
    written = [
        each.replace("{name}", name) for name in values or ("",) for each in names.split("|")
    ]
    texts, _, scales = zip(*(each.partition("*") for each in written), strict=True)
    fields = tuple(dict.fromkeys(w[1:-1] for t in texts for w in t.split(" ") if w[:1] == "{"))
    table = [[0] * (1 + len(fields)) for _ in texts]
    for row, text in zip(table, texts, strict=True):
        for at, word in enumerate(text.split(" ")):
            column, key = (1 + fields.index(word[1:-1]), 1) if word[:1] == "{" else (0, None)
            row[column] = (row[column] + BASE**at * (key or hash_word(word))) % MODULUS
    keys = np.array(table, np.uint64)
    kinds = [kind or any(f"{{{name}}}" in text for name in learnt) for text in texts]
    factors = np.array([[float(each or 1)] for each in scales]) if any(scales) else None
    return Templates(texts, fields, keys[:, :1], keys[:, 1:].copy(), factors, np.int8(kinds))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Weights:
    """Linear models over the same features: a row for each key, and a column for each model."""

    keys: Keys
    values: NDArray[np.float32]

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.keys.shape != (len(self.values),):
            raise ValueError("the weights do not fit their features")
        if self.keys.dtype != np.uint64 or (self.keys[1:] <= self.keys[:-1]).any():
            raise ValueError("the features are not in order")

    @classmethod
    def of(cls, parts: Iterable[tuple[Keys, int, NDArray[Any]]], width: int) -> "Weights":
        """The sum of some weights. Each part is keys, a first column, and the values from there."""
        listed = list(parts)
        index = KeyIndex.of(np.concatenate([_NO_KEYS, *(keys for keys, _, _ in listed)]))
        values = np.zeros((len(index), width), np.float32)
        for keys, column, part in listed:
            block = part[:, None] if part.ndim == 1 else part
            values[index.find(keys), column : column + block.shape[1]] += block
        used = values.any(axis=1)
        return cls(index.keys[used], values[used])

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def padded(self) -> NDArray[np.float32]:
        """With a last row for the features that have no weights."""
        table = np.pad(self.values, ((0, 1), (0, 0)))
        object.__setattr__(self, "values", table[:-1])  # so that they are held once
        return table


@dataclass(frozen=True)
class Matrix:
    """Features as training needs them: a column for each key, in the order of the keys or not."""

    keys: Keys
    kinds: NDArray[np.int8]
    values: csr_array

    @classmethod
    def stacked(cls, matrices: Sequence["Matrix"]) -> "Matrix":
        """The rows of each in turn, over all their features."""
        index = KeyIndex.of(np.concatenate([each.keys for each in matrices]))
        kinds, parts = np.zeros(len(index), np.int8), []
        for each in matrices:
            columns, old = index.find(each.keys).astype(np.int32), each.values
            kinds[columns] = each.kinds
            shape = old.shape[0], len(index)
            parts.append(csr_array((old.data, columns[old.indices], old.indptr), shape))
        return cls(index.keys, kinds, vstack(parts, format="csr"))

    def beside(self, other: "Matrix") -> "Matrix":
        """The same rows with more features, none of which it has yet."""
        keys = np.concatenate([self.keys, other.keys])
        kinds = np.concatenate([self.kinds, other.kinds])
        return Matrix(keys, kinds, hstack([self.values, other.values], format="csr"))

    def take(self, rows: Ints | Mask) -> "Matrix":
        return Matrix(self.keys, self.kinds, self.values[rows])

    def keep(self, columns: Mask) -> "Matrix":
        return Matrix(self.keys[columns], self.kinds[columns], self.values[:, columns])

    def counts(self) -> Ints:
        """How many rows have each feature."""
        return np.bincount(self.values.indices, minlength=len(self.keys))

    def scores(self, weights: Weights) -> Floats:
        return np.asarray(self.values @ weights.padded[weights.index.find(self.keys)], dtype=float)
