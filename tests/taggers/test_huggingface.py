"""Hugging Face models as taggers: a real one, and tiny ones with real tokenizers."""

import json
import os
import pickle
import platform
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import document, first_choices, tiny_encoder, write
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.formats import Scheme, read
from nermend.formats.tags import find_chunks, parse_tag, to_tags
from nermend.live import load_tagger
from nermend.scoring import score
from nermend.taggers.system import Recipe
from nermend.taggers.systems import save_system, train_system

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from nermend.encoders import models  # noqa: E402
from nermend.encoders.onnx import BertNetwork  # noqa: E402

MODEL = "dslim/bert-base-NER"
FAMILIES = MODEL, "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
ODD = (
    "",
    " ",
    "\xa0",
    "\u200b",
    "\xad",
    "\ufffd",
    "[SEP]",
    "</s>",
    "<pad>",
    "[MASK]",
    "😀",
    "é" * 900,
)
BIO = "O", "B-X", "I-X"
WIDE = {"hidden_size": 128, "intermediate_size": 128}
ON_TORCH = {**WIDE, "hidden_act": "relu"}


@pytest.fixture(scope="module")
def quick():
    return load_tagger(f"hf:{MODEL}")


@pytest.fixture(scope="module")
def exact():
    return load_tagger(f"hf:{MODEL}", exact=True)


