"""Between documents and Python's lists: of tokens and tags, or of strings and their entities."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count, groupby
from numbers import Integral
from operator import itemgetter
from typing import Any, NamedTuple, cast

from nermend.core import Document, InputError, Sentence, Span, sentences_of
from nermend.core.display import counted
from nermend.core.documents import cut_into_runs
from nermend.core.errors import naming_arguments, quoted
from nermend.formats import Scheme
from nermend.formats.answer_log import AnswerLog
from nermend.formats.documents import group_documents
from nermend.formats.python_entities import spans_on
from nermend.formats.tags import Spelling, TagReader
from nermend.taggers.entities import tokenize, with_entities
from nermend.taggers.predictions import (
    list_column,
    list_texts,
    log_answers,
    read_column,
    read_entities,
    read_prediction,
    require_readable,
    to_plain,
    warn_of_unreadable,
)

TokenLists = Iterable[Iterable[str]]
"""The tokens of each sentence."""
_Entity = Span | tuple[int, int, str] | tuple[int, int, str, float | None] | Mapping[str, Any]
TagLists = Iterable[Iterable[str | int | _Entity]]
"""For each sentence, its tags, or the start, end, type and any score of each of its entities."""
Labels = Sequence[str] | Mapping[int, str]
"""The tag that each number stands for."""
_TAGS = "A tag is O, or a prefix (B, I, E, S, L, U or M), a hyphen and a type, as in B-PER"
"""In place of advice about a file's columns."""

Text = TokenLists | Iterable[str]
"""The tokens of each sentence, or strings. Offsets count those tokens, or characters."""
Tagging = TagLists | Iterable[Any]
"""With strings, each one's entities in any library's spelling, or an LLM's answer."""

_CALLER = 6
"""How far up the stack the user's own code is, for a warning."""


class ParsedLists(NamedTuple):
    documents: tuple[Document, ...]
    spelling: Spelling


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


def to_tags(documents: Iterable[Document], scheme: Scheme | str = Scheme.BIO) -> list[list[str]]:
    """The tags of each sentence."""
    return spell_tags(documents, Spelling(Scheme(scheme.lower())))


def spell_tags(documents: Iterable[Document], spelling: Spelling) -> list[list[Any]]:
    sentences = list(sentences_of(documents))
    for number, sentence in enumerate(sentences):
        if sentence.nested:
            raise InputError(f"sentence {number} has nested names", "Use its names, not tags")
    return [spelling.tags(sentence.spans, len(sentence.tokens)) for sentence in sentences]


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
        return _read_texts(list_texts(rows), gold, predictions, document_ids, argument)
    words = list_rows(rows, "tokens")
    ids = None if document_ids is None else list_column(document_ids, "document_ids")
    first, *rest = (
        read_lists(words, list_rows(tagging, side), side, labels, ids)
        for side, tagging in ((argument, gold), *predictions.items())
    )
    scheme = rest[0].spelling.scheme if rest else None
    return Taggings(first.documents, [each.documents for each in rest], scheme)


def are_strings(rows: Iterable[Any]) -> bool:
    return any(isinstance(row, str) for row in rows)


def list_rows(rows: Iterable[Iterable[Any]], side: str) -> list[list[Any]]:
    """Arrays, tensors and the columns of data frames become lists too."""
    found, rows = [], list_column(rows, side)
    if {*map(type, rows)} == {list} and {type(row[0]) for row in rows if row} <= {str, int}:
        return cast(list[list[Any]], rows)
    for number, row in enumerate(rows):
        if isinstance(row, str | Mapping) or not isinstance(row, Iterable):
            cause = f"sentence {number} of {side} is {quoted(str(row))}, not a list"
            remedy = "Give a list for each sentence, even if there is only one"
            raise InputError(cause, remedy + "; answers need their texts" * (side == "predicted"))
        items = row.tolist() if hasattr(row, "tolist") else list(row)
        is_foreign = bool(items) and hasattr(items[0], "to_dict")
        found.append([to_plain(item) for item in items] if is_foreign else items)
    return found


def label_list(labels: Labels) -> list[str]:
    if isinstance(labels, str):
        raise InputError("labels is one string", "Give a list, as in ['O', 'B-PER', 'I-PER']")
    if not isinstance(labels, Mapping):
        return list(labels)
    by_number = {str(number): label for number, label in labels.items()}  # JSON's keys are text
    if by_number.keys() != set(map(str, range(len(labels)))):
        raise InputError("the labels are not numbered from 0", "Give id2label, or a list of tags")
    return [by_number[str(number)] for number in range(len(labels))]


