"""``nermend.score`` and ``nermend.analyze``, on strings or plain lists."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from nermend import analysis, scoring
from nermend.api.lists import (
    Labels,
    ParsedLists,
    Tagging,
    Text,
    are_strings,
    are_tags,
    label_list,
    list_rows,
    read_lists,
    read_taggings,
)
from nermend.core import Document, InputError
from nermend.core.counts import Tally
from nermend.core.errors import naming_arguments
from nermend.formats import Scheme
from nermend.formats.answer_log import AnswerLog
from nermend.formats.python_entities import span_of
from nermend.formats.source import Irregular
from nermend.languages import Language
from nermend.scoring.scores import Matching, check_beta, score_tally
from nermend.taggers.predictions import list_column, list_texts

_FEW_SENTENCES = 50
"""So few are scored sooner than numpy is imported."""


@dataclass(frozen=True, slots=True)
class AnswersScore(scoring.Score):
    answers: AnswerLog = field(kw_only=True, repr=False)
    """What was wrong with an LLM's answers. Its lines number the texts, from 0."""

    def to_dict(self) -> dict[str, Any]:
        return scoring.Score.to_dict(self) | self.answers.to_dict()


@naming_arguments()
def score(
    gold: Tagging,
    predicted: Tagging,
    *,
    texts: Iterable[str] | None = None,
    labels: Labels | None = None,
    level: scoring.Level | str = scoring.Level.NAME,
    typed: bool = True,
    match: str = "strict",
    beta: float | None = None,
    tokens: Text | None = None,
    strict: bool = False,
    scheme: Scheme | str | None = None,
) -> scoring.Score:
    """Precision, recall and F1, overall and by type.

    With ``texts``, offsets count their characters, and an LLM's answer may stand for a prediction.
    ``strict`` leaves out entities whose tags break their scheme. ``scheme`` is the prediction's,
    which is otherwise inferred. Counting characters takes the ``texts`` or ``tokens``.
    """
    if texts is not None and tokens is not None:
        raise InputError("there are both texts= and tokens=", "Give the one that offsets count")
    if tokens is not None and are_strings(tokens := list_column(tokens, "tokens")):
        raise InputError("tokens= has strings, and not lists of tokens", "Give them as texts=")
    if texts is not None:
        sides = read_taggings(list_texts(texts), gold, {"predicted": predicted}, labels, None)
        found = scoring.score(
            sides.gold, *sides.predictions, level=level, typed=typed, match=match, beta=beta
        )
        if sides.answers is None:
            return found
        return AnswersScore(found.overall, found.by_type, found.beta, answers=sides.answers)
    if level == scoring.Level.CHARACTER and tokens is None:
        remedy = "Give texts= or tokens= too"
        raise InputError("characters cannot be counted without the text", remedy)
    wanted, given = list_rows(gold, "gold"), list_rows(predicted, "predicted")
    if tokens is None and match == Matching.STRICT and len(wanted) > _FEW_SENTENCES:
        from nermend.scoring.batches import tally_tags

        check_beta(beta)
        tally, names = (
            Tally(scoring.Level(level), typed),
            None if labels is None else label_list(labels),
        )
        with suppress(Irregular):  # reading a sentence at a time shows what is wrong
            tally_tags(wanted, given, tally, names, strict=strict, scheme=scheme)
            return score_tally(tally, beta)
    words = [("",) * _count_tokens(row, *given[at : at + 1]) for at, row in enumerate(wanted)]
    if tokens is not None:
        words = list(map(tuple, list_rows(tokens, "tokens")))
    truth = _read_tagging(words, wanted, "gold", labels, strict, None)
    guess = _read_tagging(words, given, "predicted", labels, strict, scheme)
    return scoring.score(
        truth.documents, guess.documents, level=level, typed=typed, match=match, beta=beta
    )


@naming_arguments()
def analyze(
    tokens: Text,
    gold: Tagging,
    predicted: Tagging,
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
) -> analysis.Analysis:
    """Errors by class, with what each class costs. ``train`` comes from ``to_documents``."""
    truth, (guess,), *_ = read_taggings(
        tokens, gold, {"predicted": predicted}, labels, document_ids
    )
    return analysis.analyze(truth, guess, train=train, language=language)


def _read_tagging(
    words: Sequence[Sequence[str]],
    rows: Sequence[Sequence[Any]],
    side: str,
    labels: Labels | None,
    strict: bool,
    scheme: Scheme | str | None,
) -> ParsedLists:
    only = Scheme(scheme.lower()) if scheme else None
    if strict and not only:
        only = read_lists(words, rows, side, labels).spelling.scheme
    return read_lists(words, rows, side, labels, only=only if strict else None)


def _count_tokens(*rows: Sequence[Any]) -> int:
    """How many tokens a sentence has, as far as its taggings show."""
    for row in filter(are_tags, rows):
        return len(row)
    with suppress(InputError):  # reading the entities says which is wrong
        return max((span_of(item).end for row in rows for item in row), default=0)
    return 0
