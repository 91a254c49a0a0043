"""From strings with entities by their characters to documents."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from nermend.core import Document, InputError, Sentence
from nermend.core.display import counted
from nermend.formats.documents import grouped
from nermend.taggers.entities import Entity
from nermend.taggers.offsets import tokenize, with_entities
from nermend.taggers.predictions import read_entities, read_prediction
from nermend.taggers.strings import list_column, read_column

__all__ = ["Entity", "read_texts"]


def read_texts(
    texts: Sequence[str],
    gold: tuple[str, Any],
    predictions: Mapping[str, Any],
    document_ids: Iterable[Hashable] | None,
) -> list[tuple[Document, ...]]:
    """The gold and each prediction on the same tokens, and in the documents that a file would have.

    Each comes with the name of its argument.
    """
    truth = read_column(texts, list_column(gold[1], gold[0]), gold[0], read_entities)
    read = partial(read_prediction, types={entity.label for each in truth for entity in each})
    sides = [truth]
    for argument, rows in predictions.items():
        sides.append(read_column(texts, list_column(rows, argument), argument, read))
    sentences: list[list[Sentence]] = [[] for _ in sides]
    openings, is_open = list[bool](), False
    for text, is_new, *taggings in zip(texts, _openings(document_ids, texts), *sides, strict=True):
        plain = tokenize(text, [entity for each in taggings for entity in each])
        for side, each in zip(sentences, taggings, strict=True):
            side += with_entities(plain, each)
        is_open |= is_new
        for _ in plain:
            openings.append(is_open)
            is_open = False
    groups = list(grouped(range(len(openings)), openings.__getitem__))
    return [
        tuple(Document(tuple(side[at] for at in group), is_run) for group, is_run in groups)
        for side in sentences
    ]


def _openings(document_ids: Iterable[Hashable] | None, texts: Sequence[str]) -> list[bool]:
    """Whether each text starts a document."""
    if document_ids is None:
        return [False] * len(texts)
    if len(ids := list_column(document_ids, "document_ids")) != len(texts):
        cause = f"document_ids has {counted(len(ids), 'item')} for {counted(len(texts), 'text')}"
        raise InputError(cause, "Give one for each text")
    return [not at or ids[at - 1] != each for at, each in enumerate(ids)]
