"""Outputs keep what joins them to their inputs, and replace nothing that was not named."""

import csv
import json
import shlex

import pytest

from format_helpers import counts, lines, names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import convert

TAGGER = "py:format_helpers:capitals"
RECORDS = [
    {"id": "a", "text": "Ada left. so did Bo. Cy came.", "meta": {"page": 1}, "tags": ["news"]},
    {"id": "b", "text": "", "meta": {"page": 2}, "tags": []},
    {"id": "c", "text": "he met Di", "meta": {"page": 3}, "tags": []},
]
LABELS = {"entities": [], "mine": [{"start": 0, "end": 2, "label": "OLD"}]}


def loaded(path):
    text = path.read_text("utf-8")
    return json.loads(text) if text[0] == "[" else list(map(json.loads, text.splitlines()))


@pytest.mark.parametrize(
    "to", ["json", "prodigy", "doccano", "spacy-json", "hf-pipeline", "label-studio"]
)
def test_tag_writes_a_record_for_a_record(cli, tmp_path, to):
    source = lines(tmp_path / "in.jsonl", *(record | LABELS for record in RECORDS))
    assert cli("tag", TAGGER, source, "-o", "out.json", "--to", to).status == 0
    written = [each.get("data", each) for each in loaded(tmp_path / "out.json")]
    assert [{key: each[key] for key in RECORDS[0]} for each in written] == RECORDS
    assert names_in(tmp_path / "out.json") == [(name, "X") for name in ("Ada", "Bo", "Cy", "Di")]
    assert "OLD" not in (tmp_path / "out.json").read_text()


def test_each_line_of_an_nbest_file_has_its_records_fields(cli, tmp_path):
    cli("tag", TAGGER, lines(tmp_path / "in.jsonl", *RECORDS), "-o", "out.jsonl")
    written, texts = loaded(tmp_path / "out.jsonl"), {r["id"]: r["text"] for r in RECORDS}
    assert [line["fields"]["id"] for line in written] == ["a", "a", "b", "c"]
    found = [(line["fields"]["id"], entity) for line in written for entity in line["entities"]]
    assert [texts[key][e["start"] : e["end"]] for key, e in found] == ["Ada", "Bo", "Cy", "Di"]
    cli("repair", "apply", "out.jsonl", "-o", "new.jsonl")
    assert [line["fields"] for line in loaded(tmp_path / "new.jsonl")] == [
        line["fields"] for line in written
    ]
    assert "'id', 'meta' and 'tags'" in cli("tag", TAGGER, "in.jsonl", "-o", "out.csv").err


ROWS = [
    ["id", "body", "label"],
    ["007", 'he said, "Ada left".\n\nBo came.', "news"],
    ["8", "", ""],
    ["9", "他去了 Oslo 开会，然后回家。", "x"],
    ["10", "all was quiet on the front", "x"],
]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_tag_reads_a_table_of_texts_and_keeps_its_rows(cli, tmp_path, name, delimiter):
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(ROWS)
    column = "--token-column", "body"
    assert cli("tag", TAGGER, name, "-o", f"out-{name}", *column).status == 0
    with (tmp_path / f"out-{name}").open(encoding="utf-8", newline="") as file:
        written = list(csv.reader(file, delimiter=delimiter))
    assert [row[:-1] for row in written] == ROWS
    found = [[row[1][e["start"] : e["end"]] for e in json.loads(row[-1])] for row in written[1:]]
    assert found == [["Ada", "Bo"], [], ["Oslo"], []]
    cli("tag", TAGGER, name, "-o", "out.jsonl", *column)
    assert [line["fields"]["id"] for line in loaded(tmp_path / "out.jsonl")][1:3] == ["007", "8"]
    assert counts(tmp_path / f"out-{name}", tmp_path / "out.jsonl", token_column="body") == (
        3,
        3,
        3,
    )
    output = rewritten(tmp_path / f"out-{name}", [("quiet", "Y")], token_column="body")
    assert names_in(output, token_column="body") == [("quiet", "Y")]


def test_the_advice_for_a_table_of_texts_works(cli, tmp_path):
    write(tmp_path / "a.csv", "id,text\n1,he saw Ada in town\n2,so Bo went home early\n")
    refusal = cli("tag", TAGGER, "a.csv", "-o", "b.csv")
    refusal.assert_refused("--token-column text")
    advice = shlex.split(refusal.err[refusal.err.index("--token-column") :].split(",")[0])
    assert cli("tag", TAGGER, "a.csv", "-o", "b.csv", *advice, "--json").json["names"] == 2
    assert names_in(tmp_path / "b.csv") == [("Ada", "X"), ("Bo", "X")]


