"""The text and its spots, as the JSON that the error browser reads (see scripts/data.js)."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from nermend.analysis.spots import REPAIR, Spot
from nermend.core import Sentence, sentences_of
from nermend.core.display import Unit, gap, printable
from nermend.core.sampling import sample_of, sentence_ranges
from nermend.core.text import Tokens
from nermend.languages import Language
from nermend.repair import Change
from nermend.report.facets import Facet, rival_facets
from nermend.report.result import Report

BUDGET = 12_000_000
"""In bytes. A text that needs more is shown as a sample of its documents."""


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
    def of(cls, tokens: Tokens) -> "_Line":
        parts, starts, ends, last, at = [], [], [], "", 0
        for token in map(printable, tokens):
            space, last = gap(last, token), token
            parts.append(space + token)
            starts.append(at + len(space))
            ends.append(at := starts[-1] + len(token.encode("utf-16-le")) // 2)
        return cls("".join(parts), starts, ends)

    def extent(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]


def payload(report: Report, facets: Sequence[Facet], seed: int) -> Payload:
    writer, written = _Writer(report, facets), dict[int, str]()

    def share_of(number: int) -> float:
        written[number] = _dumped(writer.document(number))
        return len(written[number].encode()) / BUDGET

    chosen = sample_of(len(report.pair.gold), share_of, seed)
    head = {
        "sources": [[facet, printable(title)] for facet, title in writer.sources.items()],
        "labels": list(map(printable, writer.labels)),
        "facets": [
            [f.key, printable(f.title), [list(map(printable, pair)) for pair in f.values.items()]]
            for f in facets
        ],
        "unspaced": report.language is Language.CHINESE,
        "runs": report.analysis.unit is Unit.RUN,
        "sampled": len(chosen) < len(report.pair.gold),
    }
    documents = ",".join(written[number] for number in chosen)
    return Payload(Markup(f"[{_dumped(head)},[{documents}]]"), len(chosen))


def _dumped(value: object) -> str:
    """With no "<", nothing in it can end its element or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


class _Writer:
    def __init__(self, report: Report, facets: Sequence[Facet]) -> None:
        self._report, self._ranges = report, list(sentence_ranges(report.pair.gold))
        self.sources = {"gold": "gold", "class": "tagger"}
        """Each tagging's title, under the facet that says whether it is right."""
        sides = [report.pair.gold, report.pair.predicted]
        if report.comparison:
            self.sources["class"] = report.sources["prediction"]
            self.sources |= {key: name for name, key in rival_facets(report.rivals).items()}
            sides += (report.comparison.predictions[name] for name in report.rivals)
        self._taggings = [dict(enumerate(sentences_of(side))) for side in sides]
        if report.fit.helps:
            self.sources[REPAIR] = "repair"
            self._taggings.append(dict(report.mending.sentences))
        self.labels: dict[str, int] = {}
        marks = ((facet.key, value) for facet in facets for value in facet.values)
        self._marks = {mark: number for number, mark in enumerate(marks)}
        self._spots: dict[int, list[Spot]] = defaultdict(list)
        for spot in report.spots.all:
            self._spots[spot.index].append(spot)

    def document(self, number: int) -> list[Any]:
        indices = self._ranges[number]
        return [number, indices.start, [self._sentence(index) for index in indices]]

    def _sentence(self, index: int) -> list[Any]:
        gold, *others = (tagging.get(index) for tagging in self._taggings)
        assert gold is not None
        line = _Line.of(gold.tokens)
        names = [
            self._names(gold, line),
            *(s and (0 if s.names == gold.names else self._names(s, line)) for s in others),
        ]
        spots = [
            [
                *line.extent(spot.span.start, spot.span.end),
                *(spot.span.start, spot.span.end, gold.line_of(spot.span.start)),
                [self._marks[mark] for mark in spot.marks],
            ]
            for spot in self._spots.get(index, ())
        ]
        changes = [_change(each, line) for each in self._report.mending.changes.get(index, ())]
        return [line.text, gold.line, names, spots, changes]

    def _names(self, sentence: Sentence, line: _Line) -> list[tuple[int, int, int]]:
        return [
            (*line.extent(s.start, s.end), self.labels.setdefault(s.label, len(self.labels)))
            for s in sentence.names
        ]


def _change(change: Change, line: _Line) -> list[Any]:
    sure = min(99, round(100 * change.confidence))
    title = f"Why repair {change.kind} it ({sure}% sure, {change.stage} stage)"
    return [*line.extent(change.start, change.end), title, list(map(printable, change.evidence))]
