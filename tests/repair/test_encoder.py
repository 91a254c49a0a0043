"""An encoder as evidence. It is small and random, so it knows only what the labels teach it."""

import pickle
import random
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers import STORED, document, tiny_encoder, write
from nermend.core import Sentence, sentences_of, silent
from nermend.core.documents import regroup
from nermend.formats import Scheme, read
from nermend.learning.crf import posterior
from nermend.live import load_tagger, train_file
from nermend.repair import fit, load, save
from nermend.scoring import score
from nermend.taggers.tagset import TagEncoding

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from nermend.encoders.subwords import Window  # noqa: E402
from nermend.taggers.neural import fine_tuning as cross_tuning  # noqa: E402
from nermend.taggers.neural.tuner import (  # noqa: E402
    FEW_LABELS,
    FrozenLayers,
    Head,
    Tuner,
    sequence_loss,
)
from nermend.taggers.tagset import side_matrix, side_sums  # noqa: E402

PLACES = (10, "PER"), (13, "LOC")


def by_place(seed, count=120, *, shuffled=False):
    """The type follows from the name's place in a long sentence, which no other source sees."""
    rng = random.Random(seed)

    def line():
        words, (at, label) = rng.choices(["left", "reached"], k=24), rng.choice(PLACES)
        words[at] = f"[{rng.choice(['PER', 'LOC']) if shuffled else label} Jordan]"
        return " ".join(words)

    return [document(line()) for _ in range(count)]


def untagged(documents):
    return regroup(map(Sentence.untagged, sentences_of(documents)), documents)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def fitted(encoder):
    return fit(by_place(0), untagged(by_place(0)), encoder=encoder)


def test_it_finds_what_the_tagger_never_proposed(fitted):
    result = fitted.repairer.apply(untagged(by_place(1)))
    assert score(by_place(1), result.documents).overall.f1 > 0.95
    assert "judged by the encoder" in " ".join(result.changes[0].evidence)
    options = {name: counts.f1 for name, counts in fitted.options.items()}
    assert options["tagger"] == 0 < options["repair"] < 0.8 < options["both"]
    assert "the tagger, and its bill, can go" in fitted.advice


def test_with_shuffled_labels_the_forecast_shows_no_gain_from_it(encoder):
    """Each text stands twice, and in the training text, where a leak would find its answer."""
    gold = by_place(0, 80, shuffled=True)
    fitted = fit(gold * 2, coin_tosses(gold) * 2, train=gold, encoder=encoder)
    assert max(counts.f1 for counts in fitted.options.values()) < 0.65
    assert "Use both" not in fitted.advice


def coin_tosses(gold):
    rng = random.Random(1)
    guessed = (
        replace(s, spans=[replace(s.spans[0], label=rng.choice(["PER", "LOC"]))])
        for s in sentences_of(gold)
    )
    return list(regroup(guessed, gold))


def test_no_fold_is_tuned_on_its_own_sentences(encoder, monkeypatch):
    folds, seen, train = [by_place(seed, 6) for seed in range(3)], [], Tuner.train
    folds[1].append(folds[0][0])

    def recorded(self, examples, *others, **options):
        seen.append({each.sentence.tokens for each in examples})
        return train(self, examples, *others, **options | {"epochs": 1})

    monkeypatch.setattr(Tuner, "train", recorded)
    types = "LOC", "PER"
    cross_tuning.cross_tune(str(encoder), folds, by_place(9) + folds[2], types, "en", 0, silent)
    texts = [{s.tokens for s in sentences_of(fold)} for fold in folds]
    first, *others, last = seen
    assert all(not (first | own) & text for own, text in zip(others, texts, strict=True))
    assert last == set().union(*texts)


def test_more_text_takes_no_more_tuning(encoder, monkeypatch):
    monkeypatch.setattr(cross_tuning, "_MOST_OF_GOLD", 1000)
    steps = []
    folds = [by_place(seed, 400) for seed in range(2)]
    cross_tuning.cross_tune(
        str(encoder), folds, (), ("LOC", "PER"), "en", 0, lambda *x: steps.append(x)
    )
    _, done, total = steps[-1]
    assert done == total < 3 * 1100


def test_the_repairer_holds_all_that_it_needs(encoder, cli, tmp_path):
    own = shutil.copytree(encoder, tmp_path / "own")
    before = {file.name: file.read_bytes() for file in own.iterdir()}
    gold, blank = write(Path("gold"), by_place(0)), write(Path("pred"), untagged(by_place(0)))
    run = cli("repair", "fit", gold, blank, "--encoder", own, "-o", "r")
    assert re.search(r"the encoder alone +100\.00", run.out)
    assert {file.name: file.read_bytes() for file in own.iterdir()} == before
    shutil.rmtree(own)
    assert Path("r/encoder/model.safetensors").exists()

    write(Path("TEXT"), untagged(by_place(1)))
    cli("repair", "apply", "r", "TEXT", "-o", "repaired")
    cli(*shlex.split(re.search(r"nermend (tag .*)", run.out)[1]))
    for output in ("repaired", "OUT"):
        assert score(by_place(1), read(Path(output))).overall.f1 > 0.95

    Path("r/encoder/config.json").write_text("{}")
    cli("repair", "apply", "r", "TEXT", "-o", "x").assert_refused("damaged")
    assert cli("repair", "fit", gold, gold, "-o", "r").status == 0
    assert not Path("r/encoder").exists()