def test_tag_reads_a_folders_texts_and_names_the_rest(cli, tmp_path):
    for folder in ("docs", "elsewhere"):
        (tmp_path / folder).mkdir()
    texts = {"docs/minutes.md": "Ada", "docs/notice.txt": "Bo", "elsewhere/a.txt": "Cy"}
    for name, word in (texts | {"docs/README.md": "No", "docs/scan.pdf": "\0"}).items():
        write(tmp_path / name, f"then {word} left the room.")
    (tmp_path / "docs/shared").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "docs")
    run = cli("tag", TAGGER, "docs", "-o", "out.jsonl")
    assert "passed over README.md, scan.pdf and shared/loop." in run.err
    found = {e["fields"]["file"]: e["entities"][0]["text"] for e in loaded(tmp_path / "out.jsonl")}
    assert found == {"minutes.md": "Ada", "notice.txt": "Bo", "shared/a.txt": "Cy"}
    cli("tag", TAGGER, "docs", "-o", "out/")
    assert counts(tmp_path / "out", tmp_path / "out.jsonl") == (3, 3, 3)
    cli("tag", TAGGER, "docs", "-o", "elsewhere/a.txt").assert_refused("overwrite")


def test_a_taggers_output_goes_under_predictions(cli, tmp_path):
    task = {"id": 4, "data": {"text": "he met Ada", "id": "own"}, "annotations": []}
    source = lines(tmp_path / "tasks.json", task)
    cli("tag", TAGGER, source, "-o", "a.json", "--to", "label-studio")
    cli("tag", TAGGER, source, "-o", "p.conll")
    cli("repair", "apply", "p.conll", "-o", "b.json", "--to", "label-studio")
    cli("convert", "p.conll", "c.json", "--to", "label-studio-predictions")
    for name in ("a.json", "b.json", "c.json"):
        (written,) = loaded(tmp_path / name)
        assert written["predictions"][0]["result"][0]["value"]["text"] == "Ada"
        assert "annotations" not in written
        cli("score", name, "p.conll").assert_refused("has no gold")
    assert loaded(tmp_path / "a.json")[0]["data"] == task["data"]
    assert loaded(tmp_path / "a.json")[0]["id"] == 4


@pytest.mark.parametrize(("name", "beside"), [("dev.ann", "dev.txt"), ("dev.apf.xml", "dev.sgm")])
def test_convert_replaces_no_text_that_was_not_named(cli, tmp_path, name, beside):
    write(tmp_path / "dev.conll", "Ada B-PER\nleft O\n")
    write(tmp_path / beside, "my notes")
    cli("convert", "dev.conll", name).assert_refused(beside, "another name")
    assert not (tmp_path / name).exists()
    write(tmp_path / name, "")
    cli("convert", "dev.conll", name).assert_refused(beside)
    assert (tmp_path / beside).read_text() == "my notes"
    (tmp_path / beside).unlink()
    for word in ("Ada", "Bo"):  # its own earlier output may be replaced
        write(tmp_path / "dev.conll", f"{word} B-PER\nleft O\n")
        assert cli("convert", "dev.conll", name).status == 0
        assert names_in(tmp_path / name) == [(word, "PER")]


def test_prodigys_relations_follow_their_spans(tmp_path):
    words = ["Ada", "Berg", "left", "Oslo"]
    starts = [0, 4, 9, 14]
    tokens = [
        {"text": word, "start": start, "end": start + len(word), "id": at}
        for at, (word, start) in enumerate(zip(words, starts, strict=True))
    ]
    ada = {"start": 0, "end": 3, "token_start": 0, "token_end": 0, "label": "PER"}
    oslo = {"start": 14, "end": 18, "token_start": 3, "token_end": 3, "label": "LOC"}
    relation = {"head": 0, "child": 3, "head_span": ada, "child_span": oslo, "label": "LEFT"}
    record = {"text": " ".join(words), "tokens": tokens, "spans": [ada, oslo]}
    path = lines(tmp_path / "a.jsonl", record | {"relations": [relation]})
    with pytest.raises(InputError, match="LOC is to go, but a relation"):
        rewritten(path, [("Ada", "PER")])
    (output,) = loaded(rewritten(path, [("Ada Berg", "PER"), ("Oslo", "GPE")]))
    spans = [ada | {"end": 8, "token_end": 1}, oslo | {"label": "GPE"}]
    assert output["spans"] == spans
    assert output["relations"] == [
        relation | {"head": 1, "head_span": spans[0], "child_span": spans[1]}
    ]


def test_spacys_converter_finds_the_entities_in_our_conllu(tmp_path):
    pytest.importorskip("spacy")
    from spacy.training.converters import conllu_to_docs

    source = write(tmp_path / "a.conll", "Ada B-PER\nBerg I-PER\nleft O\nOslo B-LOC\n")
    convert(source, tmp_path / "a.conllu")
    (doc,) = conllu_to_docs((tmp_path / "a.conllu").read_text(), no_print=True)
    assert [(each.text, each.label_) for each in doc.ents] == [("Ada Berg", "PER"), ("Oslo", "LOC")]


