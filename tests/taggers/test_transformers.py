"""Fine-tuning a transformer, hiding words from it, and reading its attention."""

from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from helpers import document, tiny_encoder, write
from nermend.core import Document, Sentence
from nermend.core.documents import HIDDEN
from nermend.live import load_tagger, train_file
from nermend.scoring import score

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

LINES = (
    "Mr [PER Jordan] left .",
    "Boats reached [LOC Jordan] .",
    "Mr [PER Finches] left [LOC Skarne] .",
)
TEXT = [document(*LINES, LINES[0])] * 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    encoder, train = tiny_encoder(folder / "encoder"), write(folder / "train.conll", TEXT)
    for kind in ("transformer", "transformer-word"):
        train_file(kind, train, folder / kind, encoder=encoder, epochs=150)
    return folder


def labels(tagger, line):
    (sentence,) = tagger.tag([document(line)])[0].sentences
    return [name and name.label for name in sentence.cover()]


def test_the_encoder_itself_is_tuned_and_the_library_opens_the_folder(folder):
    assert score(TEXT, load_tagger(folder / "transformer").tag(TEXT)).overall.f1 == 1
    before = transformers.AutoModel.from_pretrained(folder / "encoder")
    after = transformers.pipeline("ner", str(folder / "transformer"))
    weights = (model.encoder.layer[0].output.dense.weight for model in (before, after.model.bert))
    assert not torch.equal(*weights)
    assert [each["entity"] for each in after("Boats reached Jordan .")] == ["B-LOC"]


def test_the_word_system_gives_a_word_its_commonest_type_in_any_sentence(folder):
    tagger = load_tagger(folder / "transformer-word")
    assert labels(tagger, "Boats reached Jordan .") == [None, None, "PER", None]
    (alone,) = tagger.tag([document("Jordan")], nbest=2)[0].sentences
    assert [each.spans[0].label for each in alone.candidates] == ["PER", "LOC"]


def test_the_masked_reading_equals_the_library_with_one_reserved_piece_for_each_word(folder):
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder / "transformer")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "transformer")
    words, best = ["Mr", "Finches", "left", "Skarne"], 0.0
    pieces = [tokenizer(word, add_special_tokens=False)["input_ids"] for word in words]
    assert len(pieces[1]) == 2
    wanted = []
    for at in range(4):
        before = [tokenizer.cls_token_id, *chain(*pieces[:at])]
        after = [*chain(*pieces[at + 1 :]), tokenizer.sep_token_id]
        ids = torch.tensor([[*before, tokenizer.get_vocab()["[unused1]"], *after]])
        chances = {}
        for output, chance in enumerate(model(ids).logits[0, len(before)].softmax(-1).tolist()):
            label = model.config.id2label[output][2:] or None
            chances[label] = chances.get(label, 0) + chance
        wanted.append(max(chances, key=chances.get))
        best += np.log(max(chances.values()))
    tagger = load_tagger(f"masked:{folder / 'transformer'}")
    (found,) = tagger.tag([Document((Sentence(words),))], nbest=4)[0].sentences
    assert [name and name.label for name in found.cover()] == wanted
    assert (len(found.candidates), found.candidates[0].score) == (4, pytest.approx(best, abs=1e-4))


@pytest.mark.parametrize(
    ("family", "piece"),
    [("dslim/bert-base-NER", "[unused1]"), ("FacebookAI/roberta-base", "<mask>")],
)
def test_a_hidden_word_is_one_piece_that_no_text_can_spell(family, piece):
    from nermend.encoders.subwords import Subwords

    tokenizer = transformers.AutoTokenizer.from_pretrained(family, add_prefix_space=True)
    ((hidden, spelt),) = Subwords(tokenizer).split([(HIDDEN, piece)])
    assert hidden.pieces == [tokenizer.get_vocab()[piece]] != spelt.pieces


def test_attention_equals_the_librarys(folder):
    name = str(folder / "transformer")
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    encoded = transformers.AutoTokenizer.from_pretrained(name)(
        "Mr Finches left", return_tensors="pt"
    )
    heads = model(**encoded, output_attentions=True).attentions[-1][0, :, 2].detach().numpy()
    found = load_tagger(name).gauges([("Mr", "Finches", "left"), ("Mr",) * 9, ("Mr",)], print)
    assert found["word, max of pieces, mean of heads"][0][1] == pytest.approx(
        heads.mean(axis=0)[2:4].max(), abs=1e-5
    )
    context = found["context, mean of pieces, max of heads"]
    assert context[0][1] == pytest.approx(heads.max(axis=0)[[1, 4]].mean(), abs=1e-5)
    assert np.isnan(context[2]).all()


def test_explain_runs_on_it(folder, cli):
    result = cli("explain", folder / "transformer-word", folder / "train.conll", "--json").json
    assert result["word_only"] == result["full"]
    inside = cli(
        "explain", f"hf:{folder}/transformer", folder / "train.conll", "--inside", "--json"
    )
    assert len(inside.json["inside"]) == 8


def test_refusals(folder, cli):
    train, text = folder / "train.conll", write(Path("text.conll"), TEXT)
    run = cli("train", "transformer", train, "--encoder", "./nowhere", "-o", "m")
    run.assert_refused("./nowhere: this encoder cannot be loaded")
    assert "train.conll" not in run.err
    encoder = folder / "encoder"
    cli("train", "transformer", train, "--encoder", encoder, "-o", encoder).assert_refused(
        "overwrite"
    )
    cli("train", "lookup", train, "-o", "lookup")
    cli("tag", "masked:lookup", text, "-o", "out.conll").assert_refused("no masked reading")
