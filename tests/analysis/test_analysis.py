import random
from dataclasses import replace

import pytest

from helpers import document, random_pair, write
from nermend.analysis import ErrorClass, analyze
from nermend.analysis.result import ERROR_CLASSES
from nermend.core import Document
from nermend.scoring import Counts, score

GOLD = [
    document(
        "[PER Ada Finch] left [LOC Leeds] for [ORG Bank of Tonga]",
        "[PER Finch] likes [LOC Leeds] on Monday",
        "[PER Finch] won",
    )
]
PREDICTED = [
    document(
        "[PER Ada Finch] left [ORG Leeds] for [ORG Bank] of [LOC Tonga]",
        "Finch likes [LOC Leeds] on [PER Monday]",
        "[PER Finch] won",
    )
]
TRAIN = [document("[LOC Leeds] and [ORG Finch]")]


def test_a_worked_example():
    result = analyze(GOLD, PREDICTED, train=TRAIN)
    assert result.errors == {
        "correct": 3,
        "wrong_type": 1,
        "missing": 1,
        "spurious": 1,
        "boundary_gold": 1,
        "boundary_predicted": 2,
    }
    assert (result.identification, result.classification_accuracy) == (Counts(6, 7, 4), 0.75)
    assert dict(result.mistaken_types) == {("LOC", "ORG"): 1, ("PER", "O"): 1, ("O", "PER"): 1}
    assert {key: group.counts for key, group in result.familiarity.items()} == {
        "seen": Counts(2, 1, 1),
        "seen_other_type": Counts(2, 2, 1),
        "unseen": Counts(2, 4, 1),
    }
    # The Finch inside Ada Finch is not a mention of its own.
    assert {item.text: (item.predicted, item.errors) for item in result.inconsistent} == {
        "Leeds": ({"ORG": 1, "LOC": 1}, 1),
        "Finch": ({"O": 1, "PER": 1}, 1),
    }


def test_inconsistency_stays_within_a_document():
    sides = ([Document((s,)) for s in side[0].sentences] for side in (GOLD, PREDICTED))
    assert analyze(*sides).inconsistent == ()


def kind_of(span, others, lonely):
    if span in others:
        return ErrorClass.CORRECT
    if any((span.start, span.end) == (other.start, other.end) for other in others):
        return ErrorClass.WRONG_TYPE
    covered = {at for other in others for at in range(other.start, other.end)}
    return ErrorClass.BOUNDARY if covered & set(range(span.start, span.end)) else lonely


@pytest.mark.parametrize("seed", range(40))
def test_classes_add_up_and_gains_equal_really_mending(seed):
    gold, predicted = random_pair(random.Random(seed))
    result = analyze(gold, predicted, train=gold)
    overall = result.score.overall
    assert sum((group.counts for group in result.classes.values()), Counts()) == overall
    assert sum((group.counts for group in result.familiarity.values()), Counts()) == overall
    for kind in ERROR_CLASSES:
        mended, count = [], 0
        for truth, guess in zip(gold[0].sentences, predicted[0].sentences, strict=True):
            kept = [s for s in guess.spans if kind_of(s, truth.spans, ErrorClass.SPURIOUS) != kind]
            found = [s for s in truth.spans if kind_of(s, guess.spans, ErrorClass.MISSING) == kind]
            mended.append(replace(guess, spans=tuple(sorted(kept + found))))
            count += len(found)
        after = score(gold, [Document(tuple(mended))]).overall
        assert result.classes[kind].counts.gold == count
        assert result.classes[kind].gain == pytest.approx(after.f1 - overall.f1)
    for (wanted, given), count in result.confusion.items():
        assert len(result.examples(f"{wanted}:{given}")) == count


def test_each_figure_leads_to_its_examples(cli, tmp_path):
    files = [write(tmp_path / n, d) for n, d in (("g", GOLD), ("p", PREDICTED), ("t", TRAIN))]
    command = "analyze", *files[:2], "--train", files[2]
    assert "line 6: Ada Finch left «Leeds» for Bank of Tonga" in cli(*command).out
    assert cli(*command, "--show", "missing").out.splitlines()[1:] == [
        "  line 12: «Finch» likes Leeds on Monday",
        "    gold [Finch]PER, predicted no name",
    ]

    def contexts(topic):
        examples = cli(*command, "--show", topic, "--json").json["examples"][topic]
        return [example["context"].partition("«")[2].partition("»")[0] for example in examples]

    assert contexts("boundary") == ["Bank of Tonga"]
    assert contexts("LOC:ORG") == contexts("seen") == ["Leeds"]
    assert contexts("ORG:PER") == []
    assert contexts("PER") == ["Finch", "Monday"]
    assert contexts("inconsistent") == ["Leeds", "Leeds", "Finch", "Finch"]
    cli(*command, "--show", "nonsense").assert_refused("no topic 'nonsense'")


@pytest.mark.parametrize(
    ("gold", "predicted", "cause", "side"),
    [
        ("the [ORG crisis committee] met", "the crisis committee met", "nominal", "missing"),
        ("the police left", "the [ORG police] left", "nominal", "spurious"),
        ("so [PER Mills] left", "so Mills left", "unexplained", "missing"),
        ("in [LOC Zorn]", "in Zorn", "unseen_word", "missing"),
        ("in [LOC Skarne]", "in Skarne", "unexplained", "missing"),
        ('he read " Skarne Tales "', 'he read " [LOC Skarne] Tales "', "other_type", "spurious"),
        ("他 读 《 王 明 传 》", "他 读 《 [PER 王 明] 传 》", "other_type", "spurious"),
        ("他 去 [LOC 武 穴]", "他 去 武 穴", "unseen_word", "missing"),
    ],
)
def test_missing_and_spurious_names_get_a_cause(gold, predicted, cause, side):
    train = [document("in [LOC Skarne]", "武 术 穴 位", "crisis committee police mills")]
    analysis = analyze([document(gold)], [document(predicted)], train=train)
    counts = analysis.to_dict()["causes"]
    assert {(c, s) for c, sides in counts.items() for s, n in sides.items() if n} == {(cause, side)}
    assert len(analysis.examples(cause)) == 1
