"""From what the sources propose to the table of candidates, with the first gate."""

from collections.abc import Sequence
from math import log

import numpy as np
from scipy.special import log_expit

from nermend.core.arrays import Floats, Ints, distinct
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.extraction.span_model import BATCH, VIEWS, type_chances
from nermend.extraction.token_table import EntityColumns
from nermend.learning.maxent import conflict_sets
from nermend.repair.context import (
    CUT,
    FLOOR,
    JOINED,
    NEW,
    OWN,
    RETYPED,
    SHIFTED,
    STRETCHED,
    UNSEEN,
    CandidateTable,
    Context,
)
from nermend.repair.evidence.base import Evidence, Proposals

_TRUST = 2.0
"""With no evidence, the log-odds for the tagger's entities and against the other candidates."""
_FLOOR = log(FLOOR)
_BACKING = 3.0
"""The allowance, in log-probability, for a string or a type that the tagger gave somewhere."""
_OWN_EXTENT = log(0.3)
"""The tagger's own boundaries count as at least this likely when other types are shortlisted."""
_MOST_TYPES = 4
_UNJUDGED = log(0.004)
"""The odds of any stretch with no span model, so that only what is backed gets through."""
_LIKED, _DISLIKED, _SETTLED_BELIEF = log(0.95), log(0.1), 0.995

_BY_PLACE = np.array([SHIFTED, STRETCHED, CUT, RETYPED])


def find_candidates(context: Context, sources: Sequence[Evidence]) -> CandidateTable:
    """The gate works twice. An entity that some source is sure of, and none doubts, is not resized.
    One that none doubts is settled unweighed, if the span model likes it and nothing over it."""
    own = context.own
    sure, doubted = np.zeros((2, len(own.starts)), bool)
    for source in sources:
        affirmed, denied = source.judge(context)
        sure |= affirmed
        doubted |= denied
    sure &= ~doubted
    proposed = [each for source in sources for each in source.propose(context, ~sure)]
    starts, ends, labels, odds, chances = _shortlist(
        context, *_gather_proposals(context, proposed, own.take(sure))
    )

    edits, olds = _classify_edits(own, starts, ends, labels)
    sets, is_own = conflict_sets(starts, ends), edits == OWN
    rated = log_expit(odds) + chances[:, 0]
    is_clear = np.where(is_own, rated >= _LIKED, rated < _DISLIKED)
    is_clear[is_own] &= ~doubted
    settled = (np.bincount(sets, ~is_clear) == 0)[sets] & own.meet(starts, ends)
    counts = context.resources.lexicon.look_up("caseless", context.text.strings(starts, ends))
    known = counts.sum(axis=1) > 0
    scores = np.where(is_own, _TRUST, -_TRUST)
    beliefs = (settled & is_own) * _SETTLED_BELIEF
    return CandidateTable(
        context,
        starts,
        ends,
        labels,
        edits,
        olds,
        sets,
        known,
        odds,
        chances,
        scores,
        beliefs,
        ~settled,
    )


def _gather_proposals(
    context: Context, proposed: Sequence[Proposals], sure: EntityColumns
) -> tuple[Ints, Ints, Floats]:
    """Each proposal's extent as one number, its label and its lead, in the order of the extents."""
    own, size = context.own, context.text.size
    table = np.empty((4, sum(len(each.starts) for each in proposed)))
    low = 0
    for each in proposed:
        high = low + len(each.starts)
        table[0, low:high], table[1, low:high], table[2, low:high], table[3, low:high] = each
        low = high
    starts, ends, labels = table[:3].astype(np.intp)
    # What has a type that was never seen passes through. An overlong entity is only kept, retyped
    # or dropped. Nothing is cut out of one that is sure, unless it has a lead.
    blocked = context.output.entities.take(context.numbers == UNSEEN)
    overlong = own.take(own.ends - own.starts > MAX_PHRASE_TOKENS)
    kept = np.ones(len(starts), bool)
    for entities in (blocked, overlong):
        if len(entities.starts):
            kept &= ~entities.meet(starts, ends)
    if len(sure.starts):
        at = sure.starts.searchsorted(starts, "right") - 1
        is_inside = (
            (at >= 0) & (ends <= sure.ends[at]) & (ends - starts < (sure.ends - sure.starts)[at])
        )
        kept &= ~is_inside | (table[3] > -np.inf)
    extents = np.concatenate([(starts * size + ends)[kept], own.starts * size + own.ends])
    labels = np.concatenate([labels[kept], np.full(len(own.starts), -1)])
    leads = np.concatenate([table[3, kept], np.full(len(own.starts), -np.inf)])
    order = extents.argsort()
    return extents[order], labels[order], leads[order]


