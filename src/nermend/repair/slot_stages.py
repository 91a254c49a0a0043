"""The relation and event stages: which types can fill the slots that a name would fill."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nermend.core import Span
from nermend.extraction.extractors import Extractors, Filled, Partner, general_key, partners_of
from nermend.languages.roles import role_of
from nermend.learning.features import Sheet
from nermend.repair.proposals import Proposal
from nermend.repair.state import State

_CAUTION = 3.0
"""How many fillers' worth of weight a slot gives to the broader estimate behind it."""


class Relations:
    """A name's partners are the nominals, and the names that lead the other disputes."""

    def __init__(self, state: State) -> None:
        self._names: dict[int, list[Span]] = defaultdict(list)
        for index in state.leaders.tolist():
            name = state.disputes.proposals[index]
            self._names[name.place.index].append(name.span)
        self._partners: dict[int, list[Partner]] = {}

    def slots(self, name: Proposal) -> list[Filled]:
        place, span = name.place, name.span
        if not (extractors := place.knowledge.extractors):
            return []
        if place.index not in self._partners:
            self._partners[place.index] = partners_of(self._names[place.index], place.nominals)
        partners = self._partners[place.index]
        return list(extractors.relation_slots(place.lower, partners, span.start, span.end))


def event_slots(name: Proposal) -> list[Filled]:
    place, span = name.place, name.span
    if not (extractors := place.knowledge.extractors):
        return []
    return extractors.event_slots(place.lower, place.triggers, span.start, span.end)


def relation_properties(state: State, sheet: Sheet) -> None:
    found = _Found.of(state, Relations(state).slots)
    _mark_constraints(sheet, found, "RelationConstraint")
    kinds = [filled.partner.kind if filled.partner else "" for filled in found.slots]
    frames = [filled.slot.frame for filled in found.slots]
    alike = [kind == label for kind, label in zip(kinds, found.labels, strict=True)]
    sheet.mark("like its partner {} {}", frames, alike, rows=found.rows)
    # The paper's InRelation: of rivals with different types, only the one that fits counts.
    fits = np.array([filled.slot.definite for filled in found.slots]) * (found.chances > 0.5)
    beliefs = state.beliefs[state.rivals.indices[found.rows]]
    sheet.measure({"InRelation": fits, "InRelation x Probability": fits * beliefs}, rows=found.rows)
    sheet.mark(_nominal, [nominal_at(name) for name in state.rivals.names], state.rivals.labels)


def event_properties(state: State, sheet: Sheet) -> None:
    found = _Found.of(state, event_slots)
    _mark_constraints(sheet, found, "event constraint")
    fits = []
    for extractors, filled, label in zip(found.extractors, found.slots, found.labels, strict=True):
        expected = extractors.events.expected(filled.slot)
        fits.append(0 if not expected else 1 if role_of(label) in expected else -1)
    frames = [filled.slot.frame for filled in found.slots]
    sheet.mark("EventConstraint|EventSubType {}", frames, rows=found.rows, value=fits)


class _Found(NamedTuple):
    """A row for each slot that each open proposal fills."""

    rows: np.ndarray
    slots: Sequence[Filled]
    labels: Sequence[str]
    extractors: Sequence[Extractors]
    chances: np.ndarray
    """Of the proposal's type in that slot."""
    lifts: np.ndarray
    """The log of that chance over the type's share of all names."""

    @classmethod
    def of(cls, state: State, find: Callable[[Proposal], Iterable[Filled]]) -> "_Found":
        rows, slots, labels, owners, chances = [], [], [], [], []
        for row, filled in state.rivals.found(find):
            name = state.rivals.names[row]
            if extractors := name.place.knowledge.extractors:
                rows.append(row)
                slots.append(filled)
                labels.append(name.span.label)
                owners.append(extractors)
                chances.append(_chances(extractors, filled, name.span.label))
        usual, here = np.array(chances).reshape(-1, 2).T
        return cls(np.array(rows, dtype=np.intp), slots, labels, owners, here, np.log(here / usual))


def _chances(extractors: Extractors, filled: Filled, label: str) -> tuple[float, float]:
    chances = [0.25]
    for key in ("", general_key(filled.slot), filled.key):
        counts = extractors.fillers.get(key, {})
        chances.append(
            (counts.get(label, 0) + _CAUTION * chances[-1]) / (sum(counts.values()) + _CAUTION)
        )
    return chances[1], chances[-1]


def _mark_constraints(sheet: Sheet, found: _Found, title: str) -> None:
    definite = [filled.slot.definite for filled in found.slots]
    amounts = {title: found.chances, f"{title} lift": np.maximum(found.lifts, -4) / 2}
    sheet.measure(amounts, definite, names={"{name}": 1.0, "{name} {0}": 1.0}, rows=found.rows)
    slots = [general_key(filled.slot) for filled in found.slots]
    sheet.mark("fills {0}|fills {1}|fills {1} {2}", definite, slots, found.labels, rows=found.rows)


def nominal_at(name: Proposal) -> str:
    """How the stretch stands to a nominal mention, which taggers often take for a name."""
    nominal = name.place.nominal_from(name.span.end)
    if nominal and nominal.end == name.span.end:
        return "is" if nominal.start <= name.span.start else "ends in"
    return f"modifies a {nominal.role}" if nominal and nominal.head_start == name.span.end else ""


def _nominal(how: str, label: str) -> tuple[str, ...]:
    return (f"nominal {how}", f"nominal {how} {label}") if how else ()
