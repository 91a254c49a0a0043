"""Finding a quoted string among the whole words of a text."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from unicodedata import normalize

import regex

from nermend.formats.prose import Offsets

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


@lru_cache(maxsize=2**14)
def _fold_word(word: str) -> str:
    word = _ESCAPES.get(word, word)
    return _IGNORED.sub("", normalize("NFKD", word).casefold()).translate(_PUNCTUATION) or word


def fold_words(text: str) -> str:
    """Without spacing, case, accents or the style of quotation marks and dashes."""
    return "".join(map(_fold_word, _WORD.findall(text)))


class Words:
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
