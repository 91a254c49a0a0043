"""What the HMM sees of a sentence: units, each a word and a shape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple
from unicodedata import normalize

from nermend.core.strings import StringFinder
from nermend.core.text import Tokens
from nermend.languages import HAN, Language, word_classes
from nermend.languages.shapes import sentence_case
from nermend.taggers.base import HIDDEN

_CHARACTER_CLASSES = (
    *("family_name", "given_name_character", "transliteration_character", "name_prefix"),
    *("country_abbreviation", "organisation_word", "place_word", "number_word", "function_word"),
)
_WORD_CLASSES = {
    "title": "title",
    "organisation_word": "organisation suffix",
    "place_word": "place suffix",
    **dict.fromkeys(("country", "region", "city"), "place"),
}
_DIGIT = re.compile(r"\d")
_BETWEEN_HAN = re.compile(f"(?<={HAN.pattern})(?={HAN.pattern})")


class Cut(StrEnum):
    """How tokens are cut into units."""

    NOWHERE = "nowhere"
    BETWEEN_HAN = "between-han"
    EVERYWHERE = "everywhere"


class Units(NamedTuple):
    words: list[str]
    shapes: list[str]
    owners: Sequence[int]
    """The token that each unit is part of."""


@dataclass(frozen=True)
class Reader:
    """Stored models hold shapes by name: never change what one means."""

    cut: Cut
    monocase: bool
    listed: dict[str, str]
    """The usable-character restrictions: the classes of characters and of short words."""

    @cached_property
    def _finder(self) -> StringFinder:
        return StringFinder(tuple(entry) for entry in self.listed if len(entry) > 1)

    def units(self, tokens: Tokens) -> Units:
        texts, owners = self._cut(tokens)
        if self.monocase:
            texts = [text.lower() for text in texts]
        words, shapes = map(list, zip(*map(_word_and_shape, texts), strict=True))
        if sentence_case(texts) == "upper":
            shapes = [f"{shape} in capitals" if shape[0] == "X" else shape for shape in shapes]
        elif shapes[0][0] == "X":
            shapes[0] += " first"
        if self.listed:
            self._mark_listed(words, shapes)
        return Units(words, shapes, owners)

    def _cut(self, tokens: Tokens) -> tuple[Sequence[str], Sequence[int]]:
        if self.cut is Cut.NOWHERE or max(map(len, tokens)) == 1:
            return tokens, range(len(tokens))
        split = list if self.cut is Cut.EVERYWHERE else _BETWEEN_HAN.split
        cut = ([token] if token == HIDDEN else split(token) or [""] for token in tokens)
        parts = [(part, at) for at, each in enumerate(cut) for part in each]
        return [part for part, _ in parts], [at for _, at in parts]

    def _mark_listed(self, words: Sequence[str], shapes: list[str]) -> None:
        for at, word in enumerate(words):
            if classes := self.listed.get(word[:1]):
                shapes[at] = classes
        free = 0
        for start, end in dict(self._finder.find(words)).items():  # the longest from each start
            if start >= free:
                name, free = self.listed["".join(words[start:end])], end
                inner = [f"{name} middle"] * (end - start - 2)
                shapes[start:end] = f"{name} start", *inner, f"{name} end"


def restrictions() -> dict[str, str]:
    listed = {}
    for entry, classes in word_classes(Language.CHINESE).items():
        if len(entry) == 1:
            listed[entry] = " ".join(name for name in classes if name in _CHARACTER_CLASSES)
        else:
            listed[entry] = next(filter(None, map(_WORD_CLASSES.get, classes)), "")
    return {entry: classes for entry, classes in listed.items() if classes}


@lru_cache(maxsize=2**17)
def _word_and_shape(text: str) -> tuple[str, str]:
    if text == HIDDEN:
        return text, "hidden"  # no model knows either, so they favour no state
    text = normalize("NFKC", text)
    return _DIGIT.sub("0", text.casefold()), _shape(text)


def _shape(text: str) -> str:
    """Nymble's word features, with short capitals and hyphens told apart."""
    first = text[:1]
    if HAN.match(first):
        return "han"
    if _DIGIT.search(text):
        if text.isdigit():
            return {2: "two digits", 4: "four digits"}.get(len(text), "digits")
        if any(map(str.isalpha, text)):
            return "digits and capitals" if first.isupper() else "digits and letters"
        return "digits and " + next((mark for mark in "-/,." if mark in text), "other")
    if text.isupper():
        return "X." if text[1:] == "." else "XXXX" if len(text) > 3 else "XX"
    if first.isupper() or first.islower():
        return ("Xx" if first.isupper() else "x") + "-" * ("-" in text)
    return "letters" if first.isalpha() else "other"
