"""The grammar of names: their parts, and the roles that each reading fits."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum

from nermend.languages import HAN, entry_key
from nermend.languages.roles import Role


class Part(StrEnum):
    TITLE = "title"
    PREFIX = "prefix"
    FAMILY = "family"
    GIVEN = "given"
    INITIAL = "initial"
    PARTICLE = "particle"
    TRANSLITERATION = "transliteration"
    MODIFIER = "modifier"
    PLACE = "place"
    NATIONALITY = "nationality"
    ORG_SUFFIX = "org-suffix"
    PLACE_SUFFIX = "place-suffix"
    OTHER_SUFFIX = "other-suffix"
    ABBREVIATION = "abbreviation"
    NUMBER = "number"
    LINK = "link"
    """A function word or a punctuation mark."""
    WORD = "word"
    """A part that no list explains."""


Parts = tuple[tuple[Part, str], ...]
Reading = tuple[Role | None, Parts]
Has = Callable[..., bool]
"""Whether a key is in any of the named word classes."""

PLACES = ("country", "region", "city")
DOTS = "·•・‧．."
_OTHER = ("work", "event", "award", "law", "product", "people", "dynasty")
_LONGEST_ENTRY = 8
_PERSONAL = {Part.TITLE, Part.GIVEN, Part.FAMILY, Part.INITIAL, Part.PARTICLE, Part.WORD}


def chinese_readings(text: str, has: Has) -> Iterator[Reading]:
    """Every reading, the likeliest first. The last has no role."""
    if has(text, *PLACES):
        yield Role.PLACE, ((Part.PLACE, text),)
    if len(text) <= 3 and all(has(c, "country_abbreviation", "place_abbreviation") for c in text):
        short = tuple((Part.ABBREVIATION, c) for c in text)
        if len(text) == 1:
            yield Role.PLACE, short
    else:
        short = ()
    suffixed = [
        (role, (*_stem(text[:-size], has), (part, text[-size:])))
        for size in range(min(len(text), _LONGEST_ENTRY), 0, -1)
        for role, part, names in (
            (Role.PLACE, Part.PLACE_SUFFIX, ("place_word", "place_ending")),
            (Role.ORGANISATION, Part.ORG_SUFFIX, ("organisation_word",)),
            (Role.OTHER, Part.OTHER_SUFFIX, _OTHER),
        )
        if has(text[-size:], *names)
    ]
    person = _chinese_person(text, has)
    foreign = is_transliterated(text, has)
    # In 王建国 and 李长江, a one-character suffix is more likely part of a given name.
    weak = has(text[-1], "given_name_character") and bool(person)
    weak = weak or (foreign and not has(text[-1], "place_word"))
    firm = [r for r in suffixed if len(r[1][-1][1]) > 1 or (not weak and len(text) > 1)]
    yield from firm
    if person and (len(text) < 4 or not foreign):
        yield Role.PERSON, person
    if foreign:
        pieces = tuple((Part.TRANSLITERATION, p) for p in re.split(f"[{DOTS}]", text) if p)
        yield Role.PERSON, pieces
        if len(pieces) == 1:
            yield Role.PLACE, pieces
    if len(text) > 1:
        yield from suffixed
    if short:
        yield Role.PLACE, short
    if 1 < len(text) <= 4 and has(text[-1], "short_suffix"):
        yield Role.ORGANISATION, ((Part.ABBREVIATION, text),)
    if len(text) == 2 and all(has(c, "given_name_character") for c in text):
        yield Role.PERSON, ((Part.GIVEN, text),)
    yield None, _stem(text, has, Part.WORD)


def is_transliterated(text: str, has: Has) -> bool:
    inner = text.strip(DOTS) == text and len(text) > 1
    return inner and all(c in DOTS or has(c, "transliteration_character") for c in text)


def _chinese_person(text: str, has: Has) -> Parts:
    for size in range(min(len(text) - 1, 5), 1, -1):
        if has(text[-size:], "title") and (name := _bare_person(text[:-size], has)):
            return (*name, (Part.TITLE, text[-size:]))
        if has(text[:size], "title") and (name := _bare_person(text[size:], has)):
            return ((Part.TITLE, text[:size]), *name)
    if has(text[0], "name_prefix"):
        if name := _bare_person(text[1:], has):
            return ((Part.PREFIX, text[0]), *name)
        if len(text) == 2 and has(text[1], "given_name_character"):
            return (Part.PREFIX, text[0]), (Part.GIVEN, text[1])
    return _bare_person(text, has)


def _bare_person(text: str, has: Has) -> Parts:
    for size in (2, 1):
        family, rest = text[:size], text[size:]
        if has(family, "family_name") and len(rest) <= 2 and all(map(HAN.match, rest)):
            part = Part.TITLE if has(rest, "familiar_suffix") else Part.GIVEN
            return ((Part.FAMILY, family), (part, rest))[: 1 + bool(rest)]
    return ()


def _stem(text: str, has: Has, rest: Part = Part.MODIFIER) -> Parts:
    """Leading places, each with any suffix, and then the rest."""
    parts: list[tuple[Part, str]] = []
    while len(parts) < 4:
        sizes = range(min(len(text), _LONGEST_ENTRY), 1, -1)
        if not (size := next((n for n in sizes if has(text[:n], *PLACES)), 0)):
            break
        size += text[size : size + 1] in ("省", "市", "县")
        parts.append((Part.PLACE, text[:size]))
        text = text[size:]
    if text:
        parts.append((Part.TRANSLITERATION if is_transliterated(text, has) else rest, text))
    return tuple(parts)


def spaced_readings(words: Sequence[str], has: Has) -> Iterator[Reading]:
    """The same for a script with spaces and, if it has them, capitals."""
    whole, first, last = entry_key(words), entry_key(words[:1]), entry_key(words[-1:])
    if has(whole, *PLACES):
        yield Role.PLACE, ((Part.PLACE, " ".join(words)),)
    if has(whole, "nationality") or (has(first, "direction") and has(last, "nationality")):
        yield Role.OTHER, ((Part.NATIONALITY, " ".join(words)),)
    parts = tuple(_spaced_parts(words, has))
    if len(words) == 2 and parts[0][0] is Part.GIVEN and parts[1][0] is Part.PLACE:
        parts = parts[0], (Part.FAMILY, words[1])
    kinds = [part for part, _ in parts]
    core = [part for part in kinds if part is not Part.TITLE]
    person = bool(core) and _PERSONAL.issuperset(kinds) and len(core) <= 5
    person = person and core[-1] is not Part.PARTICLE and set(kinds) != {Part.WORD}
    if person and len(core) > 1 and kinds[-1] is not Part.TITLE:
        parts = (*parts[:-1], (Part.FAMILY, parts[-1][1]))
    if surely := person and len(kinds) == 2 and kinds[0] in (Part.GIVEN, Part.TITLE, Part.INITIAL):
        surely = not has(last, "legal_suffix") and not has(first, "place_opener")
    if surely and (has(last, "family_name") or not has(last, "organisation_word")):
        yield Role.PERSON, parts
    # The head of "Bank of England" comes before its preposition.
    at = next((i - 1 for i, (_, w) in enumerate(parts) if i and w.lower() in ("of", "for")), -1)
    at %= len(parts)
    for role, part, names in (
        (Role.ORGANISATION, Part.ORG_SUFFIX, ("organisation_word",)),
        (Role.PLACE, Part.PLACE_SUFFIX, ("place_word",)),
        (Role.OTHER, Part.OTHER_SUFFIX, _OTHER),
    ):
        if len(parts) > 1 and has(entry_key(parts[at][1:]), *names):
            before, after = _modifiers(parts[:at]), _modifiers(parts[at + 1 :])
            yield role, (*before, (part, parts[at][1]), *after)
    if len(words) > 1 and has(first, "place_opener", "direction"):
        yield Role.PLACE, ((Part.PREFIX, words[0]), *_spaced_parts(words[1:], has))
    if person:
        yield Role.PERSON, parts
    if kinds == [Part.ABBREVIATION] or (len(kinds) == 2 and Part.PLACE in kinds):
        yield Role.ORGANISATION, parts
    if set(kinds) == {Part.WORD} and len(kinds) <= 3:
        endings = [last[-n:] for n in range(2, min(len(last) - 2, 8))]
        if any(has(ending, "family_ending") for ending in endings):
            yield Role.PERSON, (*parts[:-1], (Part.FAMILY, parts[-1][1]))
        if len(kinds) == 1 and any(has(ending, "place_ending") for ending in endings):
            yield Role.PLACE, ((Part.PLACE, words[0]),)
    yield None, parts


def _modifiers(parts: Parts) -> Parts:
    return tuple((Part.MODIFIER if part in _PERSONAL else part, text) for part, text in parts)


def _spaced_parts(words: Sequence[str], has: Has) -> Iterator[tuple[Part, str]]:
    at, named = 0, False
    while at < len(words):
        for size in (3, 2):
            key = entry_key(words[at : at + size])
            if at + size <= len(words) and has(key, *PLACES, "occupation"):
                part = Part.PLACE if has(key, *PLACES) else Part.TITLE
                break
        else:
            size, part = 1, _word_part(words[at], has, named, at == len(words) - 1)
        yield part, " ".join(words[at : at + size])
        at, named = at + size, named or part is not Part.TITLE


def _word_part(word: str, has: Has, named: bool, last: bool) -> Part:
    key = entry_key((word,))
    if not any(map(str.isalpha, word)):
        return Part.NUMBER if any(map(str.isdigit, word)) else Part.LINK
    if has(key, "generation") if named and last else not last and has(key, "title", "occupation"):
        return Part.TITLE
    if len(key) == 1 and word[0].isupper():
        return Part.INITIAL
    if has(key, "name_particle") and not last and not has(key, "given_name"):
        return Part.PARTICLE
    if has(key, "given_name") and not (last and has(key, "family_name")):
        return Part.GIVEN
    for part, names in (
        (Part.FAMILY, ("family_name",)),
        (Part.PLACE, PLACES),
        (Part.NATIONALITY, ("nationality",)),
        (Part.LINK, ("function_word",)),
    ):
        if has(key, *names):
            return part
    if word.isupper() and len(key) <= 4:
        return Part.INITIAL if "." in word and not last else Part.ABBREVIATION
    return Part.MODIFIER if word.islower() else Part.WORD
