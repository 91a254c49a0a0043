"""Writing JSON: new files in each style, and old ones with other entities."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import Any

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import format_of
from nermend.formats.json.annotation_tools import SIDES, is_task
from nermend.formats.json.dialects import in_own_form, translated
from nermend.formats.json.entities import studio_result, with_score
from nermend.formats.json.keys import DOCUMENT_KEYS, KeyPath, drop_keys, would_mislead
from nermend.formats.json.reading import Raw, read_json
from nermend.formats.json.text_records import DOCCANO_KEY, TOKEN_KEYS
from nermend.formats.json_syntax import Object, patch_json, to_json
from nermend.formats.offsets import by_browser, on_its_own, with_gaps
from nermend.formats.records import Content, Record
from nermend.formats.source import Format, Target

_Style = Callable[[Record, Object, Target], Object]
"""One record as an object, with the given fields."""

_LINE_END = re.compile(r"[\r\n]")


class _KeyTakenError(Exception):
    """A field or column has a key that the style needs."""


def _tags(record: Record, fields: Object, target: Target) -> Object:
    own: Object = {"text": record.passage.text} if record.passage else {}
    own["tokens"] = tokens = record.tokens
    own["ner_tags"] = target.spelling.tags(record.names, len(tokens))
    return _merged(fields, own, record.columns)


def _prodigy(record: Record, fields: Object, _: Target) -> Object:
    text, names = on_its_own(record)
    spans = list(map(with_score, (name._asdict() for name in names), record.scores))
    if not record.has_tokens:
        return _merged(fields, {"text": text, "spans": spans})
    own = _tokenised(record, TOKEN_KEYS)
    starts = [token["start"] for token in own["tokens"]]
    for span in spans:
        first, end = (bisect_left(starts, span[edge]) for edge in ("start", "end"))
        span |= {"token_start": first, "token_end": end - 1}
    return _merged(fields, own | {"spans": spans})


def _spacy(record: Record, fields: Object, _: Target) -> Object:
    entities = [name._asdict() for name in on_its_own(record)[1]]
    return _merged(fields, _tokenised(record, ("id", "start", "end")) | {"ents": entities})


def _doccano(record: Record, fields: Object, _: Target) -> Object:
    text, names = on_its_own(record)
    counting = by_browser(text)
    shown = [(*counting.counted(start, end), label) for start, end, label in names]
    sign: Object = {DOCCANO_KEY: []} if shown != names else {}
    return _merged(sign | fields, {"text": text, "label": shown})


def _pipeline(record: Record, fields: Object, _: Target) -> Object:
    text, names = on_its_own(record)
    entities = [
        {"entity_group": label, "word": text[start:end], "start": start, "end": end}
        for start, end, label in names
    ]
    scored = list(map(with_score, entities, record.scores))
    return _merged(fields, {"text": text, "entities": scored})


def _label_studio(record: Record, fields: Object, target: Target) -> Object:
    text, names = on_its_own(record)
    regions = (studio_result(start, end, text[start:end], label) for start, end, label in names)
    result = list(map(with_score, regions, record.scores))
    task: Any = record.raw.value.data if isinstance(record.raw, Raw) else None
    if target.keeps_records and is_task(task):
        task = drop_keys(task, [(side,) for side in SIDES])
    else:
        task = {"data": _merged(fields, {"text": text})}
    return {**task, SIDES[target.is_prediction]: [{"result": result}]}


def _label_studio_predictions(record: Record, fields: Object, target: Target) -> Object:
    return _label_studio(record, fields, replace(target, is_prediction=True))


_STUDIO = _label_studio, _label_studio_predictions


def _tokenised(record: Record, keys: Sequence[str]) -> Object:
    (text, base, offsets), tokens = record.text, list[Object]()
    words = with_gaps(record)
    nexts = [*(word.start for word in words[1:]), len(text)]
    for number, (a, b, at) in enumerate(words):
        own = dict(zip(TOKEN_KEYS, (text[a:b], a, b, number, b < nexts[number]), strict=True))
        more = {
            name: (number if name == "head" else "") if at is None else values[at]
            for name, values in record.columns.items()
        }
        merged = _merged(own, more)
        tokens.append({key: merged[key] for key in (*keys, *more)})
    edges = accumulate((len(sentence.tokens) for sentence in record.sentences), initial=0)
    sentences = [
        {"start": offsets[a][0] - base, "end": offsets[b - 1][1] - base} for a, b in pairwise(edges)
    ]
    return {"text": text, "tokens": tokens} | ({"sents": sentences} if sentences[1:] else {})


def _merged(*parts: Mapping[str, Any]) -> Object:
    merged: Object = {}
    for part in filter(None, parts):
        if not merged.keys().isdisjoint(part):
            raise _KeyTakenError(next(key for key in part if key in merged))
        merged |= part
    return merged


def _in_the_way(record: Record, key: str, target: Target) -> InputError:
    kind = Content.COLUMNS if key in record.columns else Content.FIELDS
    cause = f"the output's format has its own use for the key {quoted(key)}"
    dropping = f"convert with --drop {kind} to go without"
    other = "rename that key" if target.keeps_records else dropping
    remedy = f"Write an N-best file (.jsonl, without --to), or {other}"
    return InputError(cause, remedy, line=record.line)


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
        if not (record.is_edited and raw.rewrites):
            return raw.value.body
        new = raw.rewritten(record, target)
        if models:
            new = in_own_form(json.loads(raw.value.body), raw.value.data, new, models, record)
        return patch_json(raw.value.body, new)

    models: dict[KeyPath, Any] = {}
    if target.is_sparing:  # a record with no entities does not show its dialect
        records = list(records)
        for value in (each.raw.value for each in records if each.raw.value.is_translated):
            for path, own in translated(json.loads(value.body), value.data):
                models[path] = models.get(path) or own
    records = iter(records)
    for first in records:
        every = chain([first], records)
        if {first.raw.ending, format_of(target.path)} == {".json", ".jsonl"}:
            lines = (_LINE_END.split(text) for text in map(body, every) if text)
            yield from _framed(
                ("".join(line.strip(" \t") for line in each) for each in lines), target, False
            )
        else:
            yield from (record.raw.value.before + body(record) for record in every)


def _format(style: _Style, *holds: Content) -> Format:
    def bodies(records: Iterable[Record], target: Target) -> Iterator[str]:
        document = -1
        for record in records:
            document += record.markers > 0 or document < 0
            fields = record.fields
            ids = {key: fields[key] for key in DOCUMENT_KEYS if key in fields} if fields else {}
            ids = ids or ({"document": document} if target.has_documents else {})
            is_split = style is _tags and not target.keeps_records
            for part in record.by_sentence() if is_split else [record]:
                if not (part.sentences or part.is_blank):
                    continue
                for key, value in () if style is _tags else part.fields.items():
                    if would_mislead(key, value):
                        raise _in_the_way(part, key, target)
                try:
                    body = style(part, ids | dict(part.fields), target)
                except _KeyTakenError as error:
                    raise _in_the_way(part, error.args[0], target) from None
                yield to_json(body)

    def write(records: Iterable[Record], target: Target) -> Iterator[str]:
        return _framed(bodies(records, target), target, style in _STUDIO)

    always = Content.ADJACENT, Content.FIELDS, Content.DOCUMENTS
    held = frozenset({*always, *holds})
    return Format(
        read_json,
        write,
        _edit,
        held,
        style is _tags,
        has_layers=True,
        encoding="utf-8",
        scanner="json.scanning:scan_json",
    )


TAGS = _format(_tags, Content.COLUMNS)
PRODIGY = _format(_prodigy, Content.COLUMNS, Content.NESTED, Content.SCORES)
SPACY = _format(_spacy, Content.COLUMNS)
DOCCANO = _format(_doccano, Content.NESTED)
PIPELINE = _format(_pipeline, Content.NESTED, Content.SCORES)
LABEL_STUDIO = _format(_label_studio, Content.NESTED, Content.SCORES)
LABEL_STUDIO_PREDICTIONS = _format(_label_studio_predictions, Content.NESTED, Content.SCORES)
