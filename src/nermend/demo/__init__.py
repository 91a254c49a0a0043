"""The main job, run offline on an embedded sample.

The sample is invented local news, written and labelled by a language model. The raw files
have it as most people have theirs: texts, types of their own, and a stock model's output.
``sample/spacy.jsonl`` has what spaCy's en_core_web_sm 3.8 found in each of these texts, unedited.
"""

import json
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from nermend.core import Document, Progress, Sentence, Span, silent
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.formats.columns.writing import as_columns
from nermend.live import tag_file, train_file
from nermend.report import Report, write_report
from nermend.taggers.hmm.tagger import HMM_STORE

_FILES = "train.conll", "gold.conll", "predicted.conll", "nbest.jsonl", "report.html", "hmm"
_ENTITY_OR_WORD = re.compile(r"\[(\w+) ([^\]]+)\]|(\S+)")

_RAW_FILES = "labels.jsonl", "spacy.jsonl", "new.jsonl", "new-labels.jsonl"
_TYPES = {"PER": "person", "ORG": "organisation", "LOC": "place"}
_LABELLED = 40
"""How many of the articles serve to fit."""
_CLOSING = frozenset({",", ".", ";", ":", "?", "!", ")", "'s", "n't", "'"})


def run_demo(folder: StrPath, *, progress: Progress = silent) -> Report:
    """Train an HMM on part of the sample, tag the rest, and report on it."""
    train, gold, predicted, lists, page, tagger = (Path(folder, f"demo-{name}") for name in _FILES)
    raw = [Path(folder, f"demo-{name}") for name in _RAW_FILES]
    check_files([train, gold, predicted, lists, page, *raw], [])
    HMM_STORE.check(tagger)
    parts = {train: "train", gold: "test"}
    write_files({path: as_columns(load_sample(part)).encode() for path, part in parts.items()})
    write_files(dict(zip(raw, _make_raw_files(load_sample("test")), strict=True)))
    hmm = train_file("hmm", train, tagger, progress=progress).tagger
    tag_file(hmm, gold, predicted, progress=progress)
    tag_file(hmm, gold, lists, nbest=30, progress=progress)
    return write_report(gold, tagger=tagger, output=page, train=train, progress=progress)


def load_sample(part: str) -> tuple[Document, ...]:
    """The sample's "train" or "test" articles."""
    text = files(__name__).joinpath("sample", f"{part}.txt").read_text("utf-8")
    articles = text.strip().split("\n\n")
    return tuple(
        Document(tuple(map(parse_marked_sentence, article.splitlines()))) for article in articles
    )


def parse_marked_sentence(line: str) -> Sentence:
    """Read a line such as ``[PER Mira Oduya] left .``"""
    tokens: list[str] = []
    spans = []
    for label, entity, word in _ENTITY_OR_WORD.findall(line):
        start = len(tokens)
        tokens += (entity or word).split()
        if label:
            spans.append(Span(start, len(tokens), label))
    return Sentence(tuple(tokens), tuple(spans))


def _make_raw_files(articles: Sequence[Document]) -> list[bytes]:
    """One for each of ``_RAW_FILES``. The "new" ones have the later articles."""
    gold = list(map(as_record, articles))
    lines = files(__name__).joinpath("sample", "spacy.jsonl").read_text("utf-8").splitlines()
    tagged = [
        _make_record(each["text"], json.loads(line)) for each, line in zip(gold, lines, strict=True)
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
    return _make_record(text, entities)


def _make_record(text: str, entities: Iterable[Sequence[Any]]) -> dict[str, Any]:
    keys = "start", "end", "label"
    return {"text": text, "entities": [dict(zip(keys, each, strict=True)) for each in entities]}
