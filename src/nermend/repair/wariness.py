"""Repairing text that is unlike the labelled text.

What a repairer has learnt about words and spellings misleads it in another domain, where it would
drop good names for looking strange. So each stage has a second, wary set of weights that leaves
those properties out, and the fewer of a window's names are known, the more that set counts.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from nermend.learning.arrays import Floats, Mask
from nermend.repair.places import Place

WARY_VARIANCE = 0.03
_FOREIGN, _AT_HOME = 0.3, 0.55
"""The share of names that are known, over the same share when the repairer was fitted."""
_BENEFIT_OF_DOUBT = 100
"""A window counts as having this many more names, as familiar as usual."""
_LEARNT = re.compile(
    r"""last\ verdict | Probability | .*known\b
    | name-odds | whole | chance
    | (sentence|form|context|document) (\ (same|cut|new|joined|stretched|shifted|type\ .*))? $
    | (written|caseless|string|words|left|right|shape|pattern|length|typed-length|case)\s
    | (first|last|before|after)\ (own|rival)""",
    re.VERBOSE,
)


def portable(properties: Iterable[str]) -> Mask:
    """Which properties owe nothing to the words and shapes of the labelled text."""
    return np.array([not _LEARNT.match(name) for name in properties], dtype=bool)


def deference(mended: float) -> float:
    """How far to be wary at all, given the share of a tagger's errors that structure mends.

    Against a tagger that it mends so much, the labelled text is the better guide anywhere.
    """
    return float(np.interp(mended, (0.15, 0.35), (1.0, 0.0)))


def wariness(places: Sequence[Place], usual: float) -> Floats:
    """For each sentence, from 0 to 1. ``usual`` is the share of names known in fitting."""
    if not usual:
        return np.zeros(len(places))
    windows, known = np.array([place.window for place in places]), []
    for place in places:
        strings = (place.lower[span.start : span.end] for span in place.sentence.spans)
        known.append(sum(map(bool, map(place.knowledge.lexicon.in_any_case, strings))))
    names = np.bincount(windows, [len(place.sentence.spans) for place in places])
    ratios = (np.bincount(windows, known) / usual + _BENEFIT_OF_DOUBT) / (names + _BENEFIT_OF_DOUBT)
    return np.asarray(np.interp(ratios[windows], (_FOREIGN, _AT_HOME), (1.0, 0.0)))
