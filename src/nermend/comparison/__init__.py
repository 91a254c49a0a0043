"""Which of several taggers is better, and why one does worse on another text."""

from nermend.comparison.changes import Change, Outcome
from nermend.comparison.files import compare_files
from nermend.comparison.job import compare
from nermend.comparison.result import Comparison, Difference, Oracle, SliceDifference
from nermend.scoring.several import read_pairs

__all__ = [
    "Change",
    "Comparison",
    "Difference",
    "Oracle",
    "Outcome",
    "SliceDifference",
    "compare",
    "compare_files",
    "read_pairs",
]
