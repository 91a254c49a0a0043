"""The names in ACE's APF: the head of each mention of type NAM."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, count
from xml.sax.saxutils import escape, quoteattr

from nermend.core import InputError
from nermend.core.annotations import Form
from nermend.formats.annotations.apf import apf_draft
from nermend.formats.annotations.drafts import Mark
from nermend.formats.annotations.offsets import names_on_text
from nermend.formats.annotations.reading import text_of
from nermend.formats.format import Format, Piece, Target
from nermend.formats.records import Content, Record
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
    <extent><charseq START="{start}" END="{last}">{quote}</charseq></extent>
    <head><charseq START="{start}" END="{last}">{quote}</charseq></head>
  </entity_mention>
</entity>
"""


def _read(source: Source) -> Iterator[Record]:
    xml = source.text()
    draft = apf_draft(source.path, xml, [])
    text = source.beside(text_of(source.path, ".sgm")).text(source.encoding)
    named = {key: mark for key, mark in draft.marks.items() if mark.form is Form.NAME}
    marks = {key: _head(mark) for key, mark in named.items() if source.wants_names}
    other = links_in(draft)
    other += ("mentions that are not names",) * (len(named) < len(draft.marks))
    other += ("the extents of names",) * any(m[:2] != _head(m)[:2] for m in named.values())
    record = names_on_text(source, marks, text, is_sgml=True).record
    yield replace(record, other=other, raw=(xml, text))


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
            if _NOT_XML.search(text, start, end):
                raise unwritable(record, "a control character in a name")
            yield _ENTITY.format(
                number=next(numbers),
                label=quoteattr(label),
                start=offsets[start],
                last=offsets[end] - 1,
                quote=escape(escape(text[start:end])),  # it quotes the SGML
            )
        base = offsets[-1]
    yield beside, "</TEXT>\n</DOC>\n"
    yield "</document>\n</source_file>\n"


def _edit(records: Iterable[Record], target: Target) -> Iterator[Piece]:
    for record in records:
        if record.is_edited:
            cause = "APF's names cannot be changed in place: they take their types from entities"
            raise InputError(cause, "Write another format, such as .jsonl or .ann")
        xml, text = record.raw
        yield from (xml, (text_path(target, ".apf.xml", ".sgm"), text))


APF = Format(_read, _write, _edit, frozenset({Content.NESTED, Content.ADJACENT}))
