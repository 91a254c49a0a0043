"""Event patterns from annotated events."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from nermend.core.annotations import Annotated
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.event_frames import Fallback, Frame, GapReader, Pattern, Source
from nermend.extraction.events import REACH, nearby
from nermend.extraction.phrases import Phrases
from nermend.extraction.slots import Argument, argument_of
from nermend.languages.roles import Role

Expects = dict[str, dict[str, tuple[Role, ...]]]

_LEAST_SHARE, _DEFINITE_SHARE, _USUAL_SHARE = 0.3, 0.7, 0.1
_K = TypeVar("_K")


def usual_roles(kinds: Counter[Role]) -> tuple[Role, ...]:
    return tuple(sorted(k for k, count in kinds.items() if count >= _USUAL_SHARE * kinds.total()))


def annotated_frames(
    documents: Sequence[Annotated], seeds: Sequence[Frame], reader: GapReader, expects: Expects
) -> list[Frame]:
    """A frame for each type of event, whose slots are added to ``expects``.

    Documents that have no event are taken not to be annotated for them.
    """
    documents = [document for document in documents if document.events]
    if not documents:
        return []
    gaps: dict[tuple[str, bool, Tokens], Counter[str]] = defaultdict(Counter)
    nearest: dict[tuple[str, bool, Role], Counter[str]] = defaultdict(Counter)
    kinds: dict[tuple[str, str], Counter[Role]] = defaultdict(Counter)
    for label, (_, _, kind), before, between, role, is_nearest in _neighbours(documents):
        assert kind
        if len(between) <= REACH:
            gaps[label, before, reader.gap[between][0]][role] += 1
        if is_nearest:
            nearest[label, before, kind][role] += 1
        if role:
            kinds[label, role][kind] += 1
    for (label, role), counts in kinds.items():
        expects[label][role] = usual_roles(counts)
    patterns, fallbacks = defaultdict(list), defaultdict(list)
    for (label, before, gap), role, share in _winners(gaps):
        if len(gap) < 2 or gaps[label, before, gap][role] > 1:
            patterns[label].append(Pattern(before, gap, "", role, share >= _DEFINITE_SHARE))
    for (label, before, kind), role, _ in _winners(nearest):
        fallbacks[label].append(Fallback(before, kind, role))
    return [
        Frame(name, Source.ANNOTATION, tuple(words), tuple(patterns[name]), tuple(fallbacks[name]))
        for name, words in _triggers(documents, seeds).items()
    ]


def _winners(table: Mapping[_K, Counter[str]]) -> Iterator[tuple[_K, str, float]]:
    """For each key that often has an answer, the commonest one and its share."""
    for key, counts in table.items():
        total = counts.total() + 1  # a single use is not certainty
        if counts.total() - counts[""] >= _LEAST_SHARE * total:
            answer = max(filter(None, counts), key=counts.__getitem__)
            yield key, answer, counts[answer] / total


def _triggers(documents: Sequence[Annotated], seeds: Sequence[Frame]) -> dict[str, list[str]]:
    """Words that are often marked, and unseen seeds whose fellows are."""
    marked = [{e.trigger[:3]: e.trigger.label for e in d.events} for d in documents]
    words = [
        "".join(folded(document.sentences[sentence][start:end]))
        for document, labels in zip(documents, marked, strict=True)
        for sentence, start, end in labels
    ]
    phrases = Phrases([*words, *(word for seed in seeds for word in seed.words)])
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for document, labels in zip(documents, marked, strict=True):
        for number, tokens in enumerate(document.sentences):
            for start, end, word in phrases.find(folded(tokens)):
                uses[word][labels.get((number, start, end), "")] += 1
    chosen = {word: label for word, label, _ in _winners(uses)}
    pooled: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in seeds:
        for word in seed.words if seed.name else ():
            pooled[seed.name].update(uses.get(word, ()))
    kin = {name: label for name, label, _ in _winners(pooled)}
    for seed in seeds:
        for word in seed.words if seed.name in kin else ():
            if word not in uses:
                chosen.setdefault(word, kin[seed.name])
    triggers = defaultdict(list)
    for word, label in chosen.items():
        triggers[label].append(word)
    return triggers


def _neighbours(
    documents: Sequence[Annotated],
) -> Iterator[tuple[str, Argument, bool, Tokens, str, bool]]:
    """For each mention near a trigger: the event's type, the mention, whether it is before the
    trigger, the words between, its role if any, and whether it is the nearest of its kind."""
    for document in documents:
        found: dict[int, set[Argument]] = defaultdict(set)
        for mention in (*document.mentions, *(m for e in document.events for _, m in e.arguments)):
            found[mention.sentence].add(argument_of(mention))
        mentions = {number: sorted(arguments) for number, arguments in found.items()}
        sentences = {number: folded(document.sentences[number]) for number in mentions}
        for trigger, filled in document.events:
            number = trigger.sentence
            roles = {argument_of(m): role for role, m in filled if m.sentence == number}
            seen = set()
            for at, before in nearby(mentions.get(number, ()), trigger.start, trigger.end):
                argument = mentions[number][at]
                a, b = (argument.end, trigger.start) if before else (trigger.end, argument.start)
                is_nearest = (before, argument.role) not in seen
                seen.add((before, argument.role))
                role = roles.get(argument, "")
                yield trigger.label, argument, before, sentences[number][a:b], role, is_nearest
