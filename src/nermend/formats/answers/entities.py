"""What an answer says, before and after it is placed, and telling its types from its chatter."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

import regex

from nermend.core.documents import Unplaced
from nermend.formats.tags import OUTSIDE, UNTYPED, Tag, is_label
from nermend.languages.tokeniser import Offsets

_BY_CHARACTER = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_BY_CHARACTER}]]"
_ESCAPES = {"-LRB-": "(", "-LPR-": "(", "-RRB-": ")", "-RPR-": ")", "``": '"', "''": '"'}
_WORD = regex.compile(
    rf"{'|'.join(_ESCAPES)} | {_LETTER}(?:{_LETTER}|[\p{{M}}\u00ad])*+"
    r"| \p{Regional_Indicator}{1,2} | (?![\s\p{Cc}\p{Cf}])\X",
    regex.VERBOSE | regex.V1,
)
_JOINED = regex.compile(rf"{_LETTER}[\-_]{_LETTER}|\d[.,]\d", regex.V1)
_IGNORED = regex.compile(r"[\s\u0300-\u036f\u00ad\ufe0f]+")
_PUNCTUATION = str.maketrans("‘’`“”„‐‑–—−", "'''\"\"\"-----")
_ONE_EDIT, _TWO_EDITS, _LONGEST_NEAR = 6, 16, 200
"""The lengths, in characters, at which a near miss may have so many."""

_LABEL = re.compile(r"[^\W\d_][\w.&/+\-]{0,39}(?: [\w&/\-]{1,20}){0,3}")
_PREFIXED = re.compile(r"([BIESLUM])[-_](.+)")
_SUFFIXED = re.compile(r"(.+)[-_]([BI])")
_NO_TYPE = re.compile(r"(?i)o|0|other|outside|none|null|n/a|no(?:t an?|n|ne)?[ _-]entit(?:y|ies)")
_NOTHING = re.compile(
    r"(?i)\W*(?:none(?: found| mentioned)?|null|nil|n/a|no entit(?:y|ies)|无)?\W*"
)
_CHATTER = re.compile(
    r"(?i)(?:the |final )?(?:answer|output|input|note|text|sentence|explanation|reason(?:ing)?"
    r"|results?|response|error|(?:named )?entit(?:y|ies)|type|label|category|token|word)"
)


class AnsweredEntity(NamedTuple):
    """An entity as an answer lists it."""

    text: str
    label: str
    score: float | None = None
    offsets: tuple[int, int] | None = None
    """Where the model says that it is. Models count badly."""


class PlacedEntity(NamedTuple):
    """``text[start:end]``."""

    start: int
    end: int
    label: str
    score: float | None = None


class Copy(NamedTuple):
    """The text as an answer repeats it, less the marks, and what was marked in it."""

    text: str
    entities: list[PlacedEntity]


@dataclass(frozen=True, slots=True)
class Placement:
    entities: tuple[PlacedEntity, ...] = ()
    """In order, each once. They may nest."""
    unplaced: tuple[Unplaced, ...] = ()
    """Those that are not in the text, each once."""
    is_readable: bool = True
    is_looping: bool = False
    """Whether it gives some entity far more often than the text has it."""


@lru_cache(maxsize=2**14)
def _fold_word(word: str) -> str:
    word = _ESCAPES.get(word, word)
    return _IGNORED.sub("", normalize("NFKD", word).casefold()).translate(_PUNCTUATION) or word


def fold_words(text: str) -> str:
    """Without spacing, case, accents or the style of quotation marks and dashes."""
    return "".join(map(_fold_word, _WORD.findall(text)))


class QuoteIndex:
    """A text's runs of letters and digits, and its other characters one by one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offsets: list[Offsets] = [match.span() for match in _WORD.finditer(text)]
        self.folded = [_fold_word(text[start:end]) for start, end in self.offsets]
        self.key = "".join(self.folded)
        self.edges = [0, *accumulate(map(len, self.folded))]
        """Where each word starts in ``key``."""
        self._word_at = {edge: at for at, edge in enumerate(self.edges)}
        self._found: dict[str, list[Offsets]] = {}

    def find(self, quote: str) -> list[Offsets]:
        """Where it stands, in order, whatever its case and spacing."""
        if (key := fold_words(quote)) not in self._found:
            places = (self.between(at, at + len(key)) for at in self._starts(key))
            self._found[key] = _apart(filter(None, places))
        return self._found[key]

    def find_near(self, quote: str) -> list[Offsets]:
        """The nearest spellings of a long quote. Numbers must be the same."""
        key = fold_words(quote)
        if not _ONE_EDIT <= len(key) <= _LONGEST_NEAR:
            return []
        from rapidfuzz.distance import OSA

        most, digits, found = 1 + (len(key) >= _TWO_EDITS), _digits(key), {}
        slack, size = range(-most, most + 1), len(key) // (most + 1)
        for skip in range(0, (most + 1) * size, size):  # an edit spoils one part, so one is whole
            for at in self._starts(key[skip : skip + size - 1]):
                for start in (at - skip + by for by in slack if at - skip + by in self._word_at):
                    for end in (start + len(key) + by for by in slack):
                        if (place := self.between(start, end)) and place not in found:
                            own = self.key[start:end]
                            is_like = _digits(own) == digits
                            found[place] = OSA.distance(key, own) if is_like else most + 1
        least = min([most, *found.values()])
        return _apart(iter(sorted(place for place in found if found[place] == least)))

    def between(self, start: int, end: int) -> Offsets | None:
        """The place in the text of ``key[start:end]``, if that is whole words."""
        first, last = self._word_at.get(start), self._word_at.get(end)
        if first is None or last is None or first >= last:
            return None
        return self.offsets[first][0], self.offsets[last - 1][1]

    def is_in_compound(self, place: Offsets) -> bool:
        """Whether it is only part of something like ``Oslo-based`` or ``3.5``."""
        start, end = place
        sides = self.text[max(start - 2, 0) : start + 1], self.text[end - 1 : end + 2]
        return any(map(_JOINED.fullmatch, sides))

    def _starts(self, key: str) -> Iterator[int]:
        at = -1
        while key and (at := self.key.find(key, at + 1)) >= 0:
            yield at


