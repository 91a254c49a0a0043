"""What Python code gives: columns of texts, and any library's entities or an LLM's answers."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from enum import Enum
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeGuard

from nermend.core import InputError, Sentence
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.answer_log import AnswerLog
from nermend.formats.answers import place_answer
from nermend.formats.json.entities import QUOTES, fold, keys_by_role
from nermend.formats.python_entities import read_score, score_in
from nermend.formats.records import Answer, Record
from nermend.formats.tags import is_label
from nermend.languages.tokeniser import TOKEN
from nermend.taggers.entities import Entities, Entity

_ATTRIBUTES = (
    {"start": "start_char", "end": "end_char", "label": "label_", "text": "text"},  # spaCy
    {"start": "start_char", "end": "end_char", "label": "type", "text": "text"},  # Stanza
    {"start": "start_position", "end": "end_position", "label": "tag", "score": "score"},  # Flair
    {"start": "start", "end": "end", "label": "entity_type", "score": "score"},  # Presidio
    {"start": "start", "end": "end", "label": "label", "score": "score", "text": "text"},
    {"start": "start", "end": "end", "label": "label"},
)
_LISTS = "entities", "spans", "ents"
_TAG = re.compile(r"O|[BIESLUM]-\S+")
_RESPELT = frozenset({"word", "name", "value"})
"""Tools may respell these, so they are quotes only where they spell some part of the text."""
_DEEPEST, _EXCERPT = 20, 200
_SHAPE = (
    "Give each as {'start': 0, 'end': 3, 'label': 'PER'} or (0, 3, 'PER'), counting the string's "
    "characters"
)

_ASK_FOR_JSON = 'Ask the model for a JSON list like [{"text": "Ada", "type": "PER"}]'


def list_column(column: Any, argument: str) -> list[Any]:
    """A list, an array, or a column of a data frame, an Arrow table or a data set."""
    is_table = hasattr(column, "columns") or hasattr(column, "column_names")
    if is_table or isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        kind = "a whole table" if is_table else f"of type {type(column).__name__}"
        remedy = "Give a list or one column, with an item for each text, even if there is only one"
        raise InputError(f"{argument} is {kind}", remedy)
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def list_texts(texts: Any) -> list[str]:
    found = list_column(texts, "texts")
    for number, text in enumerate(found):
        if not isinstance(text, str):
            remedy = "Give strings; pandas reads an empty cell as NaN unless keep_default_na=False"
            raise InputError(f"texts[{number}] is {quoted(repr(text))}, not a string", remedy)
    return list(map(str, found))


def to_plain(value: Any, depth: int = _DEEPEST) -> Any:
    """As JSON would hold it. Other libraries' entities become dicts, and generators are run."""
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Real):
        number = int(value) if isinstance(value, Integral) else float(value)
        return number if number == number else None  # NaN is pandas' null
    if type(value).__name__ == "NAType":  # and so is this
        return None
    if depth and not isinstance(value, Mapping | list | tuple):
        value = _unwrap(value)
    if depth and isinstance(value, Mapping):
        return {str(to_plain(key)): to_plain(each, depth - 1) for key, each in value.items()}
    if depth and isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [to_plain(each, depth - 1) for each in value]
    if isinstance(value, str | bool | int | float):
        return value
    cause = f"a value of type {type(value).__name__} is neither an entity nor an answer"
    raise InputError(cause, "Give a list of entities, or the text of the LLM's answer")


def _unwrap(value: Any) -> Any:
    for names in _ATTRIBUTES:
        if all(hasattr(value, name) for name in names.values()):
            return {key: getattr(value, name) for key, name in names.items()}
    if hasattr(value, "ents"):
        return value.ents
    for method in "model_dump", "tolist", "as_py":
        if hasattr(value, method):
            return getattr(value, method)()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def read_entities(text: str, given: Any) -> Entities:
    """Entities that must have their offsets, as the gold's must."""
    items = _find_items(to_plain(given))
    if items is None:
        raise InputError(f"{quoted(repr(given))} is not a list of entities with offsets", _SHAPE)
    return _read_items(text, items)


def read_prediction(text: str, given: Any, types: Collection[str] = ()) -> Entities:
    """Whatever is not a list of entities with offsets is an LLM's answer."""
    if isinstance(given, Entities):
        found = _read_items(text, to_plain(given))
        found.unplaced, found.answer = given.unplaced, given.answer
        return found
    plain = to_plain(given)
    if (items := _find_items(plain)) is not None:
        if not isinstance(plain, str):
            return _read_items(text, items)
        with suppress(InputError):  # an LLM's own offsets are often wrong
            if items and all(map(_is_exact, items, found := _read_items(text, items))):
                return found
    if isinstance(plain, bool | int | float):
        cause = f"{plain!r} is neither a list of entities nor an answer"
        raise InputError(cause, "Give a list of entities, or the text of the LLM's answer")
    if isinstance(plain, list) and _has_offsets(plain):
        cause = f"{quoted(repr(given))} is not a list of entities"
        raise InputError(cause, "Give a list for each text, even if it has only one entity")
    if isinstance(plain, list) and all(isinstance(x, str) and _TAG.fullmatch(x) for x in plain):
        raise InputError(f"{quoted(repr(plain))} are tags, and a string has no tokens", _SHAPE)
    placed = place_answer(text, plain, types)
    found = Entities(
        Entity(each.start, each.end, each.label, text[each.start : each.end], each.score)
        for each in placed.entities
    )
    if placed.unplaced and not TOKEN.search(text):
        raise InputError("this answer has entities, and its text is empty", "Give it its text")
    answer = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    found.unplaced = placed.unplaced
    found.answer = Answer(0, answer[:_EXCERPT], placed.is_readable, placed.is_looping)
    return found