def tiny(folder, family=MODEL, labels=BIO, kind="AutoModelForTokenClassification", **settings):
    """A small random model with a real tokenizer."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.AutoConfig.from_pretrained(family, num_hidden_layers=1, **sizes)
    config.update({"id2label": dict(enumerate(labels)), "label2id": {}, **settings})
    getattr(transformers, kind).from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(family).save_pretrained(folder)
    return f"hf:{folder}"


def tagged(tagger, tokens, **options):
    return tagger.tag([Document((Sentence(tokens),))], **options)[0].sentences[0]


def names(sentence):
    return [(" ".join(sentence.words(span)), span.label) for span in sentence.spans]


def test_lists_equal_the_enumeration_of_valid_sequences_on_the_librarys_logits(exact):
    words = ["Jordan", "Wolfsburg", "visits"]
    model = transformers.AutoModelForTokenClassification.from_pretrained(MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    encoded = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    logits = model(**encoded).logits[0].detach().numpy()
    firsts = [encoded.word_ids().index(word) for word in range(3)]
    assert firsts != [1, 2, 3]
    totals = {}
    for path in product(range(9), repeat=3):
        tags = [parse_tag(model.config.id2label[label]) for label in path]
        spans = tuple(chunk.span for chunk in find_chunks(tags))
        if to_tags(spans, 3, Scheme.BIO) == tags:
            totals[spans] = float(logits[firsts, path].sum())
    whole = np.logaddexp.reduce(list(totals.values()))
    best = sorted(totals, key=totals.get, reverse=True)[:30]
    found = tagged(exact, words, nbest=30).candidates
    assert [each.spans for each in found] == best
    assert [each.score for each in found] == pytest.approx(
        [totals[s] - whole for s in best], abs=1e-3
    )


def test_a_long_sentence_keeps_its_tail(quick):
    clause = ["then", "Angela", "Merkel", "flew", "to", "Ouagadougou", ","]
    wanted = [("Angela Merkel", "PER"), ("Ouagadougou", "LOC")]
    assert names(tagged(quick, clause * 100)) == wanted * 100


@pytest.mark.parametrize("odd", ODD, ids=lambda word: ascii(word[:6]))
def test_an_odd_word_shifts_no_label(quick, odd):
    sentence = tagged(quick, ["so", odd, "and", "then", "Angela", "Merkel", "saw", "Paris"])
    assert sentence.spans[-2:] == (Span(4, 6, "PER"), Span(7, 8, "LOC"))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_fed_as_it_was_trained(family, tmp_path):
    name = tiny(tmp_path, family)
    settings = json.loads((tmp_path / "tokenizer_config.json").read_text())
    write(tmp_path / "tokenizer_config.json", json.dumps(settings | {"model_max_length": 10**30}))
    tagger = load_tagger(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(family, add_prefix_space=True)
    words = "Paris", "Ouagadougou", "Zürich", ",", "1996-08-30"
    encoded = tokenizer(list(words), is_split_into_words=True)
    ((window,),) = tagger.splitter.windows([words])
    assert window.pieces == encoded["input_ids"]
    assert window.firsts == [encoded.word_ids().index(word) for word in range(len(words))]

    control = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    for odd in tagger.splitter.subwords.split([ODD, *zip(ODD), *(("京", word) for word in ODD)]):
        assert all(word.pieces and control.isdisjoint(word.pieces) for word in odd)
    assert len(tagger.splitter.windows([("a",) * 510])[0]) == 1
    assert {len(w.pieces) for w in tagger.splitter.windows([("a",) * 511])[0]} == {256}
    long = tuple(random.Random(0).choices(words + ODD, k=400))
    (windows,), (split,) = tagger.splitter.windows([long]), tagger.splitter.subwords.split([long])
    assert [w.pieces[at] for w in windows for at in w.firsts] == [w.pieces[0] for w in split]
    assert len(tagged(tagger, long, nbest=4).candidates) == 4


def test_a_slow_tokenizer_will_do(tmp_path):
    config = transformers.BertConfig(vocab_size=384, hidden_size=12, id2label=dict(enumerate(BIO)))
    config.update({"num_hidden_layers": 1, "intermediate_size": 8})
    transformers.BertForTokenClassification(config).save_pretrained(tmp_path)
    tokenizer = transformers.ByT5Tokenizer()
    assert not tokenizer.is_fast
    tokenizer.save_pretrained(tmp_path)
    ((window,),) = load_tagger(f"hf:{tmp_path}").splitter.windows([("Ada", "", "left")])
    assert window.firsts == [0, 3, 5]


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        ("O I-M I-M I-P I-P I-O I-O I-L I-L", [("Angela Merkel", "P"), ("Paris", "L")]),
        ("O misc misc per per org org loc loc", [("Angela Merkel", "per"), ("Paris", "loc")]),
        ("O O O B-a-b L-a-b O O U-c [PAD]", [("Angela Merkel", "a-b"), ("Paris", "c")]),
        ("O START <pad> B-P I-P X [CLS] B-L _", [("Angela Merkel", "P"), ("Paris", "L")]),
    ],
)
def test_labels_of_any_scheme_are_decoded(labels, wanted):
    tagger = load_tagger(f"hf:{MODEL}", labels=labels.split(), exact=True)
    assert names(tagged(tagger, ["Angela", "Merkel", "saw", "Paris"])) == wanted


def test_a_model_that_opens_names_with_i_is_read_as_iob1(exact, quick):
    """With B and I merged into I, and B left for an output that never wins, it writes IOB1."""
    tags = [parse_tag(tag) for tag in ("O", "I-PER", "I-LOC", "I-ORG", "B-PER", "B-LOC")]
    network = replace(exact.exact, columns=[[0], [3, 4], [7, 8], [5, 6], [2], [2]])
    words = ["Angela", "Merkel", "saw", "Paris"]
    assert names(tagged(replace(exact, tags=tags, exact=network), words)) == names(
        tagged(quick, words)
    )


def test_low_precision_changes_no_label_here(quick, exact, news):
    text = news.gold[:12]
    fast, slow = (tagger.tag(text, nbest=2) for tagger in (quick, exact))
    assert first_choices(fast) == first_choices(slow)
    pairs = list(zip(sentences_of(fast), sentences_of(slow), strict=True))
    close = [(a.margin, b.margin) for a, b in pairs if a.margin < 0.6]
    assert close
    assert all(a == pytest.approx(b, abs=1e-3) for a, b in close)
    if quick.quick:
        assert 1e-3 < max(abs(a.margin - b.margin) for a, b in pairs) < 3


def test_a_model_that_low_precision_would_spoil_runs_in_full(quick):
    spoilt = replace(quick, quick=replace(quick.exact, columns=quick.exact.columns[::-1]))
    assert names(tagged(spoilt, ["Angela", "Merkel", "left"])) == [("Angela Merkel", "PER")]


def changed(*arguments):
    raise RuntimeError("expected other arguments")


@pytest.mark.parametrize("operator", [None, changed, lambda inputs, *_: inputs.float() * 0])
@pytest.mark.parametrize(
    ("library", "name"), [("mkldnn", "_linear_pointwise"), ("onednn", "qlinear_pointwise")]
)
def test_a_fast_operator_that_is_missing_or_wrong_is_done_without(
    library, name, operator, tmp_path, monkeypatch
):
    from nermend.encoders.pytorch import _largest_weight

    model, words = tiny(tmp_path, **ON_TORCH), ["Ada", "left"]
    wanted = tagged(load_tagger(model, exact=True), words, nbest=3).candidates
    with monkeypatch.context() as patch:
        patch.setattr(torch.ops, library, SimpleNamespace(**{name: operator} if operator else {}))
        found = tagged(load_tagger(model), words, nbest=3).candidates
    _largest_weight.cache_clear()
    assert dict(found) == pytest.approx(dict(wanted), abs=0.02)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 CPU")
def test_the_fast_operators_are_used_where_they_work(tmp_path):
    quick = load_tagger(tiny(tmp_path, **ON_TORCH))
    if quick.exact.device.type == "cpu":
        kinds = [{type(m).__name__ for m in n.model.modules()} for n in (quick.exact, quick.quick)]
        assert "FloatLinear" in kinds[0]
        assert "Int8Linear" in kinds[1]


def test_a_half_precision_checkpoint_runs_in_float32(tmp_path):
    name = tiny(tmp_path)
    model = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path)
    model.half().save_pretrained(tmp_path)
    full = load_tagger(name, exact=True)
    assert {p.dtype for p in full.exact.model.parameters()} == {torch.float32}
    wanted = dict(tagged(full, ["Ada", "left"], nbest=3).candidates)
    for _ in ("cold", "warm"):
        found = tagged(load_tagger(name), ["Ada", "left"], nbest=3).candidates
        assert dict(found) == pytest.approx(wanted, abs=1e-6)


def test_an_accelerator_gets_the_model_in_full_precision(tmp_path, monkeypatch):
    name = tiny(tmp_path)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("meta"))
    tagger = load_tagger(name)
    assert {p.device.type for p in tagger.exact.model.parameters()} == {"meta"}
    assert tagger.quick is None


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The folder of entries, which starts empty."""
    monkeypatch.setattr(models, "user_cache_path", lambda *_: tmp_path / "cache")
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    return tmp_path / "cache/models"


