"""A file's sentences, before their tags are interpreted."""

from dataclasses import dataclass
from pathlib import Path

from nermend.core import Candidate
from nermend.formats.passages import Passage


@dataclass(frozen=True, slots=True)
class Block:
    """One sentence's columns: its tokens, then any others."""

    line: int
    columns: tuple[tuple[str, ...], ...]
    after_marker: bool
    passage: Passage | None = None
    """None in a column file, whose rows stand on consecutive lines."""
    candidates: tuple[Candidate, ...] = ()

    @property
    def tokens(self) -> tuple[str, ...]:
        return self.columns[0]

    def line_of(self, position: int) -> int:
        return self.line if self.passage else self.line + position


@dataclass(frozen=True, slots=True)
class TokenFile:
    path: Path
    text: str
    blocks: tuple[Block, ...]
    marker_lines: tuple[int, ...]

    @property
    def width(self) -> int:
        return len(self.blocks[0].columns)

    @property
    def has_rows(self) -> bool:
        """Whether it is a column file."""
        return self.blocks[0].passage is None
