"""Answers that repeat the text, with marks around its entities."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from nermend.formats.answers.labels import Labels, is_type_like
from nermend.formats.answers.results import Copy, Mention, PlacedEntity

_TAG = re.compile(r"<(/?)([^\W\d][^<>\n]{0,300})>")
_ATTRIBUTE = re.compile(r"""([\w\-]{1,30})\s*+=\s*+(?:\\?"([^"\\]*+)|'([^']*+)|([^\s"'/]++))""")
_TYPE_ATTRIBUTE = re.compile(r"(?i)(?:data-)?(?:type|label|entity(?:[-_]type)?|category|tag|class)")
_UNTYPED_TAG = re.compile(r"(?i)entity|ent|ne|e|mark|span|b|strong")
_LAYOUT_TAG = re.compile(
    r"(?i)html|body|head|div|p|br|ul|ol|li|pre|code|i|em|xml|root|doc(?:ument)?|s|sentence|text"
    r"|answer|output|input|response|results?|entities|(?:annotated|tagged)[_\-]?\w*"
)
_NAME = r"[^\[\](){}|\n]{1,60}"
_BRACKET = re.compile(
    rf"(?P<open>\[)|\](?:\((?P<a>{_NAME})\)|\{{\.?(?P<b>{_NAME})\}})|\|(?P<c>{_NAME})\]|\]"
)
_LEADING_TYPE = re.compile(r"([^\W\d][\w\-]{0,39})(?:\s?:\s?|\s)")
_AT_SIGNS = re.compile(r"(?P<open>@@(?!@))|##(?!#)(?:(?P<a>[A-Za-z][\w\-]{0,39})(?:@@|##)?)?")
_BOLD = re.compile(rf"\*\*(?P<text>[^*\n]{{1,300}})\*\*(?: ?[(\[](?P<label>{_NAME})[)\]])?")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_FIELD = r"<(text|name|value|mention|type|label|category)>([^<>]{1,300})</\w{4,8}>"
_FIELDS = re.compile(rf"(?i){_FIELD}\s*+{_FIELD}")
_DEEPEST = 20


class _Pair(NamedTuple):
    """The places in the answer of an opening and a closing mark."""

    opening: tuple[int, int]
    closing: tuple[int, int]
    label: str | None
    """None if they are only taken out."""


def read_marks(answer: str, labels: Labels) -> Copy | None:
    """XML and HTML, ``[Ada](PER)`` and its like, or ``@@Ada##``."""
    for style in (_tags, _brackets, _at_signs):
        pairs = list(style(answer, labels))
        if any(pair.label for pair in pairs):
            return _copy(answer, pairs, labels)
    return None


def read_fields(answer: str, labels: Labels) -> list[Mention]:
    """``<text>Ada</text><type>PER</type>`` lists an entity, and marks nothing."""
    pairs = ((html.unescape(each[2]), html.unescape(each[4])) for each in _FIELDS.finditer(answer))
    return list(filter(None, (labels.orient(a.strip(), b.strip()) for a, b in pairs)))


def read_bold(answer: str, labels: Labels) -> Copy | None:
    """``**Ada** (PER)``. Bold also makes headings, so the caller checks that this is the text."""
    pairs = []
    for match in _BOLD.finditer(answer):
        is_typed = match["label"] and _is_type(match["label"], labels)
        start, end = match.span("text")
        if is_typed or labels.words.find(match["text"]):
            label = labels.spell(match["label"]) if is_typed else labels.default
            pairs.append(
                _Pair((start - 2, start), (end, match.end() if is_typed else end + 2), label)
            )
    return _copy(answer, pairs, labels) if pairs else None


def _tags(answer: str, labels: Labels) -> Iterator[_Pair]:
    stack: list[tuple[str, str | None, tuple[int, int]]] = []
    for match in _TAG.finditer(answer):
        if match[0] in labels.words.text:
            continue
        body = match[2].strip()
        name = (body.split()[0] if "=" in body else body).casefold()
        if not match[1]:
            stack = [*stack[-_DEEPEST:], (name, _type_of_tag(body, labels), match.span())]
        elif stack:
            at = next((at for at in range(len(stack))[::-1] if stack[at][0] == name), -1)
            _, label, opening = stack.pop(at)
            yield _Pair(opening, match.span(), label)


def _type_of_tag(body: str, labels: Labels) -> str | None:
    name = body.split()[0] if "=" in body else body
    values = [
        next(filter(None, values), "")
        for key, *values in _ATTRIBUTE.findall(body)
        if _TYPE_ATTRIBUTE.fullmatch(key)
    ]
    parts = (name, *values, *(part for value in values for part in value.split()))
    if known := next(filter(None, map(labels.known, parts)), None):
        return known
    if _LAYOUT_TAG.fullmatch(name):
        return None
    if given := next((value for value in values if is_type_like(value)), None):
        return labels.spell(given)
    if _UNTYPED_TAG.fullmatch(name):
        return labels.default
    return labels.spell(name) if is_type_like(name) else None


def _brackets(answer: str, labels: Labels) -> Iterator[_Pair]:
    opened: list[int] = []
    for match in _BRACKET.finditer(answer):
        if match["open"]:
            opened.append(match.start())
        elif opened:
            start, label = opened.pop(), (match["a"] or match["b"] or match["c"] or "").strip()
            if label and _is_type(label, labels) and match[0] not in labels.words.text:
                yield _Pair((start, start + 1), match.span(), labels.spell(label))
            elif not label and (lead := _leading_type(answer, start + 1, match.start(), labels)):
                yield _Pair((start, lead.end()), match.span(), labels.spell(lead[1]))


def _at_signs(answer: str, labels: Labels) -> Iterator[_Pair]:
    opened: list[int] = []
    at = 0
    while match := _AT_SIGNS.search(answer, at):
        at = match.end()
        if match["open"]:
            opened.append(match.start())
            continue
        is_typed = match["a"] and _is_code(match["a"], labels)
        at = at if is_typed else match.start() + 2
        if is_typed and match[0].endswith(("@@", "##")) and _is_next_mark(answer, at, opened):
            at -= 2
        if opened:
            start, label = opened.pop(), match["a"] if is_typed else labels.default
            lead = None if is_typed else _leading_type(answer, start + 2, match.start(), labels)
            opening = start, lead.end() if lead else start + 2
            yield _Pair(opening, (match.start(), at), labels.spell(lead[1] if lead else label))


def _is_next_mark(answer: str, end: int, opened: list[int]) -> bool:
    """Whether the two signs after a type open the next entity, or close an outer one."""
    return len(opened) > 1 if answer[end - 1] == "#" else answer[end : end + 1].isalnum()


def _leading_type(answer: str, start: int, end: int, labels: Labels) -> re.Match[str] | None:
    """As in ``[PER Ada]``."""
    lead = _LEADING_TYPE.match(answer, start, end)
    if not lead or lead.end() == end or not _is_code(lead[1], labels):
        return None
    return None if labels.words.find(answer[start : min(end, start + 300)]) else lead


def _is_code(label: str, labels: Labels) -> bool:
    return bool(labels.known(label)) or (label.isupper() and not labels.words.find(label))


def _is_type(label: str, labels: Labels) -> bool:
    return bool(labels.known(label)) or (is_type_like(label) and not labels.words.find(label))


def _copy(answer: str, pairs: list[_Pair], labels: Labels) -> Copy:
    def unescape(match: re.Match[str]) -> str:
        return match[0] if match[0] in labels.words.text else html.unescape(match[0])

    parts, places, size, last = list[str](), dict[tuple[int, int], int](), 0, 0
    for mark in sorted(mark for pair in pairs for mark in pair[:2]):
        parts.append(_ESCAPE.sub(unescape, answer[last : mark[0]]))
        places[mark] = size = size + len(parts[-1])
        last = mark[1]
    parts.append(_ESCAPE.sub(unescape, answer[last:]))
    marked = [PlacedEntity(places[a], places[b], label) for a, b, label in pairs if label]
    return Copy("".join(parts), [each for each in marked if not labels.is_outside(each.label)])
