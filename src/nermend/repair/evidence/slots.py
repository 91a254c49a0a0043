"""What relations and events share: which types can fill the slots that a candidate would fill."""

from collections.abc import Callable, Iterable, Iterator
from math import log
from typing import TypeVar

from nermend.extraction.extractors import Extractors, Filled, general_key
from nermend.extraction.nominals import Nominal
from nermend.extraction.phrases import Memo
from nermend.repair.context import Context, one_word
from nermend.repair.evidence.base import Edit
from nermend.repair.table import Candidates, Mention

_CAUTION = 3.0
"""How many fillers' worth of weight a slot gives to the broader estimate behind it."""
_T = TypeVar("_T")


def nominals(context: Context) -> Memo[int, list[Nominal]]:
    """Of each sentence."""
    extractors, sentences = context.resources.extractors, context.text.sentences
    return Memo(lambda at: extractors.nominals.find(sentences[at].tokens) if extractors else [])


def found_for(
    rows: Candidates, find: Callable[[Mention], Iterable[_T]]
) -> Iterator[tuple[Mention, _T]]:
    """Each candidate with each thing found for it. Those that differ only in type ask once."""
    extent, things = None, list[_T]()
    for each in rows.mentions:
        if extent != (extent := (each.number, each.start, each.end)):
            things = list(find(each))
        for thing in things:
            yield each, thing


def type_chance(extractors: Extractors, filled: Filled, label: str) -> tuple[float, float]:
    """Of the type in that slot, and the log of that over the type's share of all entities."""
    chances = [0.25]
    for key in ("", general_key(filled.slot), filled.key):
        counts = extractors.fillers.get(key, {})
        chances.append(
            (counts.get(label, 0) + _CAUTION * chances[-1]) / (sum(counts.values()) + _CAUTION)
        )
    return chances[-1], log(chances[-1] / chances[1])


def constraints(
    title: str, fills: str, mention: Mention, filled: Filled, chance: float, lift: float
) -> list[tuple[int, str, float]]:
    row, definite, slot, lift = (
        mention.row,
        filled.slot.definite,
        general_key(filled.slot),
        max(lift, -4) / 2,
    )
    return [
        (row, title, chance),
        (row, f"{title} {definite}", chance),
        (row, f"{title} lift", lift),
        (row, f"{title} lift {definite}", lift),
        (row, f"{fills} {definite}", 1.0),
        (row, f"{fills} {slot}", 1.0),
        (row, f"{fills} {slot} {one_word(mention.label)}", 1.0),
    ]


def selective(
    edit: Edit, extractors: Extractors, slots: Callable[[Mention], Iterable[Filled]]
) -> Iterator[tuple[Mention, Filled, str]]:
    """The slots that labelled text mostly fills with a new entity's type, or not an old one's."""
    for each in (*edit.added, *edit.removed):
        is_old, tables = each in edit.removed, extractors.fillers
        for filled in slots(each):
            counts = tables.get(filled.key) or tables.get(general_key(filled.slot), {})
            part, whole = counts.get(each.label, 0), sum(counts.values())
            if whole > 2 and (4 * part < whole if is_old else 2 * part > whole):
                share = f"{'only ' * (is_old and part > 0)}{part:,} of {whole:,} names"
                yield each, filled, f"where {share} counted in labelled text are {each.label}"
