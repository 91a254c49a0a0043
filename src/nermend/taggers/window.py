"""The demo's tagger: it labels each word in turn, from its neighbours and the last tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nermend.core import Document, Sentence, sentences_of
from nermend.core.text import Tokens, regrouped
from nermend.formats.schemes import OUTSIDE, Scheme, Tag, chunks, to_tags
from nermend.languages.shapes import shape
from nermend.learning.features import Vocabulary
from nermend.learning.maxent import Classifier, fit_classifier


@dataclass(frozen=True, slots=True)
class WindowTagger:
    tags: Sequence[Tag]
    vocabulary: Vocabulary
    classifier: Classifier

    def tag(self, documents: Sequence[Document]) -> tuple[Document, ...]:
        """Tag the tokens of ``documents``; their names are ignored."""
        sentences = list(sentences_of(documents))
        matrix = self.vocabulary.indicators(row for s in sentences for row in _features(s.tokens))
        scores = iter(self.classifier.log_odds(matrix))
        histories = self.vocabulary.indicators([_after(tag)] for tag in self.tags)
        pull = self.classifier.log_odds(histories) - self.classifier.bias  # (last tag, next tag)
        tagged = []
        for sentence in sentences:
            path = [self.tags.index(OUTSIDE)]
            for _ in sentence.tokens:
                path.append(int((next(scores) + pull[path[-1]]).argmax()))
            found = chunks([self.tags[index] for index in path[1:]])
            tagged.append(Sentence(sentence.tokens, tuple(chunk.span for chunk in found)))
        return regrouped(tagged, documents)


def train_window_tagger(documents: Sequence[Document], *, seed: int = 0) -> WindowTagger:
    sentences = list(sentences_of(documents))
    paths = [to_tags(s.spans, len(s.tokens), Scheme.BIO) for s in sentences]
    wanted = [tag for path in paths for tag in path]
    number = {tag: index for index, tag in enumerate(sorted({OUTSIDE, *wanted}))}
    vocabulary = Vocabulary()
    rows = (
        [*row, _after(last)]
        for sentence, path in zip(sentences, paths, strict=True)
        for row, last in zip(_features(sentence.tokens), [OUTSIDE, *path], strict=False)
    )
    matrix = vocabulary.indicators(rows, grow=True)
    targets = np.array([number[tag] for tag in wanted])[:, None] == np.arange(len(number))
    classifier = fit_classifier(matrix, targets, variance=3.0, seed=seed)
    return WindowTagger(list(number), vocabulary, classifier)


def _after(tag: Tag) -> str:
    return f"last tag {tag.prefix} {tag.label}"


def _features(tokens: Tokens) -> Iterator[list[str]]:
    words = ("", "", *tokens, "", "")
    for at in range(2, len(tokens) + 2):
        word = words[at]
        yield [
            f"suffix {word[-3:]}",
            f"pair before {words[at - 1]} {word}",
            f"pair after {word} {words[at + 1]}",
            f"shapes {shape(words[at - 1])} {shape(word)}",
            *(f"word {step} {words[at + step].casefold()}" for step in range(-2, 3)),
            *(f"shape {step} {shape(words[at + step])}" for step in range(-1, 2)),
        ]
