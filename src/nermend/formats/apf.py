"""ACE's APF: an XML file beside its SGML source. Its entities are the heads of NAM mentions."""

import html
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from nermend.core import InputError
from nermend.core.annotations import AnnotatedDocument, Form
from nermend.core.errors import locate_errors, quoted
from nermend.formats.files import BOM
from nermend.formats.offsets import Mark, unescape, unwritable
from nermend.formats.records import CharSpan, Content, Record, match_revisions, still_needed
from nermend.formats.source import Format, OutputPiece, Source, Target
from nermend.formats.standoff import (
    Omission,
    RawAnnotation,
    StandoffEntities,
    form_named,
    lines_and_entities,
    links_in,
    place_annotation,
    place_entities,
    text_file_of,
    text_path,
)

_LINE = " line"
"""Holds an element's line among its attributes, whose own names have no spaces."""
_MEND = "Mend the file to follow the APF DTD"
_MENTIONS = {"entity": "entity_mention", "value": "value_mention", "timex2": "timex2_mention"}
_RELATION_ARGUMENTS = {"relation_mention_argument", "rel_mention_arg"}
_EVENT_ARGUMENTS = {"event_mention_argument", "event_mention_participant"}

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OPENING = """\
<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">
<source_file URI={uri} TYPE="text">
<document DOCID={name}>
"""
_ENTITY = """\
<entity ID="E{number}" TYPE={label} SUBTYPE="Underspecified" CLASS="SPC">
  <entity_mention ID="E{number}-1" TYPE="NAM">
    <extent>{place}</extent>
    <head>{place}</head>
  </entity_mention>
</entity>
"""
_ENTITY_ELEMENT = re.compile(r"(?s)<entity\s[^>]*+(?<!/)>.*?</entity\s*>(?:\r?\n)?")
_MENTION = re.compile(r"(?s)<entity_mention\s.*?</entity_mention\s*>\s*+")
_DOCUMENT_TAG = re.compile(r"<document(?:\s[^>]*+)?>(?:\r?\n)?")
_ID = re.compile(r"""\sID\s*+=\s*+["']([^"']*+)""")
_REFERENCE = re.compile(r"""\s(?:REF|ENTITY|ENTITYMENTION)ID\s*+=\s*+["']([^"']*+)""")
_TYPE = re.compile(r"""(\sTYPE\s*+=\s*+)(?:"[^"]*+"|'[^']*+')""")


def read_apf(path: Path, xml: str, source: str, omissions: list[Omission]) -> AnnotatedDocument:
    return place_annotation(_parse_apf(path, xml, omissions), source, is_sgml=True)


def _parse_apf(path: Path, xml: str, omissions: list[Omission]) -> RawAnnotation:
    annotation = RawAnnotation(path, omissions=omissions)
    with locate_errors(path):
        root = _parse_xml(xml)
        if root.tag != "source_file" or root.find("document") is None:
            cause = "this is not APF: it has no source_file element with a document in it"
            raise InputError(cause, "Give an ACE .apf.xml file", line=_line(root))
        for item in root.iterfind("document/*"):
            if item.tag in _MENTIONS:
                _add_mentions(annotation, item)
            elif item.tag == "relation":
                _add_relations(annotation, item)
            elif item.tag == "event":
                _add_events(annotation, item)
            else:
                omissions.append(Omission(f"APF has no {item.tag} element", path, _line(item)))
    return annotation


