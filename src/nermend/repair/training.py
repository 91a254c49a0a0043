"""Training a cascade on some folds: its resources, its sources, and its stages around the prior.

Each fold is described by sources that were fitted without it, and passed on to the next stage as
rankers that were fitted without it saw it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from nermend.core import Document, Sentence
from nermend.core.arrays import Floats, Ints, Keys, Mask
from nermend.core.documents import drop_held_out, token_count
from nermend.extraction.extractors import Annotations, train_extractors
from nermend.extraction.lexicon import build_lexicon
from nermend.extraction.span_model import SpanTrainer
from nermend.extraction.token_table import MARGIN, EntityColumns, TokenTable
from nermend.languages import Language
from nermend.learning.features import FeatureKind, Matrix, Weights
from nermend.learning.maxent import SpanLattice, fit_ranker
from nermend.repair.cascade import (
    HEADS,
    REWEIGHS,
    SETTLES_AT,
    Cascade,
    Stage,
    bar_for,
    decode,
    open_table,
    prior_weights,
    rescore,
    setting_of,
    stage_features,
)
from nermend.repair.context import CandidateTable, Context, Resources
from nermend.repair.drift import backoff_for, caution_for
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.auxiliary import MEMBER
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.gazetteers import LIST
from nermend.repair.evidence.nbest import NEAR, nbest_entities
from nermend.repair.evidence.type_map import count_overlaps, learn_type_map
from nermend.repair.folds import Fold, TrainingFolds, sentence_keys
from nermend.scoring import Counts

_AMPLE_TOKENS, _AMPLE_TIMES = 100_000, 3
"""Training text so long, and so many times the gold's length, stands in for every set of folds."""
_ENTITIES, _FLOORS = (500, 5000), (0.04, 0.015)
"""A span model with little to learn from rules out little. The sequence model then proposes."""
_FittedSources = tuple[Resources, tuple[Evidence, ...]]

_VARIANCES = np.array([0.06, 0.06, 0.35, 0.06, 0.025])
"""How far a weight may move, for each kind of feature, and last for one that the prior has."""
_ADDED_VARIANCE, _BACKOFF_VARIANCE = 0.02, 0.05
_MARGINS = 0.03, 0.15, 0.3
"""The first that gains on held-out text is taken, or else the last."""
_LEAST_SHARE, _LEAST_GAIN, _BENEFIT_OF_DOUBT = 0.005, 5.0, 30.0
"""What a stage must gain in held-out log-likelihood. One that the prior knows to be useful has the
benefit of the doubt, since a few labels cannot show what it gains on longer text."""


class ResourceLearner:
    """Reads the labelled text once, and fits on each part of it once."""

    def __init__(
        self,
        training: TrainingFolds,
        train: Sequence[Document],
        language: Language,
        annotations: Annotations,
        seed: int,
    ) -> None:
        self.given: Sequence[Evidence] = ()
        """Further sources, which hold out each fold by themselves."""
        folds, self._options = training.every, (language, annotations, seed)
        self._documents = [*(each for fold in folds for each in fold.documents), *train]
        self._labels = labels = tuple(folds[0].labels)
        self._text = text = TokenTable(self._documents, folds[0].output.text.lists)
        numbers = {label: number for number, label in enumerate(labels)}
        self._gold = EntityColumns.of(text, (each.spans for each in text.sentences), numbers)
        self._keys, firsts = sentence_keys(text), dict[Sentence, int]()
        self._is_first = np.array(
            [firsts.setdefault(s, n) == n for n, s in enumerate(text.sentences)]
        )
        self._spans = SpanTrainer(text, self._gold, len(labels), _tagger_extents(folds), seed)
        size = sum(map(token_count, train))
        self._is_ample = size >= max(_AMPLE_TOKENS, _AMPLE_TIMES * (text.lengths.sum() - size))
        self._sources = [source for source in SOURCES if source.suits(training)]
        said = {x.source for _, guess in training.pairs() for x in guess.auxiliary}
        self._others = sorted(source for source in said if source.startswith((MEMBER, LIST)))
        self._shared: dict[frozenset[Fold], Resources] = {}
        self._fitted: dict[frozenset[Fold], _FittedSources] = {}
        if self._is_ample:
            self._shared[frozenset(folds)] = self._resources(training.without(*folds))

    def fit(self, training: TrainingFolds) -> _FittedSources:
        resources, sources = self._fit(training)
        return resources, (*sources, *self.given)

    def _fit(self, training: TrainingFolds) -> _FittedSources:
        if training.held_out not in self._fitted:
            shared = training
            if training.held_out and self._is_ample:
                shared = training.without(*training.every)
            if shared.held_out not in self._shared:
                self._shared[shared.held_out] = self._resources(shared)
            overlaps = count_overlaps(training.pairs(), self._others)
            types = {
                source: learn_type_map(each, self._labels) for source, each in overlaps.items()
            }
            resources = replace(self._shared[shared.held_out], types=types)
            sources = tuple(source.fit(training, resources) for source in self._sources)
            self._fitted[training.held_out] = resources, sources
        return self._fitted[training.held_out]

    def _resources(self, training: TrainingFolds) -> Resources:
        (language, annotations, seed), text = self._options, self._text
        included = self._is_first & training.allows(self._keys)
        held_out = [
            each for fold in training.every if fold in training.held_out for each in fold.documents
        ]
        extractors = next((each.extractors for each in self._shared.values()), None)
        # Ample training text teaches the extractors all that they can learn from entities alone.
        if not (extractors and self._is_ample and not any(annotations)):
            documents = drop_held_out(self._documents, held_out)
            extractors = train_extractors(
                documents, language, annotations.without(held_out), seed=seed
            )
        lexicon = build_lexicon(text, self._gold, len(self._labels), included)
        model = self._spans.fit(included)
        entities = included[text.sentence_of[self._gold.starts]].sum()
        floor = float(np.interp(entities, _ENTITIES, _FLOORS))
        return Resources(self._labels, {}, text.lists, lexicon, model, extractors, floor)


