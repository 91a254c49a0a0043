"""A model of an entity's structure: is this stretch a whole entity, and of which type?

It judges the stretches that it is handed, and never sees a tagger's opinion of them.
"""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from nermend.extraction.cues import CONTEXT, DOCUMENT, EDGE, FORM, SpanReader
from nermend.extraction.extents import Entities, distinct_extents, resized, to_suffixes
from nermend.extraction.tokens import CAPITAL, TokenTable
from nermend.learning.arrays import Floats, Ints, Mask
from nermend.learning.features import Matrix, Weights
from nermend.learning.maxent import fit_classifier

VIEWS = {
    "sentence": (FORM, CONTEXT),
    "form": (FORM,),
    "context": (CONTEXT,),
    "document": (FORM, CONTEXT, DOCUMENT),
}
"""The type is judged from several sets of features. One model of them all leans on the entities
that it has memorised, and learns too little about context for those that it has not."""
BATCH = 4_000

_VARIANCE = 1.0
# The shares of lower-case near misses, and of ordinary words, that serve as counter-examples.
_NEAR_MISSES, _ORDINARY_WORDS = 0.5, 0.15
_ORDINARY_LENGTHS = 1, 1, 2, 2, 3, 4
_MOST_MISSES, _MISSES_EACH = 60_000, 3
"""The counter-examples are sampled down to so many, or to so many for each entity."""


@dataclass(frozen=True)
class SpanModel:
    weights: Weights
    """The first column is for a whole entity. Then each view has one for each type."""
    bias: NDArray[np.float32]

    def __post_init__(self) -> None:
        if self.bias.shape != self.weights.values.shape[1:] or len(self.bias) % len(VIEWS) != 1:
            raise ValueError("the span model's weights do not fit its types")

    def log_odds(self, reader: SpanReader, starts: Ints, ends: Ints) -> NDArray[np.float32]:
        return np.asarray(reader.features(starts, ends).scores(self.weights)[0] + self.bias)


def type_chances(log_odds: NDArray[np.float32]) -> Floats:
    """(stretches, views, types): the log-probabilities that some rows of ``log_odds`` give."""
    shape = len(log_odds), len(VIEWS), log_odds.shape[1] // len(VIEWS)
    each = log_expit(log_odds[:, 1:].astype(float)).reshape(shape)
    return np.asarray(each - np.log(np.exp(each).sum(axis=2, keepdims=True)))


class SpanTrainer:
    """Reads labelled sentences once, and then fits a model on any of them."""

    def __init__(
        self, text: TokenTable, gold: Entities, width: int, tagged: tuple[Ints, Ints], seed: int
    ) -> None:
        """``tagged`` has what a tagger took for entities: the best counter-examples."""
        rng = np.random.default_rng(seed)
        starts, ends = distinct_extents(text, *_near_misses(text, gold, rng))
        share = min(1.0, max(_MOST_MISSES, _MISSES_EACH * len(gold.starts)) / max(1, len(starts)))
        kept = rng.random(len(starts)) < share
        parts = zip(gold[:2], tagged, (starts[kept], ends[kept]), strict=True)
        starts, ends = distinct_extents(text, *map(np.concatenate, parts))
        self._sentences, self._shift = text.sentence_of[starts], log(share)
        self._types = gold.label_of(gold.exactly(starts, ends))[:, None] == np.arange(width)
        reader, self._seed = SpanReader(text), seed
        self._matrix = Matrix.stacked(
            [
                reader.features(starts[at : at + BATCH], ends[at : at + BATCH]).matrix(by_part=True)
                for at in range(0, len(starts), BATCH)
            ]
        )

    def fit(self, included: Mask) -> SpanModel:
        """Fit on the sentences that ``included`` marks."""
        rows, is_entity = included[self._sentences], self._types.any(axis=1)
        types, width = self._types[rows & is_entity], self._types.shape[1]
        parts, bias = [], list[float]()
        for groups in (None, *VIEWS.values()):
            matrix = self._matrix.take(rows & is_entity if groups else rows)
            is_read = np.isin(matrix.kinds, groups or (FORM, CONTEXT, EDGE))
            matrix = matrix.keep(is_read & (matrix.counts() >= (1 if groups else 2)))
            targets = types if groups else is_entity[rows, None]
            weights, own = fit_classifier(
                matrix.values, targets, variance=_VARIANCE, seed=self._seed
            )
            parts.append((matrix.keys, len(bias), weights))
            bias += own.tolist()
        bias[0] += self._shift
        return SpanModel(Weights.of(parts, 1 + len(VIEWS) * width), np.array(bias, np.float32))


def _near_misses(text: TokenTable, gold: Entities, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Stretches that a tagger might take for entities: real ones resized, and ordinary words."""
    capital, here = text.has(CAPITAL), np.arange(text.size)
    starts, ends = resized(text, gold)
    kept = (capital[starts] & capital[ends - 1]) | (rng.random(len(starts)) < _NEAR_MISSES)
    low, high = text.limits
    free = (gold.cover(text.size) < 0) & (low <= here) & (here < high)
    capitals = np.flatnonzero(free & capital)
    ordinary = np.flatnonzero(free & ~capital & (rng.random(text.size) < _ORDINARY_WORDS))
    first = np.concatenate([capitals, capitals, ordinary])
    longer, plain = rng.integers(2, 4, len(capitals)), rng.choice(_ORDINARY_LENGTHS, len(ordinary))
    last = np.minimum(first + np.concatenate([np.ones_like(capitals), longer, plain]), high[first])
    parts = zip((starts[kept], ends[kept]), to_suffixes(text, gold), (first, last), strict=True)
    starts, ends = map(np.concatenate, parts)
    return starts, ends
