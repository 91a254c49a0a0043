"""The features of a stretch of text that tell whether it is an entity, and of which type.

Stored models hold them by these names. Add new ones freely, but never change what one means.
"""

from functools import cached_property

import numpy as np

from nermend.extraction.tokens import (
    CAPITAL,
    ENDING,
    GRAMS,
    LETTERS,
    MARGIN,
    PREFIXES,
    STEM,
    SUFFIXES,
    TokenTable,
)
from nermend.learning.arrays import Ints, Keys, is_first, padded, ranges
from nermend.learning.features import NUMBERS, Features
from nermend.learning.keys import KeyIndex, Runs, powers, scoped

FORM, CONTEXT, EDGE, DOCUMENT = range(4)
"""What a group of features reads: the stretch, its sentence, where the two meet, or the rest of its
document. Their names start with f, c, e and d."""
LONGEST_READ = 16
_LONGEST_FORM, _LONGEST_OUTLINE, _MOST_NEIGHBOURS = 5, 11, 6
_POWERS = powers(_LONGEST_OUTLINE)
_AROUND = np.array([[-2], [-1], [0], [-1], [0], [1]])


class SpanReader:
    def __init__(self, text: TokenTable) -> None:
        self._text = text

    def features(self, starts: Ints, ends: Ints) -> Features:
        """Each group is a part of them."""
        text, lengths = self._text, ends - starts
        places = np.array([starts, ends]).repeat(3, 0) + _AROUND
        words = "before2", "before", "first", "last", "after", "after2"
        fields = dict(zip(words, text.lower[places], strict=True))
        fields |= zip(_SHAPES, text.shapes[places], strict=True)
        fields |= {"case": text.cases[starts], "size": NUMBERS[np.minimum(lengths, 2)]}
        fields |= {"length": NUMBERS[np.minimum(lengths, 4)]}
        features, offsets = Features(len(starts), fields), starts - text.limits[0, starts]
        self._form(features, starts, ends, offsets, fields["case"])
        features.part = CONTEXT
        self._context(features, places, offsets)
        features.part = EDGE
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
        read, shown = np.minimum(lengths, LONGEST_READ), np.minimum(lengths, _LONGEST_FORM)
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
        owners, beside = (
            np.concatenate([groups[at], groups[at] + size]),
            np.concatenate([at - 1, at + 1]),
        )
        classes = text.lists.bracketed[text.entries(beside, beside + 1)]
        items = np.concatenate([text.lower[beside, None], classes], axis=1)
        rows, columns = items.nonzero()
        owners, keys = owners[rows], items[rows, columns]
        pairs = scoped(keys, owners)
        order = pairs.argsort(kind="stable")
        firsts = np.sort(order[is_first(pairs[order])])
        table = padded(owners[firsts], keys[firsts], 2 * size, _MOST_NEIGHBOURS)
        return groups, table.reshape(2, size, -1)


_SHAPES = [f"{place}_shape" for place in ("before2", "before", "first", "last", "after", "after2")]
