"""Tools that wrap their records or nest their entities, put into the plain form."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import line_ends
from nermend.formats.json.entities import id_of, referred_to
from nermend.formats.json.keys import ABSENT, TEXT_KEYS, KeyPath, as_offset, value_at, with_value
from nermend.formats.json_syntax import Object, Value, members, to_json
from nermend.formats.layers import ANSWER
from nermend.formats.offsets import QuoteFinder
from nermend.formats.records import CharSpan, Record, match_revisions, still_needed

_TYPE = "type|label|entity_type|category|tag"
_QUOTE = "text|name|entity|mention|word|value"
_SCORE = "score|confidence|confidenceScore|confidence_score"
_DEPTH = 3
_NO_ENTITIES = frozenset({"tokens", "sentences", "relations", "events", ANSWER})

_ENVELOPES: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("classes", ("annotations",)),  # NER Annotator
    ("results", ("results", "documents")),  # Azure AI Language
    ("documents", ("documents",)),
    ("ResultList", ("ResultList",)),  # Amazon Comprehend's batches
    ("examples", ("examples",)),
    ("data", ("data",)),
)
"""A key that tells each, and the path to its records."""
_SIGNS = frozenset(sign for sign, _ in _ENVELOPES)


class Dialect(NamedTuple):
    """Each field is a path in an entity, with dots between its steps and bars between choices."""

    sign: str
    """The keys that tell it."""
    label: str
    start: str
    end: str = ""
    """Without it or a length, the quote gives the length."""
    quote: str = ""
    score: str = ""
    length: str = ""
    each: str = ""
    """A list with an item for each mention. The other paths are in the item or else the entity."""
    omits_zero: bool = False
    """As Google's APIs do."""
    may_include_end: bool = False
    """Whether an end is the last character, where the quote's length shows that."""


DIALECTS = {
    "Flair": Dialect(
        "start_pos end_pos labels",
        "labels.0.value|labels.0._value|labels.0",
        "start_pos",
        "end_pos",
        "text",
        "labels.0.confidence|labels.0._score",
    ),
    "LangExtract": Dialect(
        "extraction_class char_interval",
        "extraction_class",
        "char_interval.start_pos",
        "char_interval.end_pos",
    ),
    "CMeEE": Dialect(
        "start_idx end_idx", _TYPE, "start_idx", "end_idx", _QUOTE, _SCORE, may_include_end=True
    ),
    "GLiNER's test sets": Dialect("pos type", _TYPE, "pos.0", "pos.1", _QUOTE, _SCORE),
    "a pair of offsets": Dialect("span", _TYPE, "span.0", "span.1", _QUOTE, _SCORE),
    "BigBio": Dialect(
        "offsets type", _TYPE, "offsets.0.0|offsets.0", "offsets.-1.1|offsets.1", "text.0|text"
    ),
    "Azure AI Language": Dialect(
        "offset length", f"category|{_TYPE}", "offset", "", _QUOTE, _SCORE, "length"
    ),
    "Watson NLU": Dialect(
        "mentions type text",
        "type",
        "location.0",
        "location.1",
        "text",
        "confidence",
        each="mentions",
    ),
    "Google Natural Language": Dialect(
        "mentions name",
        "^type|^type_",
        "text.beginOffset|text.begin_offset",
        "",
        "text.content",
        "probability",
        each="mentions",
        omits_zero=True,
    ),
    "Google DLP": Dialect(
        "infoType location",
        "infoType.name",
        "location.codepointRange.start",
        "location.codepointRange.end",
        "quote",
        omits_zero=True,
    ),
    "Spark NLP": Dialect(
        "begin end result metadata",
        "metadata.entity",
        "begin",
        "end",
        "result",
        "metadata.confidence",
        may_include_end=True,
    ),
}


def in_plain_form(data: Any, *, keeps_extractions: bool) -> Any:
    """A record with its entities translated; the same object if there are none to translate.

    ``keeps_extractions`` leaves LangExtract's to be placed as a model's answer.
    """
    return _object(data, data, keeps_extractions, 1) if isinstance(data, dict) else data


def _object(data: Object, record: Object, keeps: bool, depth: int) -> Object:
    changes: Object = {}
    new: object
    for key, value in data.items():
        if type(value) is list:
            is_listed = value and type(value[0]) is dict and key not in _NO_ENTITIES
            if not is_listed or (keeps and key == "extractions"):
                continue
            new = _translate_items(value, record)
        elif type(value) is dict and key not in _NO_ENTITIES:
            if (new := _by_words(value) if key == "label" else None) is None:
                new = _by_columns(value)
            if new is None and depth < _DEPTH:
                new = _object(value, record, keeps, depth + 1)
        else:
            continue
        if new is not None and new is not value:
            changes[key] = new
    return data | changes if changes else data


