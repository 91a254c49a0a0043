"""A tagger whose types are not the gold's."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import document, write
from nermend.core import sentences_of
from nermend.core.documents import labels_of
from nermend.formats import read
from nermend.repair import fit, load, save
from nermend.scoring import score


def articles(seed, count=20):
    """The tagger's GPE is a city or a country, by the word before it. Its DATE is not wanted."""
    rng = random.Random(seed)

    def lines():
        who, where = ("".join(rng.choices("bcdfghjklm", k=7)).title() for _ in "ab")
        cue, kind = rng.choice([("mayor of", "city"), ("king of", "country")])
        day = rng.choice(["Monday", "Friday", "today"])
        return (
            f"then [person {who}] met the {cue} [{kind} {where}] {day} .",
            f"then [PERSON {who}] met the {cue} [GPE {where}] [DATE {day}] .",
        )

    pairs = [zip(*(lines() for _ in range(3)), strict=True) for _ in range(count)]
    return zip(*((document(*a), document(*b)) for a, b in pairs), strict=True)


@pytest.fixture(scope="module")
def fitted():
    return fit(*articles(0))


def test_types_are_renamed_split_and_removed(fitted):
    gold, predicted = articles(1)
    result = fitted.repairer.apply(predicted)
    assert score(gold, result.documents).overall.f1 > 0.95
    assert labels_of(result.documents) == {"person", "city", "country"}
    assert result.removed == {"DATE": 60}
    assert (fitted.types["PERSON"], fitted.types["DATE"]) == ("person", None)
    assert set(fitted.overlaps["GPE"].exact) == {"city", "country"}
    assert fitted.gain.before.f1 == 0 < fitted.renamed.f1 < fitted.gain.after.f1


@pytest.mark.parametrize("options", [{"keep": ["DATE"]}, {"add_only": True}])
def test_an_unwanted_type_can_be_spared(fitted, options):
    result = fitted.repairer.apply(list(articles(1))[1], **options)
    assert labels_of(result.documents) == {"person", "city", "country", "DATE"}
    assert (result.removed, result.held_back) == ({}, 60)


def test_the_commands_need_no_map_and_pass_an_unseen_type_through(cli):
    gold, predicted = (write(Path(name), x) for name, x in zip("gp", articles(0), strict=True))
    assert re.search(
        r"GPE .*(city|country) \d+%, ", cli("repair", "fit", gold, predicted, "-o", "r").out
    )
    write(Path("new"), [document("then [PERSON Ada] read [LAW Title Nine] [DATE today] .")])
    run = cli("repair", "apply", "r", "new", "-o", "out")
    assert read(Path("out"))[0] == document("then [person Ada] read [LAW Title Nine] today .")
    assert "1 LAW" in run.err
    assert "1 DATE" in run.out + run.err
    assert cli("report", gold, predicted, "-o", "page.html").status == 0
    assert "How the types relate" in Path("page.html").read_text("utf-8")


def test_a_map_is_stored(cli):
    gold, predicted = (write(Path(name), x) for name, x in zip("gp", articles(0), strict=True))
    cli("repair", "fit", gold, predicted, "--map", "PERSON=person,DATE=O", "-o", "r")
    new_gold, new = articles(1)
    result = load("r").apply(new)
    assert score(new_gold, result.documents).overall.f1 > 0.95
    assert "the repairer's map makes PERSON person" in {
        x for c in result.changes for x in c.evidence
    }


def test_what_is_learnt_of_types_is_stored(fitted, tmp_path):
    _, predicted = articles(1)
    save(fitted.repairer, tmp_path / "r")
    assert load(tmp_path / "r").apply(predicted) == fitted.repairer.apply(predicted)


def test_a_changed_entity_has_repairs_score_and_not_the_taggers(fitted):
    (text, *_) = list(articles(1))[1]
    scored = [replace(s, spans=[replace(x, score=0.123) for x in s.spans]) for s in text.sentences]
    result = fitted.repairer.apply([replace(text, sentences=tuple(scored))])
    scores = [span.score for s in sentences_of(result.documents) for span in s.spans]
    assert scores == [round(change.confidence, 4) for change in result.changes if change.added]
    assert len(scores) == 6 and 0.123 not in scores


def test_a_few_sentences_are_enough_to_rename():
    gold, predicted = articles(0, 2)
    fitted = fit(gold, predicted)
    assert "built-in weights" in fitted.verdict
    assert "person" in labels_of(fitted.repairer.apply(predicted).documents)


def test_json_entities_keep_their_links_and_their_order(fitted, cli):
    save(fitted.repairer, "r")
    found = {"start": 26, "end": 32, "label": "GPE", "score": 0.9, "kb_id": "Q2", "why": "a rule"}
    record = {"text": "then Bcdfghj met king of  Lmkjhg today .", "entities": [found]}
    write(Path("new.jsonl"), json.dumps(record) + "\n")
    cli("repair", "apply", "r", "new.jsonl", "-o", "out.jsonl")
    added, renamed = json.loads(Path("out.jsonl").read_text())["entities"]
    assert (added["label"], added["start"]) == ("person", 5)
    assert renamed.keys() == found.keys() - {"why"}
