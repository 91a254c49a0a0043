"""The report's page, in Chromium. Each visit fails if it makes a request or logs an error."""

import csv
import json
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from helpers import document, random_sentence, write
from nermend.core import Document
from nermend.core.display import describe, printable
from nermend.report import browser as payload
from nermend.report import write_report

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


FOLLOW = """(starts) => {
    const count = (text) => Number(text.match(/(\\d[\\d,]*)\\D*$/)[1].replaceAll(",", ""));
    const found = [];
    const note = (place, said) => found.push([
        place,
        said,
        count(document.getElementById("status").textContent.split(" ")[0]),
        document.querySelectorAll(".spot").length,
    ]);
    const show = (hash) => {
        history.replaceState({}, "", hash);
        dispatchEvent(new HashChangeEvent("hashchange"));
    };
    for (const start of starts) {
        show(start);
        for (const menu of document.querySelectorAll("#controls select:not([name=in])")) {
            for (const { value, text } of [...menu.options].slice(1)) {
                menu.value = value;
                menu.dispatchEvent(new Event("input", { bubbles: true }));
                note(`${start}: ${menu.name}=${value}`, count(text));
                note(`once chosen, ${start}: ${menu.name}`, count(menu.selectedOptions[0].text));
                show(start);
            }
        }
    }
    for (const link of document.querySelectorAll("section:not(#names) a[href^='#names?']")) {
        link.click();
        const counter = link.matches(".tally, .button") ? link
            : link.closest("tr").querySelector(".tally");
        note(link.hash, count(counter.textContent));
    }
    return found;
}"""
BROKEN_WORDS = """() => {
    const found = [];
    for (const part of document.querySelectorAll("h1, h2, h3, th, dt, .source, .fields span")) {
        if (part.scrollWidth > part.clientWidth + 1 && part.clientWidth) found.push(part.innerText);
        const nodes = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
        for (let node; (node = nodes.nextNode()); ) {
            for (const word of node.data.matchAll(/[A-Za-z]+/g)) {
                const range = new Range();
                range.setStart(node, word.index);
                range.setEnd(node, word.index + word[0].length);
                if (range.getClientRects().length > 1) found.push(word[0]);
            }
        }
    }
    return found;
}"""


def check_every_count(page, *more_starts):
    """Each link and each choice in a menu lists as many examples as it said. Returns those."""
    rows = page.evaluate(FOLLOW, ["#names", *more_starts])
    assert [row for row in rows if row[1:] != [row[1], row[1], min(20, row[1])]] == []
    return {place: said for place, said, *_ in rows}


