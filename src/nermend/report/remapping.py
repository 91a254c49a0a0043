"""The map that a report suggests, tried on the prediction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from nermend.core.text import paired
from nermend.formats.mapping import TypeMap
from nermend.scoring import Counts, Level, Pair, score
from nermend.scoring.counts import score_pairs
from nermend.scoring.type_maps import Rules, suggest_map
from nermend.scoring.type_notes import type_notes


@dataclass(frozen=True, slots=True)
class Remapping:
    rules: Rules
    after: Counts
    """The first prediction's score with them."""


def note_types(
    pairs: Mapping[str, Pair], given: Rules | None, train_types: Collection[str]
) -> dict[str, Pair]:
    """Types that the gold lacks get a note, and are never refused, since repair learns them."""
    every = [both for pair in pairs.values() for both in paired(pair.gold, pair.predicted)]

    def noted(pair: Pair) -> Pair:
        by_type = score(pair.gold, pair.predicted).by_type
        notes = type_notes(by_type, every, type_map=given, train_types=train_types, refuses=False)
        return replace(pair, notes=(*pair.notes, *notes))

    return {name: noted(pair) for name, pair in pairs.items()}


def try_map(pairs: Sequence[Pair], train_types: Collection[str]) -> Remapping:
    """One map applies to all the predictions, so it is suggested from all of them."""
    sentences = [paired(pair.gold, pair.predicted) for pair in pairs]
    rules = suggest_map((both for each in sentences for both in each), train_types=train_types)
    types = TypeMap(rules)
    mapped = ((truth, types.sentence(guess) if rules else guess) for truth, guess in sentences[0])
    return Remapping(rules, score_pairs(mapped, level=Level.NAME, typed=True).overall)
