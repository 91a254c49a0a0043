"""Many records at once, as arrays. Large regular files are scanned into these."""

import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nermend.core import InputError, Sentence
from nermend.core.arrays import Ints, edges_of, ints, number_values
from nermend.core.documents import Tokens, build_sentences, is_composed, shared_span
from nermend.formats.files import BOM, LINE
from nermend.formats.records import Record, locate_tokens, own_text
from nermend.formats.source import Irregular
from nermend.formats.tags import CLOSERS, OPENERS, TagForm, TagReader

T = TypeVar("T")
Codes = NDArray[np.unsignedinteger[Any]]
END = "\0"
"""What follows each token or text of a batch. No file holds it."""
PIECE = 2**17
"""About how many characters of a file make a batch."""
_LONGEST_PIECE = 2**23
_INSIDES = "", "I", "M", "IM"
"""All that a scheme can tell apart between an entity's first prefix and its last."""


class EntityArrays(NamedTuple):
    """In the order of their records."""

    starts: Ints
    ends: Ints
    types: Ints
    labels: Sequence[str]
    """What ``types`` index."""

    def renamed(self, label_of: Callable[[str], str | None]) -> "EntityArrays":
        """Less those whose type gets no name."""
        used = np.bincount(self.types, minlength=len(self.labels))
        labels = [(n and label_of(old)) or "" for old, n in zip(self.labels, used, strict=True)]
        kept = np.array(list(map(bool, labels)), dtype=np.bool_)[self.types]
        return EntityArrays(self.starts[kept], self.ends[kept], self.types[kept], labels)

    def label_list(self) -> list[str]:
        found: list[str] = np.array(self.labels, dtype=object)[self.types].tolist()
        return found


class TagArrays(NamedTuple):
    """The tags that are not O, as a file or a list spells them."""

    places: Ints
    numbers: Ints
    written: Sequence[Any]
    """What ``numbers`` index."""

    @classmethod
    def of(cls, rows: Iterable[Iterable[Hashable]]) -> "TagArrays":
        numbers, written = number_values(chain.from_iterable(rows), "O")
        return cls(places := np.flatnonzero(numbers), numbers[places], written)


