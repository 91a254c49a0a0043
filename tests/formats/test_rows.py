"""Tables of tokens: separators, headers, CSV, CoNLL-U, folders and standard input."""

import csv
import io
import random
import re
import sys

import pytest

from format_helpers import names_in, rewritten
from helpers import document, write
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.formats import convert, read
from nermend.formats.columns import reading as groups
from nermend.formats.tags import MAX_DEPTH
from nermend.scoring import read_pair

WANTED = (document("[PER Zoë Finch] said , NA", '" [LOC Leeds]'),)
CSV = """\
Sentence #,Word,POS,Tag
Sentence: 1,Zoë,NNP,B-PER
,Finch,NNP,I-PER
,said,VBD,O
,",",",",O
,NA,NN,O
Sentence: 2,\"\"\"\",``,O
,Leeds,NNP,B-LOC
"""
UNER = """\
# newdoc id = d1
# sent_id = a
# text = Zoë Finch said, NA
1\tZoë\tB-PER\t-\tann
2\tFinch\tI-PER\t-\tann
3\tsaid\tO\t-\t-
4\t,\tO\t-\t-
5\tNA\tO\t-\t-

# sent_id = b
1\t"\tO\t-\t-
2\tLeeds\tB-LOC\t-\tann

"""
CONLLU = """\
# sent_id = a
1\tZoë\tZoë\tPROPN\tNNP\t_\t3\tnsubj\t_\tNER=B-PER
2\tFinch\tFinch\tPROPN\tNNP\t_\t1\tflat\t_\tNER=I-PER
3-4\tsaid,\t_\t_\t_\t_\t_\t_\t_\t_
3\tsaid\tsay\tVERB\tVBD\t_\t0\troot\t_\tSpaceAfter=No
4\t,\t,\tPUNCT\t,\t_\t3\tpunct\t_\t_
4.1\tis\tbe\tAUX\t_\t_\t_\t_\t_\t_
5\tNA\tNA\tX\tFW\t_\t3\tobj\t_\tNER=O

# sent_id = b
1\t"\t"\tPUNCT\t``\t_\t2\tpunct\t_\tNER=O|SpaceAfter=No
2\tLeeds\tLeeds\tPROPN\tNNP\t_\t0\troot\t_\tGloss=x|NER=B-LOC

"""


def table(headings, cells, **dialect):
    """The two sentences as the csv module writes them. ``cells`` lays out one row."""
    tags = ["B-PER", "I-PER", "O", "O", "O"], ["O", "B-LOC"]
    rows = [
        cells(number, token, tag)
        for number, (sentence, own) in enumerate(zip(WANTED[0].sentences, tags, strict=True))
        for token, tag in zip(sentence.tokens, own, strict=True)
    ]
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*headings, *rows])
    return text.getvalue()


def numbered(**dialect):
    return table([["sentence_id", "words", "labels"]], lambda *row: row, **dialect)


FILES = {
    "kaggle.csv": CSV,
    "excel.csv": "\ufeff" + CSV.replace("\n", ",,\r\n") + ",,,,,\r\n",
    "title.csv": "Names in the news,,,\n,,,\n" + CSV,
    "no-ending": CSV,
    "joined.csv": CSV.replace("Sentence: 2", "Sentence #,Word,POS,Tag\nSentence: 2"),
    "commas.csv": numbered(),
    "semicolons.csv": numbered(delimiter=";"),
    "hint.csv": "sep=;\r\n" + numbered(delimiter=";"),
    "quoted.csv": numbered(quoting=csv.QUOTE_ALL),
    "tabs.tsv": numbered(delimiter="\t"),
    "raw.tsv": numbered(delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None),
    "bars.txt": numbered(delimiter="|"),
    "headless.csv": table([], lambda *row: row),
    "floats.csv": table([["sent", "token", "tag"]], lambda n, *rest: (float(n), *rest)),
    "pandas.csv": table([["", "sent", "token", "tag"]], lambda n, t, g: (len(t), n, t, g)),
    "tag-first.csv": table([["tag", "token", "sentence"]], lambda *row: row[::-1]),
    "chunks.csv": table([["sid", "word", "ner", "chunk"]], lambda *row: (*row, "B-NP")),
    "en.iob2": UNER,
    "en.conllu": CONLLU,
    "windows.conllu": "\ufeff" + CONLLU.replace("\n", "\r\n"),
    "mac.conllu": CONLLU.replace("\n", "\r"),
    "conllu.txt": CONLLU.replace("NER=", "name="),
}


