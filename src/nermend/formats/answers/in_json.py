"""Answers in JSON, which may have chatter around it, or be cut short."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from nermend.core.documents import as_probability
from nermend.formats.answers.entities import AnsweredEntity, AnswerTypes
from nermend.formats.json_syntax import are_strings, unwrap

_OPENING = re.compile(r"""\{\s*+(?:["'“}]|\w{1,40}\s*+:)|\[\s*+[\[{("'“\]]|\(["']""")
_PART = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+(?P<a>")?|(?<!\w)'(?:[^'\\\n]|\\.|'(?=\w))*+(?P<b>')?)"""
    r"|[\[\]{}():,]|```"
)
_FLAT_OBJECT = re.compile(r"\{[^{}]*+\}")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_LONGEST_REPAIR = 8000
"""In characters. json-repair takes more than linear time, so longer text goes to it in parts."""
_DEEPEST_BRACKETS = 30

_TEXT_KEYS = """extractiontext entitytext entityname entityvalue text entity name mention span word
token value phrase surface quote string term 实体 名称 文本"""
_LABEL_KEYS = """extractionclass entitytype entitylabel entitygroup type label category class tag
nertag ner kind types labels entity 类型 类别 实体类型"""
_START_KEYS = "start startchar startpos startoffset startindex startidx begin beginoffset"
_END_KEYS = "end endchar endpos endoffset endindex endidx"
_SCORE_KEYS = "score confidence confidencescore conf probability proba prob"
_LISTS = re.compile(
    r"(?:named|extracted|found)?entit(?:y|ies)(?:list)?|ents|ner|extractions|mentions|spans|items"
    r"|annotations|predictions|names|values|实体"
)
_WRAPPERS = re.compile(
    r"results?|data|output|(?:final)?answer|response|choices|message|content|toolcalls|function"
    r"|arguments|parsed|candidates|parts|(?:annotated|tagged|marked)(?:text|sentence)"
)
_REMARKS = re.compile(
    r"text|sentence|input|tokens|id|error|status|notes?|comments?|explanations?|reason(?:ing|s)?"
    r"|thoughts?|analysis|relation(?:ship)?s|language|.*attributes"
)
_DEEPEST = 12
Listed = list[AnsweredEntity] | None
"""What part of an answer lists; None if nothing in it is understood."""


def find_values(answer: str, text: str) -> Iterator[tuple[Any, bool]]:
    """Each, and whether it is cut short. Those only repeated from ``text`` are passed over."""
    at, whole = 0, answer.strip()
    while opening := _OPENING.search(answer, at):
        body, at, is_cut = _extent(answer, opening.start())
        if body and (body == whole or body not in text):
            yield _decode(body), is_cut


def _extent(answer: str, start: int) -> tuple[str, int, bool]:
    """A value that is cut short ends at its last whole string, so that no half word is read."""
    stack, last, whole, closers, end = list[str](), "", start, "", len(answer)
    for part in _PART.finditer(answer, start):
        if (sign := part[0]) == "```":
            end = part.end()
            break
        if sign in _CLOSERS:
            stack.append(_CLOSERS[sign])
            if len(stack) > _DEEPEST_BRACKETS:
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
    if (literal := unwrap(body)) is not body:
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


class Structure:
    """``read_string`` reads a string that is an answer in its own right."""

    def __init__(self, labels: AnswerTypes, read_string: Callable[[str], Listed]) -> None:
        self._labels, self._read_string, self._is_cut = labels, read_string, False

    def read(self, value: Any, *, is_cut: bool = False) -> Listed:
        self._is_cut = is_cut
        return self._value(value, None, 0)

    def _value(self, value: Any, label: str | None, depth: int) -> Listed:
        if depth > _DEEPEST:
            return None
        if isinstance(value, Mapping):
            return self._object(value, label, depth + 1)
        if isinstance(value, list | tuple):
            if depth and (mention := self._row(value, label)):
                return [mention]
            if not label and (tagged := self._tags(value)):
                return tagged
            return _gather(self._item(each, label, depth + 1) for each in value) if value else []
        if label and isinstance(value, str):
            return [AnsweredEntity(value, label)]
        if label and type(value) is int:
            quote = str(value)
            return [AnsweredEntity(quote, label)] if self._labels.words.find(quote) else None
        if isinstance(value, str):
            return self._read_string(value)
        return [] if label and value is None else None

    def _item(self, item: Any, label: str | None, depth: int) -> Listed:
        if label or not isinstance(item, str):
            return self._value(item, label, depth)
        if not self._labels.words.find(item) and (found := self._read_string(item)):
            return found
        is_found = self._labels.words.find(item) and not self._is_cut  # its type may be cut off
        is_meant = is_found or self._labels.known(self._labels.default)
        return [AnsweredEntity(item, self._labels.default)] if is_meant else None

    def _tags(self, items: Sequence[Any]) -> Listed:
        """A tag for each word of the text."""
        if not items or not all(isinstance(e, str) and self._labels.tag(e) for e in items):
            return None
        tokens = self._labels.words.text.split()
        return list(map(AnsweredEntity, tokens, items)) if len(tokens) == len(items) else None

    def _row(self, row: Sequence[Any], label: str | None) -> AnsweredEntity | None:
        """``["Ada", "PER"]``, ``["Ada", 0.9]`` or ``[0, 3, "PER"]``, in any order."""
        if not 2 <= len(row) <= 5:
            return None
        strings = [each for each in row if isinstance(each, str)]
        numbers = [each for each in row if type(each) is int]
        score = next((as_probability(each) for each in row if type(each) is float), None)
        offsets = (numbers[0], numbers[1]) if len(numbers) == 2 else None
        if len(strings) == 2 and not label:
            found = self._labels.orient(*strings)
            return found and found._replace(score=score, offsets=offsets)
        if len(strings) == 1 and label and (offsets or any(type(e) is float for e in row)):
            return AnsweredEntity(strings[0], label, score, offsets)
        if len(strings) == 1 and offsets:
            return AnsweredEntity("", strings[0], score, offsets)
        return None

    def _object(self, item: Mapping[Any, Any], label: str | None, depth: int) -> Listed:
        own = {_plain_key(key): value for key, value in item.items()}
        typed = {_plain_key(key) for key in item if self._labels.known(str(key))}
        label_key = _first(own, _LABEL_KEYS, _label_of)
        text_key = _first(own, _TEXT_KEYS, _is_string, but=label_key)
        if label_key == "entity" and not (text_key or _offsets(own)):
            label_key, text_key = None, "entity"
        given = _label_of(own[label_key]) if label_key else label
        if given == "text" and text_key == "text":  # a block of a chat API's reply
            return self._read_string(own["text"])
        if tagged := self._columns(own):
            return tagged
        lists = [k for k, v in own.items() if _LISTS.fullmatch(k) and k not in typed and _nests(v)]
        if lists:
            return _gather(self._value(own[key], given, depth) for key in lists)
        if given and (label_key or text_key) and (text_key or _offsets(own)):
            score_key = _first(own, _SCORE_KEYS, lambda value: value is not None)
            quote, score = own[text_key] if text_key else "", own.get(score_key or "")
            return [AnsweredEntity(quote, given, as_probability(score), _offsets(own))]
        inner = [v for k, v in own.items() if _WRAPPERS.fullmatch(k) and k not in typed and v]
        if inner and not typed:
            return _gather(self._value(value, label, depth) for value in inner)
        if text_key and not typed and not any(map(_nests, own.values())):
            return None if self._is_cut else self._item(own[text_key], None, depth)
        if label_key and not typed and len(own) <= 2:
            return None if self._is_cut else self._typed_list(own, label_key, depth)
        members = (self._member(str(key), value, label, depth) for key, value in item.items())
        return _gather(members) if item else []

    def _columns(self, own: dict[str, Any]) -> Listed:
        """``{"tokens": [...], "tags": [...]}``."""
        words_key = _first(own, "tokens words entities", are_strings)
        if not (tags_key := _first(own, "tags nertags labels", are_strings)):
            return None
        if words_key and len(own[words_key]) == len(own[tags_key]):
            return list(map(AnsweredEntity, own[words_key], own[tags_key]))
        return self._tags(own[tags_key])

    def _typed_list(self, own: dict[str, Any], key: str, depth: int) -> Listed:
        """``{"type": "PER", "who": ...}``."""
        label = _label_of(own[key])
        return _gather(self._value(value, label, depth) for k, value in own.items() if k != key)

    def _member(self, key: str, value: Any, label: str | None, depth: int) -> Listed:
        """From a type to its entities, or from an entity to its type."""
        labels = self._labels
        if not labels.known(key):
            if isinstance(value, Mapping) and labels.words.find(key):
                return self._object({"text": key, **value}, label, depth + 1)
            if label and labels.words.find(key):
                score = as_probability(value) if type(value) is float else None
                return [AnsweredEntity(key, label, score)]
            if isinstance(value, str) and labels.known(value):
                return [AnsweredEntity(key, value)]
            if _REMARKS.fullmatch(_plain_key(key)):
                return None
            if isinstance(value, str):
                found = labels.orient(key, value)
                return [found] if found else None
            if not _nests(value):
                return None
        return self._value(value, key, depth)


def _gather(parts: Iterable[Listed]) -> Listed:
    read = [part for part in parts if part is not None]
    return [mention for part in read for mention in part] if read else None


def _plain_key(key: object) -> str:
    return re.sub(r"[\s_\-]", "", str(key)).lower()


def _first(
    own: Mapping[str, Any], keys: str, fits: Callable[[Any], object], but: str | None = None
) -> str | None:
    return next((key for key in keys.split() if key != but and fits(own.get(key))), None)


def _nests(value: object) -> bool:
    return isinstance(value, list | tuple | Mapping)


def _is_string(value: object) -> bool:
    return isinstance(value, str)


def _label_of(value: object) -> str:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return value.strip() if isinstance(value, str) else ""


def _offsets(own: Mapping[str, Any]) -> tuple[int, int] | None:
    if isinstance(interval := own.get("charinterval"), Mapping):  # LangExtract
        own = {_plain_key(key): value for key, value in interval.items()}
    start, end = (_first(own, keys, lambda v: type(v) is int) for keys in (_START_KEYS, _END_KEYS))
    return (own[start], own[end]) if start and end else None
