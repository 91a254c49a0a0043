"""The word lists of the name parser and the nominal tagger: head nouns, and small words."""

from nermend.languages import Language, read_table
from nermend.languages.roles import Role

DETERMINERS = ("definite", "indefinite", "possessive")
_FROM_CLASSES = ("speech_verb", "function_word", "number_word", "calendar", "nationality")
_FROM_HEADS = ("localiser", "modifier", "before_verb", "copula", *DETERMINERS)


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
