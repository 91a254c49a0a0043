"""Text in, entities out: taggers, repairers and scores on Python strings."""

import json
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nermend
from helpers import tiny_encoder
from nermend import Entity
from nermend.core import InputError, sentences_of
from nermend.core.errors import reword_flags
from nermend.demo import as_record, load_sample
from nermend.formats import read
from nermend.formats.records import locate_tokens
from nermend.taggers import FunctionTagger, TextTagger

WORDS = [
    "Ada",
    "Oslo-based",
    "left",
    "Jose\u0301",
    "👩‍👩‍👧",
    "北京大学",
    "U.S.",
    "It",
    "met.",
    "𠮷田",
]
GAPS = [" ", " ", "  ", "\t", "\r\n", "\n\n", "\u00a0", "\u3000", ", ", ". "]


def random_text(rng):
    parts = (rng.choice(WORDS) + rng.choice(GAPS) for _ in range(rng.randrange(12)))
    return rng.choice(["", " ", "\ufeff", "\n"]) + "".join(parts)


def random_spans(rng, text):
    """They may nest, cut words and cross sentences."""
    letters = [at for at, character in enumerate(text) if character.isalpha()]
    pairs = (sorted(rng.choices(letters, k=2)) for _ in range(rng.randrange(4) * bool(letters)))
    return sorted({(first, last + 1, rng.choice("AB")) for first, last in pairs})


def triples(entities):
    return [(each.start, each.end, each.label) for each in entities]


@pytest.fixture(scope="module")
def raw(demo):
    def columns(name):
        lines = demo.page.with_name(f"demo-{name}.jsonl").read_text("utf-8").splitlines()
        rows = list(map(json.loads, lines))
        return [row["text"] for row in rows], [row["entities"] for row in rows]

    return {name: columns(name) for name in ("labels", "spacy", "new", "new-labels")}


@pytest.fixture(scope="module")
def fitted(raw):
    return nermend.fit_repairer(*raw["labels"], raw["spacy"][1])


@pytest.mark.parametrize("seed", range(5))
def test_a_function_of_strings_comes_back_to_the_character(seed):
    rng = random.Random(seed)
    known = {(text := random_text(rng)): random_spans(rng, text) for _ in range(60)}
    found = TextTagger(lambda texts: [known[text] for text in texts])(known.keys())
    for (text, spans), entities in zip(known.items(), found, strict=True):
        assert triples(entities) == spans
        assert [each.text for each in entities] == [text[a:b] for a, b, _ in spans]


@pytest.mark.parametrize("seed", range(5))
def test_a_tagger_of_tokens_gives_offsets_into_the_string(seed):
    names = "Ada", "Jos\u00e9", "京"
    tagger = FunctionTagger(lambda rows: [["B-X" if w in names else "O" for w in r] for r in rows])
    rng = random.Random(seed)
    for text in (random_text(rng) for _ in range(60)):
        expected = re.finditer("Ada|Jose\u0301|京", text)
        assert tagger(text) == [Entity(*each.span(), "X", each[0]) for each in expected]


@pytest.mark.parametrize("seed", range(5))
def test_scores_count_what_sets_of_offsets_do(seed):
    rng = random.Random(seed)
    texts = [random_text(rng) for _ in range(60)]
    gold = [random_spans(rng, text) for text in texts]
    given = [g[1:] + random_spans(rng, text) for g, text in zip(gold, texts, strict=True)]
    left, right = ({(n, *s) for n, row in enumerate(side) for s in row} for side in (gold, given))
    expected = len(left), len(right), len(left & right)
    for result in (
        nermend.score(gold, given, texts=texts),
        nermend.analyze(texts, gold, given).score,
    ):
        counts = result.overall
        assert (counts.gold, counts.predicted, counts.correct) == expected


