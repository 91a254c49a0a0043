"""Names as seqeval's default mode reads them.

That is conlleval's way for the prefixes B, I, E and S. seqeval misreads the others, and so must
this module to give its results, which is why it does not use ``formats.schemes``.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nermend.formats.batches import Entities, Ints, edges_of, number_items

Tags = Sequence[Sequence[str]]
"""A list of tags for each sentence."""

_KNOWN = frozenset("BIES")
_ENDS = frozenset({"BB", "BS", "BO", "IB", "IS", "IO"})
_STARTS = frozenset({"EE", "EI", "SE", "SI", "OE", "OI"})


class Steps(NamedTuple):
    """Each step from one tag to the next, but those from O to O. An O follows every sentence."""

    places: Ints
    numbers: Ints
    pairs: list[tuple[str, str]]
    """What ``numbers`` index."""

    @classmethod
    def of(cls, sentences: Tags) -> "Steps":
        numbers, tags = number_items(chain.from_iterable(sentences), "O")
        numbers = np.insert(numbers, edges_of(sentences), 0)
        steps = numbers[:-1] * len(tags) + numbers[1:]
        distinct, numbers = np.unique(steps[places := np.flatnonzero(steps)], return_inverse=True)
        pairs = (divmod(step, len(tags)) for step in distinct.tolist())
        return cls(places, numbers, [(tags[last], tags[tag]) for last, tag in pairs])


def get_entities(seq: Sequence[str] | Tags, suffix: bool = False) -> list[tuple[str, int, int]]:
    """The type, first token and last token of each name. Sentences count on, with a gap of one."""
    found = lenient_entities([flattened(seq, between=("O",))], suffix)
    ends = (found.ends - 1).tolist()
    return list(zip(found.label_list(), found.starts.tolist(), ends, strict=True))


def lenient_entities(sentences: Tags, suffix: bool) -> Entities:
    places, numbers, pairs = Steps.of(sentences)
    parts = {tag: _split(tag, suffix) for tag in dict.fromkeys(chain.from_iterable(pairs))}
    starts, ends, types = [], [], []
    for (last, last_type), (prefix, label) in ((parts[a], parts[b]) for a, b in pairs):
        is_new = label != last_type
        ends.append(last in "ES" or last + prefix in _ENDS or (is_new and last not in "O."))
        starts.append(prefix in "BS" or last + prefix in _STARTS or (is_new and prefix not in "O."))
        types.append(last_type)
    is_start, is_end = (np.array(each, dtype=np.bool_)[numbers] for each in (starts, ends))
    opened = np.concatenate([[0], np.maximum.accumulate(places * is_start)])[:-1]
    return Entities(opened[is_end], places[is_end], numbers[is_end], types)


def flattened(tags: Sequence[str] | Tags, between: Iterable[str] = ()) -> list[str]:
    """One list, from one or from a list of them."""
    return [t for row in tags for t in ([row] if isinstance(row, str) else chain(row, between))]


def require_tag(tag: object) -> None:
    if not isinstance(tag, str) or not tag:
        raise ValueError(f"{tag!r} is not a tag: give strings such as 'O' and 'B-PER'")


def _split(tag: str, suffix: bool) -> tuple[str, str]:
    require_tag(tag)
    prefix, rest = (tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:])
    label = rest.rsplit("-", 1)[0] if suffix else rest.split("-", 1)[-1]
    joint = rest[-1:] if suffix else rest[:1]
    if tag != "O" and not (prefix in _KNOWN and joint in ("", "-")):
        warnings.warn(
            f"{tag} seems not to be NE tag. seqeval's default mode may miscount it; "
            "nermend.score reads BILOU and BMES too.",
            stacklevel=2,
        )
    return prefix, label or "_"
