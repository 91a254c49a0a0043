"""The evidence for a change, as facts that a person can look up in the files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from math import exp

from scipy.special import expit

from nermend.core.display import counted, joined
from nermend.extraction.coreference import Link, Rule, links
from nermend.extraction.cues import listed_cue
from nermend.extraction.lexicon import NO_NAME, words_at
from nermend.extraction.parse import MARGIN
from nermend.languages import entry_key
from nermend.repair.knowledge import Knowledge
from nermend.repair.proposals import Proposal

_MOST_FACTS = 3
_MOST_LINES = 3
_PLACES = {"last": "end in", "first": "start with", "before": "follow", "after": "precede"}
_FORMS = {
    Rule.ENDS_WITH_IT: "the longer form",
    Rule.STARTS_WITH_IT: "the longer form",
    Rule.ITS_LONG_FORM: "the long form",
    Rule.ITS_ACRONYM: "the acronym",
    Rule.ITS_END: "the shorter form",
    Rule.ITS_START: "the shorter form",
}


class Facts:
    def __init__(self, standing: Sequence[Proposal]) -> None:
        """``standing`` holds the names that the tagger gave and repair leaves alone."""
        self._near: dict[tuple[int, Link, str], list[Proposal]] = defaultdict(list)
        self._far: dict[tuple[int, Link, str], list[Proposal]] = defaultdict(list)
        for name in standing:
            for link in links(name.words).offered:
                self._near[name.place.document, link, name.span.label].append(name)
            self._far[name.place.window, (Rule.SAME, name.string), name.span.label].append(name)
        self._list_types: dict[tuple[int, str], str] = {}

    def behind(self, removed: Sequence[Proposal], added: Sequence[Proposal]) -> tuple[str, ...]:
        """The plainest facts in favour of a change, and then the structure model's opinion."""
        retyped = {(n.span.start, n.span.end) for n in added}
        facts = chain(
            *(self._mentions(name) for name in added),
            *(_record(name) for name in added),
            *(_against(n, added) for n in removed if (n.span.start, n.span.end) not in retyped),
            *(self._listing(name) for name in added),
            *(_neighbours(name) for name in added),
        )
        opinions = ", ".join(_opinion(name) for name in (*added, *removed))
        return (
            *islice(dict.fromkeys(facts), _MOST_FACTS),
            f"judged by spelling and neighbouring words alone: {opinions}",
        )

    def _mentions(self, name: Proposal) -> Iterator[str]:
        place, label, same = name.place, name.span.label, (Rule.SAME, name.string)
        for where, others in (
            ("this document", self._near.get((place.document, same, label))),
            ("other documents", self._far.get((place.window, same, label))),
        ):
            if others:
                times = counted(len(others), "time")
                yield f"{_text(name)} is tagged {label} {times} in {where}{_lines(others)}"
                break
        for rule, key in links(name.words).sought:
            others = self._near.get((place.document, (rule, key), label))
            if others and rule in _FORMS and len("".join(key)) > 1:
                form = f"{_FORMS[Rule(rule)]} {_text(others[0])}"
                yield f"{form} is tagged {label} in this document{_lines(others[:1])}"
                break

    def _listing(self, name: Proposal) -> Iterator[str]:
        knowledge = name.place.knowledge
        initial = name.place.parse.shapes[name.span.start + MARGIN][:1]
        for word_class in knowledge.classes.get(entry_key(name.string), ()):
            if self._type_of(listed_cue(word_class, initial), knowledge) == name.span.label:
                yield f"{_text(name)} is in the built-in {word_class.replace('_', ' ')} list"
                break

    def _type_of(self, cue: str, knowledge: Knowledge) -> str:
        """The type that a cue makes more likely."""
        key = id(knowledge), cue
        if key not in self._list_types:
            without, with_cue = knowledge.structure.judge([[], [cue]])[1]["form"]
            lift = with_cue - without
            self._list_types[key] = knowledge.labels[lift.argmax()] if lift.max() > 0.1 else NO_NAME
        return self._list_types[key]


def _record(name: Proposal) -> Iterator[str]:
    lexicon, label = name.place.knowledge.lexicon, name.span.label
    if share := _majority(lexicon.written(name.words), label):
        yield f"in the labelled text, {_text(name)} is {label} {share} times"
    elif share := _majority(lexicon.in_any_case(name.words), label):
        yield f"in the labelled text, {_text(name)} (in any case) is {label} {share} times"


def _against(name: Proposal, added: Sequence[Proposal]) -> Iterator[str]:
    """That the name, or the words which leave it, are usually no name at all."""
    lexicon, tokens = name.place.knowledge.lexicon, name.place.sentence.tokens
    if share := _majority(lexicon.written(name.words), NO_NAME):
        yield f"in the labelled text, {_text(name)} is outside any name {share} times"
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
    chance = expit(name.name_odds) * exp(name.type_chances["sentence"])
    return f"{chance:.0%} for [{joined(name.words)}]{name.span.label}"


def _majority(counts: Mapping[str, int], label: str) -> str | None:
    """Such as ``12 of 13``, if more than half of the counts are this label's."""
    part, whole = counts.get(label, 0), sum(counts.values())
    return f"{part:,} of {whole:,}" if 2 * part > whole else None


def _text(name: Proposal) -> str:
    return f"“{joined(name.words)}”"


def _lines(names: Sequence[Proposal]) -> str:
    lines = [name.place.sentence.line_of(name.span.start) for name in names[:_MOST_LINES]]
    if None in lines:
        return ""
    more = ", …" if len(names) > len(lines) else ""
    return f" (line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}{more})"
