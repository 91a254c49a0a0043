"""Learning how a tagger's types relate to the gold's, from where their entities overlap."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from nermend.core import Sentence
from nermend.languages.roles import Role, role_of
from nermend.repair.context import TAGGER
from nermend.scoring.type_maps import Overlaps

_NAMESAKE = 5
"""A type that is spelt like one of the gold's counts as having met it so often."""
_LEAST_SHARE = 0.4
"""A type whose entities meet the gold's less often than this, plus one, stands for none."""


def count_overlaps(
    pairs: Iterable[tuple[Sentence, Sentence]], sources: Collection[str] = ()
) -> dict[str, dict[str, Overlaps]]:
    """For each type of the tagger, and of each of these auxiliary sources."""
    found = {source: defaultdict[str, Overlaps](Overlaps) for source in (TAGGER, *sources)}
    for truth, guess in pairs:
        said = ((each.source, each.candidates[0].spans) for each in guess.opinions)
        for source, spans in ((TAGGER, guess.spans), *said):
            for span in spans if source in found else ():
                found[source][span.label].add(span, truth.spans)
    return {source: dict(sorted(types.items())) for source, types in found.items()}


def learn_map(types: Mapping[str, Overlaps], labels: Collection[str]) -> dict[str, str | None]:
    """The gold's commonest type for each, or None."""
    return {old: _partner(old, overlaps, labels) for old, overlaps in types.items()}


def _partner(old: str, overlaps: Overlaps, labels: Collection[str]) -> str | None:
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
