"""The error table, findings and calibration, without a page."""

import random
from dataclasses import replace
from math import log

import pytest

from helpers import document, random_pair, random_sentence
from nermend.analysis import analyze
from nermend.analysis.calibration import measure_calibration
from nermend.analysis.facets import build_error_table
from nermend.analysis.findings import choose_findings
from nermend.analysis.slices import Slicer
from nermend.comparison import compare
from nermend.core import Candidate, Document, Sentence, Span, sentences_of
from nermend.core.display import excerpt, stretch
from nermend.core.documents import probabilities
from nermend.scoring import score


def error_table(gold, predicted, train=None, taggings=None, extra=()):
    analysis, slicer = analyze(gold, predicted, train=train), Slicer(gold, [predicted], train)
    return build_error_table(gold, predicted, analysis, slicer, taggings or {}, extra)


def findings(*groups, train=None, extra=()):
    """Each group is a count, a gold line and its tagging. {} is a new word each time."""
    lines = [(g, p, f"{n}-{i}") for n, (count, g, p) in enumerate(groups) for i in range(count)]
    gold, predicted = ([document(*(x[side].format(x[2]) for x in lines))] for side in (0, 1))
    return choose_findings(error_table(gold, predicted, train and [document(*train)], extra=extra))


RIGHT = 60, "[PER Ada] saw [ORG Acme]", "[PER Ada] saw [ORG Acme]"


@pytest.mark.parametrize("seed", range(15))
def test_a_finding_s_stake_is_what_mending_its_examples_gains(seed):
    rng = random.Random(seed)
    (gold, predicted), (train, _) = random_pair(rng, 40), random_pair(rng, 3)
    found = error_table(gold, predicted, train)
    results = choose_findings(found)
    assert results
    for finding in results:
        names = [set(sentence.spans) for sentence in sentences_of(predicted)]
        for spot in (examples := found.where(finding.where)):
            span = spot.span
            apart = {s for s in names[spot.index] if s.end <= span.start or span.end <= s.start}
            names[spot.index] = apart | ({span} if spot.is_gold else set())
        mended = Document(tuple(map(Sentence.with_names, sentences_of(gold), names)))
        gain = score(gold, [mended]).overall.f1 - score(gold, predicted).overall.f1
        assert (finding.stake, finding.examples) == (pytest.approx(gain), len(examples))
        assert f"cost {100 * gain:.1f} points" in finding.headline


@pytest.mark.parametrize("seed", range(10))
def test_rows_count_as_analyze_and_compare_do(seed):
    rng = random.Random(seed)
    gold, predicted = random_pair(rng, 30)
    other = [rng.choice([g, random_sentence(rng, len(g.tokens))]) for g in sentences_of(gold)]
    found = error_table(gold, predicted, taggings={"other": dict(enumerate(other))})
    errors = analyze(gold, predicted).errors
    for kind in ("correct", "wrong_type", "missing", "spurious", "boundary"):
        assert found.count({"class": kind}) == errors.get(kind, errors["boundary_gold"])
    (difference,) = compare(gold, {"a": predicted, "b": [Document(tuple(other))]}).differences
    assert {key: found.count({"other": key}) for key in difference.outcomes} == difference.outcomes
    assert found.count({"other": "changed"}) == sum(difference.outcomes.values())


@pytest.mark.parametrize(
    ("fault", "headline", "words"),
    [
        (("[ORG Na{}] rose", "[LOC Na{}] rose"), "Organisations tagged as places", "side by side"),
        (("[PER Na{}] ran", "Na{} ran"), "People that it misses", "no tag at all on 12"),
        (("[PER Ada] on Na{}", "[PER Ada] on [ORG Na{}]"), "Spurious organisations", "overlooks"),
        (
            ("the [ORG Na{}] rose", "[ORG the Na{}] rose"),
            "Names with the wrong boundaries",
            "In 12, the tagger takes in a leading “the”",
        ),
        (
            ("[PER Ada] is [MISC Na{}]", "[PER Ada] is Na{}"),
            "MISC names, a type that the tagger never gives,",
            "add MISC there",
        ),
    ],
)
def test_a_planted_fault_is_the_one_finding(fault, headline, words):
    places = 5, "in [LOC Oslo]", "in [LOC Oslo]"
    short = 150, "[PER Bo] ran", "[PER Bo] ran"
    (finding,) = findings(RIGHT, places, short, (12, *fault))
    assert finding.examples == 12
    assert finding.headline.startswith(headline)
    assert words in finding.detail + finding.step


