"""What the scores of an N-best list must be: log-probabilities, best first."""

from collections.abc import Sequence
from itertools import pairwise
from math import isfinite

from nermend.core.errors import InputError

_ROUNDING = 1e-4
"""How far single precision may lift the log-probability of a sure candidate above 0."""
_TIE = 1e-6
_REMEDY = (
    "Give each candidate the natural log of its probability: negate a loss, take the log of a "
    "probability, or apply log-softmax to raw scores"
)


class ScoreError(InputError):
    """Scores that cannot be ranked or weighed."""


def check_scores(scores: Sequence[float]) -> None:
    """Only their differences are used, so their probabilities need not add up to 1."""
    if not all(map(isfinite, scores)):
        odd = next(score for score in scores if not isfinite(score))
        raise ScoreError(f"the score {odd} is no log-probability", _REMEDY)
    best = max(scores, default=0)
    if best > _ROUNDING or (best > 0 and sum(score > 0 for score in scores) > 1):
        raise ScoreError(f"the score {best:g} is above 0, so it is no log-probability", _REMEDY)
    if any(b > a + _TIE for a, b in pairwise(scores)):
        raise ScoreError("the candidates are not in order of score", "Put the highest first")
