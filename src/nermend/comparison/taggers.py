"""Comparing several taggers on one text: scores, significance tests by slice, and the oracle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from nermend.analysis.error_table import Outcome, diff_taggings
from nermend.analysis.slices import Slicer, axis_title, slice_title
from nermend.comparison.result import Comparison, Difference, Oracle, SliceDifference
from nermend.core import Document, InputError, Span, sentences_of
from nermend.core.display import Unit, counted
from nermend.core.documents import RUN_LENGTH, cut_into_runs, labels_of, regroup
from nermend.core.outputs import StrPath
from nermend.inputs.reading import PairedReading, read_inputs
from nermend.scoring import Counts, Level, score
from nermend.scoring.oracle import oracle
from nermend.scoring.significance import benjamini_hochberg, fewest_documents, holm, swap_tests

_TYPE = "type"
"""The one axis that is not the slicer's."""

_MOST_TAGGERS = 20
_FEWEST_RUNS = 12
Predictions = Mapping[str, Sequence[Document]]


class _DocumentCounts(NamedTuple):
    slices: list[tuple[str, str, str]]
    """The axis, key and title of each."""
    counts: NDArray[np.int32]
    """(document with an entity, tagger, the whole and each slice, gold | predicted | correct)"""

    def terms(self) -> NDArray[np.float64]:
        gold, predicted, correct = np.moveaxis(self.counts, -1, 0)
        return np.stack([2 * correct, gold + predicted], axis=-1).astype(np.float64)

    def totals(self, tagger: int) -> list[Counts]:
        return [Counts(*row) for row in self.counts[:, tagger].sum(axis=0).tolist()]


