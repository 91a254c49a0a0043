"""Writing JSON: new files in each style, and old ones with other names."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, pairwise

from nermend.core.errors import quoted
from nermend.formats.files import format_of
from nermend.formats.format import Format, Target
from nermend.formats.jsons.keys import DOCUMENT_KEYS
from nermend.formats.jsons.label_studio import studio_result
from nermend.formats.jsons.patching import patched
from nermend.formats.jsons.reading import Raw, read_json
from nermend.formats.jsons.text_spans import TOKEN_KEYS
from nermend.formats.jsons.values import Object, dumped
from nermend.formats.passages import Passage
from nermend.formats.records import Content, Record
from nermend.formats.texts import on_its_own, unwritable

_Style = Callable[[Record, Object, Target], Object]
"""One record as an object, with the given fields."""

_LINE_END = re.compile(r"[\r\n]")


def _tags(record: Record, fields: Object, target: Target) -> Object:
    own: Object = {"text": record.passage.text} if record.passage else {}
    own["tokens"] = record.tokens
    own["ner_tags"] = target.spelling.tags(record.names, len(record.tokens))
    return _merged(record, fields, own, dict(record.columns))


def _prodigy(record: Record, fields: Object, _: Target) -> Object:
    passage, names = on_its_own(record)
    spans = [name._asdict() for name in names]
    if not record.has_tokens:
        return _merged(record, fields, {"text": passage.text, "spans": spans})
    starts = [start for start, _ in passage.offsets]
    for span in spans:
        first, end = (bisect_left(starts, span[edge]) for edge in ("start", "end"))
        span |= {"token_start": first, "token_end": end - 1}
    return _merged(record, fields, _tokenised(record, passage) | {"spans": spans})


def _spacy(record: Record, fields: Object, _: Target) -> Object:
    passage, names = on_its_own(record)
    entities = [name._asdict() for name in names]
    return _merged(record, fields, _tokenised(record, passage) | {"ents": entities})


def _doccano(record: Record, fields: Object, _: Target) -> Object:
    passage, names = on_its_own(record)
    return _merged(record, fields, {"text": passage.text, "label": names})


def _pipeline(record: Record, fields: Object, _: Target) -> Object:
    (text, *_rest), names = on_its_own(record)
    entities = [
        {"entity_group": label, "word": text[start:end], "start": start, "end": end}
        for start, end, label in names
    ]
    return _merged(record, fields, {"text": text, "entities": entities})


def _label_studio(record: Record, fields: Object, _: Target) -> Object:
    (text, *_rest), names = on_its_own(record)
    result = [studio_result(start, end, text[start:end], label) for start, end, label in names]
    return {"data": _merged(record, fields, {"text": text}), "annotations": [{"result": result}]}


def _tokenised(record: Record, passage: Passage) -> Object:
    text, _, offsets = passage
    tokens = [
        _merged(
            record,
            dict(zip(TOKEN_KEYS, (text[a:b], a, b, at, text[b : b + 1].isspace()), strict=True)),
            {name: values[at] for name, values in record.columns.items()},
        )
        for at, (a, b) in enumerate(offsets)
    ]
    edges = accumulate((len(sentence.tokens) for sentence in record.sentences), initial=0)
    sentences = [{"start": offsets[a][0], "end": offsets[b - 1][1]} for a, b in pairwise(edges)]
    return {"text": text, "tokens": tokens} | ({"sents": sentences} if sentences[1:] else {})


def _merged(record: Record, *parts: Object) -> Object:
    merged: Object = {}
    for key, value in chain.from_iterable(part.items() for part in parts):
        if key in merged:
            raise unwritable(record, f"a field or column named {quoted(key)} beside its own")
        merged[key] = value
    return merged


def _framed(bodies: Iterable[str], target: Target, is_list: bool) -> Iterator[str]:
    """A list where the file's name says so, and otherwise a record on each line."""
    ending = format_of(target.path)
    if ending == ".jsonl" or not (is_list or ending == ".json"):
        yield from (f"{body}\n" for body in bodies)
        return
    yield "["
    yield from (f"{',' * (at > 0)}\n{body}" for at, body in enumerate(bodies))
    yield "\n]\n"


def _edit(records: Iterable[Record], target: Target) -> Iterator[str]:
    def body(record: Record) -> str:
        raw: Raw = record.raw
        if record.is_edited and raw.rewrite:
            return patched(raw.value.body, raw.rewrite(record, target))
        return raw.value.body

    records = iter(records)
    for first in records:
        every = chain([first], records)
        if {first.raw.ending, format_of(target.path)} == {".json", ".jsonl"}:
            lines = (_LINE_END.split(text) for text in map(body, every) if text)
            yield from _framed(("".join(map(_bare, each)) for each in lines), target, False)
        else:
            yield from (record.raw.value.before + body(record) for record in every)


def _bare(line: str) -> str:
    return line.strip(" \t")


def _format(style: _Style, *holds: Content) -> Format:
    def bodies(records: Iterable[Record], target: Target) -> Iterator[str]:
        document = -1
        for record in records:
            document += record.markers > 0 or document < 0
            ids = {key: record.fields[key] for key in DOCUMENT_KEYS if key in record.fields}
            ids = ids or ({"document": document} if target.has_documents else {})
            for part in record.by_sentence() if style is _tags else [record]:
                if part.sentences:
                    yield dumped(style(part, ids | dict(part.fields), target))

    def write(records: Iterable[Record], target: Target) -> Iterator[str]:
        return _framed(bodies(records, target), target, style is _label_studio)

    always = Content.ADJACENT, Content.FIELDS, Content.DOCUMENTS
    return Format(read_json, write, _edit, frozenset({*always, *holds}), style is _tags, "utf-8")


TAGS = _format(_tags, Content.COLUMNS)
PRODIGY = _format(_prodigy, Content.COLUMNS, Content.NESTED)
SPACY = _format(_spacy, Content.COLUMNS)
DOCCANO = _format(_doccano, Content.NESTED)
PIPELINE = _format(_pipeline, Content.NESTED)
LABEL_STUDIO = _format(_label_studio, Content.NESTED)
