"""Repair from a few labelled sentences, on taggers that people run, beside the tasks' baselines.

The tagger's baseline has each type mapped to the gold's of its name, or else to the one that it
most often met. Repair has no --map, --train or encoder. The learning curve is in docs/results.md.
Release 0.3.0, given that map, has a mean of 60.7 at 100 sentences and 67.7 at 300, or 64.6 and 70.1
on the tasks that were not tuned on.

Repair's features and settings were chosen on the starred tasks, and on training and development
text: `eng.testa`, IE-ER, and those of WNUT-17, `pd1998`, `resume` and `weibo`.

The mean forecast of `fit` beside the mean gain on the test texts, over the tagger as it is, and the
share of entity characters covered. The forecast errs low. Its interval held the test text's gain in
only 28 of 48 fits, since it allows neither for that, nor for the test text's own luck and subjects.

| sentences | forecast | gain | inside the interval | covered before | after |
|---|---|---|---|---|---|
| 50 | +12.12 | +17.63 | 8 of 15 | 80.7% | 86.6% |
| 100 | +17.93 | +20.10 | 12 of 15 | 80.7% | 88.3% |
| 300 | +23.85 | +25.02 | 5 of 13 | 82.9% | 90.2% |
| 1000 | +24.24 | +25.75 | 3 of 5 | 82.8% | 93.5% |

What GLiNER's scores add, on the second half of `eng.testb`, where it has 60.36. Repair is fitted on
the first documents.

| sentences | without scores | with them | they add |
|---|---|---|---|
| 0 | 61.12 | 63.61 | +2.49 (+1.74 to +3.31) |
| 74 | 71.75 | 71.85 | +0.09 (-0.19 to +0.40) |
| 137 | 70.96 | 71.28 | +0.32 (-0.13 to +0.80) |
| 314 | 83.14 | 83.57 | +0.44 (+0.06 to +0.81) |
| 1007 | 89.18 | 89.35 | +0.17 (-0.14 to +0.48) |
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean

from common import print_table, with_interval
from nermend.core import Document, Span, sentences_of
from nermend.core.display import percent, points
from nermend.core.documents import labels_of, pair_sentences, regroup
from nermend.formats.corpus import TypeMap
from nermend.repair import built_in, fit
from nermend.repair.forecast import covered_share
from nermend.scoring import Pair, read_pair, score
from outputs import BERT, TEST, Bench, run_bench

TUNE = (
    *("bert-ai", "bert-ewt", "conner-genia", "gpt4-clinical"),
    *("gpt4o-ecology", "llm-news", "spacy-cluener"),
)
SIZES = 50, 100, 300, 1000


def task_names(bench: Bench) -> list[str]:
    return sorted(each.name for each in (bench.data / "tasks").iterdir() if each.is_dir())


def baselines_of(bench: Bench) -> dict[tuple[str, int], list[float]]:
    """By task and size, the F1 of the tagger, of release 0.3.0 and of fine-tuning."""
    with (bench.data / "tasks/baselines.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {(task, int(size)): list(map(float, rest)) for task, size, *rest in rows}


def task_pair(bench: Bench, task: str, part: int | str) -> Pair | None:
    gold = bench.data / "tasks" / task / f"{part}-gold.conll"
    if not gold.exists():
        return None
    if task.startswith("bert-"):
        return bench.listed(BERT, gold, typed=False)
    return read_pair(gold, gold.with_name(f"{part}-pred.conll"), typed=False)


def commonest_types(pair: Pair, output: Pair) -> tuple[Document, ...]:
    """The baselines' tagger: each type is the gold's of that name, or the one that it most often
    met, or is dropped."""
    met = defaultdict(list)
    for truth, guess in pair_sentences(pair.gold, pair.predicted):
        for span in guess.spans:
            met[span.label] += [
                x.label for x in truth.spans if x.start < span.end and span.start < x.end
            ] or [""]
    sentences = list(sentences_of(output.predicted))
    types = {span.label: None for each in sentences for span in each.spans}
    types |= {old: max(sorted(set(new)), key=new.count) for old, new in met.items()}
    types |= {label: label for label in labels_of(pair.gold)}
    return regroup(map(TypeMap(types).sentence, sentences), output.predicted)


def f1(gold, predicted) -> float:
    return score(gold, predicted).overall.f1


def curve(bench: Bench) -> None:
    """F1 on each task's test text, by labelled sentences. A star marks a task that was tuned on."""
    baselines, found, forecasts = baselines_of(bench), {}, []

    def rows() -> Iterator[list[str]]:
        for task in task_names(bench):
            test, cells = task_pair(bench, task, "test"), []
            for size in SIZES:
                if not (pair := task_pair(bench, task, size)):
                    cells.append("")
                    continue
                fitted = fit(pair.gold, pair.predicted)
                repaired = fitted.repairer.apply(test.predicted).documents
                found[task, size] = after = f1(test.gold, repaired)
                mapped = f1(test.gold, commonest_types(pair, test))
                cells.append(f"{percent(after)} ({points(after - mapped)})")
                covered = (covered_share(test.gold, x) for x in (test.predicted, repaired))
                gain = after - f1(test.gold, test.predicted)
                is_inside = fitted.gain.low <= gain <= fitted.gain.high
                forecasts.append((size, fitted.gain.f1, gain, is_inside, *covered))
            unaided = built_in().apply(test.predicted).documents
            yield [
                task + "*" * (task in TUNE),
                *(percent(f1(test.gold, x)) for x in (test.predicted, unaided)),
                *cells,
            ]

    print("In brackets is the gain over the tagger with its types mapped as in the baselines.\n")
    print_table(["task", "tagger", "0", *map(str, SIZES)], rows())

    table = [[*key, *row, 100 * found[key]] for key, row in baselines.items()]
    for size in sorted({size for _, size in baselines}):
        for name, kept in (
            ("mean", lambda _: True),
            ("mean, not tuned on", lambda x: x not in TUNE),
        ):
            figures = (
                row[2:]
                for row in table
                if row[1] == size and row[0] in dict(baselines.keys()) and kept(row[0])
            )
            table.append([name, size, *map(mean, zip(*figures, strict=True))])
    headings = "task", "sentences", "tagger", "repair 0.3.0", "fine-tuned", "repair"
    print_table(
        headings, ([task, size, *(f"{x:.1f}" for x in rest)] for task, size, *rest in table)
    )

    def summary(size: int) -> list[object]:
        foretold, real, inside, before, after = zip(
            *(x[1:] for x in forecasts if x[0] == size), strict=True
        )
        shares = (f"{mean(each):.1%}" for each in (before, after))
        return [
            size,
            points(mean(foretold)),
            points(mean(real)),
            f"{sum(inside)} of {len(inside)}",
            *shares,
        ]

    headings = "sentences", "forecast", "gain", "inside the interval", "covered before", "after"
    print_table(headings, map(summary, SIZES))