@pytest.mark.parametrize("name", FILES)
def test_tables_as_people_save_them(name, tmp_path):
    assert read(write(tmp_path / name, FILES[name])) == WANTED


@pytest.mark.parametrize("name", FILES)
def test_a_changed_name_changes_only_its_tag(name, tmp_path):
    output = rewritten(write(tmp_path / name, FILES[name]), [("Zoë Finch", "PER"), ("Leeds", "X")])
    assert output.read_bytes().decode() == FILES[name].replace("B-LOC", "B-X")


@pytest.mark.parametrize("name", FILES)
def test_convert_to_its_own_format_changes_only_what_is_asked(name, cli, tmp_path):
    write(tmp_path / name, FILES[name])
    assert cli("convert", name, f"same/{name}").status == 0
    cli("convert", name, f"new/{name}", "--scheme", "bilou", "--map", "LOC=GPE")
    assert (tmp_path / "same" / name).read_bytes().decode() == FILES[name]
    new = (tmp_path / "new" / name).read_bytes().decode()
    wanted = FILES[name].replace("I-PER", "L-PER").replace("B-LOC", "U-GPE")
    assert new == wanted


@pytest.mark.parametrize(
    ("text", "output", "wanted"),
    [
        (CONLLU, "b.conllu", CONLLU),
        (FILES["tabs.tsv"], "b.tsv", FILES["tabs.tsv"]),
        ("a I-X\n", "b.tsv", "a\tB-X\n\n"),
        ("a\tI-X\n", "b.tsv", "a\tI-X\n"),
        ("a  I-X\n", "b.conll", "a  B-X\n"),
        ("a I-X NN\n", "b.conll", "a\tNN\tB-X\n\n"),
        ("word,tag\na,B-X\n", "b.iob", "a\tB-X\n\n"),
        ("a B-X\n", "b.csv", "sentence,token,tag\n1,a,B-X\n"),
    ],
)
def test_an_output_is_what_its_ending_says(text, output, wanted, tmp_path):
    convert(write(tmp_path / "a.txt", text), tmp_path / output)
    assert (tmp_path / output).read_bytes().decode() == wanted


def test_a_conllu_token_that_had_no_tag_gains_one(tmp_path):
    output = rewritten(write(tmp_path / "a.conllu", CONLLU), [("said ,", "X")])
    assert "\tSpaceAfter=No|NER=B-X\n" in (text := output.read_text("utf-8"))
    assert "punct\t_\tNER=I-X\n" in text
    assert names_in(output) == [("said ,", "X")]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Ada::B-X\nleft::O\n", {"separator": "::"}),
        ("B-X Ada\nO left\n", {}),
        ("Ada B-X NNP\nleft O VBD\n", {}),
        ("Ada B-X B-NP\nleft O B-VP\n", {}),
        ("Ada B-X B-fine\nleft O O\n", {"tag_column": 2}),
        ("mot;genre\nAda;B-X\nleft;O\n", {"token_column": "mot", "tag_column": "genre"}),
        ("ada Ada B-X\nleave left O\n", {"token_column": 2}),
        ("Ada 1\nleft 0\n", {"labels": ["O", "B-X"]}),
    ],
)
def test_options_hold_for_a_gold_and_a_prediction_laid_out_alike(text, options, tmp_path):
    pair = read_pair(write(tmp_path / "a", text), write(tmp_path / "b", text), **options)
    assert pair.gold == pair.predicted == (document("[X Ada] left"),)


def test_the_golds_column_is_never_taken_for_a_prediction_beside_it(cli, tmp_path):
    write(tmp_path / "gold", "Ada B-X O\nleft O B-X\n")
    write(tmp_path / "pred", "Ada B-X B-X\nleft O B-X\n")
    write(tmp_path / "plain", "Ada B-X\nleft O\n")
    score = "score", "--tag-column", "2", "--json", "gold"
    cli(*score, "pred").assert_refused("pred:1:", "--pred-column")
    assert cli(*score, "pred", "--pred-column", "3").json["overall"]["precision"] == 0.5
    assert cli(*score, "plain").json["overall"]["f1"] == 1