def lively(folder, kind="bert", seed=1, **settings):
    """A model in which every weight matters, with a small vocabulary."""
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 32}
    settings = {"vocab_size": 16, "id2label": dict(enumerate(BIO)), **sizes, **WIDE, **settings}
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    for weights in model.parameters():
        weights.data += 0.1 * torch.randn(weights.shape)
    model.save_pretrained(tiny_encoder(folder) if not folder.exists() else folder)
    return f"hf:{folder}"


def lists(tagger):
    rng, words = random.Random(0), ["Mr", "Jordan", "left", "Finches", "Skarne", ".", "京"]
    lines = (" ".join(rng.choices(words, k=rng.randint(1, 40))) for _ in range(40))
    return [s.candidates for s in sentences_of(tagger.tag([document(*lines)], nbest=3))]


@pytest.mark.parametrize(
    ("kind", "settings", "is_own"),
    [
        *((kind, {}, True) for kind in ("bert", "distilbert", "electra", "xlm-roberta")),
        ("roberta", {"pad_token_id": 6}, True),
        ("camembert", {"layer_norm_eps": 0.5}, True),
        ("bert", {"is_decoder": True}, False),
        ("electra", {"embedding_size": 16}, False),
        ("albert", {}, False),
    ],
)
def test_each_architecture_gets_the_librarys_scores(kind, settings, is_own, tmp_path, cache):
    name = lively(tmp_path / "model", kind, **settings)
    ours, theirs = load_tagger(name), load_tagger(name, exact=True)
    assert isinstance(ours.exact, BertNetwork) == is_own == cache.exists()
    texts = [("Mr", "Finches", "left", "Mr", "Skarne"), ("Jordan",), ("Boats", ".") * 30]
    windows = ours.splitter.windows(texts)
    assert windows == theirs.splitter.windows(texts)
    wanted = np.concatenate(theirs.exact.scores(windows))
    assert np.concatenate(ours.exact.scores(windows)) == pytest.approx(wanted, abs=1e-3)
    if is_own:
        assert 0 < np.abs(np.concatenate(ours.quick.scores(windows)) - wanted).mean() < 0.1
        found, shown = (x.exact.gauges(windows, (1, 1), lambda _: None) for x in (ours, theirs))
        for key, rows in shown.items():
            assert np.allclose(np.hstack(found[key]), np.hstack(rows), atol=1e-4, equal_nan=True)


