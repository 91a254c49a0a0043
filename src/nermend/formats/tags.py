"""Reading a file's tags as names, and spelling names as that file would."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from nermend.core import InputError, Span
from nermend.core.errors import quoted
from nermend.core.text import layered
from nermend.formats.schemes import (
    OUTSIDE,
    STACKER,
    TAG_ROW,
    UNTYPED,
    Form,
    Scheme,
    Tag,
    chunks,
    infer_scheme,
    is_bare_type,
    is_well_formed,
    parse_tag,
    prefixes_of,
    unstack,
)

MAX_DEPTH = 100
"""How many names may cover one token."""


class IllFormed(NamedTuple):
    names: int
    first_line: int


@dataclass(slots=True)
class Forms:
    """How many names have each form, and the line of the first."""

    counts: Counter[Form] = field(default_factory=Counter)
    lines: dict[Form, int] = field(default_factory=dict)

    def add(self, form: Form, line: int, count: int = 1) -> None:
        self.counts[form] += count
        self.lines.setdefault(form, line)

    def scheme(self, usual: Scheme | None = None) -> Scheme:
        return infer_scheme(self.counts, usual)

    def ill_formed(self, scheme: Scheme) -> IllFormed:
        bad = [form for form in self.counts if not is_well_formed(form, scheme)]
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
            outer, rest = layered(rest)
            columns.append(self.tags(outer, length))
        if rest:
            cause = "the entities here now nest more deeply than the file has columns of tags"
            raise InputError(cause, "Write a .jsonl file", line=line)
        if self.stacker:
            stacks = (
                [str(t) for t in tags if t != "O"]
                for tags in zip(*columns[count - 1 :], strict=True)
            )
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
    return tuple(prefix + ending for prefix in prefixes_of(size, is_twin, scheme))


class TagReader:
    """Reads the tags of one file, a sentence at a time, and remembers how they were written."""

    def __init__(self, labels: Sequence[str] | None = None, only: Scheme | None = None) -> None:
        """Names that are ill-formed in the scheme ``only`` are left out."""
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
            found = chunks(list(map(self._known.__getitem__, tags)))
        except KeyError:
            stacks = [self._stack(tag, line + step * at) for at, tag in enumerate(tags)]
            found = [chunk for row in unstack(stacks) for chunk in chunks(row)]
        for chunk in found:
            self.forms.add(chunk.form, line + step * chunk.span.start)
        return tuple([each.span for each in found if not self._only or self.keeps(each.form)])

    def keeps(self, form: Form) -> bool:
        return not self._only or is_well_formed(form, self._only)

    def spelling(self, scheme: Scheme) -> Spelling:
        labels = self._labels if self.has_numbers else None
        return Spelling(
            scheme, self._first_bare is not None, self._is_untyped, labels, self.stacker
        )

    def tag(self, written: str | int, line: int) -> Tag:
        text = self._named(written, line)
        if TAG_ROW.match(text):
            cause = f"{quoted(text)} is the tags of a whole sentence"
            remedy = 'Give a row for each token, or JSON with lists of "tokens" and "ner_tags"'
            raise InputError(cause, remedy, line=line)
        if STACKER.search(text):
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
        found = None if TAG_ROW.match(text := str(written)) else STACKER.search(text)
        if not found:
            return [self.tag(written, line)]
        self.stacker, parts = found[0], STACKER.split(text)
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
