"""The report's results and its terminal summary. The page's own tests are in test_page.py."""

import re

import pytest

from helpers import document, write
from nermend.cli.report import show_report
from nermend.core import sampling, sentences_of
from nermend.core.display import percent
from nermend.core.sampling import sample_documents
from nermend.report import write_report


def test_the_demo_page_holds_the_figures_of_its_files(demo, cli):
    gold, predicted = (demo.page.with_name(f"demo-{n}.conll") for n in ("gold", "predicted"))
    f1 = cli("score", gold, predicted, "--json").json["overall"]["f1"]
    html = demo.page.read_text("utf-8")
    assert 0.5 < f1 < demo.fit.gain.after.f1
    assert percent(f1) in html
    assert demo.fit.verdict in html
    assert str(demo.page.parent) not in re.sub(r'<code class="command">.*?</code>', "", html)


def test_the_terminal_opens_with_the_page_s_findings(demo, capsys):
    show_report(demo)
    said, html = " ".join(capsys.readouterr().out.split()), demo.page.read_text("utf-8")
    assert {"repair", "unseen"} < {finding.kind for finding in demo.findings}
    for finding in demo.findings:
        for text in (finding.headline, finding.detail, finding.step):
            assert -1 < said.find(text) < said.index("F1 if mended")
            assert -1 < html.find(text) < html.index("<table")


def test_json_keeps_its_keys(demo):
    result = demo.to_dict()
    released = "overall by_type ill_formed errors gain_if_mended identification causes ceiling "
    released += "classification_accuracy confusion familiarity inconsistent repair page"
    assert {*released.split(), "findings", "slices", "calibration", "comparison"} <= result.keys()
    for key, counts in result["slices"]["familiarity"].items():
        assert counts.items() < result["familiarity"][key].items()


def test_several_predictions_give_what_compare_gives(cli, tmp_path):
    lines = "[PER Ada] left", "Ada left", "[PER Ada] [PER left]"
    for name, line in zip(("gold", "old", "new"), lines, strict=True):
        write(tmp_path / name, [document(line)] * 8 + [document("[PER Bo] ran")])
    result = cli("report", "gold", "old", "new", "-o", "page.html", "--json").json
    theirs = cli("compare", "gold", "old", "new", "--json", "--examples", 0).json
    assert result["comparison"]["differences"] == theirs["differences"]
    assert result["overall"] == theirs["taggers"][0]["overall"]
    assert result["findings"][0]["step"].startswith("Prefer new")
    assert "new leads old" in cli("report", "gold", "old", "new", "-o", "page.html").out
    cli("report", "gold", "old", "new", "-o", "new").assert_refused("overwrite")


def test_repair_of_a_long_text_is_measured_on_a_sample(news, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sampling, "MOST_NAMES", 430)
    sides = {"gold": news.gold, "pred": news.predicted, "train": news.train}
    gold, predicted, train = (write(tmp_path / name, side) for name, side in sides.items())
    report = write_report(gold, predicted, train=train, output=tmp_path / "page.html")
    assert report.fit.helps
    assert 400 < report.fit.gain.before.gold <= 430 < report.analysis.score.overall.gold
    tagged = list(sentences_of(report.pair.predicted))
    assert all(tagged[i].tokens == s.tokens for i, s in report.trial.sentences.items())
    changed = {i for i, s in report.trial.sentences.items() if s.spans != tagged[i].spans}
    assert changed == report.trial.changes.keys()
    show_report(report)
    note = f"a random {len(report.trial.documents)} of its 45 documents"
    assert note in capsys.readouterr().out
    assert note in report.page.read_text("utf-8")
    assert report.to_dict()["repair"]["sampled"]


def test_samples_keep_to_their_budget_and_nest():
    small, large = (
        sample_documents(100, lambda n, k=k: 2 if n == 7 else 1 / k, 3) for k in (16, 64)
    )
    assert (len(small), len(large)) == (16, 64)
    assert set(small) < set(large) - {7}
    assert sample_documents(5, lambda number: 0.125, 3) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a O O\n", "The gold has no names"),
        ("a B-X B-X\n", "makes no errors"),
        ("a O B-X\n", "The gold has no names"),
        ("a B-X O\n", "Names that it misses cost 100.0 points"),
        ("".join(f"a B-T{i} B-T{i // 2}\n" for i in range(20)), "8 rarer types"),
    ],
)
def test_reports_on_tiny_and_odd_files(text, words, cli, tmp_path):
    write(tmp_path / "both", text)
    assert cli("report", "both", "-o", "page.html", "--json").json["repair"]["helps"] is False
    html = (tmp_path / "page.html").read_text("utf-8")
    assert "The repairer has the built-in weights" in html or "No clear gain" in html
    assert words in html
