"""seqeval's functions and schemes, with its names, arguments and results."""

from nermend.metrics.entities import BILOU, IOB1, IOB2, IOBES, IOE1, IOE2, get_entities
from nermend.metrics.scores import (
    accuracy_score,
    classification_report,
    f1_score,
    performance_measure,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)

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
