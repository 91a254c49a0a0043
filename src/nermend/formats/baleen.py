"""Baleen's exports, such as re3d: ``documents.json``, with its entities in ``entities.json``."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import TypeVar

from msgspec import Struct, ValidationError, convert, field

from nermend.core import InputError
from nermend.core.errors import locate_errors
from nermend.formats.files import File
from nermend.formats.json.entities import ScoreSurvey, score_of
from nermend.formats.json_syntax import Value, stream_values
from nermend.formats.offsets import Mark
from nermend.formats.records import Record
from nermend.formats.source import Format, Source
from nermend.formats.standoff import place_entities

_T = TypeVar("_T")


class _Document(Struct):
    text: str
    key: str = field(name="_id")


class _Entity(Struct, rename="camel"):
    document_id: str
    begin: int
    end: int
    type: str
    value: str = ""


def _read(source: Source) -> Iterator[Record]:
    if '"documentId"' in source.head:  # its entities or relations, met in a folder
        return
    marks: dict[str, dict[Hashable, Mark]] = defaultdict(dict)
    entities = source.path.with_name("entities.json")
    with locate_errors(entities):
        rows = list(_rows(source.beside(entities), _Entity)) if source.wants_entities else []
    survey = ScoreSurvey()
    survey.add(value.data for _, value in rows)
    source.notes += survey.notes(source)
    paths = survey.paths()
    for entity, value in rows:
        mark = Mark(entity.begin, entity.end, entity.type, line=value.line, quote=entity.value)
        marks[entity.document_id][value.line] = mark._replace(score=score_of(value.data, paths))
    for document, value in _rows(source.file, _Document):
        with locate_errors(entities):
            own = marks.pop(document.key, {})
            record = place_entities(source, own, document.text, path=entities).record
        yield replace(
            record,
            sentences=tuple(replace(each, line=value.line) for each in record.sentences),
            markers=1,
            fields={key: each for key, each in value.data.items() if key != "text"},
            other=() if paths else ("the confidence of each name",),
            has_scores=bool(paths),
        )
    for lost in marks.values():
        cause, remedy = "this entity's document is not in documents.json", "Restore the document"
        raise InputError(cause, remedy, entities, next(iter(lost.values())).line)


def _rows(file: File, kind: type[_T]) -> Iterator[tuple[_T, Value]]:
    for value in stream_values(file.chunks("utf-8")):
        try:
            if value.body:
                yield convert(value.data, kind), value
        except ValidationError as error:
            cause = f"this record is not one of Baleen's ({error})"
            raise InputError(cause, "Mend it, or export it again", line=value.line) from error


BALEEN = Format(_read, encoding="utf-8")
