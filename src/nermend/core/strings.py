"""Finding known strings of tokens in text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from nermend.core.accents import compose
from nermend.core.text import Tokens

MAX_NAME_TOKENS = 40
"""Longer strings are not searched for, which keeps a search linear in the text."""


def squeezed(text: str) -> str:
    """Text without case or spaces, so that a name matches however it was tokenised."""
    return "".join(compose(text).casefold().split())


def folded(tokens: Sequence[str]) -> Tokens:
    return tuple(map(str.casefold, tokens))


class StringFinder:
    def __init__(self, strings: Iterable[Tokens]) -> None:
        self._strings = {string for string in strings if len(string) <= MAX_NAME_TOKENS}
        self._firsts = {string[0] for string in self._strings if string}
        self._prefixes = {s[:end] for s in self._strings for end in range(1, len(s) + 1)}

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The start and end of every occurrence, in order, overlapping ones included."""
        prefixes, length = self._prefixes, len(tokens)
        for start in compress(range(length), map(self._firsts.__contains__, tokens)):
            string: Tokens = (tokens[start],)
            while string in prefixes:
                end = start + len(string)
                if string in self._strings:
                    yield start, end
                if end == length:
                    break
                string += (tokens[end],)
