"""Writing rows back with other tags, and nothing else changed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.format import Target
from nermend.formats.records import Record
from nermend.formats.rows.cells import Cutter, Spaced
from nermend.formats.rows.conllu import join_tags, tag_in, with_tag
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
    shape, lines = group.shape, list(group.lines)
    if target.is_sparing:
        old = [_tags(group, *each) for each in zip_longest(shape.tags, shape.tag_keys)]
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
    old = _tags(group, column, key)
    for words, place, cells in group.multiwords:
        if tag_in(cells[column], key) and old[words] != new[words]:
            yield place, (whole := join_tags(new[words]))
            if not any(tag_in(row[column], key) for row in group.rows[words]):
                old[words] = new[words] if whole else [""] * len(new[words])
    yield from (
        (at, tag) for at, was, tag in zip(group.places, old, new, strict=True) if tag != was
    )


def _tags(group: Group, column: int, key: str | None) -> list[str]:
    return group.tags(column, key) if group.shape.is_conllu else [row[column] for row in group.rows]


def _spaces_part(cutter: Cutter, line: str, column: int) -> bool:
    if not isinstance(cutter, Spaced) or cutter.type_from == column:
        return False
    return cutter.is_pasted or "\t" not in line
