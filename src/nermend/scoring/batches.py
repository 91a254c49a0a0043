"""Lining batches up by their visible characters, so that counting needs no common tokens."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.core.arrays import Ints, distinct, edges_of, expand_ranges, ints
from nermend.core.counts import Level, Tally
from nermend.core.documents import is_composed
from nermend.core.workers import Pool
from nermend.formats.batches import (
    END,
    Batch,
    Codes,
    EntityArrays,
    TagArrays,
    code_points,
    decode_tags,
)
from nermend.formats.corpus import Corpus
from nermend.formats.records import Record
from nermend.formats.source import Detail, Irregular
from nermend.formats.tags import Scheme, TagReader
from nermend.inputs.alignment import Align
from nermend.inputs.reading import PairedReader
from nermend.inputs.retokenisation import UNSEEN
from nermend.scoring.scores import count_unplaced

_RECORDS = 2000
"""In a batch, where a file is read a record at a time."""
_HIDDEN = bytes([*range(ord(" ") + 1), 127])
_FIRST = np.uint32(2**31)
"""Marks the first character of a token."""


class _Stretch(NamedTuple):
    """Part of one side, and the units that lie in it."""

    signs: Codes
    """One for each position. The other side must have the same."""
    units: EntityArrays


def tally_files(sides: PairedReader, tally: Tally, pool: Pool) -> None:
    """Irregular unless aligning their sentences would give the same."""
    streams = [
        _stretches(corpus, sides.align, tally, pool) for corpus in (sides.gold, sides.predicted)
    ]
    ahead, leader, reached = np.zeros(0, np.uint8), 0, [0, 0]
    held, numbers = [np.zeros((3, 0), np.intp)] * 2, dict[str, int]()
    # The side that is behind reads on, and what both have passed is counted.
    while stretch := next(streams[side := 1 - leader], None):
        signs, units = stretch
        shared = min(len(ahead), len(signs))
        if not np.array_equal(ahead[:shared], signs[:shared]):
            raise Irregular
        ahead, leader = (ahead[shared:], leader) if shared < len(ahead) else (signs[shared:], side)
        held[side] = np.hstack([held[side], _stack(units, numbers, tally.typed, reached[side])])
        reached[side] += len(signs)
        passed = [each[0] <= min(reached) for each in held]
        _count(tally, numbers, *(each[:, own] for each, own in zip(held, passed, strict=True)))
        held = [each[:, ~own] for each, own in zip(held, passed, strict=True)]
    if len(ahead) or any(len(signs) for signs, _ in streams[leader]):
        raise Irregular


def tally_tags(
    gold: Sequence[Sequence[Any]],
    predicted: Sequence[Sequence[Any]],
    tally: Tally,
    labels: Sequence[str] | None,
    *,
    strict: bool,
    scheme: Scheme | str | None,
) -> None:
    """Irregular unless each sentence has as many plain tags on both sides."""
    edges, sides = edges_of(gold), []
    for rows, given in ((gold, None), (predicted, scheme)):
        try:
            tags = TagArrays.of(rows)
        except TypeError:
            raise Irregular from None
        if {*map(type, tags.written)} - {str, int} or not np.array_equal(edges, edges_of(rows)):
            raise Irregular
        found = decode_tags(tags, edges, reader := TagReader(labels))
        only = Scheme(given.lower()) if given else reader.forms.scheme()
        sides.append(decode_tags(tags, edges, TagReader(labels, only)) if strict else found)
    count_entities(tally, *sides)


def count_entities(tally: Tally, *sides: EntityArrays) -> None:
    """Gold and prediction, with positions that count the same tokens."""
    units = (each if tally.level is Level.NAME else _by_position(each) for each in sides)
    numbers = dict[str, int]()
    _count(tally, numbers, *[_stack(each, numbers, tally.typed) for each in units])


def _stack(units: EntityArrays, numbers: dict[str, int], typed: bool, first: int = 0) -> Ints:
    """Ends, sizes and types, as three rows. ``numbers`` gets any new type."""
    starts, ends, types, labels = units
    known = ints(numbers.setdefault(label * typed, len(numbers)) for label in labels)
    return np.stack([ends + first, ends - starts, known[types]])


def _count(tally: Tally, labels: Collection[str], gold: Ints, predicted: Ints) -> None:
    both = np.hstack([gold, predicted])
    keys = np.ravel_multi_index(
        tuple(both), (*both[:2].max(axis=1, initial=0) + 1, len(labels) or 1)
    )
    left, right = map(distinct, np.split(keys, [gold.shape[1]]))
    sides = left, right, np.intersect1d(left, right, assume_unique=True)
    for counter, side in zip((tally.gold, tally.predicted, tally.correct), sides, strict=True):
        counts = np.bincount(side % (len(labels) or 1)).tolist()
        counter.update({label: n for label, n in zip(labels, counts, strict=False) if n})


def _stretches(corpus: Corpus, align: Align, tally: Tally, pool: Pool) -> Iterator[_Stretch]:
    level = tally.level
    needs_tokens = level is Level.TOKEN or align is Align.POSITION
    parts = corpus.scan(Detail.SENTENCES if needs_tokens else Detail.ENTITIES, pool)
    for batch in _as_batches(parts, tally):
        if align is Align.TOKENS:
            yield _by_characters(batch, level)
        elif level is Level.CHARACTER:
            raise Irregular
        else:
            opens = np.bincount(batch.edges)[:-1].astype(np.uint32)
            yield _Stretch(
                opens, batch.entities if level is Level.NAME else _by_position(batch.entities)
            )


def _as_batches(parts: Iterator[Batch | Record], tally: Tally) -> Iterator[Batch]:
    for _, group in groupby(parts, type):
        while some := list(islice(group, 1)):
            if isinstance(some[0], Batch):
                yield some[0]
                continue
            records = [e for e in (*some, *islice(group, _RECORDS)) if isinstance(e, Record)]
            sentences = [sentence for record in records for sentence in record.sentences]
            if any(record.skipped for record in records) or any(s.unlabelled for s in sentences):
                raise Irregular
            count_unplaced(tally, sentences)
            yield Batch.of(sentences)


def _by_characters(batch: Batch, level: Level) -> _Stretch:
    codes, (starts, ends, types, labels) = code_points(batch.text), batch.entities
    if codes.itemsize == 1:
        signs: Codes = np.frombuffer(codes.tobytes().translate(None, _HIDDEN), np.uint8)
        hidden = np.flatnonzero((codes <= ord(" ")) | (codes == 127))
    else:
        is_visible = _visible()[np.minimum(codes, 0xFFFF)]
        signs, hidden = codes[is_visible], np.flatnonzero(~is_visible)
    if batch.is_raw:
        starts, ends = (each - np.searchsorted(hidden, each) for each in (starts, ends))
        sizes = ends - starts
    else:
        offsets = np.concatenate([[0], (hidden - np.arange(len(hidden)))[codes[hidden] == 0]])
        sizes = np.diff(offsets)
    if not (sizes > 0).all():
        raise Irregular
    if level is Level.TOKEN:
        signs = signs.astype(np.uint32)
        signs[offsets[:-1]] |= _FIRST
        starts, ends, types, _ = _by_position(batch.entities)
    units = EntityArrays(starts, ends, types, labels)
    if not batch.is_raw:
        units = EntityArrays(offsets[starts], offsets[ends], types, labels)
    if level is Level.CHARACTER:
        unseen = set(map(chr, np.unique(codes[hidden]).tolist())) - {END}
        if not (is_composed(batch.text) and all(map(str.isspace, unseen))):
            raise Irregular
        units = _by_position(units)
    return _Stretch(signs, units)


def _by_position(entities: EntityArrays) -> EntityArrays:
    """One for each position inside one."""
    starts, ends, types, labels = entities
    return EntityArrays(
        each := expand_ranges(starts, ends), each + 1, np.repeat(types, ends - starts), labels
    )


@cache
def _visible() -> NDArray[np.bool_]:
    """By code point, up to U+FFFF."""
    table = np.ones(0x10000, dtype=np.bool_)
    for match in UNSEEN.finditer("".join(map(chr, range(len(table))))):
        table[slice(*match.span())] = False
    return table
