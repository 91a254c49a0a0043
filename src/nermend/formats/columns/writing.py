"""Writing rows: new files, and old ones with other tags and nothing else changed."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, pairwise, zip_longest
from pathlib import Path

from nermend.core import Document, InputError, Sentence
from nermend.core.errors import quoted
from nermend.formats.columns.cells import Cutter, Delimited, Spaced
from nermend.formats.columns.conllu import HEADINGS, TAG_KEY, join_tags, tag_in, with_tag
from nermend.formats.columns.reading import COMMENTS, NEW_DOCUMENT, Group
from nermend.formats.columns.shape import MARKER, are_tags
from nermend.formats.layers import is_syntax, types_in
from nermend.formats.records import Record
from nermend.formats.source import Target
from nermend.formats.tags import Spelling

_CELL = r"[^ \t\r\n\0](?:[^\t\r\n\0]*[^ \t\r\n\0])?| *"
_FITS_A_CELL = re.compile(_CELL)
_FITS_A_COLUMN = re.compile(rf"(?!{MARKER}\Z|# [^=]+ = |\ufeff.)(?:{_CELL})", re.DOTALL)
_FITS_A_TABLE = re.compile(rf"(?!{MARKER}\Z)[^\0]*")
_FITS_TABS = re.compile(rf"(?!{MARKER}\Z)[^\t\r\n\0]*")
_KEY = re.compile(r"[^\s=](?:[^\t\r\n=]*[^\s=])?")
_ELSE = "Write a .jsonl file"


def as_columns(documents: Iterable[Document]) -> str:
    """A column file with a marker before each document."""
    records = (Record(each.sentences, markers=1) for each in documents)
    return "".join(write_columns(records, Target(Path(), Spelling(), has_documents=True)))


def write_columns(records: Iterable[Record], target: Target) -> Iterator[str]:
    is_first = True
    for record, names in _sentences(records):
        if is_first and record.sentences and any(map(_is_layer, record.columns.values())):
            yield "\t".join(["token", *names, "tag"]) + "\n"  # or its place would give it a role
        is_first = is_first and not record.sentences
        yield (MARKER + "\t_" * len(names) + "\tO\n\n") * record.markers + _comments(record)
        for sentence in record.sentences:
            others = (_cells(record, name, "_", _FITS_A_CELL) for name in names)
            tokens = _check_cells(sentence.verbatim, _FITS_A_COLUMN, sentence)
            yield _lines("\t", tokens, *others, _tags(sentence, target)) + "\n"


def write_conllu(records: Iterable[Record], target: Target) -> Iterator[str]:
    """Columns that CoNLL-U has no name for go after its own, as in CoNLL-U Plus."""
    is_first = True
    for record, names in _sentences(records):
        more = [name for name in names if name not in HEADINGS]
        if is_first and more:
            added = (re.sub(r"\s+", "_", name) for name in more)
            yield f"# global.columns = {' '.join([*HEADINGS, *added])}\n"
        is_first = False
        yield "# newdoc\n" * bool(record.markers and NEW_DOCUMENT not in record.fields)
        yield _comments(record)
        for sentence in record.sentences:
            cells = {n: _cells(record, n, "_", _FITS_A_CELL) for n in (*HEADINGS[2:], *more)}
            if record.passage and "MISC" not in names:
                touching = [a[1] == b[0] for a, b in pairwise(record.passage.offsets)]
                cells["MISC"] = ["SpaceAfter=No" if each else "_" for each in (*touching, False)]
            tags = _check_cells(_tags(sentence, target), re.compile(r"[^|]*"), sentence)
            cells["MISC"] = [
                with_tag(c, TAG_KEY, t) for c, t in zip(cells["MISC"], tags, strict=True)
            ]
            ids = [str(at + 1) for at in range(len(tags))]
            tokens = _check_cells(sentence.verbatim, _FITS_A_COLUMN, sentence)
            yield _lines("\t", ids, tokens, *cells.values()) + "\n"


def write_table(records: Iterable[Record], target: Target, separator: str) -> Iterator[str]:
    cutter, fits = Delimited(separator), _FITS_TABS if separator == "\t" else _FITS_A_TABLE
    document = number = 0
    for record, names in _sentences(records):
        document += bool(record.markers) or not document
        for sentence in record.sentences:
            if document > 1 and not target.has_documents:
                cause = "the first document marker comes too late to be given a column"
                raise InputError(cause, "Add --drop documents", line=sentence.line)
            ids = {"document": document} if target.has_documents else {}
            ids["sentence"] = (number := number + 1)
            if number == 1:
                yield separator.join(map(cutter.written, [*ids, "token", *names, "tag"])) + "\n"
            texts = (
                _check_cells(sentence.verbatim, fits, sentence),
                *(_cells(record, name, "", fits) for name in names),
                _tags(sentence, target),
            )
            start = separator.join(map(str, ids.values()))
            cells = (list(map(cutter.written, column)) for column in texts)
            yield _lines(separator, [start] * len(sentence.tokens), *cells)


def _sentences(records: Iterable[Record]) -> Iterator[tuple[Record, list[str]]]:
    """A record for each sentence, with the names of the columns that the whole file has."""
    names = None
    for record in (each for whole in records for each in whole.by_sentence()):
        if names is None and record.sentences:
            names = list(record.columns)
        for name in record.columns.keys() - (names or ()):
            cause = f"the first sentence lacks {quoted(name)}, so the file has no column for it"
            raise InputError(cause, "Add --drop columns", line=record.sentences[0].line)
        yield record, names or list(record.columns)


def _is_layer(values: Sequence[object]) -> bool:
    cells = list(map(str, values))
    return are_tags(cells) and not is_syntax(types_in(cells), cells)


def _lines(separator: str, *columns: Sequence[str]) -> str:
    return "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"


def _tags(sentence: Sentence, target: Target) -> list[str]:
    return list(map(str, target.spelling.tags(sentence.spans, len(sentence.tokens))))


def _cells(record: Record, name: str, blank: str, fits: re.Pattern[str]) -> Sequence[str]:
    (sentence,) = record.sentences
    values = record.columns.get(name) or [blank] * len(sentence.tokens)
    return _check_cells([_text(value) or blank for value in values], fits, sentence)


def _check_cells(cells: Sequence[str], fits: re.Pattern[str], sentence: Sentence) -> Sequence[str]:
    for cell in filterfalse(fits.fullmatch, cells):
        cause = f"a cell of this format cannot hold {quoted(cell)}"
        raise InputError(cause, _ELSE, line=sentence.line_of(cells.index(cell)))
    return cells


def _comments(record: Record) -> str:
    lines = []
    for key, value in record.fields.items():
        if key == COMMENTS and _are_comments(value):
            lines += value
        elif _KEY.fullmatch(key):
            is_line = isinstance(value, str) and not re.search(r"[\r\n\0]", value)
            lines.append(f"# {key} = {value if is_line else json.dumps(value)}")
        else:
            cause = f"a comment cannot hold the field {quoted(key)}"
            raise InputError(cause, f"{_ELSE}, or add --drop fields", line=record.line)
    return "".join(f"{line}\n" for line in lines)


def _are_comments(value: object) -> bool:
    lines = value if isinstance(value, list) else [None]
    return all(isinstance(line, str) and re.fullmatch(r"#[^\r\n\0]*", line) for line in lines)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def edit_rows(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        is_new = record.is_edited and record.sentences
        yield "".join(_retag(record, target) if is_new else record.raw.lines)


def suits(record: Record, ending: str) -> bool:
    """False for rows that are not laid out as a file with this ending promises."""
    if not isinstance(group := record.raw, Group):
        return True
    if ending == ".tsv":
        return all("\t" in group.lines[place] for place in group.places)
    return ending != ".conll" or group.shape.is_plain


def _retag(record: Record, target: Target) -> list[str]:
    group: Group = record.raw
    shape, lines = group.shape, list(group.lines)
    if target.is_sparing:
        old = [_old_tags(group, *each) for each in zip_longest(shape.tags, shape.tag_keys)]
        columns = target.spelling.amended(old, record.names, group.line)
    else:
        size = len(group.rows), len(shape.tags)
        columns = target.spelling.columns(record.names, *size, group.line)
    rows = {place: list(cells) for place, cells in zip(group.places, group.rows, strict=True)}
    rows |= {each.place: list(each.cells) for each in group.multiwords}
    for column, key, tags in zip_longest(shape.tags, shape.tag_keys, columns):
        for place, tag in _changes(group, column, key, list(map(str, tags))):
            if " " in (tag or "") and _spaces_part(shape.cutter, lines[place], column):
                cause = f"the tag {quoted(str(tag))} holds a space, and spaces part these columns"
                raise InputError(cause, "Rename the type with --map", line=group.line)
            cell = with_tag(rows[place][column], key, tag)
            lines[place] = shape.cutter.replaced(lines[place], rows[place], column, cell)
            rows[place][column] = cell
    return lines


def _changes(
    group: Group, column: int, key: str | None, new: Sequence[str]
) -> Iterator[tuple[int, str | None]]:
    """The place of each line that changes, and its tag."""
    old = _old_tags(group, column, key)
    for words, place, cells in group.multiwords:
        if tag_in(cells[column], key) and old[words] != new[words]:
            yield place, (whole := join_tags(new[words]))
            if not any(tag_in(row[column], key) for row in group.rows[words]):
                old[words] = new[words] if whole else [""] * len(new[words])
    yield from (
        (at, tag) for at, was, tag in zip(group.places, old, new, strict=True) if tag != was
    )


def _old_tags(group: Group, column: int, key: str | None) -> list[str]:
    return group.tags(column, key) if group.shape.is_conllu else [row[column] for row in group.rows]


def _spaces_part(cutter: Cutter, line: str, column: int) -> bool:
    if not isinstance(cutter, Spaced) or cutter.type_from == column:
        return False
    return cutter.is_pasted or "\t" not in line
