"""The events in which a candidate would fill a slot."""

from collections.abc import Callable, Iterator
from functools import cache

from nermend.core.documents import Tokens
from nermend.core.phrases import fold_case
from nermend.extraction.events import LEARNT_EVENT, Trigger
from nermend.extraction.extractors import Extractors, FilledSlot
from nermend.languages.roles import role_of
from nermend.learning.features import Features
from nermend.repair.context import CandidateSpan, CandidateTable, Context, find_for_each
from nermend.repair.evidence.base import Edit, Evidence
from nermend.repair.evidence.relations import constraint_features, selective_slots, type_chance


class EventEvidence(Evidence):
    name, stage = "events", "event"

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        if not (extractors := rows.context.resources.extractors):
            return
        found = []
        for each, filled in find_for_each(rows, _slot_finder(rows.context, extractors)):
            chances = type_chance(extractors, filled, each.label)
            found += constraint_features("event constraint", "event fills", each, filled, *chances)
            if expected := extractors.events.expected(filled.slot):
                fit = 1.0 if role_of(each.label) in expected else -1.0
                found.append((each.row, "EventConstraint", fit))
                found.append((each.row, f"EventSubType {filled.slot.frame}", fit))
        features.add_named(found)

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        if not (extractors := context.resources.extractors):
            return
        for each, filled, share in selective_slots(
            edit, extractors, _slot_finder(context, extractors)
        ):
            frame, role, cue, _ = filled.slot
            if frame.startswith(LEARNT_EVENT):
                yield f"{each.quote} stands by “{cue}”, {share}"
            else:
                yield f"{each.quote} fills the slot {role} of “{cue}” (the event {frame}), {share}"


def _slot_finder(
    context: Context, extractors: Extractors
) -> Callable[[CandidateSpan], list[FilledSlot]]:
    @cache
    def read(number: int) -> tuple[Tokens, list[Trigger]]:
        lower = fold_case(context.text.sentences[number].tokens)
        return lower, extractors.events.triggers(lower)

    return lambda each: extractors.event_slots(*read(each.number), each.start, each.end)
