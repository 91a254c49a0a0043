"""The report's page, in Chromium. Each visit fails if it makes a request or logs an error."""

import csv
import json
from collections import Counter

import pytest

from helpers import document, write
from nermend.core.display import described, printable
from nermend.report import payload, write_report

HOSTILE = (
    "</script><img/src=x/onerror=alert(1)>",
    "=1+1",
    "\x1b[2J{{7*7}}",
    '@SUM(1),"a"&x=#<!--<script>',
    "__proto__",
    "😀\u202e",
)


def status(page, start):
    page.locator("#status", has_text=start).wait_for()
    assert page.inner_text("#status").startswith(start)


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_every_link(page):
    """Each count that is a link opens a view with that many examples. Returns their number."""
    pairs = page.evaluate(
        """() => [...document.querySelectorAll("a.tally, a.button")].map((link) => {
            history.replaceState(null, "", link.hash);
            dispatchEvent(new HashChangeEvent("hashchange"));
            const texts = [link.textContent, document.getElementById("status").textContent];
            return texts.map((text) => text.match(/[\\d,]+/)[0]);
        })"""
    )
    assert [said for said, _ in pairs] == [shown for _, shown in pairs]
    return len(pairs)


def page_of(tmp_path, *sides):
    files = [write(tmp_path / f"side{number}", side) for number, side in enumerate(sides)]
    return write_report(files[0], files[1:], output=tmp_path / "page.html").page


def test_findings_and_figures_lead_to_their_examples(demo, visit):
    page = visit(demo.page)
    first = demo.findings[0]
    page.locator(".findings a").first.click()
    status(page, f"{first.examples} examples")
    page.wait_for_function("() => document.activeElement.id === 'names-title'")
    assert 0 <= page.locator("#names-title").bounding_box()["y"] < 100
    assert check_every_link(page) > 50


def test_filters_search_and_export(demo, visit):
    page, analysis = visit(demo.page), demo.analysis
    page.get_by_label("Gold type").select_option("ORG")
    page.get_by_label("Tagged as").select_option("PER")
    page.locator("[name=class]").select_option("wrong_type")
    examples = analysis.examples("ORG:PER")
    status(page, f"{len(examples)} examples; the first 20")
    assert page.locator(".spot .line").all_inner_texts() == [
        f"line {e.line}" for e in examples[:20]
    ]
    assert f"LOC ({analysis.confusion['ORG', 'LOC']})" in page.inner_text("[name=tagged]")

    repaired = demo.mending.sentences
    for row, example in zip(exported(page), examples, strict=True):
        tokens, index = example.sentence.tokens, example.index
        after = [
            s for s in repaired[index].spans if s.start < example.end and example.start < s.end
        ]
        place = [int(row[key]) for key in ("sentence", "line", "start", "end")]
        assert place == [index, example.line, example.start, example.end]
        sides = example.gold, example.predicted, after
        assert [row["gold"], row["tagger"], row["repair"]] == [described(tokens, s) for s in sides]
    page.get_by_role("button", name="Show more").click()
    assert page.locator(".spot").count() == len(examples)

    texts = [(" ".join(e.sentence.words(e.gold[0])), " ".join(e.sentence.tokens)) for e in examples]
    page.get_by_role("searchbox").fill("AR")
    status(page, f"{sum('ar' in name.lower() for name, _ in texts)} examples")
    page.get_by_label("Search in").select_option("sentences")
    status(page, f"{sum('ar' in sentence.lower() for _, sentence in texts)} examples")


def test_the_address_keeps_the_view(demo, visit):
    page, missing = visit(demo.page), demo.analysis.examples("missing")
    strings = Counter(" ".join(e.sentence.words(e.gold[0])) for e in missing)
    page.locator("[name=class]").select_option("missing")
    page.go_back()
    status(page, f"{demo.spots.count({'class': 'errors'})} examples")
    page.go_forward()
    page.get_by_label("Group by string").check()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page.reload()
    status(page, grouped := f"{len(missing)} examples of {len(strings)} strings")
    ((commonest, count),) = strings.most_common(1)
    page.locator(".group a").first.click()
    status(page, f"{count} example")
    assert page.locator(".spot mark").all_inner_texts() == [commonest] * count
    page.go_back()
    status(page, grouped)
    page.get_by_role("link", name="Remove the filter Class: missing").click()
    status(page, f"{len(demo.spots.all)} examples")


def test_a_document_opens_and_closes_by_keyboard(demo, visit):
    page = visit(demo.page)
    opener = page.get_by_role("link", name="Open document").first
    page.get_by_role("button", name="Copy link").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("dialog[open]")
    lines = [str(sentence.line) for sentence in demo.pair.gold[0].sentences]
    assert page.locator("#sentences .line").all_inner_texts() == lines
    sources = page.locator("[aria-current] .versions").first.locator(".source")
    assert sources.all_inner_texts() == ["gold", "tagger", "repair"]
    assert page.locator("[aria-current]").get_by_role("img", name="wrong").count()
    address = page.url
    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash.includes('sentence')")
    assert opener.evaluate("(link) => link === document.activeElement")
    page.evaluate("(address) => { location = address; }", address)
    page.reload()
    assert page.locator("dialog[open] li").count() == len(lines)


