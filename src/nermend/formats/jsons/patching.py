"""Changing a JSON text as little as will make it spell another value."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nermend.formats.jsons.values import dumped
from nermend.formats.revisions import spliced

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder()


def patched(text: str, new: Any) -> str:
    """What is added follows the text's spacing, and its way with characters beyond ASCII."""
    is_compact = '":' in text and '": ' not in text
    return _Patcher(is_compact, text.isascii() and "\\u" in text).patched(text, new)


class _Patcher:
    def __init__(self, is_compact: bool, is_escaped: bool) -> None:
        self._comma, self._colon = (",", ":") if is_compact else (", ", ": ")
        self._is_escaped = is_escaped

    def patched(self, text: str, new: Any) -> str:
        old = json.loads(text)
        if old == new:
            return text
        if not (old and new and type(old) is type(new) and isinstance(old, dict | list)):
            return self._spelt(new)
        places = list(members(text))
        if isinstance(old, list):
            return self._list(text, places, old, new)
        if old.keys().isdisjoint(new):
            return self._spelt(new)
        if not old.keys() <= new.keys():
            return self.patched(_only(text, places, [key in new for key in old]), new)
        edits = [
            (start, end, self.patched(text[start:end], new[key]))
            for key, (start, end) in zip(old, places[1::2], strict=True)
        ]
        last = places[-1][1]
        comma = text[places[-3][1] : places[-2][0]] if len(old) > 1 else self._comma
        added = (self._spelt({key: new[key]})[1:-1] for key in new if key not in old)
        return spliced(text, [*edits, *((last, last, comma + each) for each in added)])

    def _list(self, text: str, places: list[tuple[int, int]], old: list[Any], new: Any) -> str:
        texts = [text[start:end] for start, end in places]
        kept = dict(zip(map(dumped, old), texts, strict=True))
        if len(old) == len(new):
            edits = (
                (*place, kept.get(dumped(now)) or self.patched(part, now))
                for place, part, was, now in zip(places, texts, old, new, strict=True)
                if was != now
            )
            return spliced(text, edits)
        opening, closing = text[: places[0][0]], text[places[-1][1] :]
        between = "," + opening[1:] if opening[1:] else self._comma
        if len(places) > 1:
            between = text[places[0][1] : places[1][0]]
        parts = (kept.get(dumped(each)) or self.patched(texts[0], each) for each in new)
        return opening + between.join(parts) + closing

    def _spelt(self, value: Any) -> str:
        return dumped(value, (self._comma, self._colon), is_escaped=self._is_escaped)


def _only(text: str, places: list[tuple[int, int]], stays: list[bool]) -> str:
    """An object with only some of its members, each but the first with the comma before it."""
    first, *rest = (2 * at for at, each in enumerate(stays) if each)
    others = "".join(text[places[at - 1][1] : places[at + 1][1]] for at in rest)
    opening, closing = text[: places[0][0]], text[places[-1][1] :]
    return opening + text[places[first][0] : places[first + 1][1]] + others + closing


def members(text: str) -> Iterator[tuple[int, int]]:
    """Where each item of a list stands, or each key and value of an object."""
    end = 1
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text) - 1:
        _, end = _DECODER.raw_decode(text, gap.end())
        yield gap.end(), end
