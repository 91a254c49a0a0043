"""Finding nominal mentions: phrases such as "the company", headed by a common noun."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nermend.extraction.heads import DETERMINERS
from nermend.extraction.odds import Weights, score
from nermend.extraction.phrases import Memo
from nermend.extraction.word_lists import EntryFinder, joiner_of
from nermend.languages import Language
from nermend.languages.roles import Role

_LONGEST_MODIFIER = 6
_BREAKS = frozenset(("edge", "mark", "function_word", "before_verb", "copula", "speech_verb"))
_MODIFIERS = frozenset(("modifier", "nationality", "number_word", "digit", "capital", "head"))


class Nominal(NamedTuple):
    """``tokens[start:end]``, which ends in its head, ``tokens[head_start:end]``."""

    start: int
    end: int
    head_start: int
    role: Role


class Head(NamedTuple):
    start: int
    end: int
    word: str


class Scan(NamedTuple):
    """A sentence. Both lists end in one blank, which also serves as item -1."""

    lower: list[str]
    classes: list[str]
    heads: list[Head]


@dataclass(frozen=True)
class NominalTagger:
    language: Language
    heads: dict[str, Role]
    small_words: dict[str, str]
    ambiguous: tuple[str, ...]
    not_heads: tuple[str, ...]
    """Longer words in which a head is no head."""
    mention_weights: Weights
    start_weights: Weights

    def find(self, tokens: Sequence[str]) -> list[Nominal]:
        """The nominal mentions of a sentence, in order and not overlapping."""
        scan, found, floor = self.scan(tokens), [], 0
        for head in scan.heads:
            if score(self.mention_weights, self.mention_features(scan, head)) > 0:
                starts = self.start_features(scan, head, floor)
                start = max(starts, key=lambda at: score(self.start_weights, starts[at]))
                found.append(Nominal(start, head.end, head.start, self.heads[head.word]))
                floor = head.end
        return found

    def scan(self, tokens: Sequence[str]) -> Scan:
        """Class each token, and list the heads."""
        lower = [*map(str.casefold, tokens), ""]
        classes = [*map(self._classes.__getitem__, tokens), "edge"]
        found: list[Head] = []
        for start, end, text in self._entries(lower):
            if end - start > 1 and text in self.small_words:
                classes[start:end] = [self.small_words[text]] + ["inside"] * (end - start - 1)
            while found and found[-1].start >= start:
                found.pop()
            if found and found[-1].end > start:  # as 人大 in 工人大会: the earlier word stands
                continue
            found.append(Head(start, end, text))
        found = [head for head in found if head.word in self.heads]
        for head in found:
            if classes[head.start] != "capital":
                classes[head.start : head.end] = ["head"] * (head.end - head.start)
        return Scan(lower, classes, found)

    def ruling(self, scan: Scan, head: Head) -> str:
        """What the rules make of a head. Those that start with "no" deny that it is one."""
        classes = scan.classes
        before, after = classes[head.start - 1], classes[head.end]
        chinese = self.language is Language.CHINESE
        if after == "head" and (not chinese or len(scan.lower[head.end]) > 1):
            return "no, a modifier"
        if before == "before_verb":
            return "no, a verb"
        if classes[head.start] == "capital" and head.start:
            is_title = after == "capital" and self.heads[head.word] is Role.PERSON
            return "title" if is_title else "no, in a name"
        at = head.start - 1
        while at > 0 and head.start - at < 4 and classes[at] in ("inside", "modifier"):
            at -= 1
        determined = classes[at] in DETERMINERS
        if chinese and len(head.word) == 1:
            return "determined" if determined and at >= head.start - 2 else "no, a character"
        if determined:
            return "determined"
        if head.word in self._ambiguous and after != "capital":
            return "no, ambiguous"
        return "bare"

    def mention_features(self, scan: Scan, head: Head) -> list[str]:
        lower, classes, _ = scan
        start, end, word = head
        role, ruling = self.heads[word], self.ruling(scan, head)
        return [
            ruling,
            f"head {word}",
            f"role {role} {ruling}",
            f"before {lower[start - 1]}",
            f"after {lower[end]}",
            f"left {classes[start - 1]} {classes[start]} {role}",
            f"right {classes[end]} {classes[start]} {role}",
        ]

    def ruled_start(self, scan: Scan, head: Head, floor: int) -> int:
        """The nearest determiner, or else the first of the plain modifiers."""
        classes, start = scan.classes, head.start
        for at in range(start - 1, max(floor, start - _LONGEST_MODIFIER) - 1, -1):
            if classes[at] in DETERMINERS:
                return at + (scan.lower[at] == "'s")
            if classes[at] in _BREAKS or classes[start] == "number_word" != classes[at]:
                break
            if classes[at] in _MODIFIERS and all(c == "inside" for c in classes[at + 1 : start]):
                start = at
        return start

    def start_features(self, scan: Scan, head: Head, floor: int) -> dict[int, list[str]]:
        """The features of each start from the head leftwards, none before ``floor``."""
        lower, classes, _ = scan
        ruled, found = self.ruled_start(scan, head, floor), {}
        for at in range(head.start, max(floor, head.start - _LONGEST_MODIFIER) - 1, -1):
            kind, length = classes[at], head.start - at
            if length and (kind == "mark" or (kind in _BREAKS and lower[at] != "的")):
                break
            found[at] = [
                "ruled" if at == ruled else "short" if at > ruled else "long",
                f"length {length}",
                f"first {lower[at]}" if length else "bare",
                f"before {lower[at - 1]}",
                f"edge {classes[at - 1]} {kind}",
            ]
            if length and kind in DETERMINERS:
                break
        return found

    @cached_property
    def _classes(self) -> Memo[str, str]:
        return Memo(self._class)

    @cached_property
    def _ambiguous(self) -> frozenset[str]:
        return frozenset(self.ambiguous)

    @cached_property
    def _finder(self) -> EntryFinder:
        entries = [*self.heads, *self.not_heads]
        if self.language is Language.CHINESE:
            entries += [word for word in self.small_words if len(word) > 1]
        return EntryFinder(entries, joiner_of(self.language))

    def _entries(self, lower: list[str]) -> Iterator[tuple[int, int, str]]:
        if self.language is not Language.CHINESE or len("".join(lower)) < len(lower):
            yield from self._finder.find(lower)
            return
        for end, word in enumerate(lower, start=1):  # a word such as 石油公司 ends in its head
            start, text = self._finder.ending_at(lower, end)
            if text:
                yield start, end, text
            elif text := next((w for w in (word[-3:], word[-2:]) if w[1:] and w in self.heads), ""):
                yield end - 1, end, text

    def _class(self, word: str) -> str:
        listed = self.small_words.get(word.casefold())
        if word[:1].isupper() and not word.isupper() and listed in (None, "modifier"):
            return "capital"
        if listed:
            return listed
        if word[:1].isdigit():
            return "digit"
        return "word" if any(map(str.isalpha, word)) else "mark"
