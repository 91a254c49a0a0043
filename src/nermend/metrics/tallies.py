"""Counting names by type, in either of seqeval's modes."""

from collections import Counter

from nermend.metrics.lenient import Tags, get_entities
from nermend.metrics.strict import SchemeLike, scheme_named, strict_names
from nermend.scoring import Counts


def tally(y_true: Tags, y_pred: Tags, scheme: SchemeLike | None, suffix: bool) -> dict[str, Counts]:
    """In order of type. With a scheme, the mode is strict."""
    require_alike(y_true, y_pred)
    gold, predicted = (_names(side, scheme, suffix) for side in (y_true, y_pred))
    sides = [Counter(label for label, _ in each) for each in (gold, predicted, gold & predicted)]
    labels = sorted(sides[0] | sides[1])
    return {label: Counts(*(side[label] for side in sides)) for label in labels}


def require_alike(y_true: Tags, y_pred: Tags) -> None:
    if any(isinstance(tags, str) for side in (y_true, y_pred) for tags in side):
        raise TypeError("Found input variables without list of list: give a list for each sentence")
    sizes = [("sentences", len(y_true), len(y_pred))]
    pairs = enumerate(zip(y_true, y_pred, strict=False))
    sizes += ((f"tags in sentence {at}", len(left), len(right)) for at, (left, right) in pairs)
    for what, left, right in sizes:
        if left != right:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {left} and {right} "
                f"{what}"
            )


def _names(sentences: Tags, scheme: SchemeLike | None, suffix: bool) -> set[tuple[str, object]]:
    if scheme is None:
        return {(label, (start, last)) for label, start, last in get_entities(sentences, suffix)}
    rules = scheme_named(scheme)
    return {
        (label, (number, start, last))
        for number, tags in enumerate(sentences)
        for label, start, last in strict_names(tags, rules, suffix)
    }
