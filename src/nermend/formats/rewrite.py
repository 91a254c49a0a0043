"""Writing taggings: as new files, or into the files that they came from."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from pathlib import Path

from nermend.core import Document, InputError, Sentence, sentences_of
from nermend.core.errors import quoted
from nermend.formats.blocks import TokenFile
from nermend.formats.columns import BLANKS, MARKER
from nermend.formats.files import LINE, encoded
from nermend.formats.nbest import as_nbest, with_entities
from nermend.formats.opening import is_nbest
from nermend.formats.schemes import UNTYPED, Scheme, Tag, chunks, spelt, to_tags
from nermend.formats.tagging import Tagging

_MARKER_LINES = f"{MARKER}\tO\n\n"
_FITS_A_COLUMN = re.compile(rf"(?!{MARKER}$)(?:[^ \t\r\n\0](?:[^\t\r\n\0]*[^ \t\r\n\0])?| )")


def as_columns(documents: Iterable[Document]) -> str:
    """A new column file: tokens, BIO tags and document markers."""
    return "".join(_MARKER_LINES + "".join(map(_rows, each.sentences)) for each in documents)


def new_file(path: Path, file: TokenFile, documents: Iterable[Document], encoding: str) -> bytes:
    """A tagging of ``file``, with its sentences and markers, in the format that ``path`` names."""
    if is_nbest(path):
        return encoded(as_nbest(file, documents), path, "utf-8")
    parts, written = list[str](), 0
    for block, sentence in zip(file.blocks, sentences_of(documents), strict=True):
        for token in filterfalse(_FITS_A_COLUMN.fullmatch, () if file.has_rows else block.tokens):
            cause = f"a column file cannot hold the token {quoted(token)}"
            raise InputError(cause, "Write a .jsonl file", file.path, block.line)
        due = bisect_left(file.marker_lines, block.line)
        parts += _MARKER_LINES * max(due - written, block.after_marker), _rows(sentence)
        written = due
    parts.append(_MARKER_LINES * (len(file.marker_lines) - written))
    return encoded("".join(parts), path, encoding)


def edited_file(path: Path, source: Tagging, documents: Sequence[Document], encoding: str) -> bytes:
    """The source with the names of ``documents`` and, if the formats agree, nothing else new."""
    if not (is_nbest(source.file.path) if is_nbest(path) else source.file.has_rows):
        return new_file(path, source.file, documents, encoding)
    if is_nbest(path):
        return encoded(with_entities(source.file, source.documents, documents), path, "utf-8")
    return encoded(retagged(source, documents), path, encoding)


def _rows(sentence: Sentence) -> str:
    tags = to_tags(sentence.spans, len(sentence.tokens), Scheme.BIO)
    return "".join(map("{}\t{}\n".format, sentence.tokens, map(spelt, tags))) + "\n"


def retagged(source: Tagging, documents: Sequence[Document]) -> str:
    """The source's text with its last column holding the names of ``documents``.

    Nothing else changes, nor does any sentence whose names are the same. The exception is an IO
    file that must now part two names of one type: all of it becomes BIO.
    """
    pairs = list(zip(sentences_of(source.documents), sentences_of(documents), strict=True))
    scheme = source.scheme
    if scheme is Scheme.IO and not all(_fits_io(new) for _, new in pairs):
        scheme = Scheme.BIO
    bare = scheme is Scheme.IO and any(t == tag.label for t, tag in source.spellings.items())
    lines = LINE.findall(source.file.text)
    for block, (old, new) in zip(source.file.blocks, pairs, strict=True):
        if old.spans == new.spans and scheme is source.scheme:
            continue
        tags = to_tags(new.spans, len(new.tokens), scheme)
        for index, (was, tag) in enumerate(
            zip(block.columns[-1], tags, strict=True), start=block.line - 1
        ):
            if source.spellings[was] != tag or scheme is not source.scheme:
                end = len(lines[index].rstrip(BLANKS))
                text = (tag.label or "O") if bare else _spelt(tag, was_untyped=_untyped(source))
                lines[index] = lines[index][: end - len(was)] + text + lines[index][end:]
    return "".join(lines)


def _fits_io(sentence: Sentence) -> bool:
    tags = to_tags(sentence.spans, len(sentence.tokens), Scheme.IO)
    return len(chunks(tags)) == len(sentence.spans)


def _untyped(source: Tagging) -> bool:
    return "B" in source.spellings or "I" in source.spellings


def _spelt(tag: Tag, *, was_untyped: bool) -> str:
    return tag.prefix if was_untyped and tag.label == UNTYPED else spelt(tag)
