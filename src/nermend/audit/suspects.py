"""How likely the gold is to be wrong, where repair would edit it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from nermend.audit.decisions import fingerprint, unambiguous
from nermend.audit.edits import Edit, Names, edits_of, within
from nermend.audit.usage import Usage
from nermend.core import Document, Sentence, sentences_of
from nermend.core.display import Unit, counted, described, excerpt, text_of
from nermend.core.overlaps import counted_from
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.repair import Fit
from nermend.scoring import score

COLUMNS = (
    *("sentence", "line", "start", "end", "text", "gold", "suggested"),
    *("score", "reasons", "context", "decision", "fingerprint", "place"),
)

_SCOPES = {
    Unit.DOCUMENT: ("elsewhere in this document", "in other documents"),
    Unit.RUN: ("nearby", "further off"),
}
_FEWEST_ERRORS, _FAVOUR = 0.02, 4
"""A tagger's vote counts as its rate of errors to minus this power."""
_SUREST = 1e-4
_UNDISPUTED = 0.9
"""The belief in a suggestion that repair did not weigh."""


class Evidence(NamedTuple):
    """``document`` and ``corpus`` are how the gold labels the same words elsewhere."""

    belief: float
    """The cascade's log-odds."""
    taggers: float
    """Their share that has the suggestion, less that with the gold. Better ones count more."""
    document: float
    corpus: float
    repeats: float
    """How often the gold is doubted in the same way. People slip once; taggers slip every time."""
    drops: float
    """1 if the suggestion is no name at all. Taggers miss far more names than people make up."""


WEIGHTS, BIAS = Evidence(0.65, 2.49, 0.48, 2.43, -0.36, -1.35), -4.25
"""From ``benchmarks/audit.py --only tune``."""


@dataclass(frozen=True, slots=True)
class Suspect:
    index: int
    """Of its sentence in the file."""
    sentence: Sentence
    gold: Names
    suggested: Names
    evidence: Evidence
    reasons: tuple[str, ...]
    place: str = field(default="", kw_only=True)
    """Of its sentence in the whole gold, as ``decisions.places`` gives it."""

    @property
    def start(self) -> int:
        return min(span.start for span in self.gold + self.suggested)

    @property
    def end(self) -> int:
        return max(span.end for span in self.gold + self.suggested)

    @property
    def score(self) -> float:
        return float(expit(BIAS + np.dot(WEIGHTS, self.evidence)))

    def to_dict(self) -> dict[str, Any]:
        sentence, start, end = self.sentence, self.start, self.end
        values = (
            *(self.index, sentence.line_of(start), start, end, text_of(sentence, start, end)),
            *map(self._cell, (self.gold, self.suggested)),
            *(round(self.score, 4), list(self.reasons), excerpt(sentence, start, end)),
            *("", fingerprint(sentence), self.place),
        )
        return dict(zip(COLUMNS, values, strict=True))

    def _cell(self, names: Names) -> str:
        where = self.sentence, self.start, self.end, names
        return unambiguous(_spelt(*where), *where)


def suspects_of(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
) -> tuple[Suspect, ...]:
    """The most suspect first. ``fitted`` is a repair that was cross-validated on this gold."""
    edits = list(edits_of(list(sentences_of(gold)), fitted))
    found = map(_Judge(gold, predictions, edits).suspect, edits)
    return tuple(sorted(found, key=lambda suspect: -suspect.score))


class _Judge:
    def __init__(
        self,
        gold: Sequence[Document],
        predictions: Sequence[Sequence[Document]],
        edits: Sequence[Edit],
    ) -> None:
        self._sentences, self._scopes = list(sentences_of(gold)), _SCOPES[Unit.of(gold)]
        self._taggings = [list(sentences_of(each)) for each in predictions]
        errors = np.array([1 - score(gold, each).overall.f1 for each in predictions])
        odds = np.maximum(errors, _FEWEST_ERRORS) ** -_FAVOUR
        self._trust = odds / odds.sum()
        self._usage = Usage(gold, map(self._string, edits))
        self._repeats = Counter(map(self._kind, edits))

    def suspect(self, edit: Edit) -> Suspect:
        index, start, end, gold, suggested, belief = edit
        sentence, reasons = self._sentences[index], []
        votes = [within(each[index].spans, start, end) for each in self._taggings]
        if agreeing := votes.count(suggested):
            rest = f", and {votes.count(gold) or 'none'} as the gold does"
            many = f"{agreeing} of the {len(votes)} taggers read it so{rest}"
            reasons.append(many if len(votes) > 1 else "the tagger reads it so")
        support = []
        for counts, where in zip(self._usage.others(index, start, end), self._scopes, strict=True):
            new, old = (counts[counted_from(start, names)] for names in (suggested, gold))
            support.append((new - old) / (counts.total() + 0.5))
            if new:
                words = text_of(sentence, start, end)
                label = _spelt(sentence, start, end, suggested) if suggested else "no name"
                reasons.append(f"the gold has “{words}” as {label} {counted(new, 'time')} {where}")
        if belief is not None:
            reasons.append(f"repair, without seeing this label, gives it {min(belief, 0.99):.0%}")
        evidence = Evidence(
            float(logit(np.clip(_UNDISPUTED if belief is None else belief, _SUREST, 1 - _SUREST))),
            float(self._trust @ [(each == suggested) - (each == gold) for each in votes]),
            support[0],
            support[1],
            log(self._repeats[self._kind(edit)]),
            float(not suggested),
        )
        return Suspect(index, sentence, gold, suggested, evidence, tuple(reasons))

    def _string(self, edit: Edit) -> Tokens:
        return folded(self._sentences[edit.sentence].tokens[edit.start : edit.end])

    def _kind(self, edit: Edit) -> tuple[str, ...]:
        """Its last word, and the gold's types there."""
        return self._string(edit)[-1], *(span.label for span in edit.gold)


def _spelt(sentence: Sentence, start: int, end: int, names: Names) -> str:
    if [(span.start, span.end) for span in names] == [(start, end)]:
        return names[0].label
    return described(sentence, names) if names else "O"
