"""A change to a sentence, and documents with their changes made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import Any

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.display import described, excerpt, stretch
from nermend.core.text import regrouped, without_unplaced

COLUMNS = (
    *("line", "sentence", "start", "end", "text", "change", "before", "after"),
    *("confidence", "stage", "evidence", "context"),
)
"""The keys of a listed change."""
TYPES = "types"
"""The stage of a change that only gives an entity the gold's type, or removes one that has none."""
RECALL = "recall"
"""The stage of one that is made only to reach a recall target."""


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NEITHER = "neither"


@dataclass(frozen=True)
class Change:
    """One edit of a sentence. It does not depend on any other."""

    index: int
    """Which sentence, counting from 0 through the file."""
    sentence: Sentence
    removed: tuple[Span, ...]
    added: tuple[Span, ...]
    confidence: float
    """The probability that the added names are right or, with none, that the removed is wrong."""
    stage: str
    explain: Callable[[], tuple[str, ...]] = field(compare=False, repr=False)

    @cached_property
    def evidence(self) -> tuple[str, ...]:
        """Written only when it is first asked for."""
        return self.explain()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"explain": partial(tuple, self.evidence)}

    @property
    def start(self) -> int:
        return min(span.start for span in self.removed + self.added)

    @property
    def end(self) -> int:
        return max(span.end for span in self.removed + self.added)

    @property
    def kind(self) -> str:
        if not self.added or not self.removed:
            return "added" if self.added else "dropped"
        extents = {(span.start, span.end) for span in self.removed + self.added}
        return "retyped" if len(extents) == 1 else "resized"

    @property
    def uncovered(self) -> list[Span]:
        """The removed entities that leave some word outside every entity."""
        covered = {at for span in self.added for at in range(span.start, span.end)}
        return [x for x in self.removed if not covered.issuperset(range(x.start, x.end))]

    def outcome(self, gold: Sentence) -> Outcome:
        """Whether the sentence has fewer missed and false names after this change, or more."""
        after, before = (
            sum(1 if span in gold.spans else -1 for span in side)
            for side in (self.added, self.removed)
        )
        if after == before:
            return Outcome.NEITHER
        return Outcome.BETTER if after > before else Outcome.WORSE

    def to_dict(self) -> dict[str, Any]:
        return {
            "line": self.sentence.line_of(self.start),
            "sentence": self.index,
            "start": self.start,
            "end": self.end,
            "text": stretch(self.sentence, self.start, self.end),
            "change": self.kind,
            "before": described(self.sentence, self.removed),
            "after": described(self.sentence, self.added),
            "confidence": round(self.confidence, 4),
            "stage": self.stage,
            "evidence": list(self.evidence),
            "context": excerpt(self.sentence, self.start, self.end),
        }


def with_changes(documents: Sequence[Document], changes: Iterable[Change]) -> tuple[Document, ...]:
    sentences = list(sentences_of(documents))
    by_sentence: dict[int, list[Change]] = defaultdict(list)
    for change in changes:
        by_sentence[change.index].append(change)
    for index, edits in by_sentence.items():
        sentences[index] = changed(sentences[index], edits)
    return without_unplaced(regrouped(sentences, documents))


def changed(sentence: Sentence, edits: Sequence[Change]) -> Sentence:
    spans, nested = set(sentence.spans), set(sentence.nested)
    layers = [nested if nested.intersection(edit.removed) else spans for edit in edits]
    for layer, edit in zip(layers, edits, strict=True):
        layer.difference_update(edit.removed)
    for layer, edit in zip(layers, edits, strict=True):
        layer.update(edit.added)
    return replace(sentence, spans=tuple(sorted(spans)), nested=tuple(sorted(nested)))
