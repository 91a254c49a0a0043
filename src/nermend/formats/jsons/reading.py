"""Telling the style of each record in a JSON file, and reading it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.files import format_of
from nermend.formats.format import Target
from nermend.formats.jsons.items import marks_of
from nermend.formats.jsons.keys import DOCUMENT_KEYS, TAG_KEYS, Keys, Parsed, Spot, unknown_style
from nermend.formats.jsons.label_studio import is_task, studio_result, task_spot, was_skipped
from nermend.formats.jsons.tagged import read_tagged
from nermend.formats.jsons.text_spans import read_text_spans
from nermend.formats.jsons.token_spans import read_token_spans
from nermend.formats.jsons.values import Value, values
from nermend.formats.records import Record
from nermend.formats.source import Source


class Raw(NamedTuple):
    value: Value
    ending: str
    rewrite: Callable[[Record, Target], Any] | None = None


def read_json(source: Source) -> Iterator[Record]:
    keys, ending = Keys(source), format_of(source.path)
    model = cache(lambda: _first_name(source))
    document, first, passed_over = None, None, list[int]()
    for value in values(_chunks(source)):
        try:
            if not value.body or _is_auxiliary(value.data):
                yield Record((), raw=Raw(value, ending))
                continue
            if source.wants_names and _was_turned_down(value.data, keys):
                passed_over.append(value.line)
                yield Record((), other=("tasks that were not accepted",), raw=Raw(value, ending))
                continue
            record, rewrite = _parsed(value, keys, model)
        except InputError as error:
            raise InputError(error.cause, error.remedy, line=error.line or value.line) from error
        first, fields = first or value, dict(record.fields)
        own = next((fields[key] for key in DOCUMENT_KEYS if key in fields), None)
        if type(fields.get("document")) is int:  # our own numbering says only where each starts
            del fields["document"]
        is_new, document = own is not None and own != document, own
        yield replace(record, markers=int(is_new), fields=fields, raw=Raw(value, ending, rewrite))
    if first and source.wants_names and keys.names is None:
        raise InputError(
            f"no record has a list of names: the first is {quoted(first.body)}",
            f'Put them under "spans" or "entities", or name their key with {keys.option}',
            line=first.line,
        )
    if keys.rival and not keys.has_names and source.wants_names and not keys.is_chosen:
        cause = f"{quoted(keys.names or '')} is always empty, and {quoted(keys.rival)} holds names"
        raise InputError(cause, f"Say which is meant, with {keys.option}")
    if keys.first_cut:
        source.notes.append(
            f"{source.path}: {counted(keys.cuts, 'name')} with an edge inside a word, first "
            f"{quoted(keys.first_cut[0])} on line {keys.first_cut[1]}. If that is not meant, check "
            "that the offsets count this text, and that each end is exclusive."
        )
    if passed_over:
        source.notes.append(
            f"{source.path}: {counted(len(passed_over), 'task')} rejected, skipped or unlabelled, "
            f"first on line {passed_over[0]}: passed over."
        )


def _chunks(source: Source) -> Iterator[str]:
    try:
        yield from source.file.chunks(source.encoding)
    except InputError as error:
        remedy = "Save it as UTF-8, as JSON must be" if error.line else error.remedy
        raise InputError(error.cause, remedy, error.path, error.line) from error


def _parsed(value: Value, keys: Keys, model: Callable[[], Any]) -> Parsed:
    spot = _spot(value.data, keys)
    if _has_tags(spot):
        return read_tagged(value.data, spot, keys, value.line)
    counts_tokens = spot.text is None or (spot.tokens and spot.path == ("entity_mentions",))
    reader = read_token_spans if counts_tokens else read_text_spans
    return reader(value.data, spot, keys, value.line, model)


def _spot(data: Any, keys: Keys) -> Spot:
    match data:
        case [str(text), dict(annotation)]:
            spot = keys.spot(annotation | {"text": text})
            return spot._replace(path=(1, *spot.path))
        case dict():
            return task_spot(data, keys) if is_task(data) else keys.spot(data)
    raise unknown_style(data)


def _has_tags(spot: Spot) -> bool:
    if spot.tokens is None or any(isinstance(token, dict | list) for token in spot.tokens[:1]):
        return False
    if spot.items:
        return not isinstance(spot.items[0], dict | list)
    return spot.items is None or spot.path[0] in TAG_KEYS


def _was_turned_down(data: Any, keys: Keys) -> bool:
    """Prodigy and Label Studio export such tasks too, and their names mean nothing."""
    if not isinstance(data, dict):
        return False
    return was_skipped(data, keys) if is_task(data) else data.get("answer") in ("reject", "ignore")


def _is_auxiliary(data: Any) -> bool:
    """SpERT's table of types and WikiEvents' chains stand in the folders of their corpora."""
    keys = data.keys() if isinstance(data, dict) else None
    return keys in ({"entities", "relations"}, {"doc_key", "clusters", "informative_mentions"})


def _first_name(source: Source) -> Any:
    """The item after which new names are spelt."""
    keys, spot = Keys(source), None
    for value in values(_chunks(source)):
        if value.body and not _is_auxiliary(value.data) and not _was_turned_down(value.data, keys):
            spot = _spot(value.data, keys)
            for item in () if _has_tags(spot) else filter(marks_of, spot.items or ()):
                return item
    if spot and spot.path[-1] == "result":
        return studio_result(0, 0, "", "")
    is_doccano = spot and spot.path[-1] in ("label", "labels")
    return [0, 0, ""] if is_doccano else {"start": 0, "end": 0, "label": ""}
