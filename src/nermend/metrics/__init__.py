"""seqeval's functions and schemes, with its names, arguments and results."""

from nermend.metrics.averages import (
    f1_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from nermend.metrics.lenient import get_entities
from nermend.metrics.reports import classification_report
from nermend.metrics.strict import BILOU, IOB1, IOB2, IOBES, IOE1, IOE2
from nermend.metrics.tokens import accuracy_score, performance_measure

__all__ = [
    "BILOU",
    "IOB1",
    "IOB2",
    "IOBES",
    "IOE1",
    "IOE2",
    "accuracy_score",
    "classification_report",
    "f1_score",
    "get_entities",
    "performance_measure",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
]
