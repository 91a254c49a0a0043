"""The HMM's states, and the ways into and out of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from nermend.core import Span
from nermend.formats.schemes import OUTSIDE, Tag
from nermend.learning.arrays import Ints


class Layout:
    """A state is a class (0 for no name) and a position in a run of that class.

    An entry is a state with the class before it, or ``edge`` at the start of a sentence. An exit
    is what follows a unit: a new run of some class, ``edge``, or ``stay`` in the same run.
    """

    def __init__(self, labels: Sequence[str], positions: int) -> None:
        self.labels, self.positions = tuple(labels), positions
        self._classes = {label: index for index, label in enumerate(labels, start=1)}
        self.edge = len(labels) + 1
        self.stay, self.exits = self.edge + 1, self.edge + 2
        states = [(kind, at) for kind in range(self.edge) for at in range(self._last(kind) + 1)]
        self._states = {state: index for index, state in enumerate(states)}
        self.tags = [
            Tag("BI"[at > 0], labels[kind - 1]) if kind else OUTSIDE for kind, at in states
        ]
        self.state_classes: Ints = np.array([kind for kind, _ in states])
        self.opens = np.array([at == 0 for _, at in states])

        entries = [
            (state, before)
            for (kind, at), state in self._states.items()
            for before in ([kind] if at else range(self.edge + 1))
        ]
        self._entries = {entry: index for index, entry in enumerate(entries)}
        self.entry_states: Ints = np.array([state for state, _ in entries])
        self.first_entries: Ints = np.array(
            [self._entries.get((state, self.edge), 0) for state in range(len(states))]
        )

        # For each move, as (to, from): whether it exists, its entry, and its exit and old state.
        self.allowed = np.zeros((len(states), len(states)), dtype=bool)
        self.move_entries: Ints = np.zeros(self.allowed.shape, dtype=np.intp)
        self.move_exits: Ints = np.zeros(self.allowed.shape, dtype=np.intp)
        for (kind, at), old in self._states.items():
            onward = {other: self._states[other, 0] for other in range(self.edge) if other or kind}
            onward[self.stay] = self._states[kind, min(at + 1, self._last(kind))]
            for way, new in onward.items():
                self.allowed[new, old] = True
                self.move_entries[new, old] = self._entries[new, kind]
                self.move_exits[new, old] = way * len(states) + old

    def path(self, cover: Sequence[Span | None]) -> Iterator[tuple[int, int]]:
        """The entry and exit of each unit, given the name that each is part of."""
        kinds = [self._classes[span.label] if span else 0 for span in cover] + [self.edge]
        before, at = self.edge, 0
        for index, span in enumerate(cover):
            kind, stays = kinds[index], index + 1 < len(cover) and cover[index + 1] is span
            way = self.stay if stays else kinds[index + 1]
            yield self._entries[self._states[kind, at], before], way
            before, at = kind, min(at + 1, self._last(kind)) if stays else 0

    def _last(self, kind: int) -> int:
        return self.positions - 1 if kind else 1