def _translate_items(items: list[Any], record: Object) -> list[Object] | None:
    if not (dialects := _dialects(tuple(items[0]))):
        return None
    text = next((record[key] for key in TEXT_KEYS if type(record.get(key)) is str), "")
    finder = QuoteFinder(text)
    for dialect in dialects:
        found = [list(_translate(item, dialect, finder)) for item in items]
        if not any(each and all(each) for each in found):
            continue
        for item, entities in zip(items, found, strict=True):
            if not all(entities):
                cause = f"{quoted(to_json(item))} lacks the offsets or type that the others have"
                raise InputError(cause, "Give every entity the same keys, or remove it")
        return [entity for entities in found for entity in entities if entity]
    return None


@lru_cache(maxsize=256)
def _dialects(keys: tuple[str, ...]) -> list[Dialect]:
    if {"start", "end"} <= {*keys}:
        return []
    return [each for each in DIALECTS.values() if {*each.sign.split()} <= {*keys}]


def _translate(item: Any, dialect: Dialect, finder: QuoteFinder) -> Iterator[Object | None]:
    """None stands for an entity that is not in this dialect."""
    parts = _at(item, dialect.each) if dialect.each else [item]
    for part in parts if isinstance(parts, list) and parts else [None]:
        label, start, end, quote, score, length = (
            _first(paths, part, item) for paths in dialect[1:7]
        )
        start, end = as_offset(0 if start is None and dialect.omits_zero else start), as_offset(end)
        length = as_offset(length)
        quote = quote if isinstance(quote, str) and _at(part, "offsets.1.0") is ABSENT else None
        if start is not None and not dialect.end:
            if quote and (place := finder.find(start, quote)):
                start, end = place
            elif length is not None or (quote and not dialect.length):
                end = start + (length if length is not None else len(quote or ""))
        is_unsettled = dialect.may_include_end and not quote
        if start is None or end is None or not isinstance(label, str) or is_unsettled:
            yield None
        else:
            end += dialect.may_include_end and end - start + 1 == len(quote or "")
            more = {"text": quote, "score": score}
            plain = {"start": start, "end": end, "label": label}
            yield plain | {key: value for key, value in more.items() if value is not None}


def _first(paths: str, part: Any, item: Any) -> Any:
    """A path that starts with ^ is only in the entity."""
    for path in filter(None, paths.split("|")):
        for holder in (item,) if path[0] == "^" else (part, item):
            if (value := _at(holder, path.lstrip("^"))) is not ABSENT and value is not None:
                return value
    return None


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and step[-1].isdecimal() and len(value) > max(int(step), 0):
            value = value[int(step)]
        else:
            return ABSENT
    return value


def _by_words(types: Object) -> list[Object] | None:
    """CLUENER goes from each type to its strings, and from each to its places, ends included."""
    found = []
    for label, strings in types.items():
        if not isinstance(strings, dict):
            return None
        for text, places in strings.items():
            for place in places if isinstance(places, list) and places else [None]:
                match place:
                    case [int(start), int(end)]:
                        end += end - start != len(text)
                        found.append({"start": start, "end": end, "label": label, "text": text})
                    case _:
                        return None
    return found


