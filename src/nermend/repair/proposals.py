"""Rival names: the tagger's candidates, its own retyped or resized, and strings known elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import groupby, islice
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from nermend.core import Progress, Sentence, Span
from nermend.core.display import is_unspaced
from nermend.core.strings import MAX_NAME_TOKENS, StringFinder
from nermend.core.text import Tokens
from nermend.extraction.extents import Extent, resized, to_suffixes
from nermend.extraction.stretches import Stretches
from nermend.extraction.structure import VIEWS
from nermend.learning.arrays import Floats, Mask
from nermend.repair.listing import near_names
from nermend.repair.places import Place
from nermend.repair.testimony import add_names

_FLOOR = log(0.005)
"""A rival whose structure is less likely than this is not proposed."""
_BACKING = 3.0
"""The allowance, in log-probability, for a string or a type that the tagger gave somewhere."""
_OWN_EXTENT = log(0.3)
"""The tagger's own boundaries count as at least this likely when rival types are shortlisted."""
_SURE = 7.0
_SURE_FLOOR = log(0.1)
"""A name that leads by ``_SURE`` keeps its boundaries, and is retyped only to so likely a type."""
_MOST_TYPES = 4
_BATCH = 60_000


class Proposal(NamedTuple):
    """A name that a sentence might have, with the structure model's opinion of it."""

    place: Place
    span: Span
    words: Tokens
    string: Tokens
    """Its words, case-folded."""
    how: str
    """How it differs from what the tagger gave: own, retyped, new, cut and so on."""
    old: str
    """The tagger's type there."""
    familiarity: str
    """Known or unknown. With no labelled text it marks headlines and unspaced scripts."""
    name_odds: float
    """The log-odds that its words are a whole name."""
    type_chances: Sequence[float]
    """The log-probability of its type, from each of the structure model's ``VIEWS``."""
    plausibility: float
    """A rough log-odds, used only to shortlist readings."""

    @property
    def is_own(self) -> bool:
        return self.how == "own"


class _Stretch(NamedTuple):
    place: Place
    start: int
    end: int
    own: Span | None
    echoed: Set[str]
    """The types that the tagger gave these words anywhere in the window."""
    leads: Mapping[str, float]
    """The types that its candidates give them here, each with its lead."""


def propose(places: Sequence[Place], progress: Progress) -> list[Proposal]:
    """Every name worth weighing, in the order of the text."""
    proposals: list[Proposal] = []
    for _, stretches in groupby(_stretches(places), key=lambda item: id(item.place.knowledge)):
        while batch := list(islice(stretches, _BATCH)):
            proposals += (_judged if batch[0].place.knowledge.labels else _unjudged)(batch)
            progress("Proposing rival names", batch[-1].place.index, len(places))
    progress("Proposing rival names", len(places), len(places))
    return proposals


def _stretches(places: Sequence[Place]) -> Iterator[_Stretch]:
    no_types: frozenset[str] = frozenset()
    no_leads: dict[str, float] = {}
    for _, members in groupby(places, key=lambda place: place.window):
        window = list(members)
        echoes = _echoes(window)
        finder = StringFinder(echoes)
        for place in window:
            lower, listed = place.lower, near_names(place.listing) if place.listing else {}
            add_names(listed, place.heard(0, len(lower)))
            own = {(span.start, span.end): span for span in place.sentence.spans}
            known = place.knowledge.lexicon.finder.find(lower)
            extents = {*own, *listed, *_resized(place), *finder.find(lower), *known}
            if place.knowledge.extractors:
                extents.update(to_suffixes(place.sentence, place.parse))
            if any(end - start > MAX_NAME_TOKENS for start, end in own):
                extents = {e for e in extents if e in own or not _enters_overlong_name(place, *e)}
            for extent in sorted(extents):
                start, end = extent
                echoed = echoes.get(lower[start:end], no_types)
                yield _Stretch(
                    place, start, end, own.get(extent), echoed, listed.get(extent, no_leads)
                )


def _resized(place: Place) -> list[Extent]:
    sentence, listing = place.sentence, place.listing
    if not listing:
        return resized(sentence)
    leads = (
        listing.names.get((s.start, s.end, s.label), listing.absent).lead for s in sentence.spans
    )
    doubtful = tuple(s for s, lead in zip(sentence.spans, leads, strict=True) if lead < _SURE)
    return resized(Sentence(sentence.tokens, doubtful)) if doubtful else []


def _enters_overlong_name(place: Place, start: int, end: int) -> bool:
    """Such a name is only kept, retyped or dropped: its rivals would make one huge dispute."""
    ends = place.cover[start], place.cover[end - 1]
    return any(span and span.end - span.start > MAX_NAME_TOKENS for span in ends)


def _echoes(places: Iterable[Place]) -> Mapping[Tokens, set[str]]:
    """The strings that the tagger called names, and their end words, with the types it gave."""
    echoes: dict[Tokens, set[str]] = defaultdict(set)
    for place in places:
        for span in place.sentence.spans:
            string = place.lower[span.start : span.end]
            for part in (string, *((word,) for word in (string[0], string[-1]) if len(word) > 1)):
                echoes[part].add(span.label)
    return echoes


