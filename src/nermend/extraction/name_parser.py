"""A parser of name structure, which also knows idioms and names of uncommon types."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from nermend.core.documents import Tokens
from nermend.core.phrases import MAX_PHRASE_TOKENS, Memo, PhraseMatcher
from nermend.languages import (
    HAN,
    Language,
    WordClasses,
    entry_key,
    joiner_of,
    read_lists,
    word_classes,
)
from nermend.languages.roles import Role

_HasClass = Callable[..., bool]
"""Whether a key is in any of the named word classes."""
_PLACES = ("country", "region", "city")
_DOTS = "·•・‧．."
_OTHER = ("work", "event", "award", "law", "product", "people", "dynasty")
_LONGEST_ENTRY = 8

_KINDS = ("work", "building", "event", "award", "law", "product", "people", "dynasty")
"""What ``other_kind`` can answer. "people" is an ethnic group or a language."""
_BRACKET_REACH = 16
"""How many tokens away a bracket or a quotation mark may be."""
_WIDEST = 4
"""A run of capitalised words is followed for so many on each side."""
_OPENING, _CLOSING = frozenset(('"', "``", "“")), frozenset(('"', "''", "”"))
_SMALL_WORDS = frozenset(("of", "the", "a", "an", "and", "in", "on", "to", "for", "'s"))
_BEFORE_PERSONS = ("given_name", "title", "occupation")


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
Parse = tuple[Role | None, Parts]
_PERSONAL = {Part.TITLE, Part.GIVEN, Part.FAMILY, Part.INITIAL, Part.PARTICLE, Part.WORD}


class NameStructure(NamedTuple):
    parts: Parts
    """The likeliest reading."""
    pattern: str
    """Its parts with repeats merged, and no more than the first and the last two."""
    roles: tuple[Role, ...]
    """The roles that it is well formed for, the likeliest first."""
    has_family: bool
    """This and the other flags hold if any reading has the property."""
    transliterated: bool
    has_org_suffix: bool
    has_digit: bool
    """It has a digit, or punctuation that names do not usually have."""
    overfull: bool
    """A prefix + family + given name, or a title together with a name."""
    usual_given: bool
    """It has a given name that is listed, or is made of listed characters."""


@dataclass(frozen=True)
class NameParser:
    language: Language
    classes: WordClasses
    set_phrases: tuple[str, ...]

    def __hash__(self) -> int:
        return id(self)

    def parse(self, words: Tokens) -> NameStructure:
        return self._parsed[words]

    def other_kind(self, tokens: Sequence[str], start: int, end: int) -> str | None:
        """Which of ``_KINDS`` the stretch is a name of, or lies inside a name of."""
        if self.language is Language.CHINESE:
            return self._chinese_kind(tokens, start, end)
        return self._spaced_kind(tokens, start, end)

    def hints(self, word: str) -> bool:
        """``other_kind`` finds nothing unless such a word is within ``reach`` of the stretch."""
        return self.language is Language.CHINESE or word.lower() in self._hints

    @property
    def reach(self) -> tuple[int, int]:
        """In tokens, before and after."""
        return _WIDEST + 1, _WIDEST

    @cached_property
    def _hints(self) -> frozenset[str]:
        suffixes, _, openers = self._kinds
        return _OPENING.union(suffixes, openers, (word.removesuffix("of") for word in openers))

    def idioms(self, lower: Sequence[str]) -> list[tuple[int, int]]:
        """The start and end of each idiom in a case-folded sentence."""
        return [(start, end) for end, start in sorted(self._idioms.find_by_end(lower).items())]

    @cached_property
    def _parsed(self) -> Memo[Tokens, NameStructure]:
        return Memo(self._parse)

    @cached_property
    def _idioms(self) -> PhraseMatcher:
        return PhraseMatcher(self.set_phrases, joiner_of(self.language))

    @cached_property
    def _kinds(self) -> tuple[dict[str, str], ...]:
        """The kind that each entry shows as a suffix, as a whole name, and before a name."""
        tables = []
        for prefix in ("", "whole_", "before_"):
            kinds = {prefix + kind: kind for kind in _KINDS}
            entries = self.classes.items()
            tables.append({key: kinds[n] for key, names in entries for n in names if n in kinds})
        return tuple(tables)

    def _has(self, key: str, *names: str) -> bool:
        found = self.classes.get(key)
        return found is not None and not set(found).isdisjoint(names)

    def _parse(self, words: Tokens) -> NameStructure:
        if len(words) > MAX_PHRASE_TOKENS:
            words = words[: MAX_PHRASE_TOKENS // 2] + words[-MAX_PHRASE_TOKENS // 2 :]
        if not (text := "".join(words)):
            return NameStructure((), "", (), False, False, False, False, False, False)
        has, chinese = self._has, self.language is Language.CHINESE
        parses = list(_parse_chinese(text, has) if chinese else _parse_spaced(words, has))
        parts = parses[0][1]
        runs = [str(part) for part, _ in groupby(part for part, _ in parts)]
        named = [parse for role, parse in parses if role]
        found = {part for parse in named for part, _ in parse}
        person = {p: w for role, parse in parses if role is Role.PERSON for p, w in parse}
        given = person.get(Part.GIVEN, "")
        titled = any(
            part is Part.TITLE and not has(entry_key((w,)), "generation") for part, w in parts
        )
        if chinese:
            usual = bool(given) and all(has(c, "given_name_character") for c in given)
            overfull = Part.FAMILY in person and bool(given) and (Part.PREFIX in person or titled)
        else:
            usual, overfull = bool(given), titled
        usual_marks = _DOTS if chinese else ".-'’"
        return NameStructure(
            parts,
            " ".join(runs if len(runs) <= 3 else (runs[0], "…", *runs[-2:])),
            tuple(dict.fromkeys(role for role, _ in parses if role)),
            Part.FAMILY in found,
            chinese and _is_transliterated(text, has),
            Part.ORG_SUFFIX in found,
            not all(c.isalpha() or c in usual_marks for c in text),
            overfull,
            usual,
        )

    def _chinese_kind(self, tokens: Sequence[str], start: int, end: int) -> str | None:
        suffixes, wholes, openers = self._kinds
        before = "".join(tokens[max(start - _BRACKET_REACH, 0) : start])
        text, after = "".join(tokens[start:end]), "".join(tokens[end : end + 4])
        if before.rfind("《") > before.rfind("》") or "《" in text:
            return "work"
        if kind := wholes.get(text) or wholes.get(text + after[:1]):
            return kind
        quoted = before.endswith("“") and after.startswith("”")
        if quoted:
            before, after = before[:-1], after[1:]
        if kind := openers.get(before[-2:]) or openers.get(before[-3:]):
            return kind
        if not self._has(after[:2], "not_a_suffix"):
            for ending in (after[:3], after[:2], after[:1], text[-1:] + after[:1]):
                if ending in suffixes:
                    return suffixes[ending]
        for size in (3, 2, 1):
            if len(text) > size and text[-size:] in suffixes:
                return suffixes[text[-size:]]
        return None

    def _spaced_kind(self, tokens: Sequence[str], start: int, end: int) -> str | None:
        suffixes, _, openers = self._kinds
        first, last = start, end  # widened to the run of capitalised words
        while first and start - first < _WIDEST and _is_titled(tokens[first - 1]):
            first -= 1
        while last < len(tokens) and last - end < _WIDEST and _is_titled(tokens[last]):
            last += 1
        if first and last < len(tokens) and tokens[first - 1] in _OPENING:
            closed = tokens[last] in _CLOSING
            if closed or (
                tokens[last] in ",." and not _CLOSING.isdisjoint(tokens[last : last + 2])
            ):
                return "work"
        for at in range(max(start - 1, 0), min(start + 1, end - 1)):
            word = tokens[at].lower()
            if kind := openers.get(word):
                return kind
            if word == "of" and at and (kind := openers.get(tokens[at - 1].lower() + word)):
                return kind
        # Capitals do not show where a name stops in a headline.
        for at in range(end - 1, min(last, end + 1) if tokens[start].isupper() else last):
            word = tokens[at].lower()
            if word in _SMALL_WORDS:
                break
            if word in suffixes and at > first and not self._is_personal(tokens, at):
                return suffixes[word]
        return None

    def _is_personal(self, tokens: Sequence[str], at: int) -> bool:
        """Whether a suffix is not one here, as in "Stuart Law", "President Bill" or "the Open"."""
        before = tokens[at - 1].lower()
        is_initial = len(before.rstrip(".")) == 1
        return before in _SMALL_WORDS or is_initial or self._has(before, *_BEFORE_PERSONS)


def _is_titled(word: str) -> bool:
    return word[:1].isupper() or word in _SMALL_WORDS


@cache
def name_parser(language: Language) -> NameParser:
    lists, classes = read_lists(language, "names"), word_classes(language)
    idioms = lists.pop("idiom", ())
    for name, entries in lists.items():
        for key in dict.fromkeys(entry_key(entry.split()) for entry in entries):
            if name not in classes.get(key, ()):
                classes[key] = (*classes.get(key, ()), name)
    return NameParser(language, classes, idioms)


def _parse_chinese(text: str, has: _HasClass) -> Iterator[Parse]:
    """Every reading, the likeliest first. The last has no role."""
    if has(text, *_PLACES):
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
    foreign = _is_transliterated(text, has)
    # In 王建国 and 李长江, a one-character suffix is more likely part of a given name.
    weak = has(text[-1], "given_name_character") and bool(person)
    weak = weak or (foreign and not has(text[-1], "place_word"))
    firm = [r for r in suffixed if len(r[1][-1][1]) > 1 or (not weak and len(text) > 1)]
    yield from firm
    if person and (len(text) < 4 or not foreign):
        yield Role.PERSON, person
    if foreign:
        pieces = tuple((Part.TRANSLITERATION, p) for p in re.split(f"[{_DOTS}]", text) if p)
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


def _is_transliterated(text: str, has: _HasClass) -> bool:
    inner = text.strip(_DOTS) == text and len(text) > 1
    return inner and all(c in _DOTS or has(c, "transliteration_character") for c in text)


def _chinese_person(text: str, has: _HasClass) -> Parts:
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


def _bare_person(text: str, has: _HasClass) -> Parts:
    for size in (2, 1):
        family, rest = text[:size], text[size:]
        if has(family, "family_name") and len(rest) <= 2 and all(map(HAN.match, rest)):
            part = Part.TITLE if has(rest, "familiar_suffix") else Part.GIVEN
            return ((Part.FAMILY, family), (part, rest))[: 1 + bool(rest)]
    return ()


def _stem(text: str, has: _HasClass, rest: Part = Part.MODIFIER) -> Parts:
    """Leading places, each with any suffix, and then the rest."""
    parts: list[tuple[Part, str]] = []
    while len(parts) < 4:
        sizes = range(min(len(text), _LONGEST_ENTRY), 1, -1)
        if not (size := next((n for n in sizes if has(text[:n], *_PLACES)), 0)):
            break
        size += text[size : size + 1] in ("省", "市", "县")
        parts.append((Part.PLACE, text[:size]))
        text = text[size:]
    if text:
        parts.append((Part.TRANSLITERATION if _is_transliterated(text, has) else rest, text))
    return tuple(parts)


def _parse_spaced(words: Sequence[str], has: _HasClass) -> Iterator[Parse]:
    """The same for a script with spaces and, if it has them, capitals."""
    whole, first, last = entry_key(words), entry_key(words[:1]), entry_key(words[-1:])
    if has(whole, *_PLACES):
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


def _spaced_parts(words: Sequence[str], has: _HasClass) -> Iterator[tuple[Part, str]]:
    at, named = 0, False
    while at < len(words):
        for size in (3, 2):
            key = entry_key(words[at : at + size])
            if at + size <= len(words) and has(key, *_PLACES, "occupation"):
                part = Part.PLACE if has(key, *_PLACES) else Part.TITLE
                break
        else:
            size, part = 1, _word_part(words[at], has, named, at == len(words) - 1)
        yield part, " ".join(words[at : at + size])
        at, named = at + size, named or part is not Part.TITLE


def _word_part(word: str, has: _HasClass, named: bool, last: bool) -> Part:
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
        (Part.PLACE, _PLACES),
        (Part.NATIONALITY, ("nationality",)),
        (Part.LINK, ("function_word",)),
    ):
        if has(key, *names):
            return part
    if word.isupper() and len(key) <= 4:
        return Part.INITIAL if "." in word and not last else Part.ABBREVIATION
    return Part.MODIFIER if word.islower() else Part.WORD
