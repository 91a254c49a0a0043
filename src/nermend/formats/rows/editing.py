"""Writing rows back with other tags, and nothing else changed."""

from collections.abc import Iterable, Iterator

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.core.text import layered
from nermend.formats.format import Target
from nermend.formats.records import Record
from nermend.formats.rows.cells import Cutter, Spaced
from nermend.formats.rows.conllu import tag_in, with_tag
from nermend.formats.rows.groups import Group


def edit_rows(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        is_new = record.is_edited and record.sentences
        yield "".join(_retagged(record, target) if is_new else record.raw.lines)


def suits(record: Record, ending: str) -> bool:
    """False for rows that are not laid out as a file with this ending promises."""
    if not isinstance(group := record.raw, Group):
        return True
    if ending == ".tsv":
        return all("\t" in group.lines[place] for place in group.places)
    return ending != ".conll" or group.shape.is_plain


def _retagged(record: Record, target: Target) -> list[str]:
    group: Group = record.raw
    shape, lines, rest = group.shape, list(group.lines), record.sentences[0].names
    rows = [list(cells) for cells in group.rows]
    for column in shape.tags:
        spans, rest = layered(rest)
        tags = map(str, target.spelling.tags(spans, len(rows)))
        for place, cells, tag in zip(group.places, rows, tags, strict=True):
            if tag == (tag_in(cells[column], shape.tag_key) if shape.is_conllu else cells[column]):
                continue
            if " " in tag and _spaces_part(shape.cutter, lines[place]):
                cause = f"the tag {quoted(tag)} holds a space, and spaces part this file's columns"
                raise InputError(cause, "Rename the type with --map", line=group.line)
            cell = with_tag(cells[column], shape.tag_key, tag) if shape.tag_key else tag
            lines[place] = shape.cutter.replaced(lines[place], cells, column, cell)
            cells[column] = cell
    if rest:
        cause = "the names here now nest more deeply than the file has columns of tags"
        raise InputError(cause, "Write a .jsonl file", line=group.line)
    return lines


def _spaces_part(cutter: Cutter, line: str) -> bool:
    return isinstance(cutter, Spaced) and (cutter.is_pasted or "\t" not in line)
