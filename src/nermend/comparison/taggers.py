"""Comparing several taggers on one text: significance tests by slice, the oracle, and CI gates."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from nermend.analysis import Example
from nermend.analysis.error_table import Outcome, diff_taggings, index_overlaps
from nermend.analysis.slices import Slicer, axis_title, slice_title
from nermend.core import Document, InputError, Span, sentences_of
from nermend.core.display import Unit, counted, percent, points
from nermend.core.documents import RUN_LENGTH, cut_into_runs, labels_of, regroup
from nermend.core.outputs import StrPath
from nermend.inputs.reading import PairedReading, read_inputs
from nermend.scoring import Counts, Level, Score, score
from nermend.scoring.oracle import oracle
from nermend.scoring.significance import benjamini_hochberg, fewest_documents, holm, swap_tests

_TYPE = "type"
"""The one axis that is not the slicer's."""

_MOST_TAGGERS = 20
_FEWEST_RUNS = 12
Predictions = Mapping[str, Sequence[Document]]


@dataclass(frozen=True, slots=True)
class ChangedEntity:
    """One entity, as an example from each tagger's output."""

    outcome: Outcome
    first: Example
    second: Example

    def to_dict(self) -> dict[str, Any]:
        place, first = self.second.to_dict(), self.first.to_dict()["predicted"]
        second = place.pop("predicted")
        return {"outcome": self.outcome.value, **place, "first": first, "second": second}


@dataclass(frozen=True, slots=True)
class SliceDifference:
    """Two taggers on one kind of entity. The axis is ``type`` or an ``analysis.slices.Axis``."""

    axis: str
    key: str
    title: str
    """Such as ``Name length: 2 tokens``."""
    first: Counts
    second: Counts
    p_adjusted: float
    """Corrected for the false discovery rate over every slice of every pair."""
    significant: bool

    @property
    def f1(self) -> float:
        return self.second.f1 - self.first.f1

    def to_dict(self) -> dict[str, Any]:
        return {
            "axis": self.axis,
            "key": self.key,
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
            "difference": self.f1,
            "p_adjusted": self.p_adjusted,
            "significant": self.significant,
        }


@dataclass(frozen=True, slots=True)
class Difference:
    """The lead of the tagger called ``second`` over ``first``, which was given before it."""

    first: str
    second: str
    f1: float
    interval: tuple[float, float] | None
    """It leaves out 0 just if the lead is significant. None where the documents are too few."""
    p: float
    p_adjusted: float
    significant: bool
    outcomes: Mapping[Outcome, int]
    slices: tuple[SliceDifference, ...]

    @property
    def verdict(self) -> str:
        """One plain sentence."""
        better, worse = (self.second, self.first)[:: 1 if self.f1 >= 0 else -1]
        if not self.f1:
            return f"{self.first} and {self.second} have the same F1."
        lead = f"{better} leads {worse} by {percent(abs(self.f1))} points"
        if self.significant:
            return f"{lead}, which is more than chance would give."
        if self.interval is None:
            return f"{lead}, but there is too little text to tell that from chance."
        return f"{lead}, which could be chance."

    @property
    def significant_slices(self) -> list[SliceDifference]:
        """First those where the most entities are affected."""
        found = (each for each in self.slices if each.significant)
        return sorted(found, key=lambda each: -abs(each.f1) * each.first.gold)

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "difference": self.f1,
            "interval": self.interval and list(self.interval),
            "p": self.p,
            "p_adjusted": self.p_adjusted,
            "significant": self.significant,
            **{outcome.value: count for outcome, count in self.outcomes.items()},
            "slices": [each.to_dict() for each in self.slices],
        }


@dataclass(frozen=True, slots=True)
class Oracle:
    """The most that choosing among the taggers could give, if one knew the answers."""

    entities: Counts
    """Every right entity that any has, and only the wrong ones that all have."""
    tokens: Counts
    """Agarwal et al.'s: for each token, any tagger that is right, else the first."""
    only: Mapping[str, int]
    """For each tagger, the gold entities that no other has right."""

    def to_dict(self) -> dict[str, Any]:
        entities, tokens = self.entities.to_dict(), self.tokens.to_dict()
        return {"names": entities, "tokens": tokens, "only": self.only}


