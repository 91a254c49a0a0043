"""The gold and predictions of some text, which is given as strings or as lists of tokens."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from nermend.api.texts import read_texts
from nermend.api.tokens import Labels, TagLists, TokenLists, list_rows, read_lists
from nermend.core import Document, InputError
from nermend.formats import Scheme
from nermend.formats.answer_log import AnswerLog
from nermend.taggers.arguments import list_column, list_texts, naming_arguments

Text = TokenLists | Iterable[str]
"""The tokens of each sentence, or strings. Offsets count those tokens, or characters."""
Tagging = TagLists | Iterable[Any]
"""With strings, each one's entities in any library's spelling, or an LLM's answer."""


class Taggings(NamedTuple):
    gold: tuple[Document, ...]
    predictions: list[tuple[Document, ...]]
    scheme: Scheme | None = None
    """The first prediction's, if it may have had tags."""
    answers: AnswerLog | None = None
    """The first prediction's, if it has an LLM's answers."""


@naming_arguments()
def to_documents(
    tokens: Text,
    names: Tagging | None = None,
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
) -> tuple[Document, ...]:
    """Documents for the rest of the library. Neighbours with the same id are one document."""
    rows = list_column(tokens, "tokens")
    given = [()] * len(rows) if names is None else names
    return read_taggings(rows, given, {}, labels, document_ids, argument="names").gold


def are_strings(rows: Iterable[Any]) -> bool:
    return any(isinstance(row, str) for row in rows)


def read_taggings(
    text: Text,
    gold: Tagging,
    predictions: Mapping[str, Tagging],
    labels: Labels | None,
    document_ids: Iterable[Hashable] | None,
    *,
    argument: str = "gold",
) -> Taggings:
    """Messages call the gold ``argument``, and each prediction by its key."""
    rows = list_column(text, "the text")
    if are_strings(rows) and not any(isinstance(row, list | tuple) for row in rows):
        if labels is not None:
            raise InputError("labels= is for tags, and strings have none", "Leave it out")
        (truth, *others), logs = read_texts(
            list_texts(rows), (argument, gold), predictions, document_ids
        )
        return Taggings(truth, others, answers=logs[0] if logs and logs[0].answers else None)
    words = list_rows(rows, "tokens")
    ids = None if document_ids is None else list_column(document_ids, "document_ids")
    first, *rest = (
        read_lists(words, list_rows(names, side), side, labels, ids)
        for side, names in ((argument, gold), *predictions.items())
    )
    scheme = rest[0].spelling.scheme if rest else None
    return Taggings(first.documents, [each.documents for each in rest], scheme)
