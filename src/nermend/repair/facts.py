"""The evidence for a change, as facts that a person can look up in the files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from math import exp

from scipy.special import expit

from nermend.core.display import joined
from nermend.core.strings import StringFinder
from nermend.core.text import Tokens
from nermend.extraction.coreference import Link, Rule
from nermend.extraction.cues import list_cues
from nermend.extraction.lexicon import NO_NAME, words_at
from nermend.repair.coreference_stage import name_links
from nermend.repair.knowledge import Knowledge
from nermend.repair.opinions import supporting
from nermend.repair.proposals import Proposal
from nermend.repair.settings import Settings, quote, something_else, well_formed
from nermend.repair.state import State

_MOST_FACTS = 3
_MOST_LINES = 3
_FAINTEST = 0.01
# Only "proposed": the user's options may hold the other change back.
_GIVEN, _REPAIRED = "tagged", "also proposed as"
_NEAR, _FAR = "in this document", "in another document"
_IN_RUNS = {_NEAR: "nearby", _FAR: "further off"}
_NO_FACT = "no single fact speaks for it, only many weak cues and this tagger's usual errors"
_PLACES = {"last": "end in", "first": "start with", "before": "follow", "after": "precede"}
_FORMS = {
    Rule.ENDS_WITH_IT: "the longer form",
    Rule.STARTS_WITH_IT: "the longer form",
    Rule.ITS_LONG_FORM: "the long form",
    Rule.ITS_ACRONYM: "the abbreviation",
    Rule.ITS_END: "the shorter form",
    Rule.ITS_START: "the shorter form",
}


class Facts:
    def __init__(self, state: State, chosen: Sequence[int]) -> None:
        """``chosen`` lists the proposals that the repaired output has."""
        proposals, self._links = state.disputes.proposals, name_links(state.places[0])
        given = [name for name in proposals if name.is_own]
        kept = [proposals[index] for index in chosen if proposals[index].is_own]
        repaired = [proposals[index] for index in chosen if not proposals[index].is_own]
        self._mentions: dict[tuple[str, str, int, Link, str], list[Proposal]] = defaultdict(list)
        for verb, names in ((_GIVEN, kept), (_REPAIRED, repaired)):
            for name in names:
                place, label = name.place, name.span.label
                for link in self._links(name.words).offered:
                    self._mentions[verb, _NEAR, place.document, link, label].append(name)
        for name in kept:
            same = Rule.SAME, name.string
            self._mentions[_GIVEN, _FAR, name.place.window, same, name.span.label].append(name)
        self._untagged: dict[tuple[int, Tokens], list[int | None]] = defaultdict(list)
        finder = StringFinder(name.string for name in given)
        for place in state.places:
            for start, end in finder.find(place.lower):
                if not any(place.cover[start:end]):
                    key = place.document, place.lower[start:end]
                    self._untagged[key].append(place.sentence.line_of(start))
        self._settings = Settings(state)
        self._list_types: dict[tuple[int, str], str] = {}

    def behind(
        self, removed: Sequence[Proposal], added: Sequence[Proposal], stage: str
    ) -> tuple[str, ...]:
        """The plainest facts for a change, its stage's first, and the structure model's opinion."""
        retyped = {(name.span.start, name.span.end) for name in added}
        reshaped = [name for name in removed if (name.span.start, name.span.end) not in retyped]
        by_stage: dict[str, Iterator[str]] = {
            "coreference": chain(
                *(islice(self._other_mentions(name), 2) for name in added),
                *(self._left_out(name) for name in reshaped if not added),
                *map(self._settings.nominals, added),
            ),
            "structure": chain(
                supporting(removed, added),
                *map(_record, added),
                _second_thoughts(removed, added),
                *(_against(name, added) for name in reshaped),
                *(something_else(name) for name in reshaped if not added),
                *map(self._listing, added),
                *map(well_formed, added),
                *map(_neighbours, added),
            ),
            "relation": self._settings.relations(removed, added),
            "event": self._settings.events(removed, added),
        }
        first = list(islice(by_stage[stage], 1))
        if not first and stage != "structure":
            first = [f"the {stage} stage decided it by weak cues, and no single fact"]
        facts = chain(first, *by_stage.values())
        best = list(islice(dict.fromkeys(facts), _MOST_FACTS)) or [_NO_FACT]
        if not (*added, *removed)[0].place.knowledge.labels:
            return tuple(best)
        opinions = ", ".join(_opinion(name) for name in (*added, *removed))
        return *best, f"judged by spelling and neighbouring words alone: {opinions}"

    def _other_mentions(self, name: Proposal) -> Iterator[str]:
        place, label, sought = name.place, name.span.label, self._links(name.words).sought
        same = Rule.SAME, name.string
        for verb, where, scope in (
            (_GIVEN, _NEAR, place.document),
            (_REPAIRED, _NEAR, place.document),
            (_GIVEN, _FAR, place.window),
        ):
            if where == _FAR and (_GIVEN, _NEAR, place.document, same, label) in self._mentions:
                return  # the window's mentions would repeat the document's
            said = _IN_RUNS[where] if place.is_run else where
            for rule, key in sought:
                found = self._mentions.get((verb, where, scope, (rule, key), label), [])
                others = list(islice((x for x in found if _apart(x, name)), _MOST_LINES + 1))
                lines = [other.place.sentence.line_of(other.span.start) for other in others]
                if others and rule == Rule.SAME:
                    yield f"{quote(name)} is {verb} {label} {said}{_lines(lines)}"
                elif others and rule in _FORMS and len("".join(key)) > 1:
                    form = f"{_FORMS[Rule(rule)]} {quote(others[0])}"
                    yield f"{form} is {verb} {label} {said}{_lines(lines[:1])}"

    def _left_out(self, name: Proposal) -> Iterator[str]:
        if lines := self._untagged.get((name.place.document, name.string)):
            said = _IN_RUNS[_NEAR] if name.place.is_run else _NEAR
            yield f"{quote(name)} is left untagged {said}{_lines(lines)}"

    def _listing(self, name: Proposal) -> Iterator[str]:
        place, span = name.place, name.span
        for how, word_class, cue in list_cues(place.parse, span.start, span.end):
            # An entry of several words (+) that only starts or ends here may run past the name.
            is_inside = how == "is" or (len(name.string) > 1 and not word_class.endswith("+"))
            if is_inside and self._type_of(cue, place.knowledge) == span.label:
                listed = word_class.replace("_", " ")
                yield f"{quote(name)} {how} an entry of the built-in {listed} list"
                break

    def _type_of(self, cue: str, knowledge: Knowledge) -> str:
        """The type that a cue makes more likely."""
        key = id(knowledge), cue
        if key not in self._list_types:
            structure = knowledge.structure
            cues = structure.vocabulary.indicators([[], [cue]])
            without, with_cue = structure.types["form"].log_probabilities(cues)
            lift = with_cue - without
            self._list_types[key] = knowledge.labels[lift.argmax()] if lift.max() > 0.5 else NO_NAME
        return self._list_types[key]


def _record(name: Proposal) -> Iterator[str]:
    lexicon, label = name.place.knowledge.lexicon, name.span.label
    if share := _majority(lexicon.written(name.words), label):
        yield f"in the labelled text, {quote(name)} on its own is {label} {share} times"
    elif share := _majority(lexicon.in_any_case(name.words), label):
        subject = f"{quote(name)} on its own, in any case,"
        yield f"in the labelled text, {subject} is {label} {share} times"


def _second_thoughts(removed: Sequence[Proposal], added: Sequence[Proposal]) -> Iterator[str]:
    """That one of the tagger's own candidates has the change, and is not far behind."""
    place = (*removed, *added)[0].place
    candidates = place.sentence.candidates[: place.listing.size if place.listing else 0]
    stretch = [name.span for name in (*removed, *added)]
    start, end = min(span.start for span in stretch), max(span.end for span in stretch)
    for rank, (spans, score) in enumerate(candidates, start=1):
        if [x for x in spans if x.start < end and start < x.end] == [x.span for x in added]:
            if (odds := exp(min(0.0, score - candidates[0].score))) >= _FAINTEST:
                yield f"the tagger's candidate {rank} has this, at {odds:.0%} of its first's odds"
            return


