"""Sorting entities by what makes them hard, after Fu, Liu and Neubig (2020).

An entity's slices follow from its own words, type and sentence, so gold and predicted entities are
sorted alike, and a correct one is in the same slices on both sides.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.documents import Tokens, pair_sentences
from nermend.core.phrases import SEEN_GROUPS, UNSEEN, PhraseMatcher, SeenEntities, count_labels
from nermend.scoring import Counts


class Axis(StrEnum):
    FAMILIARITY = "familiarity"
    ENTITY_LENGTH = "name_length"
    FREQUENCY = "frequency"
    CONSISTENCY = "consistency"
    SENTENCE_LENGTH = "sentence_length"
    CAPITALS = "capitals"


class Slice(NamedTuple):
    axis: Axis
    key: str


class _Bins:
    """Ranges of whole numbers, from where each begins."""

    def __init__(self, *starts: int) -> None:
        closed = (str(a) if b == a + 1 else f"{a}-{b - 1}" for a, b in pairwise(starts))
        self._starts, self.keys = starts, (*closed, f"{starts[-1]}+")

    def of(self, number: int) -> str:
        return self.keys[bisect_right(self._starts, number) - 1]


_ENTITY_LENGTHS, _SENTENCE_LENGTHS = _Bins(1, 2, 3, 4, 6), _Bins(1, 10, 20, 40, 80)
_FREQUENCIES = _Bins(0, 1, 2, 5, 20)
_MOSTLY = 0.8

SLICE_KEYS: Mapping[Axis, tuple[str, ...]] = {
    Axis.FAMILIARITY: SEEN_GROUPS,
    Axis.ENTITY_LENGTH: _ENTITY_LENGTHS.keys,
    Axis.FREQUENCY: _FREQUENCIES.keys,
    Axis.CONSISTENCY: ("one_label", "mostly_one", "mixed", UNSEEN),
    Axis.SENTENCE_LENGTH: _SENTENCE_LENGTHS.keys,
    Axis.CAPITALS: ("capitalised", "all_capitals", "headline", "lower_case", "no_case"),
}
_TITLES = {
    "seen_other_type": "seen as another type",
    "one_label": "always one label",
    "mostly_one": "mostly one label",
    "mixed": "mixed labels",
    "headline": "in an all-capital sentence",
    "no_case": "no cased letters",
}


class Slicer:
    """Frequency and consistency are judged by the training text or, without one, by the gold.

    Frequency is how often the string is an entity in training, or else how often it occurs in the
    text. Consistency is the share of the string's occurrences that have its commonest label, of
    which "no entity" is one.
    """

    def __init__(
        self,
        gold: Sequence[Document],
        predictions: Iterable[Sequence[Document]],
        train: Sequence[Document] | None = None,
    ) -> None:
        """``predictions`` are all the taggings of the gold's text whose entities will be sorted."""
        self._seen = None if train is None else SeenEntities(train)
        self._labels = count_labels(sentences_of(gold if train is None else train))
        if train is None:
            finder = PhraseMatcher(s for side in (gold, *predictions) for s in _list_strings(side))
            texts = (sentence.tokens for sentence in sentences_of(gold))
            self._frequency = Counter(each[a:b] for each in texts for a, b in finder.find(each))
        else:
            self._frequency = Counter(_list_strings(train))
        self._last: tuple[Tokens, bool] = (), False
        self._of_entity = cache(self._slice_entity)

    @property
    def is_trained(self) -> bool:
        return self._seen is not None

    @property
    def slices(self) -> list[Slice]:
        """Every slice that an entity could be in, in order. Familiarity takes training text."""
        axes = (axis for axis in Axis if self.is_trained or axis is not Axis.FAMILIARITY)
        return [Slice(axis, key) for axis in axes for key in SLICE_KEYS[axis]]

    def of(self, sentence: Sentence, span: Span) -> tuple[Slice, ...]:
        """A gold or predicted entity's slice on each axis."""
        tokens = sentence.tokens
        *own, capitals = self._of_entity(tokens[span.start : span.end], span.label)
        if capitals.key == "all_capitals":
            if self._last[0] is not tokens:  # a long sentence is looked at once
                self._last = tokens, _is_in_capitals(tokens)
            capitals = Slice(Axis.CAPITALS, "headline") if self._last[1] else capitals
        return *own, _sentence_slice(len(tokens)), capitals

    def _slice_entity(self, words: Tokens, label: str) -> tuple[Slice, ...]:
        known = self._seen
        keys = {
            Axis.FAMILIARITY: known and known.of(words, label),
            Axis.ENTITY_LENGTH: _ENTITY_LENGTHS.of(len(words)),
            Axis.FREQUENCY: _FREQUENCIES.of(max(self._frequency[words], not known)),
            Axis.CONSISTENCY: self._judge_consistency(words),
            Axis.CAPITALS: _classify_case("".join(words)),
        }
        return tuple(Slice(axis, key) for axis, key in keys.items() if key)

    def counts(
        self, gold: Sequence[Document], predicted: Sequence[Document]
    ) -> dict[Slice, Counts]:
        """The score in each slice that has an entity, in order. Each axis adds up to the whole."""
        wanted, given, correct = Counter[Slice](), Counter[Slice](), Counter[Slice]()
        for truth, guess in pair_sentences(gold, predicted):
            left, right = set(truth.names), set(guess.names)
            for span in left | right:
                slices = self.of(truth, span)
                wanted.update(slices * (span in left))
                given.update(slices * (span in right))
                correct.update(slices * (span in left and span in right))
        held = (each for each in self.slices if wanted[each] or given[each])
        return {each: Counts(wanted[each], given[each], correct[each]) for each in held}

    def _judge_consistency(self, words: Tokens) -> str:
        if not (labels := self._labels.get(words)):
            return UNSEEN if self.is_trained else "one_label"
        share = max(labels.values()) / sum(labels.values())
        return "one_label" if share == 1 else "mostly_one" if share >= _MOSTLY else "mixed"


