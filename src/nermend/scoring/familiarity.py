"""Whether a name was seen in a tagger's training text."""

from collections import defaultdict
from collections.abc import Iterable

from nermend.core import Document, Sentence, sentences_of
from nermend.core.text import Tokens

SEEN, OTHER_TYPE, UNSEEN = FAMILIARITIES = "seen", "seen_other_type", "unseen"


class Familiarity:
    def __init__(self, train: Iterable[Document], *, by_token: bool = False) -> None:
        """With ``by_token``, each word of a name counts as a name.

        A name is the same however it was cut into tokens.
        """
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._by_token = by_token
        for sentence in sentences_of(train):
            self.add(sentence)

    def add(self, sentence: Sentence) -> None:
        for span in sentence.names:
            words = sentence.words(span)
            for name in zip(words) if self._by_token else [words]:
                self._labels["".join(name)].add(span.label)

    def is_new(self, words: Tokens) -> bool:
        return "".join(words) not in self._labels

    def of(self, words: Tokens, label: str) -> str:
        return (
            UNSEEN
            if self.is_new(words)
            else SEEN
            if label in self._labels["".join(words)]
            else OTHER_TYPE
        )