def compare(
    gold: Sequence[Document],
    predictions: Predictions,
    *,
    train: Sequence[Document] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> Comparison:
    """Compare named predictions, which have the gold's sentences. The first is the baseline.

    ``train`` is the taggers' training text, which adds slices such as unseen entities.
    """
    check_comparison(len(predictions), alpha)
    scores = {name: score(gold, each) for name, each in predictions.items()}
    units, notes = _choose_units(gold)
    table = _count_by_document(units, list(predictions.values()), train)
    pairs = list(combinations(range(len(predictions)), 2))
    count, fewest = len(table.counts), fewest_documents(len(pairs) or 1, alpha)
    if pairs and count < fewest:
        notes = [
            f"The text has {Unit.of(units).counted(count)} with names, and no difference can be "
            f"significant with fewer than {fewest}. Test on more text."
        ]
    return Comparison(
        scores,
        {name: score(gold, each, level=Level.TOKEN).overall for name, each in predictions.items()},
        tuple(_test_differences(gold, predictions, table, pairs, alpha, seed) if pairs else ()),
        _score_oracle(gold, predictions),
        alpha,
        count,
        Unit.of(units),
        tuple(notes if pairs else ()),
        tuple(gold),
        {name: tuple(each) for name, each in predictions.items()},
    )


def compare_files(
    gold: StrPath,
    predictions: Sequence[StrPath] | Mapping[str, StrPath],
    *,
    train: StrPath | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    **reading: Unpack[PairedReading],
) -> Comparison:
    """What ``compare`` makes of files, with the notes on them."""
    check_comparison(len(predictions), alpha)
    inputs = read_inputs(gold, predictions, train, **reading)
    result = compare(inputs.gold, inputs.predictions, train=inputs.train, alpha=alpha, seed=seed)
    return replace(result, notes=(*inputs.notes, *result.notes))


def check_comparison(taggers: int, alpha: float) -> None:
    if not 1 <= taggers <= _MOST_TAGGERS:
        cause = f"there are {taggers} predictions"
        raise InputError(cause, f"Give from 1 to {_MOST_TAGGERS} of them")
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha is {alpha:g}", "Give a level from 0.001 to 0.5, such as 0.05")


def _choose_units(gold: Sequence[Document]) -> tuple[Sequence[Document], list[str]]:
    """What to resample. Real documents are never cut; the runs that stand in for them may be."""
    sizes = [len(document.sentences) for document in gold]
    if len(gold) > 1 and not all(document.is_run for document in gold):
        return gold, []
    length = max(1, min(RUN_LENGTH, sum(sizes) // _FEWEST_RUNS))
    return cut_into_runs(list(sentences_of(gold)), length), [
        f"No markers divide the text into documents, so runs of {counted(length, 'sentence')} "
        "stand in for them. If its documents are longer, mark them: the test is too sure otherwise."
    ]


def _count_by_document(
    gold: Sequence[Document],
    predictions: Sequence[Sequence[Document]],
    train: Sequence[Document] | None,
) -> _DocumentCounts:
    """By the gold's documents. A slice is left out if it is empty, or repeats an earlier column."""
    slicer = Slicer(gold, predictions, train)
    unplaced = {e.label for each in predictions for s in sentences_of(each) for e in s.unplaced}
    labels = sorted(unplaced.union(*map(labels_of, (gold, *predictions))))
    columns = [(_TYPE, label, f"Type: {label}") for label in labels] + [
        (s.axis.value, s.key, f"{axis_title(s.axis, slicer.is_trained)}: {slice_title(s)}")
        for s in slicer.slices
    ]
    place = {(axis, key): at for at, (axis, key, _) in enumerate(columns, 1)}
    counts = np.zeros((len(gold), len(predictions), 1 + len(columns), 3), np.int32)
    sides = (regroup(sentences_of(each), gold) for each in predictions)
    # For each entity that any side has: its columns, and its document and who has it.
    places, rows = list[int](), list[int]()
    for number, documents in enumerate(zip(gold, *sides, strict=True)):
        for versions in zip(*(each.sentences for each in documents), strict=True):
            for cells, guess in zip(counts[number], versions[1:], strict=True) if unplaced else ():
                for _, label in guess.unplaced:
                    cells[[0, place[_TYPE, label]], 1] += 1
            spans = [sentence.names for sentence in versions]
            given = None if spans.count(spans[0]) == len(spans) else list(map(set, spans))
            for span in spans[0] if given is None else set[Span]().union(*given):
                keys = (_TYPE, span.label), *slicer.of(versions[0], span)
                places += 0, *map(place.__getitem__, keys)
                rows += number, *([span in each for each in given] if given else [1] * len(spans))
    owners, wanted, *found = np.array(rows, np.intp).reshape(-1, 2 + len(predictions)).T
    width = len(places) // max(len(owners), 1)
    flat = np.array(places, np.intp) + np.repeat(owners, width) * counts.shape[2]
    for tagger, has in enumerate(found):
        for at, marks in enumerate((wanted, has, wanted & has)):
            sums = np.bincount(flat, np.repeat(marks, width), len(gold) * counts.shape[2])
            counts[:, tagger, :, at] += sums.astype(np.int32).reshape(-1, counts.shape[2])
    firsts: dict[bytes, int] = {}
    for at in np.flatnonzero(counts.any(axis=(0, 1, 3))).tolist():
        firsts.setdefault(counts[:, :, at].tobytes(), at)
    kept = [at for at in firsts.values() if at]
    counts = counts[counts.any(axis=(1, 2, 3))]
    return _DocumentCounts([columns[at - 1] for at in kept], counts[:, :, [0, *kept]])


def _test_differences(
    gold: Sequence[Document],
    predictions: Predictions,
    table: _DocumentCounts,
    pairs: Sequence[tuple[int, int]],
    alpha: float,
    seed: int,
) -> Iterator[Difference]:
    names, sides = list(predictions), list(predictions.values())
    tests = swap_tests(table.terms(), pairs, alpha=alpha, seed=seed)
    corrected = holm([float(test.p[0]) for test in tests], alpha)
    by_slice = np.array([test.p[1:] for test in tests])
    if by_slice.size:
        by_slice = benjamini_hochberg(by_slice.ravel()).reshape(by_slice.shape)
    can_tell = len(table.counts) >= fewest_documents(len(pairs), alpha)
    for (a, b), test, own, slice_ps in zip(pairs, tests, corrected, by_slice.tolist(), strict=True):
        (first, *firsts), (second, *seconds) = table.totals(a), table.totals(b)
        diffs = map(diff_taggings, *map(sentences_of, (gold, sides[a], sides[b])))
        outcomes = Counter(outcome for diff in diffs for outcome in diff.values())
        yield Difference(
            names[a],
            names[b],
            second.f1 - first.f1,
            test.interval(own.alpha) if can_tell else None,
            float(test.p[0]),
            own.p,
            own.p <= alpha,
            {outcome: outcomes[outcome] for outcome in Outcome},
            tuple(
                SliceDifference(*key, old, new, p, p <= alpha)
                for key, old, new, p in zip(table.slices, firsts, seconds, slice_ps, strict=True)
            ),
        )


def _score_oracle(gold: Sequence[Document], predictions: Predictions) -> Oracle:
    wanted = right = wrong = 0
    only = dict.fromkeys(predictions, 0)
    for truth, *guesses in zip(*map(sentences_of, (gold, *predictions.values())), strict=True):
        if len(guesses) > 1 and all(guess.names == truth.names for guess in guesses):
            wanted, right = wanted + len(truth.names), right + len(truth.names)
            continue
        given = {name: set(guess.names) for name, guess in zip(predictions, guesses, strict=True)}
        wrong += len(set.intersection(*given.values()).difference(truth.names))
        for span in truth.names:
            finders = [name for name, spans in given.items() if span in spans]
            wanted, right = wanted + 1, right + bool(finders)
            if len(finders) == 1:
                only[finders[0]] += 1
    tokens = oracle(gold, list(predictions.values()))
    return Oracle(Counts(wanted, right + wrong, right), tokens, only)
