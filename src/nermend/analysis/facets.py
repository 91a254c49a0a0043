"""Marking each row of the error table with its facets: class, types, slices, causes, patterns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from nermend.analysis.calibration import DOUBTFUL_BANDS, band_of
from nermend.analysis.causes import UNPLACED
from nermend.analysis.error_table import (
    ERRORS,
    UNTAGGED,
    ErrorClass,
    ErrorRow,
    ErrorTable,
    Mark,
    Outcome,
    classify_entities,
    diff_taggings,
    drop_repeats,
    tokens_in,
)
from nermend.analysis.result import INCONSISTENT, Analysis
from nermend.analysis.slices import Slicer
from nermend.core import Document, Sentence, sentences_of
from nermend.core.documents import probabilities

Position = tuple[int, int, int]
"""A sentence, counting from 0 through the file, and a start and an end in it."""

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
"""What another tagging does at a row, against the prediction."""


def build_error_table(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    analysis: Analysis,
    slicer: Slicer,
    taggings: Mapping[str, Mapping[int, Sentence]],
    extra: Iterable[tuple[Position, Mark]] = (),
    to_map: Collection[str] = (),
) -> ErrorTable:
    """``taggings`` are other taggings of any of the sentences, each under the name of its facet.

    ``to_map`` are the predicted types that a suggested map renames or ignores.
    """
    known: dict[Position, list[Mark]] = defaultdict(list)
    for position, mark in chain(_mark_causes(analysis), extra):
        known[position].append(mark)
    mentions = _mark_inconsistencies(analysis)
    shared: dict[Mark, Mark] = {}  # one object for each mark, however many rows have it
    guesses, rows, marks = enumerate(sentences_of(predicted)), list[ErrorRow](), list[list[Mark]]()
    for document in gold:
        first = len(rows)
        for truth, (index, guess) in zip(document.sentences, guesses, strict=False):
            others = [
                _OtherTagging(facet, truth, guess, sentences[index])
                for facet, sentences in taggings.items()
                if index in sentences
            ]
            sure = probabilities(guess, has_lists=bool(analysis.ceiling))
            for row in _list_rows(index, truth, guess, others):
                start, end = row.span.start, row.span.end
                own = (
                    *_mark_class(row),
                    *_mark_types(row),
                    *(("pattern", UNSHARED) for span in row.predicted if span.label in to_map),
                    *slicer.of(truth, row.span),
                    *_mark_confidence(sure[span] for span in row.predicted if span in sure),
                    *known.get((index, start, end), ()),
                    *(mark for at in range(start, end) for mark in mentions.get((index, at), ())),
                    *((other.facet, value) for other in others for value in other.judge(row)),
                )
                rows.append(row)
                marks.append(list({shared.setdefault(mark, mark): None for mark in own}))
        for number in _find_right_elsewhere(rows[first:]):
            marks[first + number].append(("pattern", "right_elsewhere"))
    for number in _find_repeated(rows):
        marks[number].append(("pattern", "repeated"))
    return ErrorTable(rows, marks, analysis.score.overall, analysis.unit)


def name_tagger_facets(names: Iterable[str]) -> dict[str, str]:
    """The facet of each tagger after the first."""
    return {name: f"tagger{number}" for number, name in enumerate(names, 2)}


class _OtherTagging:
    """Another tagging of one sentence."""

    def __init__(self, facet: str, gold: Sentence, predicted: Sentence, own: Sentence) -> None:
        self.facet, self.outcomes = facet, diff_taggings(gold, predicted, own)
        self._differs = tokens_in(set(own.names).symmetric_difference(predicted.names))
        self._covered = tokens_in(own.names)

    def judge(self, row: ErrorRow) -> tuple[str, ...]:
        """Those of ``OUTCOMES`` that hold at a row."""
        outcome, tokens = self.outcomes.get(row.span), range(row.span.start, row.span.end)
        if outcome and row.is_error:
            return "right", "changed", "better", outcome.value
        if outcome:
            return "wrong", "changed", "worse", outcome.value
        if row.is_error:  # one wrong entity for another is no better
            return ("wrong",) if self._differs.isdisjoint(tokens) else ("wrong", "other_error")
        # A spurious entity of its own here has another row.
        return ("right",) if row.is_gold or self._covered.isdisjoint(tokens) else ()


def _list_rows(
    index: int, gold: Sentence, predicted: Sentence, others: Sequence[_OtherTagging]
) -> list[ErrorRow]:
    rows = drop_repeats(list(classify_entities(index, gold, predicted)))
    outcomes = (item for other in others for item in other.outcomes.items())
    added = {span for span, outcome in outcomes if outcome is Outcome.SPURIOUS_ADDED}
    rows += (ErrorRow(index, gold, span, False, ErrorClass.CORRECT, (), ()) for span in added)
    return sorted(rows, key=lambda row: row.span)


def _mark_class(row: ErrorRow) -> Iterator[Mark]:
    if row.gold or row.predicted:
        yield "class", row.kind.value
    if row.is_error:
        yield from ERRORS.items()
    if row.kind is ErrorClass.BOUNDARY:
        span, (given, *more) = row.span, row.predicted
        if more:
            yield "pattern", "split"
        elif given != span:
            is_longer = given.end - given.start > span.end - span.start
            yield "pattern", "too_long" if is_longer else "too_short"


def _mark_types(row: ErrorRow) -> Iterator[Mark]:
    yield "gold", row.span.label if row.is_gold else UNTAGGED
    yield from (("tagged", label) for label in [s.label for s in row.predicted] or [UNTAGGED])
    yield from (("type", span.label) for span in (row.span, *row.predicted))


def _mark_confidence(values: Iterable[float]) -> Iterator[Mark]:
    for band in map(band_of, values):
        yield "confidence", band
        if band in DOUBTFUL_BANDS:
            yield "confidence", "doubtful"


def _mark_causes(analysis: Analysis) -> Iterator[tuple[Position, Mark]]:
    for cause in (cause for cause in analysis.causes if cause != UNPLACED):
        for example in analysis.examples(cause):
            yield (example.index, example.start, example.end), ("cause", cause)


def _mark_inconsistencies(analysis: Analysis) -> dict[tuple[int, int], list[Mark]]:
    """By sentence and token, since such a mention may be only part of a gold entity."""
    found: dict[tuple[int, int], list[Mark]] = defaultdict(list)
    for number, item in enumerate(analysis.inconsistent, 1):
        marks = [("pattern", INCONSISTENT), *[(TWO_WAYS, str(number))] * (number <= MOST_TWO_WAYS)]
        for example in item.examples:
            for at in range(example.start, example.end):
                found[example.index, at] += marks
    return found


def _find_right_elsewhere(rows: Sequence[ErrorRow]) -> list[int]:
    """Which rows of one document miss a gold entity that is right in another place there."""
    gold = [(at, row) for at, row in enumerate(rows) if row.is_gold]
    right = {(row.text, row.span.label) for _, row in gold if not row.is_error}
    return [at for at, row in gold if row.is_error and (row.text, row.span.label) in right]


def _find_repeated(rows: Sequence[ErrorRow]) -> list[int]:
    """Which rows are errors on the few strings that have the most."""
    texts = {at: row.text for at, row in enumerate(rows) if row.is_error}
    worst = Counter(texts.values()).most_common(_MOST_REPEATED)
    strings = {text for text, count in worst if count >= _FEWEST_REPEATS}
    return [at for at, text in texts.items() if text in strings]
