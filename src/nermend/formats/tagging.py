"""One column of tags, read as documents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nermend.core import Document, InputError, Sentence, Span
from nermend.core.errors import quoted
from nermend.core.outputs import StrPath
from nermend.core.text import in_runs
from nermend.formats.blocks import TokenFile
from nermend.formats.opening import open_tagged
from nermend.formats.schemes import (
    Scheme,
    Tag,
    chunks,
    infer_scheme,
    is_bare_type,
    is_well_formed,
    parse_tag,
)


@dataclass(frozen=True, slots=True)
class Tagging:
    """The documents in a column of tags, and how the tags were written."""

    file: TokenFile
    documents: tuple[Document, ...]
    scheme: Scheme
    ill_formed: tuple[int, ...]
    """The first line of each name whose tags break the scheme."""
    spellings: Mapping[str, Tag]


def read(path: StrPath, *, encoding: str = "utf-8") -> tuple[Document, ...]:
    """Read an N-best file, or a column file that has the token first and the tag last."""
    file = open_tagged(path, encoding)
    require_tokens_and_tags(file)
    return read_tagging(file).documents


def require_tokens_and_tags(file: TokenFile) -> None:
    if file.width < 2:
        raise InputError(
            "this file needs a token and a tag on each line, but has one column",
            "Separate them with a space or a tab, and name the gold file before the prediction",
            file.path,
            file.blocks[0].line,
        )
    if file.width > 2 and _types(file, -2) & _types(file, -1):
        raise InputError(
            "the last two columns both hold tags of the same types, so either could be the gold",
            "Keep only the one to use or, if they are gold and prediction, give this file alone",
            file.path,
            file.blocks[0].line,
        )


def _used(file: TokenFile, column: int) -> set[str]:
    return {tag for block in file.blocks for tag in block.columns[column]}


def _types(file: TokenFile, column: int) -> set[str]:
    """The types in a column, if it holds nothing but tags."""
    tags = [parse_tag(text) for text in _used(file, column)]
    return {tag.label for tag in tags if tag and tag.label} if all(tags) else set()


def read_tagging(
    file: TokenFile,
    *,
    column: int = -1,
    scheme: Scheme | str | None = None,
    usual: Scheme | None = None,
    strict: bool = False,
) -> Tagging:
    """Decode a column. Ill-formed names are read as conlleval does, or dropped if ``strict``."""
    spellings = _spellings(file, column)
    found = [chunks([spellings[tag] for tag in block.columns[column]]) for block in file.blocks]
    every = [chunk for sentence in found for chunk in sentence]
    scheme = Scheme(scheme.lower()) if scheme else infer_scheme(every, usual)
    if not file.has_rows:
        scheme = Scheme.BIO  # it holds names, and the tags are ours
    ill_formed: list[int] = []
    names = []
    for block, sentence in zip(file.blocks, found, strict=True):
        spans = []
        for chunk in sentence:
            sound = is_well_formed(chunk, scheme)
            if not sound:
                ill_formed.append(block.line + chunk.span.start)
            if sound or not strict:
                spans.append(chunk.span)
        names.append(tuple(spans))
    return Tagging(file, documents_of(file, names), scheme, tuple(ill_formed), spellings)


def documents_of(file: TokenFile, names: Iterable[tuple[Span, ...]]) -> tuple[Document, ...]:
    """The file's sentences with these names: in its own documents, or in runs if it has none."""
    groups: list[list[Sentence]] = []
    for block, spans in zip(file.blocks, names, strict=False):
        if block.after_marker or not groups:
            groups.append([])
        on_one_line = block.passage is not None
        groups[-1].append(Sentence(block.tokens, spans, block.line, block.candidates, on_one_line))
    if len(groups) == 1:
        return in_runs(groups[0])
    return tuple(Document(tuple(group)) for group in groups)


def _spellings(file: TokenFile, column: int) -> dict[str, Tag]:
    used = _used(file, column)
    spellings = {text: tag for text in used if (tag := parse_tag(text))}
    if set(spellings) == {"O"}:  # no prefix anywhere: IO with bare types
        spellings |= {text: Tag("I", text) for text in used if is_bare_type(text)}
    for block in file.blocks if len(spellings) < len(used) else ():
        for line, text in enumerate(block.columns[column], start=block.line):
            if text not in spellings:
                raise InputError(
                    f"unknown tag {quoted(text)}",
                    f"The {'last' if column == -1 else 'last but one'} column must hold O, or a "
                    "prefix (B, I, E, S, L, U or M), a hyphen and a type, as in B-PER",
                    file.path,
                    line,
                )
    return spellings