def scores(bench: Bench) -> None:
    """GLiNER on eng.testb, with and without its scores: fitted on its first sentences, by document,
    and scored on the second half."""
    from nermend.scoring.significance import paired_gain

    pair = read_pair(bench.data / TEST, bench.data / "modern/conll2003/gliner.json.gz")
    bare = (
        replace(s, spans=[Span(x.start, x.end, x.label) for x in s.spans])
        for s in sentences_of(pair.predicted)
    )
    outputs, half = (regroup(bare, pair.predicted), pair.predicted), len(pair.gold) // 2

    def row(size: int) -> list[object]:
        count = next(n for n in range(half) if sum(len(d.sentences) for d in pair.gold[:n]) >= size)
        repairers = (
            fit(pair.gold[:count], x[:count]).repairer if size else built_in() for x in outputs
        )
        repaired = (r.apply(x[half:]).documents for r, x in zip(repairers, outputs, strict=True))
        gain = paired_gain(pair.gold[half:], *repaired, seed=0)
        sentences = sum(len(each.sentences) for each in pair.gold[:count])
        return [sentences, percent(gain.before.f1), percent(gain.after.f1), with_interval(gain)]

    print(f"The tagger has {percent(f1(pair.gold[half:], pair.predicted[half:]))}.\n")
    print_table(["sentences", "without scores", "with them", "they add"], map(row, (0, *SIZES)))


if __name__ == "__main__":
    run_bench(__doc__, curve, scores)
