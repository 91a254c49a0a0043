"""A pretrained encoder, tuned on the gold. It never sees the tagger's tags, or it would copy them.

It is tuned once for each fold, and not for each set of folds. So its scores for a sentence never
come from that sentence's fold, but those that train a forecast's cascade may.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from scipy.special import logit

from nermend.core import Document, Progress, Sentence, sentences_of
from nermend.core.outputs import StrPath
from nermend.core.text import regrouped
from nermend.formats.schemes import Scheme
from nermend.languages import Language
from nermend.learning.arrays import Floats, ranges
from nermend.learning.crf import Posterior, posterior
from nermend.learning.features import Kind
from nermend.learning.store import Files
from nermend.repair.context import Context, Output
from nermend.repair.evidence.wordwise import Wordwise
from nermend.repair.folds import Fold, Training
from nermend.repair.table import Candidates
from nermend.taggers.systems import load_system
from nermend.taggers.tagset import Labelling

if TYPE_CHECKING:
    from nermend.taggers.huggingface.system import Transformer

_TRUST = 0.3


@dataclass(frozen=True, eq=False)
class Encoder(Wordwise):
    name, prefix, kind, manner = "encoder", "encoder", Kind.OPINION, "judged by the encoder"

    tagger: Transformer
    held_out: Mapping[Output, Floats] = field(default_factory=dict)
    """In fitting, the (words, tags) scores of each fold."""

    @classmethod
    def suits(cls, training: Training) -> bool:
        """Only ``tuned`` makes one."""
        return False

    @classmethod
    def tuned(
        cls,
        source: StrPath,
        training: Training,
        train: Sequence[Document],
        language: Language,
        seed: int,
        progress: Progress,
    ) -> Self:
        from nermend.taggers.huggingface.cross_tuning import cross_tune

        folds = training.every
        texts, types = [fold.documents for fold in folds], tuple(folds[0].labels)
        tagger, scores = cross_tune(
            os.fspath(source), texts, train, types, language, seed, progress
        )
        return cls(
            tagger, {x.output: np.concatenate(y) for x, y in zip(folds, scores, strict=True)}
        )

    def files(self) -> Files:
        return self.tagger.files()

    @classmethod
    def restore(cls, stored: Mapping[str, Any], folder: Path) -> Self:
        return cls(cast("Transformer", load_system(folder)))

    def offset(self, table: Candidates) -> Floats:
        """The built-in weights know no encoder, so this is its prior."""
        chances = self._chances(table.context, table.entities)[0]
        return np.asarray(_TRUST * logit(chances).clip(-5, 5))

    def scores(self, output: Output) -> Floats:
        from nermend.taggers.huggingface.passages import passages_of, tokens_of

        if output in self.held_out:
            return self.held_out[output]
        passages = passages_of(output.text.documents, self.tagger.passage)
        return np.concatenate(self.tagger.model_tagger.rough_scores([*map(tokens_of, passages)]))

    def read(self, context: Context) -> Posterior:
        from nermend.taggers.huggingface.labels import side_reader, side_sums

        text, reader = context.text, side_reader(_labelling(context.resources.labels))
        sums, (owners, steps) = np.zeros((text.size, reader.shape[1])), ranges(text.lengths)
        if len(owners):
            sums[text.starts[owners] + steps] = side_sums(self.scores(context.output), reader)
        return posterior(sums, text.starts, text.lengths)

    def alone(self, fold: Fold) -> tuple[Document, ...]:
        """Its own held-out tagging."""
        from nermend.taggers.huggingface.passages import by_sentence

        filled = [each for each in sentences_of(fold.documents) if each.tokens]
        scores = by_sentence([filled], [self.held_out[fold.output]])
        best = iter(_labelling(fold.labels).tag_set.candidates(scores, 1))
        tagged = (
            Sentence(each.tokens, next(best)[0].spans) if each.tokens else each
            for each in sentences_of(fold.documents)
        )
        return regrouped(tagged, fold.documents)

    def finished(self) -> Self:
        return replace(self, held_out={})


def _labelling(labels: Sequence[str]) -> Labelling:
    return Labelling(tuple(labels), Scheme.BIOES)
