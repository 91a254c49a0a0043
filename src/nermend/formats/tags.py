"""Tag schemes, such as BIO and BIOES: reading tags as entities, and spelling entities as tags."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from nermend.core import InputError, Span
from nermend.core.documents import split_nested
from nermend.core.errors import quoted

UNTYPED = "ENTITY"
"""The type of an entity whose tags are plain ``B`` and ``I``."""
_PREFIXED = re.compile(r"([BIESLUM])(?:-(\S(?:.*\S)?))?")
# A type with no prefix. B_PER and PER_B are prefixed tags misspelt, and must not pass as types.
_BARE = re.compile(r"(?![BIESLUM]_)[^\W\d]\w+(?<!_[BIESLUM])")
_TAG_NEXT = r"(?=[BIESLUM]-\S|O(?:\Z|[|+#;, ]))"
_STACKER = re.compile(rf"[|+#;,]{_TAG_NEXT}")
"""What parts the tags of one token that lies in several entities, as in ``I-ORG|B-LOC``."""
TAG_ROW = re.compile(rf"(?:O|[BIESLUM]-.+),? {_TAG_NEXT}")
"""The start of a whole sentence's tags."""
OPENERS, CLOSERS = frozenset("BSU"), frozenset("ESLU")

MAX_DEPTH = 100
"""How many entities may cover one token."""


class Scheme(StrEnum):
    IO = "io"
    IOB1 = "iob1"
    BIO = "bio"
    BIOES = "bioes"
    BILOU = "bilou"
    BMES = "bmes"


# The prefixes of a lone token, and of the first, inner and last tokens of a longer entity.
_PREFIXES = {
    Scheme.IO: "IIII",
    Scheme.IOB1: "IIII",
    Scheme.BIO: "BBII",
    Scheme.BIOES: "SBIE",
    Scheme.BILOU: "UBIL",
    Scheme.BMES: "SBME",
}


class Tag(NamedTuple):
    prefix: str
    label: str


OUTSIDE = Tag("O", "")


class TagForm(NamedTuple):
    """All that tells which schemes an entity's tags fit."""

    prefixes: str
    touches_twin: bool
    """Whether an entity of the same type ends where this one starts."""


class Chunk(NamedTuple):
    """An entity as conlleval reads it, and how its tags spelt it."""

    span: Span
    form: TagForm


@lru_cache(maxsize=4096)
def parse_tag(text: str) -> Tag | None:
    """Split a tag at its first hyphen; None if it belongs to no scheme."""
    if text == "O":
        return OUTSIDE
    match = _PREFIXED.fullmatch(text)
    return Tag(match[1], match[2] or UNTYPED) if match else None


def spell_tag(tag: Tag) -> str:
    return f"{tag.prefix}-{tag.label}" if tag.label else tag.prefix


@lru_cache(maxsize=4096)
def is_label(text: str) -> bool:
    """Whether a type can be written in a tag."""
    is_several = _STACKER.search(text) or TAG_ROW.match(f"B-{text}")
    return text.isprintable() and parse_tag(f"B-{text}") is not None and not is_several


def is_bare_type(text: str) -> bool:
    """Whether this could be a type used as a tag, as in IO files that write PERSON for I-PERSON."""
    return _BARE.fullmatch(text) is not None


def continues(last: Tag, tag: Tag) -> bool:
    """Whether conlleval reads two neighbouring tags as parts of one entity."""
    return last.label == tag.label != "" and not (tag.prefix in OPENERS or last.prefix in CLOSERS)


def find_chunks(tags: Sequence[Tag]) -> list[Chunk]:
    """Read tags as conlleval does: any tag that cannot continue an entity opens one."""
    found: list[Chunk] = []
    prefixes: list[str] = []
    start, label, twin = 0, "", False
    for position, tag in enumerate((*tags, OUTSIDE)):
        if label and continues(tags[position - 1], tag):
            prefixes.append(tag.prefix)
        elif label or tag.label:
            if label:
                found.append(_chunk(start, position, label, "".join(prefixes), twin))
            start, label, prefixes, twin = position, tag.label, [tag.prefix], tag.label == label
    return found


