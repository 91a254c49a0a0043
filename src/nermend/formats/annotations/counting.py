"""Offsets as an annotation tool counted them, checked against the text that they quote."""

import html
import re
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, product
from typing import NamedTuple

from nermend.core.errors import quoted
from nermend.formats.annotations.drafts import Mark, is_quote
from nermend.formats.files import BOM
from nermend.formats.prose import TOKEN, Offsets

ENTITY = re.compile(r"&(?:(?i:amp|lt|gt|quot)|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_PLAIN = re.compile(r"\A\ufeff|\r\n?|\n|[\U00010000-\U0010ffff]")
_SGML = re.compile(rf"<[A-Za-z/!?][^<>]*+>|{ENTITY.pattern}|{_PLAIN.pattern}")

Pieces = Mapping[Hashable, Sequence[Offsets]]
"""The stretches that a mark's quote covers, where that is not the whole mark."""


class _Counting(NamedTuple):
    """How many characters the annotation tool saw in things that tools disagree on."""

    mark: int
    """The byte-order mark."""
    astral: int
    """A character beyond U+FFFF, which Java and JavaScript count twice."""
    newline: int | None
    """None is as the file has it; copying a file between systems changes that."""


class CountedText:
    """A text without its markup or byte-order mark, and the way to it from a file's offsets."""

    def __init__(self, raw: str, is_sgml: bool, counting: _Counting) -> None:
        parts, last = [], 0
        self._counted, self._shown = [0], [0]
        for match in (_SGML if is_sgml else _PLAIN).finditer(raw):
            shown, width = _reading(match[0], counting)
            parts += [raw[last : match.start()], shown]
            self._counted.append(self._counted[-1] + match.start() - last + width)
            self._shown.append(self._shown[-1] + match.start() - last + len(shown))
            last = match.end()
        self.text = "".join([*parts, raw[last:]])

    def place(self, start: int, end: int) -> Offsets:
        """From the file's offsets to those of ``text``."""
        return _along(self._counted, self._shown, start), _along(self._counted, self._shown, end)

    def counted(self, start: int, end: int) -> Offsets:
        """From the offsets of ``text`` to the file's."""
        return _along(self._shown, self._counted, start), _along(self._shown, self._counted, end)


def fitted(
    raw: str, marks: Mapping[Hashable, Mark], *, is_sgml: bool = False, pieces: Pieces | None = None
) -> tuple[CountedText, dict[Hashable, str]]:
    """The way of counting that most quotes fit, and what is wrong with each other mark."""
    tries = []
    for counting in _countings(raw):
        text = CountedText(raw, is_sgml, counting)
        misfits = {
            key: cause
            for key, mark in marks.items()
            for parts in [(pieces or {}).get(key, [mark[:2]])]
            if (cause := _misfit(mark.quote, parts, text) or _head_misfit(mark, text))
        }
        tries.append((text, misfits))
        if not misfits or not any(mark.quote for mark in marks.values()):
            break
    return min(tries, key=lambda tried: len(tried[1]))


class QuoteFinder:
    """For tools that may count code points, UTF-16's units or UTF-8's bytes."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts: dict[str, list[int]] = {}

    def find(self, offset: int, quote: str) -> Offsets | None:
        """Where the quote is, in code points, if some way of counting puts it at this offset."""
        if offset >= 0 and self._text.startswith(quote, offset):
            return offset, offset + len(quote)
        for encoding, unit in ("utf-16-le", 2), ("utf-8", 1):
            if encoding not in self._starts:
                sizes = (len(each.encode(encoding)) // unit for each in self._text)
                self._starts[encoding] = [0, *accumulate(sizes)]
            at = bisect_right(self._starts[encoding], offset) - 1
            if self._starts[encoding][at] == offset and self._text.startswith(quote, at):
                return at, at + len(quote)
        return None


def by_browser(text: str) -> CountedText:
    """As doccano counts: a CRLF once, and a character beyond U+FFFF twice."""
    return CountedText(text, False, _Counting(0, 2, 1))


def may_count_otherwise(text: str) -> bool:
    return "\r\n" in text or not (text.isascii() or max(text) <= "\uffff")


def by_word_edges(text: str, marks: Sequence[Mark], *, is_doccano: bool) -> CountedText | None:
    """For marks without quotes: a browser's way of counting, if it cuts fewer words."""
    if not may_count_otherwise(text):
        return None
    tokens = [match.span() for match in TOKEN.finditer(text)]
    starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}

    def cuts(counted: CountedText | None) -> int:
        placed = (counted.place(*mark[:2]) if counted else mark[:2] for mark in marks)
        return sum((start not in starts) + (end not in ends) for start, end in placed)

    ways = [None, CountedText(text, False, _Counting(0, 2, None)), by_browser(text)]
    return min(reversed(ways) if is_doccano else ways, key=cuts)


def unescaped(text: str) -> str:
    return ENTITY.sub(lambda match: html.unescape(match[0].lower()), text)


def _along(given: Sequence[int], wanted: Sequence[int], offset: int) -> int:
    before = bisect_right(given, offset)
    at = wanted[before - 1] + offset - given[before - 1]
    return min(at, wanted[before]) if before < len(wanted) else at


def _countings(raw: str) -> Iterator[_Counting]:
    marks = (0, 1) if raw.startswith(BOM) else (0,)
    astrals = (1, 2) if max(raw, default="") > "\uffff" else (1,)
    newlines = (None, 1, 2) if "\r" in raw else (None, 2)
    return map(_Counting._make, product(marks, astrals, newlines))


def _reading(special: str, counting: _Counting) -> tuple[str, int]:
    """What stands for it in the text, and how many characters it counts for."""
    if special[0] in "\r\n":
        return special, counting.newline or len(special)
    if special[0] == "<":
        return " ", 0
    if special[0] == "&":
        return unescaped(special), len(special)
    return ("", counting.mark) if special == BOM else (special, counting.astral)


def _misfit(quote: str, pieces: Sequence[Offsets], text: CountedText) -> str:
    first, last = min(start for start, _ in pieces), max(end for _, end in pieces)
    where = f"from offset {first} to {last}"
    if text.place(first, last - 1)[1] >= len(text.text):
        return f"the stretch {where} is outside the text"
    if quote:
        most = 20 * len(quote) + 200  # so that time follows the size of the file
        stretches = (text.place(*piece) for piece in pieces)
        found = " ".join(text.text[start : min(end, start + most)] for start, end in stretches)
        if not is_quote(quote, found):
            return f"the text {where} is {quoted(found.strip())}, not {quoted(quote)}"
    is_blank = TOKEN.search(text.text, *text.place(first, last)) is None
    return f"the stretch {where} is blank" if is_blank else ""


def _head_misfit(mark: Mark, text: CountedText) -> str:
    if mark.head is None:
        return ""
    if not mark.start <= mark.head[0] <= mark.head[1] <= mark.end:
        return f"the head at offset {mark.head[0]} is outside its mention"
    return _misfit(mark.head_quote, [mark.head], text)
