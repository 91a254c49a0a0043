"""JSON, in the styles that data sets, taggers and annotation tools write."""

import json
import re

import pytest

from format_helpers import names_in, rewritten
from helpers import ROOT, write
from nermend.core import InputError
from nermend.formats import convert, read
from nermend.scoring import read_pair, score

TEXT = "Zoë Berg left Oslo."
TOKENS = ["Zoë", "Berg", "left", "Oslo", "."]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O"]
NAMES = [("Zoë Berg", "PER"), ("Oslo", "LOC")]
BY_CHARACTER, BY_TOKEN = [[0, 8, "PER"], [14, 18, "LOC"]], [[0, 2, "PER"], [3, 4, "LOC"]]
OFFSETS = [(0, 3), (4, 8), (9, 13), (14, 18), (18, 19)]
WORDS = [{"id": at, "start": a, "end": b} for at, (a, b) in enumerate(OFFSETS)]


def keyed(keys, rows=BY_CHARACTER, **more):
    return [dict(zip(keys.split(), row, strict=True)) | more for row in rows]


def regions(rows=BY_CHARACTER, text=TEXT):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [kind]} for a, b, kind in rows]


def attempt(rows=BY_CHARACTER, **more):
    names = {"from_name": "ner", "to_name": "story", "type": "labels"}
    result = [{"id": f"r{at}", **names, "value": each} for at, each in enumerate(regions(rows))]
    return {"result": result, **more}


def task(**sides):
    return {"id": 7, "data": {"story": TEXT, "year": 1998}, **sides}


PIECES = [("B-PER", "Zo", 0, 2), ("B-PER", "##ë", 2, 3), ("I-PER", "Berg", 4, 8)]
STYLES = {
    "data set": {"id": "0", "tokens": TOKENS, "pos_tags": [1, 1, 2, 1, 3], "ner_tags": TAGS},
    "words and labels": {"words": TOKENS, "labels": TAGS, "text": TEXT},
    "spaCy": {"text": TEXT, "ents": keyed("start end label"), "tokens": WORDS, "spans": {"x": []}},
    "spaCy's span group": {"text": TEXT, "spans": {"sc": keyed("start end label", kb_id="")}},
    "spaCy 2": [TEXT, {"entities": BY_CHARACTER}],
    "Prodigy": {
        "text": TEXT,
        "tokens": WORDS,
        "spans": keyed("start end label"),
        "answer": "accept",
    },
    "doccano": {"id": 1, "text": TEXT, "label": BY_CHARACTER, "Comments": []},
    "doccano with relations": {
        "text": TEXT,
        "entities": keyed("start_offset end_offset label", id=4),
        "relations": [],
    },
    "Label Studio": task(annotations=[attempt(BY_TOKEN[:1], was_cancelled=True), attempt()]),
    "Label Studio's predictions": task(annotations=[], predictions=[attempt(score=0.5)]),
    "Label Studio's JSON-MIN": {"text": TEXT, "label": regions(), "annotator": 1},
    "pipeline": {"text": TEXT, "entities": keyed("start end entity_group", word="x", score=0.9)},
    "pipeline's pieces": {
        "text": TEXT,
        "entities": keyed("entity word start end", [*PIECES, ("I-LOC", "Oslo", 14, 18)]),
    },
    "SpERT": {"tokens": TOKENS, "entities": keyed("start end type", BY_TOKEN), "relations": []},
    "OneIE": {
        "text": TEXT,
        "tokens": TOKENS,
        "entity_mentions": keyed("start end entity_type", BY_TOKEN),
    },
    "DyGIE++": {"sentences": [TOKENS[:3], TOKENS[3:]], "ner": [[[0, 1, "PER"]], [[3, 3, "LOC"]]]},
    "GLiNER": {"tokenized_text": TOKENS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
}
SAVED = {
    "a.jsonl": lambda record: f"{json.dumps(record)}\n" * 2,
    "windows.jsonl": lambda record: f"\ufeff{json.dumps(record, ensure_ascii=False)}\r\n\r\n" * 2,
    "a.json": lambda record: json.dumps([record] * 2, indent=2),
    "no-ending": lambda record: json.dumps([record] * 2, separators=(",", ":")),
}


@pytest.fixture
def saved(tmp_path):
    return lambda *records: write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))


@pytest.mark.parametrize("style", STYLES)
def test_a_style_is_read_and_written_back(tmp_path, style):
    for name, spelt in SAVED.items():
        path, copy = write(tmp_path / name, spelt(STYLES[style])), tmp_path / f"copy-{name}"
        assert names_in(path) == NAMES * 2
        convert(path, copy)
        assert copy.read_bytes() == path.read_bytes()
        convert(path, copy, map={"LOC": "GPE"})
        assert copy.read_bytes() == path.read_bytes().replace(b"LOC", b"GPE")


