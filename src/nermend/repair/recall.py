"""Covering a share of the entities' characters, for redaction.

A logistic model gives each word's probability of being in some entity, from what the cascade and
its sources believe. Every word above a threshold is then put in one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import diags_array
from scipy.special import expit, logit

from nermend.core.arrays import Floats, Ints, Mask
from nermend.core.counts import characters_in, ratio
from nermend.learning.features import Features, Matrix, Weights, scoped, sums_by_key
from nermend.learning.maxent import fit_logistic
from nermend.repair.cascade import Verdict
from nermend.repair.context import NEW, UNSEEN, CandidateTable
from nermend.repair.evidence.base import Evidence
from nermend.repair.folds import Fold

_VARIANCE, _FAINT = 0.5, 1e-4
_THRESHOLDS = np.arange(3, -7.01, -0.05)
"""In log-odds. The last still leaves the plainest words uncovered."""
_UNSEEN_MISSES = 2
_ERRORS, _TOLERATED = 1.28, 0.01
"""So many standard errors of bad luck may cost no more than this share."""


class CoveragePoint(NamedTuple):
    """Held-out shares of characters, at one threshold."""

    coverage: float
    precision: float
    supported: float
    """The coverage that may be counted on, with so few labels."""
    marked: float
    """Of all the text's."""


@dataclass(frozen=True, slots=True)
class Recall:
    target: float
    point: CoveragePoint

    @property
    def reachable(self) -> bool:
        return self.point.supported >= self.target

    def to_dict(self) -> dict[str, Any]:
        return {"target": self.target, "reachable": self.reachable, **self.point._asdict()}


@dataclass(frozen=True)
class RecallModel:
    weights: Weights
    threshold: float

    def widen(self, verdict: Verdict, sources: Sequence[Evidence]) -> Verdict:
        """With each run of likely words that lie in no chosen candidate made one. Its belief is
        then its words' mean probability."""
        table, words = verdict.table, TokenBeliefs(verdict, sources)
        odds = words.features().scores(self.weights)[0, :, 0]
        wanted = (odds >= self.threshold) & words.is_word & ~words.is_covered
        starts, ends = np.flatnonzero(np.diff(wanted, prepend=False)).reshape(-1, 2).T
        rows, new = _find_or_add_candidates(table, starts, ends, words.by_type)
        forced = np.concatenate([np.isin(np.arange(len(table)), rows), np.ones(len(new), bool)])
        widened = verdict.beside(new, forced)
        table, sums = widened.table, np.concatenate([[0], expit(odds.astype(float)).cumsum()])
        chances = (sums[table.ends] - sums[table.starts]) / (table.ends - table.starts)
        beliefs = np.where(forced, chances.clip(0, 1), table.beliefs)
        return widened._replace(table=replace(table, beliefs=beliefs))


class TokenBeliefs:
    """What is believed of each position of an output."""

    def __init__(self, verdict: Verdict, sources: Sequence[Evidence]) -> None:
        table, context = verdict.table, verdict.table.context
        self._output, size = context.output, context.text.size
        self.is_word = context.text.is_word
        chosen = table.entities.take(verdict.chosen)
        unseen = context.output.entities.take(context.numbers == UNSEEN)
        self.is_covered = (chosen.cover(size) >= 0) | (unseen.cover(size) >= 0)
        steps = np.zeros((size + 1, len(context.labels)))
        np.add.at(steps, (table.starts, table.labels), table.beliefs)
        np.subtract.at(steps, (table.ends, table.labels), table.beliefs)
        readers = {"cascade": steps.cumsum(axis=0)[:-1, : context.givable]}
        readers |= {x.name: found for x in sources if (found := x.inside(context)) is not None}
        self._chances = {name: each.sum(axis=1) for name, each in readers.items()}
        self.by_type: Floats = np.sum(list(readers.values()), axis=0)

    def features(self) -> Features:
        text = self._output.text
        features = Features(text.size, {"shape": text.shapes, "case": text.cases})
        odds = {k: logit(v.clip(_FAINT, 1 - _FAINT)) / 2 for k, v in self._chances.items()}
        keys = scoped(text.lower, text.document_of[text.sentence_of])
        mentions, covered = sums_by_key(keys, [self.is_word, self.is_covered], keys)
        features.add("{name}", odds | {"elsewhere": 2 * covered / mentions.clip(1)})
        features.add(
            "bias*4|shape {shape}|case {shape} {case} {opens}|tagged {tagged}"
            "|beside {left} {right}|beside {left} {right} {shape}",
            opens=np.roll(~self.is_word, 1),
            tagged=self._output.entities.cover(text.size) >= 0,
            left=np.roll(self.is_covered, 1),
            right=np.roll(self.is_covered, -1),
        )
        return features


