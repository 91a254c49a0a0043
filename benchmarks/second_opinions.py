"""Repair with a tagger that is asked again, and with several taggers at once.

The probes' cost is the CPU time of tagging, probing and repair over that of tagging. They were
chosen on `eng.testa`, IE-ER and the first halves of CrossNER's files. Models that are retrained
with document context reach about 94 on `eng.testb`.

The 11 CoNLL systems, in alphabetical order, fitted on `eng.testa` and scored on `eng.testb`. The
best alone has 88.76. Repair of one good system with `--train` can do as well.

|  | F1 |
|---|---|
| pooled | 91.48 |
| pooled, with `--train` | 91.88 |

Agarwal et al. ask whether the parts of a tagger, kept apart, can be combined better than one
network combines them. This table is from release 0.3.0. `crf-tuned`, `context-fw` and `context-bw`
are pooled, with 30 candidates each, on `eng.testa`. In token F1 they recover half of their oracle's
lead over `bilstm-crf` on `eng.testb`, and a seventh on WikiGold. But repairing `bilstm-crf` itself
does about as well, or better, so the gain is from repair and not from keeping the parts apart.

| text | bilstm-crf | the three, pooled | bilstm-crf, repaired |
|---|---|---|---|
| `eng.testb` | 90.00 | 92.26 | 91.97 |
| WikiGold | 68.68 | 70.22 | 72.52 |
"""

import time
from pathlib import Path

from common import conll_pair, conll_systems, print_table, with_interval
from nermend.core import silent
from nermend.core.display import percent
from nermend.formats import read
from nermend.live import load_tagger
from nermend.repair import fit
from nermend.scoring import score
from nermend.scoring.significance import paired_gain
from outputs import BERT, DEV, TEST, TRAIN, WIKIGOLD, Bench, run_bench

APART = "crf-tuned", "context-fw", "context-bw"


def probes(bench: Bench) -> None:
    """dslim/bert-base-NER, fitted on eng.testa with --train. Cost is CPU time over tagging's."""
    tagger, dev = load_tagger(BERT), bench.listed(BERT, DEV)
    fitted = fit(dev.gold, dev.predicted, train=read(bench.data / TRAIN), tagger=tagger)

    def row(text: str) -> list[str]:
        gold, start = read(bench.data / text), time.process_time()
        tagged, middle = tagger.tag(gold, nbest=30, progress=silent), time.process_time()
        repaired = fitted.repairer.apply(tagged).documents
        cost = (time.process_time() - start) / (middle - start)
        gain = paired_gain(gold, tagged, repaired, seed=0)
        scores = map(percent, (gain.before.f1, gain.after.f1))
        return [Path(text).name, *scores, with_interval(gain), f"{cost:.1f}"]

    print(fitted.verdict, end="\n\n")
    print_table(["text", "F1", "repaired", "gain", "cost"], map(row, (TEST, WIKIGOLD)))


def pooling(bench: Bench) -> None:
    """The 11 CoNLL systems in alphabetical order, fitted on eng.testa and scored on eng.testb."""
    dev, test = (
        [conll_pair(bench.data, system, split) for system in conll_systems(bench.data)]
        for split in ("eng.testa", "eng.testb")
    )

    def row(name: str, train) -> list[str]:
        repairer = fit(dev[0].gold, *(pair.predicted for pair in dev), train=train).repairer
        repaired = repairer.apply(*(pair.predicted for pair in test)).documents
        return [name, percent(score(test[0].gold, repaired).overall.f1)]

    texts = {"pooled": None, "pooled, with `--train`": read(bench.data / TRAIN)}
    print_table(["", "F1"], map(row, texts, texts.values()))


def apart(bench: Bench) -> None:
    """Token F1 of the word-only, forward and backward systems that word_context.py trains."""

    def outputs(text: str, *kinds: str) -> list:
        return [bench.listed(bench.work / "CoNLL" / kind, text).predicted for kind in kinds]

    def fitted(*kinds: str):
        return fit(read(bench.data / DEV), *outputs(DEV, *kinds)).repairer

    repairers = {kinds: fitted(*kinds) for kinds in (APART, ("bilstm-crf",))}
    rows = []
    for text in (TEST, WIKIGOLD):
        gold = read(bench.data / text)
        repaired = (each.apply(*outputs(text, *k)).documents for k, each in repairers.items())
        scored = (*outputs(text, "bilstm-crf"), *repaired)
        counts = (score(gold, each, level="token").overall for each in scored)
        rows.append([Path(text).name, *(percent(each.f1) for each in counts)])
    print_table(["text", "bilstm-crf", "the three, pooled", "bilstm-crf, repaired"], rows)


if __name__ == "__main__":
    run_bench(__doc__, probes, pooling, apart)