@pytest.mark.parametrize("style", STYLES)
def test_names_are_changed_in_place(tmp_path, style):
    for name, spelt in SAVED.items():
        path = write(tmp_path / name, spelt(STYLES[style]))
        for wanted in ([], [("Berg", "PER"), ("left", "X"), ("Oslo", "LOC")], [("Zoë", "ORG")]):
            assert names_in(rewritten(path, wanted)) == wanted * 2


def test_the_manuals_records(tmp_path):
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    records = re.findall(r'\| `([{[]".*)` \|', page)
    found = [names_in(write(tmp_path / "a.json", record)) for record in records]
    assert found == [[("Ada", "PER")]] * 12


def test_a_new_name_is_spelt_like_the_others(tmp_path):
    span = '{"id":4,"start":14,"end":18,"text":"Oslo","label":"LOC","p":1.50}'
    text = '{"n":1.10,"text":"Zo\\u00eb"}\n{"text":"Zo\\u00eb Berg left Oslo.","spans":[ %s ]}'
    new = '{"id":%d,"start":0,"end":3,"text":"Zo\\u00eb","label":"PER"}'
    output = rewritten(write(tmp_path / "a.jsonl", text % span), [("Zoë", "PER"), ("Oslo", "LOC")])
    expected = (text % f"{new % 5}, {span}").replace("}\n", f',"spans":[{new % 1}]}}\n')
    assert output.read_text() == expected


def test_a_list_becomes_lines_and_lines_a_list(tmp_path):
    record = STYLES["doccano"]
    convert(write(tmp_path / "a.json", SAVED["a.json"](record)), tmp_path / "b.jsonl", to="json")
    assert list(map(json.loads, (tmp_path / "b.jsonl").read_text().splitlines())) == [record] * 2
    convert(tmp_path / "b.jsonl", tmp_path / "c.json")
    assert json.loads((tmp_path / "c.json").read_text()) == [record] * 2


def test_relations_keep_their_names(saved):
    entities = keyed("start end type", [[2, 3, "X"], *BY_TOKEN])
    path = saved({"tokens": TOKENS, "entities": entities, "relations": [{"head": 1, "tail": 2}]})
    assert json.loads(rewritten(path, NAMES).read_text())["relations"] == [{"head": 0, "tail": 1}]
    linked = attempt()
    linked["result"].append({"type": "relation", "from_id": "r0", "to_id": "r1"})
    doccano = STYLES["doccano with relations"] | {"relations": [{"from_id": 4, "to_id": 4}]}
    for record in (json.loads(path.read_text()), task(annotations=[linked]), doccano):
        with pytest.raises(InputError, match=r"a.jsonl:1: .*LOC is to go, but a relation"):
            rewritten(saved(record), NAMES[:1])
        with pytest.raises(InputError, match=r"cannot hold .*relation"):
            convert(saved(record), path.with_name("b.jsonl"), to="prodigy")


def test_numbers_need_labels_and_stay_numbers(saved):
    path, labels = saved({"tokens": TOKENS, "tags": [1, 2, 0, 3, 0]}), ["O", *TAGS[:2], "B-LOC"]
    assert names_in(path, labels=labels) == NAMES
    output = rewritten(path, [("Oslo", "PER")], labels=labels)
    assert json.loads(output.read_text())["tags"] == [0, 0, 0, 1, 0]


def test_a_prediction_beside_its_gold(saved):
    for record in (
        {"tokens": TOKENS, "ner_tags": TAGS, "predictions": ["O", "O", "O", "B-LOC", "O"]},
        task(annotations=[attempt()], predictions=[attempt(BY_CHARACTER[1:])]),
    ):
        path = saved(record)
        named = read_pair(path, pred_column="predictions")
        for pair in (named, read_pair(path), read_pair(path, path)):
            counts = score(pair.gold, pair.predicted).overall
            assert (counts.gold, counts.predicted) == (2, 1)


def test_offsets_that_javascript_counted(saved):
    text = f"🎉🎉 {TEXT}"
    spans = [each | {"start": each["start"] + 5, "end": each["end"] + 5} for each in regions()]
    path = saved({"text": text, "label": spans})
    assert names_in(path) == NAMES
    (name,) = json.loads(rewritten(path, [("left", "X")]).read_text())["label"]
    assert (name["start"], name["end"]) == (14, 18)


def test_tasks_that_were_turned_down_are_passed_over(saved, cli):
    path = saved(STYLES["Prodigy"] | {"answer": "reject"}, STYLES["Prodigy"], {"text": "Hm."})
    run = cli("score", path, path, "--json")
    assert run.json["overall"]["gold"] == 2
    assert "1 task rejected" in run.err


