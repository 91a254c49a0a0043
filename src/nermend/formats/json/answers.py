"""Predictions without offsets or without a text: LLMs' answers, and pairing with the gold."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.answers import PlacedEntity, Placement, place_answer
from nermend.formats.answers.entities import fold_words
from nermend.formats.columns.shape import hold_tags
from nermend.formats.json.annotation_tools import is_task
from nermend.formats.json.detection import any_marks, is_answer_name, is_tag_list
from nermend.formats.json.entities import QUOTES, with_score
from nermend.formats.json.keys import (
    Body,
    KeyPath,
    Parsed,
    drop_keys,
    has_body,
    split_fields,
    unknown_style,
    value_at,
    with_value,
)
from nermend.formats.json.token_records import words_of
from nermend.formats.json_syntax import Object, Value, are_strings, to_json, unwrap
from nermend.formats.layers import ANSWER, Claim, claim_of
from nermend.formats.offsets import text_record
from nermend.formats.records import Answer, CharSpan, Record, TokenisedText, locate_tokens
from nermend.formats.source import GoldText, Source, Target

_ID_KEYS = ("id", "custom_id", "sent_id", "sentence_id", "idx", "doc_id", "document_id", "doc_key")
_MOST_ALTERED = 40
"""Characters of one text."""
_REMEDY = 'Give each record its "text", or one record for each of the gold\'s'

_EXCERPT = 200


class Borrowed(dict[str, Any]):
    """A record whose text is the gold's."""

    own: Any
    """The record as its file has it."""


class _Text(NamedTuple):
    text: str
    tokens: Sequence[str]
    fields: Mapping[str, Any]
    is_made_up: bool
    """Whether the gold has only tokens."""


def with_texts(stream: Iterable[Value], source: Source, column: object) -> Iterator[Value]:
    """If the first record has words, all pass as they are. Otherwise they are held in memory."""
    rest = iter(stream)
    first = next(rest)
    lacks_text = first.body and not (is_task(first.data) or has_body(first.data, column))
    if not (lacks_text and source.role.is_prediction):
        yield from chain([first], rest)
        return
    *values, last = _one_by_one([first, *rest]) if source.words else (first, first)
    records = [_as_object(value, source) for value in values]
    if source.words is None:
        cause = "this record has no text to go with its entities"
        remedy = 'Give each record its "text", or give the file with the texts as --text FILE'
        raise InputError(cause, remedy, line=first.line)
    pairs = _by_id(values, records, source.words) or _by_position(values, source.words)
    for place, (at, text) in zip(values, pairs, strict=False):
        data = Borrowed(_words(records[at], text, values[at], column) | records[at])
        data.own = values[at].data
        yield values[at]._replace(data=data, before=place.before, is_translated=True)
    yield last


def has_list_lines(source: Source) -> bool:
    """Whether each line of a prediction is the list of one text's entities, and not of records."""
    if not source.role.is_prediction or not source.head.lstrip().startswith("["):
        return False
    lines = [unwrap(line) for line in source.head.split("\n", 50)[:50] if line.strip()]
    if len(lines) < 2 or not all(isinstance(line, list) for line in lines):
        return False
    objects = (item for line in lines for item in line if isinstance(item, dict))
    return not any(isinstance(value, list) for item in objects for value in item.values())


def _one_by_one(values: list[Value]) -> list[Value]:
    """A file that is one list of strings has an answer in each."""
    first, *rest = values
    if len(rest) > 1 or not are_strings(first.data) or hold_tags(first.data):
        return values
    own = (
        Value(each, first.line, ",\n" if at else "[", to_json(each))
        for at, each in enumerate(first.data)
    )
    return [*own, rest[0]._replace(before="]\n")]


