import json
import random
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import false_discovery_control, permutation_test

from helpers import document, random_pair, write
from nermend.comparison import Outcome, compare
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.inputs.reading import read_inputs, short_names
from nermend.scoring import Counts, score
from nermend.scoring.significance import benjamini_hochberg, holm, swap_tests

RIGHT, WRONG = "[PER Ada] left [LOC Skarne]", "[PER Ada] left Skarne"


def random_sides(seed, documents):
    """A gold, and two taggers that each copy some of its sentences."""
    rng = random.Random(seed)
    sides = [], [], []
    for _ in range(documents):
        (gold,), (noise,) = random_pair(rng, rng.randint(2, 5))
        sides[0].append(gold)
        for side, skill in zip(sides[1:], (0.5, 0.75), strict=True):
            both = zip(gold.sentences, noise.sentences, strict=True)
            side.append(Document(tuple(a if rng.random() < skill else b for a, b in both)))
    return sides


def difference(gold, first, second, **options):
    return compare(gold, {"a": first, "b": second}, **options).differences[0]


@pytest.mark.parametrize("seed", range(6))
def test_p_is_that_of_trying_every_swap(seed):
    gold, first, second = random_sides(seed, 7)

    def lead(swaps):
        pairs = [p[:: -1 if s else 1] for s, *p in zip(swaps, first, second, strict=True)]
        old, new = (score(gold, side).overall.f1 for side in zip(*pairs, strict=True))
        return new - old

    leads = [lead(swaps) for swaps in product((False, True), repeat=7)]
    found = difference(gold, first, second)
    assert found.f1 == pytest.approx(leads[0])
    assert found.p == np.mean([abs(each) >= abs(leads[0]) - 1e-12 for each in leads])


def test_sampled_p_agrees_with_scipy():
    gold, *sides = random_sides(1, 24)
    counts = [score([g], [p]).overall for side in sides for g, p in zip(gold, side, strict=True)]
    hits, sizes = np.array([(2 * c.correct, c.gold + c.predicted) for c in counts]).T

    def lead(old, new, axis):
        return np.subtract(*(hits[at].sum(axis) / sizes[at].sum(axis) for at in (new, old)))

    places = np.arange(48).reshape(2, 24)
    want = permutation_test(places, lead, permutation_type="samples", n_resamples=40_000, rng=0)
    assert 0.01 < want.pvalue < 0.5
    assert difference(gold, *sides).p == pytest.approx(want.pvalue, rel=0.2)


def test_equally_good_taggers_are_told_apart_5_percent_of_the_time():
    """A tagger has its own luck in each document, so its errors come in clumps."""
    rng, tokens = random.Random(0), ("w",) * 12
    names = [Span(at, at + 1, "X") for at in range(12)]
    gold = [Document((Sentence(tokens, names),))] * 10

    def tagger():
        lucks = (rng.betavariate(2, 1) for _ in gold)
        found = ([name for name in names if rng.random() < luck] for luck in lucks)
        return [Document((Sentence(tokens, spans),)) for spans in found]

    rejected = [difference(gold, tagger(), tagger()).significant for _ in range(400)]
    assert 0.025 < np.mean(rejected) < 0.075


def test_intervals_cover_the_true_difference():
    rng, covered = np.random.default_rng(0), []
    for seed in range(400):
        sizes = rng.integers(5, 40, size=(20, 1))
        correct = rng.binomial(sizes, rng.beta([3.5, 4], [1.5, 1], size=(20, 2)))
        terms = np.stack([2.0 * correct, sizes + correct], axis=-1)[:, :, None]
        low, high = swap_tests(terms, [(0, 1)], alpha=0.05, seed=seed)[0].interval(0.05)
        covered.append(low <= 1.6 / 1.8 - 1.4 / 1.7 <= high)
    assert 0.92 < np.mean(covered) < 0.98


