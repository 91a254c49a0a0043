"""The phrase matcher, how a text labels each phrase, and whether training text had an entity."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any, TypeVar

from nermend.core import Document, Sentence, sentences_of
from nermend.core.documents import Tokens, compose

MAX_PHRASE_TOKENS = 40
"""Longer strings are not searched for, which keeps a search linear in the text."""
_BREAK = "\0"
"""No token is this."""
_MOST_INDEXED = 5_000
"""More strings than this, as a gazetteer may have, are bisected: their prefixes take much room."""
_PREFIX, _WHOLE = 1, 2
_MEMO_SIZE = 2**16
_K = TypeVar("_K")
_V = TypeVar("_V")

SEEN, OTHER_TYPE, UNSEEN = SEEN_GROUPS = "seen", "seen_other_type", "unseen"


def squeeze(text: str) -> str:
    """Text without case or spaces, so that a phrase matches however it was tokenised."""
    return "".join(compose(text).casefold().split())


def fold_case(tokens: Sequence[str]) -> Tokens:
    return tuple(map(str.casefold, tokens))


class Memo(dict[_K, _V]):
    """A bounded cache whose hits cost no more than a dictionary's."""

    def __init__(self, compute: Callable[[_K], _V]) -> None:
        self._compute = compute

    def __missing__(self, key: _K) -> _V:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        value = self[key] = self._compute(key)
        return value


class PhraseMatcher:
    """Finds phrases as runs of whole tokens. The caller folds or squeezes both alike."""

    def __init__(self, phrases: Iterable[Tokens | str], joiner: str | None = None) -> None:
        """Phrases are tuples of tokens. With a ``joiner`` they are strings, which match the tokens
        joined by it, so that Chinese may come as characters or as words."""
        whole: list[Any] = [
            each
            for each in phrases
            if each and (joiner is not None or len(each) <= MAX_PHRASE_TOKENS)
        ]
        self._joiner = joiner
        self._state: Callable[[Any], int | None]
        if joiner is not None and len(whole) > _MOST_INDEXED:
            self._state = Memo(partial(_bisect_state, sorted(whole))).__getitem__
        else:
            states = {
                each[:end]: _PREFIX
                for each in whole
                for end in range(1, len(each))
                if not joiner or each[end] == joiner
            }
            states.update(dict.fromkeys(whole, _WHOLE))
            self._state = states.get
        self._opens = {each[0] for each in whole}.__contains__ if joiner is None else self._state

    def may_find(self, tokens: Sequence[str]) -> bool:
        return any(map(self._opens, tokens))

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The start and end of every occurrence, in order, overlapping ones included."""
        state_of, joiner, length = self._state, self._joiner, len(tokens)
        for start in compress(range(length), map(self._opens, tokens)):
            key: Any = (tokens[start],) if joiner is None else tokens[start]
            end = start + 1
            while state := state_of(key):
                if state == _WHOLE:
                    yield start, end
                if end == length:
                    break
                key += (tokens[end],) if joiner is None else joiner + tokens[end]
                end += 1

    def find_outermost(self, tokens: Sequence[str]) -> list[tuple[int, int]]:
        """The longest from each start that has no empty token, unless an earlier one covers it."""
        ends, reached = {}, 0
        for start, end in self.find(tokens):
            if end > reached and all(tokens[start:end]):
                ends[start] = reached = end
        return list(ends.items())

    def find_by_end(self, tokens: Sequence[str]) -> dict[int, int]:
        """For each end, the start of the longest that has no empty token."""
        starts: dict[int, int] = {}
        for start, end in self.find(tokens):
            if all(tokens[start:end]):
                starts.setdefault(end, start)
        return starts


def _bisect_state(phrases: Sequence[str], key: str) -> int | None:
    at = bisect_left(phrases, key)
    if not key or at == len(phrases) or not phrases[at].startswith(key):
        return None
    return _WHOLE if phrases[at] == key else _PREFIX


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
