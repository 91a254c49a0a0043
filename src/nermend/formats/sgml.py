"""Names marked up in SGML, as in MUC-6, MUC-7 and IE-ER."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError, Span
from nermend.core.errors import quoted
from nermend.core.overlaps import chains
from nermend.formats.blocks import Block, TokenFile
from nermend.formats.files import BOM, LINE
from nermend.formats.passages import Passage
from nermend.formats.prose import TOKEN, Offsets, sentences_among
from nermend.formats.schemes import Scheme, is_label, spelt, to_tags

_SIGN = re.compile(r"(?i)\A\s*+<(?:IEER_)?DOC[\s>]|<(?:b_)?(?:ENA|TI|NU)MEX\s++[A-Z]++\s*+=")
_MARKUP = re.compile(
    r"<(/?)([A-Za-z][\w.-]*+)((?:\s[^<>]*+)?)/?>|<[!?][^<>]*+>|&#?\w{1,32};|(?:\r\n?+|\n)(?=\s)"
)
_NAME = re.compile(r"(?:([BE])_)?((?:ENA|TI|NU)MEX)")
_TYPE = re.compile(r"""(?i)\sTYPE\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_NOT_TEXT = frozenset(
    {"DOCNO", "DOCID", "DOCTYPE", "DATE_TIME", "STORYID", "AN", "SO", "CO", "IN", "GV"}
    | {"ANNOTATION"}
)
"""Identifiers, codes and editors' notes, in which the evaluations marked no names."""


class _Name(NamedTuple):
    kind: str
    label: str
    start: int
    line: int


@dataclass(slots=True)
class _Stretch:
    """The text between two tags that are not names, or between two paragraph breaks."""

    start: int
    element: str
    opens_document: bool
    parts: list[str] = field(default_factory=list)
    length: int = 0
    names: list[Span] = field(default_factory=list)
    """They count characters."""

    def add(self, text: str) -> None:
        self.parts.append(text)
        self.length += len(text)


def is_sgml(text: str) -> bool:
    return _SIGN.search(text[:100_000].removeprefix(BOM)) is not None


def read_sgml(path: Path, text: str) -> TokenFile:
    """Optional names count as names. Of names that nest, the outermost is kept."""
    text = text.removeprefix(BOM)
    lines = [0, *accumulate(map(len, LINE.findall(text)))]
    blocks: list[Block] = []
    is_first, base = False, 0
    for stretch in _stretches(path, text, lines):
        is_first |= stretch.opens_document
        if stretch.element in _NOT_TEXT and not stretch.names:
            continue
        words = "".join(stretch.parts)
        line, last = bisect_right(lines, stretch.start), 0
        for offsets, spans in _sentences(words, stretch):
            start, end = offsets[0][0], offsets[-1][1]
            line, last = line + words.count("\n", last, start), start
            tokens = tuple(words[a:b] for a, b in offsets)
            tags = tuple(map(spelt, to_tags(spans, len(tokens), Scheme.BIO)))
            placed = tuple((base + a, base + b) for a, b in offsets)
            passage = Passage(words[start:end], base + start, placed)
            blocks.append(Block(line, (tokens, tags), is_first, passage))
            is_first = False
        base += len(words)
    if not blocks:
        raise InputError("the file is empty: it has no tokens", "Check the path", path)
    return TokenFile(path, text, tuple(blocks), ())


def _stretches(path: Path, text: str, lines: list[int]) -> Iterator[_Stretch]:
    stretch, opened, last = _Stretch(0, "", False), list[_Name](), 0
    for match in _MARKUP.finditer(text):
        stretch.add(text[last : match.start()])
        last, tag, line = match.end(), (match[2] or "").upper(), bisect_right(lines, match.start())
        if name := _NAME.fullmatch(tag):
            if not match[1] and name[1] != "E":
                opened.append(_Name(name[2], _label(path, match, line), stretch.length, line))
            elif not opened or opened[-1].kind != name[2]:
                cause = f"{quoted(match[0])} closes no open {name[2]}"
                raise InputError(cause, "Restore the tag that opens the name", path, line)
            else:
                _, label, start, _ = opened.pop()
                stretch.names += [Span(start, stretch.length, label)] * (start < stretch.length)
        elif match[0][0] == "&":
            entity = html.unescape(match[0])
            stretch.add(match[0] if entity.endswith(";") and len(entity) > 1 else entity)
        elif opened and tag in ("DOC", "TEXT", "TXT"):
            break
        elif opened or (not tag and (stretch.element == "S" or match[0][0] == "<")):
            stretch.add(match[0] if match[0].isspace() else " ")
        else:
            yield stretch
            element = ("" if match[1] else tag) if tag else stretch.element
            stretch = _Stretch(last, element, tag == "DOC")
    if opened:
        cause = f"this {opened[-1].kind} is never closed"
        raise InputError(cause, "Add the tag that ends the name", path, opened[-1].line)
    stretch.add(text[last:])
    yield stretch


def _label(path: Path, tag: re.Match[str], line: int) -> str:
    """MUC keys may allow two types, as in ``LOCATION|ORGANIZATION``; the first is the name's."""
    found = _TYPE.search(tag[3])
    label = "".join(found.groups("")).partition("|")[0].strip() if found else ""
    if not is_label(label):
        cause = f"{quoted(tag[0])} has no TYPE"
        raise InputError(cause, 'Write it like <ENAMEX TYPE="PERSON">', path, line)
    return label


def _sentences(text: str, stretch: _Stretch) -> Iterator[tuple[list[Offsets], list[Span]]]:
    """Tokens are cut at the ends of names, and no sentence ends inside a name."""
    names = [max(chain, key=lambda n: n.end - n.start) for chain in chains(stretch.names, _same)]
    cuts = {cut for name in names for cut in (name.start, name.end)}
    found = [match.span() for match in TOKEN.finditer(text)]
    firsts = [each[0][0] for each in sentences_among(text, found)]
    tokens = [
        piece
        for start, end in found
        for piece in pairwise([start, *(at for at in range(start + 1, end) if at in cuts), end])
    ]
    starts = [start for start, _ in tokens]
    placed = ((bisect_left(starts, n.start), bisect_left(starts, n.end), n.label) for n in names)
    spans = [Span(start, end, label) for start, end, label in placed if start < end]
    inside = {at for span in spans for at in range(span.start + 1, span.end)}
    edges = [bisect_left(starts, at) for at in (firsts[:1] if stretch.element == "S" else firsts)]
    openings = [span.start for span in spans]
    for start, end in pairwise([*(at for at in edges if at not in inside), len(tokens)]):
        within = spans[bisect_left(openings, start) : bisect_left(openings, end)]
        yield tokens[start:end], [Span(s.start - start, s.end - start, s.label) for s in within]


def _same(span: Span) -> Span:
    return span
