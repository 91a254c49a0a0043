"""Tagging Python strings."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nermend.core import Document, InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.core.probabilities import probabilities
from nermend.formats.prose import TOKEN
from nermend.taggers.entities import Entities
from nermend.taggers.offsets import entities_in, tokenize

if TYPE_CHECKING:
    from nermend.taggers.base import Tagger

_CANDIDATES = 10
"""An entity's score is its share of so many candidates."""


def list_column(column: Any, argument: str) -> list[Any]:
    """A list, an array, or a column of a data frame, an Arrow table or a data set."""
    is_table = hasattr(column, "columns") or hasattr(column, "column_names")
    if is_table or isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        kind = "a whole table" if is_table else f"of type {type(column).__name__}"
        remedy = "Give a list or one column, with an item for each text, even if there is only one"
        raise InputError(f"{argument} is {kind}", remedy)
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def list_texts(texts: Any, argument: str = "texts") -> list[str]:
    found = list_column(texts, argument)
    for number, text in enumerate(found):
        if not isinstance(text, str):
            remedy = "Give strings; pandas reads an empty cell as NaN unless keep_default_na=False"
            raise InputError(f"{argument}[{number}] is {quoted(repr(text))}, not a string", remedy)
    return list(map(str, found))


def read_column(
    texts: Sequence[str], rows: Sequence[Any], argument: str, read: Callable[[str, Any], Entities]
) -> list[Entities]:
    """``rows`` has what was given for each text."""
    if len(rows) != len(texts):
        cause = f"{argument} has {counted(len(rows), 'item')} for {counted(len(texts), 'text')}"
        raise InputError(cause, "Give one for each text")
    found = []
    for number, (text, row) in enumerate(zip(texts, rows, strict=True)):
        try:
            found.append(read(text, row))
        except InputError as error:
            raise InputError(f"{argument}[{number}]: {error.cause}", error.remedy) from error
    return found


def tag_strings(tagger: "Tagger", texts: Sequence[str]) -> list[Entities]:
    """Each text is a document of its own."""
    known = [Entities() for _ in texts]
    if reader := tagger.text_tagger:
        reader.calls.forget_oldest()
        filled = [at for at, text in enumerate(texts) if TOKEN.search(text)]
        for at, each in zip(filled, reader.find([texts[at] for at in filled]), strict=True):
            known[at] = each
    warn_of_unreadable(texts, known, 4)
    documents = [Document(tuple(tokenize(*each))) for each in zip(texts, known, strict=True)]
    tagged = tagger.tag_apart(documents, _CANDIDATES)
    found = [entities_in(document.sentences, probabilities) for document in tagged]
    for old, new in zip(known, found, strict=True):
        new.answer = old.answer
    return found


def warn_of_unreadable(texts: Sequence[str], found: Sequence[Entities], stacklevel: int) -> None:
    """An empty list would otherwise pass for a text without entities."""
    if bad := [text for text, each in zip(texts, found, strict=True) if not each.is_readable]:
        answers = counted(len(bad), "unreadable answer")
        message = f"{answers}, first for {quoted(bad[0])}: read as finding nothing."
        warnings.warn(message, stacklevel=stacklevel)