def table_rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    "texts", [["Oslo", "Ada Berg", "Nike"], ["Oslo", "Nike"], ["米拉去了北京", "他在上海工作"]]
)
def test_short_texts_keep_their_rows(cli, tmp_path, texts):
    body = "".join(f"{at},{text},n\n" for at, text in enumerate(texts))
    path = write(tmp_path / "a.csv", "id,text,note\n" + body)
    cli("tag", TAGGER, path, "-o", "b.csv").assert_refused("--token-column text")
    cli("tag", TAGGER, path, "--token-column", "text", "-o", "b.csv")
    written = table_rows(tmp_path / "b.csv")
    assert all(row.pop("entities") for row in written)
    assert written == table_rows(path)


@pytest.mark.parametrize(
    "table",
    ["sent_id,text\n1,New York\n1,won\n", "id,word\n1,Ada\n2,won\n", "id,text\n1,Go\n2,.\n"],
)
def test_a_table_of_tokens_is_still_one(cli, tmp_path, table):
    path, column = write(tmp_path / "a.csv", table), table.split()[0].split(",")[1]
    run = cli("tag", TAGGER, path, "--token-column", column, "-o", "b.csv", "--json")
    assert (run.json["sentences"], run.json["tokens"]) == (1, 2)


@pytest.mark.parametrize("heading", ["gold", "entities", "label"])
def test_tag_keeps_a_tables_own_labels(cli, tmp_path, heading):
    path = write(tmp_path / "a.csv", f'id,text,{heading}\n1,Ada left,"[[0, 3, ""PER""]]"\n')
    assert "Note" not in cli("tag", TAGGER, path, "-o", "b.csv").err
    cli("tag", TAGGER, "b.csv", "-o", "c.csv")
    (row,) = table_rows(tmp_path / "c.csv")
    assert row.pop("predictions") == row.pop("predictions_2")
    assert [row] == table_rows(path)


@pytest.mark.parametrize("name", ["b.conll", "b.conllu"])
@pytest.mark.parametrize("command", [["tag", TAGGER, "a.jsonl", "-o"], ["convert", "a.jsonl"]])
def test_an_empty_records_id_does_not_pass_to_the_next(cli, tmp_path, command, name):
    texts = {"b": "", "c": " ", "d": "Edda sang"}
    lines(tmp_path / "a.jsonl", *({"id": k, "text": v, "entities": []} for k, v in texts.items()))
    assert "no place for 2 empty records" in cli(*command, name).err
    assert [line for line in (tmp_path / name).read_text().split("\n") if "id" in line] == [
        "# id = d"
    ]


def related(tmp_path):
    spans = [{"start": 0, "end": 3, "label": "PER"}, {"start": 8, "end": 10, "label": "PER"}]
    links = [{"head_span": spans[0], "child_span": spans[1], "label": "MET"}]
    task = {"text": "Ada met Bo", "spans": spans, "relations": links, "answer": "accept"}
    return lines(tmp_path / "a.jsonl", task, {"text": "Cy ran", "spans": [], "answer": "reject"})


def test_tag_names_the_labels_that_it_leaves_out(cli, tmp_path):
    run = cli("tag", TAGGER, related(tmp_path), "--to", "prodigy", "-o", "b.jsonl")
    assert "own labels are not in the output: relations and 'answer'" in run.err
    assert [name for name, _ in names_in(tmp_path / "b.jsonl")] == ["Ada", "Bo", "Cy"]


def test_naming_the_format_that_was_read_changes_nothing(tmp_path):
    convert(path := related(tmp_path), tmp_path / "b.jsonl", to="prodigy")
    assert (tmp_path / "b.jsonl").read_text() == path.read_text()
    sides = {side: [{"result": []}] for side in ("annotations", "predictions")}
    path = write(tmp_path / "a.json", json.dumps([{"data": {"text": "Ada"}, **sides}]))
    convert(path, tmp_path / "b.json", to="label-studio")
    assert (tmp_path / "b.json").read_text() == path.read_text()


def test_the_advice_for_a_key_in_the_way_works(cli, tmp_path):
    path = lines(tmp_path / "a.jsonl", {"text": "Ada left", "label": "news"})
    run = cli("tag", TAGGER, path, "-o", "b.jsonl", "--to", "doccano")
    assert "without --to), or rename that key" in run.err
    assert cli("tag", TAGGER, path, "-o", "b.jsonl").status == 0


def test_the_advice_for_converting_plain_text_works(cli, tmp_path):
    path = write(tmp_path / "a.txt", "Ada left Oslo today.\nShe took the train to Bergen.\n")
    cli("convert", path, "b.conll").assert_refused("--format text")
    assert cli("convert", path, "b.conll", "--format", "text").status == 0
