"""What the word lists and the name parser say: most of Ji and Grishman's Table 3."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from nermend.core.arrays import Mask, distinct, number_values, ranges
from nermend.core.phrases import fold_case
from nermend.extraction.name_parser import NameParser, NameStructure, Part
from nermend.languages import entry_key
from nermend.languages.roles import Role, role_of
from nermend.learning.features import FeatureKind, Features, hash_words
from nermend.repair.context import CandidateTable, Context, escape_label
from nermend.repair.evidence.base import Edit, Evidence

_PERSON_WORDS = hash_words(
    f"{x}{plus}" for x in ("title", "occupation", "speech_verb") for plus in ("", "+")
)


_MOST_PEOPLE = 50
"""Of one conflict set, which keeps the work linear."""


class NameStructureEvidence(Evidence):
    name = "name rules"

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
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
            idioms = parser.idioms(fold_case(old.sentence.tokens))
            if any(start < old.end and old.start < end for start, end in idioms):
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


def _describe_parses(rows: CandidateTable, parser: NameParser, features: Features) -> None:
    """Each string is parsed once, and the rules of each form are spelt once for each type."""
    text, labels = rows.context.text, rows.context.labels
    spellings, strings = text.distinct_words(rows.starts, rows.ends)
    parses = list(map(parser.parse, spellings))
    codes, forms = number_values(each[1:] for each in parses)
    typed, at = np.unique(codes[strings] * len(labels) + rows.labels, return_inverse=True)
    rules = [_form_rules(forms[x // len(labels)], labels[x % len(labels)]) for x in typed.tolist()]
    features.add_listed([each[:1] for each in rules], at, FeatureKind.LEARNT)
    features.add_listed([each[1:] for each in rules], at)

    found = []
    hints, (before, after) = text.by_word(parser.hints).cumsum(), parser.reach
    near = np.maximum(0, rows.starts - before - 1), np.minimum(text.size - 1, rows.ends + after - 1)
    hinted = np.flatnonzero(hints[near[1]] > hints[near[0]])
    for row, (_, _, sentence, start, end, label) in zip(
        hinted.tolist(), rows.take(hinted).mentions, strict=True
    ):
        if kind := parser.other_kind(sentence.tokens, start, end):
            stem = f"other kind {kind}"
            found += [
                (row, x, 1.0)
                for x in (stem, f"{stem} {escape_label(label)}", f"{stem} role {role_of(label)}")
            ]
    is_idiom = np.zeros(text.size, np.intp)
    for number in distinct(rows.sentences).tolist():
        for start, end in parser.idioms(fold_case(text.sentences[number].tokens)):
            is_idiom[text.starts[number] + start : text.starts[number] + end] = 1
    features.add_named(found)
    counts = is_idiom.cumsum()
    features.add("Idiom", rows=np.flatnonzero(counts[rows.ends - 1] > counts[rows.starts - 1]))
    _describe_conflicts(rows, np.array(list(map(_title_flags, parses)))[strings], features)


def _title_flags(form: NameStructure) -> tuple[bool, bool, bool]:
    """Whether it is overfull, has a title, and has one other part that is no usual given name."""
    parts = {part for part, _ in form.parts}
    return (
        form.overfull,
        Part.TITLE in parts,
        len(parts - {Part.TITLE}) == 1 and not form.usual_given,
    )


def _describe_conflicts(rows: CandidateTable, flags: Mask, features: Features) -> None:
    """The rules that set a candidate against the persons of its conflict set."""
    roles = list(map(role_of, rows.context.labels))
    is_person, is_place = np.array(
        [[x is role for x in roles] for role in (Role.PERSON, Role.PLACE)]
    )[:, rows.labels]
    people = np.flatnonzero(is_person)
    low, high = (rows.sets[people].searchsorted(rows.sets, side) for side in ("left", "right"))
    is_contested = is_person & (high - low > 1)
    one, steps = ranges(np.minimum(high - low, _MOST_PEOPLE) * (is_contested | is_place))
    if not len(one):
        return
    other = people[low[one] + steps]
    start, end, first, last = rows.starts[one], rows.ends[one], rows.starts[other], rows.ends[other]
    relations = (
        (last - first > end - start) & ((first == start) | (last == end)),
        (start <= first) & (last <= end) & (one != other),
        (first < end) & (end < last),
    )
    is_part, holds_one, runs_on = (np.bincount(one, each, len(rows)) > 0 for each in relations)
    closes, opens = rows.context.cached(_person_words)
    before, after = closes[rows.starts - 1], opens[rows.ends]
    overfull, has_title, is_bare = flags.T
    rules = {
        "SegmentPER": is_place & is_part,
        "PERContext": is_contested * (before.astype(np.intp) + after),
        "AbbPER": is_contested & overfull & holds_one,
        "TitleStructure": is_contested & (before | has_title) & is_bare & runs_on,
    }
    features.add("{name}", rules)


def _person_words(context: Context) -> tuple[Mask, Mask]:
    """Whether a word that goes with persons ends at each position, and whether one starts there."""
    opens, closes = (
        (each[:, :, None] == _PERSON_WORDS).any(axis=(1, 2)) for each in context.text.classes
    )
    return closes, opens


@lru_cache(maxsize=2**14)
def _form_rules(fields: tuple[object, ...], label: str) -> list[str]:
    form, role, name = NameStructure((), *fields), role_of(label), escape_label(label)  # type: ignore[arg-type]
    fit = f"well-formed {role in form.roles} {form.roles[:1] == (role,)}"
    found = [f"pattern {form.pattern} {name}", f"{fit} {name}", f"{fit} role {role}"]
    if role is Role.ORGANISATION and form.has_org_suffix:
        found.append("ORGSuffix")
    if role is Role.PERSON and not (form.has_family or form.transliterated):
        found.append(f"PERCharacter {form.usual_given}")
    if role in (Role.PERSON, Role.PLACE) and form.has_digit:
        found.append("Digit")
    return found
