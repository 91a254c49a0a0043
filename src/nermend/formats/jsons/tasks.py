"""Annotation tools export every task: those that nobody labelled, and those labelled twice."""

from typing import Any

from nermend.core import InputError
from nermend.formats.jsons.keys import Body, Path, value_at
from nermend.formats.layers import Claim, Layer
from nermend.formats.records import Record

VERDICTS = ("accept", "reject", "ignore")
"""What Prodigy has under ``answer``."""
_ANNOTATION_KEYS = ("annotation_id", "annotator")
"""A row of Label Studio's JSON-MIN has these once someone has labelled it."""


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


def may_omit(body: Body, path: Path, layer: Layer, is_minimal: bool) -> bool:
    """Whether the record's tool leaves out this list where it would be empty."""
    is_prodigy = bool(body.rest.keys() & {"answer", "_input_hash"})
    if path[0] == "spans" and (is_prodigy or len(path) > 1):
        return True
    return is_minimal and layer.claim is not Claim.PREDICTION


class Repeats:
    """Prodigy and JSON-MIN have a row for each annotation, and so several for one task."""

    def __init__(self) -> None:
        self._first: dict[int, tuple[int, int]] = {}

    def is_repeat(self, body: Body, record: Record, line: int) -> bool:
        rest = body.rest
        task = rest.get("id") if "annotation_id" in rest else rest.get("_input_hash")
        if task is None:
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
