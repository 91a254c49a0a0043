"""From a lattice whose states are tags to each sentence's candidates."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nermend.core import Candidate, Span
from nermend.formats.schemes import Tag, continues
from nermend.learning.arrays import Ints
from nermend.learning.decoding import Lattice, best_paths, log_totals

Candidates = tuple[Candidate, ...]


def decode(
    lattice: Lattice, tags: Sequence[Tag], n: int, positions: Ints | None = None
) -> list[Candidates]:
    """The ``n`` likeliest taggings of each sentence, scored as shares of all its taggings.

    Where tokens were cut into smaller units, ``positions`` gives each unit's token.
    """
    paths = best_paths(lattice, n)
    if positions is None:
        positions = np.arange(len(lattice.states)) - lattice.firsts[lattice.owners]
    joins = np.array([[continues(last, tag) for tag in tags] for last in tags])
    inside = np.array([bool(tag.label) for tag in tags])[paths.states]
    joined = joins[np.roll(paths.states, 1, axis=1), paths.states] & ~lattice.is_first
    ranks, starts = np.nonzero(inside & ~joined)
    _, ends = np.nonzero(inside & ~np.roll(joined, -1, axis=1))

    # Candidates share most of their names, so each distinct one is built once.
    shape = positions.max() + 1, positions.max() + 1, len(tags)
    parts = positions[starts], positions[ends], paths.states[ranks, starts]
    keys, which = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
    triples = zip(*(part.tolist() for part in np.unravel_index(keys, shape)), strict=True)
    distinct = [Span(start, end + 1, tags[state].label) for start, end, state in triples]
    spans = tuple(map(distinct.__getitem__, which.tolist()))

    count = len(lattice.lengths)
    cuts = np.searchsorted(ranks * count + lattice.owners[starts], np.arange(n * count + 1))
    taggings = [spans[start:end] for start, end in pairwise(cuts.tolist())]
    scores = np.minimum(paths.scores - log_totals(lattice), 0.0).T.tolist()
    sizes = (paths.scores > -np.inf).sum(axis=0).tolist()
    return [
        tuple(map(Candidate, taggings[index::count], scores[index][: sizes[index]]))
        for index in range(count)
    ]
