"""Which column holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.rows.cells import Cutter, Spaced
from nermend.formats.rows.sample import SENTENCE_HEADING, WORD_HEADING, Sample, are_tags, most
from nermend.formats.source import Source

DOCUMENT_HEADING = re.compile(r"(?i)doc(ument)?[ _.-]*(#|id|idx|index|no\.?|nr|num|number)?")
_SENTENCE_NUMBER = re.compile(r"(?i)(?:sent[a-z]*[\W_]*)?([0-9]{1,15})(?:\.0)?")


@dataclass(frozen=True, slots=True)
class Shape:
    """Columns count from 0."""

    cutter: Cutter
    width: int
    token: int | None
    """None in a file of tags alone."""
    tags: tuple[int, ...]
    """Any after the first hold nested names."""
    others: dict[str, int]
    """The columns that are carried along, by name."""
    headings: Sequence[str] = ()
    preamble: int = 0
    sentence: int | None = None
    document: int | None = None
    is_conllu: bool = False
    tag_keys: tuple[str | None, ...] = ()
    """In CoNLL-U, for each of ``tags``: its key, if it is one of several ``key=value``."""

    @property
    def kind(self) -> str:
        """The name of its format."""
        if self.is_conllu or isinstance(self.cutter, Spaced):
            return "conllu" if self.is_conllu else "columns"
        return "tsv" if self.cutter.separator == "\t" else "csv"

    @property
    def is_plain(self) -> bool:
        """Whether each line has its token first and its tag last."""
        is_spaced = isinstance(self.cutter, Spaced) and self.sentence is None
        return is_spaced and self.token == 0 and self.tags == (self.width - 1,)


def shape_of(sample: Sample, token: int, tags: tuple[int, ...]) -> Shape:
    sentence = headed(sample, SENTENCE_HEADING, but=(token, *tags))
    document = headed(sample, DOCUMENT_HEADING, but=(token, *tags))
    leading = [at for at in range(token) if sample.columns and at not in (document, *tags)]
    if sentence is None:
        sentence = next((at for at in leading if _numbers_sentences(sample.columns[at])), None)
    counters = [at for at in leading if _counts_rows(sample.columns[at])]
    used = {token, sentence, document, *tags, *counters}
    others: dict[str, int] = {}
    for at in sorted(set(range(sample.width)) - used):
        heading = sample.headings[at] if sample.headings else ""
        others[heading if heading and heading not in others else f"column {at + 1}"] = at
    header = sample.headings, sample.preamble
    return Shape(sample.cutter, sample.width, token, tags, others, *header, sentence, document)


def token_column(sample: Sample, source: Source) -> int:
    if given := source.reading.get("token_column"):
        return token_column_named(sample, str(given))
    for name in ("tokens?|words?", WORD_HEADING.pattern.removeprefix("(?i)")):
        if (at := headed(sample, re.compile(name, re.IGNORECASE))) is not None:
            return at
    for at, cells in enumerate(sample.columns):
        is_number = sample.width - at > 2 and (_counts_rows(cells) or _numbers_sentences(cells))
        is_only_tags = at == 0 and len(cells) > 1 and are_tags(cells)
        is_only_tags = is_only_tags and not any(map(are_tags, sample.columns[1:]))
        is_heading = at == headed(sample, SENTENCE_HEADING)
        if not (is_number or is_only_tags or is_heading):
            return at
    return 0


def token_column_named(sample: Sample, name: str) -> int:
    """The column with this heading, or this number from 1."""
    headings = [heading.casefold() for heading in sample.headings]
    if (name := name.strip()).casefold() in headings:
        return headings.index(name.casefold())
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= sample.width:
        return int(name) - 1
    choices = f", or one of {', '.join(sample.headings)}" if headings else ""
    remedy = f"Give --token-column a number from 1 to {sample.width}{choices}"
    raise InputError(f"there is no column {quoted(name)}", remedy, line=sample.first_line)


def headed(sample: Sample, heading: re.Pattern[str], but: Iterable[int] = ()) -> int | None:
    """The first column with such a heading."""
    found = (at for at, name in enumerate(sample.headings) if heading.fullmatch(name))
    return next((at for at in found if at not in but), None)


def sentence_number(cell: str) -> int | None:
    match = _SENTENCE_NUMBER.fullmatch(cell)
    return int(match[1]) if match else None


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether it counts the tokens of each sentence, or of the file."""
    if not all(cell.isdecimal() and len(cell) < 16 for cell in cells):
        return False
    steps = [int(b) - int(a) for a, b in pairwise(cells) if b != cells[0]]
    return cells[0] in ("0", "1") and set(steps) == {1} and most(a != b for a, b in pairwise(cells))


def _numbers_sentences(cells: Sequence[str]) -> bool:
    """Whether it has a number that repeats, or is left blank, until the next sentence."""
    if not cells[0] or any(sentence_number(cell) is None for cell in cells if cell):
        return False
    return len(cells) > 1 and 3 * sum(b in (a, "") for a, b in pairwise(cells)) >= len(cells)
