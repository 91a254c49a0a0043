"""The last stage: what a name's other mentions say, in its document, cluster and window.

Every count leaves out the name's own dispute, so that no name votes for itself.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np

from nermend.core.text import Tokens
from nermend.extraction.coreference import Link, Links, Rule, links
from nermend.extraction.parse import MARGIN
from nermend.extraction.resolver import Link as NominalLink
from nermend.languages.roles import role_of
from nermend.learning.arrays import Floats, Ints, numbered, sums_by_key
from nermend.learning.features import Sheet
from nermend.repair.places import Place
from nermend.repair.proposals import Proposal
from nermend.repair.rivals import CEILING
from nermend.repair.state import State
from nermend.repair.uses import mark_uses

_FAINT = 0.02
"""A mention less probable than this has no vote."""
_ANY: Link = ("any", ())
_WEIGHTS = {"name": 0.8, "apposition": 0.5, "nominal": 0.3}
"""Ji and Grishman's link weights."""
_RULES = frozenset(Rule)
_HEAD_RULES = frozenset({Rule.SAME, Rule.ENDS_WITH_IT, Rule.ITS_END})


def coreference_properties(state: State, sheet: Sheet) -> None:
    rivals = state.rivals
    opinions = np.maximum(rivals.type_chances["document"], -CEILING) / 2
    sheet.mark("document|document {}", rivals.known, value=opinions)
    sheet.mark("how {} {} {}", rivals.hows, rivals.known, rivals.stretches.lengths > 1)
    names = _Votes(state).mark(sheet)
    linked = _mark_nominals(state, sheet)
    weighted = _WEIGHTS["name"] * names + sum(_WEIGHTS[kind] * n for kind, n in linked.items())
    totals = {"CorefNum": names + sum(linked.values()), "WeightNum": weighted}
    sheet.measure({name: np.log1p(total) for name, total in totals.items()})
    mark_uses(state, sheet)


def name_links(place: Place) -> Callable[[Tokens], Links]:
    """The rules are made from lists alone, so every fold has the same."""
    extractors = place.knowledge.extractors
    return extractors.resolver.name_links if extractors else cache(links)


def nominal_links(places: Sequence[Place], name: Proposal) -> list[NominalLink]:
    """Their sentences count from the name's own."""
    place = name.place
    if not (extractors := place.knowledge.extractors):
        return []
    near = [p for p in places[place.index : place.index + 3] if p.document == place.document]
    texts, nominals = [p.sentence.tokens for p in near], [p.nominals for p in near]
    return extractors.resolver.nominal_links(texts, nominals, 0, name.span.start, name.span.end)


