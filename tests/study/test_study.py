import csv
import json
import random
import re
import shutil
from itertools import pairwise, permutations

import msgspec
import pytest

from helpers import STORED, document, write
from nermend.core import Document, Sentence, Span
from nermend.scoring import Level
from nermend.study import Plan, design_study, judge_answers
from nermend.study.judging import measure_agreement
from nermend.study.records import Answer, AnswerSheet, Item, Page, Shown, StudyKey

SAMPLE = STORED / "study-1"
LABELS = "PER", "ORG", "LOC", "MISC", "O"

# Agarwal et al.'s Tables 4, 5 and 10: gold, votes, the people's label, the BiLSTM's and BERT's.
PAPER = """
ORG 02100 ORG  O    O
PER 21110 PER  O    O
LOC 10200 LOC  MISC O
ORG 02110 ORG  O    LOC
ORG 03000 ORG  O    ORG
PER 30000 PER  ORG  PER
LOC 10200 LOC  O    LOC
O   20100 PER  PER  O
O   10300 LOC  LOC  LOC
LOC 30110 PER  O    MISC
PER 12000 ORG  O    PER
O   10020 MISC LOC  LOC
LOC 02200 -    O    LOC
ORG 22100 -    LOC  LOC
O   00022 -    O    O
ORG 01002 O    ORG  ORG
LOC 12200 -    LOC  LOC
"""


def sheet(key, page, person, labels_of):
    """A careful person's answers. ``labels_of`` takes an item's place in the key."""
    own = key.pages[page - 1]
    ticks = ([own.expected] if at is None else labels_of(at) for at in own.questions)
    return AnswerSheet(key.study, page, person, tuple(Answer(frozenset(each)) for each in ticks))


def changed(old, question, *labels):
    answers = list(old.answers)
    answers[question] = Answer(frozenset(labels))
    return msgspec.structs.replace(old, answers=tuple(answers))


def key_of(golds, taggers, *pages):
    """Item n is the one-letter word at place n."""
    rows = enumerate(zip(golds, taggers, strict=True))
    items = tuple(Item("w", "w", at, at, at + 1, *labels) for at, labels in rows)
    pages = tuple(Page((*page, None, page[0]), "PER") for page in pages)
    return StudyKey("s", Shown.CONTEXT, Level.TOKEN, LABELS, "lstm", items, pages)


def test_the_papers_votes():
    golds, votes, people, lstm, bert = zip(*map(str.split, PAPER.strip().splitlines()), strict=True)
    key = key_of(golds, lstm, range(17))
    ticks = [[t for t, n in zip(LABELS, row, strict=True) for _ in range(int(n))] for row in votes]
    sheets = [sheet(key, 1, str(n), lambda at, n=n: ticks[at][n::3]) for n in range(3)]
    spans = [Span(at, at + 1, label) for at, label in enumerate(bert) if label != "O"]
    found = judge_answers(key, sheets, {"bert": [Document((Sentence(("w",) * 17, spans),))]})

    assert ["".join(str(each.votes[t]) for t in LABELS) for each in found.items] == list(votes)
    assert [each.majority or "-" for each in found.items] == list(people)
    assert [each.error_class for each in found.items] == [1] * 7 + [2] * 7 + [None] * 3
    assert found.outcomes(tagger_right=False) == {"correct": 7, "wrong": 5, "no_majority": 2}
    assert found.outcomes(tagger_right=True) == {"correct": 0, "wrong": 1, "no_majority": 2}
    assert found.versus("bert") == ((9, 17), (3, 7), (3, 7), (3, 9), (4, 8), (4, 13))
    assert (found.dropped, found.short_pages) == ((), {})


def test_whoever_fails_a_check_is_dropped_from_every_page():
    key = key_of(["LOC"] * 4, ["O"] * 4, (0, 1), (2, 3))

    def by(person, page, label="ORG"):
        return sheet(key, page, person, lambda _: [label])

    found = judge_answers(
        key,
        [
            changed(by("Ada", 1, "LOC"), 2, "PER", "MISC"),  # more than was asked for is fine
            changed(by("Bo", 1), 3, "ORG", "LOC"),
            by(" BO", 2),
            by("Cy", 1),
            changed(by("Cy", 2), 2, "O"),
        ],
    )
    assert found.dropped == (("Bo", 1, "repeated"), ("Cy", 2, "instruction"))
    assert (found.people, found.short_pages) == (("Ada",), {1: 1, 2: 0})
    assert [each.votes for each in found.items] == [{"LOC": 1}] * 2
    assert found.agreement is None


