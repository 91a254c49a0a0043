"""Strings that a tagger treats in more than one way within a document."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nermend.analysis.classes import Example
from nermend.core import Sentence, Span
from nermend.core.display import text_of
from nermend.core.overlaps import overlapping
from nermend.core.strings import StringFinder, count_labels
from nermend.core.text import Tokens

UNTAGGED = "O"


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


def inconsistencies(
    document: int, first_index: int, pairs: Sequence[tuple[Sentence, Sentence]]
) -> Iterator[Inconsistency]:
    """Find strings tagged with two types, or tagged in one place and left out in another.

    A string that stands inside or across another predicted name is not a mention of its own.
    """
    ways = Counter([string for string, _ in count_labels([guess for _, guess in pairs])])
    finder = StringFinder([string for string, count in ways.items() if count > 1])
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
        given = Counter(_label(example.predicted, example) for example in examples)
        if len(given) > 1:
            wanted = Counter(_label(example.gold, example) for example in examples)
            yield Inconsistency(
                document,
                text_of(examples[0].sentence, examples[0].start, examples[0].end),
                dict(given.most_common()),
                dict(wanted.most_common()),
                tuple(examples),
            )


def _label(spans: Sequence[Span], place: Example) -> str:
    exact = (s.label for s in spans if (s.start, s.end) == (place.start, place.end))
    return next(exact, UNTAGGED)
