import json
from pathlib import Path

import pytest

from nermend.core import InputError, sentences_of
from nermend.formats import convert, read

TEXT = "🙂 Zoë Berg left Oslo."
NAMES = [("Zoë Berg", "PER"), ("Oslo", "LOC")]
PLACES = [(2, 10, "Zoë Berg", "PER"), (16, 20, "Oslo", "LOC")]
GOLD = "🙂 O\nZoë B-PER\nBerg I-PER\nleft O\nOslo B-LOC\n. O\n\nBo B-PER\n"
TOKENS, TAGS = "🙂 Zoë Berg left Oslo .", "O B-PER I-PER O B-LOC O"
ARRAYS = [str(each.split()).replace(",", "\n") for each in (TOKENS, TAGS)]
"""As NumPy prints them."""


def save(name, text):
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8", newline="")
    return name


def names_in(path, **options):
    sentences = sentences_of(read(path, **options))
    return [(" ".join(each.words(span)), span.label) for each in sentences for span in each.names]


def in_bytes(offset):
    return len(TEXT[:offset].encode())


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


DIALECTS = {
    "flair": lambda a, b, q, t: {
        "text": q,
        "start_pos": a,
        "end_pos": b,
        "labels": [{"value": t, "confidence": 0.9}],
    },
    "span marker": lambda a, b, q, t: {
        "span": q,
        "label": t,
        "score": 0.9,
        "char_start_index": a,
        "char_end_index": b,
    },
    "comprehend": lambda a, b, q, t: {
        "Score": 0.9,
        "Type": t,
        "Text": q,
        "BeginOffset": a,
        "EndOffset": b,
    },
    "azure": lambda a, b, q, t: {
        "text": q,
        "category": t,
        "offset": a + 1,
        "length": b - a,
        "confidenceScore": 0.9,
    },
    "google": lambda a, b, q, t: {
        "name": "x",
        "type": t,
        "mentions": [{"text": {"content": q, "beginOffset": in_bytes(a)}, "type": "PROPER"}],
    },
    "dlp": lambda a, b, q, t: {
        "quote": q,
        "infoType": {"name": t},
        "location": {"codepointRange": {"start": str(a), "end": str(b)}},
    },
    "watson": lambda a, b, q, t: {
        "type": t,
        "text": "x",
        "mentions": [{"text": q, "location": [a, b]}],
    },
    "spark": lambda a, b, q, t: {"begin": a, "end": b - 1, "result": q, "metadata": {"entity": t}},
    "cmeee": lambda a, b, q, t: {"start_idx": a, "end_idx": b - 1, "type": t, "entity": q},
    "cmeee 2": lambda a, b, q, t: {"start_idx": a, "end_idx": b, "type": t, "entity": q},
    "bigbio": lambda a, b, q, t: {"type": t, "text": [q], "offsets": [[a, b]]},
    "gliner": lambda a, b, q, t: {"name": q, "type": t, "pos": [a, b]},
    "pair": lambda a, b, q, t: {"text": q, "label": t, "span": [a, b]},
    "ai4privacy": lambda a, b, q, t: {"value": q, "start": a, "end": b, "label": t},
    "presidio": lambda a, b, q, t: {
        "entity_type": t,
        "entity_value": q,
        "start_position": a,
        "end_position": b,
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_are_read_checked_and_written_back(dialect):
    entities = [DIALECTS[dialect](*each) for each in PLACES]
    path = save("a.json", [{"text": "Rain.", "entities": []}, {"text": TEXT, "entities": entities}])
    assert names_in(path) == NAMES
    convert(path, "b.json", map={"PER": "P"})
    assert names_in("b.json") == [("Zoë Berg", "P"), NAMES[1]]
    moved = [DIALECTS[dialect](a - 5, b - 5, q, t) for a, b, q, t in PLACES[1:]]
    with pytest.raises(InputError, match=r"a\.json:1"):
        names_in(save("a.json", {"text": TEXT, "entities": moved}))


def test_an_end_that_may_be_included_needs_a_quote():
    with pytest.raises(InputError):
        names_in(
            save(
                "a.json",
                {"text": TEXT, "entities": [{"start_idx": 2, "end_idx": 9, "type": "PER"}]},
            )
        )


def test_offsets_under_unknown_keys_are_not_passed_over():
    entity = {"text": "Oslo", "type": "LOC", "from": 16, "to": 20}
    with pytest.raises(InputError, match="not a name with a start"):
        names_in(save("a.json", {"text": TEXT, "entities": [entity]}))


def test_a_cloud_reply_without_its_text_pairs_with_the_gold(cli):
    gold = save("gold.json", [{"id": "a", "text": TEXT, "label": [[2, 10, "PER"]]}])
    reply = {"id": "a", "entities": [DIALECTS["azure"](*each) for each in PLACES], "warnings": []}
    run = cli("score", gold, save("pred.json", {"results": {"documents": [reply]}}), "--json")
    assert (run.json["overall"]["predicted"], run.json["overall"]["correct"]) == (2, 1)


def test_an_envelope_is_written_back():
    pair = [TEXT, {"entities": [[2, 10, "PER"]]}]
    text = json.dumps({"classes": ["X"], "annotations": [None, pair, None, pair], "z": 1}, indent=1)
    convert(save("a.json", text), "b.json", map={"PER": "ORG"})
    assert Path("b.json").read_text() == text.replace("PER", "ORG")


@pytest.mark.parametrize(
    "text",
    [
        f'tokens,ner_tags\n"{TOKENS.split()}","{TAGS.split()}"\n',
        f',words,labels\n0,"{ARRAYS[0]}","{ARRAYS[1]}"\n',
        f"tokens\tlabels\n{TOKENS}\t{TAGS}\n",
        f"sentence;tags\n{TOKENS};{TAGS}\n",
        f'sentence,word_labels\n{TOKENS},"{TAGS.replace(" ", ",")}"\n',
        f'text,entities\n{TEXT},"{[(a, b, t) for a, b, _, t in PLACES]}"\n',
        f"text,entities\n{TEXT},\"[{{'start': 2, 'end': 10, 'label': 'PER', 'prob': np.half(1)}}, "
        "{'start': 16, 'end': 20, 'label': 'LOC'}]\"\n",
    ],
)
def test_cells_that_hold_lists(text):
    assert names_in(save("a.csv", text)) == NAMES
    convert("a.csv", "b.csv", map={"PER": "P"})
    assert names_in("b.csv") == [("Zoë Berg", "P"), NAMES[1]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"\ufeff{TAGS}\r\nB-PER\r\n"),
        ("a.txt", f"{TAGS.split()}\n['B-PER']\n"),
        ("a.json", json.dumps([TAGS.split(), ["B-PER"]])),
        ("a.jsonl", f'{json.dumps(TAGS.split())}\n["B-PER"]\n'),
        ("a.jsonl", f'{json.dumps({"predictions": TAGS.split()})}\n{{"predictions": ["B-PER"]}}\n'),
        ("a.jsonl", "[0, 1, 2, 0, 3, 0]\n[1]\n"),
    ],
)
def test_tags_for_each_sentence(cli, name, text):
    gold, labels = save("gold.conll", GOLD), ["--labels", "O,B-PER,I-PER,B-LOC"] * ("0" in text)
    assert cli("score", gold, save(name, text), *labels, "--json").json["overall"]["correct"] == 3
    out = f"out{Path(name).suffix}"
    assert (
        cli("repair", "apply", name, "--text", gold, "-o", out, "--map", "LOC=O", *labels).status
        == 0
    )
    assert cli("score", gold, out, *labels, "--json").json["overall"]["predicted"] == 2


