"""Users' text as people should see it."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from nermend.core.errors import quoted
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.core.text import Document, Span

CONTEXT = 8
"""How many tokens an excerpt shows on each side; twice as many for unspaced text."""

_UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def gap(left: str, right: str) -> str:
    """What stands between two tokens: a space, or nothing beside a Han character."""
    if not left or not right or _UNSPACED.match(left[-1]) or _UNSPACED.match(right):
        return ""
    return " "


def is_unspaced(text: str) -> bool:
    """Whether it has characters of a script that puts no spaces between words."""
    return _UNSPACED.search(text) is not None


def joined(tokens: Iterable[str]) -> str:
    parts, last = [], ""
    for token in tokens:
        parts.append(gap(last, token) + token)
        last = token
    return "".join(parts)


def text_of(tokens: Sequence[str], start: int, end: int) -> str:
    """The words of a name, without the middle of one that is absurdly long."""
    if end - start <= MAX_NAME_TOKENS:
        return joined(tokens[start:end])
    return joined((*tokens[start : start + CONTEXT], "…", *tokens[end - CONTEXT : end]))


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or reorder a line."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def described(tokens: Sequence[str], spans: Iterable[Span]) -> str:
    """Names with their types, such as ``[Port Ellery]LOC``."""
    parts = [f"[{text_of(tokens, span.start, span.end)}]{span.label}" for span in spans]
    return " ".join(parts) or "no name"


def excerpt(tokens: Sequence[str], start: int, end: int) -> str:
    """``tokens[start:end]`` between « and », with the words around them."""
    reach = CONTEXT * 2 if _UNSPACED.match(tokens[start]) else CONTEXT
    before = ("… " if start > reach else "") + joined(tokens[max(0, start - reach) : start])
    after = joined(tokens[end : end + reach]) + (" …" if end + reach < len(tokens) else "")
    middle = text_of(tokens, start, end)
    return f"{before}{gap(before, middle)}«{middle}»{gap(middle, after)}{after}"


def quoted_excerpt(tokens: Sequence[str], position: int) -> str:
    """A token with the words around it, for a message."""
    return quoted(excerpt(tokens, position, position + 1), limit=200)


def counted(number: int, noun: str) -> str:
    """``1 name``, ``2 names``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Unit(StrEnum):
    """What to call the parts of a text."""

    DOCUMENT = "document"
    RUN = "run of sentences"

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "Unit":
        return cls.RUN if any(document.is_run for document in documents) else cls.DOCUMENT

    def counted(self, number: int) -> str:
        """``1 document``, ``2 runs of sentences``."""
        noun, space, rest = self.partition(" ")
        return counted(number, noun) + space + rest


def percent(fraction: float) -> str:
    """A score from 0 to 1 as people quote it: ``88.76``."""
    return f"{100 * fraction:.2f}"


def points(difference: float) -> str:
    """A difference of two scores: ``+1.25``."""
    return f"{100 * difference:+.2f}"
