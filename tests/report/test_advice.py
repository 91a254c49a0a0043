"""What the commands advise: maps, printed commands, promised gains, intervals and wording."""

import html
import os
import random
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import document, random_pair, write
from nermend.comparison import compare
from nermend.core import Document, Sentence, Span, sampling, sentences_of
from nermend.core.documents import cut_into_runs, regroup
from nermend.formats import read
from nermend.formats.columns.writing import as_columns
from nermend.inputs.checks import compose_maps, suggest_map
from nermend.report import write_report
from nermend.scoring import score
from nermend.scoring.significance import paired_gain
from nermend.taggers.hmm import train_hmm
from nermend.taggers.systems import save_system

THEIRS = {"PER": "PERSON", "LOC": "it's"}


def renamed(documents, types):
    def edit(sentence):
        spans = (replace(span, label=types.get(span.label, span.label)) for span in sentence.spans)
        return sentence.with_names(spans)

    return regroup(map(edit, sentences_of(documents)), documents)


def unmarked(documents):
    return re.sub(r"-DOCSTART-.*\n\n", "", as_columns(documents))


def printed_commands(page):
    return [html.unescape(x) for x in re.findall(r"<code[^>]*>(nermend .*?)</code>", page)]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def follow(cli, *arguments, output="page.html"):
    """Report, run every command on the page, and check what each promised. Returns them by name."""
    report = cli("report", "-o", output, "--json", *arguments).json
    promised = {each["command"]: each["stake"] for each in report["findings"] if each["command"]}
    commands = printed_commands(Path(output).read_text("utf-8"))
    assert promised.keys() <= set(commands)
    found = {}
    for command in (each for each in commands if "--encoder" not in each):  # that takes minutes
        _, *words = shlex.split(command)
        before = contents(".")
        result = cli(*words, "--json").json
        assert before.items() <= contents(".").items()
        found[words[0]] = words
        if words[0] == "repair":
            assert result["gain"] == promised[command]
            assert result["interval"] == report["repair"]["interval"]
            assert "--sample" in words or result["before"]["gold"] == report["overall"]["gold"]
        elif words[0] == "audit":
            assert result["names"] == report["overall"]["gold"]
        else:
            assert gold_counts(result) == gold_counts(report)
            gain = result["overall"]["f1"] - report["overall"]["f1"]
            assert gain == pytest.approx(promised.get(command, 0), abs=1e-12)
    return found


def gold_counts(result):
    return {label: counts["gold"] for label, counts in result["by_type"].items() if counts["gold"]}


@pytest.fixture(scope="module")
def text():
    """A short text, and a tagger that mostly takes firms for people, which repair can mend."""
    rng = random.Random(0)

    def line(slips):
        person, firm, town = (f"{stem}{rng.randrange(9)}" for stem in ("Adam", "Acme", "Oslo"))
        kind = "PER" if rng.random() < slips else "ORG"
        rest = rng.choice([f"hired [PER {person}]", f"left [LOC {town}]"])
        return f"Then [ORG {firm} Ltd] {rest}", f"Then [{kind} {firm} Ltd] {rest}"

    def part(documents, slips):
        rows = [[line(slips) for _ in range(3)] for _ in range(documents)]
        return ([document(*(pair[side] for pair in row)) for row in rows] for side in (0, 1))

    (gold, predicted), (train, mistaken) = part(16, 0.7), part(8, 0.8)
    gold[5] = Document((gold[5].sentences[0].untagged(), *gold[5].sentences[1:]))  # a suspect
    return SimpleNamespace(gold=gold, predicted=predicted, train=train, hmm=train_hmm(mistaken))


@pytest.fixture
def files(text, cli, tmp_path):
    sides = {"gold": text.gold, "pred": text.predicted, "train": text.train}
    for name, side in {**sides, "other": renamed(text.predicted, THEIRS)}.items():
        write(tmp_path / name, side)


def test_commands_for_matching_types(files, cli, tmp_path):
    (tmp_path / "repairer").mkdir()
    write(tmp_path / "suspects.csv", "mine")
    found = follow(cli, "gold", "pred", "--train", "train")
    assert found == {
        "repair": ["repair", "fit", "gold", "pred", "--train", "train", "-o", "repairer-2"],
        "audit": ["audit", "gold", "pred", "--train", "train", "-o", "suspects-2.csv"],
    }