@pytest.mark.parametrize("predicted", ["{tag}", "{word} {tag}"])
def test_two_files_joined_by_paste(predicted, tmp_path):
    rows = [("Ada", "B-X", "B-X"), ("left", "O", "B-X")]
    text = "".join(f"{w} NN {g}\t{predicted.format(word=w, tag=p)}\n" for w, g, p in rows)
    pair = read_pair(write(tmp_path / "a", f"-DOCSTART- -X- O\tO\n\t\n{text}\t\n"))
    assert pair.gold == (document("[X Ada] left"),)
    assert pair.predicted == (document("[X Ada] [X left]"),)


def test_the_two_files_may_have_different_encodings(cli, tmp_path):
    (tmp_path / "gold").write_bytes("北 B-X\n京 I-X\n".encode("gbk"))
    write(tmp_path / "pred", "北 B-X\n京 I-X\n")
    run = cli("score", "gold", "pred", "--encoding", "gbk", "--pred-encoding", "utf-8", "--json")
    assert run.json["overall"]["f1"] == 1


def test_nested_names_in_a_second_column_are_read_and_written(tmp_path):
    text = "1\tBank\tB-ORG\tO\n2\tof\tI-ORG\tO\n3\tLeeds\tI-ORG\tB-LOC\n"
    path = write(tmp_path / "a.tsv", text)
    assert names_in(path, tag_column="3,4") == [("Bank of Leeds", "ORG"), ("Leeds", "LOC")]
    output = rewritten(path, [("Bank of Leeds", "ORG"), ("Leeds", "X")], tag_column="3,4")
    assert output.read_text() == text.replace("LOC", "X")


ODD = ["a", "", " ", "New York", '"', 'a"b', ",", ";", "#", "# x", "NA", "=1+1", "-", "'=x", "@a"]
ODD += ["北", "\u3000", "\u2028", "O", "1", "_", "|", "token"]


@pytest.mark.parametrize("to", ["columns", "csv", "tsv", "conllu"])
def test_odd_tokens_come_back(to, tmp_path):
    for seed in range(40):
        rng = random.Random(seed)
        sentences = [
            Sentence(rng.choices(ODD, k=4), [Span(at, at + 2, "X") for at in (0, 2)[: n % 3]])
            for n in range(6)
        ]
        lines = (
            f"{token}\t{'O' if not span else 'IB'[span.start == at] + '-X'}\n" + "\n" * (at == 3)
            for sentence in sentences
            for at, (token, span) in enumerate(zip(sentence.tokens, sentence.cover(), strict=True))
        )
        source = write(tmp_path / "a", "".join(lines))
        assert read(source) == (Document(tuple(sentences)),), seed
        convert(source, tmp_path / "a.jsonl")
        convert(tmp_path / "a.jsonl", tmp_path / "b", to=to)
        assert read(tmp_path / "b") == read(source), seed


