"""The tag command, with functions as its taggers."""

import json
import subprocess
import sys

import pytest

from helpers import document, write
from nermend.core import Span, sentences_of
from nermend.formats import read
from nermend.taggers import FunctionTagger

TAGGERS = """
def capitals(sentences):
    print("working")
    return [["B-X" if w.istitle() or w in "北京" else "O" for w in s] for s in sentences]
def short(sentences):
    return [["O"] * min(2, len(s)) for s in sentences]
def few(sentences):
    return [["O"] * len(s) for s in sentences[1:]]
def numbers(sentences):
    return [[0] * len(s) for s in sentences]
def nothing(sentences):
    pass
def broken(sentences):
    return 1 / 0
def lazy(sentences):
    return [(1 / 0 for w in s) for s in sentences]
def calling(sentences):
    return __import__("json").loads("x")
def unnamed(sentences):
    return [["LABEL_0"] * len(s) for s in sentences]
"""
CAPITALS = "py:mine:capitals"


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    write(tmp_path / "mine.py", TAGGERS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Ada NN I-PER\nleft VB junk\n\nso RB O\n", "Ada\tB-X\nleft\tO\n\nso\tO\n\n"),
        ("-DOCSTART- O\n\nso O\n", "-DOCSTART-\tO\n\nso\tO\n\n"),
        (
            "a O\n-DOCSTART- O\nb O\n-DOCSTART- O\n",
            "a\tO\n\n-DOCSTART-\tO\n\nb\tO\n\n-DOCSTART-\tO\n\n",
        ),
        ("so O\n\n" * 100, "so\tO\n\n" * 100),
        ("Ada left. Bo too", "Ada\tB-X\nleft\tO\n.\tO\n\nBo\tB-X\ntoo\tO\n\n"),
    ],
)
def test_columns_keep_the_inputs_sentences_and_markers(cli, tmp_path, text, wanted):
    result = cli("tag", CAPITALS, write(tmp_path / "in", text), "-o", "out.conll", "--json").json
    assert (tmp_path / "out.conll").read_text() == wanted
    assert result["names"] == wanted.count("B-X")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_offsets_are_into_the_original_text(cli, tmp_path, encoding):
    text = "  😀 so,\tZoë   left.\r\n\r\n他去了北京。 Bo too\u2028then"
    (tmp_path / "in.txt").write_bytes(text.encode(encoding))
    cli("tag", CAPITALS, "in.txt", "-o", "a.jsonl", "--encoding", encoding.removesuffix("-sig"))
    lines = (tmp_path / "a.jsonl").read_text("utf-8").splitlines()
    found = [entity for line in lines for entity in json.loads(line)["entities"]]
    assert [text[e["start"] : e["end"]] for e in found] == ["Zoë", "北", "京", "Bo"]
    assert [e["text"] for e in found] == ["Zoë", "北", "京", "Bo"]
    cli("tag", CAPITALS, "a.jsonl", "-o", "b.jsonl")
    assert (tmp_path / "b.jsonl").read_bytes() == (tmp_path / "a.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("I-A I-A B-A", [(0, 2, "A"), (2, 3, "A")]),
        ("U-a-b B-A L-A", [(0, 1, "a-b"), (1, 3, "A")]),
        ("PER PER O", [(0, 2, "PER")]),
    ],
)
def test_a_function_may_use_any_scheme(tags, spans):
    (sentence,) = sentences_of(FunctionTagger(lambda _: [tags.split()]).tag([document("a b c")]))
    assert sentence.spans == tuple(Span(*span) for span in spans)


def test_a_function_sees_every_sentence_in_order():
    seen = []

    def function(sentences):
        seen.extend(sentences)
        return (("O",) * len(tokens) for tokens in sentences)

    lines = [f"w{n % 7} x" for n in range(600)]
    FunctionTagger(function).tag([document(*lines)])
    assert seen == [line.split() for line in lines]


