"""What the relation tagger and the event patterns are asked about, and what they answer."""

from typing import NamedTuple

from nermend.core.annotations import Mention
from nermend.languages.roles import Role, role_of


class Argument(NamedTuple):
    """A name, or the head of a nominal, at ``tokens[start:end]``."""

    start: int
    end: int
    role: Role | None
    """None if its type is in doubt."""


class Slot(NamedTuple):
    """A place that a name fills in a relation or an event."""

    frame: str
    """The relation's type, or the event's type and subtype."""
    role: str
    """Which argument the name is."""
    cue: str
    """The trigger or the linking words, for showing to people."""
    definite: bool


def argument_of(mention: Mention) -> Argument:
    start, end = mention.head or (mention.start, mention.end)
    return Argument(start, end, role_of(mention.label))
