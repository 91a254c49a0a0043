"""brat: an ``.ann`` file beside its text. Its entities are the spans that are no triggers."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.annotations import AnnotatedDocument
from nermend.core.errors import quoted
from nermend.formats.files import BOM, LINE
from nermend.formats.offsets import CountedText, Mark, Pieces, unwritable
from nermend.formats.records import CharSpan, Content, Record, match_revisions, still_needed
from nermend.formats.source import Format, OutputPiece, Source, Target
from nermend.formats.standoff import (
    Omission,
    RawAnnotation,
    StandoffEntities,
    form_of,
    lines_and_entities,
    links_in,
    place_annotation,
    place_entities,
    text_file_of,
    text_path,
)
from nermend.languages.tokeniser import Offsets

_ENTRY = re.compile(r"([TREAMN#]\S*+(?=\t)|[TREAMN#][0-9]++|\*)[ \t]++(.*)")
_STRETCH = "[0-9]{1,12} [0-9]{1,12}"
_BOUND = re.compile(rf"(\S++) ({_STRETCH}(?:;{_STRETCH})*+)(?:[ \t](.*))?")
_PAIR = re.compile(r"(\S+):([^\s:]++)")
_COREFERENCE = re.compile(
    r"(?i)co[-_]?ref\w*|equiv\w*|anaphor\w*|ident(?:ity|ical)?|alias|same[-_]?as|共指|指代"
)
_EXAMPLES = {
    "T": "T1<tab>Person 0 4<tab>Anna",
    "R": "R1<tab>Family Arg1:T1 Arg2:T2",
    "E": "E1<tab>Meet:T3 Entity:T1",
    "*": "*<tab>Coreference T1 T2",
}

_ASIDES = "AMN#"
"""Attributes, normalisations and notes, which go when their entity goes."""
_ON_ONE_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class Entry(NamedTuple):
    key: str
    body: str
    line: int
    last_line: int


def read_brat(path: Path, standoff: str, text: str, omissions: list[Omission]) -> AnnotatedDocument:
    annotation, pieces = _parse_brat(path, standoff, omissions)
    return place_annotation(annotation, text, pieces=pieces)


def _parse_brat(
    path: Path, standoff: str, omissions: list[Omission]
) -> tuple[RawAnnotation, Pieces]:
    annotation = RawAnnotation(path, omissions=omissions)
    pieces: dict[Hashable, Sequence[Offsets]] = {}
    events: dict[str, tuple[list[tuple[str, str]], int]] = {}
    links: list[tuple[str | None, list[str], int]] = []
    for key, body, line, _ in parse_entries(path, standoff):
        words = body.split()
        if key[0] == "T" and (bound := _BOUND.match(body)) and bound.end() == len(body):
            pieces[key] = stretches = _stretches(bound[2])
            if any(start > end for start, end in stretches):
                raise _unreadable(path, key, body, line)
            start, end = min(start for start, _ in stretches), max(end for _, end in stretches)
            label, quote = bound[1], (bound[3] or "").strip()
            annotation.add(key, Mark(start, end, label, form_of(label), None, line, quote))
        elif key[0] == "R" and len(words) == 3 and (pairs := _pairs(words[1:])):
            if [role.casefold() for role, _ in pairs] == ["arg2", "arg1"]:
                pairs.reverse()
            label = None if _COREFERENCE.fullmatch(words[0]) else words[0]
            links.append((label, [target for _, target in pairs], line))
        elif key[0] == "E" and (pairs := _pairs(words)):
            if events.setdefault(key, (pairs, line))[1] != line:
                cause = f"two annotations have the id {quoted(key)}"
                raise InputError(cause, "Give each an id of its own", path, line)
        elif key == "*" and len(words) > 1:
            links.append((None, words[1:], line))
        elif key[0] in _EXAMPLES:
            raise _unreadable(path, key, body, line)

    triggers = {key: pairs[0][1] for key, (pairs, _) in events.items()}
    for ((kind, trigger), *arguments), line in events.values():
        if trigger in annotation.marks:
            annotation.marks[trigger] = annotation.marks[trigger]._replace(is_trigger=True)
        roles = {role for role, _ in arguments}
        filled = [(_role(role, roles), triggers.get(key, key)) for role, key in arguments]
        annotation.events.append((kind.replace(":", "."), trigger, filled, line))
    for label, keys, line in links:
        if any(key in events for key in keys):
            omissions.append(Omission("this links an event, not two mentions", path, line))
        elif label is None:
            annotation.chains.append((keys, line))
        else:
            annotation.relations.append((label, keys[0], keys[1], line))
    return annotation, pieces


def parse_entries(path: Path, standoff: str) -> Iterator[Entry]:
    """A quote with line breaks in it may run over several lines."""
    key, parts, start, last, owed = "", [""], 0, 0, 0
    for number, line in enumerate(LINE.findall(standoff), start=1):
        if not (line := line.removeprefix(BOM).strip()):
            continue
        if entry := _ENTRY.match(line):
            if key:
                yield Entry(key, " ".join(parts), start, last)
            key, parts, start, last = entry[1], [entry[2]], number, number
            bound = _BOUND.match(entry[2]) if key[0] == "T" else None
            owed = sum(b - a for a, b in _stretches(bound[2])) - len(bound[3] or "") if bound else 0
        elif len(line) < owed:
            parts.append(line)
            owed, last = owed - len(line) - 1, number
        elif not line.startswith("#"):
            raise InputError(
                f"{quoted(line)} is not a brat annotation",
                f"Start each line with an id and a tab, as in {_EXAMPLES['T']}",
                path,
                number,
            )
    if key:
        yield Entry(key, " ".join(parts), start, last)


def _stretches(offsets: str) -> list[Offsets]:
    return [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]


def _pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    """Empty unless every word is a role and an id."""
    pairs = [(match[1], match[2]) for word in words if (match := _PAIR.fullmatch(word))]
    return pairs if len(pairs) == len(words) else []


def _role(role: str, roles: set[str]) -> str:
    """brat writes a role's second filler as Theme2, but a role may also be called Arg2."""
    return stem if (stem := role.rstrip("0123456789")) in roles else role


