"""What a reviewer decided about each suspect, in audit's table or in the report's download.

Predictions may cut a gold's tokens and sentences anew, so a decision is placed by the gold's
``visible_characters``, which are the same however it is cut.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2s
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec

from nermend.core import Document, InputError, Sentence, Span, sentences_of
from nermend.core.display import join_tokens, printable
from nermend.core.errors import listed, quoted
from nermend.core.outputs import StrPath
from nermend.formats.files import BOM, LINE, MAX_LINE, File, require_supported
from nermend.formats.json_syntax import stream_values
from nermend.formats.records import CharSpan
from nermend.inputs.alignment import visible_characters

FORMAT, VERSION = "nermend decisions", 1

_NEEDED = "decision", "fingerprint", "sentence", "start", "end", "gold", "suggested"
_GIVE = "Give the table from audit -o, with all its columns, or the report's download"
_RESTORE = "Copy the cell again from audit's table"
_SPELL = "Write a type, O for no entity, or words and their type, as in [Port Said]LOC"
_TITLE_ROWS = 10
_PLACE = re.compile(r"p([0-9]{1,15})-([1-9a-f][0-9a-f]*)")
_TYPE_AND_TOKENS = r"\s*([^\[\]]+?)(?:\s*@([0-9]{1,9})-([0-9]{1,9}))?[\s,;]*"
_ENTITY = re.compile(rf"\[(.+?)\]{_TYPE_AND_TOKENS}(?=\[|\Z)", re.DOTALL)
_ONE_ENTITY = re.compile(rf"\[(.+)\]{_TYPE_AND_TOKENS}", re.DOTALL)


class Decision(NamedTuple):
    """Its positions count the characters of the whole gold."""

    is_accepted: bool
    start: int
    end: int
    was: frozenset[CharSpan]
    entities: frozenset[CharSpan]
    path: Path
    where: int | str
    """Its line or, in the report's download, words for it."""

    def error(self, cause: str, remedy: str) -> InputError:
        return _error(cause, remedy, self.path, self.where)


def fingerprint(sentence: Sentence) -> str:
    """Tells one sentence's tokens from another's. It starts with a letter, for spreadsheets."""
    return _Tokens.of(sentence).fingerprint


def sentence_places(gold: Iterable[Document]) -> list[str]:
    """Where each sentence and its tokens lie in the whole gold, however that is cut.

    Each is the count of non-space characters before the sentence, and then a number whose bits are
    a 1 for each token and a 0 for each of that token's characters.
    """
    found, offset = [], 0
    for sentence in sentences_of(gold):
        bits = "".join("1" + "0" * len(visible_characters(token)) for token in sentence.tokens)
        found.append(f"p{offset}-{int(bits or '0', 2):x}")
        offset += bits.count("0")
    return found


def disambiguate_cell(
    cell: str, sentence: Sentence, start: int, end: int, spans: Sequence[Span]
) -> str:
    """``cell`` if it reads back as these entities, and otherwise them with their positions."""
    tokens = _Tokens.of(sentence)
    with suppress(InputError):
        wanted = {tokens.stretch(span.start, span.end, span.label) for span in spans}
        if tokens.entities(printable(cell), start, end) == wanted:
            return cell

    def spelt(span: Span) -> str:
        text = join_tokens(sentence.verbatim[span.start : span.end])
        is_plain = text.isprintable() and not re.search(r"[\[\]]", text) and 0 < len(text) < 100
        return f"[{text if is_plain else '…'}]{span.label}@{span.start}-{span.end}"

    return " ".join(map(spelt, spans)) or cell


def as_typed(word: str) -> str:
    """Without what a keyboard may add: capitals, full-width letters and a full stop."""
    return normalize("NFKC", word).casefold().removesuffix(".") or word


def read_decisions(path: StrPath, text: str, starts: Sequence[Sequence[int]]) -> list[Decision]:
    """The rows that have a decision, each checked against the gold's visible characters.

    ``starts`` has, for each of the gold's own sentences, where each token starts and the last ends.
    """
    require_supported(path, "Save it as CSV")
    file, found = File(path), []
    for where, row in _read_rows(file):
        try:
            if word := _parse_word(row.get("decision")):
                found.append(_parse_decision(row, word == "accept", text, starts, file.path, where))
        except InputError as error:
            raise _error(error.cause, error.remedy, file.path, where) from error
    return found


