"""Readings of a transformer in which each word gets an input of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nermend.core import Document
from nermend.core.text import Tokens
from nermend.formats.schemes import OUTSIDE, Tag
from nermend.learning.arrays import Floats, numbered
from nermend.taggers.base import HIDDEN, Advance, Answer, Tagger, altered
from nermend.taggers.huggingface.pieces import Window
from nermend.taggers.huggingface.tagger import ModelTagger
from nermend.taggers.tagset import TagSet

Input = tuple[Tokens, int]
"""A sentence for the model, and the place whose scores are wanted."""
_CHUNK = 20_000


def alone(tokens: Tokens, at: int) -> Input:
    return (tokens[at],), 0


def masked(tokens: Tokens, at: int) -> Input:
    return altered(tokens, at, at + 1, (HIDDEN,))


@dataclass(frozen=True)
class WordwiseTagger(Tagger):
    """The tags are IO, so that no word's type depends on its neighbour's."""

    model: ModelTagger
    view: Callable[[Tokens, int], Input]
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        rows, inputs = numbered(
            self.view(tokens, at) for tokens in sentences for at in range(len(tokens))
        )
        scores: list[Floats] = []

        def report(done: int) -> None:
            advance(len(sentences) * (len(scores) + done) // len(inputs))

        for start in range(0, len(inputs), _CHUNK):
            scores += self._by_type.scores(self._windows(inputs[start : start + _CHUNK]), report)[0]
        by_word = iter(rows.tolist())
        by_sentence = [np.concatenate([scores[next(by_word)] for _ in each]) for each in sentences]
        return list(map(Answer.best_of, TagSet(self._by_type.tags).candidates(by_sentence, n)))

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return self.model.notes(documents)

    def _windows(self, inputs: Sequence[Input]) -> list[list[Window]]:
        cut = self.model.splitter.windows([tokens for tokens, _ in inputs])
        return [[_only(windows, at)] for windows, (_, at) in zip(cut, inputs, strict=True)]

    @cached_property
    def _by_type(self) -> ModelTagger:
        model, outputs = self.model, dict[Tag, list[int]]()
        for tag, columns in zip(model.tags, model.exact.columns, strict=True):
            outputs.setdefault(Tag("I", tag.label) if tag.label else OUTSIDE, []).extend(columns)
        merged = list(outputs.values())
        exact = replace(model.exact, columns=merged)
        quick = model.quick and replace(model.quick, columns=merged)
        return replace(model, tags=list(outputs), exact=exact, quick=quick)


def _only(windows: Sequence[Window], at: int) -> Window:
    """The window that labels a sentence's word, with that word alone to label."""
    window, own = [(window, own) for window in windows for own in range(len(window.firsts))][at]
    return Window(window.pieces, [window.firsts[own]], [window.ends[own]])