def test_ticking_every_box_fails_but_some_doubt_does_not():
    key = key_of(["LOC"] * 5, ["O"] * 5, range(5))

    def by(person, ticks, count):
        return sheet(key, 1, person, lambda at: ticks if at < count else ["LOC"])

    everything = msgspec.structs.replace(by("Ada", [], 0), answers=[Answer(frozenset(LABELS))] * 7)
    others = by("Bo", LABELS[:-1], 4), by("Cy", LABELS, 3), by("Di", LABELS[1:], 5)
    found = judge_answers(key, [everything, *others])
    assert found.dropped == (("Ada", 1, "every_box"), ("Bo", 1, "every_box"))
    assert found.people == ("Cy", "Di")


def test_agreement_on_krippendorffs_example():
    coders = "123321412...", "1233224125.3", ".3332342251.", "12332441251."
    items = [[frozenset(v) for v in unit if v != "."] for unit in zip(*coders, strict=True)]
    assert measure_agreement(items).alpha == pytest.approx(0.743, abs=0.0005)


def test_agreement_with_several_ticks():
    rng = random.Random(0)
    ballot = lambda: frozenset(rng.sample("abc", rng.randint(1, 2)))  # noqa: E731
    items = [[ballot() for _ in range(3)] for _ in range(15)]

    def mean_distance(groups):
        pairs = [pair for group in groups for pair in permutations(group, 2)]
        return sum(1 - len(a & b) / len(a | b) for a, b in pairs) / len(pairs)

    chance = mean_distance([[each for item in items for each in item]])
    assert measure_agreement(items).alpha == pytest.approx(1 - mean_distance(items) / chance)
    assert measure_agreement([[frozenset("a"), frozenset("ab"), frozenset("b")]])[:3] == (
        3,
        0,
        2 / 3,
    )


