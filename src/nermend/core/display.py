"""Users' text as people should see it."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from enum import StrEnum
from operator import add
from subprocess import list2cmdline

from nermend.core.documents import Document, Sentence, Span
from nermend.core.errors import quoted
from nermend.core.phrases import MAX_PHRASE_TOKENS

CONTEXT = 8
"""How many tokens an excerpt shows on each side; twice as many for unspaced text."""
_TELLING = 200
"""How many of a sentence's tokens decide whether it is written without spaces."""
SentenceOrTokens = Sentence | Sequence[str]
"""A whole sentence, or only its tokens."""
_SPACES = re.compile(r"\s+")
_UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_PLAIN = re.compile(r"[\w@%+=:,./-]+")
"""Letters of any script need no quotes, though shlex gives them some."""


def gap(left: str, right: str) -> str:
    """What stands between two tokens: a space, or nothing beside a Han character."""
    if not left or not right or _UNSPACED.match(left[-1]) or _UNSPACED.match(right):
        return ""
    return " "


def is_unspaced(text: str) -> bool:
    """Whether it has characters of a script that puts no spaces between words."""
    return _UNSPACED.search(text) is not None


def join_tokens(tokens: Iterable[str]) -> str:
    parts, last = [], ""
    for token in tokens:
        parts.append(gap(last, token) + token)
        last = token
    return "".join(parts)


def spacing(source: SentenceOrTokens, start: int, end: int) -> list[str]:
    """What stands before each token from ``start`` to ``end``, on one line.

    That is the file's own spacing if it has a text. Otherwise tokens are parted by spaces, but a
    sentence in a script without them keeps only those between words of another: 在New York的TCL.
    """
    tokens = _tokens(source)
    places, first = range(max(1, start), min(end, len(tokens))), [""] * (start == 0 < end)
    if isinstance(source, Sentence) and (text := source.text) and (offsets := source.offsets):
        return first + [_SPACES.sub(" ", text[offsets[n - 1][1] : offsets[n][0]]) for n in places]
    is_parted = _are_foreign_words if _has_no_spaces(tokens[:_TELLING]) else _are_not_both_han
    return first + [" " * is_parted(tokens[at - 1], tokens[at]) for at in places]


def _tokens(source: SentenceOrTokens) -> Sequence[str]:
    return source.verbatim if isinstance(source, Sentence) else source


def _has_no_spaces(tokens: Sequence[str]) -> bool:
    """Whether they are single characters that spell out their spaces, or are largely unspaced."""
    text = "".join(tokens)
    unspaced = 0 if text.isascii() else len(_UNSPACED.findall(text))
    is_by_character = len(text) == len(tokens) and (unspaced > 0 or " " in tokens)
    return is_by_character or 2 * unspaced >= len(tokens)


def _are_foreign_words(left: str, right: str) -> bool:
    return len(left + right) > 2 and (left[-1:] + right[:1]).isalnum() and bool(gap(left, right))


def _are_not_both_han(left: str, right: str) -> bool:
    return not (_UNSPACED.match(left[-1:]) and _UNSPACED.match(right))


def stretch(source: SentenceOrTokens, start: int, end: int) -> str:
    """The tokens from ``start`` to ``end``, spaced as their sentence is."""
    gaps = "", *spacing(source, start + 1, end)
    return "".join(map(add, gaps, _tokens(source)[start:end]))


def text_of(source: SentenceOrTokens, start: int, end: int) -> str:
    """The words of an entity, without the middle of one that is absurdly long."""
    if end - start <= MAX_PHRASE_TOKENS:
        return stretch(source, start, end)
    ends = stretch(source, start, start + CONTEXT), stretch(source, end - CONTEXT, end)
    return join_tokens((ends[0], "…", ends[1]))


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or reorder a line."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def describe(source: SentenceOrTokens, spans: Iterable[Span]) -> str:
    """Entities with their types, such as ``[Port Ellery]LOC``."""
    parts = [f"[{text_of(source, span.start, span.end)}]{span.label}" for span in spans]
    return " ".join(parts) or "no name"


def excerpt(source: SentenceOrTokens, start: int, end: int) -> str:
    """The tokens from ``start`` to ``end`` between « and », with the words around them."""
    tokens = _tokens(source)
    reach = CONTEXT * 2 if _has_no_spaces(tokens[:_TELLING]) else CONTEXT
    before = "… " * (start > reach) + stretch(source, max(0, start - reach), start)
    after = stretch(source, end, end + reach) + " …" * (end + reach < len(tokens))
    left, right = ("".join(spacing(source, at, at + 1)) for at in (start, end))
    return f"{before}{left}«{text_of(source, start, end)}»{right}{after}"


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


def join_words(words: Iterable[str]) -> str:
    if os.name == "nt":
        return list2cmdline(words)
    return " ".join(word if _PLAIN.fullmatch(word) else shlex.quote(word) for word in words)
