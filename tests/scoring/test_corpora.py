"""Published figures on real corpora. These skip unless NERMEND_DATA names the data folder."""

import subprocess
import sys
from collections import Counter, defaultdict

import pytest

from helpers import ROOT
from nermend.analysis import analyze
from nermend.core import sentences_of
from nermend.formats import read
from nermend.repair import fit
from nermend.scoring import Counts, read_pair, score


def test_counts_equal_the_official_conlleval_reports(data):
    script = ROOT / "benchmarks/conlleval.py"
    run = subprocess.run([sys.executable, script, data], capture_output=True, text=True)
    assert run.stdout.splitlines()[-1] == "23 of 23 equal"


def test_a_lookup_tagger_has_its_known_error_classes(data, tmp_path):
    gold, seen = data / "conll2003/eng.testb", defaultdict(Counter)
    for sentence in sentences_of(read(data / "conll2003/eng.train")):
        for token, span in zip(sentence.tokens, sentence.cover(), strict=True):
            seen[token][f"I-{span.label}" if span else "O"] += 1

    def tag(token):
        (best, most), (_, next_most), *_ = [*seen[token].most_common(2), ("O", 0), ("O", 0)]
        return best if most > next_most else "O"

    blocks = ("\n".join(map(tag, sentence.tokens)) for sentence in sentences_of(read(gold)))
    (tmp_path / "tags").write_text("\n\n".join(blocks))
    pair = read_pair(gold, tmp_path / "tags")
    assert score(pair.gold, pair.predicted, level="token").overall == Counts(8112, 5461, 4594)
    errors = analyze(pair.gold, pair.predicted).errors
    assert list(errors.values()) == [2924, 235, 1460, 171, 1029, 1315]


def test_repair_gains_on_the_best_shared_task_system(data):
    dev, test = (
        read_pair(data / "conll2003" / split, data / "system_outputs/conll2003/florian" / split)
        for split in ("eng.testa", "eng.testb")
    )
    repairer = fit(dev.gold, dev.predicted, train=read(data / "conll2003/eng.train")).repairer
    assert score(test.gold, repairer.apply(test.predicted).documents).overall.f1 >= 0.912
    wiki = read(data / "wikigold/wikigold.conll.txt")
    changes = repairer.apply(wiki, per_document=True).changes
    assert sum(change.kind == "dropped" for change in changes) < 35


@pytest.mark.parametrize(
    ("task", "floor"),
    [
        ("gpt4-clinical", 0.69),
        ("spacy-cluener", 0.455),
        ("llm-news", 0.815),
        ("conner-genia", 0.748),
    ],
)
def test_repair_gains_from_a_hundred_sentences(data, task, floor):
    labelled, test = (
        read_pair(
            *(data / f"tasks/{task}/{part}-{side}.conll" for side in ("gold", "pred")), typed=False
        )
        for part in (100, "test")
    )
    repairer = fit(labelled.gold, labelled.predicted).repairer
    assert score(test.gold, repairer.apply(test.predicted).documents).overall.f1 >= floor
