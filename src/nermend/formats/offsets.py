"""Entities that count a text's characters: the conventions of tools, and the way to tokens."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import accumulate, chain, pairwise, product, repeat
from operator import attrgetter
from typing import NamedTuple

import regex

from nermend.core import InputError, Sentence, Span
from nermend.core.annotations import Form
from nermend.core.documents import split_nested
from nermend.core.errors import quoted
from nermend.formats.files import BOM, LINE
from nermend.formats.plain_text import split_sentences
from nermend.formats.records import CharSpan, Record, TokenisedText, own_text
from nermend.formats.tags import is_label
from nermend.languages.tokeniser import TOKEN, Offsets, cut_line, find_wrapped_ends

_UNSEEN = regex.compile(r"[\s\p{Cf}\p{Cc}]+")
_PUNCTUATION = regex.compile(r"\p{P}")

CHECK_OFFSETS = "Check the offsets, and that the text is the one that was annotated"
Lines = Callable[[int], int]
"""The line of the file on which a character of the text stands."""

_XML_ESCAPE = re.compile(r"&(?:(?i:amp|lt|gt|quot)|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_PLAIN = re.compile(r"\A\ufeff|\r\n?|\n|[\U00010000-\U0010ffff]")
_SGML = re.compile(rf"<[A-Za-z/!?][^<>]*+>|{_XML_ESCAPE.pattern}|{_PLAIN.pattern}")
Pieces = Mapping[Hashable, Sequence[Offsets]]
"""The stretches that a mark's quote covers, where that is not the whole mark."""


class Mark(NamedTuple):
    """A mention or trigger. It counts characters, then tokens, from the start of the document."""

    start: int
    end: int
    label: str = ""
    form: Form = Form.UNKNOWN
    head: tuple[int, int] | None = None
    line: int | None = None
    quote: str = ""
    """What the file says the text is, if it says."""
    head_quote: str = ""
    is_trigger: bool = False
    score: float | None = None


def is_quote(quote: str, text: str) -> bool:
    """Spacing and the choice of punctuation may differ: texts get tidied after annotation."""
    return quote == text or _outline(quote) == _outline(text)


def _outline(text: str) -> str:
    return str(_PUNCTUATION.sub(".", _UNSEEN.sub("", text)))


class TextRecord(NamedTuple):
    record: Record
    stretches: list[CharSpan]
    """Each entity that was given, in their order, without any white space at its edges."""


class SpacedToken(NamedTuple):
    start: int
    end: int
    token: int | None
    """Its place among the record's tokens; None if it is only spacing."""


def text_record(
    text: str,
    names: Sequence[CharSpan],
    lines: Lines,
    sentences: Iterable[Sequence[Offsets]] | None = None,
    *,
    has_tokens: bool = False,
    scores: Sequence[float | None] = (),
) -> TextRecord:
    """Tokens are cut where an entity starts or ends. ``sentences`` has the tokens before that."""
    cuts = {edge for name in names for edge in name[:2]}
    groups: Sequence[Sequence[Offsets]] = tokenise(text) if sentences is None else list(sentences)
    if not cuts.issubset(chain.from_iterable(chain.from_iterable(groups))):
        groups = cut_at(cuts, groups)
    offsets = tuple(chain.from_iterable(groups))
    starts, ends = zip(*offsets, strict=True) if offsets else ((), ())
    spans = []
    for (start, end, label), score in zip(names, scores or repeat(None), strict=False):
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        if fault := _fault(len(text), start, end, is_blank=first >= last):
            cause = f"the {quoted(label)} from character {start} to {end} {fault}"
            raise InputError(cause, CHECK_OFFSETS, line=lines(start))
        spans.append(Span(first, last, check_type(label, lines(start)), score))
    tokens = [text[start:end] for start, end in offsets]
    passage = TokenisedText(text, 0, offsets)
    found = in_sentences(tokens, map(len, groups), spans, lambda at: lines(starts[at]), passage)
    return TextRecord(
        Record(found, passage=passage, has_tokens=has_tokens),
        [CharSpan(starts[span.start], ends[span.end - 1], span.label) for span in spans],
    )


