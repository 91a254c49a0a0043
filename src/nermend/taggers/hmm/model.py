"""The HMM itself: the units that it sees, its states, and its smoothed distributions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import chain, repeat
from operator import itemgetter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from nermend.core import Span
from nermend.core.arrays import Floats, Ints, Mask, ranges
from nermend.core.documents import HIDDEN, Tokens
from nermend.core.phrases import PhraseMatcher
from nermend.formats.tags import OUTSIDE, Tag
from nermend.languages import HAN, Language, word_classes
from nermend.languages.shapes import sentence_case
from nermend.learning.decoding import StateLattice

_CHARACTER_CLASSES = (
    *("family_name", "given_name_character", "transliteration_character", "name_prefix"),
    *("country_abbreviation", "organisation_word", "place_word", "number_word", "function_word"),
)
_WORD_CLASSES = {
    "title": "title",
    "organisation_word": "organisation suffix",
    "place_word": "place suffix",
    **dict.fromkeys(("country", "region", "city"), "place"),
}
_DIGIT = re.compile(r"\d")
_BETWEEN_HAN = re.compile(f"(?<={HAN.pattern})(?={HAN.pattern})")
START, UNKNOWN = 0, 1
_RESERVED = 2
_ending = itemgetter(slice(-3, None))


class Cut(StrEnum):
    """How tokens are cut into units."""

    NOWHERE = "nowhere"
    BETWEEN_HAN = "between-han"
    EVERYWHERE = "everywhere"


class Units(NamedTuple):
    words: list[str]
    shapes: list[str]
    owners: Sequence[int]
    """The token that each unit is part of."""


@dataclass(frozen=True)
class UnitReader:
    """Stored models hold shapes by name: never change what one means."""

    cut: Cut
    monocase: bool
    listed: dict[str, str]
    """The usable-character restrictions: the classes of characters and of short words."""

    @cached_property
    def _finder(self) -> PhraseMatcher:
        return PhraseMatcher(tuple(entry) for entry in self.listed if len(entry) > 1)

    def units(self, tokens: Tokens) -> Units:
        texts, owners = self._cut(tokens)
        if self.monocase:
            texts = [text.lower() for text in texts]
        words, shapes = map(list, zip(*map(_word_and_shape, texts), strict=True))
        if sentence_case(texts) == "upper":
            shapes = [f"{shape} in capitals" if shape[0] == "X" else shape for shape in shapes]
        elif shapes[0][0] == "X":
            shapes[0] += " first"
        if self.listed:
            self._mark_listed(words, shapes)
        return Units(words, shapes, owners)

    def _cut(self, tokens: Tokens) -> tuple[Sequence[str], Sequence[int]]:
        if self.cut is Cut.NOWHERE or max(map(len, tokens)) == 1:
            return tokens, range(len(tokens))
        split = list if self.cut is Cut.EVERYWHERE else _BETWEEN_HAN.split
        cut = ([token] if token == HIDDEN else split(token) or [""] for token in tokens)
        parts = [(part, at) for at, each in enumerate(cut) for part in each]
        return [part for part, _ in parts], [at for _, at in parts]

    def _mark_listed(self, words: Sequence[str], shapes: list[str]) -> None:
        for at, word in enumerate(words):
            if classes := self.listed.get(word[:1]):
                shapes[at] = classes
        free = 0
        for start, end in dict(self._finder.find(words)).items():  # the longest from each start
            if start >= free:
                name, free = self.listed["".join(words[start:end])], end
                inner = [f"{name} middle"] * (end - start - 2)
                shapes[start:end] = f"{name} start", *inner, f"{name} end"


def build_restrictions() -> dict[str, str]:
    listed = {}
    for entry, classes in word_classes(Language.CHINESE).items():
        if len(entry) == 1:
            listed[entry] = " ".join(name for name in classes if name in _CHARACTER_CLASSES)
        else:
            listed[entry] = next(filter(None, map(_WORD_CLASSES.get, classes)), "")
    return {entry: classes for entry, classes in listed.items() if classes}


@lru_cache(maxsize=2**17)
def _word_and_shape(text: str) -> tuple[str, str]:
    if text == HIDDEN:
        return text, "hidden"  # no model knows either, so they favour no state
    text = normalize("NFKC", text)
    return _DIGIT.sub("0", text.casefold()), _shape_of(text)


def _shape_of(text: str) -> str:
    """Nymble's word features, with short capitals and hyphens told apart."""
    first = text[:1]
    if HAN.match(first):
        return "han"
    if _DIGIT.search(text):
        if text.isdigit():
            return {2: "two digits", 4: "four digits"}.get(len(text), "digits")
        if any(map(str.isalpha, text)):
            return "digits and capitals" if first.isupper() else "digits and letters"
        return "digits and " + next((mark for mark in "-/,." if mark in text), "other")
    if text.isupper():
        return "X." if text[1:] == "." else "XXXX" if len(text) > 3 else "XX"
    if first.isupper() or first.islower():
        return ("Xx" if first.isupper() else "x") + "-" * ("-" in text)
    return "letters" if first.isalpha() else "other"