def test_the_false_discovery_rate_is_scipys():
    p = np.random.default_rng(0).choice([0.001, 0.01, 0.02, 0.04, 0.3, 0.9, 1], 30)
    assert benjamini_hochberg(p).tolist() == false_discovery_control(p).tolist()


def test_holm():
    found = holm([0.04, 0.01, 0.03, 0.005], 0.05)
    assert [each.p for each in found] == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_intervals_and_corrected_tests_agree():
    verdicts = []
    for seed in range(12):
        gold, first, second = random_sides(seed, 9 + seed)
        for each in compare(gold, {"a": first, "b": second, "gold": gold}).differences:
            low, high = each.interval
            assert low <= each.f1 <= high
            assert each.p <= each.p_adjusted <= 3 * each.p + 1e-12
            assert each.significant == (low > 0 or high < 0)
            verdicts.append(each.significant)
    assert set(verdicts) == {True, False}


def test_the_order_of_taggers_changes_only_signs():
    gold, first, second = random_sides(3, 20)
    there, back = difference(gold, first, second), difference(gold, second, first)
    assert (there.p, there.f1) == (back.p, -back.f1)
    assert there.interval == pytest.approx((-back.interval[1], -back.interval[0]))
    assert there.outcomes[Outcome.FIXED] == back.outcomes[Outcome.BROKE]
    gained = score(gold, second).overall.correct - score(gold, first).overall.correct
    assert there.outcomes[Outcome.FIXED] - there.outcomes[Outcome.BROKE] == gained


def test_changes_and_the_oracle():
    gold, first, second = (
        [document(line)]
        for line in (
            "[PER Ada] met [ORG Finch Ltd] in [LOC Skarne] on Monday at noon today",
            "[PER Ada] met [ORG Finch] Ltd in Skarne on [ORG Monday] at noon [LOC today]",
            "[LOC Ada] met [ORG Finch Ltd] in Skarne on Monday at [PER noon] [LOC today]",
        )
    )
    result = compare(gold, {"a": first, "b": second})
    assert [(c.outcome, c.first.start) for c in result.changes("a", "b")] == [
        ("broke", 0),
        ("fixed", 2),
        ("spurious_dropped", 7),
        ("spurious_added", 9),
    ]
    assert result.oracle.entities == Counts(3, 3, 2)
    assert result.oracle.tokens == Counts(4, 4, 3)
    assert result.oracle.only == {"a": 1, "b": 1}


def test_slices_show_a_trade_that_the_total_hides():
    lines = RIGHT, WRONG, "Ada left [LOC Skarne]"
    gold, first, second = ([document(line, "[ORG Finch Ltd] shut")] * 12 for line in lines)
    found = difference(gold, first, second, train=[document("[PER Ada]", "[ORG Finch Ltd]")])
    assert (found.f1, found.significant) == (0, False)
    leads = {(each.axis, each.key): each.f1 for each in found.significant_slices}
    assert (leads["type", "PER"], leads["type", "LOC"]) == (-1, 1)
    assert leads["familiarity", "seen"] == pytest.approx(-1 / 3)
    assert ("type", "ORG") not in leads


@pytest.mark.parametrize(("documents", "is_told"), [(2, False), (5, False), (6, True)])
def test_few_documents_prove_nothing_however_long(documents, is_told):
    gold, worse = ([document(*[line] * 20)] * documents for line in (RIGHT, WRONG))
    result = compare(gold, {"a": gold, "b": worse})
    (found,) = result.differences
    assert found.significant is (found.interval is not None) is (not result.notes) is is_told
    assert result.failures(regression=True)


def test_a_short_text_without_markers_is_cut_finer(cli, tmp_path):
    for name, line in (("gold", RIGHT), ("worse", WRONG)):
        write(tmp_path / name, [document(*[line] * 48)])
    run = cli("compare", "gold", "worse", "gold", "--json")
    assert (run.json["units"], run.json["differences"][0]["significant"]) == (12, True)
    assert "runs of 4 sentences" in run.err


