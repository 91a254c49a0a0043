"""Records for the formats that have a text, and mark names by their characters."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from itertools import accumulate, chain, pairwise, repeat
from operator import attrgetter
from typing import NamedTuple

from rich.cells import cell_len

from nermend.core import InputError, Sentence, Span
from nermend.core.errors import quoted
from nermend.core.text import layered
from nermend.formats.files import LINE
from nermend.formats.passages import Passage, own_text
from nermend.formats.prose import TOKEN, Offsets, cut_line, passages
from nermend.formats.records import Record, Stretch
from nermend.formats.schemes import is_label

CHECK_OFFSETS = "Check the offsets, and that the text is the one that was annotated"

_STOP = re.compile(r"[.!?…。！？][\"')”’」』）]*$")
_WIDTHS = range(30, 133)

Lines = Callable[[int], int]
"""The line of the file on which a character of the text stands."""


class Placed(NamedTuple):
    record: Record
    stretches: list[Stretch]
    """Each name that was given, in their order, without any white space at its edges."""


class Word(NamedTuple):
    start: int
    end: int
    token: int | None
    """Its place among the record's tokens; None if it is only spacing."""


def text_record(
    text: str,
    names: Sequence[Stretch],
    lines: Lines,
    sentences: Iterable[Sequence[Offsets]] | None = None,
    *,
    has_tokens: bool = False,
    scores: Sequence[float | None] = (),
) -> Placed:
    """Tokens are cut where a name starts or ends. ``sentences`` has the tokens before that."""
    cuts = {edge for name in names for edge in name[:2]}
    groups: Sequence[Sequence[Offsets]] = split(text) if sentences is None else list(sentences)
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
        spans.append(Span(first, last, checked_type(label, lines(start)), score))
    tokens = [text[start:end] for start, end in offsets]
    passage = Passage(text, 0, offsets)
    found = in_sentences(tokens, map(len, groups), spans, lambda at: lines(starts[at]), passage)
    return Placed(
        Record(found, passage=passage, has_tokens=has_tokens),
        [Stretch(starts[span.start], ends[span.end - 1], span.label) for span in spans],
    )


def in_sentences(
    tokens: Sequence[str],
    lengths: Iterable[int],
    names: Iterable[Span],
    lines: Lines,
    passage: Passage | None,
) -> tuple[Sentence, ...]:
    """Sentences of these lengths, except that those which share a name become one."""
    names = sorted(names, key=attrgetter("start"))
    edges = breaks(lengths, ((name.start, name.end) for name in names))
    firsts = list(map(partial(bisect_left, [name.start for name in names]), edges))
    sentences = []
    for (start, end), own in zip(pairwise(edges), pairwise(firsts), strict=True):
        spans, nested = layered(name.shifted(-start) for name in names[slice(*own)])
        words, text = tuple(tokens[start:end]), own_text(passage, start, end)
        sentences.append(
            Sentence(words, spans, lines(start), on_one_line=True, nested=nested, **text)
        )
    return tuple(sentences)


def breaks(lengths: Iterable[int], names: Iterable[tuple[int, int]]) -> list[int]:
    """The edges of the sentences, less any that is inside a name."""
    edges = [0, *accumulate(lengths)]
    if len(edges) == 2 and edges[1]:
        return edges
    depth = [0] * (edges[-1] + 2)
    for start, end in names:
        depth[start + 1] += 1
        depth[end] -= 1
    is_inside = list(accumulate(depth))
    return [at for at in dict.fromkeys(edges) if not is_inside[at]]


def split(text: str) -> list[list[Offsets]]:
    """The tokens of each sentence."""
    if "\n" not in text and "\r" not in text:
        return list(map(list, cut_line(text)))
    sentences: list[list[Offsets]] = []
    wraps = _wraps(text)
    for _, (_, _, offsets) in passages(LINE.findall(text)):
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


def checked_type(label: str, line: int | None) -> str:
    if not is_label(label := label.strip()):
        raise InputError(f"{quoted(label)} cannot be a type", "Give each name a type", line=line)
    return label


def on_its_own(record: Record) -> tuple[Passage, list[Stretch]]:
    """A record's text and names for a file without tokens, counting from the text's start."""
    text, start, offsets = record.text
    names = [Stretch(a - start, b - start, label) for a, b, label in record.stretches]
    if any(not TOKEN.search(text, a, b) for a, b, _ in names):
        raise unwritable(record, "a name that is only white space")
    return Passage(text, 0, tuple((a - start, b - start) for a, b in offsets)), names


def with_gaps(record: Record) -> list[Word]:
    """As spaCy does, make a word of any spacing but one space after a token."""
    (text, base, offsets), words, end = record.text, list[Word](), 0
    places = [Word(a - base, b - base, at) for at, (a, b) in enumerate(offsets)]
    for start, stop, at in [*places, Word(len(text), len(text), None)]:
        end += bool(words) and text[end:start].startswith(" ")
        words += [Word(end, start, None)] * (end < start)
        if at is not None:
            if start == stop:
                raise unwritable(record, "an empty token")
            words.append(Word(start, end := stop, at))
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


def _wraps(text: str) -> set[int]:
    """The ends of full lines that stop in mid-sentence, if the whole text is wrapped.

    ``passages`` judges a paragraph at a time, and needs blank lines between paragraphs.
    """
    if len(lines := text.split("\n")) == 1:
        return set()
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