def test_no_token_is_a_formula_in_a_spreadsheet(tmp_path):
    tokens = ["=1+1", "@SUM(A1)", "-2+3", "-5", "-", "+1.5"]
    convert(write(tmp_path / "a", "".join(f"{t} O\n" for t in tokens)), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        cells = [row["token"] for row in csv.DictReader(file)]
    assert cells == ["'=1+1", "'@SUM(A1)", "'-2+3", "-5", "-", "+1.5"]


def test_other_columns_comments_and_ids_go_through_other_formats(tmp_path):
    text = re.sub(r"(?m)^(3-4|4\.1)\t.*\n", "", CONLLU)
    convert(write(tmp_path / "a.conllu", text), tmp_path / "b.jsonl")
    convert(tmp_path / "b.jsonl", tmp_path / "c.conllu")
    again = (tmp_path / "c.conllu").read_text("utf-8").splitlines()
    assert [x.rsplit("\t", 1)[0] for x in again] == [
        x.rsplit("\t", 1)[0] for x in text.splitlines()
    ]
    assert again[-2].endswith("\tGloss=x|NE=B-LOC")


@pytest.mark.parametrize(
    ("name", "text", "arguments", "content"),
    [
        ("a.iob2", UNER, ["b.csv"], "fields"),
        ("a.conllu", CONLLU, ["b.conll"], "other"),
        ("a.csv", CSV, ["b.sgm"], "columns"),
        ("a", "a B-X\nb B-X\n", ["b", "--scheme", "io"], "adjacent"),
        ("a", "a B-X B-Y\nb I-X O\n", ["b.csv", "--tag-column", "2,3"], "nested"),
    ],
)
def test_a_loss_is_refused_unless_asked_for(name, text, arguments, content, cli, tmp_path):
    write(tmp_path / name, text)
    cli("convert", name, *arguments).assert_refused(f"{name}:", f"--drop {content}")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert cli("convert", name, *arguments, "--drop", content).status == 0


def test_a_folder_is_its_files_in_order(cli, tmp_path):
    (tmp_path / "gold/sub").mkdir(parents=True)
    files = {"10.csv": "word,tag\nb,B-Y\n", "2.conll": "a B-X\n", "sub/1.tsv": "c\tB-X\n"}
    for name, text in (files | {"README.md": "Hello", ".DS_Store": "\0"}).items():
        write(tmp_path / "gold" / name, text)
    assert read(tmp_path / "gold") == tuple(map(document, ["[X a]", "[Y b]", "[X c]"]))
    cli("convert", "gold", "one.conll")
    assert read(tmp_path / "one.conll") == read(tmp_path / "gold")
    cli("convert", "gold", "new", "--map", "X=Z")
    for name, text in files.items():
        assert (tmp_path / "new" / name).read_text() == text.replace("X", "Z")
    assert cli("convert", "gold", "new").status == 0  # its own earlier output may be replaced
    write(tmp_path / "new/sub/notes.txt", "mine")
    cli("convert", "gold", "new").assert_refused("sub/notes.txt")
    cli("convert", "gold", "gold/sub").assert_refused("inside")
    write(tmp_path / "gold/sub/1.tsv", "c\tB-X\nd\tB_X\n")
    cli("score", "gold", "one.conll").assert_refused("1.tsv:2:")


def test_standard_input_stands_for_any_one_file(cli, tmp_path, monkeypatch):
    def piped(text, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return cli(*arguments)

    write(tmp_path / "a.csv", CSV)
    assert piped(UNER, "score", "-", "a.csv", "--json").json["overall"]["f1"] == 1
    assert piped(CONLLU, "analyze", "a.csv", "-", "--json").json["overall"]["f1"] == 1
    assert piped("a B-X B-X\n", "score", "-", "--json").json["overall"]["f1"] == 1
    piped(CSV, "convert", "-", "b.csv")
    assert (tmp_path / "b.csv").read_text("utf-8") == CSV
    piped("a B_X\n", "score", "-", "a.csv").assert_refused("<stdin>:1:")
    piped(CSV, "score", "-", "-").assert_refused("twice")


@pytest.mark.parametrize(
    ("name", "text", "parts"),
    [
        ("a.csv", CSV.replace(",said,", ",said,so,"), ["a.csv:4:", "5 columns", "quotation"]),
        ("a.csv", CSV.replace("I-PER", ""), ["a.csv:3:", "unknown tag ''"]),
        ("a.conllu", CONLLU.replace("NER=", "Gloss="), ["a.conllu", "no tags", "--tag-column"]),
        ("a.csv", CSV.splitlines()[0], ["a.csv", "empty"]),
        ("a.xlsx", "PK", ["a.xlsx", "CSV"]),
    ],
)
def test_bad_tables_are_refused(name, text, parts, cli, tmp_path):
    cli("score", write(tmp_path / name, text), name).assert_refused(*parts)


def test_limits_on_sentences_and_nesting(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "MAX_ROWS", 50)
    assert len(next(sentences_of(read(write(tmp_path / "a", "a O\n" * 50)))).tokens) == 50
    cli("score", write(tmp_path / "a", "a O O\n\n" + "a O O\n" * 51)).assert_refused("a:3:", "50")
    columns = range(2, MAX_DEPTH + 3)
    write(tmp_path / "deep", "a " + " ".join(f"B-T{n}" for n in columns))
    run = cli("convert", "deep", "b.jsonl", "--tag-column", ",".join(map(str, columns)))
    run.assert_refused("deep:1:", "100 deep")
