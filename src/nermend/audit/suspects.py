"""Where the cascade's held-out reading differs from the gold, and how likely the gold is wrong."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, log1p, prod
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from nermend.audit.usage import Usage
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.display import counted, described, excerpt, text_of
from nermend.core.overlaps import chains
from nermend.extraction.lexicon import NO_NAME, folded
from nermend.repair import Fit
from nermend.scoring import score

COLUMNS = (
    *("sentence", "line", "start", "end", "text", "gold", "suggested"),
    *("score", "reasons", "context"),
)
Names = tuple[Span, ...]

_FEWEST_ERRORS = 0.02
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


WEIGHTS, BIAS = Evidence(0.59, 2.59, 0.27, 1.07, -0.63, -1.68), -4.02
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
        tokens, start, end = self.sentence.tokens, self.start, self.end
        values = (
            *(self.index, self.sentence.line_of(start), start, end, text_of(tokens, start, end)),
            *map(self._spelt, (self.gold, self.suggested)),
            *(round(self.score, 4), list(self.reasons), excerpt(tokens, start, end)),
        )
        return dict(zip(COLUMNS, values, strict=True))

    def _spelt(self, names: Names) -> str:
        if [(span.start, span.end) for span in names] == [(self.start, self.end)]:
            return names[0].label
        return described(self.sentence.tokens, names) if names else "O"


def suspects_of(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
) -> tuple[Suspect, ...]:
    """The most suspect first. ``fitted`` is a repair that was cross-validated on this gold."""
    sentences, taggings = list(sentences_of(gold)), [list(sentences_of(p)) for p in predictions]
    # With too little text to learn from, the tagger's own reading is all that there is.
    readings = fitted.readings or {
        index: [{(span,): 1.0} for span in sentence.spans]
        for index, sentence in enumerate(sentences_of(fitted.repaired))
    }
    disputed = [
        (index, old, new, belief if fitted.readings else None)
        for index, sentence in enumerate(sentences)
        for old, new, belief in _edits(sentence, readings.get(index, ()))
    ]
    strings = (folded(sentences[at].words(s)) for at, old, new, _ in disputed for s in old + new)
    # A tagger with half the errors counts four times as much.
    odds = [max(1 - score(gold, each).overall.f1, _FEWEST_ERRORS) ** -2 for each in predictions]
    trust = [each / sum(odds) for each in odds]
    usage = Usage(gold, strings)
    kinds = [_kind(sentences[at], old, new) for at, old, new, _ in disputed]
    repeats = Counter(kinds)
    found = (
        _suspect(
            at,
            sentences[at],
            old,
            new,
            belief,
            [t[at] for t in taggings],
            trust,
            usage,
            repeats[kind],
        )
        for (at, old, new, belief), kind in zip(disputed, kinds, strict=True)
    )
    return tuple(sorted(found, key=lambda suspect: -suspect.score))


def _kind(sentence: Sentence, gold: Names, suggested: Names) -> tuple[str, ...]:
    """The last word of a dispute, and the gold's types there."""
    last = max(span.end for span in gold + suggested) - 1
    return sentence.tokens[last].casefold(), *(span.label for span in gold)


def _within(names: Sequence[Span], start: int, end: int) -> Names:
    """``names`` are in order."""
    low = bisect_right(names, start, key=attrgetter("end"))
    return tuple(names[low : bisect_left(names, end, key=attrgetter("start"))])


def _edits(
    sentence: Sentence, disputes: Sequence[Mapping[Names, float]]
) -> Iterator[tuple[Names, Names, float | None]]:
    """The gold's names, the likeliest ones in their place, and any belief in those."""
    bests = [max(dispute, key=dispute.__getitem__) for dispute in disputes]
    best, gold = {span for names in bests for span in names}, set(sentence.spans)
    homes: dict[int, set[int]] = defaultdict(set)
    for number, dispute in enumerate(disputes):
        for span in {span for names in dispute for span in names}:
            for at in range(span.start, span.end):
                homes[at].add(number)
    for chain in chains(best ^ gold, lambda span: span):
        start, end = chain[0].start, max(span.end for span in chain)
        old, new = (tuple(span for span in chain if span in side) for side in (gold, best))
        beliefs = [
            sum(
                p
                for each, p in disputes[n].items()
                if _within(each, start, end) == _within(bests[n], start, end)
            )
            for n in sorted({n for at in range(start, end) for n in homes[at]})
        ]
        if not (sentence.nested and set(new) & set(sentence.nested)):
            yield old, new, prod(beliefs) if beliefs else None


def _suspect(
    index: int,
    sentence: Sentence,
    gold: Names,
    suggested: Names,
    belief: float | None,
    tagged: Sequence[Sentence],
    trust: Sequence[float],
    usage: Usage,
    times: int,
) -> Suspect:
    start, end = min(s.start for s in gold + suggested), max(s.end for s in gold + suggested)
    votes = [_within(each.spans, start, end) for each in tagged]
    agreeing, loyal = votes.count(suggested), votes.count(gold)
    reasons = []
    if agreeing:
        rest = f", and {loyal or 'none'} as the gold does"
        many = f"{agreeing} of the {len(votes)} taggers read it so{rest}"
        reasons.append(many if len(votes) > 1 else "the tagger reads it so")
    support = [0.0, 0.0]
    for names, sign in ((suggested, 1), (gold, -1)):
        # "No name" is a claim about the other side's words.
        claims = [(s, s.label) for s in names] or [(s, NO_NAME) for s in gold + suggested]
        for scope, where in enumerate(("elsewhere in this document", "in other documents")):
            counts = [usage.others(index, span)[scope][label] for span, label in claims]
            support[scope] += sign * log1p(min(counts))
            if sign > 0 and min(counts):
                span, label = claims[0]
                words = text_of(sentence.tokens, span.start, span.end)
                fact = f"“{words}” as {label or 'no name'} {counted(counts[0], 'time')}"
                reasons.append(f"the gold has {fact} {where}")
    if belief is not None:
        reasons.append(f"repair, without seeing this label, gives it {min(belief, 0.99):.0%}")
    odds = float(logit(np.clip(_UNDISPUTED if belief is None else belief, _SUREST, 1 - _SUREST)))
    lead = float(np.dot(trust, [(each == suggested) - (each == gold) for each in votes]))
    evidence = Evidence(odds, lead, support[0], support[1], log(times), float(not suggested))
    return Suspect(index, sentence, gold, suggested, evidence, tuple(reasons))
