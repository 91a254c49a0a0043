"""Training with words hidden and names swapped."""

from pathlib import Path

import pytest

from helpers import document, tiny_encoder, write
from nermend.core import sentences_of
from nermend.demo import load_sample
from nermend.formats import read
from nermend.taggers.system import Recipe
from nermend.taggers.systems import train_system


def test_convert_adds_a_copy_with_the_same_tags(cli):
    text = load_sample("train")
    write(Path("in.conll"), text)
    options = "--augment", "--hide", "0.25", "--swap", "1"
    assert cli("convert", "in.conll", "out.conll", *options).status == 0
    written = read(Path("out.conll"))
    assert list(written[: len(text)]) == list(text)
    known = {(s.words(span), span.label) for s in sentences_of(text) for span in s.spans}
    hidden = words = changed = total = 0
    for old, new in zip(sentences_of(text), sentences_of(written[len(text) :]), strict=True):
        assert new.spans == old.spans
        for a, b, name in zip(old.tokens, new.tokens, old.cover(), strict=True):
            assert name or b == a
            hidden, words = hidden + (b == "[MASK]"), words + bool(name)
        for span in new.spans:
            assert "[MASK]" in new.words(span) or (new.words(span), span.label) in known
            changed, total = changed + (new.words(span) != old.words(span)), total + 1
    assert 0.2 < hidden / words < 0.3 < 0.8 < changed / total
    cli("convert", "in.conll", "again.conll", *options)
    assert Path("again.conll").read_bytes() == Path("out.conll").read_bytes()


def test_the_copy_keeps_the_tag_scheme(cli):
    write(Path("in.bmes"), "北 B-LOC\n京 M-LOC\n市 E-LOC\n好 O\n")
    cli("convert", "in.bmes", "out.bmes", "--augment")
    assert Path("out.bmes").read_text("utf-8").split()[1::2] == ["B-LOC", "M-LOC", "E-LOC", "O"] * 2


def test_hiding_teaches_a_tagger_the_context():
    """The names alone decide the training text, and so does the one word before them."""
    pytest.importorskip("torch")
    from nermend.taggers.neural.network import mask_to_shape

    text = [document("Mr [PER Finch] left", "to [LOC Skarne] left")] * 8
    tagger = train_system("bilstm-crf", text, recipe=Recipe(hide=0.5, epochs=60))
    asked = document(f"Mr {mask_to_shape('Vane')} left", f"to {mask_to_shape('Vane')} left")
    tagged = tagger.tag([asked], nbest=2)[0].sentences
    assert [sentence.spans[0].label for sentence in tagged] == ["PER", "LOC"]
    plain = train_system("bilstm-crf", text, recipe=Recipe(epochs=60)).tag([asked], nbest=2)
    assert all(a.margin > b.margin for a, b in zip(tagged, plain[0].sentences, strict=True))


def test_a_transformer_is_tuned_on_the_altered_text(tmp_path):
    pytest.importorskip("transformers")
    text = [document("Mr [PER Finch] left", "Boats reached [LOC Skarne]", "[PER Jordan] left")]
    recipes = (
        Recipe(encoder=tiny_encoder(tmp_path), epochs=2, **o)
        for o in ({}, {"hide": 1}, {"swap": 1})
    )
    weights = {
        train_system("transformer", text, recipe=r).files()["model.safetensors"] for r in recipes
    }
    assert len(weights) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "hmm", "in", "-o", "m", "--hide", "0.1"], "--hide is not for hmm"),
        (["train", "gated", "in", "-o", "m", "--swap", "20"], "--swap 20.0 is out of range"),
        (["convert", "in", "out.conll", "--hide", "0.1"], "--hide is for --augment"),
    ],
)
def test_shares_that_make_no_sense_are_refused(cli, arguments, message):
    write(Path("in"), [document("[PER Ada] left")])
    cli(*arguments).assert_refused(message)
