"""The recipes for fine-tuning a transformer: as a tagger, and by folds as evidence for repair."""

import os
import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import ceil
from typing import NamedTuple

import numpy as np

from nermend.core import Document, Progress, sentences_of, silent
from nermend.core.arrays import Floats
from nermend.core.documents import HIDDEN, Tokens, drop_held_out
from nermend.formats.tags import Scheme
from nermend.languages import Language
from nermend.taggers.huggingface import Transformer, passages_of, tokens_of
from nermend.taggers.neural.epochs import Schedule, seeded, token_f1
from nermend.taggers.neural.tuner import FEW_LABELS, Example, Tuner, TuningSettings
from nermend.taggers.perturbations import Augmenter
from nermend.taggers.system import Kind, Preset, Recipe, Summary, TrainingData

_FEW_TOKENS = 15_000
"""On up to so many, only the top third of the layers is tuned."""
_ENCODERS = {
    Language.CHINESE: "google-bert/bert-base-chinese",
    Language.OTHER: "google-bert/bert-base-multilingual-cased",
}

_CROSS_TUNING = replace(FEW_LABELS, scheme=Scheme.BIOES)
"""On a text of any size, so each passage goes through the frozen layers once for all folds."""
_PASSAGE = 64
_MOST_OF_GOLD, _MOST_OF_TRAINING = 60_000, 500_000
"""The pieces that one tuning reads, over all its epochs."""
_STEP = "Tuning the encoder"


class _Plan(NamedTuple):
    settings: TuningSettings
    english: str
    heaviest: int
    """How many occurrences of a lone word one example may stand for."""


_PLANS = {
    Preset.BEST: _Plan(
        TuningSettings(
            Schedule(epochs=2, rate=8e-5, batch=768, decay=0.01, fewest_steps=200), Scheme.BIO
        ),
        "google-bert/bert-base-cased",
        heaviest=10,
    ),
    Preset.PAPER: _Plan(
        TuningSettings(
            Schedule(epochs=3, rate=5e-6, batch=192, decay=0.0),
            Scheme.IO,
            longest=128,
            tunes_pieces=True,
            scales_rate=False,
        ),
        "google-bert/bert-large-cased",
        heaviest=1,
    ),
}


def fine_tune(kind: Kind, data: TrainingData, recipe: Recipe, progress: Progress) -> Transformer:
    settings, english, heaviest = _PLANS[Preset(recipe.preset)]
    source = os.fspath(recipe.encoder or _ENCODERS.get(data.language, english))
    if by_word := kind is Kind.TRANSFORMER_WORD:
        settings = replace(settings, scheme=Scheme.IO)
    elif recipe.preset == Preset.BEST and sum(len(s.tokens) for s in data.sentences) <= _FEW_TOKENS:
        settings = FEW_LABELS
    shares = {"hide": recipe.hide, "swap": recipe.swap}
    alter = Augmenter(
        data.sentences, **shares, mask_for=lambda _: lambda _: HIDDEN, seed=recipe.seed
    )

    def altered(batch: list[Example]) -> list[Example]:
        sentences = [[alter(each.sentence)] for each in batch if each.sentence]
        return [*(each for each in batch if not each.sentence), *tuner.examples(sentences)]

    def judge() -> float:
        scores = (_word_scores if by_word else Tuner.scores)(tuner, [s.tokens for s in data.dev])
        return token_f1(data.dev, tuner.encoding.tag_set.candidates(scores, 1))

    with seeded(recipe.seed):
        tuner = Tuner(source, data.types, settings)
        history = tuner.train(
            _word_examples(data, tuner, heaviest)
            if by_word
            else tuner.examples([[sentence] for sentence in data.sentences]),
            progress,
            gently=tuner.inherit(data.sentences),
            epochs=recipe.epochs,
            prepare=altered if recipe.hide or recipe.swap else list,
            judge=judge if data.dev else None,
        )
    summary = Summary(kind, data.language, data.types, history)
    return Transformer(summary, tuner.finish())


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
    train = drop_held_out(train, gold)
    with seeded(seed):
        tuner = Tuner(source, types, _CROSS_TUNING)

        def course(documents: Sequence[Document], most: int) -> tuple[list[Example], int]:
            """The examples, a sample of them if they are too many, and their epochs."""
            passages = passages_of(documents, _PASSAGE)
            rng.shuffle(passages)
            sizes = [len(tokens_of(each)) for each in passages]
            examples = tuner.examples(passages[: _count_to_reach(most, sizes)])
            lengths = [len(each.window.pieces) for each in examples]
            if not lengths:
                return [], 0
            epochs = min(_CROSS_TUNING.schedule.epochs_for(lengths), round(most / sum(lengths)))
            return examples[: _count_to_reach(most, lengths)], max(1, epochs)

        texts = [train, *(drop_held_out(gold, fold) for fold in folds), gold]
        courses = [course(x, _MOST_OF_TRAINING if x is train else _MOST_OF_GOLD) for x in texts]
        done, total = 0, sum(epochs * _count_pieces(examples) for examples, epochs in courses)

        def counted(batch: list[Example]) -> list[Example]:
            nonlocal done
            progress(_STEP, done := done + _count_pieces(batch), total)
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
    return Transformer(summary, tuner.finish(), passage=_PASSAGE), held_out[1:-1]


def _count_to_reach(total: int, sizes: Sequence[int]) -> int:
    return 1 + bisect_left(list(accumulate(sizes)), total)


def _count_pieces(examples: Sequence[Example]) -> int:
    return sum(len(each.window.pieces) for each in examples)


def _word_examples(data: TrainingData, tuner: Tuner, heaviest: int) -> list[Example]:
    """Each word weighs as much as all of its occurrences, in fewer examples."""
    encoding = tuner.encoding
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros((1, len(encoding.tag_set.tags))))
    for sentence in data.sentences:
        for word, tag in zip(sentence.tokens, encoding.path(sentence), strict=True):
            counts[word][0, tag] += 1
    examples = []
    cut = tuner.splitter.windows([(word,) for word in counts])
    for targets, (window,) in zip(counts.values(), cut, strict=True):
        copies = ceil(targets.sum() / heaviest)
        examples += [Example(window, targets / copies)] * copies
    return examples


def _word_scores(tuner: Tuner, sentences: Sequence[Tokens]) -> list[Floats]:
    words = list({word: None for tokens in sentences for word in tokens})
    rows = dict(zip(words, tuner.scores([(word,) for word in words]), strict=True))
    return [np.concatenate([rows[word] for word in tokens]) for tokens in sentences]
