"""Entities by their characters, as Python callers get them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any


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

    unplaced: Sequence[Any] = ()
    """What an LLM's answer names that is not in the text."""
    is_readable: bool = True
    """False if the answer could not be read, so that there are no entities."""
    changes: Sequence[dict[str, Any]] = ()
    """What repair changed, and why."""
    notes: Sequence[str] = ()

    def with_entities(self, entities: Iterable[Entity]) -> "Entities":
        found = Entities(entities)
        found.unplaced, found.is_readable = self.unplaced, self.is_readable
        return found
