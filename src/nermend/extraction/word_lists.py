"""The word lists of the name parser and the nominal tagger."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from nermend.languages import Language, read_table
from nermend.languages.roles import Role

_MEMO_SIZE = 2**16
_K = TypeVar("_K")
_V = TypeVar("_V")

DETERMINERS = ("definite", "indefinite", "possessive")
_FROM_CLASSES = ("speech_verb", "function_word", "number_word", "calendar", "nationality")
_FROM_HEADS = ("localiser", "modifier", "before_verb", "copula", *DETERMINERS)


class Memo(dict[_K, _V]):
    """A bounded cache whose hits cost no more than a dictionary's."""

    def __init__(self, compute: Callable[[_K], _V]) -> None:
        self._compute = compute

    def __missing__(self, key: _K) -> _V:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        value = self[key] = self._compute(key)
        return value


def read_lists(language: Language, topic: str = "") -> dict[str, tuple[str, ...]]:
    """The entries of each list. Unlike the keys of ``word_classes``, they keep their spaces."""
    return {
        name: tuple(" ".join(entry.split()) for entry in entries.split(",") if entry.strip())
        for name, entries in read_table(language, topic).items()
    }


def joiner_of(language: Language) -> str:
    return "" if language is Language.CHINESE else " "


class EntryFinder:
    """Finds entries in joined tokens, so that Chinese may come as characters or as words."""

    def __init__(self, entries: Iterable[str], joiner: str) -> None:
        self._entries, self._joiner = frozenset(entries), joiner
        self._endings = {
            entry[at:]
            for entry in self._entries
            for at in range(len(entry))
            if not at or not joiner or entry[at - 1] == joiner
        }

    def ending_at(self, lower: Sequence[str], end: int) -> tuple[int, str]:
        """The start and text of the longest entry that ends at ``end``; no text if none does."""
        found, start = (end, ""), end - 1
        text = lower[start] if end else ""
        while text in self._endings:
            if text in self._entries:
                found = start, text
            if not start or not lower[start - 1]:
                break
            start -= 1
            text = lower[start] + self._joiner + text
        return found

    def find(self, lower: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and text of the longest entry that ends at each token."""
        endings = self._endings
        for end in [end for end, word in enumerate(lower, start=1) if word in endings]:
            start, text = self.ending_at(lower, end)
            if text:
                yield start, end, text


def head_nouns(language: Language) -> dict[str, Role]:
    """The role of each head, in lower case and with English plurals."""
    general, own = read_lists(language), read_lists(language, "heads")
    titles = general.get("title" if language is Language.CHINESE else "occupation", ())
    table = dict.fromkeys(titles, Role.PERSON)
    for role in Role:
        table.update(dict.fromkeys(own.get(role, ()), role))
    if language is Language.ENGLISH:
        table = {_plural(head): role for head, role in table.items()} | table
    return table | dict.fromkeys(own.get("plural_person", ()), Role.PERSON)


def small_words(language: Language) -> dict[str, str]:
    """One class for each word that marks the edge of a phrase or modifies its head."""
    general, own = read_lists(language), read_lists(language, "heads")
    found = {word: name for name in _FROM_CLASSES for word in general.get(name, ())}
    return found | {word: name for name in _FROM_HEADS for word in own.get(name, ())}


def _plural(noun: str) -> str:
    if noun.endswith("man"):
        return noun[:-3] + "men"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
