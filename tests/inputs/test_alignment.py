"""A gold and a prediction that differ in tokens, sentence breaks, nesting and types."""

import json
import random
from itertools import pairwise

import pytest

from helpers import LABELS, document, write
from nermend.analysis import analyze_files
from nermend.core import Document, Sentence, Span
from nermend.scoring import Counts, read_pair, score_files


def cut(rng, size, chance):
    return [0, *(at for at in range(1, size) if rng.random() < chance), size]


def tagging(rng, text):
    """The text cut at random into tokens and sentences, and its names by their characters."""
    edges, sentences, names = cut(rng, len(text), 0.6), [], set()
    for first, last in pairwise(cut(rng, len(edges) - 1, 0.25)):
        own = edges[first : last + 1]
        stretches = pairwise(cut(rng, last - first, 0.6))
        spans = [Span(a, b, rng.choice(LABELS[:2])) for a, b in stretches if rng.random() < 0.6]
        names |= {(own[span.start], own[span.end], span.label) for span in spans}
        sentences.append(Sentence([text[a:b] for a, b in pairwise(own)], spans))
        if rng.random() < 0.1:
            sentences.append(Sentence(["\u3000"]))
    return [Document(tuple(sentences))], names


def test_any_two_tokenisations_score_as_their_characters_do(tmp_path):
    for seed in range(150):
        rng = random.Random(seed)
        text = "".join(rng.choices("abé北😀", k=40))
        (gold, wanted), (predicted, given) = tagging(rng, text), tagging(rng, text)
        files = write(tmp_path / "gold", gold), write(tmp_path / "pred", predicted)
        counts = Counts(len(wanted), len(given), len(wanted & given))
        assert score_files(*files).score.overall == counts, seed
        if seed < 20:
            assert analyze_files(*files).analysis.score.overall == counts


def test_a_text_that_differs_anywhere_is_refused(cli, tmp_path):
    for seed in range(30):
        rng = random.Random(seed)
        text, at = "".join(rng.choices("abc", k=20)), rng.randrange(20)
        other = text[:at] + rng.choice(["", "X", "X" + text[at]]) + text[at + 1 :]
        write(tmp_path / "gold", tagging(rng, text)[0])
        write(tmp_path / "pred", tagging(rng, other)[0])
        cli("score", "gold", "pred").assert_refused("pred:", "gold")


def test_the_golds_tokens_are_kept_unless_a_predicted_name_cuts_one(tmp_path):
    gold = write(tmp_path / "gold", [document("[LOC New York] is n't", "[MISC Leeds-based] .")])
    predicted = write(tmp_path / "pred", [document("[LOC NewYork] isn't [LOC Leeds] - based .")])
    pair = read_pair(gold, predicted)
    assert pair.gold == (document("[LOC New York] is n't", "[MISC Leeds -based] ."),)
    assert pair.predicted == (document("[LOC New York] is n't", "[LOC Leeds] -based ."),)


def test_the_message_shows_where_the_texts_part(cli, tmp_path):
    write(tmp_path / "gold", "Later O\nEdda B-X\nquietly O\nphoned O\n")
    write(tmp_path / "pred", "La O\nter O\n\nEdda B-X\nphoned O\n")
    cli("score", "gold", "pred").assert_refused("pred:5:", "gold:3", "«quietly»")


def test_nested_and_overlapping_names_each_count(tmp_path):
    def spans(name, *labels):
        line = {"text": "Bank of New York Times", "label": labels}
        return write(tmp_path / name, json.dumps(line))

    gold = spans("a.jsonl", [0, 16, "ORG"], [8, 16, "LOC"], [8, 22, "ORG"], [8, 16, "GPE"])
    predicted = spans("b.jsonl", [8, 22, "ORG"], [8, 16, "LOC"], [0, 4, "ORG"])
    assert score_files(gold, predicted).score.overall == Counts(4, 3, 2)
    errors = analyze_files(gold, predicted).analysis.errors
    assert (errors["correct"], errors["missing"], errors["boundary_gold"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("rules", "wanted"),
    [
        ("PERSON=PER", {"DATE": (0, 1, 0), "GPE": (0, 1, 0), "LOC": (2, 1, 1), "PER": (1, 1, 1)}),
        ("PERSON=PER,GPE=LOC,DATE=O", {"LOC": (2, 2, 2), "PER": (1, 1, 1)}),
        ("LOC=O,DATE=,GPE=O,PERSON=X,PER=X", {"X": (1, 1, 1)}),
    ],
)
def test_map_renames_merges_and_ignores_types(rules, wanted, cli, tmp_path):
    write(tmp_path / "a", "Ada I-PER I-PERSON\nHull I-LOC I-GPE\nYork B-LOC I-LOC\nMay O I-DATE\n")
    by_type = cli("score", "a", "--map", rules, "--json").json["by_type"]
    assert {label: tuple(row.values())[:3] for label, row in by_type.items()} == wanted


@pytest.mark.parametrize("rules", ["PER", "=X", "A=B,A=C"])
def test_a_bad_map_is_refused(rules, cli, tmp_path):
    cli("score", write(tmp_path / "a", "a O O\n"), "--map", rules).assert_refused("--map")
