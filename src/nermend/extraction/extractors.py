"""Every extractor together, and the types that labelled text puts in their slots."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.annotations import AnnotatedDocument
from nermend.core.documents import Tokens
from nermend.core.phrases import fold_case
from nermend.extraction.coreference import Resolver, train_resolver
from nermend.extraction.events import EventPatterns, Trigger, train_events
from nermend.extraction.name_parser import NameParser
from nermend.extraction.nominals import Nominal, NominalTagger, train_nominals
from nermend.extraction.relations import RelationTagger, train_relations
from nermend.extraction.slots import Argument, Slot
from nermend.languages import Language
from nermend.languages.roles import role_of

_PARTNERS = 2
"""On each side of a name."""
_COUNTED_TOKENS = 100_000


class Annotations(NamedTuple):
    """Text annotated with more than names, for the extractors that can learn from it."""

    relations: Sequence[AnnotatedDocument] = ()
    events: Sequence[AnnotatedDocument] = ()
    coreference: Sequence[AnnotatedDocument] = ()

    def without(self, held_out: Iterable[Document]) -> "Annotations":
        """Less the documents that have one of these sentences, however it is cut into tokens."""
        banned = _openings(s.tokens for s in sentences_of(held_out)) if any(self) else set()
        kept = ([d for d in kind if banned.isdisjoint(_openings(d.sentences))] for kind in self)
        return Annotations(*map(tuple, kept))


NO_ANNOTATIONS = Annotations()


class Partner(NamedTuple):
    argument: Argument
    kind: str
    """A name's type, or "a" and a nominal's role."""


class FilledSlot(NamedTuple):
    """A slot that a name fills, and the key under which its fillers' types are counted."""

    slot: Slot
    key: str
    partner: Partner | None = None


@dataclass(frozen=True)
class Extractors:
    nominals: NominalTagger
    relations: RelationTagger
    events: EventPatterns
    resolver: Resolver
    fillers: dict[str, dict[str, int]]
    """For each slot, and under "" for all names, how often the labelled text has each type."""

    @property
    def parser(self) -> NameParser:
        return self.resolver.names.parser

    def relation_slots(
        self, lower: Tokens, partners: Sequence[Partner], start: int, end: int
    ) -> Iterator[FilledSlot]:
        """``partners`` are in order. Those that overlap the stretch are passed over."""
        name = Argument(start, end, None)
        left, right = bisect_left(partners, ((start,),)), bisect_left(partners, ((end,),))
        for partner in (
            *partners[max(0, left - _PARTNERS) : left],
            *partners[right : right + _PARTNERS],
        ):
            if slot := self.relations.slots(lower, name, partner.argument):
                yield FilledSlot(slot, f"{slot.frame} {slot.role} with {partner.kind}", partner)

    def event_slots(
        self, lower: Tokens, triggers: Sequence[Trigger], start: int, end: int
    ) -> list[FilledSlot]:
        slots = self.events.slots(lower, triggers, start, end) if triggers else ()
        return [FilledSlot(slot, f"{slot.frame} {slot.role} of {slot.cue}") for slot in slots]

    def slots_of(self, sentence: Sentence) -> Iterator[tuple[str, FilledSlot]]:
        """The type of each name that fills a slot, with the slot."""
        lower = fold_case(sentence.tokens)
        partners = partners_of(sentence.spans, self.nominals.find(sentence.tokens))
        triggers = self.events.triggers(lower)
        for span in sentence.spans:
            for filled in (
                *self.relation_slots(lower, partners, span.start, span.end),
                *self.event_slots(lower, triggers, span.start, span.end),
            ):
                yield span.label, filled


def partners_of(names: Sequence[Span], nominals: Sequence[Nominal]) -> list[Partner]:
    """A sentence's names, and the heads of the nominals outside them, in order."""
    found = [Partner(Argument(s.start, s.end, role_of(s.label)), s.label) for s in names]
    named = {at for span in names for at in range(span.start, span.end)}
    found += [
        Partner(Argument(each.head_start, each.end, each.role), f"a {each.role}")
        for each in nominals
        if each.head_start not in named and each.end - 1 not in named
    ]
    return sorted(found)


def _openings(sentences: Iterable[Tokens]) -> set[str]:
    """The start of each sentence that is long enough to tell a text by."""
    return {text[:30] for tokens in sentences if len(text := "".join(tokens)) >= 8}


def general_key(slot: Slot) -> str:
    return f"{slot.frame} {slot.role}"


def train_extractors(
    documents: Sequence[Document], language: Language, annotations: Annotations, *, seed: int
) -> Extractors:
    sentences = list(sentences_of(documents))
    every = list(dict.fromkeys(each for kind in annotations for each in kind))
    nominals = train_nominals(sentences, language, every, seed=seed)
    extractors = Extractors(
        nominals,
        train_relations(sentences, language, annotations.relations),
        train_events(sentences, language, annotations.events),
        train_resolver(documents, nominals, annotations.coreference, seed=seed),
        {},
    )
    named = [sentence for sentence in sentences if sentence.spans]
    for sentence in named[:: sum(len(s.tokens) for s in named) // _COUNTED_TOKENS + 1]:
        uses = [("", span.label) for span in sentence.spans]
        for label, filled in extractors.slots_of(sentence):
            uses += (filled.key, label), (general_key(filled.slot), label)
        for key, label in uses:
            counts = extractors.fillers.setdefault(key, {})
            counts[label] = counts.get(label, 0) + 1
    return extractors
