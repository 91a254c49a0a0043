"""Clustering documents by cross-entropy, so that each cluster can be read as one document."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from scipy.sparse import csr_array

from nermend.core.arrays import Floats, Ints, number_values
from nermend.core.documents import Tokens
from nermend.languages import is_mostly_han

_OWN_SHARE = 0.1
"""A document's model is this much its own word counts, and otherwise the background."""
_KEYWORDS, _NEIGHBOURS, _RIVALS = 12, 3, 3
_MOST_KEYWORDS_COMPARED = 400
_BATCH = 20_000


def clusters(
    documents: Sequence[Sequence[Tokens]], *, largest: int = 8, least_gain: float = 0.1
) -> list[int]:
    """A cluster number for each document, counted from 0 in order of first appearance.

    Two documents may join if each one's model lowers the other's cross-entropy, against the
    background, by ``least_gain`` nats a word on average. The closest pairs join first, into
    clusters of at most ``largest`` documents. Only documents that share keywords are compared.
    """
    roots, sizes = list(range(len(documents))), [1] * len(documents)

    def root(index: int) -> int:
        while roots[index] != index:
            index = roots[index]
        return index

    counts = _counts(documents)
    if counts.nnz:
        first, second, gains = _gains(counts)
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > least_gain)]
        for pair in zip(first[order].tolist(), second[order].tolist(), strict=True):
            a, b = sorted(map(root, pair))
            if a != b and sizes[a] + sizes[b] <= largest:
                roots[b] = a
                sizes[a] += sizes[b]
    numbers: dict[int, int] = {}
    return [numbers.setdefault(root(index), len(numbers)) for index in range(len(documents))]


def _counts(documents: Sequence[Sequence[Tokens]]) -> csr_array:
    """(documents, terms). Terms are words, or pairs of characters in Chinese."""
    opening = "".join(token for text in documents[:200] for s in text[:2] for token in s[:50])
    if is_mostly_han(opening):
        texts = ["".join(map("".join, text)) + "\n" for text in documents]
        encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(encoded, np.uint32).astype(np.int64)
        is_han = codes >= 0x3400
        is_han &= (codes < 0xA000) | (codes > 0x1FFFF)
        kept = np.flatnonzero(is_han[:-1] & is_han[1:])
        rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))[kept]
        terms = np.unique(codes[kept] << 21 | codes[kept + 1], return_inverse=True)[1]
    else:
        written, words = number_values(chain.from_iterable(chain.from_iterable(documents)))
        folded: dict[str, int] = defaultdict(count().__next__)
        known = [folded[word.casefold()] if any(map(str.isalpha, word)) else -1 for word in words]
        terms = np.array(known, np.int64)[written]
        lengths = np.array([sum(map(len, text)) for text in documents], np.int64)
        rows = np.repeat(np.arange(len(documents)), lengths)[terms >= 0]
        terms = terms[terms >= 0]
    shape = len(documents), int(terms.max(initial=0)) + 1
    return csr_array((np.ones(len(terms)), (rows, terms)), shape=shape)


def _gains(counts: csr_array) -> tuple[Ints, Ints, Floats]:
    """Likely pairs of documents, and the mean of the two savings in cross-entropy."""
    size, terms = counts.shape[0], counts.indices
    rows = np.repeat(np.arange(size), np.diff(counts.indptr))
    shares = counts.data / counts.sum(axis=1)[rows]
    background = (counts.sum(axis=0) / counts.sum())[terms]
    lifts = np.log1p(_OWN_SHARE / (1 - _OWN_SHARE) * shares / background)
    shared = np.flatnonzero(np.bincount(terms)[terms] > 1)
    rows, terms, shares, lifts = rows[shared], terms[shared], shares[shared], lifts[shared]
    rank = _ranks(rows, shares * lifts**2)
    first, second = _likely_pairs(rows[rank < _KEYWORDS], terms[rank < _KEYWORDS], size)
    # The cut bounds the cost of a pair, however long its documents are.
    kept = rank < _MOST_KEYWORDS_COMPARED
    text, model = (
        csr_array((values[kept], (rows[kept], terms[kept])), shape=counts.shape)
        for values in (shares, lifts)
    )
    gains = np.full(len(first), np.log1p(-_OWN_SHARE))
    for start in range(0, len(first), _BATCH):
        a, b = first[start : start + _BATCH], second[start : start + _BATCH]
        both = (text[a] * model[b]).sum(axis=1) + (text[b] * model[a]).sum(axis=1)
        gains[start : start + _BATCH] += both / 2
    return first, second, gains


def _likely_pairs(rows: Ints, terms: Ints, size: int) -> tuple[Ints, Ints]:
    """Each document with the few earlier ones that share most of its keywords."""
    order = np.lexsort((rows, terms))
    rows, terms = rows[order], terms[order]
    found = [
        (rows[step:] * size + rows[:-step])[terms[step:] == terms[:-step]]
        for step in range(1, _NEIGHBOURS + 1)
    ]
    pairs, votes = np.unique(np.concatenate(found), return_counts=True)
    later, earlier = np.divmod(pairs, size)
    kept = _ranks(later, votes.astype(np.float64)) < _RIVALS
    return earlier[kept], later[kept]


def _ranks(groups: Ints, values: Floats) -> Ints:
    """Each value's place in its group, from the highest. ``groups`` is sorted."""
    ranks = np.empty(len(groups), np.intp)
    ranks[np.lexsort((-values, groups))] = np.arange(len(groups)) - np.searchsorted(groups, groups)
    return ranks
