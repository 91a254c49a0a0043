"""WebAnno TSV 3, which INCEpTION also exports: a column for each feature of each layer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.files import BOM, LINE
from nermend.formats.layers import Claim, Evidence, Layer, claim_of
from nermend.formats.offsets import text_record
from nermend.formats.records import CharSpan, Record
from nermend.formats.roles import choose_layer
from nermend.formats.source import Format, Source
from nermend.formats.tags import UNTYPED
from nermend.languages.tokeniser import Offsets

_ROW = re.compile(r"([0-9]++)-[0-9]++(\.[0-9]++)?\t([0-9]{1,12})-([0-9]{1,12})\t")
_STACKED = re.compile(r"(?:[^|\\]|\\.)++")
_NUMBERED = re.compile(r"(.*?)(?<!\\)\[([0-9]++)\]")
_ESCAPE = re.compile(r"\\([\\\[\]|_;*\-tnr])")
_REMEDY = "Export the file again, as WebAnno TSV 3"


class _Row(NamedTuple):
    start: int
    end: int
    cells: Sequence[str]
    line: int


@dataclass(slots=True)
class _Sheet:
    columns: list[tuple[str, str, str]] = field(default_factory=list)
    """The kind, the layer and the feature of each."""
    text: str = ""
    sentences: list[list[Offsets]] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)


def _read(source: Source) -> Iterator[Record]:
    sheet = _sheet(source)
    names, other = list[CharSpan](), tuple[str, ...]()
    if source.wants_entities:
        layers = [_layer(sheet, at) for at, each in enumerate(sheet.columns) if each[0] == "SP"]
        chosen = choose_layer(layers, source, 1)
        names = [name for at in chosen.places for name in _entities(sheet.rows, at)]
        rest = [at for at in range(len(sheet.columns)) if at not in chosen.places]
        has_more = any(row.cells[at][:1] not in "_*" for row in sheet.rows for at in rest)
        other = ("other layers and features",) * has_more
    if untyped := sum(name.label == UNTYPED for name in names):
        source.notes.append(f"{source.path}: {counted(untyped, 'name')} without a type: {UNTYPED}.")
    lines = {row.start: row.line for row in sheet.rows}
    record, _ = text_record(
        sheet.text, names, lambda at: lines.get(at, 1), sheet.sentences, has_tokens=True
    )
    yield replace(record, other=other)


def _sheet(source: Source) -> _Sheet:
    """The text is the tokens, with a space wherever the offsets leave a gap."""
    sheet, parts, size = _Sheet(), list[str](), 0
    sentence, token, token_start, last_end = "", "", 0, 0
    for number, raw in enumerate(LINE.findall(source.text().removeprefix(BOM)), start=1):
        line = raw.rstrip("\r\n")
        if line.startswith(("#T_", "#FORMAT")) and sheet.rows:
            cause = "a second document starts here"
            raise InputError(cause, "Give each a file of its own, in one folder", line=number)
        if line.startswith("#T_"):
            layer, *features = line.strip()[6:].split("|")
            sheet.columns += (
                (line[3:5], layer, each) for each in [*filter(None, features)] or [""]
            )
        if not line.strip() or line[0] == "#":
            continue
        row, cells, width = _ROW.match(line), line.split("\t")[2:], len(sheet.columns) + 1
        if not row or len(cells) < width or any(cells[width:]) or not all(cells[:width]):
            cause = f"{quoted(line)} is not a token with its offsets and {width - 1} annotations"
            raise InputError(cause, _REMEDY, line=number)
        first, last = int(row[3]), int(row[4])
        if row[2]:  # part of the token above, in UTF-16's units
            if not token_start <= first <= last <= last_end:
                raise InputError("this part lies outside its token", _REMEDY, line=number)
            units = token.encode("utf-16-le")
            heads = (units[: 2 * (at - token_start)] for at in (first, last))
            start, end = (size - len(token) + len(e.decode("utf-16-le", "ignore")) for e in heads)
        else:
            token, gap = _unescape(cells[0]), " " * bool(parts and first != last_end)
            parts += gap, token
            start, end = size + len(gap), size + len(gap) + len(token)
            if row[1] != sentence:
                sheet.sentences.append([])
            sheet.sentences[-1].append((start, end))
            sentence, token_start, last_end, size = row[1], first, last, end
        sheet.rows.append(_Row(start, end, cells[1:width], number))
    sheet.text = "".join(parts)
    return sheet


def _layer(sheet: _Sheet, at: int) -> Layer:
    """Of the layers that come with the tool, only one holds entities."""
    _, path, feature = sheet.columns[at]
    short = path.rpartition(".")[2]
    types = frozenset(name.label for name in _entities(sheet.rows, at))
    is_usual = (short, feature) == ("NamedEntity", "value")
    is_own = ".dkpro." not in path and not re.match(r"ROLE_|identifier$|.*\.", feature)
    is_filled = bool(types - {UNTYPED}) or not feature or not types
    claim = Claim.ENTITIES if is_usual else claim_of(short)
    return Layer(
        f"{short}.{feature}" if feature else short,
        (at,),
        Evidence.CONTENT if is_usual or (is_own and is_filled) else Evidence.NONE,
        claim,
        (f"{short}.{feature}".casefold(), short.casefold(), feature.casefold()),
        types=types,
        is_empty=not types,
        sample=at,
    )


def _entities(rows: Sequence[_Row], column: int) -> list[CharSpan]:
    """The tokens of one entity share a number in brackets."""
    found: dict[object, CharSpan] = {}
    for row in rows:
        for value in _STACKED.findall(row.cells[column]) if row.cells[column] != "_" else ():
            numbered = _NUMBERED.fullmatch(value)
            value, key = numbered.groups() if numbered else (value, (row.line, value))
            start, end, _ = found.get(key, row[:3])
            label = UNTYPED if value == "*" else _unescape(value)
            found[key] = CharSpan(min(start, row.start), max(end, row.end), label)
    return list(found.values())


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda m: {"t": "\t", "n": "\n", "r": "\r"}.get(m[1], m[1]), text)


WEBANNO = Format(_read, has_layers=True, encoding="utf-8")
