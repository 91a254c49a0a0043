"""The changes that repair makes: finding them, explaining them, and holding some back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.display import describe, excerpt, stretch
from nermend.core.documents import group_overlaps, probabilities, regroup, without_unplaced
from nermend.core.phrases import PhraseMatcher, squeeze
from nermend.repair.cascade import Cascade, Verdict
from nermend.repair.context import OTHER, Context
from nermend.repair.evidence.base import Edit

CHANGE_COLUMNS = (
    *("line", "sentence", "start", "end", "text", "change", "before", "after"),
    *("confidence", "stage", "evidence", "context"),
)
"""The keys of a listed change."""
TYPES_STAGE = "types"
"""The stage of a change that only gives an entity the gold's type, or removes one that has none."""
RECALL_STAGE = "recall"
"""The stage of one that is made only to reach a recall target."""

_DOUBTED = 0.8
"""An entity that its tagger holds less probable than this is in doubt."""
_MOST_REASONS = 3
_LEAST_SHARE = 0.1
"""In log-odds: a source that moved a change by less did not decide it."""
_FOR_RECALL = "its words are likely enough to be in some entity that the recall target needs them"
_NO_REASON = "no single fact speaks for it, only many weak cues and this tagger's usual errors"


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
    """The probability that what it adds is right or, if it adds nothing, that the old is wrong."""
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
        """Whether the sentence has fewer missed and false entities after this change, or more."""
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
            "before": describe(self.sentence, self.removed),
            "after": describe(self.sentence, self.added),
            "confidence": round(self.confidence, 4),
            "stage": self.stage,
            "evidence": list(self.evidence),
            "context": excerpt(self.sentence, self.start, self.end),
        }


def apply_changes(documents: Sequence[Document], changes: Iterable[Change]) -> tuple[Document, ...]:
    sentences = list(sentences_of(documents))
    by_sentence: dict[int, list[Change]] = defaultdict(list)
    for change in changes:
        by_sentence[change.index].append(change)
    for index, edits in by_sentence.items():
        sentences[index] = change_sentence(sentences[index], edits)
    return without_unplaced(regroup(sentences, documents))


def change_sentence(sentence: Sentence, edits: Sequence[Change]) -> Sentence:
    spans, nested = set(sentence.spans), set(sentence.nested)
    layers = [nested if nested.intersection(edit.removed) else spans for edit in edits]
    for layer, edit in zip(layers, edits, strict=True):
        layer.difference_update(edit.removed)
    for layer, edit in zip(layers, edits, strict=True):
        layer.update(edit.added)
    return replace(sentence, spans=tuple(sorted(spans)), nested=tuple(sorted(nested)))


def find_changes(cascade: Cascade, verdict: Verdict, first: int) -> list[Change]:
    """The edits, and a change of stage ``TYPES_STAGE`` for each entity of another type.

    ``first`` numbers the first sentence.
    """
    table, context = verdict.table, verdict.table.context
    output, text = context.output, context.text
    rows = np.flatnonzero(verdict.chosen != table.own)
    # Spans over the table's positions, with their rows and their places among the tagger's spans.
    places = np.where(table.own[rows], output.entities.starts.searchsorted(table.starts[rows]), -1)
    columns = table.starts[rows], table.ends[rows], rows, places
    items = [
        (Span(a, b, ""), row, at)
        for a, b, row, at in zip(*(x.tolist() for x in columns), strict=True)
    ]
    if items:
        starts, ends, _ = output.entities
        items += [
            (Span(starts[at], ends[at], ""), -1, at)
            for at in np.flatnonzero(context.numbers == OTHER)
        ]
    changes = []
    for members in group_overlaps(items, lambda item: item[0]):
        old, new = (
            [row for _, row, at in members if row >= 0 and (at >= 0) == side]
            for side in (True, False)
        )
        if not (old or new):
            continue
        number, start = text.locate(members[0][0].start)
        shift = members[0][0].start - start
        removed = tuple(output.spans[at] for _, _, at in members if at >= 0)
        added = tuple(
            Span(
                int(span.start - shift),
                int(span.end - shift),
                context.labels[table.labels[row]],
                _round_score(table.beliefs[row]),
            )
            for span, row, at in members
            if at < 0
        )
        confidence = table.beliefs[new].min() if new else 1 - table.beliefs[old].max()
        stage = _deciding_stage(verdict, old, new, cascade.bar)
        explain = partial(_explain_edit, cascade, verdict, old, new, stage)
        index, sentence = first + number, text.sentences[number]
        changes.append(Change(index, sentence, removed, added, float(confidence), stage, explain))
    if not cascade.uncovers:
        changes = [each for each in changes if _is_doubted(each, context)]
    return [*changes, *_type_changes(verdict, first)]


def select_changes(
    changes: Sequence[Change], permits: Callable[[Change], bool]
) -> tuple[list[Change], int]:
    """The changes to make, in order, and how many were held back."""
    edits = [each for each in changes if each.stage != TYPES_STAGE]
    made = list(filter(permits, edits))
    taken = {(each.index, span) for each in made for span in each.removed}
    renames = [
        x for x in changes if x.stage == TYPES_STAGE and (x.index, x.removed[0]) not in taken
    ]
    made += filter(permits, renames)
    held_back = len(edits) + len(renames) - len(made)
    made.sort(key=lambda each: (each.index, each.start))
    return [each for each in made if each.removed != each.added], held_back


