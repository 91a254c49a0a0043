"""Cutting a line into cells, and changing one cell in place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nermend.formats.tags import parse_tag

BLANKS = " \t\r\n"

_FORMULA = re.compile(r"'*+(?![+\-][0-9.,]++\Z)(?:=.|[+\-@]\W*+\w)", re.DOTALL)
"""What a spreadsheet would compute: not a number, nor a dash or other punctuation."""


@dataclass(frozen=True, slots=True)
class Spaced:
    """Cells parted by tabs if the line has one, else by spaces. Quotation marks are text."""

    is_pasted: bool = False
    """Whether tabs only join files that were parted by spaces, so that both part cells."""
    type_from: int | None = None
    """The last column, if the types of its tags may hold spaces."""

    def split(self, line: str) -> list[str]:
        line = (line.replace("\t", " ") if self.is_pasted else line).strip(BLANKS)
        if (is_spaced := "\t" not in line) or " " not in line:
            cells = line.split(" " if is_spaced else "\t")
            cells = [cell for cell in cells if cell] if "" in cells else cells
            if self.type_from and is_spaced and is_spaced_tag(tail := cells[self.type_from :]):
                cells[self.type_from :] = [" ".join(tail)]
            return cells
        cells = [cell for part in line.split("\t") if (cell := part.strip(" "))]
        if " " in cells[-1] and all(map(parse_tag, tags := cells[-1].split())):
            cells[-1:] = tags  # a prediction pasted after a tab-separated gold tag
        return cells

    def fitted(self, line: str, cells: list[str], width: int) -> list[str]:
        """A row that came out short, with its empty cells and any token of white space."""
        parts = line.rstrip("\r\n").split("\t")
        if len(parts) == width:
            return [part.strip(" ") or part for part in parts]
        if len(cells) == width - 1 and line[0] in " \t":
            return [" " if line[0] == " " else "", *cells]
        return cells

    def replaced(self, line: str, cells: Sequence[str], index: int, text: str) -> str:
        at = len(line)
        for cell in reversed(cells[index:]):
            at = line.rfind(cell, 0, at)
        return line[:at] + text + line[at + len(cells[index]) :]


class Delimited:
    """Cells parted by one separator. A quotation mark that opens no whole cell is text.

    The csv module can neither say where a cell lies in its line nor read such a mark.
    """

    def __init__(self, separator: str, *, has_quotes: bool = True) -> None:
        self.separator, self.has_quotes = separator, has_quotes
        end = re.escape(separator)
        inside = r'(?:[^"\t]|"")*+' if separator == "\t" else r'(?:[^"]|"")*+'
        quoted = rf' *+"({inside})" *+(?={end}|\Z)' if has_quotes else "(?!)()"
        self._cell = re.compile(rf"{quoted}|(?:(?!{end}).)*+", re.DOTALL)
        self._open = re.compile(rf'(?:\A|{end})"{inside}\Z')

    def split(self, line: str) -> list[str]:
        """A line with nothing in any cell has none."""
        line = line.rstrip("\r\n")
        if '"' in line:
            cells = [
                _trimmed(match[0]) if match[1] is None else match[1].replace('""', '"')
                for match in self._cells(line)
            ]
        else:
            cells = line.split(self.separator)
            cells = list(map(_trimmed, cells)) if " " in line else cells
        if "'" in line and self.has_quotes:
            cells = list(map(unguard, cells))
        return cells if "".join(cells).strip(BLANKS) else []

    def is_open(self, line: str) -> bool:
        """Whether it ends inside quotation marks, so that the row goes on in the next line."""
        return self.has_quotes and self.separator != "\t" and bool(self._open.search(line))

    def fitted(self, line: str, cells: list[str], width: int) -> list[str]:
        """A row that came out long, less the empty cells that spreadsheets add."""
        if not any(cells[width:]):
            return cells[:width]
        if len(cells) == width + 1 and line.startswith(self.separator * 2):
            return [self.separator, *cells[2:]]
        return cells

    def replaced(self, line: str, cells: Sequence[str], index: int, text: str) -> str:
        body = line.rstrip("\r\n")
        extra = len(cells) > 1 and cells[0] == self.separator and body.startswith(cells[0] * 2)
        match = list(self._cells(body))[index + extra]
        if match[1] is not None:
            start, end, text = *match.span(1), text.replace('"', '""')
        else:
            start = match.start() + max(0, match[0].find(cells[index]))
            end, text = start + len(cells[index]), self.written(text)
        return line[:start] + text + line[end:]

    def written(self, text: str) -> str:
        """A cell that reads back as ``text``, and that no spreadsheet runs as a formula."""
        if not self.has_quotes:
            return text
        text = "'" * bool(_FORMULA.match(text)) + text
        is_plain = text == text.strip() and not any(c in text for c in f'"\r\n{self.separator}')
        return text if is_plain else '"' + text.replace('"', '""') + '"'

    def _cells(self, line: str) -> Iterator[re.Match[str]]:
        at = 0
        while at <= len(line) and (match := self._cell.match(line, at)):
            yield match
            at = match.end() + len(self.separator)


def is_spaced_tag(cells: Sequence[str]) -> bool:
    """Whether these could be the words of one tag, such as ``B-Company Name``."""
    if len(cells) < 2 or cells[0][1:2] != "-" or not parse_tag(cells[0]):
        return False
    return all(each[0].isalpha() or each in "&/" for each in cells[1:]) and not any(
        map(parse_tag, cells[1:])
    )


def unguard(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from computing it."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _trimmed(cell: str) -> str:
    return cell.strip(" ") or cell


Cutter = Spaced | Delimited
