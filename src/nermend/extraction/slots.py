"""What relations and events share: arguments, slots, and the word classes of their seed files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nermend.core.annotations import Mention
from nermend.core.documents import Tokens
from nermend.extraction.word_lists import Memo
from nermend.languages import HAN, Language, word_classes
from nermend.languages.roles import Role, role_of

NUMBER, SKIP = "$number", "$skip"
SEED_ROLES = {"PER": Role.PERSON, "ORG": Role.ORGANISATION, "LOC": Role.PLACE, "ANY": Role.OTHER}
_NEIGHBOUR_TOKENS = 3
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u3000-\uffff]) | (?=[\u3000-\uffff])")


class Argument(NamedTuple):
    """A name, or the head of a nominal, at ``tokens[start:end]``."""

    start: int
    end: int
    role: Role | None
    """None if its type is in doubt."""


class Slot(NamedTuple):
    """A place that a name fills in a relation or an event."""

    frame: str
    """The relation's type, or the event's type and subtype."""
    role: str
    """Which argument the name is."""
    cue: str
    """The trigger or the linking words, for showing to people."""
    definite: bool


def argument_of(mention: Mention) -> Argument:
    start, end = mention.head or (mention.start, mention.end)
    return Argument(start, end, role_of(mention.label))


class Phrases:
    """Finds entries, which are written without spaces, as runs of whole tokens."""

    def __init__(self, entries: Iterable[str]) -> None:
        whole = set(entries)
        self._is_whole = {e[:n]: e[:n] in whole for e in whole for n in range(1, len(e) + 1)}

    def find(self, lower: Sequence[str]) -> list[tuple[int, int, str]]:
        """The longest entry at each start, unless it lies inside an earlier one."""
        is_whole, length, reached = self._is_whole, len(lower), 0
        found = []
        for start, text in enumerate(lower):
            if text not in is_whole:
                continue
            end, longest = start + 1, None
            while text in is_whole:
                if is_whole[text] and end > reached:
                    longest, reached = (start, end, text), end
                if end == length or not lower[end]:
                    break
                text += lower[end]
                end += 1
            if longest:
                found.append(longest)
        return found


class SymbolReader:
    """Rewrites a few tokens with each listed phrase as its class, such as ``$job``."""

    def __init__(self, classes: Mapping[str, str]) -> None:
        self._classes, self._phrases = classes, Phrases(classes)
        self.of = Memo(self._rewrite)

    def before(self, lower: Tokens, start: int) -> str:
        found = self.of[lower[max(start - _NEIGHBOUR_TOKENS, 0) : start]]
        return found[-1] if found else ""

    def after(self, lower: Tokens, end: int) -> str:
        found = self.of[lower[end : end + _NEIGHBOUR_TOKENS]]
        return found[0] if found else ""

    def _rewrite(self, tokens: Tokens) -> Tokens:
        text = "".join(tokens)
        units = list(tokens)
        if len(text) > len(tokens):
            if not text.isascii():
                units = [unit for t in tokens for unit in (t if HAN.search(t) else (t,))]
            if "." in text:
                units = [unit.rstrip(".") or unit for unit in units]
        reached = 0
        for start, end, entry in self._phrases.find(units):
            if start >= reached:
                units[start:end] = [self._classes[entry]] + [""] * (end - start - 1)
                reached = end
        symbols: list[str] = []
        for unit in filter(None, units):
            symbol = NUMBER if unit[0].isdigit() else unit
            if symbol[0] != "$" or not symbols or symbols[-1] != symbol:
                symbols.append(symbol)
        return tuple(symbols)


def format_cue(tokens: Sequence[str]) -> str:
    text = " ".join(tokens)
    return text if text.isascii() else _SPACE_IN_CHINESE.sub("", text)


def parse_entries(text: str) -> list[str]:
    """A comma-separated list, without spaces. ``visit/s/ed`` is visit, visits and visited, and
    ``fir-/e/ing`` is fire and firing."""
    found = []
    for item in filter(None, "".join(text.split()).split(",")):
        stem, *endings = item.split("/")
        found += [] if stem.endswith("-") else [stem]
        found += [stem.removesuffix("-") + ending for ending in endings]
    return found


def seed_classes(seeds: Mapping[str, Any], language: Language) -> dict[str, str]:
    """Each entry's class: from the file's own lists, else from the word classes that it borrows."""
    borrowed = seeds.get("borrowed", {})
    classes = {
        entry: f"${borrowed[name]}"
        for entry, names in (word_classes(language) if borrowed else {}).items()
        for name in names
        if name in borrowed
    }
    for name, text in seeds.get("classes", {}).items():
        classes.update(dict.fromkeys(parse_entries(text), f"${name}"))
    return classes
