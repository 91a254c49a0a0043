"""The first stage: a name's own structure, neighbours, record in training and N-best standing."""

from collections.abc import Callable, Mapping
from math import exp, log, log1p

from nermend.extraction.lexicon import NO_NAME
from nermend.extraction.parse import MARGIN
from nermend.languages import entry_key
from nermend.repair.listing import Listing
from nermend.repair.proposals import Proposal
from nermend.repair.state import State

CEILING = 8.0
"""Log-odds are clipped here, so that one overconfident opinion cannot outvote the rest."""


def structure_properties(state: State) -> Callable[[int], Mapping[str, float]]:
    def properties(index: int) -> Mapping[str, float]:
        name = state.disputes.proposals[index]
        how, old = name.relation
        known = name.familiarity
        values = _habits(name, how, old, known) | _opinions(name, how, known) | _record(name, how)
        listing = name.place.listing
        return values | _standing(name, listing, known) if listing else values

    return properties


def _habits(name: Proposal, how: str, old: str, known: str) -> dict[str, float]:
    """Where this tagger tends to go wrong: which edits, of which types, on which words."""
    label, parse = name.span.label, name.place.parse
    first, last = name.span.start + MARGIN, name.span.end + MARGIN - 1
    side, extent, length = _side(name), _extent(how), min(len(name.string), 4)
    flags = [
        "name",
        f"type {label}",
        f"how {how}",
        f"how {how} {label}",
        f"how {how} {label} from {old}",
        f"same-type {how} {label == old}",
        f"familiar {how} {known}",
        f"familiar {how} {known} {label}",
        f"case {how} {parse.case}",
        f"length {how} {length}",
        f"typed-length {label} {length}",
        f"left {extent} {parse.shapes[first - 1]} {parse.shapes[first]}",
        f"right {extent} {parse.shapes[last]} {parse.shapes[last + 1]}",
        f"shape {label} {side} {parse.shapes[first]} {min(length, 2)}",
        f"string {side} {label} {' '.join(name.string[:8])}",
        *(f"is {listed} {label}" for listed in parse.classes.get(entry_key(name.string), ())),
    ]
    places = {"before": first - 1, "first": first, "last": last, "after": last + 1}
    words = {f"{place} {side} {label} {parse.lower[at]}": 0.5 for place, at in places.items()}
    return dict.fromkeys(flags, 1.0) | words


def _opinions(name: Proposal, how: str, known: str) -> dict[str, float]:
    """The structure model's opinions, each free to count for more or less in some situations."""
    odds = max(-CEILING, min(CEILING, name.name_odds))
    whole = -log1p(exp(-odds))
    opinions = {
        "name-odds": odds / 2,
        "whole": whole / 2,
        "chance": 2 * exp(whole + name.type_chances["sentence"]),
    }
    for view in ("sentence", "form", "context"):
        opinions[view] = max(name.type_chances[view], -CEILING) / 2
    values = {}
    for key, value in opinions.items():
        values[key] = values[f"{key} {known}"] = value
        values[f"{key} {_extent(how)}"] = values[f"{key} type {name.span.label}"] = value / 2
    return values


def _record(name: Proposal, how: str) -> dict[str, float]:
    """How the same string was labelled in the labelled text: the paper's FamousName."""
    lexicon = name.place.knowledge.lexicon
    records = {"written": lexicon.written(name.words), "caseless": lexicon.in_any_case(name.words)}
    values = {}
    for key, counts in records.items():
        if total := sum(counts.values()):
            same, plain = counts.get(name.span.label, 0), counts.get(NO_NAME, 0)
            values[f"{key} same"] = log1p(same)
            values[f"{key} other"] = log1p(total - same - plain)
            values[f"{key} plain"] = log1p(plain)
            values[f"{key} share"] = values[f"{key} share {how}"] = same / (total + 0.5)
            values[f"{key} {_side(name)} {same > 0} {same == total} {len(name.string) > 1}"] = 1.0
    return values


def _standing(name: Proposal, listing: Listing, known: str) -> dict[str, float]:
    """Its place in the tagger's N-best list: the paper's HMMMargin and Voting, and their kin."""
    span, side = name.span, _side(name)
    ranks, lead = listing.ranks.get(span, ()), listing.lead(span)
    values = {
        f"rank {min(ranks[0].bit_length(), 4) if ranks else 'none'}": 1.0,
        f"listed {bool(ranks)} {name.relation[0]}": 1.0,
        f"margin {side}": log1p(listing.margin),
        f"voting {side}": len(ranks) / listing.size,
        "listed chance": listing.chance(span),
        f"lead {side} {bool(ranks)}": lead / 4,
    }
    near = max(-4.0, min(4.0, lead)) / 2
    for key in ("", known, f"type {span.label}", f"case {name.place.parse.case}"):
        values[f"near lead {key}"] = near
    for part, chance in listing.flat_chances(span).items():
        values[f"listed {part}"] = 2 * chance
        values[f"listed log {part}"] = log(chance + 0.005) / 2
    return values


def _side(name: Proposal) -> str:
    return "own" if name.is_own else "rival"


def _extent(how: str) -> str:
    return "same" if how in ("own", "retyped") else how
