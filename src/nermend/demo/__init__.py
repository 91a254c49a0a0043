"""The main job, run offline on an embedded sample.

The sample is invented local news, written and labelled by a language model.
"""

import re
from importlib.resources import files
from pathlib import Path

from nermend.core import Document, Progress, Sentence, Span, silent
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.formats.rewrite import as_columns
from nermend.report import Report, write_report
from nermend.taggers.window import train_window_tagger

_NAME_OR_WORD = re.compile(r"\[(\w+) ([^\]]+)\]|(\S+)")


def run_demo(folder: StrPath, *, progress: Progress = silent) -> Report:
    """Train a small tagger on part of the sample, tag the rest, and report on its output."""
    train, gold = sample("train"), sample("test")
    texts = {"train": train, "gold": gold, "predicted": train_window_tagger(train).tag(gold)}
    paths = {name: Path(folder, f"demo-{name}.conll") for name in texts}
    page = Path(folder, "demo-report.html")
    check_files([*paths.values(), page], [])
    write_files({paths[name]: as_columns(text).encode() for name, text in texts.items()})
    return write_report(
        paths["gold"], paths["predicted"], output=page, train=paths["train"], progress=progress
    )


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
