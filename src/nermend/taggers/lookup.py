"""The tagger that only remembers: each word gets the type that it had most often."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from nermend.core.arrays import Floats, Ints, number_values
from nermend.core.documents import HIDDEN, Tokens, compose
from nermend.core.progress import Advance
from nermend.formats.tags import Scheme
from nermend.languages.shapes import shape
from nermend.learning.storage import Arrays, Files
from nermend.taggers.base import Prediction
from nermend.taggers.system import STORE, Kind, Summary, System, TrainingData
from nermend.taggers.tagset import TagEncoding

_OUTSIDE_MARGIN = 1.1
"""How far ahead "no entity" is put, where it wins by rule and not by count."""


@dataclass(frozen=True)
class Lookup(System):
    """A tie or an unseen word is no entity. The counts, smoothed, rank the other candidates."""

    summary: Summary
    words: Sequence[str]
    counts: Ints
    """(words, IO tags), with "no entity" first."""
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        rows, words = number_values(word for tokens in sentences for word in tokens)
        scores = np.array([self._scores(word) for word in words])[rows]
        ends = np.cumsum([len(tokens) for tokens in sentences], dtype=int)
        tags = TagEncoding(self.types, Scheme.IO).tag_set
        found = tags.predict(np.split(scores, ends)[:-1], n)
        advance(len(sentences))
        return found

    def files(self) -> Files:
        return STORE.files(self.summary, self.words, {"counts": self.counts})

    def _scores(self, word: str) -> Floats:
        alike = self._by_shape.get(shape(word), 0) + np.ones(self.counts.shape[1])
        counts = self._by_word.get(word, 0) + np.zeros_like(alike)
        weights = counts + alike / alike.sum()  # under 1, so it overturns no count
        if (counts == counts.max()).sum() > 1:
            weights[0] = max(weights[0], _OUTSIDE_MARGIN * weights[1:].max())
        return np.asarray(np.log(weights))

    @cached_property
    def _by_word(self) -> dict[str, Ints]:
        return dict(zip(self.words, self.counts, strict=True))

    @cached_property
    def _by_shape(self) -> dict[str, Ints]:
        """The tags of words seen once, which are the most like unseen ones."""
        totals: dict[str, Ints] = defaultdict(lambda: np.zeros(self.counts.shape[1], dtype=np.intp))
        for row in np.flatnonzero(self.counts.sum(axis=1) == 1).tolist():
            totals[shape(self.words[row])] += self.counts[row]
        return totals


def train_lookup(data: TrainingData) -> Lookup:
    encoding = TagEncoding(data.types, Scheme.IO)
    rows, words = number_values(word for sentence in data.sentences for word in sentence.tokens)
    counts = np.zeros((len(words), len(encoding.tag_set.tags)), dtype=np.intp)
    np.add.at(counts, (rows, np.concatenate([encoding.path(s) for s in data.sentences])), 1)
    return Lookup(Summary(Kind.LOOKUP, data.language, data.types), words, counts)


def unpack_lookup(summary: Summary, text: bytes, arrays: Arrays) -> Lookup:
    words, counts = msgspec.json.decode(text, type=list[str]), arrays["counts"]
    if counts.shape != (len(words), len(summary.types) + 1) or (counts < 0).any():
        raise ValueError("its counts do not fit its words")
    rows, distinct = number_values(map(compose, words))  # a stored word may be decomposed
    totals = np.zeros((len(distinct), counts.shape[1]), dtype=np.intp)
    np.add.at(totals, rows, counts)
    return Lookup(summary, distinct, totals)
