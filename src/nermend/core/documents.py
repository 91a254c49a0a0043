"""Documents, sentences and entities, with their candidates and probabilities.

Spans are the truth; tag schemes exist only in readers, writers and sequence models.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from itertools import chain, pairwise, repeat
from math import exp, isfinite
from numbers import Real
from typing import Any, NamedTuple, TypeVar
from unicodedata import is_normalized, normalize

from nermend.core.errors import InputError

T = TypeVar("T")
compose = partial(normalize, "NFC")
is_composed = partial(is_normalized, "NFC")
_ROUNDING = 1e-4
"""How far single precision may lift the log-probability of a sure candidate above 0."""
_TIE = 1e-6
_REMEDY = (
    "Give each candidate the natural log of its probability: negate a loss, take the log of a "
    "probability, or apply log-softmax to raw scores"
)
Tokens = tuple[str, ...]
TokenOffsets = tuple[tuple[int, int], ...]
RUN_LENGTH = 32
"""How many sentences stand in for a document where a file marks none."""
MAX_CANDIDATES = 100
MAX_SCORE = 1 + 1e-6
"""Rounding may lift a sure entity's probability this far."""
HIDDEN = "\0hidden"
"""The token that stands for a hidden word, to taggers that can treat one specially."""


def compose_tokens(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """The very same tuple if it is composed already."""
    return tokens if is_composed(" ".join(tokens)) else tuple(map(compose, tokens))


def compose_keys(table: Mapping[str, T]) -> dict[str, T]:
    """The entries that composed text would miss, under the keys that it would find them by."""
    found = {compose(key): value for key, value in table.items() if not is_composed(key)}
    return {key: value for key, value in found.items() if key not in table}


class ScoreError(InputError):
    """Scores that cannot be ranked or weighed."""


def check_scores(scores: Sequence[float]) -> None:
    """Only their differences are used, so their probabilities need not add up to 1."""
    if not all(map(isfinite, scores)):
        odd = next(score for score in scores if not isfinite(score))
        raise ScoreError(f"the score {odd} is no log-probability", _REMEDY)
    best = max(scores, default=0)
    if best > _ROUNDING or (best > 0 and sum(score > 0 for score in scores) > 1):
        raise ScoreError(f"the score {best:g} is above 0, so it is no log-probability", _REMEDY)
    if any(b > a + _TIE for a, b in pairwise(scores)):
        raise ScoreError("the candidates are not in order of score", "Put the highest first")


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """An entity that covers ``tokens[start:end]``."""

    start: int
    end: int
    label: str
    score: float | None = field(default=None, compare=False, repr=False)
    """How likely its tagger, or repair, holds it to be right. It is no part of its identity."""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise ValueError(f"need 0 <= start < end, got {self!r}")
        if self.score is not None and not 0 <= self.score <= MAX_SCORE:
            raise ValueError(f"need a score from 0 to 1, got {self.score!r} for {self!r}")

    def shifted(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by, self.label, self.score) if by else self


shared_span = lru_cache(maxsize=2**15)(Span)
"""The same few recur, and are immutable."""


class Candidate(NamedTuple):
    """One tagging of a sentence, and the natural log of the probability that its tagger gave it."""

    spans: tuple[Span, ...]
    score: float


class Unplaced(NamedTuple):
    """An entity that a language model gave, and that is not in its text."""

    text: str
    label: str


class AuxiliaryTags(NamedTuple):
    """What another source, such as a second tagger, makes of ``tokens[start:end]``."""

    source: str
    start: int
    end: int
    candidates: tuple[Candidate, ...]


@dataclass(frozen=True, slots=True)
class Sentence:
    """Tokens and their entities, which are in order and do not overlap.

    ``tokens`` are composed (NFC), so that every look-up and tagger meets one spelling of a word.
    Whatever is written for the user takes ``verbatim``, which has the characters that were given.

    ``line`` is the line of the first token in the file that it came from. ``candidates`` is the
    tagger's N-best list, best first; repair changes the entities and leaves the list as it was.
    """

    tokens: Tokens
    spans: tuple[Span, ...] = ()
    line: int | None = field(default=None, compare=False)
    candidates: tuple[Candidate, ...] = ()
    on_one_line: bool = field(default=False, compare=False)
    """Whether its file has a line for each sentence, and not for each token."""
    nested: tuple[Span, ...] = ()
    """Further entities, in order, each inside or across one of ``spans``."""
    auxiliary: tuple[AuxiliaryTags, ...] = field(default=(), compare=False, repr=False)
    """Evidence for repair. No file holds it."""
    unlabelled: frozenset[int] = field(default=frozenset(), compare=False, repr=False)
    """The tokens that its file marks as not annotated, where no prediction is right or wrong."""
    unplaced: tuple[Unplaced, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    """What a language model's answer gave that is not in the text. Each is a false positive."""
    text: str | None = field(default=None, compare=False, repr=False, kw_only=True)
    """Its own characters and spacing, if its file has a text. Those of one record's sentences,
    joined, are the record's text."""
    offsets: TokenOffsets | None = field(default=None, compare=False, repr=False, kw_only=True)
    """Where each of ``verbatim`` starts and ends in ``text``."""
    _given: Tokens | None = field(default=None, compare=False, repr=False, kw_only=True)
    """The tokens as they were given, if composing changed them. ``replace`` carries it over."""

    def __post_init__(self) -> None:
        given = tuple(self.tokens)  # callers may pass lists
        object.__setattr__(self, "tokens", tokens := compose_tokens(given))
        if tokens is not given:
            object.__setattr__(self, "_given", given)
        elif self._given and compose_tokens(self._given) != tokens:
            object.__setattr__(self, "_given", None)
        if self.offsets is not None and len(self.offsets) != len(tokens):  # they were cut anew
            object.__setattr__(self, "text", None)
            object.__setattr__(self, "offsets", None)
        if {type(self.spans), type(self.candidates), type(self.nested)} != {tuple}:
            for name in ("spans", "candidates", "nested"):
                object.__setattr__(self, name, tuple(getattr(self, name)))
        reached = 0
        for span in self.spans:
            if span.start < reached:
                raise ValueError(f"spans must be in order and not overlap, got {self.spans!r}")
            reached = span.end
        if reached > len(tokens):
            raise ValueError(f"{self.spans[-1]!r} ends past the {len(self.tokens)} tokens")
        if self.candidates:
            check_scores([score for _, score in self.candidates])

    @property
    def verbatim(self) -> Tokens:
        """The tokens in the user's own characters."""
        return self._given or self.tokens

    @property
    def names(self) -> tuple[Span, ...]:
        """Every entity, nested ones included, in order."""
        return tuple(sorted({*self.spans, *self.nested})) if self.nested else self.spans

    def with_names(self, names: Iterable[Span]) -> "Sentence":
        """The sentence with these entities, which may come in any order, nest and overlap."""
        spans, nested = split_nested(names)
        return replace(self, spans=spans, nested=nested)

    def with_revised(self, revise: Callable[[Iterable[Span]], Iterable[Span]]) -> "Sentence":
        """Revise its entities and its candidates'. Of those that become alike, the best stays."""
        best: dict[tuple[Span, ...], float] = {}
        for spans, score in self.candidates:
            best.setdefault(tuple(revise(spans)), score)
        candidates = tuple(map(Candidate._make, best.items()))
        return replace(self, candidates=candidates).with_names(revise(self.names))

    def untagged(self) -> "Sentence":
        return replace(
            self,
            spans=(),
            nested=(),
            candidates=(),
            auxiliary=(),
            unlabelled=frozenset(),
            unplaced=(),
        )

    @property
    def margin(self) -> float | None:
        """How far the first candidate's score is above the second's; None without a second."""
        if len(self.candidates) < 2:
            return None
        return self.candidates[0].score - self.candidates[1].score

    def words(self, span: Span) -> Tokens:
        return self.tokens[span.start : span.end]

    def line_of(self, position: int) -> int | None:
        return self.line if self.line is None or self.on_one_line else self.line + position

    def cover(self) -> list[Span | None]:
        """The entity that each token is part of."""
        cover: list[Span | None] = [None] * len(self.tokens)
        for span in self.spans:
            cover[span.start : span.end] = [span] * (span.end - span.start)
        return cover


@dataclass(frozen=True, slots=True)
class Document:
    """The unit of work: sentences that belong together."""

    sentences: tuple[Sentence, ...]
    is_run: bool = field(default=False, compare=False)
    """Whether it is only a run of sentences that stands in for a document."""


def build_sentences(tokens: Sequence[Tokens], **columns: Iterable[Any]) -> list[Sentence]:
    """Many at once, from a column for each field that is given. Nothing is checked or composed."""
    built, columns["tokens"] = list(map(object.__new__, repeat(Sentence, len(tokens)))), tokens
    for each in fields(Sentence):
        values = columns.get(each.name, repeat(each.default))
        deque(map(getattr(Sentence, each.name).__set__, built, values), maxlen=0)
    return built


def split_nested(names: Iterable[Span]) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Part entities into an outer layer, in which the first and then the longest wins, and others.

    An entity that is given twice keeps its highest score.
    """
    given, reached = list(names), 0
    for span in given:
        if span.start < reached:
            break
        reached = span.end
    else:
        return tuple(given), ()
    if len(distinct := set(given)) < len(given):
        given.sort(key=lambda span: (span.score is None, -(span.score or 0)))
        distinct = set(given)
    outer: list[Span] = []
    rest: list[Span] = []
    for span in sorted(distinct, key=lambda span: (span.start, -span.end, span.label)):
        (rest if outer and span.start < outer[-1].end else outer).append(span)
    return tuple(outer), tuple(sorted(rest))


def sentences_of(documents: Iterable[Document]) -> Iterator[Sentence]:
    return chain.from_iterable(document.sentences for document in documents)


def without_unplaced(documents: Iterable[Document]) -> tuple[Document, ...]:
    """As they are once written, since no file holds an entity that is not in its text."""
    return tuple(
        Document(tuple(replace(s, unplaced=()) if s.unplaced else s for s in d.sentences), d.is_run)
        for d in documents
    )


def labels_of(documents: Iterable[Document]) -> set[str]:
    return {span.label for sentence in sentences_of(documents) for span in sentence.names}


def sizes_of(documents: Iterable[Document]) -> dict[str, int]:
    sentences = list(sentences_of(documents))
    return {
        "sentences": len(sentences),
        "tokens": sum(len(sentence.tokens) for sentence in sentences),
        "names": sum(len(sentence.names) for sentence in sentences),
    }


def longest_list(documents: Iterable[Document]) -> int:
    """The most candidates that any sentence has."""
    return max((len(sentence.candidates) for sentence in sentences_of(documents)), default=0)


def cut_into_runs(sentences: Sequence[Sentence], length: int = RUN_LENGTH) -> tuple[Document, ...]:
    """Cut sentences into runs that serve as documents."""
    return tuple(
        Document(tuple(sentences[start : start + length]), is_run=True)
        for start in range(0, len(sentences), length)
    )


def batch_up(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Runs of consecutive items whose sizes add up to at most ``limit``, or of one item."""
    batch: list[T] = []
    total = 0
    for item in items:
        size = size_of(item)
        if total and total + size > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


def token_count(document: Document) -> int:
    return sum([len(sentence.tokens) for sentence in document.sentences])


def regroup(sentences: Iterable[Sentence], like: Iterable[Document]) -> tuple[Document, ...]:
    """Put sentences into documents of the same sizes as those of ``like``."""
    rest = iter(sentences)
    return tuple(Document(tuple(next(rest) for _ in d.sentences), d.is_run) for d in like)


def without_entities(documents: Sequence[Document]) -> tuple[Document, ...]:
    return regroup((sentence.untagged() for sentence in sentences_of(documents)), documents)


def drop_held_out(documents: Iterable[Document], held_out: Iterable[Document]) -> list[Document]:
    """The documents less every sentence that has the same tokens as one of ``held_out``."""
    texts = {sentence.tokens for sentence in sentences_of(held_out)}
    return [Document(tuple(s for s in d.sentences if s.tokens not in texts)) for d in documents]


def pair_sentences(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> list[tuple[Sentence, Sentence]]:
    """Pair the sentences of two taggings of one text."""
    left, right = list(sentences_of(gold)), list(sentences_of(predicted))
    if [len(sentence.tokens) for sentence in left] != [len(sentence.tokens) for sentence in right]:
        raise InputError(
            "gold and prediction do not have the same sentences",
            "Read them together with nermend.scoring.read_pair, which shows where they differ",
        )
    return list(zip(left, right, strict=True))


def overlapping(cover: Sequence[Span | None], start: int, end: int) -> tuple[Span, ...]:
    """The entities of a ``Sentence.cover`` that have a token in this stretch."""
    found: list[Span] = []
    for span in cover[start:end]:
        if span and not (found and found[-1] is span):
            found.append(span)
    return tuple(found)


def group_overlaps(items: Iterable[T], span_of: Callable[[T], Span]) -> Iterator[list[T]]:
    """Group items whose spans overlap, directly or through others, in the order of the text."""
    chain: list[T] = []
    end = 0
    for item in sorted(items, key=span_of):
        if chain and span_of(item).start >= end:
            yield chain
            chain = []
        chain.append(item)
        end = max(end, span_of(item).end)
    if chain:
        yield chain


def shift_spans(first: int, spans: Iterable[Span]) -> tuple[Span, ...]:
    """The same entities, in a stretch that starts at the token ``first``."""
    return tuple(span.shifted(-first) for span in spans)


def batch_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Batches of indices, longest first, each within ``budget`` if padded to its first length."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def as_probability(value: object) -> float | None:
    """None unless it is a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, float | Real):
        return None
    return None if value < 0 or not value <= MAX_SCORE else min(float(value), 1.0)


def probabilities(sentence: Sentence, *, has_lists: bool = False) -> dict[Span, float]:
    """Each entity's score or, without one, the share of the list's probability that has it.

    An entity with neither is left out. A lone candidate says nothing, unless its tagger was asked
    for more and had no others: ``has_lists`` says that the rest of its output has longer lists.
    """
    found = {span: span.score for span in sentence.names if span.score is not None}
    if len(sentence.candidates) < (1 if has_lists else 2):
        return found
    best = max(candidate.score for candidate in sentence.candidates)
    weights = [exp(candidate.score - best) for candidate in sentence.candidates]
    shares, total = dict.fromkeys(sentence.spans, 0.0), sum(weights)
    for candidate, weight in zip(sentence.candidates, weights, strict=True):
        for span in filter(shares.__contains__, candidate.spans):
            shares[span] += weight / total
    return shares | found