def _shortlist(
    context: Context, extents: Ints, labels: Ints, leads: Floats
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """The starts, ends and labels that are worth weighing, with the span model's scores."""
    every, parts = distinct(extents), []
    owners = every.searchsorted(extents)
    for low in range(0, max(1, len(every)), BATCH):
        here = slice(*owners.searchsorted([low, low + BATCH]))
        starts, ends = np.divmod(every[low : low + BATCH], context.text.size)
        parts.append(
            _shortlist_batch(context, starts, ends, owners[here] - low, labels[here], leads[here])
        )
    starts, ends, labels, odds, chances = map(np.concatenate, zip(*parts, strict=True))
    return starts, ends, labels, odds, chances


def _shortlist_batch(
    context: Context, starts: Ints, ends: Ints, owners: Ints, labels: Ints, amounts: Floats
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    own, model, givable = context.own, context.resources.span_model, context.givable
    floor = log(context.resources.floor)
    # The last column takes the proposals that have no label.
    shape = len(starts), len(context.labels) + 1
    leads, backed = np.full(shape, -np.inf), np.zeros(shape, bool)
    np.maximum.at(leads.ravel(), owners * shape[1] + labels % shape[1], amounts)
    backed[owners[amounts == -np.inf], labels[amounts == -np.inf]] = True
    backed[:, -1] = False

    judged = (
        model.log_odds(context.output.span_features, starts, ends)
        if model and len(starts)
        else None
    )
    odds = np.full(len(starts), _UNJUDGED) if judged is None else judged[:, 0].astype(float)
    wholes, given = log_expit(odds), own.label_of(own.exactly(starts, ends))
    fair = np.where(
        given >= 0, np.maximum(wholes, _OWN_EXTENT), wholes + _BACKING * backed.any(axis=1)
    )
    rows = np.flatnonzero((fair >= floor) | (leads.max(axis=1) > -np.inf))
    starts, ends, leads, backed, odds, wholes, given, fair = (
        each[rows] for each in (starts, ends, leads, backed, odds, wholes, given, fair)
    )
    chances = np.full((len(rows), len(VIEWS), shape[1]), _FLOOR)
    if judged is not None:
        chances[:, :, :givable] = type_chances(judged[rows])
    low, high = own.overlapped(starts, ends)
    met = np.flatnonzero(low < high)
    backed[met, own.labels[low[met]]] = backed[met, own.labels[high[met] - 1]] = True

    likely = np.minimum(0, fair)[:, None] + np.minimum(0, chances[:, 0] + _BACKING * backed)
    likely[:, givable:] = -np.inf
    if givable > _MOST_TYPES:
        likely[likely < np.partition(likely, -_MOST_TYPES, axis=1)[:, [-_MOST_TYPES]]] = -np.inf
    # The closer a proposal is to the tagger's own reading, the less the span model need like it.
    standing = (np.minimum(0, leads) + wholes[:, None]) / 2
    standing[:, givable:] = -np.inf
    wanted = (likely >= floor) | (standing + 1 >= _FLOOR) | (given[:, None] == np.arange(shape[1]))
    at, labels = wanted.nonzero()
    return starts[at], ends[at], labels, odds[at], chances[at, :, labels]


def _classify_edits(
    own: EntityColumns, starts: Ints, ends: Ints, labels: Ints
) -> tuple[Ints, Ints]:
    """How each differs from the tagger's entities, and the label of the last of those."""
    low, high = own.overlapped(starts, ends)
    edits, olds = np.full(len(starts), NEW), np.full(len(starts), -1)
    at = np.flatnonzero(low < high)
    first, last, olds[at] = own.take(high[at] - 1)
    inside = (first <= starts[at]) & (ends[at] <= last)
    around = (starts[at] <= first) & (last <= ends[at])
    edits[at] = np.where(high[at] - low[at] > 1, JOINED, _BY_PLACE[2 * inside + around])
    edits[(edits == RETYPED) & (labels == olds)] = OWN
    return edits, olds
