"""Answers in plain text: a line for each entity, type or token, or the text with marks in it."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from nermend.formats.answers.entities import (
    AnsweredEntity,
    AnswerTypes,
    Copy,
    PlacedEntity,
    is_type_like,
)

_BULLET = re.compile(r"(?:[-*•+]|#{1,6}|[0-9]{1,4}[.)])\s++(?![:\s])")
_LEAD = re.compile(r"(?i)(?:answer|output|(?:named )?entities|results?)\s?[:：]\s*+(?=\S)")
_TYPED = re.compile(r"(?<=.)[(（\[]\s?([^()（）\[\]]{1,60})[)）\]]")
_AFTER_TYPE = re.compile(r"\s*+(?:[,;，；、]\s*+(?:and\s)?|\.?\Z|[-–—:]\s.*)")
_NAMED_PARTS = re.compile(
    r"(?i)(?:entity|text|name)\s?:\s?(.{1,300}?)\s?[,;|(]\s?"
    r"(?:entity[ _])?(?:type|label|category)\s?:\s?([^,;|)]{1,60})"
)
_SEPARATOR = re.compile(r"\t|\s?(?:->|=>|→)|\s[-–—=]\s|[|:：]")
_BETWEEN = re.compile(r"[;，；、]|,(?![0-9]{3}\b| ?(?:Inc|Ltd|LLC|Co|Jr|Sr)\b)")
_TUPLE = re.compile(r"\(([^()]{1,300}),([^(),]{1,60})\)")
_TYPE_BELOW = re.compile(
    r"(?i)(\b(?:entity|text|name): [^\r\n]{1,300}+)\r?\n[ \t\-]*+(?:type|label|category):"
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "`": "`", "*": "*", "「": "」"}
_LONGEST_LINE = 2000
"""Of one with a single entity, in characters."""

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


def read_lines(answer: str, labels: AnswerTypes) -> list[AnsweredEntity] | None:
    """Lines that fit no pattern are chatter. None if all are."""
    lines = [line.strip() for line in _TYPE_BELOW.sub(r"\1, type:", answer).splitlines()]
    mentions = _read_all(lines, labels)
    if used := {e.label for e in mentions if not (labels.known(e.label) or labels.tag(e.label))}:
        labels.used |= used  # now an entity that is not in the text can be told from chatter
        mentions = _read_all(lines, labels)
    return mentions or None


def _read_all(lines: list[str], labels: AnswerTypes) -> list[AnsweredEntity]:
    mentions, heading = list[AnsweredEntity](), None
    for raw in filter(None, lines):
        bullet = _BULLET.match(raw)
        line = raw[bullet.end() :] if bullet else raw
        if bullet and labels.tag(line):  # the token is a dash
            line = raw
        line = line if "**" in labels.words.text else line.replace("**", "")
        if (lead := _LEAD.match(line)) and not labels.tag(line[lead.end() :]):
            line = line[lead.end() :] if not labels.known(line[lead.end() :]) else line
        if not line.strip():
            continue
        title = line.rstrip(":： ")
        is_echo = bool(labels.words.find(line))
        if not is_echo and (labels.known(title) or (title != line and is_type_like(title))):
            heading = title
        elif not is_echo and (found := _read_line(line, labels)):
            mentions += found
        elif heading and (is_echo or (bullet and labels.known(heading))):
            mentions.append(AnsweredEntity(_bare(line), heading))
    return mentions


def _read_line(line: str, labels: AnswerTypes) -> list[AnsweredEntity]:
    if tagged := _tagged_words(line, labels):
        return tagged
    if typed := list(_typed(line, labels)):
        return typed
    if len(line) <= _LONGEST_LINE and (named := _NAMED_PARTS.match(line)):
        return [AnsweredEntity(_bare(named[1]), _bare(named[2]))]
    tuples = (labels.orient(_bare(a), _bare(b)) for a, b in _TUPLE.findall(line))
    if line[0] in "([" and (paired := list(filter(None, tuples))):
        return paired
    for sign in ";,":
        if len(parts := line.split(sign)) > 1 and all(":" in part for part in parts):
            return [each for part in parts for each in _read_line(part.strip(), labels)]
    if line[0] == "|" == line[-1] and len(cells := line[1:-1].split("|")) > 1:
        cells = [_bare(cell) for cell in cells[cells[0].strip().isdecimal() and len(cells) > 2 :]]
        return list(filter(None, [labels.orient(*cells[:2])]))
    cuts = [cut.span() for cut in _SEPARATOR.finditer(line)]
    if not cuts and (space := max(line.rfind(" "), line.rfind(","))) > 0:
        quote, label = _bare(line[:space].rstrip(",")), line[space + 1 :]
        is_tag = labels.tag(label) and label not in ("B", "I")
        is_sure = is_tag or (labels.known(label) and not label.islower())
        return [AnsweredEntity(quote, label)] if is_sure and labels.words.find(quote) else []
    if not cuts:
        return []
    quote, label = _bare(line[: cuts[-1][0]]), _bare(line[cuts[-1][1] :].rstrip(",;."))
    title, rest = _bare(line[: cuts[0][0]]), line[cuts[0][1] :].strip()
    listed = _listed(rest, labels)
    if quote and labels.tag(label) and labels.words.find(quote):
        return [AnsweredEntity(quote, label)]
    if is_type_like(title) and labels.is_nothing(rest) and not labels.words.find(title):
        return [AnsweredEntity("", title)] if rest else []
    backward = max((labels.weigh(each, title) for each in listed), default=0)
    if quote and (forward := labels.weigh(quote, label)) and forward >= backward:
        return [AnsweredEntity(quote, label)]
    return [AnsweredEntity(each, title) for each in listed] if backward else []


def _tagged_words(line: str, labels: AnswerTypes) -> list[AnsweredEntity]:
    """``Ada/B-PER left/O``."""
    parts = line.split()
    for sign in "/:|" if len(parts) > 1 else "":
        pairs = [part.rpartition(sign)[::2] for part in parts]
        if all(word and (labels.tag(tag) or labels.known(tag)) for word, tag in pairs):
            return [AnsweredEntity(*pair) for pair in pairs]
    return []


def _typed(line: str, labels: AnswerTypes) -> Iterator[AnsweredEntity]:
    """``Ada (PER), Oslo (LOC)``."""
    start = 0
    for match in _TYPED.finditer(line):
        if match.start() > start and (after := _AFTER_TYPE.match(line, match.end())):
            if match.start() - start > _LONGEST_LINE:
                return
            quote, label = _bare(line[start : match.start()]), match[1].strip()
            if quote and labels.weigh(quote, label):
                yield AnsweredEntity(quote, label)
                start = after.end()
        elif labels.known(match[1].strip()) and match[0] not in labels.words.text:
            return  # in running text, nothing shows where each entity starts


def _listed(rest: str, labels: AnswerTypes) -> list[str]:
    """What follows a type. A comma is part of an entity if the text has all of it."""
    if labels.words.find(rest) and not any(map(labels.words.find, _BETWEEN.split(rest)[1:])):
        return [rest]
    parts = (_bare(part.strip().removeprefix("and ")) for part in _BETWEEN.split(rest.strip("[]")))
    return list(filter(None, parts))


def _bare(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 2 and _QUOTES.get(text[0]) == text[-1]
    return text[1:-1].strip() if is_quoted else text


class _Pair(NamedTuple):
    """The places in the answer of an opening and a closing mark."""

    opening: tuple[int, int]
    closing: tuple[int, int]
    label: str | None
    """None if they are only taken out."""


def read_marks(answer: str, labels: AnswerTypes) -> Copy | None:
    """XML and HTML, ``[Ada](PER)`` and its like, or ``@@Ada##``."""
    for style in (_tags, _brackets, _at_signs):
        pairs = list(style(answer, labels))
        if any(pair.label for pair in pairs):
            return _copy(answer, pairs, labels)
    return None


