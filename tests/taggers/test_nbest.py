"""N-best files, and what analyze, repair and report make of them."""

import json
import random
import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import pytest

from helpers import first_choices, random_pair, random_sentence, write
from nermend.core import Candidate, Document, Sentence, sentences_of
from nermend.formats import read
from nermend.live import tag_file
from nermend.repair import fit, save
from nermend.scoring import score
from nermend.scoring.oracle import nbest_oracle
from nermend.taggers.hmm import save_hmm


@pytest.fixture(scope="module")
def lists(news, tmp_path_factory):
    """The news fixture, with the HMM's candidates."""
    folder = tmp_path_factory.mktemp("lists")
    gold, new = write(folder / "gold.conll", news.new_gold), folder / "new.jsonl"
    fitted = fit(news.gold, news.hmm.tag(news.gold, nbest=30), train=news.train)
    save(fitted.repairer, folder / "repairer")
    save_hmm(news.hmm, folder / "hmm")
    tag_file(news.hmm, gold, new, nbest=30)
    return SimpleNamespace(gold=gold, new=new, repairer=folder / "repairer", hmm=folder / "hmm")


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines()]


def test_a_file_keeps_documents_names_candidates_and_scores(news, lists):
    wanted, got = news.hmm.tag(news.new_gold, nbest=30), read(lists.new)
    assert first_choices(got) == first_choices(wanted)
    for a, b in zip(sentences_of(got), sentences_of(wanted), strict=True):
        assert [c.spans for c in a.candidates] == [c.spans for c in b.candidates]
        assert dict(a.candidates) == pytest.approx(dict(b.candidates), abs=1e-6)


def test_a_file_as_windows_saves_it_is_the_same(lists, tmp_path):
    text = "\ufeff" + lists.new.read_text("utf-8").replace("\n", "\r\n\r\n")
    assert read(write(tmp_path / "a.JSONL", text), encoding="gbk") == read(lists.new)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"format_version": None}, "no format_version"),
        ({"tokens": []}, "past the last token"),
        ({"offsets": [[0, 1]]}, "1 offsets"),
        ({"start": 500}, "offsets are not in order within its text"),
        ({"text": "a"}, "offsets are not in order within its text"),
        ({"entities": [{"label": "X", "token_start": 0, "token_end": 999}]}, "past the last"),
        ({"entities": [{"label": "", "token_start": 0, "token_end": 1}]}, "cannot be a type"),
        ({"candidates": [{"score": 0, "entities": [[0, 2, "X"], [1, 2, "X"]]}]}, "overlaps"),
        ({"candidates": [{"score": s, "entities": []} for s in (-2, -1)]}, "order of score"),
    ],
)
def test_a_bad_line_is_named(edit, cause, cli, lists, tmp_path):
    first, second, *_ = records(lists.new)
    write(tmp_path / "a.jsonl", f"{json.dumps(first)}\n{json.dumps(second | edit)}\n")
    cli("score", lists.gold, "a.jsonl").assert_refused("a.jsonl:2:", cause)


def test_mutated_files_give_a_result_or_a_refusal(cli, lists, tmp_path):
    text = "".join(lists.new.read_text("utf-8").splitlines(keepends=True)[:2])
    statuses = set()
    for seed in range(150):
        rng = random.Random(seed)
        at = rng.randrange(len(text))
        write(tmp_path / "a.jsonl", text[:at] + rng.choice([*'9-[]{}",\n', ""]) + text[at + 1 :])
        statuses.add(cli("analyze", "a.jsonl", "a.jsonl").status)
    assert statuses == {0, 2}


def test_the_ceiling_has_the_fewest_errors_of_any_choice():
    for seed in range(30):
        rng = random.Random(seed)
        gold, _ = random_pair(rng, sentences=4)
        rivals = [
            [random_sentence(rng, len(s.tokens)) for _ in range(3)] for s in gold[0].sentences
        ]
        listed = [
            replace(each[0], candidates=[Candidate(s.spans, -n) for n, s in enumerate(each)])
            for each in rivals
        ]
        found = nbest_oracle(gold, [Document(tuple(listed))])
        assert list(found) == [1, 2, 3]
        for n, best in found.items():
            choices = product(*(each[:n] for each in rivals))
            counts = [score(gold, [Document(choice)]).overall for choice in choices]
            fewest = min(c.predicted - 2 * c.correct for c in counts)
            assert best.predicted - 2 * best.correct == fewest


