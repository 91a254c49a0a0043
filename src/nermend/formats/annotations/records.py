"""The objects of a JSON or JSON Lines file, each with its line."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import LINE

Record = dict[str, Any]

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


def records(path: Path, text: str) -> Iterator[tuple[Record, int]]:
    """Objects may follow each other or stand in a list, on one line each or indented."""
    starts = [0, *accumulate(map(len, LINE.findall(text.rstrip())))][:-1] or [0]
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    at, in_list = _skip(text, 0), False
    try:
        while at < len(text) or in_list:
            if not in_list and text[at] == "[":
                at, in_list = _skip(text, at + 1), True
            elif in_list and text.startswith("]", at):
                at, in_list = _skip(text, at + 1), False
            else:
                record, end = decoder.raw_decode(text, at)
                if not isinstance(record, dict):
                    raise ValueError("a document must be an object, in braces")
                json.dumps(record, ensure_ascii=False).encode()  # JSON can spell half a character
                yield record, bisect_right(starts, at)
                at = _skip(text, end)
                if in_list and text.startswith(",", at):
                    at = _skip(text, at + 1)
                elif in_list and not text.startswith("]", at):
                    raise ValueError("expecting a comma or the end of the list")
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            cause, at = error.msg.removesuffix(" at").removesuffix(" starting"), error.pos
        elif isinstance(error, UnicodeError):
            cause = "a string has half of a surrogate pair"
        raise InputError(
            f"this cannot be read as JSON annotation ({cause})",
            "Mend the file, or export it again",
            path,
            bisect_right(starts, at),
        ) from error


def _skip(text: str, at: int) -> int:
    return space.end() if (space := _SPACE.match(text, at)) else at


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record: Record = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"an object has the key {quoted(key)} twice")
        record[key] = value
    return record
