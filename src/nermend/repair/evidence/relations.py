"""The relations that a candidate would stand in, and the nominal mention that it may be."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter

import numpy as np

from nermend.core import Span
from nermend.core.display import stretch
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.extractors import Extractors, Filled, Partner, partners_of
from nermend.extraction.relation_training import LEARNT
from nermend.learning.features import Features
from nermend.repair.context import Context, one_word
from nermend.repair.evidence.base import Edit, Evidence
from nermend.repair.evidence.slots import constraints, found_for, nominals, selective, type_chance
from nermend.repair.table import Candidates, Mention


class Relations(Evidence):
    name, stage = "relations", "relation"

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        if not (extractors := rows.context.resources.extractors):
            return
        found, beliefs = [], rows.beliefs.tolist()
        for each, filled in found_for(rows, _slots(table, extractors)):
            chance, lift = type_chance(extractors, filled, each.label)
            found += constraints("RelationConstraint", "fills", each, filled, chance, lift)
            is_alike = filled.partner is not None and filled.partner.kind == each.label
            found.append((each.row, f"like its partner {filled.slot.frame} {is_alike}", 1.0))
            # The paper's InRelation: of rivals with different types, only the one that fits counts.
            if filled.slot.definite and chance > 0.5:
                found.append((each.row, "InRelation", 1.0))
                found.append((each.row, "InRelation x Probability", beliefs[each.row]))
        for each in rows.mentions:
            if how := _nominal_at(rows.context, each):
                found.append((each.row, f"nominal {how}", 1.0))
                found.append((each.row, f"nominal {how} {one_word(each.label)}", 1.0))
        features.add_named(found)

    def explain(self, edit: Edit) -> Iterator[str]:
        if not (extractors := edit.table.context.resources.extractors):
            return
        for each, filled, share in selective(edit, extractors, _slots(edit.table, extractors)):
            if partner := filled.partner:
                start, end, _ = partner.argument
                other, frame = stretch(each.sentence, start, end), filled.slot.frame
                if frame.startswith(LEARNT):
                    yield f"{each.quote} is joined to “{other}” by “{filled.slot.cue}”, {share}"
                else:
                    yield f"{each.quote} stands in the relation {frame} with “{other}”, {share}"
        for each in () if edit.added else edit.removed:
            if _nominal_at(edit.table.context, each) == "is":
                yield f"{each.quote} reads as a description, headed by a common noun"


def _slots(table: Candidates, extractors: Extractors) -> Callable[[Mention], Iterator[Filled]]:
    """A candidate's partners are the nominals, and the entities that are likelier than not."""
    context = table.context

    @cache
    def read(number: int) -> tuple[Tokens, list[Partner]]:
        low, high = table.sentences.searchsorted([number, number + 1])
        first, rows = (
            int(context.text.starts[number]),
            low + np.flatnonzero(table.beliefs[low:high] > 0.5),
        )
        columns = (each[rows].tolist() for each in (table.starts, table.ends, table.labels))
        spans = [
            Span(a - first, b - first, context.labels[x]) for a, b, x in zip(*columns, strict=True)
        ]
        lower = folded(context.text.sentences[number].tokens)
        return lower, partners_of(spans, context.cached(nominals)[number])

    return lambda each: extractors.relation_slots(*read(each.number), each.start, each.end)


def _nominal_at(context: Context, mention: Mention) -> str:
    """How the stretch stands to a nominal mention, which taggers often take for a name."""
    found = context.cached(nominals)[mention.number]
    if (at := bisect_left(found, mention.end, key=attrgetter("end"))) == len(found):
        return ""
    if found[at].end == mention.end:
        return "is" if found[at].start <= mention.start else "ends in"
    return f"modifies a {found[at].role}" if found[at].head_start == mention.end else ""
