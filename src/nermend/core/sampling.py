"""Samples of whole documents, for a text too long to repair or to show."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from random import Random

from nermend.core.documents import Document, sizes_of

MOST_NAMES, MOST_TOKENS = 10_000, 250_000
"""Fitting takes time and memory in step with the text, and this much measures a gain closely."""


def sample_documents(documents: int, share_of: Callable[[int], float], seed: int) -> list[int]:
    """The numbers of random documents whose shares of a budget add up to at most 1, in order.

    With one seed, a smaller sample lies within a larger one, but for documents that alone are
    over the budget.
    """
    order = list(range(documents))
    Random(seed).shuffle(order)
    chosen, total = [], 0.0
    for number in order:
        if (share := share_of(number)) > 1:
            continue
        if (total := total + share) > 1:
            break
        chosen.append(number)
    return sorted(chosen)


def sample_for_repair(
    gold: Sequence[Document], predicted: Sequence[Document], seed: int
) -> list[int]:
    """The numbers of the documents to try repair on: all of them, unless the text is long."""

    def share_of(number: int) -> float:
        sides = [sizes_of([side[number]]) for side in (gold, predicted)]
        share = max(sides[0]["tokens"] / MOST_TOKENS, *(s["names"] / MOST_NAMES for s in sides))
        return min(0.5, share)  # however long a document is, it must not end a sample just begun

    return sample_documents(len(gold), share_of, seed)


def sentence_ranges(documents: Sequence[Document]) -> Iterator[range]:
    """For each document, the indices that its sentences have in the whole text."""
    ends = accumulate(len(document.sentences) for document in documents)
    return (range(end - len(d.sentences), end) for d, end in zip(documents, ends, strict=True))