def _as_object(value: Value, source: Source) -> Object:
    data = value.data
    if isinstance(data, str):
        return {ANSWER: data}
    if isinstance(data, list):
        return {"predictions": data}
    if isinstance(data, dict):
        if any(_is_layer(key, data[key], source) for key in data):
            return data
        ids = {key: data[key] for key in _ID_KEYS if key in data}
        rest = {key: each for key, each in data.items() if key not in ids}
        if all(isinstance(each, list) and not any(map(any_marks, each)) for each in rest.values()):
            return ids | {ANSWER: rest}
    raise unknown_style(value.data).on_line(value.line)


def _is_layer(key: str, value: object, source: Source) -> bool:
    if is_answer_name(key) or any(key == name.split(".")[0] for name in source.layer_names):
        return True
    claim = claim_of(key)
    return claim is Claim.PREDICTION or (claim is Claim.ENTITIES and isinstance(value, list | dict))


def _words(record: Object, text: _Text, value: Value, column: object) -> Object:
    lists = [each for each in map(unwrap, record.values()) if isinstance(each, list) and each]
    if any(map(is_tag_list, lists)):
        return {"tokens": list(text.tokens)}
    spans = [item for each in lists for item in each if any_marks(item)]
    is_quoted = all(isinstance(e, dict) and (QUOTES - {"word", "entity"}) & e.keys() for e in spans)
    if text.is_made_up and not is_quoted and ANSWER not in record:
        raise unknown_style(value.data).on_line(
            value.line
        )  # nothing could show that the offsets count this spacing
    return {"text": text.text}


def _by_id(
    values: Sequence[Value], records: Sequence[Object], gold: GoldText
) -> list[tuple[int, _Text]]:
    """Nothing if the two files share no id."""
    keys = [key for key in _ID_KEYS if key in records[0]]
    texts = [_text([each]) for each in gold.records() if each.sentences] if keys else []
    theirs = [key for key in _ID_KEYS if texts and key in texts[0].fields]
    if not theirs:
        return []
    shared = next((key for key in keys if key in theirs), None)
    own, other = shared or keys[0], shared or theirs[0]
    wanted = {str(text.fields.get(other)): text for text in texts}
    given = [str(record.get(own)) for record in records]
    if len(wanted) < len(texts) or wanted.keys().isdisjoint(given):
        return []
    places: dict[str, int] = {}
    for at, name in enumerate(given):
        if name in places or name not in wanted:
            fault = "comes twice" if name in places else f"is no labelled record's in {gold.path}"
            raise InputError(f"the {own} {quoted(name)} {fault}", _REMEDY, line=values[at].line)
        places[name] = at
    for name in wanted:
        if name not in places:
            cause = f"no record has the {own} {quoted(name)}, which {gold.path} has"
            raise InputError(cause, _REMEDY, line=values[-1].line)
    return [(places[name], text) for name, text in wanted.items()]


def _by_position(values: Sequence[Value], gold: GoldText) -> list[tuple[int, _Text]]:
    """One for each of the gold's records or, if that is their number, documents or sentences."""
    every = [each for each in gold.records() if each.sentences or each.is_blank or each.skipped]
    labelled = [each for each in every if each.sentences]
    documents: list[list[Record]] = []
    for record in every:
        if record.markers or not documents:
            documents.append([])
        documents[-1].append(record)
    is_marked = any(record.markers for record in every)
    sentences = ([part] for record in labelled for part in record.by_sentence())
    for way in ([[e] for e in every], [[e] for e in labelled], documents * is_marked, [*sentences]):
        if len(way) == len(values):
            return list(enumerate(map(_text, way)))
    cause = f"this file has {counted(len(values), 'record')} without a text, and {gold.path} has"
    raise InputError(f"{cause} {counted(len(every), 'text')}", _REMEDY, line=values[-1].line)


def _text(records: Sequence[Record]) -> _Text:
    texts = (each.skipped.text if each.skipped else each.text.text for each in records)
    tokens = [token for each in records for token in each.tokens]
    is_own = len(records) == 1 and records[0].passage is not None
    return _Text("\n".join(texts), tokens, records[0].fields, not is_own)


