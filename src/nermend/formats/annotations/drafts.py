"""One document's annotation as its file gives it, and the way from there to ``Annotated``."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import regex

from nermend.core import InputError
from nermend.core.annotations import Annotated, Event, Form, Mention, Relation
from nermend.core.errors import quoted
from nermend.formats.texts import CHECK_OFFSETS, breaks

_FORMS = {
    spelling: form
    for form, spellings in {
        Form.NAME: "name nam named proper prop",
        Form.NOMINAL: "nominal nom",
        Form.PRONOUN: "pronoun pro pron pronominal",
    }.items()
    for spelling in spellings.split()
}
_UNSEEN = regex.compile(r"[\s\p{Cf}\p{Cc}]+")
_PUNCTUATION = regex.compile(r"\p{P}")


class Omission(NamedTuple):
    """An annotation that was left out. So was every relation or argument that needed it."""

    cause: str
    path: Path
    line: int | None

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.cause}"


class Mark(NamedTuple):
    """A mention or trigger. It counts characters, then tokens, from the start of the document."""

    start: int
    end: int
    label: str = ""
    form: Form = Form.UNKNOWN
    head: tuple[int, int] | None = None
    line: int | None = None
    quote: str = ""
    """What the file says the text is, if it says."""
    head_quote: str = ""
    is_trigger: bool = False
    score: float | None = None


@dataclass(slots=True)
class Draft:
    """Relations, events and chains name their marks by key, and end with their line."""

    path: Path
    marks: dict[Hashable, Mark] = field(default_factory=dict)
    relations: list[tuple[str, Hashable, Hashable, int | None]] = field(default_factory=list)
    events: list[tuple[str, Hashable, Sequence[tuple[str, Hashable]], int | None]] = field(
        default_factory=list
    )
    chains: list[tuple[Sequence[Hashable], int | None]] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    _dropped: set[Hashable] = field(default_factory=set)

    def add(self, key: Hashable, mark: Mark) -> None:
        if self.marks.setdefault(key, mark) is not mark:
            cause = f"two annotations have the id {quoted(str(key))}"
            raise InputError(cause, "Give each an id of its own", self.path, mark.line)

    def drop(self, misfits: dict[Hashable, str]) -> list[Omission]:
        """Leave out marks that do not fit the text, each for the given cause."""
        found = [Omission(why, self.path, self.marks.pop(key).line) for key, why in misfits.items()]
        self._dropped.update(misfits)
        self.omissions += found
        return found

    def finish(self, sentences: Iterable[Sequence[str]]) -> Annotated:
        """The marks must count tokens. Sentences that share a mention become one."""
        sentences = list(sentences)
        tokens = [token for sentence in sentences for token in sentence]
        edges = breaks(map(len, sentences), (mark[:2] for mark in self.marks.values()))
        placed = {key: _mention(mark, edges) for key, mark in self.marks.items()}

        def has(key: Hashable, line: int | None) -> bool:
            if key not in placed and key not in self._dropped:
                cause = f"this refers to {quoted(str(key))}, which the document does not define"
                raise InputError(cause, "Restore it, or remove what refers to it", self.path, line)
            return key in placed

        relations = [
            Relation(label.strip(), placed[first], placed[second])
            for label, first, second, line in self.relations
            if has(first, line) & has(second, line)
        ]
        events = []
        for label, trigger, arguments, line in self.events:
            kept = tuple((role.strip(), placed[key]) for role, key in arguments if has(key, line))
            if has(trigger, line):
                events.append(Event(placed[trigger]._replace(label=label.strip()), kept))
        groups = [[placed[key] for key in keys if has(key, line)] for keys, line in self.chains]
        return Annotated(
            tuple(tuple(tokens[start:end]) for start, end in pairwise(edges)),
            _ordered(placed[key] for key, mark in self.marks.items() if not mark.is_trigger),
            tuple(dict.fromkeys(relations)),
            tuple(dict.fromkeys(events)),
            tuple(sorted(_merged(groups), key=lambda chain: _order(chain[0]))),
        )


def check_few(misfits: Sequence[Omission], total: int) -> None:
    """Refuse a file whose misfits are too many to be slips."""
    if len(misfits) > min(total // 3, 2 + total // 20):
        raise InputError(
            f"{len(misfits)} of {total} annotations do not fit their text: {misfits[0].cause}",
            CHECK_OFFSETS,
            misfits[0].path,
            misfits[0].line,
        )


def form_of(label: str) -> Form:
    """The form that ends a type, as in Person-Pronoun or PER.NAM."""
    *rest, last = re.split(r"[-._:/]", label)
    return form_named(last) if rest else Form.UNKNOWN


def form_named(word: str) -> Form:
    return _FORMS.get(word.strip().casefold(), Form.UNKNOWN)


def is_quote(quote: str, text: str) -> bool:
    """Spacing and the choice of punctuation may differ: texts get tidied after annotation."""
    return quote == text or _outline(quote) == _outline(text)


def _outline(text: str) -> str:
    return str(_PUNCTUATION.sub(".", _UNSEEN.sub("", text)))


def _mention(mark: Mark, edges: Sequence[int]) -> Mention:
    sentence = bisect_right(edges, mark.start) - 1
    base = edges[sentence]
    head = mark.head and (mark.head[0] - base, mark.head[1] - base)
    return Mention(
        sentence, mark.start - base, mark.end - base, mark.label.strip(), mark.form, head
    )


def _order(mention: Mention) -> tuple[int, int, int, str]:
    return mention.sentence, mention.start, mention.end, mention.label


def _ordered(mentions: Iterable[Mention]) -> tuple[Mention, ...]:
    return tuple(sorted(dict.fromkeys(mentions), key=_order))


def _merged(groups: Iterable[Sequence[Mention]]) -> Iterator[tuple[Mention, ...]]:
    """Groups that share a mention are one chain."""
    links: dict[Mention, list[Mention]] = {}
    for group in groups:
        for one, other in pairwise(group):
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
    for first in list(links):
        reached = [first]
        for mention in reached:
            reached += links.pop(mention, ())
        if len(chain := _ordered(reached)) > 1:
            yield chain
