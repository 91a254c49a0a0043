"""The main job, run offline on an embedded sample.

The sample is invented local news, written and labelled by a language model.
"""

import re
from importlib.resources import files
from pathlib import Path

from nermend.core import Document, Progress, Sentence, Span, silent
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.demo.raw_files import RAW_NAMES, raw_files
from nermend.formats.rows.writing import as_columns
from nermend.live import tag_file, train_file
from nermend.report import Report, write_report
from nermend.taggers.hmm.storage import STORE

_NAMES = "train.conll", "gold.conll", "predicted.conll", "nbest.jsonl", "report.html", "hmm"
_NAME_OR_WORD = re.compile(r"\[(\w+) ([^\]]+)\]|(\S+)")


def run_demo(folder: StrPath, *, progress: Progress = silent) -> Report:
    """Train an HMM on part of the sample, tag the rest, and report on it."""
    train, gold, predicted, lists, page, tagger = (Path(folder, f"demo-{name}") for name in _NAMES)
    raw = [Path(folder, f"demo-{name}") for name in RAW_NAMES]
    check_files([train, gold, predicted, lists, page, *raw], [])
    STORE.check(tagger)
    parts = {train: "train", gold: "test"}
    write_files({path: as_columns(sample(part)).encode() for path, part in parts.items()})
    write_files(dict(zip(raw, raw_files(sample("test")), strict=True)))
    hmm = train_file("hmm", train, tagger, progress=progress).tagger
    tag_file(hmm, gold, predicted, progress=progress)
    tag_file(hmm, gold, lists, nbest=30, progress=progress)
    return write_report(gold, tagger=tagger, output=page, train=train, progress=progress)


def sample(part: str) -> tuple[Document, ...]:
    """The sample's "train" or "test" articles."""
    text = files(__name__).joinpath("sample", f"{part}.txt").read_text("utf-8")
    articles = text.strip().split("\n\n")
    return tuple(
        Document(tuple(map(marked_sentence, article.splitlines()))) for article in articles
    )


def marked_sentence(line: str) -> Sentence:
    """Read a line such as ``[PER Mira Oduya] left .``"""
    tokens: list[str] = []
    spans = []
    for label, name, word in _NAME_OR_WORD.findall(line):
        start = len(tokens)
        tokens += (name or word).split()
        if label:
            spans.append(Span(start, len(tokens), label))
    return Sentence(tuple(tokens), tuple(spans))
