"""Headlines in normal case, spelt as the rest of the text spells their words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from nermend.core import Document, Sentence, sentences_of
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.languages.shapes import is_headline, sentence_case

_TITLE_WORDS = 5
"""A shorter line of capitalised words, or one with figures, is a row of names and not a title."""


class Speller:
    def __init__(self, documents: Sequence[Document]) -> None:
        sentences = [s for s in sentences_of(documents) if not _is_title(s.tokens)]
        prose = [s.tokens[1:] for s in sentences if any(map(str.islower, s.tokens))]
        self._words = _commonest((word,) for tokens in prose for word in tokens)
        inside = (pair for s in sentences for span in s.spans for pair in pairwise(s.words(span)))
        in_names = [pair for pair in inside if not any(map(_is_shouted, pair))]
        wanted = set(map(folded, in_names))
        plain = (
            pair for tokens in prose for pair in pairwise(tokens) if all(map(str.islower, pair))
        )
        self._pairs = _commonest(chain(in_names, filter(wanted.__contains__, plain)))

    def recased(self, sentence: Sentence) -> Tokens:
        """A word that the text never spells, or that is part of a longer name, keeps a capital."""
        tokens = sentence.tokens
        if not is_headline(tokens):
            return tokens
        lower, is_title, words = folded(tokens), _is_title(tokens), list(tokens)
        is_whole = is_title or sentence_case(tokens) == "upper"
        for at, (word, name) in enumerate(zip(tokens, sentence.cover(), strict=True)):
            if is_whole or _is_shouted(word):
                capital = word.title() if word.isupper() else word
                (spelt,) = self._words.get(lower[at : at + 1], (capital,))
                is_part = name and name.end - name.start > 1 and not is_title
                words[at] = capital if is_part and spelt.islower() else spelt
        for at, pair in enumerate(pairwise(lower)):
            if pair in self._pairs and words[at : at + 2] != list(tokens[at : at + 2]):
                words[at : at + 2] = self._pairs[pair]
        return words[0][:1].upper() + words[0][1:], *words[1:]


def _commonest(spellings: Iterable[Tokens]) -> dict[Tokens, Tokens]:
    return {folded(each): each for each, _ in reversed(Counter(spellings).most_common())}


def _is_shouted(word: str) -> bool:
    return word.isupper() and len(word) > 1


def _is_title(tokens: Tokens) -> bool:
    if not is_headline(tokens):
        return False
    has_figures = any(word[:1].isdigit() for word in tokens)
    return not has_figures and sum(map(str.istitle, tokens)) >= _TITLE_WORDS
