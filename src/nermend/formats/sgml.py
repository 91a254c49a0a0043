"""Entities marked up in SGML, as in MUC-6, MUC-7 and IE-ER."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from html import escape
from operator import itemgetter
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import BOM, MAX_LINE
from nermend.formats.offsets import lines_of, on_its_own, text_record, unwritable
from nermend.formats.records import CharSpan, Content, Record, match_revisions, splice
from nermend.formats.source import Format, Source, Target
from nermend.formats.tags import MAX_DEPTH
from nermend.languages.tokeniser import TOKEN, group_sentences

_MARKUP = re.compile(r"(</?[A-Za-z][\w.-]*+(?:\s[^<>]*+|/)?>|<[!?][^<>]*+>|&#?\w{1,32};)")
_ELEMENT = re.compile(r"<(/?)([\w.-]*)")
_UNFINISHED = re.compile(r"<[A-Za-z/!?][^<>]*+\Z")
_NAME = re.compile(r"(?:([BE])_)?((?:ENA|TI|NU)MEX)")
_TYPE = re.compile(r"""(?i)\sTYPE\s*+=\s*+(?:"([^"|]*+)|'([^'|]*+)|([^\s"'|>]++))""")
"""MUC keys may allow two types, as in ``LOCATION|ORGANIZATION``; the first is the entity's."""
_LONGEST_TAG = 2000

_NOT_TEXT = frozenset(
    {"DOCNO", "DOCID", "DOCTYPE", "DATE_TIME", "STORYID", "AN", "SO", "CO", "IN", "GV"}
    | {"ANNOTATION"}
)
"""Identifiers, codes and editors' notes, in which the evaluations marked no entities."""
_ATTRIBUTE = re.compile(r"""\s([A-Za-z_]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')?""")

_KINDS = dict.fromkeys(("DATE", "TIME", "DURATION"), "TIMEX") | dict.fromkeys(
    ("MONEY", "PERCENT", "CARDINAL", "MEASURE"), "NUMEX"
)
_DOCUMENT = "<DOC>\n<TEXT>\n", "</TEXT>\n</DOC>\n"

_HELD = frozenset({Content.NESTED, Content.ADJACENT, Content.DOCUMENTS})


class _SgmlTag(NamedTuple):
    spelling: str
    at: int
    """Where it stands in the paragraph's ``markup``."""


class _MarkedEntity(NamedTuple):
    stretch: CharSpan
    opening: _SgmlTag
    closing: _SgmlTag


class _Open(NamedTuple):
    kind: str
    label: str
    start: int
    tag: _SgmlTag
    line: int


@dataclass(slots=True)
class Paragraph:
    """The text up to the next tag that is not an entity's, or the next paragraph break."""

    line: int
    element: str
    opens_document: bool = False
    raw: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    markup: list[str] = field(default_factory=list)
    """Its part of the file, without the tags of entities."""
    places: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])
    """Where each part of ``text`` starts, in that and in ``markup``, and where the last ends."""
    names: list[_MarkedEntity] = field(default_factory=list)

    def add(self, markup: str, text: str) -> None:
        self.raw.append(markup)
        self.markup.append(markup)
        self.text.append(text)
        self.places.append((self.places[-1][0] + len(text), self.places[-1][1] + len(markup)))
        if self.places[-1][1] > MAX_LINE:
            cause = f"this paragraph is over {MAX_LINE:,} characters long"
            raise InputError(cause, "Break it with <p> tags or blank lines", line=self.line)

    def tag(self, spelling: str) -> _SgmlTag:
        self.raw.append(spelling)
        return _SgmlTag(spelling, self.places[-1][1])


def _split_paragraphs(lines: Iterable[str]) -> Iterator[Paragraph]:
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
        stretch = CharSpan(name.start, at, name.label)
        paragraph.names.append(_MarkedEntity(stretch, name.tag, paragraph.tag(tag)))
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


class _Raw(NamedTuple):
    paragraph: Paragraph
    lead: int = 0
    """How much white space the record's text leaves off the start of the paragraph's."""
    stretches: tuple[CharSpan, ...] = ()


def _read_sgml(source: Source) -> Iterator[Record]:
    fields: dict[str, str] = {}
    markers = 0
    for paragraph in _split_paragraphs(source.lines()):
        whole = "".join(paragraph.text)
        markers += paragraph.opens_document
        if not paragraph.names and (paragraph.element in _NOT_TEXT or not TOKEN.search(whole)):
            if whole.strip() and paragraph.element in _NOT_TEXT:
                before = fields.get(paragraph.element, "")
                fields[paragraph.element] = f"{before} {whole.strip()}".strip()
            yield Record((), raw=_Raw(paragraph))
        else:
            record = _record(paragraph, whole, source.wants_entities)
            yield replace(record, markers=markers, fields=fields)
            fields, markers = {}, 0