@pytest.mark.parametrize("seed", range(3))
def test_repair_keeps_offsets_and_lists_every_difference(seed, fitted):
    rng = random.Random(seed)
    texts = [random_text(rng) for _ in range(40)]
    given = [[(a, b, "GPE") for a, b, x in random_spans(rng, t) if x == "A"] for t in texts]
    for repairer in fitted.repairer, nermend.load_repairer():
        for text, old, new in zip(texts, given, repairer(texts, given), strict=True):
            assert all(each.text == text[each.start : each.end] for each in new)
            before, after = (
                {(e["start"], e["end"], e["label"]) for change in new.changes for e in change[side]}
                for side in ("before", "after")
            )
            assert set(triples(new)) == (set(old) - before) | after


def test_partial_credit_characters_and_beta():
    texts, gold, given = (
        ["Ada Finch left 北京."],
        [[(0, 9, "PER"), (15, 17, "LOC")]],
        [[(0, 2, "PER")]],
    )
    assert nermend.score(gold, given, texts=texts, match="partial").overall.correct == 0.5
    result = nermend.score(gold, given, texts=texts, level="character", beta=2)
    assert (result.overall.gold, result.overall.correct) == (10, 2)
    assert result.to_dict()["overall"]["f_beta"] == pytest.approx(5 * 2 / (4 * 10 + 2))


def test_fitting_on_strings_is_fitting_on_their_files(raw, fitted, demo, cli):
    gold, predicted, new = (demo.page.with_name(f"demo-{n}.jsonl") for n in list(raw)[:3])
    summary = cli("repair", "fit", gold, predicted, "-o", "files", "--json").json
    assert summary["after"] == fitted.to_dict()["after"]
    assert cli("repair", "apply", "files", new, "-o", "out.jsonl").status == 0
    rows = map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines())
    fitted.repairer.save("strings")
    repaired = nermend.load_repairer("strings")(*raw["new"])
    texts, truth = raw["new-labels"]
    ours, theirs = (
        nermend.score(truth, each, texts=texts).overall.f1 for each in (repaired, list(rows))
    )
    assert 0.75 < ours <= theirs + 0.05


def test_a_recall_target_on_strings(raw, fitted):
    wide = nermend.fit_repairer(*raw["labels"], raw["spacy"][1], recall=0.99)
    texts, gold = raw["new-labels"]
    usual, aimed = (
        nermend.score(gold, each.repairer(*raw["new"]), texts=texts, level="character", typed=False)
        for each in (fitted, wide)
    )
    assert aimed.overall.recall > usual.overall.recall


def test_an_encoder_on_strings(raw, tmp_path):
    pytest.importorskip("transformers")
    (texts, gold), given = raw["labels"], raw["spacy"][1]
    fitted = nermend.fit_repairer(
        texts[:10], gold[:10], given[:10], encoder=tiny_encoder(tmp_path / "encoder")
    )
    assert fitted.options.keys() == {"tagger", "repair", "encoder", "both"}
    fitted.repairer.save(tmp_path / "repairer")
    new = raw["new"][0][0], raw["new"][1][0]
    assert triples(nermend.load_repairer(tmp_path / "repairer")(*new)) == triples(
        fitted.repairer(*new)
    )


def test_one_by_one_in_threads_is_all_at_once(raw, fitted, demo):
    texts, given = (column[:12] for column in raw["new"])
    tagger = nermend.load_tagger(demo.page.with_name("demo-hmm"))
    with ThreadPoolExecutor(4) as pool:
        repaired, tagged = (
            list(pool.map(fitted.repairer, texts, given)),
            list(pool.map(tagger, texts)),
        )
    assert list(map(triples, repaired)) == list(map(triples, fitted.repairer(texts, given)))
    assert list(map(triples, tagged)) == list(map(triples, tagger(texts)))
    assert all(0 < each.score <= 1 for entities in tagged for each in entities)
    assert pickle.loads(pickle.dumps(tagger))(texts[0]) == tagged[0]


def test_options_and_notes_of_a_repairer(fitted):
    text, given = "Boats left Skarne on Monday.", [(11, 17, "GPE", 0.5), (21, 27, "DATE")]
    assert [each.text for each in fitted.repairer(text, given)] == ["Skarne"]
    assert [each.text for each in fitted.repairer(text, given, add_only=True)] == [
        "Skarne",
        "Monday",
    ]
    assert fitted.repairer(text, given, keep=["Narnia"]).notes[0].startswith("keep= 'Narnia'")
    assert fitted.repairer("", []) == fitted.repairer([], []) == []