class _Tokens(NamedTuple):
    """A sentence as its reviewer saw it."""

    text: str
    edges: Sequence[int]
    """Where each token starts in ``text``, and where the last ends."""

    @classmethod
    def of(cls, sentence: Sentence) -> "_Tokens":
        words = list(map(visible_characters, sentence.tokens))
        return cls("".join(words), list(accumulate(map(len, words), initial=0)))

    @property
    def fingerprint(self) -> str:
        words = "\0".join(self.text[start:end] for start, end in pairwise(self.edges))
        return "s" + blake2s(words.encode(errors="surrogatepass"), digest_size=5).hexdigest()

    def stretch(self, start: int, end: int, label: str = "") -> CharSpan:
        if not 0 <= start < end < len(self.edges):
            cause = f"its sentence of {len(self.edges) - 1} tokens has none from {start} to {end}"
            raise InputError(cause, "Count them from 0, and leave out the end")
        return CharSpan(self.edges[start], self.edges[end], label)

    def entities(self, cell: str, start: int, end: int) -> frozenset[CharSpan]:
        """What a cell spells, in a row about the tokens from ``start`` to ``end``."""
        cell = re.sub(r"\A'(?=\s*[=+\-@])", "", cell).strip()
        if cell in ("O", "no name"):
            return frozenset()
        if cell and cell[0] != "[":
            return frozenset([self.stretch(start, end, cell)])
        row, parts = self.stretch(start, end), list(_ENTITY.finditer(cell))
        if parts[1:] and not parts[0][3] and (whole := _ONE_ENTITY.fullmatch(cell)):
            with suppress(InputError):  # the brackets may be the text's own
                return frozenset([self._entity(whole, row)])
        if not parts or "".join(part[0] for part in parts) != cell:
            raise InputError(f"{quoted(cell)} spells no entities", _SPELL)
        return frozenset(self._entity(part, row) for part in parts)

    def _entity(self, spelt: re.Match[str], row: CharSpan) -> CharSpan:
        """Words in the row's own stretch come before others, and whole tokens before parts."""
        words, label = visible_characters(spelt[1]), spelt[2]
        if spelt[3]:
            entity = self.stretch(int(spelt[3]), int(spelt[4]), label)
            there, ends = self.text[entity.start : entity.end], words.split("…")
            if there == words or (
                ends[1:] and there.startswith(ends[0]) & there.endswith(ends[-1])
            ):
                return entity
            cause = f"the tokens from {spelt[3]} to {spelt[4]} are not {quoted(spelt[1])}"
            raise InputError(cause, "Correct the positions after the @, or leave them out")
        ranked: dict[tuple[bool, bool], list[CharSpan]] = {}
        edges = set(self.edges)
        for match in re.finditer(f"(?={re.escape(words)})", self.text) if words else ():
            start, end = match.start(), match.start() + len(words)
            rank = start < row.end and row.start < end, {start, end} <= edges
            ranked.setdefault(rank, []).append(CharSpan(start, end, label))
        if not ranked:
            cause = f"{quoted(spelt[1])} is not in its sentence"
            raise InputError(cause, "Spell it as the gold does, and save the table as UTF-8")
        first, *others = ranked[rank := max(ranked)]
        if others:
            at = self.edges.index
            ways = (f"[{spelt[1]}]{label}@{at(a)}-{at(b)}" for a, b, _ in (first, *others))
            remedy = f"Write {listed(list(ways), 'or')}" if rank[1] else "Give whole tokens"
            raise InputError(f"{quoted(spelt[1])} stands there more than once", remedy)
        return first


class _Entity(msgspec.Struct):
    start: int
    end: int
    label: str


def _parse_decision(
    row: Mapping[str, Any],
    is_accepted: bool,
    text: str,
    starts: Sequence[Sequence[int]],
    path: Path,
    where: int | str,
) -> Decision:
    offset, tokens = _find_sentence(row, text, starts)
    start, end = _parse_number(row, "start"), _parse_number(row, "end")

    def entities(key: str) -> frozenset[CharSpan]:
        found: Iterable[CharSpan]
        if not is_accepted:
            found = ()
        elif key in _NEEDED:
            found = tokens.entities(str(row.get(key) or ""), start, end)
        else:
            try:
                given = msgspec.convert(row.get(key), list[_Entity], strict=False)
            except msgspec.ValidationError as error:
                raise InputError(f"{key!r} is no list of entities ({error})", _GIVE) from error
            found = (tokens.stretch(each.start, each.end, each.label) for each in given)
        return frozenset(CharSpan(offset + a, offset + b, label) for a, b, label in found)

    was, new = map(entities, ("gold", "suggested") if type(where) is int else ("was", "entities"))
    first, last, _ = tokens.stretch(start, end)
    return Decision(is_accepted, offset + first, offset + last, was, new, path, where)


