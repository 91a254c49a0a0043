"""Fitting a cascade around the prior.

Each fold is described by sources that were fitted without it, and passed on to the next stage as
rankers that were fitted without it saw it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from nermend.learning.arrays import Floats, Ints, Keys, Mask
from nermend.learning.features import Kind, Matrix, Weights
from nermend.learning.lattice import Lattice
from nermend.learning.maxent import fit_ranker
from nermend.repair.context import Context
from nermend.repair.decoding import bar_for, decode
from nermend.repair.drift import backoff_for
from nermend.repair.evidence.base import Evidence
from nermend.repair.folds import Fold, Training
from nermend.repair.prior import HEADS, prior_weights, setting_of
from nermend.repair.resources import Learner
from nermend.repair.stages import (
    REWEIGHS,
    SETTLES_AT,
    Cascade,
    Stage,
    describe,
    open_table,
    rescore,
)
from nermend.repair.table import Candidates
from nermend.scoring import Counts

_VARIANCES = np.array([0.06, 0.06, 0.35, 0.025])
"""How far a weight may move, for each ``Kind`` of feature, and last for one that the prior has."""
_ADDED_VARIANCE, _BACKOFF_VARIANCE = 0.02, 0.05
_MARGIN = 0.03
_LEAST_SHARE, _LEAST_GAIN, _BENEFIT_OF_DOUBT = 0.005, 5.0, 30.0
"""What a stage must gain in held-out log-likelihood. One that the prior knows to be useful has the
benefit of the doubt, since a few labels cannot show what it gains on longer text."""


@dataclass
class Example:
    """A fold's candidates as they go through the stages, with their answers."""

    fold: Fold
    sources: Sequence[Evidence]
    table: Candidates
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
        table, rows = self.table, self.table.opened
        right = self.fold.gold._replace(
            starts=table.starts[self.right], ends=table.ends[self.right]
        )
        return rows.own & ~right.meet(rows.starts, rows.ends), self.fold.gold.meet(
            rows.starts, rows.ends
        )

    def advance(self, matrix: Matrix, scores: Floats) -> None:
        table = rescore(self.table, scores, SETTLES_AT)
        self.table, self.matrix = table, matrix.take(table.open[self.table.open])


@dataclass(frozen=True)
class Problem:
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
        cls, examples: Sequence[Example], matrices: Sequence[Matrix], *, afresh: bool
    ) -> "Problem":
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

    def take(self, rows: Mask) -> "Problem":
        columns: tuple[Any, ...] = self.starts, self.ends, self.right, self.base, self.sentences
        return Problem(self.matrix.take(rows), *(each[rows] for each in columns))

    def partial(self, examples: Sequence[Example]) -> "Problem":
        """Whether an entity of the tagger's is partly right, where no candidate is wholly so."""
        rows, right = map(
            np.concatenate, zip(*(each.unmatched() for each in examples), strict=True)
        )
        return replace(self, right=right, base=self.base * 0).take(rows)

    def delexicalised(self) -> "Problem":
        return replace(self, matrix=self.matrix.keep(self.matrix.kinds == Kind.DELEXICALISED))

    def fit(self, prior: Floats, variance: Floats | float, start: Floats | None = None) -> Floats:
        """How far each weight moves, given the ``prior`` score of each row."""
        if not len(self.right):
            return np.zeros(len(self.matrix.keys))
        lattice = Lattice(self.starts, self.ends)
        return fit_ranker(
            self.matrix.values, lattice, self.right, self.base + prior, variance, start
        )

    def loss(self, scores: Floats) -> float:
        if not len(scores):
            return 0.0
        return float(
            Lattice(self.starts, self.ends).marginals(scores)[1].sum() - scores[self.right].sum()
        )


def example_of(fold: Fold, learner: Learner, training: Training) -> Example:
    resources, sources = learner.fit(training)
    return Example(fold, sources, open_table(Context(fold.output, resources), sources))


