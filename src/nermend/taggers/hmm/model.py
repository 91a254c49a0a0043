"""The HMM's distributions, each a chain of ever smaller contexts.

An entry generates a unit's shape, and then its word. A state and its unit generate the exit, which
is Nymble's end marker and next class in one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nermend.learning.arrays import Floats, Ints
from nermend.learning.backoff import Level
from nermend.learning.decoding import Lattice
from nermend.taggers.hmm.events import START, UNKNOWN, Events, Numbering
from nermend.taggers.hmm.states import Layout


class Chain(NamedTuple):
    caution: float
    levels: tuple[tuple[str, str], ...]
    """The context of each, and whether it counts by entry, state or class, or all together."""


# Stored models hold these levels in this order.
_CHAINS = {
    "shape": Chain(
        8.0,
        (
            *(("last_word", "entry"), ("last_word", "state")),
            *(("last_shape", "entry"), ("last_shape", "state")),
            *(("", "state"), ("", "all")),
        ),
    ),
    "word": Chain(2.0, (("last_word shape", "state"), ("shape", "entry"), ("shape", "class"))),
    "exit": Chain(
        2.0,
        (
            *(("last_word word", "state"), ("word", "state"), ("shape", "state")),
            *(("", "state"), ("", "all")),
        ),
    ),
    "ending": Chain(4.0, (("shape", "class"), ("", "class"), ("", "all"))),
}
_USES = {"known": ("shape", "word", "exit"), "unknown": ("shape", "word", "exit", "ending")}


@dataclass(frozen=True)
class Model:
    """Two sets of counts: one for known words, and one for words that training never saw."""

    layout: Layout
    numbering: Numbering
    counts: Mapping[str, tuple[Ints, Ints]]
    """The keys and counts of each level."""
    starts: Ints
    """How many sentences start in each state."""

    def lattice(self, events: Events, lengths: Ints) -> Lattice:
        layout, size = self.layout, len(events.word)
        entering = np.empty((size, len(layout.entry_states)))
        leaving = np.empty((size, layout.exits, len(layout.tags)))
        for use, rows in (("known", events.word != UNKNOWN), ("unknown", events.word == UNKNOWN)):
            part = events.only(rows)
            emitted = (name for name in _USES[use] if name != "exit")
            chances = (self._chances(use, name, part, getattr(part, name)) for name in emitted)
            entering[rows] = sum(np.log(chance) for chance in chances)
            leaving[rows] = self._leaving(use, part)
        moves = np.roll(leaving.reshape(size, -1), 1, axis=0).take(layout.move_exits, axis=1)
        moves += entering.take(layout.move_entries, axis=1)
        moves[:, ~layout.allowed] = -np.inf
        states, lasts = np.zeros((size, len(layout.tags))), np.cumsum(lengths) - 1
        firsts = lasts - lengths + 1
        starting = np.where(layout.opens, np.log(self.starts + 0.1), -np.inf)
        states[firsts] = starting + entering[firsts][:, layout.first_entries]
        states[lasts] += leaving[lasts, layout.edge]
        return Lattice(lengths, states, moves)

    @cached_property
    def levels(self) -> dict[str, Level]:
        return {
            key: Level(*self.counts[key], self._outcomes(name), self._pool(name, pool).max() + 1)
            for use, names in _USES.items()
            for name in names
            for key, _, pool in _levels(use, name)
        }

    def _leaving(self, use: str, events: Events) -> Floats:
        """(events, exits, states): the log-probability of each exit."""
        exits = self.layout.exits
        context = self._context(events, "last_word word shape")
        _, rows, inverse = np.unique(context, return_index=True, return_inverse=True)
        every = events.only(rows.repeat(exits))
        chances = self._chances(use, "exit", every, np.tile(np.arange(exits), len(rows)))
        return np.log(chances).reshape(len(rows), exits, len(self.layout.tags))[inverse]

    def _chances(self, use: str, name: str, events: Events, outcomes: Ints) -> Floats:
        """(events, entries) or, for exits, (events, states)."""
        chances = np.full((len(outcomes), 1), 1 / self._outcomes(name))
        for key, context, pool in reversed([*_levels(use, name)]):
            contexts, columns = self._context(events, context), self._pool(name, pool)
            caution = _CHAINS[name].caution
            chances = self.levels[key].smoothed(contexts, outcomes, columns, chances, caution)
        return chances

    def _context(self, events: Events, parts: str) -> Ints:
        words, shapes, _ = self.numbering.sizes
        context = np.zeros_like(events.word)
        for part in parts.split():
            context = context * (words if part.endswith("word") else shapes) + getattr(events, part)
        return context

    def _outcomes(self, name: str) -> int:
        sizes = dict(zip(("word", "shape", "ending"), self.numbering.sizes, strict=True))
        return sizes.get(name, self.layout.exits)

    def _pool(self, name: str, pool: str) -> Ints:
        """The level's column for each of the chain's."""
        layout = self.layout
        states = np.arange(len(layout.tags)) if name == "exit" else layout.entry_states
        return {
            "entry": np.arange(len(states)),
            "state": states,
            "class": layout.state_classes[states],
            "all": np.zeros_like(states),
        }[pool]

    def fitted(self, events: Events, entries: Ints, exits: Ints) -> "Model":
        """A model like this one, with the counts of these events."""
        # Each half of the text in turn plays new text: a word that the other lacks is unknown.
        halves = np.zeros((2, self.numbering.sizes[0]), dtype=bool)
        halves[np.arange(len(entries)) * 2 // len(entries), events.word] = True
        halves[:, START] = True
        views = {"known": events, "unknown": events.hiding(~(halves[0] & halves[1]))}
        states, counts = self.layout.entry_states[entries], {}
        for use, view in views.items():
            for name in _USES[use]:
                rows = view.word == UNKNOWN if name == "ending" else slice(None)
                outcomes, columns = (
                    (exits, states) if name == "exit" else (getattr(view, name), entries)
                )
                for key, context, pool in _levels(use, name):
                    pooled = self._pool(name, pool)
                    level = Level.count(
                        self._context(view, context)[rows],
                        outcomes[rows],
                        pooled[columns[rows]],
                        self._outcomes(name),
                        pooled.max() + 1,
                    )
                    counts[key] = level.keys, level.counts
        starts = np.bincount(states[events.last_word == START], minlength=len(self.layout.tags))
        return Model(self.layout, self.numbering, counts, starts)


def _levels(use: str, name: str) -> Iterator[tuple[str, str, str]]:
    for index, (context, pool) in enumerate(_CHAINS[name].levels):
        yield f"{use}.{name}.{index}", context, pool
