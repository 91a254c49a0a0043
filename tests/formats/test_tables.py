"""Scores as Markdown, CSV, LaTeX and HTML."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from helpers import columns, document, write
from nermend.analysis import analyze
from nermend.repair import load
from nermend.scoring import Counts, Score

AWKWARD = ["a|b", "<img src=x>", "*x* _y_ `z`", "[a](b)", "$1 & $2", "=1+1", "a\\", "x_y", "~~人~~"]
SCORE = Score(Counts(1200, 4, 1), dict.fromkeys(AWKWARD, Counts(2, 4, 1)))


def html_rows(html):
    root = ElementTree.fromstring(f"<all>{html}</all>")
    assert {each.tag for each in root.iter()} <= {
        "all",
        "div",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    return [[cell.text for cell in row] for row in root.iter("tr")]


@pytest.mark.parametrize(
    "html",
    [MarkdownIt().enable(["table", "strikethrough"]).render(SCORE.table()), SCORE._repr_html_()],
    ids=["markdown", "notebook"],
)
def test_types_stay_text(html):
    rows = html_rows(html)
    assert [row[0] for row in rows] == ["names", *AWKWARD, "overall"]
    assert rows[1][1:] == ["2", "4", "1", "25.00", "50.00", "33.33"]


def test_csv_has_plain_numbers_and_no_formulas():
    rows = {row.pop("type"): row for row in csv.DictReader(io.StringIO(SCORE.table("csv")))}
    assert "'=1+1" in rows
    assert {key: float(cell) for key, cell in rows["overall"].items()} == SCORE.overall.to_dict()


def test_latex():
    lines = SCORE.table("latex").splitlines()
    assert lines[:3] == [
        r"\begin{tabular}{lrrrrrr}",
        r"\hline",
        r"names & gold & predicted & correct & precision & recall & F1 \\",
    ]
    assert [re.split(r" & (?=\d &)", line)[0] for line in lines[4:12]] == [
        r"a\textbar{}b",
        r"\textless{}img src=x\textgreater{}",
        r"{*}x{*} \_y\_ `z`",
        r"{[}a](b)",
        r"\$1 \& \$2",
        "=1+1",
        r"a\textbackslash{}",
        r"x\_y",
    ]


def test_the_command(cli, tmp_path):
    gold = write(tmp_path / "gold", columns(["B-PER", "O", "B-LOC"]))
    run = cli("score", gold, gold, "--table", "markdown", "--untyped")
    assert run.out.splitlines()[::2] == [
        "| untyped names | gold | predicted | correct | precision | recall | F1 |",
        "| overall | 2 | 2 | 2 | 100.00 | 100.00 | 100.00 |",
    ]
    cli("score", gold, gold, "--table", "csv", "--json").assert_refused("--table", "--json")


def test_conllevals_layout_is_its_own(cli, data):
    sample = data / "system_outputs/conlleval_sample"
    run = cli("score", sample / "output.txt", "--table", "conlleval")
    assert run.out == (sample / "result.txt").read_text()


def test_an_analysis_in_a_notebook():
    analysis = analyze([document("[PER <script>] & $5")], [document("<script> & $5")])
    example = ["missing", "0", "«<script>» & $5", "[<script>]PER", "no name"]
    assert html_rows(analysis._repr_html_())[-1] == example
    assert "script" not in repr(analysis)


def test_a_fit_and_a_repair_in_a_notebook(news):
    assert html_rows(news.fit._repr_html_())[1][0] == "tagger"
    repaired = load(news.repairer).apply(news.new)
    first = repaired.changes[0].to_dict()
    assert html_rows(repaired._repr_html_())[1][1:3] == [first["context"], first["before"]]
    assert len(repr(news.fit) + repr(repaired)) < 1000  # a notebook stores these too
