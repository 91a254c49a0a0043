"""Answers with a line for each entity, type or token."""

import re
from collections.abc import Iterator

from nermend.formats.answers.labels import Labels, is_type_like
from nermend.formats.answers.results import Mention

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


def read_lines(answer: str, labels: Labels) -> list[Mention] | None:
    """Lines that fit no pattern are chatter. None if all are."""
    lines = [line.strip() for line in _TYPE_BELOW.sub(r"\1, type:", answer).splitlines()]
    mentions = _read_all(lines, labels)
    if used := {e.label for e in mentions if not (labels.known(e.label) or labels.tag(e.label))}:
        labels.used |= used  # now an entity that is not in the text can be told from chatter
        mentions = _read_all(lines, labels)
    return mentions or None


def _read_all(lines: list[str], labels: Labels) -> list[Mention]:
    mentions, heading = list[Mention](), None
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
            mentions.append(Mention(_bare(line), heading))
    return mentions


def _read_line(line: str, labels: Labels) -> list[Mention]:
    if tagged := _tagged_words(line, labels):
        return tagged
    if typed := list(_typed(line, labels)):
        return typed
    if len(line) <= _LONGEST_LINE and (named := _NAMED_PARTS.match(line)):
        return [Mention(_bare(named[1]), _bare(named[2]))]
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
        return [Mention(quote, label)] if is_sure and labels.words.find(quote) else []
    if not cuts:
        return []
    quote, label = _bare(line[: cuts[-1][0]]), _bare(line[cuts[-1][1] :].rstrip(",;."))
    title, rest = _bare(line[: cuts[0][0]]), line[cuts[0][1] :].strip()
    listed = _listed(rest, labels)
    if quote and labels.tag(label) and labels.words.find(quote):
        return [Mention(quote, label)]
    if is_type_like(title) and labels.is_nothing(rest) and not labels.words.find(title):
        return [Mention("", title)] if rest else []
    backward = max((labels.weigh(each, title) for each in listed), default=0)
    if quote and (forward := labels.weigh(quote, label)) and forward >= backward:
        return [Mention(quote, label)]
    return [Mention(each, title) for each in listed] if backward else []


def _tagged_words(line: str, labels: Labels) -> list[Mention]:
    """``Ada/B-PER left/O``."""
    parts = line.split()
    for sign in "/:|" if len(parts) > 1 else "":
        pairs = [part.rpartition(sign)[::2] for part in parts]
        if all(word and (labels.tag(tag) or labels.known(tag)) for word, tag in pairs):
            return [Mention(*pair) for pair in pairs]
    return []


def _typed(line: str, labels: Labels) -> Iterator[Mention]:
    """``Ada (PER), Oslo (LOC)``."""
    start = 0
    for match in _TYPED.finditer(line):
        if match.start() > start and (after := _AFTER_TYPE.match(line, match.end())):
            if match.start() - start > _LONGEST_LINE:
                return
            quote, label = _bare(line[start : match.start()]), match[1].strip()
            if quote and labels.weigh(quote, label):
                yield Mention(quote, label)
                start = after.end()
        elif labels.known(match[1].strip()) and match[0] not in labels.words.text:
            return  # in running text, nothing shows where each entity starts


def _listed(rest: str, labels: Labels) -> list[str]:
    """What follows a type. A comma is part of an entity if the text has all of it."""
    if labels.words.find(rest) and not any(map(labels.words.find, _BETWEEN.split(rest)[1:])):
        return [rest]
    parts = (_bare(part.strip().removeprefix("and ")) for part in _BETWEEN.split(rest.strip("[]")))
    return list(filter(None, parts))


def _bare(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 2 and _QUOTES.get(text[0]) == text[-1]
    return text[1:-1].strip() if is_quoted else text
