"""Why a tagger errs: the cause of each missing or spurious entity, and inconsistent tagging."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from nermend.analysis.error_table import UNTAGGED, ErrorClass, ErrorRow, Example
from nermend.core import Sentence, Span
from nermend.core.display import text_of
from nermend.core.documents import Tokens, overlapping
from nermend.core.phrases import PhraseMatcher, count_labels, fold_case
from nermend.extraction.name_parser import name_parser
from nermend.languages import Language, head_nouns, joiner_of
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
_EXPLAINED = ErrorClass.MISSING, ErrorClass.SPURIOUS


def group_by_cause(
    rows: Iterable[ErrorRow], language: Language, seen: Set[str] | None
) -> dict[str, list[ErrorRow]]:
    """Each missing or spurious entity under the first cause that fits.

    The causes follow Ji and Grishman's section 3.2. ``seen`` is the training text's vocabulary.
    """
    table = head_nouns(language)
    parser, nouns = name_parser(language), PhraseMatcher(table, joiner_of(language))
    groups: dict[str, list[ErrorRow]] = {cause: [] for cause in CAUSES if cause != UNPLACED}
    for row in (row for row in rows if row.kind in _EXPLAINED):
        span, words = row.span, row.sentence.words(row.span)
        tokens, lower, end = row.sentence.tokens, fold_case(words), len(words)
        head = joiner_of(language).join(lower[nouns.find_by_end(lower).get(end, end) :])
        is_unseen = seen is not None and not seen >= set(vocabulary_of(words, language))
        # A surname such as Mills, or a place with a one-character suffix, is no description.
        is_proper = words == (head.title(),) != (head,) and span.start > 0
        is_proper |= len(head) == 1 and table[head] is not Role.ORGANISATION
        if not row.is_gold and parser.other_kind(tokens, span.start, span.end):
            cause = "other_type"
        elif is_unseen:
            cause = "unseen_word"
        else:
            cause = "nominal" if head and not is_proper else "unexplained"
        groups[cause].append(row)
    if seen is None:
        del groups["unseen_word"]
    return groups


def vocabulary_of(tokens: Tokens, language: Language) -> Iterable[str]:
    """Chinese marks no words, so pairs of characters stand in for them."""
    if language is Language.CHINESE:
        text = "".join(tokens)
        return (*text, *map("".join, pairwise(text)))
    return fold_case(tokens)


@dataclass(frozen=True, slots=True)
class Inconsistency:
    """One string in one document, and how often each side gave it each type."""

    document: int
    text: str
    predicted: Mapping[str, int]
    gold: Mapping[str, int]
    examples: tuple[Example, ...]

    @property
    def errors(self) -> int:
        return sum(example.gold != example.predicted for example in self.examples)


def find_inconsistencies(
    document: int, first_index: int, pairs: Sequence[tuple[Sentence, Sentence]]
) -> Iterator[Inconsistency]:
    """Find strings tagged with two types, or tagged in one place and left out in another.

    A string that stands inside or across another predicted entity is not a mention of its own.
    """
    labels = count_labels([guess for _, guess in pairs])
    finder = PhraseMatcher([string for string, counts in labels.items() if len(counts) > 1])
    places: dict[Tokens, list[Example]] = defaultdict(list)
    for index, (truth, guess) in enumerate(pairs, start=first_index):
        if not (finder.may_find(truth.tokens) and (found := list(finder.find(truth.tokens)))):
            continue
        gold_cover, cover = truth.cover(), guess.cover()
        for start, end in found:
            predicted = overlapping(cover, start, end)
            if not predicted or (predicted[0].start, predicted[0].end) == (start, end):
                gold = overlapping(gold_cover, start, end)
                example = Example(index, truth, start, end, gold, predicted)
                places[truth.tokens[start:end]].append(example)
    for examples in places.values():
        given = Counter(_find_exact_label(example.predicted, example) for example in examples)
        if len(given) > 1:
            wanted = Counter(_find_exact_label(example.gold, example) for example in examples)
            yield Inconsistency(
                document,
                text_of(examples[0].sentence, examples[0].start, examples[0].end),
                dict(given.most_common()),
                dict(wanted.most_common()),
                tuple(examples),
            )


def _find_exact_label(spans: Sequence[Span], place: Example) -> str:
    exact = (s.label for s in spans if (s.start, s.end) == (place.start, place.end))
    return next(exact, UNTAGGED)
