"""``text:module:function``: calls that are announced, never repeated, and kept."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nermend
from helpers import ROOT
from nermend.core import InputError, silent
from nermend.demo import as_record, load_sample
from nermend.live.evaluation import Trial
from nermend.scoring import score
from nermend.taggers import TextTagger

DOCS = ROOT / "docs"
CAPITALS = """
import json, os, re

def tag(texts):
    if os.path.exists("limit") and os.path.exists("asked"):
        if len(open("asked").readlines()) >= int(open("limit").read()):
            raise TimeoutError("no more credit")
    with open("asked", "a") as log:
        log.writelines(json.dumps(text) + "\\n" for text in texts)
    print("asking")
    found = [re.finditer("(?<= )[A-Z][a-z]+", text) for text in texts]
    return [[{"start": m.start(), "end": m.end(), "label": "person"} for m in x] for x in found]

def chat(texts):
    return [
        json.dumps({"Person": [text[e["start"] : e["end"]] for e in entities]})
        for text, entities in zip(texts, tag(texts))
    ]
"""
TAGGER = "text:capitals.py:tag"


def write_rows(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def read_rows(name):
    path = Path(name)
    return list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []


def spans_in(name):
    return [(e["start"], e["end"], e["label"]) for row in read_rows(name) for e in row["entities"]]


def announced(run):
    return sum(map(int, re.findall(r"asked about (\d+) new text", run.err.replace(",", ""))))


@pytest.fixture(autouse=True)
def folder(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    Path("capitals.py").write_text(CAPITALS)
    write_rows(
        "gold.jsonl", [*map(as_record, load_sample("test")[:12]), as_record(load_sample("test")[0])]
    )


def test_it_reads_whole_texts_and_its_offsets_are_kept(cli):
    texts = ["😀 An Oslo-based  firm.\nIt hired Bo.", "", "Cafe\u0301 in 北京 Road"]
    write_rows("texts.jsonl", ({"text": text} for text in [*texts, texts[0]]))
    run = cli("tag", TAGGER, "texts.jsonl", "-o", "out.jsonl", "--to", "prodigy", "-j", "2")
    assert (run.status, announced(run), read_rows("asked")) == (0, 2, texts[::2])
    assert "asking" not in run.out
    found = [[r["text"][e["start"] : e["end"]] for e in r["spans"]] for r in read_rows("out.jsonl")]
    assert found == [["An", "Oslo", "Bo"], [], ["Road"], ["An", "Oslo", "Bo"]]


def test_a_files_own_tokens_stay_whole(cli):
    Path("words.conll").write_text("An\tO\nOslo-based\tO\nfirm\tO\n")
    run = cli("tag", TAGGER, "words.conll", "-o", "out.conll")
    assert Path("out.conll").read_text().split()[2:4] == ["Oslo-based", "B-person"]
    assert "1 name of text:capitals.py:tag did not fit" in run.err


def test_overlaps_and_entities_across_sentences(cli):
    Path("wide.py").write_text("tag = lambda texts: [[(4, 14, 'A'), (4, 6, 'B')] for _ in texts]")
    Path("text.txt").write_text("Intro\n\nSee Elm. North is it.\n")
    write_rows("text.jsonl", [{"text": "See Elm. North is it."}])
    assert cli("tag", "text:wide.py:tag", "text.jsonl", "-o", "out.jsonl").status == 0
    assert sorted(spans_in("out.jsonl")) == [(4, 6, "B"), (4, 14, "A")]
    run = cli("tag", "text:wide.py:tag", "text.txt", "-o", "out.jsonl")
    assert (run.status, "text.txt:1: text:wide.py:tag tagged 'Intro'" in run.err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        ["explain", TAGGER, "gold.jsonl"],
        ["explain", TAGGER, "gold.jsonl", "--limit", "5"],
        ["report", "gold.jsonl", "--tagger", TAGGER, "-o", "page.html", "--nbest", "3"],
        ["repair", "fit", "gold.jsonl", "--tagger", TAGGER, "-o", "repairer"],
    ],
)
def test_calls_are_announced_and_never_repeated(cli, command):
    first = cli(*command, "--cache", "cache", "--json")
    asked = read_rows("asked")
    assert announced(first) == len(asked) == len(set(asked))
    whole = sum(row["text"] in asked for row in read_rows("gold.jsonl")[:-1])
    assert 0 < whole < 12 if "--limit" in command else whole == 12
    if command[0] == "explain":
        assert len(asked) - whole <= int(re.search(r"at most (\d+)", first.err.replace(",", ""))[1])
    assert cli(*command, "--cache", "cache", "--json").json == first.json
    assert read_rows("asked") == asked


def test_the_report_scores_just_what_the_function_marks(cli):
    rows = read_rows("gold.jsonl")
    write_rows(
        "gold.jsonl", [*rows, {"text": "A Dunwick-born man", "entities": [[2, 14, "person"]]}]
    )
    gold = [{tuple(e.values()) for e in row["entities"]} for row in rows] + [{(2, 14, "person")}]
    texts = [row["text"] for row in read_rows("gold.jsonl")]
    given = [{(*m.span(), "person") for m in re.finditer("(?<= )[A-Z][a-z]+", t)} for t in texts]
    pair = Trial.open("gold.jsonl", TAGGER, {}).tagged(30, silent)
    counts = score(pair.gold, pair.predicted).overall
    assert counts.predicted == sum(map(len, given))
    assert counts.correct == sum(len(a & b) for a, b in zip(gold, given, strict=True))


def test_an_interrupted_run_resumes(cli):
    command = "tag", TAGGER, "gold.jsonl", "-o", "out.jsonl"
    Path("limit").write_text("5")
    run = cli(*command, "--cache", "cache")
    assert (run.status, "no more credit" in run.err, Path("out.jsonl").exists()) == (2, True, False)
    Path("limit").unlink()
    Path("cache").write_bytes(Path("cache").read_bytes()[:-9])  # cut off in mid-write
    paid = len(read_rows("asked"))
    assert announced(cli(*command, "--cache", "cache")) == 12 - paid + 1
    resumed = Path("out.jsonl").read_bytes()
    assert announced(cli(*command, "--cache", "cache")) == 0
    assert announced(cli(*command)) == 12
    assert Path("out.jsonl").read_bytes() == resumed


def test_a_cache_tells_taggers_apart_and_notes_a_changed_file(cli):
    rest = "gold.jsonl", "-o", "out.jsonl", "--cache", "cache"
    assert announced(cli("tag", TAGGER, *rest)) == 12
    assert announced(cli("tag", "text:capitals.py:chat", *rest)) == 12
    run = cli("tag", f"text:{Path.cwd()}/capitals.py:tag", *rest)
    assert (announced(run), "has changed" in run.err) == (0, False)
    Path("capitals.py").write_text(CAPITALS + "PROMPT = 2\n")
    assert "has changed" in cli("tag", TAGGER, *rest).err


def test_a_cache_harms_no_other_file(cli):
    Path("notes").write_text("mine\n")
    Path("newer").write_text('{"kind": "nermend answers", "format_version": 2}\n')
    for cache, words in [
        ("notes", "not a cache of answers"),
        ("newer", "format version 2"),
        ("gold.jsonl", "would overwrite"),
        ("out.jsonl", "would overwrite"),
    ]:
        cli("tag", TAGGER, "gold.jsonl", "-o", "out.jsonl", "--cache", cache).assert_refused(words)
    run = cli("tag", "py:capitals.py:tag", "gold.jsonl", "-o", "out.jsonl", "--cache", "cache")
    run.assert_refused("only for a text: tagger")
    assert (Path("notes").read_text(), read_rows("asked")) == ("mine\n", [])


def test_a_repairer_holds_it_under_the_trust_rule(cli, monkeypatch, tmp_path):
    fit = "repair", "fit", "gold.jsonl", "--tagger", "text:capitals.py:chat", "-o", "repairer"
    assert cli(*fit, "--cache", "cache").status == 0
    text = read_rows("gold.jsonl")[1]["text"]
    entities = nermend.load_tagger("repairer", cache="cache")(text)
    assert {each.label for each in entities} <= {"person", "organisation", "place"}
    assert read_rows("asked").count(text) == 1
    assert cli("tag", "text:capitals.py:chat", "gold.jsonl", "-o", "tagged.jsonl").status == 0
    run = cli("repair", "apply", "repairer", "tagged.jsonl", "-o", "out.jsonl", "-j", "2")
    assert (run.status, "one process" in run.err) == (0, True)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "someone else"))
    with pytest.raises(InputError, match="NERMEND_TRUST"):
        nermend.load_repairer("repairer")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda texts: None, "returned None for 2 texts"),
        (lambda texts: [[]], "returned 1 item for 2 texts"),
        (lambda texts: [[], [(0, 9, "X")]], "tagged 'Bo', and the 'X' .* is outside its text"),
        (lambda texts: [["B-PER"], ["O"]], "are tags"),
        (lambda texts: (1 / 0 for _ in texts), r"failed at .*test_text_taggers.py:\d+ \(Zero"),
    ],
)
def test_a_broken_contract(function, words):
    with pytest.raises(InputError, match=words):
        TextTagger(function)(["Ada", "Bo"])


def test_threads_take_turns_and_share_answers():
    inside, asked = [], []

    def tag(texts):
        inside.append(texts)
        time.sleep(0.001)
        asked.extend(texts * len(inside))
        inside.pop()
        return [[(0, len(text), "X")] for text in texts]

    texts = [f"text {number % 10}" for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        assert [each.text for (each,) in pool.map(TextTagger(tag), texts)] == texts
    assert sorted(asked) == texts[:10]


def test_bad_answers_are_shown_to_python_callers():
    answers = {"Ada left.": '{"PER": ["Ada", "Zed"]}', "Bo came.": "I cannot help with that."}
    with pytest.warns(UserWarning, match="1 unreadable answer, first for 'Bo came") as caught:
        first, second = TextTagger(lambda texts: map(answers.get, texts))(list(answers))
    assert caught[0].filename == __file__
    assert ([each.text for each in first], first.unplaced) == (["Ada"], (("Zed", "PER"),))
    assert (second, second.is_readable) == ([], False)


ANSWERS = {
    "Ada left Oslo. She waved.": '```json\n{"per": ["Ada", "Zed"], "LOC": ["Oslo"]}\n```',
    "Bo came.": "I cannot help with that.",
    "Cy met Di.": "Cy (PER)\nAtlantis (LOC)\nDi (DOG)",
}
GOLD = [[(0, 3, "PER"), (9, 13, "LOC")], [(0, 2, "PER")], [(0, 2, "PER"), (7, 9, "PER")]]


@pytest.mark.filterwarnings("ignore:.*unreadable")
def test_bad_answers_count_alike_in_files_in_python_and_live(cli):
    texts, answers = list(ANSWERS), list(ANSWERS.values())
    write_rows("gold.jsonl", ({"text": t, "entities": e} for t, e in zip(texts, GOLD, strict=True)))
    write_rows("answers.jsonl", ({"text": t, "answer": a} for t, a in ANSWERS.items()))
    Path("llm.py").write_text(f"tag = lambda texts: [{ANSWERS!r}.get(t, '[]') for t in texts]")
    pair = Trial.open("gold.jsonl", "text:llm.py:tag", {}).tagged(30, silent)
    for found in (
        cli("score", "gold.jsonl", "answers.jsonl", "--json").json,
        nermend.score(GOLD, answers, texts=texts).to_dict(),
        score(pair.gold, pair.predicted).to_dict() | pair.answers.to_dict(),
    ):
        assert [found["overall"][key] for key in ("gold", "predicted", "correct")] == [5, 6, 3]
        assert (found["unplaced"], found["unreadable"], found["unknown_labels"]) == (
            2,
            1,
            {"DOG": 1},
        )
    tagged = nermend.load_tagger("text:llm.py:tag")(texts)
    assert nermend.score(GOLD, tagged, texts=texts).overall.predicted == 6
    repaired = nermend.load_repairer()(texts, answers)
    assert nermend.score(GOLD, repaired, texts=texts).overall.predicted == 4
    assert "'Zed' is not in the text" in repaired[0].notes[0]
    run = cli("tag", "text:llm.py:tag", "gold.jsonl", "-o", "out.jsonl", "--json")
    assert (run.json["unplaced"], run.json["unreadable"], len(spans_in("out.jsonl"))) == (2, 1, 4)
    assert "1 unreadable answer (line 2)" in run.err
    run = cli("report", "gold.jsonl", "--tagger", "text:llm.py:tag", "-o", "page.html")
    assert ("2 unplaced entities" in run.err, "precision 50.00" in run.out) == (True, True)


def test_mostly_unreadable_answers_are_refused(cli):
    Path("shy.py").write_text("tag = lambda texts: ['I cannot help with that.'] * len(texts)")
    run = cli("tag", "text:shy.py:tag", "gold.jsonl", "-o", "out.jsonl")
    assert (run.status, "13 of 13 answers cannot be read" in run.err) == (2, True)
    with pytest.raises(InputError, match="predicted: 2 of 3 answers cannot be read"):
        nermend.score(GOLD, [None, float("nan"), "[]"], texts=list(ANSWERS))


def recipe(word):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "taggers.md").read_text("utf-8"))
    return next(block for block in blocks if word in block)


def test_the_recipe_for_presidio(cli):
    for module in "presidio_analyzer", "en_core_web_sm":
        pytest.importorskip(module)
    Path("pii.py").write_text(recipe("presidio_analyzer"))
    texts = ["😀 Call David Miller on 212-555-0199.\nHe lives in  Chicago.", "Nothing to see."]
    write_rows("texts.jsonl", ({"text": text} for text in texts))
    assert cli("tag", "text:pii.py:tag", "texts.jsonl", "-o", "out.jsonl").status == 0
    found = nermend.load_tagger("text:pii.py:tag")(texts)
    exec(recipe("presidio_analyzer"), names := {})
    own = sorted((r.start, r.end, r.entity_type, r.score) for r in names["tag"](texts)[0])
    assert [(e.start, e.end, e.label, e.score) for e in found[0]] == own
    assert spans_in("out.jsonl") == [each[:3] for each in own]
    assert [each.text for each in found[0]] == ["David Miller", "212-555-0199", "Chicago"]


INSTRUCTED = """
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