def test_commands_for_different_types_and_awkward_paths(text, cli, tmp_path):
    gold, predicted, train = "-it's  gold", 'the "tagger" $HOME', "a folder;"
    (tmp_path / train).mkdir()
    sides = {gold: text.gold, predicted: renamed(text.predicted, THEIRS), f"{train}/1": text.train}
    for name, side in sides.items():
        (tmp_path / name).write_text(as_columns(side), "utf-16")
    options = "--encoding", "utf-16", "--lang", "other", "--seed", "3", "--scheme", "bio"
    options += "--align", "position", "--token-column", "1", "--pred-encoding", "utf-16"
    found = follow(cli, *options, "--train", train, "--", gold, predicted, output="-o ut/p.html")
    assert found.keys() == {"report", "repair", "audit"}
    for words in found.values():
        assert {*options, f"./{gold}", predicted, train} <= set(words)
    assert "PERSON=ORG,it's=LOC" in found["report"]  # most of its people are firms
    assert found["report"][-1] == "./-o ut/p-mapped.html"


def test_commands_for_one_file_that_is_read_strictly(text, cli, tmp_path):
    sides = (as_columns(side).splitlines() for side in (text.gold, text.predicted))
    rows = (a and "\t".join([b.split()[-1], *a.split()]) for a, b in zip(*sides, strict=True))
    text = "\n".join(row for row in rows if "DOCSTART" not in row)
    write(tmp_path / "both", text.replace("\tB-PER", "\tI-PER", 3) + "\n")
    options = "--separator", "tab", "--token-column", "2", "--tag-column", "3", "--pred-column", "1"
    options += "--strict", "--map", "ORG=LOC"
    assert {*options} <= set(follow(cli, "both", *options)["repair"])


def test_commands_for_several_predictions_that_cut_the_text_differently(text, files, cli, tmp_path):
    def cut(sentence):
        first, *rest = sentence.tokens
        if "left" in rest:
            return sentence
        return Sentence((first[:2], first[2:], *rest), (Span(0, 1, "PER"),))

    write(tmp_path / "cut", regroup(map(cut, sentences_of(text.predicted)), text.predicted))
    found = follow(cli, "gold", "other", "cut")
    assert found["repair"][2:4] == ["gold", "other"]
    assert found["report"][1:4] == ["gold", "other", "cut"]


@pytest.mark.parametrize("options", [(), ("--nbest", "2", "--map", "PER=P")])
def test_repair_of_a_tagger_is_measured_with_its_probes(options, text, files, cli, tmp_path):
    save_system(text.hmm, tmp_path / "my hmm")
    found = follow(cli, "gold", "--tagger", "my hmm", "--limit", "20", *options)
    assert found["repair"][2:5] == ["gold", "--tagger", "my hmm"]


