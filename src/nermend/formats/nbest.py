"""N-best files: JSON Lines, a sentence to a line, with its text, names and candidates."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise, starmap
from pathlib import Path
from typing import Annotated, Any

import msgspec

from nermend.core import Candidate, Document, InputError, Sentence, Span, sentences_of
from nermend.core.errors import quoted
from nermend.core.text import MAX_CANDIDATES
from nermend.formats.blocks import Block, TokenFile
from nermend.formats.files import BOM, LINE
from nermend.formats.passages import Passage
from nermend.formats.schemes import Scheme, is_label, spelt, to_tags

VERSION = 1
_SLACK = 1e-6
"""How far rounding may lift a log-probability."""

_Position = Annotated[int, msgspec.Meta(ge=0)]


class _Version(msgspec.Struct):
    format_version: int | None = None


class _Entity(msgspec.Struct):
    label: str
    token_start: _Position
    token_end: _Position


class _Candidate(msgspec.Struct):
    score: float
    entities: list[tuple[_Position, _Position, str]]


class _Record(msgspec.Struct):
    tokens: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    entities: list[_Entity]
    document: int | str | None = None
    text: str | None = None
    start: _Position = 0
    offsets: tuple[tuple[_Position, _Position], ...] = ()
    candidates: Annotated[list[_Candidate], msgspec.Meta(max_length=MAX_CANDIDATES)] = []


def read_nbest(path: Path, text: str) -> TokenFile:
    """Its names become a column of BIO tags."""
    blocks: list[Block] = []
    document = None
    for number, line in enumerate(LINE.findall(text), start=1):
        if not (line := line.removeprefix(BOM).strip()):
            continue
        try:
            _check_version(msgspec.json.decode(line, type=_Version).format_version, path, number)
            record = msgspec.json.decode(line, type=_Record)
            names = [(e.token_start, e.token_end, e.label) for e in record.entities]
            length = len(record.tokens)
            candidates = tuple(
                Candidate(_checked(each.entities, length), each.score) for each in record.candidates
            )
            if any(b.score > a.score + _SLACK for a, b in pairwise(candidates)):
                raise ValueError("its candidates are not in order of score, highest first")
            tags = to_tags(_checked(names, length), length, Scheme.BIO)
            columns = record.tokens, tuple(map(spelt, tags))
            opens = record.document != document
            blocks.append(Block(number, columns, opens, _passage(record), candidates))
        except InputError:
            raise
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InputError(
                f"this line is not a sentence of an N-best file ({error})",
                "Mend the line, or write the file again with nermend tag",
                path,
                number,
            ) from error
        document = record.document
    if not blocks:
        raise InputError("the file is empty: it has no tokens", "Check the path", path)
    return TokenFile(path, text, tuple(blocks), ())


def as_nbest(file: TokenFile, documents: Iterable[Document]) -> str:
    """A new N-best file, for a tagging of the sentences in ``file``."""
    return "".join(map(_line, _records(file, documents)))


def with_entities(file: TokenFile, old: Iterable[Document], new: Iterable[Document]) -> str:
    """An N-best file's text with other names. Its candidates and any further keys stay."""
    lines = LINE.findall(file.text)
    for block, was, now in zip(file.blocks, sentences_of(old), sentences_of(new), strict=True):
        if was.spans != now.spans:
            line = lines[block.line - 1]
            body = line.removeprefix(BOM).strip()
            record = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
            record["entities"] = msgspec.Raw(msgspec.json.encode(_entities(now, block)))
            lines[block.line - 1] = line.replace(body, _line(record)[:-1])
    return "".join(lines)


def _check_version(version: int | None, path: Path, line: int) -> None:
    if version is None:
        raise InputError(
            "this is not an N-best file: the line has no format_version",
            "Give a file from nermend tag, or a column file with a token and its tag on each line",
            path,
            line,
        )
    if version != VERSION:
        cause = f"the file has format version {version}, and this release reads version {VERSION}"
        raise InputError(cause, "Upgrade nermend", path, line)


def _checked(names: list[tuple[int, int, str]], length: int) -> tuple[Span, ...]:
    names.sort()
    reached = 0
    for start, end, _ in names:
        if start < reached or end > length:
            where = "overlaps another" if start < reached else "ends past the last token"
            raise ValueError(f"the name from token {start} to {end} {where}")
        reached = end
    return tuple(starmap(_span, names))


@lru_cache(maxsize=2**16)  # candidates share most of their names
def _span(start: int, end: int, label: str) -> Span:
    if not is_label(label):
        raise ValueError(f"{quoted(label)} cannot be a type")
    return Span(start, end, label)


def _passage(record: _Record) -> Passage:
    if record.text is None or not record.offsets:
        return Passage.of_tokens(record.tokens)
    if len(record.offsets) != len(record.tokens):
        raise ValueError(f"it has {len(record.tokens)} tokens and {len(record.offsets)} offsets")
    points = record.start, *chain(*record.offsets), record.start + len(record.text)
    if any(a > b for a, b in pairwise(points)):
        raise ValueError("its offsets are not in order within its text, which begins at start")
    return Passage(record.text, record.start, record.offsets)


def _records(file: TokenFile, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
    is_marked, number = any(block.after_marker for block in file.blocks), -1
    for block, sentence in zip(file.blocks, sentences_of(documents), strict=True):
        number += block.after_marker or number < 0
        passage = block.passage or Passage.of_tokens(block.tokens)
        margin = sentence.margin
        yield {
            "format_version": VERSION,
            "document": number if is_marked else None,
            "start": passage.start,
            "text": passage.text,
            "entities": _entities(sentence, block),
            "tokens": sentence.tokens,
            "offsets": passage.offsets,
            "margin": None if margin is None else round(margin, 6),
            "candidates": [
                {"score": round(score, 6), "entities": [(s.start, s.end, s.label) for s in spans]}
                for spans, score in sentence.candidates
            ],
        }


def _entities(sentence: Sentence, block: Block) -> list[dict[str, Any]]:
    passage = block.passage or Passage.of_tokens(block.tokens)
    return [
        {
            "label": span.label,
            "text": passage.between(start, end),
            "start": start,
            "end": end,
            "token_start": span.start,
            "token_end": span.end,
        }
        for span in sentence.spans
        for start, end in [(passage.offsets[span.start][0], passage.offsets[span.end - 1][1])]
    ]


def _line(record: object) -> str:
    # Some readers of lines, such as str.splitlines, break at these three.
    text = msgspec.json.encode(record).decode()
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text + "\n"
