"""Decomposed accents match composed ones everywhere, and are written back as they came."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from unicodedata import normalize

import pytest

from helpers import STORED, document, first_choices, write
from nermend.core import Document, Sentence, sentences_of
from nermend.core import documents as text
from nermend.core.annotations import AnnotatedDocument
from nermend.demo import load_sample
from nermend.formats import read
from nermend.formats.columns.writing import as_columns
from nermend.formats.offsets import tokenise
from nermend.formats.registry import ENTRIES
from nermend.learning.storage import Store
from nermend.live import load_tagger
from nermend.repair import load
from nermend.taggers import FunctionTagger
from nermend.taggers.hmm import train_hmm
from nermend.taggers.system import Recipe
from nermend.taggers.systems import save_system, train_system
from nermend.taggers.vectors import read_vectors

ACCENTED = str.maketrans({"e": "é", "u": "ü", "a": "ậ", "k": "한"})
LINES = "[PER Zoë Müller] left [LOC Orléans] .", "[LOC 서울] écrit à [PER José] ."


def nfd(string):
    return normalize("NFD", string)


def nfc(string):
    return normalize("NFC", string)


def accented(documents, form=nfc):
    return [
        Document(
            tuple(
                replace(s, tokens=[form(token.translate(ACCENTED)) for token in s.tokens])
                for s in each.sentences
            )
        )
        for each in documents
    ]


def entities(documents):
    return [sentence.spans for sentence in sentences_of(documents)]


@pytest.fixture(scope="module")
def texts():
    train, gold = load_sample("train")[:12], load_sample("test")[:14]
    parts = {"train": train, "gold": gold, "pred": first_choices(train_hmm(train).tag(gold))}
    parts |= {"gold2": parts["gold"][:7], "pred2": parts["pred"][:7]}
    found = {name: as_columns(accented(part)) for name, part in parts.items()}
    names = (s.words(span) for s in sentences_of(accented(gold)) for span in s.spans)
    return found | {"list.txt": "".join(" ".join(words) + "\n" for words in names)}


COMMANDS = [
    ["score gold pred --json"],
    ["analyze gold pred --train train --json"],
    ["compare gold pred same --train train --json"],
    ["drop gold2 pred2 gold pred --train train --json"],
    ["train lookup train --dev gold -o m --json", "explain m gold2 --train train --json"],
    ["train hmm train --dev gold -o m --json", "tag m gold -o out.conll --json"],
    ["audit gold pred --train train --json"],
    [
        "repair fit gold pred --train train --gazetteer list.txt -o m --json",
        "repair apply m pred2 -o out.conll --changes changes.csv --json",
    ],
]


@pytest.mark.parametrize("commands", COMMANDS, ids=lambda commands: commands[0][:12])
def test_any_one_file_may_be_decomposed(commands, texts, cli):
    texts = texts | {"same": texts["gold"]}
    used = [name for name in texts if name in " ".join(commands).split()]

    def results(decomposed):
        for name in used:
            write(Path(name), nfd(texts[name]) if name == decomposed else texts[name])
        printed = [json.dumps(cli(*each.split()).json, ensure_ascii=False) for each in commands]
        written = [path.read_text("utf-8") for path in sorted(Path().glob("[oc]*.c*"))]
        return [nfc(each) for each in printed + written]

    wanted = results(None)
    for name in used:
        assert nfd(texts[name]) != texts[name]
        assert results(name) == wanted, name


@pytest.mark.parametrize(("trained", "tagged"), [(nfc, nfd), (nfd, nfc)])
def test_lookup_and_seen_entities(trained, tagged, cli):
    write(Path("train"), trained(as_columns([document(*LINES)])))
    gold = write(Path("gold"), tagged(as_columns([document(*LINES)])))
    cli("train", "lookup", "train", "-o", "m")
    cli("tag", "m", gold, "-o", "out.conll")
    assert Path("out.conll").read_bytes() == gold.read_bytes()
    found = cli("analyze", gold, "out.conll", "--train", "train", "--json").json["familiarity"]
    assert (found["seen"]["gold"], found["unseen"]["gold"]) == (4, 0)


@pytest.mark.parametrize("entry", [e for e in ENTRIES if e.format.write], ids=lambda e: e.name)
def test_every_format_is_written_in_the_users_characters(entry, cli):
    if entry.name == "docbin":
        pytest.importorskip("spacy")
    lines = [nfd(LINES[0]), LINES[1]]
    wanted = [[word.rstrip("]") for word in line.split() if word[0] != "["] for line in lines]
    write(Path("in.conll"), [document(*lines)])
    out = "out" + (entry.endings[0] if entry.endings else ".txt")
    assert cli("convert", "in.conll", out, "--to", entry.name, "--drop", "documents").status == 0
    assert "".join(t for s in sentences_of(read(out)) for t in s.verbatim) == "".join(
        word for words in wanted for word in words
    )


def test_offsets_count_the_users_characters(cli):
    cli("train", "lookup", write(Path("train"), [document(*LINES)]), "-o", "m")
    raw = nfd("Zoë Müller left Orléans. 서울 écrit à José.\n")
    cli("tag", "m", write(Path("raw.txt"), raw), "-o", "out.jsonl", "--format", "text")
    lines = [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]
    found = [(raw[e["start"] : e["end"]], e["text"]) for line in lines for e in line["entities"]]
    assert found == [(nfd(name),) * 2 for name in ("Zoë Müller", "Orléans", "서울", "José")]
    assert all(line["tokens"] == [raw[a:b] for a, b in line["offsets"]] for line in lines)


def test_repair_and_augmenting_write_the_users_characters(texts, cli):
    write(Path("pred"), nfd(texts["pred"]))
    run = cli("repair", "apply", "pred", "-o", "out", "--changes", "c.json", "--json")
    assert run.json["changes"]
    old, new = (Path(name).read_text("utf-8").split()[::2] for name in ("pred", "out"))
    assert new == old
    changes = json.loads(Path("c.json").read_text("utf-8"))
    assert all(each["context"] == nfd(each["context"]) for each in changes)
    cli("convert", "pred", "more.conll", "--augment")
    assert set(Path("more.conll").read_text("utf-8").split()[::2]) == {*old, "[MASK]"}


def test_text_is_cut_alike_in_either_form():
    parts = "É. Zola", "the É.U. army", "www.a.fr/café", "が서울.", "a@b.café", "Café's", "ড়\r\nậ"
    for raw in map(" ".join, combinations(parts, 2)):
        composed, decomposed = (
            [[nfc(each[a:b]) for a, b in tokens] for tokens in tokenise(each)]
            for each in (nfc(raw), nfd(raw))
        )
        assert decomposed == composed
    raw = nfd("É. Zola left.")
    assert [[raw[a:b] for a, b in s] for s in tokenise(raw)] == [[nfd("É."), "Zola", "left", "."]]


def test_a_sentence_keeps_its_characters_only_while_it_keeps_its_tokens():
    sentence = Sentence([nfd("José"), "é"])
    assert sentence.tokens == ("José", "é")
    assert sentence.untagged().verbatim == (nfd("José"), "é")
    assert replace(sentence, tokens=("a", "b")).verbatim == ("a", "b")
    assert AnnotatedDocument(((nfd("José"),),)).sentences == (("José",),)
    assert not text.drop_held_out([Document((sentence,))], [document("José é")])[0].sentences


def test_other_taggers_are_given_composed_text():
    tagger = FunctionTagger(lambda batch: [["B-PER" if w == "José" else "O" for w in batch[0]]])
    (tagged,) = sentences_of(tagger.tag([document(nfd("José left"))]))
    assert (tagged.spans, tagged.verbatim) == (
        document("[PER José] left").sentences[0].spans,
        (nfd("José"), "left"),
    )


def test_a_vector_file_may_be_decomposed(tmp_path):
    lines = f"{nfd('café')} 1 0\n{nfd('é')} 0 1\né 0 -1\n"
    vectors = read_vectors(write(tmp_path / "v.txt", lines))
    found = vectors.of(["café", "Café", "é"], any_case=True)
    assert (found / abs(found).max()).round(3).tolist() == [[1, 0], [1, 0], [0, -1]]


@pytest.fixture
def uncomposed(monkeypatch):
    """Within it, sentences stay decomposed, as they did in the releases up to 0.3."""

    def run(function):
        with monkeypatch.context() as patch:
            patch.setattr(text, "compose_tokens", lambda tokens: tokens)
            return function()

    return run


@pytest.mark.parametrize("kind", ["lookup", "hmm", "crf-tuned"])
def test_a_tagger_that_was_stored_with_decomposed_words(kind, uncomposed, tmp_path):
    recipe = Recipe()
    if kind == "crf-tuned":
        pytest.importorskip("torch")
        recipe = Recipe(epochs=60)
    lines = "[PER éé] üü [LOC ää] öö", "öö [LOC ää] üü [PER éé]"
    old = uncomposed(lambda: train_system(kind, [document(*map(nfd, lines * 8))], recipe=recipe))
    save_system(old, tmp_path / "m")
    for form in nfc, nfd:
        gold = [document(*map(form, lines))]
        assert entities(load_tagger(tmp_path / "m").tag(gold)) == entities(gold)


def test_a_repairer_that_was_stored_with_decomposed_words(tmp_path):
    """Format 1 holds its words as they were, so a copy of its sample can be given accents."""
    store, samples = Store("repairer", version=1), STORED
    new, found = accented_names(read(samples / "input.conll")), []
    for form in (nfc, nfd, str.upper):
        with store.open(samples / "repairer-1") as (plain, words, arrays):
            spelt = json.loads(words.decode().replace("arn", form("arń")))
            store.save(tmp_path / "r", store.files(plain, spelt, arrays))
        found.append(
            [(x.added, round(x.confidence, 3)) for x in load(tmp_path / "r").apply(new).changes]
        )
    assert found[0] == found[1] != found[2]


def accented_names(documents):
    spelt = (
        replace(s, tokens=[w.replace("arn", "arń") for w in s.tokens])
        for s in sentences_of(documents)
    )
    return text.regroup(spelt, documents)