class _Head:
    """One pair of a cascade's columns. ``prior`` has the same pair first."""

    def __init__(
        self, problem: Problem, training: Training, prior: Weights, variance: Floats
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

    def weights(self, *, backs_off: bool) -> Weights:
        rows = self._training.allows(self._problem.sentences)
        problem, priors = self._problem.take(rows), self._priors[rows]
        parts: list[tuple[Keys, int, Any]] = [(self._prior.keys, 0, self._prior.values)]
        parts.append(
            (problem.matrix.keys, 0, problem.fit(priors[:, 0], self._variance, self._start))
        )
        if backs_off:
            plain = problem.delexicalised()
            parts.append((plain.matrix.keys, 1, plain.fit(priors[:, 1], _BACKOFF_VARIANCE)))
        return Weights.of(parts, 2)


def train_cascade(
    training: Training,
    learner: Learner,
    advance: Callable[[], None] = lambda: None,
    controls: list[Cascade] | None = None,
) -> Cascade:
    """With ``controls``, every stage is kept, and the list gets the cascade up to each stage with
    that stage's own evidence blanked."""
    examples = [example_of(fold, learner, training.without(fold)) for fold in training.folds]
    before = sum((each.counts(each.table.own) for each in examples), Counts())
    prior, (resources, sources) = prior_weights(setting_of(before)), learner.fit(training)
    known = sum(int((each.table.own & each.table.known).sum()) for each in examples)
    list_size = training.every[0].output.list_size
    cascade = Cascade(
        resources,
        sources,
        (),
        Weights.of((), 2),
        list_size,
        0.5,
        _MARGIN,
        known / max(1, before.predicted),
    )
    heads, partial = list[Weights](), list[Floats]()

    def head_of(name: str, problem: Problem) -> _Head:
        if name not in HEADS:
            return _Head(problem, training, Weights.of((), 2), np.full(len(Kind), _ADDED_VARIANCE))
        first = 2 * HEADS.index(name)
        return _Head(
            problem,
            training,
            Weights.of([(prior.keys, 0, prior.values[:, first : first + 2])], 2),
            _VARIANCES,
        )

    def described(stage: str, *, blank: bool) -> tuple[list[Matrix], Problem]:
        own = [describe(x.table, stage, () if blank else x.sources).matrix() for x in examples]
        every = [x.matrix.beside(m) if x.matrix else m for x, m in zip(examples, own, strict=True)]
        return every, Problem.of(
            examples, every if REWEIGHS[stage] else own, afresh=REWEIGHS[stage]
        )

    def measure(bar: float) -> Counts:
        chosen = (
            decode(x.table, x.table.beliefs, p, bar, _MARGIN)
            for x, p in zip(examples, partial, strict=True)
        )
        return sum(map(Example.counts, examples, chosen), Counts())

    def extended(stage: str, last: Weights) -> Cascade:
        parts = ((each.keys, 2 * at, each.values) for at, each in enumerate([*heads, last]))
        stages = *cascade.stages, Stage(stage)
        return replace(cascade, stages=stages, weights=Weights.of(parts, 2 + 2 * len(stages)))

    for stage, afresh in REWEIGHS.items():
        matrices, problem = described(stage, blank=False)
        head = head_of(stage, problem)
        scores = head.held_out()
        advance()
        if not heads:
            heads.append(head_of("partial", problem.partial(examples)).weights(backs_off=True))
            for each, matrix in zip(examples, matrices, strict=True):
                partial.append(np.ones(len(each.table)))
                partial[-1][each.table.open] = expit(matrix.scores(heads[0])[:, 0])
        elif controls is None:
            last = problem.loss(np.concatenate([each.table.opened.scores for each in examples]))
            needed = _LEAST_SHARE * last + (-_BENEFIT_OF_DOUBT if stage in HEADS else _LEAST_GAIN)
            if last - problem.loss(scores) < needed:
                continue
        if controls is not None:
            blank = head_of(stage if stage != "structure" else "", described(stage, blank=True)[1])
            controls.append(extended(stage, blank.weights(backs_off=False)))
        ends = np.cumsum([matrix.values.shape[0] for matrix in matrices])
        for each, matrix, own in zip(examples, matrices, np.split(scores, ends[:-1]), strict=True):
            each.advance(matrix, own)
        if not cascade.stages:
            mended = (measure(bar_for(before.f1)).f1 - before.f1) / max(1e-9, 1 - before.f1)
            cascade = replace(cascade, backoff=backoff_for(mended, cascade.known))
        cascade = extended(stage, weights := head.weights(backs_off=afresh and cascade.backoff > 0))
        heads.append(weights)
    return replace(cascade, bar=bar_for(measure(bar_for(before.f1)).f1))
