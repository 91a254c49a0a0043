"""From audit's table or the report's download to a corrected gold."""

import csv
import io
import json
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from helpers import STORED, document, write
from nermend.audit import correct
from nermend.audit.decisions import disambiguate_cell, fingerprint, sentence_places
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.display import join_tokens
from nermend.formats import read
from nermend.formats.tables import write_table

SAMPLE = STORED / "decisions-1"
GOLD = "[PER Zoë] left [LOC Port] Said", "[ORG Lind] paid 3-4 , 007", "=Oslo or [LOC Köln] Süd"
RIGHT = "[PER Zoë] left [LOC Port Said]", "[PER Lind] paid [ORG 3-4] , [PER 007]", "[LOC =Oslo] or"
RIGHT = *RIGHT[:2], f"{RIGHT[2]} [LOC Köln Süd]"


def table(path="s.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return sorted(csv.DictReader(stream), key=lambda row: (row["sentence"], row["start"]))


def save(rows, encoding="utf-8-sig", columns=None, top="", **style):
    writer = csv.DictWriter(text := io.StringIO(), columns or list(rows[0]), **style)
    writer.writeheader()
    writer.writerows(rows)
    Path("d.csv").write_bytes((top + text.getvalue()).encode(encoding, "replace"))
    return "d.csv"


def accepted(cli, *arguments):
    run = cli("audit", *arguments, "-o", "s.csv")
    assert run.status == 0, run.err
    return [row | {"decision": "accept"} for row in table()]


def as_text(*lines):
    return write(Path("wanted"), [document(*lines)]).read_bytes()


def jsonl(name, *records):
    return write(Path(name), "".join(json.dumps(each) + "\n" for each in records))


def raw(text, *entities):
    spans = [
        {"start": (at := text.index(words)), "end": at + len(words), "label": label}
        for words, label in entities
    ]
    return {"text": text, "entities": spans}


@pytest.fixture
def rows(cli):
    gold, right = write(Path("gold"), [document(*GOLD)]), write(Path("pred"), [document(*RIGHT)])
    return accepted(cli, gold, right)


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.json", "s.jsonl.gz"])
def test_each_of_audits_tables(name, rows, cli):
    printed = cli("audit", "gold", "pred", "-o", name, "--json")
    assert {row["decision"] for row in printed.json["suspects"]} == {""}
    run = cli("correct", "gold", name, "-o", "same")
    assert "has no decisions" in run.err
    assert Path("same").read_bytes() == as_text(*GOLD)

    filled = [row | {"decision": "accept"} for row in printed.json["suspects"]]
    write_table(Path(name), list(filled[0]), filled)
    write(Path("printed"), json.dumps({"suspects": filled}))
    for given in name, "printed":
        assert cli("correct", "gold", given, "-o", "out").out.splitlines() == [
            "6 decisions accepted, and 0 rejected.",
            "Entities: 3 added, 1 retyped, 2 resized.",
            "Wrote out",
        ]
        assert Path("out").read_bytes() == as_text(*RIGHT)


@pytest.mark.parametrize(
    "style",
    [
        {"delimiter": ";", "encoding": "utf-8"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"quoting": csv.QUOTE_ALL, "top": "Second pass,,\r\n\r\n"},
        {"delimiter": ";", "top": "sep=;\r\n", "lineterminator": "\r"},
        {"encoding": "cp1252"},
        {"encoding": "gbk"},
    ],
)
def test_a_trip_through_a_spreadsheet(style, rows, cli):
    first, lind, date, number, formula, cologne = rows
    assert formula["text"] == "'=Oslo"
    date["text"], number["text"], formula["text"] = "04-Mar", "7", "#NAME?"
    first["decision"], lind["decision"], cologne["decision"] = "Accept ", "REJECT", ""
    number["start"] += ".0"
    given = [row | {"": "Zoë's, too"} for row in (cologne, formula, number, first, lind, first)]
    found = cli(
        "correct", "gold", save(given, columns=[*given[0]][::-1], **style), "-o", "out", "--json"
    )
    assert (found.json["accepted"], found.json["rejected"]) == (3, 1)
    wanted = RIGHT[0], "[ORG Lind] paid 3-4 , [PER 007]", "[LOC =Oslo] or [LOC Köln] Süd"
    assert Path("out").read_bytes() == as_text(*wanted)


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ({"suggested": "ORG"}, "[PER Zoë] left [ORG Port Said]"),
        ({"suggested": " org"}, "[PER Zoë] left [ORG Port Said]"),
        ({"suggested": "\uff2f\uff32\uff27."}, "[PER Zoë] left [ORG Port Said]"),
        ({"suggested": "CITY"}, "[PER Zoë] left [CITY Port Said]"),
        ({"suggested": "O"}, "[PER Zoë] left Port Said"),
        ({"suggested": "[Said]PER"}, "[PER Zoë] left Port [PER Said]"),
        ({"suggested": "[left PortSaid] LOC"}, "[PER Zoë] [LOC left Port Said]"),
        ({"suggested": "[Port]ORG, [Said]PER"}, "[PER Zoë] left [ORG Port] [PER Said]"),
        ({"suggested": "[Zoë left]ORG", "gold": "[Zoë]PER [Port]LOC"}, "[ORG Zoë left] Port Said"),
        ({"place": ""}, RIGHT[0]),
    ],
)
def test_a_suggestion_that_was_edited(cells, wanted, rows, cli):
    run = cli("correct", "gold", save([rows[0] | cells]), "-o", "out")
    assert ("'CITY' is new" in run.err) == ("CITY" in wanted)
    assert Path("out").read_bytes() == as_text(wanted, *GOLD[1:])


