"""Other boundaries that a name might have."""

from collections.abc import Iterator
from itertools import pairwise

from nermend.core import Sentence
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.extraction.parse import MARGIN, Parse

Extent = tuple[int, int]

_REACH_IN_WORDS, _REACH_IN_CHARACTERS = 2, 4
_REACH_TO_SUFFIX, _MOST_SUFFIXES = 12, 3
_SUFFIXES = frozenset({"organisation_word", "organisation_word+", "place_word", "place_word+"})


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


def to_suffixes(sentence: Sentence, parse: Parse) -> Iterator[Extent]:
    """Each name, stretched to the next few organisation and place suffixes."""
    tokens = sentence.tokens
    for span in sentence.spans:
        ends, stop = [], min(len(tokens), span.end + _REACH_TO_SUFFIX, span.start + MAX_NAME_TOKENS)
        for at in range(span.end, stop):
            if not tokens[at].isalnum() or tokens[at].islower():
                break
            if not _SUFFIXES.isdisjoint(parse.closes[at + MARGIN]):
                ends.append(at + 1)
        yield from ((span.start, end) for end in ends[:_MOST_SUFFIXES])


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