def _find_or_add_candidates(
    table: CandidateTable, starts: Ints, ends: Ints, by_type: Floats
) -> tuple[Ints, CandidateTable]:
    """The likeliest candidate for each stretch that has any, and new ones for the rest."""
    size, order = table.context.text.size, np.lexsort((table.beliefs, table.own))[::-1]
    extents = (table.starts * size + table.ends)[order]
    _, found, rows = np.intersect1d(starts * size + ends, extents, return_indices=True)
    starts, ends = np.delete(starts, found), np.delete(ends, found)
    sums = np.pad(by_type.cumsum(axis=0), ((1, 0), (0, 0)))
    labels = (sums[ends] - sums[starts]).argmax(axis=1)
    return order[rows], table.unweighed(starts, ends, labels, NEW)


class RecallCalibration:
    """From each fold's held-out beliefs. A fold's words are judged by weights from the others."""

    def __init__(self, folds: Sequence[Fold], words: Sequence[TokenBeliefs]) -> None:
        is_word, is_covered = (
            np.concatenate([getattr(x, name) for x in words]) for name in ("is_word", "is_covered")
        )
        matrix = Matrix.stacked([each.features().matrix() for each in words]).take(is_word)
        sizes, is_gold, documents, homes = np.concatenate(
            list(map(_position_columns, range(len(folds)), folds)), axis=1
        )[:, is_word]
        signed = diags_array(2.0 * is_gold - 1) @ matrix.values

        def fit_weights(rows: Mask) -> Weights:
            found = fit_logistic(signed[rows], np.zeros(rows.sum()), _VARIANCE)
            return Weights.of([(matrix.keys, 0, found)], 1)

        self.weights = fit_weights(homes >= 0)
        self.held_out = [fit_weights(homes != number) for number in range(len(folds))]
        odds = np.choose(homes, [matrix.scores(each)[:, 0] for each in self.held_out])
        firsts = np.where(is_covered[is_word], 0, (-_THRESHOLDS).searchsorted(-odds))
        _, units = np.unique(documents * len(folds) + homes, return_inverse=True)
        self.curve = _coverage_curve(firsts, sizes, sizes * is_gold, sizes * expit(odds), units)

    def choose(self, target: float) -> tuple[Recall, float]:
        """With its threshold."""
        at = operating_point(self.curve, target)
        return Recall(target, self.curve[at]), float(_THRESHOLDS[at])


def operating_point(curve: Sequence[CoveragePoint], target: float) -> int:
    """The first that supports the target, or else the first that supports nearly the most."""
    most = max(point.supported for point in curve)
    wanted = target if target <= most else most - _TOLERATED / 2
    return next(at for at, point in enumerate(curve) if point.supported >= wanted)


def _position_columns(number: int, fold: Fold) -> Ints:
    """For each: its characters, whether it is in an entity, its document, and its fold."""
    text = fold.output.text
    sizes = np.fromiter(map(characters_in, text.tokens), np.intp)
    documents = text.document_of[text.sentence_of]
    return np.array([sizes, fold.gold.cover(text.size) >= 0, documents, np.full(text.size, number)])


def _coverage_curve(
    firsts: Ints, sizes: Ints, gold: Ints, expected: Floats, units: Ints
) -> list[CoveragePoint]:
    """``firsts`` has the first threshold at which each word is covered.

    Misses are rare, so their count is averaged with what the probabilities expect. As in conformal
    risk control (Angelopoulos et al. 2024), further entities then count as missed, which bounds the
    mean loss. The second bound is for a sample that was luckier than the mean.
    """
    steps, count, total = len(_THRESHOLDS) + 1, units.max() + 1, gold.sum()
    found = np.bincount(units * steps + firsts, gold, count * steps).reshape(count, -1).cumsum(1)
    given, foreseen = (np.bincount(firsts, each, steps).cumsum() for each in (sizes, expected))
    coverage = found.sum(axis=0) / total
    spread = ((found - found[:, -1:] * coverage) ** 2).sum(axis=0) * count / max(1, count - 1)
    entities = np.count_nonzero(np.diff(gold > 0, prepend=False) & (gold > 0))
    mean = (coverage + 1 - (foreseen[-1] - foreseen) / total) / 2
    mean *= entities / (entities + _UNSEEN_MISSES)
    supported = mean - np.maximum(0, _ERRORS * np.sqrt(spread) / total / 2 - _TOLERATED)
    precisions = map(ratio, (coverage * total).tolist(), given.tolist())
    marked = (given / given[-1]).tolist()
    return list(
        map(CoveragePoint, coverage.tolist(), precisions, supported.clip(0).tolist(), marked)
    )[:-1]
