"""MaxEnt re-rankers in sequence (Ji and Grishman 2006, section 5).

Each stage is a group of sources. A confident stage settles a conflict set, and the rest go on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nermend.learning.arrays import Floats, Ints, Mask, is_first
from nermend.learning.features import Features, Kind, Weights
from nermend.repair.candidates import find_candidates
from nermend.repair.context import Context, Output, Resources
from nermend.repair.decoding import decode
from nermend.repair.drift import unfamiliarity
from nermend.repair.evidence.base import Evidence
from nermend.repair.table import Candidates

REWEIGHS = {"structure": True, "relation": False, "event": False, "coreference": True}
"""The stages, and whether each weighs all the evidence afresh or only adds to the last verdict."""
SETTLES_AT = 0.985
_HOPELESS = 0.005
"""A rival less probable than this does not go on to the next stage."""


class Stage(NamedTuple):
    name: str
    settles_at: float = SETTLES_AT


class Verdict(NamedTuple):
    table: Candidates
    beliefs: dict[str, Floats]
    """After each stage."""
    partial: Floats
    """For each of the tagger's entities, that it meets a true one if no candidate is right."""
    shares: Floats
    """(sources, candidates): what each added to the last score."""
    chosen: Mask
    """The candidates to output."""
    forced: Mask
    """Those of them that were chosen only to reach a recall target."""

    def beside(self, new: Candidates, forced: Mask) -> "Verdict":
        """With more candidates, and with some of them all forced."""

        def padded(values: np.ndarray) -> np.ndarray:
            return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, len(new))])

        beliefs = {stage: padded(each) for stage, each in self.beliefs.items()}
        partial, shares, chosen = map(padded, (self.partial, self.shares, self.chosen))
        return Verdict(self.table.beside(new), beliefs, partial, shares, chosen | forced, forced)


@dataclass(frozen=True)
class Cascade:
    resources: Resources
    sources: tuple[Evidence, ...]
    stages: tuple[Stage, ...]
    weights: Weights
    """Two columns for ``Verdict.partial``, and two for each stage. The second of each pair is for
    unfamiliar text, and is delexicalised."""
    list_size: int
    """How many of each sentence's candidates it weighs; 0 if it was fitted without lists."""
    bar: float
    """An entity is worth having if it is more probable than this."""
    margin: float
    """By how much a change must beat the tagger's own reading."""
    known: float = 0.0
    """The share of the tagger's entities that the labelled text had, in held-out text."""
    backoff: float = 0.0
    """How far the second set of weights counts in wholly unfamiliar text."""
    uncovers: bool = True
    """Whether it may uncover words that the tagger's own scores do not doubt."""

    def __post_init__(self) -> None:
        if self.weights.values.shape[1] != 2 + 2 * len(self.stages):
            raise ValueError("the stages do not fit their weights")

    def weigh(self, output: Output) -> Verdict:
        table = open_table(Context(output, self.resources), self.sources)
        first, beliefs, parts = table.scores, {}, len(self.sources) + 1
        totals = np.zeros((parts, len(table), self.weights.values.shape[1]), np.float32)
        shares, partial = np.zeros((parts, len(table))), np.ones(len(table))
        away = (
            self.backoff * unfamiliarity(table, self.known)
            if self.backoff
            else np.zeros(len(table))
        )
        for number, stage in enumerate(self.stages, start=1):
            if len(rows := np.flatnonzero(table.open)):
                totals[:, rows] += describe(table, stage.name, self.sources).scores(
                    self.weights, parts
                )
                if number == 1:
                    partial[rows] = expit(_mixed(totals, 0, rows, away).sum(axis=0))
                added, afresh = _mixed(totals, number, rows, away), REWEIGHS[stage.name]
                shares[:, rows] = added if afresh else added + shares[:, rows]
                table = rescore(table, first[rows] + shares[:, rows].sum(axis=0), stage.settles_at)
            beliefs[stage.name] = table.beliefs
        chosen = decode(table, table.beliefs, partial, self.bar, self.margin)
        return Verdict(table, beliefs, partial, shares[1:], chosen, np.zeros(len(table), bool))

    def after(self, stage: str, verdict: Verdict) -> Verdict:
        """What it would have chosen, had it stopped there."""
        beliefs = verdict.beliefs[stage]
        chosen = decode(verdict.table, beliefs, verdict.partial, self.bar, self.margin)
        return verdict._replace(chosen=chosen)


def _mixed(totals: np.ndarray, pair: int, rows: Ints, away: Floats) -> Floats:
    usual, delexicalised = totals[:, rows, 2 * pair], totals[:, rows, 2 * pair + 1]
    return np.asarray(usual + away[rows] * (delexicalised - usual))


def open_table(context: Context, sources: Sequence[Evidence]) -> Candidates:
    """The candidates, before any stage has run."""
    table = find_candidates(context, sources)
    scores = table.scores + sum(source.offset(table) for source in sources)
    return replace(table, scores=scores, beliefs=np.where(table.open, table.own, table.beliefs))


def describe(table: Candidates, stage: str, sources: Sequence[Evidence]) -> Features:
    """The features of the open candidates. Part 0 is the last verdict, and each source has one."""
    rows = table.opened
    features = rows.features()
    # The paper's Probability1 to Probability3, as log-odds and as they are.
    verdicts = {"last verdict": rows.scores / 4, "Probability": rows.beliefs}
    if stage == "structure":
        del verdicts["Probability"]
    features.add(stage + " {name}", verdicts, kind=Kind.LEARNT)
    for features.part, source in enumerate(sources, start=1):
        if source.stage == stage and len(rows):
            source.describe(rows, table, features)
    return features


def rescore(table: Candidates, scores: Floats, settles_at: float) -> Candidates:
    """With new scores for the open candidates. The hopeless and the settled are closed."""
    rows, opened = np.flatnonzero(table.open), table.opened
    if not len(rows):
        return table
    every, beliefs, still = table.scores.copy(), table.beliefs.copy(), table.open.copy()
    every[rows], beliefs[rows] = scores, (found := opened.lattice.marginals(scores)[0].clip(0, 1))
    firsts = is_first(opened.sets)
    doubts = np.maximum.reduceat(np.minimum(found, 1 - found), np.flatnonzero(firsts))
    still[rows] = (doubts[firsts.cumsum() - 1] > 1 - settles_at) & (
        opened.own | (found >= _HOPELESS)
    )
    return replace(table, scores=every, beliefs=beliefs, open=still)
