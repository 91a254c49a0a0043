"""The few things that matter most about a prediction, each with its cost and a next step."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from nermend.analysis.leads import MISMATCH, Lead, leads
from nermend.analysis.phrases import size_of
from nermend.analysis.spots import REPAIR, Filter, Spot, Spots
from nermend.core.display import counted

_MOST = 4
_SAME = 0.5
"""Two groups of errors that share more than this part of their union are one finding."""
_SLIGHT = 0.1
"""A lead that ranks under this part of the first is not worth a reader's time."""
_FEWEST_PROBED = 5
_WORD_BOUND = {"unseen", "familiarity", "consistency", "confusion", "missing"}
"""The families whose errors may come from trusting a name's words over its context."""
_TRUST_CONTEXT = (
    "Make it trust the context: say so in its prompt, or fit a repairer with --tagger, which asks "
    "again with the name hidden."
)


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    headline: str
    stake: float
    """The F1 that mending its errors would gain, the gain of its command, or a difference."""
    detail: str
    step: str
    where: Filter
    """Its examples."""
    examples: int
    command: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def findings_of(spots: Spots, told: Sequence[Finding] = ()) -> list[Finding]:
    """Costliest first. They may share errors, so their stakes do not add up.

    ``told`` are findings that come before these, and whose errors need no other explanation.
    """
    explained = {spot for finding in told for spot in spots.where(finding.where)}
    found = ((lead, set(spots.where(lead.where))) for lead in leads(spots))
    costed = [(spots.stake(errors), lead, errors) for lead, errors in found if errors]
    costed = [x for x in costed if x[0] > 0 and len(x[2] & explained) <= _SAME * len(x[2])]
    costed.sort(key=lambda each: -each[0] * each[1].weight)
    chosen: list[tuple[float, Lead, set[Spot]]] = []
    for stake, lead, errors in costed:
        if (
            len(told) + len(chosen) >= _MOST
            or stake * lead.weight < _SLIGHT * costed[0][0] * costed[0][1].weight
        ):
            break
        if not any(_repeats(lead, errors, *each[1:]) for each in chosen):
            chosen.append((stake, lead, errors))
    chosen.sort(key=lambda each: -each[0])
    return [_finding(spots, stake, lead, len(errors)) for stake, lead, errors in chosen]


def _repeats(lead: Lead, errors: set[Spot], earlier: Lead, told: set[Spot]) -> bool:
    whole = errors if earlier.family == MISMATCH else errors | told
    is_akin = lead.family == earlier.family != MISMATCH
    return is_akin or len(errors & told) > _SAME * len(whole)


def _finding(spots: Spots, stake: float, lead: Lead, errors: int) -> Finding:
    """A lead, with what the context alone, and what repair, make of its errors."""

    def count(facet: str, value: str) -> int:
        return spots.count({**lead.where, facet: value})

    detail, step = lead.detail, lead.step
    probed, enough = count("why", "probed"), count("why", "context_suffices")
    if lead.family in _WORD_BOUND and probed >= _FEWEST_PROBED and enough:
        detail += f" The context alone was enough in {enough:,} of the {probed:,} probed."
        step = _TRUST_CONTEXT if 2 * enough > probed else step
    if tried := count(REPAIR, "right") + count(REPAIR, "wrong"):
        among = "" if tried == errors else " in its sample"
        detail += (
            f" Repair mends {count(REPAIR, 'right'):,} of the {counted(tried, 'error')}{among}."
        )
    headline = f"{lead.subject} cost {size_of(stake)} points."
    return Finding(lead.family, headline, stake, detail, step, lead.where, errors)
