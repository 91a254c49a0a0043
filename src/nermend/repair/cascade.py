"""The cascade of MaxEnt re-rankers (Ji and Grishman 2006, section 5), its decoding and its prior.

Each stage is a group of sources. A confident stage settles a conflict set, and the rest go on.
The built-in weights are the repairer for no labelled text, and where every fit starts from. Their
features name no word and no type, and ``benchmarks/fit_builtin.py`` writes them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import chain, groupby
from math import log
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import expit

from nermend.core.arrays import Floats, Ints, Keys, Mask, is_first
from nermend.extraction.lexicon import NO_LEXICON
from nermend.extraction.token_table import WordLists
from nermend.inputs.checks import Rules
from nermend.learning.features import FeatureKind, Features, Weights, hash_texts
from nermend.learning.maxent import SpanLattice
from nermend.repair.candidates import find_candidates
from nermend.repair.context import TAGGER, CandidateTable, Context, Resources, TaggerOutput
from nermend.repair.drift import unfamiliarity
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.consistency import ConsistencyEvidence
from nermend.repair.evidence.coreference import CoreferenceEvidence
from nermend.repair.evidence.error_patterns import ErrorPatternEvidence
from nermend.repair.evidence.nbest import NBestEvidence
from nermend.scoring import Counts

_PARTLY_RIGHT = 0.5

REWEIGHS = {"structure": True, "relation": False, "event": False, "coreference": True}
"""The stages, and whether each weighs all the evidence afresh or only adds to the last verdict."""
*_, LAST_STAGE = REWEIGHS
SETTLES_AT = 0.985
_HOPELESS = 0.005
"""A new candidate less probable than this does not go on to the next stage."""

HEADS = "partial", "structure", "coreference"
"""Each has two columns, as in ``Cascade.weights``."""
NO_LABELS, _USUAL = np.array([1.0, 0, 0, 0]), np.array([1.0, 1, 0, 0])
_LIST_SIZE = 30
_BAR, _MARGIN = 0.5, 0.05
_USUAL_F1, _USUAL_ENTITIES = 0.75, 200


class Stage(NamedTuple):
    name: str
    settles_at: float = SETTLES_AT


class Verdict(NamedTuple):
    table: CandidateTable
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

    def beside(self, new: CandidateTable, forced: Mask) -> "Verdict":
        """With more candidates, and with some of them all forced."""

        def pad(values: np.ndarray) -> np.ndarray:
            return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, len(new))])

        beliefs = {stage: pad(each) for stage, each in self.beliefs.items()}
        partial, shares, chosen = map(pad, (self.partial, self.shares, self.chosen))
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

    def weigh(self, output: TaggerOutput) -> Verdict:
        table = open_table(Context(output, self.resources), self.sources)
        first, beliefs, parts = table.scores, {}, len(self.sources) + 1
        totals = np.zeros((parts, len(table), self.weights.values.shape[1]), np.float32)
        shares, partial = np.zeros((parts, len(table))), np.ones(len(table))
        away = np.zeros(len(table))
        if self.backoff:
            away = self.backoff * unfamiliarity(table, self.known)
        for number, stage in enumerate(self.stages, start=1):
            if len(rows := np.flatnonzero(table.open)):
                features = stage_features(table, stage.name, self.sources)
                totals[:, rows] += features.scores(self.weights, parts)
                if number == 1:
                    partial[rows] = expit(_interpolate(totals, 0, rows, away).sum(axis=0))
                added, afresh = _interpolate(totals, number, rows, away), REWEIGHS[stage.name]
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


def _interpolate(totals: np.ndarray, pair: int, rows: Ints, away: Floats) -> Floats:
    usual, delexicalised = totals[:, rows, 2 * pair], totals[:, rows, 2 * pair + 1]
    return np.asarray(usual + away[rows] * (delexicalised - usual))


def open_table(context: Context, sources: Sequence[Evidence]) -> CandidateTable:
    """The candidates, before any stage has run."""
    table = find_candidates(context, sources)
    scores = table.scores + sum(source.offset(table) for source in sources)
    return replace(table, scores=scores, beliefs=np.where(table.open, table.own, table.beliefs))


def stage_features(table: CandidateTable, stage: str, sources: Sequence[Evidence]) -> Features:
    """The features of the open candidates. Part 0 is the last verdict, and each source has one."""
    rows = table.opened
    features = rows.features()
    # The paper's Probability1 to Probability3, as log-odds and as they are.
    verdicts = {"last verdict": rows.scores / 4, "Probability": rows.beliefs}
    if stage == "structure":
        del verdicts["Probability"]
    features.add(stage + " {name}", verdicts, kind=FeatureKind.LEARNT)
    for features.part, source in enumerate(sources, start=1):
        if source.stage == stage and len(rows):
            source.describe(rows, table, features)
    return features


def rescore(table: CandidateTable, scores: Floats, settles_at: float) -> CandidateTable:
    """With new scores for the open candidates. The hopeless and the settled are closed."""
    rows, opened = np.flatnonzero(table.open), table.opened
    if not len(rows):
        return table
    every, beliefs, still = table.scores.copy(), table.beliefs.copy(), table.open.copy()
    found = SpanLattice(opened.starts, opened.ends).marginals(scores)[0].clip(0, 1)
    every[rows], beliefs[rows] = scores, found
    firsts = is_first(opened.sets)
    doubts = np.maximum.reduceat(np.minimum(found, 1 - found), np.flatnonzero(firsts))
    is_unsettled = doubts[firsts.cumsum() - 1] > 1 - settles_at
    still[rows] = is_unsettled & (opened.own | (found >= _HOPELESS))
    return replace(table, scores=every, beliefs=beliefs, open=still)


def bar_for(f1: float) -> float:
    """An entity raises expected F1 once its probability is over half of F1. The bar is a little
    higher, because a candidate is measured against no entity there, and not its competitors."""
    return max(f1, 0.2) / 2 + 0.05


class _Row(NamedTuple):
    row: int
    set: int
    start: int
    end: int
    is_worthy: bool
    is_needed: bool

    @property
    def words(self) -> range:
        return range(self.start, self.end)


def decode(
    table: CandidateTable, beliefs: Floats, partial: Floats, bar: float, margin: float
) -> Mask:
    """The likeliest candidates over the ``bar`` that do not overlap. The tagger's get a ``margin``.

    An entity of the tagger's that is probably partly right is never simply dropped: its words get
    the likeliest candidate that there is for them.
    """
    chosen, own = table.own.copy(), table.own
    if not len(table):
        return chosen
    covered = table.covered(beliefs, table.starts, table.ends)
    handicaps = np.where(own, margin, -margin)
    is_worthy = beliefs / (beliefs + 1 - covered + 1e-9) + handicaps > bar
    is_needed = own & (covered + (1 - covered) * partial > _PARTLY_RIGHT)
    contested = np.zeros(len(table), bool)
    contested[table.sets[is_worthy != own]] = True
    rows = np.flatnonzero(contested[table.sets])
    rows = rows[np.lexsort((-(beliefs + handicaps)[rows], table.sets[rows]))]
    chosen[rows] = False
    columns = rows, *(x[rows] for x in (table.sets, table.starts, table.ends, is_worthy, is_needed))
    for _, members in groupby(map(_Row, *(x.tolist() for x in columns)), attrgetter("set")):
        ranked, taken = list(members), set[int]()
        wanted = (each for each in ranked if each.is_worthy)
        spares = (
            each
            for old in ranked
            if old.is_needed
            for each in ranked
            if each.start < old.end and old.start < each.end and taken.isdisjoint(old.words)
        )
        for each in chain(wanted, spares):
            if taken.isdisjoint(each.words):
                chosen[each.row] = True
                taken.update(each.words)
    return chosen


def setting_of(counts: Counts) -> Floats:
    """The prior is linear in these: 1, that there are labels, how good the tagger is on them, and
    how many there are."""
    f1 = (2 * counts.correct + 10 * _USUAL_F1) / (counts.gold + counts.predicted + 10)
    quality = log(f1 / (1 - f1)) - log(_USUAL_F1 / (1 - _USUAL_F1))
    size = log((counts.gold + 1) / _USUAL_ENTITIES) / 2
    return np.array([1.0, 1.0, np.clip(quality, -2.5, 2.5), np.clip(size, -1.5, 1.5)])


def prior_weights(setting: Floats) -> Weights:
    """Labels say little of the tagger in unfamiliar text, so that gets the usual setting."""
    settings = setting, _USUAL if setting[1] else setting
    parts = (
        (keys, at, values @ settings[at % 2]) for at, (keys, values) in enumerate(_read_built_in())
    )
    return Weights.of(parts, 2 * len(HEADS))


def unlabelled_cascade(
    labels: tuple[str, ...] = (), types: Mapping[str, Rules] = {TAGGER: {}}
) -> Cascade:
    """With nothing learnt, except perhaps how the types relate, all text is unfamiliar."""
    lists = WordLists({}, np.zeros(0, np.uint64))
    prior = prior_weights(NO_LABELS)
    weights = Weights.of([(prior.keys, 0, prior.values[:, 1::2].repeat(2, axis=1))], 2 * len(HEADS))
    resources = Resources(labels, types, lists, NO_LEXICON, None, None)
    sources = ErrorPatternEvidence(), NBestEvidence(), CoreferenceEvidence(), ConsistencyEvidence()
    stages = tuple(map(Stage, HEADS[1:]))
    return Cascade(resources, sources, stages, weights, _LIST_SIZE, _BAR, _MARGIN, uncovers=False)


@cache
def _read_built_in() -> list[tuple[Keys, Floats]]:
    text = files(__package__).joinpath("builtin.json").read_bytes()
    tables = msgspec.json.decode(text, type=list[dict[str, list[float]]])
    return [
        (hash_texts(each), np.reshape(list(each.values()), (-1, len(NO_LABELS)))) for each in tables
    ]
