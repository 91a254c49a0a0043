"""The names in ACE's APF: the head of each mention of type NAM."""

import html
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, count
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from nermend.core.annotations import Form
from nermend.formats.annotations.apf import apf_draft
from nermend.formats.annotations.drafts import Mark
from nermend.formats.annotations.offsets import Names, names_on_text
from nermend.formats.annotations.reading import text_of
from nermend.formats.format import Format, Piece, Target
from nermend.formats.records import Content, Record, Stretch
from nermend.formats.revisions import revised, still_needed
from nermend.formats.source import Source
from nermend.formats.standoff import lines_and_names, links_in, text_path
from nermend.formats.texts import unwritable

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


class _Raw(NamedTuple):
    xml: str
    text: str
    marks: Mapping[Hashable, Mark]
    names: Names


def _read(source: Source) -> Iterator[Record]:
    xml = source.text()
    draft = apf_draft(source.path, xml, [])
    text = source.beside(text_of(source.path, ".sgm")).text(source.encoding)
    named = {key: mark for key, mark in draft.marks.items() if mark.form is Form.NAME}
    marks = {key: _head(mark) for key, mark in named.items() if source.wants_names}
    other = links_in(draft)
    other += ("mentions that are not names",) * (len(named) < len(draft.marks))
    other += ("the extents of names",) * any(m[:2] != _head(m)[:2] for m in named.values())
    names = names_on_text(source, marks, text, is_sgml=True)
    yield replace(names.record, other=other, raw=_Raw(xml, text, named, names))


def _head(mark: Mark) -> Mark:
    if mark.head is None:
        return mark
    return Mark(*mark.head, mark.label, line=mark.line, quote=mark.head_quote)


def _write(records: Iterable[Record], target: Target) -> Iterator[Piece]:
    beside, numbers, base = text_path(target, ".apf.xml", ".sgm"), count(1), len("\n\n")
    yield _OPENING.format(uri=quoteattr(beside.name), name=quoteattr(beside.stem))
    yield beside, "<DOC>\n<TEXT>\n"
    for record, text, names in lines_and_names(records):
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


def _edit(records: Iterable[Record], target: Target) -> Iterator[Piece]:
    for record in records:
        raw: _Raw = record.raw
        yield _Reviser(record, raw).revised() if record.is_edited else raw.xml
        yield text_path(target, ".apf.xml", ".sgm"), raw.text


class _Reviser:
    """A type is its entity's, so a name that alone changes type gets an entity of its own."""

    def __init__(self, record: Record, raw: _Raw) -> None:
        self._record, self._raw, self._old = record, raw, raw.names.stretches
        heirs, self._added = revised(list(self._old.values()), record.stretches)
        self._heirs = dict(zip(self._old, heirs, strict=True))
        self._needed = set(_REFERENCE.findall(raw.xml))

    def revised(self) -> str:
        xml, taken = (
            _ENTITY_ELEMENT.sub(self._entity, self._raw.xml),
            set(_ID.findall(self._raw.xml)),
        )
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

    def _place(self, name: Stretch) -> str:
        text = self._raw.names.text
        return _charseq(self._record, text.text[slice(*name[:2])], *text.counted(*name[:2]))


def _id(element: str) -> str:
    return html.unescape(found[1]).strip() if (found := _ID.search(element)) else ""


APF = Format(_read, _write, _edit, frozenset({Content.NESTED, Content.ADJACENT}))
