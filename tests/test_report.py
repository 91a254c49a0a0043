import random

import pytest

from helpers import document, random_pair, write
from nermend.core import sentences_of
from nermend.core.display import percent
from nermend.report import views, write_report
from nermend.report.sentences import Stack, lay_out

HOSTILE = "</script><img/src=x/onerror=alert(1)>"


def test_the_demo_page_holds_the_figures_of_its_files(demo, cli):
    gold, predicted = (demo.page.with_name(f"demo-{n}.conll") for n in ("gold", "predicted"))
    f1 = cli("score", gold, predicted, "--json").json["overall"]["f1"]
    html = demo.page.read_text("utf-8")
    assert 0.5 < f1 < demo.fit.gain.after.f1
    assert percent(f1) in html
    assert demo.fit.verdict in html
    assert str(demo.page.parent) not in html


def test_figures_lead_to_their_sentences(demo, visit):
    page = visit(demo.page)
    sentences = list(sentences_of(demo.pair.gold))
    page.get_by_role("link", name="Spurious").click()
    lines = {sentences[example.index].line for example in demo.analysis.examples("spurious")}
    page.wait_for_selector(f"#status:has-text('Showing {len(lines)} ')")
    shown = page.locator("li:visible .line").all_inner_texts()
    assert shown == [f"line {line}" for line in sorted(lines)]
    assert page.locator("li:visible .stack").first.inner_text().count("\n") >= 3

    page.select_option("#view", index=0)
    page.get_by_role("button", name="Show more").click()
    assert page.locator("li:visible .line").count() > 50


def test_users_text_stays_text(visit, tmp_path):
    gold = write(tmp_path / "<b>gold", f"{HOSTILE}\tB-{HOSTILE}\n\x1b{{{{7*7}}}}\tO\n")
    predicted = write(tmp_path / "<i>pred", "O\nB-<b>\n")
    page = visit(write_report(gold, predicted, output=tmp_path / "page.html").page)
    assert page.locator("img, h1 i, .sentence b").count() == 0
    assert "<i>pred" in page.title()
    assert HOSTILE in page.locator("mark").first.inner_text()
    assert "\\x1b{{7*7}}" in page.locator(".sentence").inner_text()


def test_a_page_that_holds_a_sample_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "_MOST_PER_VIEW", 5)
    sides = ([document(*[line] * 8)] for line in ("[PER Ada] left", "Ada left"))
    files = [write(tmp_path / str(number), side) for number, side in enumerate(sides)]
    page = visit(write_report(*files, output=tmp_path / "page.html").page)
    assert "5 of 8 sentences. This page holds only the first 5" in page.inner_text("#status")


@pytest.mark.parametrize(
    "text",
    ["a O O\n", "a B-X B-X\n", "a O B-X\n", "".join(f"a B-T{i} B-T{i // 2}\n" for i in range(20))],
)
def test_reports_on_tiny_and_odd_files(text, cli, tmp_path):
    write(tmp_path / "both", text)
    assert cli("report", "both", "-o", "page.html", "--json").json["repair"]["helps"] is False
    assert "changes nothing" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("seed", range(10))
def test_each_row_of_a_layout_reads_as_its_tagging(seed):
    (gold,), (predicted,) = random_pair(random.Random(seed))
    for versions in zip(gold.sentences, predicted.sentences, strict=True):
        layout = list(lay_out(dict(zip("ab", versions, strict=True))))
        for row, sentence in enumerate(versions):
            rows = [x.rows[row].pieces if isinstance(x, Stack) else [x] for x in layout]
            pieces = [piece for part in rows for piece in part]
            assert "".join(piece.text for piece in pieces) == " ".join(sentence.tokens)
            assert [(piece.text, piece.label) for piece in pieces if piece.label] == [
                (" ".join(sentence.words(span)), span.label) for span in sentence.spans
            ]
