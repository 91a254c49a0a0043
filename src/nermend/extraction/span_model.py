"""A span classifier and its features: is this stretch a whole entity, and of which type?

It judges the stretches that it is handed, and never sees a tagger's opinion of them. Stored models
hold the features by their names: add new ones freely, but never change what one means.
"""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from nermend.core.arrays import Floats, Ints, Keys, Mask, is_first, pad_rows, ranges
from nermend.extraction.token_table import (
    CAPITAL,
    ENDING,
    GRAMS,
    LETTERS,
    MARGIN,
    PREFIXES,
    STEM,
    SUFFIXES,
    EntityColumns,
    TokenTable,
    distinct_extents,
    extend_to_suffixes,
    vary_boundaries,
)
from nermend.learning.features import (
    NUMBERS,
    Features,
    KeyIndex,
    Matrix,
    Runs,
    Weights,
    powers,
    scoped,
)
from nermend.learning.maxent import fit_classifier

FORM, CONTEXT, _EDGE, DOCUMENT = range(4)
"""What a group of features reads: the stretch, its sentence, where the two meet, or the rest of its
document. Their names start with f, c, e and d."""
_LONGEST_READ = 16
_LONGEST_FORM, _LONGEST_OUTLINE, _MOST_NEIGHBOURS = 5, 11, 6
_PLACES = "before2", "before", "first", "last", "after", "after2"
_SHAPES = [f"{place}_shape" for place in _PLACES]
_POWERS = powers(_LONGEST_OUTLINE)
_AROUND = np.array([[-2], [-1], [0], [-1], [0], [1]])

VIEWS = {
    "sentence": (FORM, CONTEXT),
    "form": (FORM,),
    "context": (CONTEXT,),
    "document": (FORM, CONTEXT, DOCUMENT),
}
"""The type is judged from several sets of features. One model of them all leans on the entities
that it has memorised, and learns too little about context for those that it has not."""
BATCH = 4_000
_VARIANCE = 1.0
# The shares of lower-case near misses, and of ordinary words, that serve as counter-examples.
_NEAR_MISSES, _ORDINARY_WORDS = 0.5, 0.15
_ORDINARY_LENGTHS = 1, 1, 2, 2, 3, 4
_MOST_MISSES, _MISSES_EACH = 60_000, 3
"""The counter-examples are sampled down to so many, or to so many for each entity."""


