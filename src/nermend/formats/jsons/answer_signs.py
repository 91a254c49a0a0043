"""Telling a key that holds a language model's answers from one with tags or offsets."""

from collections.abc import Sequence
from typing import Any

from nermend.formats.jsons.keys import ANSWER, Body
from nermend.formats.jsons.literals import unwrapped
from nermend.formats.jsons.signs import any_marks, flat_items
from nermend.formats.jsons.tasks import VERDICTS
from nermend.formats.layers import Claim, claim_of, words_in
from nermend.formats.rows.sample import hold_tags, most
from nermend.formats.schemes import UNTYPED

Samples = Sequence[tuple[Any, Body]]

_ANSWER_WORDS = frozenset({ANSWER, "response", "output", "completion", "reply", "result"})
_TRIED = 30


def is_answer_name(name: str) -> bool:
    return not _ANSWER_WORDS.isdisjoint(words_in(name))


def are_answers(name: str, values: Samples, has_strings: bool) -> bool:
    """Where the name says so, even offsets are a model's, and may be miscounted."""
    if not values or all(value in VERDICTS for value, _ in values):
        return False
    if name == ANSWER or (has_strings and is_answer_name(name)):
        return not most(_are_tags(value, body) for value, body in values)
    return most(_lacks_offsets(value, body) for value, body in values)


def group_by_type(objects: Samples) -> bool:
    """Whether these go from types to entities, and not from layers' names to layers."""
    keys = {key for value, _ in objects for key in value}
    return all(claim_of(key) is Claim.NOTHING for key in keys) and most(
        all(_is_group(each, body) for each in value.values()) for value, body in objects
    )


def show_entities(values: Samples) -> bool:
    """Whether some give typed entities of their texts, as the answers to questions do not."""
    from nermend.formats.answers import place_answer

    found = [place_answer(body.plain, value).entities for value, body in values[:_TRIED]]
    return 4 * sum(any(e.label != UNTYPED for e in each) for each in found) >= len(found) > 0


def have_scores(values: Samples) -> bool:
    from nermend.formats.answers import place_answer

    found = (place_answer(body.plain, value).entities for value, body in values[:_TRIED])
    return any(entity.score is not None for each in found for entity in each)


def _is_group(value: Any, body: Body) -> bool:
    items = value if isinstance(value, list) else [value]
    return not value or not (_are_tags(value, body) or any(map(_is_typed_span, items)))


def _is_typed_span(item: Any) -> bool:
    return isinstance(item, dict | list) and bool(any_marks(item))


def _are_tags(value: Any, body: Body) -> bool:
    if not isinstance(value := unwrapped(value), list) or len(value) != body.size:
        return False
    return all(type(e) is int for e in value) or (
        all(type(e) is str for e in value) and hold_tags(value)
    )


def _lacks_offsets(value: Any, body: Body) -> bool:
    """Numbers under keys that are not known are offsets too, which must not be passed over."""
    if not isinstance(value, list):
        return isinstance(value, str | dict)
    if all(isinstance(each, str) for each in value):
        is_by_token = len(value) == body.size and not any(each in body.plain for each in value)
        return not (is_by_token or hold_tags(value))
    return all(isinstance(each, dict | list) for each in value) and (
        all(_count_integers(item) < 2 and not _is_tag_row(item) for item in value)
        and any(True for _ in flat_items(value))
    )


def _is_tag_row(item: Any) -> bool:
    return isinstance(item, list) and len(item) > 2 and all(type(e) is str for e in item)


def _count_integers(item: Any) -> int:
    if isinstance(item, dict):
        if not {"from_name", "result", "start", "end"}.isdisjoint(item):
            return 2
        item = [value for key, value in item.items() if key != "id"]
    if isinstance(item, list):
        return sum(map(_count_integers, item))
    return type(item) is int or (isinstance(item, str) and item.isdecimal())