def test_a_broken_list_of_tokens_is_no_text():
    with pytest.raises(InputError, match=r"a\.csv:2: .*list of tokens"):
        names_in(save("a.csv", "tokens,tags\n['O'Neil' 'ran'],['B-PER' 'O']\n"))


def test_a_line_of_tags_that_was_truncated_is_refused(cli):
    run = cli("score", save("gold.conll", GOLD), save("a.txt", "O B-PER I-PER\nB-PER\n"))
    run.assert_refused("a.txt:1", "3 tags", "gold.conll:1 has 6 tokens")


WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Thing|kind
#T_RL=webanno.custom.Link|label|BT_webanno.custom.Thing

#Text=🙂Oslo-based Bank of Brisa
1-1\t0-12\t🙂Oslo-based\tJJ\t_\t_\t_\t
1-1.1\t2-6\tOslo\t_\tLOC\t_\t_\t
1-2\t13-17\tBank\tNN\tBIG\\_ORG[1]\t_\t_\t
1-3\t18-20\tof\tIN\tBIG\\_ORG[1]\t_\t_\t
1-4\t21-26\tBrisa\tNN\tBIG\\_ORG[1]|LOC[2]\tin\t1-2[1_2]\t
"""


def test_webanno_has_subtokens_stacks_escapes_and_custom_layers():
    wanted = [("Oslo", "LOC"), ("Bank of Brisa", "BIG_ORG"), ("Brisa", "LOC")]
    assert names_in(save("a.tsv", WEBANNO)) == wanted
    assert names_in("a.tsv", tag_column="POS")[-1] == ("Brisa", "NN")
    with pytest.raises(InputError, match=r"a\.tsv:10: .*4 annotations"):
        names_in(save("a.tsv", WEBANNO.replace("of\tIN\t", "of\t")))


def test_pubtator_has_relations_and_checks_quotes():
    text = (
        "1|t|Gout.\n1|a|Zorvatin helps.\n1\t0\t4\tGout\tDisease\tD1\n1\t6\t14\tZorvatin\tChemical\n"
    )
    path = save("a.txt", f"{text}1\tCID\tD1\tD2\n\n2|t|None.\n2|a|\n")
    assert names_in(path) == [("Gout", "Disease"), ("Zorvatin", "Chemical")]
    assert len(read(path)) == 2
    with pytest.raises(InputError, match=r"a\.txt:4: .*not 'Zorvatin'"):
        names_in(save("a.txt", text.replace("6\t14", "5\t12")))


@pytest.mark.parametrize("count", [int, in_bytes])
def test_bioc_json_counts_characters_or_bytes(count):
    def annotation(a, b, quote, label):
        place = {"offset": 50 + count(a), "length": count(b) - count(a)}
        return {"infons": {"type": label}, "text": quote, "locations": [place]}

    sentence = {"offset": 50, "text": TEXT, "annotations": [annotation(*e) for e in PLACES]}
    passage = {"infons": {}, "offset": 50, "sentences": [sentence]}
    collection = {"source": "", "documents": [{"id": "1", "passages": [passage]}]}
    assert names_in(save("a.json", collection)) == NAMES
    sentence["offset"] = 47
    with pytest.raises(InputError, match=r"a\.json:1: the text from offset"):
        names_in(save("a.json", collection))


def test_broken_bioc_xml_names_its_line():
    with pytest.raises(InputError, match=r"a\.xml:2: .*BioC XML"):
        names_in(save("a.xml", "<collection>\n<document></passage>\n"))


def test_parquet_has_class_names():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    classes = {"names": ["O", "B-PER", "I-PER", "B-LOC"], "_type": "ClassLabel"}
    info = {"info": {"features": {"ner_tags": {"feature": classes, "_type": "Sequence"}}}}
    table = pyarrow.table({"tokens": [TOKENS.split()], "ner_tags": [[0, 1, 2, 0, 3, 0]]})
    parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(info)}), "a.parquet"
    )
    assert names_in("a.parquet") == NAMES
    spans = {"start": [2, 16], "end": [10, 20], "label": ["PER", "LOC"]}
    parquet.write_table(pyarrow.table({"text": [TEXT], "spans": [spans]}), "b.parquet")
    assert names_in("b.parquet") == NAMES
    with pytest.raises(InputError, match="cannot write"):
        convert("a.parquet", "c.parquet")
    with pytest.raises(InputError, match=r"c\.parquet: this cannot be read as Parquet"):
        names_in(save("c.parquet", "version https://git-lfs"))


def test_parquet_names_its_extra(cli, monkeypatch):
    monkeypatch.setattr("nermend.core.errors.find_spec", lambda _: None)
    cli("score", save("a.parquet", ""), "a.parquet").assert_refused("nermend[parquet]")


def test_a_type_with_a_space_is_told_from_a_stray_cell():
    assert names_in(save("a.conll", "Big B-Firm Name\nCo I-Firm Name\nran O\n")) == [
        ("Big Co", "Firm Name")
    ]
    with pytest.raises(InputError, match="3 columns"):
        names_in(save("a.conll", "Big B-ORG oops\nCo I-ORG\nran O\n"))


def test_hipe_has_documents_and_comments_inside_sentences():
    rows = "# hipe2022:document_id = {}\nZoë\tB-pers\tB-pers.ind\n# segment = 1\nBerg\tI-pers\tO\n"
    path = save("a.tsv", "TOKEN\tNE-COARSE-LIT\tNE-FINE-LIT\n" + rows.format(1) + rows.format(2))
    assert (names_in(path), len(read(path))) == ([("Zoë Berg", "pers")] * 2, 2)
    assert names_in(path, tag_column="NE-FINE-LIT") == [("Zoë", "pers.ind")] * 2


def test_public_data_sets(data):
    from nermend.formats import Reading
    from nermend.formats.corpus import Corpus

    def sizes(name):
        records = [each for each in Corpus(data / name, Reading()).records() if each.sentences]
        names = [span for each in records for span in each.names]
        return len(records), len(names), len({span.label for span in names})

    assert sizes("presidio_synth/synth_dataset_v2.json.gz") == (1500, 2863, 17)
    assert sizes("cluener/dev.jsonl.gz") == (1343, 3072, 10)
    assert [sizes(f"ncbi_disease/{part}.tsv")[0] for part in ("dev", "test")] == [923, 940]


@pytest.mark.parametrize(
    "entity",
    [
        {"text": "Oslo", "start_pos": 9.0, "end_pos": 13.0, "labels": [{"value": "LOC"}]},
        {"offset": 9.0, "length": 4.0, "category": "LOC"},
    ],
)
def test_offsets_may_have_a_point(entity, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps({"text": "Ada left Oslo", "entities": [entity]}))
    (sentence,) = read(path)[0].sentences
    assert [(sentence.words(span), span.label) for span in sentence.spans] == [(("Oslo",), "LOC")]