@dataclass(frozen=True, slots=True)
class Comparison:
    scores: Mapping[str, Score]
    """In the order given. The first is the baseline."""
    token_scores: Mapping[str, Counts]
    differences: tuple[Difference, ...]
    """Every pair, those with the baseline first."""
    oracle: Oracle
    alpha: float
    units: int
    """How many documents, or runs of sentences, were resampled."""
    unit: Unit
    notes: tuple[str, ...]
    gold: tuple[Document, ...] = field(repr=False)
    predictions: Mapping[str, tuple[Document, ...]] = field(repr=False)

    def changes(self, first: str, second: str) -> Iterator[ChangedEntity]:
        """The entities behind a difference's ``outcomes``, in the order of the text."""
        sides = map(sentences_of, (self.gold, self.predictions[first], self.predictions[second]))
        for index, versions in enumerate(zip(*sides, strict=True)):
            if not (outcomes := diff_taggings(*versions)):
                continue
            wanted, old, new = (index_overlaps(each.names) for each in versions)
            for span, outcome in outcomes.items():
                place = index, versions[0], span.start, span.end, wanted(span)
                yield ChangedEntity(outcome, Example(*place, old(span)), Example(*place, new(span)))

    @property
    def against_baseline(self) -> tuple[Difference, ...]:
        return self.differences[: len(self.scores) - 1]

    def examples(self, difference: Difference, most: int) -> dict[Outcome, list[ChangedEntity]]:
        """The first changes of each outcome."""
        found: dict[Outcome, list[ChangedEntity]] = {outcome: [] for outcome in Outcome}
        changes = self.changes(difference.first, difference.second)
        wanted = sum(min(count, most) for count in difference.outcomes.values())
        for change in islice((c for c in changes if len(found[c.outcome]) < most), max(wanted, 0)):
            found[change.outcome].append(change)
        return found

    def failures(self, *, under: float | None = None, regression: bool = False) -> list[str]:
        """Why a gate should fail. The baseline is judged only if it is alone.

        A regression is a significant fall from the baseline or, where the documents are too few
        for any fall to be significant, any fall.
        """
        baseline, *others = self.scores
        found = [
            f"{name} has an F1 of {percent(f1)}, under {percent(under)}."
            for name in others or [baseline]
            if under is not None and round((f1 := self.scores[name].overall.f1) - under, 12) < 0
        ]
        for each in self.against_baseline if regression else ():
            if each.f1 < 0 and (each.significant or not each.interval):
                why = f"p = {each.p_adjusted:.2g}"
                if not each.significant:
                    why = f"with {self.unit.counted(self.units)} to test on, any fall counts"
                found.append(f"{each.second} is worse than {baseline}: {points(each.f1)} ({why}).")
        return found

    def to_dict(self, examples: int = 0) -> dict[str, Any]:
        differences = [each.to_dict() for each in self.differences]
        for row, each in zip(differences, self.against_baseline if examples else (), strict=False):
            groups = self.examples(each, examples).values()
            row["examples"] = [change.to_dict() for group in groups for change in group]
        return {
            "taggers": [
                {"name": name, **score.to_dict(), "tokens": self.token_scores[name].to_dict()}
                for name, score in self.scores.items()
            ],
            "differences": differences,
            "oracle": self.oracle.to_dict(),
            "alpha": self.alpha,
            "units": self.units,
        }


class _DocumentCounts(NamedTuple):
    slices: list[tuple[str, str, str]]
    """The axis, key and title of each."""
    counts: NDArray[np.int32]
    """(document with an entity, tagger, the whole and each slice, gold | predicted | correct)"""

    def terms(self) -> NDArray[np.float64]:
        gold, predicted, correct = np.moveaxis(self.counts, -1, 0)
        return np.stack([2 * correct, gold + predicted], axis=-1).astype(np.float64)

    def totals(self, tagger: int) -> list[Counts]:
        return [Counts(*row) for row in self.counts[:, tagger].sum(axis=0).tolist()]


