import random
import subprocess
import sys

import pytest
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities
from seqeval.scheme import BILOU, IOB2, IOBES, Entities
from sklearn.metrics import precision_recall_fscore_support

from helpers import LABELS, columns, document, random_pair, triples, write
from nermend.core import InputError, sentences_of
from nermend.scoring import Counts, read_pair, score
from nermend.scoring.significance import paired_gain


def random_tags(rng, prefixes):
    """Gold and predicted tags with no regard for what is well formed."""
    tags = ["O"] * 3 + [f"{prefix}-{label}" for prefix in prefixes for label in LABELS]
    gold = [rng.choices(tags, k=rng.randint(1, 10)) for _ in range(25)]
    return gold, [[rng.choice([tag, tag, rng.choice(tags)]) for tag in row] for row in gold]


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("prefixes", ["I", "BI", "BIES", "BILU", "BMES"])
def test_agrees_with_seqeval_on_random_tags(seed, prefixes, tmp_path):
    sides = random_tags(random.Random(seed), prefixes)
    pair = read_pair(*(write(tmp_path / str(i), columns(*s)) for i, s in enumerate(sides)))
    result = score(pair.gold, pair.predicted)

    # seqeval's default mode knows only the prefixes of BIOES.
    same = {"L": "E", "U": "S", "M": "I"}
    gold, predicted = ([[same.get(t[0], t[0]) + t[1:] for t in row] for row in s] for s in sides)
    theirs = classification_report(gold, predicted, output_dict=True, zero_division=0)
    for label, counts in {**result.by_type, "micro avg": result.overall}.items():
        ours = counts.precision, counts.recall, counts.f1, counts.gold
        assert ours == pytest.approx(tuple(theirs[label].values()))
    for sentence, row in zip(sentences_of(pair.predicted), predicted, strict=True):
        assert triples(sentence) == [(a, b + 1, label) for label, a, b in get_entities(row)]


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize(
    ("scheme", "prefixes", "peer"),
    [("bio", "BI", IOB2), ("bioes", "BIES", IOBES), ("bilou", "BILU", BILOU)],
)
def test_strict_reading_agrees_with_seqeval(seed, scheme, prefixes, peer, tmp_path):
    _, rows = random_tags(random.Random(seed), prefixes)
    path = write(tmp_path / "tags", columns(*rows))
    strict, lenient = (read_pair(path, path, scheme=scheme, strict=s) for s in (True, False))

    theirs = [[(e.start, e.end, e.tag) for e in row] for row in Entities(rows, peer).entities]
    assert [triples(sentence) for sentence in sentences_of(strict.predicted)] == theirs
    found = sum(len(sentence.spans) for sentence in sentences_of(lenient.predicted))
    assert lenient.ill_formed["predicted"] == found - sum(map(len, theirs))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("typed", [True, False])
def test_token_level_agrees_with_scikit_learn(seed, typed):
    sides = random_pair(random.Random(seed))
    gold, predicted = (
        [(s.label if typed else "PER") if s else "O" for x in side[0].sentences for s in x.cover()]
        for side in sides
    )
    theirs = precision_recall_fscore_support(gold, predicted, labels=LABELS, average="micro")
    ours = score(*sides, level="token", typed=typed).overall
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(theirs[:3])


def test_untyped_names_keep_their_boundaries():
    gold = [document("[PER Ada] [LOC Leeds] and [ORG Tram Club]")]
    predicted = [document("[LOC Ada] [LOC Leeds] and [ORG Tram] Club")]
    assert score(gold, predicted, typed=False).overall == Counts(3, 3, 2)