def read_column(
    texts: Sequence[str], rows: Sequence[Any], argument: str, read: Callable[[str, Any], Entities]
) -> list[Entities]:
    """``rows`` has what was given for each text."""
    if len(rows) != len(texts):
        cause = f"{argument} has {counted(len(rows), 'item')} for {counted(len(texts), 'text')}"
        raise InputError(cause, "Give one for each text")
    found = []
    for number, (text, row) in enumerate(zip(texts, rows, strict=True)):
        try:
            found.append(read(text, row))
        except InputError as error:
            raise InputError(f"{argument}[{number}]: {error.cause}", error.remedy) from error
    return found


def warn_of_unreadable(texts: Sequence[str], found: Sequence[Entities], stacklevel: int) -> None:
    """An empty list would otherwise pass for a text without entities."""
    if bad := [text for text, each in zip(texts, found, strict=True) if not each.is_readable]:
        answers = counted(len(bad), "unreadable answer")
        message = f"{answers}, first for {quoted(bad[0])}: read as finding nothing."
        warnings.warn(message, stacklevel=stacklevel)


def log_answers(
    tagged: Iterable[tuple[int, Sequence[Sentence], Entities]], source: str, types: Collection[str]
) -> AnswerLog:
    """Each text comes with its line, its tagged sentences, and what was found in it."""
    log = AnswerLog()
    for line, sentences, found in tagged:
        if found.answer:
            record = Record(tuple(sentences), answer=found.answer._replace(line=line))
            log.add(record, Path(source), types)
    return log


def require_readable(log: AnswerLog, source: str) -> None:
    try:
        log.require_readable()
    except InputError as error:
        raise InputError(f"{source}: {error.cause}", _ASK_FOR_JSON) from None


def _find_items(plain: Any) -> list[Any] | None:
    """The entities, if any of them has offsets."""
    if isinstance(plain, str):
        plain = _parse_cell(plain)
    if isinstance(plain, dict):
        if len(lists := [plain[key] for key in _LISTS if key in plain]) == 1:
            return _find_items(lists[0]) if isinstance(lists[0], list | dict) else None
        plain = _transpose(plain)
    if isinstance(plain, list) and (not plain or any(map(_has_offsets, plain))):
        return plain
    return None


def _parse_cell(cell: str) -> Any:
    """A data frame that was read from CSV has its lists as text."""
    if not cell.startswith("["):
        return None
    for parse in json.loads, ast.literal_eval:
        try:
            return to_plain(parse(cell))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    return None


def _transpose(columns: dict[str, Any]) -> list[Any] | None:
    """A data set may keep a list of dicts as a dict of lists."""
    is_table = all(isinstance(each, list) for each in columns.values())
    if not (is_table and {"start", "end"} <= keys_by_role(columns, ()).keys()):
        return None
    if len(set(map(len, columns.values()))) > 1:
        raise InputError("its lists of starts, ends and types differ in length", _SHAPE)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _has_offsets(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and isinstance(item[0], int | float)
    roles = keys_by_role(item, ())
    return any(item[roles[role]] is not None for role in ("start", "end") if role in roles)


def _read_items(text: str, items: list[Any]) -> Entities:
    return Entities(_read_item(text, item) for item in items)


def _read_item(text: str, item: Any) -> Entity:
    roles = keys_by_role(item, ())
    start, end, label = (item[roles[r]] if r in roles else None for r in ("start", "end", "label"))
    label = label[0] if isinstance(label, list) and len(label) == 1 else label
    if not (_is_whole(start) and _is_whole(end) and isinstance(label, str)):
        raise InputError(f"{quoted(repr(item))} has no start, end and type", _SHAPE)
    start, end, label = int(start), int(end), label.strip()
    if not is_label(label):
        raise InputError(f"{quoted(label)} cannot be a type", "Give each entity a type")
    if roles["start"] == "start_token":
        raise InputError(f"{quoted(repr(item))} counts tokens", _SHAPE)
    if roles["label"] == "entity" and "word" in item:
        cause = f"{quoted(repr(item))} is a piece of a word, and not an entity"
        raise InputError(cause, "Give the pipeline an aggregation_strategy, such as 'first'")
    place = f"the {quoted(label)} from character {start} to {end}"
    if not 0 <= start < end <= len(text):
        fault = "is empty" if 0 <= end <= start else f"is outside its text, which has {len(text)}"
        raise InputError(f"{place} {fault}", _SHAPE)
    covered = text[start:end]
    if not TOKEN.search(covered):
        raise InputError(f"{place} is only white space", _SHAPE)
    keys = (QUOTES | _RESPELT) & item.keys() - {roles["label"]} if type(item) is dict else ()
    for key in sorted(keys):
        if isinstance(quote := item[key], str) and _contradicts(quote, key, covered, text):
            remedy = "Count the string's own characters, or leave out the offsets to have it found"
            raise InputError(f"{place} is {quoted(covered)}, not {quoted(quote)}", remedy)
    return Entity(start, end, label, covered, read_score(score_in(item)))


def _is_exact(item: Any, entity: Entity) -> bool:
    """Whether it has no words besides its type, or else quotes just what its offsets cover."""
    values = item.values() if isinstance(item, dict) else item
    words = {value for value in values if isinstance(value, str)} - {entity.label}
    return not words or entity.text in words


def _is_whole(offset: Any) -> TypeGuard[float]:
    return type(offset) is int or (type(offset) is float and offset.is_integer())


def _contradicts(quote: str, key: str, covered: str, text: str) -> bool:
    return fold(quote) != fold(covered) and (key not in _RESPELT or fold(quote) in fold(text))
