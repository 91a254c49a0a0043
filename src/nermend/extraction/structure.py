"""A model of name structure: is this stretch a whole name, and of which type?

It only judges stretches that it is handed. It does not search text for names.
"""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.sparse import csr_array, vstack

from nermend.core import Sentence
from nermend.core.text import Tokens
from nermend.extraction.cues import CONTEXT, DOCUMENT, EDGE, FORM, cue_matrix
from nermend.extraction.extents import Extent, resized, to_suffixes
from nermend.extraction.parse import Parse
from nermend.extraction.stretches import Stretches
from nermend.learning.arrays import Floats, Mask
from nermend.learning.features import Vocabulary
from nermend.learning.maxent import Classifier, fit_classifier

VIEWS = {
    "sentence": (FORM, CONTEXT),
    "form": (FORM,),
    "context": (CONTEXT,),
    "document": (FORM, CONTEXT, DOCUMENT),
}
"""The type is judged from several sets of cues. One model of them all leans on the names that it
has memorised, and learns too little about context for the names that it has not."""

_VARIANCE = 1.0
_BATCH = 50_000
# The shares of lower-case near misses, and of ordinary words, that serve as counter-examples.
_NEAR_MISSES, _ORDINARY_WORDS = 0.5, 0.15


@dataclass(frozen=True, slots=True)
class StructureModel:
    vocabulary: Vocabulary
    is_name: Classifier
    types: Mapping[str, Classifier]
    """One classifier for each view."""

    def judge(self, stretches: Stretches) -> tuple[Floats, dict[str, Floats]]:
        """For each stretch: the log-odds of a name, and each view's log-probabilities."""
        matrix = cue_matrix(stretches, self.vocabulary)
        types = {view: model.log_probabilities(matrix) for view, model in self.types.items()}
        return self.is_name.log_odds(matrix)[:, 0], types


class StructureTrainer:
    """Reads labelled sentences once, and then fits a model on any subset of them."""

    def __init__(
        self,
        sentences: Iterable[tuple[Sentence, Parse]],
        labels: Sequence[str],
        listed: Mapping[Tokens, Iterable[Extent]],
        seed: int,
    ) -> None:
        """``listed`` has what a tagger took for names in some: the best counter-examples."""
        rng = random.Random(seed)
        number = {label: index for index, label in enumerate(labels)}
        origins: list[int] = []
        types: list[int] = []

        def examples() -> Iterator[tuple[Parse, int, int]]:
            for origin, (sentence, parse) in enumerate(sentences):
                names = {(span.start, span.end): number[span.label] for span in sentence.spans}
                misses = *_near_misses(sentence, rng), *to_suffixes(sentence, parse)
                for extent in sorted({*names, *misses, *listed.get(sentence.tokens, ())}):
                    origins.append(origin)
                    types.append(names.get(extent, -1))
                    yield parse, *extent

        vocabulary, parts, rest = Vocabulary(), [csr_array((0, 0))], examples()
        while batch := list(islice(rest, _BATCH)):
            parts.append(cue_matrix(Stretches(*zip(*batch, strict=True)), vocabulary, grow=True))
        for part in parts:
            part.resize(part.shape[0], len(vocabulary))
        self._matrix = vstack(parts, format="csr")
        self._matrix.sort_indices()
        self._cues = vocabulary.names
        self._kinds = np.array([name[0] for name in self._cues])
        self._origins = np.array(origins, dtype=np.intp)
        self._types = np.array(types)[:, None] == np.arange(len(labels))
        self._seed = seed

    def fit(self, included: Mask) -> StructureModel:
        """Fit on the sentences that ``included`` marks."""
        rows, is_name = included[self._origins], self._types.any(axis=1)
        names, types = self._matrix[rows & is_name], self._types[rows & is_name]
        wholeness = fit_classifier(
            self._matrix[rows],
            is_name[rows, None],
            variance=_VARIANCE,
            seed=self._seed,
            usable=np.isin(self._kinds, (FORM, CONTEXT, EDGE)),
            min_count=2,
        )
        views = {
            view: fit_classifier(
                names,
                types,
                variance=_VARIANCE,
                seed=self._seed,
                usable=np.isin(self._kinds, kinds),
            )
            for view, kinds in VIEWS.items()
        }
        used = np.unique(np.concatenate([m.columns for m in (wholeness, *views.values())]))

        def compact(model: Classifier) -> Classifier:
            return replace(model, columns=np.searchsorted(used, model.columns).astype(np.int32))

        return StructureModel(
            Vocabulary(self._cues[column] for column in used.tolist()),
            compact(wholeness),
            {view: compact(model) for view, model in views.items()},
        )


def _near_misses(sentence: Sentence, rng: random.Random) -> Iterator[Extent]:
    """Stretches that a tagger might take for names: real names resized, and ordinary words."""
    capital = [token[:1].isupper() for token in sentence.tokens]
    for start, end in resized(sentence):
        if (capital[start] and capital[end - 1]) or rng.random() < _NEAR_MISSES:
            yield start, end
    for start, name in enumerate(sentence.cover()):
        if name:
            continue
        if capital[start]:
            yield start, start + 1
            yield start, min(start + rng.randint(2, 3), len(capital))
        elif rng.random() < _ORDINARY_WORDS:
            yield start, min(start + rng.choice((1, 1, 2, 2, 3, 4)), len(capital))
