"""Entities keep their scores, and a changed entity never keeps an old one."""

import json
import pickle
import random
from dataclasses import replace
from math import log

import numpy as np
import pytest

import nermend
from format_helpers import edited
from helpers import random_sentence, write
from nermend.analysis import analyze
from nermend.analysis.result import merge_analyses
from nermend.api.lists import to_documents
from nermend.core import Candidate, Document, InputError, Sentence, Span, sentences_of
from nermend.core.documents import probabilities
from nermend.formats import convert, read
from nermend.formats.corpus import Corpus
from nermend.formats.documents import retag_records
from nermend.formats.writing import Output, Spool
from nermend.scoring import read_pair, score
from nermend.taggers.function import FunctionTagger

TEXT, TOKENS = "Ada Berg left Oslo.", ["Ada", "Berg", "left", "Oslo", "."]
GOLD = "Ada B-PER\nBerg I-PER\nleft O\nOslo B-LOC\n. O\n"
SCORED = [("Ada Berg", "PER", 0.75), ("Oslo", "LOC", 0.5)]
ROWS, BY_TOKEN = (
    [(0, 8, "PER", 0.75), (14, 18, "LOC", 0.5)],
    [(0, 2, "PER", 0.75), (3, 4, "LOC", 0.5)],
)
HOLDERS = {
    "nbest": "jsonl",
    "hf-pipeline": "jsonl",
    "prodigy": "jsonl",
    "label-studio": "json",
    "label-studio-predictions": "json",
    "table": "csv",
}


def keyed(keys, rows=ROWS, **more):
    return [dict(zip(keys.split(), row, strict=True)) | more for row in rows]


def spans(*scores, key="score"):
    rows = [(*row[:3], each) for row, each in zip(ROWS, scores, strict=True)]
    return {"text": TEXT, "spans": keyed(f"start end label {key}", rows)}


def studio(is_inside):
    def region(start, end, label, score):
        value, own = {"start": start, "end": end, "labels": [label]}, {"score": score}
        names = {"id": f"r{start}", "from_name": "label", "to_name": "text", "type": "labels"}
        return names | ({"value": value | own} if is_inside else {"value": value} | own)

    return {"data": {"text": TEXT}, "predictions": [{"result": [region(*row) for row in ROWS]}]}


PIECES = [("B-PER", "Ada", 0, 3, 1.0), ("I-PER", "Berg", 4, 8, 0.5), ("B-LOC", "Oslo", 14, 18, 0.5)]
STYLES = {
    "GLiNER": spans(0.75, 0.5),
    "GLiNER on tokens": {
        "tokens": TOKENS,
        "predictions": keyed("start_token end_token label score", BY_TOKEN),
    },
    "tokens beside a text": {
        "text": TEXT,
        "tokens": TOKENS,
        "predictions": keyed("start_token end_token label score", BY_TOKEN),
    },
    "Presidio": {
        "text": TEXT,
        "results": keyed("start end entity_type score", analysis_explanation="stale"),
    },
    "pipeline": {"text": TEXT, "entities": keyed("start end entity_group score", word="x")},
    "pieces": {"text": TEXT, "entities": keyed("entity word start end score", PIECES)},
    "float32 as strings": spans("0.75", "0.5"),
    "confidence": spans(0.75, 0.5, key="confidenceScore"),
    "lists": {"text": TEXT, "label": ROWS},
    "DyGIE++": {
        "sentences": [TOKENS],
        "ner": [[[0, 1, "PER", 9.1, 0.75], [3, 3, "LOC", 4.2, 0.5]]],
    },
    "Label Studio": studio(is_inside=False),
    "Label Studio, in the value": studio(is_inside=True),
    "N-best": {
        "format_version": 1,
        "tokens": TOKENS,
        "entities": keyed("token_start token_end label score", BY_TOKEN),
    },
}


@pytest.fixture
def saved(tmp_path):
    return lambda *records: write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))


def scored(documents):
    sentences = sentences_of(documents)
    return [(" ".join(s.words(n)), n.label, n.score) for s in sentences for n in s.names]


