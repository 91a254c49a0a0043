"""Lining a prediction up with its gold, and counting what is right."""

from nermend.scoring.alignment import Align
from nermend.scoring.counts import Counts, Level, Score, score
from nermend.scoring.files import Scored, score_files
from nermend.scoring.pairs import Pair, read_pair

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
