"""Text as one table of tokens, and entities as columns over it."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from nermend.core import Document, Span, sentences_of
from nermend.core.arrays import Ints, Keys, Mask, distinct, number_values, pad_rows, ranges
from nermend.core.display import is_unspaced
from nermend.core.documents import Tokens
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.languages import HAN, WordClasses, entry_key
from nermend.languages.shapes import shape
from nermend.learning.features import KeyIndex, Runs, hash_letters, hash_word, hash_words, scoped

MARGIN = 2
"""So many blank tokens lie between sentences, so that every word has neighbours."""
_BLANKS = ("",) * MARGIN
_LONGEST_ENTRY = 4
_LONGEST_WORD = 64
"""In characters. No list has a longer entry."""
CAPITAL, LOWER, _ALL_LOWER, _HAS_CAPITAL, UNSPACED, IS_HAN, SINGLE, _NAMELIKE = (
    1 << n for n in range(8)
)
_HAS_LOWER = 1 << 8
"""The flags of a word. The first two are of its first letter."""
_CASES = hash_words(("none", "upper", "title", "mixed"))
PREFIXES, SUFFIXES, GRAMS = slice(0, 4), slice(4, 8), slice(8, 15)
LETTERS, ENDING, STEM = slice(15, 16), slice(16, 17), 17

_REACH_IN_WORDS, _REACH_IN_CHARACTERS = 2, 4
_REACH_TO_SUFFIX, _MOST_SUFFIXES = 12, 3
_SUFFIXES = hash_words(
    f"{kind}_word{plus}" for kind in ("organisation", "place") for plus in ("", "+")
)
_STEPS = np.arange(1, _REACH_IN_CHARACTERS + 1)
_MOVES = np.array(
    [
        *((-step, 0, step) for step in _STEPS),
        *((0, step, step) for step in _STEPS),
        *(
            (left, right, 0)
            for left in (-1, 0, 1)
            for right in (-1, 0, 1)
            if bool(left) == bool(right)
        ),
    ]
).T
"""How far each move takes the start and the end, and the reach that it needs."""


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
            pad_rows(rows, hash_words(map(form.format, chain(*names))), len(names) + 1)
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

        self._numbers, self._words = number_values(self.tokens)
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
        at, common = np.flatnonzero(self.flags & _HAS_CAPITAL), self.lists.common
        keys = scoped(self.lower, self.window_of[self.sentence_of])
        here = KeyIndex.of(keys[self.has(_ALL_LOWER)])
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
        cases = np.where(seen & LOWER, 3, np.where(seen & _HAS_LOWER, 2, 1)) * (seen & CAPITAL)
        return np.asarray(_CASES[cases[self.sentence_of]])

    @cached_property
    def limits(self) -> Ints:
        """(2, positions): where the sentence starts and ends."""
        return np.array([self.starts, self.starts + self.lengths])[:, self.sentence_of]

    def distinct_words(self, starts: Ints, ends: Ints) -> tuple[list[Tokens], Ints]:
        """The different spellings of some stretches, and which of them each has."""
        _, firsts, which = np.unique(self.spellings(starts, ends), True, True)
        extents = zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True)
        return [tuple(self.tokens[start:end]) for start, end in extents], which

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
        both = pad_rows(places[order[rows]], names[order[rows], columns], 2 * self.size)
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
            self._longest, self._openings.find(openings), lengths * (lengths <= MAX_PHRASE_TOKENS)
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
        + _HAS_LOWER * (word != word.upper())
        + _ALL_LOWER * word.islower()
        + _HAS_CAPITAL * (word != word.lower())
        + UNSPACED * is_unspaced(word)
        + IS_HAN * is_han
        + SINGLE * (len(word) == 1)
        + _NAMELIKE * (word.isalnum() and not word.islower())
    )
    # A Chinese word of several characters has listed parts too.
    parts = (key[0], key[-1], key[-2:]) if len(key) > 1 and HAN.match(key) else ("", "", "")
    texts = word.casefold(), word, form[:1], form, form + "*"
    letters = hash_letters(key)[0], len(key), *(hash_letters(part)[0] for part in parts)
    return struct.pack("11Q", *map(hash_word, texts), flags, *letters)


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


class EntityColumns(NamedTuple):
    """Each covers the positions of a ``TokenTable`` from its start up to its end."""

    starts: Ints
    ends: Ints
    labels: Ints

    @classmethod
    def of(
        cls, text: TokenTable, spans: Iterable[Sequence[Span]], numbers: Mapping[str, int]
    ) -> "EntityColumns":
        """``spans`` are those of each sentence."""
        rows = [
            (first + span.start, first + span.end, numbers[span.label])
            for first, each in zip(text.starts.tolist(), spans, strict=True)
            for span in each
        ]
        return cls(*np.array(rows, np.intp).reshape(-1, 3).T)

    def take(self, rows: Ints | Mask) -> "EntityColumns":
        return EntityColumns(self.starts[rows], self.ends[rows], self.labels[rows])

    def in_sentences(self, text: TokenTable) -> list[list[int]]:
        """For each: its sentence, its start and end in that, and its label."""
        numbers = text.sentence_of[self.starts]
        firsts = text.starts[numbers]
        rows = np.array([numbers, self.starts - firsts, self.ends - firsts, self.labels])
        return list(rows.T.tolist())

    def cover(self, size: int) -> Ints:
        """The entity that each position is part of, or -1. They do not overlap."""
        cover = np.full(size, -1)
        owners, steps = ranges(self.ends - self.starts)
        cover[self.starts[owners] + steps] = owners
        return cover

    def overlapped(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """For each stretch, the range of the entities that it meets. They are in order."""
        return self.ends.searchsorted(starts, "right"), self.starts.searchsorted(ends)

    def meet(self, starts: Ints, ends: Ints) -> Mask:
        low, high = self.overlapped(starts, ends)
        return low < high

    def exactly(self, starts: Ints, ends: Ints) -> Ints:
        """The entity that has each stretch's very boundaries, or -1."""
        if not len(self.starts):
            return np.full(len(starts), -1)
        at = np.minimum(self.starts.searchsorted(starts), len(self.starts) - 1)
        return np.where((self.starts[at] == starts) & (self.ends[at] == ends), at, -1)

    def label_of(self, rows: Ints) -> Ints:
        """-1 for the row -1."""
        return np.concatenate([self.labels, [-1]])[rows]