def _judged(batch: Sequence[_Stretch]) -> Iterator[Proposal]:
    places, starts, ends, owns, echoed, leads = zip(*batch, strict=True)
    knowledge = places[0].knowledge
    odds, views = knowledge.structure.judge(Stretches([p.parse for p in places], starts, ends))
    # The tagger may have types that no gold does. Those are kept or dropped, but never given.
    labels = sorted({*knowledge.labels, *(own.label for own in owns if own)})
    columns = np.searchsorted(labels, knowledge.labels)
    chances = np.full((len(batch), len(labels), len(VIEWS)), _FLOOR)
    chances[:, columns] = np.stack([views[view] for view in VIEWS], axis=-1)

    wholes = log_expit(odds)
    is_own, is_echoed, has_leads = (np.array(list(map(bool, c))) for c in (owns, echoed, leads))
    fair = np.where(is_own, np.maximum(wholes, _OWN_EXTENT), wholes + _BACKING * is_echoed)
    rows = np.flatnonzero((fair >= _FLOOR) | has_leads)
    kept = [batch[row] for row in rows.tolist()]
    wanted, plausibility = _shortlist(
        kept, labels, columns, wholes[rows], fair[rows], chances[rows]
    )

    which, types = np.nonzero(wanted)
    facts = odds[rows[which]], chances[rows[which], types], plausibility[which, types]
    span, last = cache(Span), -1
    for at, column, *opinion in zip(*(x.tolist() for x in (which, types, *facts)), strict=True):
        place, start, end, own, _, _ = kept[at]
        if at != last:
            words, string = place.sentence.tokens[start:end], place.lower[start:end]
            known = "known" if knowledge.lexicon.in_any_case(string) else "unknown"
            last, (how, old) = at, _edit(place, start, end)
        edit = "own" if own and own.label == labels[column] else how
        yield Proposal(
            place, span(start, end, labels[column]), words, string, edit, old, known, *opinion
        )


def _unjudged(batch: Sequence[_Stretch]) -> Iterator[Proposal]:
    """With no labelled text: what the tagger has said somewhere, and its touching names joined."""
    no_chances = [0.0] * len(VIEWS)
    for place, start, end, own, echoed, leads in batch:
        rivals = dict.fromkeys(echoed, -2.0) | {label: lead / 2 for label, lead in leads.items()}
        cover = place.cover[start:end]
        if (first := cover[0]) and (last := cover[-1]) and first is not last and all(cover):
            is_whole = (first.start, last.end) == (start, end)
            rivals = dict.fromkeys((first.label, last.label) * is_whole, -2.0) | rivals
        if own:
            rivals[own.label] = 2.0
        words, string = place.sentence.tokens[start:end], place.lower[start:end]
        is_headline = place.parse.case in ("upper", "title")
        setting = "unspaced" if is_unspaced(words[0]) else "headline" if is_headline else "unknown"
        for label in sorted(rivals):
            how, old = _edit(place, start, end)
            how, span = "own" if own and own.label == label else how, Span(start, end, label)
            opinion = 0.0, no_chances, min(2.0, 1 + rivals[label])
            yield Proposal(place, span, words, string, how, old, setting, *opinion)


def _shortlist(
    batch: Sequence[_Stretch],
    labels: Sequence[str],
    learnt: np.ndarray,
    wholes: Floats,
    fair: Floats,
    chances: Floats,
) -> tuple[Mask, Floats]:
    """(stretches, labels): which to propose, and how plausible each is."""
    column, shape = {label: index for index, label in enumerate(labels)}, (len(batch), len(labels))
    backed, own, leads = np.zeros(shape), np.zeros(shape, dtype=bool), np.full(shape, -np.inf)
    for row, (place, start, end, given, echoed, listed) in enumerate(batch):
        for label in {span.label for span in place.cover[start:end] if span}.union(echoed):
            if label in column:
                backed[row, column[label]] = _BACKING
        for label, lead in listed.items():
            if label in column:
                leads[row, column[label]] = lead
        if given:
            own[row, column[given.label]] = True
    is_learnt = np.isin(np.arange(len(labels)), learnt)
    likely = np.minimum(0, fair)[:, None] + np.minimum(0, chances[:, :, 0] + backed)
    likely[:, ~is_learnt] = leads[:, ~is_learnt] = -np.inf
    ranks = np.argsort(np.argsort(-likely, axis=1, kind="stable"), axis=1)
    # The closer a candidate is to the first, the less its structure need speak for it.
    standing = (np.minimum(0, leads) + wholes[:, None]) / 2
    floors = np.where((leads >= _SURE).any(axis=1, keepdims=True), _SURE_FLOOR, _FLOOR)
    wanted = own | ((ranks < _MOST_TYPES) & (likely >= floors)) | (standing + 1 >= floors)
    return wanted, np.where(own, 2.0, 1 + np.maximum((likely + wholes[:, None]) / 2, standing))


def _edit(place: Place, start: int, end: int) -> tuple[str, str]:
    """How a rival with these boundaries differs from the tagger's names, and their last type."""
    given = [span for span in place.cover[start:end] if span]
    if not given:
        return "new", ""
    old = given[-1]
    if given[0] is not old:
        how = "joined"
    elif old.start <= start and end <= old.end:
        how = "retyped" if old.end - old.start == end - start else "cut"
    else:
        how = "stretched" if start <= old.start and old.end <= end else "shifted"
    return how, old.label