def _tagger_extents(folds: Sequence[Fold]) -> tuple[Ints, Ints]:
    """What the tagger took, or nearly took, for entities, in the folds laid end to end."""
    found, first = [], 0
    for fold in folds:
        entities, _, stats, _ = fold.output.cached(nbest_entities)
        for each in (fold.output.entities, entities.take(stats[1] > -NEAR)):
            found.append(np.array(each[:2]) + first)
        first += fold.output.text.size - MARGIN
    starts, ends = np.concatenate(found, axis=1)
    return starts, ends


@dataclass
class FoldExample:
    """A fold's candidates as they go through the stages, with their answers."""

    fold: Fold
    sources: Sequence[Evidence]
    table: CandidateTable
    first: Floats = field(init=False)
    right: Mask = field(init=False)
    matrix: Matrix | None = None
    """The features so far, of the open candidates."""

    def __post_init__(self) -> None:
        table, gold = self.table, self.fold.gold
        self.first = table.scores
        self.right = gold.label_of(gold.exactly(table.starts, table.ends)) == table.labels

    def counts(self, chosen: Mask) -> Counts:
        return Counts(len(self.fold.gold.starts), int(chosen.sum()), int(self.right[chosen].sum()))

    def unmatched(self) -> tuple[Mask, Mask]:
        """Which open candidates are the tagger's and meet no right one, and which meet the gold."""
        rows, gold = self.table.opened, self.fold.gold
        right = self.table.entities.take(self.right)
        return rows.own & ~right.meet(rows.starts, rows.ends), gold.meet(rows.starts, rows.ends)

    def advance(self, matrix: Matrix, scores: Floats) -> None:
        table = rescore(self.table, scores, SETTLES_AT)
        self.table, self.matrix = table, matrix.take(table.open[self.table.open])


