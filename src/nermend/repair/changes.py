"""From the cascade's verdicts to changes, and from changes to repaired documents."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import log
from typing import Any

import numpy as np

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.display import described, excerpt, joined
from nermend.core.overlaps import chains
from nermend.core.text import regrouped
from nermend.learning.arrays import Ints
from nermend.repair.facts import Facts
from nermend.repair.state import State

COLUMNS = (
    *("line", "sentence", "start", "end", "text", "change", "before", "after"),
    *("confidence", "stage", "evidence", "context"),
)
"""The keys of a listed change."""
_SURE_DROP = 0.9


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NEITHER = "neither"


@dataclass(frozen=True, slots=True)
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
    evidence: tuple[str, ...]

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

    def is_sure(self, caution: float) -> bool:
        """With any caution, a drop must be very sure: a weak tagger needs its doubtful names."""
        return self.confidence >= (
            caution if self.added or not caution else max(caution, _SURE_DROP)
        )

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
        tokens = self.sentence.verbatim
        return {
            "line": self.sentence.line_of(self.start),
            "sentence": self.index,
            "start": self.start,
            "end": self.end,
            "text": joined(tokens[self.start : self.end]),
            "change": self.kind,
            "before": described(tokens, self.removed),
            "after": described(tokens, self.added),
            "confidence": round(self.confidence, 4),
            "stage": self.stage,
            "evidence": list(self.evidence),
            "context": excerpt(tokens, self.start, self.end),
        }


def eagerness_for(f1: float) -> float:
    """The log-odds to add for each name, so that a name is kept when it is expected to raise F1.

    That is when its probability is over half of F1. On hard text, doubtful names are worth having.
    """
    bar = max(f1, 0.2) / 2
    return log((1 - bar) / bar)


def winners(state: State, eagerness: float) -> Ints:
    """The reading to output for each dispute."""
    sizes = np.diff(state.disputes.names.indptr)
    return state.disputes.best(state.totals + eagerness * sizes)


def find_changes(states: Mapping[str, State], eagerness: float) -> list[Change]:
    """The changes that the last state calls for. ``states`` holds each stage's, in order."""
    *_, (last_stage, final) = states.items()
    disputes, proposals = final.disputes, final.disputes.proposals
    chosen = {stage: winners(state, eagerness) for stage, state in states.items()}
    facts = Facts(final, disputes.names[chosen[last_stage]].indices.tolist())
    changes = []
    for dispute in np.flatnonzero(chosen[last_stage] != disputes.bounds[:-1]):
        rivals = range(*disputes.bounds[dispute : dispute + 2])
        readings = {index: set(disputes.reading(index)) for index in rivals}
        own, new = readings[rivals[0]], readings[chosen[last_stage][dispute]]
        for edit in map(set, chains(own ^ new, lambda index: proposals[index].span)):
            agreeing = [i for i, reading in readings.items() if reading & edit == new & edit]
            stage = next(stage for stage, picks in chosen.items() if picks[dispute] in agreeing)
            removed, added = ([proposals[i] for i in sorted(edit & side)] for side in (own, new))
            place = (removed + added)[0].place
            changes.append(
                Change(
                    place.index,
                    place.sentence,
                    tuple(name.span for name in removed),
                    tuple(name.span for name in added),
                    min(1.0, float(final.probabilities[agreeing].sum())),
                    stage,
                    facts.behind(removed, added, stage),
                )
            )
    return changes


def with_changes(documents: Sequence[Document], changes: Iterable[Change]) -> tuple[Document, ...]:
    sentences = list(sentences_of(documents))
    by_sentence: dict[int, list[Change]] = defaultdict(list)
    for change in changes:
        by_sentence[change.index].append(change)
    for index, edits in by_sentence.items():
        sentences[index] = changed(sentences[index], edits)
    return regrouped(sentences, documents)


def changed(sentence: Sentence, edits: Sequence[Change]) -> Sentence:
    spans = set(sentence.spans).difference(*(edit.removed for edit in edits))
    spans.update(*(edit.added for edit in edits))
    return replace(sentence, spans=tuple(sorted(spans)))
