"""The phrase matcher, how a text labels each phrase, and whether training text had an entity."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from nermend.core import Document, Sentence, sentences_of
from nermend.core.documents import Tokens, compose

MAX_PHRASE_TOKENS = 40
"""Longer strings are not searched for, which keeps a search linear in the text."""
_BREAK = "\0"
"""No token is this."""

SEEN, OTHER_TYPE, UNSEEN = SEEN_GROUPS = "seen", "seen_other_type", "unseen"


def squeeze(text: str) -> str:
    """Text without case or spaces, so that an entity matches however it was tokenised."""
    return "".join(compose(text).casefold().split())


def fold_case(tokens: Sequence[str]) -> Tokens:
    return tuple(map(str.casefold, tokens))


class PhraseMatcher:
    def __init__(self, strings: Iterable[Tokens]) -> None:
        self._strings = {string for string in strings if len(string) <= MAX_PHRASE_TOKENS}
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


def count_labels(sentences: Iterable[Sentence]) -> dict[Tokens, dict[str | None, int]]:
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
    finder = PhraseMatcher([string for string, _ in counts])
    counts.update([(tuple(outside[start:end]), None) for start, end in finder.find(outside)])
    by_string: dict[Tokens, dict[str | None, int]] = {}
    for (string, label), count in counts.items():
        by_string.setdefault(string, {})[label] = count
    return by_string


class SeenEntities:
    """The types that training text gives each entity, however it was cut into tokens."""

    def __init__(self, train: Iterable[Document], *, by_token: bool = False) -> None:
        """With ``by_token``, each word of an entity counts as an entity."""
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._by_token = by_token
        for sentence in sentences_of(train):
            self.add(sentence)

    def add(self, sentence: Sentence) -> None:
        for span in sentence.names:
            words = sentence.words(span)
            for string in zip(words) if self._by_token else [words]:
                self._labels["".join(string)].add(span.label)

    def is_new(self, words: Tokens) -> bool:
        return "".join(words) not in self._labels

    def of(self, words: Tokens, label: str) -> str:
        labels = self._labels.get("".join(words))
        return UNSEEN if labels is None else SEEN if label in labels else OTHER_TYPE
