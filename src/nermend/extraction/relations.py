"""A nearest-neighbour tagger of the relations between two mentions, and its training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.core import Sentence
from nermend.core.annotations import AnnotatedDocument
from nermend.core.documents import Tokens
from nermend.core.phrases import Memo, fold_case
from nermend.extraction.slots import (
    SEED_ROLES,
    SKIP,
    Argument,
    Slot,
    SymbolReader,
    argument_of,
    format_cue,
    seed_classes,
)
from nermend.languages import HAN, Language, read_table
from nermend.languages.roles import Role, role_of

_NO_RELATION = ""
CONTEXT_WEIGHT = 0.15
"""What each shared word around the pair adds to the similarity of the links, which is 0 to 1."""
LEAST_SIMILARITY = 0.6
_SHARPNESS = 6

REACH = 10
"""The most tokens between two mentions that ``slots`` relates."""
_FAR_REACH, _MOST_PARTNERS = 30, 6
_DEFINITE_SHARE = 0.7
_Query = tuple[Tokens, Tokens, Role | None, Role | None]

LEARNT_RELATION = "link."
"""How the type of a relation starts if it is known only as words that recur between names."""
_LEAST_LINKS, _LONGEST_LINK, _LEAST_PURITY = 5, 5, 0.8
_LEAST_CONTEXTS = 3
_PATTERN_NEIGHBOURS, _ANNOTATED_NEIGHBOURS = 1, 30


class RelationExample(NamedTuple):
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


class Vote(NamedTuple):
    label: str
    swapped: bool
    share: float
    """Its part of the neighbours' votes."""
    exact: bool
    """Whether one of its voters has the very same link."""


Scored = tuple[float, RelationExample]


def link_features(link: Tokens) -> frozenset[str]:
    pairs = (f"{a} {b}" for a, b in pairwise(("<", *link, ">")))
    classes = (f"class {symbol}" for symbol in link if symbol[0] == "$")
    return frozenset((*link, *pairs, *classes, f"length {len(link).bit_length()}"))


