"""The properties of Ji and Grishman's Table 3 that come from parsing a name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nermend.extraction.name_parts import Part
from nermend.extraction.names import Structure
from nermend.extraction.parse import MARGIN
from nermend.languages.roles import Role, role_of
from nermend.learning.features import Sheet
from nermend.repair.proposals import Proposal
from nermend.repair.rivals import Rivals

_PERSON_WORDS = frozenset({"title", "occupation", "speech_verb"})


def mark_name_rules(sheet: Sheet, rivals: Rivals) -> None:
    if not (extractors := rivals.names[0].place.knowledge.extractors):
        return
    parser = extractors.parser  # it is made from lists alone, so every fold has the same
    structures = [parser.parse(name.words) for name in rivals.names]
    sheet.mark(_form_rules, [structure[1:] for structure in structures], rivals.labels)
    kinds = [
        parser.other_kind(n.place.sentence.tokens, n.span.start, n.span.end) for n in rivals.names
    ]
    sheet.mark(_other_kind, kinds, rivals.labels)
    sheet.mark(_idiom, [in_idiom(name) for name in rivals.names])
    disputes: dict[int, list[int]] = defaultdict(list)
    for row, home in enumerate(rivals.homes.tolist()):
        disputes[home].append(row)
    broken: list[tuple[str, ...]] = [()] * len(rivals)
    for rows in disputes.values():
        people = [rivals.names[row] for row in rows if role_of(rivals.labels[row]) is Role.PERSON]
        for row in rows if people else ():
            broken[row] = tuple(_rival_rules(rivals.names[row], structures[row], people))
    sheet.mark(tuple, broken)


def in_idiom(name: Proposal) -> bool:
    idioms, span = name.place.idioms, name.span
    return bool(idioms) and not idioms.isdisjoint(range(span.start, span.end))


def _form_rules(fields: tuple[object, ...], label: str) -> Iterator[str]:
    form, role = Structure((), *fields), role_of(label)  # type: ignore[arg-type]
    yield f"pattern {form.pattern} {label}"
    yield f"well-formed {role in form.roles} {form.roles[:1] == (role,)} {label}"
    if role is Role.ORGANISATION and form.has_org_suffix:
        yield "ORGSuffix"
    if role is Role.PERSON and not (form.has_family or form.transliterated):
        yield f"PERCharacter {form.usual_given}"
    if role in (Role.PERSON, Role.PLACE) and form.has_digit:
        yield "Digit"


def _other_kind(kind: str | None, label: str) -> tuple[str, ...]:
    return (f"other kind {kind}", f"other kind {kind} {label}") if kind else ()


def _idiom(is_in_one: bool) -> tuple[str, ...]:
    return ("Idiom",) * is_in_one


def _rival_rules(name: Proposal, form: Structure, people: Sequence[Proposal]) -> Iterator[str]:
    """The rules that set a name against the readings of its dispute that are persons."""
    start, end, role = name.span.start, name.span.end, role_of(name.span.label)
    if role is Role.PLACE:
        longer = (p.span for p in people if p.span.end - p.span.start > end - start)
        if any(span.start == start or span.end == end for span in longer):
            yield "SegmentPER"
    if role is not Role.PERSON or len(people) < 2:
        return
    parse = name.place.parse
    before, after = (
        not _PERSON_WORDS.isdisjoint(word.rstrip("+") for word in classes)
        for classes in (parse.closes[start + MARGIN - 1], parse.opens[end + MARGIN])
    )
    yield from ("PERContext",) * (before + after)
    inside = [p for p in people if start <= p.span.start and p.span.end <= end and p is not name]
    if form.overfull and inside:
        yield "AbbPER"
    parts = {part for part, _ in form.parts}
    is_titled = before or Part.TITLE in parts
    if (
        is_titled
        and len(parts - {Part.TITLE}) == 1
        and not form.usual_given
        and any(p.span.start <= end - 1 < end < p.span.end for p in people)
    ):
        yield "TitleStructure"
