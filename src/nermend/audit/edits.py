"""Where repair's held-out reading differs from the gold."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
    for index, (truth, tagged) in enumerate(zip(gold, sentences_of(fitted.repaired), strict=True)):
        # With too little text to learn from, the repaired output is all that there is.
        candidates = fitted.beliefs.get(index, ())
        covers: dict[int, float] = defaultdict(float)
        for span in candidates:
            for at in range(span.start, span.end):
                covers[at] += span.score or 0.0
        best = _likeliest(candidates, covers) if fitted.beliefs else set(tagged.spans)
        for chain in chains(best ^ set(truth.spans), lambda span: span):
            start, end = chain[0].start, max(span.end for span in chain)
            old, new = (tuple(x for x in chain if (x in best) == side) for side in (False, True))
            weighed = [covers[at] for at in range(start, end) if at in covers]
            belief = min((x.score or 0.0 for x in new), default=1 - max(weighed, default=0))
            if not set(new) & set(truth.nested):
                yield Edit(index, start, end, old, new, max(0.0, belief) if weighed else None)


def within(names: Sequence[Span], start: int, end: int) -> Names:
    """``names`` are in order."""
    low = bisect_right(names, start, key=attrgetter("end"))
    return tuple(names[low : bisect_left(names, end, key=attrgetter("start"))])


def _likeliest(candidates: Sequence[Span], covers: Mapping[int, float]) -> set[Span]:
    """Those that do not overlap and are each likelier than no entity there."""
    best, taken = set(), set[int]()
    for span in sorted(candidates, key=lambda each: -(each.score or 0.0)):
        words = range(span.start, span.end)
        if taken.isdisjoint(words) and (span.score or 0.0) > 1 - max(covers[at] for at in words):
            best.add(span)
            taken.update(words)
    return best
