"""An entity's probability, from its own score or from its sentence's N-best list."""

from math import exp
from numbers import Real

from nermend.core.text import MAX_SCORE, Sentence, Span


def as_probability(value: object) -> float | None:
    """None unless it is a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, float | Real):
        return None
    return None if value < 0 or not value <= MAX_SCORE else min(float(value), 1.0)


def probabilities(sentence: Sentence, *, has_lists: bool = False) -> dict[Span, float]:
    """Each entity's score or, without one, the share of the list's probability that has it.

    An entity with neither is left out. A lone candidate says nothing, unless its tagger was asked
    for more and had no others: ``has_lists`` says that the rest of its output has longer lists.
    """
    found = {span: span.score for span in sentence.names if span.score is not None}
    if len(sentence.candidates) < (1 if has_lists else 2):
        return found
    best = max(candidate.score for candidate in sentence.candidates)
    weights = [exp(candidate.score - best) for candidate in sentence.candidates]
    shares, total = dict.fromkeys(sentence.spans, 0.0), sum(weights)
    for candidate, weight in zip(sentence.candidates, weights, strict=True):
        for span in filter(shares.__contains__, candidate.spans):
            shares[span] += weight / total
    return shares | found
