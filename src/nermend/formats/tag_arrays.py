"""What ``schemes.chunks`` does, for many sentences at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.formats.schemes import CLOSERS, OPENERS, Form, Tag

Ints = NDArray[np.intp]

_INSIDES = "", "I", "M", "IM"
"""All that a scheme can tell apart between a name's first prefix and its last."""


class Names(NamedTuple):
    """Names in order, none overlapping."""

    starts: Ints
    ends: Ints
    types: Ints
    labels: Sequence[str]
    """What ``types`` index."""


def names_in(
    places: Ints,
    numbers: Ints,
    tags: Sequence[Tag],
    opens: NDArray[np.bool_],
    keeps: Callable[[Form], bool] | None,
) -> tuple[Names, list[tuple[Form, int, int]]]:
    """The names whose forms it ``keeps``, and every form with its first place and its count.

    The token at each of ``places`` has the tag that ``numbers`` gives, and all others have O.
    """
    labels = sorted({tag.label for tag in tags} - {""})
    is_named = np.array([bool(tag.label) for tag in tags], dtype=np.bool_)[numbers]
    places, numbers = places[is_named], numbers[is_named]
    index = {label: at for at, label in enumerate(labels)}
    types = np.array([index.get(tag.label, -1) for tag in tags], dtype=np.intp)[numbers]
    prefixes = np.array([ord(tag.prefix) for tag in tags], dtype=np.intp)[numbers]

    touches = np.zeros(len(places), dtype=np.bool_)
    touches[1:] = (np.diff(places) == 1) & (np.diff(types) == 0) & ~opens[places[1:]]
    goes_on = touches & ~np.isin(prefixes, list(map(ord, OPENERS)))
    goes_on[1:] &= ~np.isin(prefixes[:-1], list(map(ord, CLOSERS)))
    firsts = np.flatnonzero(~goes_on)
    sizes = np.diff(firsts, append=len(places))
    lasts = firsts + sizes - 1

    middles = np.cumsum(prefixes == ord("M"))
    has_m = middles[np.maximum(lasts - 1, firsts)] - middles[firsts]
    insides = np.where(sizes > 2, (has_m < sizes - 2) + 2 * (has_m > 0), 0)
    parts = prefixes[firsts], insides, np.where(sizes > 1, prefixes[lasts], 0), touches[firsts]
    codes = np.ravel_multi_index(parts, (128, len(_INSIDES), 128, 2))
    _, seen, kinds, counts = np.unique(codes, True, True, True)
    forms = [
        Form(chr(first) + _INSIDES[inside] + (chr(last) if last else ""), bool(twin))
        for first, inside, last, twin in zip(*(part[seen] for part in parts), strict=True)
    ]
    tally = list(zip(forms, places[firsts[seen]].tolist(), counts.tolist(), strict=True))
    if keeps:
        is_kept = np.array(list(map(keeps, forms)), dtype=np.bool_)[kinds]
        firsts, lasts = firsts[is_kept], lasts[is_kept]
    return Names(places[firsts], places[lasts] + 1, types[firsts], labels), tally
