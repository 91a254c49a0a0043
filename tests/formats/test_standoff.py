"""Names in brat and APF files, which stand beside their text."""

import pytest
from test_annotations import ANN, ENTITIES, LINKS_2005, SGM, TEXT, apf, charseq, entity

from format_helpers import names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import convert
from nermend.formats.annotations import read_annotations

NAMES = [("Anna Berg", "PER"), ("Acme", "ORG"), ("She", "PER"), ("Oslo", "GPE")]


@pytest.fixture
def brat(tmp_path):
    write(tmp_path / "a.txt", TEXT)
    return write(tmp_path / "a.ann", ANN)


@pytest.fixture
def ace(tmp_path):
    write(tmp_path / "a.sgm", SGM)
    return lambda *items: write(tmp_path / "a.apf.xml", apf(*items))


def test_brat_keeps_its_ids_links_and_notes(brat):
    assert names_in(brat) == NAMES
    output = rewritten(brat, [("Berg", "PER"), *NAMES[1:3], ("Oslo", "LOC"), ("leads", "X")])
    changed = ANN.replace("0 9\tAnna Berg", "5 9\tBerg").replace("GPE", "LOC")
    assert output.read_text() == changed + "T6\tX 10 15\tleads\n"
    assert output.with_suffix(".txt").read_text() == TEXT


def test_a_brat_name_goes_with_its_notes_but_not_from_under_a_link(brat):
    with pytest.raises(InputError, match="ORG is to go"):
        convert(brat, brat.with_name("b.ann"), map={"ORG": "O"})
    assert not brat.with_name("b.txt").exists()
    write(brat, "T1\tPER 0 9\tAnna Berg\n#1\tAnnotatorNotes T1\thm\nT12\tORG 16 20\tAcme\n")
    assert rewritten(brat, NAMES[1:2]).read_text() == "T12\tORG 16 20\tAcme\n"


def test_links_are_lost_only_when_asked(brat, cli):
    cli("convert", brat, "b.conll").assert_refused("relations, events, coreference", "--drop other")
    assert cli("convert", brat, "b.conll", "--drop", "other").status == 0
    assert names_in(brat.with_name("b.conll")) == NAMES


def test_offsets_on_another_text_are_refused(brat):
    write(brat.with_suffix(".txt"), f"Yesterday {TEXT}")
    with pytest.raises(InputError, match=r"a.ann:1: .*'Yesterday', not 'Anna Berg'"):
        names_in(brat)


def test_the_names_of_apf_are_the_heads_of_its_named_mentions(ace):
    assert names_in(ace(*ENTITIES, LINKS_2005)) == [("Berg", "PER")]


def test_apf_keeps_its_entities_and_links(ace):
    path = ace(*ENTITIES, LINKS_2005)
    output = rewritten(path, [("Anna Berg", "ORG")])
    moved = path.read_text().replace(charseq("head", 7, "Berg"), charseq("head", 2, "Anna Berg"))
    assert output.read_text() == moved.replace('TYPE="PER"', 'TYPE="ORG"')
    (document,) = read_annotations(rewritten(path, [("Berg", "PER"), ("Oslo", "LOC")]))
    assert (len(document.mentions), len(document.relations), len(document.chains)) == (5, 1, 1)
    with pytest.raises(InputError, match="PER is to go"):
        rewritten(path, [])


def test_an_apf_name_that_alone_changes_type_leaves_its_entity(ace):
    named = (
        ("m1", "NAM", charseq("extent", 18, "Acme")),
        ("m2", "NAM", charseq("extent", 40, "Oslo")),
    )
    wanted = [("Acme", "ORG"), ("Oslo", "GPE")]
    output = rewritten(ace(entity("ORG", *named)), wanted)
    assert names_in(output) == wanted
    assert entity("ORG", named[0]) in output.read_text()