@dataclass(frozen=True)
class Observations:
    """One row for each unit."""

    word: Ints
    shape: Ints
    ending: Ints
    last_word: Ints
    last_shape: Ints

    def select(self, rows: Mask | Ints) -> "Observations":
        return Observations(*(column[rows] for column in vars(self).values()))

    def hide(self, words: Mask) -> "Observations":
        """The same events, with these words of the vocabulary unknown."""
        word, last = (np.where(words[ids], UNKNOWN, ids) for ids in (self.word, self.last_word))
        return replace(self, word=word, last_word=last)


@dataclass(frozen=True)
class Numbering:
    words: list[str]
    shapes: list[str]

    @classmethod
    def of(cls, sentences: Iterable[Units]) -> "Numbering":
        words, shapes, _ = zip(*sentences, strict=True)
        return cls(sorted({*chain(*words)}), sorted({*chain(*shapes)}))

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        endings = sorted(set(map(_ending, self.words)))
        lists = self.words, self.shapes, endings
        return [{text: n for n, text in enumerate(texts, _RESERVED)} for texts in lists]

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """How many numbers there are for words, shapes and endings."""
        return tuple(len(numbers) + _RESERVED for numbers in self._numbers)

    def events(self, sentences: Iterable[Units]) -> Observations:
        words, shapes, _ = zip(*sentences, strict=True)
        texts = chain(*words), chain(*shapes), map(_ending, chain(*words))
        word, shape, ending = (
            np.fromiter(map(numbers.get, column, repeat(UNKNOWN)), dtype=np.intp)
            for numbers, column in zip(self._numbers, texts, strict=True)
        )
        last_word, last_shape = np.roll(word, 1), np.roll(shape, 1)
        firsts = np.cumsum([0, *map(len, words[:-1])])
        last_word[firsts] = last_shape[firsts] = START
        return Observations(word, shape, ending, last_word, last_shape)


class States:
    """A state is a class (0 for no entity) and a position in a run of that class.

    An entry is a state with the class before it, or ``edge`` at the start of a sentence. An exit
    is what follows a unit: a new run of some class, ``edge``, or ``stay`` in the same run.
    """

    def __init__(self, labels: Sequence[str], positions: int) -> None:
        self.labels, self.positions = tuple(labels), positions
        self._classes = {label: index for index, label in enumerate(labels, start=1)}
        self.edge = len(labels) + 1
        self.stay, self.exits = self.edge + 1, self.edge + 2
        states = [(kind, at) for kind in range(self.edge) for at in range(self._last(kind) + 1)]
        self._states = {state: index for index, state in enumerate(states)}
        self.tags = [
            Tag("BI"[at > 0], labels[kind - 1]) if kind else OUTSIDE for kind, at in states
        ]
        self.state_classes: Ints = np.array([kind for kind, _ in states])
        self.opens = np.array([at == 0 for _, at in states])

        entries = [
            (state, before)
            for (kind, at), state in self._states.items()
            for before in ([kind] if at else range(self.edge + 1))
        ]
        self._entries = {entry: index for index, entry in enumerate(entries)}
        self.entry_states: Ints = np.array([state for state, _ in entries])
        self.first_entries: Ints = np.array(
            [self._entries.get((state, self.edge), 0) for state in range(len(states))]
        )

        # By transition, as (to, from): whether it exists, its entry, and its exit and old state.
        self.allowed = np.zeros((len(states), len(states)), dtype=bool)
        self.move_entries: Ints = np.zeros(self.allowed.shape, dtype=np.intp)
        self.move_exits: Ints = np.zeros(self.allowed.shape, dtype=np.intp)
        for (kind, at), old in self._states.items():
            onward = {other: self._states[other, 0] for other in range(self.edge) if other or kind}
            onward[self.stay] = self._states[kind, min(at + 1, self._last(kind))]
            for way, new in onward.items():
                self.allowed[new, old] = True
                self.move_entries[new, old] = self._entries[new, kind]
                self.move_exits[new, old] = way * len(states) + old

    def path(self, cover: Sequence[Span | None]) -> Iterator[tuple[int, int]]:
        """The entry and exit of each unit, given the entity that each is part of."""
        kinds = [self._classes[span.label] if span else 0 for span in cover] + [self.edge]
        before, at = self.edge, 0
        for index, span in enumerate(cover):
            kind, stays = kinds[index], index + 1 < len(cover) and cover[index + 1] is span
            way = self.stay if stays else kinds[index + 1]
            yield self._entries[self._states[kind, at], before], way
            before, at = kind, min(at + 1, self._last(kind)) if stays else 0

    def _last(self, kind: int) -> int:
        return self.positions - 1 if kind else 1


