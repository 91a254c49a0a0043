"""Finding the gold's own mistakes."""

import csv
import json
import random
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest

import nermend
from helpers import document, tiny_encoder, write
from nermend.audit import audit, audit_files
from nermend.core import Document, sentences_of
from nermend.core.documents import regroup


def spoilt(gold, seed, count):
    """The text with some first names retyped or dropped, and where those are."""
    rng, sentences = random.Random(seed), list(sentences_of(gold))
    places = set()
    for at in rng.sample([at for at, each in enumerate(sentences) if each.spans], count):
        first, *rest = sentences[at].spans
        wrong = [replace(first, label="LOC" if first.label != "LOC" else "ORG")] * (at % 3 > 0)
        sentences[at] = replace(sentences[at], spans=[*wrong, *rest])
        places.add((at, first.start, first.end, first.label))
    return regroup(sentences, gold), places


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
    assert cli("audit", both, "--tag-column", "2", "--pred-column", "3", "--json").json == run.json


def places_of(suspects):
    return [(x.index, x.start, x.end, *(span.label for span in x.suggested)) for x in suspects]


def test_the_gold_alone(news):
    gold, planted = spoilt(news.gold, 0, 15)
    suspects = audit(gold).suspects
    assert len(planted & set(places_of(suspects[:15]))) >= 8
    assert all(each.reasons and "tagger" not in each.reasons[0] for each in suspects)
    tokens = [(each.index, at) for each in suspects for at in range(each.start, each.end)]
    assert len(tokens) == len(set(tokens))


def test_a_tiny_gold_alone_is_set_against_itself(cli):
    lines = [*["[LOC 北 京] 很 大"] * 3, "去 [PER 北 京]", "在 北 京 住", "[ORG 北 京 大 学] 好"]
    gold = write(Path("gold"), [document(*lines)])
    run = cli("audit", gold, "--json")
    found = {(s["sentence"], s["text"], s["gold"], s["suggested"]) for s in run.json["suspects"]}
    assert found == {(3, "北京", "PER", "LOC"), (4, "北京", "O", "LOC")}
    assert "too small to learn from" in run.err
    assert audit_files(gold).to_dict() == run.json
    assert cli("audit", write(Path("bare"), "Ada O\nleft O\n"), "--json").json["suspects"] == []


def test_words_that_nobody_labelled_are_not_suspects():
    *usual, last = document("[PER Ada] left", "[PER Ada] came", "Ada sang").sentences
    assert places_of(audit([Document((*usual, last))]).suspects) == [(2, 0, 1, "PER")]
    assert not audit([Document((*usual, replace(last, unlabelled=frozenset({0}))))]).suspects


def test_a_taggers_scores_tell_its_slips_from_the_golds(news):
    gold, planted = spoilt(news.gold, 0, 15)
    output, slips = spoilt(news.gold, 1, 120)
    doubted = {place[:2] for place in slips}
    scored = [
        each.with_names(
            replace(x, score=0.5 if (n, x.start) in doubted else 0.99) for x in each.spans
        )
        for n, each in enumerate(sentences_of(output))
    ]
    plain, best = (audit(gold, [each]).suspects for each in (output, regroup(scored, gold)))

    def lead(suspects):
        pairs = zip(places_of(suspects), suspects, strict=True)
        return sum(each.score for place, each in pairs if place in planted) / sum(
            each.score for each in suspects
        )

    assert lead(best) > lead(plain)
    assert "the tagger reads it so, with a score of 0.99" in best[0].reasons


def test_a_taggers_own_types_are_read_as_the_golds():
    texts = ["Ada left", "Lind came", "Eve ran", "Max sat", "Ida won", "Bo sang"]
    gold = [[{"start": 0, "end": text.index(" "), "label": "PER"}] for text in texts]
    theirs = [[{**entity, "label": "person"}] for (entity,) in gold]
    (suspect,) = nermend.find_label_errors(texts, [*gold[:-1], []], theirs).suspects
    assert (suspect.to_dict()["suggested"], suspect.reasons) == ("PER", ("the tagger reads it so",))


def test_an_encoder_sees_what_nothing_else_can(cli, tmp_path):
    """The type follows from the name's place in a long sentence."""
    pytest.importorskip("transformers")
    rng, wrong = random.Random(0), {7, 50, 93}

    def line(number):
        words, side = rng.choices(["left", "reached"], k=24), rng.randrange(2)
        words[10 + 3 * side] = f"[{('PER', 'LOC')[side ^ (number in wrong)]} Jordan]"
        return " ".join(words)

    gold = write(Path("gold"), [document(line(number)) for number in range(120)])
    first = cli("audit", gold, "--encoder", tiny_encoder(tmp_path), "--json").json["suspects"][:3]
    assert {each["sentence"] for each in first} == wrong
    assert all("the encoder" in each["reasons"][-1] for each in first)


def test_a_tagger_may_have_types_of_its_own(demo, cli):
    gold, predicted = (demo.page.parent / f"demo-{name}.jsonl" for name in ("labels", "spacy"))
    run = cli("audit", gold, predicted, "--json")
    assert run.status == 0, run.err
    suggested = {each["suggested"] for each in json.loads(run.out)["suspects"]}
    assert suggested & {"person", "place", "organisation"}
    assert suggested.isdisjoint({"PERSON", "GPE", "ORG", "DATE"})
