"""JSON as text: streaming its records, lists saved as strings, and the least change to it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import MAX_LINE, line_ends
from nermend.formats.records import splice
from nermend.formats.tags import TAG_ROW, parse_tag

MAX_DEPTH = 100
"""Of lists and objects within one record."""
Object = dict[str, Any]
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_RECORD_STARTS = frozenset('"0123456789')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_ITEM = re.compile(rf"{_STRING}|-?[0-9]++")
_ARRAY = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s++|(?=\])))++\]")
_JOINED_STRINGS = re.compile(rf"{_STRING}(\s*+['\"])?|['\"].*")
_SCALAR = re.compile(rf"({_STRING})|\b(?:np|numpy)\.\w++\(({_STRING}|[^()'\"]*+)\)|(['\"].*)")
_BETWEEN_TAGS = re.compile(r",\s*|\s+")
_COMMA_ROW = re.compile(r"(?:O|[BIESLUM]-[^\s,]++),(?:O|[BIESLUM]-)")

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder()


class Value(NamedTuple):
    data: Any
    line: int
    before: str
    """The spacing, brackets and comma since the last record."""
    body: str
    """Empty in the last value, which has only what follows the last record."""
    is_translated: bool = False
    """Whether ``data`` is in another dialect than ``body``."""


def stream_values(chunks: Iterable[str], *, lists_are_records: bool = False) -> Iterator[Value]:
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
        has_surrogate = "\\u" in body and _SURROGATE.search(body)
        if has_surrogate and re.search("[\ud800-\udfff]", to_json(data)):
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


def to_json(
    data: object, separators: tuple[str, str] | None = None, *, is_escaped: bool = False
) -> str:
    return escape_breaks(_encoder(is_escaped, separators).encode(data))


def escape_breaks(text: str) -> str:
    """Keep JSON on one line for readers, such as ``str.splitlines``, that break at these three."""
    for character in "" if text.isascii() else "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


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


class TagRow(list[str]):
    """Tags that were parted by spaces or commas."""


def unwrap(value: Any) -> Any:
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


def wrap_like(old: str, items: Sequence[Any]) -> str:
    """A string that spells these items in the way that ``old`` spelt its own."""
    if not old.lstrip().startswith(("[", "{")):
        between = _BETWEEN_TAGS.search(old.strip())
        return (between[0] if between else " ").join(map(str, items))
    if (was := unwrap(old)) == items:
        return old
    with suppress(ValueError):
        return old.replace(old.strip(), patch_json(old.strip(), list(items)))
    if _ARRAY.fullmatch(old.strip()) and len(was) == len(items):
        rest = iter(items)
        return _ITEM.sub(lambda _: repr(next(rest)), old)
    if re.match(r"\s*\[\(", old):
        return repr([tuple(each) if isinstance(each, list) else each for each in items])
    return repr(list(items)) if re.match(r"\s*\[(?:[{]?'|\[)", old) else to_json(items)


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
        return json.loads(to_json(ast.literal_eval(text)).encode())
    return default


def patch_json(text: str, new: Any) -> str:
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
        return splice(text, [*edits, *((last, last, comma + each) for each in added)])

    def _list(self, text: str, places: list[tuple[int, int]], old: list[Any], new: Any) -> str:
        texts = [text[start:end] for start, end in places]
        kept = dict(zip(map(to_json, old), texts, strict=True))
        if len(old) == len(new):
            edits = (
                (*place, kept.get(to_json(now)) or self.patched(part, now))
                for place, part, was, now in zip(places, texts, old, new, strict=True)
                if was != now
            )
            return splice(text, edits)
        opening, closing = text[: places[0][0]], text[places[-1][1] :]
        between = "," + opening[1:] if opening[1:] else self._comma
        if len(places) > 1:
            between = text[places[0][1] : places[1][0]]
        parts = (kept.get(to_json(each)) or self.patched(texts[0], each) for each in new)
        return opening + between.join(parts) + closing

    def _spelt(self, value: Any) -> str:
        return to_json(value, (self._comma, self._colon), is_escaped=self._is_escaped)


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
