"""Other labels that repair, or the gold's own labels elsewhere, suggest."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.documents import (
    Tokens,
    group_overlaps,
    labels_of,
    overlapping,
    pair_sentences,
    probabilities,
    shift_spans,
)
from nermend.core.phrases import PhraseMatcher, fold_case
from nermend.languages.shapes import shape
from nermend.repair import Fit
from nermend.repair.context import TAGGER
from nermend.repair.evidence.type_map import count_overlaps, learn_type_map

Spans = tuple[Span, ...]


class Suggestion(NamedTuple):
    sentence: int
    start: int
    end: int
    gold: Spans
    suggested: Spans

    @property
    def kind(self) -> tuple[bool, bool, bool]:
        """Tells apart adding, removing, retyping and resizing."""
        old, new = ([(x.start, x.end) for x in side] for side in (self.gold, self.suggested))
        return bool(old), bool(new), old == new

    def changes(self) -> list[tuple[int, str | None, str | None]]:
        """Each token whose type it changes, with the old and the new."""
        old, new = (_token_types(side) for side in (self.gold, self.suggested))
        every = ((at, old.get(at), new.get(at)) for at in range(self.start, self.end))
        return [each for each in every if each[1] != each[2]]

    def chances(self, candidates: Sequence[Span]) -> tuple[float, float]:
        """Of the gold's labels and of the suggestion. Each is that of its least likely part."""
        scores = {span: span.score or 0.0 for span in candidates}
        covers = _covers(x for x in candidates if x.start < self.end and self.start < x.end)

        def chance(spans: Spans) -> float:
            outside = set(range(self.start, self.end)).difference(_token_types(spans))
            parts = *(scores.get(x, 0.0) for x in spans), *(1 - covers[at] for at in outside)
            return max(0.0, min(parts))

        return chance(self.gold), chance(self.suggested)


def _suggest_changes(
    index: int, gold: Sentence, old: Iterable[Span], new: set[Span]
) -> Iterator[Suggestion]:
    """What turns ``old``, which are the gold's, into ``new``."""
    for chain in group_overlaps(new.symmetric_difference(old), lambda span: span):
        start, end = chain[0].start, max(span.end for span in chain)
        was, now = (tuple(x for x in chain if (x in new) == side) for side in (False, True))
        if set(now).isdisjoint(gold.nested) and gold.unlabelled.isdisjoint(range(start, end)):
            yield Suggestion(index, start, end, was, now)


def repair_suggestions(gold: Sequence[Document], fitted: Fit) -> Iterator[Suggestion]:
    for index, (truth, tagged) in enumerate(pair_sentences(gold, fitted.repaired)):
        # With too little text to learn from, the repaired output is all that there is.
        best = (
            likeliest_spans(fitted.beliefs.get(index, ())) if fitted.beliefs else set(tagged.spans)
        )
        yield from _suggest_changes(index, truth, truth.spans, best)


def map_to_gold_types(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Sentence]:
    """Each entity also gets its score from the N-best list. A type with no partner stays."""
    types = learn_type_map(count_overlaps(pair_sentences(gold, predicted))[TAGGER], labels_of(gold))

    def rename_spans(sentence: Sentence) -> Iterator[Span]:
        scores = probabilities(sentence)
        for span in sentence.spans:
            yield Span(span.start, span.end, types[span.label] or span.label, scores.get(span))

    return [Sentence(each.tokens, tuple(rename_spans(each))) for each in sentences_of(predicted)]


def spans_within(spans: Sequence[Span], start: int, end: int) -> Spans:
    """``spans`` are in order."""
    low = bisect_right(spans, start, key=attrgetter("end"))
    return tuple(spans[low : bisect_left(spans, end, key=attrgetter("start"))])


def _token_types(spans: Spans) -> dict[int, str]:
    return {at: span.label for span in spans for at in range(span.start, span.end)}


