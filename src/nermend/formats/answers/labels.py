"""Telling an answer's types from its entities and its chatter."""

import re
from collections.abc import Collection
from unicodedata import normalize

from nermend.formats.answers.results import Mention
from nermend.formats.answers.words import Words
from nermend.formats.schemes import OUTSIDE, UNTYPED, Tag, is_label

_LABEL = re.compile(r"[^\W\d_][\w.&/+\-]{0,39}(?: [\w&/\-]{1,20}){0,3}")
_PREFIXED = re.compile(r"([BIESLUM])[-_](.+)")
_SUFFIXED = re.compile(r"(.+)[-_]([BI])")
_NO_TYPE = re.compile(r"(?i)o|0|other|outside|none|null|n/a|no(?:t an?|n|ne)?[ _-]entit(?:y|ies)")
_NOTHING = re.compile(
    r"(?i)\W*(?:none(?: found| mentioned)?|null|nil|n/a|no entit(?:y|ies)|无)?\W*"
)
_CHATTER = re.compile(
    r"(?i)(?:the |final )?(?:answer|output|input|note|text|sentence|explanation|reason(?:ing)?"
    r"|results?|response|error|(?:named )?entit(?:y|ies)|type|label|category|token|word)"
)


class Labels:
    """``types`` are those that the model was asked for, as far as they are known."""

    def __init__(self, types: Collection[str], words: Words) -> None:
        self._types, self.words = frozenset(types), words
        self._spellings = {_plain(each): each for each in sorted(self._types, reverse=True)}
        self.used: set[str] = set()
        """Further labels, which the answer gives to entities of the text."""
        self.default = next(iter(self._types)) if len(self._types) == 1 else UNTYPED
        """The type of an entity that is given without one."""

    def known(self, label: str) -> str | None:
        """The type that it spells, in any case and with any spacing, or as a plural."""
        if label in self._types:
            return label
        plain = _plain(label)
        return self._spellings.get(plain) or self._spellings.get(plain.removesuffix("s"))

    def spell(self, label: str) -> str:
        label = " ".join(label.split())
        return self.known(label) or (label if is_label(label) else self.default)

    def are_named_in(self, answer: str) -> bool:
        """Whether it has a type that the text lacks, and so is more than the text again."""
        own = Words(answer)
        return any(own.find(each) and not self.words.find(each) for each in self._types)

    def is_outside(self, label: str) -> bool:
        return bool(_NO_TYPE.fullmatch(label)) and not self.known(label)

    def is_nothing(self, quote: str) -> bool:
        """Whether it only stands in for an empty list."""
        return len(quote) < 40 and bool(_NOTHING.fullmatch(quote)) and not self.words.find(quote)

    def tag(self, label: str) -> Tag | None:
        """``B-PER``, ``Person_B`` or ``Other``, but not a bare type."""
        if self.known(label):
            return None
        if self.is_outside(label):
            return OUTSIDE
        if label in ("B", "I"):
            return Tag(label, self.default)
        if match := _PREFIXED.fullmatch(label):
            return Tag(match[1], self.spell(match[2]))
        match = _SUFFIXED.fullmatch(label)
        return Tag(match[2], self.spell(match[1])) if match else None

    def weigh(self, quote: str, label: str) -> int:
        """How much shows that these are an entity and its type; 0 if nothing does."""
        if self.known(label):
            return 4 + bool(self.words.find(quote))
        if not (_LABEL.fullmatch(label) or label == "0") or _CHATTER.fullmatch(label):
            return 0
        is_found = bool(self.words.find(quote))
        if not is_found and _CHATTER.fullmatch(quote):
            return 0
        is_code = label.isupper() or label in self.used or bool(self.tag(label))
        return 2 * is_found + is_code if is_code or not self.words.find(label) else 0

    def orient(self, one: str, other: str) -> Mention | None:
        """An entity and its type, which may come in either order."""
        forward, backward = self.weigh(one, other), self.weigh(other, one)
        if not (forward or backward):
            return None
        return Mention(one, other) if forward >= backward else Mention(other, one)


def is_type_like(label: str) -> bool:
    return bool(_LABEL.fullmatch(label)) and not _CHATTER.fullmatch(label)


def _plain(label: str) -> str:
    return re.sub(r"[\s_\-]", "", normalize("NFKC", label)).casefold().removesuffix(".")