@pytest.mark.parametrize("text", ["a O\n", "a B-X\n"])
def test_identical_tiny_files(text, cli, tmp_path):
    write(tmp_path / "a", text)
    assert "a (1) and a (2) have the same F1" in cli("compare", "a", "a", "a").out
    (found,) = cli("compare", "a", "a", "a", "--json", "--fail-on-regression").json["differences"]
    assert (found["p"], found["interval"]) == (1, None)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("gold worse", 0),
        ("gold worse --fail-on-regression", 3),
        ("gold slip worse --fail-on-regression --json", 3),
        ("worse gold --fail-on-regression", 0),
        ("gold slip --fail-on-regression", 0),
        ("gold worse --fail-under 0.7", 3),
        ("gold worse --fail-under 70", 3),
        ("gold worse --fail-under 66", 0),
        ("worse gold --fail-under 100", 0),
        ("worse --fail-under 70", 3),
        ("worse", 2),
        ("worse --fail-under 1 --fail-on-regression", 2),
        ("gold worse --fail-under nan", 2),
        ("gold worse --alpha 5", 2),
        ("gold missing", 2),
    ],
)
def test_the_gate(arguments, status, cli, tmp_path):
    right, wrong = document(RIGHT), document(WRONG)
    for name, errors in (("gold", 0), ("slip", 1), ("worse", 12)):
        write(tmp_path / name, [wrong] * errors + [right] * (12 - errors))
    run = cli("compare", "gold", *arguments.split())
    assert run.status == status
    assert ("Failed: worse" in run.err) == (status == 3)
    assert bool(run.out) == (status != 2)


def test_predictions_may_differ_in_format_and_tokens(cli, tmp_path):
    gold = write(
        tmp_path / "gold", [document("[PER Ada] left Skarne-based [ORG Finch]", "[LOC Ys]")]
    )
    spans = [{"start": a, "end": b, "label": t} for a, b, t in [(0, 3, "PER"), (9, 15, "LOC")]]
    record = {"text": "Ada left Skarne-based Finch Ys", "spans": spans}
    files = [
        write(tmp_path / "tags", "B-PER\nO\nO\nB-ORG\n\nO\n"),
        write(tmp_path / "text.jsonl", json.dumps(record) + "\n"),
        write(tmp_path / "joined", [document("A da left Skarne - based [ORG Finch Ys]")]),
    ]
    for order in (files, files[::-1]):
        pairs = read_inputs(gold, order).pairs.values()
        texts = {tuple(s.tokens for s in sentences_of(pair.predicted)) for pair in pairs}
        assert texts == {(("Ada", "left", "Skarne", "-based", "Finch", "Ys"),)}
        for path, row in zip(
            order, cli("compare", gold, *order, "--json").json["taggers"], strict=True
        ):
            assert row["overall"] == cli("score", gold, path, "--json").json["overall"]


def test_names_are_short_and_distinct():
    assert short_names(["x/a.txt", "y/b.txt"]) == ["a.txt", "b.txt"]
    assert short_names(["runs/old/test", "runs/new/test"]) == ["old", "new"]


def test_users_text_stays_text(cli, tmp_path):
    gold = write(tmp_path / "\x1b[2Jgold", "\x1b[31mAda B-X\x1b[1m\n\n" * 12)
    write(tmp_path / "none", "O\n\n" * 12)
    run = cli("compare", gold, "none", gold, "none", "--fail-under", 50)
    assert "\\x1b[31mAda" in run.out
    assert run.status == 3
    assert "\x1b" not in run.out + run.err


def test_conll_systems(data, cli):
    names = "florian", "chieu", "zhang"
    files = [data / "system_outputs/conll2003" / name / "eng.testb" for name in names]
    result = cli("compare", data / "conll2003/eng.testb", *files, "--json").json
    assert [round(100 * t["overall"]["f1"], 2) for t in result["taggers"]] == [88.76, 88.31, 85.5]
    found = [((d["first"], d["second"]), d["significant"]) for d in result["differences"]]
    assert found == list(zip(combinations(names, 2), (False, True, True), strict=True))
