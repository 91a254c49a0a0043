"""Comparing several taggings of one text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from nermend.comparison.changes import Outcome, changes
from nermend.comparison.result import Comparison, Difference, Oracle, SliceDifference
from nermend.comparison.tallies import Tallies, tally
from nermend.core import Document, InputError, sentences_of
from nermend.core.display import Unit, counted
from nermend.core.text import RUN_LENGTH, in_runs
from nermend.scoring import Counts, Level, score
from nermend.scoring.ceiling import oracle
from nermend.scoring.significance import benjamini_hochberg, fewest_documents, holm, swap_tests

MOST_TAGGERS = 20
_FEWEST_RUNS = 12

Predictions = Mapping[str, Sequence[Document]]


def compare(
    gold: Sequence[Document],
    predictions: Predictions,
    *,
    train: Sequence[Document] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> Comparison:
    """Compare named predictions, which have the gold's sentences. The first is the baseline.

    ``train`` is the taggers' training text, which adds slices such as unseen names.
    """
    check_choices(len(predictions), alpha)
    scores = {name: score(gold, each) for name, each in predictions.items()}
    units, notes = _units(gold)
    tallies = tally(units, list(predictions.values()), train)
    pairs = list(combinations(range(len(predictions)), 2))
    count, fewest = len(tallies.counts), fewest_documents(len(pairs) or 1, alpha)
    if pairs and count < fewest:
        notes = [
            f"The text has {Unit.of(units).counted(count)} with names, and no difference can be "
            f"significant with fewer than {fewest}. Test on more text."
        ]
    return Comparison(
        scores,
        {name: score(gold, each, level=Level.TOKEN).overall for name, each in predictions.items()},
        tuple(_differences(gold, predictions, tallies, pairs, alpha, seed) if pairs else ()),
        _oracle(gold, predictions),
        alpha,
        count,
        Unit.of(units),
        tuple(notes if pairs else ()),
        tuple(gold),
        {name: tuple(each) for name, each in predictions.items()},
    )


def check_choices(taggers: int, alpha: float) -> None:
    if not 1 <= taggers <= MOST_TAGGERS:
        cause = f"there are {taggers} predictions"
        raise InputError(cause, f"Give from 1 to {MOST_TAGGERS} of them")
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"--alpha is {alpha:g}", "Give a level from 0.001 to 0.5, such as 0.05")


def _units(gold: Sequence[Document]) -> tuple[Sequence[Document], list[str]]:
    """What to resample. Real documents are never cut; the runs that stand in for them may be."""
    sizes = [len(document.sentences) for document in gold]
    if len(gold) > 1 and not all(document.is_run for document in gold):
        return gold, []
    length = max(1, min(RUN_LENGTH, sum(sizes) // _FEWEST_RUNS))
    return in_runs(list(sentences_of(gold)), length), [
        f"No markers divide the text into documents, so runs of {counted(length, 'sentence')} "
        "stand in for them. If its documents are longer, mark them: the test is too sure otherwise."
    ]


def _differences(
    gold: Sequence[Document],
    predictions: Predictions,
    tallies: Tallies,
    pairs: Sequence[tuple[int, int]],
    alpha: float,
    seed: int,
) -> Iterator[Difference]:
    names, sides = list(predictions), list(predictions.values())
    tests = swap_tests(tallies.terms(), pairs, alpha=alpha, seed=seed)
    corrected = holm([float(test.p[0]) for test in tests], alpha)
    by_slice = np.array([test.p[1:] for test in tests])
    if by_slice.size:
        by_slice = benjamini_hochberg(by_slice.ravel()).reshape(by_slice.shape)
    can_tell = len(tallies.counts) >= fewest_documents(len(pairs), alpha)
    for (a, b), test, own, slice_ps in zip(pairs, tests, corrected, by_slice.tolist(), strict=True):
        (first, *firsts), (second, *seconds) = tallies.totals(a), tallies.totals(b)
        outcomes = Counter(change.outcome for change in changes(gold, sides[a], sides[b]))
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
                for key, old, new, p in zip(tallies.slices, firsts, seconds, slice_ps, strict=True)
            ),
        )


def _oracle(gold: Sequence[Document], predictions: Predictions) -> Oracle:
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
