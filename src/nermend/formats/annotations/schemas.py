"""The three styles of JSON annotation. Keys that are not named here are ignored."""

from typing import Annotated

from msgspec import Meta, Struct

Position = Annotated[int, Meta(ge=0)]
Word = Annotated[str, Meta(min_length=1)]
Id = str | int


class SpertEntity(Struct):
    type: Word
    start: Position
    end: Position


class SpertRelation(Struct):
    type: Word
    head: Position
    tail: Position


class Spert(Struct):
    tokens: list[Word]
    entities: list[SpertEntity]
    relations: list[SpertRelation] = []


class Stretch(Struct, kw_only=True):
    start: Position
    end: Position
    text: str | None = None


class OneieEntity(Stretch):
    id: Id
    entity_type: Word
    mention_type: str | None = None


class Argument(Struct):
    entity_id: Id
    role: str = ""


class OneieRelation(Struct):
    relation_type: Word
    arguments: tuple[Argument, Argument]
    relation_subtype: str | None = None


class OneieEvent(Struct):
    event_type: Word
    trigger: Stretch
    arguments: list[Argument] = []


class Oneie(Struct):
    """A sentence in OneIE's own files, and a document in WikiEvents'."""

    tokens: list[Word]
    entity_mentions: list[OneieEntity]
    doc_id: Id | None = None
    sent_id: Id | None = None
    sentences: list[tuple[list[object], str]] = []
    relation_mentions: list[OneieRelation] = []
    event_mentions: list[OneieEvent] = []
    clusters: list[list[Id]] = []


class Clusters(Struct):
    """A line of one of WikiEvents' coreference files."""

    doc_key: Id
    clusters: list[list[Id]]


class DygieSpan(Struct, array_like=True):
    start: Position
    last: Position
    label: Word


class DygieRelation(Struct, array_like=True):
    start: Position
    last: Position
    other_start: Position
    other_last: Position
    label: Word


class Dygie(Struct):
    """Its lists of annotation have an item for each sentence."""

    sentences: list[list[Word]]
    ner: list[list[DygieSpan]] = []
    relations: list[list[DygieRelation]] = []
    events: list[list[Annotated[list[list[Position | Word]], Meta(min_length=1)]]] = []
    clusters: list[list[tuple[Position, Position]]] = []
