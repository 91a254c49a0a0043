"""BioC, in XML or JSON, and PubTator. Their offsets count through a whole document."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from msgspec import Struct, ValidationError, convert

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import BOM, LINE
from nermend.formats.json.dialects import without_envelopes
from nermend.formats.json_syntax import Object, stream_values
from nermend.formats.offsets import CHECK_OFFSETS, Mark, QuoteFinder, is_quote, text_record
from nermend.formats.records import CharSpan, Record
from nermend.formats.source import Format, Source

_TYPE_KEYS = ("type", "entity_type", "class", "category")

_PASSAGE = re.compile(r"([^|\t]++)\|[a-z]{1,20}\|(.*)", re.DOTALL)
_REMEDY = "Give ID|t|title, ID|a|abstract, and ID, start, end, text and type parted by tabs"


class _Location(Struct):
    offset: int
    length: int


class _Annotation(Struct):
    locations: list[_Location]
    infons: dict[str, Any] = {}
    text: str | None = None
    line: int | None = None


class _Part(Struct):
    """A document, a passage or a sentence."""

    id: str | int | None = None
    offset: int | None = None
    text: str | None = None
    passages: list["_Part"] = []
    sentences: list["_Part"] = []
    annotations: list[_Annotation] = []
    relations: list[Any] = []
    line: int | None = None

    def walk(self) -> Iterator["_Part"]:
        yield self
        for part in (*self.passages, *self.sentences):
            yield from part.walk()


def _read_bioc(source: Source) -> Iterator[Record]:
    is_xml = source.head.lstrip().startswith("<")
    for data, line in _from_xml(source) if is_xml else _from_json(source):
        try:
            document = convert(data, _Part, strict=False)
        except ValidationError as error:
            cause = f"this document is not one of BioC's ({error})"
            raise InputError(cause, "Mend it, or export it again", line=line) from error
        yield _record(document, line, source)


def _record(document: _Part, line: int, source: Source) -> Record:
    parts = list(document.walk())
    texts = [part for part in parts if part.text and not any(s.text for s in part.sentences)]
    if any(part.offset is None for part in texts):
        raise InputError("a passage here has no offset", CHECK_OFFSETS, line=line)
    texts.sort(key=lambda part: part.offset or 0)
    offsets = [part.offset or 0 for part in texts]
    starts = [0, *accumulate(len(part.text or "") + 1 for part in texts)]
    finders, names = [QuoteFinder(part.text or "") for part in texts], []
    annotations = [each for part in parts for each in part.annotations if source.wants_entities]
    mentions = [each for each in annotations if any(place.length for place in each.locations)]
    for each in mentions:
        own_line, first = each.line or line, min(place.offset for place in each.locations)
        if (at := bisect_right(offsets, first) - 1) < 0:
            raise InputError("an annotation lies in no passage", CHECK_OFFSETS, line=own_line)
        start, end = _place(each, texts[at], finders[at], own_line)
        names.append(CharSpan(starts[at] + start, starts[at] + end, _type(each, own_line)))
    text = "\n".join(part.text or "" for part in texts)
    lines = [part.line or line for part in texts]
    record, _ = text_record(text, names, lambda at: lines[bisect_right(starts, at) - 1])
    other = {
        "relations": any(part.relations for part in parts),
        "annotations of whole documents": len(mentions) < len(annotations),
        "the infons of each name": any(len(each.infons) > 1 for each in mentions),
    }
    fields = {} if document.id is None else {"doc_id": document.id}
    return replace(record, markers=1, fields=fields, other=tuple(filter(other.get, other)))


def _place(annotation: _Annotation, part: _Part, finder: QuoteFinder, line: int) -> tuple[int, int]:
    """A discontinuous entity runs from its first piece to its last."""
    base, text, quote = part.offset or 0, part.text or "", annotation.text
    pieces = sorted((e.offset - base, e.offset - base + e.length) for e in annotation.locations)
    start, end = pieces[0][0], max(end for _, end in pieces)
    covered = " ".join(text[a:b] for a, b in pieces)
    if end <= len(text) and (not quote or is_quote(quote, covered) or quote == text[start:end]):
        return start, end
    if place := finder.find_within(start, end, quote or ""):  # the standard counts bytes
        return place
    where = f"the text from offset {base + start} to {base + end}"
    fault = f"is {quoted(covered)}, not {quoted(quote)}" if quote else "is outside its passage"
    raise InputError(f"{where} {fault}", CHECK_OFFSETS, line=line)


def _type(annotation: _Annotation, line: int) -> str:
    for key in _TYPE_KEYS:
        if isinstance(label := annotation.infons.get(key), str):
            return label
    raise InputError("an annotation has no type", 'Give it an infon with the key "type"', line=line)


def _from_json(source: Source) -> Iterator[tuple[Any, int]]:
    for value in without_envelopes(stream_values(source.file.chunks("utf-8"))):
        if value.body and not (isinstance(value.data, dict) and "passages" in value.data):
            cause = "this is no BioC document: it has no passages"
            raise InputError(cause, "Export it again, or name its --format", line=value.line)
        yield from [(value.data, value.line)] if value.body else ()


def _from_xml(source: Source) -> Iterator[tuple[Object, int]]:
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    lines, number = dict[Element, int](), 1
    try:
        for chunk in source.file.chunks(source.encoding):
            for line in LINE.findall(chunk.removeprefix(BOM) if number == 1 else chunk):
                parser.feed(line)
                events: Any = parser.read_events()
                for event, element in events:
                    if event == "start":
                        lines[element] = number
                    elif element.tag == "document":
                        yield _part(element, lines), lines[element]
                        element.clear()
                        lines.clear()
                number += line.endswith("\n")
        parser.close()
    except (ParseError, KeyError) as error:
        cause = f"this cannot be read as BioC XML ({str(error).partition(':')[0]})"
        raise InputError(cause, "Mend the file, or export it again", line=number) from error


def _part(element: Element, lines: dict[Element, int], depth: int = 0) -> Object:
    """As BioC's JSON has it."""
    annotations = [
        {
            "locations": [place.attrib for place in each.iterfind("location")],
            "infons": {infon.get("key", ""): infon.text for infon in each.iterfind("infon")},
            "text": each.findtext("text"),
            "line": lines[each],
        }
        for each in element.iterfind("annotation")
    ]
    inner = {
        f"{tag}s": [_part(each, lines, depth + 1) for each in element.iterfind(tag)]
        for tag in ("passage", "sentence")[depth : depth + 1]
    }
    offset = element.findtext("offset")
    own = {"id": element.findtext("id"), "text": element.findtext("text"), "line": lines[element]}
    lists = {"annotations": annotations, "relations": element.findall("relation")}
    return own | {"offset": offset and offset.strip()} | inner | lists


