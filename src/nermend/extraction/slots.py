"""What relations and events share: arguments, slots, and the word classes of their seed files."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nermend.core.annotations import Mention
from nermend.core.documents import Tokens
from nermend.core.phrases import Memo, PhraseMatcher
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


class SymbolReader:
    """Rewrites a few tokens with each listed phrase as its class, such as ``$job``."""

    def __init__(self, classes: Mapping[str, str]) -> None:
        self._classes, self._phrases = classes, PhraseMatcher(classes, "")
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
        for start, end in self._phrases.find_outermost(units):
            if start >= reached:
                units[start:end] = [self._classes["".join(units[start:end])]] + [""] * (
                    end - start - 1
                )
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
