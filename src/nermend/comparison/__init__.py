"""Which of several taggers is better, and why one does worse on another text."""

from nermend.comparison.changes import Change, Outcome
from nermend.comparison.drop import Drop, split_drop
from nermend.comparison.files import compare_files, drop_files
from nermend.comparison.job import compare
from nermend.comparison.result import Comparison, Difference, Oracle, SliceDifference
from nermend.scoring.several import read_pairs

__all__ = [
    "Change",
    "Comparison",
    "Difference",
    "Drop",
    "Oracle",
    "Outcome",
    "SliceDifference",
    "compare",
    "compare_files",
    "drop_files",
    "read_pairs",
    "split_drop",
]