BIOC = Format(_read_bioc)


@dataclass(slots=True)
class _Article:
    key: str
    line: int
    passages: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    other: dict[str, None] = field(default_factory=dict)


def _read_pubtator(source: Source) -> Iterator[Record]:
    article = None
    for number, raw in enumerate(source.lines(), start=1):
        if not (line := raw.removeprefix(BOM).rstrip("\r\n")).strip():
            continue
        if passage := _PASSAGE.fullmatch(line):
            if not article or article.key != passage[1] or line.startswith(f"{article.key}|t|"):
                yield from [_article_record(article)] if article else ()
                article = _Article(passage[1], number)
            article.passages.append(passage[2])
            continue
        key, *cells = line.split("\t")
        if not article or key != article.key or len(cells) < 3:
            cause = f"{quoted(line)} is no entity or relation of the article above it"
            raise InputError(cause, _REMEDY, line=number)
        if not re.match(r"[\s\-]*\d", cells[0]) and cells[0]:
            article.other["relations"] = None
        elif len(cells) < 4 or not all(re.fullmatch("[0-9]{1,12}", each) for each in cells[:2]):
            raise InputError(f"{quoted(line)} lacks offsets or a type", _REMEDY, line=number)
        elif source.wants_entities:
            start, end, quote, label, *links = cells
            article.marks.append(Mark(int(start), int(end), label, line=number, quote=quote))
            article.other |= dict.fromkeys(["the identifier of each name"] * any(links))
    yield from [_article_record(article)] if article else ()


def _article_record(article: _Article) -> Record:
    """One character parts the title from the abstract."""
    text = "\n".join(article.passages)
    finder, names = QuoteFinder(text), []
    for mark in article.marks:
        covered = text[mark.start : mark.end]
        # The NCBI disease corpus has spaces in its quotes where its text has quotation marks.
        if is_quote(mark.quote.replace('"', " "), covered.replace('"', " ")):
            names.append(CharSpan(*mark[:3]))
        elif place := finder.find_within(mark.start, mark.end, mark.quote):
            names.append(CharSpan(*place, mark.label))
        else:
            where = f"the text from offset {mark.start} to {mark.end}"
            cause = f"{where} is {quoted(covered)}, not {quoted(mark.quote)}"
            raise InputError(cause, CHECK_OFFSETS, line=mark.line)
    title = len(article.passages[0])
    record, _ = text_record(text, names, lambda at: article.line + (at > title))
    return replace(record, markers=1, fields={"doc_id": article.key}, other=tuple(article.other))


PUBTATOR = Format(_read_pubtator)
