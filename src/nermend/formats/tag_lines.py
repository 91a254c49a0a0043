"""A prediction with the tags of a sentence on each line, as Transformers' run_ner.py writes it."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from nermend.core import InputError, Sentence
from nermend.core.display import counted, quoted_excerpt
from nermend.formats.columns.shape import MARKER
from nermend.formats.files import BOM, LINE
from nermend.formats.json_syntax import unwrap, wrap_like
from nermend.formats.records import Record
from nermend.formats.source import Format, Source, Target
from nermend.formats.tags import parse_tag

_SAMPLE = 50
_REMEDY = "Give a line for each sentence, with a tag for each of its tokens"


class _TagLine(NamedTuple):
    before: str
    line: str


def holds_tag_lines(source: Source) -> bool:
    """Columns of tags have one width, and it is not that of their text's sentences."""
    found = (match[0] for match in islice(LINE.finditer(source.head), _SAMPLE))
    rows = [_tags(line) for line in found if line.strip()]
    if not rows or not all(_is_tag(tag) for row in rows for tag in row):
        return False
    widths = [len(row) for row in rows]
    if len(set(widths)) > 1 or widths[0] == 1:
        return 2 * widths.count(1) <= len(widths) or _fits(widths, source)
    return _fits(widths, source)


def _fits(widths: list[int], source: Source) -> bool:
    if not source.words or max(widths) == 1:
        return False
    sizes = (len(each.tokens) for record in source.words.records() for each in record.sentences)
    return next(sizes, None) == widths[0]


def _is_tag(tag: object) -> bool:
    return type(tag) is int or (isinstance(tag, str) and (tag.isdecimal() or bool(parse_tag(tag))))


def _tags(line: str) -> list[str | int]:
    if line.lstrip().startswith("[") and isinstance(listed := unwrap(line), list):
        return [tag if type(tag) is int else str(tag) for tag in listed]
    return list(re.split(r",\s*|\s+", line.strip()))


def _read(source: Source) -> Iterator[Record]:
    if source.words is None:
        remedy = (
            "Give the file with their tokens as --text FILE, and the gold before the prediction"
        )
        raise InputError("this file has only tags, a sentence on each line", remedy, line=1)
    lines, path, number = _lines(source), source.words.path, 0
    for record in source.words.records():
        markers = record.markers
        for sentence in record.sentences:
            number, raw = next(lines)
            tags, tokens = _tags(raw.line.removeprefix(BOM)) if raw.line else [], sentence.verbatim
            if len(tags) != len(tokens):
                own = f"this line has {counted(len(tags), 'tag')}" if tags else "the file ends here"
                other = f"{path}:{sentence.line} has {counted(len(tokens), 'token')}"
                cause = f"{own}, but {other}: {quoted_excerpt(tokens, 0)}"
                raise InputError(cause, _REMEDY, line=number)
            spans = source.tags.spans(tags, number, step=0)
            tagged = Sentence(tokens, line=number, on_one_line=True).with_names(spans)
            yield Record((tagged,), markers, raw=raw)
            markers = 0
        yield from [Record((), markers, raw=_TagLine("", ""))] * bool(markers)
    number, raw = next(lines)
    if raw.line:
        raise InputError(f"the file goes on after {path} has ended", _REMEDY, line=number)
    yield Record((), raw=raw)


def _lines(source: Source) -> Iterator[tuple[int, _TagLine]]:
    """The last has only what follows the last tags."""
    before, number = list[str](), 0
    for number, line in enumerate(source.lines(), start=1):
        if line.removeprefix(BOM).strip() in ("", MARKER):
            before.append(line)
        else:
            yield number, _TagLine("".join(before), line)
            before = []
    yield number, _TagLine("".join(before), "")


def _edit(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        raw: _TagLine = record.raw
        if record.is_edited and (old := raw.line.removeprefix(BOM).strip()):
            (tags,) = target.spelling.columns(record.names, len(record.tokens), 1, record.line)
            raw = raw._replace(line=raw.line.replace(old, wrap_like(old, tags), 1))
        yield raw.before + raw.line


TAG_LINES = Format(_read, edit=_edit)
