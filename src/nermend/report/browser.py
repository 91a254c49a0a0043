"""The data of the page's error browser and label review: facets, links and embedded JSON.

scripts/data.js reads the JSON, and calls a row of the error table a spot.
"""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup

from nermend.analysis import ErrorClass
from nermend.analysis.calibration import BANDS
from nermend.analysis.causes import CAUSES
from nermend.analysis.error_table import REPAIR, UNTAGGED, Filter, Mark
from nermend.analysis.facets import OUTCOMES, PATTERNS, TWO_WAYS, name_tagger_facets
from nermend.analysis.result import ERROR_CLASSES
from nermend.analysis.slices import SLICE_KEYS, Slice, axis_title, slice_title
from nermend.audit.decisions import fingerprint
from nermend.core import Sentence, Span, sentences_of
from nermend.core.display import printable, spacing
from nermend.core.documents import labels_of
from nermend.core.sampling import sample_documents, sentence_ranges
from nermend.explain.cases import MEANINGS
from nermend.languages import Language
from nermend.live.repair_trial import sentence_keys
from nermend.repair import Change
from nermend.report.commands import MergedTypes
from nermend.report.contents import Report

_PROBES = {"probed": "any name that was probed", "context_suffices": "the context suffices"}
_LONG_NAME = 16
_WORDS_AND_SIGNS = re.compile(r"[^\W_]+|.", re.DOTALL)

BUDGET = 12_000_000
"""In bytes. A text that needs more is shown as a sample of its documents."""
_UNSAFE = re.compile("[<\ud800-\udfff]")


class Facet(NamedTuple):
    key: str
    title: str
    values: Mapping[str, str]
    """The title of each value."""
    is_main: bool = False


def link_to_rows(where: Filter) -> str:
    """The end of the address at which the browser shows these rows."""
    return "#names?" + urlencode({facet: printable(value) for facet, value in where.items()})


def _abbreviate_taggers(names: Sequence[str]) -> list[str]:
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


def band_title(band: str) -> str:
    return f"{band.replace('-', '–')}%"


def list_facets(report: Report, is_trained: bool) -> list[Facet]:
    """Those that some row has, with only the values that occur. Every class is always offered."""
    table, analysis = report.table, report.analysis
    types = {label: label for label in table.values("type")}
    untagged = {**types, UNTAGGED: "no name"}
    kinds = {kind.value: kind.replace("_", " ") for kind in (*ERROR_CLASSES, ErrorClass.CORRECT)}
    causes = {cause: cause.replace("_", " ") for cause in CAUSES}
    bands = {"doubtful": "under 90%", **{band: band_title(band) for band in BANDS}}
    first, *others = _abbreviate_taggers(report.taggers)
    named, whose = name_tagger_facets(others), f", by {first}" * bool(others)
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
            for axis, keys in SLICE_KEYS.items()
        ),
        Facet("pattern", "Pattern", {k: v.format(unit=table.unit) for k, v in PATTERNS.items()}),
        Facet(TWO_WAYS, "Tagged in two ways", strings),
        Facet("cause", "Likely cause", causes),
        Facet("confidence", "Confidence", bands),
        Facet("why", "Word against context", _PROBES | {str(k): v for k, v in MEANINGS.items()}),
    )
    facets = [Facet("class", f"Class{whose}", {"errors": "any error", **kinds}, True)]
    for facet in offered:
        if held := set(table.values(facet.key)):
            values = {value: title for value, title in facet.values.items() if value in held}
            facets.append(facet._replace(values=values))
    return facets


class Payload(NamedTuple):
    json: Markup
    """Safe inside a script element."""
    documents: int
    """How many it holds."""


class _Line(NamedTuple):
    """A sentence as text. Offsets count UTF-16 units, as a browser does."""

    text: str
    starts: list[int]
    ends: list[int]

    @classmethod
    def of(cls, sentence: Sentence) -> "_Line":
        parts, starts, ends, at = [], [], [], 0
        gaps = spacing(sentence, 0, len(sentence.tokens))
        for before, own in zip(gaps, sentence.tokens, strict=True):
            space, token = printable(before), printable(own)
            parts.append(space + token)
            starts.append(at + _count_units(space))
            ends.append(at := starts[-1] + _count_units(token))
        return cls("".join(parts), starts, ends)

    def extent(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]


def _count_units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def build_payload(
    report: Report, facets: Sequence[Facet], merged: MergedTypes, seed: int
) -> Payload:
    encoder, written = _DocumentEncoder(report, facets), dict[int, str]()

    def share_of(number: int) -> float:
        written[number] = _dump_json(encoder.encode(number))
        return len(written[number].encode()) / BUDGET

    chosen = sample_documents(len(report.pair.gold), share_of, seed)
    review = _encode_review(report, merged)
    # A suspect opens in its document, even if that is not among the examples.
    homes = {encoder.document_of(sentence["shown"]) for sentence in review["sentences"].values()}
    others = [_dump_json(encoder.encode(n, has_rows=False)) for n in sorted(homes - {*chosen})]
    briefs = dict(zip(report.taggers, _abbreviate_taggers(report.taggers), strict=True))
    head = {
        "sources": [
            [facet, printable(name), printable(briefs.get(name, name))]
            for facet, name in encoder.sources.items()
        ],
        "labels": list(map(printable, encoder.labels)),
        "facets": [
            [f.key, printable(f.title), [list(map(printable, pair)) for pair in f.values.items()]]
            for f in facets
        ],
        "unspaced": report.language is Language.CHINESE,
        "sampled": len(chosen) < len(report.pair.gold),
    }
    documents = ",".join([*(written[number] for number in chosen), *others])
    return Payload(Markup(f"[{_dump_json(head)},[{documents}],{_dump_json(review)}]"), len(chosen))


