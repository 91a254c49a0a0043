"""Encoders that were tuned on the tasks, kept in the work folder as their scores."""

import time
from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np

from nermend.repair import Fit, fit
from nermend.repair.context import TaggerOutput
from nermend.repair.evidence.encoder import EncoderEvidence
from nermend.scoring import Pair
from outputs import BERT, Bench

_TUNE = EncoderEvidence.tune


def encoder_for(task: str) -> str:
    if task.startswith("bert-"):
        return BERT
    return "google-bert/bert-base-chinese" if "cluener" in task else "FacebookAI/roberta-base"


@dataclass(frozen=True, eq=False)
class Replayed(EncoderEvidence):
    """Its only new text is the task's test text."""

    test: np.ndarray = field(default=None)

    def scores(self, output: TaggerOutput) -> np.ndarray:
        return self.held_out.get(output, self.test)


def replayed(bench: Bench, task: str, size: int, test: Pair):
    """What stands in for ``EncoderEvidence.tune``."""
    file = bench.work / f"encoder.{task}.{size}.npz"

    def tuned(source, training, *options) -> Replayed:
        if not file.exists():
            start, real = time.process_time(), _TUNE(source, training, *options)
            took, lists = time.process_time() - start, training.every[0].output.text.lists
            new = real.scores(TaggerOutput(test.predicted, lists, per_document=False, list_size=0))
            np.savez(file, *real.held_out.values(), test=new, seconds=took)
        with np.load(file) as kept:
            folds = {fold.output: kept[f"arr_{n}"] for n, fold in enumerate(training.every)}
            return Replayed(None, folds, kept["test"])

    return tuned


def fit_with_encoder(bench: Bench, task: str, size: int, pair: Pair, test: Pair) -> Fit:
    with patch.object(EncoderEvidence, "tune", replayed(bench, task, size, test)):
        return fit(pair.gold, pair.predicted, encoder=encoder_for(task))
