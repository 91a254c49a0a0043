"""The manual's examples run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return "".join(re.findall(f"(?s)```{language}\n(.*?)```", (DOCS / page).read_text("utf-8")))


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
    runs = [cli(*shlex.split(line)[1:]) for line in blocks(page, "sh").splitlines()]
    assert {run.status for run in runs} == {0}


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
    assert [change.kind for change in names["result"].changes] == ["retyped"]