def read_fields(answer: str, labels: AnswerTypes) -> list[AnsweredEntity]:
    """``<text>Ada</text><type>PER</type>`` lists an entity, and marks nothing."""
    pairs = ((html.unescape(each[2]), html.unescape(each[4])) for each in _FIELDS.finditer(answer))
    return list(filter(None, (labels.orient(a.strip(), b.strip()) for a, b in pairs)))


def read_bold(answer: str, labels: AnswerTypes) -> Copy | None:
    """``**Ada** (PER)``. Bold also makes headings, so the caller checks that this is the text."""
    pairs = []
    for match in _BOLD.finditer(answer):
        is_typed = match["label"] and _is_type(match["label"], labels)
        start, end = match.span("text")
        if is_typed or labels.words.find(match["text"]):
            label = labels.spell(match["label"]) if is_typed else labels.default
            closing = end, match.end() if is_typed else end + 2
            pairs.append(_Pair((start - 2, start), closing, label))
    return _copy(answer, pairs, labels) if pairs else None


def _tags(answer: str, labels: AnswerTypes) -> Iterator[_Pair]:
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


def _type_of_tag(body: str, labels: AnswerTypes) -> str | None:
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


def _brackets(answer: str, labels: AnswerTypes) -> Iterator[_Pair]:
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


def _at_signs(answer: str, labels: AnswerTypes) -> Iterator[_Pair]:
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


def _leading_type(answer: str, start: int, end: int, labels: AnswerTypes) -> re.Match[str] | None:
    """As in ``[PER Ada]``."""
    lead = _LEADING_TYPE.match(answer, start, end)
    if not lead or lead.end() == end or not _is_code(lead[1], labels):
        return None
    return None if labels.words.find(answer[start : min(end, start + 300)]) else lead


def _is_code(label: str, labels: AnswerTypes) -> bool:
    return bool(labels.known(label)) or (label.isupper() and not labels.words.find(label))


def _is_type(label: str, labels: AnswerTypes) -> bool:
    return bool(labels.known(label)) or (is_type_like(label) and not labels.words.find(label))


def _copy(answer: str, pairs: list[_Pair], labels: AnswerTypes) -> Copy:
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