@pytest.mark.parametrize("style", STYLES)
def test_scores_are_read_and_survive_a_map(saved, tmp_path, style):
    path, copy = saved(STYLES[style]), tmp_path / "b.jsonl"
    assert scored(read(path)) == SCORED
    assert scored(pickle.loads(pickle.dumps(read(path)))) == SCORED
    convert(path, copy, map={"LOC": "GPE"})
    assert scored(read(copy)) == [SCORED[0], ("Oslo", "GPE", 0.5)]
    assert style == "N-best" or copy.read_text() == path.read_text().replace("LOC", "GPE")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("new", [0.25, None])
def test_a_changed_entity_has_its_own_score_or_none(saved, style, new):
    path = saved(STYLES[style])
    for first, words in (Span(0, 2, "ORG", new), "Ada Berg"), (Span(1, 2, "PER", new), "Berg"):
        output = edited(path, lambda s, first=first: [first, Span(2, 3, "X", new), s.spans[1]])
        expected = [(words, first.label, new), ("left", "X", new), SCORED[1]]
        assert sorted(scored(read(output))) == sorted(expected)
        text = output.read_text()
        assert not any(old in text for old in ("0.75", "1.0", "9.1", "null"))
        assert text.count("stale") == (style == "Presidio")


def test_an_unchanged_entity_keeps_its_bytes_when_it_changes_place(tmp_path):
    kept = '{ "start":14, "end":18, "label":"LOC", "score":5.0e-1 }'
    gone = '{"start": 0, "end": 8, "label": "PER", "score": 0.75}'
    path = write(tmp_path / "a.jsonl", f'{{"text": "{TEXT}", "spans": [{gone}, {kept}]}}')
    assert kept in edited(path, lambda s: [s.spans[1], Span(4, 5, "X", 0.5)]).read_text()


def test_removing_keys_keeps_the_indentation(tmp_path):
    record = {"text": TEXT, "spans": [{"why": "x", **each} for each in spans(0.75, 0.5)["spans"]]}
    path = write(tmp_path / "a.json", json.dumps([record], indent=2))
    record["spans"][0] = {"start": 0, "end": 8, "label": "ORG"}
    output = edited(path, lambda s: [Span(0, 2, "ORG"), s.spans[1]])
    assert output.read_text() == json.dumps([record], indent=2)


@pytest.mark.parametrize("style", ["GLiNER", "N-best"])
def test_a_record_without_entities_takes_its_file_s_scores(saved, style):
    path = saved(STYLES[style] | {"spans" if style == "GLiNER" else "entities": []}, STYLES[style])
    output = edited(path, lambda s: s.spans or [Span(2, 3, "X", 0.25)])
    assert scored(read(output)) == [("left", "X", 0.25), *SCORED]


@pytest.mark.parametrize("to", [*HOLDERS, "columns"])
def test_a_file_without_scores_gets_none(tmp_path, to):
    gold, own = write(tmp_path / "g.conll", GOLD), tmp_path / f"a.{HOLDERS.get(to, 'conll')}"
    convert(gold, own, to=to)
    assert "0.25" not in edited(own, lambda _: [Span(0, 2, "ORG", 0.25)]).read_text()
    corpus, changed = Corpus(gold, {}), Sentence(TOKENS, [Span(0, 2, "ORG", 0.25)])
    with Spool(own) as spool:
        Output(own, corpus, to).write(retag_records(corpus.records(), iter([changed])), spool)
    assert scored(read(own)) == [("Ada Berg", "ORG", None)]


@pytest.mark.parametrize("odd", [87, -0.2, 1.5, "high", True, [0.5], float("inf")])
def test_one_value_on_another_scale_rules_all_out(saved, cli, odd):
    path = saved(*[spans(0.75, 0.5)] * 300, spans(0.75, odd))
    assert {each for _, _, each in scored(read(path))} == {None}
    assert "no probability" in cli("score", path, path).err
    cli("convert", path, "b.jsonl", "--to", "hf-pipeline").assert_refused("score", "--drop other")
    output = edited(saved(spans(0.75, odd)), lambda s: [Span(0, 2, "ORG", 0.25), s.spans[1]])
    assert json.loads(output.read_text())["spans"] == [
        {"start": 0, "end": 8, "label": "ORG"},
        spans(0.75, odd)["spans"][1],
    ]