@pytest.mark.parametrize("text", [f"🎉🎉 {TEXT}", f"Hi.\r\n\r\n{TEXT}", "🎉北京市长"])
def test_doccano_counts_as_a_browser_does(saved, text):
    name = "Oslo" if "Oslo" in text else "北京"
    by_python = text.index(name)
    by_browser = len(text[:by_python].replace("\r\n", "\n").encode("utf-16-le")) // 2
    for start, more in ((by_python, {}), (by_browser, {"Comments": []})):
        path = saved({"text": text, "label": [[start, start + len(name), "LOC"]], **more})
        assert names_in(path) == [(name if name.isascii() else "北 京", "LOC")]
    convert(path, path.with_name("b.jsonl"), to="prodigy")
    convert(path.with_name("b.jsonl"), path.with_name("c.jsonl"), to="doccano", drop=["columns"])
    assert json.loads(path.with_name("b.jsonl").read_text())["spans"][0]["start"] == by_python
    assert json.loads(path.with_name("c.jsonl").read_text()) == json.loads(path.read_text())
    if name.isascii():  # the words' edges tell, without doccano's own key
        path = saved({"text": text, "label": [[by_browser, by_browser + 4, "LOC"]]})
        assert names_in(path) == [("Oslo", "LOC")]


def test_offsets_as_data_frames_and_forms_save_them(saved):
    path = saved({"text": TEXT, "spans": [[0.0, 8.0, "PER"], ["14", "18", "LOC"]]})
    assert names_in(path) == NAMES


def test_names_that_cut_words_get_a_note(saved, cli):
    path = saved(STYLES["doccano"], {"text": TEXT, "label": [[0, 7, "PER"], [14, 17, "LOC"]]})
    assert (
        "2 names with an edge inside a word, first 'Zoë Ber' on line 2"
        in cli("score", path, path).err
    )


def test_spans_that_are_no_names(saved):
    piped = [[0, 8, "PER", "Zoë Berg"], [8, 9, "PER", ""], [9, 13, "O", "left"]]
    assert (
        names_in(saved({"text": TEXT, "entities": keyed("start end entity_group word", piped)}))
        == NAMES[:1]
    )
    judged = keyed("start end label answer", [[0, 8, "PER", "accept"], [9, 13, "X", "reject"]])
    assert names_in(saved({"text": TEXT, "spans": judged})) == NAMES[:1]


def test_a_task_that_is_not_yet_labelled_is_no_gold(saved):
    done = task(annotations=[attempt()])
    path = saved(task(annotations=[]), done, task(annotations=[], predictions=[attempt([])]))
    assert [len(each.sentences) for each in read(path)] == [1]


def test_what_else_a_task_holds_is_kept_or_refused(saved, tmp_path):
    convert(saved(task(annotations=[attempt(completed_by=3)])), tmp_path / "b.jsonl", to="doccano")
    assert json.loads((tmp_path / "b.jsonl").read_text())["annotation"] == {"completed_by": 3}
    both = saved(task(annotations=[attempt()], predictions=[attempt([])]))
    with pytest.raises(InputError, match=r"further predictions.*--drop other"):
        convert(both, tmp_path / "b.jsonl", to="doccano")


def test_an_empty_key_does_not_hide_the_names(saved):
    for record, key in (
        ({"text": TEXT, "spans": [], "entities": BY_CHARACTER}, "entities"),
        ({"text": TEXT, "ents": [], "spans": {"ruler": keyed("start end label")}}, "ruler"),
    ):
        with pytest.raises(InputError, match=f"{key}', either could be the gold"):
            read(saved(record))
        assert names_in(saved(record), tag_column=key) == NAMES


def test_a_field_that_would_be_read_as_names_is_not_written(saved, tmp_path):
    path = saved({"tokens": TOKENS, "ner_tags": TAGS, "spans": ["PER: Zoë Berg"]})
    with pytest.raises(InputError, match=r"'spans'.*--drop fields"):
        convert(path, tmp_path / "b.jsonl", to="doccano")


def test_pieces_keep_their_scores(saved):
    pieces = [*PIECES, ("O", "left", 9, 13), ("I-LOC", "Oslo", 14, 18)]
    path = saved({"text": TEXT, "entities": keyed("entity word start end", pieces, score=0.5)})
    convert(path, copy := path.with_name("b.jsonl"), map={"PER": "ORG"})
    assert copy.read_text() == path.read_text().replace("PER", "ORG")
    wanted = [("left", "LOC"), ("Oslo", "LOC")]
    assert names_in(rewritten(path, wanted)) == wanted