def read_lists(
    words: Sequence[Sequence[str]],
    rows: Sequence[Sequence[Any]],
    side: str,
    labels: Labels | None,
    document_ids: Iterable[Hashable] | None = None,
    *,
    only: Scheme | None = None,
    usual: Scheme | None = None,
) -> ParsedLists:
    """Entities that are ill-formed in the scheme ``only`` are left out."""
    _require_one_each(len(rows), len(words), side)
    reader = TagReader(None if labels is None else label_list(labels), only)
    sentences = []
    for number, (tokens, row) in enumerate(zip(words, rows, strict=True)):
        try:
            sentences.append(_read_sentence(tokens, row, reader))
        except InputError as error:
            remedy = _TAGS if "--tag-column" in error.remedy else error.remedy
            raise InputError(f"sentence {number} of {side}: {error.cause}", remedy) from error
    spelling = reader.spelling(reader.forms.scheme(usual))
    return ParsedLists(_group_documents(sentences, document_ids), spelling)


def are_tags(row: Sequence[Any]) -> bool:
    return bool(row) and all(issubclass(kind, str | Integral) for kind in set(map(type, row)))


def _read_texts(
    texts: Sequence[str],
    gold: Tagging,
    predictions: Mapping[str, Tagging],
    document_ids: Iterable[Hashable] | None,
    argument: str,
) -> Taggings:
    """All on the same tokens, and in the documents that a file would have."""
    truth = read_column(texts, list_column(gold, argument), argument, read_entities)
    types = {entity.label for each in truth for entity in each}
    read = partial(read_prediction, types=types)
    sides = [truth]
    for key, rows in predictions.items():
        sides.append(read_column(texts, list_column(rows, key), key, read))
    by_text: list[list[list[Sentence]]] = [[] for _ in sides]
    openings, is_open = list[bool](), False
    starts = _find_document_starts(document_ids, texts)
    for text, is_new, *taggings in zip(texts, starts, *sides, strict=True):
        plain = tokenize(text, [entity for each in taggings for entity in each])
        for side, each in zip(by_text, taggings, strict=True):
            side.append(with_entities(plain, each))
        is_open |= is_new
        for _ in plain:
            openings.append(is_open)
            is_open = False
    logs = []
    for key, tagged, found in zip(predictions, by_text[1:], sides[1:], strict=True):
        logs.append(log_answers(zip(count(), tagged, found), key, types))
        require_readable(logs[-1], key)
        warn_of_unreadable(texts, found, _CALLER)
    sentences = [list(chain.from_iterable(side)) for side in by_text]
    groups = list(group_documents(range(len(openings)), openings.__getitem__))
    first, *rest = (
        tuple(Document(tuple(side[at] for at in group), is_run) for group, is_run in groups)
        for side in sentences
    )
    return Taggings(first, rest, answers=logs[0] if logs and logs[0].answers else None)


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


def _read_sentence(tokens: Sequence[str], row: Sequence[Any], reader: TagReader) -> Sentence:
    if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
        odd = next(token for token in tokens if not isinstance(token, str))
        remedy = "Give strings; pandas reads words such as NA as NaN unless keep_default_na=False"
        raise InputError(f"the token {quoted(repr(odd))} is not text", remedy)
    if are_tags(row):
        if len(row) != len(tokens):
            cause = f"it has {len(row)} tags where {len(tokens)} are expected"
            raise InputError(cause, "Give one tag for each token")
        words, found = tuple(tokens), reader.spans(row, 0, 0)
        return Sentence(words).with_names(found) if reader.stacker else Sentence(words, found)
    return Sentence(tuple(tokens)).with_names(spans_on(tokens, row))


def _group_documents(
    sentences: list[Sentence], ids: Iterable[Hashable] | None
) -> tuple[Document, ...]:
    if ids is None:
        return cut_into_runs(sentences)
    _require_one_each(len(ids := list(ids)), len(sentences), "document_ids")
    groups = groupby(zip(ids, sentences, strict=True), itemgetter(0))
    return tuple(Document(tuple(sentence for _, sentence in group)) for _, group in groups)


def _require_one_each(given: int, wanted: int, side: str) -> None:
    if given != wanted:
        cause = f"{side} has {given} items for {wanted} sentences"
        raise InputError(cause, "Give one for each sentence")
