"""Which names overlap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from nermend.core.text import Span

T = TypeVar("T")


def overlapping(cover: Sequence[Span | None], start: int, end: int) -> tuple[Span, ...]:
    """The names of a ``Sentence.cover`` that have a token in this stretch."""
    found: list[Span] = []
    for span in cover[start:end]:
        if span and not (found and found[-1] is span):
            found.append(span)
    return tuple(found)


def chains(items: Iterable[T], span_of: Callable[[T], Span]) -> Iterator[list[T]]:
    """Group items whose spans overlap, directly or through others, in the order of the text."""
    chain: list[T] = []
    end = 0
    for item in sorted(items, key=span_of):
        if chain and span_of(item).start >= end:
            yield chain
            chain = []
        chain.append(item)
        end = max(end, span_of(item).end)
    if chain:
        yield chain


def counted_from(first: int, spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same names, in a stretch that starts at the token ``first``."""
    return tuple(span.shifted(-first) for span in spans)
