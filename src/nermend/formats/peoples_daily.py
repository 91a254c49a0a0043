"""Chinese words with their parts of speech, as in the People's Daily corpus: ``江/nr  泽民/nr``."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from nermend.core import InputError, Span
from nermend.core.errors import quoted
from nermend.formats.files import BOM
from nermend.formats.offsets import in_sentences, unwritable
from nermend.formats.records import Content, Record, TokenisedText, splice
from nermend.formats.source import Format, Source, Target
from nermend.languages.tokeniser import group_sentences

_TYPES = {"nr": "PER", "ns": "LOC", "nt": "ORG"}
_PARTS = {label: part for part, label in _TYPES.items()}
_ID = re.compile(r"\s*(([0-9]{8}-[0-9]{2}-[0-9]{3})-[0-9]{3})/m(?!\S)")
_ITEM = re.compile(r"\S+")
_WORD = re.compile(r"(\[?)(\S+?)/([A-Z]?[a-z][A-Za-z0-9]*+)(?:\]/?([A-Za-z]++))?")
"""No part of speech is all capitals, so that ``Ada/PERSON`` is not read as having no entity."""


class _Line(NamedTuple):
    words: list[str]
    parts: list[str]
    """Their parts of speech."""
    groups: list[Span]
    """The brackets, each labelled with its part of speech."""
    places: list[tuple[int, int]]


def _read(source: Source) -> Iterator[Record]:
    article = None
    for number, raw in enumerate(source.lines(), start=1):
        line, own = _parsed(raw, number), _ID.match(raw.removeprefix(BOM))
        offsets = tuple(pairwise(accumulate(map(len, line.words), initial=0)))
        passage = TokenisedText("".join(line.words), 0, offsets)
        lengths = map(len, group_sentences(passage.text, offsets))
        yield Record(
            in_sentences(line.words, lengths, _names(line), lambda _: number, passage),  # noqa: B023
            int(own is not None and own[2] != article),
            passage,
            columns={"pos": line.parts} if line.words else {},
            fields={"id": own[1]} if own else {},
            raw=raw,
        )
        article = own[2] if own else article


def _parsed(raw: str, number: int | None) -> _Line:
    line, opened = _Line([], [], [], []), None
    text = raw.replace(BOM, " ")
    for item in _ITEM.finditer(text, own.end() if (own := _ID.match(text)) else 0):
        word = _WORD.fullmatch(item[0])
        depth = (opened is not None) + bool(word and word[1])
        if not word or depth > 1 or (word[4] and not depth):
            cause = f"{quoted(item[0])} is not a word with its part of speech, in paired brackets"
            raise InputError(cause, "Write it like 北京/ns or [中国/ns 政府/n]nt", line=number)
        opened = len(line.words) if word[1] else opened
        line.words.append(word[2])
        line.parts.append(word[3])
        line.places.append(item.span())
        if word[4] and opened is not None:
            line.groups.append(Span(opened, len(line.words), word[4]))
            opened = None
    if opened is not None:
        cause = f"the bracket before {quoted(line.words[opened])} is never closed"
        raise InputError(cause, "End it like [中国/ns 政府/n]nt", line=number)
    return line


def _names(line: _Line) -> list[Span]:
    """A bracketed name counts once, and a family name is joined to its given name."""
    names = [Span(g.start, g.end, label) for g in line.groups if (label := _type(g.label))]
    taken = _covered(names)
    labels = [None if at in taken else _type(part) for at, part in enumerate(line.parts)]
    at = 0
    while at < len(labels):
        is_full = labels[at : at + 2] == ["PER", "PER"] and _is_full_name(line.words[at : at + 2])
        if label := labels[at]:
            names.append(Span(at, at + 1 + is_full, label))
        at += 1 + is_full
    return sorted(names)


def _type(part: str) -> str | None:
    """Later editions have finer parts, such as nrf for a foreign person."""
    return _TYPES.get(part[:2])


def _is_full_name(words: Sequence[str]) -> bool:
    return len(words) == 2 and max(map(len, words)) <= 2


def _covered(spans: Iterable[Span]) -> set[int]:
    return {at for span in spans for at in range(span.start, span.end)}


def _write(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        if words := record.tokens:
            for word in words:
                if word.split() != [word] or (word[0] == "[" and word[1:]) or BOM in word:
                    raise unwritable(record, f"the token {quoted(word)}")
            yield _with_names("  ".join(f"{word}/x" for word in words), record) + "\n"


def _edit(records: Iterable[Record], target: Target) -> Iterator[str]:
    return (_with_names(each.raw, each) if each.is_edited else each.raw for each in records)


def _with_names(raw: str, record: Record) -> str:
    line, names = _parsed(raw, None), record.names
    for name in names:
        if name.label not in _PARTS:
            cause = f"the output's format has only the types PER, LOC and ORG, not {name.label}"
            raise InputError(cause, "Rename or ignore it with --map", line=record.sentences[0].line)
    old = set(_names(line))
    new = [name for name in names if name not in old]
    grouped = [name for name in new if name.end - name.start > 1 or name.label == "PER"]
    text = _marked(raw, line, old.difference(names), new, grouped)
    if _names(_parsed(text, None)) != names:  # a change has parted or paired a person's names
        text = _marked(raw, line, old, names, names)
    return text


def _marked(
    raw: str, line: _Line, gone: set[Span], new: Sequence[Span], grouped: Sequence[Span]
) -> str:
    """``grouped`` are those of the new entities that need brackets."""
    changed, bracketed = _covered(chain(gone, new)), _covered(grouped)
    parts = list(line.parts)
    for at in changed - bracketed:
        parts[at] = "n" if _type(parts[at]) else parts[at]
    for name in new:
        if name.start not in bracketed or (name.end == name.start + 1 and _type(parts[name.start])):
            parts[name.start] = _PARTS[name.label]
    groups = [group for group in line.groups if changed.isdisjoint(_covered([group]))]
    groups += (Span(name.start, name.end, _PARTS[name.label]) for name in grouped)
    old, now = _items(line.words, line.parts, line.groups), _items(line.words, parts, groups)
    rows = zip(line.places, old, now, strict=True)
    return splice(raw, ((*place, item) for place, was, item in rows if item != was))


def _items(words: Sequence[str], parts: Sequence[str], groups: Sequence[Span]) -> list[str]:
    starts, ends = {g.start for g in groups}, {g.end - 1: f"]{g.label}" for g in groups}
    return [
        f"{'[' * (at in starts)}{w}/{parts[at]}{ends.get(at, '')}" for at, w in enumerate(words)
    ]


PEOPLES_DAILY = Format(_read, _write, _edit, frozenset({Content.ADJACENT}))