def test_documents_and_fields_are_carried(saved, tmp_path):
    records = [STYLES["data set"] | {"doc_id": key} for key in "aab"]
    assert [len(each.sentences) for each in read(saved(*records))] == [2, 1]
    convert(saved(*records), tmp_path / "b.jsonl", to="prodigy")
    convert(tmp_path / "b.jsonl", tmp_path / "c.json", to="hf-dataset")
    again = json.loads((tmp_path / "c.json").read_text())
    assert again == [record | {"text": "Zoë Berg left Oslo ."} for record in records]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"text": TEXT, "spans": [[14, 28, "LOC"]]}, "14 to 28 is outside its text"),
        ({"text": TEXT, "spans": [[-4, 2, "LOC"]]}, "outside its text"),
        ({"text": TEXT, "spans": [[3, 4, "LOC"]]}, "only white space"),
        ({"text": TEXT, "spans": [[4, 4, "LOC"]]}, "is empty"),
        ({"text": TEXT, "spans": [[0, 3, 7]]}, "not a name with a start"),
        ({"text": TEXT, "spans": [[0, 3, ""]]}, "cannot be a type"),
        ({"text": TEXT, "spans": keyed("start end label", text="Oslo")}, "'Zoë Berg', not 'Oslo'"),
        ({"text": TEXT, "tokens": TOKENS, "spans": BY_TOKEN}, "inside a token"),
        ({"text": TEXT, "tokens": WORDS[::-1], "spans": []}, "not in order"),
        ({"text": TEXT, "topic": "news"}, "no tags or entities, only 'topic'.*--tag-column"),
        ({"tokens": TOKENS, "ner_tags": TAGS[1:]}, "5 tokens and 4 tags"),
        ({"tokens": TOKENS, "ner_tags": [True] * 5}, "'true' is not a tag"),
        ({"tokens": [None], "ner_tags": ["O"]}, "where a token should"),
        ({"tokens": TOKENS, "pos": ["X"] * 5}, "no tags.*'pos'.*--tag-column"),
        ({"tokens": TOKENS, "entities": BY_TOKEN}, "whether their ends are included"),
        ({"tokens": TOKENS, "entities": keyed("start end type")}, "not among the 5 tokens"),
        ({"text": TEXT, "spans": {"a": [], "b": []}}, "'spans.a' and 'spans.b'"),
        (
            {"text": TEXT, "entities": keyed("entity word start end", [["LABEL_1", "Zo", 0, 2]])},
            "id2label",
        ),
        (
            task(annotations=[{"result": [{"from_name": "a", "type": "hypertextlabels"}]}]),
            "plain text",
        ),
        ({"id": 0, "paragraphs": []}, "spacy convert"),
        ({"body": TEXT}, "neither tokens nor a text.*--token-column"),
        (STYLES["pipeline"]["entities"], "come without their text"),
        (task(annotations=[attempt(), attempt([])]), "2 annotations that differ"),
        (json.loads('{"a":' * 101 + "1" + "}" * 101), "over 100 deep"),
    ],
)
def test_refusals(tmp_path, record, words):
    with pytest.raises(InputError, match=f"a.json:3: .*{words}"):
        read(write(tmp_path / "a.json", f"\n\n{json.dumps(record)}"))


def test_a_long_line_streams_and_a_long_record_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("nermend.formats.files._BLOCK", 7)
    monkeypatch.setattr("nermend.formats.json_syntax.MAX_LINE", 400)
    record = STYLES["doccano"] | {"x": [True, None, -1.5e-10, "\U0001f389"]}
    assert names_in(write(tmp_path / "a.json", json.dumps([record] * 40))) == NAMES * 40
    with pytest.raises(InputError, match="over 400 characters"):
        read(write(tmp_path / "a.json", json.dumps({"text": TEXT * 100})))


@pytest.mark.parametrize(("key", "tag"), [("meta", "board"), ("info", "sport")])
def test_metadata_that_shares_words_with_the_text_is_no_layer(key, tag, tmp_path):
    record = {"text": "Ada left the transport board", "entities": [[0, 3, "PER"]]}
    path = write(tmp_path / "a.jsonl", json.dumps(record | {key: {"tags": [tag]}}))
    assert names_in(path) == [("Ada", "PER")]


def test_brackets_without_end_are_refused(tmp_path):
    with pytest.raises(InputError, match="over 100 deep"):
        read(write(tmp_path / "a.json", "[" * 1_000_000))


def test_spacy_reads_what_is_written_for_it(tmp_path):
    spacy = pytest.importorskip("spacy")
    record = {"text": f" {TEXT}\n\nBye  now", "label": [[1, 9, "PER"]]}
    convert(write(tmp_path / "a.json", json.dumps(record)), tmp_path / "b.jsonl", to="spacy-json")
    written = json.loads((tmp_path / "b.jsonl").read_text())
    doc = spacy.tokens.Doc(spacy.Vocab()).from_json(written, validate=True)
    assert (doc.text, [name.text for name in doc.ents]) == (record["text"], ["Zoë Berg"])
    assert names_in(write(tmp_path / "c.json", json.dumps(doc.to_json()))) == NAMES[:1]