class SpanFeatures:
    def __init__(self, text: TokenTable) -> None:
        self._text = text

    def features(self, starts: Ints, ends: Ints) -> Features:
        """Each group is a part of them."""
        text, lengths = self._text, ends - starts
        places = np.array([starts, ends]).repeat(3, 0) + _AROUND
        fields = dict(zip(_PLACES, text.lower[places], strict=True))
        fields |= zip(_SHAPES, text.shapes[places], strict=True)
        fields |= {"case": text.cases[starts], "size": NUMBERS[np.minimum(lengths, 2)]}
        fields |= {"length": NUMBERS[np.minimum(lengths, 4)]}
        features, offsets = Features(len(starts), fields), starts - text.limits[0, starts]
        self._form(features, starts, ends, offsets, fields["case"])
        features.part = CONTEXT
        self._context(features, places, offsets)
        features.part = _EDGE
        features.add(
            "e.left {before_shape} {first_shape} {case} {second}"
            "|e.right {last_shape} {after_shape} {case}"
            "|e.left-word {before} {first_shape}|e.right-word {last_shape} {after}"
            "|e.left-words {before} {first}|e.right-words {last} {after}",
            second=offsets == 1,
        )
        features.part = DOCUMENT
        groups, (before, after) = self._neighbours
        features.add("d.before {word}", word=before[groups[starts]])
        features.add("d.after {word}", word=after[groups[ends - 1]])
        return features

    def _form(
        self, features: Features, starts: Ints, ends: Ints, offsets: Ints, cases: Keys
    ) -> None:
        text, lengths, last = self._text, ends - starts, ends - 1
        (opens, closes), lists = text.classes, text.lists
        read, shown = np.minimum(lengths, _LONGEST_READ), np.minimum(lengths, _LONGEST_FORM)
        features.add(
            "f.name {string}|f.form {form}|f.length {words}|f.first {first}|f.last {last}"
            "|f.first-shape {first_shape} {size} {case} {opening}"
            "|f.last-shape {last_shape} {size} {case}",
            string=text.strings(starts, starts + read),
            form=self._shapes(starts, starts + shown) + _POWERS[shown] * cases,
            words=np.minimum(lengths, 8),
            opening=offsets == 0,
        )
        listed = lists.plain[text.entries(starts, starts + read)]
        features.add("f.is {list} {initial}", list=listed, initial=text.initials[starts])
        features.add("f.opens {list} {length}", list=opens[starts])
        features.add("f.closes {list} {size}", list=closes[last])

        head, tail = text.affixes(starts), text.affixes(last)
        features.add("f.prefix {part}", part=head[:, PREFIXES])
        features.add("f.suffix {part} {size}", part=tail[:, SUFFIXES])
        if len(rows := np.flatnonzero(tail[:, STEM])):
            features.add("f.ending {part}", rows=rows, part=tail[rows, ENDING])
            features.add(
                "f.stem {list}", rows=rows, list=lists.plain[lists.entries.find(tail[rows, STEM])]
            )
        rows = np.flatnonzero(lengths == 1)
        features.add("f.letters {count} {first_shape}", rows=rows, count=head[rows, LETTERS])
        features.add("f.gram {part}", rows=rows, part=head[rows, GRAMS])
        rows = np.flatnonzero(lengths > 1)
        features.add(
            "f.first-of {first} {length}|f.first2 {first} {second}|f.last2 {previous} {last}",
            rows=rows,
            second=text.lower[starts[rows] + 1],
            previous=text.lower[last[rows] - 1],
        )

        rows, steps = ranges(read)
        at = starts[rows] + steps
        features.add("f.word {word}", rows=rows, word=text.lower[at])
        features.add("f.has {list}", rows=rows, list=opens[at])
        inner = (steps > 0) & (at < last[rows])
        rows, at = rows[inner], at[inner]
        features.add(
            "f.inner {word}|f.inner-shape {shape}",
            rows=rows,
            word=text.lower[at],
            shape=text.shapes[at],
        )

    def _context(self, features: Features, places: Ints, offsets: Ints) -> None:
        text, (before2, before, first, last, after, after2) = self._text, places
        (opens, closes), initials = text.classes, text.initials
        features.add(
            "c.before {before}|c.second-before {before2}|c.before2 {before2} {before}"
            "|c.after {after}|c.second-after {after2}|c.after2 {after} {after2}"
            "|c.around {before} {after}"
        )
        features.add(
            "c.shapes-before {before2_shape} {before_shape} {case}"
            "|c.shapes-after {after_shape} {after2_shape} {case}"
            "|c.shapes-around {before_shape} {after_shape} {single}",
            single=first == last,
        )
        features.add("c.follows {list} {initial}", list=closes[before], initial=initials[before])
        features.add("c.precedes {list} {initial}", list=opens[after], initial=initials[after])
        features.add("c.follows2 {list} {before}", list=closes[before2])
        features.add("c.precedes2 {after} {list}", list=opens[after2])

        # The shape of a short sentence, such as a row of a table, and the place in it.
        low, high = text.limits[:, first]
        if len(rows := np.flatnonzero(high - low <= _LONGEST_OUTLINE)):
            place = _POWERS[(high - low)[rows]] * NUMBERS[offsets[rows] + MARGIN]
            features.add(
                "c.outline {outline}",
                rows=rows,
                outline=self._initials(low[rows], high[rows]) + place,
            )
        features.add("c.topic {word}", word=self._topics[text.sentence_of[first]])

    @cached_property
    def _shapes(self) -> Runs:
        return Runs(self._text.shapes)

    @cached_property
    def _initials(self) -> Runs:
        return Runs(self._text.initials)

    @cached_property
    def _topics(self) -> Keys:
        """For each sentence, its document's first two words, which often name its topic."""
        text, steps = self._text, np.arange(2)
        firsts = text.document_of.searchsorted(text.document_of)
        return np.asarray(
            text.lower[text.starts[firsts, None] + steps] * (steps < text.lengths[firsts, None])
        )

    @cached_property
    def _neighbours(self) -> tuple[Ints, Keys]:
        """The words and word classes that stand beside a capitalised word anywhere in its document.

        They are (before and after, groups, neighbours), with the group of each position.
        """
        text = self._text
        words = scoped(text.lower, text.document_of[text.sentence_of])
        at = np.flatnonzero(text.flags & CAPITAL)
        at = at[words[at].argsort(kind="stable")]
        index = KeyIndex(words[at][is_first(words[at])])
        groups, size = index.find(words), len(index) + 1
        owners = np.concatenate([groups[at], groups[at] + size])
        beside = np.concatenate([at - 1, at + 1])
        classes = text.lists.bracketed[text.entries(beside, beside + 1)]
        items = np.concatenate([text.lower[beside, None], classes], axis=1)
        rows, columns = items.nonzero()
        owners, keys = owners[rows], items[rows, columns]
        pairs = scoped(keys, owners)
        order = pairs.argsort(kind="stable")
        firsts = np.sort(order[is_first(pairs[order])])
        table = pad_rows(owners[firsts], keys[firsts], 2 * size, _MOST_NEIGHBOURS)
        return groups, table.reshape(2, size, -1)


