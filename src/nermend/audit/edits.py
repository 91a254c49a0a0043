"""Where repair's held-out reading differs from the gold."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from operator import attrgetter
from typing import NamedTuple

from nermend.core import Sentence, Span, sentences_of
from nermend.core.overlaps import chains
from nermend.repair import Fit

Names = tuple[Span, ...]


class Edit(NamedTuple):
    sentence: int
    start: int
    end: int
    gold: Names
    suggested: Names
    belief: float | None
    """Repair's, in the suggestion; None if it did not weigh that."""


def edits_of(gold: Sequence[Sentence], fitted: Fit) -> Iterator[Edit]:
    if fitted.readings:
        for index, sentence in enumerate(gold):
            yield from _edits(index, sentence, fitted.readings.get(index, ()))
        return
    # With too little text to learn from, the tagger's own reading is all that there is.
    for index, tagged in enumerate(sentences_of(fitted.repaired)):
        found = _edits(index, gold[index], [{(span,): 1.0} for span in tagged.spans])
        yield from (edit._replace(belief=None) for edit in found)


def within(names: Sequence[Span], start: int, end: int) -> Names:
    """``names`` are in order."""
    low = bisect_right(names, start, key=attrgetter("end"))
    return tuple(names[low : bisect_left(names, end, key=attrgetter("start"))])


def _edits(
    index: int, sentence: Sentence, disputes: Sequence[Mapping[Names, float]]
) -> Iterator[Edit]:
    bests = [max(dispute, key=dispute.__getitem__) for dispute in disputes]
    best, gold = {span for names in bests for span in names}, set(sentence.spans)
    homes: dict[int, set[int]] = defaultdict(set)
    for number, dispute in enumerate(disputes):
        for span in {span for names in dispute for span in names}:
            for at in range(span.start, span.end):
                homes[at].add(number)
    for chain in chains(best ^ gold, lambda span: span):
        start, end = chain[0].start, max(span.end for span in chain)
        old, new = (tuple(span for span in chain if span in side) for side in (gold, best))
        beliefs = [
            sum(
                p
                for each, p in disputes[n].items()
                if within(each, start, end) == within(bests[n], start, end)
            )
            for n in sorted({n for at in range(start, end) for n in homes[at]})
        ]
        if not (sentence.nested and set(new) & set(sentence.nested)):
            yield Edit(index, start, end, old, new, prod(beliefs) if beliefs else None)
