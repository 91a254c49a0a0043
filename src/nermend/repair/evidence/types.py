"""What each of the tagger's types turned out to be. One may stand for several of the gold's."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit

from nermend.learning.arrays import Floats, Mask
from nermend.learning.features import Features
from nermend.learning.keys import hash_words
from nermend.repair.context import OTHER, TAGGER, Context, Resources, one_word
from nermend.repair.evidence.base import Edit, Evidence, Proposals
from nermend.repair.folds import Training
from nermend.repair.table import Candidates
from nermend.repair.types import count_overlaps

_CAUTION = 3.0
"""How many entities' worth of weight goes to the belief that a type means what it is mapped to."""
_MAPPED, _ANY_OTHER = 0.7, 0.15
_PROPOSED = 0.05


@dataclass(frozen=True, eq=False)
class Types(Evidence):
    name = "types"

    totals: dict[str, int]
    exact: dict[str, dict[str, int]]
    """For each of the tagger's types, how many of its entities were one of each gold type."""
    partial: dict[str, dict[str, int]]
    """And how many overlapped one."""

    @classmethod
    def fit(cls, training: Training, resources: Resources) -> Self:
        found = count_overlaps(training.pairs())[TAGGER].items()
        exact, partial = (
            {old: dict(getattr(each, way)) for old, each in found} for way in ("exact", "partial")
        )
        return cls({old: each.total for old, each in found}, exact, partial)

    def store(self) -> Mapping[str, Any]:
        return asdict(self)

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        starts, ends, types = context.output.entities
        chances = context.cached(self._chances)[0][types]
        at, labels = np.nonzero(chances >= _PROPOSED)
        yield Proposals(starts[at], ends[at], labels, np.log(chances[at, labels]))

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        context, output = rows.context, rows.context.output
        low, high = output.entities.overlapped(rows.starts, rows.ends)
        at = np.flatnonzero(low < high)
        starts, ends, types = output.entities.take(high[at] - 1)
        same = (starts == rows.starts[at]) & (ends == rows.ends[at])
        exact, partial = context.cached(self._chances)[:, types, rows.labels[at]]
        amounts = {"type odds": logit(exact) / 2, "type share": np.log(partial) / 2}
        features.add("{name} {extent}|{name} {side} {same}", amounts, rows=at, same=same)
        keys = hash_words(one_word(output.mapped(label)) for label in output.types)
        names = "from {type} {same} {label}|from {type} {how}|other type {other} {same}"
        features.add(
            names,
            rows=at,
            type=keys[types],
            same=same,
            other=context.numbers[high[at] - 1] == OTHER,
        )

    def explain(self, edit: Edit) -> Iterator[str]:
        output = edit.table.context.output
        for new in edit.added:
            for span in new.sentence.spans:
                old = output.mapped(span.label)
                count = self.exact.get(old, {}).get(new.label, 0)
                if (span.start, span.end) == (new.start, new.end) and count > 1:
                    share = f"{count:,} of the tagger's {self.totals[old]:,} {span.label} names"
                    yield f"in the labelled text, {share} are {new.label}"

    def _chances(self, context: Context) -> Floats:
        """(2, the output's types, labels): that an entity is of that label, or meets one."""
        output, labels = context.output, context.labels
        olds = list(map(output.mapped, output.types))
        is_mapped = context.numbered(output.types)[:, None] == np.arange(len(labels))
        usual = _MAPPED * is_mapped + _ANY_OTHER / (len(labels) + 3)
        counts = [
            [[way.get(old, {}).get(x, 0) for x in labels] for old in olds]
            for way in (self.exact, self.partial)
        ]
        totals = np.array([self.totals.get(old, 0) for old in olds])[:, None]
        return np.asarray(
            (np.reshape(counts, (2, *usual.shape)) + _CAUTION * usual) / (totals + _CAUTION)
        )
