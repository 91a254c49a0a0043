import csv
import json
from pathlib import Path

import pytest

from nermend.core import sentences_of
from nermend.formats import read

TEXTS = ["Ada Berg left Oslo.", "Rain fell. Bo ran.", "Kestrel hired Bo."]
GOLD = [[[0, 8, "PER"], [14, 18, "LOC"]], [[11, 13, "PER"]], [[0, 7, "ORG"], [14, 16, "PER"]]]
ANSWERS = [
    '[{"text": "Ada Berg", "type": "per"}, {"text": "Paris", "type": "LOC"}]',
    "I cannot help with that.",
    "Kestrel (Company)\n" + "Bo (PER)\n" * 9,
]
COUNTS = 5, 4, 2


def save(name, records):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8")
    return name


def counts(run):
    return tuple(run.json["overall"][key] for key in ("gold", "predicted", "correct"))


@pytest.fixture
def files(cli):
    pairs = list(enumerate(zip(TEXTS, GOLD, ANSWERS, strict=True)))
    gold = save("gold.jsonl", [{"id": n, "text": t, "label": g} for n, (t, g, _) in pairs])
    return gold, save("pred.jsonl", [{"text": t, "answer": a} for _, (t, _, a) in pairs])


@pytest.mark.parametrize("command", ["score", "analyze"])
def test_faults_are_counted_and_listed(cli, files, command):
    run = cli(command, *files, "--json")
    assert counts(run) == COUNTS
    assert [run.json[key] for key in ("unplaced", "unreadable", "looping")] == [1, 1, 1]
    assert run.json["unknown_labels"] == {"Company": 1}
    listed = run.json["answers"]
    assert listed["unplaced"] == [
        {"path": "pred.jsonl", "line": 1, "text": "Paris", "label": "LOC"}
    ]
    assert [listed[kind][0]["line"] for kind in ("unreadable", "looping")] == [2, 3]
    assert all(
        part in run.err for part in ("'Paris' on line 1", "unreadable", "looping", "Company")
    )


def test_an_unplaced_entity_is_a_false_positive_everywhere(cli, files):
    analysis = cli("analyze", *files, "--json").json
    assert analysis["causes"]["unplaced"] == {"missing": 0, "spurious": 1}
    assert analysis["errors"]["spurious"] == analysis["confusion"]["O"]["LOC"] == 1
    assert "'Paris' as LOC" in cli("analyze", *files, "--show", "unplaced").out
    assert counts(cli("score", *files, "--match", "type", "--json")) == COUNTS
    assert counts(cli("score", *files, "--level", "token", "--json")) == (6, 5, 3)
    ignored = cli("score", *files, "--map", "LOC=O", "--json")
    assert (counts(ignored), ignored.json["unplaced"]) == ((4, 3, 2), 0)
    cli("convert", files[1], "placed.jsonl", "--map", "per=PER")
    compared = cli("compare", *files, "placed.jsonl", "--json").json
    assert "0.0555" in json.dumps(compared)  # 4/8 against 4/9


def test_unplaced_entities_survive_other_tokens_and_sentences(cli, files):
    cli("convert", files[0], "gold.conll", "--drop", "all")
    Path("gold.conll").write_text(Path("gold.conll").read_text().replace("\n\n", "\n"))
    assert counts(cli("score", "gold.conll", files[1], "--json")) == COUNTS


def test_the_report_lists_faults_as_text(cli, files):
    answers = [json.dumps({"LOC": ["<img src=x>"], "PER": ["Ada Berg"]}), *ANSWERS[1:]]
    save("pred.jsonl", [{"text": t, "answer": a} for t, a in zip(TEXTS, answers, strict=True)])
    run = cli("report", *files, "-o", "page.html", "--json")
    page = Path("page.html").read_text("utf-8")
    assert (counts(run), run.json["unplaced"], run.json["unreadable"]) == (COUNTS, 1, 1)
    assert "&lt;img src=x&gt;" in page and "<img src=x>" not in page
    assert "I cannot help with that." in page and "Looping answers: 1" in page


@pytest.mark.parametrize(
    "records",
    [
        [{"id": n, "answer": ANSWERS[n]} for n in (2, 0, 1)],
        [{"custom_id": str(n), "answer": ANSWERS[n]} for n in (1, 2, 0)],
        [{"answer": each} for each in ANSWERS],
        ANSWERS,
        [ANSWERS],
    ],
)
def test_answers_without_texts_pair_with_the_gold(cli, files, records):
    assert counts(cli("score", files[0], save("bare.jsonl", records), "--json")) == COUNTS
    assert cli("repair", "apply", "bare.jsonl", "-o", "out.jsonl", "--text", files[0]).status == 0
    assert [s.tokens for s in sentences_of(read("out.jsonl"))] == [
        s.tokens for s in sentences_of(read(files[0]))
    ]


@pytest.mark.parametrize(
    ("ids", "words"),
    [((0, 1), "no record has the id '2'"), ((0, 1, 1), "comes twice"), ((1, 2, 3), "'3' is no"),
     ((None, None), "2 records without a text")],
)  # fmt: skip
def test_answers_that_do_not_pair_are_refused(cli, files, ids, words):
    records = [{"answer": "[]"} | ({} if n is None else {"id": n}) for n in ids]
    cli("score", files[0], save("bare.jsonl", records)).assert_refused("bare.jsonl:", words)


def test_a_list_of_entities_on_each_line(cli, files):
    lists = [[{"text": "Oslo", "type": "LOC"}], [], [["Bo", "PER"]]]
    assert counts(cli("score", files[0], save("bare.jsonl", lists), "--json")) == (5, 2, 2)


