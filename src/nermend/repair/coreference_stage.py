"""The last stage: what a name's other mentions say, in its document and in those nearby.

Every count leaves out the name's own dispute, so that no name votes for itself.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache
from math import exp, log1p

from nermend.core.strings import StringFinder
from nermend.extraction.coreference import Link, Rule, links
from nermend.extraction.parse import MARGIN
from nermend.repair.proposals import Proposal
from nermend.repair.state import State
from nermend.repair.structure_stage import CEILING

_FAINT = 0.02
"""A mention less probable than this has no vote."""
_ANY: Link = ("any", ())

Scope = tuple[str, int]
Amounts = Mapping[str, float]


class _Tally:
    """Amounts added up by scope and key."""

    def __init__(self) -> None:
        self._sums: dict[tuple[Scope, Hashable], dict[str, float]] = {}

    def add(self, scopes: Iterable[Scope], key: Hashable, amounts: Amounts) -> None:
        for scope in scopes:
            sums = self._sums.setdefault((scope, key), {})
            for name, amount in amounts.items():
                sums[name] = sums.get(name, 0.0) + amount

    def between(self, outer: Scope, inner: Scope, key: Hashable) -> Amounts:
        """What ``outer`` holds outside ``inner``."""
        sums, inside = self._sums.get((outer, key), {}), self._sums.get((inner, key))
        if not inside:
            return sums
        return {name: max(0.0, amount - inside.get(name, 0.0)) for name, amount in sums.items()}


def coreference_properties(state: State) -> Callable[[int], Mapping[str, float]]:
    mentions, uses = _Mentions(state), _Uses(state)

    def properties(index: int) -> Mapping[str, float]:
        name = state.disputes.proposals[index]
        how, known = name.relation[0], name.familiarity
        opinion = max(name.type_chances["document"], -CEILING) / 2
        values: dict[str, float] = defaultdict(float)
        values["document"] = values[f"document {known}"] = opinion
        values[f"how {how} {known} {len(name.string) > 1}"] = 1.0
        for key, value in (*mentions.votes(index, known), *uses.votes(name, how, known)):
            values[key] += value
        return values

    return properties


class _Mentions:
    """The types of linked names, weighted by the last stage's belief in each: CorefNum."""

    def __init__(self, state: State) -> None:
        self._proposals, self._homes = state.disputes.proposals, state.disputes.homes.tolist()
        self._links = cache(links)
        self._types, self._settled = _Tally(), _Tally()
        for index, belief in enumerate(state.beliefs.tolist()):
            if belief < _FAINT:
                continue
            name, (dispute, sentence, document, window) = (
                self._proposals[index],
                self._scopes(index),
            )
            vote = {name.span.label: belief}
            for link in self._links(name.words).offered:
                self._types.add((dispute, document, window), link, vote)
            self._types.add((dispute, document), _slot(name), vote)
            self._types.add((dispute, sentence, document), _ANY, vote)
            if state.settled[self._homes[index]]:
                self._settled.add((dispute, document), name.string, vote)

    def votes(self, index: int, known: str) -> Iterator[tuple[str, float]]:
        name, (dispute, sentence, document, window) = self._proposals[index], self._scopes(index)
        label, sought = name.span.label, self._links(name.words).sought
        for reach, outer, inner, wanted in (
            ("sentence", sentence, dispute, (_ANY,)),
            ("document", document, dispute, (*sought, _slot(name), _ANY)),
            ("window", window, document, sought),
        ):
            for rule, key in wanted:
                types = self._types.between(outer, inner, (rule, key))
                if (total := sum(types.values())) < _FAINT:
                    continue
                same = types.get(label, 0.0)
                other = max(0.0, total - same)
                kind = f"{reach} {rule} {rule != Rule.SAME and len(key) > 1}"
                for suffix, scale in (("", 1.0), (known, 1.0), (f"type {label}", 0.5)):
                    yield f"{kind} for {suffix}", scale * same / (total + 0.5)
                    yield f"{kind} against {suffix}", scale * other / (total + 0.5)
                if isinstance(rule, Rule):
                    yield f"{kind} count for", log1p(same)
                    yield f"{kind} count against", log1p(other)
        # The paper's NumHighCoref.
        yield "settled", log1p(self._settled.between(document, dispute, name.string).get(label, 0))

    def _scopes(self, index: int) -> tuple[Scope, Scope, Scope, Scope]:
        place = self._proposals[index].place
        return (
            ("dispute", self._homes[index]),
            ("sentence", place.index),
            ("document", place.document),
            ("window", place.window),
        )


def _slot(name: Proposal) -> Link:
    """Names between the same neighbours, as in the rows of a table, tend to share a type."""
    parse = name.place.parse
    return "slot", tuple(
        initial if (initial := parse.shapes[at][:1]) in ("d", "X") else parse.lower[at]
        for at in (name.span.start + MARGIN - 1, name.span.end + MARGIN)
    )


class _Uses:
    """Every other occurrence of a name's string, including those that are no name."""

    def __init__(self, state: State) -> None:
        self._tally = tally = _Tally()
        named: dict[tuple[int, int], float] = defaultdict(float)
        contexts: dict[tuple[int, int, int], dict[str, float]] = defaultdict(dict)
        for name, belief in zip(state.disputes.proposals, state.beliefs.tolist(), strict=True):
            span, index = name.span, name.place.index
            for at in range(span.start, span.end):
                named[index, at] += belief
            if name.name_odds > 0:
                chance = exp(name.type_chances["context"])
                contexts[index, span.start, span.end][f"context {span.label}"] = chance
        finder = StringFinder({name.string for name in state.disputes.proposals})
        for place in state.places:
            for start, end in finder.find(place.lower):
                initial = place.sentence.tokens[start][:1]
                free = 1 - min(1, max(named.get((place.index, at), 0) for at in range(start, end)))
                amounts = {
                    "all": 1.0,
                    "lower" if initial.islower() else "free": free,
                    "capital": initial.isupper() and start > 0 and place.parse.case == "mixed",
                    "untagged": not initial.islower() and not any(place.cover[start:end]),
                    **contexts.get((place.index, start, end), {}),
                }
                if given := place.given(start, end):
                    amounts["tagged"] = amounts[f"tagged {given.label}"] = 1.0
                scopes = ("document", place.document), ("window", place.window)
                tally.add((*scopes, (f"at {start}", place.index)), place.lower[start:end], amounts)

    def votes(self, name: Proposal, how: str, known: str) -> Iterator[tuple[str, float]]:
        place, label = name.place, name.span.label
        here, document = (f"at {name.span.start}", place.index), ("document", place.document)
        is_lower = name.words[0][:1].islower()
        for outer, inner in ((document, here), (("window", place.window), document)):
            uses, reach = self._tally.between(outer, inner, name.string), outer[0]
            if not (count := uses.get("all", 0)):
                yield f"{reach} alone {how}", 1.0
                continue
            yield f"{reach} uses {len(name.string) > 1}", log1p(count) / 2
            agreeing = uses.get(f"tagged {label}", 0)
            yield f"{reach} tagged {how}", agreeing / (count + 0.5)
            amounts = {
                "tagged": agreeing,
                "tagged otherwise": uses.get("tagged", 0) - agreeing,
                "context": uses.get(f"context {label}", 0),
            }
            for use in ("free", "lower", "capital", "untagged"):
                amounts[f"{use} {is_lower}"] = uses.get(use, 0)
            for use, amount in amounts.items():
                if amount:
                    yield f"{reach} {use}", amount / (count + 0.5)
                    yield f"{reach} {use} {known}", amount / (count + 0.5)