@dataclass(frozen=True)
class RankingProblem:
    """What a ranker is fitted to: some candidates of all the folds, laid end to end."""

    matrix: Matrix
    starts: Ints
    ends: Ints
    right: Mask
    base: Floats
    """The part of each score that is not learnt."""
    sentences: Keys

    @classmethod
    def of(
        cls, examples: Sequence[FoldExample], matrices: Sequence[Matrix], *, afresh: bool
    ) -> "RankingProblem":
        columns, first = [], 0
        for each in examples:
            rows, is_open = each.table.opened, each.table.open
            base = each.first[is_open] if afresh else rows.scores
            keys = each.fold.keys[rows.sentences]
            columns.append(
                (rows.starts + first, rows.ends + first, each.right[is_open], base, keys)
            )
            first += rows.context.text.size
        return cls(Matrix.stacked(matrices), *map(np.concatenate, zip(*columns, strict=True)))

    def take(self, rows: Mask) -> "RankingProblem":
        columns: tuple[Any, ...] = self.starts, self.ends, self.right, self.base, self.sentences
        return RankingProblem(self.matrix.take(rows), *(each[rows] for each in columns))

    def partial(self, examples: Sequence[FoldExample]) -> "RankingProblem":
        """Whether an entity of the tagger's is partly right, where no candidate is wholly so."""
        rows, right = map(
            np.concatenate, zip(*(each.unmatched() for each in examples), strict=True)
        )
        return replace(self, right=right, base=self.base * 0).take(rows)

    def only(self, kind: FeatureKind) -> "RankingProblem":
        return replace(self, matrix=self.matrix.keep(self.matrix.kinds == kind))

    def fit(self, prior: Floats, variance: Floats | float, start: Floats | None = None) -> Floats:
        """How far each weight moves, given the ``prior`` score of each row."""
        if not len(self.right):
            return np.zeros(len(self.matrix.keys))
        lattice = SpanLattice(self.starts, self.ends)
        return fit_ranker(
            self.matrix.values, lattice, self.right, self.base + prior, variance, start
        )

    def loss(self, scores: Floats) -> float:
        if not len(scores):
            return 0.0
        totals = SpanLattice(self.starts, self.ends).marginals(scores)[1]
        return float(totals.sum() - scores[self.right].sum())


def build_example(fold: Fold, learner: ResourceLearner, training: TrainingFolds) -> FoldExample:
    resources, sources = learner.fit(training)
    return FoldExample(fold, sources, open_table(Context(fold.output, resources), sources))


class _Head:
    """One pair of a cascade's columns. ``prior`` has the same pair first."""

    def __init__(
        self, problem: RankingProblem, training: TrainingFolds, prior: Weights, variance: Floats
    ) -> None:
        has_prior = prior.index.find(problem.matrix.keys) < len(prior.keys)
        kept = (problem.matrix.counts() > 1) | has_prior
        self._variance = variance[np.where(has_prior, -1, problem.matrix.kinds)[kept]]
        self._priors = problem.matrix.scores(prior)
        self._problem = replace(problem, matrix=problem.matrix.keep(kept))
        self._training, self._prior = training, prior
        self._start: Floats | None = None

    def held_out(self) -> Floats:
        """The score of each row, from weights that were fitted without its fold."""
        problem, training = self._problem, self._training
        scores, moves = problem.base + self._priors[:, 0], []
        learnt, is_done = np.zeros(len(scores)), ~training.allows(problem.sentences)
        for fold in training.folds:
            rows = training.without(fold).allows(problem.sentences)
            moves.append(problem.take(rows).fit(self._priors[rows, 0], self._variance))
            learnt = np.where(rows | is_done, learnt, problem.matrix.values @ moves[-1])
            is_done |= ~rows
        self._start = np.mean(moves, axis=0)
        return np.asarray(scores + learnt)

    def weights(self, caution: float = 0.0) -> Weights:
        """In unfamiliar text even the tagger's habits differ, so the second column learns only what
        other readers are worth. The first takes the share ``caution`` from it."""
        rows = self._training.allows(self._problem.sentences)
        problem, priors = self._problem.take(rows), self._priors[rows]
        moves = problem.fit(priors[:, 0], self._variance, self._start)
        others = problem.only(FeatureKind.OPINION)
        parts: list[tuple[Keys, int, Any]] = [
            (self._prior.keys, 0, self._prior.values),
            (problem.matrix.keys, 0, moves),
            (others.matrix.keys, 1, others.fit(priors[:, 1], _BACKOFF_VARIANCE)),
        ]
        both = Weights.of(parts, 2)
        return Weights(both.keys, both.values @ np.array([[1 - caution, 0], [caution, 1]], "f4"))