def altered_texts(texts: Iterable[str], gold: GoldText) -> dict[int, str]:
    """The gold's text for each answer, by number, whose own has escapes or a few changed words.

    There are none unless the files have the same records, and nine in ten have the same words.
    """
    from rapidfuzz.distance import Indel

    records = (each for each in gold.records() if each.sentences or each.is_blank)
    found, changed, count = dict[int, str](), 0, 0
    for count, (own, record) in enumerate(zip_longest(texts, records), start=1):
        if own is None or record is None:
            return {}
        if "".join(own.split()) != "".join((text := record.text.text).split()):
            ours, theirs = fold_words(own), fold_words(text)
            most = min(max(len(ours), len(theirs)) // 3, _MOST_ALTERED)
            if Indel.distance(ours, theirs, score_cutoff=most) > most:
                return {}
            found[count - 1], changed = text, changed + (ours != theirs)
    return found if 10 * changed <= count else {}


def read_answer(
    data: Any, body: Body, path: KeyPath, line: int, types: Collection[str], new_key: str | None
) -> Parsed:
    """Written back, it has entities with offsets: under ``new_key``, or in the answer's place."""
    answer, passage = value_at(data, path), _passage(body)
    text = passage.text if passage else body.text or ""
    placement = place_answer(text, answer, types)
    entities = _on_tokens(placement.entities, passage) if passage else placement.entities
    record, _ = text_record(
        text,
        [CharSpan(*each[:3]) for each in entities],
        lambda _: line,
        [passage.offsets] if passage else None,
        has_tokens=bool(passage),
        scores=[each.score for each in entities],
    )
    sentences = record.sentences
    if placement.unplaced and not sentences:  # an empty text has no sentence to count them in
        placement = Placement(is_readable=False)
    elif placement.unplaced:
        sentences = replace(sentences[0], unplaced=placement.unplaced), *sentences[1:]

    def rewrite(data: Any, record: Record, _: Target) -> Any:
        items = (name._asdict() | {"text": text[slice(*name[:2])]} for name in record.stretches)
        new = list(map(with_score, items, record.scores))
        data = with_value(data, (0,) if body.root else (body.text_key,), text)
        if new_key and path == (ANSWER,):
            return drop_keys(data, [path]) | {new_key: new}
        return with_value(data, path, new)

    fields, other = split_fields(drop_keys(body.rest, [path[len(body.root) :]]))
    excerpt = (answer if isinstance(answer, str) else to_json(answer))[:_EXCERPT]
    record = replace(
        record,
        sentences=sentences,
        fields=fields,
        other=other,
        is_edited=True,
        answer=Answer(line, excerpt, placement.is_readable, placement.is_looping),
    )
    return Parsed(record, rewrite)


def require_placed(record: Record) -> None:
    """A gold may list its entities without offsets, but may not invent any."""
    remedy = "Correct it, or give the gold's entities offsets"
    if record.answer and not record.answer.is_readable:
        raise InputError(f"{quoted(record.answer.excerpt)} cannot be read as entities", remedy)
    for text, _ in record.sentences[0].unplaced if record.sentences else ():
        raise InputError(f"the gold entity {quoted(text)} is not in its text", remedy)


def _passage(body: Body) -> TokenisedText | None:
    """The record's own tokens, if it has any that spell its text."""
    if not body.tokens or (body.text is not None and not isinstance(body.tokens[0], str)):
        return None
    tokens = words_of(body.tokens)
    if body.text is None:
        return TokenisedText.of_tokens(tokens)
    return locate_tokens(body.text, tokens)


def _on_tokens(entities: Sequence[PlacedEntity], passage: TokenisedText) -> list[PlacedEntity]:
    starts, ends = ([token[side] for token in passage.offsets] for side in (0, 1))
    return [
        each._replace(
            start=starts[bisect_right(ends, each.start)],
            end=ends[bisect_left(starts, each.end) - 1],
        )
        for each in entities
    ]
