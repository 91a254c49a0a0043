"""A score so high that one side is likely a copy of the other, read in place of what was meant."""

from collections.abc import Iterator, Sequence

from nermend.core import InputError
from nermend.core.errors import listed
from nermend.formats.corpus import Corpus
from nermend.formats.layers import Claim, Evidence, Layer
from nermend.formats.source import Role
from nermend.scoring.counts import Counts

_BESIDE_A_LAYER, _BESIDE_A_TRACE = 0.99, 0.95
"""A copy of the gold falls short of a perfect score once the gold has been corrected."""


def require_no_copy(gold: Corpus, predicted: Corpus, counts: Counts) -> None:
    if gold.role is Role.GOLD_NAMED_TWICE or not counts.correct:
        return
    f1 = counts.f1
    for corpus, option in ((predicted, "--pred-column"), (gold, "--tag-column")):
        for path, (layer, _, doubts) in corpus.choices.items():
            rivals = _rivals(layer, doubts, is_gold=corpus is gold)
            if others := [each.shown for each, least in rivals if f1 >= least]:
                cause = (
                    f"gold and prediction are {'nearly ' * (f1 < 1)}the same, so {layer.shown} "
                    f"may be a copy of the other side, and {listed(others, 'or')} may be what is "
                    "meant"
                )
                raise InputError(cause, f"Name the one to read with {option}", path)


def _rivals(
    layer: Layer, doubts: Sequence[Layer], *, is_gold: bool
) -> Iterator[tuple[Layer, float]]:
    """What else may be meant, each with the F1 from which that is likely."""
    for each in doubts:
        is_trace = each.evidence is Evidence.POSSIBLE
        if is_gold:
            is_out = layer.claim is Claim.GOLD or each.claim is Claim.PREDICTION or each.is_empty
            is_out = is_out or (is_trace and not each.is_positional)
        else:
            is_out = layer.claim is Claim.PREDICTION and is_trace and each.is_empty
        is_named = layer.claim is Claim.PREDICTION or each.claim is Claim.GOLD
        if not is_out:
            yield each, 1 if is_named else _BESIDE_A_TRACE if is_trace else _BESIDE_A_LAYER
