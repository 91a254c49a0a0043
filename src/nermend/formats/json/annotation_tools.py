"""The exports of Label Studio, Prodigy and Argilla, with unlabelled and repeated tasks."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, ValidationError, convert

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.json.entities import marks_by_item
from nermend.formats.json.keys import Body, KeyPath, LayerView, value_at
from nermend.formats.json_syntax import Object
from nermend.formats.layers import Claim, Layer
from nermend.formats.records import Record

SIDES = ("annotations", "predictions")
"""A task's layers."""

VERDICTS = ("accept", "reject", "ignore")
"""What Prodigy has under ``answer``."""
_ANNOTATION_KEYS = ("annotation_id", "annotator")
"""A row of Label Studio's JSON-MIN has these once someone has labelled it."""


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


def task_views(task: Object, body: Body, side: str) -> list[LayerView]:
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
    views = []
    for at, attempt in chosen.items():
        about = {key: value for key, value in task[side][at].items() if key != "result"}
        rest = body.rest | ({side.removesuffix("s"): about} if about else {})
        views.append(
            LayerView(body._replace(rest=rest), {(side, at, "result"): attempt.result}, other)
        )
    return views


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


def why_unlabelled(data: Any, body: Body, layer: Layer, is_minimal: bool) -> str:
    """Nothing if the record's entities count. Not being labelled differs from having none."""
    rest = body.rest
    if layer.claim is Claim.PREDICTION:
        return ""
    if rest.get("answer") in ("reject", "ignore"):  # Prodigy
        return "rejected or ignored"
    is_unlabelled = (
        (is_minimal and all(rest.get(key) in (None, "") for key in _ANNOTATION_KEYS))
        or (layer.name == "ents" and "ents" not in rest and bool(body.tokens))  # spaCy
        or (
            layer.name == "annotation"  # Argilla
            and "status" in rest
            and (value_at(data, layer.places[0]) is None or rest["status"] == "Discarded")
        )
    )
    return "without annotations" * is_unlabelled


def may_omit(body: Body, path: KeyPath, layer: Layer, is_minimal: bool) -> bool:
    """Whether the record's tool leaves out this list where it would be empty."""
    is_prodigy = bool(body.rest.keys() & {"answer", "_input_hash"})
    if path[0] == "spans" and (is_prodigy or len(path) > 1):
        return True
    return is_minimal and layer.claim is not Claim.PREDICTION


def task_id(fields: Mapping[str, Any]) -> object:
    """What the rows of one task share, in JSON-MIN or Prodigy; None in any other file."""
    return fields.get("id") if "annotation_id" in fields else fields.get("_input_hash")


class Repeats:
    """Prodigy and JSON-MIN have a row for each annotation, and so several for one task."""

    def __init__(self) -> None:
        self._first: dict[int, tuple[int, int]] = {}

    def is_repeat(self, body: Body, record: Record, line: int) -> bool:
        if (task := task_id(body.rest)) is None:
            return False
        key, names = hash((repr(task), body.plain)), hash(frozenset(record.stretches))
        if key not in self._first:
            self._first[key] = names, line
            return False
        if names != self._first[key][0]:
            cause = f"this task is also on line {self._first[key][1]}, with other entities"
            remedy = "Settle on one annotation, as prodigy review does, and keep only that"
            raise InputError(cause, remedy)
        return True
