"""Fitting the resources and the sources of evidence, with any folds held out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nermend.core import Document, Sentence
from nermend.core.text import token_count, without
from nermend.extraction.extents import Entities
from nermend.extraction.extractors import Annotations, train_extractors
from nermend.extraction.lexicon import build_lexicon
from nermend.extraction.span_model import SpanTrainer
from nermend.extraction.tokens import MARGIN, TokenTable
from nermend.languages import Language
from nermend.learning.arrays import Ints
from nermend.repair.context import Resources
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.auxiliary import LIST, MEMBER
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.nbest import NEAR, listed
from nermend.repair.folds import Fold, Training, sentence_keys
from nermend.repair.types import count_overlaps, learn_map

_AMPLE_TOKENS, _AMPLE_TIMES = 100_000, 3
"""Training text so long, and so many times the gold's length, stands in for every set of folds."""

_ENTITIES, _FLOORS = (500, 5000), (0.04, 0.015)
"""A span model with little to learn from rules out little. The sequence model then proposes."""

Fitted = tuple[Resources, tuple[Evidence, ...]]


class Learner:
    """Reads the labelled text once, and fits on each part of it once."""

    def __init__(
        self,
        training: Training,
        train: Sequence[Document],
        language: Language,
        annotations: Annotations,
        seed: int,
    ) -> None:
        self.given: Sequence[Evidence] = ()
        """Further sources, which hold out each fold by themselves."""
        folds, self._options = training.every, (language, annotations, seed)
        self._documents = [*(each for fold in folds for each in fold.documents), *train]
        self._labels = labels = tuple(folds[0].labels)
        self._text = text = TokenTable(self._documents, folds[0].output.text.lists)
        numbers = {label: number for number, label in enumerate(labels)}
        self._gold = Entities.of(text, (each.spans for each in text.sentences), numbers)
        self._keys, firsts = sentence_keys(text), dict[Sentence, int]()
        self._is_first = np.array(
            [firsts.setdefault(s, n) == n for n, s in enumerate(text.sentences)]
        )
        self._spans = SpanTrainer(text, self._gold, len(labels), _tagged(folds), seed)
        size = sum(map(token_count, train))
        self._is_ample = size >= max(_AMPLE_TOKENS, _AMPLE_TIMES * (text.lengths.sum() - size))
        self._sources = [source for source in SOURCES if source.suits(training)]
        said = {x.source for _, guess in training.pairs() for x in guess.opinions}
        self._others = sorted(source for source in said if source.startswith((MEMBER, LIST)))
        self._shared: dict[frozenset[Fold], Resources] = {}
        self._fitted: dict[frozenset[Fold], Fitted] = {}
        if self._is_ample:
            self._shared[frozenset(folds)] = self._resources(training.without(*folds))

    def fit(self, training: Training) -> Fitted:
        resources, sources = self._fit(training)
        return resources, (*sources, *self.given)

    def _fit(self, training: Training) -> Fitted:
        if training.held_out not in self._fitted:
            shared = (
                training.without(*training.every)
                if training.held_out and self._is_ample
                else training
            )
            if shared.held_out not in self._shared:
                self._shared[shared.held_out] = self._resources(shared)
            overlaps = count_overlaps(training.pairs(), self._others)
            types = {source: learn_map(each, self._labels) for source, each in overlaps.items()}
            resources = replace(self._shared[shared.held_out], types=types)
            sources = tuple(source.fit(training, resources) for source in self._sources)
            self._fitted[training.held_out] = resources, sources
        return self._fitted[training.held_out]

    def _resources(self, training: Training) -> Resources:
        (language, annotations, seed), text = self._options, self._text
        included = self._is_first & training.allows(self._keys)
        held_out = [
            each for fold in training.every if fold in training.held_out for each in fold.documents
        ]
        extractors = next((each.extractors for each in self._shared.values()), None)
        # Ample training text teaches the extractors all that they can learn from names alone.
        if not (extractors and self._is_ample and not any(annotations)):
            documents = without(self._documents, held_out)
            extractors = train_extractors(
                documents, language, annotations.without(held_out), seed=seed
            )
        return Resources(
            self._labels,
            {},
            text.lists,
            build_lexicon(text, self._gold, len(self._labels), included),
            self._spans.fit(included),
            extractors,
            float(
                np.interp(included[text.sentence_of[self._gold.starts]].sum(), _ENTITIES, _FLOORS)
            ),
        )


def _tagged(folds: Sequence[Fold]) -> tuple[Ints, Ints]:
    """What the tagger took, or nearly took, for entities, in the folds laid end to end."""
    found, first = [], 0
    for fold in folds:
        entities, _, standings, _ = fold.output.cached(listed)
        for each in (fold.output.entities, entities.take(standings[1] > -NEAR)):
            found.append(np.array(each[:2]) + first)
        first += fold.output.text.size - MARGIN
    starts, ends = np.concatenate(found, axis=1)
    return starts, ends