class _Trainer:
    """Adds stages to ``cascade``, and takes the folds' candidates through each."""

    def __init__(self, training: TrainingFolds, learner: ResourceLearner) -> None:
        self._training = training
        self._examples = examples = [
            build_example(fold, learner, training.without(fold)) for fold in training.folds
        ]
        self._before = before = sum((each.counts(each.table.own) for each in examples), Counts())
        self._prior = prior_weights(setting_of(before))
        self._heads, self._partial = list[Weights](), list[Floats]()
        self._caution = 0.0
        known = sum(int((each.table.own & each.table.known).sum()) for each in examples)
        self.cascade = Cascade(
            *learner.fit(training),
            stages=(),
            weights=Weights.of((), 2),
            list_size=training.every[0].output.list_size,
            bar=bar_for(before.f1),
            margin=_MARGINS[0],
            known=known / max(1, before.predicted),
        )

    def add(self, stage: str, controls: list[Cascade] | None) -> None:
        """A later stage is left out unless it gains, or there are ``controls``."""
        matrices, problem = self._describe(stage, blank=False)
        head, is_first = self._head(stage, problem), not self._heads
        scores = head.held_out()
        if is_first:
            self._fit_partial(problem, matrices)
        elif controls is None and not self._gains(stage, problem, scores):
            return
        if controls is not None:
            # Its own prior would bring its evidence back when it is applied.
            earlier = "structure" if REWEIGHS[stage] and not is_first else ""
            blank = self._head(earlier, self._describe(stage, blank=True)[1])
            controls.append(self._extend(stage, blank.weights()))
        parts = np.split(scores, np.cumsum([each.values.shape[0] for each in matrices])[:-1])
        for example, matrix, own in zip(self._examples, matrices, parts, strict=True):
            example.advance(matrix, own)
        if is_first:
            repaired = (self._f1(_MARGINS[0]) - self._before.f1) / max(1e-9, 1 - self._before.f1)
            self.cascade = replace(self.cascade, backoff=backoff_for(repaired, self.cascade.known))
            self._caution = caution_for(self._before, repaired)
        weights = head.weights(self._caution)
        self.cascade = self._extend(stage, weights)
        self._heads.append(weights)

    def finish(self) -> Cascade:
        margin = next((x for x in _MARGINS if self._f1(x) > self._before.f1), _MARGINS[-1])
        return replace(self.cascade, bar=bar_for(self._f1(margin)), margin=margin)

    def _describe(self, stage: str, *, blank: bool) -> tuple[list[Matrix], RankingProblem]:
        """Each fold's features so far, and what this stage is fitted to."""
        examples, afresh = self._examples, REWEIGHS[stage]
        own = [
            stage_features(x.table, stage, () if blank else x.sources).matrix() for x in examples
        ]
        every = [x.matrix.beside(m) if x.matrix else m for x, m in zip(examples, own, strict=True)]
        return every, RankingProblem.of(examples, every if afresh else own, afresh=afresh)

    def _head(self, name: str, problem: RankingProblem) -> _Head:
        if name not in HEADS:
            variances = np.full(len(_VARIANCES), _ADDED_VARIANCE)
            return _Head(problem, self._training, Weights.of((), 2), variances)
        first = 2 * HEADS.index(name)
        prior = Weights.of([(self._prior.keys, 0, self._prior.values[:, first : first + 2])], 2)
        return _Head(problem, self._training, prior, _VARIANCES)

    def _fit_partial(self, problem: RankingProblem, matrices: Sequence[Matrix]) -> None:
        weights = self._head("partial", problem.partial(self._examples)).weights()
        self._heads.append(weights)
        for example, matrix in zip(self._examples, matrices, strict=True):
            self._partial.append(chances := np.ones(len(example.table)))
            chances[example.table.open] = expit(matrix.scores(weights)[:, 0])

    def _gains(self, stage: str, problem: RankingProblem, scores: Floats) -> bool:
        last = problem.loss(np.concatenate([each.table.opened.scores for each in self._examples]))
        needed = _LEAST_SHARE * last + (-_BENEFIT_OF_DOUBT if stage in HEADS else _LEAST_GAIN)
        return last - problem.loss(scores) >= needed

    def _f1(self, margin: float) -> float:
        counts = (
            each.counts(decode(each.table, each.table.beliefs, partial, self.cascade.bar, margin))
            for each, partial in zip(self._examples, self._partial, strict=True)
        )
        return sum(counts, Counts()).f1

    def _extend(self, stage: str, last: Weights) -> Cascade:
        parts = ((each.keys, 2 * at, each.values) for at, each in enumerate([*self._heads, last]))
        stages = *self.cascade.stages, Stage(stage)
        return replace(self.cascade, stages=stages, weights=Weights.of(parts, 2 + 2 * len(stages)))


def train_cascade(
    training: TrainingFolds,
    learner: ResourceLearner,
    advance: Callable[[], None] = lambda: None,
    controls: list[Cascade] | None = None,
) -> Cascade:
    """With ``controls``, every stage is kept, and the list gets the cascade up to each stage with
    that stage's own evidence blanked."""
    trainer = _Trainer(training, learner)
    for stage in REWEIGHS:
        trainer.add(stage, controls)
        advance()
    return trainer.finish()
