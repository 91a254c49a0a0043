"""How likely the gold is to be wrong, where repair or its own usage would edit it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import log, log1p
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from nermend.audit.decisions import fingerprint, unambiguous
from nermend.audit.edits import Edit, Names, in_gold_types, repair_edits, within
from nermend.audit.usage import TokenUsage, Usage
from nermend.core import Document, Sentence, sentences_of
from nermend.core.display import Unit, counted, described, excerpt, text_of
from nermend.core.overlaps import counted_from
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.repair import Fit

COLUMNS = (
    *("sentence", "line", "start", "end", "text", "gold", "suggested"),
    *("score", "reasons", "context", "decision", "fingerprint", "place"),
)

_SCOPES = {
    Unit.DOCUMENT: ("elsewhere in this document", "in other documents"),
    Unit.RUN: ("nearby", "further off"),
}
_FAINTEST, _SUREST, _ENCODER_DOUBT = 0.001, 0.995, 0.95
"""Probabilities beyond these say no more."""
_UNWEIGHED = 0.1, 0.9
"""The beliefs in the gold and in repair's suggestion, with too little text to learn from."""
_FEW_EDITS, _FEW_OF_TYPE = 50, 5
"""Rates are smoothed as if by so many more entities."""


class Evidence(NamedTuple):
    belief: float
    """Repair's log-odds for the suggestion. The taggers and their scores count through repair."""
    doubt: float
    """Its log-odds against the gold. Both are 0 for no entity, which may only lack a proposal."""
    encoder: float
    """The encoder's own, or 0."""
    document: float
    """How the gold labels the same string elsewhere in the document."""
    corpus: float
    """And in the others."""
    tokens: float
    """How the document labels the same words, and those in like places."""
    least_token: float
    """The least favourable of those signs."""
    repeats: float
    """How often the gold is doubted in the same way. People slip once; taggers slip every time."""
    uncovers: float
    """The tokens that leave entities. Taggers miss far more words than people mark in error."""
    drops: float
    """1 if no entity is left, in place of the belief and the doubt."""
    capitals: float
    """1 if the words are all in capitals, which hides the best sign of a name."""
    kind_rate: float
    """How often repair differs by this kind of edit. The commoner, the likelier its own fault."""
    type_rate: float
    """How much more often it differs on the gold's type here than on any."""


WEIGHTS = Evidence(
    0.17, 0.18, 0.29, 0.30, 0.85, 0.92, 0.58, -0.18, -1.42, 0.44, -0.57, -0.46, -0.74
)
BIAS = -2.88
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
    taken, kept = set[tuple[int, int]](), []
    for each in sorted(weigh_edits(gold, predictions, fitted), key=lambda each: -each.score):
        tokens = {(each.index, at) for at in range(each.start, each.end)}
        if taken.isdisjoint(tokens):
            taken |= tokens
            kept.append(each)
    return tuple(kept)


def weigh_edits(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
) -> Iterator[Suspect]:
    """Every suggestion, in the order of the text. Some overlap."""
    judge = _Judge(gold, predictions, fitted)
    return map(judge.suspect, judge.edits)


