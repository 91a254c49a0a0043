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
from nermend.core.arrays import Floats, ranges
from nermend.core.documents import regroup
from nermend.core.outputs import StrPath
from nermend.formats.tags import Scheme
from nermend.languages import Language
from nermend.learning.crf import Posterior, posterior
from nermend.learning.features import FeatureKind
from nermend.learning.storage import Files
from nermend.repair.context import CandidateTable, Context, TaggerOutput
from nermend.repair.evidence.base import TokenLevelEvidence
from nermend.repair.folds import Fold, TrainingFolds
from nermend.taggers.systems import load_system
from nermend.taggers.tagset import TagEncoding

if TYPE_CHECKING:
    from nermend.taggers.huggingface import Transformer

_TRUST = 0.3


@dataclass(frozen=True, eq=False)
class EncoderEvidence(TokenLevelEvidence):
    name, prefix, kind, manner = "encoder", "encoder", FeatureKind.OPINION, "judged by the encoder"

    tagger: Transformer
    held_out: Mapping[TaggerOutput, Floats] = field(default_factory=dict)
    """In fitting, the (words, tags) scores of each fold."""

    @classmethod
    def suits(cls, training: TrainingFolds) -> bool:
        """Only ``tune`` makes one."""
        return False

    @classmethod
    def tune(
        cls,
        source: StrPath,
        training: TrainingFolds,
        train: Sequence[Document],
        language: Language,
        seed: int,
        progress: Progress,
    ) -> Self:
        from nermend.taggers.neural.fine_tuning import cross_tune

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

    def offset(self, table: CandidateTable) -> Floats:
        """The built-in weights know no encoder, so this is its prior."""
        chances = self._chances(table.context, table.entities)[0]
        return np.asarray(_TRUST * logit(chances).clip(-5, 5))

    def scores(self, output: TaggerOutput) -> Floats:
        from nermend.taggers.huggingface import passages_of, tokens_of

        if output in self.held_out:
            return self.held_out[output]
        passages = passages_of(output.text.documents, self.tagger.passage)
        return np.concatenate(self.tagger.model_tagger.rough_scores([*map(tokens_of, passages)]))

    def read(self, context: Context) -> Posterior:
        from nermend.taggers.tagset import side_matrix, side_sums

        text, reader = context.text, side_matrix(_labelling(context.resources.labels))
        sums, (owners, steps) = np.zeros((text.size, reader.shape[1])), ranges(text.lengths)
        if len(owners):
            sums[text.starts[owners] + steps] = side_sums(self.scores(context.output), reader)
        return posterior(sums, text.starts, text.lengths)

    def alone(self, fold: Fold) -> tuple[Document, ...]:
        """Its own held-out tagging."""
        from nermend.taggers.huggingface import split_by_sentence

        filled = [each for each in sentences_of(fold.documents) if each.tokens]
        scores = split_by_sentence([filled], [self.held_out[fold.output]])
        best = iter(_labelling(fold.labels).tag_set.candidates(scores, 1))
        tagged = (
            Sentence(each.tokens, next(best)[0].spans) if each.tokens else each
            for each in sentences_of(fold.documents)
        )
        return regroup(tagged, fold.documents)

    def finished(self) -> Self:
        return replace(self, held_out={})


def _labelling(labels: Sequence[str]) -> TagEncoding:
    return TagEncoding(tuple(labels), Scheme.BIOES)
