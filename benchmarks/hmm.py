"""The HMM in the four settings of Ji and Grishman's Figures 1 and 2, and its speed on one core.

It is trained on `eng.train` or `pd1998` train, and scored on `eng.testb` or `pd1998` test. Its
contexts and smoothing were chosen on `eng.testa` and `pd1998` dev. The settings are Ji and
Grishman's: English in one case and in mixed case, and Chinese without and with the restrictions.

| setting | F1 | best of 5 | best of 30 | best of N by margin | mean N |
|---|---|---|---|---|---|
| EN-Mono | 78.96 | 91.53 | 96.22 | 95.66 | 15.3 |
| EN-Mix | 82.11 | 93.30 | 97.42 | 96.91 | 15.1 |
| CH-NoRes | 84.01 | 94.31 | 97.53 | 97.23 | 13.1 |
| CH-WithRes | 87.17 | 95.29 | 97.86 | 97.52 | 11.8 |

Their Figures 1 and 2, where the upper bound is the best of N by margin. As they found, capitals and
restrictions help to find names and hardly to type them. The gains here, 4.5 and 2.9, are smaller
than their 7.6 and 4 on ACE.

| setting | identification F1 | its upper bound | classification accuracy | its upper bound |
|---|---|---|---|---|
| EN-Mono | 87.40 | 96.70 | 90.35 | 98.92 |
| EN-Mix | 91.92 | 98.11 | 89.32 | 98.77 |
| CH-NoRes | 85.17 | 97.42 | 98.64 | 99.80 |
| CH-WithRes | 88.03 | 97.64 | 99.03 | 99.87 |

Speed on one AMD EPYC core, with the text in memory. Training includes the table of margins.

| setting | seconds to train | tokens a second | with 30 candidates |
|---|---|---|---|
| EN-Mono | 2 | 117,893 | 84,766 |
| EN-Mix | 2 | 127,241 | 58,688 |
| CH-NoRes | 11 | 99,053 | 79,635 |
| CH-WithRes | 15 | 86,510 | 79,968 |
"""

import gc
import os
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from common import CHINESE, ENGLISH, arguments, print_table
from nermend.analysis import analyze
from nermend.core import sentences_of
from nermend.core.display import percent
from nermend.formats import read
from nermend.scoring.oracle import best_candidates, nbest_oracle
from nermend.taggers.hmm import train_hmm

SETTINGS = {
    "EN-Mono": (ENGLISH, {"monocase": True}),
    "EN-Mix": (ENGLISH, {}),
    "CH-NoRes": (CHINESE, {"restricted": False}),
    "CH-WithRes": (CHINESE, {}),
}
T = TypeVar("T")


def timed(job: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def main() -> None:
    data = arguments(__doc__).parse_args().data
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    gc.set_threshold(100_000)
    scores, figures, speeds = [], [], []
    for name, ((train_file, _, test_file), options) in SETTINGS.items():
        train, gold = read(data / train_file), read(data / test_file)
        hmm, training = timed(partial(train_hmm, train, **options))
        runs = {n: timed(partial(hmm.tag, gold, nbest=n)) for n in (1, 30, "auto")}
        tokens = sum(len(sentence.tokens) for sentence in sentences_of(gold))
        speeds.append((name, f"{training:.0f}", *(f"{tokens / runs[n][1]:,.0f}" for n in (1, 30))))

        best, by_margin = nbest_oracle(gold, runs[30][0]), runs["auto"][0]
        first, bound = (analyze(gold, x) for x in (by_margin, best_candidates(gold, by_margin)))
        sizes = [len(sentence.candidates) for sentence in sentences_of(by_margin)]
        f1s = *(best[n].f1 for n in (1, 5, 30)), bound.score.overall.f1
        scores.append((name, *map(percent, f1s), f"{sum(sizes) / len(sizes):.1f}"))
        found = (percent(each.identification.f1) for each in (first, bound))
        typed = (percent(each.classification_accuracy) for each in (first, bound))
        figures.append((name, *found, *typed))
    print_table(
        ("setting", "F1", "best of 5", "best of 30", "best of N by margin", "mean N"), scores
    )
    headings = "identification F1", "its upper bound", "classification accuracy", "its upper bound"
    print_table(("setting", *headings), figures)
    print_table(("setting", "seconds to train", "tokens a second", "with 30 candidates"), speeds)


if __name__ == "__main__":
    main()
