"""seqeval's measures of single tags."""

from collections.abc import Sequence

from nermend.metrics.lenient import Tags, flattened
from nermend.metrics.tallies import require_alike


def accuracy_score(y_true: Sequence[str] | Tags, y_pred: Sequence[str] | Tags) -> float:
    """The share of tags that are the same."""
    pairs = _pairs(y_true, y_pred)
    return sum(gold == given for gold, given in pairs) / len(pairs)


def performance_measure(
    y_true: Sequence[str] | Tags, y_pred: Sequence[str] | Tags
) -> dict[str, int]:
    """True and false positives and negatives among tags, where O is negative."""
    counts = dict.fromkeys(("TP", "FP", "FN", "TN"), 0)
    for gold, given in _pairs(y_true, y_pred):
        counts[("T" if gold == given else "F") + ("N" if given == "O" else "P")] += 1
    return counts


def _pairs(y_true: Sequence[str] | Tags, y_pred: Sequence[str] | Tags) -> list[tuple[str, str]]:
    """seqeval pairs lists of unequal length without a word; this refuses them."""
    if not any(isinstance(tags, str) for tags in (*y_true, *y_pred)):
        require_alike(y_true, y_pred)
    gold, given = flattened(y_true), flattened(y_pred)
    require_alike([gold], [given])
    return list(zip(gold, given, strict=True))
