"""Headlines in normal case, spelt as the rest of the text spells their words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from nermend.core import Document, Sentence, sentences_of
from nermend.core.text import Tokens
from nermend.extraction.lexicon import folded
from nermend.languages.shapes import is_headline

_TITLE_WORDS = 5
"""A shorter line of capitalised words, or one with figures, is a row of names and not a title."""


class Speller:
    def __init__(self, documents: Sequence[Document]) -> None:
        sentences = list(sentences_of(documents))
        prose = [s.tokens[1:] for s in sentences if any(map(str.islower, s.tokens))]
        self._words = _commonest((word,) for tokens in prose for word in tokens)
        names = (s.words(span) for s in sentences for span in s.spans if not _is_title(s.tokens))
        pairs = (pair for words in names for pair in pairwise(words))
        self._pairs = _commonest(pair for pair in pairs if not any(map(_is_shouted, pair)))

    def recased(self, sentence: Sentence) -> Tokens:
        """A word that the text never spells, or that is part of a longer name, keeps a capital."""
        tokens, cover = sentence.tokens, sentence.cover()
        if not is_headline(tokens):
            return tokens
        lower, is_title, words = folded(tokens), _is_title(tokens), list(tokens)
        for at, (word, name) in enumerate(zip(tokens, cover, strict=True)):
            if _is_shouted(word) or is_title:
                capital = word.title() if word.isupper() else word
                (words[at],) = self._words.get(lower[at : at + 1], (capital,))
                is_part = name and name.end - name.start > 1 and not is_title
                if words[at].islower() and (is_part or not at):
                    words[at] = capital
        for at, pair in enumerate(pairwise(lower)):
            if pair in self._pairs and words[at : at + 2] != list(tokens[at : at + 2]):
                words[at : at + 2] = self._pairs[pair]
        return tuple(words)


def _commonest(spellings: Iterable[Tokens]) -> dict[Tokens, Tokens]:
    return {folded(each): each for each, _ in reversed(Counter(spellings).most_common())}


def _is_shouted(word: str) -> bool:
    return word.isupper() and len(word) > 1


def _is_title(tokens: Tokens) -> bool:
    has_figures = any(word[:1].isdigit() for word in tokens)
    return is_headline(tokens) and not has_figures and sum(map(str.istitle, tokens)) >= _TITLE_WORDS
