"""What an event pattern is made of, and how it reads the words between a trigger and a name."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from nermend.core.text import Tokens
from nermend.extraction.phrases import NUMBER, SKIP, Memo, Symbols
from nermend.languages.roles import Role

_STOPS = frozenset(",，。；;：:！!？?")


class Source(StrEnum):
    ANNOTATION = "annotation"
    SEED = "seed"
    TEXT = "text"


class Pattern(NamedTuple):
    before: bool
    """Whether the name is before the trigger."""
    gap: Tokens
    """The symbols between the two."""
    outer: str
    """The symbol on the name's far side; empty for any."""
    role: str
    """Empty if a name in this place is no argument, whatever a looser pattern says."""
    definite: bool = True


class Fallback(NamedTuple):
    """The role of the nearest mention of some kind on one side, if no pattern matches it."""

    before: bool
    kind: Role
    role: str


@dataclass(frozen=True)
class Frame:
    """Triggers that share their patterns. Several frames may have one name."""

    name: str
    """The event's type and subtype; empty for words that only hide the triggers inside them."""
    source: Source
    words: tuple[str, ...]
    patterns: tuple[Pattern, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()


class GapReader(Symbols):
    def __init__(self, classes: dict[str, str], asides: dict[str, str]) -> None:
        super().__init__(classes)
        self._asides = asides
        self.gap = Memo(self._gap)

    def _gap(self, between: Tokens) -> tuple[Tokens, Tokens | None]:
        """The symbols that matter, and those that follow an opening aside, if there is one."""
        gap = tuple(symbol for symbol in self.of[between] if symbol not in (SKIP, NUMBER))
        closer = self._asides.get(gap[0]) if gap else None
        if closer == "" and len(gap) > 1 and _STOPS.isdisjoint(gap):
            return gap, ()
        if closer and closer in gap[1:]:
            return gap, gap[gap.index(closer, 1) + 1 :]
        return gap, None