def _unreadable(path: Path, key: str, body: str, line: int) -> InputError:
    cause = f"the annotation {quoted(f'{key} {body}')} cannot be read"
    return InputError(cause, f"Write it like {_EXAMPLES[key[0]]}", path, line)


class _Raw(NamedTuple):
    standoff: str
    text: str
    entries: list[Entry]
    names: StandoffEntities


def _read(source: Source) -> Iterator[Record]:
    standoff = source.text()
    text = source.beside(text_file_of(source.path, ".txt")).text(source.encoding)
    annotation, pieces = _parse_brat(source.path, standoff, [])
    marks = {
        k: m for k, m in annotation.marks.items() if source.wants_entities and not m.is_trigger
    }
    names = place_entities(source, marks, text, pieces=pieces)
    listed = list(parse_entries(source.path, standoff))
    gaps = (
        names.text.text[slice(*names.text.place(end, start))]
        for key in marks
        for (_, end), (start, _) in pairwise(sorted(pieces[key]))
    )
    other = links_in(annotation)
    other += ("attributes and notes",) * any(entry.key[0] in _ASIDES for entry in listed)
    other += ("the gaps in discontinuous names",) * any(map(str.strip, gaps))
    yield replace(names.record, other=other, raw=_Raw(standoff, text, listed, names))


def _write(records: Iterable[Record], target: Target) -> Iterator[OutputPiece]:
    beside, numbers, base = text_path(target, ".ann", ".txt"), count(1), 0
    for record, text, names in lines_and_entities(records):
        yield beside, text
        for name in names:
            yield f"T{next(numbers)}\t{_type(record, name)} {_extent(text, name, base)}\n"
        base += len(text)


def _edit(records: Iterable[Record], target: Target) -> Iterator[OutputPiece]:
    for record in records:
        yield text_path(target, ".ann", ".txt"), record.raw.text
        yield _revised(record, record.raw) if record.is_edited else record.raw.standoff


def _revised(record: Record, raw: _Raw) -> str:
    _, text, old = raw.names
    heirs, added = match_revisions(list(old.values()), record.stretches)
    fates = dict(zip(old, heirs, strict=True))
    gone = {key for key, heir in fates.items() if heir is None}
    lines = LINE.findall(raw.standoff.removeprefix(BOM))
    newline = "\r\n" if "\r\n" in raw.standoff else "\n"

    def entry(key: str, name: CharSpan) -> str:
        return f"{key}\t{_type(record, name)} {_extent(text.text, name, 0, text)}{newline}"

    for key, body, first, last in raw.entries:
        own, heir = "".join(lines[first - 1 : last]), fates.get(key)
        lost = gone.intersection(re.split("[ :]", body.split("\t")[0]) if key[0] != "T" else [key])
        if lost and key[0] not in f"T{_ASIDES}":
            raise still_needed(record, old[lost.pop()])
        if lost:
            own = ""
        elif heir and heir[:2] != old[key][:2]:
            own = entry(key, heir)
        elif heir:
            at = own.index(old[key].label, own.index(key) + len(key))
            own = own[:at] + _type(record, heir) + own[at + len(old[key].label) :]
        lines[first - 1 : last] = [own, *[""] * (last - first)]
    used = (re.fullmatch("T([0-9]{1,12})", each.key) for each in raw.entries)
    numbers = count(max((int(match[1]) for match in used if match), default=0) + 1)
    kept = "".join(lines)
    kept += newline * bool(added and kept and kept[-1] not in "\r\n")
    new = (entry(f"T{next(numbers)}", name) for name in added)
    return BOM * raw.standoff.startswith(BOM) + kept + "".join(new)


def _type(record: Record, name: CharSpan) -> str:
    if len(name.label.split()) > 1:
        raise unwritable(record, f"the space in the type {quoted(name.label)}")
    return name.label


def _extent(text: str, name: CharSpan, base: int, counting: CountedText | None = None) -> str:
    """An entity that runs over lines has a piece on each."""
    pieces = list(_ON_ONE_LINE.finditer(text, name.start, name.end))
    offsets = (counting.counted(*each.span()) if counting else each.span() for each in pieces)
    stretches = ";".join(f"{base + start} {base + end}" for start, end in offsets)
    return f"{stretches}\t{' '.join(piece[0] for piece in pieces)}"


BRAT = Format(_read, _write, _edit, frozenset({Content.NESTED, Content.ADJACENT}))
