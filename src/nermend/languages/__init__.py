"""What is particular to a language. A language with no word classes gets every other feature."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any

from nermend.core import Document, sentences_of
from nermend.languages.roles import Role

HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
DETERMINERS = ("definite", "indefinite", "possessive")
_FROM_CLASSES = ("speech_verb", "function_word", "number_word", "calendar", "nationality")
_FROM_HEADS = ("localiser", "modifier", "before_verb", "copula", *DETERMINERS)

WordClasses = dict[str, tuple[str, ...]]
"""The classes (title, place_word and so on) of each entry, under its ``entry_key``."""


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"
    OTHER = "other"


def is_mostly_han(text: str) -> bool:
    return 2 * len(HAN.findall(text)) > sum(map(str.isalpha, text))


def language_of(documents: Iterable[Document]) -> Language:
    """Chinese if most letters are Han characters, else English."""
    text = "".join(token for sentence in sentences_of(documents) for token in sentence.tokens)
    return Language.CHINESE if is_mostly_han(text) else Language.ENGLISH


def entry_key(tokens: Sequence[str]) -> str:
    """A phrase without its case, spaces and full stops, so that tokenisation does not matter."""
    return "".join(tokens).casefold().replace(".", "").replace(" ", "")


@cache
def read_table(language: Language, topic: str = "") -> dict[str, Any]:
    """The language's file on a topic, or with no topic its word classes. It is shared."""
    if language is Language.OTHER:
        return {}
    name = f"{language}-{topic}.toml" if topic else f"{language}.toml"
    return tomllib.loads(files(__name__).joinpath(name).read_text("utf-8"))


def word_classes(language: Language) -> WordClasses:
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for name, entries in read_table(language).items():
        for entry in entries.split(","):
            if key := entry_key(entry.split()):
                classes[key][name] = None
    return {key: tuple(names) for key, names in classes.items()}


def read_lists(language: Language, topic: str = "") -> dict[str, tuple[str, ...]]:
    """The entries of each list. Unlike the keys of ``word_classes``, they keep their spaces."""
    return {
        name: tuple(" ".join(entry.split()) for entry in entries.split(",") if entry.strip())
        for name, entries in read_table(language, topic).items()
    }


def joiner_of(language: Language) -> str:
    return "" if language is Language.CHINESE else " "


def head_nouns(language: Language) -> dict[str, Role]:
    """The role of each head, in lower case and with English plurals."""
    general, own = read_lists(language), read_lists(language, "heads")
    titles = general.get("title" if language is Language.CHINESE else "occupation", ())
    table = dict.fromkeys(titles, Role.PERSON)
    for role in Role:
        table.update(dict.fromkeys(own.get(role, ()), role))
    if language is Language.ENGLISH:
        table = {_plural(head): role for head, role in table.items()} | table
    return table | dict.fromkeys(own.get("plural_person", ()), Role.PERSON)


def small_words(language: Language) -> dict[str, str]:
    """One class for each word that marks the edge of a phrase or modifies its head."""
    general, own = read_lists(language), read_lists(language, "heads")
    found = {word: name for name in _FROM_CLASSES for word in general.get(name, ())}
    return found | {word: name for name in _FROM_HEADS for word in own.get(name, ())}


def _plural(noun: str) -> str:
    if noun.endswith("man"):
        return noun[:-3] + "men"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
