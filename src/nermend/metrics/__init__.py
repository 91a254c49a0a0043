"""seqeval's functions and schemes, with its names, arguments, averages and results."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf, nan
from typing import Any, Literal, Protocol, cast, overload

import numpy as np
from numpy.typing import NDArray

from nermend.core.counts import Tally
from nermend.metrics.entities import (
    BILOU,
    IOB1,
    IOB2,
    IOBES,
    IOE1,
    IOE2,
    SchemeLike,
    Tags,
    find_scheme,
    flatten,
    get_entities,
    lenient_entities,
    scheme_of,
    strict_entities,
)
from nermend.scoring import Counts
from nermend.scoring.batches import count_entities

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

Average = Literal["micro", "macro", "weighted"]
ZeroDivision = Literal["warn", 0, 1]
AVERAGES: tuple[Average, ...] = ("micro", "macro", "weighted")
_MEASURES = ("precision", "recall", "f-score")

_HEADINGS = ("precision", "recall", "f1-score", "support")
Report = dict[str, dict[str, float]]


def _count_by_type(
    y_true: Tags, y_pred: Tags, scheme: SchemeLike | None, suffix: bool
) -> Mapping[str, Counts]:
    """In order of type. With a scheme, the mode is strict."""
    _require_alike(y_true, y_pred)
    sides = (
        strict_entities(side, find_scheme(scheme), suffix)
        if scheme
        else lenient_entities(side, suffix)
        for side in (y_true, y_pred)
    )
    count_entities(counts := Tally(), *sides)
    return counts.by_type()


def _require_alike(y_true: Tags, y_pred: Tags) -> None:
    if any(issubclass(kind, str) for side in (y_true, y_pred) for kind in set(map(type, side))):
        raise TypeError("Found input variables without list of list: give a list for each sentence")
    if list(map(len, y_true)) == list(map(len, y_pred)):
        return
    sizes = [("sentences", len(y_true), len(y_pred))]
    pairs = enumerate(zip(y_true, y_pred, strict=False))
    sizes += ((f"tags in sentence {at}", len(left), len(right)) for at, (left, right) in pairs)
    for what, left, right in sizes:
        if left != right:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {left} and {right} "
                f"{what}"
            )


def precision_recall_fscore_support(
    y_true: Tags,
    y_pred: Tags,
    *,
    average: Average | None = None,
    warn_for: Collection[str] = _MEASURES,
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
    counts = _count_by_type(y_true, y_pred, scheme, suffix).values()
    return _average_scores(counts, average, zero_division, warn_for, beta)


def _average_scores(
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
        )[_MEASURES.index(measure)]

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
            _MEASURES,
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


@overload
def classification_report(
    y_true: Tags, y_pred: Tags, digits: int = ..., *, output_dict: Literal[True], **options: Any
) -> Report: ...


@overload
def classification_report(
    y_true: Tags,
    y_pred: Tags,
    digits: int = ...,
    *,
    output_dict: Literal[False] = ...,
    **options: Any,
) -> str: ...


def classification_report(  # type: ignore[misc]  # the overloads leave the options unnamed
    y_true: Tags,
    y_pred: Tags,
    digits: int = 2,
    suffix: bool = False,
    output_dict: bool = False,
    mode: str | None = None,
    sample_weight: Sequence[float] | None = None,
    zero_division: ZeroDivision = "warn",
    scheme: SchemeLike | None = None,
) -> str | Report:
    """The scores of each type and their averages. Strict mode can infer its scheme."""
    _require_alike(y_true, y_pred)
    scheme = (scheme or scheme_of(y_true, suffix)) if mode == "strict" else None
    counts = _count_by_type(y_true, y_pred, scheme, suffix)
    columns = _average_scores(counts.values(), None, zero_division, _MEASURES)
    types = dict(zip(counts, zip(*(each.tolist() for each in columns), strict=True), strict=True))
    means = {
        f"{a} avg": _average_scores(counts.values(), a, zero_division, _MEASURES) for a in AVERAGES
    }
    if output_dict:
        return {key: dict(zip(_HEADINGS, row, strict=True)) for key, row in (types | means).items()}
    width = max(digits, *map(len, types | means))

    def line(name: str, cells: Sequence[object]) -> str:
        shown = (f"{cell:.{digits}f}" if isinstance(cell, float) else cell for cell in cells)
        return f"{name:>{width}} {''.join(f' {cell:>9}' for cell in shown)}\n"

    parts = {"": _HEADINGS}, types, means
    return "\n".join("".join(map(line, part, part.values())) for part in parts)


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
        _require_alike(y_true, y_pred)
    gold, given = flatten(y_true), flatten(y_pred)
    _require_alike([gold], [given])
    return list(zip(gold, given, strict=True))
