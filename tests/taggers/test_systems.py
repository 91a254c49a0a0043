"""Agarwal et al.'s systems: the lookup table, and the CRF over its encoders."""

import random
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from helpers import STORED, document, write
from nermend.analysis import analyze
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.demo import load_sample
from nermend.formats import Scheme, read
from nermend.formats.tags import find_chunks, to_tags
from nermend.live import load_tagger
from nermend.scoring import score
from nermend.taggers.system import Recipe
from nermend.taggers.systems import save_system, train_system
from nermend.taggers.tagset import TagEncoding

SEES = {
    "logreg": {0},
    "crf-fixed": {0},
    "crf-tuned": {0},
    "context-fw": {-1},
    "context-bw": {1},
    "context-bi": {-1, 1},
    "bilstm-crf": {-1, 0, 1},
    "gated": {-1, 0, 1},
}
"""Whether each system reads the words before, the word itself, and the words after."""
TEXT = [
    document(
        "[PER Ada Finch] left [LOC Skarne] .",
        "Boats reached [LOC Port Ellery] on Monday .",
        "Mr [PER Oduya] met [PER Ada] [PER Lind] in [LOC Skarne] .",
    )
]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def names(tagger, line):
    (sentence,) = tagger.tag([document(line)])[0].sentences
    return [(" ".join(sentence.words(span)), span.label) for span in sentence.spans]


def well_formed(tags, scheme, length):
    """Every path that is its own names' spelling, with those names."""
    for path in product(range(len(tags)), repeat=length):
        spans = tuple(chunk.span for chunk in find_chunks([tags[at] for at in path]))
        if to_tags(spans, length, scheme) == [tags[at] for at in path]:
            yield path, spans


def path_score(path, scores, moves):
    steps = (-1, *path, -1)
    return scores[range(len(path)), path].sum() + moves[steps[1:], steps[:-1]].sum()


@pytest.mark.parametrize(
    ("test", "counts", "untyped"),
    [
        ("conll2003/eng.testb", (4594, 5461, 8112), 77.42),
        ("wikigold/wikigold.conll.txt", (1831, 2762, 6431), 56.11),
    ],
)
def test_lookup_gives_the_published_counts(data, test, counts, untyped):
    gold = read(data / test)
    tagged = train_system("lookup", read(data / "conll2003/eng.train")).tag(gold)
    found = score(gold, tagged, level="token").overall
    assert (found.correct, found.predicted, found.gold) == counts
    assert round(100 * score(gold, tagged, level="token", typed=False).overall.f1, 2) == untyped
    if "testb" in test:
        assert list(analyze(gold, tagged).errors.values()) == [2924, 235, 1460, 171, 1029, 1315]


def test_lookup_leaves_ties_and_unseen_words_out_but_offers_them_next():
    text = document("[PER Jordan] , [LOC Jordan]", "[LOC Bath] [PER Bath] , [LOC Bath] , [PER Li]")
    lookup = train_system("lookup", [text])
    assert names(lookup, "Jordan , Bath , bath , Wu") == [("Bath", "LOC")]
    for word, label in (("Jordan", "PER"), ("Wu", "PER")):
        (tagged,) = lookup.tag([document(word)], nbest=3)[0].sentences
        assert [each.spans for each in tagged.candidates[:2]] == [(), (Span(0, 1, label),)]
        assert sum(np.exp(each.score) for each in tagged.candidates) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(12))
def test_the_likelihood_equals_enumeration(torch, seed):
    from nermend.encoders.pytorch import pad_rows
    from nermend.taggers.neural.crf import log_likelihood

    rng, scheme = np.random.default_rng(seed), (Scheme.IO, Scheme.BIOES)[seed % 2]
    tag_set = TagEncoding(("A", "B"), scheme).tag_set
    size, lengths = len(tag_set.tags), rng.integers(1, 5, size=3)
    scores = 3 * rng.normal(size=(3, max(lengths), size))
    moves, paths, wanted = rng.normal(size=(size + 1, size + 1)), [], []
    for own, length in zip(scores, lengths, strict=True):
        every = [path for path, _ in well_formed(tag_set.tags, scheme, length)]
        paths.append(every[rng.integers(len(every))])
        total = np.logaddexp.reduce([path_score(path, own, moves) for path in every])
        wanted.append(path_score(paths[-1], own, moves) - total)
    found = log_likelihood(
        torch.tensor(scores), torch.tensor(moves + tag_set.bans), *pad_rows(paths, "cpu")
    )
    assert found.tolist() == pytest.approx(wanted)


