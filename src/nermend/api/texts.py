"""From strings with entities by their characters to documents."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count
from typing import Any

from nermend.core import Document, InputError, Sentence
from nermend.core.display import counted
from nermend.formats.answer_log import AnswerLog
from nermend.formats.documents import group_documents
from nermend.taggers.arguments import list_column
from nermend.taggers.entities import Entity, tokenize, with_entities
from nermend.taggers.predictions import (
    log_answers,
    read_column,
    read_entities,
    read_prediction,
    require_readable,
    warn_of_unreadable,
)

__all__ = ["Entity", "read_texts"]
_CALLER = 6
"""How far up the stack the user's own code is, for a warning."""


def read_texts(
    texts: Sequence[str],
    gold: tuple[str, Any],
    predictions: Mapping[str, Any],
    document_ids: Iterable[Hashable] | None,
) -> tuple[list[tuple[Document, ...]], list[AnswerLog]]:
    """The gold and each prediction on the same tokens, and in the documents that a file would have.

    Each is given with the name of its argument. Each prediction also gets a log of its answers.
    """
    truth = read_column(texts, list_column(gold[1], gold[0]), gold[0], read_entities)
    types = {entity.label for each in truth for entity in each}
    read = partial(read_prediction, types=types)
    sides = [truth]
    for argument, rows in predictions.items():
        sides.append(read_column(texts, list_column(rows, argument), argument, read))
    by_text: list[list[list[Sentence]]] = [[] for _ in sides]
    openings, is_open = list[bool](), False
    for text, is_new, *taggings in zip(
        texts, _find_document_starts(document_ids, texts), *sides, strict=True
    ):
        plain = tokenize(text, [entity for each in taggings for entity in each])
        for side, each in zip(by_text, taggings, strict=True):
            side.append(with_entities(plain, each))
        is_open |= is_new
        for _ in plain:
            openings.append(is_open)
            is_open = False
    logs = []
    for argument, tagged, found in zip(predictions, by_text[1:], sides[1:], strict=True):
        logs.append(log_answers(zip(count(), tagged, found), argument, types))
        require_readable(logs[-1], argument)
        warn_of_unreadable(texts, found, _CALLER)
    sentences = [list(chain.from_iterable(side)) for side in by_text]
    groups = list(group_documents(range(len(openings)), openings.__getitem__))
    return [
        tuple(Document(tuple(side[at] for at in group), is_run) for group, is_run in groups)
        for side in sentences
    ], logs


def _find_document_starts(
    document_ids: Iterable[Hashable] | None, texts: Sequence[str]
) -> list[bool]:
    """Whether each text starts a document."""
    if document_ids is None:
        return [False] * len(texts)
    if len(ids := list_column(document_ids, "document_ids")) != len(texts):
        cause = f"document_ids has {counted(len(ids), 'item')} for {counted(len(texts), 'text')}"
        raise InputError(cause, "Give one for each text")
    return [not at or ids[at - 1] != each for at, each in enumerate(ids)]