def _find_sentence(
    row: Mapping[str, Any], text: str, starts: Sequence[Sequence[int]]
) -> tuple[int, _Tokens]:
    """Without a place, the sentence must be one of the gold's own."""
    edges: Sequence[int]
    if place := str(row.get("place") or "").strip().lower():
        if not (parts := _PLACE.fullmatch(place)):
            raise InputError(f"{quoted(place)} is not a place that nermend wrote", _RESTORE)
        lengths = map(len, f"{int(parts[2], 16):b}".split("1")[1:])
        edges = list(accumulate(lengths, initial=int(parts[1])))
    else:
        number = _parse_number(row, "sentence")
        edges = starts[number] if number < len(starts) else [0]
    if not (given := str(row.get("fingerprint") or "").strip().lower()):
        raise InputError("its fingerprint is missing", _RESTORE)
    tokens = _Tokens(text[edges[0] : edges[-1]], [edge - edges[0] for edge in edges])
    if tokens.fingerprint != given:
        cause = "this was decided on another text: the gold does not have its sentence there"
        raise InputError(cause, "Give the gold that was audited, with the same reading options")
    return edges[0], tokens


def _parse_word(cell: object) -> str:
    word = "" if cell is None else str(cell).strip()
    if as_typed(word) not in ("", "accept", "reject"):
        raise InputError(f"{quoted(word)} is no decision", "Write accept or reject, or nothing")
    return as_typed(word)


def _parse_number(row: Mapping[str, Any], key: str) -> int:
    """Spreadsheets and data frames may give it decimals."""
    cell = str(row.get(key, "")).strip()
    if not (found := re.fullmatch(r"([0-9]{1,9})(?:[.,]00?)?", cell)):
        raise InputError(f"its {key} is {quoted(cell)}, which is no position", _RESTORE)
    return int(found[1])


def _read_rows(file: File) -> Iterator[tuple[int | str, Mapping[str, Any]]]:
    """A spreadsheet's old code page does no harm, unless it is in a cell that is used."""
    data = file.data()
    text = data.decode(json.detect_encoding(data), "replace").lstrip(BOM)
    if not re.match(r'\s*+(?:\[\s*+)?(?:\{\s*+"|\]\s*+\Z|\Z)', text):
        yield from _table_rows(text, file.path)
        return
    try:
        found = [value for value in stream_values([text]) if value.body]
    except InputError as error:
        raise InputError(error.cause, _GIVE, file.path, error.line) from error
    if not text.strip():
        raise InputError("the file is empty", _GIVE, file.path)
    for value in found:
        match value.data:
            case {"format": kind, "version": int(version)} if kind == FORMAT and version > VERSION:
                cause = f"this has format version {version}, and this release reads up to {VERSION}"
                raise InputError(cause, "Upgrade nermend", file.path)
            case {"format": kind, "version": 1, "decisions": [*rows]} if kind == FORMAT:
                for number, row in enumerate(rows, start=1):
                    where = f"decision {number}"
                    yield where, _require_keys(row, _NEEDED[:1], file.path, where)
            case {"suspects": [*rows]}:  # what audit --json prints
                for row in rows:
                    yield value.line, _require_keys(row, _NEEDED, file.path, value.line)
            case row:
                yield value.line, _require_keys(row, _NEEDED, file.path, value.line)


def _require_keys(row: Any, keys: Sequence[str], path: Path, where: int | str) -> Any:
    if lacking := [key for key in keys if not isinstance(row, dict) or key not in row]:
        raise _error(f"this lacks {listed(list(map(repr, lacking)))}", _GIVE, path, where)
    return row


def _table_rows(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, str]]]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    lines = LINE.findall(text)

    def headings_in(line: str, separator: str) -> list[str]:
        return [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator))]

    top, separator = max(
        ((at, sign) for at in range(min(_TITLE_ROWS, len(lines))) for sign in ",;\t|"),
        key=lambda way: len(set(headings_in(lines[way[0]], way[1])).intersection(_NEEDED)),
    )
    headings = headings_in(lines[top], separator)
    _require_keys(dict.fromkeys(headings), _NEEDED, path, line := top + 1)
    for twice in (name for name in (*_NEEDED, "place") if headings.count(name) > 1):
        raise InputError(f"two columns are headed {twice!r}", "Rename one of them", path, line)
    reader = csv.reader(islice(lines, top, None), delimiter=separator, strict=True)
    try:
        for cells in reader:
            if [cell.strip().lower() for cell in cells] != headings:
                yield line, dict(zip(headings, cells, strict=False))
            line = top + reader.line_num + 1
    except csv.Error as error:
        cause = f"this row cannot be read ({error})"
        raise InputError(cause, "Save it again from the spreadsheet, as CSV", path, line) from error


def _error(cause: str, remedy: str, path: Path, where: int | str) -> InputError:
    if isinstance(where, int):
        return InputError(cause, remedy, path, where)
    return InputError(f"{where}: {cause}", remedy, path)
