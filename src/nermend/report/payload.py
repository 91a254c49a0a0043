"""The text, its spots and its suspects, as the JSON that the page reads (see scripts/data.js)."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from markupsafe import Markup

from nermend.analysis.spots import REPAIR, Spot
from nermend.audit.decisions import fingerprint
from nermend.core import Sentence, Span, sentences_of
from nermend.core.display import printable, spacing
from nermend.core.sampling import sample_of, sentence_ranges
from nermend.core.text import labels_of
from nermend.languages import Language
from nermend.repair import Change
from nermend.report.commands import Merged
from nermend.report.facets import Facet, brief_names, rival_facets
from nermend.report.mending import locate_sentences
from nermend.report.result import Report

BUDGET = 12_000_000
"""In bytes. A text that needs more is shown as a sample of its documents."""
_UNSAFE = re.compile("[<\ud800-\udfff]")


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
            starts.append(at + _units(space))
            ends.append(at := starts[-1] + _units(token))
        return cls("".join(parts), starts, ends)

    def extent(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def payload(report: Report, facets: Sequence[Facet], merged: Merged, seed: int) -> Payload:
    writer, written = _Writer(report, facets), dict[int, str]()

    def share_of(number: int) -> float:
        written[number] = _dumped(writer.document(number))
        return len(written[number].encode()) / BUDGET

    chosen = sample_of(len(report.pair.gold), share_of, seed)
    review = _review(report, merged)
    # A suspect opens in its document, even if that is not among the examples.
    homes = {writer.document_of(sentence["shown"]) for sentence in review["sentences"].values()}
    others = [_dumped(writer.document(n, has_spots=False)) for n in sorted(homes - {*chosen})]
    briefs = dict(zip(report.taggers, brief_names(report.taggers), strict=True))
    head = {
        "sources": [
            [facet, printable(name), printable(briefs.get(name, name))]
            for facet, name in writer.sources.items()
        ],
        "labels": list(map(printable, writer.labels)),
        "facets": [
            [f.key, printable(f.title), [list(map(printable, pair)) for pair in f.values.items()]]
            for f in facets
        ],
        "unspaced": report.language is Language.CHINESE,
        "sampled": len(chosen) < len(report.pair.gold),
    }
    documents = ",".join([*(written[number] for number in chosen), *others])
    return Payload(Markup(f"[{_dumped(head)},[{documents}],{_dumped(review)}]"), len(chosen))


def _review(report: Report, merged: Merged) -> dict[str, Any]:
    """What scripts/decisions.js reads. Positions are tokens, and types are spelt as they are."""
    gold, suspects = report.mending.audited, report.mending.suspects
    own = list(sentences_of(gold))
    starts, shown = ([at for at, _ in locate_sentences(s)] for s in (gold, report.pair.gold))
    is_alike = starts == shown

    def listed(spans: Iterable[Span]) -> list[dict[str, Any]]:
        return [{"start": span.start, "end": span.end, "label": span.label} for span in spans]

    sentences = {
        index: {
            **_Line.of(own[index])._asdict(),
            "shown": index if is_alike else bisect_right(shown, starts[index]) - 1,
            "fingerprint": fingerprint(own[index]),
            "place": place,
            "entities": listed(own[index].spans),
        }
        for index, place in {each.index: each.place for each in suspects}.items()
    }
    types = labels_of(gold) | {span.label for each in suspects for span in each.suggested}
    types.update(*merged.values())
    labelled = json.dumps([[each.tokens, listed(each.names)] for each in own])
    return {
        "gold": sha256(labelled.encode()).hexdigest()[:20],
        "types": [[label, printable(label)] for label in sorted(types)],
        "merged": list(merged.items()),
        "sentences": sentences,
        "suspects": [
            [
                *(each.index, own[each.index].line_of(each.start)),
                *(listed(each.gold), listed(each.suggested), list(map(printable, each.reasons))),
            ]
            for each in suspects
        ],
    }


def _dumped(value: object) -> str:
    """With no "<", nothing in it can end its element or open a comment."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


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

    def document(self, number: int, *, has_spots: bool = True) -> list[Any]:
        indices, is_run = self._ranges[number], self._report.pair.gold[number].is_run
        return [number, indices.start, is_run, [self._sentence(at, has_spots) for at in indices]]

    def document_of(self, index: int) -> int:
        return bisect_right(self._ranges, index, key=lambda indices: indices.start) - 1

    def _sentence(self, index: int, has_spots: bool) -> list[Any]:
        gold, *others = (tagging.get(index) for tagging in self._taggings)
        assert gold is not None
        line = _Line.of(gold)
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
            if has_spots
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