def test_a_function_may_give_scored_candidates():
    scored = [(["O"], -2.0), (["B-A"], -0.5), (["I-A"], -1), (["B-B"], -3)]
    (sentence,) = sentences_of(FunctionTagger(lambda _: [scored]).tag([document("a")], nbest=2))
    assert sentence.candidates == (((Span(0, 1, "A"),), -0.5), ((), -2.0))
    assert sentence.spans == (Span(0, 1, "A"),)


def test_an_impossible_candidate_is_left_out():
    scored = [(["O"], 0.0), (["B-A"], float("-inf"))]
    (sentence,) = sentences_of(FunctionTagger(lambda _: [scored]).tag([document("a")], nbest=2))
    assert sentence.candidates == (((), 0.0),)


@pytest.mark.parametrize("file", ["random.py", "my.v2.py"])
def test_a_function_comes_from_the_file_that_is_named(cli, tmp_path, file):
    (tmp_path / "code").mkdir()
    write(tmp_path / "code" / file, TAGGERS)
    cli("tag", f"py:code/{file}:capitals", write(tmp_path / "in", "Ada left"), "-o", "out")
    assert read(tmp_path / "out") == (document("[X Ada] left"),)
    assert hasattr(sys.modules["random"], "shuffle")


def test_asking_for_lists_that_a_tagger_lacks_gets_a_note(cli, tmp_path):
    run = cli(
        "tag",
        "py:mine.py:capitals",
        write(tmp_path / "in", "Ada left"),
        "-o",
        "a.jsonl",
        "--nbest",
        5,
    )
    assert "no candidates" in run.err
    assert read(tmp_path / "a.jsonl") == (document("[X Ada] left"),)


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        ("py:mine:short in -o out", ["in:4:", "2 tags for 3 tokens", "'c d e'"]),
        ("py:mine:few in -o out", ["in:1:", "1 list for 2 sentences"]),
        ("py:mine:numbers in -o out", ["in:1:", "unknown tag 0"]),
        ("py:mine:nothing in -o out", ["returned None"]),
        ("py:mine:broken in -o out", ["mine.py:14", "ZeroDivisionError"]),
        ("py:mine:lazy in -o out", ["mine.py:16", "ZeroDivisionError"]),
        ("py:mine:calling in -o out", ["mine.py:18", "JSONDecodeError"]),
        ("py:mine:unnamed in -o out", ["in:1:", "unknown tag 'LABEL_0'"]),
        ("py:absent/mine.py:capitals in -o out", ["no file", "absent"]),
        ("py:mine:absent in -o out", ["no function absent"]),
        ("py:absent:f in -o out", ["no module absent"]),
        ("py:mine in -o out", ["py:module:function"]),
        ("absent in -o out", ["absent: ", "hf:MODEL"]),
        ("hf: in -o out", ["names no tagger"]),
        ("py:mine:short absent -o out", ["absent: "]),
        ("py:mine:short in -o in", ["overwrite"]),
        ("py:mine:short in -o mine.py", ["overwrite"]),
        ("py:mine:short in -o out.conll --nbest 5", [".jsonl"]),
        ("py:mine:short in -o out.jsonl --nbest 0", ["1 to 100"]),
        ("py:mine:short in -o out.jsonl --nbest many", ["'many'"]),
        ("py:mine:short in -o out.jsonl --nbest auto", ["only an HMM"]),
        ("py:mine:short in -o out --labels O", ["only for hf:"]),
    ],
)
def test_bad_requests_write_nothing(cli, tmp_path, arguments, parts):
    write(tmp_path / "in", "a O\nb O\n\nc O\nd O\ne O\n")
    cli("tag", *arguments.split()).assert_refused(*parts)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "mine.py"]


@pytest.mark.parametrize(("tagger", "extra"), [("hf:a/b", "hf"), ("spacy:a", "spacy")])
def test_a_missing_extra_gets_its_install_command(tmp_path, tagger, extra):
    hide = "import sys; sys.modules.update(torch=None, transformers=None, spacy=None)"
    program = f"{hide}; from nermend.cli.app import main; main()"
    words = "tag", tagger, write(tmp_path / "in", "Ada left"), "-o", tmp_path / "out"
    run = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert run.returncode == 2
    (message,) = run.stderr.splitlines()
    assert f"pip install 'nermend[{extra}]'" in message