def similarity(one: Set[str], other: Set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def vote(link: Tokens, neighbours: Iterable[Scored], *, leaning: float = 1.0) -> Vote | None:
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
    if best is None or best[0] == _NO_RELATION:
        return None
    return Vote(*best, votes[best] / sum(votes.values()), best in exact)


class _InvertedIndex:
    """An inverted index of the examples that have one pair of roles."""

    def __init__(self, examples: Sequence[RelationExample]) -> None:
        self._examples = examples
        links: dict[str, list[int]] = defaultdict(list)
        around: dict[str, list[int]] = defaultdict(list)
        sizes = []
        for number, example in enumerate(examples):
            found = link_features(example.link)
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
class NeighbourIndex:
    """Examples, and two searches that return the ``k`` nearest and any that tie with the last."""

    examples: tuple[RelationExample, ...]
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
        found = link_features(link)
        scored = [
            pair
            for roles, index in self._indexes.items()
            if left in (None, roles[0]) and right in (None, roles[1])
            for pair in index.nearest(found, around, self.k)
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
        found = link_features(link)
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
    def _by_ends(self) -> dict[Tokens, list[tuple[frozenset[str], list[RelationExample]]]]:
        by_link = defaultdict(list)
        for example in self.examples:
            by_link[example.link].append(example)
        index = defaultdict(list)
        for link, examples in by_link.items():
            index[link[:1] + link[-1:]].append((link_features(link), examples))
        return dict(index)

    @cached_property
    def _indexes(self) -> dict[tuple[Role, Role], _InvertedIndex]:
        by_roles = defaultdict(list)
        for example in self.examples:
            by_roles[example.left, example.right].append(example)
        return {roles: _InvertedIndex(examples) for roles, examples in by_roles.items()}


class _PairReader(SymbolReader):
    """Describes a pair of mentions as an example does."""

    def __init__(self, classes: dict[str, str]) -> None:
        super().__init__(classes)
        self.link = Memo(self._link)

    def around(self, lower: Tokens, left: Argument, right: Argument) -> Tokens:
        """A mention in doubt gives no head: its own words are not evidence from a relation."""
        found = [
            "before " + self.before(lower, left.start),
            "after " + self.after(lower, right.end),
        ]
        for side, (start, end, role) in ("left ", left), ("right ", right):
            if role and (head := self.of[lower[max(start, end - 4) : end]]):
                found.append(side + head[-1])
        return tuple(found)

    def _link(self, between: Tokens) -> Tokens:
        symbols = self.of[between]
        if SKIP not in symbols:
            return symbols
        return tuple(symbol for symbol in symbols if symbol != SKIP) or symbols


def mention_pairs(arguments: Sequence[Argument]) -> Iterator[tuple[int, int, str]]:
    """The positions of the pairs worth judging, left one first, and a mark of how many mentions
    lie between. Each has few partners, which keeps the time linear."""
    order = sorted(range(len(arguments)), key=lambda number: arguments[number][:2])
    for place, left in enumerate(order):
        passed = 0
        for right in order[place + 1 : place + 1 + _MOST_PARTNERS]:
            if 0 <= arguments[right].start - arguments[left].end <= _FAR_REACH:
                yield left, right, f"passed {min(passed, 3)}"
                passed += 1


@dataclass(frozen=True)
class RelationTagger:
    classes: dict[str, str]
    """The symbol of each listed phrase."""
    patterns: NeighbourIndex
    """The seeds, and the links that recur in name-labelled text."""
    annotated: NeighbourIndex

    def slots(self, lower: Tokens, name: Argument, other: Argument) -> Slot | None:
        """The slot that ``name`` fills in a relation with ``other``, as its first or second
        argument. Annotated examples are asked before patterns."""
        left, right = (name, other) if name.start < other.start else (other, name)
        if not 0 <= right.start - left.end <= REACH:
            return None
        between = lower[left.end : right.start]
        if (link := self._links[between]) is None:
            return None
        known = self._contexts.__contains__
        around = tuple(filter(known, self._reader.around(lower, left, right)))
        if (winner := self._winners[link, around, left.role, right.role]) is None:
            return None
        role = "first" if (left is name) != winner.swapped else "second"
        cue = format_cue(between or lower[other.start : other.end])
        return Slot(winner.label, role, cue, winner.exact and winner.share >= _DEFINITE_SHARE)

    def relations(self, lower: Tokens, arguments: Sequence[Argument]) -> list[tuple[str, int, int]]:
        """Each relation's type, and the positions in ``arguments`` of its first and second.

        A tagger that was given annotation answers in the annotation's types alone.
        """
        found = []
        for a, b, passed in mention_pairs(arguments):
            left, right = arguments[a], arguments[b]
            link = self._reader.link[lower[left.end : right.start]]
            around = (*self._reader.around(lower, left, right), passed)
            query = link, around, left.role, right.role
            if self.annotated.examples:
                winner = vote(link, self.annotated.nearest(*query), leaning=self.annotated.leaning)
            else:
                winner = vote(link, self.patterns.anchored(*query))
            if winner:
                found.append((winner.label, b, a) if winner.swapped else (winner.label, a, b))
        return found

    @cached_property
    def _reader(self) -> _PairReader:
        return _PairReader(self.classes)

    @cached_property
    def _contexts(self) -> frozenset[str]:
        examples = self.patterns.examples + self.annotated.examples
        return frozenset(feature for example in examples for feature in example.around)

    @cached_property
    def _links(self) -> Memo[Tokens, Tokens | None]:
        return Memo(self._link_with_neighbours)

    def _link_with_neighbours(self, between: Tokens) -> Tokens | None:
        link = self._reader.link[between]
        return link if self.patterns.close[link] or self.annotated.close[link] else None

    @cached_property
    def _winners(self) -> Memo[_Query, Vote | None]:
        return Memo(self._winner)

    def _winner(self, query: _Query) -> Vote | None:
        link = query[0]
        annotated = vote(link, self.annotated.anchored(*query))
        return annotated or vote(link, self.patterns.anchored(*query))


def train_relations(
    sentences: Sequence[Sentence], language: Language, annotated: Sequence[AnnotatedDocument] = ()
) -> RelationTagger:
    seeds = read_table(language, "relations")
    classes = seed_classes(seeds, language)
    patterns: Mapping[str, list[str]] = seeds.get("relations", {})
    for words in (pattern.replace("|", " ").split() for ps in patterns.values() for pattern in ps):
        classes.update({w: w for w in words if len(w) > 1 and HAN.match(w) and w not in classes})
    reader = _PairReader(classes)
    seeded = [
        example
        for label, texts in patterns.items()
        for text in texts
        for example in _expand_seed(_NO_RELATION if label == "none" else label, text, reader)
    ]
    return RelationTagger(
        classes,
        NeighbourIndex(
            _add_text_examples(seeded, sentences, reader), _PATTERN_NEIGHBOURS, strict=True
        ),
        NeighbourIndex(_from_annotation(annotated, reader), _ANNOTATED_NEIGHBOURS, strict=False),
    )


def _expand_seed(label: str, pattern: str, reader: _PairReader) -> Iterator[RelationExample]:
    """The examples that a seed stands for. The seed files explain the notation."""
    parts = pattern.split()
    a, b = (at for at, part in enumerate(parts) if part[:2] in ("1=", "2="))
    choices = [(part[2:] if at in (a, b) else part).split("|") for at, part in enumerate(parts)]
    for words in product(*choices):
        (left, _, left_head), (right, _, right_head) = (words[at].partition(":") for at in (a, b))
        marked = {
            "before": "".join(words[:a]),
            "after": "".join(words[b + 1 :]),
            "left": left_head,
            "right": right_head,
        }
        yield RelationExample(
            reader.link[tuple(filter(None, words[a + 1 : b]))],
            tuple(f"{mark} {reader.of[word,][0]}" for mark, word in marked.items() if word),
            SEED_ROLES[left],
            SEED_ROLES[right],
            label,
            swapped=label != _NO_RELATION and parts[a][0] == "2",
        )


def _add_text_examples(
    seeded: Sequence[RelationExample], sentences: Sequence[Sentence], reader: _PairReader
) -> tuple[RelationExample, ...]:
    """Weigh the seeds by their use, and add the other links that recur between two names: as a
    relation if they select the names' types, else as none."""
    uses: dict[Tokens, Counter[tuple[str, str]]] = defaultdict(Counter)
    for sentence in sentences:
        for left, right in pairwise(sentence.spans):
            if right.start - left.end <= REACH:
                link = reader.link[fold_case(sentence.tokens[left.end : right.start])]
                uses[link][left.label, right.label] += 1
    times = Counter(
        (link, role_of(left), role_of(right))
        for link, labels in uses.items()
        for left, right in labels.elements()
    )
    examples = [e._replace(times=1 + times[e.link, e.left, e.right]) for e in dict.fromkeys(seeded)]
    covered = {example.link for example in seeded if not example.around}
    for (link, *roles), count in times.items():
        if count >= _LEAST_LINKS and len(link) <= _LONGEST_LINK and link not in covered:
            label = (
                LEARNT_RELATION + format_cue(link) if _is_selective(uses[link]) else _NO_RELATION
            )
            examples.append(RelationExample(link, (), roles[0], roles[1], label, False, count))
    return tuple(examples)


def _is_selective(labels: Counter[tuple[str, str]]) -> bool:
    """Whether the type on one side nearly always tells the type on the other."""
    for side in (0, 1):
        commonest: dict[str, int] = {}
        for pair, count in labels.most_common():
            commonest.setdefault(pair[side], count)
        if sum(commonest.values()) >= _LEAST_PURITY * labels.total():
            return True
    return False


def _from_annotation(
    documents: Sequence[AnnotatedDocument], reader: _PairReader
) -> tuple[RelationExample, ...]:
    """Documents that have no relation are taken not to be annotated for them."""
    found = [
        e
        for document in documents
        if document.relations
        for e in _annotated_pairs(document, reader)
    ]
    related = {(e.left, e.right) for e in found if e.label}
    seen = Counter(feature for example in found for feature in example.around)
    merged = Counter(
        e._replace(around=tuple(f for f in e.around if seen[f] >= _LEAST_CONTEXTS))
        for e in found
        if (e.left, e.right) in related
    )
    return tuple(example._replace(times=times) for example, times in merged.items())


def _annotated_pairs(document: AnnotatedDocument, reader: _PairReader) -> Iterator[RelationExample]:
    mentions: dict[int, dict[Argument, None]] = defaultdict(dict)
    for mention in (*document.mentions, *(m for r in document.relations for m in r[1:])):
        mentions[mention.sentence][argument_of(mention)] = None
    answers = {}
    for label, first, second in document.relations:
        if first.sentence == second.sentence:
            answers[first.sentence, argument_of(first), argument_of(second)] = label, False
            answers[first.sentence, argument_of(second), argument_of(first)] = label, True
    for number, found in mentions.items():
        lower, arguments = fold_case(document.sentences[number]), list(found)
        for a, b, passed in mention_pairs(arguments):
            left, right = arguments[a], arguments[b]
            assert left.role and right.role
            yield RelationExample(
                reader.link[lower[left.end : right.start]],
                (*reader.around(lower, left, right), passed),
                left.role,
                right.role,
                *answers.get((number, left, right), (_NO_RELATION, False)),
            )
