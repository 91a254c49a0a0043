"""Cutting SGML into paragraphs, each with its text, its names and its markup."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import BOM, MAX_LINE
from nermend.formats.records import Stretch
from nermend.formats.tags import MAX_DEPTH

_MARKUP = re.compile(r"(</?[A-Za-z][\w.-]*+(?:\s[^<>]*+|/)?>|<[!?][^<>]*+>|&#?\w{1,32};)")
_ELEMENT = re.compile(r"<(/?)([\w.-]*)")
_UNFINISHED = re.compile(r"<[A-Za-z/!?][^<>]*+\Z")
_NAME = re.compile(r"(?:([BE])_)?((?:ENA|TI|NU)MEX)")
_TYPE = re.compile(r"""(?i)\sTYPE\s*+=\s*+(?:"([^"|]*+)|'([^'|]*+)|([^\s"'|>]++))""")
"""MUC keys may allow two types, as in ``LOCATION|ORGANIZATION``; the first is the name's."""
_LONGEST_TAG = 2000


class Tag(NamedTuple):
    spelling: str
    at: int
    """Where it stands in the paragraph's ``markup``."""


class Name(NamedTuple):
    stretch: Stretch
    opening: Tag
    closing: Tag


class _Open(NamedTuple):
    kind: str
    label: str
    start: int
    tag: Tag
    line: int


@dataclass(slots=True)
class Paragraph:
    """The text up to the next tag that is not a name's, or the next paragraph break."""

    line: int
    element: str
    opens_document: bool = False
    raw: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    markup: list[str] = field(default_factory=list)
    """Its part of the file, without the tags of names."""
    places: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])
    """Where each part of ``text`` starts, in that and in ``markup``, and where the last ends."""
    names: list[Name] = field(default_factory=list)

    def add(self, markup: str, text: str) -> None:
        self.raw.append(markup)
        self.markup.append(markup)
        self.text.append(text)
        self.places.append((self.places[-1][0] + len(text), self.places[-1][1] + len(markup)))
        if self.places[-1][1] > MAX_LINE:
            cause = f"this paragraph is over {MAX_LINE:,} characters long"
            raise InputError(cause, "Break it with <p> tags or blank lines", line=self.line)

    def tag(self, spelling: str) -> Tag:
        self.raw.append(spelling)
        return Tag(spelling, self.places[-1][1])


def paragraphs(lines: Iterable[str]) -> Iterator[Paragraph]:
    """Within an element, a blank or indented line starts one. Outside any, every line does."""
    paragraph, opened, elements = Paragraph(1, ""), list[_Open](), list[str]()
    for line, text in _with_whole_tags(lines):
        is_wrapped = paragraph.element and (paragraph.element == "S" or not text[0].isspace())
        if not (opened or is_wrapped):
            yield paragraph
            paragraph = Paragraph(line, paragraph.element)
        for at, part in enumerate(_MARKUP.split(text)):
            tag = _ELEMENT.match(part) if at % 2 else None
            element = tag[2].upper() if tag else ""
            if not tag:
                paragraph.add(part, _unescaped(part) if at % 2 else part.replace(BOM, ""))
            elif name := _NAME.fullmatch(element):
                _mark(paragraph, opened, part, name[2], bool(tag[1]) or name[1] == "E", line)
            elif opened and element in ("DOC", "TEXT", "TXT"):
                raise _unclosed(opened)
            elif opened or not element:
                paragraph.add(part, re.sub(r"[^\r\n]+", " ", part))
            else:
                yield paragraph
                _enter(elements, element, is_end=bool(tag[1]))
                opens = element == "DOC" and not tag[1]
                paragraph = Paragraph(line + part.count("\n"), "".join(elements[-1:]), opens)
                paragraph.add(part, "")
    if opened:
        raise _unclosed(opened)
    yield paragraph


def retyped(tag: str, label: str) -> str:
    """An opening tag with another type, and its other attributes as they were."""
    found = _TYPE.search(tag)
    assert found and found.lastindex
    start, end = found.span(found.lastindex)
    return tag[:start] + (f'"{label}"' if found[3] else label) + tag[end:]


def _with_whole_tags(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Lines, joined where a tag runs over from one to the next."""
    first, text = 1, ""
    for number, line in enumerate(lines, start=1):
        text += line
        if not _UNFINISHED.search(text[-_LONGEST_TAG:]):
            yield first, text
            first, text = number + 1, ""
    yield from [(first, text)] if text else ()


def _enter(elements: list[str], element: str, *, is_end: bool) -> None:
    """An element that is opened again was ended without a tag, as MUC-7's paragraphs are."""
    if element in ("DOC", "IEER_DOC"):
        elements.clear()
        return
    if element in elements:
        del elements[elements.index(element) :]
    if not is_end and len(elements) < MAX_DEPTH:
        elements.append(element)


def _mark(
    paragraph: Paragraph, opened: list[_Open], tag: str, kind: str, is_end: bool, line: int
) -> None:
    at = paragraph.places[-1][0]
    if is_end:
        if not opened or opened[-1].kind != kind:
            cause = f"{quoted(tag)} closes no open {kind}"
            raise InputError(cause, "Restore the tag that opens the name", line=line)
        name = opened.pop()
        stretch = Stretch(name.start, at, name.label)
        paragraph.names.append(Name(stretch, name.tag, paragraph.tag(tag)))
    elif not (found := _TYPE.search(tag)):
        cause = f"{quoted(tag)} has no TYPE"
        raise InputError(cause, 'Write it like <ENAMEX TYPE="PERSON">', line=line)
    elif len(opened) == MAX_DEPTH:
        cause = f"names nest more than {MAX_DEPTH} deep"
        raise InputError(cause, "Add the tags that end them", line=opened[0].line)
    else:
        label = _unescaped("".join(found.groups("")))
        opened.append(_Open(kind, label, at, paragraph.tag(tag), line))


def _unescaped(text: str) -> str:
    """An entity that HTML lacks, such as the newswire's &LR;, stays as it is."""

    def meaning(match: re.Match[str]) -> str:
        found = html.unescape(match[0])
        return match[0] if found.endswith(";") and len(found) > 1 else found

    return re.sub(r"&#?\w{1,32};", meaning, text)


def _unclosed(opened: list[_Open]) -> InputError:
    cause = f"this {opened[-1].kind} is never closed"
    return InputError(cause, "Add the tag that ends the name", line=opened[-1].line)