def _apart(places: Iterator[Offsets]) -> list[Offsets]:
    kept: list[Offsets] = []
    for place in places:
        if not kept or kept[-1][1] <= place[0]:
            kept.append(place)
    return kept


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


class AnswerTypes:
    """``types`` are those that the model was asked for, as far as they are known."""

    def __init__(self, types: Collection[str], words: QuoteIndex) -> None:
        self._types, self.words = frozenset(types), words
        self._spellings = {_plain(each): each for each in sorted(self._types, reverse=True)}
        self.used: set[str] = set()
        """Further labels, which the answer gives to entities of the text."""
        self.default = next(iter(self._types)) if len(self._types) == 1 else UNTYPED
        """The type of an entity that is given without one."""

    def known(self, label: str) -> str | None:
        """The type that it spells, in any case and with any spacing, or as a plural."""
        if label in self._types:
            return label
        plain = _plain(label)
        return self._spellings.get(plain) or self._spellings.get(plain.removesuffix("s"))

    def spell(self, label: str) -> str:
        label = " ".join(label.split())
        return self.known(label) or (label if is_label(label) else self.default)

    def are_named_in(self, answer: str) -> bool:
        """Whether it has a type that the text lacks, and so is more than the text again."""
        own = QuoteIndex(answer)
        return any(own.find(each) and not self.words.find(each) for each in self._types)

    def is_outside(self, label: str) -> bool:
        return bool(_NO_TYPE.fullmatch(label)) and not self.known(label)

    def is_nothing(self, quote: str) -> bool:
        """Whether it only stands in for an empty list."""
        return len(quote) < 40 and bool(_NOTHING.fullmatch(quote)) and not self.words.find(quote)

    def tag(self, label: str) -> Tag | None:
        """``B-PER``, ``Person_B`` or ``Other``, but not a bare type."""
        if self.known(label):
            return None
        if self.is_outside(label):
            return OUTSIDE
        if label in ("B", "I"):
            return Tag(label, self.default)
        if match := _PREFIXED.fullmatch(label):
            return Tag(match[1], self.spell(match[2]))
        match = _SUFFIXED.fullmatch(label)
        return Tag(match[2], self.spell(match[1])) if match else None

    def weigh(self, quote: str, label: str) -> int:
        """How much shows that these are an entity and its type; 0 if nothing does."""
        if self.known(label):
            return 4 + bool(self.words.find(quote))
        if not (_LABEL.fullmatch(label) or label == "0") or _CHATTER.fullmatch(label):
            return 0
        is_found = bool(self.words.find(quote))
        if not is_found and _CHATTER.fullmatch(quote):
            return 0
        is_code = label.isupper() or label in self.used or bool(self.tag(label))
        return 2 * is_found + is_code if is_code or not self.words.find(label) else 0

    def orient(self, one: str, other: str) -> AnsweredEntity | None:
        """An entity and its type, which may come in either order."""
        forward, backward = self.weigh(one, other), self.weigh(other, one)
        if not (forward or backward):
            return None
        return AnsweredEntity(one, other) if forward >= backward else AnsweredEntity(other, one)


def is_type_like(label: str) -> bool:
    return bool(_LABEL.fullmatch(label)) and not _CHATTER.fullmatch(label)


def _plain(label: str) -> str:
    return re.sub(r"[\s_\-]", "", normalize("NFKC", label)).casefold().removesuffix(".")