def test_a_stored_repairer_and_a_pickled_pipeline_do_the_same(fitted, tmp_path):
    spacy = pytest.importorskip("spacy")
    save(fitted.repairer, tmp_path / "r")
    text = untagged(by_place(1, 10))
    assert load(tmp_path / "r").apply(text).documents == fitted.repairer.apply(text).documents
    nlp = spacy.blank("en")
    nlp.add_pipe("nermend_repair", config={"path": str(tmp_path / "r")})
    doc = pickle.loads(pickle.dumps(nlp))("left " * 10 + "Jordan" + " left" * 13)
    assert [(each.text, each.label_) for each in doc.ents] == [("Jordan", "PER")]


def test_a_stored_repairer_still_reads_with_its_encoder():
    """Never regenerate these files: they stand for the repairers that users have stored."""
    repairer = load(STORED / "repairer-4-encoder")
    assert list(repairer.apply(untagged(by_place(1))).documents) == by_place(1)


def test_the_report_sets_the_options_side_by_side(encoder, cli):
    gold = write(Path("gold"), by_place(0))
    run = cli(
        "report",
        gold,
        write(Path("pred"), coin_tosses(by_place(0))),
        "--encoder",
        encoder,
        "-o",
        "page.html",
        "--json",
    )
    assert list(run.json["repair"]["options"]) == ["tagger", "repair", "encoder", "both"]
    page = Path("page.html").read_text("utf-8")
    assert "What to do with these labels" in page and "--encoder" in page


def test_a_taggers_knowledge_carries_over_to_new_types(encoder, tmp_path):
    train_file("transformer", write(tmp_path / "old", by_place(0)), tmp_path / "t", encoder=encoder)
    names = {"PER": "hero", "LOC": "port"}
    renamed = [
        replace(s, spans=[replace(x, label=names[x.label]) for x in s.spans])
        for s in sentences_of(by_place(1))
    ]
    tuner = Tuner(str(tmp_path / "t"), ("hero", "port"), replace(FEW_LABELS, scheme=Scheme.BIOES))
    assert tuner.inherit(renamed[:10])
    lists = tuner.encoding.tag_set.candidates(tuner.scores([s.tokens for s in renamed]), 1)
    assert [each[0].spans for each in lists] == [s.spans for s in renamed]
    assert load_tagger(tmp_path / "t").types == ("LOC", "PER")


def test_the_loss_and_probabilities_equal_a_sum_over_all_taggings():
    torch.manual_seed(0)
    encoding, length = TagEncoding(("A", "B"), Scheme.BIOES), 3
    head, reader = Head(4, encoding), side_matrix(encoding)
    torch.nn.init.normal_(head.weights)
    states = torch.randn(length, 4)
    scores = head(states)
    assert torch.allclose(head.plain()(states), scores, atol=1e-5)
    (every,) = encoding.tag_set.candidates([scores.detach().numpy()], 100)
    paths = torch.tensor([encoding.path(Sentence(("w",) * length, x.spans)) for x in every])
    logs = scores[torch.arange(length), paths].sum(dim=1).log_softmax(dim=0)
    wanted = torch.eye(scores.shape[1])[paths[5]]
    losses = -logs[5], sequence_loss(scores, wanted, [length], reader)
    slopes = (torch.autograd.grad(x, head.weights, retain_graph=True)[0] for x in losses)
    assert torch.allclose(*slopes, atol=1e-4)

    found = posterior(side_sums(scores.detach().numpy(), reader), np.array([0]), np.array([length]))
    having = [any((s.start, s.end, s.label) == (0, 2, "B") for s in x.spans) for x in every]
    chance = found.spans(np.array([0]), np.array([2]))[0, 1]
    assert chance == pytest.approx(logs.exp()[having].sum().item(), rel=1e-3)


@pytest.mark.parametrize(
    "kind", ["bert", "roberta", "distilbert", "deberta-v2", "modernbert", "albert"]
)
def test_remembered_lower_layers_give_the_models_own_output(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 20}
    config = transformers.AutoConfig.for_model(kind, **sizes, intermediate_size=16, pad_token_id=0)
    model = transformers.AutoModelForTokenClassification.from_config(config).eval()
    frozen, pieces = FrozenLayers(model, 2 / 3), torch.tensor([[3, 4, 5, 6], [7, 8, 0, 0]])
    windows = [Window([3, 4, 5, 6], [], []), Window([7, 8], [], [])]
    plain = model(input_ids=pieces, attention_mask=(pieces > 0).long()).logits[pieces > 0]
    for given in (pieces, pieces.flip(0) + 1)[: 1 if kind == "albert" else 2]:
        with frozen.remembering(windows):
            logits = model(input_ids=given, attention_mask=(pieces > 0).long()).logits
        assert torch.allclose(logits[pieces > 0], plain, atol=0.02)


def test_refusals(encoder, cli):
    gold, few = write(Path("gold"), by_place(0)), write(Path("few"), by_place(0, 3))
    cli(
        "repair", "fit", gold, gold, "--encoder", Path("gold").absolute(), "-o", "r"
    ).assert_refused("encoder")
    cli("repair", "fit", few, few, "--encoder", encoder, "-o", "r").assert_refused("10 sentences")
    cli("repair", "fit", gold, gold, "--encoder", encoder, "-o", encoder).assert_refused()
    assert not Path("r").exists()
