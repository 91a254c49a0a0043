"""The JSON values inside an answer, which may have chatter around them, or be cut short."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from nermend.formats.jsons.literals import unwrapped

_OPENING = re.compile(r"""\{\s*+(?:["'“}]|\w{1,40}\s*+:)|\[\s*+[\[{("'“\]]|\(["']""")
_PART = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+(?P<a>")?|(?<!\w)'(?:[^'\\\n]|\\.|'(?=\w))*+(?P<b>')?)"""
    r"|[\[\]{}():,]|```"
)
_FLAT_OBJECT = re.compile(r"\{[^{}]*+\}")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_LONGEST_REPAIR = 8000
"""In characters. json-repair takes more than linear time, so longer text goes to it in parts."""
_DEEPEST = 30


class Found(NamedTuple):
    value: Any
    is_cut: bool


def find_values(answer: str, text: str) -> Iterator[Found]:
    """Those that are only repeated from ``text`` are passed over."""
    at, whole = 0, answer.strip()
    while opening := _OPENING.search(answer, at):
        body, at, is_cut = _extent(answer, opening.start())
        if body and (body == whole or body not in text):
            yield Found(_decode(body), is_cut)


def _extent(answer: str, start: int) -> tuple[str, int, bool]:
    """A value that is cut short ends at its last whole string, so that no half word is read."""
    stack, last, whole, closers, end = list[str](), "", start, "", len(answer)
    for part in _PART.finditer(answer, start):
        if (sign := part[0]) == "```":
            end = part.end()
            break
        if sign in _CLOSERS:
            stack.append(_CLOSERS[sign])
            if len(stack) > _DEEPEST:
                return "", part.end(), True
        elif sign in ("]", "}", ")"):
            if sign == ")" != stack[-1]:
                continue
            stack.pop()
            if not stack:
                return answer[start : part.end()], part.end(), False
            whole, closers = part.end(), "".join(reversed(stack))
        elif (part["a"] or part["b"]) and (stack[-1] != "}" or last == ":"):
            whole, closers = part.end(), "".join(reversed(stack))
        last = sign
    return answer[start:whole] + closers, end, True


def _decode(body: str) -> Any:
    with suppress(ValueError):
        return json.loads(body, object_pairs_hook=_object, strict=False)
    if len(body) <= _LONGEST_REPAIR:
        return _repair(body)
    if (literal := unwrapped(body)) is not body:
        return literal
    parts = (part for part in _FLAT_OBJECT.findall(body) if len(part) <= _LONGEST_REPAIR)
    return list(map(_repair, parts)) or None


def _repair(body: str) -> Any:
    import json_repair

    try:
        return json_repair.loads(f"[{body}]" if body[0] == "(" else body) or None
    except (ValueError, RecursionError, IndexError, TypeError, AssertionError):
        return None


def _object(pairs: list[tuple[str, Any]]) -> Any:
    """Models repeat a key for each entity of a type."""
    merged = dict(pairs)
    return merged if len(merged) == len(pairs) else [dict([pair]) for pair in pairs]
