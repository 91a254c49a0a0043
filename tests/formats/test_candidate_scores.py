"""Scores are log-probabilities, wherever candidates come from."""

import json
from math import exp, inf, log, nan
from pathlib import Path

import pytest

from helpers import STORED, document, write
from nermend.core import Candidate, InputError, Sentence, Span, sentences_of
from nermend.formats import read
from nermend.taggers import FunctionTagger

WRONG = {
    "losses": (0.1, 2.3),
    "probabilities": (0.9, 0.1),
    "tiny probabilities": (1e-7, 1e-9),
    "a certainty": (1, 0),
    "logits": (3.5, -1.0),
    "one loss": (0.4,),
    "infinity": (inf, -1.0),
    "nan first": (nan, -1.0),
    "nan last": (-1.0, nan),
    "nothing possible": (-inf, -inf),
}


def tagged(scores, nbest=2):
    pairs = list(zip((["B-A"], ["O"]), scores, strict=False))
    (sentence,) = sentences_of(FunctionTagger(lambda _: [pairs]).tag([document("a")], nbest=nbest))
    return sentence


@pytest.mark.parametrize("scores", WRONG.values(), ids=WRONG)
def test_other_scores_are_refused_from_python(scores):
    with pytest.raises(InputError, match=r"no log-probability.*negate a loss"):
        tagged(scores, nbest=1)
    with pytest.raises(InputError, match="no log-probability"):
        Sentence(["a"], candidates=[Candidate((), score) for score in scores])


def test_candidates_come_best_first():
    with pytest.raises(InputError, match="order of score"):
        Sentence(["a"], candidates=[Candidate((), -2), Candidate((Span(0, 1, "A"),), -1)])


def test_rounding_above_zero_and_unnormalised_scores_are_taken():
    assert [each.score for each in tagged((2e-6, -14.0)).candidates] == [0.0, -14.0]
    assert tagged((-0.2, -0.1)).spans == ()


def test_a_function_that_gives_losses_writes_nothing(cli):
    write(Path("losing.py"), "def tag(batch): return [[(['B-A'], 0.1), (['O'], 2.3)]] * len(batch)")
    run = cli("tag", "py:losing.py:tag", write(Path("in.conll"), "\nAda O\n"), "-o", "out")
    run.assert_refused("in.conll:2:", "'Ada'", "the score 2.3 is above 0", "negate a loss")
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["losses", "probabilities", "logits", "one loss"])
def test_a_hand_written_file_with_other_scores_is_refused(name, cli):
    candidates = [{"score": score, "entities": []} for score in WRONG[name]]
    line = {"format_version": 1, "tokens": ["a"], "entities": [], "candidates": candidates}
    for more in {}, {"text": "a", "offsets": [[0, 1]], "margin": 7.0}:
        write(Path("a.jsonl"), json.dumps(line | more))
        cli("convert", "a.jsonl", "b.jsonl").assert_refused("a.jsonl:1:", "above 0")


def test_raw_scores_that_tag_once_wrote_keep_their_margins():
    first, second = sentences_of(read(STORED / "nbest-1-raw.jsonl"))
    total = log(exp(3.5) + exp(1.25))
    assert [each.score for each in first.candidates] == pytest.approx([3.5 - total, 1.25 - total])
    assert (first.spans, second.candidates) == ((Span(0, 1, "PER"),), (((), 0.0),))