def test_a_few_altered_texts_give_way_to_the_golds(cli):
    gold = save("gold.jsonl", [{"text": "None of ( Ada ) left", "label": [[10, 13, "PER"]]}] * 10)
    records = [{"text": "None of -LRB- Ada -RRB- left", "answer": "Ada (PER)"}] * 9
    altered = {"text": "of ( Ada ) left", "answer": "Ada (PER)"}
    run = cli("score", gold, save("a.jsonl", [*records, altered]), "--json")
    assert counts(run) == (10, 10, 10) and "slightly unlike the gold's" in run.err
    cli("score", gold, save("a.jsonl", [altered] * 10)).assert_refused("the same text")


def test_answers_in_another_order_are_refused(cli):
    names = [f"Ada{chr(97 + n) * 5}" for n in range(20)]
    gold = save("gold.jsonl", [{"text": f"{x} left", "label": [[0, 8, "PER"]]} for x in names])
    shuffled = save("pred.jsonl", [{"answer": {"PER": [x]}} for x in reversed(names)])
    cli("score", gold, shuffled).assert_refused("most entities are not in the texts")


@pytest.mark.parametrize("with_text", [True, False])
def test_answers_in_a_table(cli, files, with_text):
    with Path("pred.csv").open("w", newline="") as file:
        first = ["text", *TEXTS] if with_text else ["id", 0, 1, 2]
        csv.writer(file).writerows(zip(first, ["answer", *ANSWERS], strict=True))
    assert counts(cli("score", files[0], "pred.csv", "--json")) == COUNTS
    text = [] if with_text else ["--text", files[0]]
    assert cli("repair", "apply", "pred.csv", "-o", "out.csv", *text).status == 0
    assert cli("score", files[0], "out.csv", "--json").json["unplaced"] == 0


def test_another_key_and_one_file_for_both(cli):
    rows = zip(TEXTS, GOLD, ANSWERS, strict=True)
    both = save("a.jsonl", [{"text": t, "label": g, "gpt": a} for t, g, a in rows])
    assert counts(cli("score", both, "--pred-column", "gpt", "--json")) == COUNTS


def test_a_file_of_mostly_unreadable_answers_is_refused(cli, files):
    save("pred.jsonl", [{"text": text, "answer": "Sorry."} for text in TEXTS])
    cli("score", *files).assert_refused("pred.jsonl:1", "3 of 3 answers", "'Sorry.'")
    cli("repair", "apply", files[1], "-o", "out.jsonl").assert_refused("3 of 3 answers")
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("answer", ["[]", [], {}, {"entities": []}, {"PER": []}])
def test_a_model_may_find_nothing(cli, files, answer):
    save("pred.jsonl", [{"text": text, "answer": answer} for text in TEXTS])
    assert counts(cli("score", *files, "--json")) == (5, 0, 0)


def test_a_gold_without_offsets_must_be_named_and_true(cli, files):
    rows = zip(TEXTS, [["Ada Berg"], ["Bo"], ["Bo"]], strict=True)
    gold = save("lists.jsonl", [{"text": text, "gold": {"PER": each}} for text, each in rows])
    cli("score", gold, files[1]).assert_refused("lists.jsonl:1")
    assert counts(cli("score", gold, files[1], "--tag-column", "gold", "--json")) == (3, 4, 2)
    Path(gold).write_text(Path(gold).read_text().replace('["Bo"]', '["Cy"]'))
    cli("score", gold, files[1], "--tag-column", "gold").assert_refused("lists.jsonl:2", "'Cy'")


def test_repair_writes_entities_with_offsets(cli, news):
    def answered(sentences):
        for each in sentences:
            lines = [f"{' '.join(each.words(s))} ({s.label.lower()})" for s in each.spans]
            yield {"tokens": each.tokens, "answer": "\n".join([*lines, "Atlantis (LOC)"])}

    def labelled(name, documents):
        def spans(each):
            return [{"start": s.start, "end": s.end, "type": s.label} for s in each.spans]

        return save(
            name, ({"tokens": s.tokens, "entities": spans(s)} for s in sentences_of(documents))
        )

    old = labelled("gold.jsonl", news.gold), save("a.jsonl", answered(sentences_of(news.predicted)))
    new = labelled("test.jsonl", news.new_gold), save("b.jsonl", answered(sentences_of(news.new)))
    fitted = cli("repair", "fit", *old, "-o", "repairer", "--json").json
    assert fitted["before"] == cli("score", *old, "--json").json["overall"]
    assert cli("repair", "apply", "repairer", new[1], "-o", "out.jsonl").status == 0
    for record in map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()):
        assert "answer" not in record
        for entity in record["entities"]:
            assert record["text"][entity["start"] : entity["end"]] == entity["text"]
    before, after = (cli("score", new[0], each, "--json").json for each in (new[1], "out.jsonl"))
    assert after["overall"]["correct"] > before["overall"]["correct"]
    assert after["unplaced"] == 0 < before["unplaced"]


@pytest.mark.parametrize(
    ("gold", "answers", "rules", "f1", "margin"),
    [
        ("modern/clinical/gold.conll", "clinical/gpt4-answers.jsonl", "", 59.25, 0.5),
        ("modern/finance/gold.conll", "finance/gpt4-answers.jsonl",
         "Person=PER,Location=LOC,Organisation=ORG", 65.84, 1.5),
        ("conll2003/eng.testb", "conll2003/padellm.json.gz", "", 92.62, 1.5),
    ],
)  # fmt: skip
def test_real_answers(cli, data, gold, answers, rules, f1, margin):
    run = cli(
        "score", data / gold, data / "modern" / answers, "--json", *["--map", rules] * bool(rules)
    )
    assert 100 * run.json["overall"]["f1"] == pytest.approx(f1, abs=margin)