def numbers_in(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\b\d[\d,]*", text)]


def random_sides(words, count):
    """A gold and predictions with every kind of error, on strings that recur and overlap."""
    rng = random.Random(0)
    texts = [(words[0], *rng.choices(words, k=rng.randint(2, 8))) for _ in range(36)]
    gold = [replace(random_sentence(rng, len(text)), tokens=text) for text in texts]

    def slip(truth):
        other = replace(random_sentence(rng, len(truth.tokens)), tokens=truth.tokens)
        return rng.choice([truth, other])

    sides = [gold, *([slip(truth) for truth in gold] for _ in range(count))]
    return [[Document(tuple(side[at : at + 6])) for at in range(0, 36, 6)] for side in sides]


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


def test_every_count_in_an_english_report_is_its_list(demo, visit):
    page = visit(demo.page)
    counts = check_every_count(page)
    assert len(counts) > 150
    assert any("confidence=" in place for place in counts if place.startswith("#names?class=e"))
    (repair,) = (finding for finding in demo.findings if finding.kind == "repair")
    mended, made, *_ = numbers_in(repair.detail)
    assert (repair.examples, counts["#names: repair=worse"]) == (mended + made, made)
    assert made > 0


def test_every_count_in_a_chinese_report_is_its_list(visit, tmp_path):
    page = visit(page_of(tmp_path, *random_sides("中国银行TC19", 1)))
    assert len(check_every_count(page)) > 50
    page.evaluate("location.hash = '#names?class=errors'")
    assert not any(" " in row["context"] + row["text"] for row in exported(page))


def test_a_string_tagged_in_two_ways_opens_the_longer_name_that_holds_it(visit, tmp_path):
    gold = document("[LOC Oslo] won", "[ORG Oslo Bank] won", "[ORG Oslo Steel] won")
    other = document("[LOC Oslo] won"), document("Oslo won")
    tagged = document("[LOC Oslo] won", "Oslo Bank won", "Oslo Steel won")
    page = visit(page_of(tmp_path, [gold, other[0]], [tagged, other[1]]))
    page.locator("#errors").get_by_role("link", name="Oslo").click()
    assert page.locator(".spot mark").all_inner_texts() == ["Oslo Bank", "Oslo Steel"]


def test_every_count_in_a_comparison_is_its_list(visit, tmp_path):
    sides = random_sides(["Ada", "Oslo", "Bank", "of", "left"], 3)
    names = [f"transformer_finetuned_on_news_{n}.predictions" for n in ("gold", "a", "b", "c")]
    files = [write(tmp_path / name, side) for name, side in zip(names, sides, strict=True)]
    report = write_report(files[0], files[1:], output=tmp_path / "page.html")
    page = visit(report.page)
    counts = check_every_count(page, "#names?tagger2=fixed&gold=PER")
    for number, each in enumerate(report.comparison.against_baseline, 2):
        assert {o: counts[f"#names: tagger{number}={o}"] for o in each.outcomes} == each.outcomes
    for finding in report.findings[:2]:
        assert finding.examples == sum(numbers_in(finding.detail)[:4])

    page.evaluate("location.hash = '#names'")
    page.get_by_label("…b…", exact=False).select_option("broke")
    lost = counts["#names: tagger2=broke"]
    status(page, f"{lost} examples")
    headings = page.locator(".spot .about b:first-child").all_inner_texts()
    assert all(each.startswith("Broken by …b…") for each in headings)
    assert page.locator(".spot").first.locator(".source").all_inner_texts()[:4] == [
        *("gold", "…a…", "…b…", "…c…")
    ]
    assert [row[f"{names[2]} outcome"] for row in exported(page)] == ["broke"] * lost
    page.get_by_label("Group by string").check()
    assert page.locator("#list thead th").all_inner_texts()[2:6] == ["Gold", "…a…", "…b…", "…c…"]
    for row in page.locator(".group").all():
        _, gold, first, second, *_ = row.locator("td").all_inner_texts()
        assert gold == first != second
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(BROKEN_WORDS) == []


def test_back_and_forward_walk_one_step_at_a_time(demo, visit):
    page = visit(demo.page)
    state = """() => [
        location.hash,
        document.getElementById("status").textContent,
        document.querySelector("dialog[open] h3")?.textContent,
        ...[...document.querySelectorAll("#controls [name]")].map((c) => c.checked || c.value),
    ]"""
    search, steps = page.get_by_role("searchbox"), [page.evaluate(state)]

    def step(*actions):
        for action in actions:
            action()
        steps.append(page.evaluate(state))

    def close(how):
        how()
        page.wait_for_function("(hash) => location.hash === hash", arg=steps[-1][0])

    def walk(move, expected):
        for each in expected:
            move()
            page.wait_for_function("(hash) => location.hash === hash", arg=each[0])
            assert page.evaluate(state) == each

    opener = page.get_by_role("link", name="Open document").first
    step(page.locator("nav").get_by_text("Examples").click)
    step(lambda: page.locator("[name=class]").select_option("wrong_type"))
    for how in (page.locator("#close").click, lambda: page.keyboard.press("Escape")):
        opener.click()
        close(how)
    step(page.get_by_role("button", name="Show more").click)
    step(lambda: search.press_sequentially("ar"), lambda: search.press("Enter"))
    step(lambda: search.fill("el"))
    step(page.locator("nav").get_by_text("Doubtful gold").click)
    assert steps[-1][1:] == steps[-2][1:]
    page.reload()
    assert page.evaluate(state) == steps[-1]
    page.click("#start")
    page.keyboard.press("j")
    close(page.locator("#close").click)
    step(page.locator(".findings a").first.click)
    step(opener.click)
    assert len({tuple(each) for each in steps}) == len(steps)
    walk(page.go_back, steps[-2::-1])
    walk(page.go_forward, steps[1:])


def test_a_file_s_own_text_is_shown(visit, cli, tmp_path):
    text = "Dr. Ada (of U.S.-based Acme) left, didn't she?"
    for name, label in (("gold", "ORG"), ("pred", "PER")):
        entities = [
            {"start": 12, "end": 27, "label": label},
            {"start": 4, "end": 7, "label": "PER"},
        ]
        write(tmp_path / f"{name}.jsonl", json.dumps({"text": text, "entities": entities}))
    assert "(of «U.S.-based Acme») left," in cli("analyze", "gold.jsonl", "pred.jsonl").out
    assert cli("report", "gold.jsonl", "pred.jsonl", "-o", "page.html").status == 0
    page = visit(tmp_path / "page.html")
    assert page.locator(".context").all_inner_texts() == [text]
    assert page.locator(".quote").all_inner_texts() == [text]
    page.get_by_role("link", name="Open context").click()
    assert page.inner_text("#document-title") == "A run of 1 sentence"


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

    repaired = demo.trial.sentences
    for row, example in zip(exported(page), examples, strict=True):
        tokens, index = example.sentence.tokens, example.index
        after = [
            s for s in repaired[index].spans if s.start < example.end and example.start < s.end
        ]
        place = [int(row[key]) for key in ("sentence", "line", "start", "end")]
        assert place == [index, example.line, example.start, example.end]
        sides = example.gold, example.predicted, after
        assert [row["gold"], row["tagger"], row["repair"]] == [describe(tokens, s) for s in sides]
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
    status(page, f"{demo.table.count({'class': 'errors'})} examples")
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
    status(page, f"{len(demo.table.rows)} examples")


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
    assert page.evaluate(BROKEN_WORDS) == []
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
    assert len(check_every_count(page)) > 10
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
    assert len(check_every_count(page)) > 10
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
