"""Reviewing suspects in Chromium, and giving the download to the command that the page prints."""

import json
import shlex

import pytest

from helpers import document, write
from nermend.formats.columns.writing import as_columns
from nermend.report import browser as payload

LINES = (  # the gold, the tagger, and what the review makes of it
    ("[PER Said] port is busy", "[LOC Said] port is busy", "[LOC Said] port is busy"),
    ("to [ORG Said] we sail", "to [LOC Said] we sail", "to [LOC Said] we sail"),
    ("[PER Ada] ran home", "Ada ran home", "[PER Ada] ran home"),
    ("in [PER Acme] we trust", "in [LOC Acme] we trust", "in [ORG Acme] we trust"),
    ("the Bank of [LOC Oslo] fell", "the [ORG Bank] of Oslo fell", "the [ORG Bank of Oslo] fell"),
    ("so [PER Bo Li] met us", "so [PER Bo] Li met us", "so [PER Bo] [LOC Li] met us"),
    ("a [LOC Monday] came", "a [ORG Monday] came", "a Monday came"),
)


@pytest.fixture
def report(cli, visit, tmp_path):
    def opened(*arguments):
        run = cli("report", *arguments, "-o", "page.html")
        assert run.status == 0, run.err
        return visit(tmp_path / "page.html")

    for name, side in (("gold.conll", 0), ("pred.conll", 1)):
        write(tmp_path / name, [document(row[side]) for row in LINES])
    return opened


def review(page, text):
    """Open the first suspect that has this text."""
    if page.locator("dialog[open]").count():
        page.click("#close")
    row = page.locator(".suspect", has=page.locator("mark").get_by_text(text, exact=True))
    row.first.get_by_role("link").click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def corrected(page, cli, tmp_path):
    """The text of the file that the page's command writes."""
    press(page, "Escape")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download decisions").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    _, *words = shlex.split(page.inner_text("#correct"))
    run = cli(*words)
    assert run.status == 0, run.err
    return (tmp_path / words[-1]).read_text("utf-8")


def test_a_review_survives_a_reload_and_corrects_the_gold(report, cli, tmp_path):
    page = report("gold.conll", "pred.conll")
    review(page, "Said")
    page.select_option("#type", "LOC")
    page.get_by_label("Decide every repeat: 1 more suspect").check()
    page.get_by_role("button", name="Accept: 2 changes").click()
    review(page, "Ada")
    press(page, "a", "u", "r")
    review(page, "Acme")
    page.select_option("#type", "ORG")
    page.click("#accept")
    review(page, "Bank")
    for word in ("Bank", "Oslo"):
        page.locator("#tokens").get_by_text(word).click()
    assert page.inner_text("#warning") == "This also replaces the gold’s OsloLOC"
    page.click("#accept")
    review(page, "Oslo")
    assert "overlaps your decision" in page.inner_text("#warning")
    press(page, "a", "r")
    review(page, "Bo Li")
    press(page, "ArrowRight", "Shift+ArrowLeft", "Shift+ArrowRight", "ArrowLeft", "n", "t", "a")
    review(page, "Monday")
    press(page, "x", "a")

    page.reload()
    assert page.inner_text("#progress") == "8 suspects: 6 accepted, 1 rejected, 1 undecided."
    assert corrected(page, cli, tmp_path) == as_columns([document(row[2]) for row in LINES])
    for area in ("localStorage", "sessionStorage"):  # either is enough
        page.evaluate(f"{area}.clear()")
        page.reload()
        assert "6 accepted" in page.inner_text("#progress")
    review(page, "Said")
    press(page, "e", "c")
    page.reload()
    assert "4 accepted" in page.inner_text("#progress")

    page = report("gold-corrected.conll", "pred.conll")
    assert "0 accepted, 0 rejected" in page.inner_text("#progress")


def test_a_narrow_review_needs_no_storage_and_no_room_in_the_sample(
    report, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(payload, "BUDGET", 150)
    page = report("gold.conll", "pred.conll")
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.set_viewport_size({"width": 360, "height": 640})
    page.reload()
    assert page.locator("#sample").count()
    assert "Download them" in page.locator("#audit .unsaved").inner_text()
    page.click("#start")
    for _ in range(8):
        for part in ("#reasons li", "#accept", "[aria-current] .doubted"):
            box = page.locator(part).first.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= 360
            assert 0 <= box["y"] < 640
        press(page, "a")
    tagged = as_columns([document(row[1]) for row in LINES[2:]])  # “Said” may go either way
    assert corrected(page, cli, tmp_path).endswith(tagged)


def test_decisions_under_a_map_keep_the_file_s_own_types(report, cli, tmp_path):
    gold = "[CITY Port] Said ran", "[LAND Peru] won", "Oslo and [DAY Monday]"
    write(tmp_path / "gold", [document(*gold)])
    write(
        tmp_path / "pred",
        [document("[LOC Port Said] ran", "[LOC Peru] won", "[LOC Oslo] and Monday")],
    )
    page = report("gold", "pred", "--map", "CITY=LOC,LAND=LOC,DAY=O")
    review(page, "Port Said")
    press(page, "a")
    assert page.inner_text("#warning") == "The gold’s file has no type LOC. Choose CITY or LAND."
    page.select_option("#type", "CITY")
    page.click("#accept")
    wanted = "[CITY Port Said] ran", "[LAND Peru] won", "[CITY Oslo] and [DAY Monday]"
    assert corrected(page, cli, tmp_path) == as_columns([document(*wanted)])


def test_decisions_apply_where_predictions_cut_the_gold_anew(report, cli, tmp_path):
    records = [
        {"text": "Ada met Oslofjord folk.", "entities": [{"start": 0, "end": 3, "label": "PER"}]},
        {"text": "Bo left, too.", "entities": [{"start": 0, "end": 2, "label": "LOC"}]},
    ]
    write(tmp_path / "gold.jsonl", "".join(json.dumps(each) + "\n" for each in records))
    write(
        tmp_path / "a", [document("[PER Ada] met [LOC Oslo] fjord folk .", "[PER Bo] left , too .")]
    )
    write(tmp_path / "b", [document("[PER Ada] met Oslofjord [ORG folk . Bo] left , too .")])
    page = report("gold.jsonl", "a", "b")
    for text in ("Oslo", "Bo"):
        review(page, text)
        assert text in page.inner_text("[aria-current]")
        press(page, "a")
    found = [json.loads(line) for line in corrected(page, cli, tmp_path).splitlines()]
    assert [[(e["start"], e["end"], e["label"]) for e in each["entities"]] for each in found] == [
        [(0, 3, "PER"), (8, 12, "LOC")],
        [(0, 2, "PER")],
    ]


@pytest.mark.parametrize("options", [(), ("--tag-column", "3", "--pred-column", "2")])
def test_a_file_with_both_sides_has_its_gold_corrected(options, report, cli, tmp_path):
    write(tmp_path / "both", "Ada B-PER B-PER\nleft O O\nOslo B-PER B-LOC\n\nRome B-LOC B-LOC\n")
    page = report("both", *options)
    review(page, "Oslo")
    press(page, "a")
    tags = "B-PER B-PER" if options else "B-LOC B-LOC"
    assert corrected(page, cli, tmp_path).splitlines()[2] == f"Oslo {tags}"
