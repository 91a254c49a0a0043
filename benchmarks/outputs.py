"""Live taggers' N-best output, made once and kept in a work folder."""

import argparse
import gc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import ENGLISH, arguments
from nermend.live import tag_file, train_file
from nermend.scoring import Pair, read_pair
from nermend.taggers.systems import holds_system

BERT = "hf:dslim/bert-base-NER"
TRAIN, DEV, TEST = ENGLISH
WIKIGOLD = "wikigold/wikigold.conll.txt"


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path

    def listed(self, tagger: str | Path, gold: str | Path, **reading: object) -> Pair:
        """A gold, with 30 candidates for each of its sentences."""
        source = self.data / gold
        file = self.work / f"{Path(tagger).name}.{source.parent.name}.{source.name}.jsonl"
        if not file.exists():
            tag_file(tagger, source, file, nbest=30)
        return read_pair(source, file, **reading)

    def hmm(self, train: str | Path) -> Path:
        folder = self.work / f"hmm-{Path(train).parent.name}"
        if not holds_system(folder):
            train_file("hmm", self.data / train, folder)
        return folder


def run_bench(description: str | None, *parts: Callable[[Bench], None]) -> None:
    named = {part.__name__: part for part in parts}
    parser: argparse.ArgumentParser = arguments(description)
    parser.add_argument("work", type=Path, help="a folder for models and their output")
    parser.add_argument("--only", choices=named, action="append", help="default: every part")
    options = parser.parse_args()
    gc.set_threshold(1_000_000)
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.only or named:
        print(f"{name}: {named[name].__doc__}\n")
        named[name](Bench(options.data.resolve(), options.work))