@dataclass(frozen=True)
class Level:
    """How often each outcome followed each context, in each of a few columns (such as states)."""

    keys: Ints
    """``(context * outcomes + outcome) * columns + column`` for every event seen, in order."""
    counts: Ints
    outcomes: int
    columns: int

    @classmethod
    def count(
        cls, context: Ints, outcome: Ints, column: Ints, outcomes: int, columns: int
    ) -> "Level":
        events = (context * outcomes + outcome) * columns + column
        return cls(*np.unique(events, return_counts=True), outcomes, columns)

    @cached_property
    def _contexts(self) -> tuple[Ints, Floats, Ints]:
        """The key of each context in each column, its events, and its distinct outcomes."""
        keys = self.keys // (self.outcomes * self.columns) * self.columns + self.keys % self.columns
        keys, inverse, distinct = np.unique(keys, return_inverse=True, return_counts=True)
        return keys, np.bincount(inverse, self.counts).astype(float), distinct

    def smooth(
        self, context: Ints, outcome: Ints, columns: Ints, below: Floats, caution: float
    ) -> Floats:
        """(events, ``columns``): each outcome's probability, given the level below's estimate.

        As in Witten-Bell smoothing, a context is trusted less the more distinct outcomes it has
        had; ``caution`` scales that.
        """
        keys, totals, distinct = self._contexts
        contexts, context_rows = np.unique(context, return_inverse=True)
        reserve, whole = np.ones((2, len(contexts), self.columns))
        rows, found_columns, found = self._find(keys, contexts)
        reserve[rows, found_columns] = caution * distinct[found]
        whole[rows, found_columns] = caution * distinct[found] + totals[found]

        events, event_rows = np.unique(context * self.outcomes + outcome, return_inverse=True)
        own = np.zeros((len(events), self.columns))
        rows, found_columns, found = self._find(self.keys, events)
        homes = np.searchsorted(contexts, events // self.outcomes)[rows]
        own[rows, found_columns] = self.counts[found] / whole[homes, found_columns]

        chances = (reserve / whole).take(columns, axis=1).take(context_rows, axis=0)
        chances *= below
        chances += own.take(columns, axis=1).take(event_rows, axis=0)
        return np.asarray(chances)

    def _find(self, keys: Ints, wanted: Ints) -> tuple[Ints, Ints, Ints]:
        """The row in ``wanted``, the column and the place in ``keys`` of every match."""
        starts = np.searchsorted(keys, wanted * self.columns)
        sizes = np.searchsorted(keys, (wanted + 1) * self.columns) - starts
        rows, steps = ranges(sizes)
        found = starts[rows] + steps
        return rows, keys[found] % self.columns, found


class _Chain(NamedTuple):
    caution: float
    levels: tuple[tuple[str, str], ...]
    """The context of each, and whether it counts by entry, state or class, or all together."""


# Stored models hold these levels in this order.
_CHAINS = {
    "shape": _Chain(
        8.0,
        (
            *(("last_word", "entry"), ("last_word", "state")),
            *(("last_shape", "entry"), ("last_shape", "state")),
            *(("", "state"), ("", "all")),
        ),
    ),
    "word": _Chain(2.0, (("last_word shape", "state"), ("shape", "entry"), ("shape", "class"))),
    "exit": _Chain(
        2.0,
        (
            *(("last_word word", "state"), ("word", "state"), ("shape", "state")),
            *(("", "state"), ("", "all")),
        ),
    ),
    "ending": _Chain(4.0, (("shape", "class"), ("", "class"), ("", "all"))),
}


_USES = {"known": ("shape", "word", "exit"), "unknown": ("shape", "word", "exit", "ending")}


@dataclass(frozen=True)
class Distributions:
    """Two sets of counts: one for known words, and one for words that training never saw.

    Each distribution backs off through a chain of ever smaller contexts. An entry generates a
    unit's shape, and then its word. A state and its unit generate the exit, which is Nymble's end
    marker and next class in one.
    """

    layout: States
    numbering: Numbering
    counts: Mapping[str, tuple[Ints, Ints]]
    """The keys and counts of each level."""
    starts: Ints
    """How many sentences start in each state."""

    def lattice(self, events: Observations, lengths: Ints) -> StateLattice:
        layout, size = self.layout, len(events.word)
        entering = np.empty((size, len(layout.entry_states)))
        leaving = np.empty((size, layout.exits, len(layout.tags)))
        for use, rows in (("known", events.word != UNKNOWN), ("unknown", events.word == UNKNOWN)):
            part = events.select(rows)
            emitted = (name for name in _USES[use] if name != "exit")
            chances = (self._chances(use, name, part, getattr(part, name)) for name in emitted)
            entering[rows] = sum(np.log(chance) for chance in chances)
            leaving[rows] = self._leaving(use, part)
        moves = np.roll(leaving.reshape(size, -1), 1, axis=0).take(layout.move_exits, axis=1)
        moves += entering.take(layout.move_entries, axis=1)
        moves[:, ~layout.allowed] = -np.inf
        states, lasts = np.zeros((size, len(layout.tags))), np.cumsum(lengths) - 1
        firsts = lasts - lengths + 1
        starting = np.where(layout.opens, np.log(self.starts + 0.1), -np.inf)
        states[firsts] = starting + entering[firsts][:, layout.first_entries]
        states[lasts] += leaving[lasts, layout.edge]
        return StateLattice(lengths, states, moves)

    @cached_property
    def levels(self) -> dict[str, Level]:
        return {
            key: Level(*self.counts[key], self._outcomes(name), self._pool(name, pool).max() + 1)
            for use, names in _USES.items()
            for name in names
            for key, _, pool in _levels_of(use, name)
        }

    def _leaving(self, use: str, events: Observations) -> Floats:
        """(events, exits, states): the log-probability of each exit."""
        exits = self.layout.exits
        context = self._context(events, "last_word word shape")
        _, rows, inverse = np.unique(context, return_index=True, return_inverse=True)
        every = events.select(rows.repeat(exits))
        chances = self._chances(use, "exit", every, np.tile(np.arange(exits), len(rows)))
        return np.log(chances).reshape(len(rows), exits, len(self.layout.tags))[inverse]

    def _chances(self, use: str, name: str, events: Observations, outcomes: Ints) -> Floats:
        """(events, entries) or, for exits, (events, states)."""
        chances = np.full((len(outcomes), 1), 1 / self._outcomes(name))
        for key, context, pool in reversed([*_levels_of(use, name)]):
            contexts, columns = self._context(events, context), self._pool(name, pool)
            caution = _CHAINS[name].caution
            chances = self.levels[key].smooth(contexts, outcomes, columns, chances, caution)
        return chances

    def _context(self, events: Observations, parts: str) -> Ints:
        words, shapes, _ = self.numbering.sizes
        context = np.zeros_like(events.word)
        for part in parts.split():
            context = context * (words if part.endswith("word") else shapes) + getattr(events, part)
        return context

    def _outcomes(self, name: str) -> int:
        sizes = dict(zip(("word", "shape", "ending"), self.numbering.sizes, strict=True))
        return sizes.get(name, self.layout.exits)

    def _pool(self, name: str, pool: str) -> Ints:
        """The level's column for each of the chain's."""
        layout = self.layout
        states = np.arange(len(layout.tags)) if name == "exit" else layout.entry_states
        return {
            "entry": np.arange(len(states)),
            "state": states,
            "class": layout.state_classes[states],
            "all": np.zeros_like(states),
        }[pool]

    def fit(self, events: Observations, entries: Ints, exits: Ints) -> "Distributions":
        """A model like this one, with the counts of these events."""
        # Each half of the text in turn plays new text: a word that the other lacks is unknown.
        halves = np.zeros((2, self.numbering.sizes[0]), dtype=bool)
        halves[np.arange(len(entries)) * 2 // len(entries), events.word] = True
        halves[:, START] = True
        views = {"known": events, "unknown": events.hide(~(halves[0] & halves[1]))}
        states, counts = self.layout.entry_states[entries], {}
        for use, view in views.items():
            for name in _USES[use]:
                rows = view.word == UNKNOWN if name == "ending" else slice(None)
                outcomes, columns = (
                    (exits, states) if name == "exit" else (getattr(view, name), entries)
                )
                for key, context, pool in _levels_of(use, name):
                    pooled = self._pool(name, pool)
                    level = Level.count(
                        self._context(view, context)[rows],
                        outcomes[rows],
                        pooled[columns[rows]],
                        self._outcomes(name),
                        pooled.max() + 1,
                    )
                    counts[key] = level.keys, level.counts
        starts = np.bincount(states[events.last_word == START], minlength=len(self.layout.tags))
        return Distributions(self.layout, self.numbering, counts, starts)


def _levels_of(use: str, name: str) -> Iterator[tuple[str, str, str]]:
    for index, (context, pool) in enumerate(_CHAINS[name].levels):
        yield f"{use}.{name}.{index}", context, pool
