"""seqeval's classification report."""

from collections.abc import Sequence
from typing import Any, Literal, overload

from nermend.metrics.averages import AVERAGES, MEASURES, ZeroDivision, averaged
from nermend.metrics.lenient import Tags
from nermend.metrics.strict import SchemeLike, scheme_of
from nermend.metrics.tallies import require_alike, tally

_HEADINGS = ("precision", "recall", "f1-score", "support")

Report = dict[str, dict[str, float]]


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
    require_alike(y_true, y_pred)
    scheme = (scheme or scheme_of(y_true, suffix)) if mode == "strict" else None
    counts = tally(y_true, y_pred, scheme, suffix)
    columns = averaged(counts.values(), None, zero_division, MEASURES)
    types = dict(zip(counts, zip(*(each.tolist() for each in columns), strict=True), strict=True))
    means = {f"{a} avg": averaged(counts.values(), a, zero_division, MEASURES) for a in AVERAGES}
    if output_dict:
        return {key: dict(zip(_HEADINGS, row, strict=True)) for key, row in (types | means).items()}
    width = max(digits, *map(len, types | means))

    def line(name: str, cells: Sequence[object]) -> str:
        shown = (f"{cell:.{digits}f}" if isinstance(cell, float) else cell for cell in cells)
        return f"{name:>{width}} {''.join(f' {cell:>9}' for cell in shown)}\n"

    parts = {"": _HEADINGS}, types, means
    return "\n".join("".join(map(line, part, part.values())) for part in parts)
