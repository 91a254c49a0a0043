"""Precision, recall and F1 of documents and of files, with significance and oracles."""

from nermend.core.counts import Counts, Level
from nermend.inputs.alignment import Align
from nermend.inputs.reading import Pair
from nermend.scoring.files import Scored, read_pair, score_files
from nermend.scoring.scores import Score, score

__all__ = [
    "Align",
    "Counts",
    "Level",
    "Pair",
    "Score",
    "Scored",
    "read_pair",
    "score",
    "score_files",
]
