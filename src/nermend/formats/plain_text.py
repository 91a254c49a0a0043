"""Plain text, without labels."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from nermend.core import Sentence
from nermend.formats.files import BOM
from nermend.formats.records import Record, TokenisedText, own_text
from nermend.formats.source import Format, Source
from nermend.languages.tokeniser import cut_line, unwrap_lines


def _read_plain_text(source: Source) -> Iterator[Record]:
    lines = source.lines()
    first = next(lines, "").removeprefix(BOM)
    for line, passage in split_sentences(chain([first], lines)):
        tokens = tuple(passage.between(*offsets) for offsets in passage.offsets)
        own = own_text(passage, 0, len(tokens))
        yield Record(
            (Sentence(tokens, line=line, on_one_line=True, **own),), 0, passage, has_tokens=False
        )


def split_sentences(lines: Iterable[str]) -> Iterator[tuple[int, TokenisedText]]:
    """Each sentence, with the line on which it starts. Offsets count from the first line."""
    line, base = 1, 0
    for unit in unwrap_lines(lines):
        text, starts = "".join(unit), [0, *accumulate(map(len, unit))]
        for offsets in cut_line(text):
            start, placed = offsets[0][0], tuple((base + a, base + b) for a, b in offsets)
            passage = TokenisedText(text[start : offsets[-1][1]], base + start, placed)
            yield line + bisect_right(starts, start) - 1, passage
        line, base = line + len(unit), base + len(text)


TEXT = Format(_read_plain_text)