class _Votes:
    """The types of linked names, each weighted by the last stage's belief in it."""

    def __init__(self, state: State) -> None:
        self._state, proposals = state, state.disputes.proposals
        find, rivals = name_links(state.places[0]), state.rivals
        voters = np.flatnonzero(state.beliefs >= _FAINT)
        offered = [
            (*find(n.words).offered, _slot(n), _ANY)
            for n in map(proposals.__getitem__, voters.tolist())
        ]
        sought = [(*find(n.words).sought, _slot(n), _ANY) for n in rivals.names]
        self._voters = np.repeat(voters, list(map(len, offered)))
        codes, self._links = numbered(chain.from_iterable((*offered, *sought)))
        self._offered, wanted = codes[: len(self._voters)], codes[len(self._voters) :]
        is_offered = wanted <= self._offered.max(initial=-1)
        self._wanted = wanted[is_offered]
        self._rows = np.repeat(np.arange(len(rivals)), list(map(len, sought)))[is_offered]
        self._askers = rivals.indices[self._rows]
        self._types, self._labels = numbered(name.span.label for name in proposals)
        places = state.disputes.places[state.disputes.homes]
        self._scopes = {"dispute": state.disputes.homes + 1, "sentence": places}
        for scope in ("document", "cluster", "window"):
            self._scopes[scope] = np.array([getattr(p, scope) for p in state.places])[places]

    def mark(self, sheet: Sheet) -> Floats:
        """Returns how many names of its own type each rival is expected to corefer with."""
        state, rivals = self._state, self._state.rivals
        beliefs = state.beliefs[self._voters]
        rules = np.array([rule for rule, _ in self._links], dtype=object)[self._wanted]
        kinds = [f"{rule} {rule != Rule.SAME and len(key) > 1}" for rule, key in self._links]
        kind_of = np.array(kinds, dtype=object)[self._wanted]
        is_rule = np.array([rule in _RULES for rule in rules], dtype=bool)
        sums = {scope: self._sums(scope, beliefs) for scope in self._scopes}
        columns = [np.array(c, dtype=object) for c in (rivals.known, rivals.labels)]
        counted = {}
        for reach, inner, wanted in (
            ("sentence", "dispute", rules == _ANY[0]),
            ("document", "dispute", True),
            ("cluster", "document", is_rule),
            ("window", "document", is_rule),
        ):
            same, total = np.maximum(0.0, sums[reach] - sums[inner])
            counted[reach], other = same, np.maximum(0.0, total - same)
            at = np.flatnonzero(wanted & (total >= _FAINT))
            rows, kind = self._rows[at], kind_of[at]
            shares = {"for": (same / (total + 0.5))[at], "against": (other / (total + 0.5))[at]}
            stem = reach + " {0} {name} "
            names = {stem: 1.0, stem + "{1}": 1.0, stem + "type {2}": 0.5}
            sheet.measure(shares, kind, *(c[rows] for c in columns), names=names, rows=rows)
            counts = {"for": np.log1p(same[at]), "against": np.log1p(other[at])}
            counts = {name: count * is_rule[at] for name, count in counts.items()}
            sheet.measure(counts, kind, names={reach + " {0} count {name}": 1.0}, rows=rows)

        # The paper's NumHighCoref.
        sure = beliefs * state.settled[state.disputes.homes[self._voters]]
        settled = (self._sums("document", sure) - self._sums("dispute", sure))[0]
        sheet.mark("settled", value=np.log1p(self._by_rival(settled * (rules == Rule.SAME))))
        mentions = counted["document"] + counted["cluster"]
        has_head = np.array([rule in _HEAD_RULES for rule in rules], dtype=bool)
        sheet.mark("Head", value=np.minimum(1.0, self._by_rival(mentions * has_head)))
        extractors = state.places[0].knowledge.extractors
        chances = (
            {rule: extractors.resolver.name_chance(rule) for rule in Rule} if extractors else {}
        )
        return self._by_rival(mentions * np.array([chances.get(rule, 0.0) for rule in rules]))

    def _sums(self, scope: str, votes: Floats) -> Floats:
        """For each link that a rival seeks, the votes in its scope for its type and for any."""
        scopes, width = self._scopes[scope], len(self._labels)
        given: Ints = scopes[self._voters] * len(self._links) + self._offered
        asked: Ints = scopes[self._askers] * len(self._links) + self._wanted
        typed = given * width + self._types[self._voters], asked * width + self._types[self._askers]
        return np.array([sums_by_key(a, votes, b) for a, b in (typed, (given, asked))])

    def _by_rival(self, amounts: Floats) -> Floats:
        return np.maximum(0.0, np.bincount(self._rows, amounts, len(self._state.rivals)))


def _slot(name: Proposal) -> Link:
    """Names between the same neighbours, as in the rows of a table, tend to share a type."""
    parse, before, after = name.place.parse, name.span.start + MARGIN - 1, name.span.end + MARGIN
    left, right = parse.shapes[before][:1], parse.shapes[after][:1]
    return "slot", (
        left if left in ("d", "X") else parse.lower[before],
        right if right in ("d", "X") else parse.lower[after],
    )


def _mark_nominals(state: State, sheet: Sheet) -> dict[str, Floats]:
    """Returns how many nominals of each kind and of its own role each rival is linked to."""
    found = list(state.rivals.found(partial(nominal_links, state.places)))
    rows = np.array([row for row, _ in found], dtype=np.intp)
    chances = np.array([link.probability for _, link in found])
    kinds, roles = [link.kind for _, link in found], [link.role for _, link in found]
    labels = [state.rivals.labels[row] for row, _ in found]
    agrees = np.array([role_of(a) is b for a, b in zip(labels, roles, strict=True)], dtype=bool)
    sheet.mark("{0} {1} {2}|{0} agrees {3}", kinds, roles, labels, agrees, rows=rows, value=chances)
    every = np.arange(len(state.rivals))
    return {
        kind: sums_by_key(rows, chances * agrees * [k == kind for k in kinds], every)
        for kind in ("apposition", "nominal")
    }
