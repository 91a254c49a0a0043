"""Ji and Grishman's analysis of the cascade: their Tables 5 and 6 and Figure 5, and controls.

It takes about five minutes.

Each repairer is `repair fit TRAIN --system hmm` and nothing else. The first table of each pair is
Ji and Grishman's Tables 5 and 6 and Figure 5. A stage's control is the same stage, fitted with its
own evidence blanked.

On `eng.testb`, 47.7% of the errors are removed. The second annotation is CoNLL++, scored against
the original labels, which it was made by correcting.

|  | identification F1 | classification accuracy | F1 | wrong type | boundary | missing | spurious |
|---|---|---|---|---|---|---|---|
| HMM | 91.92 | 89.32 | 82.11 | 559 | 244 | 168 | 284 |
| + structure | 94.47 | 93.20 | 88.05 | 364 | 170 | 124 | 170 |
| + relation | 94.51 | 93.58 | 88.44 | 344 | 168 | 125 | 168 |
| + event | 94.48 | 93.70 | 88.53 | 337 | 172 | 123 | 168 |
| + coreference | 95.16 | 95.26 | 90.65 | 256 | 149 | 95 | 164 |
| the same, `--per-document` | 95.01 | 94.94 | 90.20 | 273 | 153 | 98 | 168 |
| second annotation | 98.43 | 98.57 | 97.02 | 80 | 53 | 9 | 70 |

| stage | gain | gain of its control | lead over its control |
|---|---|---|---|
| structure | +5.94 (+4.85 to +7.10) | +0.00 (+0.00 to +0.00) | +5.94 (+4.85 to +7.10) |
| relation | +0.39 (+0.13 to +0.67) | -0.00 (-0.04 to +0.04) | +0.40 (+0.14 to +0.66) |
| event | +0.09 (-0.09 to +0.26) | -0.00 (-0.06 to +0.05) | +0.09 (-0.07 to +0.25) |
| coreference | +2.12 (+1.49 to +2.77) | -0.05 (-0.35 to +0.25) | +2.17 (+1.55 to +2.81) |

On `pd1998` test, 36.5% of the errors are removed.

|  | identification F1 | classification accuracy | F1 | wrong type | boundary | missing | spurious |
|---|---|---|---|---|---|---|---|
| HMM | 88.03 | 99.03 | 87.17 | 49 | 387 | 292 | 266 |
| + structure | 91.45 | 99.52 | 91.01 | 25 | 258 | 271 | 162 |
| + relation | 91.45 | 99.54 | 91.03 | 24 | 259 | 265 | 167 |
| + event | 91.54 | 99.52 | 91.10 | 25 | 255 | 259 | 173 |
| + coreference | 92.24 | 99.58 | 91.86 | 22 | 237 | 241 | 142 |
| the same, `--per-document` | 91.69 | 99.60 | 91.32 | 21 | 250 | 278 | 138 |

| stage | gain | gain of its control | lead over its control |
|---|---|---|---|
| structure | +3.84 (+3.07 to +4.66) | +0.00 (+0.00 to +0.00) | +3.84 (+3.07 to +4.66) |
| relation | +0.02 (-0.16 to +0.19) | -0.02 (-0.13 to +0.09) | +0.04 (-0.13 to +0.22) |
| event | +0.07 (-0.04 to +0.19) | +0.01 (+0.00 to +0.02) | +0.06 (-0.05 to +0.18) |
| coreference | +0.76 (+0.33 to +1.18) | +0.07 (-0.25 to +0.38) | +0.69 (+0.30 to +1.10) |

A name fills a relation or event slot in 50.1% of the English sentences that have names, and 58.0%
of the Chinese. The relation stage gains a little in English. The event stage gains nothing
measurable in either language, probably because the structure stage already reads the words beside a
name. Evidence from other documents adds +0.45 (+0.17 to +0.72) in English and +0.54 (+0.19 to
+0.90) in Chinese.

Fitting, with the controls and on one core, took 0.7 minutes and 1.3 GB for English, and 2.1 minutes
and 2.4 GB for Chinese.

The HMM's gain on the test set, when repair is fitted on the first sentences of the development set
(`eng.testa` has 3,250) with no `--train`. A thousand sentences bring most of it.

| sentences, at most | English | Chinese |
|---|---|---|
| 50 | +4.06 (+3.18 to +5.01) | +1.42 (+0.81 to +2.03) |
| 125 | +3.93 (+2.69 to +5.22) | +0.94 (+0.58 to +1.30) |
| 250 | +2.54 (+2.04 to +3.06) | +1.21 (+0.66 to +1.75) |
| 500 | +4.81 (+3.95 to +5.70) | +1.40 (+0.78 to +2.02) |
| 1,000 | +5.70 (+4.70 to +6.74) | +1.94 (+1.30 to +2.59) |
| 4,000 | +6.93 (+5.75 to +8.17) | +2.73 (+1.92 to +3.56) |
"""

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
