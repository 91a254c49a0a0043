import random

import pytest

from helpers import document, random_pair
from nermend.analysis.slices import Axis, Slice, Slicer, slice_title
from nermend.scoring import Counts, score


def keys(slicer, line):
    (sentence,) = document(line).sentences
    return {axis.value: key for axis, key in slicer.of(sentence, sentence.spans[0])}


def test_a_name_is_judged_by_the_training_text():
    train = [document(*["[PER May] left"] * 4, "in May", "[ORG May Ltd] rose", "[LOC Oslo] fell")]
    slicer = Slicer([], [], train)
    assert keys(slicer, "[LOC May] is far") == {
        "familiarity": "seen_other_type",
        "name_length": "1",
        "frequency": "2-4",
        "consistency": "mostly_one",
        "sentence_length": "1-9",
        "capitals": "capitalised",
    }
    assert keys(slicer, "[LOC Oslo]")["consistency"] == "one_label"
    new = keys(slicer, "[ORG a b c d] e f g h i j")
    assert list(new.values()) == ["unseen", "4-5", "0", "unseen", "10-19", "lower_case"]


def test_without_training_text_the_gold_does_not_give_a_false_name_away():
    gold = [document("[PER May] ran", "May ran", "[PER Ada] ran")]
    slicer = Slicer(gold, [[document("May [PER ran]", "May ran", "Ada ran")]])
    assert keys(slicer, "[PER May]")["consistency"] == "mixed"
    false = keys(slicer, "May [PER ran]")
    assert (false["frequency"], false["consistency"]) == ("2-4", "one_label")
    assert "familiarity" not in false


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("[ORG NATO] met", "all_capitals"),
        ("[ORG NATO] MEETS , 1996", "headline"),
        ("[ORG W T O] 开 会", "all_capitals"),
        ("[LOC 北 京] OK", "no_case"),
        ("[PER de Gaulle] left", "capitalised"),
    ],
)
def test_capitals(line, key):
    assert keys(Slicer([], []), line)["capitals"] == key


@pytest.mark.parametrize("seed", range(5))
def test_each_axis_adds_up_to_the_score(seed):
    rng = random.Random(seed)
    (gold, predicted), (train, _) = random_pair(rng), random_pair(rng)
    counts = Slicer(gold, [predicted], train).counts(gold, predicted)
    for axis in Axis:
        parts = (part for each, part in counts.items() if each.axis is axis)
        assert sum(parts, Counts()) == score(gold, predicted).overall


def test_titles():
    assert slice_title(Slice(Axis.ENTITY_LENGTH, "1")) == "1 token"
    assert slice_title(Slice(Axis.FREQUENCY, "2-4")) == "2–4 times"