def test_a_tagger_that_repairs_itself(demo, tmp_path, cli):
    gold = demo.page.with_name("demo-train.conll")
    assert cli("repair", "fit", gold, "--system", "hmm", "-o", "system").status == 0
    tagger, texts = (
        nermend.load_tagger("system"),
        [as_record(d)["text"] for d in load_sample("test")[:4]],
    )
    assert list(map(triples, tagger(texts))) == [triples(tagger(text)) for text in texts]
    assert all(tagger(texts))


@pytest.mark.parametrize(
    "given",
    [
        [(9, 13, "LOC")],
        [[9.0, np.int64(13), "LOC", np.float32(0.5)]],
        [Entity(9, 13, "LOC", "Oslo")],
        [{"entity_group": "LOC", "word": " oslo", "start": 8, "end": 13, "score": np.float32(1)}],
        {"entities": [(9, 13, "LOC")]},
        {"start": [9], "end": [13], "label": ["LOC"]},
        "[(9, 13, 'LOC')]",
        '[{"start": 0, "end": 3, "label": "LOC", "name": "Oslo"}]',
        [{"text": "Oslo", "label": "LOC"}],
        {"LOC": ["Oslo"]},
        "Ada left <LOC>Oslo</LOC>.",
    ],
)
def test_spellings_of_a_prediction(given):
    assert triples(nermend.load_repairer()("Ada left Oslo.", given)) == [(9, 13, "LOC")]


def test_the_entities_of_spacy_count_characters():
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "Oslo"}])
    doc = nlp("Ada left Oslo.")
    for given in doc, doc.ents:
        assert triples(nermend.load_repairer()(doc.text, given)) == [(9, 13, "LOC")]


def test_columns_of_frames_and_data_sets(raw, tmp_path):
    pandas, datasets = pytest.importorskip("pandas"), pytest.importorskip("datasets")
    (texts, gold), given = raw["labels"], raw["spacy"][1]
    columns = {"text": [*texts, ""], "gold": [*gold, []], "given": [*given, []]}
    frame, data = pandas.DataFrame(columns), datasets.Dataset.from_dict(columns)
    frame.to_csv(tmp_path / "frame.csv")
    cells = pandas.read_csv(tmp_path / "frame.csv", keep_default_na=False)
    expected = nermend.score(gold, given, texts=texts, typed=False).overall
    for table in frame[::-1], cells, data, data.to_pandas(), data.data.table:
        found = nermend.score(table["gold"], table["given"], texts=table["text"], typed=False)
        assert found.overall == expected
    with pytest.raises(InputError, match=r"texts\[40\] is 'nan'.*keep_default_na"):
        nermend.score(frame.gold, frame.given, texts=pandas.read_csv(tmp_path / "frame.csv").text)
    with pytest.raises(InputError, match="texts is a whole table"):
        nermend.score(frame.gold, frame.given, texts=frame)


@pytest.mark.parametrize(
    ("gold", "given", "words"),
    [
        ([[]], [[], []], "predicted has 2 items for 1 text"),
        ([[(9, 15, "LOC")]], [[]], r"gold\[0\]: .* is outside its text, which has 14"),
        ([[]], [[(3, 4, "LOC")]], r"predicted\[0\]: .* is only white space"),
        ([[]], [[(4, 4, "LOC")]], "is empty"),
        ([[]], [[{"start": 2, "end": 3, "label": "LOC", "text": "Oslo"}]], "is 'a', not 'Oslo'"),
        ([[]], [[(9, 13, "LOC", 85)]], "no probability"),
        ([[]], [[(9, 13, 1)]], "no start, end and type"),
        ([[]], [["B-PER", "O", "B-LOC", "O"]], "are tags"),
        ([[]], [[{"entity": "B-LOC", "word": "Os", "start": 9, "end": 11}]], "aggregation"),
        ([[{"text": "Oslo", "label": "LOC"}]], [[]], "not a list of entities with offsets"),
        ([[]], [(9, 13, "LOC")], "even if it has only one entity"),
        ([None], [[]], r"gold\[0\]: 'None' is not a list"),
        ([[]], [object()], "neither an entity nor an answer"),
    ],
)
def test_refusals(gold, given, words):
    with pytest.raises(InputError, match=words):
        nermend.score(gold, given, texts=["Ada left Oslo."])


