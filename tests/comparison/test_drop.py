import random

import pytest

from helpers import document, random_pair, write
from nermend.comparison import split_drop
from nermend.scoring import score

TRAIN = [document("[PER Ada] of [ORG Finch]")]


def made(*kinds, spurious=0):
    """A gold and a prediction, from (type, word, how many are right, missed and mistyped)."""
    lines = [("Monday", "[ORG Monday]")] * spurious
    for label, word, right, missed, mistyped in kinds:
        name = f"[{label} {word}]"
        lines += [(name, name)] * right + [(name, word)] * missed
        lines += [(name, f"[{'PER' if label == 'ORG' else 'ORG'} {word}]")] * mistyped
    return [[document(*side)] for side in zip(*lines, strict=True)]


def mixed(seen_people, new_people, seen_firms, new_firms, **options):
    """A tagger that is as good as ever at each kind of name, in tens of names."""
    kinds = (
        ("PER", "Ada", 10, 0, 0),
        ("PER", "Ys", 7, 2, 1),
        ("ORG", "Finch", 8, 1, 1),
        ("ORG", "Oda", 3, 3, 4),
    )
    tens = seen_people, new_people, seen_firms, new_firms
    return made(*(kind for kind, n in zip(kinds, tens, strict=True) for _ in range(n)), **options)


@pytest.mark.parametrize(
    ("first", "second", "part"),
    [
        (mixed(3, 1, 3, 1), mixed(1, 3, 2, 2), "unseen"),
        (mixed(1, 0, 1, 0), mixed(1, 1, 0, 2), "unseen"),
        (mixed(6, 2, 1, 1), mixed(3, 1, 4, 4), "types"),
        (mixed(1, 1, 0, 0), mixed(1, 1, 1, 1), "types"),
        (mixed(1, 1, 1, 1), mixed(2, 2, 2, 2, spurious=9), "rest"),
        (made(("PER", "Ys", 9, 1, 0)), made(("PER", "Oda", 5, 3, 2)), "rest"),
    ],
)
def test_a_single_cause_gets_the_whole_fall(first, second, part):
    fall = score(*second).overall.f1 - score(*first).overall.f1
    assert fall < -0.03
    want = {"unseen": 0, "types": 0, "rest": 0} | {part: fall}
    assert split_drop(*first, *second, train=TRAIN).parts == pytest.approx(want)


def test_two_causes_share_what_they_do_together():
    """Only mistyped names, so F1 is accuracy. Unseen names go from 20% to 60%, and get harder."""
    first = made(("PER", "Ada", 8, 0, 0), ("PER", "Ys", 1, 0, 1))
    second = made(("PER", "Ada", 8, 0, 0), ("PER", "Ys", 3, 0, 9))
    want = {"unseen": -0.4 * (0.5 + 0.75) / 2, "types": 0, "rest": -0.25 * (0.2 + 0.6) / 2}
    assert split_drop(*first, *second, train=TRAIN).parts == pytest.approx(want)


@pytest.mark.parametrize("seed", range(20))
def test_parts_add_up_and_reverse(seed):
    rng = random.Random(seed)
    first, second, (train, _) = (random_pair(rng, rng.randint(3, 12)) for _ in range(3))
    there, back = (split_drop(*a, *b, train=train) for a, b in ((first, second), (second, first)))
    change = score(*second).overall.f1 - score(*first).overall.f1
    assert there.f1 == change == pytest.approx(sum(there.parts.values()))
    assert there.parts == pytest.approx({part: -value for part, value in back.parts.items()})


def test_the_command(cli, tmp_path):
    names = "g1", "p1", "g2", "p2"
    sides = *mixed(3, 1, 3, 1), *mixed(1, 3, 1, 3), TRAIN, [document("no name")]
    for name, side in zip((*names, "train", "bare"), sides, strict=True):
        write(tmp_path / name, side)
    assert cli("drop", *names, "--train", "train").out.splitlines()[:3] == [
        "F1 fell by 17.54 points, from 84.21 to 66.67.",
        "  -17.54 from the share of names unseen in training: it went from 25% to 75%.",
        "  +0.00 from the mix of types, which is the same.",
    ]
    untrained = cli("drop", *names, "--json")
    assert untrained.json["parts"] == pytest.approx(
        {"types": 0, "rest": untrained.json["difference"]}
    )
    assert "--train" in untrained.err
    cli("drop", *names[:3]).assert_refused("3 files")
    cli("drop", "g1", "p1", "bare", "bare").assert_refused("second", "no names")
