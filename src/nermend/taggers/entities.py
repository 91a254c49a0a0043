"""Entities by their characters, as Python callers get them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from nermend.core.text import Unplaced
from nermend.formats.records import Answer


@dataclass(frozen=True, slots=True)
class Entity:
    """``text`` is ``string[start:end]`` of the string in which it was found."""

    start: int
    end: int
    label: str
    text: str
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Entities(list[Entity]):
    """The entities of one text, and what else there is to know of them."""

    unplaced: tuple[Unplaced, ...] = ()
    """What an LLM's answer names that is not in the text."""
    answer: Answer | None = None
    """How that answer was read, if they come from one."""
    changes: Sequence[dict[str, Any]] = ()
    """What repair changed, and why."""
    notes: Sequence[str] = ()

    @property
    def is_readable(self) -> bool:
        """False if an LLM's answer could not be read, so that it found nothing."""
        return self.answer is None or self.answer.is_readable
