"""Files that wrap all their records in one object."""

from collections.abc import Iterable, Iterator
from typing import Any

from nermend.formats.files import line_ends
from nermend.formats.jsons.keys import TEXT_KEYS, value_at
from nermend.formats.jsons.patching import members
from nermend.formats.jsons.values import Value

_ENVELOPES: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("classes", ("annotations",)),  # NER Annotator
    ("results", ("results", "documents")),  # Azure AI Language
    ("documents", ("documents",)),
    ("ResultList", ("ResultList",)),  # Amazon Comprehend's batches
    ("examples", ("examples",)),
    ("data", ("data",)),
)
"""A key that tells each, and the path to its records."""
_SIGNS = frozenset(sign for sign, _ in _ENVELOPES)


def without_envelopes(stream: Iterable[Value]) -> Iterator[Value]:
    """The envelope's own text goes before the records, so that it is written back."""
    rest = ""
    for value in stream:
        if rest:
            value, rest = value._replace(before=rest + value.before), ""
        if not (path := _path(value.data)):
            yield value
            continue
        start, data, text = 0, value.data, value.body
        for key in path:
            first, last = list(members(text))[2 * list(data).index(key) + 1]
            start, data, text = start + first, data[key], text[first:last]
        done, line, before = 0, value.line, value.before
        for item, (first, last) in zip(data, members(text), strict=True):
            if item is not None:  # NER Annotator's stands for a text that was skipped
                gap, body = value.body[done : start + first], text[first:last]
                yield Value(item, line := line + line_ends(gap), before + gap, body)
                done, line, before = start + last, line + line_ends(body), ""
        rest = before + value.body[done:]


def _path(data: Any) -> tuple[str, ...] | None:
    if type(data) is not dict or _SIGNS.isdisjoint(data):
        return None
    if any(type(data.get(key)) is str for key in TEXT_KEYS) or "tokens" in data:
        return None
    for sign, path in _ENVELOPES:
        records = value_at(data, path) if sign in data else None
        if isinstance(records, list) and any(isinstance(each, dict | list) for each in records):
            return path
    return None
