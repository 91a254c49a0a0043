"""Finding the gold's own mistakes."""

import csv
import random
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from helpers import document, write
from nermend.core import sentences_of
from nermend.core.text import regrouped


def spoilt(gold, seed, count):
    """The text with some first names retyped or dropped, and where those are."""
    rng, sentences = random.Random(seed), list(sentences_of(gold))
    places = set()
    for at in rng.sample([at for at, each in enumerate(sentences) if each.spans], count):
        first, *rest = sentences[at].spans
        wrong = [replace(first, label="LOC" if first.label != "LOC" else "ORG")] * (at % 3 > 0)
        sentences[at] = replace(sentences[at], spans=[*wrong, *rest])
        places.add((at, first.start, first.end, first.label))
    return regrouped(sentences, gold), places


def test_planted_errors_come_before_the_taggers_own(cli, news):
    gold, planted = spoilt(news.gold, 0, 15)
    outputs = [spoilt(news.gold, seed, 60)[0] for seed in (1, 2, 3)]
    files = [write(Path(f"{n}.conll"), text) for n, text in enumerate([gold, *outputs])]
    suspects = cli("audit", *files, "-o", "s.csv", "--json").json["suspects"]
    places = [(s["sentence"], s["start"], s["end"], s["suggested"]) for s in suspects]
    assert len(planted & set(places[:15])) >= 12
    assert [s["score"] for s in suspects] == sorted((s["score"] for s in suspects), reverse=True)
    assert not any(a[0] == b[0] and a[1] < b[2] and b[1] < a[2] for a, b in combinations(places, 2))
    assert "of the 3 taggers read it so" in suspects[0]["reasons"][0]
    with Path("s.csv").open(encoding="utf-8-sig") as table:
        assert [row["text"] for row in csv.DictReader(table)] == [s["text"] for s in suspects]


def test_a_text_too_small_to_learn_from(cli):
    lines = "[PER Ada \x1b[2J] left", "[PER Lind] met [LOC Port] Ellery", "[PER Lind] came"
    gold = write(Path("gold"), [document(lines[0], lines[1], "[ORG Lind] came")])
    pred = write(Path("pred"), [document(lines[0], "[PER Lind] met [LOC Port Ellery]", lines[2])])
    found = cli("audit", gold, pred, "--json").json["suspects"]
    first, second = sorted(found, key=lambda suspect: -suspect["sentence"])
    assert (first["sentence"], first["gold"], first["suggested"]) == (2, "ORG", "PER")
    assert "the gold has “Lind” as PER 1 time nearby" in first["reasons"]
    assert (second["text"], second["gold"], second["suggested"]) == (
        "Port Ellery",
        "[Port]LOC",
        "LOC",
    )
    assert not any("repair" in reason for reason in first["reasons"])
    assert "2 suspects in a gold of 4 names" in cli("audit", gold, pred).out
    same = write(Path("same"), gold.read_text("utf-8"))
    assert cli("audit", gold, same, "--json").json["suspects"] == []
    cli("audit", gold, pred, gold).assert_refused("twice")
    cli("audit", gold, pred, "-o", "s.xlsx").assert_refused("CSV")
    cli("audit", gold, pred, "-o", gold).assert_refused("gold")


def test_a_short_names_record_says_nothing_against_a_long_one(cli):
    usual = ["[LOC 中 国] 很 大"] * 4
    gold = write(Path("gold"), [document(*usual, "[ORG 中 国 银 行] 好", "[ORG 中 国] 好")])
    pred = write(Path("pred"), [document(*usual, "[LOC 中 国] 银 行 好", "[LOC 中 国] 好")])
    slip, bank = cli("audit", gold, pred, "--json").json["suspects"]
    assert (slip["text"], bank["text"]) == ("中国", "中国银行")
    assert "the gold has “中国” as LOC 4 times nearby" in slip["reasons"]
    assert bank["reasons"] == ["the tagger reads it so"]


def test_gold_and_prediction_in_one_file(cli):
    both = write(Path("both"), "Ada B-PER B-LOC\nleft O O\n")
    run = cli("audit", both, both, "--tag-column", "2", "--pred-column", "3", "--json")
    assert [(s["gold"], s["suggested"]) for s in run.json["suspects"]] == [("PER", "LOC")]
