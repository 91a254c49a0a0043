"""Precision, recall and F-score, with seqeval's averages and its rules for dividing by zero."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from math import inf, nan
from typing import Any, Literal, Protocol, cast, overload

import numpy as np
from numpy.typing import NDArray

from nermend.metrics.lenient import Tags
from nermend.metrics.strict import SchemeLike
from nermend.metrics.tallies import tally
from nermend.scoring import Counts

Average = Literal["micro", "macro", "weighted"]
ZeroDivision = Literal["warn", 0, 1]

AVERAGES: tuple[Average, ...] = ("micro", "macro", "weighted")
MEASURES = ("precision", "recall", "f-score")


def precision_recall_fscore_support(
    y_true: Tags,
    y_pred: Tags,
    *,
    average: Average | None = None,
    warn_for: Collection[str] = MEASURES,
    beta: float = 1.0,
    sample_weight: Sequence[float] | None = None,
    zero_division: ZeroDivision = "warn",
    scheme: SchemeLike | None = None,
    suffix: bool = False,
) -> tuple[Any, Any, Any, Any]:
    """Four numbers or, with no average, four arrays in order of type.

    With a scheme, the mode is strict. ``sample_weight`` has no effect, as in seqeval.
    """
    if beta < 0:
        raise ValueError("beta should be >=0 in the F-beta score")
    if average not in (None, *AVERAGES):
        raise ValueError(f"average has to be one of {(None, *AVERAGES)}")
    counts = tally(y_true, y_pred, scheme, suffix).values()
    return averaged(counts, average, zero_division, warn_for, beta)


def averaged(
    counts: Collection[Counts],
    average: Average | None,
    zero_division: ZeroDivision,
    warn_for: Collection[str],
    beta: float = 1.0,
) -> tuple[Any, Any, Any, Any]:
    counts = [sum(counts, Counts())] if average == "micro" else counts
    if zero_division == "warn":
        _warn(counts, warn_for)
    fill = 0.0 if zero_division in ("warn", 0) else 1.0
    support = np.array([each.gold for each in counts], dtype=np.int64)
    precision = np.array([each.precision if each.predicted else fill for each in counts])
    recall = np.array([each.recall if each.gold else fill for each in counts])
    scores = precision, recall, _f_score(precision, recall, beta)
    if average is None:
        return *scores, support
    total = int(support.sum())
    if average == "weighted" and not total:
        idle = 0.0 if any(each.predicted for each in counts) else fill
        return idle, fill, idle, 0
    weights = support if average == "weighted" else None
    p, r, f = (float(np.average(each, weights=weights)) if counts else nan for each in scores)
    return p, r, f, total


class _Scorer(Protocol):
    @overload
    def __call__(
        self,
        y_true: Tags,
        y_pred: Tags,
        *,
        average: Average = ...,
        suffix: bool = ...,
        mode: str | None = ...,
        sample_weight: Sequence[float] | None = ...,
        zero_division: ZeroDivision = ...,
        scheme: SchemeLike | None = ...,
    ) -> float: ...

    @overload
    def __call__(
        self, y_true: Tags, y_pred: Tags, *, average: None, **options: Any
    ) -> NDArray[np.float64]: ...


def _scorer(name: str, measure: str) -> _Scorer:
    def scorer(
        y_true: Tags,
        y_pred: Tags,
        *,
        average: Average | None = "micro",
        suffix: bool = False,
        mode: str | None = None,
        sample_weight: Sequence[float] | None = None,
        zero_division: ZeroDivision = "warn",
        scheme: SchemeLike | None = None,
    ) -> Any:
        """A number or, with ``average=None``, an array in order of type.

        Strict scoring needs both ``mode="strict"`` and a scheme, as in seqeval.
        """
        return precision_recall_fscore_support(
            y_true,
            y_pred,
            average=average,
            warn_for=(measure,),
            zero_division=zero_division,
            scheme=scheme if mode == "strict" else None,
            suffix=suffix,
        )[MEASURES.index(measure)]

    scorer.__name__ = scorer.__qualname__ = name  # for help(), and so that it can be pickled
    return cast(_Scorer, scorer)


precision_score = _scorer("precision_score", "precision")
recall_score = _scorer("recall_score", "recall")
f1_score = _scorer("f1_score", "f-score")


def _f_score(precision: NDArray[Any], recall: NDArray[Any], beta: float) -> NDArray[Any]:
    if beta == inf:
        return recall
    whole = beta**2 * precision + recall
    return np.asarray((1 + beta**2) * precision * recall / np.where(whole == 0, 1, whole))


def _warn(counts: Iterable[Counts], warn_for: Collection[str]) -> None:
    lacking = {
        (measure, side)
        for each in counts
        for measure, side, size in zip(
            MEASURES,
            ("predicted", "true", "true nor predicted"),
            (each.predicted, each.gold, each.gold + each.predicted),
            strict=True,
        )
        if measure in warn_for and not size
    }
    for measure, side in sorted(lacking):
        from sklearn.exceptions import UndefinedMetricWarning  # slow to import

        warnings.warn(
            f"{measure.capitalize()} is ill-defined and being set to 0.0 in labels with no {side} "
            "samples. Use `zero_division` parameter to control this behavior.",
            UndefinedMetricWarning,
            stacklevel=3,
        )
