"""Evidence for a change from the extractors: name structure, relations, events and nominals."""

from collections.abc import Iterable, Iterator

from nermend.core.display import joined
from nermend.extraction.extractors import Filled, general_key
from nermend.languages.roles import role_of
from nermend.repair.coreference_stage import nominal_links
from nermend.repair.name_rules import in_idiom
from nermend.repair.proposals import Proposal
from nermend.repair.slot_stages import Relations, event_slots
from nermend.repair.state import State

_LIKELY = 0.5


class Settings:
    def __init__(self, state: State) -> None:
        self._places, self._relations = state.places, Relations(state)

    def relations(self, name: Proposal) -> Iterator[str]:
        tokens = name.place.sentence.tokens
        for filled, share in _selective(name, self._relations.slots(name)):
            if partner := filled.partner:
                other = joined(tokens[partner.argument.start : partner.argument.end])
                relation = f"the relation {filled.slot.frame} with “{other}”"
                yield f"{quote(name)} stands in {relation}, {share}"

    def events(self, name: Proposal) -> Iterator[str]:
        for filled, share in _selective(name, event_slots(name)):
            frame, role, cue, _ = filled.slot
            yield f"{quote(name)} fills the slot {role} of “{cue}” (the event {frame}), {share}"

    def nominals(self, name: Proposal) -> Iterator[str]:
        for link in nominal_links(self._places, name):
            if link.role is role_of(name.span.label) and link.probability >= _LIKELY:
                tokens = self._places[name.place.index + link.sentence].sentence.tokens
                how = "stands beside" if link.kind == "apposition" else "is followed by"
                nominal = joined(tokens[link.start : link.end])
                yield f"{quote(name)} {how} “{nominal}”, a noun of the kind {link.role}"


def well_formed(name: Proposal) -> Iterator[str]:
    if extractors := name.place.knowledge.extractors:
        form = extractors.parser.parse(name.words)
        if len(form.parts) > 1 and form.roles[:1] == (role_of(name.span.label),):
            yield f"{quote(name)} parses as {' + '.join(f'{p} “{w}”' for p, w in form.parts)}"


def something_else(name: Proposal) -> Iterator[str]:
    """That a name which is dropped is part of something that is no such name."""
    place, span = name.place, name.span
    if extractors := place.knowledge.extractors:
        if in_idiom(name):
            yield f"{quote(name)} overlaps a listed idiom"
        if kind := extractors.parser.other_kind(place.sentence.tokens, span.start, span.end):
            yield f"{quote(name)} looks like part of a name of another kind ({kind})"


def quote(name: Proposal) -> str:
    return f"“{joined(name.words)}”"


def _selective(name: Proposal, slots: Iterable[Filled]) -> Iterator[tuple[Filled, str]]:
    """The slots that the labelled text mostly fills with this name's type."""
    extractors, label = name.place.knowledge.extractors, name.span.label
    for filled in slots:
        tables = extractors.fillers if extractors else {}
        counts = tables.get(filled.key) or tables.get(general_key(filled.slot), {})
        part, whole = counts.get(label, 0), sum(counts.values())
        if part > 1 and 2 * part > whole:
            yield filled, f"where {part:,} of {whole:,} names counted in labelled text are {label}"
