"""Rival names: the tagger's candidates, its own retyped or resized, and strings known elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby, islice
from math import inf, log
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from nermend.core import Progress, Span
from nermend.core.overlaps import overlapping
from nermend.core.strings import MAX_NAME_TOKENS, StringFinder
from nermend.core.text import Tokens
from nermend.extraction.cues import cues
from nermend.extraction.extents import resized
from nermend.repair.places import Place

_FLOOR = log(0.005)
"""A rival whose structure is less likely than this is not proposed."""
_BACKING = 3.0
"""The allowance, in log-probability, for a string or a type that the tagger gave somewhere."""
_OWN_EXTENT = log(0.3)
"""The tagger's own boundaries count as at least this likely when rival types are shortlisted."""
_FARTHEST = 10.0
"""A candidate this far behind the first proposes nothing."""
_MOST_TYPES = 4
_BATCH = 10_000


@dataclass(frozen=True, slots=True)
class Proposal:
    """A name that a sentence might have, with the structure model's opinion of it."""

    place: Place
    span: Span
    string: Tokens
    """Its words, case-folded."""
    is_own: bool
    """Whether the tagger gave exactly this name."""
    name_odds: float
    """The log-odds that its words are a whole name."""
    type_chances: Mapping[str, float]
    """The log-probability of its type, from each view."""
    plausibility: float
    """A rough log-odds, used only to shortlist readings."""

    @property
    def words(self) -> Tokens:
        return self.place.sentence.words(self.span)

    @property
    def relation(self) -> tuple[str, str]:
        """How it differs from what the tagger gave, and the tagger's type there."""
        span = self.span
        given = overlapping(self.place.cover, span.start, span.end)
        if not given:
            return "new", ""
        old = given[-1]
        if len(given) > 1:
            how = "joined"
        elif (old.start, old.end) == (span.start, span.end):
            how = "own" if self.is_own else "retyped"
        elif old.start <= span.start and span.end <= old.end:
            how = "cut"
        else:
            how = "stretched" if span.start <= old.start and old.end <= span.end else "shifted"
        return how, old.label

    @property
    def familiarity(self) -> str:
        return "known" if self.place.knowledge.lexicon.in_any_case(self.string) else "unknown"


class _Stretch(NamedTuple):
    place: Place
    start: int
    end: int
    echoed: Set[str]
    """The types that the tagger gave these words anywhere in the window."""
    leads: Mapping[str, float]
    """The types that its candidates give them here, each with its lead."""


def propose(places: Sequence[Place], progress: Progress) -> list[Proposal]:
    """Every name worth weighing, in the order of the text."""
    proposals: list[Proposal] = []
    for _, stretches in groupby(_stretches(places), key=lambda item: id(item.place.knowledge)):
        while batch := list(islice(stretches, _BATCH)):
            proposals += _judged(batch)
            progress("Proposing rival names", batch[-1].place.index, len(places))
    progress("Proposing rival names", len(places), len(places))
    return proposals


def _stretches(places: Sequence[Place]) -> Iterator[_Stretch]:
    for _, members in groupby(places, key=lambda place: place.window):
        window = list(members)
        echoes = _echoes(window)
        finder = StringFinder(echoes)
        for place in window:
            known = place.knowledge.lexicon.finder.find(place.lower)
            listed = _listed(place)
            extents = {*resized(place.sentence), *finder.find(place.lower), *known, *listed}
            for start, end in sorted(extents):
                if place.given(start, end) or not _enters_overlong_name(place, start, end):
                    echoed = echoes.get(place.lower[start:end], set())
                    yield _Stretch(place, start, end, echoed, listed.get((start, end), {}))


def _listed(place: Place) -> dict[tuple[int, int], dict[str, float]]:
    listed: dict[tuple[int, int], dict[str, float]] = defaultdict(dict)
    if listing := place.listing:
        for span in listing.ranks:
            lead = listing.lead(span)
            if lead > -_FARTHEST and span.end - span.start <= MAX_NAME_TOKENS:
                listed[span.start, span.end][span.label] = lead
    return listed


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
    knowledge = batch[0].place.knowledge
    column = {label: index for index, label in enumerate(knowledge.labels)}
    odds, views = knowledge.structure.judge(cues(s.place.parse, s.start, s.end) for s in batch)
    wholes: list[float] = log_expit(odds).tolist()
    for row, (place, start, end, echoed, leads) in enumerate(batch):
        own = place.given(start, end)
        whole = max(wholes[row], _OWN_EXTENT) if own else wholes[row] + _BACKING * bool(echoed)
        # The closer a candidate is to the first, the less its structure need speak for it.
        standing = {label: (min(0.0, lead) + wholes[row]) / 2 for label, lead in leads.items()}
        listed = {label for label, chance in standing.items() if chance + 1 >= _FLOOR}
        if whole < _FLOOR and not listed:
            continue
        backed = {span.label for span in place.cover[start:end] if span}.union(echoed)
        allowance = [_BACKING * (label in backed) for label in knowledge.labels]
        chances = min(0, whole) + np.minimum(0, views["sentence"][row] + allowance)
        best = np.argsort(-chances, kind="stable")[:_MOST_TYPES]
        labels = {knowledge.labels[index] for index in best if chances[index] >= _FLOOR}
        for label in sorted(labels.union(listed, [own.label] if own else [])):
            is_own = own is not None and own.label == label
            index = column.get(label)  # None for a type that the tagger has and no gold does
            rough = -inf if index is None else float(chances[index] + wholes[row]) / 2
            yield Proposal(
                place,
                Span(start, end, label),
                place.lower[start:end],
                is_own,
                float(odds[row]),
                {v: _FLOOR if index is None else float(p[row, index]) for v, p in views.items()},
                2.0 if is_own else 1 + max(rough, standing.get(label, -inf)),
            )
