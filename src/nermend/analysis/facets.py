"""Marking each row of the error table with its facets: class, types, slices, causes, patterns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from nermend.analysis.calibration import DOUBTFUL_BANDS, band_of
from nermend.analysis.causes import UNPLACED
from nermend.analysis.error_table import (
    ERRORS,
    UNTAGGED,
    ErrorClass,
    ErrorTable,
    Mark,
    MarkedRow,
    Position,
    classify_entities,
)
from nermend.analysis.result import INCONSISTENT, Analysis
from nermend.analysis.slices import Slicer
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.documents import probabilities

_MOST_REPEATED, _FEWEST_REPEATS = 5, 3
TWO_WAYS, MOST_TWO_WAYS = "two_ways", 5
"""The facet of the first few strings of ``Analysis.inconsistent``, whose values count from 1."""
UNSHARED = "unshared_type"
PATTERNS = {
    UNSHARED: "tagged with a type to map",
    "right_elsewhere": "right elsewhere in its {unit}",
    "repeated": "a string that is often wrong",
    INCONSISTENT: "tagged in two ways in its {unit}",
    "too_long": "tagged too long",
    "too_short": "tagged too short",
    "split": "split into several names",
}
OUTCOMES = {
    "changed": "mends or makes an error",
    "better": "mends an error",
    "worse": "makes a new error",
    "fixed": "finds a name",
    "broke": "loses a name",
    "spurious_dropped": "drops a spurious name",
    "spurious_added": "adds a spurious name",
    "other_error": "swaps one error for another",
    "right": "is right",
    "wrong": "is wrong",
}
"""What another tagging does at a spot, against the prediction."""


def build_error_table(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    analysis: Analysis,
    slicer: Slicer,
    rivals: Mapping[str, Mapping[int, Sentence]],
    extra: Iterable[tuple[Position, Mark]] = (),
    to_map: Collection[str] = (),
) -> ErrorTable:
    """``rivals`` are other taggings of any of the sentences, each under the name of its facet.

    ``to_map`` are the predicted types that a suggested map renames or ignores.
    """
    known: dict[tuple[int, int, int], list[Mark]] = defaultdict(list)
    for where, mark in chain(_mark_causes(analysis), extra):
        known[where].append(mark)
    mentions = _mark_inconsistencies(analysis)
    shared: dict[Mark, Mark] = {}  # one object for each mark, however many spots have it
    guesses, spots = enumerate(sentences_of(predicted)), list[MarkedRow]()
    for document in gold:
        found: list[MarkedRow] = []
        for truth, (index, guess) in zip(document.sentences, guesses, strict=False):
            others = [
                _OtherTagging(f, truth, guess, r[index]) for f, r in rivals.items() if index in r
            ]
            sure = probabilities(guess, has_lists=bool(analysis.ceiling))
            for spot in _list_sentence_rows(index, truth, guess, others):
                marks = (
                    *spot.marks,
                    *_mark_types(spot),
                    *(("pattern", UNSHARED) for span in spot.predicted if span.label in to_map),
                    *slicer.of(truth, spot.span),
                    *_mark_confidence(sure[span] for span in spot.predicted if span in sure),
                    *known.get((index, spot.span.start, spot.span.end), ()),
                    *(mark for at in _extent(spot) for mark in mentions.get((index, at), ())),
                    *(mark for rival in others for mark in rival.marks(spot)),
                )
                found.append(
                    replace(spot, marks=tuple({shared.setdefault(m, m): 0 for m in marks}))
                )
        spots += _with_right_elsewhere(found)
    return ErrorTable(_with_repeated(spots), analysis.score.overall, analysis.unit)


class _OtherTagging:
    """Another tagging of one sentence."""

    def __init__(self, facet: str, gold: Sentence, predicted: Sentence, own: Sentence) -> None:
        self._facet, self._names = facet, set(own.names)
        different = self._names.symmetric_difference(predicted.names)
        self._differs = _positions(different)
        self._covered = _positions(self._names)
        taken = _positions((*gold.names, *predicted.names)) if different else set()
        self.added = {s for s in different if taken.isdisjoint(range(s.start, s.end))}
        self._gold = _positions(gold.names) if different else set()

    def marks(self, spot: MarkedRow) -> Iterator[Mark]:
        span, place = spot.span, _extent(spot)
        if spot.is_gold:
            is_right = span in self._names
        elif spot.predicted:  # one wrong name for another is no better
            is_right = self._covered.isdisjoint(place) and self._gold.isdisjoint(place)
        elif span in self._names or self._covered.isdisjoint(place):
            is_right = span not in self._names
        else:
            return  # its own spurious name here is another spot
        yield self._facet, "right" if is_right else "wrong"
        if is_right and spot.is_error:
            outcomes = "changed", "better", "fixed" if spot.is_gold else "spurious_dropped"
        elif not is_right and not spot.is_error:
            outcomes = "changed", "worse", "broke" if spot.is_gold else "spurious_added"
        else:
            if not is_right and not self._differs.isdisjoint(place):
                yield self._facet, "other_error"
            return
        yield from ((self._facet, outcome) for outcome in outcomes)


def _extent(spot: MarkedRow) -> range:
    return range(spot.span.start, spot.span.end)


def _positions(spans: Iterable[Span]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end)}


def _list_sentence_rows(
    index: int, gold: Sentence, predicted: Sentence, rivals: Sequence[_OtherTagging]
) -> list[MarkedRow]:
    names = list(classify_entities(index, gold, predicted))
    shown = {span for name in names if name.is_gold for span in name.others}
    spots = [
        MarkedRow(
            index, gold, n.span, n.is_gold, n.predicted, _mark_class(n.kind, n.span, n.predicted)
        )
        for n in names
        if n.is_gold or n.span not in shown
    ]
    added = {span for rival in rivals for span in rival.added}
    spots += (MarkedRow(index, gold, span, False, (), ()) for span in added)
    return sorted(spots, key=lambda spot: spot.span)


def _mark_class(kind: ErrorClass, span: Span, predicted: Sequence[Span]) -> tuple[Mark, ...]:
    marks = [("class", kind.value), *(ERRORS.items() if kind is not ErrorClass.CORRECT else ())]
    if len(predicted) > 1 and kind is ErrorClass.BOUNDARY:
        marks.append(("pattern", "split"))
    elif predicted and kind is ErrorClass.BOUNDARY and predicted[0] != span:
        is_longer = predicted[0].end - predicted[0].start > span.end - span.start
        marks.append(("pattern", "too_long" if is_longer else "too_short"))
    return tuple(marks)


def _mark_types(spot: MarkedRow) -> Iterator[Mark]:
    yield "gold", spot.span.label if spot.is_gold else UNTAGGED
    yield from (("tagged", label) for label in [s.label for s in spot.predicted] or [UNTAGGED])
    yield from (("type", span.label) for span in (spot.span, *spot.predicted))


def _mark_confidence(values: Iterable[float]) -> Iterator[Mark]:
    for band in map(band_of, values):
        yield "confidence", band
        if band in DOUBTFUL_BANDS:
            yield "confidence", "doubtful"


def _mark_causes(analysis: Analysis) -> Iterator[tuple[Position, Mark]]:
    for cause in (cause for cause in analysis.causes if cause != UNPLACED):
        for example in analysis.examples(cause):
            yield Position(example.index, example.start, example.end), ("cause", cause)


def _mark_inconsistencies(analysis: Analysis) -> dict[tuple[int, int], list[Mark]]:
    """By sentence and token, since such a mention may be only part of a gold name."""
    found: dict[tuple[int, int], list[Mark]] = defaultdict(list)
    for number, item in enumerate(analysis.inconsistent, 1):
        marks = [("pattern", INCONSISTENT), *[(TWO_WAYS, str(number))] * (number <= MOST_TWO_WAYS)]
        for example in item.examples:
            for at in range(example.start, example.end):
                found[example.index, at] += marks
    return found


def _with_right_elsewhere(spots: Sequence[MarkedRow]) -> Iterator[MarkedRow]:
    """The spots of one document."""
    right = {(spot.text, spot.span.label) for spot in spots if spot.is_gold and not spot.is_error}
    for spot in spots:
        is_known = spot.is_gold and spot.is_error and (spot.text, spot.span.label) in right
        yield _with_pattern(spot, "right_elsewhere") if is_known else spot


def _with_repeated(spots: Sequence[MarkedRow]) -> Iterator[MarkedRow]:
    worst = Counter(spot.text for spot in spots if spot.is_error).most_common(_MOST_REPEATED)
    strings = {text for text, count in worst if count >= _FEWEST_REPEATS}
    for spot in spots:
        yield _with_pattern(spot, "repeated") if spot.is_error and spot.text in strings else spot


def _with_pattern(spot: MarkedRow, pattern: str) -> MarkedRow:
    return replace(spot, marks=(*spot.marks, ("pattern", pattern)))


def name_tagger_facets(names: Iterable[str]) -> dict[str, str]:
    """The facet of each tagger after the first."""
    return {name: f"tagger{number}" for number, name in enumerate(names, 2)}
