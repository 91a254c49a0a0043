"""Counting names by type, in either of seqeval's modes."""

from collections.abc import Mapping

from nermend.metrics.lenient import Tags, lenient_entities
from nermend.metrics.strict import SchemeLike, scheme_named, strict_entities
from nermend.scoring import Counts
from nermend.scoring.batches import count_entities
from nermend.scoring.counts import Tally


def tally(
    y_true: Tags, y_pred: Tags, scheme: SchemeLike | None, suffix: bool
) -> Mapping[str, Counts]:
    """In order of type. With a scheme, the mode is strict."""
    require_alike(y_true, y_pred)
    sides = (
        strict_entities(side, scheme_named(scheme), suffix)
        if scheme
        else lenient_entities(side, suffix)
        for side in (y_true, y_pred)
    )
    count_entities(counts := Tally(), *sides)
    return counts.by_type()


def require_alike(y_true: Tags, y_pred: Tags) -> None:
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
