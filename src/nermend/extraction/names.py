"""A parser of name structure, which also knows idioms and names of uncommon types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from nermend.core.strings import MAX_NAME_TOKENS
from nermend.core.text import Tokens
from nermend.extraction.name_parts import (
    DOTS,
    Part,
    Parts,
    chinese_readings,
    is_transliterated,
    spaced_readings,
)
from nermend.extraction.phrases import Memo
from nermend.extraction.word_lists import EntryFinder, joiner_of, read_lists
from nermend.languages import Language, WordClasses, entry_key, word_classes
from nermend.languages.roles import Role

KINDS = ("work", "building", "event", "award", "law", "product", "people", "dynasty")
"""What ``other_kind`` can answer. "people" is an ethnic group or a language."""

_REACH = 16
"""How many tokens away a bracket or a quotation mark may be."""
_WIDEST = 4
"""A run of capitalised words is followed for so many on each side."""
_OPENING, _CLOSING = frozenset(('"', "``", "“")), frozenset(('"', "''", "”"))
_SMALL_WORDS = frozenset(("of", "the", "a", "an", "and", "in", "on", "to", "for", "'s"))
_BEFORE_PERSONS = ("given_name", "title", "occupation")


class Structure(NamedTuple):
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

    def parse(self, words: Tokens) -> Structure:
        return self._parsed[words]

    def other_kind(self, tokens: Sequence[str], start: int, end: int) -> str | None:
        """Which of ``KINDS`` the stretch is a name of, or lies inside a name of."""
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
        return [(start, end) for start, end, _ in self._idioms.find(lower)]

    @cached_property
    def _parsed(self) -> Memo[Tokens, Structure]:
        return Memo(self._parse)

    @cached_property
    def _idioms(self) -> EntryFinder:
        return EntryFinder(self.set_phrases, joiner_of(self.language))

    @cached_property
    def _kinds(self) -> tuple[dict[str, str], ...]:
        """The kind that each entry shows as a suffix, as a whole name, and before a name."""
        tables = []
        for prefix in ("", "whole_", "before_"):
            kinds = {prefix + kind: kind for kind in KINDS}
            entries = self.classes.items()
            tables.append({key: kinds[n] for key, names in entries for n in names if n in kinds})
        return tuple(tables)

    def _has(self, key: str, *names: str) -> bool:
        found = self.classes.get(key)
        return found is not None and not set(found).isdisjoint(names)

    def _parse(self, words: Tokens) -> Structure:
        if len(words) > MAX_NAME_TOKENS:
            words = words[: MAX_NAME_TOKENS // 2] + words[-MAX_NAME_TOKENS // 2 :]
        if not (text := "".join(words)):
            return Structure((), "", (), False, False, False, False, False, False)
        has, chinese = self._has, self.language is Language.CHINESE
        readings = list(chinese_readings(text, has) if chinese else spaced_readings(words, has))
        parts = readings[0][1]
        runs = [str(part) for part, _ in groupby(part for part, _ in parts)]
        named = [reading for role, reading in readings if role]
        found = {part for reading in named for part, _ in reading}
        person = {p: w for role, reading in readings if role is Role.PERSON for p, w in reading}
        given = person.get(Part.GIVEN, "")
        titled = any(
            part is Part.TITLE and not has(entry_key((w,)), "generation") for part, w in parts
        )
        if chinese:
            usual = bool(given) and all(has(c, "given_name_character") for c in given)
            overfull = Part.FAMILY in person and bool(given) and (Part.PREFIX in person or titled)
        else:
            usual, overfull = bool(given), titled
        usual_marks = DOTS if chinese else ".-'’"
        return Structure(
            parts,
            " ".join(runs if len(runs) <= 3 else (runs[0], "…", *runs[-2:])),
            tuple(dict.fromkeys(role for role, _ in readings if role)),
            Part.FAMILY in found,
            chinese and is_transliterated(text, has),
            Part.ORG_SUFFIX in found,
            not all(c.isalpha() or c in usual_marks for c in text),
            overfull,
            usual,
        )

    def _chinese_kind(self, tokens: Sequence[str], start: int, end: int) -> str | None:
        suffixes, wholes, openers = self._kinds
        before = "".join(tokens[max(start - _REACH, 0) : start])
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
