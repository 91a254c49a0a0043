"""Scanning JSON into batches, if every record has the keys and types of the first ones.

The first records are surveyed as usual, and give a schema that msgspec holds the others to.
Whatever is out of the ordinary is left to the full reader.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice, repeat
from operator import attrgetter, or_
from typing import Annotated, Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from nermend.core import InputError
from nermend.core.arrays import edges_of, ints, number_values
from nermend.core.documents import batch_up
from nermend.core.workers import Pool
from nermend.formats.batches import (
    END,
    PIECE,
    Batch,
    EntityArrays,
    TagArrays,
    cut,
    decode_tags,
    pack_tokens,
    split_pieces,
)
from nermend.formats.files import File
from nermend.formats.json.entities import QUOTES, is_misquote, keys_by_role, score_paths
from nermend.formats.json.keys import DOCUMENT_KEYS, find_body
from nermend.formats.json.reading import RecordReader, json_values, plain_values, survey_values
from nermend.formats.json.text_records import DOCCANO_KEY, cuts_a_word
from nermend.formats.layers import LIST_KEYS
from nermend.formats.offsets import Mark, by_word_edges, may_count_otherwise, text_record
from nermend.formats.records import CharSpan, Record
from nermend.formats.source import Detail, Irregular, Source
from nermend.formats.tags import MAX_DEPTH, is_label

_FIRSTS = 400, 4000
"""How many records are surveyed: more if the first leave some key in doubt."""
_TASK_KEYS = frozenset({"answer", "_input_hash", "annotation_id", "status", "data"})
"""With these, a record may be an answer, a repeat, or a task that nobody labelled."""
_ITEM_KEYS = frozenset({"answer", "value", "from_name", "from_id", "result", "taxonomy"})
"""With these, an item may be no entity, or several."""
_OBJECT_LINE = re.compile(r"\s*+\{.*\}\s*\n")
_Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
_LIMITED = {
    "probability": _Probability,
    "empty str": Annotated[str, msgspec.Meta(max_length=0)],
    "empty list": Annotated[list[Any], msgspec.Meta(max_length=0)],
    "empty NoneType": type(None),
}
"""A schema names these, since it is sent to workers and they cannot be pickled."""

_Piece = tuple[list[str], list[int]]
"""Records as the file spells them, and their lines."""
_Schema = dict[str, Any]
"""Each key's field, and its type or, in an object or a list of one kind of object, its schema."""
_checked = WeakKeyDictionary[File, list["_Plan"]]()


class _Plan(NamedTuple):
    record: _Schema
    quotes: tuple[str, ...]
    """The keys under which entities quote their text."""
    is_doccano: bool


