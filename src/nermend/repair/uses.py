"""Every other occurrence of a name's string, including those that are no name."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from nermend.core.strings import MAX_NAME_TOKENS, StringFinder
from nermend.core.text import Tokens
from nermend.extraction.structure import VIEWS
from nermend.learning.arrays import Floats, Ints, numbered, sums_by_key
from nermend.learning.features import Sheet
from nermend.repair.places import Place
from nermend.repair.state import State

_CONTEXT = list(VIEWS).index("context")


def mark_uses(state: State, sheet: Sheet) -> None:
    rivals, places, proposals = state.rivals, state.places, state.disputes.proposals
    strings, distinct = numbered(name.string for name in rivals.names)
    number = {string: code for code, string in enumerate(distinct)}
    types, labels = numbered([*rivals.labels, *(name.span.label for name in proposals)])
    asked_types, types = types[: len(rivals)], types[len(rivals) :]
    offsets = np.cumsum([0, *(len(place.lower) for place in places)])

    # Each proposal's first token, counted through all the sentences, and the belief in each token.
    homes, starts, ends = np.array([(n.place.index, n.span.start, n.span.end) for n in proposals]).T
    firsts, steps = offsets[homes] + starts, np.zeros(offsets[-1] + 1)
    np.add.at(steps, firsts, state.beliefs)
    np.add.at(steps, offsets[homes] + ends, -state.beliefs)
    named = steps.cumsum()

    found = np.array(list(_occurrences(places, number)), dtype=np.intp).reshape(-1, 7)
    owners, start, end, string, is_covered, is_lower, is_capital = found.T
    first = offsets[owners] + start
    bounds = np.stack([first, first + end - start], axis=1).ravel()
    free = 1 - np.minimum(1, np.maximum.reduceat(named, bounds)[::2])
    amounts = {
        "all": np.ones(len(found)),
        "free": free * (1 - is_lower),
        "lower": free * is_lower,
        "capital": is_capital,
        "untagged": (1 - is_lower) * (1 - is_covered),
    }

    # What the tagger and the context say of an occurrence is found among the proposals.
    spelt = np.array([number.get(name.string, -1) for name in proposals])
    spelt[ends - starts > MAX_NAME_TOKENS] = -1
    used = np.flatnonzero(spelt >= 0)
    is_own = np.array([name.is_own for name in proposals], dtype=float)[used]
    contexts = np.array([(n.name_odds, n.type_chances[_CONTEXT]) for n in proposals])[used]
    context = (contexts[:, 0] > 0) * np.exp(contexts[:, 1])

    def totals(scopes: Ints, proposed: Ints, asked: Ints) -> dict[str, Floats]:
        """Within the scope of each rival, given that of each occurrence and proposal."""
        keys, wanted = scopes * len(distinct) + string, asked * len(distinct) + strings
        sums = {use: sums_by_key(keys, amount, wanted) for use, amount in amounts.items()}
        keys = proposed[used] * len(distinct) + spelt[used]
        sums["tagged at all"] = sums_by_key(keys, is_own, wanted)
        keys, wanted = keys * len(labels) + types[used], wanted * len(labels) + asked_types
        sums["tagged"], sums["context"] = (sums_by_key(keys, x, wanted) for x in (is_own, context))
        return sums

    sums = {"here": totals(first, firsts, firsts[rivals.indices])}
    for scope in ("document", "cluster", "window"):
        of = np.array([getattr(place, scope) for place in places])
        sums[scope] = totals(of[owners], of[homes], of[homes[rivals.indices]])
    for reach, inner in (("document", "here"), ("cluster", "document"), ("window", "document")):
        uses = {use: np.maximum(0, n - sums[inner][use]) for use, n in sums[reach].items()}
        _mark(state, sheet, reach, uses)


def _occurrences(
    places: Iterable[Place], numbers: Mapping[Tokens, int]
) -> Iterator[tuple[int, ...]]:
    finder = StringFinder(numbers)
    for place in places:
        is_mixed = place.parse.case == "mixed"
        for start, end in finder.find(place.lower):
            initial, number = place.sentence.tokens[start][:1], numbers[place.lower[start:end]]
            case = initial.islower(), is_mixed and start > 0 and initial.isupper()
            yield place.index, start, end, number, any(place.cover[start:end]), *case


def _mark(state: State, sheet: Sheet, reach: str, uses: dict[str, Floats]) -> None:
    rivals, count = state.rivals, uses["all"]
    shares = {use: amount / (count + 0.5) for use, amount in uses.items()}
    sheet.mark(reach + " alone {}", rivals.hows, value=count == 0)
    sheet.mark(reach + " uses {}", rivals.stretches.lengths > 1, value=np.log1p(count) / 2)
    sheet.mark(reach + " tagged {}", rivals.hows, value=shares["tagged"])
    shares["tagged otherwise"] = shares["tagged at all"] - shares["tagged"]
    typed = {use: shares[use] for use in ("tagged", "tagged otherwise", "context")}
    stem = reach + " {name}"
    sheet.measure(typed, rivals.known, names={stem: 1.0, stem + " {0}": 1.0})
    plain = {use: shares[use] for use in ("free", "lower", "capital", "untagged")}
    is_lower = [name.words[0][:1].islower() for name in rivals.names]
    sheet.measure(plain, is_lower, rivals.known, names={stem + " {0}": 1.0, stem + " {0} {1}": 1.0})
