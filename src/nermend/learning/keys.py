"""Text as 64-bit keys, so that features are named, counted and looked up as arrays.

The key of some words is a polynomial in their own keys. So the key of a feature's name can be put
together from those of its fields, without spelling it. Stored models hold these keys: a change to
any constant here needs a new format version.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from nermend.learning.arrays import Floats, Ints, Keys, Mask, distinct

MODULUS = 2**64
BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(BASE, -1, MODULUS)
_SCOPE = np.uint64(0xD6E8FEB86659FD93)
_FEW = 400
"""So few keys are found sooner by bisection than through a table."""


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


_LAST = np.array([MODULUS - 1], np.uint64)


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
