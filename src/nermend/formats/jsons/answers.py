"""Records that hold a language model's answer, where others have entities with offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.answers import PlacedEntity, Placement, place_answer
from nermend.formats.format import Target
from nermend.formats.jsons.keys import (
    ANSWER,
    Body,
    Parsed,
    Path,
    beyond_names,
    value_at,
    with_value,
    without,
)
from nermend.formats.jsons.scores import with_score
from nermend.formats.jsons.tagged import words_of
from nermend.formats.jsons.values import dumped
from nermend.formats.passages import Passage, passage_of
from nermend.formats.records import Answer, Record, Stretch
from nermend.formats.texts import text_record

_EXCERPT = 200


def read_answer(
    data: Any, body: Body, path: Path, line: int, types: Collection[str], new_key: str | None
) -> Parsed:
    """Written back, it has entities with offsets: under ``new_key``, or in the answer's place."""
    answer, passage = value_at(data, path), _passage(body)
    text = passage.text if passage else body.text or ""
    placement = place_answer(text, answer, types)
    entities = _on_tokens(placement.entities, passage) if passage else placement.entities
    record, _ = text_record(
        text,
        [Stretch(*each[:3]) for each in entities],
        lambda _: line,
        [passage.offsets] if passage else None,
        has_tokens=bool(passage),
        scores=[each.score for each in entities],
    )
    sentences = record.sentences
    if placement.unplaced and not sentences:  # an empty text has no sentence to count them in
        placement = Placement(is_readable=False)
    elif placement.unplaced:
        sentences = replace(sentences[0], unplaced=placement.unplaced), *sentences[1:]

    def rewrite(data: Any, record: Record, _: Target) -> Any:
        items = (name._asdict() | {"text": text[slice(*name[:2])]} for name in record.stretches)
        new = list(map(with_score, items, record.scores))
        data = with_value(data, (0,) if body.root else (body.text_key,), text)
        if new_key and path == (ANSWER,):
            return without(data, [path]) | {new_key: new}
        return with_value(data, path, new)

    fields, other = beyond_names(without(body.rest, [path[len(body.root) :]]))
    excerpt = (answer if isinstance(answer, str) else dumped(answer))[:_EXCERPT]
    record = replace(
        record,
        sentences=sentences,
        fields=fields,
        other=other,
        is_edited=True,
        answer=Answer(line, excerpt, placement.is_readable, placement.is_looping),
    )
    return Parsed(record, rewrite)


def require_placed(record: Record) -> None:
    """A gold may list its entities without offsets, but may not invent any."""
    remedy = "Correct it, or give the gold's entities offsets"
    if record.answer and not record.answer.is_readable:
        raise InputError(f"{quoted(record.answer.excerpt)} cannot be read as entities", remedy)
    for text, _ in record.sentences[0].unplaced if record.sentences else ():
        raise InputError(f"the gold entity {quoted(text)} is not in its text", remedy)


def _passage(body: Body) -> Passage | None:
    """The record's own tokens, if it has any that spell its text."""
    if not body.tokens or (body.text is not None and not isinstance(body.tokens[0], str)):
        return None
    tokens = words_of(body.tokens)
    return Passage.of_tokens(tokens) if body.text is None else passage_of(body.text, tokens)


def _on_tokens(entities: Sequence[PlacedEntity], passage: Passage) -> list[PlacedEntity]:
    starts, ends = ([token[side] for token in passage.offsets] for side in (0, 1))
    return [
        each._replace(
            start=starts[bisect_right(ends, each.start)],
            end=ends[bisect_left(starts, each.end) - 1],
        )
        for each in entities
    ]
