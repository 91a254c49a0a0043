"""Reading neighbouring sentences together, which gives each its context at no cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nermend.core import Document, Sentence
from nermend.core.text import Tokens, batches
from nermend.learning.arrays import Floats
from nermend.taggers.base import Advance, Answer, Tagger
from nermend.taggers.huggingface.tagger import ModelTagger

Passage = Sequence[Sentence]


def passages_of(documents: Iterable[Document], size: int) -> list[Passage]:
    """Each has at most ``size`` tokens, or one sentence. Empty sentences are left out."""
    filled = ([each for each in document.sentences if each.tokens] for document in documents)
    return [run for each in filled for run in batches(each, lambda s: len(s.tokens), size)]


def tokens_of(passage: Passage) -> Tokens:
    return tuple(token for sentence in passage for token in sentence.tokens)


def by_sentence(passages: Sequence[Passage], scores: Sequence[Floats]) -> list[Floats]:
    ends = (np.cumsum([len(sentence.tokens) for sentence in each])[:-1] for each in passages)
    return [part for whole, at in zip(scores, ends, strict=True) for part in np.split(whole, at)]


@dataclass(frozen=True)
class PassageTagger(Tagger):
    """Tags only the text that ``passages`` were cut from."""

    model: ModelTagger
    passages: Sequence[Passage]
    reads_alone = False

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        windows = self.model.splitter.windows(list(map(tokens_of, self.passages)))
        scores, tags = self.model.scores(
            windows, lambda done: advance(done * len(sentences) // len(windows))
        )
        return list(map(Answer.best_of, tags.candidates(by_sentence(self.passages, scores), n)))
