"""Ji and Grishman's analysis of the cascade: their Tables 5 and 6 and Figure 5, and controls."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

from common import CHINESE, ENGLISH, print_table, run_parts, with_interval
from nermend.analysis import analyze
from nermend.core import Document, sentences_of
from nermend.core.display import percent
from nermend.formats import read
from nermend.learning.features import Weights
from nermend.repair import Repairer, fit, fit_system
from nermend.repair.cascade import Cascade
from nermend.scoring import score
from nermend.scoring.significance import paired_gain
from nermend.taggers.hmm import train_hmm

Documents = Sequence[Document]
CLASSES = "wrong_type", "boundary_gold", "missing", "spurious"
SIZES = 50, 125, 250, 500, 1000, 4000


def through(repairer: Repairer, cascade: Cascade, count: int, tagged: Documents) -> Documents:
    """Repaired by the first stages of a cascade."""
    weights = Weights(cascade.weights.keys, cascade.weights.values[:, : 2 + 2 * count])
    cascade = replace(cascade, stages=cascade.stages[:count], weights=weights)
    return replace(repairer, cascade=cascade).apply(tagged).documents


def cells(gold: Documents, output: Documents) -> list[str]:
    found = analyze(gold, output)
    figures = found.identification.f1, found.classification_accuracy, found.score.overall.f1
    return [*map(percent, figures), *(f"{found.errors[kind]:,}" for kind in CLASSES)]


def hmm(train: Documents, gold: Documents, second: Documents | None = None) -> None:
    start = time.perf_counter()
    fitted = fit_system("hmm", train, controls=True)
    took, peak = time.perf_counter() - start, getrusage(RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Fitting, with the controls, took {took / 60:.1f} minutes and {peak:.1f} GB.\n")
    repairer, cascade = fitted.repairer, fitted.repairer.cascade
    tagged = repairer.tagger.tag(gold, nbest=30)
    outputs, gains = {"HMM": tagged}, []
    for count, (stage, control) in enumerate(zip(cascade.stages, fitted.controls, strict=True), 1):
        *_, before = outputs.values()
        after = outputs[f"+ {stage.name}"] = through(repairer, cascade, count, tagged)
        blanked = through(repairer, control, count, tagged)
        pairs = (before, after), (before, blanked), (blanked, after)
        gains.append((stage.name, *(with_interval(paired_gain(gold, *p, seed=0)) for p in pairs)))
    alone = repairer.apply(tagged, per_document=True).documents
    outputs["the same, `--per-document`"] = alone
    rows = [(name, *cells(gold, output)) for name, output in outputs.items()]
    if second:
        rows.append(("second annotation", *cells(gold, second)))
    headings = "identification F1", "classification accuracy", "F1", "wrong type", "boundary"
    print_table(("", *headings, "missing", "spurious"), rows)
    print_table(("stage", "gain", "gain of its control", "lead over its control"), gains)

    first, last = (score(gold, output).overall.f1 for output in (tagged, after))
    across = with_interval(paired_gain(gold, alone, after, seed=0))
    print(f"Errors removed: {(last - first) / (1 - first):.1%}. Across documents: {across}.")
    extractors = cascade.resources.extractors
    named = [sentence for sentence in sentences_of(tagged) if sentence.spans]
    fired = sum(any(extractors.slots_of(sentence)) for sentence in named)
    print(f"A relation or event slot is filled in {fired / len(named):.1%} of those with names.\n")


def english(data: Path) -> None:
    """repair fit eng.train --system hmm, on eng.testb; the second annotation is CoNLL++."""
    train, _, test = (read(data / name) for name in ENGLISH)
    hmm(train, test, read(data / "conllpp/conllpp_test.txt"))


def chinese(data: Path) -> None:
    """repair fit --system hmm on pd1998 train, on its test set."""
    train, _, test = (read(data / name) for name in CHINESE)
    hmm(train, test)


def amounts(data: Path) -> None:
    """The HMM's gain on the test set from the first sentences of dev, with no --train."""

    def gains(names: Sequence[str]) -> Iterator[str]:
        train, dev, test = (read(data / name) for name in names)
        tagger = train_hmm(train, margins=False)
        tagged = tagger.tag(test, nbest=30)
        for size in SIZES:
            gold, left = [], size
            for document in dev:
                gold += [Document(document.sentences[:left])] * (left > 0)
                left -= len(document.sentences)
            fitted = fit(gold, tagger.tag(gold, nbest=30))
            gain = paired_gain(test, tagged, fitted.repairer.apply(tagged).documents, seed=0)
            yield with_interval(gain)

    rows = zip(map("{:,}".format, SIZES), gains(ENGLISH), gains(CHINESE), strict=True)
    print_table(("sentences, at most", "English", "Chinese"), rows)


if __name__ == "__main__":
    run_parts(__doc__, english, chinese, amounts)