def test_an_n_best_file_s_other_scale_is_not_read(saved):
    odd = STYLES["N-best"] | {
        "entities": keyed("token_start token_end label", [(0, 1, "X")], score=9)
    }
    assert {each for _, _, each in scored(read(saved(STYLES["N-best"], odd)))} == {None}


def test_missing_repeated_and_rounded_scores(saved):
    twice = {"text": TEXT, "label": [(0, 8, "PER", 0.5), (0, 8, "PER", 0.75), (0, 8, "ORG", 0.9)]}
    assert scored(read(saved(twice), map={"ORG": "O"})) == SCORED[:1]
    assert scored(read(saved(twice), map={"ORG": "PER"})) == [("Ada Berg", "PER", 0.9)]
    found = scored(read(saved(spans(None, 1.0000001), spans(float("nan"), 0))))
    assert [each for _, _, each in found] == [None, 1.0, None, 0.0]
    assert scored(read(saved({"text": TEXT, "label": [(0, 8, "PER", 1)]})))[0][2] is None  # an id


def test_a_format_without_scores_is_refused_until_they_are_dropped(saved, cli):
    path = saved(spans(0.75, 0.5))
    cli("convert", path, "b.conll").assert_refused("the score of each name", "--drop scores")
    for drop, name, left in (
        ("scores", "b.conll", None),
        ("other", "b.conll", None),
        ("scores", "b.jsonl", None),
    ):
        assert cli("convert", path, name, "--drop", drop).status == 0
        assert {each for _, _, each in scored(read(name))} == {left}
    cli("convert", path, "c.jsonl", "--to", "nbest", "--drop", "other")
    assert scored(read("c.jsonl")) == SCORED


@pytest.mark.parametrize("seed", range(12))
def test_scores_survive_any_chain_of_conversions_and_edits(saved, tmp_path, seed):
    rng = random.Random(seed)

    def tagging(length):
        sentence = random_sentence(rng, length)
        return sentence.with_names(replace(each, score=rng.random()) for each in sentence.spans)

    def record(sentence):
        rows = [(each.start, each.end, each.label, each.score) for each in sentence.spans]
        return {"tokens": sentence.tokens, "entities": keyed("start end label score", rows)}

    sentences = [tagging(rng.randint(1, 9)) for _ in range(10)]
    path = saved(*map(record, sentences))
    for step, to in enumerate(rng.sample(sorted(HOLDERS), 4)):
        convert(path, path := tmp_path / f"{step}.{HOLDERS[to]}", to=to, drop=["fields"])
        assert scored(read(path)) == scored([Document(tuple(sentences))])
        # What stays the same keeps its score, as in repair.
        sentences = [
            old.with_names(next((e for e in old.spans if e == span), span) for span in new.spans)
            for old in sentences
            for new in [tagging(len(old.tokens))]
        ]
        rest = iter(sentences)
        path = edited(path, lambda _, rest=rest: next(rest).spans)
        assert scored(read(path)) == scored([Document(tuple(sentences))])


def test_scores_survive_alignment(saved, tmp_path):
    gold = write(tmp_path / "g.conll", "AdaBerg B-PER\n\nleft O\nOs B-LOC\nlo. O\n")
    pair = read_pair(gold, saved(spans(0.75, 0.5)))
    assert scored(pair.predicted) == [("AdaBerg", "PER", 0.75), ("Os lo", "LOC", 0.5)]


def test_a_quote_may_be_part_of_its_tokens(saved):
    def record(quote, end):
        entity = {"text": quote, "start_token": 1, "end_token": end, "label": "LOC", "score": 0.5}
        return {"tokens": ["a", "U.S.-based", "firm"], "predictions": [entity]}

    assert scored(read(saved(record("U.S.", 2)))) == [("U.S.-based", "LOC", 0.5)]
    for quote, end in ("U.S.", 3), ("U.S.-based firm", 2):
        with pytest.raises(InputError, match="Count tokens from 0"):
            read(saved(record(quote, end)))
    with pytest.raises(InputError, match="only a text"):
        read(saved({"text": TEXT, "predictions": record("d", 2)["predictions"]}))