def test_narrow_dark_and_print(demo, visit):
    page = visit(demo.page)
    page.set_viewport_size({"width": 360, "height": 700})
    overflowing = (
        "[...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth)"
    )
    assert page.evaluate(f"{overflowing}.length") == 0
    colours = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).color"))
    assert colours[0] == colours[2] != colours[1]
    assert page.locator("#controls").is_hidden()
    assert page.locator(".spot").first.is_visible()


def test_chinese_has_no_spaces_and_is_searched_without_them(visit, tmp_path):
    gold = document("𠮷 在 [LOC 北 京 市] 开 会", "[ORG Ｗ Ｔ Ｏ] 和 [ORG U N] 开 会")
    tagged = document("𠮷 在 [LOC 北 京] 市 开 会", "Ｗ Ｔ Ｏ 和 U N 开 会")
    page = visit(page_of(tmp_path, [gold], [tagged]))
    assert page.locator(".context[lang=zh]").first.inner_text() == "𠮷在北京市开会"
    for query, name in (("北京", "北京市"), ("wto", "ＷＴＯ"), ("un", "UN")):
        page.get_by_role("searchbox").fill(query)
        assert page.locator(".spot mark").all_inner_texts() == [name]


def test_a_comparison_shows_each_tagger(visit, tmp_path):
    lines = "[PER Ada] met [PER Bo] here", "[PER Ada] met Bo here", "Ada met [PER Bo] [PER here]"
    page = visit(page_of(tmp_path, *([document(line)] * 7 for line in (*lines, lines[0]))))
    assert page.inner_text(".findings h3").startswith("side3 leads side1 by 33.33 points")
    assert check_every_link(page) > 10
    page.evaluate("location.hash = '#names?tagger2=broke'")
    status(page, "7 examples")
    assert page.locator(".spot").first.locator(".sign").all_inner_texts() == ["", "✓", "✗", "✓"]
    row, *_ = exported(page)
    assert [row[f"side{number}"] for number in (1, 2, 3)] == ["[Ada]PER", "no name", "[Ada]PER"]


def test_nested_names_are_all_shown(visit, tmp_path):
    words, outer, inner = ["Bank", "of", "Oslo"], [0, 3, "ORG"], [2, 3, "LOC"]
    for name, spans in (("gold", [outer, inner]), ("pred", [outer])):
        entities = [dict(zip(("start", "end", "type"), s, strict=True)) for s in spans]
        write(tmp_path / f"{name}.jsonl", json.dumps({"tokens": words, "entities": entities}))
    files = tmp_path / "gold.jsonl", tmp_path / "pred.jsonl"
    page = visit(write_report(*files, output=tmp_path / "page.html").page)
    assert page.locator(".spot mark").all_inner_texts() == ["Oslo"]
    page.get_by_role("link", name="Open context").click()
    page.wait_for_selector("dialog[open]")
    assert page.locator("dialog .gold small").all_inner_texts() == ["ORG", "LOC"]


def test_users_text_stays_text(visit, cli, tmp_path):
    names = "<b>gold", "=1+1<img onerror=alert(1)>\x1b[2J", "<!--<script>"
    for shift, name in enumerate(names):
        labels = (HOSTILE[(at + shift) % len(HOSTILE)] for at in range(len(HOSTILE)))
        rows = (f"{word}\tB-{label}\n\n" for word, label in zip(HOSTILE, labels, strict=True))
        write(tmp_path / name, "".join(rows))
    run = cli("report", *names, "-o", "page.html")
    assert run.status == 0
    assert not {"\x1b", "\u202e"} & {*run.out, *run.err}
    assert printable(names[1]) in run.out

    page, shown = visit(tmp_path / "page.html"), list(map(printable, HOSTILE))
    assert printable(names[1]) in page.title()
    assert page.locator(".spot mark").all_inner_texts() == shown
    assert page.locator(".spot .gold small").all_inner_texts() == shown
    rows = exported(page)
    assert [row["text"].removeprefix("'") for row in rows] == shown
    assert f"'{printable(names[1])}" in rows[0]
    cells = [cell for row in rows for cell in (*row, *row.values())]
    assert all(cell == printable(cell) and not cell.startswith(tuple("=+-@")) for cell in cells)
    page.get_by_label("Group by string").check()
    assert page.locator(".group th").all_inner_texts() == shown
    assert check_every_link(page) > 10
    page.evaluate("location.hash = '#names?gold=<img/src=x>&constructor=1&q=<img>&sentence=0'")
    page.wait_for_selector("dialog[open]")
    assert shown[0] in page.inner_text("dialog")
    assert page.locator("img, h1 b, dialog b").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize(("budget", "is_sample"), [(400, True), (payload.BUDGET, False)])
def test_a_page_that_holds_a_sample_says_so(budget, is_sample, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "BUDGET", budget)
    page = visit(
        page_of(tmp_path, *([document(line)] * 8 for line in ("[PER Ada] ran", "Ada ran")))
    )
    held = page.locator(".spot").count()
    assert (0 < held < 8) == is_sample
    status(page, f"{held} examples{' in the sample' * is_sample}.")
    assert (f"a random {held} of the 8 documents" in page.inner_text("#names")) == is_sample
    assert page.inner_text(".findings a") == "See 8 examples"
