"""Giving a file of tags alone the tokens and sentences of its text."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError, Sentence
from nermend.core.display import quoted_excerpt
from nermend.formats.records import Record
from nermend.formats.rows.groups import Group
from nermend.formats.rows.shape import Shape

_TRIAL = 200
_REMEDY = "Give a tag for each token, with the same sentence breaks or none"


class _Row(NamedTuple):
    lines: list[str]
    """Its own, last, and those that lead up to it."""
    cells: list[str]
    """Empty for the lines that end the file."""
    line: int
    opens: bool
    markers: int


class BareTags:
    """The file may have a tag for each of the text's document markers, or for none."""

    def __init__(
        self,
        groups: Callable[[], Iterator[Group]],
        text: Callable[[], Iterator[Record]],
        text_path: Path,
        shape: Shape,
        has_breaks: bool,
    ) -> None:
        self._groups, self._text, self._path = groups, text, text_path
        self._shape, self._has_breaks = shape, has_breaks

    def sentences(self) -> Iterator[tuple[Group, tuple[str, ...]]]:
        """The rows of each sentence of the text, and its tokens."""
        return self._zipped(cache(self.are_markers_tagged))

    def are_markers_tagged(self) -> bool:
        errors = {}
        for way in (False, True):
            try:
                for _ in islice(self._zipped(way.__bool__), _TRIAL):
                    pass
            except InputError as error:
                errors[way] = error.line or 0
        if len(errors) == 1:
            return False in errors
        if len(set(errors.values())) == 2:
            return errors[True] > errors[False]
        tags = sum(len(group.rows) for group in self._groups())
        return tags > sum(len(record.tokens) for record in self._text())

    def _zipped(self, are_tagged: Callable[[], bool]) -> Iterator[tuple[Group, tuple[str, ...]]]:
        rows = _rows(self._groups())
        row, last, group = next(rows), 0, Group(self._shape)
        for record in self._text():
            # A marker needs no blank line beside it.
            may_run_on = not self._has_breaks or bool(record.markers and are_tagged())
            for _ in range(record.markers if row.cells and not row.markers else 0):
                if row.cells and are_tagged():
                    group.lines += row.lines
                    last, row = row.line, next(rows)
            group.markers += record.markers
            for sentence in record.sentences:
                group.line, group.markers = row.line, group.markers or row.markers
                for at in range(len(sentence.tokens)):
                    if not row.cells or (row.opens != (at == 0) and (at or not may_run_on)):
                        raise self._misfit(row, last, sentence, at)
                    group.lines += row.lines
                    group.places.append(len(group.lines) - 1)
                    group.rows.append(row.cells)
                    last, row = row.line, next(rows)
                yield group, sentence.verbatim
                group, may_run_on = Group(self._shape), not self._has_breaks
        if row.cells:
            cause = f"the file goes on after {self._path} has ended"
            raise InputError(cause, _REMEDY, line=row.line)
        group.lines += row.lines
        yield group, ()

    def _misfit(self, row: _Row, last: int, sentence: Sentence, at: int) -> InputError:
        place, shown = f"{self._path}:{sentence.line_of(at)}", quoted_excerpt(sentence.tokens, at)
        if not row.cells:
            cause = f"the file ends here, but {place} goes on: {shown}"
        elif at:
            cause = f"a sentence starts here, but {place} is in one: {shown}"
        else:
            cause = f"the sentence goes on here, but {place} starts {shown}"
        return InputError(cause, _REMEDY, line=row.line if row.cells else last)


def _rows(groups: Iterable[Group]) -> Iterator[_Row]:
    rest: list[str] = []
    for group in groups:
        start = 0
        for at, (place, cells) in enumerate(zip(group.places, group.rows, strict=True)):
            lines, opens = rest + group.lines[start : place + 1], not (at or group.is_cut)
            yield _Row(lines, cells, group.line + at, opens, 0 if at else group.markers)
            rest, start = [], place + 1
        rest += group.lines[start:]
    yield _Row(rest, [], 0, True, 0)
