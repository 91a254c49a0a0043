"""Exports hold tasks that nobody labelled, and tasks twice. Neither may change a count."""

import json
import random

import pytest

from format_helpers import counts, lines, names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import convert
from nermend.inputs.reading import read_inputs

TEXTS = ["Ada left.", "Bo came. Cy too.", "Di slept."]


def span(text, word, label="PER"):
    return {"start": text.index(word), "end": text.index(word) + len(word), "label": label}


def region(text, word, label="PER"):
    own = span(text, word)
    return {"start": own["start"], "end": own["end"], "text": word, "labels": [label]}


def attempt(text):
    names = {"from_name": "label", "to_name": "text", "type": "labels"}
    return [{"result": [{**names, "value": region(text, text.split()[0])}]}]


EXPORTS = {
    "Label Studio": lambda at, text, is_done: {
        "id": at,
        "data": {"text": text},
        "annotations": attempt(text) * is_done,
    },
    "JSON-MIN": lambda at, text, is_done: (
        {"id": at, "text": text}
        | ({"annotation_id": at, "label": [region(text, text.split()[0])]} if is_done else {})
    ),
    "Prodigy": lambda at, text, is_done: {
        "text": text,
        "spans": [span(text, text.split()[0])],
        "answer": "accept" if is_done else "ignore",
    },
    "Argilla": lambda at, text, is_done: {
        "text": text,
        "annotation": [span(text, text.split()[0])] if is_done else None,
        "status": "Validated" if is_done else "Default",
    },
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_prediction_may_cover_unlabelled_tasks_or_not(tmp_path, tool):
    for seed in range(40):
        rng = random.Random(seed)
        tasks = [(text, rng.random() < 0.5) for text in rng.choices(TEXTS, k=2)]
        tasks.insert(rng.randint(0, 2), ("Eve ran.", True))
        gold = lines(tmp_path / "gold.json", *(EXPORTS[tool](n, *t) for n, t in enumerate(tasks)))
        done = sum(is_done for _, is_done in tasks)
        for covers in (True, False):
            texts = [text for text, is_done in tasks if is_done or covers]
            found = ({"text": text, "spans": [span(text, text.split()[0])]} for text in texts)
            predicted = lines(tmp_path / "pred.jsonl", *found)
            assert counts(gold, predicted) == (done, done, done), (seed, covers)
            pair, _ = read_inputs(gold, [predicted, predicted]).pairs.values()
            assert pair.gold == pair.predicted


def test_one_export_holds_both(tmp_path, cli):
    tasks = [
        EXPORTS["Label Studio"](at, text, at == 1) | {"predictions": attempt(text)}
        for at, text in enumerate(TEXTS)
    ]
    run = cli("score", path := lines(tmp_path / "a.json", *tasks), "--json")
    assert (run.json["overall"]["gold"], run.json["overall"]["predicted"]) == (1, 1)
    assert "2 tasks without annotations, first on line 1" in run.err
    tasks[1]["predictions"] = []
    cli("score", lines(path, *tasks)).assert_refused("a.json:2:", "without predictions")
    tasks[1] = tasks[0]
    cli("score", lines(path, *tasks), path).assert_refused("3 without annotations")
    cli("train", "lookup", path, "-o", "out").assert_refused("3 without annotations")


def test_an_export_with_only_the_ids_of_predictions(tmp_path, cli):
    path = lines(
        tmp_path / "a.json", EXPORTS["Label Studio"](0, TEXTS[0], 1) | {"predictions": [4]}
    )
    cli("score", path).assert_refused("only under 'annotations'")
    cli("score", path, "--pred-column", "predictions").assert_refused("only the ids")


def test_rows_of_one_task_count_once_and_must_agree(tmp_path, cli):
    rows = [
        EXPORTS["Prodigy"](0, t, True) | {"_input_hash": len(t)} for t in (*TEXTS[:2], TEXTS[0])
    ]
    path = lines(tmp_path / "a.jsonl", *rows)
    assert names_in(path) == [("Ada", "PER"), ("Bo", "PER")]
    assert convert(path, tmp_path / "b.conll").sizes["names"] == 2
    assert counts(path, tmp_path / "b.conll") == counts(tmp_path / "b.conll", path) == (2, 2, 2)
    convert(path, tmp_path / "b.jsonl", map={"PER": "X"})
    assert (tmp_path / "b.jsonl").read_text() == path.read_text().replace("PER", "X")
    assert cli("tag", "py:format_helpers:no_names", path, "-o", "c.jsonl").status == 0
    assert counts(path, tmp_path / "c.jsonl") == (2, 0, 0)
    rows[2]["spans"] = []
    with pytest.raises(InputError, match=r"a.jsonl:3: this task is also on line 1"):
        names_in(lines(path, *rows))


def test_annotations_that_agree_are_changed_together(tmp_path):
    path = lines(tmp_path / "a.json", EXPORTS["Label Studio"](0, TEXTS[0], 2))
    convert(path, tmp_path / "b.json", map={"PER": "X"})
    assert (tmp_path / "b.json").read_text() == path.read_text().replace("PER", "X")


def test_each_control_keeps_its_own_types(tmp_path):
    text = "Ada left Oslo for Bergen"
    row = {"text": text, "who": [region(text, "Ada")], "where": [region(text, "Oslo", "LOC")]}
    path = lines(tmp_path / "a.json", row | {"annotation_id": 1})
    output = json.loads(rewritten(path, [("Ada", "PER"), ("Bergen", "LOC")]).read_text())
    assert (output["who"], output["where"]) == (row["who"], [region(text, "Bergen", "LOC")])


def test_what_describes_a_region_is_no_entity_and_an_unknown_region_is_an_error(tmp_path):
    task = EXPORTS["Label Studio"](0, TEXTS[0], True)
    result = task["annotations"][0]["result"]
    result[0]["id"] = "r"
    about = {"start": 0, "end": 3, "taxonomy": [["Person", "Poet"]]}
    result.append({"id": "r", "from_name": "kind", "type": "taxonomy", "value": about})
    assert names_in(lines(tmp_path / "a.json", task)) == [("Ada", "PER")]
    del result[0]
    assert names_in(lines(tmp_path / "a.json", task)) == [("Ada", "Person/Poet")]
    result[0] |= {"type": "choices", "value": {"start": 0, "end": 3, "choices": ["PER"]}}
    with pytest.raises(InputError, match="not a name with a start"):
        names_in(lines(tmp_path / "a.json", task))


@pytest.mark.parametrize("seed", range(10))
def test_docbin_with_missing_annotation_scores_as_in_spacy(tmp_path, seed, cli):
    spacy = pytest.importorskip("spacy")
    from spacy.tokens import Doc, DocBin, Span

    rng, vocab, examples = random.Random(seed), spacy.Vocab(), []
    for number in range(6):
        gold, guess = (Doc(vocab, [f"W{number}{at}" for at in range(8)]) for _ in range(2))
        guess.ents = [Span(guess, at, at + rng.randint(1, 2), "X") for at in (0, 2, 4, 6)]
        if not number or rng.random() < 0.7:
            ents = [Span(gold, at, at + rng.randint(1, 2), "X") for at in (0, 4)]
            gold.set_ents(ents, missing=[gold[at : at + 1] for at in rng.sample([2, 3, 6, 7], 2)])
        examples.append(spacy.training.Example(guess, gold))
    for name in ("reference", "predicted"):
        DocBin(docs=[getattr(each, name) for each in examples]).to_disk(tmp_path / f"{name}.spacy")
    path, wanted = tmp_path / "reference.spacy", spacy.scorer.get_ner_prf(examples)
    convert(tmp_path / "predicted.spacy", tmp_path / "p.jsonl", to="doccano")
    for predicted in ("predicted.spacy", "p.jsonl"):
        found = cli("score", path, predicted, "--json").json["overall"]
        assert (found["precision"], found["recall"]) == pytest.approx(
            (wanted["ents_p"], wanted["ents_r"])
        )
    convert(path, tmp_path / "b.spacy", map={"X": "Y"})
    again = DocBin().from_disk(tmp_path / "b.spacy").get_docs(vocab)
    marks = [[word.ent_iob_ for word in each.reference] for each in examples]
    assert [[word.ent_iob_ for word in doc] for doc in again] == marks
    cli("convert", path, "b.conll").assert_refused("without annotations", "--drop other")


def test_unannotated_tokens_teach_and_judge_no_tagger(tmp_path, cli):
    spacy = pytest.importorskip("spacy")
    from spacy.tokens import Doc, DocBin, Span

    docs = [Doc(spacy.Vocab(), ["Ada", "met", "Bo"]) for _ in range(3)]
    docs[0].ents = [Span(docs[0], 0, 1, "PER"), Span(docs[0], 2, 3, "PER")]
    for doc in docs[1:]:
        doc.set_ents([Span(doc, 0, 1, "PER")], missing=[doc[2:]])
    DocBin(docs=docs).to_disk(tmp_path / "a.spacy")
    trained = cli("train", "lookup", "a.spacy", "--dev", "a.spacy", "-o", "lookup", "--json")
    assert (trained.json["sentences"], trained.json["dev"]["overall"]["f1"]) == (1, 1)
    assert "2 sentences" in trained.err
    write(tmp_path / "new.txt", "Bo met Ada.")
    assert cli("tag", "lookup", "new.txt", "-o", "new.conll", "--json").json["names"] == 2
    run = cli("report", "a.spacy", "--tagger", "lookup", "-o", "a.html", "--json")
    assert run.json["overall"]["f1"] == 1