class _Judge:
    def __init__(
        self, gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
    ) -> None:
        self._sentences = sentences = list(sentences_of(gold))
        self._fitted, self._scopes = fitted, _SCOPES[Unit.of(gold)]
        self._taggings = [in_gold_types(gold, each) for each in predictions]
        self._repairs = set(repair_edits(gold, fitted) if predictions or fitted.beliefs else ())
        strings = {folded(each.words(span)) for each in sentences for span in each.spans}
        # A string that the taggers read as the gold does is more likely to have two meanings.
        unusual = (
            each
            for each in Usage(gold, strings).edits()
            if 2 * self._votes(each).count(each.gold) <= len(predictions)
        )
        self.edits = sorted(self._repairs.union(unusual))
        self._usage = Usage(gold, map(self._string, self.edits))
        self._documents = [number for number, each in enumerate(gold) for _ in each.sentences]
        self._token_usage = lru_cache(1)(lambda number: TokenUsage(gold[number]))
        self._repeats = Counter(key for key, _ in {(self._key(x), x[:3]) for x in self.edits})
        self._kinds = Counter(each.kind for each in self._repairs)
        self._types = Counter(span.label for each in sentences for span in each.spans)
        self._doubted = Counter(span.label for each in self._repairs for span in each.gold)

    def suspect(self, edit: Edit) -> Suspect:
        index, start, end, gold, suggested = edit
        sentence, reasons, support = self._sentences[index], _agreement(edit, self._votes(edit)), []
        for counts, where in zip(self._usage.others(index, start, end), self._scopes, strict=True):
            new, old = (counts[counted_from(start, names)] for names in (suggested, gold))
            support.append((new - old) / (counts.total() + 0.5))
            if new:
                words = text_of(sentence, start, end)
                label = _spelt(sentence, start, end, suggested) if suggested else "no name"
                reasons.append(f"the gold has “{words}” as {label} {counted(new, 'time')} {where}")
        kept, belief = _UNWEIGHED if edit in self._repairs else _UNWEIGHED[::-1]
        if self._fitted.beliefs:
            kept, belief = edit.chances(self._fitted.beliefs.get(index, ()))
            if edit in self._repairs:
                reasons.append(_opinion("repair", kept, belief))
        elif not reasons:
            reasons.append("the built-in repairer reads it so")
        encoder = 0.0
        if self._fitted.encoder_beliefs:
            chances = edit.chances(self._fitted.encoder_beliefs.get(index, ()))
            encoder = _log_odds(1 - chances[0], _ENCODER_DOUBT)
            if chances[1] > chances[0]:
                reasons.append(_opinion("the encoder", *chances))
        tokens = self._token_usage(self._documents[index]).support(sentence, edit) or [0.0]
        evidence = Evidence(
            _log_odds(belief, _SUREST) * bool(suggested),
            _log_odds(1 - kept, 1 - _FAINTEST) * bool(suggested),
            encoder,
            support[0],
            support[1],
            fmean(tokens),
            min(tokens),
            log(self._repeats[self._key(edit)]),
            log1p(sum(new is None for _, _, new in edit.changes())),
            float(not suggested),
            float("".join(sentence.tokens[start:end]).isupper()),
            log((self._kinds[edit.kind] + 1) / (self._types.total() + _FEW_EDITS)),
            sum(self._type_rate(span.label) for span in gold) / max(1, len(gold)),
        )
        return Suspect(index, sentence, gold, suggested, evidence, tuple(reasons))

    def _votes(self, edit: Edit) -> list[Names]:
        return [within(each[edit.sentence].spans, edit.start, edit.end) for each in self._taggings]

    def _type_rate(self, label: str) -> float:
        mean = (self._doubted.total() + 1) / (self._types.total() + 1)
        return log(
            (self._doubted[label] / mean + _FEW_OF_TYPE) / (self._types[label] + _FEW_OF_TYPE)
        )

    def _string(self, edit: Edit) -> Tokens:
        return folded(self._sentences[edit.sentence].tokens[edit.start : edit.end])

    def _key(self, edit: Edit) -> tuple[str, ...]:
        """Its last word, and the gold's types there."""
        return self._string(edit)[-1], *(span.label for span in edit.gold)


def _agreement(edit: Edit, votes: Sequence[Names]) -> list[str]:
    if not (agreeing := votes.count(edit.suggested)):
        return []
    if len(votes) > 1:
        rest = f"{votes.count(edit.gold) or 'none'} as the gold does"
        return [f"{agreeing} of the {len(votes)} taggers read it so, and {rest}"]
    scores = [span.score for span in votes[0] if span.score is not None]
    return ["the tagger reads it so" + (f", with a score of {min(scores):.2f}" if scores else "")]


def _log_odds(chance: float, most: float) -> float:
    return float(logit(min(max(chance, _FAINTEST), most)))


def _opinion(reader: str, gold: float, suggested: float) -> str:
    if not gold and suggested == 1:
        return f"{reader}, without seeing this label, finds no name here"
    return f"{reader}, without seeing this label, gives it {min(suggested, 0.99):.0%}"


def _spelt(sentence: Sentence, start: int, end: int, names: Names) -> str:
    if [(span.start, span.end) for span in names] == [(start, end)]:
        return names[0].label
    return described(sentence, names) if names else "O"
