"""Finding known strings of tokens in text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from nermend.core.accents import compose
from nermend.core.text import Sentence, Tokens

MAX_NAME_TOKENS = 40
"""Longer strings are not searched for, which keeps a search linear in the text."""
_BREAK = "\0"
"""No token is this."""


def squeezed(text: str) -> str:
    """Text without case or spaces, so that a name matches however it was tokenised."""
    return "".join(compose(text).casefold().split())


def folded(tokens: Sequence[str]) -> Tokens:
    return tuple(map(str.casefold, tokens))


class StringFinder:
    def __init__(self, strings: Iterable[Tokens]) -> None:
        self._strings = {string for string in strings if len(string) <= MAX_NAME_TOKENS}
        self._firsts = {string[0] for string in self._strings if string}
        self._prefixes = {s[:end] for s in self._strings for end in range(1, len(s))}

    def may_find(self, tokens: Sequence[str]) -> bool:
        return not self._firsts.isdisjoint(tokens)

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The start and end of every occurrence, in order, overlapping ones included."""
        prefixes, length = self._prefixes, len(tokens)
        for start in compress(range(length), map(self._firsts.__contains__, tokens)):
            string: Tokens = (tokens[start],)
            for end in range(start + 1, length + 1):
                if string in self._strings:
                    yield start, end
                if end == length or string not in prefixes:
                    break
                string += (tokens[end],)


def count_labels(sentences: Iterable[Sentence]) -> Counter[tuple[Tokens, str | None]]:
    """How often each string that is ever an entity has each type, or None outside all entities."""
    found, outside = list[tuple[Tokens, str | None]](), list[str]()
    for sentence in sentences:
        tokens, reached = sentence.tokens, 0
        for span in sentence.spans:
            found.append((tokens[span.start : span.end], span.label))
            outside += tokens[reached : span.start]
            outside.append(_BREAK)
            reached = span.end
        if sentence.nested:
            found += [(sentence.words(span), span.label) for span in sentence.nested]
        outside += tokens[reached:]
        outside.append(_BREAK)
    counts = Counter(found)
    finder = StringFinder([string for string, _ in counts])
    counts.update([(tuple(outside[start:end]), None) for start, end in finder.find(outside)])
    return counts