def distinct_extents(text: TokenTable, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    return np.divmod(distinct(starts * text.size + ends), text.size)


def touching_runs(entities: EntityColumns) -> tuple[Ints, Ints]:
    """The runs of several entities that touch, which may be the pieces of one."""
    touches = np.zeros(len(entities.starts) + 1, bool)
    touches[1:-1] = entities.ends[:-1] == entities.starts[1:]
    return entities.starts[touches[1:] & ~touches[:-1]], entities.ends[touches[:-1] & ~touches[1:]]


def vary_boundaries(text: TokenTable, entities: EntityColumns) -> tuple[Ints, Ints]:
    """Each entity as it is, and cut, stretched, shifted or joined to the next. Some repeat."""
    singles = np.bincount(text.sentence_of, text.has(SINGLE), len(text.sentences))
    reaches = np.where(singles > 0.9 * text.lengths, _REACH_IN_CHARACTERS, _REACH_IN_WORDS)
    first, last = map(np.concatenate, zip(entities[:2], touching_runs(entities), strict=True))
    reach, count = reaches[text.sentence_of[first]], len(entities.starts)
    moved, moves = np.nonzero(_MOVES[2] <= reach[:, None])
    cut, steps = ranges(last - first - 1)
    near = np.flatnonzero(entities.starts[1:] - entities.ends[:-1] <= reach[: max(0, count - 1)])
    owners = np.concatenate([moved, cut, cut, near])
    middles = first[cut] + steps + 1
    starts = np.concatenate([first[moved] + _MOVES[0, moves], first[cut], middles, first[near]])
    ends = np.concatenate([last[moved] + _MOVES[1, moves], middles, last[cut], last[near + 1]])
    first, last = first[owners], last[owners]
    low, high = text.limits[:, first]
    fits = (low <= starts) & (ends <= high) & (np.maximum(starts, first) < np.minimum(ends, last))
    fits &= ends - starts <= MAX_PHRASE_TOKENS
    return starts[fits], ends[fits]


def extend_to_suffixes(text: TokenTable, entities: EntityColumns) -> tuple[Ints, Ints]:
    """Each entity, stretched to the next few organisation and place suffixes."""
    stops = np.flatnonzero(~text.has(_NAMELIKE))
    limits = np.minimum(
        stops[stops.searchsorted(entities.ends)], entities.starts + MAX_PHRASE_TOKENS
    )
    owners, steps = ranges(np.minimum(np.maximum(limits - entities.ends, 0), _REACH_TO_SUFFIX))
    at = entities.ends[owners] + steps
    found = (text.classes[1][at, :, None] == _SUFFIXES).any(axis=(1, 2))
    owners, at = owners[found], at[found]
    kept = np.arange(len(at)) - owners.searchsorted(owners) < _MOST_SUFFIXES
    return entities.starts[owners[kept]], at[kept] + 1