def corpus(name="Zq{}x", shift=0, count=60):
    """Each sentence has a name of its own. The tagger misses two in three."""
    types = "drug", "gene", "rare-disease"
    gold, predicted = [], []
    for n in range(count):
        tokens = f"sentence{n}.", "mentions", name.format(n), "today"
        spans = (Span(2, 3, types[(n // 3 + shift * bool(n % 3)) % 3]),)
        gold.append(Sentence(tokens, spans))
        predicted.append(Sentence(tokens, () if n % 3 else spans))
    return [Document(tuple(gold))], [Document(tuple(predicted))]


def test_batches_hold_ten_items_and_two_checks():
    study = design_study(*corpus(), Plan(right=5, wrong=25))
    key = study.key
    assert (study.right, len(key.items), len(study.pages)) == (5, 30, 3)
    assert key.labels == ("drug", "gene", "rare-disease", "O")
    assert sorted(at for p in key.pages for at in set(p.questions) - {None}) == list(range(30))
    for page, html in zip(key.pages, study.pages.values(), strict=True):
        questions = re.findall('<legend>.*?<span class="text" dir="auto">(.*)</legend>', html)
        assert (len(questions), len(set(questions))) == (12, 11)
        assert all(a != b for a, b in pairwise(questions))
        taught = questions[page.questions.index(None)]
        assert taught in re.search(f"(?s)<dt>{page.expected}</dt>.*?</dd>", html)[0]
    assert design_study(*corpus(), Plan(right=5, wrong=25)) == study
    assert design_study(*corpus(), Plan(right=5, wrong=25, seed=1)).key.items != key.items
    assert design_study(*corpus(), Plan(right=5, wrong=25, shown="word")).key.items == key.items


def test_pages_do_not_depend_on_what_they_hide():
    def made(shown="context", **options):
        return design_study(*corpus(**options), Plan(shown=shown, right=0, wrong=20))

    assert made().pages == made(name="Another{}word").pages
    assert [i.gold for i in made("word").key.items] != [
        i.gold for i in made("word", shift=1).key.items
    ]
    assert made("word").pages == made("word", shift=1).pages
    assert "mentions" not in "".join(made("word").pages.values())


def test_chinese_items_have_no_spaces():
    gold = [document("[ORG T C L 集 团] 在 1 9 9 3 年 上 市")]
    for shown, text in ((Shown.CONTEXT, "在1993年上市"), (Shown.WORD, "TCL集团")):
        study = design_study(gold, gold, Plan(shown=shown))
        assert f"<bdi>{text}</bdi>" in study.pages["page-1.html"]
        assert "«TCL集团»在1993年上市" in study.key.items[0].context


def test_place_on_the_page_says_nothing_of_the_tagger():
    keys = (design_study(*corpus(), Plan(right=5, wrong=5, seed=seed)).key for seed in range(12))
    firsts = [key.items[key.pages[0].questions[0] or 0] for key in keys]
    assert 2 <= sum(item.gold == item.tagger for item in firsts) <= 10


@pytest.mark.parametrize(
    ("line", "level", "gone", "kept"),
    [
        ("[LOC Iran] told IRAN's Iranians of Ｉｒａｎ", "token", ["iran", "ｉｒａｎ"], "told"),
        ("[LOC Ys] , ys-based , says", "token", ["ys-"], "says"),
        ("[PER Ada of Finch] sang of Finch and ADA", "name", ["finch", " ada"], "sang of"),
        ("[LOC 北 京 市] 的 人 爱 北 京", None, ["北", "京"], "的人爱"),
        ("[ORG ＱＺ] 公 司 和 QZ的 产 品", None, ["qz", "ｑｚ"], "公司和"),
    ],
)
def test_other_occurrences_are_hidden_too(line, level, gone, kept):
    gold = document(line)
    predicted = Document(tuple(sentence.untagged() for sentence in gold.sentences))
    (html,) = design_study([gold], [predicted], Plan(level=level)).pages.values()
    assert kept in html
    assert [word for word in gone if word in html.lower()] == []


@pytest.mark.parametrize("level", [Level.NAME, Level.TOKEN])
def test_no_page_shows_a_word_that_it_hides(level):
    """Few names, so that most sentences would give another away."""
    rng, names = random.Random(0), [f"Zq{letter}x" for letter in "abcdefghijkl"]
    cases = [(n, *rng.sample(names, 3)) for n in range(150)]
    gold = [document(*(f"s{n} [X {a} {b}] met [Y {c}]" for n, a, b, c in cases))]
    predicted = [document(*(f"s{n} [X {a} {b}] met [X {c}]" for n, a, b, c in cases))]
    study = design_study(gold, predicted, Plan(right=20, wrong=40, level=level))
    for page, html in zip(study.key.pages, study.pages.values(), strict=True):
        hidden = [study.key.items[at].word for at in page.questions if at is not None]
        assert [word for name in hidden for word in name.split() if word in html] == []
    assert len({item.context.split()[0] for item in study.key.items}) == 60


def test_other_taggers_are_found_by_their_characters(cli, tmp_path):
    lines = "[PER Ada Finch] left", "in [LOC Skarne] again", "on Monday"
    write(tmp_path / "gold", [document(*lines)])
    write(
        tmp_path / "pred", [document("[PER Ada] Finch left", "in Skarne again", "on [ORG Monday]")]
    )
    write(tmp_path / "cut", [document("[PER A da Fin ch] left in [ORG Ska rne] again on Mon day")])
    write(tmp_path / "other", [document("[PER Bo Finch] left", *lines[1:])])
    made = cli("study", "make", "gold", "pred", "-o", "s", "--level", "name", "--json")
    assert (made.json["wrong"], "gives 3 items" in made.err) == (3, True)
    key = msgspec.json.decode((tmp_path / "s/key.json").read_bytes(), type=StudyKey)
    (tmp_path / "a.json").write_bytes(msgspec.json.encode(sheet(key, 1, "A", lambda _: ["PER"])))

    found = cli(
        "study",
        "score",
        "s",
        "a.json",
        "--gold",
        "gold",
        "--pred",
        "cut",
        "--pred",
        "pred",
        "--json",
    )
    assert [list(item["taggers"].values()) for item in found.json["items"]] == [
        [None, "PER", None],
        ["O", "ORG", "O"],
        ["ORG", "O", "ORG"],
    ]
    cli("study", "score", "s", "a.json", "--gold", "other", "--pred", "other").assert_refused(
        "other: ", "not the study's text"
    )
    cli("study", "score", "s", "a.json", "--pred", "cut").assert_refused("--gold")


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ("gold pred -o used", "key.json"),
        ("gold gold -o s --right 0", "nothing wrong"),
        ("pred pred -o s", "0 types"),
        ("gold pred -o s --wrong 5000", "2,000"),
        ("gold pred -o s --batch 0", "--batch"),
        ("gold pred -o s --describe ORG=firm", "'ORG'"),
        ("gold pred -o s --describe PER", "no ="),
    ],
)
def test_make_refuses(arguments, part, cli, tmp_path):
    write(tmp_path / "gold", [document("[PER Ada] left")])
    write(tmp_path / "pred", [document("Ada left")])
    (tmp_path / "used").mkdir()
    write(tmp_path / "used/key.json", "{}")
    cli("study", "make", *arguments.split()).assert_refused(part)
    assert not (tmp_path / "s").exists()


def test_stored_answers_open(cli):
    """The answers are model-labelled, on invented sentences."""
    found = cli("study", "score", SAMPLE, SAMPLE, "--json").json
    assert found["people"] == ["model 1", "model 2", "模型 3"]
    assert found["dropped"] == [{"person": "model 4", "page": 1, "check": "instruction"}]
    assert [(i["word"], i["votes"], i["error_class"], i["reasons"]) for i in found["items"]] == [
        ("Finch", {"PER": 3}, 1, {"model 1": "after Mr"}),
        ("Skarne", {"LOC": 3, "ORG": 3}, 2, {}),
        ("Oda", {"ORG": 3}, None, {}),
    ]


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ("study-answers", "study-key", "not a file of answers"),
        ('"study": "', '"study": "0', "not to"),
        ('"page": 1', '"page": 2', "no page 2"),
        ('"model 1"', '" "', "no name"),
        ('"model 1"', '"MODEL  2"', "differently"),
        ('"ORG"', '"FIRM"', "'FIRM'"),
        ('"answers": [', '"answers": [{"labels": ["O"]},', "6 answers"),
        ('"answers": [', '"answers": [,', "new.json:"),
    ],
)
def test_score_refuses(old, new, part, cli, tmp_path):
    text = (SAMPLE / "answers-1.json").read_text("utf-8")
    assert old in text
    write(tmp_path / "new.json", text.replace(old, new))
    cli("study", "score", SAMPLE, SAMPLE, "new.json", "-o", "t.csv").assert_refused(
        part, "new.json"
    )
    assert not (tmp_path / "t.csv").exists()