def compare(
    gold: Sequence[Document],
    predictions: Predictions,
    *,
    train: Sequence[Document] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> Comparison:
    """Compare named predictions, which have the gold's sentences. The first is the baseline.

    ``train`` is the taggers' training text, which adds slices such as unseen entities.
    """
    check_comparison(len(predictions), alpha)
    scores = {name: score(gold, each) for name, each in predictions.items()}
    units, notes = _choose_units(gold)
    table = _count_by_document(units, list(predictions.values()), train)
    pairs = list(combinations(range(len(predictions)), 2))
    count, fewest = len(table.counts), fewest_documents(len(pairs) or 1, alpha)
    if pairs and count < fewest:
        notes = [
            f"The text has {Unit.of(units).counted(count)} with names, and no difference can be "
            f"significant with fewer than {fewest}. Test on more text."
        ]
    return Comparison(
        scores,
        {name: score(gold, each, level=Level.TOKEN).overall for name, each in predictions.items()},
        tuple(_test_differences(gold, predictions, table, pairs, alpha, seed) if pairs else ()),
        _score_oracle(gold, predictions),
        alpha,
        count,
        Unit.of(units),
        tuple(notes if pairs else ()),
        tuple(gold),
        {name: tuple(each) for name, each in predictions.items()},
    )


def compare_files(
    gold: StrPath,
    predictions: Sequence[StrPath] | Mapping[str, StrPath],
    *,
    train: StrPath | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    **reading: Unpack[PairedReading],
) -> Comparison:
    """What ``compare`` makes of files, with the notes on them."""
    check_comparison(len(predictions), alpha)
    inputs = read_inputs(gold, predictions, train, **reading)
    result = compare(inputs.gold, inputs.predictions, train=inputs.train, alpha=alpha, seed=seed)
    return replace(result, notes=(*inputs.notes, *result.notes))


def check_comparison(taggers: int, alpha: float) -> None:
    if not 1 <= taggers <= _MOST_TAGGERS:
        cause = f"there are {taggers} predictions"
        raise InputError(cause, f"Give from 1 to {_MOST_TAGGERS} of them")
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha is {alpha:g}", "Give a level from 0.001 to 0.5, such as 0.05")


def _choose_units(gold: Sequence[Document]) -> tuple[Sequence[Document], list[str]]:
    """What to resample. Real documents are never cut; the runs that stand in for them may be."""
    sizes = [len(document.sentences) for document in gold]
    if len(gold) > 1 and not all(document.is_run for document in gold):
        return gold, []
    length = max(1, min(RUN_LENGTH, sum(sizes) // _FEWEST_RUNS))
    return cut_into_runs(list(sentences_of(gold)), length), [
        f"No markers divide the text into documents, so runs of {counted(length, 'sentence')} "
        "stand in for them. If its documents are longer, mark them: the test is too sure otherwise."
    ]


def _count_by_document(
    gold: Sequence[Document],
    predictions: Sequence[Sequence[Document]],
    train: Sequence[Document] | None,
) -> _DocumentCounts:
    """By the gold's documents. A slice is left out if it is empty, or repeats an earlier column."""
    slicer = Slicer(gold, predictions, train)
    unplaced = {e.label for each in predictions for s in sentences_of(each) for e in s.unplaced}
    labels = sorted(unplaced.union(*map(labels_of, (gold, *predictions))))
    columns = [(_TYPE, label, f"Type: {label}") for label in labels] + [
        (s.axis.value, s.key, f"{axis_title(s.axis, slicer.is_trained)}: {slice_title(s)}")
        for s in slicer.slices
    ]
    place = {(axis, key): at for at, (axis, key, _) in enumerate(columns, 1)}
    counts = np.zeros((len(gold), len(predictions), 1 + len(columns), 3), np.int32)
    sides = (regroup(sentences_of(each), gold) for each in predictions)
    # For each entity that any side has: its columns, and its document and who has it.
    places, rows = list[int](), list[int]()
    for number, documents in enumerate(zip(gold, *sides, strict=True)):
        for versions in zip(*(each.sentences for each in documents), strict=True):
            for cells, guess in zip(counts[number], versions[1:], strict=True) if unplaced else ():
                for _, label in guess.unplaced:
                    cells[[0, place[_TYPE, label]], 1] += 1
            spans = [sentence.names for sentence in versions]
            given = None if spans.count(spans[0]) == len(spans) else list(map(set, spans))
            for span in spans[0] if given is None else set[Span]().union(*given):
                keys = (_TYPE, span.label), *slicer.of(versions[0], span)
                places += 0, *map(place.__getitem__, keys)
                rows += number, *([span in each for each in given] if given else [1] * len(spans))
    owners, wanted, *found = np.array(rows, np.intp).reshape(-1, 2 + len(predictions)).T
    width = len(places) // max(len(owners), 1)
    flat = np.array(places, np.intp) + np.repeat(owners, width) * counts.shape[2]
    for tagger, has in enumerate(found):
        for at, marks in enumerate((wanted, has, wanted & has)):
            sums = np.bincount(flat, np.repeat(marks, width), len(gold) * counts.shape[2])
            counts[:, tagger, :, at] += sums.astype(np.int32).reshape(-1, counts.shape[2])
    firsts: dict[bytes, int] = {}
    for at in np.flatnonzero(counts.any(axis=(0, 1, 3))).tolist():
        firsts.setdefault(counts[:, :, at].tobytes(), at)
    kept = [at for at in firsts.values() if at]
    counts = counts[counts.any(axis=(1, 2, 3))]
    return _DocumentCounts([columns[at - 1] for at in kept], counts[:, :, [0, *kept]])


def _test_differences(
    gold: Sequence[Document],
    predictions: Predictions,
    table: _DocumentCounts,
    pairs: Sequence[tuple[int, int]],
    alpha: float,
    seed: int,
) -> Iterator[Difference]:
    names, sides = list(predictions), list(predictions.values())
    tests = swap_tests(table.terms(), pairs, alpha=alpha, seed=seed)
    corrected = holm([float(test.p[0]) for test in tests], alpha)
    by_slice = np.array([test.p[1:] for test in tests])
    if by_slice.size:
        by_slice = benjamini_hochberg(by_slice.ravel()).reshape(by_slice.shape)
    can_tell = len(table.counts) >= fewest_documents(len(pairs), alpha)
    for (a, b), test, own, slice_ps in zip(pairs, tests, corrected, by_slice.tolist(), strict=True):
        (first, *firsts), (second, *seconds) = table.totals(a), table.totals(b)
        diffs = map(diff_taggings, *map(sentences_of, (gold, sides[a], sides[b])))
        outcomes = Counter(outcome for diff in diffs for outcome in diff.values())
        yield Difference(
            names[a],
            names[b],
            second.f1 - first.f1,
            test.interval(own.alpha) if can_tell else None,
            float(test.p[0]),
            own.p,
            own.p <= alpha,
            {outcome: outcomes[outcome] for outcome in Outcome},
            tuple(
                SliceDifference(*key, old, new, p, p <= alpha)
                for key, old, new, p in zip(table.slices, firsts, seconds, slice_ps, strict=True)
            ),
        )


def _score_oracle(gold: Sequence[Document], predictions: Predictions) -> Oracle:
    wanted = right = wrong = 0
    only = dict.fromkeys(predictions, 0)
    for truth, *guesses in zip(*map(sentences_of, (gold, *predictions.values())), strict=True):
        if len(guesses) > 1 and all(guess.names == truth.names for guess in guesses):
            wanted, right = wanted + len(truth.names), right + len(truth.names)
            continue
        given = {name: set(guess.names) for name, guess in zip(predictions, guesses, strict=True)}
        wrong += len(set.intersection(*given.values()).difference(truth.names))
        for span in truth.names:
            finders = [name for name, spans in given.items() if span in spans]
            wanted, right = wanted + 1, right + bool(finders)
            if len(finders) == 1:
                only[finders[0]] += 1
    tokens = oracle(gold, list(predictions.values()))
    return Oracle(Counts(wanted, right + wrong, right), tokens, only)