@lru_cache(maxsize=2**14)
def _chunk(start: int, end: int, label: str, prefixes: str, twin: bool) -> Chunk:
    """The same few recur, and are immutable."""
    return Chunk(Span(start, end, label), TagForm(prefixes, twin))


def _unstack(stacks: Sequence[Sequence[Tag]]) -> list[list[Tag]]:
    """Deal each token's tags into rows, each tag into the row of the entity that it continues."""
    rows: list[list[Tag]] = []
    for at, stack in enumerate(stacks):
        opening = []
        for tag in stack:
            going = (r for r in rows if at and r[at] is OUTSIDE and continues(r[at - 1], tag))
            if row := next(going, None):
                row[at] = tag
            else:
                opening.append(tag)
        for tag in opening:
            if not (row := next((each for each in rows if each[at] is OUTSIDE), None)):
                rows.append(row := [OUTSIDE] * len(stacks))
            row[at] = tag
    return rows


def _is_well_formed(form: TagForm, scheme: Scheme) -> bool:
    return form.prefixes == _prefixes_of(len(form.prefixes), form.touches_twin, scheme)


def _best_fit(schemes: Sequence[Scheme], found: Mapping[TagForm, int]) -> Scheme:
    return max(schemes, key=lambda s: sum(n for f, n in found.items() if _is_well_formed(f, s)))


def _evident_scheme(found: Mapping[TagForm, int]) -> Scheme:
    strays = sum(found.values()) / 10  # so few signs of a scheme are the tagger's mistakes
    if sum(n for form, n in found.items() if form.prefixes[-1] in CLOSERS) > strays:
        return _best_fit((Scheme.BIOES, Scheme.BILOU, Scheme.BMES), found)
    opened_by_b = [form for form in found if form.prefixes[0] == "B"]
    if not found or sum(found[form] for form in opened_by_b if not form.touches_twin) > strays:
        return Scheme.BIO
    return Scheme.IOB1 if opened_by_b else Scheme.IO


def to_tags(spans: Iterable[Span], length: int, scheme: Scheme) -> list[Tag]:
    tags = [OUTSIDE] * length
    for span in spans:
        twin = span.start > 0 and tags[span.start - 1].label == span.label
        prefixes = _prefixes_of(span.end - span.start, twin, scheme)
        tags[span.start : span.end] = [Tag(prefix, span.label) for prefix in prefixes]
    return tags


def _prefixes_of(length: int, touches_twin: bool, scheme: Scheme) -> str:
    lone, first, inner, last = tuple(_PREFIXES[scheme])
    if scheme is Scheme.IOB1 and touches_twin:
        lone = first = "B"
    return lone if length == 1 else first + inner * (length - 2) + last


class IllFormed(NamedTuple):
    names: int
    first_line: int


@dataclass(slots=True)
class Forms:
    """How many entities have each form, and the line of the first."""

    counts: Counter[TagForm] = field(default_factory=Counter)
    lines: dict[TagForm, int] = field(default_factory=dict)

    def add(self, form: TagForm, line: int, count: int = 1) -> None:
        self.counts[form] += count
        self.lines.setdefault(form, line)

    def scheme(self, usual: Scheme | None = None) -> Scheme:
        """A few entities may fit several schemes, and then the ``usual`` one wins."""
        evident = _evident_scheme(self.counts)
        return _best_fit((usual, evident), self.counts) if usual else evident

    def ill_formed(self, scheme: Scheme) -> IllFormed:
        bad = [form for form in self.counts if not _is_well_formed(form, scheme)]
        first = min((self.lines[form] for form in bad), default=0)
        return IllFormed(sum(self.counts[form] for form in bad), first)


