"""Finding the text and the names in a task that Label Studio exported."""

from typing import Any

from msgspec import Struct, ValidationError, convert

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.jsons.items import marks_of
from nermend.formats.jsons.keys import Keys, Spot
from nermend.formats.jsons.values import Object
from nermend.formats.source import Role

_SIDES = ("annotations", "predictions")


class _Attempt(Struct):
    """One annotator's work on a task, or one model's."""

    result: list[Object] = []
    was_cancelled: bool = False
    ground_truth: bool = False


def is_task(data: Object) -> bool:
    return isinstance(data.get("data"), dict) and not data.keys() & {"text", "tokens"}


def was_skipped(task: Object, keys: Keys) -> bool:
    """Or is not yet labelled, which is not the same as having no names."""
    if attempts := _attempts(task, "annotations"):
        return all(each.was_cancelled for each in attempts)
    return "annotations" in task and (keys.names == "annotations" or not task.get("predictions"))


def task_spot(task: Object, keys: Keys) -> Spot:
    side = _side(task, keys) if keys.source.wants_names else None
    attempts = {at: a for at, a in enumerate(_attempts(task, side)) if not a.was_cancelled}
    chosen = {at: a for at, a in attempts.items() if a.ground_truth} or attempts
    if len({_names(each) for each in chosen.values()}) > 1:
        cause = f"this task has {len(chosen)} {side} that differ"
        raise InputError(cause, "Mark one as the ground truth, or keep only one")
    text_key = _text_key(task["data"], keys)
    rest = {key: value for key, value in task.items() if key not in ("data", *_SIDES)}
    rest |= {key: value for key, value in task["data"].items() if key not in (text_key, *rest)}
    rest = {key: value for key, value in rest.items() if value not in (None, [], {})}
    at = next(iter(chosen), len(_attempts(task, side)))
    path = side or keys.names or _SIDES[0], at, "result"
    if chosen and (about := {k: v for k, v in task[path[0]][at].items() if k != "result"}):
        rest[path[0].removesuffix("s")] = about
    other = tuple(
        f"further {each}"
        for each in _SIDES
        if isinstance(task.get(each), list) and len(task[each]) > (each == side)
    )
    items = chosen[at].result if chosen else None
    return Spot(path, items, task["data"][text_key], None, rest, other=other)


def studio_result(start: int, end: int, text: str, label: str) -> Object:
    """A name, for the labelling interface that Label Studio offers for named entities."""
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    names = {"id": f"{label}-{start}-{end}", "from_name": "label", "to_name": "text"}
    return names | {"type": "labels", "value": value}


def _side(task: Object, keys: Keys) -> str | None:
    """Annotations are the gold. A prediction file may mean either, if it has both."""
    if (column := keys.source.reading.get("tag_column")) is not None:
        return keys.settle([str(column)] if task.get(str(column)) else [])
    filled = [side for side in _SIDES if task.get(side)]
    if keys.source.role is not Role.PREDICTION and (_SIDES[0] in filled or keys.names == _SIDES[0]):
        filled = [side for side in filled if side == _SIDES[0]]
    return keys.settle(filled)


def _attempts(task: Object, side: str | None) -> list[_Attempt]:
    try:
        return convert(task.get(side or "") or [], list[_Attempt])
    except ValidationError as error:
        cause = f"the {side} of this task are not as Label Studio exports them ({error})"
        raise InputError(cause, "Export it again, as JSON or JSON-MIN") from error


def _names(attempt: _Attempt) -> frozenset[tuple[Any, ...]]:
    return frozenset(mark[:3] for item in attempt.result for mark in marks_of(item))


def _text_key(data: Object, keys: Keys) -> str:
    texts = [key for key, value in data.items() if isinstance(value, str)]
    column = keys.source.reading.get("token_column")
    if (key := "text" if column is None else str(column)) in texts:
        return key
    if column is None and len(texts) == 1:
        return texts[0]
    cause = f"this task's data has no {quoted(key)}: its texts are {quoted(', '.join(texts))}"
    raise InputError(cause, "Name the one that was labelled with --token-column")
