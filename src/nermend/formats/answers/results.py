"""What an answer says, before and after it is placed on its text."""

from dataclasses import dataclass
from typing import NamedTuple

from nermend.core.text import Unplaced


class Mention(NamedTuple):
    """An entity as an answer lists it."""

    text: str
    label: str
    score: float | None = None
    offsets: tuple[int, int] | None = None
    """Where the model says that it is. Models count badly."""


class Copy(NamedTuple):
    """The text as an answer repeats it, less the marks, and what was marked in it."""

    text: str
    entities: list["PlacedEntity"]


class PlacedEntity(NamedTuple):
    """``text[start:end]``."""

    start: int
    end: int
    label: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Placement:
    entities: tuple[PlacedEntity, ...] = ()
    """In order, each once. They may nest."""
    unplaced: tuple[Unplaced, ...] = ()
    """Those that are not in the text, each once."""
    is_readable: bool = True
    is_looping: bool = False
    """Whether it gives some entity far more often than the text has it."""
