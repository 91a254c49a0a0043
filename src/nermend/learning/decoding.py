"""The exact N best paths through a lattice of states, for many sentences at once.

One Viterbi pass gives the best score of reaching each state. Every further path is an earlier one
that takes a worse way at one token and the best ways to the left of it, so it costs one more pass
over the tokens and not over all the moves (Lawler 1972; Eppstein 1998).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nermend.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class StateLattice:
    """Sentences laid end to end. A path scores the sum of its states and moves; -inf forbids."""

    lengths: Ints
    """(sentences,), none of them 0."""
    states: Floats
    """(tokens, states), with the scores of starting and ending in the first and last tokens'."""
    moves: Floats
    """(tokens, to, from): into each token but a sentence's first. It may be a broadcast view."""

    @cached_property
    def lasts(self) -> Ints:
        return np.cumsum(self.lengths) - 1

    @cached_property
    def firsts(self) -> Ints:
        return self.lasts - self.lengths + 1

    @cached_property
    def owners(self) -> Ints:
        """The sentence of each token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def is_first(self) -> Mask:
        return np.diff(self.owners, prepend=-1).astype(bool)


@dataclass(frozen=True, slots=True)
class Paths:
    states: NDArray[np.int16]
    """(rank, tokens)."""
    scores: Floats
    """(rank, sentences), best first; -inf where a sentence has no more paths."""


def best_paths(lattice: StateLattice, n: int) -> Paths:
    """Paths that tie come in a fixed order, whatever ``n`` and the other sentences are."""
    search = _Search(lattice, n)
    for rank in range(1, n):
        search.add(rank)
    return Paths(search.paths, search.scores)


def log_totals(lattice: StateLattice) -> Floats:
    """For each sentence, the log of the summed weight of all its paths."""
    return _log_sum(_forward(lattice, _log_sum)[lattice.lasts])


def _forward(lattice: StateLattice, combine: Callable[[Floats], Floats]) -> Floats:
    """(tokens, states): the scores of the paths that end in each state, combined."""
    reached = np.array(lattice.states, dtype=float)
    firsts, lengths = lattice.firsts, lattice.lengths
    for position in range(1, lengths.max()):
        firsts, lengths = firsts[lengths > position], lengths[lengths > position]
        rows = firsts + position
        reached[rows] += combine(lattice.moves[rows] + reached[rows - 1, None, :])
    return reached


def _highest(scores: Floats) -> Floats:
    # Over a short last axis, argmax is several times faster than max.
    return np.take_along_axis(scores, scores.argmax(axis=-1)[..., None], axis=-1)[..., 0]


def _log_sum(scores: Floats) -> Floats:
    top = np.maximum(_highest(scores), -1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.einsum("...s->...", np.exp(scores - top[..., None]))))


class _Search:
    """Paths are read from right to left: the state after a token decides the ways into it."""

    def __init__(self, lattice: StateLattice, n: int) -> None:
        self._lattice, self._reached = lattice, _forward(lattice, _highest)
        tokens, sentences = len(lattice.states), len(lattice.lengths)
        self._rows = np.arange(tokens)
        self._is_last = np.roll(lattice.is_first, -1)
        self.paths = np.zeros((n, tokens), dtype=np.int16)
        self.scores = np.full((n, sentences), -np.inf)
        # For each path and token: what the second-best way there loses, how many ways have been
        # tried, and the score of the path that the next would give.
        self._losses = np.zeros((n, tokens))
        self._tried = np.ones((n, tokens), dtype=np.int16)
        self._offers = np.full((n, tokens), -np.inf)
        self._best_offers = np.full((n, sentences), -np.inf)

        self.scores[0] = _highest(self._reached[lattice.lasts])
        self.paths[0] = -1
        self._follow_best_ways(0, lattice.lasts)
        self._make_offers(0, lattice.lasts + 1)

    def add(self, rank: int) -> None:
        lattice, every = self._lattice, self._rows
        parents = self._best_offers[:rank].argmax(axis=0)
        self.scores[rank] = scores = self._best_offers[parents, np.arange(len(parents))]
        sources = parents[lattice.owners]
        self.paths[rank] = self.paths[sources, every]
        self._losses[rank] = self._losses[sources, every]
        offers = self._offers[sources, every]
        at_best = np.where(offers == scores[lattice.owners], every, -1)
        turns = np.maximum.reduceat(at_best, lattice.firsts)

        live = np.flatnonzero(scores > -np.inf)
        parents, rows, index = parents[live], turns[live], np.arange(len(live))
        ways = np.pad(self._ways(rank, rows), ((0, 0), (0, 1)), constant_values=-np.inf)
        order, tried = np.argsort(-ways, axis=1, kind="stable"), self._tried[parents, rows]
        self.paths[rank, rows] = order[index, tried]
        loss = ways[index, order[:, 0]] - ways[index, order[index, tried + 1]]
        self._offers[parents, rows] = offers[rows] = self.scores[parents, live] - loss
        self._tried[parents, rows] += 1
        self._best_offers[parents, live] = np.maximum.reduceat(offers, lattice.firsts)[live]

        self._follow_best_ways(rank, rows[~lattice.is_first[rows]] - 1)
        self._make_offers(rank, turns)

    def _ways(self, rank: int, rows: Ints) -> Floats:
        """(rows, states): the best score of each state, on the way to this path's next one."""
        is_last = self._is_last[rows]
        after = np.where(is_last, rows, rows + 1)
        onward = self._lattice.moves[after, self.paths[rank, after]]
        return np.asarray(self._reached[rows] + np.where(is_last[:, None], 0.0, onward))

    def _follow_best_ways(self, rank: int, rows: Ints) -> None:
        """Go left from these tokens until the path rejoins the one that it was copied from."""
        while len(rows):
            ways, index = self._ways(rank, rows), np.arange(len(rows))
            states = ways.argmax(axis=1)
            best = np.maximum(ways[index, states], -1e300)
            ways[index, states] = -np.inf
            self._losses[rank, rows] = best - _highest(ways)
            differs = states != self.paths[rank, rows]
            self.paths[rank, rows] = states
            rows = rows[differs & ~self._lattice.is_first[rows]] - 1

    def _make_offers(self, rank: int, turns: Ints) -> None:
        """A path's own variants turn off to the left of where it did, so none is listed twice."""
        owners = self._lattice.owners
        offers = self.scores[rank, owners] - self._losses[rank]
        self._offers[rank] = np.where(self._rows < turns[owners], offers, -np.inf)
        self._best_offers[rank] = np.maximum.reduceat(self._offers[rank], self._lattice.firsts)
