"""Writing column files."""

from collections.abc import Iterable, Sequence

from nermend.core import Document, Sentence, sentences_of
from nermend.formats.columns import BLANKS, MARKER
from nermend.formats.files import LINE
from nermend.formats.schemes import OUTSIDE, UNTYPED, Scheme, Tag, chunks, to_tags
from nermend.formats.tagging import Tagging


def as_columns(documents: Iterable[Document]) -> str:
    """A new column file: tokens, BIO tags and document markers."""
    lines = []
    for document in documents:
        lines += [f"{MARKER}\tO", ""]
        for sentence in document.sentences:
            tags = to_tags(sentence.spans, len(sentence.tokens), Scheme.BIO)
            lines += [f"{w}\t{_spelt(t)}" for w, t in zip(sentence.tokens, tags, strict=True)]
            lines.append("")
    return "\n".join(lines) + "\n"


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


def _spelt(tag: Tag, *, was_untyped: bool = False) -> str:
    if tag == OUTSIDE or (was_untyped and tag.label == UNTYPED):
        return tag.prefix
    return f"{tag.prefix}-{tag.label}"
