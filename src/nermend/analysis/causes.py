"""Why names are missed or spurious, after Ji and Grishman's section 3.2."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from nermend.analysis.classes import Kind, Name
from nermend.core import Document, sentences_of
from nermend.core.text import Tokens
from nermend.extraction.heads import heads
from nermend.extraction.lexicon import folded
from nermend.extraction.names import name_parser
from nermend.extraction.word_lists import EntryFinder, joiner_of
from nermend.languages import Language

CAUSES = {
    "other_type": "a name of a kind outside the label set, such as a book or a building",
    "nominal": "ends in a common noun, so a name and a description are confused",
    "unseen_word": "has a word that the training text lacks",
    "unexplained": "none of these",
}
EXPLAINED = Kind.MISSING, Kind.SPURIOUS


def by_cause(
    names: Iterable[Name], language: Language, train: Sequence[Document] | None
) -> dict[str, list[Name]]:
    """Each missing or spurious name, under the first cause that fits."""
    parser, nouns = name_parser(language), EntryFinder(heads(language), joiner_of(language))
    seen = {word for s in sentences_of(train or ()) for word in _words(s.tokens, language)}
    groups: dict[str, list[Name]] = {cause: [] for cause in CAUSES}
    for name in (name for name in names if name.kind in EXPLAINED):
        span, words = name.span, name.sentence.words(name.span)
        if not name.is_gold and parser.other_kind(name.sentence.tokens, span.start, span.end):
            cause = "other_type"
        elif nouns.ending_at(folded(words), len(words))[1]:
            cause = "nominal"
        elif train is not None and not seen.issuperset(_words(words, language)):
            cause = "unseen_word"
        else:
            cause = "unexplained"
        groups[cause].append(name)
    if train is None:
        del groups["unseen_word"]
    return groups


def _words(tokens: Tokens, language: Language) -> Iterable[str]:
    """Chinese marks no words, so pairs of characters stand in for them."""
    if language is Language.CHINESE:
        text = "".join(tokens)
        return (*text, *map("".join, pairwise(text)))
    return folded(tokens)
