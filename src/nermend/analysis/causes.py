"""Why names are missed or spurious, after Ji and Grishman's section 3.2."""

from collections.abc import Iterable, Set
from itertools import pairwise

from nermend.analysis.classes import Kind, Name
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.heads import heads
from nermend.extraction.names import name_parser
from nermend.extraction.word_lists import EntryFinder, joiner_of
from nermend.languages import Language
from nermend.languages.roles import Role

UNPLACED = "unplaced"
"""The cause of an entity that has no place in the text, and so no example."""
CAUSES = {
    UNPLACED: "given by a language model, but not in the text",
    "other_type": "a name of a kind outside the label set, such as a book or a building",
    "unseen_word": "has a word that the training text lacks",
    "nominal": "ends in a common noun, as a description does",
    "unexplained": "none of these",
}
EXPLAINED = Kind.MISSING, Kind.SPURIOUS


def by_cause(
    names: Iterable[Name], language: Language, seen: Set[str] | None
) -> dict[str, list[Name]]:
    """Each missing or spurious name under the first cause that fits. Training had ``seen``."""
    table = heads(language)
    parser, nouns = name_parser(language), EntryFinder(table, joiner_of(language))
    groups: dict[str, list[Name]] = {cause: [] for cause in CAUSES if cause != UNPLACED}
    for name in (name for name in names if name.kind in EXPLAINED):
        span, words = name.span, name.sentence.words(name.span)
        tokens, (_, head) = name.sentence.tokens, nouns.ending_at(folded(words), len(words))
        is_unseen = seen is not None and not seen >= set(words_in(words, language))
        # A surname such as Mills, or a place with a one-character suffix, is no description.
        is_proper = words == (head.title(),) != (head,) and span.start > 0
        is_proper |= len(head) == 1 and table[head] is not Role.ORGANISATION
        if not name.is_gold and parser.other_kind(tokens, span.start, span.end):
            cause = "other_type"
        elif is_unseen:
            cause = "unseen_word"
        else:
            cause = "nominal" if head and not is_proper else "unexplained"
        groups[cause].append(name)
    if seen is None:
        del groups["unseen_word"]
    return groups


def words_in(tokens: Tokens, language: Language) -> Iterable[str]:
    """Chinese marks no words, so pairs of characters stand in for them."""
    if language is Language.CHINESE:
        text = "".join(tokens)
        return (*text, *map("".join, pairwise(text)))
    return folded(tokens)
