"""The functions on plain lists."""

import random
import subprocess
import sys

import numpy as np
import pytest
import seqeval.metrics

import nermend
from helpers import random_pair, triples
from nermend.core import InputError, sentences_of
from nermend.formats import Scheme
from nermend.repair import load

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def as_lists(documents, scheme="bio"):
    ids = [number for number, each in enumerate(documents) for _ in each.sentences]
    return (
        [list(s.tokens) for s in sentences_of(documents)],
        nermend.to_tags(documents, scheme),
        ids,
    )


@pytest.mark.parametrize("seed", range(10))
def test_every_way_to_give_names_scores_as_seqeval_does(seed):
    gold, predicted = random_pair(random.Random(seed))
    expected = seqeval.metrics.f1_score(nermend.to_tags(gold), nermend.to_tags(predicted))
    spans = [list(map(triples, sentences_of(side))) for side in (gold, predicted)]
    for scheme in set(Scheme) - {Scheme.IO}:
        for given in (spans[1], nermend.to_tags(predicted, scheme)):
            assert nermend.score(spans[0], given).overall.f1 == pytest.approx(expected)
    assert nermend.to_documents(*as_lists(gold)[:2]) == tuple(gold)


def test_numbers_arrays_and_options():
    gold, predicted = np.array([[1, 2, 0, 3] * 6]), [[2, 2, 0, 3] + [1, 2, 0, 3] * 5]
    for labels in (LABELS, dict(enumerate(LABELS)), {str(n): x for n, x in enumerate(LABELS)}):
        assert nermend.score(gold, predicted, labels=labels).overall.correct == 12
    assert nermend.score(gold, predicted, labels=LABELS, strict=True).overall.predicted == 11
    assert nermend.score(gold, gold, labels=LABELS, level="token").overall.gold == 18


def test_nested_names_count():
    gold = [[(0, 3, "ORG"), (2, 3, "LOC")]]
    counts = nermend.score(gold, [["O", "O", "B-LOC"]]).overall
    assert (counts.gold, counts.predicted, counts.correct) == (2, 1, 1)
    with pytest.raises(InputError, match="nested"):
        nermend.to_tags(nermend.to_documents([["Bank", "of", "Tonga"]], gold))


@pytest.mark.parametrize(
    ("gold", "predicted", "words"),
    [
        (["O"], ["O"], "sentence 0 of gold is 'O', not a list"),
        ([["O"]], [["O"], ["O"]], "predicted has 2 items for 1 sentences"),
        ([["O"], ["O"]], [["O"]], "predicted has 1 items for 2 sentences"),
        ([["O"], ["O", "O"]], [["O"], ["O"]], "sentence 1 of predicted: it has 1 tags where 2"),
        ([["O"]], [[1]], "it is a number.*labels="),
        ([["O"]], [["X-PER"]], "unknown tag 'X-PER'.*B-PER.$"),
        ([["O"]], [[None]], "'None' is neither"),
        ([["O"]], [[(0, 5, "PER")]], "ends at 5"),
        ([[(2, 2, "PER")]], [[]], "sentence 0 of gold.*start before end"),
    ],
)
def test_refusals(gold, predicted, words):
    with pytest.raises(InputError, match=words):
        nermend.score(gold, predicted)


def test_a_token_that_pandas_took_for_a_gap():
    with pytest.raises(InputError, match="keep_default_na"):
        nermend.to_documents([["a", float("nan")]])


def test_analyze():
    analysis = nermend.analyze([["Ada", "left"], []], [["B-PER", "O"], []], [["B-LOC", "O"], []])
    assert [each.context for each in analysis.examples("PER:LOC")] == ["«Ada» left"]


@pytest.mark.parametrize("scheme", ["bio", "bilou"])
def test_repair_is_that_of_documents_in_the_same_scheme(news, scheme):
    tokens, tags, ids = as_lists(news.new, scheme)
    result = nermend.repair_tags(news.repairer, tokens, tags, document_ids=ids)
    assert tags != result.tags == as_lists(load(news.repairer).apply(news.new).documents, scheme)[1]


def test_numbers_come_back_as_numbers(news):
    tokens, tags, _ = as_lists(news.new[:4])
    labels = ["O", *(f"{p}-{label}" for label in news.fit.repairer.types for p in "BI")]
    numbers = [list(map(labels.index, row)) for row in tags]
    result = nermend.repair_tags(news.fit.repairer, [*tokens, []], [*numbers, []], labels=labels)
    expected = nermend.repair_tags(news.fit.repairer, tokens, tags).tags
    assert [[labels[n] for n in row] for row in result.tags] == [*expected, []]


def test_the_package_imports_nothing_until_it_is_used():
    code = (
        "import nermend, sys; print(*sorted(m for m in sys.modules if 'nermend' in m));"
        "nermend.score([['O']], [['O']]); print('numpy' in sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert out.stdout.split() == ["nermend", "False"]
    assert all(callable(getattr(nermend, name)) for name in nermend.__all__)
    assert not hasattr(nermend, "scores")
