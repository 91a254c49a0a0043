"""PubTator: a title and an abstract, and then a line for each entity."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.annotations.counting import QuoteFinder
from nermend.formats.annotations.drafts import Mark, is_quote
from nermend.formats.files import BOM
from nermend.formats.format import Format
from nermend.formats.records import Record, Stretch
from nermend.formats.source import Source
from nermend.formats.texts import CHECK_OFFSETS, text_record

_PASSAGE = re.compile(r"([^|\t]++)\|[a-z]{1,20}\|(.*)", re.DOTALL)
_REMEDY = "Give ID|t|title, ID|a|abstract, and ID, start, end, text and type parted by tabs"


@dataclass(slots=True)
class _Article:
    key: str
    line: int
    passages: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    other: dict[str, None] = field(default_factory=dict)


def _read(source: Source) -> Iterator[Record]:
    article = None
    for number, raw in enumerate(source.lines(), start=1):
        if not (line := raw.removeprefix(BOM).rstrip("\r\n")).strip():
            continue
        if passage := _PASSAGE.fullmatch(line):
            if not article or article.key != passage[1] or line.startswith(f"{article.key}|t|"):
                yield from [_record(article)] if article else ()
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
        elif source.wants_names:
            start, end, quote, label, *links = cells
            article.marks.append(Mark(int(start), int(end), label, line=number, quote=quote))
            article.other |= dict.fromkeys(["the identifier of each name"] * any(links))
    yield from [_record(article)] if article else ()


def _record(article: _Article) -> Record:
    """One character parts the title from the abstract."""
    text = "\n".join(article.passages)
    finder, names = QuoteFinder(text), []
    for mark in article.marks:
        covered = text[mark.start : mark.end]
        # The NCBI disease corpus has spaces in its quotes where its text has quotation marks.
        if is_quote(mark.quote.replace('"', " "), covered.replace('"', " ")):
            names.append(Stretch(*mark[:3]))
        elif len(mark.quote.encode()) >= mark.end - mark.start >= len(mark.quote) and (
            place := finder.find(mark.start, mark.quote)
        ):
            names.append(Stretch(*place, mark.label))
        else:
            where = f"the text from offset {mark.start} to {mark.end}"
            cause = f"{where} is {quoted(covered)}, not {quoted(mark.quote)}"
            raise InputError(cause, CHECK_OFFSETS, line=mark.line)
    title = len(article.passages[0])
    record, _ = text_record(text, names, lambda at: article.line + (at > title))
    return replace(record, markers=1, fields={"doc_id": article.key}, other=tuple(article.other))


PUBTATOR = Format(_read)
