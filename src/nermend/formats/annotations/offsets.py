"""From character offsets in a raw text to tokens."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from nermend.core.annotations import Annotated
from nermend.core.errors import quoted
from nermend.formats.annotations.drafts import Draft, Mark, check_few, is_quote
from nermend.formats.files import BOM
from nermend.formats.prose import TOKEN, read_prose

_PLAIN = re.compile(r"\A\ufeff|\r\n?|\n|[\U00010000-\U0010ffff]")
_ENTITY = re.compile(r"&(?:(?i:amp|lt|gt|quot)|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_SGML = re.compile(rf"<[A-Za-z/!?][^<>]*+>|{_ENTITY.pattern}|{_PLAIN.pattern}")
_STOP = re.compile(r"[.!?…。！？][\"')”’」』）]*$")
_WIDTHS = range(30, 133)

Offsets = tuple[int, int]


class _Counting(NamedTuple):
    """How many characters the annotation tool saw in things that tools disagree on."""

    mark: int
    """The byte-order mark."""
    astral: int
    """A character beyond U+FFFF, which Java and JavaScript count twice."""
    newline: int | None
    """None is as the file has it; copying a file between systems changes that."""


class _Text:
    """A text without its markup or carriage returns, and the way to it from a file's offsets."""

    def __init__(self, raw: str, is_sgml: bool, counting: _Counting) -> None:
        parts, last = [], 0
        self._counted, self._shown = [0], [0]
        for match in (_SGML if is_sgml else _PLAIN).finditer(raw):
            shown, width = _reading(match[0], counting)
            parts += [raw[last : match.start()], shown]
            self._counted.append(self._counted[-1] + match.start() - last + width)
            self._shown.append(self._shown[-1] + match.start() - last + len(shown))
            last = match.end()
        self.text = "".join([*parts, raw[last:]]).replace(BOM, " ")

    def place(self, start: int, end: int) -> Offsets:
        return self._at(start), self._at(end)

    def _at(self, offset: int) -> int:
        before = bisect_right(self._counted, offset)
        at = self._shown[before - 1] + offset - self._counted[before - 1]
        return min(at, self._shown[before]) if before < len(self._shown) else at


def unescaped(text: str) -> str:
    return _ENTITY.sub(lambda match: html.unescape(match[0].lower()), text)


def on_text(
    draft: Draft,
    raw: str,
    *,
    is_sgml: bool = False,
    pieces: dict[Hashable, Sequence[Offsets]] | None = None,
) -> Annotated:
    """Finish a draft whose marks count characters of ``raw``.

    ``pieces`` has the stretches that a mark's quote covers, where that is not the whole mark.
    """
    tries = []
    for counting in _countings(raw):
        text = _Text(raw, is_sgml, counting)
        misfits = {
            key: cause
            for key, mark in draft.marks.items()
            for parts in [(pieces or {}).get(key, [mark[:2]])]
            if (cause := _misfit(mark.quote, parts, text) or _head_misfit(mark, text))
        }
        tries.append((misfits, text))
        if not misfits:
            break
    misfits, text = min(tries, key=lambda tried: len(tried[0]))
    total = len(draft.marks)
    check_few(draft.drop(misfits), total)

    cuts = {
        cut
        for mark in draft.marks.values()
        for cut in (*text.place(*mark[:2]), *(text.place(*mark.head) if mark.head else ()))
    }
    sentences = list(_sentences(draft.path, text.text, cuts))
    starts = [start for sentence in sentences for start, _ in sentence]

    def tokens(start: int, end: int) -> Offsets:
        start, end = text.place(start, end)
        return bisect_left(starts, start), bisect_left(starts, end)

    for key, mark in draft.marks.items():
        start, end = tokens(mark.start, mark.end)
        head = mark.head and tokens(*mark.head)
        draft.marks[key] = mark._replace(start=start, end=end, head=head)
    return draft.finish([text.text[a:b] for a, b in sentence] for sentence in sentences)


def _countings(raw: str) -> Iterator[_Counting]:
    marks = (0, 1) if raw.startswith(BOM) else (0,)
    astrals = (1, 2) if max(raw, default="") > "\uffff" else (1,)
    newlines = (None, 1, 2) if "\r" in raw else (None, 2)
    return map(_Counting._make, product(marks, astrals, newlines))


def _reading(special: str, counting: _Counting) -> tuple[str, int]:
    """What stands for it in the text, and how many characters it counts for."""
    if special[0] in "\r\n":
        return "\n", counting.newline or len(special)
    if special[0] == "<":
        return " ", 0
    if special[0] == "&":
        return unescaped(special), len(special)
    return ("", counting.mark) if special == BOM else (special, counting.astral)


def _misfit(quote: str, pieces: Sequence[Offsets], text: _Text) -> str:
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


def _head_misfit(mark: Mark, text: _Text) -> str:
    if mark.head is None:
        return ""
    if not mark.start <= mark.head[0] <= mark.head[1] <= mark.end:
        return f"the head at offset {mark.head[0]} is outside its mention"
    return _misfit(mark.head_quote, [mark.head], text)


def _sentences(path: Path, text: str, cuts: set[int]) -> list[list[Offsets]]:
    sentences: list[list[Offsets]] = []
    wraps = _wraps(text)
    for block in read_prose(path, text).blocks if TOKEN.search(text) else ():
        assert block.passage is not None
        if not sentences or sentences[-1][-1][1] not in wraps:
            sentences.append([])
        for start, end in block.passage.offsets:
            sentences[-1] += pairwise(
                [start, *(a for a in range(start + 1, end) if a in cuts), end]
            )
    return sentences


def _wraps(text: str) -> set[int]:
    """The ends of full lines that stop in mid-sentence, if the whole text is wrapped.

    ``read_prose`` judges a paragraph at a time, and needs blank lines between paragraphs.
    """
    lines = text.split("\n")
    widths = [cell_len(line.rstrip()) for line in lines]
    widest = max(widths)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    stops = [_STOP.search(line.rstrip()[-4:]) for line in lines]
    ends = {
        starts[at] + len(lines[at].rstrip())
        for at, (width, following) in enumerate(pairwise(widths))
        if following and width > 0.85 * widest and not stops[at]
    }
    return ends if any(stops) and widest in _WIDTHS and len(ends) >= 3 else set()
