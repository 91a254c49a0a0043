"""What a tagging says about a stretch of text, however the text is cut into tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from nermend.core import Document, sentences_of
from nermend.explain.tokens import OUTSIDE
from nermend.scoring import Level
from nermend.scoring.recutting import characters


class Labelling:
    """Places count the characters of the whole text, less white space."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._sentences = list(sentences_of(documents))
        texts = [characters("".join(sentence.tokens)) for sentence in self._sentences]
        self.text, self._starts = "".join(texts), [0, *accumulate(map(len, texts))]

    def offsets(self, index: int) -> list[int]:
        """Where each token of a sentence starts, and where the last one ends."""
        sizes = (len(characters(token)) for token in self._sentences[index].tokens)
        return list(accumulate(sizes, initial=self._starts[index]))

    def label(self, start: int, end: int, level: Level, gold: str) -> str | None:
        """None for a name with other boundaries. Of several nested names, ``gold`` wins."""
        labels, is_touched = [], False
        for index in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)):
            sentence, offsets = self._sentences[index], self.offsets(index)
            for span in sentence.names if level is Level.NAME else sentence.spans:
                left, right = offsets[span.start], offsets[span.end]
                is_touched |= left < end and start < right
                is_inside = level is Level.TOKEN and left <= start and end <= right
                if is_inside or (left, right) == (start, end):
                    labels.append(span.label)
        if labels:
            return gold if gold in labels else labels[0]
        return None if is_touched else OUTSIDE