def test_analyze_adds_the_ceiling_only_for_lists(cli, news, lists):
    result = cli("analyze", lists.gold, lists.new, "--json").json
    assert [row["n"] for row in result["ceiling"]] == [1, 2, 3, 5, 10, 20, 30]
    assert result["ceiling"][0]["f1"] == result["overall"]["f1"] < result["ceiling"][-1]["f1"]
    assert "best of 30" in cli("analyze", lists.gold, lists.new).out
    plain = cli("analyze", lists.gold, news.new_file, "--json").json
    assert (plain["ceiling"], plain["errors"]) == ([], result["errors"])


def test_repair_finds_names_that_only_a_candidate_has():
    """Every word is new, so only the second candidate, when it is close, tells of a name."""
    rng = random.Random(0)
    gold, predicted = [], []
    for _ in range(400):
        tokens = ["".join(rng.choices("abcdefgh", k=8)) for _ in range(6)]
        second = random_sentence(rng, 6).spans[:1]
        is_right = rng.random() < 0.5
        candidates = Candidate((), -0.5), Candidate(second, -1.0 if is_right else -6.0)
        gold.append(Sentence(tokens, second if is_right else ()))
        predicted.append(Sentence(tokens, (), candidates=candidates))
    gold, predicted = ([Document(tuple(each))] for each in (gold, predicted))
    assert fit(gold, predicted).gain.after.f1 > 0.9
    assert not fit(gold, first_choices(predicted)).helps


def test_repair_changes_only_the_names_of_a_file(cli, news, lists, tmp_path):
    old = [record | {"id": n} for n, record in enumerate(records(lists.new))]
    write(tmp_path / "in.jsonl", "".join(json.dumps(record) + "\n" for record in old))
    apply = "repair", "apply", lists.repairer, "in.jsonl", "-o"
    assert cli(*apply, "out.jsonl", "--changes", "c.json").status == 0
    new, changes = records(tmp_path / "out.jsonl"), json.loads((tmp_path / "c.json").read_text())
    assert [r | {"entities": 0} for r in new] == [r | {"entities": 0} for r in old]
    changed = {n + 1 for n, record in enumerate(new) if record != old[n]}
    assert changed == {change["line"] for change in changes}
    assert all(r["text"][e["start"] : e["end"]] == e["text"] for r in new for e in r["entities"])
    assert "the tagger's candidate 2 has this" in str(changes)
    cli(*apply, "out.conll")
    repaired = read(tmp_path / "out.conll")
    assert repaired == first_choices(read(tmp_path / "out.jsonl"))
    assert score(news.new_gold, repaired).overall.f1 > score(news.new_gold, news.new).overall.f1


def test_a_repairer_needs_lists_only_if_it_was_fitted_on_them(cli, news, lists, tmp_path):
    run = cli("repair", "apply", lists.repairer, news.new_file, "-o", "out")
    run.assert_refused("new.conll:", "--nbest 30")
    cli("repair", "apply", news.repairer, lists.new, "-o", "a")
    cli("repair", "apply", news.repairer, news.new_file, "-o", "b")
    assert read(tmp_path / "a") == read(tmp_path / "b") != news.new


def test_a_report_on_a_tagger_equals_one_on_its_saved_lists(cli, lists, tmp_path):
    live = cli("report", lists.gold, "--tagger", lists.hmm, "-o", "a.html", "--json").json
    saved = cli("report", lists.gold, lists.new, "-o", "a.html", "--json").json
    assert live["ceiling"] == saved["ceiling"] != []
    assert live["repair"]["gain"] == pytest.approx(saved["repair"]["gain"], abs=0.03)  # it probes
    cli("report", lists.gold, "--tagger", lists.hmm, "--nbest", "5", "-o", "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Best of 5" in page
    assert f"--tagger {lists.hmm}" in page  # only a command, which must run as printed, has paths
    assert str(lists.hmm.parent) not in re.sub(
        r"nermend (?:repair|report|analyze|audit|correct) [^<\"]*", "", page
    )
    cli("report", lists.gold, lists.new, "--tagger", lists.hmm, "-o", "b").assert_refused("both")
