"""Training the transformer systems, on sentences or on single words."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from nermend.core import Progress
from nermend.core.text import Tokens
from nermend.formats.schemes import Scheme
from nermend.languages import Language
from nermend.learning.arrays import Floats
from nermend.taggers.augmenting import Augmenter
from nermend.taggers.base import HIDDEN
from nermend.taggers.epochs import Schedule, seeded, token_f1
from nermend.taggers.huggingface.system import Transformer
from nermend.taggers.huggingface.tuner import FEW_LABELS, Example, Settings, Tuner
from nermend.taggers.system import Kind, Lesson, Preset, Recipe, Summary


class _Plan(NamedTuple):
    settings: Settings
    english: str
    heaviest: int
    """How many occurrences of a lone word one example may stand for."""


_PLANS = {
    Preset.BEST: _Plan(
        Settings(
            Schedule(epochs=2, rate=8e-5, batch=768, decay=0.01, fewest_steps=200), Scheme.BIO
        ),
        "google-bert/bert-base-cased",
        heaviest=10,
    ),
    Preset.PAPER: _Plan(
        Settings(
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
_FEW_TOKENS = 15_000
_ENCODERS = {
    Language.CHINESE: "google-bert/bert-base-chinese",
    Language.OTHER: "google-bert/bert-base-multilingual-cased",
}


def fine_tune(kind: Kind, lesson: Lesson, recipe: Recipe, progress: Progress) -> Transformer:
    settings, english, heaviest = _PLANS[Preset(recipe.preset)]
    source = os.fspath(recipe.encoder or _ENCODERS.get(lesson.language, english))
    if by_word := kind is Kind.TRANSFORMER_WORD:
        settings = replace(settings, scheme=Scheme.IO)
    elif (
        recipe.preset == Preset.BEST and sum(len(s.tokens) for s in lesson.sentences) <= _FEW_TOKENS
    ):
        settings = FEW_LABELS
    shares = {"hide": recipe.hide, "swap": recipe.swap}
    alter = Augmenter(
        lesson.sentences, **shares, stand_in=lambda _: lambda _: HIDDEN, seed=recipe.seed
    )

    def altered(batch: list[Example]) -> list[Example]:
        sentences = [[alter(each.sentence)] for each in batch if each.sentence]
        return [*(each for each in batch if not each.sentence), *tuner.examples(sentences)]

    def judge() -> float:
        scores = (_word_scores if by_word else Tuner.scores)(tuner, [s.tokens for s in lesson.dev])
        return token_f1(lesson.dev, tuner.labelling.tag_set.candidates(scores, 1))

    with seeded(recipe.seed):
        tuner = Tuner(source, lesson.types, settings)
        history = tuner.train(
            _words(lesson, tuner, heaviest)
            if by_word
            else tuner.examples([[sentence] for sentence in lesson.sentences]),
            progress,
            gently=tuner.inherit(lesson.sentences),
            epochs=recipe.epochs,
            prepare=altered if recipe.hide or recipe.swap else list,
            judge=judge if lesson.dev else None,
        )
    summary = Summary(kind, lesson.language, lesson.types, history)
    return Transformer(summary, tuner.finished())


def _words(lesson: Lesson, tuner: Tuner, heaviest: int) -> list[Example]:
    """Each word weighs as much as all of its occurrences, in fewer examples."""
    labelling = tuner.labelling
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros((1, len(labelling.tag_set.tags))))
    for sentence in lesson.sentences:
        for word, tag in zip(sentence.tokens, labelling.path(sentence), strict=True):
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
