"""The manual's examples run as they are written."""

import json
import re
import shlex
import shutil
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return "".join(re.findall(f"(?s)```{language}\n(.*?)```", (DOCS / page).read_text("utf-8")))


def lacks_library(message):
    needed = re.search(r"needs (\w+).*, which this Python does not have", message)
    return bool(needed) and find_spec(needed[1]) is None


@pytest.fixture(autouse=True)
def demo_files(demo, tmp_path, monkeypatch):
    shutil.copytree(demo.page.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        "analysis.md",
        "formats.md",
        "repair.md",
        "report.md",
        "scale.md",
        "taggers.md",
        "systems.md",
        "explain.md",
        "audit.md",
        "compare.md",
        "study.md",
    ],
)
def test_commands(page, cli):
    """Without an extra, the commands that ask for it are left out, and those that read theirs."""
    left_out, unwritten = [], set()
    for line in blocks(page, "sh").splitlines():
        arguments = shlex.split(line)[1:]
        outputs = {name for option, name in pairwise(arguments) if option == "-o"}
        run = cli(*arguments) if unwritten.isdisjoint(set(arguments) - outputs) else None
        if run is None or lacks_library(run.err):
            left_out.append(line)
            unwritten |= outputs
        else:
            assert run.status == 0, f"{line}\n{run.err}"
            unwritten -= outputs
    if left_out:
        pytest.skip(f"the rest passed, but these need an extra: {'; '.join(left_out)}")


def test_the_first_example_of_the_readme(cli):
    """From a stock model's raw output to repaired entities of the gold's types, with no extras."""
    example = re.search(r"(?s)```sh\n(.*?)```", (DOCS.parent / "README.md").read_text("utf-8"))[1]
    commands = [shlex.split(line, comments=True) for line in example.splitlines()]
    runs = [cli(*words[1:]) for words in commands if words[:1] == ["nermend"]]
    assert [run.status for run in runs] == [0] * len(runs)

    def entities(path):
        rows = map(json.loads, Path(path).read_text("utf-8").splitlines())
        return {(r["text"], e["start"], e["end"], e["label"]) for r in rows for e in r["entities"]}

    gold, given = (entities(f"nermend-demo/demo-{n}.jsonl") for n in ("new-labels", "new"))
    repaired = entities("repaired.jsonl")
    assert {e[3] for e in given}.isdisjoint(e[3] for e in gold)
    assert {e[3] for e in repaired} <= {e[3] for e in gold} | {e[3] for e in given}
    assert 2 * len(gold & repaired) / (len(gold) + len(repaired)) > 0.8
    exec(blocks("../README.md", "python"), names := {})
    assert [(e.text, e.label) for e in names["entities"]] == [
        ("Mira Oduya", "person"),
        ("Skarne", "place"),
    ]


def test_extractors():
    names = {}
    exec(blocks("extractors.md", "python"), names)
    assert [relation[1:] for relation in names["relations"]] == [(0, 1)]
    assert [link.kind for link in names["links"]] == ["apposition"]


def test_explain(capsys):
    exec(blocks("explain.md", "python"), {})
    assert capsys.readouterr().out.startswith("This tagger only looks names up.")


def test_python():
    names = {}
    exec(blocks("python.md", "python"), names)
    assert [(e.text, e.label) for e in names["entities"]] == [("Skarne", "place")]
    assert [change.kind for change in names["result"].changes] == ["retyped"]