@pytest.mark.parametrize(("kind", "preset"), [("bilstm-crf", "best"), ("crf-tuned", "paper")])
def test_lists_equal_enumeration(torch, kind, preset):
    tagger = train_system(kind, TEXT, recipe=Recipe(epochs=5, preset=preset))
    tokens, scheme = ("Mr", "Ada", "Vane", "left"), tagger.network.design.scheme
    (scores,), moves = tagger.emissions([tokens]), tagger.network.moves.detach().numpy()
    every = well_formed(TagEncoding(tagger.types, scheme).tag_set.tags, scheme, 4)
    totals = {spans: path_score(path, scores, moves) for path, spans in every}
    best = sorted(totals, key=totals.get, reverse=True)[:30]
    (found,) = tagger.tag([Document((Sentence(tokens),))], nbest=30)[0].sentences
    total = np.logaddexp.reduce(list(totals.values()))
    assert np.abs(moves).max() > 0
    assert [each.spans for each in found.candidates] == best
    wanted = [totals[spans] - total for spans in best]
    assert [each.score for each in found.candidates] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("preset", ["best", "paper"])
@pytest.mark.parametrize("kind", SEES)
def test_each_encoder_sees_only_what_it_should(torch, kind, preset):
    tagger = train_system(kind, TEXT, recipe=Recipe(epochs=2, preset=preset))
    tokens, longer = ("Boats", "left", "Skarne", "on", "Monday"), ("Ada",) * 9
    before = tagger.emissions([tokens, longer])[0]
    assert before == pytest.approx(tagger.emissions([tokens])[0], abs=1e-5)  # padding is unseen
    for changed in range(len(tokens)):
        after = tagger.emissions([(*tokens[:changed], "Oduya", *tokens[changed + 1 :]), longer])[0]
        moved = np.abs(after - before).max(axis=1) > 0
        assert moved.tolist() == [np.sign(changed - at) in SEES[kind] for at in range(len(tokens))]


@pytest.mark.parametrize("kind", ["lookup", *SEES])
def test_each_system_learns_and_its_folder_gives_the_same_lists(request, tmp_path, kind):
    if kind != "lookup":
        request.getfixturevalue("torch")
    train, test = load_sample("train"), load_sample("test")[:20]
    tagger = train_system(kind, train, recipe=Recipe(epochs=None if kind == "lookup" else 8))
    save_system(tagger, tmp_path)
    tagged = tagger.tag(test, nbest=5)
    assert load_tagger(tmp_path).tag(test, nbest=5) == tagged
    assert min(len(sentence.candidates) for sentence in sentences_of(tagged)) == 5
    assert score(test, tagged, level="token").overall.f1 > (
        0.55 if 0 in SEES.get(kind, ()) else 0.15
    )


def test_the_seed_decides_the_model(torch):
    files = [
        train_system("gated", TEXT, recipe=Recipe(epochs=2, seed=n)).files() for n in (1, 1, 2)
    ]
    assert files[0] == files[1] != files[2]


def test_the_best_epoch_on_dev_is_kept(torch, cli):
    write(Path("train.conll"), TEXT)
    write(Path("dev.conll"), [document("[LOC Ada Finch] [PER left] [PER Skarne] [LOC .]")])
    run = cli("train", "crf-tuned", "train.conll", "--dev", "dev.conll", "-o", "m", "--json")
    scores = run.json["dev_by_epoch"]
    assert scores[run.json["kept_epoch"] - 1] == max(scores) > scores[-1]
    assert f"Epoch 1 of {len(scores)}" in run.err
    cli("tag", "m", "dev.conll", "-o", "out.conll")
    kept = cli("score", "dev.conll", "out.conll", "--level", "token", "--json").json
    assert kept["overall"]["f1"] == max(scores)


@pytest.mark.parametrize("kind", ["logreg", "crf-fixed", "crf-tuned"])
def test_vectors_reach_words_that_training_never_saw_and_travel_with_the_model(torch, cli, kind):
    rng, centres = random.Random(0), {"PER": (3, 0, 0), "LOC": (0, 3, 0), "O": (0, 0, 3)}
    words = {f"w{n}": rng.choice(list(centres)) for n in range(400)}
    rows = (
        " ".join([w, *(str(x + rng.random()) for x in centres[t] * 30)]) for w, t in words.items()
    )
    write(Path("vectors.txt"), "\n".join(rows))
    lines = [
        f"{word} {label if label == 'O' else 'B-' + label}\n\n" for word, label in words.items()
    ]
    write(Path("train.conll"), "".join(lines[:300] * 3))
    write(Path("test.conll"), "".join(lines[300:]))
    assert cli("train", kind, "train.conll", "--vectors", "vectors.txt", "-o", "m").status == 0
    Path("vectors.txt").unlink()
    cli("tag", "m", "test.conll", "-o", "out.conll")
    assert cli("score", "test.conll", "out.conll", "--json").json["overall"]["f1"] > 0.95