@dataclass(slots=True)
class Batch:
    """Each record is one sentence or, if raw, a text whose positions count characters."""

    text: str
    edges: Ints
    """Where each record starts, and where the last ends."""
    entities: EntityArrays
    lines: Sequence[int] = ()
    markers: list[int] = field(default_factory=list)
    """How many documents start just before each record."""
    is_raw: bool = False
    on_one_line: bool = False
    own_texts: Sequence[str] = ()
    """Each record's, if the file has texts beside the tokens."""
    columns: dict[str, str] = field(default_factory=dict)
    fields: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Of the records that have any."""

    def __len__(self) -> int:
        return len(self.edges) - 1

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Batch":
        """Only their tokens and entities, for counting."""
        text, edges = pack_tokens([sentence.tokens for sentence in sentences])
        found = [
            (first + span.start, first + span.end, span.label)
            for first, sentence in zip(edges.tolist(), sentences, strict=False)
            for span in sentence.names
        ]
        starts, ends, labels = zip(*found, strict=True) if found else ((), (), ())
        return cls(text, edges, EntityArrays(ints(starts), ints(ends), *number_values(labels)))

    def sentences(self, *, are_kept: bool = True) -> list[Sentence]:
        """Those that ``are_kept`` for long share one copy of each word."""
        starts, ends, _, _ = entities = self.entities
        owners = np.searchsorted(self.edges, starts, "right") - 1
        extents = ((each - self.edges[owners]).tolist() for each in (starts, ends))
        spans = tuple(map(shared_span, *extents, entities.label_list()))
        columns: dict[str, Iterable[Any]] = {
            "spans": cut(spans, np.searchsorted(starts, self.edges)),
            "line": self.lines,
            "on_one_line": repeat(self.on_one_line),
        }
        tokens = self._cells(self.text, are_kept)
        if self.own_texts:
            pairs = zip(self.own_texts, tokens, strict=True)
            own = [own_text(locate_tokens(text, words), 0, len(words)) for text, words in pairs]
            columns |= {key: [each.get(key) for each in own] for key in ("text", "offsets")}
        built = build_sentences(tokens, **columns)
        return built if is_composed(self.text) else list(map(replace, built))

    def records(self) -> Iterator[Record]:
        """For writing a new file of what a column file holds."""
        names, cells = list(self.columns), map(self._cells, self.columns.values())
        rows = zip(self.sentences(are_kept=False), self.markers, *cells, strict=True)
        for at, (sentence, markers, *values) in enumerate(rows):
            columns = dict(zip(names, values, strict=True)) if names else {}
            yield Record((sentence,), markers, None, True, columns, self.fields.get(at) or {})

    def _cells(self, text: str, are_kept: bool = False) -> list[Tokens]:
        cells = text.split(END)
        return cut(tuple(map(sys.intern, cells) if are_kept else cells), self.edges)


def cut(items: tuple[T, ...], edges: Ints) -> list[tuple[T, ...]]:
    return [items[start:end] for start, end in pairwise(edges.tolist())]


def pack_tokens(rows: Sequence[Sequence[str]]) -> tuple[str, Ints]:
    text, edges = END.join([*map(END.join, filter(None, rows)), ""]), edges_of(rows)
    if text.count(END) != edges[-1]:
        raise Irregular
    return text, edges


def code_points(text: str) -> Codes:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def split_pieces(chunks: Iterable[str], end: str, preamble: int = 0) -> Iterator[tuple[str, int]]:
    """Cut a text after matches of ``end``. Each piece ends a line, and comes with its first line.

    The lines of the preamble become blank.
    """
    text, line, last = "", 1, re.compile(f"(?s).*{end}")
    for chunk in chain(chunks, [None]):
        text += "\n" if chunk is None else chunk
        found = last.match(text) if len(text) > PIECE else None
        if chunk is None or found:
            stop = found.end() if found and chunk is not None else len(text)
            piece, text = text[:stop], text[stop:]
            if line == 1:
                piece = piece.removeprefix(BOM) if piece[1:2] not in " \t," else piece
                piece = LINE.sub("\n", piece, preamble) if preamble else piece
            yield piece, line
            line += int(np.count_nonzero(code_points(piece) == ord("\n")))
        elif len(text) > _LONGEST_PIECE:
            raise Irregular


def decode_tags(
    tags: TagArrays, edges: Ints, reader: TagReader, line_of: Callable[[int], int] = int
) -> EntityArrays:
    """What ``TagReader.spans`` does, for all the sentences between ``edges`` at once."""
    try:
        parsed = [reader.tag(each, 0) for each in tags.written]
    except InputError:
        raise Irregular from None
    kinds, labels = number_values((tag.label for tag in parsed), "")
    is_named = kinds[tags.numbers] > 0
    places, numbers = tags.places[is_named], tags.numbers[is_named]
    types, prefixes = kinds[numbers], ints(ord(tag.prefix) for tag in parsed)[numbers]
    opens = np.zeros(edges[-1] + 1, dtype=np.bool_)
    opens[edges] = True

    touches = np.zeros(len(places), dtype=np.bool_)
    touches[1:] = (np.diff(places) == 1) & (np.diff(types) == 0) & ~opens[places[1:]]
    goes_on = touches & np.array([t.prefix not in OPENERS for t in parsed], np.bool_)[numbers]
    goes_on[1:] &= np.array([t.prefix not in CLOSERS for t in parsed], np.bool_)[numbers[:-1]]
    firsts = np.flatnonzero(~goes_on)
    sizes = np.diff(firsts, append=len(places))
    lasts = firsts + sizes - 1

    middles = np.cumsum(prefixes == ord("M"))
    has_m = middles[np.maximum(lasts - 1, firsts)] - middles[firsts]
    insides = np.where(sizes > 2, (has_m < sizes - 2) + 2 * (has_m > 0), 0)
    parts = prefixes[firsts], insides, np.where(sizes > 1, prefixes[lasts], 0), touches[firsts]
    codes = np.ravel_multi_index(parts, (128, len(_INSIDES), 128, 2))
    _, seen, form_numbers, counts = np.unique(codes, True, True, True)
    is_kept = np.ones(len(seen), dtype=np.bool_)
    for at in np.argsort(seen):
        first, inside, last, twin = (part[seen[at]] for part in parts)
        form = TagForm(chr(first) + _INSIDES[inside] + (chr(last) if last else ""), bool(twin))
        reader.forms.add(form, line_of(int(places[firsts[seen[at]]])), int(counts[at]))
        is_kept[at] = reader.keeps(form)
    firsts, lasts = firsts[is_kept[form_numbers]], lasts[is_kept[form_numbers]]
    reader.is_used = True
    return EntityArrays(places[firsts], places[lasts] + 1, types[firsts], labels)
