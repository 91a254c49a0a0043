"""Text annotated with more than names: mentions, relations, events and coreference."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from nermend.core.documents import Tokens, compose_tokens


class Form(StrEnum):
    NAME = "name"
    NOMINAL = "nominal"
    """A phrase headed by a common noun, such as "the company"."""
    PRONOUN = "pronoun"
    UNKNOWN = "unknown"


class Mention(NamedTuple):
    """``tokens[start:end]`` of one of a document's sentences. Mentions may nest."""

    sentence: int
    start: int
    end: int
    label: str = ""
    """Its type in the annotators' own spelling; empty if they gave none."""
    form: Form = Form.UNKNOWN
    head: tuple[int, int] | None = None
    """The start and end of its head, where that is marked."""


class Relation(NamedTuple):
    label: str
    first: Mention
    second: Mention
    """The arguments are in the order of the relation, not of the text."""


class Event(NamedTuple):
    trigger: Mention
    """Its label is the event's type, with any subtype after a full stop."""
    arguments: tuple[tuple[str, Mention], ...]
    """Each with its role."""


@dataclass(frozen=True, slots=True)
class AnnotatedDocument:
    """One document."""

    sentences: tuple[Tokens, ...]
    """Composed, as the tokens of a ``Sentence`` are."""
    mentions: tuple[Mention, ...] = ()
    relations: tuple[Relation, ...] = ()
    events: tuple[Event, ...] = ()
    chains: tuple[tuple[Mention, ...], ...] = ()
    """The mentions of each entity that has several, in the order of the text."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", tuple(map(compose_tokens, self.sentences)))
