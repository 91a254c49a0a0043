"""Repair with an encoder as evidence, beside plain fine-tuning.

The encoders' scores are kept in WORK. A star marks a task that repair was tuned on.

The encoder is `dslim/bert-base-NER` for the `bert-` tasks, `google-bert/bert-base-chinese` for
Chinese, and otherwise `FacebookAI/roberta-base`. The best baseline is, with hindsight, the best of
the tagger, release 0.3.0 and fine-tuning in the tasks' `baselines.tsv`. The benchmark runs that
fine-tuning again. "Both" is `repair fit --encoder`, and the forecast is its cross-validated F1:
right on average, and often far off for one task.

| task | sentences | best baseline | fine-tuned here | the encoder alone | both | forecast |
|---|---|---|---|---|---|---|
| bert-ai* | 100 | 61.7 | 60.5 | 57.6 | 62.1 | 44.9 |
| bert-ewt* | 100 | 72.1 | 66.7 | 69.3 | 76.5 | 76.4 |
| bert-literature | 100 | 68.9 | 67.9 | 66.9 | 68.1 | 60.8 |
| bert-wikigold | 100 | 80.2 | 79.1 | 80.0 | 79.5 | 76.1 |
| bert-wnut | 100 | 43.2 | 41.0 | 42.0 | 42.7 | 54.1 |
| chatgpt-wikipedia | 100 | 79.9 | 72.2 | 77.3 | 86.1 | 82.3 |
| conner-genia* | 100 | 75.0 | 56.0 | 56.6 | 75.8 | 82.4 |
| gliner-news | 100 | 71.4 | 74.0 | 71.3 | 77.9 | 91.3 |
| gpt4-clinical* | 100 | 68.5 | 65.1 | 66.7 | 73.8 | 71.5 |
| gpt4-finance | 100 | 64.7 | 56.4 | 55.1 | 78.4 | 84.6 |
| gpt4o-ecology* | 100 | 54.7 | 42.7 | 48.0 | 60.0 | 60.4 |
| spacy-cluener* | 100 | 54.7 | 53.8 | 62.7 | 65.2 | 63.5 |
| bert-ai* | 300 | 74.1 | 71.5 | 70.9 | 75.6 | 68.5 |
| bert-ewt* | 300 | 72.1 | 70.0 | 72.9 | 79.6 | 73.8 |
| bert-literature | 300 | 75.3 | 75.1 | 74.0 | 75.9 | 69.6 |
| bert-wikigold | 300 | 83.2 | 82.4 | 83.1 | 82.2 | 80.8 |
| bert-wnut | 300 | 46.4 | 40.9 | 45.3 | 44.3 | 58.4 |
| chatgpt-wikipedia | 300 | 87.1 | 87.1 | 86.5 | 89.9 | 86.4 |
| conner-genia* | 300 | 75.9 | 66.8 | 65.6 | 75.8 | 79.8 |
| gliner-news | 300 | 81.8 | 83.2 | 84.2 | 89.9 | 85.3 |
| gpt4-finance | 300 | 75.5 | 74.5 | 68.9 | 77.8 | 80.1 |
| spacy-cluener* | 300 | 68.7 | 70.3 | 69.3 | 73.1 | 65.4 |
| mean | 100 | 66.2 | 61.3 | 62.8 | 70.5 | 70.7 |
| mean, not tuned on | 100 | 68.1 | 65.1 | 65.4 | 72.1 | 74.9 |
| mean | 300 | 74.0 | 72.2 | 72.1 | 76.4 | 74.8 |
| mean, not tuned on | 300 | 74.9 | 73.9 | 73.7 | 76.7 | 76.8 |

Whole processes on two AMD EPYC cores that have bfloat16, for `gpt4-finance` at 300 sentences and
then its test text. Without bfloat16, tuning is slower.

| command | seconds | peak MB |
|---|---|---|
| `repair fit --encoder` | 91 | 2608 |
| `repair apply` | 9 | 1144 |
| `tag` with that encoder | 14 | 1150 |
"""

import os
from collections.abc import Iterator
from statistics import mean

