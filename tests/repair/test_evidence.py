"""A source of evidence takes one file, like the class here, and one line in ``SOURCES``."""

import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from helpers import document
from nermend.repair import fit, load, save
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.base import Evidence
from nermend.scoring import score


def residue(word):
    return sum(map(ord, word)) % 2


@dataclass(frozen=True)
class CheckDigit(Evidence):
    name = "check digit"

    types: list

    @classmethod
    def fit(cls, training, resources):
        counts = Counter(), Counter()
        for truth, _ in training.pairs():
            for span in truth.spans:
                counts[residue(truth.tokens[span.start])][span.label] += 1
        return cls([max(each, key=each.get) for each in counts])

    def store(self):
        return {"types": self.types}

    def describe(self, rows, table, features):
        agrees = [self.types[residue(each.words[0])] == each.label for each in rows.mentions]
        features.add("check digit", 4 * np.array(agrees) - 2)

    def explain(self, edit):
        return (f"the check digit of {each.quote} means {each.label}" for each in edit.added)


def codes(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("BCDFGHJKLM", k=9)) for _ in range(200)]
    return (
        [document(f"see [{label(word)} {word}] .") for word in words]
        for label in (lambda word: "AB"[residue(word)], lambda _: rng.choice("AB"))
    )


@pytest.fixture
def added():
    SOURCES.append(CheckDigit)
    yield
    SOURCES.remove(CheckDigit)


def test_without_it_nothing_shows_the_type():
    assert fit(*codes(0)).gain.after.f1 < 0.65


def test_a_new_source_is_fitted_stored_weighed_and_explained(added, tmp_path):
    save(fit(*codes(0)).repairer, tmp_path / "r")
    gold, predicted = codes(1)
    result = load(tmp_path / "r").apply(predicted)
    assert score(gold, result.documents).overall.f1 > 0.95
    assert all("check digit" in change.evidence[0] for change in result.changes)


def test_a_stage_that_gains_nothing_is_not_run():
    stages = fit(*codes(0)).repairer.cascade.stages
    assert not {"relation", "event"} & {stage.name for stage in stages}
