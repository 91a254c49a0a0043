"""SGML as records: one for each paragraph, or for each sentence where those are marked."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from nermend.formats.prose import TOKEN, sentences_among
from nermend.formats.records import Record, Stretch
from nermend.formats.sgml.paragraphs import Paragraph, paragraphs
from nermend.formats.source import Source
from nermend.formats.texts import lines_of, text_record

_NOT_TEXT = frozenset(
    {"DOCNO", "DOCID", "DOCTYPE", "DATE_TIME", "STORYID", "AN", "SO", "CO", "IN", "GV"}
    | {"ANNOTATION"}
)
"""Identifiers, codes and editors' notes, in which the evaluations marked no names."""
_ATTRIBUTE = re.compile(r"""\s([A-Za-z_]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+')?""")


class Raw(NamedTuple):
    paragraph: Paragraph
    lead: int = 0
    """How much white space the record's text leaves off the start of the paragraph's."""
    stretches: tuple[Stretch, ...] = ()


def read_sgml(source: Source) -> Iterator[Record]:
    fields: dict[str, str] = {}
    markers = 0
    for paragraph in paragraphs(source.lines()):
        whole = "".join(paragraph.text)
        markers += paragraph.opens_document
        if not paragraph.names and (paragraph.element in _NOT_TEXT or not TOKEN.search(whole)):
            if whole.strip() and paragraph.element in _NOT_TEXT:
                before = fields.get(paragraph.element, "")
                fields[paragraph.element] = f"{before} {whole.strip()}".strip()
            yield Record((), raw=Raw(paragraph))
        else:
            record = _record(paragraph, whole, source.wants_names)
            yield replace(record, markers=markers, fields=fields)
            fields, markers = {}, 0


def _record(paragraph: Paragraph, whole: str, wants_names: bool) -> Record:
    text = whole.strip()
    lead, lines = len(whole) - len(whole.lstrip()), lines_of(whole, paragraph.line)
    names = [
        Stretch(max(start - lead, 0), min(end - lead, len(text)), label)
        for (start, end, label), _, _ in (paragraph.names if wants_names else ())
    ]
    tokens = [match.span() for match in TOKEN.finditer(text)]
    sentences = [tokens] if paragraph.element == "S" else sentences_among(text, tokens)
    record, stretches = text_record(text, names, lambda at: lines(lead + at), sentences)
    openings = (name.opening.spelling for name in paragraph.names)
    keys = {key.upper() for tag in openings for key in _ATTRIBUTE.findall(tag)} - {"TYPE"}
    other = tuple(f"the {key} of a name" for key in sorted(keys))
    return replace(record, other=other, raw=Raw(paragraph, lead, tuple(stretches)))
