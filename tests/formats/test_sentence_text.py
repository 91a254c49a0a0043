"""A sentence keeps its own text, and its tokens' offsets in it."""

import json
from dataclasses import replace

import pytest

from format_helpers import no_names
from helpers import write
from nermend.core import Sentence, sentences_of
from nermend.formats import convert, read
from nermend.scoring import read_pair

TEXT = " Zoe\u0308  Berg left Oslo.  She won't return. "
TOKENS = ["Zoe\u0308", "Berg", "left", "Oslo", ".", "She", "won't", "return", "."]


def texts(documents):
    sentences = list(sentences_of(documents))
    for each in sentences:
        assert each.text is None or tuple(each.text[a:b] for a, b in each.offsets) == each.verbatim
    return [each.text for each in sentences]


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a.jsonl", json.dumps({"text": TEXT, "label": [[17, 21, "LOC"]]}))


def test_a_record_s_sentences_share_out_its_text(path):
    assert texts(read(path)) == [" Zoe\u0308  Berg left Oslo.  ", "She won't return. "]


@pytest.mark.parametrize(
    ("to", "ending"), [("nbest", "jsonl"), ("hf-dataset", "jsonl"), ("brat", "ann"), ("muc", "sgm")]
)
def test_every_format_with_a_text_gives_it(path, to, ending):
    convert(path, output := path.with_name(f"b.{ending}"), to=to)
    assert [text.strip() for text in texts(read(output))] == [
        "Zoe\u0308  Berg left Oslo.",
        "She won't return.",
    ]


def test_plain_text_keeps_its_spacing_through_a_tagger(cli, tmp_path):
    text = write(tmp_path / "a.txt", "No one.\nAda  left.\n")
    cli("tag", f"py:format_helpers:{no_names.__name__}", text, "-o", "a.jsonl")
    assert texts(read("a.jsonl")) == ["No one.", "Ada  left."]


def test_tokens_that_do_not_spell_the_text_have_none(tmp_path):
    line = {"tokens": ["a", "b"], "text": "a c"}
    nbest = {"format_version": 1, "entities": [], "offsets": [[0, 1], [2, 3]]}
    for record in line | {"ner_tags": ["O", "B-X"]}, line | nbest:
        assert texts(read(write(tmp_path / "a.jsonl", json.dumps(record)))) == [None]


def test_each_side_keeps_its_text_through_alignment(path, tmp_path):
    rows = (f"{token} {'B-LOC' if token == 'Oslo' else 'O'}\n" for token in TOKENS)
    gold = write(tmp_path / "g.conll", "".join(rows))
    pair = read_pair(gold, path)
    assert (texts(pair.gold), texts(pair.predicted)) == ([None], [TEXT])
    assert next(sentences_of(pair.predicted)).verbatim == tuple(TOKENS)


def test_rewritten_words_take_the_gold_s_text(tmp_path):
    gold, guess = (
        write(tmp_path / name, json.dumps({"text": text, "label": [[0, 3, "PER"]]}))
        for name, text in (("g.jsonl", "Ada  left"), ("p.jsonl", "Ada went"))
    )
    assert texts(read_pair(gold, guess, align="position").predicted) == ["Ada  left"]


def test_text_is_no_part_of_equality_and_goes_with_its_tokens():
    sentence = Sentence(("ab",), text="ab", offsets=((0, 2),))
    assert sentence == Sentence(("ab",))
    assert (cut := replace(sentence, tokens=("a", "b"))).text is cut.offsets is None