def _encode_review(report: Report, merged: MergedTypes) -> dict[str, Any]:
    """What scripts/decisions.js reads. Positions are tokens, and types are spelt as they are."""
    gold, suspects = report.trial.audited, report.trial.suspects
    own = list(sentences_of(gold))
    starts, shown = ([at for at, _ in sentence_keys(s)] for s in (gold, report.pair.gold))
    is_alike = starts == shown

    def encode_spans(spans: Iterable[Span]) -> list[dict[str, Any]]:
        return [{"start": span.start, "end": span.end, "label": span.label} for span in spans]

    sentences = {
        index: {
            **_Line.of(own[index])._asdict(),
            "shown": index if is_alike else bisect_right(shown, starts[index]) - 1,
            "fingerprint": fingerprint(own[index]),
            "place": place,
            "entities": encode_spans(own[index].spans),
        }
        for index, place in {each.index: each.place for each in suspects}.items()
    }
    types = labels_of(gold) | {span.label for each in suspects for span in each.suggested}
    types.update(*merged.values())
    labelled = json.dumps([[each.tokens, encode_spans(each.names)] for each in own])
    return {
        "gold": sha256(labelled.encode()).hexdigest()[:20],
        "types": [[label, printable(label)] for label in sorted(types)],
        "merged": list(merged.items()),
        "sentences": sentences,
        "suspects": [
            [
                *(each.index, own[each.index].line_of(each.start)),
                *map(encode_spans, (each.gold, each.suggested)),
                list(map(printable, each.reasons)),
            ]
            for each in suspects
        ],
    }


def _dump_json(value: object) -> str:
    """With no "<", nothing in it can end its element or open a comment."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


class _DocumentEncoder:
    def __init__(self, report: Report, facets: Sequence[Facet]) -> None:
        self._report, self._ranges = report, list(sentence_ranges(report.pair.gold))
        self.sources = {"gold": "gold", "class": "tagger"}
        """Each tagging's title, under the facet that says whether it is right."""
        sides = [report.pair.gold, report.pair.predicted]
        if report.comparison:
            self.sources["class"] = report.sources["prediction"]
            self.sources |= {
                key: name for name, key in name_tagger_facets(report.other_taggers).items()
            }
            sides += (report.comparison.predictions[name] for name in report.other_taggers)
        self._taggings = [dict(enumerate(sentences_of(side))) for side in sides]
        if report.fit.helps:
            self.sources[REPAIR] = "repair"
            self._taggings.append(dict(report.trial.sentences))
        self.labels: dict[str, int] = {}
        marks = ((facet.key, value) for facet in facets for value in facet.values)
        self._marks = {mark: number for number, mark in enumerate(marks)}
        self._rows: dict[int, list[tuple[Span, Sequence[Mark]]]] = defaultdict(list)
        for row, own in zip(report.table.rows, report.table.marks, strict=True):
            self._rows[row.index].append((row.span, own))

    def encode(self, number: int, *, has_rows: bool = True) -> list[Any]:
        indices, is_run = self._ranges[number], self._report.pair.gold[number].is_run
        return [
            number,
            indices.start,
            is_run,
            [self._encode_sentence(at, has_rows) for at in indices],
        ]

    def document_of(self, index: int) -> int:
        return bisect_right(self._ranges, index, key=lambda indices: indices.start) - 1

    def _encode_sentence(self, index: int, has_rows: bool) -> list[Any]:
        gold, *others = (tagging.get(index) for tagging in self._taggings)
        assert gold is not None
        line = _Line.of(gold)
        entities = [
            self._list_entities(gold, line),
            *(s and (0 if s.names == gold.names else self._list_entities(s, line)) for s in others),
        ]
        rows = [
            [
                *line.extent(span.start, span.end),
                *(span.start, span.end, gold.line_of(span.start)),
                [self._marks[mark] for mark in marks],
            ]
            for span, marks in self._rows.get(index, ())
            if has_rows
        ]
        changes = [_encode_change(each, line) for each in self._report.trial.changes.get(index, ())]
        return [line.text, gold.line, entities, rows, changes]

    def _list_entities(self, sentence: Sentence, line: _Line) -> list[tuple[int, int, int]]:
        return [
            (*line.extent(s.start, s.end), self.labels.setdefault(s.label, len(self.labels)))
            for s in sentence.names
        ]


def _encode_change(change: Change, line: _Line) -> list[Any]:
    sure = min(99, round(100 * change.confidence))
    title = f"Why repair {change.kind} it ({sure}% sure, {change.stage} stage)"
    return [*line.extent(change.start, change.end), title, list(map(printable, change.evidence))]
