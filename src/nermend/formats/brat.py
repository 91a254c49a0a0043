"""The names in brat's files: every text-bound annotation that is not an event's trigger."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

from nermend.core.errors import quoted
from nermend.formats.annotations.brat import Entry, brat_draft, entries
from nermend.formats.annotations.counting import CountedText
from nermend.formats.annotations.offsets import Names, names_on_text
from nermend.formats.annotations.reading import text_of
from nermend.formats.files import BOM, LINE
from nermend.formats.format import Format, Piece, Target
from nermend.formats.records import Content, Record, Stretch
from nermend.formats.revisions import revised, still_needed
from nermend.formats.source import Source
from nermend.formats.standoff import lines_and_names, links_in, text_path
from nermend.formats.texts import unwritable

_ASIDES = "AMN#"
"""Attributes, normalisations and notes, which go when their name goes."""
_ON_ONE_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class _Raw(NamedTuple):
    standoff: str
    text: str
    entries: list[Entry]
    names: Names


def _read(source: Source) -> Iterator[Record]:
    standoff = source.text()
    text = source.beside(text_of(source.path, ".txt")).text(source.encoding)
    draft, pieces = brat_draft(source.path, standoff, [])
    marks = {k: m for k, m in draft.marks.items() if source.wants_names and not m.is_trigger}
    names = names_on_text(source, marks, text, pieces=pieces)
    listed = list(entries(source.path, standoff))
    gaps = (
        names.text.text[slice(*names.text.place(end, start))]
        for key in marks
        for (_, end), (start, _) in pairwise(sorted(pieces[key]))
    )
    other = links_in(draft)
    other += ("attributes and notes",) * any(entry.key[0] in _ASIDES for entry in listed)
    other += ("the gaps in discontinuous names",) * any(map(str.strip, gaps))
    yield replace(names.record, other=other, raw=_Raw(standoff, text, listed, names))


def _write(records: Iterable[Record], target: Target) -> Iterator[Piece]:
    beside, numbers, base = text_path(target, ".ann", ".txt"), count(1), 0
    for record, text, names in lines_and_names(records):
        yield beside, text
        for name in names:
            yield f"T{next(numbers)}\t{_type(record, name)} {_extent(text, name, base)}\n"
        base += len(text)


def _edit(records: Iterable[Record], target: Target) -> Iterator[Piece]:
    for record in records:
        yield text_path(target, ".ann", ".txt"), record.raw.text
        yield _revised(record, record.raw) if record.is_edited else record.raw.standoff


def _revised(record: Record, raw: _Raw) -> str:
    _, text, old = raw.names
    heirs, added = revised(list(old.values()), record.stretches)
    fates = dict(zip(old, heirs, strict=True))
    gone = {key for key, heir in fates.items() if heir is None}
    lines = LINE.findall(raw.standoff.removeprefix(BOM))
    newline = "\r\n" if "\r\n" in raw.standoff else "\n"

    def entry(key: str, name: Stretch) -> str:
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


def _type(record: Record, name: Stretch) -> str:
    if len(name.label.split()) > 1:
        raise unwritable(record, f"the space in the type {quoted(name.label)}")
    return name.label


def _extent(text: str, name: Stretch, base: int, counting: CountedText | None = None) -> str:
    """A name that runs over lines has a piece on each."""
    pieces = list(_ON_ONE_LINE.finditer(text, name.start, name.end))
    offsets = (counting.counted(*each.span()) if counting else each.span() for each in pieces)
    stretches = ";".join(f"{base + start} {base + end}" for start, end in offsets)
    return f"{stretches}\t{' '.join(piece[0] for piece in pieces)}"


BRAT = Format(_read, _write, _edit, frozenset({Content.NESTED, Content.ADJACENT}))
