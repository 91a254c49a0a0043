"""What labelled text says about strings and the words around them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nermend.core.arrays import Ints, Keys, Mask
from nermend.extraction.token_table import EntityColumns, PhraseIndex, TokenTable
from nermend.learning.features import KeyIndex, prefixed


@dataclass(frozen=True)
class Lexicon:
    """How often each key had each label. A key starts with the name of its table:

    ``written`` and ``caseless`` for strings that are entities somewhere, ``word`` for any word as
    written, and ``first``, ``last``, ``before`` and ``after`` for the words of those places.
    """

    keys: Keys
    counts: NDArray[np.int32]
    """(keys and one for none, labels and one for an occurrence outside every entity)."""
    phrases: Keys
    """(3, strings): what a ``PhraseIndex`` of the entities needs."""

    def __post_init__(self) -> None:
        if (
            self.counts.ndim != 2
            or len(self.counts) != len(self.keys) + 1
            or len(self.phrases) != 3
        ):
            raise ValueError("the lexicon's counts do not fit its keys")

    def look_up(self, table: str, keys: Keys) -> NDArray[np.int32]:
        return self.counts[self._index.find(prefixed(table, keys))]

    @cached_property
    def finder(self) -> PhraseIndex:
        return PhraseIndex(self.phrases[0], self.phrases[1], self.phrases[2].astype(np.intp))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)


def count_keys(
    keys: Keys, labels: Ints, width: int, phrases: Keys, times: Ints | None = None
) -> Lexicon:
    """``width`` counts the labels, and the label -1 is none."""
    index, size = KeyIndex.of(keys), width + 1
    cells = index.find(keys) * size + labels % size
    counts = np.bincount(cells, times, (len(index) + 1) * size).astype(np.int32)
    return Lexicon(index.keys, counts.reshape(-1, size), phrases)


def build_lexicon(text: TokenTable, entities: EntityColumns, width: int, included: Mask) -> Lexicon:
    """From the sentences that ``included`` marks."""
    here = included[text.sentence_of] if len(included) else np.zeros(text.size, bool)
    starts, ends, labels = entities = entities.take(here[entities.starts])
    strings = text.strings(starts, ends)
    phrases = np.array([strings, text.lower[starts], (ends - starts).astype(np.uint64)])
    phrases = phrases[:, np.unique(strings, return_index=True)[1]]
    if not len(starts):
        return count_keys(strings, labels, width, phrases)
    low, high, _ = PhraseIndex.of(text, starts, ends).find(text)
    plain = here[low] & ~entities.meet(low, high)
    low, high = np.concatenate([starts, low[plain]]), np.concatenate([ends, high[plain]])
    uses = np.concatenate([labels, np.full(plain.sum(), -1)])
    words = np.flatnonzero(here & (text.written != text.written[0]))
    places = {"first": starts, "last": ends - 1, "before": starts - 1, "after": ends}
    tables = [
        (prefixed("written", text.spellings(low, high)), uses),
        (prefixed("caseless", text.strings(low, high)), uses),
        (
            prefixed("word", text.written[words]),
            entities.label_of(entities.cover(text.size)[words]),
        ),
        *((prefixed(place, text.lower[at]), labels) for place, at in places.items()),
    ]
    keys, labels = map(np.concatenate, zip(*tables, strict=True))
    return count_keys(keys, labels, width, phrases)


NO_LEXICON = Lexicon(
    np.zeros(0, np.uint64), np.zeros((1, 1), np.int32), np.zeros((3, 0), np.uint64)
)