@dataclass(frozen=True, slots=True)
class Spelling:
    """How tags are written."""

    scheme: Scheme = Scheme.BIO
    is_bare: bool = False
    """Whether IO tags are types alone."""
    is_untyped: bool = False
    """Whether ``B`` and ``I`` stand alone."""
    labels: tuple[str, ...] | None = None
    """Given if tags are numbers, which index these."""
    stacker: str | None = None
    """Given if a token may have several tags, which this parts."""

    def columns(
        self, spans: Iterable[Span], length: int, count: int, line: int | None
    ) -> list[list[str] | list[int]]:
        """The tags of ``count`` columns, for entities that may nest. The outer ones come first."""
        columns, rest = list[list[str] | list[int]](), tuple(spans)
        while len(columns) < count or (rest and self.stacker):
            outer, rest = split_nested(rest)
            columns.append(self.tags(outer, length))
        if rest:
            cause = "the entities here now nest more deeply than the file has columns of tags"
            raise InputError(cause, "Write a .jsonl file", line=line)
        if self.stacker:
            by_token = zip(*columns[count - 1 :], strict=True)
            stacks = ([str(tag) for tag in tags if tag != "O"] for tags in by_token)
            columns[count - 1 :] = [[self.stacker.join(stack) or "O" for stack in stacks]]
        return columns

    def amended(
        self, old: Sequence[Sequence[Any]], spans: Iterable[Span], line: int | None
    ) -> Sequence[Sequence[Any]]:
        """As ``columns``, but an entity that stays keeps its column and its tags, even bad ones."""

        def read(tags: Sequence[Any]) -> set[Span]:
            return set(TagReader(self.labels).spans(tags, line or 0))

        def meets(span: Span, others: Iterable[Span]) -> bool:
            return any(each.start < span.end and span.start < each.end for each in others)

        wanted, before, length = set(spans), list(map(read, old)), len(old[0])
        after = [layer & wanted for layer in before]
        for span in sorted(wanted.difference(*before)):
            free = [at for at, layer in enumerate(after) if self.stacker or not meets(span, layer)]
            if not free:
                return self.columns(wanted, length, len(old), line)
            after[max(free, key=lambda at: meets(span, before[at] - wanted))].add(span)
        columns = []
        for tags, was, now in zip(old, before, after, strict=True):
            usual, new = (self.columns(each, length, 1, line)[0] for each in (was, now))
            changed = {at for at in range(length) if usual[at] != new[at]}
            changed.update(at for span in was ^ now for at in range(span.start, span.end))
            for places in changed, changed | {at + 1 for at in changed}, range(length):
                mixed = [new[at] if at in places else tag for at, tag in enumerate(tags)]
                if read(mixed) == now:  # else a stray I- that follows would join the new entity
                    break
            columns.append(mixed)
        return columns

    def tags(self, spans: Iterable[Span], length: int) -> list[str] | list[int]:
        """A tag for each token. The spans are in order and do not overlap."""
        texts, last = ["O"] * length, None
        for span in spans:
            is_twin = last is not None and (last.end, last.label) == (span.start, span.label)
            size, last = span.end - span.start, span
            texts[span.start : span.end] = _spell(
                span.label, size, is_twin, self.scheme, self.is_bare, self.is_untyped
            )
        if self.labels is None:
            return texts
        for text in texts:
            if text not in self.labels:
                cause = f"the tag {quoted(text)} has no number"
                raise InputError(cause, "Add it at the end of --labels")
        return list(map(self.labels.index, texts))


@lru_cache(maxsize=4096)
def _spell(
    label: str, size: int, is_twin: bool, scheme: Scheme, is_bare: bool, is_untyped: bool
) -> tuple[str, ...]:
    if is_bare and scheme is Scheme.IO:
        return (label,) * size
    ending = "" if is_untyped and label == UNTYPED else f"-{label}"
    return tuple(prefix + ending for prefix in _prefixes_of(size, is_twin, scheme))