def _against(name: Proposal, added: Sequence[Proposal]) -> Iterator[str]:
    """That the name, or the words which leave it, are usually no name at all."""
    lexicon, tokens = name.place.knowledge.lexicon, name.place.sentence.tokens
    if share := _majority(lexicon.written(name.words), NO_NAME):
        yield f"in the labelled text, {quote(name)} on its own is no name {share} times"
        return
    for at in (name.span.start, name.span.end - 1):
        if any(other.span.start <= at < other.span.end for other in added):
            continue
        for word in (tokens[at], tokens[at].lower()):
            if share := _majority(lexicon.words.get(word, {}), NO_NAME):
                yield f"in the labelled text, “{word}” is outside any name {share} times"
                break


def _neighbours(name: Proposal) -> Iterator[str]:
    span, tables = name.span, name.place.knowledge.lexicon.places
    words = words_at(name.place.sentence.tokens, span.start, span.end)
    for place, verb in _PLACES.items():
        if place not in words or (place in ("first", "last") and len(name.string) == 1):
            continue
        counts = tables.get(place, {}).get(words[place].casefold(), {})
        if counts.get(span.label, 0) > 1 and (share := _majority(counts, span.label)):
            those = f"names that {verb} “{words[place]}”"
            yield f"in the labelled text, {share} {those} are {span.label}"


def _opinion(name: Proposal) -> str:
    chance = expit(name.name_odds) * exp(name.type_chances[0])
    return f"{chance:.0%} for [{joined(name.words)}]{name.span.label}"


def _majority(counts: Mapping[str, int], label: str) -> str | None:
    """Such as ``12 of 13``, if more than half of the counts are this label's."""
    part, whole = counts.get(label, 0), sum(counts.values())
    return f"{part:,} of {whole:,}" if 2 * part > whole else None


def _apart(one: Proposal, other: Proposal) -> bool:
    touching = one.span.start < other.span.end and other.span.start < one.span.end
    return one.place is not other.place or not touching


def _lines(lines: Sequence[int | None]) -> str:
    shown = lines[:_MOST_LINES]
    if None in shown:
        return ""
    more = ", …" if len(lines) > len(shown) else ""
    return f" (line{'s' * (len(shown) > 1)} {', '.join(map(str, shown))}{more})"
