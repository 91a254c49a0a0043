"""What each of the tagger's types turned out to be. One may stand for several of the gold's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit

from nermend.core import Sentence
from nermend.core.arrays import Floats, Mask
from nermend.inputs.checks import Overlaps
from nermend.languages.roles import Role, role_of
from nermend.learning.features import Features
from nermend.repair.context import OTHER, TAGGER, CandidateTable, Context, Resources
from nermend.repair.evidence.base import Edit, Evidence, Proposals
from nermend.repair.folds import TrainingFolds

_NAMESAKE = 5
"""A type that is spelt like one of the gold's counts as having met it so often."""
_LEAST_SHARE = 0.4
"""A type whose entities meet the gold's less often than this, plus one, stands for none."""

_CAUTION = 3.0
"""How many entities' worth of weight goes to the belief that a type means what it is mapped to."""
_MAPPED, _ANY_OTHER = 0.7, 0.15
_PROPOSED = 0.05


@dataclass(frozen=True, eq=False)
class TypeMapEvidence(Evidence):
    name = "types"

    totals: dict[str, int]
    exact: dict[str, dict[str, int]]
    """For each of the tagger's types, how many of its entities were one of each gold type."""
    partial: dict[str, dict[str, int]]
    """And how many overlapped one."""

    @classmethod
    def fit(cls, training: TrainingFolds, resources: Resources) -> Self:
        found = tagger_overlaps(training).items()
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

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        context, output = rows.context, rows.context.output
        low, high = output.entities.overlapped(rows.starts, rows.ends)
        at = np.flatnonzero(low < high)
        starts, ends, types = output.entities.take(high[at] - 1)
        same = (starts == rows.starts[at]) & (ends == rows.ends[at])
        exact, partial = context.cached(self._chances)[:, types, rows.labels[at]]
        amounts = {"type odds": logit(exact) / 2, "type share": np.log(partial) / 2}
        features.add("{name} {extent}|{name} {side} {same}", amounts, rows=at, same=same)
        keys = output.type_keys(output.types)
        names = "from {type} {same} {label}|from {type} {how}|other type {other} {same}"
        is_other = context.numbers[high[at] - 1] == OTHER
        features.add(names, rows=at, type=keys[types], same=same, other=is_other)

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


def count_overlaps(
    pairs: Iterable[tuple[Sentence, Sentence]], sources: Collection[str] = ()
) -> dict[str, dict[str, Overlaps]]:
    """For each type of the tagger, and of each of these auxiliary sources."""
    found = {source: defaultdict[str, Overlaps](Overlaps) for source in (TAGGER, *sources)}
    for truth, guess in pairs:
        said = ((each.source, each.candidates[0].spans) for each in guess.auxiliary)
        for source, spans in ((TAGGER, guess.spans), *said):
            for span in spans if source in found else ():
                found[source][span.label].add(span, truth.spans)
    return {source: dict(sorted(types.items())) for source, types in found.items()}


def tagger_overlaps(training: TrainingFolds) -> dict[str, Overlaps]:
    return count_overlaps(training.pairs())[TAGGER]


def learn_type_map(types: Mapping[str, Overlaps], labels: Collection[str]) -> dict[str, str | None]:
    """The gold's commonest type for each, or None."""
    return {old: _best_gold_type(old, overlaps, labels) for old, overlaps in types.items()}


def _best_gold_type(old: str, overlaps: Overlaps, labels: Collection[str]) -> str | None:
    votes = overlaps.partial + overlaps.exact
    alike = [label for label in labels if label.casefold() == old.casefold()]
    if old in labels:
        votes[old] += 2 * _NAMESAKE
    elif alike:
        votes[alike[0]] += _NAMESAKE
    elif overlaps.partial.total() < min(overlaps.total, _LEAST_SHARE * overlaps.total + 1):
        return None
    role = role_of(old)
    return max(sorted(votes), key=lambda x: votes[x] + 1.5 * (role_of(x) is role is not Role.OTHER))