@pytest.mark.parametrize(
    ("cells", "part"),
    [
        ({"decision": "yes"}, "'yes' is no decision"),
        ({"suggested": ""}, "spells no entities"),
        ({"suggested": "[Port Said]"}, "spells no entities"),
        ({"suggested": "[Suez]LOC"}, "'Suez' is not in its sentence"),
        ({"suggested": "[Port]LOC@0-1"}, "are not 'Port'"),
        ({"suggested": "[Por]LOC"}, "would cut the gold's token 'Port'"),
        ({"suggested": "[Port]LOC Said"}, "is no type"),
        ({"suggested": "B-LOC"}, "is no type"),
        ({"suggested": "0"}, "is no type"),
        ({"suggested": "??"}, "is no type"),
        ({"suggested": "[Port]LOC [Port Said]LOC"}, "overlap"),
        ({"suggested": "[Zoë left Port]ORG"}, "overlap the gold's [Zoë]PER"),
        ({"gold": "[Port]ORG"}, "the gold has [Port]LOC, not [Port]ORG"),
        ({"end": "9"}, "has none from 2 to 9"),
        ({"start": "02-Jan"}, "no position"),
        ({"place": "1E+99"}, "not a place"),
        ({"fingerprint": ""}, "fingerprint is missing"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(cells, part, rows, cli):
    given = save([rows[1] | {"reasons": "two\nlines"}, rows[0] | cells])
    cli("correct", "gold", given, "-o", "out").assert_refused("d.csv:4: ", part)
    assert not Path("out").exists()


def test_refusals(rows, cli):
    def refused(part, gold="gold", decisions="d.csv", output="out"):
        cli("correct", gold, decisions, "-o", output).assert_refused(part)
        assert not list(Path().glob("out*"))

    save(rows)
    refused("another text", write(Path("a"), [document(*GOLD[:2], GOLD[2].replace("or", "to"))]))
    refused("another text", write(Path("a"), [document(*GOLD[1:])]))
    refused("other labels", "pred")
    refused("overwrite", output="gold")
    refused("overwrite", output="d.csv")
    refused("format of the input", output="out.jsonl")
    refused("cannot change a file", write(Path("a.txt"), "1|t|Zoë left\n1|a|Port Said\n"))
    refused("lacks 'decision'", decisions="gold")
    refused("Save it as CSV", decisions="d.xlsx")
    refused("empty", decisions=write(Path("a"), ""))
    refused("UTF-8", decisions=save(rows, "cp1252"))
    refused(
        "lacks 'fingerprint'",
        decisions=save(rows, columns=list(rows[0])[:-2], extrasaction="ignore"),
    )
    refused("two columns", decisions=save([rows[0] | {"Decision": "reject"}]))
    for other in {"decision": "reject"}, {"suggested": "ORG"}, {"start": 3, "gold": "O"}:
        refused("d.csv:3: this conflicts with line 2", decisions=save([rows[0], rows[0] | other]))


def test_stored_decisions_open(cli):
    """They are model-labelled, on invented sentences."""
    run = cli(
        "correct", SAMPLE / "gold.jsonl", SAMPLE / "decisions.json", "-o", "a.jsonl", "--json"
    )
    assert run.json == {
        **{"accepted": 3, "rejected": 1, "output": "a.jsonl"},
        **{"added": 1, "removed": 0, "retyped": 1, "resized": 1},
    }
    cli("correct", SAMPLE / "gold.jsonl", SAMPLE / "suspects.csv", "-o", "b.jsonl")
    for name in "a.jsonl", "b.jsonl":
        assert Path(name).read_bytes() == (SAMPLE / "corrected.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('"version": 1', '"version": 2', "Upgrade nermend"),
        ('"was"', '"were"', "decision 1: 'was' is no list"),
        ('"accept"', "true", "decision 1: 'True' is no decision"),
        ('"fingerprint": "s', '"fingerprint": "s0', "another text"),
        ("nermend decisions", "other", "lacks"),
        ("\n}", "", "d.json:"),
    ],
)
def test_a_bad_download(old, new, part, cli):
    write(Path("d.json"), (SAMPLE / "decisions.json").read_text("utf-8").replace(old, new))
    cli("correct", SAMPLE / "gold.jsonl", "d.json", "-o", "out.jsonl").assert_refused(part)
    assert not Path("out.jsonl").exists()


TEXTS = (
    "Ada  left. 🙂 Then the\nsubOslo office shut.",
    "She saw Yahoo! Japan grow.",
    "在北京大学读书",
)
BEFORE = [("Ada", "ORG")], [("Yahoo", "ORG")], [("北京", "LOC")]
AFTER = [("Ada", "PER"), ("Oslo", "LOC")], [("Yahoo! Japan", "ORG")], [("北京大学", "ORG")]


@pytest.mark.parametrize("kind", ["offsets", "answers", "tokens"])
def test_predictions_that_cut_a_raw_text_anew(kind, cli):
    """They cut a word, join two sentences, or bring tokens and sentences of their own."""
    skipped = {"text": "Nobody labelled this.", "answer": "ignore", "entities": []}
    gold = jsonl("g.jsonl", skipped, *(raw(t, *e) for t, e in zip(TEXTS, BEFORE, strict=True)))
    after = [AFTER[0][:1], *AFTER[1:]] if kind == "answers" else AFTER  # those cut no word
    right = [raw(text, *entities) for text, entities in zip(TEXTS, after, strict=True)]
    if kind == "tokens":
        first = "[PER Ada] left. 🙂 Then", "the sub [LOC Oslo] office shut. She"
        predicted = write(
            Path("p"), [document(*first, "saw [ORG Yahoo! Japan] grow. 在 [ORG 北京 大学] 读书")]
        )
    elif kind == "answers":
        answers = (json.dumps([{"text": q, "type": t} for q, t in each]) for each in after)
        predicted = jsonl(
            "p.jsonl", *({"text": t, "answer": a} for t, a in zip(TEXTS, answers, strict=True))
        )
    else:
        predicted = jsonl("p.jsonl", *right)
    rows = accepted(cli, gold, predicted)
    own = {fingerprint(each) for each in sentences_of(read(gold))}
    assert any(row["fingerprint"] not in own for row in rows)
    assert cli("correct", gold, save(rows), "-o", "out.jsonl").status == 0
    assert Path("out.jsonl").read_bytes() == jsonl("w.jsonl", skipped, *right).read_bytes()


def test_a_prediction_that_rewrote_words(cli):
    gold = write(Path("gold"), [document('" [ORG Lind] " left')])
    predicted = write(Path("pred"), [document("`` [PER Lind] '' left")])
    correct(gold, save(accepted(cli, gold, predicted, "--align", "position")), "out")
    assert Path("out").read_bytes() == as_text('" [PER Lind] " left')


def test_the_gold_keeps_its_own_types_under_a_map(cli):
    lines = "[CITY Port] Said , [DATE May]", "Ada and [PERSON Bo]", "[LAND Chad] or Oslo"
    gold = write(Path("gold"), [document(*lines)])
    right = "[LOC Port Said] , [PER May]", "[PER Ada] and [PER Bo]", "[LOC Chad] or [LOC Oslo]"
    rules = "--map", "CITY=LOC,LAND=LOC,PERSON=PER,DATE=O"
    port, may, ada, oslo = accepted(cli, gold, write(Path("pred"), [document(*right)]), *rules)

    def run(*rows, options=rules):
        return cli("correct", gold, save(rows), "-o", "out", *options)

    run(port, options=()).assert_refused("the gold has [Port]CITY", "--map")
    run(may).assert_refused("[May]DATE", "--map hides")
    run(oslo).assert_refused("spells LOC as CITY or LAND")
    run(port, ada, oslo | {"suggested": "CITY"})
    wanted = "[CITY Port Said] , [DATE May]", "[PERSON Ada] and [PERSON Bo]"
    assert Path("out").read_bytes() == as_text(*wanted, "[LAND Chad] or [CITY Oslo]")


@pytest.mark.parametrize(
    ("files", "predicted", "part"),
    [
        (
            {
                "g.ann": "T1\tPER 0 2\tAl\nT2\tPER 3 5\tBo\nR1\tIs Arg1:T1 Arg2:T2\n",
                "g.txt": "Al Bo",
            },
            "Al O\nBo B-PER\n",
            "refers to it. Reject the decision there, or take that link out",
        ),
        ({"g.txt": "Al PER\nBo O\n"}, "Al B-PER\nBo B-PER\n", "side by side"),
        (
            {"g.jsonl": '{"text": "Al", "label": [[0, 2, "PER"]]}\n{"text": "Bo", "label": []}'},
            "Al B-PER\nBo I-PER\n",
            "past the end of the gold's record",
        ),
    ],
)
def test_what_the_format_cannot_say_is_refused(files, predicted, part, cli):
    gold, *_ = [write(Path(name), text) for name, text in files.items()]
    rows = accepted(cli, gold, write(Path("pred"), predicted))
    cli("correct", gold, save(rows), "-o", f"out{gold.suffix}").assert_refused(part)
    assert not list(Path().glob("out*"))


def test_a_type_with_a_space_in_spaced_columns(cli):
    gold = write(
        Path("gold"), "-DOCSTART- -X- O\nAcme -X- _ B-Firm Name\nInc -X- _ O\nis -X- _ O\n"
    )
    predicted = write(
        Path("pred"), gold.read_text().replace("Inc -X- _ O", "Inc -X- _ I-Firm Name")
    )
    correct(gold, save(accepted(cli, gold, predicted)), "out")
    assert Path("out").read_bytes() == predicted.read_bytes()


def test_a_retyped_entity_goes_to_the_control_that_has_its_type(cli):
    def task(*regions):
        result = [
            {
                "from_name": name,
                "type": "labels",
                "value": {"start": a, "end": a + 2, "labels": [t]},
            }
            for a, (name, t) in zip((0, 3), regions, strict=True)
        ]
        return [{"data": {"text": "Al Bo"}, "annotations": [{"result": result}]}]

    gold = jsonl("g.json", task(("who", "PER"), ("where", "LOC")))
    correct(gold, save(accepted(cli, gold, write(Path("p"), "Al B-PER\nBo B-PER\n"))), "out.json")
    assert json.loads(Path("out.json").read_text()) == task(("who", "PER"), ("who", "PER"))


def test_a_stray_tag_does_not_join_a_new_entity(cli):
    gold = write(Path("gold"), "Al O\nBo I-PER\nand O\nCy I-PER\n\nDi B-PER\nEd B-LOC\n")
    predicted = write(Path("pred"), "B-PER\nB-PER\nO\nB-PER\n\nB-PER\nB-LOC\n")
    correct(gold, save(accepted(cli, gold, predicted)), "out")
    assert Path("out").read_text().split()[1:8:2] == ["B-PER", "B-PER", "O", "I-PER"]


def test_every_spelling_reads_back(tmp_path, monkeypatch):
    """Whatever brackets, repeats and control characters the text has."""
    monkeypatch.chdir(tmp_path)
    rng, sentences, rows = Random(0), [], []
    words = "a", "a", "北", "北", "[", "]", "]LOC", "[a]", "…", "@1-2", "\x1b", "'", "=", "e\u0301"
    for _ in range(400):
        tokens = tuple(rng.choices(words, k=rng.randint(2, 6)))
        edges = sorted(rng.sample(range(len(tokens) + 1), rng.randint(2, 3)))
        pairs = pairwise(edges)
        spans = [Span(*pair, rng.choice(["LOC", "a b", "地"])) for pair in pairs]
        spans = [span for span in spans if tokens[span.start] != "\x1b" != tokens[span.end - 1]]
        sentences.append(Sentence(tokens, spans))
    for number, (each, place) in enumerate(
        zip(sentences, sentence_places([Document(sentences)]), strict=True)
    ):
        cell = " ".join(
            f"[{join_tokens(each.verbatim[s.start : s.end])}]{s.label}" for s in each.spans
        )
        row = {"sentence": number, "start": 0, "end": len(each.tokens), "gold": "O"}
        row["suggested"] = disambiguate_cell(cell or "O", each, 0, len(each.tokens), each.spans)
        rows.append(row | {"decision": "accept", "fingerprint": fingerprint(each), "place": place})
    assert 50 < sum(row["suggested"][-1].isdigit() for row in rows) < 300
    write_table(Path("d.csv"), list(rows[0]), rows)
    jsonl(
        "g.jsonl", *({"tokens": s.verbatim, "ner_tags": ["O"] * len(s.tokens)} for s in sentences)
    )
    correct("g.jsonl", "d.csv", "out.jsonl")
    assert list(sentences_of(read("out.jsonl"))) == sentences


def test_words_that_stand_twice_need_their_position(cli):
    gold = write(Path("gold"), [document("[LOC Bora] Bora is far")])
    (row,) = accepted(cli, gold, write(Path("pred"), [document("[LOC Bora Bora] is far")]))
    assert row["gold"] == "[Bora]LOC@0-1"
    run = cli("correct", gold, save([row | {"suggested": "[Bora]LOC"}]), "-o", "out")
    run.assert_refused("Write [Bora]LOC@0-1 or [Bora]LOC@1-2")
    correct(gold, save([row | {"suggested": "[Bora]LOC@1-2"}]), "out")
    assert Path("out").read_bytes() == as_text("Bora [LOC Bora] is far")
