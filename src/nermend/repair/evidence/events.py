"""The events in which a candidate would fill a slot."""

from collections.abc import Callable, Iterator
from functools import cache

from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.event_training import LEARNT
from nermend.extraction.events import Trigger
from nermend.extraction.extractors import Extractors, Filled
from nermend.languages.roles import role_of
from nermend.learning.features import Features
from nermend.repair.context import Context
from nermend.repair.evidence.base import Edit, Evidence
from nermend.repair.evidence.slots import constraints, found_for, selective, type_chance
from nermend.repair.table import Candidates, Mention


class Events(Evidence):
    name, stage = "events", "event"

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        if not (extractors := rows.context.resources.extractors):
            return
        found = []
        for each, filled in found_for(rows, _slots(rows.context, extractors)):
            chances = type_chance(extractors, filled, each.label)
            found += constraints("event constraint", "event fills", each, filled, *chances)
            if expected := extractors.events.expected(filled.slot):
                fit = 1.0 if role_of(each.label) in expected else -1.0
                found.append((each.row, "EventConstraint", fit))
                found.append((each.row, f"EventSubType {filled.slot.frame}", fit))
        features.add_named(found)

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        if not (extractors := context.resources.extractors):
            return
        for each, filled, share in selective(edit, extractors, _slots(context, extractors)):
            frame, role, cue, _ = filled.slot
            if frame.startswith(LEARNT):
                yield f"{each.quote} stands by “{cue}”, {share}"
            else:
                yield f"{each.quote} fills the slot {role} of “{cue}” (the event {frame}), {share}"


def _slots(context: Context, extractors: Extractors) -> Callable[[Mention], list[Filled]]:
    @cache
    def read(number: int) -> tuple[Tokens, list[Trigger]]:
        lower = folded(context.text.sentences[number].tokens)
        return lower, extractors.events.triggers(lower)

    return lambda each: extractors.event_slots(*read(each.number), each.start, each.end)
