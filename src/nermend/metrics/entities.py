"""Entities as seqeval reads them, in its default mode and its strict one.

The default is conlleval's way for the prefixes B, I, E and S. seqeval misreads the others, and so
must this module to give its results, which is why it does not use ``formats.tags``.
"""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from nermend.core.arrays import Ints, edges_of, number_values
from nermend.formats.batches import EntityArrays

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
        numbers, tags = number_values(chain.from_iterable(sentences), "O")
        numbers = np.insert(numbers, edges_of(sentences), 0)
        steps = numbers[:-1] * len(tags) + numbers[1:]
        distinct, numbers = np.unique(steps[places := np.flatnonzero(steps)], return_inverse=True)
        pairs = (divmod(step, len(tags)) for step in distinct.tolist())
        return cls(places, numbers, [(tags[last], tags[tag]) for last, tag in pairs])


def get_entities(seq: Sequence[str] | Tags, suffix: bool = False) -> list[tuple[str, int, int]]:
    """Each entity's type, first token and last token. Sentences count on, with a gap of one."""
    found = lenient_entities([flatten(seq, between=("O",))], suffix)
    ends = (found.ends - 1).tolist()
    return list(zip(found.label_list(), found.starts.tolist(), ends, strict=True))


def lenient_entities(sentences: Tags, suffix: bool) -> EntityArrays:
    places, numbers, pairs = Steps.of(sentences)
    parts = {
        tag: _split_leniently(tag, suffix) for tag in dict.fromkeys(chain.from_iterable(pairs))
    }
    starts, ends, types = [], [], []
    for (last, last_type), (prefix, label) in ((parts[a], parts[b]) for a, b in pairs):
        is_new = label != last_type
        ends.append(last in "ES" or last + prefix in _ENDS or (is_new and last not in "O."))
        starts.append(prefix in "BS" or last + prefix in _STARTS or (is_new and prefix not in "O."))
        types.append(last_type)
    is_start, is_end = (np.array(each, dtype=np.bool_)[numbers] for each in (starts, ends))
    opened = np.concatenate([[0], np.maximum.accumulate(places * is_start)])[:-1]
    return EntityArrays(opened[is_end], places[is_end], numbers[is_end], types)


def flatten(tags: Sequence[str] | Tags, between: Iterable[str] = ()) -> list[str]:
    """One list, from one or from a list of them."""
    return [t for row in tags for t in ([row] if isinstance(row, str) else chain(row, between))]


def _split_prefix(tag: object, suffix: bool) -> tuple[str, str]:
    if not isinstance(tag, str) or not tag:
        raise ValueError(f"{tag!r} is not a tag: give strings such as 'O' and 'B-PER'")
    return (tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:])


def _split_leniently(tag: str, suffix: bool) -> tuple[str, str]:
    prefix, rest = _split_prefix(tag, suffix)
    label = rest.rsplit("-", 1)[0] if suffix else rest.split("-", 1)[-1]
    joint = rest[-1:] if suffix else rest[:1]
    if tag != "O" and not (prefix in _KNOWN and joint in ("", "-")):
        warnings.warn(
            f"{tag} seems not to be NE tag. seqeval's default mode may miscount it; "
            "nermend.score reads BILOU and BMES too.",
            stacklevel=2,
        )
    return prefix, label or "_"


@dataclass(frozen=True, slots=True)
class StrictScheme:
    """Which steps from one tag to the next start an entity, go on with it, and end it.

    A step is the two prefixes, then ``=`` or ``!`` for whether the types are the same.
    """

    name: str
    prefixes: str = field(repr=False)
    start: str = field(repr=False)
    inside: str = field(repr=False)
    end: str = field(repr=False)


IOB1 = StrictScheme("IOB1", "IOB", "[OB]I.|II!|[IB]B=", "[BI]I=", "[IB]O.|[IB]I!|IB.|BB=")
IOB2 = StrictScheme("IOB2", "IOB", ".B.", "[BI]I=", "[IB][OB].|[IB]I!")
IOE1 = StrictScheme("IOE1", "IOE", "[OE]I.|II!|EE=", "I[IE]=", "IO.|I[IE]!|E[IE]=")
IOE2 = StrictScheme("IOE2", "IOE", "[OE][IE].|I[IE]!", "I[IE]=", "E..")
IOBES = StrictScheme("IOBES", "IOBES", ".[BS].", "[BI][IE]=", "[SE]..")
BILOU = StrictScheme("BILOU", "BILOU", ".[BU].", "[BI][IL]=", "[UL]..")
SchemeLike = StrictScheme | type | str
"""One of the six above, seqeval's class for it, or its name."""
_BY_NAME = {scheme.name: scheme for scheme in (IOB1, IOB2, IOE1, IOE2, IOBES, BILOU)}


def find_scheme(scheme: SchemeLike) -> StrictScheme:
    if isinstance(scheme, StrictScheme):
        return scheme
    name = getattr(scheme, "__name__", str(scheme)).upper()
    if name not in _BY_NAME:
        raise ValueError(f"scheme must be one of {', '.join(_BY_NAME)}, not {scheme!r}")
    return _BY_NAME[name]


def scheme_of(sentences: Tags, suffix: bool) -> StrictScheme:
    used = {_split_strictly(tag, suffix)[0] for tag in set(chain.from_iterable(sentences))}
    for scheme in (IOB2, IOE2, IOBES, BILOU):
        if used - {"I", "O"} and used <= set(scheme.prefixes):
            return scheme
    raise ValueError(f"the prefixes {sorted(used)} do not show the scheme: give it as scheme=")


def strict_entities(sentences: Tags, scheme: StrictScheme, suffix: bool) -> EntityArrays:
    places, numbers, pairs = Steps.of(sentences)
    rules = [_step(*pair, scheme, suffix) for pair in pairs]
    starts, goes_on, ends = np.array(rules, dtype=np.bool_).reshape(-1, 3)[numbers].T
    found, start, kind = [], None, 0
    for at, number, opens, continues, closes in zip(
        *(each.tolist() for each in (places, numbers, starts, goes_on, ends)), strict=True
    ):
        if start is None or not continues:
            if start is not None and closes:
                found.append((start, at, kind))
            start, kind = at if opens else None, number
    firsts, lasts, types = np.array(found, dtype=np.intp).reshape(-1, 3).T
    return EntityArrays(firsts, lasts, types, [_split_strictly(tag, suffix)[1] for _, tag in pairs])


@lru_cache(maxsize=2**16)
def _step(last: str, tag: str, scheme: StrictScheme, suffix: bool) -> tuple[bool, ...]:
    last_prefix, last_type = _split_strictly(last, suffix)
    prefix, label = _split_strictly(tag, suffix)
    if prefix not in scheme.prefixes:
        raise ValueError(
            f"Invalid token is found: {tag}. Allowed prefixes are: {'|'.join(scheme.prefixes)}."
        )
    step = f"{last_prefix}{prefix}{'=' if last_type == label else '!'}"
    return tuple(bool(re.match(rule, step)) for rule in (scheme.start, scheme.inside, scheme.end))


def _split_strictly(tag: str, suffix: bool) -> tuple[str, str]:
    prefix, rest = _split_prefix(tag, suffix)
    return prefix, rest.strip("-") or "_"
