"""Which of several taggers is better, and why one does worse on another text."""

from nermend.analysis.error_table import Outcome
from nermend.comparison.drop import Drop, drop_files, split_drop
from nermend.comparison.taggers import (
    ChangedEntity,
    Comparison,
    Difference,
    Oracle,
    SliceDifference,
    compare,
    compare_files,
)

__all__ = [
    "ChangedEntity",
    "Comparison",
    "Difference",
    "Drop",
    "Oracle",
    "Outcome",
    "SliceDifference",
    "compare",
    "compare_files",
    "drop_files",
    "split_drop",
]
