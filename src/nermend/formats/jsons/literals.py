"""Lists that were saved as strings: by JSON, by Python, by NumPy, or as a row of tags."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from nermend.formats.jsons.patching import patched
from nermend.formats.jsons.values import dumped
from nermend.formats.schemes import TAG_ROW, parse_tag

_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_ITEM = re.compile(rf"{_STRING}|-?[0-9]++")
_ARRAY = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s++|(?=\])))++\]")
_JOINED_STRINGS = re.compile(rf"{_STRING}(\s*+['\"])?|['\"].*")
_SCALAR = re.compile(rf"({_STRING})|\b(?:np|numpy)\.\w++\(({_STRING}|[^()'\"]*+)\)|(['\"].*)")
_BETWEEN_TAGS = re.compile(r",\s*|\s+")
_COMMA_ROW = re.compile(r"(?:O|[BIESLUM]-[^\s,]++),(?:O|[BIESLUM]-)")


class TagRow(list[str]):
    """Tags that were parted by spaces or commas."""


def unwrapped(value: Any) -> Any:
    """What a string spells, if that is a list or an object; otherwise the value itself."""
    if not isinstance(value, str):
        return value
    if (text := value.strip())[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        return _python_literal(text, value)
    is_row = TAG_ROW.match(text[:200]) or _COMMA_ROW.match(text)
    return (tag_row(text) or value) if is_row else value


def tag_row(text: str) -> TagRow | None:
    tags = _BETWEEN_TAGS.split(text.strip())
    return TagRow(tags) if all(map(parse_tag, tags)) else None


def wrapped_like(old: str, items: Sequence[Any]) -> str:
    """A string that spells these items in the way that ``old`` spelt its own."""
    if not old.lstrip().startswith(("[", "{")):
        between = _BETWEEN_TAGS.search(old.strip())
        return (between[0] if between else " ").join(map(str, items))
    if (was := unwrapped(old)) == items:
        return old
    with suppress(ValueError):
        return old.replace(old.strip(), patched(old.strip(), list(items)))
    if _ARRAY.fullmatch(old.strip()) and len(was) == len(items):
        rest = iter(items)
        return _ITEM.sub(lambda _: repr(next(rest)), old)
    if re.match(r"\s*\[\(", old):
        return repr([tuple(each) if isinstance(each, list) else each for each in items])
    return repr(list(items)) if re.match(r"\s*\[(?:[{]?'|\[)", old) else dumped(items)


def _python_literal(text: str, default: str) -> Any:
    import ast
    import warnings

    if _ARRAY.fullmatch(text):  # Python would join strings that have no comma between them
        text = f"[{','.join(_ITEM.findall(text))}]"
    if any(match[1] for match in _JOINED_STRINGS.finditer(text)):
        return default
    text = _SCALAR.sub(lambda match: match[1] or match[2] or match[3] or "", text)
    faults = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return json.loads(dumped(ast.literal_eval(text)).encode())
    return default