def test_vectors_of_another_language_and_dev_text_of_other_types_are_refused(torch, cli):
    write(Path("train.conll"), TEXT)
    write(Path("v.txt"), "der 1 2\ndie 2 1\n")
    write(Path("dev.conll"), [document("[X Ada]")])
    command = "train", "logreg", "train.conll", "-o", "m"
    assert "only 0% of the training text's tokens" in cli(*command, "--vectors", "v.txt").err
    cli(*command, "--dev", "dev.conll").assert_refused("dev.conll", "none of its types")


def test_chinese_is_learnt_by_character(torch):
    lines = "[PER 王 小 明] 访 问 [LOC 北 京] 。", "[PER 李 华] 离 开 [LOC 上 海] 。"
    tagger = train_system("bilstm-crf", [document(*lines)])
    assert names(tagger, "王 小 明 离 开 北 京 。") == [("王 小 明", "PER"), ("北 京", "LOC")]
    assert "not mostly Chinese" in tagger.notes(TEXT)[0]


def test_a_very_long_sentence_is_cut_between_names(torch):
    from nermend.taggers.neural.crf import _cut_long_sentence

    (sentence,) = document(" ".join(["[PER Ada B Finch] and"] * 300 + ["x"])).sentences
    shifted = Sentence(
        ("x", "x", *sentence.tokens), [Span(s.start + 2, s.end + 2, "PER") for s in sentence.spans]
    )
    parts = list(_cut_long_sentence(shifted))
    assert sum((part.tokens for part in parts), ()) == shifted.tokens
    assert [p.words(span) for p in parts for span in p.spans] == [("Ada", "B", "Finch")] * 300
    assert max(len(part.tokens) for part in parts) < 260


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lookup", "--vectors", "v.txt"], "--vectors is not for lookup"),
        (["hmm", "--epochs", "3"], "--epochs is not for hmm"),
        (["gated", "--encoder", "bert"], "--encoder is not for gated"),
        (["logreg", "--monocase"], "--monocase is not for logreg"),
        (["logreg", "--epochs", "0"], "out of range"),
    ],
)
def test_choices_that_would_do_nothing_are_refused(cli, arguments, message):
    write(Path("train.conll"), TEXT)
    cli("train", arguments[0], "train.conll", "-o", "m", *arguments[1:]).assert_refused(message)
    assert not Path("m").exists()


def test_a_missing_library_is_named_with_its_extra(cli, monkeypatch):
    monkeypatch.setattr("nermend.core.errors.find_spec", lambda name: None)
    write(Path("train.conll"), TEXT)
    cli("train", "gated", "train.conll", "-o", "m").assert_refused("torch", "nermend[neural]")
    assert cli("train", "lookup", "train.conll", "-o", "m").status == 0


def test_a_tagger_replaces_another_kind_whole_and_never_a_repairer(cli, news):
    write(Path("train.conll"), TEXT)
    for kind, stem in (("hmm", "hmm"), ("lookup", "tagger"), ("hmm", "hmm")):
        assert cli("train", kind, "train.conll", "-o", "m").status == 0
        assert {path.name[: len(stem)] for path in Path("m").iterdir()} == {stem}
    cli("train", "lookup", "train.conll", "-o", news.repairer).assert_refused("other things")
    cli("repair", "fit", "train.conll", "--system", "lookup", "-o", "m").assert_refused("other")


@pytest.mark.parametrize("kind", ["lookup", "context-bi"])
def test_any_system_can_be_fitted_with_its_repairer(request, cli, kind):
    options = [] if kind == "lookup" else request.getfixturevalue("torch") and ["--epochs", "6"]
    write(Path("train.conll"), load_sample("train"))
    write(Path("test.conll"), load_sample("test"))
    assert cli("repair", "fit", "train.conll", "--system", kind, *options, "-o", "r").status == 0
    cli("train", kind, "train.conll", *options, "-o", "t")
    scores = []
    for tagger in "tr":
        cli("tag", tagger, "test.conll", "-o", "out.conll")
        scores.append(cli("score", "test.conll", "out.conll", "--json").json["overall"]["f1"])
    assert scores[1] > scores[0] + 0.03
    Path("r/tagger-words.json").write_text("[]")
    cli("tag", "r", "test.conll", "-o", "out.conll").assert_refused("damaged", "tagger-words.json")


@pytest.mark.parametrize("name", ["tagger-1-lookup", "tagger-1-gated", "tagger-1-transformer"])
def test_stored_taggers_open_and_tag_as_they_did(tmp_path, name):
    if "lookup" not in name:
        pytest.importorskip("transformers" if "transformer" in name else "torch")
    folder = shutil.copytree(STORED / name, tmp_path / name)
    for file in folder.glob("*.json"):  # as Git checks them out on Windows
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    wanted = read(STORED / f"{name}.conll")
    tagged = load_tagger(folder, exact=True).tag(wanted)
    assert score(wanted, tagged).overall.f1 == 1
