"""Finding label errors: ranking the gold's labels by how likely they are to be wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import log, log1p
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Unpack

import numpy as np
from scipy.special import expit, logit

from nermend.audit.decisions import disambiguate_cell, fingerprint, sentence_places
from nermend.audit.suggestions import (
    Spans,
    StringLabels,
    Suggestion,
    TokenLabels,
    map_to_gold_types,
    repair_suggestions,
    spans_within,
)
from nermend.core import Document, Progress, Sentence, sentences_of, silent
from nermend.core.display import Unit, counted, describe, excerpt, text_of
from nermend.core.documents import Tokens, regroup, shift_spans, sizes_of, without_entities
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.core.phrases import fold_case
from nermend.formats import Reading, Scheme
from nermend.formats.tables import check_table, write_table
from nermend.inputs.reading import read_inputs, require_different
from nermend.languages import Language
from nermend.repair import Fit, fit
from nermend.repair.fitting import FitOptions, check_options
from nermend.scoring import Align, score
from nermend.taggers.system import Recipe
from nermend.taggers.systems import sources_of

_COLUMNS = (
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
BIAS = -2.88
"""From ``benchmarks/audit.py --only tune``."""

_TOO_LITTLE = (
    "The gold is too small to learn from, so only strings that it labels in two ways are found. "
    "Give a tagger's output too."
)


class SuspectFeatures(NamedTuple):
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


WEIGHTS = SuspectFeatures(
    0.17, 0.18, 0.29, 0.30, 0.85, 0.92, 0.58, -0.18, -1.42, 0.44, -0.57, -0.46, -0.74
)


@dataclass(frozen=True, slots=True)
class Suspect:
    index: int
    """Of its sentence in the file."""
    sentence: Sentence
    gold: Spans
    suggested: Spans
    evidence: SuspectFeatures
    reasons: tuple[str, ...]
    place: str = field(default="", kw_only=True)
    """Of its sentence in the whole gold, as ``decisions.sentence_places`` gives it."""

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
        return dict(zip(_COLUMNS, values, strict=True))

    def _cell(self, names: Spans) -> str:
        where = self.sentence, self.start, self.end, names
        return disambiguate_cell(_format_spans(*where), *where)


@dataclass(frozen=True, slots=True)
class Audit:
    suspects: tuple[Suspect, ...]
    """The most suspect first. No two overlap."""
    names: int
    """How many the gold has."""
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"names": self.names, "suspects": [each.to_dict() for each in self.suspects]}


def audit(
    gold: Sequence[Document],
    predictions: Sequence[Sequence[Document]] = (),
    *,
    train: Sequence[Document] | None = None,
    encoder: StrPath | None = None,
    language: Language | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Rank the labels that are probably wrong. No tagger or encoder may have learnt the gold."""
    options = FitOptions(train=train, encoder=encoder, language=language, seed=seed)
    fitted = fit(gold, *outputs_to_repair(gold, predictions), progress=progress, **options)
    found, where = find_suspects(gold, predictions, fitted), sentence_places(gold)
    suspects = tuple(replace(each, place=where[each.index]) for each in found)
    notes = () if predictions or fitted.beliefs else (_TOO_LITTLE,)
    return Audit(suspects, sizes_of(gold)["names"], notes)


def audit_files(
    gold: StrPath,
    predictions: Sequence[StrPath] = (),
    *,
    output: StrPath | None = None,
    train: StrPath | None = None,
    encoder: StrPath | None = None,
    language: Language | str | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Audit:
    """``output`` names a table of the suspects."""
    check_options(encoder, None)
    check_table(output, [gold, train, *predictions, *sources_of(Recipe(encoder=encoder))])
    require_different(gold, predictions, reading)
    paths = predictions if predictions or reading.get("pred_column") else None
    inputs = read_inputs(gold, paths, train, align=align, scheme=scheme, typed=False, **reading)
    with locate_errors(gold):
        result = audit(
            inputs.gold,
            [] if paths is None else list(inputs.predictions.values()),
            train=inputs.train,
            encoder=encoder,
            language=language,
            seed=seed,
            progress=progress,
        )
    if output is not None:
        write_table(Path(output), _COLUMNS, (each.to_dict() for each in result.suspects))
    return replace(result, notes=(*inputs.notes, *result.notes))


def outputs_to_repair(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]]
) -> Sequence[Sequence[Document]]:
    """The best tagger leads, since repair reads its scores most closely. With none, repair starts
    from no entities."""

    def f1(predicted: Sequence[Document]) -> float:
        return score(gold, regroup(map_to_gold_types(gold, predicted), gold)).overall.f1

    if not predictions:
        return [without_entities(gold)]
    return sorted(predictions, key=f1, reverse=True) if len(predictions) > 1 else predictions


def find_suspects(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
) -> tuple[Suspect, ...]:
    """The most suspect first. ``fitted`` is a repair that was cross-validated on this gold."""
    taken, kept = set[tuple[int, int]](), []
    for each in sorted(weigh_suggestions(gold, predictions, fitted), key=lambda each: -each.score):
        tokens = {(each.index, at) for at in range(each.start, each.end)}
        if taken.isdisjoint(tokens):
            taken |= tokens
            kept.append(each)
    return tuple(kept)