def test_a_file_sent_twice_or_saved_again_counts_once(cli, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "s")
    text = (SAMPLE / "answers-1.json").read_text("utf-8")
    write(tmp_path / "s/answers-1 (1).JSON", "\ufeff" + text.replace("\n", "\r\n"))
    assert cli("study", "score", "s/key.json", "s") == cli("study", "score", SAMPLE, SAMPLE)


def test_a_page_is_filled_in_by_keyboard_reloaded_and_scored(visit, cli, tmp_path):
    for name, side in zip(("gold", "pred"), corpus(), strict=True):
        write(tmp_path / f"{name}.conll", side)
    cli("study", "make", "gold.conll", "pred.conll", "-o", "s", "--right", 1, "--wrong", 2)
    key = msgspec.json.decode((tmp_path / "s/key.json").read_bytes(), type=StudyKey)
    page = visit(tmp_path / "s/pages/page-1.html")

    page.click("#download")
    assert page.inner_text("#status") == "Tick at least one label for item 1."
    for answer in sheet(key, 1, "", lambda at: [key.items[at].gold, "O"][: 1 + (at == 0)]).answers:
        for label in key.labels:
            if label in answer.labels:
                page.keyboard.press("Space")
            page.keyboard.press("Tab")
        page.keyboard.insert_text("it fits")
        page.keyboard.press("Tab")
    page.reload()
    assert page.inner_text("#status") == "5 of 5 answered."
    page.click("#download")
    page.keyboard.insert_text("Ada")  # it asked for a name, and went there
    page.reload()
    page.focus("#person")
    page.keyboard.press("Tab")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / "back" / download.value.suggested_filename)

    found = cli("study", "score", "s", "back", "--json").json
    assert (found["people"], found["dropped"]) == (["Ada"], [])
    assert sorted(item["outcome"] for item in found["items"]) == ["correct"] * 2 + ["no_majority"]
    assert [item["reasons"] for item in found["items"]] == [{"Ada": "it fits"}] * 3

    page.click("#clear")
    page.reload()
    assert (page.inner_text("#status"), page.input_value("#person")) == ("0 of 5 answered.", "")