def _is_doubted(change: Change, context: Context) -> bool:
    """Whether the tagger's own scores doubt each wanted entity that the change uncovers."""
    wanted = (span for span in change.uncovered if context.number(span.label) != OTHER)
    chances = probabilities(change.sentence)
    return all(chances.get(span, 1.0) < _DOUBTED for span in wanted)


def _round_score(belief: float) -> float:
    return round(float(belief), 4)


def _type_changes(verdict: Verdict, first: int) -> Iterator[Change]:
    table, context = verdict.table, verdict.table.context
    output = context.output
    if not (output.rules or context.resources.renames):
        return
    beliefs = iter(table.beliefs[table.own].tolist())
    for number, sentence in enumerate(context.text.sentences):
        for at, span in enumerate(sentence.spans + sentence.nested):
            label = context.number(span.label)
            belief = next(beliefs) if label >= 0 and at < len(sentence.spans) else None
            unseen = None if label == OTHER else output.mapped(span.label)
            new = context.labels[label] if label >= 0 else unseen
            if new != span.label:
                score = belief and _round_score(belief)
                added = (Span(span.start, span.end, new, score),) if new else ()
                index, confidence = first + number, 1.0 if belief is None else belief
                explain = partial(_explain_type, context, span.label, new)
                yield Change(index, sentence, (span,), added, confidence, TYPES_STAGE, explain)


def _explain_type(context: Context, old: str, new: str | None) -> tuple[str, ...]:
    if old in context.output.rules and context.output.mapped(old) == (new or ""):
        return (f"the repairer's map makes {old} {new or 'no name'}",)
    if new:
        return (f"in the labelled text, the tagger's {old} best matches {new}",)
    return (f"in the labelled text, the tagger's {old} is seldom a name of any type",)


def _deciding_stage(verdict: Verdict, old: list[int], new: list[int], bar: float) -> str:
    """The first that called for the change."""
    if verdict.forced[new].any():
        return RECALL_STAGE
    for stage, beliefs in verdict.beliefs.items():  # noqa: B007
        rival = max(beliefs[old], default=bar)
        if min(beliefs[new]) > rival if new else rival < bar:
            break
    return stage


def _explain_edit(
    cascade: Cascade, verdict: Verdict, old: list[int], new: list[int], stage: str
) -> tuple[str, ...]:
    """From the sources that moved the score its way: its own stage's first, then the weightiest.

    A model's probability is told last.
    """
    if stage == RECALL_STAGE:
        return (_FOR_RECALL,)
    removed, added = ([verdict.table.mentions[row] for row in rows] for rows in (old, new))
    edit = Edit(verdict.table, verdict.chosen, removed, added)
    shares = verdict.shares[:, new].sum(axis=1) - verdict.shares[:, old].sum(axis=1)
    ranked = sorted(
        zip(shares.tolist(), cascade.sources, strict=True),
        key=lambda x: (x[1].stage != stage, -x[0]),
    )
    reasons = [
        zip(source.explain(edit), repeat(source.is_model))
        for share, source in ranked
        if share >= _LEAST_SHARE
    ]
    # Each source's plainest reason comes before any source's second.
    firsts = (reason for each in reasons for reason in islice(each, 1))
    found: dict[str, bool] = {}
    for reason, is_model in chain(firsts, *reasons):
        if len(found := found | {reason: is_model}) == _MOST_REASONS:
            break
    return tuple(sorted(found, key=found.__getitem__)) or (_NO_REASON,)


class KeepList:
    """A kept type neither loses nor gains an entity. A kept phrase's words keep their tags."""

    def __init__(self, values: Iterable[str], types: Collection[str]) -> None:
        known = {squeeze(label) for label in types}
        self._types: set[str] = set()
        self._phrases: dict[str, str] = {}
        for value in values:
            parts = value.split(",")  # a list if it has a type; else a name such as "Acme, Inc."
            for part in parts if any(squeeze(part) in known for part in parts) else [value]:
                if squeeze(part) in known:
                    self._types.add(squeeze(part))
                elif squeeze(part):
                    self._phrases[squeeze(part)] = part.strip()
        self._matcher = PhraseMatcher(self._phrases, "")
        self._longest = max(map(len, self._phrases), default=0)

    def forbids(self, change: Change, rename: Callable[[str], str | None]) -> bool:
        """A type may be kept by the tagger's name for it, or by the gold's. Only the first stops an
        entity from getting the gold's name."""
        if not (self._types or self._phrases):
            return False
        olds = [span.label for span in change.removed]
        if change.stage == TYPES_STAGE and change.added:
            return squeeze(olds[0]) in self._types
        labels = *olds, *filter(None, map(rename, olds)), *(span.label for span in change.added)
        if not self._types.isdisjoint(map(squeeze, labels)):
            return True
        low, tokens = max(0, change.start - self._longest), change.sentence.tokens
        later = islice(filter(None, map(squeeze, tokens[change.end :])), self._longest)
        words = [*map(squeeze, tokens[low : change.end]), *later]
        return any(
            low + start < change.end and change.start < low + end
            for start, end in self._matcher.find(words)
        )

    def unmatched(self, sentences: Iterable[Sentence]) -> list[str]:
        """The values that are no type and stand nowhere in the text: probably misspelt."""
        missing = dict(self._phrases)
        for sentence in sentences:
            if not missing:
                break
            words = list(map(squeeze, sentence.tokens))
            for start, end in self._matcher.find(words):
                missing.pop("".join(words[start:end]), None)
        return list(missing.values())