@pytest.mark.parametrize("source", [("pred",), ("--tagger", "hmm", "--limit", "20")])
def test_commands_for_a_sampled_text(source, text, files, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_NAMES", 78)
    monkeypatch.setattr("nermend.report.browser.BUDGET", 2000)
    save_system(text.hmm, tmp_path / "hmm")
    found = follow(cli, "gold", *source, "--train", "train")
    assert "--sample" in found["repair"]
    assert ("analyze" in found) == (source == ("pred",))


def test_no_output_is_put_in_a_folder_that_the_command_reads(text, cli, tmp_path, monkeypatch):
    (tmp_path / "gold").mkdir()
    write(tmp_path / "gold" / "1.conll", text.gold)
    write(tmp_path / "pred", text.predicted)
    monkeypatch.chdir(tmp_path / "gold")
    assert follow(cli, ".", "../pred", output="../repairer")["repair"][-1] == "../repairer-2"


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdin")
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_piped_input_gets_advice_and_no_command(name, files, tmp_path):
    with (tmp_path / "other").open() as stream:
        words = sys.executable, "-m", "nermend", "report", "gold", name, "-o", "page.html"
        run = subprocess.run(words, stdin=stream, capture_output=True, text=True, check=True)
    said = run.stdout
    assert "No command is given" in " ".join(said.split())
    assert "--map" in said
    assert "nermend " not in said
    assert printed_commands((tmp_path / "page.html").read_text("utf-8")) == []


def test_a_tagger_that_repair_cannot_be_given_gets_no_command(text, files, cli):
    assert cli("repair", "fit", "pred", "--system", "lookup", "-o", "both").status == 0
    for tagger in (text.hmm, "both"):
        report = write_report("gold", tagger=tagger, output="page.html", limit=20)
        assert [each.command for each in report.findings if each.kind == "repair"] == [""]


def test_the_demo_prints_a_command_that_gives_its_gain(demo, cli):
    (finding,) = (each for each in demo.findings if each.command)
    assert cli(*shlex.split(finding.command)[1:], "--json").json["gain"] == finding.stake


def suggested(*groups, **options):
    """Each group is a count, a gold line and its tagging."""
    lines = [pair for count, *pair in groups for _ in range(count)]
    return suggest_map((document(*pair).sentences for pair in lines), **options)


def test_a_map_follows_overlap_and_not_spelling():
    assert suggested(
        (6, "[LOC Oslo] [PER Ada]", "[PERSON Oslo] [X Ada]"),
        (2, "[PER Ada] left", "[PERSON Ada] left"),
        (4, "the [ORG Acme]", "[FIRM the Acme]"),
        (1, "[MISC 2008 Games]", "[DATE 2008] Games"),
        (5, "in 2008", "in [DATE 2008]"),
    ) == {"PERSON": "LOC", "X": "PER", "FIRM": "ORG", "DATE": None}


def test_a_map_leaves_a_gold_type_that_the_tagger_lacks_or_confuses():
    assert suggested((9, "[MISC a] [PER b] [ORG c]", "a [ORG b] [ORG c]")) == {}


def test_a_map_suits_the_training_text():
    lines = 5, "[PER a] [LOC b] c", "[PERSON a] [LOC b] [MISC c]"
    assert suggested(lines, train_types={"PER", "LOC", "MISC"}) == {"PERSON": "PER"}
    theirs = {"PERSON", "LOC", "MISC"}
    assert suggested(lines, train_types=theirs) == {"PERSON": "PER", "MISC": None}


def test_a_map_has_only_rules_that_the_option_can_say():
    assert suggested((5, "[PER a] [LOC b]", "[PERSON a] b")) == {"PERSON": "PER"}
    gold, predicted = (Sentence(("a",), (Span(0, 1, label),)) for label in ("PER", "a=b"))
    assert suggest_map([(gold, predicted)]) == {}


@pytest.mark.parametrize("seed", range(20))
def test_no_map_has_a_rule_for_a_gold_type(seed):
    rng = random.Random(seed)
    gold, predicted = random_pair(rng, rng.randint(1, 6))
    predicted = renamed(predicted, {rng.choice(["PER", "LOC"]): rng.choice(["X", "PER", "LOC"])})
    rules = suggest_map(zip(sentences_of(gold), sentences_of(predicted), strict=True))
    by_type = score(gold, predicted).by_type
    assert rules.keys() == {label for label, counts in by_type.items() if not counts.gold}
    assert all(by_type[new].gold for new in rules.values() if new)


def test_maps_compose_without_chaining():
    first = {"A": "B", "B": "C", "D": "O", "E": None}
    both = {"A": "G", "B": "C", "D": "O", "E": None, "F": None}
    assert compose_maps(first, {"B": "G", "F": None}) == both


def advised_map(run):
    (value,) = {shlex.split(x)[0] for x in re.findall(r"--map ('.*?'|\S+)", run.err)}
    return value


TAGGER = """
def tag(sentences):
    tags = {"Ada": "B-HUMAN", "Oslo": "B-LOC", "Danish": "B-MISC"}
    return [[tags.get(token, "O") for token in tokens] for tokens in sentences]
"""


@pytest.mark.parametrize(
    "command",
    [
        "analyze gold pred",
        "compare gold gold pred",
        "drop gold pred gold pred",
        "explain py:advised.py:tag gold",
        "report gold pred -o out",
        "report gold --tagger py:advised.py:tag -o out",
    ],
)
def test_every_command_builds_on_the_given_map_and_spares_the_training_text(command, cli, tmp_path):
    write(tmp_path / "gold", [document(*["[PER Ada] saw Danish [LOC Oslo]"] * 6)])
    write(tmp_path / "pred", [document(*["[HUMAN Ada] saw [MISC Danish] [LOC Oslo]"] * 6)])
    write(tmp_path / "train", [document("[PER Bo] saw [MISC Dutch] [LOC Rome]")])
    write(tmp_path / "advised.py", TAGGER)
    run = cli(*command.split(), "--train", "train", "--map", "HUMAN=WHO,LOC=PLACE")
    assert (run.status, advised_map(run)) == (0, "HUMAN=PER,LOC=PLACE,WHO=PER")


def test_drop_spares_a_type_that_only_the_other_gold_has(cli, tmp_path):
    write(tmp_path / "one", "Ada B-PER B-PER\nBo B-PER B-X\nDanish O B-MISC\n")
    write(tmp_path / "two", "Ada B-PER B-PER\nDanish B-MISC B-MISC\n")
    assert advised_map(cli("drop", "one", "two")) == "X=PER"


def test_the_refusal_s_map_comes_from_overlap(cli, tmp_path):
    write(tmp_path / "both", "Ada B-A B-Z\nOslo B-B B-Y\nMay O B-X\n\n" * 3)
    run = cli("score", "both")
    assert (run.status, advised_map(run)) == (2, "X=O,Y=B,Z=A")
    assert cli("score", "both", "--map", advised_map(run), "--json").json["overall"]["f1"] == 1
    write(tmp_path / "apart", "Ada B-A O\nMay O B-X\n\n" * 5)
    assert "--map" not in cli("score", "apart").err


def test_the_map_for_spacy_keeps_wikigold_s_entities(data, cli):
    pytest.importorskip("en_core_web_sm")
    gold = data / "tasks" / "bert-wikigold" / "50-gold.conll"
    found = follow(cli, gold, "--tagger", "spacy:en_core_web_sm", "--limit", "10")
    rules = found["report"][found["report"].index("--map") + 1].split(",")
    assert {"PERSON=PER", "GPE=LOC", "NORP=MISC", "DATE=O"} <= set(rules)


@pytest.mark.parametrize(("right", "end", "bound"), [((10, 12), 1, 1), ((2, 0), 0, 0)])
def test_an_interval_ends_at_the_f1_that_is_possible(right, end, bound):
    good, bad = document("[PER Ada] left"), document("[LOC Ada] left")
    gold, (before, after) = [good] * 12, ([good] * n + [bad] * (12 - n) for n in right)
    before[0], before[-1] = bad, good
    gain = paired_gain(gold, before, after, seed=0)
    (difference,) = compare(gold, {"a": before, "b": after}).differences
    for interval in ((gain.low, gain.high), difference.interval):
        assert right[0] / 12 + interval[end] == pytest.approx(bound)


@pytest.mark.parametrize("seed", range(20))
def test_no_interval_allows_an_impossible_f1(seed):
    rng = random.Random(seed)
    lines = "[PER Ada] left", "Ada left", "[PER Ada] [PER left]"
    weights = [[rng.random() ** 4 for _ in lines] for _ in range(3)]
    gold = [document(lines[0])] * 10
    sides = {str(w): list(map(document, rng.choices(lines, w, k=10))) for w in weights}
    result = compare(gold, sides)
    for each in result.differences:
        f1, (low, high) = result.scores[each.first].overall.f1, each.interval
        assert 0 <= f1 + low <= f1 + high <= 1
        assert each.significant == (not low <= 0 <= high)


@pytest.mark.parametrize(
    "command",
    [
        "report gold pred gold2 -o page.html",
        "compare gold gold2 pred --fail-on-regression",
        "repair fit gold pred -o out",
        "analyze gold pred",
        "audit gold pred",
    ],
)
def test_runs_are_not_called_documents(command, text, cli, tmp_path):
    for name, side in {"gold": text.gold, "gold2": text.gold, "pred": text.predicted}.items():
        write(tmp_path / name, unmarked(side))
    run = cli(*command.split())
    said = re.sub(r"No markers divide.*", "", run.out + run.err)
    assert re.search("runs? of sentences|nearby|further off", said)
    assert "document" not in said


def test_the_page_has_no_other_name_for_runs(text, news, tmp_path, visit):
    sides = {"gold": text.gold, "pred": text.predicted}
    paths = [write(tmp_path / name, unmarked(side)) for name, side in sides.items()]
    report = write_report(*paths, output=tmp_path / "page.html")
    changes = (
        *report.fit.changes,
        *news.fit.repairer.apply(cut_into_runs([*sentences_of(news.new)])).changes,
    )
    evidence = " ".join(fact for change in changes for fact in change.evidence)
    assert re.search("nearby|further off", evidence)
    assert "document" not in evidence
    page = visit(report.page)
    page.get_by_text("Open context").first.click()
    page.get_by_text("A run of 32 sentences").wait_for()
    shown = page.locator("main").text_content().replace(str(tmp_path), "")
    assert "document" not in shown


def test_only_runs_that_we_cut_count_as_runs(tmp_path):
    line = "[PER Ada] left"
    marked = read(write(tmp_path / "marked", [document(*[line] * 32)] * 12))
    runs = read(write(tmp_path / "runs", unmarked(marked)))
    long = read(write(tmp_path / "long", [document(line), document(*[line] * 4200)]))
    units = [compare(each, {"a": each, "b": each}).unit for each in (marked, runs, long)]
    assert units == ["document", "run of sentences", "run of sentences"]
    assert [each.is_run for each in long] == [False] + [True] * 132
    assert Document(runs[0].sentences) == runs[0]


def test_a_timid_tagger_gets_a_step_that_needs_no_access_to_it(cli, tmp_path):
    write(tmp_path / "both", "".join(f"a B-X B-X\nb{n} B-X O\n\n" for n in range(9)))
    (finding,) = cli("report", "both", "-o", "page.html", "--json").json["findings"]
    assert finding["step"] == (
        "Its precision is 100% and its recall 50%, so it leaves out more than it gets wrong. "
        "List names like these, for a prompt or for repair’s --gazetteer."
    )
