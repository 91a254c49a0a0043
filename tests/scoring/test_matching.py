"""Partial credit, against nervaluate and against the best of all pairings."""

import random
from pathlib import Path

import numpy as np
import pytest
from nervaluate import Evaluator
from scipy.optimize import linear_sum_assignment

from helpers import LABELS, document, random_pair, write
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.scoring import score

SCHEMES = {"strict": "strict", "exact": "exact", "partial": "partial", "type": "ent_type"}


def overlap(a, b):
    return a.start < b.end and b.start < a.end


def ours(gold, predicted, match):
    sides = ([Document((Sentence(("w",) * 20).with_names(x),))] for x in (gold, predicted))
    return score(*sides, match=match).overall.correct


def theirs(gold, predicted, match):
    sides = (
        [[{"label": x.label, "start": x.start, "end": x.end - 1} for x in each]]
        for each in (gold, predicted)
    )
    result = Evaluator(*sides, tags=list(LABELS), loader="dict").evaluate()["overall"][
        SCHEMES[match]
    ]
    return result.correct + result.partial / 2


@pytest.mark.parametrize("match", SCHEMES)
def test_nervaluate_agrees_unless_it_must_choose_a_partner(match):
    plain = 0
    for truth, guess in zip(*map(sentences_of, random_pair(random.Random(0), 600)), strict=True):
        sides = truth.spans, guess.spans
        if all(sides):
            most = max(sum(overlap(x, y) for y in b) for a, b in (sides, sides[::-1]) for x in a)
            plain += most == 1
            assert ours(*sides, match) >= theirs(*sides, match)
            assert most > 1 or ours(*sides, match) == theirs(*sides, match)
    assert plain > 100


def test_where_it_differs_its_own_result_depends_on_the_order():
    gold, predicted = [Span(0, 4, "PER")], [Span(0, 1, "LOC"), Span(2, 4, "PER")]
    assert [theirs(gold, x, "type") for x in (predicted, predicted[::-1])] == [0, 1]
    assert ours(gold, predicted, "type") == 1


@pytest.mark.parametrize("match", SCHEMES)
def test_nested_entities_earn_what_the_best_pairing_does(match):
    def worth(a, b):
        same, typed = (a.start, a.end) == (b.start, b.end), a.label == b.label
        loose = {"partial": max(same, overlap(a, b) / 2), "type": typed and overlap(a, b)}
        return {"strict": same and typed, "exact": same, **loose}[match]

    rng = random.Random(0)
    for _ in range(500):
        gold, predicted = (
            list(
                {
                    Span(at, at + rng.randint(1, 5), rng.choice("AB"))
                    for at in rng.choices(range(9), k=6)
                }
            )
            for _ in "ab"
        )
        table = np.array([[worth(a, b) for b in predicted] for a in gold], float)
        assert ours(gold, predicted, match) == table[linear_sum_assignment(-table)].sum()


def test_the_command(cli):
    write(Path("gold"), [document("[PER Ada Finch] left [LOC Oslo] for [LOC Rome]")])
    write(Path("pred"), [document("Ada [PER Finch] left [ORG Oslo] for [LOC Rome]")])
    command = "score", "gold", "pred", "--match"
    assert [cli(*command, x, "--json").json["overall"]["correct"] for x in SCHEMES] == [
        1,
        2,
        2.5,
        2,
    ]
    cli(*command, "type", "--untyped").assert_refused("whole names")
