"""Where another reading of the text differs from the gold."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.overlaps import chains
from nermend.core.probabilities import probabilities
from nermend.core.text import labels_of, paired
from nermend.repair import Fit
from nermend.repair.context import TAGGER
from nermend.repair.types import count_overlaps, learn_map

Names = tuple[Span, ...]


class Edit(NamedTuple):
    sentence: int
    start: int
    end: int
    gold: Names
    suggested: Names

    @property
    def kind(self) -> tuple[bool, bool, bool]:
        """Tells apart adding, removing, retyping and resizing."""
        old, new = ([(x.start, x.end) for x in side] for side in (self.gold, self.suggested))
        return bool(old), bool(new), old == new

    def changes(self) -> list[tuple[int, str | None, str | None]]:
        """Each token whose type it changes, with the old and the new."""
        old, new = (_types(side) for side in (self.gold, self.suggested))
        every = ((at, old.get(at), new.get(at)) for at in range(self.start, self.end))
        return [each for each in every if each[1] != each[2]]

    def chances(self, candidates: Sequence[Span]) -> tuple[float, float]:
        """Of the gold's reading and of the suggestion. Each is that of its least likely part."""
        scores = {span: span.score or 0.0 for span in candidates}
        covers = _covers(x for x in candidates if x.start < self.end and self.start < x.end)

        def chance(names: Names) -> float:
            outside = set(range(self.start, self.end)).difference(_types(names))
            parts = *(scores.get(x, 0.0) for x in names), *(1 - covers[at] for at in outside)
            return max(0.0, min(parts))

        return chance(self.gold), chance(self.suggested)


def find_edits(index: int, gold: Sentence, old: Iterable[Span], new: set[Span]) -> Iterator[Edit]:
    """What turns ``old``, which are the gold's, into ``new``."""
    for chain in chains(new.symmetric_difference(old), lambda span: span):
        start, end = chain[0].start, max(span.end for span in chain)
        was, now = (tuple(x for x in chain if (x in new) == side) for side in (False, True))
        if set(now).isdisjoint(gold.nested) and gold.unlabelled.isdisjoint(range(start, end)):
            yield Edit(index, start, end, was, now)


def repair_edits(gold: Sequence[Document], fitted: Fit) -> Iterator[Edit]:
    for index, (truth, tagged) in enumerate(paired(gold, fitted.repaired)):
        # With too little text to learn from, the repaired output is all that there is.
        best = likeliest(fitted.beliefs.get(index, ())) if fitted.beliefs else set(tagged.spans)
        yield from find_edits(index, truth, truth.spans, best)


def in_gold_types(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Sentence]:
    """Each entity also gets its score from the N-best list. A type with no partner stays."""
    types = learn_map(count_overlaps(paired(gold, predicted))[TAGGER], labels_of(gold))

    def renamed(sentence: Sentence) -> Iterator[Span]:
        scores = probabilities(sentence)
        for span in sentence.spans:
            yield Span(span.start, span.end, types[span.label] or span.label, scores.get(span))

    return [Sentence(each.tokens, tuple(renamed(each))) for each in sentences_of(predicted)]


def within(names: Sequence[Span], start: int, end: int) -> Names:
    """``names`` are in order."""
    low = bisect_right(names, start, key=attrgetter("end"))
    return tuple(names[low : bisect_left(names, end, key=attrgetter("start"))])


def _types(names: Names) -> dict[int, str]:
    return {at: span.label for span in names for at in range(span.start, span.end)}


def _covers(candidates: Iterable[Span]) -> dict[int, float]:
    """Each token's probability of being in an entity."""
    covers: dict[int, float] = defaultdict(float)
    for span in candidates:
        for at in range(span.start, span.end):
            covers[at] += span.score or 0.0
    return covers


def likeliest(candidates: Sequence[Span]) -> set[Span]:
    """Those that do not overlap and are each likelier than no entity there."""
    best, taken, covers = set(), set[int](), _covers(candidates)
    for span in sorted(candidates, key=lambda each: -(each.score or 0.0)):
        words = range(span.start, span.end)
        if taken.isdisjoint(words) and (span.score or 0.0) > 1 - max(covers[at] for at in words):
            best.add(span)
            taken.update(words)
    return best
