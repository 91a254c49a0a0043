"""Cutting labelled text for cross-validation."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from nermend.core import Document
from nermend.core.text import RUN_LENGTH, in_runs
from nermend.learning.arrays import Ints

FOLDS = 5
MIN_DOCUMENTS = 10
"""Fewer documents than this are cut into runs of sentences, to have enough to test."""


def units_of(documents: Sequence[Document]) -> Sequence[Document]:
    if len(documents) >= MIN_DOCUMENTS:
        return documents
    sentences = sum(len(document.sentences) for document in documents)
    length = max(1, min(RUN_LENGTH, sentences // MIN_DOCUMENTS))
    return [run for document in documents for run in in_runs(document.sentences, length)]


def fold_numbers(documents: Sequence[Document]) -> Ints:
    """Folds are runs of consecutive documents: neighbours share names, and new text will not."""
    return np.arange(len(documents)) * FOLDS // max(1, len(documents))


def fold_groups(documents: Sequence[Document]) -> list[list[Document]]:
    runs = groupby(range(len(documents)), fold_numbers(documents).__getitem__)
    return [[documents[index] for index in run] for _, run in runs]
