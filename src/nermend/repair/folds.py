"""Labelled text, cut for cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from nermend.core import Document, Sentence, sentences_of
from nermend.core.arrays import Keys, Mask
from nermend.core.documents import RUN_LENGTH, cut_into_runs, token_count
from nermend.extraction.token_table import EntityColumns, TokenTable
from nermend.learning.features import KeyIndex
from nermend.repair.context import TaggerOutput

MIN_DOCUMENTS = 10
"""Fewer documents than this are cut into runs of sentences, to have enough to test."""
SMALL_TOKENS = 30_000
_FOLDS_OF_SMALL, _FOLDS_OF_LARGE = 4, 3
"""Nested cross-validation costs the square of the number of folds."""


def units_of(documents: Sequence[Document]) -> Sequence[Document]:
    if len(documents) >= MIN_DOCUMENTS:
        return documents
    sentences = sum(len(document.sentences) for document in documents)
    length = max(1, min(RUN_LENGTH, sentences // MIN_DOCUMENTS))
    return [run for document in documents for run in cut_into_runs(document.sentences, length)]


def fold_slices(documents: Sequence[Document]) -> list[slice]:
    """Folds are runs of consecutive documents: neighbours share entities, and new text will not."""
    is_small = sum(map(token_count, documents)) <= SMALL_TOKENS
    count = _FOLDS_OF_SMALL if is_small else _FOLDS_OF_LARGE
    filled = [number for number, each in enumerate(documents) if each.sentences]
    starts = sorted({filled[len(filled) * n // count] for n in range(count) if filled})
    return [slice(*each) for each in pairwise([0, *starts[1:], len(documents)]) if starts]


def sentence_keys(text: TokenTable) -> Keys:
    return text.strings(text.starts, text.starts + text.lengths)


@dataclass(frozen=True, eq=False)
class Fold:
    output: TaggerOutput
    documents: Sequence[Document]
    """The gold."""
    labels: Sequence[str]

    @cached_property
    def gold(self) -> EntityColumns:
        spans = (sentence.spans for sentence in sentences_of(self.documents))
        return EntityColumns.of(self.output.text, spans, {x: n for n, x in enumerate(self.labels)})

    @cached_property
    def keys(self) -> Keys:
        return sentence_keys(self.output.text)


@dataclass(frozen=True)
class TrainingFolds:
    """What may be learnt from. A held-out sentence is left out wherever it stands, so that a
    repeated document, or training text that includes the gold, cannot hand it its own answer."""

    every: tuple[Fold, ...]
    held_out: frozenset[Fold] = frozenset()

    @property
    def folds(self) -> list[Fold]:
        return [fold for fold in self.every if fold not in self.held_out]

    def without(self, *folds: Fold) -> "TrainingFolds":
        return TrainingFolds(self.every, self.held_out.union(folds))

    def allows(self, keys: Keys) -> Mask:
        """Which sentences, given their keys."""
        return np.asarray(self._banned.find(keys) == len(self._banned))

    def pairs(self) -> Iterator[tuple[Sentence, Sentence]]:
        """The gold and the tagger's output."""
        for fold in self.folds:
            both = zip(sentences_of(fold.documents), fold.output.text.sentences, strict=True)
            yield from compress(both, self.allows(fold.keys))

    @cached_property
    def _banned(self) -> KeyIndex:
        return KeyIndex.of(
            np.concatenate([np.zeros(0, np.uint64), *(f.keys for f in self.held_out)])
        )
