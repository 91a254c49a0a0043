"""The tagger's own scores: of each entity, or of each candidate in an N-best list."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import exp
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from nermend.core import Candidate
from nermend.core.arrays import Floats, Ints, Keys, Mask, number_values
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.extraction.token_table import EntityColumns
from nermend.learning.features import Features, KeyIndex, scoped, sums_by_key
from nermend.repair.context import CandidateTable, Context, TaggerOutput
from nermend.repair.evidence.base import Edit, Evidence, Proposals

_FAR = 12.0
"""A candidate this far behind the first is as good as absent."""
NEAR = 10.0
_SURE, _DOUBTED = 7.0, 4.0
"""An entity's lead, or the log-odds of its score."""
_FAINTEST = 0.01
_BANDS = np.array([0, 1, 2, 4, 8])
_TEMPERATURE = 3.0
"""Taggers are too sure of themselves, so their chances are also read flattened by this much."""

_SpanKey = tuple[int, int, str]


class EntityStats(NamedTuple):
    rank: int
    """Of the first candidate that has the entity, from 0; -1 if none does."""
    lead: float
    """How far the best candidate with it is above the best without it."""
    share: float
    """Of the candidates."""
    chance: float
    flat_chance: float


class NBestStats:
    """Scores count only against each other, so a list need not hold true probabilities."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.size = len(candidates)
        gaps: list[float] = []
        ranks: dict[_SpanKey, list[int]] = defaultdict(list)
        for rank, (spans, score) in enumerate(candidates):
            if candidates[0].score - score >= _FAR:
                break
            gaps.append(candidates[0].score - score)
            for span in spans:
                ranks[span.start, span.end, span.label].append(rank)
        sharp, flat = _softmax(gaps, 1.0), _softmax(gaps, _TEMPERATURE)
        count = len(gaps)
        gaps.append(gaps[-1] if count == self.size > 1 else _FAR)  # whatever is not listed
        self.margin = gaps[1]
        self.absent = EntityStats(-1, -gaps[-1], 0.0, 0.0, 0.0)
        self.entities: dict[_SpanKey, EntityStats] = {}
        for name, held in ranks.items():
            if held[0]:
                lead = -gaps[held[0]]
            else:
                lead = gaps[next((at for at, rank in enumerate(held) if at != rank), len(held))]
            chances = sum([sharp[rank] for rank in held]), sum([flat[rank] for rank in held])
            self.entities[name] = EntityStats(held[0], lead, len(held) / count, *chances)


class NBestEntities(NamedTuple):
    """Every entity that an output's lists have."""

    entities: EntityColumns
    types: list[str]
    """What their labels count in."""
    stats: Floats
    """(the fields of a ``EntityStats``, entities)."""
    sentences: Floats
    """(2, sentences): the margin, and the lead of an entity that is absent; NaN with no list."""


def nbest_entities(output: TaggerOutput) -> NBestEntities:
    text, rows, labels = output.text, list[tuple[float, ...]](), list[str]()
    sentences = np.full((2, len(text.sentences)), np.nan)
    for number, sentence in enumerate(text.sentences if output.list_size else ()):
        if sentence.candidates:
            nbest = NBestStats(sentence.candidates[: output.list_size])
            first = text.starts[number]
            sentences[:, number] = nbest.margin, nbest.absent.lead
            for (start, end, label), entry in nbest.entities.items():
                rows.append((first + start, first + end, *entry))
                labels.append(label)
    columns, (numbers, types) = np.array(rows).reshape(-1, 7).T, number_values(labels)
    starts, ends = columns[:2].astype(np.intp)
    return NBestEntities(EntityColumns(starts, ends, numbers), types, columns[2:], sentences)


def entity_odds(output: TaggerOutput) -> Floats:
    """The log-odds of each entity's own score; NaN where it has none."""
    scores = np.array([span.score for span in output.spans], dtype=float)
    return np.asarray(logit(scores.clip(1e-4, 1 - 1e-4)))