def in_sentences(
    tokens: Sequence[str],
    lengths: Iterable[int],
    names: Iterable[Span],
    lines: Lines,
    passage: TokenisedText | None,
) -> tuple[Sentence, ...]:
    """Sentences of these lengths, except that those which share an entity become one."""
    names = sorted(names, key=attrgetter("start"))
    edges = sentence_edges(lengths, ((name.start, name.end) for name in names))
    firsts = list(map(partial(bisect_left, [name.start for name in names]), edges))
    sentences = []
    for (start, end), own in zip(pairwise(edges), pairwise(firsts), strict=True):
        spans, nested = split_nested(name.shifted(-start) for name in names[slice(*own)])
        words, text = tuple(tokens[start:end]), own_text(passage, start, end)
        sentences.append(
            Sentence(words, spans, lines(start), on_one_line=True, nested=nested, **text)
        )
    return tuple(sentences)


def sentence_edges(lengths: Iterable[int], names: Iterable[tuple[int, int]]) -> list[int]:
    """The edges of the sentences, less any that is inside an entity."""
    edges = [0, *accumulate(lengths)]
    if len(edges) == 2 and edges[1]:
        return edges
    depth = [0] * (edges[-1] + 2)
    for start, end in names:
        depth[start + 1] += 1
        depth[end] -= 1
    is_inside = list(accumulate(depth))
    return [at for at in dict.fromkeys(edges) if not is_inside[at]]


def tokenise(text: str) -> list[list[Offsets]]:
    """The tokens of each sentence."""
    if "\n" not in text and "\r" not in text:
        return list(map(list, cut_line(text)))
    sentences: list[list[Offsets]] = []
    wraps = find_wrapped_ends(text)
    for _, (_, _, offsets) in split_sentences(LINE.findall(text)):
        if not sentences or sentences[-1][-1][1] not in wraps:
            sentences.append([])
        sentences[-1] += offsets
    return sentences


def cut_at(cuts: Set[int], sentences: Iterable[Sequence[Offsets]]) -> list[list[Offsets]]:
    def pieces(start: int, end: int) -> Iterable[Offsets]:
        if cuts.isdisjoint(inside := range(start + 1, end)):
            return ((start, end),)
        return pairwise([start, *(at for at in inside if at in cuts), end])

    return [[piece for token in tokens for piece in pieces(*token)] for tokens in sentences]


def lines_of(text: str, first: int = 1) -> Lines:
    starts = [0, *accumulate(map(len, LINE.findall(text)))][:-1]
    return lambda at: first + max(bisect_right(starts, at) - 1, 0)


def check_type(label: str, line: int | None) -> str:
    if not is_label(label := label.strip()):
        raise InputError(f"{quoted(label)} cannot be a type", "Give each name a type", line=line)
    return label


def on_its_own(record: Record) -> tuple[str, list[CharSpan]]:
    """A record's text and entities for a file without tokens, counting from the text's start."""
    text, start, _ = record.text
    names = [CharSpan(a - start, b - start, label) for a, b, label in record.stretches]
    if any(not TOKEN.search(text, a, b) for a, b, _ in names):
        raise unwritable(record, "a name that is only white space")
    return text, names


def with_gaps(record: Record) -> list[SpacedToken]:
    """As spaCy does, make a word of any spacing but one space after a token."""
    (text, base, offsets), words, end = record.text, list[SpacedToken](), 0
    places = [SpacedToken(a - base, b - base, at) for at, (a, b) in enumerate(offsets)]
    for start, stop, at in [*places, SpacedToken(len(text), len(text), None)]:
        end += bool(words) and text[end:start].startswith(" ")
        words += [SpacedToken(end, start, None)] * (end < start)
        if at is not None:
            if start == stop:
                raise unwritable(record, "an empty token")
            words.append(SpacedToken(start, end := stop, at))
    return words


