"""Scores and errors, from plain lists."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from nermend import analysis, scoring
from nermend.api.lists import Labels, Listed, Names, Words, are_tags, listed, rows_of
from nermend.core import Document, InputError
from nermend.formats import Scheme
from nermend.formats.python_entities import span_of
from nermend.languages import Language


def score(
    gold: Names,
    predicted: Names,
    *,
    labels: Labels | None = None,
    level: scoring.Level | str = scoring.Level.NAME,
    typed: bool = True,
    match: str = "strict",
    beta: float | None = None,
    tokens: Words | None = None,
    strict: bool = False,
    scheme: Scheme | str | None = None,
) -> scoring.Score:
    """Precision, recall and F1, overall and by type.

    ``strict`` leaves out names whose tags break their scheme. ``scheme`` is the prediction's, which
    is otherwise inferred. Counting characters takes the ``tokens``.
    """
    if level == scoring.Level.CHARACTER and tokens is None:
        raise InputError("characters cannot be counted without the text", "Give tokens too")
    wanted, given = rows_of(gold, "gold"), rows_of(predicted, "predicted")
    words = [("",) * _length(row, *given[at : at + 1]) for at, row in enumerate(wanted)]
    if tokens is not None:
        words = list(map(tuple, rows_of(tokens, "tokens")))
    truth = _read(words, wanted, "gold", labels, strict, None)
    guess = _read(words, given, "predicted", labels, strict, scheme)
    return scoring.score(
        truth.documents, guess.documents, level=level, typed=typed, match=match, beta=beta
    )


def analyze(
    tokens: Words,
    gold: Names,
    predicted: Names,
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
) -> analysis.Analysis:
    """Errors by class, with what each class costs. ``train`` comes from ``to_documents``."""
    truth, guess = both(tokens, gold, predicted, labels, document_ids)
    return analysis.analyze(truth.documents, guess.documents, train=train, language=language)


def both(
    tokens: Words,
    gold: Names,
    predicted: Names,
    labels: Labels | None,
    document_ids: Iterable[Hashable] | None,
) -> tuple[Listed, Listed]:
    words, ids = rows_of(tokens, "tokens"), None if document_ids is None else list(document_ids)
    return (
        listed(words, rows_of(gold, "gold"), "gold", labels, ids),
        listed(words, rows_of(predicted, "predicted"), "predicted", labels, ids),
    )


def _read(
    words: Sequence[Sequence[str]],
    rows: Sequence[Sequence[Any]],
    side: str,
    labels: Labels | None,
    strict: bool,
    scheme: Scheme | str | None,
) -> Listed:
    only = Scheme(scheme.lower()) if scheme else None
    if strict and not only:
        only = listed(words, rows, side, labels).spelling.scheme
    return listed(words, rows, side, labels, only=only if strict else None)


def _length(*rows: Sequence[Any]) -> int:
    """How many tokens a sentence has, as far as its taggings show."""
    for row in filter(are_tags, rows):
        return len(row)
    with suppress(InputError):  # reading the names says which is wrong
        return max((span_of(item).end for row in rows for item in row), default=0)
    return 0