class TagReader:
    """Reads the tags of one file, a sentence at a time, and remembers how they were written."""

    def __init__(self, labels: Sequence[str] | None = None, only: Scheme | None = None) -> None:
        """Entities that are ill-formed in the scheme ``only`` are left out."""
        self._labels, self._only = None if labels is None else tuple(labels), only
        self.reset()

    def reset(self) -> None:
        self.forms = Forms()
        self.is_used = self.has_numbers = False
        self.stacker: str | None = None
        """Given once a token has had several tags. Its entities may then overlap."""
        self._known: dict[str | int, Tag] = {"O": OUTSIDE}
        self._first_bare: tuple[str, int] | None = None
        self._has_prefixes = self._is_untyped = False

    def spans(self, tags: Sequence[str | int], line: int, step: int = 1) -> tuple[Span, ...]:
        """Read tags as conlleval does. ``step`` is how many lines each takes: 0 in JSON."""
        self.is_used = True
        if tags.count("O") == len(tags):
            return ()
        try:
            found = find_chunks(list(map(self._known.__getitem__, tags)))
        except KeyError:
            stacks = [self._stack(tag, line + step * at) for at, tag in enumerate(tags)]
            found = [chunk for row in _unstack(stacks) for chunk in find_chunks(row)]
        for chunk in found:
            self.forms.add(chunk.form, line + step * chunk.span.start)
        return tuple([each.span for each in found if not self._only or self.keeps(each.form)])

    def keeps(self, form: TagForm) -> bool:
        return not self._only or _is_well_formed(form, self._only)

    def spelling(self, scheme: Scheme) -> Spelling:
        labels = self._labels if self.has_numbers else None
        is_bare = self._first_bare is not None
        return Spelling(scheme, is_bare, self._is_untyped, labels, self.stacker)

    def tag(self, written: str | int, line: int) -> Tag:
        text = self._named(written, line)
        if TAG_ROW.match(text):
            cause = f"{quoted(text)} is the tags of a whole sentence"
            remedy = 'Give a row for each token, or JSON with lists of "tokens" and "ner_tags"'
            raise InputError(cause, remedy, line=line)
        if _STACKER.search(text):
            raise _unknown(text, line)
        if tag := parse_tag(text):
            self._has_prefixes |= tag is not OUTSIDE
            self._is_untyped |= text in ("B", "I")
        elif is_bare_type(text) and not text.startswith("LABEL_"):
            tag, self._first_bare = Tag("I", text), self._first_bare or (text, line)
        else:
            raise _unknown(text, line)
        if self._has_prefixes and self._first_bare:
            raise _unknown(*self._first_bare)
        self._known[written] = tag
        return tag

    def _stack(self, written: str | int, line: int) -> list[Tag]:
        found = None if TAG_ROW.match(text := str(written)) else _STACKER.search(text)
        if not found:
            return [self.tag(written, line)]
        self.stacker, parts = found[0], _STACKER.split(text)
        if len(parts) > MAX_DEPTH:
            raise too_deep(line)
        return [self.tag(part, line) for part in parts]

    def _named(self, written: str | int, line: int) -> str:
        text = str(written)
        if not (text.isascii() and text.lstrip("-").isdigit() and len(text) < 10):
            return text
        if self._labels is None:
            cause = f"unknown tag {quoted(text)}: it is a number, and nothing says which label"
            remedy = "List the labels in order, as in --labels O,B-PER,I-PER"
            raise InputError(cause, remedy, line=line)
        if not text.isdigit() or int(text) >= len(self._labels):
            cause = f"the tag is {text}, and the labels go from 0 to {len(self._labels) - 1}"
            raise InputError(cause, "List every label in --labels", line=line)
        self.has_numbers = True
        return self._labels[int(text)]


def too_deep(line: int | None) -> InputError:
    return InputError(f"names nest more than {MAX_DEPTH} deep", "Keep fewer of them", line=line)


def _unknown(text: str, line: int) -> InputError:
    return InputError(
        f"unknown tag {quoted(text)}",
        "A tag is O, or a prefix (B, I, E, S, L, U or M), a hyphen and a type, as in B-PER; "
        "if the tags are in another column, name it with --tag-column or --pred-column; "
        "text with no tags is for nermend tag",
        line=line,
    )