def test_names_that_it_has_right_elsewhere_are_a_finding():
    slips = [(4, "[PER Ada] ran", "Ada ran"), (4, "[ORG Acme] ran", "[PER Acme] ran")]
    first, *_ = findings(RIGHT, *slips, (4, "[PER Ada] ran", "[PER Ada ran]"))
    assert (first.kind, first.examples) == ("right_elsewhere", 12)


def test_scattered_confusions_make_one_finding():
    pairs = [(a, b) for a in "ABCD" for b in "ABCD"]
    first, *_ = findings(*((3, f"[{a} Na{{}}] ran", f"[{b} Na{{}}] ran") for a, b in pairs))
    assert (first.kind, first.examples) == ("wrong_type", 36)


def mixed(template):
    """Errors of three classes, so that only what they have in common explains them."""
    taggings = "[PER {0}]", "{0}", "[ORG {0} X]"
    gold = template.format("[ORG Na{0}] X")
    wrong = (tagging.format("Na{0}") + " X" * ("X" not in tagging) for tagging in taggings)
    return [(6, gold, template.format(each)) for each in wrong]


def test_a_hard_slice_is_named_with_its_type():
    first, *_ = findings(RIGHT, *[(n, g.upper(), p.upper()) for n, g, p in mixed("{} WINS")])
    assert first.headline.startswith("Organisations in sentences written all in capitals cost")
    assert "0% of them right, against 100% of the other organisations" in first.detail


def test_the_step_for_unseen_names_depends_on_what_the_context_gives():
    groups, train = (RIGHT, *mixed("{} rose")), [RIGHT[1]]
    first, *_ = findings(*groups, train=train)
    assert first.headline.startswith("Organisations unseen in training cost")
    assert "lists of them" in first.step
    keys = "probed", "context_suffices"
    probes = [((index, 0, 1), ("why", key)) for index in range(60, 70) for key in keys]
    first, *_ = findings(*groups, train=train, extra=probes)
    assert "The context alone was enough in 10 of the 10 probed" in first.detail
    assert "trust the context" in first.step


def test_errors_at_random_seldom_blame_a_slice():
    lines = "[PER Ada] left", "[PER ADA] LEFT", "[PER ada] left", "[PER Na{} b c d] left"
    blamed = 0
    for seed in range(20):
        rng = random.Random(seed)
        gold = [rng.choice(lines) for _ in range(200)]
        groups = [(1, g, g.replace("PER", "LOC") if rng.random() < 0.2 else g) for g in gold]
        kinds = {finding.kind for finding in findings(*groups, train=lines[:1])}
        blamed += bool(kinds & {"capitals", "name_length", "sentence_length", "unseen"})
    assert blamed <= 1  # some hundred slices are tried, each at three standard errors


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ([*"TCL集团1993年"], "TCL集团1993年"),
        ([*"去New York"], "去New York"),
        (["他", "在", "New", "York", "的", "3", ".", "5", "公里"], "他在New York的3.5公里"),
        (["He", "went", "to", "北京", ",", "a", "city"], "He went to 北京 , a city"),
        (["A", "4", "B", "2"], "A 4 B 2"),
    ],
)
def test_tokens_are_joined_as_their_sentence_is_written(tokens, text):
    assert stretch(tokens, 0, len(tokens)) == text
    for at in range(len(tokens) - 1):
        assert stretch(tokens, at, at + 2) in text
        assert excerpt(tokens, at, at + 2).replace("«", "").replace("»", "") == text


def test_a_perfect_tagger_has_no_findings():
    assert findings(RIGHT) == []


def test_a_name_s_confidence_adds_up_its_candidates():
    a, b = Span(0, 1, "X"), Span(1, 2, "X")
    lists = [((a, b), 0.4), ((a,), 0.3), ((), 0.1)]
    candidates = [Candidate(spans, log(chance) - 900) for spans, chance in lists]
    found = probabilities(Sentence(("a", "b"), (a, b), candidates=candidates))
    assert found == pytest.approx({a: 7 / 8, b: 4 / 8})


@pytest.mark.parametrize(("overclaim", "error"), [(0.0, 0.0), (0.3, 0.3)])
def test_calibration_measures_overconfidence(overclaim, error):
    rng, name = random.Random(0), (Span(0, 1, "X"),)
    gold, tagged = [], []
    for _ in range(4000):
        says = rng.uniform(0.5, 0.999)
        candidates = Candidate(name, log(says)), Candidate((), log(1 - says))
        gold.append(Sentence(("a",), name * (rng.random() < says - overclaim)))
        tagged.append(replace(gold[-1], spans=name, candidates=candidates))
    result = measure_calibration([Document(tuple(gold))], [Document(tuple(tagged))])
    assert result.error == pytest.approx(error, abs=0.025)
    assert result.overall.entities == 4000
    assert measure_calibration([Document(tuple(gold))], [Document(tuple(gold))]) is None
