"""Where this tagger tends to go wrong: which edits, of which types, at which words."""

from collections.abc import Iterator

import numpy as np

from nermend.core.arrays import Mask
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.extraction.token_table import (
    CAPITAL,
    UNSPACED,
    extend_to_suffixes,
    touching_runs,
    vary_boundaries,
)
from nermend.learning.features import FeatureKind, Features
from nermend.repair.context import CandidateTable, Context
from nermend.repair.evidence.base import Evidence, Proposals

_PLACES = "before2", "before", "first", "second", "previous", "last", "after", "after2"
_STEPS = np.array([[-2], [-1], [0], [1], [-2], [-1], [0], [1]])
_WORDS = "|".join(
    [
        "string {side} {label} {string}",
        *(
            f"{place} {{side}} {{label}} {{{place}}}*0.5"
            for place in ("before", "first", "last", "after")
        ),
        *(
            f"words {place} {{{one}}} {{{other}}}{typed}*0.7"
            for place, one, other in zip(
                ("before", "left", "first", "last", "right", "after"),
                _PLACES[:3] + _PLACES[4:7],
                _PLACES[1:4] + _PLACES[5:],
                strict=True,
            )
            for typed in ("", " {label}")
        ),
    ]
)


class ErrorPatternEvidence(Evidence):
    name = "habits"

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        text, own = context.text, context.own
        starts, ends = touching_runs(own)
        if len(starts):
            fits = ends - starts <= MAX_PHRASE_TOKENS
            low, high = own.overlapped(starts[fits], ends[fits])
            for piece in (low, high - 1):
                yield Proposals(starts[fits], ends[fits], own.labels[piece])
        # A neighbour that looks like more of the entity leaves any boundary in doubt.
        beside = text.flags[own.starts - 1] | text.flags[own.ends]
        if (
            unsure := unsure | ((beside & (CAPITAL | UNSPACED)) > 0)
        ).any() and context.resources.span_model:
            yield Proposals(*vary_boundaries(text, own.take(unsure)))
            yield Proposals(*extend_to_suffixes(text, own.take(unsure)))

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        text, starts, ends = rows.context.text, rows.starts, rows.ends
        places, lengths = np.array([starts, ends]).repeat(4, 0) + _STEPS, ends - starts
        shapes = text.shapes[places]
        features.add(
            "name|type {label}|how {how}|how {how} {label}|how {how} {label} from {old}"
            "|same-type {how} {same}|familiar {how} {known}|familiar {how} {known} {label}"
            "|case {how} {case}|length {how} {length}|script {how} {script} {long}"
            "|left {extent} {before} {first}|right {extent} {last} {after}",
            same=rows.labels == rows.olds,
            length=np.minimum(lengths, 4),
            before=shapes[1],
            first=shapes[2],
            last=shapes[5],
            after=shapes[6],
        )
        features.add(
            "typed-length {label} {length}|shape {label} {side} {first} {size}",
            kind=FeatureKind.LEARNT,
            length=np.minimum(lengths, 4),
            first=shapes[2],
            size=np.minimum(lengths, 2),
        )
        if rows.context.resources.span_model:
            words = dict(zip(_PLACES, text.lower[places], strict=True))
            string = text.strings(starts, starts + np.minimum(lengths, 8))
            features.add(_WORDS, rows=None, kind=FeatureKind.WORDS, string=string, **words)
