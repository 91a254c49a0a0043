"""The records of a JSON or JSON Lines file, streamed, each with the text that spells it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import MAX_LINE, line_ends

MAX_DEPTH = 100
"""Of lists and objects within one record."""

Object = dict[str, Any]

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_RECORD_STARTS = frozenset('"0123456789')
_BREAK = re.compile("[\x85\u2028\u2029]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Value(NamedTuple):
    data: Any
    line: int
    before: str
    """The spacing, brackets and comma since the last record."""
    body: str
    """Empty in the last value, which has only what follows the last record."""
    is_translated: bool = False
    """Whether ``data`` is in another dialect than ``body``."""


def values(chunks: Iterable[str], *, lists_are_records: bool = False) -> Iterator[Value]:
    """Records may follow each other or stand in a list, on one line each or indented.

    A list that starts with a string or a number is itself a record, as spaCy's pairs are.
    """
    reader, in_list = _Reader(iter(chunks)), False
    while (sign := reader.peek()) or in_list:
        if not in_list and sign == "[" and not lists_are_records and reader.opens_list():
            in_list = True
        elif in_list and sign == "]":
            reader.at, in_list = reader.at + 1, False
        else:
            yield reader.value()
            if in_list and (sign := reader.peek()) != "]":
                if sign != ",":
                    raise reader.fault("expecting a comma or the end of the list")
                reader.at += 1
    yield Value(None, reader.line_at(reader.at), reader.text[reader.start :], "")


class _Reader:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._line = chunks, 1
        self._decoder = json.JSONDecoder(object_pairs_hook=_object)
        self.text, self.start, self.at = "", 0, 0
        """The text from ``start`` on is not yet part of any value."""

    def peek(self) -> str:
        """Pass any spacing, and give the next character, or nothing at the end of the file."""
        while True:
            self.at = space.end() if (space := _SPACE.match(self.text, self.at)) else self.at
            if self.at < len(self.text) or not self._read_on():
                return self.text[self.at : self.at + 1]

    def opens_list(self) -> bool:
        """Pass the bracket if records follow it."""
        bracket, self.at = self.at - self.start, self.at + 1
        if is_record := self.peek() in _RECORD_STARTS:
            self.at = self.start + bracket
        return not is_record

    def value(self) -> Value:
        data, end = self._decoded()
        before, body = self.text[self.start : self.at], self.text[self.at : end]
        if body.count("[") + body.count("{") > MAX_DEPTH and _is_too_deep(data):
            raise self._too_deep()
        if "\\u" in body and _SURROGATE.search(body) and re.search("[\ud800-\udfff]", dumped(data)):
            raise self.fault("a string has half of a surrogate pair")
        value = Value(data, self._line + line_ends(before), before, body)
        self._line, self.start, self.at = value.line + line_ends(body), end, end
        return value

    def line_at(self, at: int) -> int:
        return self._line + line_ends(self.text[self.start : at])

    def fault(self, cause: str, at: int | None = None) -> InputError:
        last = max(self.start, len(self.text.rstrip()))
        line = self.line_at(min(self.at if at is None else at, last))
        remedy = "Mend the file, or export it again"
        return InputError(f"this cannot be read as JSON ({cause})", remedy, line=line)

    def _decoded(self) -> tuple[Any, int]:
        while True:
            try:
                return self._decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos + 12 > len(self.text)
                past = error.pos - self.at
                if not (is_cut and self._read_on()):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise self.fault(cause, self.at + past) from error
            except RecursionError as error:
                raise self._too_deep() from error
            except ValueError as error:
                raise self.fault(str(error).partition(";")[0]) from error

    def _read_on(self) -> bool:
        """Double the text in hand, so that a long record is parsed only a few times."""
        parts, size = [self.text[self.start :]], len(self.text) - self.start
        if size > MAX_LINE:
            cause = f"this record is over {MAX_LINE:,} characters long"
            remedy = "Give each sentence or document an object of its own"
            raise InputError(cause, remedy, line=self.line_at(self.at))
        for chunk in filter(None, self._chunks):
            parts.append(chunk)
            if sum(map(len, parts)) > min(2 * size, MAX_LINE):
                break
        self.text, self.start, self.at = "".join(parts), 0, self.at - self.start
        return len(parts) > 1

    def _too_deep(self) -> InputError:
        return self.fault(f"its lists and objects nest over {MAX_DEPTH} deep")


def dumped(
    data: object, separators: tuple[str, str] | None = None, *, is_escaped: bool = False
) -> str:
    """On one line, also for readers such as ``str.splitlines`` that break at other characters."""
    text = _encoder(is_escaped, separators).encode(data)
    return text if text.isascii() else _BREAK.sub(lambda match: json.dumps(match[0])[1:-1], text)


@cache
def _encoder(is_escaped: bool, separators: tuple[str, str] | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=is_escaped, separators=separators, check_circular=False)


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for part in inside for each in part if isinstance(each, dict | list)]
    return bool(level)


def _object(pairs: list[tuple[str, Any]]) -> Object:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quoted(key)} twice")
    return record


def are_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
