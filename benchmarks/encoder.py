"""Repair with an encoder as evidence, beside plain fine-tuning."""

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
