"""Finding the text and the names in a task that Label Studio exported."""

from typing import Any

from msgspec import Struct, ValidationError, convert

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.jsons.items import marks_by_item
from nermend.formats.jsons.keys import Body, Spot
from nermend.formats.jsons.values import Object

SIDES = ("annotations", "predictions")
"""A task's layers."""


class _Attempt(Struct):
    """One annotator's work on a task, or one model's."""

    result: list[Object] = []
    was_cancelled: bool = False
    ground_truth: bool = False


def is_task(data: object) -> bool:
    if not isinstance(data, dict):
        return False
    return isinstance(data.get("data"), dict) and not data.keys() & {"text", "tokens"}


def has_ids_only(attempts: object) -> bool:
    """An export lists only the ids of a task's predictions, unless it is asked for more."""
    return isinstance(attempts, list) and set(map(type, attempts)) == {int}


def task_body(task: Object, column: str | int | None) -> Body:
    text_key = _text_key(task["data"], column)
    rest = {key: value for key, value in task.items() if key not in ("data", *SIDES)}
    rest = {key: value for key, value in rest.items() if value not in (None, [], {})}
    for key, value in task["data"].items():
        if key != text_key:
            rest[key if rest.get(key, value) == value else f"data.{key}"] = value
    return Body(task["data"][text_key], None, rest)


def task_spots(task: Object, body: Body, side: str) -> list[Spot]:
    """One for each annotation or prediction that counts. They agree, and there may be none."""
    attempts = {at: a for at, a in enumerate(_attempts(task, side)) if not a.was_cancelled}
    chosen = {at: a for at, a in attempts.items() if a.ground_truth} or attempts
    if len(chosen) > 1 and len({_names(each) for each in chosen.values()}) > 1:
        cause = f"this task has {len(chosen)} {side} that differ"
        raise InputError(cause, "Mark one as the ground truth, or keep only one")
    other = tuple(
        f"further {each}"
        for each in SIDES
        if isinstance(listed := task.get(each), list)
        and len(listed) > (each == side)
        and not has_ids_only(listed)
    )
    spots = []
    for at, attempt in chosen.items():
        about = {key: value for key, value in task[side][at].items() if key != "result"}
        rest = body.rest | ({side.removesuffix("s"): about} if about else {})
        spots.append(Spot(body._replace(rest=rest), {(side, at, "result"): attempt.result}, other))
    return spots


def _attempts(task: Object, side: str) -> list[_Attempt]:
    if has_ids_only(task.get(side)):
        cause = f"this export has only the ids of each task's {side}, and not their entities"
        raise InputError(cause, f"Export a snapshot that includes the {side}")
    try:
        return convert(task.get(side) or [], list[_Attempt])
    except ValidationError as error:
        cause = f"the {side} of this task are not as Label Studio exports them ({error})"
        raise InputError(cause, "Export it again, as JSON or JSON-MIN") from error


def _names(attempt: _Attempt) -> frozenset[tuple[Any, ...]]:
    return frozenset(mark[:3] for marks in marks_by_item(attempt.result) for mark in marks)


def _text_key(data: Object, column: str | int | None) -> str:
    texts = [key for key, value in data.items() if isinstance(value, str)]
    if (key := "text" if column is None else str(column)) in texts:
        return key
    if column is None and len(texts) == 1:
        return texts[0]
    cause = f"this task's data has no {quoted(key)}: its texts are {quoted(', '.join(texts))}"
    raise InputError(cause, "Name the one that was labelled with --token-column")