def _parse_xml(xml: str) -> Element:
    """expat opens no DTD unless it is given a handler that does."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    body = xml.removeprefix(BOM).lstrip()
    skipped = xml.count("\n", 0, len(xml) - len(body))

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, {**attributes, _LINE: str(parser.CurrentLineNumber + skipped)})

    def refuse(name: str, *_: object) -> None:
        cause = f"the file has its own XML entity, {quoted(name)}, and those are not expanded"
        raise InputError(cause, "Write out its text", line=parser.CurrentLineNumber + skipped)

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = f"the file is not well-formed XML ({expat.ErrorString(error.code)})"
        raise InputError(cause, "Mend it, or copy it again", line=error.lineno + skipped) from error
    return builder.close()


def _add_mentions(annotation: RawAnnotation, item: Element) -> None:
    label = "TIME" if item.tag == "timex2" else _attribute(item, "TYPE")
    mentions = item.findall(_MENTIONS[item.tag])
    for mention in mentions:
        key, (start, end, quote) = _attribute(mention, "ID"), _stretch(mention, "extent")
        head, words = None, ""
        if mention.find("head") is not None:
            first, last, words = _stretch(mention, "head")
            head = first, last
        form = form_named(mention.get("TYPE", "")) if item.tag == "entity" else Form.UNKNOWN
        annotation.add(key, Mark(start, end, label, form, head, _line(mention), quote, words))
    if item.tag == "entity":
        annotation.chains.append(([_attribute(mention, "ID") for mention in mentions], _line(item)))


def _add_relations(annotation: RawAnnotation, item: Element) -> None:
    for mention in [*item.findall("relation_mention"), *item.findall("relation_mentions/*")]:
        arguments = sorted(
            (place, _target(child))
            for child in mention
            if child.tag in _RELATION_ARGUMENTS
            for place in [child.get("ARGNUM") or _attribute(child, "ROLE").removeprefix("Arg-")]
            if place in ("1", "2")
        )
        if [place for place, _ in arguments] != ["1", "2"]:
            cause = "this relation does not have one first and one second argument"
            raise InputError(cause, _MEND, line=_line(mention))
        (_, first), (_, second) = arguments
        annotation.relations.append((_subtyped(item), first, second, _line(mention)))


def _add_events(annotation: RawAnnotation, item: Element) -> None:
    for mention in item.iterfind("event_mention"):
        start, end, quote = _stretch(mention, "anchor")
        annotation.add(mention, Mark(start, end, line=_line(mention), quote=quote, is_trigger=True))
        arguments = [
            (_attribute(child, "ROLE"), _target(child))
            for child in mention
            if child.tag in _EVENT_ARGUMENTS
        ]
        annotation.events.append((_subtyped(item), mention, arguments, _line(mention)))


def _stretch(parent: Element, name: str) -> tuple[int, int, str]:
    """The start, the exclusive end and the quoted text."""
    found = [each for each in parent.iterfind(f"{name}/*") if each.tag in ("charseq", "charspan")]
    if len(found) != 1:
        cause = f"this {parent.tag} does not have one {name} with a charseq in it"
        raise InputError(cause, f"{_MEND}; only annotation of text is read", line=_line(parent))
    start, end = (_attribute(found[0], edge) for edge in ("START", "END"))
    if not re.fullmatch("[0-9]{1,12} [0-9]{1,12}", f"{start} {end}") or int(start) > int(end):
        cause = f"START {quoted(start)} and END {quoted(end)} are not a stretch of text"
        raise InputError(cause, "Give the offsets of its two ends", line=_line(found[0]))
    quote = unescape(found[0].text or "").strip()
    return int(start), int(end) + (found[0].tag == "charseq"), quote


def _subtyped(item: Element) -> str:
    return ".".join(filter(None, [_attribute(item, "TYPE"), item.get("SUBTYPE")]))


def _target(argument: Element) -> str:
    return argument.get("ENTITYMENTIONID") or _attribute(argument, "REFID")


def _attribute(element: Element, name: str) -> str:
    if not (value := element.get(name, "").strip()):
        raise InputError(f"this {element.tag} has no {name}", _MEND, line=_line(element))
    return value


def _line(element: Element) -> int:
    return int(element.attrib[_LINE])


class _Raw(NamedTuple):
    xml: str
    text: str
    marks: Mapping[Hashable, Mark]
    names: StandoffEntities


def _read(source: Source) -> Iterator[Record]:
    xml = source.text()
    annotation = _parse_apf(source.path, xml, [])
    text = source.beside(text_file_of(source.path, ".sgm")).text(source.encoding)
    named = {key: mark for key, mark in annotation.marks.items() if mark.form is Form.NAME}
    marks = {key: _head(mark) for key, mark in named.items() if source.wants_entities}
    other = links_in(annotation)
    other += ("mentions that are not names",) * (len(named) < len(annotation.marks))
    other += ("the extents of names",) * any(m[:2] != _head(m)[:2] for m in named.values())
    names = place_entities(source, marks, text, is_sgml=True)
    yield replace(names.record, other=other, raw=_Raw(xml, text, named, names))


def _head(mark: Mark) -> Mark:
    if mark.head is None:
        return mark
    return Mark(*mark.head, mark.label, line=mark.line, quote=mark.head_quote)


def _write(records: Iterable[Record], target: Target) -> Iterator[OutputPiece]:
    beside, numbers, base = text_path(target, ".apf.xml", ".sgm"), count(1), len("\n\n")
    yield _OPENING.format(uri=quoteattr(beside.name), name=quoteattr(beside.stem))
    yield beside, "<DOC>\n<TEXT>\n"
    for record, text, names in lines_and_entities(records):
        yield beside, escape(text)
        offsets = list(accumulate((len(escape(sign)) for sign in text), initial=base))
        for start, end, label in names:
            place = _charseq(record, text[start:end], offsets[start], offsets[end])
            yield _ENTITY.format(number=next(numbers), label=quoteattr(label), place=place)
        base = offsets[-1]
    yield beside, "</TEXT>\n</DOC>\n"
    yield "</document>\n</source_file>\n"


def _charseq(record: Record, text: str, start: int, end: int) -> str:
    if _NOT_XML.search(text):
        raise unwritable(record, "a control character in a name")
    quote = escape(escape(text))  # it quotes the SGML
    return f'<charseq START="{start}" END="{end - 1}">{quote}</charseq>'


def _edit(records: Iterable[Record], target: Target) -> Iterator[OutputPiece]:
    for record in records:
        raw: _Raw = record.raw
        yield _Reviser(record, raw).revised() if record.is_edited else raw.xml
        yield text_path(target, ".apf.xml", ".sgm"), raw.text


class _Reviser:
    """A type is its entity's, so a name that alone changes type gets an entity of its own."""

    def __init__(self, record: Record, raw: _Raw) -> None:
        self._record, self._raw, self._old = record, raw, raw.names.stretches
        heirs, self._added = match_revisions(list(self._old.values()), record.stretches)
        self._heirs = dict(zip(self._old, heirs, strict=True))
        self._needed = set(_REFERENCE.findall(raw.xml))

    def revised(self) -> str:
        xml = _ENTITY_ELEMENT.sub(self._entity, self._raw.xml)
        taken = set(_ID.findall(self._raw.xml))
        numbers = (n for n in count(1) if taken.isdisjoint([f"E{n}", f"E{n}-1"]))
        new = "".join(
            _ENTITY.format(number=next(numbers), label=quoteattr(n.label), place=self._place(n))
            for n in self._added
        )
        new = new.replace("\n", "\r\n") if "\r\n" in xml else new
        return _DOCUMENT_TAG.sub(lambda tag: tag[0] + new, xml, count=1)

    def _entity(self, element: re.Match[str]) -> str:
        keys = [key for key in map(_id, _MENTION.findall(element[0])) if key in self._old]
        if all(self._heirs[key] == self._old[key] for key in keys):
            return element[0]
        labels = {heir.label for key in keys if (heir := self._heirs[key])}
        label = labels.pop() if len(labels) == 1 else self._old[keys[0]].label
        text = _MENTION.sub(lambda mention: self._mention(mention[0], label), element[0])
        if _MENTION.search(text):
            return _TYPE.sub(lambda found: found[1] + quoteattr(label), text, count=1)
        if _id(text) in self._needed:
            raise still_needed(self._record, self._old[keys[0]])
        return ""

    def _mention(self, text: str, label: str) -> str:
        if (key := _id(text)) not in self._old:
            return text
        if (heir := self._heirs[key]) is None or heir.label != label:
            if key in self._needed:
                raise still_needed(self._record, self._old[key])
            self._added += [heir] if heir else []
            return ""
        if heir[:2] == self._old[key][:2]:
            return text
        mark, (start, end) = self._raw.marks[key], self._raw.names.text.counted(*heir[:2])
        parts = "head" if mark.head and mark.start <= start < end <= mark.end else "extent|head"
        place = self._place(heir)
        return re.sub(rf"(?s)<({parts})>.*?</\1>", lambda m: f"<{m[1]}>{place}</{m[1]}>", text)

    def _place(self, name: CharSpan) -> str:
        text = self._raw.names.text
        return _charseq(self._record, text.text[slice(*name[:2])], *text.counted(*name[:2]))


def _id(element: str) -> str:
    return html.unescape(found[1]).strip() if (found := _ID.search(element)) else ""


APF = Format(_read, _write, _edit, frozenset({Content.NESTED, Content.ADJACENT}))