def _covers(candidates: Iterable[Span]) -> dict[int, float]:
    """Each token's probability of being in an entity."""
    covers: dict[int, float] = defaultdict(float)
    for span in candidates:
        for at in range(span.start, span.end):
            covers[at] += span.score or 0.0
    return covers


def likeliest_spans(candidates: Sequence[Span]) -> set[Span]:
    """Those that do not overlap and are each likelier than no entity there."""
    best, taken, covers = set(), set[int](), _covers(candidates)
    for span in sorted(candidates, key=lambda each: -(each.score or 0.0)):
        words = range(span.start, span.end)
        if taken.isdisjoint(words) and (span.score or 0.0) > 1 - max(covers[at] for at in words):
            best.add(span)
            taken.update(words)
    return best


class StringLabels:
    """Whole stretches are compared: that "China" is a place says nothing of "China Airlines"."""

    def __init__(self, documents: Sequence[Document], strings: Iterable[Tokens]) -> None:
        """Only the case-folded ``strings`` are counted."""
        self._sentences = [(n, s) for n, d in enumerate(documents) for s in d.sentences]
        self._counts: dict[tuple[int | None, Tokens], Counter[Spans]] = defaultdict(Counter)
        self._own: dict[tuple[int, int, int], Spans] = {}
        finder = PhraseMatcher(strings)
        for index, (document, sentence) in enumerate(self._sentences):
            lower, cover = fold_case(sentence.tokens), sentence.cover()
            for start, end in finder.find(lower):
                spans = overlapping(cover, start, end)
                # Neither a part of a longer entity nor an ordinary word says what the string is.
                is_part = any(name.start < start or end < name.end for name in spans)
                is_known = not is_part and sentence.unlabelled.isdisjoint(range(start, end))
                if is_known and (spans or not sentence.tokens[start].islower()):
                    self._own[index, start, end] = labels = shift_spans(start, spans)
                    for scope in (document, None):
                        self._counts[scope, lower[start:end]][labels] += 1

    def others(self, index: int, start: int, end: int) -> tuple[Counter[Spans], Counter[Spans]]:
        """The labels of these words elsewhere in the document, and in the other documents."""
        document, sentence = self._sentences[index]
        string = fold_case(sentence.tokens[start:end])
        near, everywhere = (self._counts.get((s, string), Counter()) for s in (document, None))
        own = self._own.get((index, start, end))
        return near - Counter([] if own is None else [own]), everywhere - near

    def suggestions(self) -> Iterator[Suggestion]:
        """Where a string has not its commonest labels. Its own document counts twice."""
        for (index, start, end), own in self._own.items():
            near, far = self.others(index, start, end)
            counts = near + near + far
            for usual, count in counts.most_common(1):
                if count > counts[own]:
                    old, new = (shift_spans(-start, spans) for spans in (own, usual))
                    yield from _suggest_changes(index, self._sentences[index][1], old, set(new))


class TokenLabels:
    """The types that one document gives to each word, and to words of a shape beside each."""

    def __init__(self, document: Document) -> None:
        self._counts: dict[Tokens, Counter[str | None]] = defaultdict(Counter)
        for sentence in document.sentences:
            for at, span in enumerate(sentence.cover()):
                for key in () if at in sentence.unlabelled else _keys(sentence, at):
                    self._counts[key][span.label if span else None] += 1

    def support(self, sentence: Sentence, suggestion: Suggestion) -> list[float]:
        """In each set of like tokens, the share with the new type less that with the old."""
        return [
            (counts[new] - counts[old] + 1) / (counts.total() - 0.5)  # without the token itself
            for at, old, new in suggestion.changes()
            for counts in map(self._counts.__getitem__, _keys(sentence, at))
        ]


def _keys(sentence: Sentence, at: int) -> list[Tokens]:
    word = sentence.tokens[at]
    left, right = (fold_case(sentence.tokens[n : n + 1]) for n in (at - 1, at + 1))
    return [("is", word.casefold()), ("after", shape(word), *left), ("before", shape(word), *right)]
