"""A gazetteer's columns are found from its headings or its cells, and never guessed."""

from itertools import combinations, permutations, product
from pathlib import Path

import pytest

from helpers import document, write
from nermend.core import InputError
from nermend.formats.gazetteers import read_gazetteers

WANTED = {"firms": ["Acme", "Bolt & Sons", "IBM"], "ships": ["Skarne", "Mary Rose", "Vasa"]}
NAMES = [name for names in WANTED.values() for name in names]
KINDS = [kind for kind, names in WANTED.items() for _ in names]
OTHERS = {
    "count": ["12", "7", "1", "1", "1", "3.5"],
    "id": [f"Q{number}" for number in range(6)],
    "url": [f"https://example.org/{name[0]}" for name in NAMES],
    "source": ["wiki"] * 6,
    "note": ["a maker", "", "of machines", "a ferry", "sank in 1545", "sank in 1628"],
}


def read(text, name="list.tsv", types=()):
    return read_gazetteers([write(Path(name), text)], types=types)


def table(columns, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in zip(*columns, strict=True))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "headings",
    [
        ("name", "type"),
        ("Entity Name", "entityType"),
        ("pattern", "label"),
        ("label", "type"),
        ("text", "entity"),
        ("entity", "label"),
        ("NAMES", "CATEGORIES"),
        ("实体名称", "实体类型"),
        ("Bezeichnung", "kind"),
    ],
    ids="-".join,
)
def test_headings_decide_in_any_order(headings):
    pair = [headings[0], *NAMES], [headings[1], *KINDS]
    for more in [], [["source", *OTHERS["source"]]], [["id", *OTHERS["id"]]]:
        for columns in permutations([*pair, *more]):
            assert read(table(columns, ","), "list.csv") == WANTED
            assert read("My list\n\n" + table(columns)) == WANTED


@pytest.mark.parametrize("other", [None, "count", "id", "url"])
def test_kinds_that_recur_are_found_in_any_column(other):
    for columns in permutations([NAMES, KINDS, *([OTHERS[other]] if other else [])]):
        assert read(table(columns)) == read(table(columns, ";"), "list.csv") == WANTED


@pytest.mark.parametrize("other", ["source", "note"])
def test_a_third_column_of_words(other):
    assert read(table([NAMES, KINDS, OTHERS[other]])) == WANTED
    assert read(table([NAMES, KINDS, OTHERS[other]]).replace("\t\n", "\n")) == WANTED
    assert read(table([KINDS, NAMES, OTHERS[other]]), types=["FIRMS", "SHIPS"]) == WANTED


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("PER\tAda Finch\nLOC\tOslo\n", {"PER": ["Ada Finch"], "LOC": ["Oslo"]}),
        ("地名\t北京\n", {"地名": ["北京"]}),
        ("LOC\tOslo\tcapital\n", {"LOC": ["Oslo"]}),
        ("Acme\tfirms\nSkarne\tships\n", {"firms": ["Acme"], "ships": ["Skarne"]}),
        ("Acme\t\tfirms\nBolt & Sons\tfirms\n", {"firms": ["Acme", "Bolt & Sons"]}),
        ("Class\tORG\nOslo\tLOC\n", {"ORG": ["Class"], "LOC": ["Oslo"]}),
        ("Brand Name\tfirms\nAcme\tfirms\n", {"firms": ["Brand Name", "Acme"]}),
        ("Strong Words\nAcme\n", {"list": ["Strong Words", "Acme"]}),
        ("firms\tAcme\nfirms\tBolt\nships\tVasa\n", {"firms": ["Acme", "Bolt"], "ships": ["Vasa"]}),
        ("Made\ttoday\ntype\tname\nx\ta\ntype\tname\ny\tb\n", {"x": ["a"], "y": ["b"]}),
        ("BRCA1\tgene\ta\nTP53\tgene\tb\nIL6\tgene\tc\n", {"gene": ["BRCA1", "TP53", "IL6"]}),
        ("Name\nAcme\n", {"list": ["Acme"]}),
        ("A380\tplanes\nB52\tplanes\nB17\tplanes\n", {"planes": ["A380", "B52", "B17"]}),
        ("Oslo\t709000\nBergen\t291000\n", {"list": ["Oslo", "Bergen"]}),
        ("id\tname\tpopulation\n1\tOslo\t709000\n", {"list": ["Oslo"]}),
        ("a\t1\nb\t1\nc\t2\nd\t2\n", {"1": ["a", "b"], "2": ["c", "d"]}),
    ],
)
def test_short_and_odd_lists(text, wanted):
    assert read(text) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("firms,Acme\nships,Skarne\n", r":1: nothing shows which column.*'firms'.*Head the"),
        ("\nFirms,Acme\nShips,Skarne\n", ":2: nothing shows"),
        ("Oslo,Norway,LOC\nLund,Sweden,LOC\n", ":1: nothing shows"),
        ("first name,last name,type\nAda,Finch,PER\n", "either 'first name' or 'last name'"),
        ("name,type\nBolt,firms\nAcme, Inc.,firms\n", ":3: this line has 3 columns"),
        ("Bolt,firms\nAcme, Inc.,firms\n", ":2: this line has 3 columns"),
        ("name,type,note\nBolt,,new\nAcme,firms,\n", ":2: the line with 'Bolt' has no kind"),
        ("name,about\nAcme,a maker\nVasa,a ship\n", ":2: nothing shows which .* kinds"),
        ('type,name,n\nfirms,"Acme\nInc.",1\n', ":2: a quote opens a cell"),
        ("text,entity,type\nAcme fell,Acme,firms\n", "either 'text' or 'entity'"),
        ("B52,PRODUCT,wiki\nB17,PRODUCT,wiki\nB29,PRODUCT,wiki\n", ":1: nothing shows"),
        ("name,type\n", "no names"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(InputError, match=f"^list.csv.*{message}"):
        read(text, "list.csv")


def test_any_part_of_a_list_is_read_rightly_or_refused():
    parts = [rows for size in range(1, 7) for rows in combinations(range(6), size)]
    orders = [*permutations([NAMES, KINDS]), *permutations([NAMES, KINDS, OTHERS["count"]])]
    for rows, columns in product(parts, orders):
        try:
            found = read(table([[column[at] for at in rows] for column in columns]))
        except InputError:
            assert len(rows) < 4
            continue
        pairs = [(kind, name) for kind, names in found.items() for name in names]
        assert pairs == [(KINDS[at], NAMES[at]) for at in rows]


def test_the_golds_types_tell_the_kinds(cli):
    gold = write(Path("gold"), [document("[Drug Aspirin] helps [Ailment Gout]")] * 40)
    lists = write(Path("list.tsv"), "Drug\tAspirin\nAilment\tGout\n")
    run = cli("repair", "fit", gold, gold, "--gazetteer", lists, "-o", "r")
    assert "'Drug' has 1 name and 40 mentions" in run.err
