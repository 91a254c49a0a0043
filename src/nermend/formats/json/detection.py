"""What shows that a JSON value is meant as entities, or as an LLM's answer."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from nermend.core import InputError
from nermend.formats.columns.shape import hold_tags, most
from nermend.formats.json.annotation_tools import VERDICTS
from nermend.formats.json.entities import fold, inner_of, marks_of
from nermend.formats.json.keys import Body
from nermend.formats.json_syntax import Object, TagRow, are_strings, unwrap
from nermend.formats.layers import ANSWER, Claim, claim_of, is_syntax, types_in, words_in
from nermend.formats.tags import TAG_ROW, UNTYPED

_TYPE_WORDS = frozenset({"label", "type", "tag", "entity", "class", "category", "taxonomy", "kind"})
_PLACE_WORDS = frozenset({"start", "begin", "offset", "offsets", "pos", "span", "interval"})
_DEPTH = 10
_BETWEEN_NAMES = re.compile(r"\s*[,;|\n，、；]\s*")

Samples = Sequence[tuple[Any, Body]]
_ANSWER_WORDS = frozenset({ANSWER, "response", "output", "completion", "reply", "result"})
_TRIED = 30


def has_trace(value: Any, body: Body, types: Collection[str], depth: int = 0) -> bool:
    """Whether, somewhere inside, it has entities, tags, one of these types or words of the text."""
    if depth > _DEPTH:
        return False
    if holds_entities(value := unwrap(value), body):
        return True
    if isinstance(value, str):
        parts = _BETWEEN_NAMES.split(value)
        is_trace = _names_a_type(value, types) or (len(parts) > 1 and _are_names(parts, body))
        return is_trace and not _is_in(value, body)
    if are_strings(value) and value:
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
    is_words = all(_is_word_of(word, body) for each in lists for word in each)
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
        is_pair = len(item) == 2 and are_strings(item)
        is_typed_quote = is_pair and _is_in(item[0], body) and not _is_in(item[1], body)
        return bool(any_marks(item)) or is_typed_quote
    if not isinstance(inner := inner_of(item), dict):
        return False
    words = {word for key in inner for word in words_in(key)}
    has_place = bool(words & _PLACE_WORDS) or any(_is_in(value, body) for value in inner.values())
    return has_place and bool(words & _TYPE_WORDS)


def _is_in(value: Any, body: Body) -> bool:
    return isinstance(value, str) and bool(value.strip()) and value in body.plain


def _is_word_of(value: Any, body: Body) -> bool:
    return _is_in(value, body) and _has_word(body.plain, value)


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(word)}(?![a-z])", text))


def _names_a_type(text: str, types: Collection[str]) -> bool:
    return any(each in text and _has_word(text, each) for each in types)


def _are_names(parts: Sequence[str], body: Body) -> bool:
    """Whether they are some words of the text, and not all of it."""
    return all(_is_in(part, body) for part in parts) and fold("".join(parts)) != fold(body.plain)


def is_answer_name(name: str) -> bool:
    return not _ANSWER_WORDS.isdisjoint(words_in(name))


def are_answers(name: str, values: Samples, has_strings: bool) -> bool:
    """Where the name says so, even offsets are a model's, and may be miscounted."""
    if not values or all(value in VERDICTS for value, _ in values):
        return False
    if name == ANSWER or (has_strings and is_answer_name(name)):
        return not most(_are_tag_lists(value, body) for value, body in values)
    return most(_lacks_offsets(value, body) for value, body in values)


def group_by_type(objects: Samples) -> bool:
    """Whether these go from types to entities, and not from layers' names to layers."""
    keys = {key for value, _ in objects for key in value}
    return all(claim_of(key) is Claim.NOTHING for key in keys) and most(
        all(_is_group(each, body) for each in value.values()) for value, body in objects
    )


def show_entities(values: Samples) -> bool:
    """Whether some give typed entities of their texts, as the answers to questions do not."""
    found = list(_placed_entities(values))
    return 4 * sum(any(e.label != UNTYPED for e in each) for each in found) >= len(found) > 0


def have_scores(values: Samples) -> bool:
    return any(entity.score is not None for each in _placed_entities(values) for entity in each)


def _placed_entities(values: Samples) -> Iterator[Sequence[Any]]:
    from nermend.formats.answers import place_answer

    return (place_answer(body.plain, value).entities for value, body in values[:_TRIED])


def _is_group(value: Any, body: Body) -> bool:
    items = value if isinstance(value, list) else [value]
    return not value or not (_are_tag_lists(value, body) or any(map(_is_typed_span, items)))


def _is_typed_span(item: Any) -> bool:
    return isinstance(item, dict | list) and bool(any_marks(item))


def is_tag_list(items: list[Any]) -> bool:
    return all(type(each) is int for each in items) or (are_strings(items) and hold_tags(items))


def _are_tag_lists(value: Any, body: Body) -> bool:
    items = unwrap(value)
    return isinstance(items, list) and len(items) == body.size and is_tag_list(items)


def _lacks_offsets(value: Any, body: Body) -> bool:
    """Numbers under keys that are not known are offsets too, which must not be passed over."""
    if not isinstance(value, list):
        return isinstance(value, str | dict)
    if are_strings(value):
        is_by_token = len(value) == body.size and not any(each in body.plain for each in value)
        return not (is_by_token or hold_tags(value))
    return all(isinstance(each, dict | list) for each in value) and (
        all(_count_integers(item) < 2 and not _is_tag_row(item) for item in value)
        and any(True for _ in flat_items(value))
    )


def _is_tag_row(item: Any) -> bool:
    return are_strings(item) and len(item) > 2


def _count_integers(item: Any) -> int:
    if isinstance(item, dict):
        if not {"from_name", "result", "start", "end"}.isdisjoint(item):
            return 2
        item = [value for key, value in item.items() if key != "id"]
    if isinstance(item, list):
        return sum(map(_count_integers, item))
    return type(item) is int or (isinstance(item, str) and item.isdecimal())