class _Triple(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    start: int
    end: int
    label: str


class _NbestEntity(msgspec.Struct, gc=False):
    label: str
    token_start: int
    token_end: int
    score: _Probability | None = None


class _NbestLine(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """As ``tag`` and ``convert`` write it, without candidates, fields or columns."""

    format_version: Literal[1]
    document: int | str | None
    start: int
    text: str
    entities: list[_NbestEntity]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    margin: None
    candidates: tuple[()]


class _Scanned(NamedTuple):
    part: Batch | list[Record]
    tags: TagArrays | None
    ids: list[Any]
    """Each record's document."""
    cuts: list[tuple[str, int]]
    """The text and line of each entity that cuts a word."""


def scan_json(source: Source, detail: Detail, pool: Pool) -> Iterator[Batch | Record]:
    if detail is Detail.RECORDS or not source.wants_entities:
        raise Irregular
    reader, plan = _plan(source)
    # Any record may bring another layer, so all are checked before the first is used.
    if plan not in (known := _checked.setdefault(source.file, [])):
        if not all(pool.map(partial(_checker, plan), _pieces(source))):
            raise Irregular
        known.append(plan)
    last = None
    for part, tags, ids, cuts in pool.map(partial(_Scanner, plan, detail), _pieces(source)):
        markers = [int(b is not None and a != b) for a, b in zip([last, *ids], ids, strict=False)]
        last, state = ids[-1] if ids else last, reader.state
        state.cuts += len(cuts)
        state.first_cut = state.first_cut or next(iter(cuts), None)
        if isinstance(part, Batch):
            part.markers = markers
            if tags:
                part.entities = decode_tags(tags, part.edges, source.tags, partial(_line, part))
            yield part
        else:
            for record, own in zip(part, markers, strict=True):
                record.markers = own
                yield record
    source.notes += reader.notes()


def scan_nbest(source: Source, detail: Detail, pool: Pool) -> Iterator[Batch]:
    if detail is not Detail.ENTITIES or not _OBJECT_LINE.match(source.head):
        raise Irregular
    return pool.map(_nbest_scanner, _pieces(source))


def _nbest_scanner() -> Callable[[_Piece], Batch]:
    decoder = msgspec.json.Decoder(_NbestLine)

    def scan(piece: _Piece) -> Batch:
        rows: list[_NbestLine] = _decode(decoder, piece[0])
        text, edges = pack_tokens([row.tokens for row in rows])
        for row in rows:
            points = [0, row.start, *chain(*row.offsets), row.start + len(row.text)]
            is_inside = all(
                0 <= e.token_start < e.token_end <= len(row.tokens) for e in row.entities
            )
            if len(row.offsets) != len(row.tokens) or points != sorted(points) or not is_inside:
                raise Irregular
        items = [entity for row in rows for entity in row.entities]
        sizes = ints(len(row.entities) for row in rows)
        firsts = np.repeat(edges[:-1], sizes)
        types, labels = number_values(each.label for each in items)
        if not all(map(is_label, labels)) or sizes.max(initial=0) > MAX_DEPTH:
            raise Irregular
        starts, ends = (ints(map(attrgetter(k), items)) for k in ("token_start", "token_end"))
        return Batch(text, edges, EntityArrays(firsts + starts, firsts + ends, types, labels))

    return scan


def _decode(decoder: msgspec.json.Decoder[Any], bodies: list[str]) -> list[Any]:
    try:
        return list(map(decoder.decode, bodies))
    except (msgspec.MsgspecError, ValueError, RecursionError):
        raise Irregular from None


def _pieces(source: Source) -> Iterator[_Piece]:
    if not _OBJECT_LINE.match(source.head):
        filled = (value for value in json_values(source) if value.body)
        for some in batch_up(filled, lambda value: len(value.body), PIECE):
            yield [value.body for value in some], [value.line for value in some]
        return
    for text, first in split_pieces(source.file.chunks(source.encoding), r"\n"):
        if "\r" in text and text.count("\r") != text.count("\r\n"):
            raise Irregular
        lines = text.split("\n")
        places = [at for at, line in enumerate(lines) if line and line != "\r"]
        yield [lines[at] for at in places], [first + at for at in places]


def _line(batch: Batch, position: int) -> int:
    return batch.lines[int(np.searchsorted(batch.edges, position, "right")) - 1]


def _plan(source: Source) -> tuple[RecordReader, _Plan]:
    column = source.reading.get("token_column")
    for size in _FIRSTS:
        values = [each for each in islice(plain_values(source), size) if each.body]
        rows = [each.data for each in values]
        if not rows or any(type(e.data) is not dict or e.is_translated for e in values):
            raise Irregular
        survey, line = survey_values(values, column)
        if survey.is_settled:
            break
    if line is None or not (survey.is_settled or len(values) < size):
        raise Irregular
    reader, body = RecordReader(source, survey, column, line), find_body(rows[0], column)
    (path, *more), state = reader.layer.places if reader.layer else [()], reader.state
    is_odd = reader.holds_answers or state.counts_tokens or not _TASK_KEYS.isdisjoint(rows[0])
    if is_odd or more or len(path) != 1 or reader.holds_tags == (body.tokens is None):
        raise Irregular
    record, quotes = _schema(rows), tuple[str, ...]()
    roles = {str(path[0]): "layer"} | ({} if body.text is None else {body.text_key: "text"})
    if reader.holds_tags:
        roles[next(key for key in rows[0] if key not in (*body.rest, *roles))] = "tokens"
    else:
        items = [item for row in rows if type(row[path[0]]) is list for item in row[path[0]]]
        layer, quotes = _item_schema(items, state.quotes, state.scores)
    if key := next((key for key in DOCUMENT_KEYS if key in body.rest), None):
        roles.setdefault(key, "document")
    kinds = {"text": str, "tokens": list[str], "document": str | int | None}
    kinds["layer"] = list[str | int] if reader.holds_tags else layer
    record |= {key: (role, kinds[role]) for key, role in roles.items()}
    if any(key in LIST_KEYS and key not in roles for key in record):
        raise Irregular
    return reader, _Plan(record, quotes, DOCCANO_KEY in record and path[0] in ("label", "entities"))


def _schema(rows: Sequence[Any]) -> _Schema:
    """A key keeps the types that it has shown, and so cannot change what the survey found."""
    if any(type(row) is not dict or row.keys() != rows[0].keys() for row in rows):
        raise Irregular
    schema: _Schema = {}
    for number, key in enumerate(rows[0]):
        values = [row[key] for row in rows]
        kinds = set(map(type, values))
        if dict in kinds:
            schema[key] = f"key{number}", _schema(values)
        elif any(value or value == 0 for value in values):
            schema[key] = f"key{number}", reduce(or_, sorted(kinds, key=str))
        else:
            schema[key] = f"key{number}", tuple(sorted(f"empty {kind.__name__}" for kind in kinds))
    return schema


def _item_schema(
    items: Sequence[Any], quotes: frozenset[str], scores: Sequence[Any]
) -> tuple[Any, tuple[str, ...]]:
    if items and type(items[0]) is list:
        return list[_Triple], ()
    first = items[0] if items and type(items[0]) is dict else {}
    roles = {key: role for role, key in keys_by_role(first, quotes).items()}
    is_piece = "word" in first and "entity" in first
    if not {*_Triple.__struct_fields__} <= {*roles.values()} or is_piece or _ITEM_KEYS & {*first}:
        raise Irregular
    schema: _Schema = {key: (f"key{number}", Any) for number, key in enumerate(first)}
    quoting = tuple(key for key in first if key in QUOTES | quotes and roles.get(key) != "label")
    schema |= {key: (schema[key][0], str) for key in quoting}
    for path in score_paths(first):
        key = str(path[0])
        schema[key] = "score" if [path] == [*scores[:1]] else schema[key][0], ("probability",)
    schema |= {key: (role, str if role == "label" else int) for key, role in roles.items()}
    return [schema], quoting


def _type_of(schema: Any) -> Any:
    if isinstance(schema, list):
        return list[_type_of(schema[0])]  # type: ignore[misc]
    if isinstance(schema, tuple):
        return reduce(or_, map(_LIMITED.__getitem__, schema))
    if not isinstance(schema, dict):
        return schema
    fields = [(name, _type_of(kind)) for name, kind in schema.values()]
    keys = {name: key for key, (name, _) in schema.items()}
    return msgspec.defstruct("Row", fields, rename=keys, gc=False)


def _checker(plan: _Plan) -> Callable[[_Piece], bool]:
    """Decoding drops a key that is unknown or comes twice, and the colon after it."""
    decode = partial(_decode, _Scanner(plan, Detail.ENTITIES).decoder)
    return lambda piece: (
        msgspec.json.encode(decode(piece[0])).count(b":") == "".join(piece[0]).count(":")
    )


class _Scanner:
    def __init__(self, plan: _Plan, detail: Detail) -> None:
        self._plan, self._detail = plan, detail
        self._roles = dict(plan.record.values())
        self.decoder = msgspec.json.Decoder(_type_of(plan.record))

    def __call__(self, piece: _Piece) -> _Scanned:
        rows, lines = _decode(self.decoder, piece[0]), piece[1]
        layers, texts, tokens, ids = (
            list(map(attrgetter(role), rows)) if role in self._roles else []
            for role in ("layer", "text", "tokens", "document")
        )
        ids = ids or [None] * len(rows)
        if "tokens" not in self._roles:
            return self._raw(texts, layers, lines)._replace(ids=ids)
        text, edges = pack_tokens(tokens)
        if not (all(tokens) and np.array_equal(edges, edges_of(layers))):
            raise Irregular
        nothing = EntityArrays(edges[:0], edges[:0], edges[:0], ())
        own = texts if self._detail is Detail.SENTENCES else ()
        batch = Batch(text, edges, nothing, lines, on_one_line=True, own_texts=own)
        return _Scanned(batch, TagArrays.of(layers), ids, [])

    def _raw(self, texts: list[str], layers: list[list[Any]], lines: list[int]) -> _Scanned:
        items, firsts = list(chain.from_iterable(layers)), edges_of(layers)
        owners = np.repeat(np.arange(len(texts)), np.diff(firsts))
        text, sizes = END.join([*texts, ""]), np.diff(edges_of(texts))
        starts, ends, labels = (list(map(attrgetter(k), items)) for k in _Triple.__struct_fields__)
        types, names = number_values(labels)
        is_odd = any(not is_label(e) or e == "O" or e.startswith("LABEL_") for e in names)
        if is_odd or any(not 0 <= a < b < 2**31 for a, b in zip(starts, ends, strict=True)):
            raise Irregular
        if not self._plan.quotes and may_count_otherwise(text):
            self._recount(texts, firsts.tolist(), starts, ends)
        edges = np.concatenate([[0], np.cumsum(sizes + 1)])
        bases = edges[owners]
        entities = EntityArrays(ints(starts) + bases, ints(ends) + bases, types, names)
        opened = np.searchsorted(np.sort(entities.starts), entities.starts, "right")
        depths = opened - np.searchsorted(np.sort(entities.ends), entities.starts, "right")
        if (ints(ends) > sizes[owners]).any() or (depths >= MAX_DEPTH).any():
            raise Irregular
        extents = list(zip(entities.starts.tolist(), entities.ends.tolist(), strict=True))
        cuts = self._cuts(text, extents, items, [lines[at] for at in owners.tolist()])
        if self._detail is Detail.ENTITIES:
            return _Scanned(Batch(text, edges, entities, lines, is_raw=True), None, [], cuts)
        stretches = cut(tuple(map(CharSpan, starts, ends, labels)), firsts)
        scores = cut(tuple(map(getattr, items, repeat("score"), repeat(None))), firsts)
        try:
            records = [
                text_record(own, names, lambda _: line, scores=given).record  # noqa: B023
                for own, names, given, line in zip(texts, stretches, scores, lines, strict=True)
            ]
        except InputError:
            raise Irregular from None
        return _Scanned(records, None, [], cuts)

    def _recount(
        self, texts: list[str], firsts: list[int], starts: list[int], ends: list[int]
    ) -> None:
        """Offsets without quotes may count as a browser does."""
        for text, first, last in zip(texts, firsts, firsts[1:], strict=False):
            marks = [Mark(starts[at], ends[at], "") for at in range(first, last)]
            if way := by_word_edges(text, marks, is_doccano=self._plan.is_doccano):
                for at, mark in enumerate(marks, first):
                    starts[at], ends[at] = way.place(mark.start, mark.end)

    def _cuts(
        self, text: str, extents: list[tuple[int, int]], items: list[Any], lines: list[int]
    ) -> list[tuple[str, int]]:
        """Also checks the quotes. Any but a pipeline's vouch for an entity that cuts a word."""
        covered = [text[start:end] for start, end in extents]
        if any(not (each[0].isprintable() and each[-1].isprintable()) for each in covered):
            raise Irregular
        for key in self._plan.quotes:
            quotes = map(attrgetter(self._roles["layer"][0][key][0]), items)
            for quote, own in zip(quotes, covered, strict=True):
                if quote != own and (key != "word" or not quote.strip() or is_misquote(quote, own)):
                    raise Irregular
        if {*self._plan.quotes} - {"word"}:
            return []
        return [
            (name, line)
            for (start, _), own, line in zip(extents, covered, lines, strict=True)
            if (name := own.strip())
            and cuts_a_word(text, first := start + own.index(name), first + len(name))
        ]