def is_gap(word: str) -> bool:
    """spaCy and Prodigy make words of line breaks and tabs, which no column file could hold."""
    return word.isspace() and not {*word}.isdisjoint("\t\r\n")


def unwritable(record: Record, what: str) -> InputError:
    cause = f"the output's format cannot hold {what}"
    return InputError(cause, "Write a .jsonl file instead", line=record.line)


def _fault(size: int, start: int, end: int, *, is_blank: bool) -> str:
    if start < 0 or end > size:
        return f"is outside its text, which has {size}"
    return "is empty" if start >= end else "is only white space" * is_blank


class _Convention(NamedTuple):
    """How many characters the annotation tool saw in things that tools disagree on."""

    mark: int
    """The byte-order mark."""
    astral: int
    """A character beyond U+FFFF, which Java and JavaScript count twice."""
    newline: int | None
    """None is as the file has it; copying a file between systems changes that."""


class CountedText:
    """A text without its markup or byte-order mark, and the way to it from a file's offsets."""

    def __init__(self, raw: str, is_sgml: bool, convention: _Convention) -> None:
        parts, last = [], 0
        self._counted, self._shown = [0], [0]
        for match in (_SGML if is_sgml else _PLAIN).finditer(raw):
            shown, width = _reading(match[0], convention)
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


def fit_offsets(
    raw: str, marks: Mapping[Hashable, Mark], *, is_sgml: bool = False, pieces: Pieces | None = None
) -> tuple[CountedText, dict[Hashable, str]]:
    """The way of counting that most quotes fit, and what is wrong with each other mark."""
    tries = []
    for convention in _conventions(raw):
        text = CountedText(raw, is_sgml, convention)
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

    def find_within(self, start: int, end: int, quote: str) -> Offsets | None:
        """As ``find``, if some way of counting also makes the quote this long."""
        is_sized = quote and len(quote) <= end - start <= len(quote.encode())
        return self.find(start, quote) if is_sized else None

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
    return CountedText(text.replace(BOM, " "), False, _Convention(0, 2, 1))


def may_count_otherwise(text: str) -> bool:
    return "\r\n" in text or not (text.isascii() or max(text) <= "\uffff")


def by_word_edges(text: str, marks: Sequence[Mark], *, is_doccano: bool) -> CountedText | None:
    """For marks without quotes: a browser's way of counting, if it cuts fewer words."""
    if not may_count_otherwise(text):
        return None
    text = text.replace(BOM, " ")
    tokens = [match.span() for match in TOKEN.finditer(text)]
    starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}

    def cuts(counted: CountedText | None) -> int:
        placed = (counted.place(*mark[:2]) if counted else mark[:2] for mark in marks)
        return sum((start not in starts) + (end not in ends) for start, end in placed)

    ways = [None, CountedText(text, False, _Convention(0, 2, None)), by_browser(text)]
    return min(reversed(ways) if is_doccano else ways, key=cuts)


def unescape(text: str) -> str:
    return _XML_ESCAPE.sub(lambda match: html.unescape(match[0].lower()), text)


def _along(given: Sequence[int], wanted: Sequence[int], offset: int) -> int:
    before = bisect_right(given, offset)
    at = wanted[before - 1] + offset - given[before - 1]
    return min(at, wanted[before]) if before < len(wanted) else at


def _conventions(raw: str) -> Iterator[_Convention]:
    marks = (0, 1) if raw.startswith(BOM) else (0,)
    astrals = (1, 2) if max(raw, default="") > "\uffff" else (1,)
    newlines = (None, 1, 2) if "\r" in raw else (None, 2)
    return map(_Convention._make, product(marks, astrals, newlines))


def _reading(special: str, convention: _Convention) -> tuple[str, int]:
    """What stands for it in the text, and how many characters it counts for."""
    if special[0] in "\r\n":
        return special, convention.newline or len(special)
    if special[0] == "<":
        return " ", 0
    if special[0] == "&":
        return unescape(special), len(special)
    return ("", convention.mark) if special == BOM else (special, convention.astral)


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
