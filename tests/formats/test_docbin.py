"""spaCy's DocBin files, made and read back by spaCy."""

import pytest

from format_helpers import counts, names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import convert

spacy = pytest.importorskip("spacy")
WORDS = ["Bank", "of", "Tonga", "fell", ".", "\n\n", "Ada", "left"]
NAMES = [("Bank of Tonga", "ORG"), ("Ada", "PER")]


@pytest.fixture
def doc():
    doc = spacy.tokens.Doc(
        spacy.Vocab(), WORDS, [w != "." and w != "\n\n" for w in WORDS], tags=["X"] * 8
    )
    doc.ents = [
        spacy.tokens.Span(doc, 0, 3, "ORG", kb_id="Q1"),
        spacy.tokens.Span(doc, 6, 7, "PER"),
    ]
    doc.cats, doc.user_data["page"] = {"news": 1.0}, 3
    return doc


def saved(path, doc):
    spacy.tokens.DocBin(docs=[doc], store_user_data=True).to_disk(path)
    return path


def loaded(path):
    (doc,) = spacy.tokens.DocBin().from_disk(path).get_docs(spacy.Vocab())
    return doc


def test_all_but_the_changed_names_stays(tmp_path, doc):
    path = saved(tmp_path / "a.spacy", doc)
    assert names_in(path) == NAMES
    again = loaded(rewritten(path, [NAMES[0], ("Ada left", "X")]))
    assert [(each.text, each.kb_id_) for each in again.ents] == [
        (NAMES[0][0], "Q1"),
        ("Ada left", ""),
    ]
    assert (again.text, again.cats, again.user_data, again[0].tag_) == (
        doc.text,
        doc.cats,
        {"page": 3},
        "X",
    )


def test_line_breaks_are_spacing_and_spacy_gets_them_back(tmp_path, doc):
    path = saved(tmp_path / "a.spacy", doc)
    with pytest.raises(InputError, match="knowledge-base ids, user data"):
        convert(path, tmp_path / "b.conll")
    assert convert(path, tmp_path / "b.conll", drop=["other"]).sizes["tokens"] == 7
    convert(path, tmp_path / "b.jsonl", to="prodigy", drop=["other"])
    convert(tmp_path / "b.jsonl", tmp_path / "c.spacy")
    again = loaded(tmp_path / "c.spacy")
    assert (again.text, [word.text for word in again]) == (doc.text, WORDS)
    assert [(each.text, each.label_) for each in again.ents] == NAMES


def test_span_groups(tmp_path, doc):
    inner = spacy.tokens.Span(doc, 2, 3, "LOC")
    doc.spans["sc"], doc.spans["places"] = [*doc.ents, inner], [inner]
    path = saved(tmp_path / "a.spacy", doc)
    assert names_in(path) == [NAMES[0], ("Tonga", "LOC"), NAMES[1]]
    assert names_in(path, tag_column="places") == [("Tonga", "LOC")]
    assert names_in(path, tag_column="ents") == NAMES


@pytest.mark.parametrize("found", [0, 1])
def test_a_group_that_holds_more_than_the_tagger_found_is_a_layer_apart(tmp_path, doc, found):
    gold = saved(tmp_path / "gold.spacy", doc)
    doc.spans["sc"], doc.ents = doc.ents, doc.ents[:found]
    path = saved(tmp_path / "a.spacy", doc)
    with pytest.raises(InputError, match="'ents' and 'sc', either could be the prediction"):
        counts(gold, path)
    assert counts(gold, path, pred_column="ents") == (2, found, found)


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="no Doc in this file has entity annotation"):
        names_in(saved(tmp_path / "a.spacy", spacy.tokens.Doc(spacy.Vocab(), WORDS)))
    with pytest.raises(InputError, match=r"a.spacy: this is not a DocBin"):
        names_in(write(tmp_path / "a.spacy", "Ada B-PER\n"))