@dataclass(frozen=True)
class SpanModel:
    weights: Weights
    """The first column is for a whole entity. Then each view has one for each type."""
    bias: NDArray[np.float32]

    def __post_init__(self) -> None:
        if self.bias.shape != self.weights.values.shape[1:] or len(self.bias) % len(VIEWS) != 1:
            raise ValueError("the span model's weights do not fit its types")

    def log_odds(self, builder: SpanFeatures, starts: Ints, ends: Ints) -> NDArray[np.float32]:
        return np.asarray(builder.features(starts, ends).scores(self.weights)[0] + self.bias)


def type_chances(log_odds: NDArray[np.float32]) -> Floats:
    """(stretches, views, types): the log-probabilities that some rows of ``log_odds`` give."""
    shape = len(log_odds), len(VIEWS), log_odds.shape[1] // len(VIEWS)
    each = log_expit(log_odds[:, 1:].astype(float)).reshape(shape)
    return np.asarray(each - np.log(np.exp(each).sum(axis=2, keepdims=True)))


class SpanTrainer:
    """Reads labelled sentences once, and then fits a model on any of them."""

    def __init__(
        self,
        text: TokenTable,
        gold: EntityColumns,
        width: int,
        tagged: tuple[Ints, Ints],
        seed: int,
    ) -> None:
        """``tagged`` has what a tagger took for entities: the best counter-examples."""
        rng = np.random.default_rng(seed)
        starts, ends = distinct_extents(text, *_near_misses(text, gold, rng))
        share = min(1.0, max(_MOST_MISSES, _MISSES_EACH * len(gold.starts)) / max(1, len(starts)))
        kept = rng.random(len(starts)) < share
        parts = zip(gold[:2], tagged, (starts[kept], ends[kept]), strict=True)
        starts, ends = distinct_extents(text, *map(np.concatenate, parts))
        self._sentences, self._shift = text.sentence_of[starts], log(share)
        self._types = gold.label_of(gold.exactly(starts, ends))[:, None] == np.arange(width)
        builder, self._seed = SpanFeatures(text), seed
        self._matrix = Matrix.stacked(
            [
                builder.features(starts[at : at + BATCH], ends[at : at + BATCH]).matrix(
                    by_part=True
                )
                for at in range(0, len(starts), BATCH)
            ]
        )

    def fit(self, included: Mask) -> SpanModel:
        """Fit on the sentences that ``included`` marks."""
        rows, is_entity = included[self._sentences], self._types.any(axis=1)
        types, width = self._types[rows & is_entity], self._types.shape[1]
        parts, bias = [], list[float]()
        for groups in (None, *VIEWS.values()):
            matrix = self._matrix.take(rows & is_entity if groups else rows)
            is_read = np.isin(matrix.kinds, groups or (FORM, CONTEXT, _EDGE))
            matrix = matrix.keep(is_read & (matrix.counts() >= (1 if groups else 2)))
            targets = types if groups else is_entity[rows, None]
            weights, own = fit_classifier(
                matrix.values, targets, variance=_VARIANCE, seed=self._seed
            )
            parts.append((matrix.keys, len(bias), weights))
            bias += own.tolist()
        bias[0] += self._shift
        return SpanModel(Weights.of(parts, 1 + len(VIEWS) * width), np.array(bias, np.float32))


def _near_misses(
    text: TokenTable, gold: EntityColumns, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Stretches that a tagger might take for entities: real ones resized, and ordinary words."""
    capital, here = text.has(CAPITAL), np.arange(text.size)
    starts, ends = vary_boundaries(text, gold)
    kept = (capital[starts] & capital[ends - 1]) | (rng.random(len(starts)) < _NEAR_MISSES)
    low, high = text.limits
    free = (gold.cover(text.size) < 0) & (low <= here) & (here < high)
    capitals = np.flatnonzero(free & capital)
    ordinary = np.flatnonzero(free & ~capital & (rng.random(text.size) < _ORDINARY_WORDS))
    first = np.concatenate([capitals, capitals, ordinary])
    longer, plain = rng.integers(2, 4, len(capitals)), rng.choice(_ORDINARY_LENGTHS, len(ordinary))
    last = np.minimum(first + np.concatenate([np.ones_like(capitals), longer, plain]), high[first])
    parts = zip(
        (starts[kept], ends[kept]), extend_to_suffixes(text, gold), (first, last), strict=True
    )
    starts, ends = map(np.concatenate, parts)
    return starts, ends
