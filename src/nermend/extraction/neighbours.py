"""Nearest neighbours among pairs of mentions, by the words between and around them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.core.text import Tokens
from nermend.extraction.phrases import Memo
from nermend.languages.roles import Role

NO_RELATION = ""
CONTEXT_WEIGHT = 0.15
"""What each shared word around the pair adds to the similarity of the links, which is 0 to 1."""
LEAST_SIMILARITY = 0.6

_SHARPNESS = 6


class Example(NamedTuple):
    link: Tokens
    """The symbols between the mentions."""
    around: Tokens
    """Marked symbols from outside the link: the neighbouring words and the mentions' heads."""
    left: Role
    right: Role
    label: str
    swapped: bool
    """Whether the relation's first argument is on the right."""
    times: int = 1


class Verdict(NamedTuple):
    label: str
    swapped: bool
    share: float
    """Its part of the neighbours' votes."""
    exact: bool
    """Whether one of its voters has the very same link."""


Scored = tuple[float, Example]


def features(link: Tokens) -> frozenset[str]:
    pairs = (f"{a} {b}" for a, b in pairwise(("<", *link, ">")))
    classes = (f"class {symbol}" for symbol in link if symbol[0] == "$")
    return frozenset((*link, *pairs, *classes, f"length {len(link).bit_length()}"))


def similarity(one: Set[str], other: Set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def vote(link: Tokens, neighbours: Iterable[Scored], *, leaning: float = 1.0) -> Verdict | None:
    """None if "no relation" wins, once the other votes are multiplied by ``leaning``."""
    votes: dict[tuple[str, bool], float] = defaultdict(float)
    exact = set()
    for score, example in neighbours:
        answer = example.label, example.swapped
        weight = score**_SHARPNESS * example.times
        votes[answer] += weight * leaning if example.label else weight
        if example.link == link:
            exact.add(answer)
    best = max(votes, key=votes.__getitem__, default=None)
    if best is None or best[0] == NO_RELATION:
        return None
    return Verdict(*best, votes[best] / sum(votes.values()), best in exact)


class _Shelf:
    """An inverted index of the examples that have one pair of roles."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        links: dict[str, list[int]] = defaultdict(list)
        around: dict[str, list[int]] = defaultdict(list)
        sizes = []
        for number, example in enumerate(examples):
            found = features(example.link)
            sizes.append(len(found))
            for feature in found:
                links[feature].append(number)
            for feature in example.around:
                around[feature].append(number)
        self._sizes = np.array(sizes)
        self._links = {feature: np.array(numbers) for feature, numbers in links.items()}
        self._around = {feature: np.array(numbers) for feature, numbers in around.items()}

    def nearest(self, link: Set[str], around: Tokens, k: int) -> list[Scored]:
        scores = 2 * self._shared(self._links, link) / (self._sizes + len(link))
        scores += CONTEXT_WEIGHT * self._shared(self._around, around)
        least = np.partition(scores, -k)[-k] if len(scores) > k else 0
        numbers = np.flatnonzero((scores >= least) & (scores > 0)).tolist()
        return [(float(scores[number]), self._examples[number]) for number in numbers]

    def _shared(self, index: dict[str, NDArray[np.intp]], keys: Iterable[str]) -> NDArray[np.intp]:
        postings = [index[key] for key in keys if key in index] or [np.empty(0, np.intp)]
        return np.bincount(np.concatenate(postings), minlength=len(self._examples))


@dataclass(frozen=True)
class Memory:
    """Examples, and two searches that return the ``k`` nearest and any that tie with the last."""

    examples: tuple[Example, ...]
    k: int
    strict: bool
    """Whether ``anchored`` needs all the words around an example to match, as a pattern's must."""

    def anchored(
        self, link: Tokens, around: Tokens, left: Role | None, right: Role | None
    ) -> list[Scored]:
        """Among close links with the same first and last symbols, so that boundaries matter."""
        context, scored = set(around), []
        for score, example in self.close[link]:
            if left in (None, example.left) and right in (None, example.right):
                shared = len(context.intersection(example.around))
                if shared == len(example.around) or not self.strict:
                    scored.append((score + CONTEXT_WEIGHT * shared, example))
        if self.strict and scored:  # a pattern overrides those that say less
            most = max(len(example.around) for _, example in scored)
            scored = [pair for pair in scored if len(pair[1].around) == most]
        return self._best(scored)

    def nearest(
        self, link: Tokens, around: Tokens, left: Role | None, right: Role | None
    ) -> list[Scored]:
        """Among all the examples that share anything with the query."""
        found = features(link)
        scored = [
            pair
            for roles, shelf in self._shelves.items()
            if left in (None, roles[0]) and right in (None, roles[1])
            for pair in shelf.nearest(found, around, self.k)
        ]
        return self._best(scored)

    @cached_property
    def leaning(self) -> float:
        """The weight of a vote for a relation. Where few pairs are related, an even vote would
        give up too much recall."""
        related = sum(example.times for example in self.examples if example.label)
        return sqrt(sum(example.times for example in self.examples) / max(related, 1))

    @cached_property
    def close(self) -> Memo[Tokens, Sequence[Scored]]:
        """The examples that ``anchored`` chooses from, for each link."""
        return Memo(self._close)

    def _close(self, link: Tokens) -> Sequence[Scored]:
        if not (links := self._by_ends.get(link[:1] + link[-1:])):
            return ()
        found = features(link)
        return [
            (score, example)
            for other, examples in links
            if (score := similarity(found, other)) >= LEAST_SIMILARITY
            for example in examples
        ]

    def _best(self, scored: list[Scored]) -> list[Scored]:
        if len(scored) <= self.k:
            return scored
        least = sorted(score for score, _ in scored)[-self.k]
        return [pair for pair in scored if pair[0] >= least]

    @cached_property
    def _by_ends(self) -> dict[Tokens, list[tuple[frozenset[str], list[Example]]]]:
        by_link = defaultdict(list)
        for example in self.examples:
            by_link[example.link].append(example)
        index = defaultdict(list)
        for link, examples in by_link.items():
            index[link[:1] + link[-1:]].append((features(link), examples))
        return dict(index)

    @cached_property
    def _shelves(self) -> dict[tuple[Role, Role], _Shelf]:
        by_roles = defaultdict(list)
        for example in self.examples:
            by_roles[example.left, example.right].append(example)
        return {roles: _Shelf(examples) for roles, examples in by_roles.items()}
