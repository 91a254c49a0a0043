"""The manual's examples run as they are written, and what it points to exists.

Each page starts among the demo's files, and runs its ``sh`` and ``python`` blocks in order.
A Python block that starts with ``# NAME.py`` is also saved under that name.
"""

import json
import os
import re
import shlex
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
from markdown_it import MarkdownIt

from helpers import ROOT, document
from nermend import to_tags
from nermend.cli.app import app
from nermend.formats import read, registry
from nermend.repair import fit
from nermend.repair.evidence import SOURCES

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
CANNOT_RUN = re.compile(r"^pip install |^dask | --scheduler ")
OPTIONAL = "spacy", "presidio_analyzer", "en_core_web_sm"
"""A Python block that names one of these is skipped where it is not installed."""


def parse(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def blocks(path):
    return [(token.info, token.content) for token in parse(path) if token.type == "fence"]


def inlines(path, kind):
    return [each for token in parse(path) for each in token.children or () if each.type == kind]


def run_line(line, cli):
    match shlex.split(line, comments=True):
        case ["nermend", *arguments]:
            run = cli(*arguments)
            assert run.status == 0, f"{line}\n{run.err}"
        case ["cd", folder]:
            os.chdir(folder)
        case ["echo", text, ">", name]:
            Path(name).write_text(f"{text}\n", "utf-8")
        case _:
            pytest.fail(f"cannot run {line}")


def entities_in(path):
    rows = map(json.loads, Path(path).read_text("utf-8").splitlines())
    return {(r["text"], e["start"], e["end"], e["label"]) for r in rows for e in r["entities"]}


def check_readme(names):
    """From a stock model's raw output to repaired entities of the gold's types, with no extras."""
    gold, given = entities_in("demo-new-labels.jsonl"), entities_in("demo-new.jsonl")
    repaired = entities_in("repaired.jsonl")
    assert {e[3] for e in given}.isdisjoint(e[3] for e in gold)
    assert {e[3] for e in repaired} <= {e[3] for e in gold} | {e[3] for e in given}
    assert 2 * len(gold & repaired) / (len(gold) + len(repaired)) > 0.8
    found = [(e.text, e.label) for e in names["entities"]]
    assert found == [("Mira Oduya", "person"), ("Skarne", "place")]


def check_answers(names):
    assert entities_in("entities.jsonl") == {("Ada left Oslo.", 0, 3, "PER")}
    assert names["placement"].entities == ((0, 3, "PER", None),)
    assert names["placement"].unplaced == (("Paris", "LOC"),)


def check_papers(names):
    assert [relation[1:] for relation in names["relations"]] == [(0, 1)]
    assert [link.kind for link in names["links"]] == ["apposition"]


def check_python(names):
    assert [(e.text, e.label) for e in names["entities"]] == [("Skarne", "place")]
    assert [change.kind for change in names["result"].changes] == ["retyped"]
    assert names["explanation"].findings[0].startswith("This tagger only looks names up.")
    if "doc" in names:
        assert [(e.text, e.label_) for e in names["doc"].ents] == [("Skarne", "place")]


def check_architecture(names):
    """The format, the tagger and the source of evidence work once they are registered."""
    Path("a.slashes").write_text("Ada/PER left Oslo/LOC\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "nermend.formats.slashes", SimpleNamespace(**names))
        patch.setattr(registry, "ENTRIES", (*registry.ENTRIES, names["entry"]))
        assert to_tags(read("a.slashes")) == [["B-PER", "O", "B-LOC"]]
    assert [each.text for each in names["Capitals"]()("Ada left Oslo")] == ["Ada", "Oslo"]
    gold = [document(f"see [NAME A{'b' * n}] and A{n} .") for n in range(1, 21)]
    predicted = [document(f"see [NAME A{'b' * n}] and [NAME A{n}] .") for n in range(1, 21)]

    def confidence():
        new = [document("see [NAME Ac] and [NAME A77] .")]
        return fit(gold, predicted).repairer.apply(new).changes[0].confidence

    without = confidence()
    SOURCES.append(names["Digits"])
    try:
        assert confidence() > without
    finally:
        SOURCES.remove(names["Digits"])


CHECKS = {
    "architecture.md": check_architecture,
    "README.md": check_readme,
    "llm-answers.md": check_answers,
    "papers.md": check_papers,
    "python.md": check_python,
}


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, cli, request, tmp_path):
    examples = blocks(PAGES[page])
    assert {language for language, _ in examples} <= {"sh", "python", "json", "text"}
    if page != "README.md":  # which runs the demo itself
        shutil.copytree(request.getfixturevalue("demo").page.parent, tmp_path, dirs_exist_ok=True)
    names, lacking = {}, set()
    for language, code in examples:
        if language == "sh":
            for line in code.splitlines():
                if not CANNOT_RUN.search(line):
                    run_line(line, cli)
        elif language == "python":
            needed = [each for each in OPTIONAL if re.search(rf'(import |from |"){each}\b', code)]
            if absent := {each for each in needed if not find_spec(each)}:
                lacking |= absent
                continue
            if module := re.match(r"# (\w+)\.py\n", code):
                Path(f"{module[1]}.py").write_text(code, "utf-8")
                sys.modules.pop(module[1], None)  # another test's tagger may have had this name
                request.addfinalizer(lambda name=module[1]: sys.modules.pop(name, None))
            exec(code, names)
    if page in CHECKS:
        CHECKS[page](names)
    if lacking:
        pytest.skip(f"the rest passed, but some examples need {', '.join(sorted(lacking))}")


def anchors(path):
    tokens = parse(path)
    headings = (tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("path", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(path):
    links = [each.attrs["href"] for each in inlines(path, "link_open")]
    for link in links + [each.attrs["src"] for each in inlines(path, "image")]:
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert "://" in link or target.is_file(), link
        assert "://" in link or not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    links = {each.attrs["href"] for each in inlines(PAGES["README.md"], "link_open")}
    assert links >= {f"docs/{page}" for page in PAGES if page != "README.md"}


def test_options_in_the_prose_exist():
    def options(command):
        own = {name for parameter in command.params for name in parameter.opts}
        return own.union(*map(options, getattr(command, "commands", {}).values()))

    spans = [each.content for path in PAGES.values() for each in inlines(path, "code_inline")]
    ours = " ".join(each for each in spans if not each.startswith("python "))
    assert set(re.findall(r"--[a-z][a-z-]+", ours)) - options(typer.main.get_command(app)) == {
        "--help"
    }


def test_the_table_of_python_names():
    rows = re.findall(r"(?m)^\| `(nermend[\w.]+)` \| (.*)", PAGES["python.md"].read_text("utf-8"))
    assert rows
    for module, cell in rows:
        for name, arguments in re.findall(r"(?:^|; |`, )`(\w+)\((.*?)\)`", cell):
            if name != "outcomes":  # a method
                parameters = signature(getattr(import_module(module), name)).parameters
                assert set(re.findall(r"(\w+)=", arguments)) <= set(parameters), name


@pytest.mark.parametrize("page", ["architecture.md", "papers.md", "results.md"])
def test_source_files_that_are_named_exist(page):
    spans = " ".join(each.content for each in inlines(PAGES[page], "code_inline"))
    folders = ROOT, ROOT / "src/nermend", ROOT / "benchmarks"
    for name in re.findall(r"[\w/]+\.py\b", spans):
        assert any((folder / name).is_file() for folder in folders), name
