"""Strings and their entities as repair takes them, and its changes in their characters."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nermend.core import Document
from nermend.repair.changes import Change
from nermend.taggers.entities import Entities
from nermend.taggers.offsets import entities_in, locate, tokenize, with_entities
from nermend.taggers.predictions import read_prediction
from nermend.taggers.strings import read_column


def read_output(
    texts: Sequence[str], rows: Sequence[Any], types: Collection[str], *, is_one: bool
) -> tuple[list[Entities], list[Document]]:
    """Each text's entities, and the text as a document that has them."""
    read = partial(read_prediction, types=types)
    given = [read(texts[0], rows[0])] if is_one else read_column(texts, rows, "entities", read)
    pairs = zip(texts, given, strict=True)
    return given, [Document(tuple(with_entities(tokenize(t, each), each))) for t, each in pairs]


def describe_changes(
    documents: Sequence[Document], changes: Iterable[Change]
) -> list[list[dict[str, Any]]]:
    """Those of each document."""
    owners = [number for number, each in enumerate(documents) for _ in each.sentences]
    sentences = [sentence for each in documents for sentence in each.sentences]
    found: list[list[dict[str, Any]]] = [[] for _ in documents]
    for change in changes:
        sentence = replace(sentences[change.index], nested=())
        text, offsets = locate(sentence)
        start, end = offsets[change.start][0], offsets[change.end - 1][1]
        before, after = (
            [each.to_dict() for each in entities_in([sentence.with_names(spans)])]
            for spans in (change.removed, change.added)
        )
        row = {k: v for k, v in change.to_dict().items() if k not in ("line", "sentence")}
        own = {"start": start, "end": end, "text": text[start:end]}
        found[owners[change.index]].append(row | own | {"before": before, "after": after})
    return found
