"""The HMM in the four settings of Ji and Grishman's Figures 1 and 2, and its speed on one core."""

import gc
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from common import CHINESE, ENGLISH, arguments, print_table
from nermend.analysis import analyze
from nermend.core import Document, sentences_of
from nermend.core.display import percent
from nermend.core.documents import pair_sentences, regroup
from nermend.formats import read
from nermend.scoring.oracle import best_rank, nbest_oracle
from nermend.taggers.hmm import train_hmm

SETTINGS = {
    "EN-Mono": (ENGLISH, {"monocase": True}),
    "EN-Mix": (ENGLISH, {}),
    "CH-NoRes": (CHINESE, {"restricted": False}),
    "CH-WithRes": (CHINESE, {}),
}
T = TypeVar("T")


def best_candidates(gold: Sequence[Document], tagged: Sequence[Document]) -> tuple[Document, ...]:
    """The tagger's output with each sentence's best candidate in place of its first."""
    chosen = (
        replace(guess, spans=guess.candidates[best_rank(truth, guess)].spans)
        if guess.candidates
        else guess
        for truth, guess in pair_sentences(gold, tagged)
    )
    return regroup(chosen, tagged)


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
