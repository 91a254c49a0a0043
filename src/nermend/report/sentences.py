"""A sentence laid out for the page, with gold, prediction and repair stacked where they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nermend.core import Sentence, Span
from nermend.core.display import gap, joined
from nermend.core.overlaps import chains
from nermend.core.text import Tokens

_LONGEST_PLAIN = 80
"""In tokens: the middle of a longer stretch with no name is left out."""


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    label: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    source: str
    pieces: Sequence[Piece]
    is_right: bool


@dataclass(frozen=True, slots=True)
class Stack:
    rows: Sequence[Row]


def lay_out(versions: Mapping[str, Sentence]) -> Iterator[Piece | Stack]:
    """Lay out several taggings of one sentence, by their sources. The first is the gold."""
    tokens = next(iter(versions.values())).tokens
    names = [(span, source) for source, s in versions.items() for span in s.spans]
    at = 0
    for members in chains(names, lambda name: name[0]):
        start, end = members[0][0].start, max(span.end for span, _ in members)
        yield _plain(tokens, at, start)
        rows = {source: [s for s, own in members if own == source] for source in versions}
        gold, *_ = rows.values()
        if all(spans == gold for spans in rows.values()):
            yield from _pieces(tokens, start, end, gold)
        else:
            yield Stack(
                [
                    Row(source, _pieces(tokens, start, end, spans), spans == gold)
                    for source, spans in rows.items()
                ]
            )
        at = end
    yield _plain(tokens, at, len(tokens))


def _pieces(tokens: Tokens, start: int, end: int, spans: Sequence[Span]) -> list[Piece]:
    words, pieces, at = tokens[start:end], [], 0
    for span in spans:
        pieces.append(_plain(words, at, span.start - start))
        pieces.append(Piece(joined(tokens[span.start : span.end]), span.label))
        at = span.end - start
    return [*pieces, _plain(words, at, len(words))]


def _plain(tokens: Tokens, start: int, end: int) -> Piece:
    """Tokens outside names, with the spaces that part them from their neighbours."""

    def space(at: int) -> str:
        return gap(tokens[at - 1], tokens[at]) if 0 < at < len(tokens) else ""

    if start == end:
        return Piece(space(start))
    words, half = tokens[start:end], _LONGEST_PLAIN // 2
    if len(words) > _LONGEST_PLAIN:
        words = (*words[:half], "…", *words[-half:])
    return Piece(space(start) + joined(words) + space(end))
