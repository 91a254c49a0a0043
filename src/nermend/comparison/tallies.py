"""Each tagger's counts in each document, overall and in each slice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.analysis.slices import Slicer, axis_title, slice_title
from nermend.core import Document, Span, sentences_of
from nermend.core.text import labels_of, regrouped
from nermend.scoring import Counts
from nermend.scoring.significance import Floats

TYPE = "type"
"""The one axis that is not the slicer's."""


class Column(NamedTuple):
    axis: str
    key: str
    title: str


class Tallies(NamedTuple):
    slices: list[Column]
    counts: NDArray[np.int32]
    """(document with a name, tagger, the whole and then each slice, gold | predicted | correct)"""

    def terms(self) -> Floats:
        gold, predicted, correct = np.moveaxis(self.counts, -1, 0)
        return np.stack([2 * correct, gold + predicted], axis=-1).astype(np.float64)

    def totals(self, tagger: int) -> list[Counts]:
        return [Counts(*row) for row in self.counts[:, tagger].sum(axis=0).tolist()]


def tally(
    gold: Sequence[Document],
    predictions: Sequence[Sequence[Document]],
    train: Sequence[Document] | None,
) -> Tallies:
    """By the gold's documents. A slice is left out if it is empty, or repeats an earlier column."""
    slicer = Slicer(gold, predictions, train)
    unplaced = {e.label for each in predictions for s in sentences_of(each) for e in s.unplaced}
    labels = sorted(unplaced.union(*map(labels_of, (gold, *predictions))))
    columns = [Column(TYPE, label, f"Type: {label}") for label in labels] + [
        Column(s.axis.value, s.key, f"{axis_title(s.axis, slicer.is_trained)}: {slice_title(s)}")
        for s in slicer.slices
    ]
    place = {(column.axis, column.key): at for at, column in enumerate(columns, 1)}
    counts = np.zeros((len(gold), len(predictions), 1 + len(columns), 3), np.int32)
    sides = (regrouped(sentences_of(each), gold) for each in predictions)
    # For each entity that any side has: its columns, and its document and who has it.
    places, rows = list[int](), list[int]()
    for number, documents in enumerate(zip(gold, *sides, strict=True)):
        for versions in zip(*(each.sentences for each in documents), strict=True):
            for cells, guess in zip(counts[number], versions[1:], strict=True) if unplaced else ():
                for _, label in guess.unplaced:
                    cells[[0, place[TYPE, label]], 1] += 1
            names = [sentence.names for sentence in versions]
            given = None if names.count(names[0]) == len(names) else list(map(set, names))
            for span in names[0] if given is None else set[Span]().union(*given):
                keys = (TYPE, span.label), *slicer.of(versions[0], span)
                places += 0, *map(place.__getitem__, keys)
                rows += number, *([span in each for each in given] if given else [1] * len(names))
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
    return Tallies([columns[at - 1] for at in kept], counts[:, :, [0, *kept]])
