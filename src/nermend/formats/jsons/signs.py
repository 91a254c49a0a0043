"""What shows that a JSON value is meant as entities, even in a form that cannot be read."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from nermend.core import InputError
from nermend.formats.jsons.items import fold, inner_of, marks_of
from nermend.formats.jsons.keys import Body
from nermend.formats.jsons.literals import TagRow, unwrapped
from nermend.formats.jsons.values import Object
from nermend.formats.layers import is_syntax, types_in, words_in
from nermend.formats.rows.sample import hold_tags
from nermend.formats.schemes import TAG_ROW

_TYPE_WORDS = frozenset({"label", "type", "tag", "entity", "class", "category", "taxonomy", "kind"})
_PLACE_WORDS = frozenset({"start", "begin", "offset", "offsets", "pos", "span", "interval"})
_DEPTH = 10
_BETWEEN_NAMES = re.compile(r"\s*[,;|\n，、；]\s*")


def has_trace(value: Any, body: Body, types: Collection[str], depth: int = 0) -> bool:
    """Whether, somewhere inside, it has entities, tags, one of these types or names of the text."""
    if depth > _DEPTH:
        return False
    if holds_entities(value := unwrapped(value), body):
        return True
    if isinstance(value, str):
        parts = _BETWEEN_NAMES.split(value)
        is_trace = _names_a_type(value, types) or (len(parts) > 1 and _are_names(parts, body))
        return is_trace and not _is_in(value, body)
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        if hold_tags(value):
            return not is_syntax(types_in(value), value)
        if len(value) != len(body.tokens or ()) and _are_names(value, body):
            return True
    inside = [*value, *value.values()] if isinstance(value, dict) else value
    return isinstance(inside, list) and any(has_trace(e, body, types, depth + 1) for e in inside)


def holds_entities(value: Any, body: Body) -> bool:
    if isinstance(value, TagRow):
        return not is_syntax(types_in(value), value)
    if isinstance(value, str):
        return bool(
            TAG_ROW.match(value) or re.search(r"""\{\s*["'][^{}]*["'](label|type)""", value)
        )
    if isinstance(value, dict):
        return lists_words(value, body) or any(
            _is_entity(i, body) for v in value.values() for i in flat_items(v)
        )
    return any(_is_entity(item, body) for item in flat_items(value))


def lists_words(value: Object, body: Body) -> bool:
    """Whether it goes from types to the words that have them, as language models answer."""
    lists = [each for each in value.values() if each and isinstance(each, list)]
    is_words = all(_is_in(word, body) for each in lists for word in each)
    return bool(lists) and is_words and not any(hold_tags(each) for each in lists)


def flat_items(value: Any) -> Iterable[Any]:
    """DyGIE++ lists the entities of each sentence apart, and Label Studio those of each person."""
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict) and isinstance(item.get("result"), list):
            yield from item["result"]
        else:
            is_row = isinstance(item, list) and all(isinstance(e, list | dict) for e in item)
            yield from item if is_row else [item]


def any_marks(item: Any) -> list[Any]:
    with suppress(InputError):
        return marks_of(item)
    return []


def _is_entity(item: Any, body: Body) -> bool:
    if isinstance(item, list):
        is_pair = len(item) == 2 and all(isinstance(each, str) for each in item)
        return bool(any_marks(item)) or (
            is_pair and _is_in(item[0], body) and not _is_in(item[1], body)
        )
    if not isinstance(inner := inner_of(item), dict):
        return False
    words = {word for key in inner for word in words_in(key)}
    has_place = bool(words & _PLACE_WORDS) or any(_is_in(value, body) for value in inner.values())
    return has_place and bool(words & _TYPE_WORDS)


def _is_in(value: Any, body: Body) -> bool:
    return isinstance(value, str) and bool(value.strip()) and value in body.plain


def _names_a_type(text: str, types: Collection[str]) -> bool:
    found = (each for each in types if each in text)
    return any(re.search(rf"(?<![A-Za-z]){re.escape(e)}(?![a-z])", text) for e in found)


def _are_names(parts: Sequence[str], body: Body) -> bool:
    """Whether they are some words of the text, and not all of it."""
    return all(_is_in(part, body) for part in parts) and fold("".join(parts)) != fold(body.plain)
