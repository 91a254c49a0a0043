"""A model's labels, and which sequences of them are well formed."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nermend.core import Sentence, Span
from nermend.formats.schemes import OUTSIDE, Scheme, Tag, chunks, continues, parse_tag, to_tags
from nermend.learning.arrays import Floats, Ints
from nermend.learning.decoding import Lattice
from nermend.taggers.base import by_length
from nermend.taggers.candidates import Candidates, decode

_BATCH = 2_000_000
_SPECIAL = re.compile(r"(?i)X|_|-100|[-_]*PAD[-_]*|\[\w+\]|<[/|]?\w+\|?>")
_SPECIAL_OR_TYPE = re.compile(r"(?i)CLS|SEP|MASK|UNK|[BE]OS|START|END|STOP|IGN(ORE)?|PADDING")


def special_labels(labels: Sequence[str]) -> set[int]:
    """The outputs that a model keeps for padding, control tokens and a word's later pieces.

    A bare word such as START is one of them only among tags that have prefixes.
    """
    has_prefixes = any(tag and tag.label for tag in map(parse_tag, labels))
    return {
        output
        for output, label in enumerate(labels)
        if _SPECIAL.fullmatch(label) or (has_prefixes and _SPECIAL_OR_TYPE.fullmatch(label))
    }


@dataclass(frozen=True)
class TagSet:
    """Each set of names has exactly one well-formed sequence of these tags."""

    tags: Sequence[Tag]
    is_iob1: bool = False
    """Whether B only parts two names of one type."""

    @cached_property
    def bans(self) -> Floats:
        """(to, from): 0 or -inf. The last row and column are the sentence's edge."""
        tags = *self.tags, OUTSIDE
        return np.where([[self.may_follow(a, b) for a in tags] for b in tags], 0.0, -np.inf)

    def candidates(
        self, scores: Sequence[Floats], n: int, moves: Floats | float = 0.0
    ) -> list[Candidates]:
        """The best well-formed taggings, from each sentence's (tokens, tags) scores.

        ``moves`` scores each pair of neighbouring tags, and is laid out like ``bans``.
        """
        tags, moves = self.tags, self.bans + moves
        inner, opening, closing = moves[:-1, :-1], moves[:-1, -1], moves[-1, :-1]
        found: dict[int, Candidates] = {}
        for batch in by_length([len(each) for each in scores], _BATCH // max(n, len(tags))):
            states = np.concatenate([scores[index] for index in batch], dtype=float)
            lengths = np.array([len(scores[index]) for index in batch])
            lattice = Lattice(lengths, states, np.broadcast_to(inner, (len(states), *inner.shape)))
            states[lattice.firsts] += opening
            states[lattice.lasts] += closing
            found.update(zip(batch, decode(lattice, tags, n), strict=True))
        return [found[index] for index in range(len(scores))]

    def may_follow(self, last: Tag, tag: Tag) -> bool:
        if continues(last, tag):
            return True
        if self.is_iob1:
            return tag.prefix != "B" or tag.label == last.label
        lone, _, final = self._spelling(last.label)
        if last.prefix not in ("O", lone, final):
            return False
        lone, first, _ = self._spelling(tag.label)
        return tag.prefix in ("O", lone, first)

    def openings(self, paths: Iterable[Ints]) -> tuple[int, int]:
        """How many names that follow no twin open with B, and how many with I."""
        names = (chunk for path in paths for chunk in chunks([self.tags[at] for at in path]))
        firsts = [name.prefixes[0] for name in names if not name.touches_twin]
        return firsts.count("B"), firsts.count("I")

    def _spelling(self, label: str) -> tuple[str, str, str]:
        """The prefixes of a lone token, and of a longer name's first and last."""
        used = {tag.prefix for tag in self.tags if tag.label == label}
        return _first_of("SUBELIM", used), _first_of("BIM", used), _first_of("ELIM", used)


@dataclass(frozen=True)
class Labelling:
    """The tags that one of our systems is trained to give."""

    types: tuple[str, ...]
    scheme: Scheme

    @cached_property
    def tag_set(self) -> TagSet:
        names = ((Span(0, 3, label), Span(4, 5, label)) for label in self.types)
        used = (tag for spans in names for tag in to_tags(spans, 5, self.scheme))
        return TagSet(list(dict.fromkeys((OUTSIDE, *used))))

    @cached_property
    def _numbers(self) -> dict[Tag, int]:
        return {tag: number for number, tag in enumerate(self.tag_set.tags)}

    def path(self, sentence: Sentence) -> list[int]:
        tags = to_tags(sentence.spans, len(sentence.tokens), self.scheme)
        return [self._numbers[tag] for tag in tags]


def _first_of(prefixes: str, used: Collection[str]) -> str:
    return next((prefix for prefix in prefixes if prefix in used), "")
