"""Sentences as one table of tokens, with what can be told of each before any entity is judged."""

import struct
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from nermend.core import Document, sentences_of
from nermend.core.display import is_unspaced
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.languages import HAN, WordClasses, entry_key
from nermend.languages.shapes import shape
from nermend.learning.arrays import Ints, Keys, Mask, numbered, padded, ranges
from nermend.learning.keys import KeyIndex, Runs, hash_letters, hash_word, hash_words, scoped

MARGIN = 2
"""So many blank tokens lie between sentences, so that every word has neighbours."""
_BLANKS = ("",) * MARGIN
_LONGEST_ENTRY = 4
_LONGEST_WORD = 64
"""In characters. No list has a longer entry."""
CAPITAL, LOWER, ALL_LOWER, HAS_CAPITAL, UNSPACED, IS_HAN, SINGLE, NAMELIKE = (
    1 << n for n in range(8)
)
HAS_LOWER = 1 << 8
"""The flags of a word. The first two are of its first letter."""

_CASES = hash_words(("none", "upper", "title", "mixed"))


class WordLists:
    """A language's word classes, and the words that some text has in lower case."""

    def __init__(self, classes: WordClasses, common: Keys) -> None:
        self.classes, self.common = classes, KeyIndex(common)
        keys = np.array([hash_letters(entry)[0] for entry in classes], np.uint64)
        order = keys.argsort()
        self.entries, listed = KeyIndex(keys[order]), list(classes.values())
        names = [listed[at] for at in order.tolist()]
        rows, _ = ranges(np.array(list(map(len, names)), np.intp))
        self.plain, self.phrase, self.bracketed = (
            padded(rows, hash_words(map(form.format, chain(*names))), len(names) + 1)
            for form in ("{}", "{}+", "<{}>")
        )
        """(entries and one for none, classes). A plus marks an entry of several tokens."""


def lower_case_words(documents: Sequence[Document]) -> Keys:
    """A capital on one of these words says little."""
    words = set(chain.from_iterable(sentence.tokens for sentence in sentences_of(documents)))
    return np.unique(hash_words(word.casefold() for word in words if word.islower()))


class TokenTable:
    """Columns have an item for each position: the sentences end to end, between their margins."""

    def __init__(
        self, documents: Sequence[Document], lists: WordLists, windows: Ints | None = None
    ) -> None:
        """``windows`` numbers each document's. Documents share evidence only within one."""
        self.documents, self.lists = documents, lists
        self.sentences = sentences = list(sentences_of(documents))
        self.lengths = np.array([len(sentence.tokens) for sentence in sentences], np.intp)
        self.starts: Ints = (self.lengths + MARGIN).cumsum() - self.lengths
        """The position of each sentence's first token."""
        self.tokens = list(_BLANKS)
        for sentence in sentences:
            self.tokens += sentence.tokens + _BLANKS
        self.size = len(self.tokens)
        self.sentence_of: Ints = np.zeros(self.size, np.intp)
        self.sentence_of[MARGIN:] = np.arange(len(sentences)).repeat(self.lengths + MARGIN)
        self.document_of: Ints = np.arange(len(documents)).repeat(
            [len(d.sentences) for d in documents]
        )
        self.window_of: Ints = (
            self.document_of * 0 if windows is None else windows[self.document_of]
        )
        """These two have an item for each sentence."""

        self._numbers, self._words = numbered(self.tokens)
        self._records = _table(list(map(_record, self._words)))
        self.lower, self.written, self.initials, plain, starred, flags = self._records[
            :6, self._numbers
        ]
        self.flags: Ints = flags.view(np.intp)
        self.shapes: Keys = plain
        """A star marks a capitalised word that is also an ordinary one."""
        if sentences:
            ordinary = self._ordinary()
            plain[ordinary] = starred[ordinary]

    @property
    def is_word(self) -> Mask:
        """False in the margins."""
        return np.asarray(self.written != self.written[0])

    def has(self, flag: int) -> Mask:
        return (self.flags & flag) > 0

    def by_word(self, test: Callable[[str], bool]) -> Mask:
        """Each position's answer, with each distinct word asked once."""
        return np.fromiter(map(test, self._words), bool)[self._numbers]

    def _ordinary(self) -> Ints:
        at, common = np.flatnonzero(self.flags & HAS_CAPITAL), self.lists.common
        keys = scoped(self.lower, self.window_of[self.sentence_of])
        here = KeyIndex.of(keys[self.has(ALL_LOWER)])
        return at[(common.find(self.lower[at]) < len(common)) | (here.find(keys[at]) < len(here))]

    @cached_property
    def strings(self) -> Runs:
        """The key of the case-folded words from one position to another."""
        return Runs(self.lower)

    @cached_property
    def spellings(self) -> Runs:
        return Runs(self.written)

    @cached_property
    def cases(self) -> Keys:
        """As ``sentence_case`` gives for each position's sentence."""
        seen = np.bitwise_or.reduceat(self.flags, self.starts)
        cases = np.where(seen & LOWER, 3, np.where(seen & HAS_LOWER, 2, 1)) * (seen & CAPITAL)
        return np.asarray(_CASES[cases[self.sentence_of]])

    @cached_property
    def limits(self) -> Ints:
        """(2, positions): where the sentence starts and ends."""
        return np.array([self.starts, self.starts + self.lengths])[:, self.sentence_of]

    def affixes(self, positions: Ints) -> Keys:
        """(positions, the items of ``_affixes``)."""
        return self._affixes[self._numbers[positions]]

    @cached_property
    def _affixes(self) -> Keys:
        return _table(list(map(_affixes, self._words))).T

    def entries(self, starts: Ints, ends: Ints) -> Ints:
        """The entry of the word lists that each stretch is, however it is cut into tokens."""
        return self.lists.entries.find(self._letters(starts, ends))

    @cached_property
    def _letter_counts(self) -> Ints:
        return np.asarray(self._records[7, self._numbers].view(np.intp))

    @cached_property
    def _letters(self) -> Runs:
        offsets = np.concatenate([[0], self._letter_counts.cumsum()])
        return Runs(self._records[6, self._numbers], offsets)

    @cached_property
    def classes(self) -> tuple[Keys, Keys]:
        """(positions, classes): of the entries that start at each token, and that end there."""
        lists, here = self.lists, np.arange(self.size)
        blanks = np.flatnonzero(self._letter_counts == 0)
        ends = here + np.arange(1, _LONGEST_ENTRY + 1)[:, None]
        more, starts = np.nonzero(ends <= blanks[blanks.searchsorted(here)])
        entries = self.entries(starts, starts + more + 1)
        found = np.flatnonzero(entries < len(lists.entries))
        more, starts, entries = more[found], starts[found], entries[found]
        names = np.where(more[:, None] > 0, lists.phrase[entries], lists.plain[entries])
        sides = [(starts, names), (starts + more + self.size, names)]
        if len(at := np.flatnonzero(self._records[8, self._numbers])):
            parts = lists.plain[lists.entries.find(self._records[8:11, self._numbers[at]])]
            sides += zip((at, at + self.size, at + self.size), parts, strict=True)
        places, names = map(np.concatenate, zip(*sides, strict=True))
        order = places.argsort(kind="stable")
        rows, columns = names[order].nonzero()
        both = padded(places[order[rows]], names[order[rows], columns], 2 * self.size)
        return both[: self.size], both[self.size :]

    def locate(self, position: int) -> tuple[int, int]:
        """A position's sentence, and its place in that."""
        sentence = int(self.sentence_of[position])
        return sentence, position - int(self.starts[sentence])

    def line_of(self, position: int) -> int | None:
        sentence, at = self.locate(position)
        return self.sentences[sentence].line_of(at)


