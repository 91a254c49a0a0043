"""Tuning an encoder on labelled text, with its scores for that text from folds that lack it."""

import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from nermend.core import Document, Progress, sentences_of, silent
from nermend.core.text import without
from nermend.formats.schemes import Scheme
from nermend.languages import Language
from nermend.learning.arrays import Floats
from nermend.taggers.epochs import seeded
from nermend.taggers.huggingface.passages import passages_of, tokens_of
from nermend.taggers.huggingface.system import Transformer
from nermend.taggers.huggingface.tuner import FEW_LABELS, Example, Tuner
from nermend.taggers.system import Kind, Summary

_SETTINGS = replace(FEW_LABELS, scheme=Scheme.BIOES)
_PASSAGE = 64
_MOST_OF_GOLD, _MOST_OF_TRAINING = 60_000, 500_000
"""The pieces that one tuning reads, over all its epochs."""
_STEP = "Tuning the encoder"


def cross_tune(
    source: str,
    folds: Sequence[Sequence[Document]],
    train: Sequence[Document],
    types: tuple[str, ...],
    language: Language,
    seed: int,
    progress: Progress,
) -> tuple[Transformer, list[list[Floats]]]:
    """A tagger tuned on everything, and the held-out scores of each fold's passages.

    ``train`` is learnt first, and once. A held-out sentence is left out wherever it stands.
    """
    gold, rng = [document for fold in folds for document in fold], random.Random(seed)
    train = without(train, gold)
    with seeded(seed):
        tuner = Tuner(source, types, _SETTINGS)

        def course(documents: Sequence[Document], most: int) -> tuple[list[Example], int]:
            """The examples, a sample of them if they are too many, and their epochs."""
            passages = passages_of(documents, _PASSAGE)
            rng.shuffle(passages)
            sizes = [len(tokens_of(each)) for each in passages]
            examples = tuner.examples(passages[: _count_to_reach(most, sizes)])
            lengths = [len(each.window.pieces) for each in examples]
            if not lengths:
                return [], 0
            epochs = min(_SETTINGS.schedule.epochs_for(lengths), round(most / sum(lengths)))
            return examples[: _count_to_reach(most, lengths)], max(1, epochs)

        texts = [train, *(without(gold, fold) for fold in folds), gold]
        courses = [course(x, _MOST_OF_TRAINING if x is train else _MOST_OF_GOLD) for x in texts]
        done, total = 0, sum(epochs * _pieces(examples) for examples, epochs in courses)

        def counted(batch: list[Example]) -> list[Example]:
            nonlocal done
            progress(_STEP, done := done + _pieces(batch), total)
            return batch

        restore, held_out, is_warm = tuner.checkpoint(), [], False
        for text, (examples, epochs), fold in zip(texts, courses, [(), *folds, ()], strict=True):
            restore()
            if examples:
                gently = is_warm or tuner.inherit(list(sentences_of(text)))
                tuner.train(examples, silent, epochs=epochs, prepare=counted, gently=gently)
                if text is train:
                    tuner.frozen.forget()
                    restore, is_warm = tuner.checkpoint(), True
            held_out.append(tuner.scores(list(map(tokens_of, passages_of(fold, _PASSAGE)))))
    summary = Summary(Kind.TRANSFORMER, language, types)
    return Transformer(summary, tuner.finished(), passage=_PASSAGE), held_out[1:-1]


def _count_to_reach(total: int, sizes: Sequence[int]) -> int:
    return 1 + bisect_left(list(accumulate(sizes)), total)


def _pieces(examples: Sequence[Example]) -> int:
    return sum(len(each.window.pieces) for each in examples)