def _classify_case(text: str) -> str:
    if text.lower() == text.upper():
        return "no_case"
    return "all_capitals" if text.isupper() else "lower_case" if text.islower() else "capitalised"


@cache
def _sentence_slice(length: int) -> Slice:
    return Slice(Axis.SENTENCE_LENGTH, _SENTENCE_LENGTHS.of(length))


def axis_title(axis: Axis, is_trained: bool) -> str:
    return {
        Axis.FAMILIARITY: "Seen in training",
        Axis.ENTITY_LENGTH: "Name length",
        Axis.FREQUENCY: "Frequency in training" if is_trained else "Frequency in this text",
        Axis.CONSISTENCY: f"Label consistency in {'training' if is_trained else 'the gold'}",
        Axis.SENTENCE_LENGTH: "Sentence length",
        Axis.CAPITALS: "Capitals",
    }[axis]


def slice_title(each: Slice) -> str:
    """What a row is called under its axis's title, such as ``mixed labels``."""
    key = each.key.replace("-", "–")
    if each.axis is Axis.FREQUENCY:
        return {"0": "never", "1": "once"}.get(key, f"{key} times")
    if each.axis in (Axis.ENTITY_LENGTH, Axis.SENTENCE_LENGTH):
        return f"{key} token{'s' * (key != '1')}"
    return _TITLES.get(key, key.replace("_", " "))


def _list_strings(documents: Iterable[Document]) -> Iterator[Tokens]:
    return (s.tokens[span.start : span.end] for s in sentences_of(documents) for span in s.names)


def _is_in_capitals(tokens: Tokens) -> bool:
    """All its letters are capitals, so they say nothing about where the entities are."""
    return all(map(str.isupper, filter(str.isalpha, "".join(tokens))))
