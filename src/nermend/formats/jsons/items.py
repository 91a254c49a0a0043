"""One name in a JSON list, however its tool spells it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.annotations.drafts import Mark
from nermend.formats.jsons.values import Object, dumped
from nermend.formats.records import Record, Stretch
from nermend.formats.revisions import revised, still_needed

_SPELLINGS = {
    "start": ("start", "start_offset", "begin", "start_char", "startOffset"),
    "end": ("end", "end_offset", "end_char", "endOffset"),
    "label": ("label", "entity_group", "entity_type", "labels", "type", "entity", "tag"),
    "text": ("text", "word"),
    "token_start": ("token_start",),
    "token_end": ("token_end",),
}
_TRIPLE = ("start", "end", "label")
_NO_NAMES = "spans that are no names"

Describe = Callable[[Stretch], Object]
"""A name's values, under the keys of ``_SPELLINGS``."""


def marks_of(item: Any) -> list[Mark]:
    """Label Studio's items may have several types, or be no name at all."""
    inner = _inner(item)
    if _is_no_name(item):
        return []
    found = {role: inner[key] for role, key in _keys(inner).items()}
    start, end, label = _whole(found.get("start")), _whole(found.get("end")), found.get("label")
    labels: list[Any] = label if isinstance(label, list) else [label]
    if start is None or end is None or not all(isinstance(each, str) for each in labels):
        raise InputError(
            f"{quoted(dumped(item))} is not a name with a start, an end and a type",
            'Write it like {"start": 0, "end": 4, "label": "PER"} or [0, 4, "PER"]',
        )
    if "word" in inner and any(re.fullmatch("LABEL_[0-9]+", each) for each in labels):
        cause = f"{quoted(labels[0])} is only the number of a tag, so its type is not known"
        raise InputError(cause, "Set the model's config.id2label, and run the pipeline again")
    # A pipeline's "word" is rebuilt from its pieces, so it is no quote.
    quote = inner.get("text") if isinstance(inner, dict) else None
    return [
        Mark(start, end, each, quote=quote if isinstance(quote, str) else "") for each in labels
    ]


def are_names(value: object) -> bool:
    try:
        return isinstance(value, list) and any(map(marks_of, value))
    except InputError:
        return False


def further_keys(items: Sequence[Any]) -> tuple[str, ...]:
    """Words for what the items hold besides names and their ids."""
    keys, others = set[str](), set[str]()
    for item in items:
        if not marks_of(item):
            others.add(f"results of type {item.get('type')}" if _is_wrapped(item) else _NO_NAMES)
        elif isinstance(inner := _inner(item), dict):
            keys.update(k for k in inner.keys() - {"id", *_keys(inner).values()} if inner[k] != "")
    return (*sorted(others), *(f"the {key} of each name" for key in sorted(keys)))


def revised_items(
    record: Record,
    items: Sequence[Any],
    old: Sequence[Stretch],
    new: Sequence[Stretch],
    describe: Describe,
    model: Callable[[], Any],
    needed: Collection[int],
) -> Iterator[tuple[int | None, Any]]:
    """Each item with its former index. ``old`` has the items' names, and ``needed`` must stay.

    A new item is spelt like the ``model``.
    """
    heirs, added = revised(old, new)
    fates = zip(old, heirs, strict=True)
    for index, item in enumerate(items):
        own = list(islice(fates, len(marks_of(item))))
        left = [heir for _, heir in own if heir]
        if all(name == heir for name, heir in own):
            yield index, item
        elif left:
            is_moved = left[0][:2] != own[0][0][:2]
            values = describe(left[0]) if is_moved else {"label": left[0].label}
            yield index, _with_name(item, values)
            added += left[1:]
        elif index in needed:
            raise still_needed(record, own[0][0])
    ids = [item.get("id") for item in items if isinstance(item, dict)]
    last = max((each for each in ids if type(each) is int), default=0)
    for number, name in enumerate(added, start=last + 1):
        item = _with_name(_bare(model()), describe(name))
        if "id" in item:
            item["id"] = number if type(item["id"]) is int else "{2}-{0}-{1}".format(*name)
        yield None, item


def referred_to(items: Sequence[Any], links: object) -> set[int]:
    """The items whose ids are named in ``links``."""
    named = set(_references(links))
    return {
        index
        for index, item in enumerate(items)
        if isinstance(item, dict) and isinstance(item.get("id"), str | int) and item["id"] in named
    }


def _references(value: object, key: str = "") -> Iterator[object]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _references(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _references(inner, key)
    elif key.endswith("_id") or key == "clusters":
        yield value


def _whole(offset: object) -> int | None:
    """Data frames and forms turn 4 into 4.0 and "4"."""
    if type(offset) is int:
        return offset
    found = isinstance(offset, str | float) and re.fullmatch(r"([0-9]{1,12})(?:\.0)?", str(offset))
    return int(found[1]) if found else None


def _is_no_name(item: Any) -> bool:
    if _is_wrapped(item):
        kind = str(item.get("type")).lower()
        if kind.endswith("labels") and kind != "labels":
            cause = f"Label Studio's {quoted(kind)} do not count the characters of a plain text"
            raise InputError(cause, "Label the text with <Text> and <Labels>")
        return kind != "labels"
    return isinstance(item, dict) and (
        item.get("answer") in ("reject", "ignore")  # Prodigy
        or item.get("entity_group") == "O"
        or ("entity_group" in item and item.get("word") in ("", " "))  # SentencePiece's lone space
    )


def _is_wrapped(item: Any) -> bool:
    return isinstance(item, dict) and ("from_name" in item or "from_id" in item)


def _inner(item: Any) -> Any:
    return item.get("value") if _is_wrapped(item) else item


def _keys(inner: Any) -> dict[str, Any]:
    """The key or index of each thing that an item says."""
    if isinstance(inner, list):
        return dict(zip(_TRIPLE, range(len(inner)), strict=False))
    present = inner if isinstance(inner, dict) else ()
    return {r: key for r, keys in _SPELLINGS.items() for key in keys[::-1] if key in present}


def _with_name(item: Any, values: Object) -> Any:
    inner = _inner(item).copy()
    for role, key in _keys(inner).items():
        if role in values:
            inner[key] = [values[role]] if isinstance(inner[key], list) else values[role]
    return item | {"value": inner} if _is_wrapped(item) else inner


def _bare(item: Any) -> Any:
    """Without what is true only of its own name, such as a score."""
    if isinstance(item, list):
        return item[:3]
    if _is_wrapped(item):
        outer = {key: item[key] for key in item if key in ("id", "from_name", "to_name", "type")}
        return outer | {"value": _bare(item["value"])}
    return {key: item[key] for key in item if key == "id" or key in _keys(item).values()}