class NBestEvidence(Evidence):
    """The paper's HMMMargin and Voting, and their kin."""

    name = "scores"

    def judge(self, context: Context) -> tuple[Mask | bool, Mask]:
        leads = context.output.cached(entity_odds)[context.numbers >= 0]
        if not context.output.list_size:
            return False, leads < _DOUBTED
        leads = _look_up_stats(context, context.own)[1]
        return leads >= _SURE, leads < _DOUBTED

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        if context.output.list_size:
            (starts, ends, labels), types, stats, _ = context.output.cached(nbest_entities)
            near = (stats[1] > -NEAR) & (ends - starts <= MAX_PHRASE_TOKENS)
            labels = np.maximum(-1, context.numbered(types))[labels]
            yield Proposals(starts[near], ends[near], labels[near], stats[1, near])

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        output = rows.context.output
        if output.list_size:
            _describe_lists(rows, features)
        if not np.isnan(odds := output.cached(entity_odds)).all():
            low, high = output.entities.overlapped(rows.starts, rows.ends)
            at = np.flatnonzero((low < high) & ~np.isnan(odds[high - 1]))
            odds = odds[high[at] - 1]
            # Taggers differ in how sure they sound, so a score is also read within narrow bounds.
            amounts = {"score": (odds - 2) / 4, "near score": odds.clip(-1, 3) - 2}
            features.add("{name} {how}|{name} {side}|{name} {side} {label}*0.5", amounts, rows=at)

    def explain(self, edit: Edit) -> Iterator[str]:
        (_, _, sentence, start, end, _), context = edit.extent, edit.table.context
        wanted = [(x.start, x.end, context.labels.index(x.label)) for x in edit.added]
        candidates = sentence.candidates[: context.output.list_size]
        for rank, (spans, score) in enumerate(candidates, start=1):
            there = (x for x in spans if x.start < end and start < x.end)
            if [(x.start, x.end, context.number(x.label)) for x in there] == wanted:
                if (odds := exp(min(0.0, score - candidates[0].score))) >= _FAINTEST:
                    share = f"{odds:.0%} of its first's odds"
                    yield f"the tagger's candidate {rank} has this, at {share}"
                return
        for old in edit.removed:
            for span in sentence.spans:
                if span.start == old.start and span.score is not None:
                    yield f"the tagger's score for {old.quote} is {span.score:.2f}"


def _keys(context: Context, starts: Ints, ends: Ints, labels: Ints) -> Keys:
    return scoped(context.keys[labels], starts * context.text.size + ends)


def _by_label(context: Context) -> tuple[KeyIndex, Floats]:
    """Of several types that stand for one label, the one with the best lead counts."""
    (starts, ends, labels), types, stats, _ = context.output.cached(nbest_entities)
    keys = _keys(context, starts, ends, np.maximum(-1, context.numbered(types))[labels])
    order = np.argsort(-stats[1], kind="stable")
    keys, firsts = np.unique(keys[order], return_index=True)
    return KeyIndex(keys), np.concatenate(
        [stats[:, order[firsts]], [[-1], [0], [0], [0], [0]]], axis=1
    )


def _look_up_stats(context: Context, entities: EntityColumns) -> Floats:
    index, stats = context.cached(_by_label)
    found = stats[:, index.find(_keys(context, *entities))]
    absent = context.output.cached(nbest_entities).sentences[
        1, context.text.sentence_of[entities.starts]
    ]
    found[1] = np.where(found[0] < 0, absent, found[1])
    return found


def _describe_lists(rows: CandidateTable, features: Features) -> None:
    context, found = rows.context, rows.context.output.cached(nbest_entities)
    at = np.flatnonzero(~np.isnan(margins := found.sentences[0, rows.sentences]))
    starts, ends, labels = entities = rows.entities.take(at)
    ranks, leads, shares, chances, flat = _look_up_stats(context, entities)
    is_listed = ranks >= 0
    names = "rank {band}|listed {is_listed} {how}"
    features.add(names, rows=at, band=_BANDS.searchsorted(ranks, "right"), is_listed=is_listed)
    amounts = {"margin": np.log1p(margins[at]), "voting": shares, "listed chance": chances}
    features.add("{name} {side}", amounts, rows=at)
    features.add("lead {side} {is_listed}", leads / 4, rows=at, is_listed=is_listed)
    names = "near lead|near lead {known}|near lead type {label}|near lead case {case}"
    features.add(names + "|near lead script {script}", leads.clip(-4, 4) / 2, rows=at)

    # An entity that no candidate has may still share its extent, or one end, with some that do.
    plain, typed = np.full(len(at), context.keys[-1]), context.keys[labels]
    places = np.array([starts * context.text.size + ends, -starts, ends, -starts, ends])
    sums = sums_by_key(keys := scoped(np.array([plain] * 3 + [typed] * 2), places), [flat], keys)[0]
    parts = "name", "extent", "start", "end", "typed start", "typed end"
    summed = dict(zip(parts, (flat, *sums), strict=True))
    features.add("listed {name}*2", summed, rows=at)
    features.add(
        "listed log {name}*0.5", {k: np.log(v + 0.005) for k, v in summed.items()}, rows=at
    )

    # And the tagger's own types there tell which of the gold's it is.
    if context.resources.span_model:
        type_keys = context.output.type_keys(found.types)
        size, (first, last, types) = context.text.size, found.entities
        index = KeyIndex.of(scoped(plain, places[0]))
        table = np.zeros((len(index) + 1, len(type_keys)))
        extents = index.find(scoped(np.full(len(first), context.keys[-1]), first * size + last))
        table[extents, types] = found.stats[4]
        table = table[index.find(keys[0])]
        which, types = table.nonzero()
        features.add(
            "listed as {type} {label}", table[which, types], rows=at[which], type=type_keys[types]
        )


def _softmax(gaps: Sequence[float], temperature: float) -> list[float]:
    weights = [exp(-gap / temperature) for gap in gaps]
    total = sum(weights)
    return [weight / total for weight in weights]
