"""Words for types, strings and scores, in the sentences of findings."""

from collections import Counter
from collections.abc import Collection, Sequence

from nermend.analysis.spots import Spot

_LONGEST_QUOTE = 40
_PLAIN = {
    "people": ("per", "person"),
    "organisations": ("org", "organisation", "organization"),
    "places": ("loc", "location"),
}


class Nouns:
    """What to call the names of a type: "places" for LOC, and "GPE names" for a less usual one."""

    def __init__(self, labels: Collection[str]) -> None:
        spelt = {n: [x for x in labels if x.casefold() in each] for n, each in _PLAIN.items()}
        self._plain = {found[0]: noun for noun, found in spelt.items() if len(found) == 1}

    def of(self, label: str | None, *, opening: bool = True) -> str:
        if label is not None and label not in self._plain:
            return f"{label} names"
        noun = "names" if label is None else self._plain[label]
        return noun.capitalize() if opening else noun


def quote(text: str) -> str:
    return f"“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”"


def such_as(spots: Sequence[Spot]) -> str:
    """Their commonest strings, to follow a noun."""
    strings = [quote(text) for text, _ in Counter(spot.text for spot in spots).most_common(2)]
    return f" ({'such as ' * (len(spots) > 1)}{' and '.join(strings)})"


def commonest(spots: Sequence[Spot], most: int = 2) -> str:
    """A sentence that names the strings with the most errors."""
    found = Counter(spot.text for spot in spots).most_common(most)
    repeats = found[0][1] > 2
    *first, last = (quote(text) + f" (×{count:,})" * repeats for text, count in found)
    verb = "errs most on" if repeats else "errs on such names as"
    return f"It {verb} {', '.join(first)}{' and ' * bool(first)}{last}."


def size_of(stake: float) -> str:
    """A difference of F1 in points, no finer than a sentence needs: ``3.1``."""
    return f"{100 * abs(stake):.{1 if abs(stake) >= 0.001 else 2}f}"