def test_lists_take_scores():
    rows = [
        (0, 2, "PER", np.float32(0.75)),
        {"start": 3, "end": 4, "entity_type": "LOC", "score": 0.5},
    ]
    assert scored(to_documents([TOKENS], [rows])) == SCORED
    assert nermend.score([[(0, 2, "PER")]], [rows]).overall.precision == 0.5
    for odd, words in (
        ((0, 2, "PER", 87), "no probability"),
        ({"start": 0, "end": 3, "label": "PER", "text": "Oslo"}, "not 'Oslo'"),
        ({"start": 0, "label": "PER"}, "nor a name"),
    ):
        with pytest.raises(InputError, match=words):
            to_documents([TOKENS], [[odd]])
    with pytest.raises(ValueError, match="from 0 to 1"):
        Span(0, 1, "X", 87)


def entities(sentences):
    """A tagger."""
    return [keyed("start end label score", BY_TOKEN) if "Ada" in each else [] for each in sentences]


def test_a_function_s_scores_are_written(cli, tmp_path):
    text, tagger = write(tmp_path / "a.txt", f"{TEXT}\nNo one.\n"), f"py:{__name__}:entities"
    assert cli("tag", tagger, text, "-o", "a.jsonl").status == 0
    assert scored(read("a.jsonl")) == SCORED
    assert "no place for the scores" in cli("tag", tagger, text, "-o", "a.conll").err
    for rows, words in (
        ([(0, 2, "X", 2)], "no probability"),
        ([*BY_TOKEN, (1, 2, "X", 1)], "overlaps"),
    ):
        odd = FunctionTagger(lambda _, rows=rows: [keyed("start end label score", rows)])
        with pytest.raises(InputError, match=words):
            odd.tag(to_documents([TOKENS]))


def test_a_probability_is_the_score_or_else_the_list_s_share():
    a, b = Span(0, 1, "X", 0.25), Span(1, 2, "X")
    listed = Candidate((a, b), log(0.6)), Candidate((a,), log(0.2))
    assert probabilities(Sentence("ab", (a, b), candidates=listed)) == pytest.approx(
        {a: 0.25, b: 0.75}
    )
    lone = Sentence("ab", (a, b), candidates=listed[:1])
    assert probabilities(lone) == {a: 0.25}
    assert probabilities(lone, has_lists=True) == {a: 0.25, b: 1.0}


def test_scores_are_calibrated(saved, cli, tmp_path):
    gold, path = write(tmp_path / "g.conll", GOLD.replace("B-LOC", "O")), saved(spans(0.75, 0.5))
    bands = {
        "50-70": {"names": 1, "right": 0, "confidence": 0.5},
        "70-90": {"names": 1, "right": 1, "confidence": 0.75},
    }
    assert cli("analyze", gold, path, "--json").json["calibration"] == {
        "error": 0.375,
        "bands": bands,
    }
    assert cli("report", gold, path, "-o", "a.html", "--json").json["calibration"]["error"] == 0.375
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "as often as it says" in page and "other candidates" not in page
    pair = read_pair(gold, path)
    once, none = analyze(pair.gold, pair.predicted), analyze(pair.gold, pair.gold)
    twice = merge_analyses(once, merge_analyses(none, once)).calibration.overall
    assert (twice.entities, twice.right, twice.confidence) == (4, 2, 0.625)


def test_real_scores(data):
    pair = read_pair(data / "conll2003/eng.testb", data / "modern/conll2003/gliner.json.gz")
    assert score(pair.gold, pair.predicted).overall.f1 == pytest.approx(0.6127, abs=5e-4)
    found = scored(pair.predicted)
    assert found[0] == ("JAPAN", "LOC", 0.9125005006790161)
    assert all(0.5 < each < 1 for _, _, each in found)
