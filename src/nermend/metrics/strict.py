"""Names as seqeval's strict mode reads them."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

import numpy as np

from nermend.formats.batches import Entities
from nermend.metrics.lenient import Steps, Tags, require_tag


@dataclass(frozen=True, slots=True)
class StrictScheme:
    """Which steps from one tag to the next start a name, go on with it, and end it.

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


def scheme_named(scheme: SchemeLike) -> StrictScheme:
    if isinstance(scheme, StrictScheme):
        return scheme
    name = getattr(scheme, "__name__", str(scheme)).upper()
    if name not in _BY_NAME:
        raise ValueError(f"scheme must be one of {', '.join(_BY_NAME)}, not {scheme!r}")
    return _BY_NAME[name]


def scheme_of(sentences: Tags, suffix: bool) -> StrictScheme:
    used = {_split(tag, suffix)[0] for tag in set(chain.from_iterable(sentences))}
    for scheme in (IOB2, IOE2, IOBES, BILOU):
        if used - {"I", "O"} and used <= set(scheme.prefixes):
            return scheme
    raise ValueError(f"the prefixes {sorted(used)} do not show the scheme: give it as scheme=")


def strict_entities(sentences: Tags, scheme: StrictScheme, suffix: bool) -> Entities:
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
    return Entities(firsts, lasts, types, [_split(tag, suffix)[1] for _, tag in pairs])


@lru_cache(maxsize=2**16)
def _step(last: str, tag: str, scheme: StrictScheme, suffix: bool) -> tuple[bool, ...]:
    (last_prefix, last_type), (prefix, label) = _split(last, suffix), _split(tag, suffix)
    if prefix not in scheme.prefixes:
        raise ValueError(
            f"Invalid token is found: {tag}. Allowed prefixes are: {'|'.join(scheme.prefixes)}."
        )
    step = f"{last_prefix}{prefix}{'=' if last_type == label else '!'}"
    return tuple(bool(re.match(rule, step)) for rule in (scheme.start, scheme.inside, scheme.end))


def _split(tag: str, suffix: bool) -> tuple[str, str]:
    require_tag(tag)
    prefix, rest = (tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:])
    return prefix, rest.strip("-") or "_"