def _record(paragraph: Paragraph, whole: str, wants_entities: bool) -> Record:
    text = whole.strip()
    lead, lines = len(whole) - len(whole.lstrip()), lines_of(whole, paragraph.line)
    names = [
        CharSpan(max(start - lead, 0), min(end - lead, len(text)), label)
        for (start, end, label), _, _ in (paragraph.names if wants_entities else ())
    ]
    tokens = [match.span() for match in TOKEN.finditer(text)]
    sentences = [tokens] if paragraph.element == "S" else group_sentences(text, tokens)
    record, stretches = text_record(text, names, lambda at: lines(lead + at), sentences)
    openings = (name.opening.spelling for name in paragraph.names)
    keys = {key.upper() for tag in openings for key in _ATTRIBUTE.findall(tag)} - {"TYPE"}
    other = tuple(f"the {key} of a name" for key in sorted(keys))
    return replace(record, other=other, raw=_Raw(paragraph, lead, tuple(stretches)))


_Pair = tuple[_SgmlTag, _SgmlTag]


class _Dialect(NamedTuple):
    """How the tags of an entity are spelt."""

    opening: str
    closing: str

    def write(self, records: Iterable[Record], target: Target) -> Iterator[str]:
        is_open = False
        for record in (part for each in records for part in each.by_sentence()):
            if record.markers or not is_open:
                yield _DOCUMENT[1] * is_open + _DOCUMENT[0]
                is_open = True
            if record.sentences:
                text, names = on_its_own(record)
                paragraph = Paragraph(1, "S")
                for sign in text:
                    paragraph.add(escape(sign, quote=False), sign)
                pairs = [self._tags(record, paragraph, name) for name in names]
                yield f"<s>{_marked(record, paragraph, pairs)}</s>\n"
        yield _DOCUMENT[1]

    def edit(self, records: Iterable[Record], target: Target) -> Iterator[str]:
        for record in records:
            raw: _Raw = record.raw
            yield self._revised(record, raw) if record.is_edited else "".join(raw.paragraph.raw)

    def _revised(self, record: Record, raw: _Raw) -> str:
        heirs, added = match_revisions(raw.stretches, record.stretches)
        pairs = [self._tags(record, raw.paragraph, name, raw.lead) for name in added]
        for (_, opening, closing), old, heir in zip(
            raw.paragraph.names, raw.stretches, heirs, strict=True
        ):
            if heir is None:
                continue
            if heir[:2] != old[:2] or _KINDS.get(heir.label) != _KINDS.get(old.label):
                opening, closing = self._tags(record, raw.paragraph, heir, raw.lead)
            elif heir != old:
                opening = _SgmlTag(_retype(opening.spelling, _label(record, heir)), opening.at)
            pairs.append((opening, closing))
        return _marked(record, raw.paragraph, pairs)

    def _tags(self, record: Record, paragraph: Paragraph, name: CharSpan, lead: int = 0) -> _Pair:
        kind = _KINDS.get(name.label, "ENAMEX")
        values = {"upper": kind, "lower": kind.lower(), "label": _label(record, name)}
        places, start, end = paragraph.places, lead + name.start, lead + name.end
        first = places[bisect_right(places, start, key=itemgetter(0)) - 1]
        last = places[bisect_left(places, end, key=itemgetter(0))]
        return (
            _SgmlTag(self.opening.format_map(values), first[1] + start - first[0]),
            _SgmlTag(self.closing.format_map(values), last[1] + end - last[0]),
        )


_MUC_TAGS = _Dialect('<{upper} TYPE="{label}">', "</{upper}>")
_IEER_TAGS = _Dialect('<b_{lower} type="{label}">', "<e_{lower}>")


def _retype(tag: str, label: str) -> str:
    """An opening tag with another type, and its other attributes as they were."""
    found = _TYPE.search(tag)
    assert found and found.lastindex
    start, end = found.span(found.lastindex)
    return tag[:start] + (f'"{label}"' if found[3] else label) + tag[end:]


def _label(record: Record, name: CharSpan) -> str:
    if "|" in name.label:
        raise unwritable(record, "a type with | in it")
    return escape(name.label)


def _marked(record: Record, paragraph: Paragraph, pairs: Iterable[_Pair]) -> str:
    tags: list[_SgmlTag] = []
    waiting: list[_SgmlTag] = []
    for opening, closing in sorted(pairs, key=lambda pair: (pair[0].at, -pair[1].at)):
        while waiting and waiting[-1].at <= opening.at:
            tags.append(waiting.pop())
        if waiting and waiting[-1].at < closing.at:
            raise unwritable(record, "names that overlap without one being inside the other")
        tags.append(opening)
        waiting.append(closing)
    edits = ((at, at, spelling) for spelling, at in (*tags, *reversed(waiting)))
    return splice("".join(paragraph.markup), edits)


MUC = Format(_read_sgml, _MUC_TAGS.write, _MUC_TAGS.edit, _HELD)
IEER = Format(_read_sgml, _IEER_TAGS.write, _IEER_TAGS.edit, _HELD)