def weigh_suggestions(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
) -> Iterator[Suspect]:
    """Every suggestion, in the order of the text. Some overlap."""
    ranker = _Ranker(gold, predictions, fitted)
    return map(ranker.suspect, ranker.suggestions)


class _Ranker:
    def __init__(
        self, gold: Sequence[Document], predictions: Sequence[Sequence[Document]], fitted: Fit
    ) -> None:
        self._sentences = sentences = list(sentences_of(gold))
        self._fitted, self._scopes = fitted, _SCOPES[Unit.of(gold)]
        self._taggings = [map_to_gold_types(gold, each) for each in predictions]
        self._repairs = set(
            repair_suggestions(gold, fitted) if predictions or fitted.beliefs else ()
        )
        strings = {fold_case(each.words(span)) for each in sentences for span in each.spans}
        # A string that the taggers read as the gold does is more likely to have two meanings.
        unusual = (
            each
            for each in StringLabels(gold, strings).suggestions()
            if 2 * self._votes(each).count(each.gold) <= len(predictions)
        )
        self.suggestions = sorted(self._repairs.union(unusual))
        self._string_labels = StringLabels(gold, map(self._string, self.suggestions))
        self._documents = [number for number, each in enumerate(gold) for _ in each.sentences]
        self._token_labels = lru_cache(1)(lambda number: TokenLabels(gold[number]))
        self._repeats = Counter(key for key, _ in {(self._key(x), x[:3]) for x in self.suggestions})
        self._kinds = Counter(each.kind for each in self._repairs)
        self._types = Counter(span.label for each in sentences for span in each.spans)
        self._doubted = Counter(span.label for each in self._repairs for span in each.gold)

    def suspect(self, edit: Suggestion) -> Suspect:
        index, start, end, gold, suggested = edit
        sentence, reasons, support = self._sentences[index], _agreement(edit, self._votes(edit)), []
        for counts, where in zip(
            self._string_labels.others(index, start, end), self._scopes, strict=True
        ):
            new, old = (counts[shift_spans(start, names)] for names in (suggested, gold))
            support.append((new - old) / (counts.total() + 0.5))
            if new:
                words = text_of(sentence, start, end)
                label = _format_spans(sentence, start, end, suggested) if suggested else "no name"
                reasons.append(f"the gold has “{words}” as {label} {counted(new, 'time')} {where}")
        kept, belief = _UNWEIGHED if edit in self._repairs else _UNWEIGHED[::-1]
        if self._fitted.beliefs:
            kept, belief = edit.chances(self._fitted.beliefs.get(index, ()))
            if edit in self._repairs:
                reasons.append(_format_belief("repair", kept, belief))
        elif not reasons:
            reasons.append("the built-in repairer reads it so")
        encoder = 0.0
        if self._fitted.encoder_beliefs:
            chances = edit.chances(self._fitted.encoder_beliefs.get(index, ()))
            encoder = _log_odds(1 - chances[0], _ENCODER_DOUBT)
            if chances[1] > chances[0]:
                reasons.append(_format_belief("the encoder", *chances))
        tokens = self._token_labels(self._documents[index]).support(sentence, edit) or [0.0]
        evidence = SuspectFeatures(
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

    def _votes(self, edit: Suggestion) -> list[Spans]:
        return [
            spans_within(each[edit.sentence].spans, edit.start, edit.end) for each in self._taggings
        ]

    def _type_rate(self, label: str) -> float:
        mean = (self._doubted.total() + 1) / (self._types.total() + 1)
        return log(
            (self._doubted[label] / mean + _FEW_OF_TYPE) / (self._types[label] + _FEW_OF_TYPE)
        )

    def _string(self, edit: Suggestion) -> Tokens:
        return fold_case(self._sentences[edit.sentence].tokens[edit.start : edit.end])

    def _key(self, edit: Suggestion) -> tuple[str, ...]:
        """Its last word, and the gold's types there."""
        return self._string(edit)[-1], *(span.label for span in edit.gold)


def _agreement(edit: Suggestion, votes: Sequence[Spans]) -> list[str]:
    if not (agreeing := votes.count(edit.suggested)):
        return []
    if len(votes) > 1:
        rest = f"{votes.count(edit.gold) or 'none'} as the gold does"
        return [f"{agreeing} of the {len(votes)} taggers read it so, and {rest}"]
    scores = [span.score for span in votes[0] if span.score is not None]
    return ["the tagger reads it so" + (f", with a score of {min(scores):.2f}" if scores else "")]


def _log_odds(chance: float, most: float) -> float:
    return float(logit(min(max(chance, _FAINTEST), most)))


def _format_belief(reader: str, gold: float, suggested: float) -> str:
    if not gold and suggested == 1:
        return f"{reader}, without seeing this label, finds no name here"
    return f"{reader}, without seeing this label, gives it {min(suggested, 0.99):.0%}"


def _format_spans(sentence: Sentence, start: int, end: int, names: Spans) -> str:
    if [(span.start, span.end) for span in names] == [(start, end)]:
        return names[0].label
    return describe(sentence, names) if names else "O"