from common import cost_of, print_table, with_interval
from fine_tuning import fine_tuned
from nermend.core.display import percent
from nermend.formats import read
from nermend.live import load_tagger
from nermend.repair import fit
from nermend.repair.context import TaggerOutput
from nermend.repair.folds import Fold
from nermend.scoring.significance import paired_gain
from outputs import BERT, DEV, TEST, TRAIN, WIKIGOLD, Bench, run_bench
from tasks import TUNE, baselines_of, f1, task_pair
from tunings import Replayed, encoder_for, fit_with_encoder

ROBERTA = "FacebookAI/roberta-base"


def baseline(bench: Bench, task: str, size: int) -> float:
    file = bench.work / f"fine-tuned.{task}.{size}.txt"
    if not file.exists():
        train, test = (task_pair(bench, task, part).gold for part in (size, "test"))
        file.write_text(str(f1(test, fine_tuned(encoder_for(task), train, test))))
    return float(file.read_text())


def tasks(bench: Bench) -> None:
    """F1 on each task's test text. A star marks a task that was tuned on."""
    table, baselines = [], baselines_of(bench)

    def figures(task: str, size: int) -> list[float]:
        pair, test = (task_pair(bench, task, part) for part in (size, "test"))
        fitted = fit_with_encoder(bench, task, size, pair, test)
        resources, (*_, encoder) = (
            fitted.repairer.cascade.resources,
            fitted.repairer.cascade.sources,
        )
        output = TaggerOutput(test.predicted, resources.lists, per_document=False, list_size=0)
        alone = Replayed(None, {output: encoder.test}).alone(
            Fold(output, test.gold, resources.labels)
        )
        both = f1(test.gold, fitted.repairer.apply(test.predicted).documents)
        found = baseline(bench, task, size), f1(test.gold, alone), both, fitted.gain.after.f1
        return [max(baselines[task, size]), *(100 * each for each in found)]

    def rows() -> Iterator[list[object]]:
        for task, size in baselines:
            table.append([task + "*" * (task in TUNE), size, *figures(task, size)])
            yield table[-1]
        for size in sorted({size for _, size in baselines}):
            for name, marks in (("mean", ""), ("mean, not tuned on", "*")):
                kept = (row[2:] for row in table if row[1] == size and row[0][-1] != marks)
                yield [name, size, *map(mean, zip(*kept, strict=True))]

    headings = "best baseline", "fine-tuned here", "the encoder alone", "both", "forecast"
    print_table(
        ("task", "sentences", *headings),
        ([task, size, *(f"{x:.1f}" for x in rest)] for task, size, *rest in rows()),
    )


def strong(bench: Bench) -> None:
    """dslim/bert-base-NER, fitted on eng.testa with --tagger, --train eng.train and RoBERTa."""
    dev, train = bench.listed(BERT, DEV), read(bench.data / TRAIN)
    fitted = fit(dev.gold, dev.predicted, train=train, tagger=load_tagger(BERT), encoder=ROBERTA)
    print({name: percent(each.f1) for name, each in fitted.options.items()}, end="\n\n")

    def row(text: str) -> list[str]:
        pair = bench.listed(BERT, text)
        repaired = fitted.repairer.apply(pair.predicted).documents
        gain = paired_gain(pair.gold, pair.predicted, repaired, seed=0)
        return [text, percent(gain.before.f1), percent(gain.after.f1), with_interval(gain)]

    print_table(["text", "F1", "repaired", "gain"], map(row, (TEST, WIKIGOLD)))


def cost(bench: Bench) -> None:
    """Whole processes on every core: gpt4-finance at 300 sentences, and then its test text."""
    os.environ.pop("OMP_NUM_THREADS", None)
    task, folder = bench.data / "tasks/gpt4-finance", bench.work / "finance"
    labelled, out = (
        (task / f"300-{side}.conll" for side in ("gold", "pred")),
        bench.work / "out.conll",
    )
    jobs = {
        "`repair fit --encoder`": ("repair", "fit", *labelled, "--encoder", ROBERTA, "-o", folder),
        "`repair apply`": ("repair", "apply", folder, task / "test-pred.conll", "-o", out),
        "`tag` with that encoder": ("tag", folder / "encoder", task / "test-gold.conll", "-o", out),
    }
    costs = ((name, cost_of("-m", "nermend", *words)) for name, words in jobs.items())
    rows = ([name, f"{each.seconds:.0f}", f"{each.megabytes:.0f}"] for name, each in costs)
    print_table(["command", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    run_bench(__doc__, tasks, strong, cost)
