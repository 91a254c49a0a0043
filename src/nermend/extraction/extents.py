"""Other boundaries that a name might have."""

from collections.abc import Iterator
from itertools import pairwise

from nermend.core import Sentence
from nermend.core.strings import MAX_NAME_TOKENS

Extent = tuple[int, int]

_REACH_IN_WORDS, _REACH_IN_CHARACTERS = 2, 4


def resized(sentence: Sentence) -> list[Extent]:
    """Each name's own extent, and that name cut, stretched, shifted or joined to the next."""
    tokens = sentence.tokens
    by_character = 2 * sum(len(token) == 1 for token in tokens) > 1.8 * len(tokens)
    reach = _REACH_IN_CHARACTERS if by_character else _REACH_IN_WORDS
    own = [(span.start, span.end) for span in sentence.spans]
    runs: list[Extent] = []  # names that touch may be the pieces of one
    for start, end in own:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
    found = {extent for start, end in {*own, *runs} for extent in _around(start, end, reach)}
    found.update(runs)
    found.update((a, d) for (a, b), (c, d) in pairwise(own) if c - b <= reach)
    fitting = {(a, b) for a, b in found if 0 <= a < b <= len(tokens) and b - a <= MAX_NAME_TOKENS}
    return sorted(fitting.union(own))


def _around(start: int, end: int, reach: int) -> Iterator[Extent]:
    for cut in range(start + 1, end):
        yield start, cut
        yield cut, end
    for step in range(1, reach + 1):
        yield start - step, end
        yield start, end + step
    for left in (-1, 1):
        for right in (-1, 1):
            if start + left < end and start < end + right:
                yield start + left, end + right