def test_clearing_reaches_every_page_of_that_study_and_no_other(browser, cli, tmp_path):
    for name, side in zip(("gold", "pred"), corpus(), strict=True):
        write(tmp_path / name, side)
    for only in "context", "word":
        options = "--only", only, "--right", 1, "--wrong", 2, "--batch", 1
        cli("study", "make", "gold", "pred", "-o", only, *options)
    context, tabs = browser.new_context(), []
    for only, number in ("context", 1), ("context", 2), ("context", 3), ("word", 1):
        tabs.append(tab := context.new_page())
        tab.goto((tmp_path / only / f"pages/page-{number}.html").as_uri())
        tab.locator("[type=checkbox]").first.check()
        tab.fill("#person", "Ada")
    first, left_open, closed, other = tabs
    address = closed.url
    closed.goto("about:blank")
    first.on("dialog", lambda box: box.accept())
    first.click("#clear")
    left_open.get_by_text("0 of 3 answered.").wait_for()
    closed.goto(address)
    kept = other.evaluate("Object.values(localStorage).map((each) => JSON.parse(each).person)")
    states = [(tab.input_value("#person"), tab.locator(":checked").count()) for tab in tabs]
    context.close()
    assert states == [("", 0)] * 3 + [("Ada", 1)]
    assert kept == ["Ada"]


@pytest.mark.parametrize("only", ["context", "word"])
def test_users_text_stays_text(only, visit, cli, tmp_path):
    markup, escape = "</script><img/src=x/onerror=alert(1)>", "\x1b[2J{{7*7}}"
    word, label, reason = f"=1+1{markup}", f"{markup}{escape}", f"=1+1{markup}{escape}"
    write(tmp_path / "gold", f"{word}\tB-{label}\n<i>{escape}\tO\n")
    predicted = write(tmp_path / f"<b>{escape}", "O\nO\n")
    options = "--only", only, "--lang", "zh", "--describe", f"O={markup}"
    assert cli("study", "make", "gold", predicted, "-o", "s", *options).status == 0
    page = visit(tmp_path / "s/pages/page-1.html")
    assert page.locator("img, i, b").count() == 0
    assert (word if only == "word" else "<i>\\x1b[2J{{7*7}}") in page.inner_text("legend")
    (asked,) = json.loads((tmp_path / "s/key.json").read_text("utf-8"))["pages"]
    for item, at in zip(page.locator("fieldset").all(), asked["questions"], strict=True):
        for box in item.get_by_role("checkbox").all()[: 1 + (at is None)]:
            box.check()
        item.get_by_role("textbox").fill(reason)
    page.fill("#person", f"@../{markup}")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="下载").click()
    assert re.fullmatch(r"[\w-]+\.json", download.value.suggested_filename)
    download.value.save_as(tmp_path / "a.json")

    assert cli("study", "score", "s", "a.json", "-o", "t.json").status == 0
    assert json.loads((tmp_path / "t.json").read_text("utf-8"))[0][f"votes {label}"] == 1
    out = cli("study", "score", "s", "a.json", "-o", "t.csv").out
    assert ("\x1b" in out, f"=1+1{markup}\\x1b" in out) == (False, True)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert f"'{word}" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@")) or "\x1b" in cell]
