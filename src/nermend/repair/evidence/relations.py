"""The relations that a candidate would stand in, and the nominal mention that it may be."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import log
from operator import attrgetter

import numpy as np

from nermend.core import Span
from nermend.core.display import stretch
from nermend.core.documents import Tokens
from nermend.core.phrases import fold_case
from nermend.extraction.extractors import Extractors, FilledSlot, Partner, general_key, partners_of
from nermend.extraction.relations import LEARNT_RELATION
from nermend.learning.features import Features
from nermend.repair.context import (
    CandidateSpan,
    CandidateTable,
    Context,
    escape_label,
    find_for_each,
    sentence_nominals,
)
from nermend.repair.evidence.base import Edit, Evidence

_CAUTION = 3.0
"""How many fillers' worth of weight a slot gives to the broader estimate behind it."""


class RelationEvidence(Evidence):
    name, stage = "relations", "relation"

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        if not (extractors := rows.context.resources.extractors):
            return
        found, beliefs = [], rows.beliefs.tolist()
        for each, filled in find_for_each(rows, _slot_finder(table, extractors)):
            chance, lift = type_chance(extractors, filled, each.label)
            found += constraint_features("RelationConstraint", "fills", each, filled, chance, lift)
            is_alike = filled.partner is not None and filled.partner.kind == each.label
            found.append((each.row, f"like its partner {filled.slot.frame} {is_alike}", 1.0))
            # The paper's InRelation: of several types for one stretch, only one that fits counts.
            if filled.slot.definite and chance > 0.5:
                found.append((each.row, "InRelation", 1.0))
                found.append((each.row, "InRelation x Probability", beliefs[each.row]))
        for each in rows.mentions:
            if how := _nominal_at(rows.context, each):
                found.append((each.row, f"nominal {how}", 1.0))
                found.append((each.row, f"nominal {how} {escape_label(each.label)}", 1.0))
        features.add_named(found)

    def explain(self, edit: Edit) -> Iterator[str]:
        if not (extractors := edit.table.context.resources.extractors):
            return
        for each, filled, share in selective_slots(
            edit, extractors, _slot_finder(edit.table, extractors)
        ):
            if partner := filled.partner:
                start, end, _ = partner.argument
                other, frame = stretch(each.sentence, start, end), filled.slot.frame
                if frame.startswith(LEARNT_RELATION):
                    yield f"{each.quote} is joined to “{other}” by “{filled.slot.cue}”, {share}"
                else:
                    yield f"{each.quote} stands in the relation {frame} with “{other}”, {share}"
        for each in () if edit.added else edit.removed:
            if _nominal_at(edit.table.context, each) == "is":
                yield f"{each.quote} reads as a description, headed by a common noun"


def _slot_finder(
    table: CandidateTable, extractors: Extractors
) -> Callable[[CandidateSpan], Iterator[FilledSlot]]:
    """A candidate's partners are the nominals, and the entities that are likelier than not."""
    context = table.context

    @cache
    def read(number: int) -> tuple[Tokens, list[Partner]]:
        low, high = table.sentences.searchsorted([number, number + 1])
        likely = table.entities.take(low + np.flatnonzero(table.beliefs[low:high] > 0.5))
        spans = [Span(a, b, context.labels[x]) for _, a, b, x in likely.in_sentences(context.text)]
        lower = fold_case(context.text.sentences[number].tokens)
        return lower, partners_of(spans, context.cached(sentence_nominals)[number])

    return lambda each: extractors.relation_slots(*read(each.number), each.start, each.end)


def _nominal_at(context: Context, mention: CandidateSpan) -> str:
    """How the stretch stands to a nominal mention, which taggers often take for a name."""
    found = context.cached(sentence_nominals)[mention.number]
    if (at := bisect_left(found, mention.end, key=attrgetter("end"))) == len(found):
        return ""
    if found[at].end == mention.end:
        return "is" if found[at].start <= mention.start else "ends in"
    return f"modifies a {found[at].role}" if found[at].head_start == mention.end else ""


def type_chance(extractors: Extractors, filled: FilledSlot, label: str) -> tuple[float, float]:
    """Of the type in that slot, and the log of that over the type's share of all entities."""
    chances = [0.25]
    for key in ("", general_key(filled.slot), filled.key):
        counts = extractors.fillers.get(key, {})
        chances.append(
            (counts.get(label, 0) + _CAUTION * chances[-1]) / (sum(counts.values()) + _CAUTION)
        )
    return chances[-1], log(chances[-1] / chances[1])


def constraint_features(
    title: str, fills: str, mention: CandidateSpan, filled: FilledSlot, chance: float, lift: float
) -> list[tuple[int, str, float]]:
    row, definite, slot = mention.row, filled.slot.definite, general_key(filled.slot)
    lift = max(lift, -4) / 2
    return [
        (row, title, chance),
        (row, f"{title} {definite}", chance),
        (row, f"{title} lift", lift),
        (row, f"{title} lift {definite}", lift),
        (row, f"{fills} {definite}", 1.0),
        (row, f"{fills} {slot}", 1.0),
        (row, f"{fills} {slot} {escape_label(mention.label)}", 1.0),
    ]


def selective_slots(
    edit: Edit, extractors: Extractors, slots: Callable[[CandidateSpan], Iterable[FilledSlot]]
) -> Iterator[tuple[CandidateSpan, FilledSlot, str]]:
    """The slots that labelled text mostly fills with a new entity's type, or not an old one's."""
    for each in (*edit.added, *edit.removed):
        is_old, tables = each in edit.removed, extractors.fillers
        for filled in slots(each):
            counts = tables.get(filled.key) or tables.get(general_key(filled.slot), {})
            part, whole = counts.get(each.label, 0), sum(counts.values())
            if whole > 2 and (4 * part < whole if is_old else 2 * part > whole):
                share = f"{'only ' * (is_old and part > 0)}{part:,} of {whole:,} names"
                yield each, filled, f"where {share} counted in labelled text are {each.label}"
