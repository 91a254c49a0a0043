"""The sample as most people have theirs: texts, types of their own, and a stock model's output.

``sample/spacy.jsonl`` has what spaCy's en_core_web_sm 3.8 found in each of these texts, unedited.
"""

import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

from nermend.core import Document

RAW_NAMES = "labels.jsonl", "spacy.jsonl", "new.jsonl", "new-labels.jsonl"
_TYPES = {"PER": "person", "ORG": "organisation", "LOC": "place"}
_LABELLED = 40
"""How many of the articles serve to fit."""
_CLOSING = frozenset({",", ".", ";", ":", "?", "!", ")", "'s", "n't", "'"})


def raw_files(articles: Sequence[Document]) -> list[bytes]:
    """One for each of ``RAW_NAMES``. The "new" ones have the later articles."""
    gold = list(map(as_record, articles))
    lines = files(__package__).joinpath("sample", "spacy.jsonl").read_text("utf-8").splitlines()
    tagged = [
        _record(each["text"], json.loads(line)) for each, line in zip(gold, lines, strict=True)
    ]
    parts = gold[:_LABELLED], tagged[:_LABELLED], tagged[_LABELLED:], gold[_LABELLED:]
    return ["".join(json.dumps(each) + "\n" for each in part).encode() for part in parts]


def as_record(article: Document) -> dict[str, Any]:
    """Its text, spaced as print is and with a line for each sentence, and its entities."""
    text, entities = "", []
    for sentence in article.sentences:
        starts, last, in_quote = [], "", False
        text += "\n" if text else ""
        for token in sentence.tokens:
            opens = not last or last == "(" or (last == '"' and in_quote)
            closes = token in _CLOSING or (token == '"' and in_quote)
            text += "" if opens or closes else " "
            starts.append(len(text))
            text, last, in_quote = text + token, token, in_quote != (token == '"')
        for span in sentence.spans:
            end = starts[span.end - 1] + len(sentence.tokens[span.end - 1])
            entities.append((starts[span.start], end, _TYPES[span.label]))
    return _record(text, entities)


def _record(text: str, entities: Iterable[Sequence[Any]]) -> dict[str, Any]:
    keys = "start", "end", "label"
    return {"text": text, "entities": [dict(zip(keys, each, strict=True)) for each in entities]}