def test_a_warm_cache_imports_no_torch_and_changes_no_byte(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if sys.platform != "linux" or any(any(Path("/dev").glob(x)) for x in models._ACCELERATORS):
        pytest.skip("torch is asked whether there is a GPU")
    name, text = lively(tmp_path / "model"), write(tmp_path / "in", "Mr Jordan left. Finches left.")
    assert cli("tag", name, text, "--nbest", 3, "-o", "cold.jsonl").status == 0
    words = "-X", "importtime", "-m", "nermend", "tag", name, text, "--nbest=3", "-o", "warm.jsonl"
    imports = subprocess.run([sys.executable, *words], capture_output=True, check=True).stderr
    assert b"onnxruntime" in imports
    assert not re.search(rb"\| +(torch|transformers)\n", imports)
    assert Path("cold.jsonl").read_bytes() == Path("warm.jsonl").read_bytes()


def test_no_state_of_the_cache_changes_a_result(tmp_path, cache, monkeypatch):
    folder = tmp_path / "model"
    name = lively(folder)
    wanted = lists(load_tagger(name))
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in (whole, b"", whole[:-9], whole.replace(b"WordPiece", b"Wordless")):
        entry.write_bytes(damaged)
        assert lists(load_tagger(name)) == wanted
        assert entry.read_bytes() == whole
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert lists(pickle.loads(pickle.dumps(load_tagger(name)))) == wanted

    def edit(file, old, new):
        write(folder / file, (folder / file).read_text().replace(old, new))

    for change in (
        lambda: lively(folder, seed=2),
        lambda: edit("config.json", "-X", "-Y"),
        lambda: edit("tokenizer_config.json", '"do_lower_case": false', '"do_lower_case": true'),
    ):
        change()
        before, wanted = wanted, lists(load_tagger(name))
        with monkeypatch.context() as patch:  # a cache that cannot be read or written
            patch.setattr(models, "user_cache_path", lambda *_: entry)
            assert lists(load_tagger(name)) == wanted != before


def test_the_cache_keeps_only_its_newest_entries(tmp_path, cache):
    cache.mkdir(parents=True)
    for age in range(40):
        os.utime(write(cache / f"{age}.json", ""), (0, 99 - age))
    load_tagger(lively(tmp_path / "model"))
    assert len(list(cache.iterdir())) == 32
    assert (cache / "30.json").exists()


def test_a_stored_transformer_is_saved_again_without_its_folder(tmp_path, cache):
    recipe = Recipe(encoder=str(tiny_encoder(tmp_path / "encoder")), epochs=1)
    tuned = train_system("transformer", [document("Mr [PER Jordan] left .")], recipe=recipe)
    save_system(tuned, tmp_path / "a")
    cold, warm = load_tagger(tmp_path / "a"), load_tagger(tmp_path / "a")
    shutil.rmtree(tmp_path / "a")
    save_system(warm, tmp_path / "b")
    assert lists(tuned) == lists(cold) == lists(warm) == lists(load_tagger(tmp_path / "b"))


def test_text_that_the_model_cannot_read_gets_a_note(quick):
    assert "cannot read" in quick.notes([document("鑫 淼 說 嗎")])[0]
    assert quick.notes([document("Ada left")]) == []


def test_models_that_cannot_tag_are_refused(cli, tmp_path, capsys):
    def refused(name, *parts, options=()):
        capsys.readouterr()
        cli("tag", name, "in", "-o", "out", *options).assert_refused(*parts)

    write(tmp_path / "in", "Ada left")
    refused("hf:google-bert/bert-base-cased", "no tagging head")
    refused(tiny(tmp_path / "a", kind="AutoModelForSequenceClassification"), "no tagging head")
    headless = tiny(tmp_path / "b", kind="AutoModel")
    config = json.loads((tmp_path / "b/config.json").read_text())
    write(tmp_path / "b/config.json", json.dumps(config | {"architectures": None}))
    refused(headless, "no tagging head")
    unnamed = tiny(tmp_path / "c", labels=[f"LABEL_{n}" for n in range(3)])
    refused(unnamed, "no label names", "--labels")
    refused(unnamed, "3 labels", options=("--labels", "O,B-X"))
    refused("c", "hf:c")
    refused("hf:./absent", "cannot be loaded")
    assert not (tmp_path / "out").exists()
    assert cli("tag", unnamed, "in", "-o", "out", "--labels", "O,B-X,I-X").status == 0


def test_score_on_conll(quick, data):
    gold = read(data / "conll2003/eng.testb")[::10]  # benchmarks/hf_speed.py scores it all
    assert score(gold, quick.tag(gold)).overall.f1 >= 0.89