class PhraseIndex:
    """Finds every occurrence of some strings in a table, whatever their case."""

    def __init__(self, strings: Keys, openings: Keys, lengths: Ints) -> None:
        """The key of each string and of its first word, and how many words it has."""
        self.strings, self._openings = KeyIndex.of(strings), KeyIndex.of(openings)
        self._longest = np.zeros(len(self._openings) + 1, np.intp)
        np.maximum.at(
            self._longest, self._openings.find(openings), lengths * (lengths <= MAX_NAME_TOKENS)
        )

    @classmethod
    def of(cls, text: TokenTable, starts: Ints, ends: Ints) -> "PhraseIndex":
        return cls(text.strings(starts, ends), text.lower[starts], ends - starts)

    def find(self, text: TokenTable) -> tuple[Ints, Ints, Keys]:
        """The starts, ends and keys, in order, overlapping ones included."""
        room = np.maximum(0, text.limits[1] - np.arange(text.size))
        room[:MARGIN] = 0
        starts, more = ranges(np.minimum(room, self._longest[self._openings.find(text.lower)]))
        ends = starts + more + 1
        keys = text.strings(starts, ends)
        found = self.strings.find(keys) < len(self.strings)
        return starts[found], ends[found], keys[found]


def _table(records: Sequence[bytes]) -> Keys:
    return np.frombuffer(b"".join(records), np.uint64).reshape(len(records), -1).T


@lru_cache(maxsize=2**16)
def _record(word: str) -> bytes:
    form, initial, key = shape(word), word[:1], entry_key((word,))[:_LONGEST_WORD]
    is_han = HAN.match(word) is not None
    flags = (
        CAPITAL * initial.isupper()
        + LOWER * initial.islower()
        + HAS_LOWER * (word != word.upper())
        + ALL_LOWER * word.islower()
        + HAS_CAPITAL * (word != word.lower())
        + UNSPACED * is_unspaced(word)
        + IS_HAN * is_han
        + SINGLE * (len(word) == 1)
        + NAMELIKE * (word.isalnum() and not word.islower())
    )
    # A Chinese word of several characters has listed parts too.
    parts = (key[0], key[-1], key[-2:]) if len(key) > 1 and HAN.match(key) else ("", "", "")
    texts = word.casefold(), word, form[:1], form, form + "*"
    letters = hash_letters(key)[0], len(key), *(hash_letters(part)[0] for part in parts)
    return struct.pack("11Q", *map(hash_word, texts), flags, *letters)


PREFIXES, SUFFIXES, GRAMS = slice(0, 4), slice(4, 8), slice(8, 15)
LETTERS, ENDING, STEM = slice(15, 16), slice(16, 17), 17


@lru_cache(maxsize=2**16)
def _affixes(written: str) -> bytes:
    word, keys = written.casefold(), [0] * 18
    for n in range(1, min(len(word), 5)):
        keys[n - 1], keys[n + 3] = hash_word(word[:n]), hash_word(word[-n:])
    for at in range(1, min(len(word) - 3, 8)):
        keys[at + 7] = hash_word(word[at : at + 3])
    if len(word) > 1:
        keys[15] = hash_word(str(min(len(word), 6)))
    if "-" in word[1:-1]:
        stem, _, ending = word.rpartition("-")
        keys[16:] = hash_word(ending), hash_letters(stem[:_LONGEST_WORD])[0]
    return struct.pack("18Q", *keys)