def test_ill_formed_names_are_counted_and_can_be_left_out(cli, tmp_path):
    write(tmp_path / "both", "a B-X B-X\nb O O\nc B-X I-X\nd I-X I-X\ne B-Y I-Y\n")
    lenient, strict = cli("score", "both", "--json"), cli("score", "both", "--json", "--strict")
    assert (lenient.json["overall"]["correct"], strict.json["overall"]["predicted"]) == (3, 1)
    assert lenient.json["ill_formed"] == {"gold": 0, "predicted": 2}
    assert "2 predicted names with ill-formed BIO tags, first on line 3" in lenient.err


def test_strict_reading_keeps_iob1_names(cli, tmp_path):
    write(tmp_path / "a", columns(["I-X", "I-X", "B-X", "O", "I-Y"]))
    result = cli("score", "a", "a", "--strict", "--json").json
    assert (result["overall"]["correct"], result["ill_formed"]["gold"]) == (3, 0)


def test_types_that_never_match_are_refused(cli, tmp_path):
    write(tmp_path / "a", "Ada B-PERSON B-PER\n")
    cli("score", "a").assert_refused("a:", "no type in common", "--map PER=PERSON")
    for option in ("--untyped", "--map=PER=PERSON"):
        assert cli("score", "a", option, "--json").json["overall"]["f1"] == 1


def test_a_few_names_of_the_wrong_type_score_zero_but_many_are_refused(cli, tmp_path):
    write(tmp_path / "few", "Ada B-PER B-LOC\n")
    run = cli("score", "few", "--json")
    assert (run.json["overall"]["f1"], "--map" in run.err) == (0, True)
    cli("score", write(tmp_path / "many", "Ada B-A B-B\n" * 5)).assert_refused("--map B=A")
    write(tmp_path / "usual", "Ada B-PER B-人名\nLeeds B-LOC B-GPE\n")
    cli("score", "usual").assert_refused("--map GPE=LOC,人名=PER")


def test_table_escapes_terminal_controls(cli, tmp_path):
    write(tmp_path / "a", "Ada B-\x1b[2J[red] B-\x1b[2J[red]\n")
    rows = [line.split() for line in cli("score", "a").out.splitlines()]
    assert rows[1] == ["\\x1b[2J[red]", "1", "1", "1", "100.00", "100.00", "100.00"]


def test_documents_of_different_text_are_refused():
    with pytest.raises(InputError, match="same sentences"):
        score([document("a b")], [document("a")])


def test_interval_covers_no_difference_between_equal_taggers():
    right, wrong = document("[PER Ada] left"), document("[LOC Ada] left")
    rng, misses = random.Random(0), 0
    for seed in range(60):
        one, other = ([rng.choice([right, right, wrong]) for _ in range(60)] for _ in range(2))
        gain = paired_gain([right] * 60, one, other, seed=seed)
        misses += not gain.low <= 0 <= gain.high
        # The normal interval of this difference is 2 * 1.96 * sqrt(2 * 2/9 / 60) = 0.34 wide.
        assert gain.high - gain.low == pytest.approx(0.34, abs=0.1)
    assert misses <= 7


def test_a_gain_in_five_documents_of_twelve_could_be_luck():
    """Five heads in a row come once in 32 throws, and six once in 64."""
    right, wrong = document("[PER Ada] left"), document("[LOC Ada] left")
    five, six = (
        paired_gain([right] * 12, [wrong] * 12, [right] * n + [wrong] * (12 - n), seed=0)
        for n in (5, 6)
    )
    assert five.low <= 0 < six.low


def test_scoring_loads_no_numeric_library():
    others = "analysis audit comparison demo explain extraction live repair report study taggers"
    heavy = {"numpy", *(f"nermend.{package}" for package in others.split())}
    code = f"import sys, nermend.cli.app; sys.exit(len({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_types_that_the_gold_mostly_lacks_get_a_note(cli, tmp_path):
    write(tmp_path / "gold", "Ada B-PER\nAcme B-ORG\n")
    write(tmp_path / "pred", "Ada B-PERSON\nAcme B-ORG\n")
    assert "50% of the predicted names have a type" in cli("score", "gold", "pred").err
