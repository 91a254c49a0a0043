"""Between lists of tokens, with tags or spans, and documents."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import groupby
from numbers import Integral
from operator import itemgetter
from typing import Any, NamedTuple, cast

from nermend.core import Document, InputError, Sentence, Span, sentences_of
from nermend.core.documents import cut_into_runs
from nermend.core.errors import quoted
from nermend.formats.python_entities import spans_on
from nermend.formats.tags import Scheme, Spelling, TagReader
from nermend.taggers.arguments import list_column
from nermend.taggers.predictions import to_plain

TokenLists = Iterable[Iterable[str]]
"""The tokens of each sentence."""
_Entity = Span | tuple[int, int, str] | tuple[int, int, str, float | None] | Mapping[str, Any]
TagLists = Iterable[Iterable[str | int | _Entity]]
"""For each sentence, its tags, or the start, end, type and any score of each of its names."""
Labels = Sequence[str] | Mapping[int, str]
"""The tag that each number stands for."""
_TAGS = "A tag is O, or a prefix (B, I, E, S, L, U or M), a hyphen and a type, as in B-PER"
"""In place of advice about a file's columns."""


class ParsedLists(NamedTuple):
    documents: tuple[Document, ...]
    spelling: Spelling


def to_tags(documents: Iterable[Document], scheme: Scheme | str = Scheme.BIO) -> list[list[str]]:
    """The tags of each sentence."""
    return spell_tags(documents, Spelling(Scheme(scheme.lower())))


def spell_tags(documents: Iterable[Document], spelling: Spelling) -> list[list[Any]]:
    sentences = list(sentences_of(documents))
    for number, sentence in enumerate(sentences):
        if sentence.nested:
            raise InputError(f"sentence {number} has nested names", "Use its names, not tags")
    return [spelling.tags(sentence.spans, len(sentence.tokens)) for sentence in sentences]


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
    names: Sequence[Sequence[Any]],
    side: str,
    labels: Labels | None,
    document_ids: Iterable[Hashable] | None = None,
    *,
    only: Scheme | None = None,
    usual: Scheme | None = None,
) -> ParsedLists:
    """Names that are ill-formed in the scheme ``only`` are left out."""
    _require_one_each(len(names), len(words), side)
    reader = TagReader(None if labels is None else label_list(labels), only)
    sentences = []
    for number, (tokens, row) in enumerate(zip(words, names, strict=True)):
        try:
            sentences.append(_read_sentence(tokens, row, reader))
        except InputError as error:
            remedy = _TAGS if "--tag-column" in error.remedy else error.remedy
            raise InputError(f"sentence {number} of {side}: {error.cause}", remedy) from error
    return ParsedLists(
        _group_documents(sentences, document_ids), reader.spelling(reader.forms.scheme(usual))
    )


def are_tags(row: Sequence[Any]) -> bool:
    return bool(row) and all(issubclass(kind, str | Integral) for kind in set(map(type, row)))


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
