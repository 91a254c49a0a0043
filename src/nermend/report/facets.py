"""What the error browser can filter by, and the addresses of its views."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from nermend.analysis import Analysis, Kind
from nermend.analysis.calibration import BANDS
from nermend.analysis.causes import CAUSES
from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.marking import OUTCOMES, PATTERNS, TWO_WAYS
from nermend.analysis.slices import KEYS, Slice, axis_title, slice_title
from nermend.analysis.spots import REPAIR, Filter, Mark, Spots, Where
from nermend.analysis.summary import ERROR_KINDS, TITLES
from nermend.core.display import printable
from nermend.explain import Explanation
from nermend.explain.cases import MEANINGS

_PROBES = {"probed": "any name that was probed", "context_suffices": "the context suffices"}
_LONG_NAME = 16
_WORDS_AND_SIGNS = re.compile(r"[^\W_]+|.", re.DOTALL)


class Facet(NamedTuple):
    key: str
    title: str
    values: Mapping[str, str]
    """The title of each value."""
    is_main: bool = False


def view(where: Filter) -> str:
    """The end of the address at which the browser shows these spots."""
    return "#names?" + urlencode({facet: printable(value) for facet, value in where.items()})


def rival_facets(names: Iterable[str]) -> dict[str, str]:
    """The facet of each tagger after the first."""
    return {name: f"tagger{number}" for number, name in enumerate(names, 2)}


def brief_names(names: Sequence[str]) -> list[str]:
    """Long names of taggers, without the words that they all begin or end with."""
    if len(names) < 2 or max(map(len, names)) <= _LONG_NAME:
        return list(names)
    words = [_WORDS_AND_SIGNS.findall(name) for name in names]
    most = min(map(len, words)) - 1
    head = next((at for at in range(most) if len({each[at] for each in words}) > 1), most)
    most -= head
    tail = next((at for at in range(most) if len({each[~at] for each in words}) > 1), most)
    middles = ("".join(each[head : len(each) - tail]) for each in words)
    return ["…" * bool(head) + middle + "…" * bool(tail) for middle in middles]


def probe_marks(explanation: Explanation | None) -> Iterator[tuple[Where, Mark]]:
    for case in explanation.listed if explanation else ():
        is_name = bool(case.label)
        keys = is_name and "probed", is_name and case.context_suffices and "context_suffices"
        for key in filter(None, (*keys, case.verdict, case.cause)):
            yield Where(case.index, case.start, case.end), ("why", str(key))


def band_title(band: str) -> str:
    return f"{band.replace('-', '–')}%"


def facets_of(
    spots: Spots, analysis: Analysis, taggers: Sequence[str], is_trained: bool
) -> list[Facet]:
    """Those that some spot has, with only the values that occur. Every class is always offered."""
    types = {label: label for label in spots.values("type")}
    untagged = {**types, UNTAGGED: "no name"}
    kinds = {kind.value: TITLES[kind].lower() for kind in (*ERROR_KINDS, Kind.CORRECT)}
    causes = {cause: cause.replace("_", " ") for cause in CAUSES}
    bands = {"doubtful": "under 90%", **{band: band_title(band) for band in BANDS}}
    first, *rivals = brief_names(taggers)
    named, whose = rival_facets(rivals), f", by {first}" * bool(rivals)
    strings = {
        str(number): item.text + (f", from line {line}" if (line := item.examples[0].line) else "")
        for number, item in enumerate(analysis.inconsistent, 1)
    }
    offered = (
        Facet("gold", "Gold type", untagged, True),
        Facet("tagged", f"Tagged as{whose}", untagged, True),
        Facet(REPAIR, "Repair", OUTCOMES, True),
        *(Facet(key, name, OUTCOMES, len(named) <= 2) for name, key in named.items()),
        Facet("type", "Either type", types),
        *(
            Facet(
                axis, axis_title(axis, is_trained), {k: slice_title(Slice(axis, k)) for k in keys}
            )
            for axis, keys in KEYS.items()
        ),
        Facet("pattern", "Pattern", {k: v.format(unit=spots.unit) for k, v in PATTERNS.items()}),
        Facet(TWO_WAYS, "Tagged in two ways", strings),
        Facet("cause", "Likely cause", causes),
        Facet("confidence", "Confidence", bands),
        Facet(
            "why", "Word against context", {**_PROBES, **{str(k): v for k, v in MEANINGS.items()}}
        ),
    )
    facets = [Facet("class", f"Class{whose}", {"errors": "any error", **kinds}, True)]
    for facet in offered:
        if held := set(spots.values(facet.key)):
            values = {value: title for value, title in facet.values.items() if value in held}
            facets.append(facet._replace(values=values))
    return facets
