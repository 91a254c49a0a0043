"""A model's tags: reading its labels, and decoding scores as well-formed N-best lists."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nermend.core import Candidate, InputError, Sentence, Span
from nermend.core.arrays import Floats, Ints
from nermend.core.documents import batch_by_length
from nermend.core.errors import quoted
from nermend.formats.tags import (
    OUTSIDE,
    Scheme,
    Tag,
    continues,
    find_chunks,
    is_bare_type,
    is_label,
    parse_tag,
    to_tags,
)
from nermend.learning.decoding import StateLattice, best_paths, log_totals
from nermend.taggers.base import Prediction

Candidates = tuple[Candidate, ...]

_BATCH = 2_000_000
_SPECIAL = re.compile(r"(?i)X|_|-100|[-_]*PAD[-_]*|\[\w+\]|<[/|]?\w+\|?>")
_SPECIAL_OR_TYPE = re.compile(r"(?i)CLS|SEP|MASK|UNK|[BE]OS|START|END|STOP|IGN(ORE)?|PADDING")

_UNNAMED = re.compile(r"LABEL_\d+|\d+")
_GIVE_LABELS = "Give the model's tags in order with --labels, as in --labels O,B-PER,I-PER"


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


def tags_of(labels: Sequence[str], name: str) -> dict[Tag, list[int]]:
    """Each tag, and the outputs that mean it."""
    if all(map(_UNNAMED.fullmatch, labels)):
        cause = f"{name} has no label names, only {', '.join(labels[:2])} and so on"
        raise InputError(cause, _GIVE_LABELS)
    outputs: dict[Tag, list[int]] = {}
    special = special_labels(labels)
    for output, label in enumerate(labels):
        if output in special:
            continue
        tag = parse_tag(label[:1].upper() + label[1:])
        tag = tag or (Tag("I", label) if is_bare_type(label) else None)
        if tag is None or (tag.label and not is_label(tag.label)):
            raise InputError(f"{name} has the label {quoted(label)}, which is no tag", _GIVE_LABELS)
        outputs.setdefault(tag, []).append(output)
    if OUTSIDE not in outputs:
        raise InputError(f"{name} has no label O for words outside names", _GIVE_LABELS)
    return outputs


@dataclass(frozen=True)
class TagSet:
    """Each set of entities has exactly one well-formed sequence of these tags."""

    tags: Sequence[Tag]
    is_iob1: bool = False
    """Whether B only parts two entities of one type."""

    @cached_property
    def bans(self) -> Floats:
        """(to, from): 0 or -inf. The last row and column are the sentence's edge."""
        tags = *self.tags, OUTSIDE
        return np.where([[self.may_follow(a, b) for a in tags] for b in tags], 0.0, -np.inf)

    def candidates(
        self, scores: Sequence[Floats], n: int, transitions: Floats | float = 0.0
    ) -> list[Candidates]:
        """The best well-formed taggings, from each sentence's (tokens, tags) scores.

        ``transitions`` scores each pair of neighbouring tags, and is laid out like ``bans``.
        """
        tags, transitions = self.tags, self.bans + transitions
        inner, opening, closing = transitions[:-1, :-1], transitions[:-1, -1], transitions[-1, :-1]
        found: dict[int, Candidates] = {}
        for batch in batch_by_length([len(each) for each in scores], _BATCH // max(n, len(tags))):
            states = np.concatenate([scores[index] for index in batch], dtype=float)
            lengths = np.array([len(scores[index]) for index in batch])
            lattice = StateLattice(
                lengths, states, np.broadcast_to(inner, (len(states), *inner.shape))
            )
            states[lattice.firsts] += opening
            states[lattice.lasts] += closing
            found.update(zip(batch, decode_candidates(lattice, tags, n), strict=True))
        return [found[index] for index in range(len(scores))]

    def predict(
        self, scores: Sequence[Floats], n: int, transitions: Floats | float = 0.0
    ) -> list[Prediction]:
        return list(map(Prediction.best_of, self.candidates(scores, n, transitions)))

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
        """How many entities that follow no twin open with B, and how many with I."""
        entities = (
            chunk for path in paths for chunk in find_chunks([self.tags[at] for at in path])
        )
        firsts = [form.prefixes[0] for _, form in entities if not form.touches_twin]
        return firsts.count("B"), firsts.count("I")

    def _spelling(self, label: str) -> tuple[str, str, str]:
        """The prefixes of a lone token, and of a longer entity's first and last."""
        used = {tag.prefix for tag in self.tags if tag.label == label}
        return _first_of("SUBELIM", used), _first_of("BIM", used), _first_of("ELIM", used)


@dataclass(frozen=True)
class TagEncoding:
    """The tags that one of our systems is trained to give."""

    types: tuple[str, ...]
    scheme: Scheme

    @cached_property
    def tag_set(self) -> TagSet:
        entities = ((Span(0, 3, label), Span(4, 5, label)) for label in self.types)
        used = (tag for spans in entities for tag in to_tags(spans, 5, self.scheme))
        return TagSet(list(dict.fromkeys((OUTSIDE, *used))))

    @cached_property
    def _numbers(self) -> dict[Tag, int]:
        return {tag: number for number, tag in enumerate(self.tag_set.tags)}

    def path(self, sentence: Sentence) -> list[int]:
        tags = to_tags(sentence.spans, len(sentence.tokens), self.scheme)
        return [self._numbers[tag] for tag in tags]


def decode_candidates(
    lattice: StateLattice, tags: Sequence[Tag], n: int, positions: Ints | None = None
) -> list[Candidates]:
    """The ``n`` likeliest taggings of each sentence, scored as shares of all its taggings.

    Where tokens were cut into smaller units, ``positions`` gives each unit's token.
    """
    paths = best_paths(lattice, n)
    if positions is None:
        positions = np.arange(len(lattice.states)) - lattice.firsts[lattice.owners]
    joins = np.array([[continues(last, tag) for tag in tags] for last in tags])
    inside = np.array([bool(tag.label) for tag in tags])[paths.states]
    joined = joins[np.roll(paths.states, 1, axis=1), paths.states] & ~lattice.is_first
    ranks, starts = np.nonzero(inside & ~joined)
    _, ends = np.nonzero(inside & ~np.roll(joined, -1, axis=1))

    # Candidates share most of their entities, so each distinct one is built once.
    shape = positions.max() + 1, positions.max() + 1, len(tags)
    parts = positions[starts], positions[ends], paths.states[ranks, starts]
    keys, which = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
    triples = zip(*(part.tolist() for part in np.unravel_index(keys, shape)), strict=True)
    distinct = [Span(start, end + 1, tags[state].label) for start, end, state in triples]
    spans = tuple(map(distinct.__getitem__, which.tolist()))

    count = len(lattice.lengths)
    cuts = np.searchsorted(ranks * count + lattice.owners[starts], np.arange(n * count + 1))
    taggings = [spans[start:end] for start, end in pairwise(cuts.tolist())]
    scores = np.minimum(paths.scores - log_totals(lattice), 0.0).T.tolist()
    sizes = (paths.scores > -np.inf).sum(axis=0).tolist()
    return [
        tuple(map(Candidate, taggings[index::count], scores[index][: sizes[index]]))
        for index in range(count)
    ]


def side_matrix(encoding: TagEncoding) -> Floats:
    """(tags, sums): what turns BIOES scores into the sums that ``crf.posterior`` takes."""
    tags = list(encoding.tag_set.tags)
    reader = np.zeros((len(tags), 3, 1 + len(encoding.types)))
    for column, label in enumerate(encoding.types, start=1):
        first, inside, last = (tags.index(Tag(prefix, label)) for prefix in "BIE")
        reader[[first, inside, last], [0, 1, 2], column] = 1
        reader[[inside, tags.index(OUTSIDE), inside], [0, 1, 2], column] = -1
    return reader.reshape(len(tags), -1)


def side_sums(scores: Floats, reader: Floats) -> Floats:
    from nermend.learning.crf import OPENING  # scipy is slow to import

    sums = scores @ reader
    sums[:, 0] -= OPENING
    return sums


def _first_of(prefixes: str, used: Collection[str]) -> str:
    return next((prefix for prefix in prefixes if prefix in used), "")
