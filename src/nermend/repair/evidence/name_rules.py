"""What the word lists and the name parser say: most of Ji and Grishman's Table 3."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from nermend.core.strings import folded
from nermend.extraction.name_parts import Part
from nermend.extraction.names import NameParser, Structure
from nermend.languages import entry_key
from nermend.languages.roles import Role, role_of
from nermend.learning.arrays import Mask
from nermend.learning.features import Features, Kind
from nermend.learning.keys import hash_words
from nermend.repair.context import Context, one_word
from nermend.repair.evidence.base import Edit, Evidence
from nermend.repair.table import Candidates, Mention

_PERSON_WORDS = hash_words(
    f"{x}{plus}" for x in ("title", "occupation", "speech_verb") for plus in ("", "+")
)


class NameRules(Evidence):
    name = "name rules"

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        text, starts, ends = rows.context.text, rows.starts, rows.ends
        opens, closes = text.classes
        # The paper's FamousName, by the lists. A type's role lets the prior speak for new types.
        features.add(
            "is {list} {label}|is {list} role {role}",
            list=text.lists.plain[text.entries(starts, ends)],
        )
        features.add("opens {list} role {role} {long}", list=opens[starts])
        features.add("closes {list} role {role} {long}", list=closes[ends - 1])
        features.add("follows {list} role {role}|follows {list} {extent}", list=closes[starts - 1])
        features.add("precedes {list} role {role}|precedes {list} {extent}", list=opens[ends])
        if extractors := rows.context.resources.extractors:
            _describe_parses(rows, extractors.parser, features)

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        if not (extractors := context.resources.extractors):
            return
        parser = extractors.parser
        for old in () if edit.added else edit.removed:
            if _in_idiom(old, parser.idioms(folded(old.sentence.tokens))):
                yield f"{old.quote} overlaps a listed idiom"
            if kind := parser.other_kind(old.sentence.tokens, old.start, old.end):
                yield f"{old.quote} looks like part of a name of another kind ({kind})"
        for new in edit.added:
            form = parser.parse(new.words)
            if form.roles[:1] != (role_of(new.label),):
                continue
            for listed in context.text.lists.classes.get(entry_key(new.words), ())[:1]:
                yield f"{new.quote} is an entry of the built-in {listed.replace('_', ' ')} list"
            if len(form.parts) > 1:
                yield f"{new.quote} parses as {' + '.join(f'{p} “{w}”' for p, w in form.parts)}"


def _describe_parses(rows: Candidates, parser: NameParser, features: Features) -> None:
    found: list[tuple[int, str, float]] = []
    patterns, forms = list[tuple[int, str, float]](), list[Structure]()
    for _, members in groupby(rows.mentions, lambda each: each.number):
        idioms, extent = None, None
        for each in members:
            row, _, sentence, start, end, label = each
            if idioms is None:
                idioms = parser.idioms(folded(sentence.tokens))
            if extent != (start, end):
                extent, form = (start, end), parser.parse(sentence.tokens[start:end])
                kind, is_idiom = (
                    parser.other_kind(sentence.tokens, start, end),
                    _in_idiom(each, idioms),
                )
            pattern, *rules = _form_rules(form[1:], kind, is_idiom, label)
            forms.append(form)
            patterns.append((row, pattern, 1.0))
            found += [(row, rule, 1.0) for rule in rules]

    is_person = np.array([role_of(label) is Role.PERSON for label in rows.context.labels])[
        rows.labels
    ]
    contested = np.flatnonzero(
        (np.bincount(rows.sets, is_person) * (np.bincount(rows.sets) > 1))[rows.sets]
    )
    if len(contested):
        before, after = rows.context.cached(_person_words)
        titles = np.array([before[rows.starts - 1], after[rows.ends]]).T.tolist()
        mentions, sets, persons = rows.mentions, rows.sets.tolist(), is_person.tolist()
        for _, group in groupby(contested.tolist(), sets.__getitem__):
            numbers = list(group)
            people = [mentions[row] for row in numbers if persons[row]][:_MOST_PEOPLE]
            for row in numbers:
                broken = _rival_rules(mentions[row], forms[row], people, *titles[row])
                found += [(row, rule, 1.0) for rule in broken]
    features.add_named(found)
    features.add_named(patterns, Kind.LEARNT)


_MOST_PEOPLE = 50
"""Of one conflict set, which keeps the work linear."""


def _person_words(context: Context) -> tuple[Mask, Mask]:
    """Whether a word that goes with persons ends at each position, and whether one starts there."""
    opens, closes = (
        (each[:, :, None] == _PERSON_WORDS).any(axis=(1, 2)) for each in context.text.classes
    )
    return closes, opens


def _in_idiom(mention: Mention, idioms: Sequence[tuple[int, int]]) -> bool:
    return bool(idioms) and any(a < mention.end and mention.start < b for a, b in idioms)


@lru_cache(maxsize=2**14)
def _form_rules(
    fields: tuple[object, ...], kind: str | None, is_idiom: bool, label: str
) -> list[str]:
    form, role, name = Structure((), *fields), role_of(label), one_word(label)  # type: ignore[arg-type]
    fit = f"well-formed {role in form.roles} {form.roles[:1] == (role,)}"
    found = [f"pattern {form.pattern} {name}", f"{fit} {name}", f"{fit} role {role}"]
    if role is Role.ORGANISATION and form.has_org_suffix:
        found.append("ORGSuffix")
    if role is Role.PERSON and not (form.has_family or form.transliterated):
        found.append(f"PERCharacter {form.usual_given}")
    if role in (Role.PERSON, Role.PLACE) and form.has_digit:
        found.append("Digit")
    if kind:
        found += f"other kind {kind}", f"other kind {kind} {name}", f"other kind {kind} role {role}"
    return found + ["Idiom"] * is_idiom


def _rival_rules(
    mention: Mention, form: Structure, people: Sequence[Mention], before: bool, after: bool
) -> Iterator[str]:
    """The rules that set a candidate against the persons of its conflict set."""
    start, end, role = mention.start, mention.end, role_of(mention.label)
    if role is Role.PLACE:
        longer = (p for p in people if p.end - p.start > end - start)
        if any(p.start == start or p.end == end for p in longer):
            yield "SegmentPER"
    if role is not Role.PERSON or len(people) < 2:
        return
    yield from ("PERContext",) * (before + after)
    if form.overfull and any(
        start <= p.start and p.end <= end and p is not mention for p in people
    ):
        yield "AbbPER"
    parts = {part for part, _ in form.parts}
    if (
        (before or Part.TITLE in parts)
        and len(parts - {Part.TITLE}) == 1
        and not form.usual_given
        and any(p.start < end < p.end for p in people)
    ):
        yield "TitleStructure"