def _by_columns(columns: Object) -> list[Object] | None:
    """Hugging Face's data sets turn a list of objects into an object of lists."""
    if not {"start", "end"} <= columns.keys():
        return None
    sizes = {len(each) if isinstance(each, list) else None for each in columns.values()}
    if len(sizes) > 1 or None in sizes:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def translated(own: Any, plain: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each place in a record that was put into the plain form, and what stood there."""
    if isinstance(own, dict) and isinstance(plain, dict):
        for key in (key for key in own if own[key] != plain[key]):
            yield from translated(own[key], plain[key], (*path, key))
    else:
        yield path, own


def in_own_form(
    own: Any, plain: Any, new: Any, models: Mapping[KeyPath, Any], record: Record
) -> Any:
    """``new``, which is an edit of ``plain``, spelt as ``own`` is.

    ``models`` has, from any record of the file, what ``translated`` found at each place.
    """
    for path, model in models.items():
        old, was, now = (value_at(each, path) for each in (own, plain, new))
        if now == was:
            value = old
        elif not isinstance(model, dict):
            value = _as_items(old or [], was or [], now, model[0], own, record) if model else now
        elif _by_columns(model) is None:
            value = _as_words(old, now, record)
        else:
            value = {key: [item.get(key) for item in now] for key in model}
        new = new if value is ABSENT else with_value(new, path, value)
    return new


def _as_words(old: Any, items: list[Object], record: Record) -> Object:
    """What stays keeps its order and its way of counting."""
    wanted = dict.fromkeys((item["label"], item["start"], item["end"]) for item in items)
    types: Object = {}
    for label, strings in old.items() if isinstance(old, dict) else ():
        for text, places in strings.items():
            for start, end in places:
                if wanted.pop((label, start, end + (end - start != len(text))), True) is None:
                    types.setdefault(label, {}).setdefault(text, []).append([start, end])
    for label, start, end in wanted:
        text = record.text.between(start, end)
        types.setdefault(label, {}).setdefault(text, []).append([start, end - 1])
    return types


def _as_items(
    old: list[Object], was: Any, now: list[Object], model: Object, data: Object, record: Record
) -> list[Object]:
    """An entity that is changed keeps its other keys, and a new one has only its dialect's."""
    finder = QuoteFinder("")
    dialect = next(d for d in _dialects(tuple(model)) if all(_translate(model, d, finder)))
    if dialect.each or dialect.omits_zero or not dialect.end:
        cause = "nermend reads this service's entities, but cannot write them"
        raise InputError(cause, "Convert the file first", line=record.line)
    before, after = ([CharSpan(e["start"], e["end"], e["label"]) for e in x] for x in (was, now))
    heirs = match_revisions(before, after).heirs
    for at in referred_to(old, data):
        if heirs[at] is None:
            raise still_needed(record, before[at])
    (plain,) = _translate(model, dialect, finder)
    own_end = as_offset(_first(dialect.end, model, model))
    includes_end = plain is not None and plain["end"] != own_end
    keys = {"id", *(path.split(".")[0] for paths in dialect[1:6] for path in paths.split("|"))}
    numbers = count(max((e["id"] for e in old if type(e.get("id")) is int), default=0) + 1)
    items = []
    for name in after:
        if name in heirs:
            item, former = old[at := heirs.index(name)], before[at]
            heirs[at] = None
        else:
            item, former = {key: model[key] for key in model if key in keys}, None
            if "id" in item:
                item["id"] = next(numbers) if type(item["id"]) is int else id_of(name)
        if name != former:
            item = _put(_put(item, dialect.label, name.label), dialect.score, ABSENT)
        if not former or name[:2] != former[:2]:
            if _at(item, "offsets.1.0") is not ABSENT:  # it was in pieces, and is now one
                item = item | {key: item[key][:1] for key in ("offsets", "text") if key in item}
            item = _put(item, dialect.quote, record.text.between(name.start, name.end))
            item = _put(_put(item, dialect.start, name.start), dialect.end, name.end - includes_end)
        items.append(item)
    return items


def _put(item: Object, paths: str, value: object) -> Object:
    """A copy with the value at the first of these paths that it has; without it, for ABSENT."""
    for path in filter(None, paths.split("|")):
        if _at(item, path) not in (ABSENT, None):
            item, (*steps, last) = deepcopy(item), path.split(".")
            holder: Any = _at(item, ".".join(steps)) if steps else item
            if value is ABSENT:
                del holder[last]
            else:
                holder[int(last) if isinstance(holder, list) else last] = value
            break
    return item


def without_envelopes(stream: Iterable[Value]) -> Iterator[Value]:
    """The envelope's own text goes before the records, so that it is written back."""
    rest = ""
    for value in stream:
        if rest:
            value, rest = value._replace(before=rest + value.before), ""
        if not (path := _envelope_path(value.data)):
            yield value
            continue
        start, data, text = 0, value.data, value.body
        for key in path:
            first, last = list(members(text))[2 * list(data).index(key) + 1]
            start, data, text = start + first, data[key], text[first:last]
        done, line, before = 0, value.line, value.before
        for item, (first, last) in zip(data, members(text), strict=True):
            if item is not None:  # NER Annotator's stands for a text that was skipped
                gap, body = value.body[done : start + first], text[first:last]
                yield Value(item, line := line + line_ends(gap), before + gap, body)
                done, line, before = start + last, line + line_ends(body), ""
        rest = before + value.body[done:]


def _envelope_path(data: Any) -> tuple[str, ...] | None:
    if type(data) is not dict or _SIGNS.isdisjoint(data):
        return None
    if any(type(data.get(key)) is str for key in TEXT_KEYS) or "tokens" in data:
        return None
    for sign, path in _ENVELOPES:
        records = value_at(data, path) if sign in data else None
        if isinstance(records, list) and any(isinstance(each, dict | list) for each in records):
            return path
    return None