NAME = "google/flan-t5-small"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModelForSeq2SeqLM.from_pretrained(NAME)

def tag(texts):
    prompts = [f"{text}\\n\\nWhich city is named in the sentence above?" for text in texts]
    inputs = tokenizer(prompts, return_tensors="pt", padding=True)
    output = model.generate(**inputs, max_new_tokens=8)
    return [f"{city} (LOC)" for city in tokenizer.batch_decode(output, skip_special_tokens=True)]
"""


def test_a_real_instruction_model(cli):
    pytest.importorskip("transformers")
    Path("instructed.py").write_text(INSTRUCTED)
    cities = {"Ada flew to Paris on Monday.": "Paris", "They opened a shop in London.": "London"}
    starts = {text: text.index(city) for text, city in cities.items()}
    rows = [{"text": t, "entities": [[at, at + len(cities[t]), "LOC"]]} for t, at in starts.items()]
    write_rows("cities.jsonl", rows)
    tagger, options = "text:instructed.py:tag", ("--cache", "cache", "--json")
    assert cli("explain", tagger, "cities.jsonl", *options).json["full"]["correct"] == 2
    run = cli("tag", tagger, "cities.jsonl", "-o", "out.jsonl", *options)
    assert (announced(run), spans_in("out.jsonl")) == (0, [(*r["entities"][0],) for r in rows])
