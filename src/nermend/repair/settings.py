"""Evidence for a change from the extractors: name structure, relations, events and nominals."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from nermend.core.display import joined
from nermend.extraction import event_training, relation_training
from nermend.extraction.extractors import Filled, general_key
from nermend.languages.roles import role_of
from nermend.repair.coreference_stage import nominal_links
from nermend.repair.name_rules import in_idiom
from nermend.repair.proposals import Proposal
from nermend.repair.slot_stages import Relations, event_slots, nominal_at
from nermend.repair.state import State

_LIKELY = 0.5


class Settings:
    def __init__(self, state: State) -> None:
        self._places, self._relations = state.places, Relations(state)

    def relations(self, removed: Sequence[Proposal], added: Sequence[Proposal]) -> Iterator[str]:
        for name, filled, share in _selective(removed, added, self._relations.slots):
            if partner := filled.partner:
                start, end, _ = partner.argument
                other, frame = joined(name.place.sentence.tokens[start:end]), filled.slot.frame
                if frame.startswith(relation_training.LEARNT):
                    yield f"{quote(name)} is joined to “{other}” by “{filled.slot.cue}”, {share}"
                else:
                    yield f"{quote(name)} stands in the relation {frame} with “{other}”, {share}"
        for name in () if added else removed:
            if nominal_at(name) == "is":
                yield f"{quote(name)} reads as a description, headed by a common noun"

    def events(self, removed: Sequence[Proposal], added: Sequence[Proposal]) -> Iterator[str]:
        for name, filled, share in _selective(removed, added, event_slots):
            frame, role, cue, _ = filled.slot
            if frame.startswith(event_training.LEARNT):
                yield f"{quote(name)} stands by “{cue}”, {share}"
            else:
                yield f"{quote(name)} fills the slot {role} of “{cue}” (the event {frame}), {share}"

    def nominals(self, name: Proposal) -> Iterator[str]:
        for link in nominal_links(self._places, name):
            if link.role is role_of(name.span.label) and link.probability >= _LIKELY:
                sentence = self._places[name.place.index + link.sentence].sentence
                how = "stands beside" if link.kind == "apposition" else "may be meant later by"
                nominal, line = (
                    joined(sentence.tokens[link.start : link.end]),
                    sentence.line_of(link.start),
                )
                where = "" if line is None else f" (line {line})"
                yield f"{quote(name)} {how} “{nominal}”{where}, a noun of the kind {link.role}"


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


def _selective(
    removed: Sequence[Proposal],
    added: Sequence[Proposal],
    slots: Callable[[Proposal], Iterable[Filled]],
) -> Iterator[tuple[Proposal, Filled, str]]:
    """The slots that the labelled text mostly fills with a new name's type, or not an old one's."""
    for name in (*added, *removed):
        extractors, label = name.place.knowledge.extractors, name.span.label
        tables = extractors.fillers if extractors else {}
        for filled in slots(name):
            counts = tables.get(filled.key) or tables.get(general_key(filled.slot), {})
            part, whole = counts.get(label, 0), sum(counts.values())
            if whole > 2 and (4 * part < whole if name.is_own else 2 * part > whole):
                share = f"{'only ' * (name.is_own and part > 0)}{part:,} of {whole:,} names"
                yield name, filled, f"where {share} counted in labelled text are {label}"
