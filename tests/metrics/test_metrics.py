"""seqeval's functions, against seqeval."""

import inspect
import json
import pickle
import random
import warnings

import numpy as np
import pytest
import seqeval.metrics as theirs
import seqeval.scheme
from seqeval.metrics import sequence_labeling, v1

from nermend import metrics as ours

SCHEMES = {
    "IOB1": "IB",
    "IOB2": "IB",
    "IOE1": "IE",
    "IOE2": "IE",
    "IOBES": "IBES",
    "BILOU": "IBLU",
}
SCORERS = ("precision_score", "recall_score", "f1_score")


def random_tags(rng, prefixes, suffix):
    types = rng.sample(["PER", "LOC", "creative-work", "a-very-long-type-name", ""], k=3)
    joined = [[p, t][:: -1 if suffix else 1] for p in prefixes for t in types[: rng.randint(1, 3)]]
    tags = ["-".join(filter(None, parts)) for parts in joined]
    tags += ["O"] * rng.choice([1, 4, 60])
    gold = [rng.choices(tags, k=rng.randint(0, 8)) for _ in range(rng.randint(1, 5))]
    return gold, [[rng.choice(tags) if rng.random() < 0.3 else t for t in row] for row in gold]


def outcome(function, *arguments, **options):
    """The result, and the classes of the warnings that are meant for users."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, {each.category for each in caught} - {RuntimeWarning}


def agree(name, tags, peer=theirs, **options):
    expected = outcome(getattr(peer, name), *tags, **options)
    np.testing.assert_equal(outcome(getattr(ours, name), *tags, **options), expected)


@pytest.mark.parametrize("mode", [None, "strict"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_random_input(scheme, mode):
    for seed in range(40):
        rng = random.Random(seed)
        options = {"suffix": rng.random() < 0.3, "zero_division": rng.choice(["warn", 0, 1])}
        tags = random_tags(rng, SCHEMES[scheme], options["suffix"])
        strict = {"scheme": getattr(seqeval.scheme, scheme)}
        for average in (None, "micro", "macro", "weighted"):
            agree(rng.choice(SCORERS), tags, average=average, mode=mode, **strict, **options)
            peer, more = (v1, strict) if mode else (sequence_labeling, {})
            more = {**more, **options, "beta": rng.choice([0, 0.5, 1, 2, np.inf])}
            agree("precision_recall_fscore_support", tags, peer, average=average, **more)
        options |= {"mode": mode, **strict}
        agree("classification_report", tags, output_dict=True, **options)
        report, _ = outcome(ours.classification_report, *tags, output_dict=True, **options)
        if len(report) > 3:  # seqeval's text fails where there are no names
            agree("classification_report", tags, digits=rng.choice([0, 2, 4, 14]), **options)


@pytest.mark.parametrize("seed", range(20))
def test_measures_of_tags_and_odd_prefixes(seed):
    gold, predicted = random_tags(random.Random(seed), "BIESLUM.", suffix=False)
    gold, predicted = [*gold, ["PERSON", "B_X"]], [*predicted, ["O", "B-"]]
    for tags in ((gold, predicted), (gold[-1], predicted[-1])):
        agree("accuracy_score", tags)
        agree("performance_measure", tags)
        agree("get_entities", tags[:1], sequence_labeling)


@pytest.mark.parametrize("gold", ["B-A I-A O", "I-A E-A E-A", "B-A E-A S-A", "B-A L-A U-A"])
def test_a_strict_report_infers_the_scheme(gold):
    agree("classification_report", ([gold.split()], [gold.split()[::-1]]), mode="strict")


def test_signatures():
    for name in (*SCORERS, "accuracy_score", "performance_measure", "classification_report"):
        mine, peer = (inspect.signature(getattr(m, name)).parameters for m in (ours, theirs))
        assert [(p.name, p.kind, p.default) for p in mine.values()] == [
            (p.name, p.kind, p.default) for p in peer.values()
        ]


def test_our_own_schemes_and_other_sequences():
    gold, predicted = np.array([["B-PER", "I-PER", "B-LOC"]]), (("I-PER", "I-PER", "B-LOC"),)
    assert ours.f1_score(gold, predicted) == 1
    for scheme in (ours.IOB2, "iob2"):
        assert ours.recall_score(gold, predicted, mode="strict", scheme=scheme) == 0.5
    report = ours.classification_report(gold, predicted, output_dict=True)
    assert json.loads(json.dumps(report))["PER"]["support"] == 1
    assert pickle.loads(pickle.dumps(ours.f1_score)) is ours.f1_score


@pytest.mark.parametrize(
    ("name", "tags", "options", "error", "words"),
    [
        ("f1_score", (["O"], ["O"]), {}, TypeError, "list of list"),
        ("f1_score", ([["O"], ["O"]], [["O"], []]), {}, ValueError, "1 and 0 tags in sentence 1"),
        ("accuracy_score", (["O", "O"], ["O"]), {}, ValueError, "2 and 1"),
        ("accuracy_score", ([["O"], []], [[], ["O"]]), {}, ValueError, "1 and 0"),
        ("f1_score", ([[1]], [[0]]), {}, ValueError, "1 is not a tag"),
        ("f1_score", ([["O"]], [["O"]]), {"average": "mean"}, ValueError, "average"),
        ("f1_score", ([["S-A"]],) * 2, {"mode": "strict", "scheme": "IOB2"}, ValueError, "S-A"),
        ("f1_score", ([["O"]],) * 2, {"mode": "strict", "scheme": "x"}, ValueError, "IOB1"),
        ("classification_report", ([["I-A"]],) * 2, {"mode": "strict"}, ValueError, "scheme="),
    ],
)
def test_refusals(name, tags, options, error, words):
    with pytest.raises(error, match=words):
        getattr(ours, name)(*tags, **options)
