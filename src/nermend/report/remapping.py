"""The map that a report suggests, tried on the prediction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nermend.core.text import paired
from nermend.formats.mapping import TypeMap
from nermend.scoring import Counts, Level, Pair
from nermend.scoring.counts import score_pairs
from nermend.scoring.type_maps import Rules, suggest_map


@dataclass(frozen=True, slots=True)
class Remapping:
    rules: Rules
    after: Counts
    """The first prediction's score with them."""


def try_map(pairs: Sequence[Pair], train_types: Collection[str]) -> Remapping:
    """One map applies to all the predictions, so it is suggested from all of them."""
    sentences = [paired(pair.gold, pair.predicted) for pair in pairs]
    rules = suggest_map((both for each in sentences for both in each), train_types=train_types)
    types = TypeMap(rules)
    mapped = ((truth, types.sentence(guess) if rules else guess) for truth, guess in sentences[0])
    return Remapping(rules, score_pairs(mapped, level=Level.NAME, typed=True).overall)