def test_messages_name_arguments(news):
    other = nermend.to_documents(["Ada left."], [[(0, 3, "X")]])
    for call, words in [
        (lambda: nermend.load_tagger("spacy:any", labels=["O"]), "labels= is only for hf:"),
        (lambda: nermend.explain_tagger(len, ["Ada"], [[]]), "TextTagger"),
        (lambda: nermend.load_repairer(cache="answers"), "cache= is only for a text: tagger"),
        (lambda: nermend.fit_repairer(["Ada"], [[(0, 3, "Y")]], [[]], train=other), "Give train="),
        (lambda: nermend.explain_tagger(news.hmm, ["Ada"], [[]], limit=0), "limit= 0"),
        (lambda: nermend.write_report("a", "b", output="c.html", tagger="d"), "and tagger="),
    ]:
        with pytest.raises(InputError, match=words) as refusal:
            call()
        assert "--" not in str(refusal.value)
    kept = "the user's word '--lang' isn't --lang, in a--b"
    assert reword_flags(kept) == "the user's word '--lang' isn't language=, in a--b"
    assert reword_flags("Use --map A=B,C=O to") == "Use map={'A': 'B', 'C': 'O'} to"


def test_documents_of_strings():
    documents = nermend.to_documents(["Ada left. Bo came.", "", "Hi", "Ho"], document_ids=[*"abbc"])
    assert [len(each.sentences) for each in documents] == [2, 1, 1]
    assert [each.tokens for each in sentences_of(documents)][1] == ("Bo", "came", ".")


def test_the_other_jobs(raw, fitted, news):
    texts, gold = raw["new-labels"]
    repaired = fitted.repairer(*raw["new"])
    (difference,) = nermend.compare(
        texts, gold, {"old": raw["new"][1], "new": repaired}
    ).differences
    assert difference.p_adjusted < 0.05
    wrong = [[gold[0][0] | {"label": "person"}, *gold[0][1:]], *gold[1:]]
    assert gold[0][0]["label"] != "person"
    suspects = nermend.find_label_errors(texts, wrong, gold).suspects
    assert suspects[0].to_dict()["text"] == texts[0][gold[0][0]["start"] : gold[0][0]["end"]]
    own = [[each | {"label": "PER"} for each in row if each["label"] == "person"] for row in gold]
    assert nermend.explain_tagger(news.hmm, texts, own, limit=20).findings


def test_real_answers_score_as_their_file_does(data, cli):
    folder = data / "modern" / "clinical"
    gold, answers = folder / "gold.conll", folder / "gpt4-answers.jsonl"
    rows = list(map(json.loads, answers.read_text("utf-8").splitlines()))
    truth = []
    for row, sentence in zip(rows, sentences_of(read(gold)), strict=True):
        places = locate_tokens(row["text"], sentence.tokens).offsets
        truth.append([(places[s.start][0], places[s.end - 1][1], s.label) for s in sentence.spans])
    found = nermend.score(truth, [r["answer"] for r in rows], texts=[r["text"] for r in rows])
    assert found.to_dict()["overall"] == cli("score", gold, answers, "--json").json["overall"]


def test_the_demos_stock_output_is_what_spacy_gives(raw):
    spacy = pytest.importorskip("spacy")
    pytest.importorskip("en_core_web_sm")
    texts, stored = raw["spacy"]
    docs = spacy.load("en_core_web_sm").pipe(texts[:10])
    assert nermend.score(stored[:10], docs, texts=texts[:10]).overall.f1 > 0.95


def test_a_hugging_face_model():
    pytest.importorskip("transformers")
    entities = nermend.load_tagger("hf:dslim/bert-base-NER")("😀  Ada left\nOslo.")
    assert triples(entities) == [(3, 6, "PER"), (12, 16, "LOC")]
    assert all(0.5 < each.score <= 1 for each in entities)
