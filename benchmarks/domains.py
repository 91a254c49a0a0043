"""Repairers that were fitted on CoNLL's news, at home and in other domains.

`hf:dslim/bert-base-NER` with 30 candidates, fitted on `eng.testa` with `--train eng.train`.

| text | F1 | repaired | gain (95% interval) |
|---|---|---|---|
| `eng.testb` | 91.52 | 93.39 | +1.87 (+1.32 to +2.43) |
| the same, a sentence at a time | 91.52 | 92.05 | +0.53 (+0.26 to +0.80) |
| WikiGold | 79.95 | 81.33 | +1.38 (+0.54 to +2.21) |
| the same, a sentence at a time | 79.95 | 80.75 | +0.80 (+0.30 to +1.30) |
| `bert-ewt`, `--per-document`, without MISC | 72.15 | 73.95 | +1.81 (-0.14 to +3.90) |

Given WikiGold's own 3,558 labels, all of which are right, the repairer of florian's output drops 5,
with or without `--per-document`, and 7 a sentence at a time.
"""

from dataclasses import replace

from common import conll_pair, print_table, with_interval
from nermend.core import sentences_of
from nermend.core.display import percent
from nermend.core.documents import cut_into_runs, regroup
from nermend.formats import read
from nermend.formats.corpus import TypeMap
from nermend.repair import fit
from nermend.scoring.significance import paired_gain
from outputs import BERT, DEV, TEST, TRAIN, WIKIGOLD, Bench, run_bench
from tasks import task_pair


def bert(bench: Bench) -> None:
    """dslim/bert-base-NER with 30 candidates; repair fitted on eng.testa with --train eng.train."""
    dev = bench.listed(BERT, DEV)
    repairer = fit(dev.gold, dev.predicted, train=read(bench.data / TRAIN)).repairer

    def row(name: str, pair, ignored=(), **options) -> list[str]:
        types = TypeMap(dict.fromkeys(ignored))
        outputs = pair.predicted, repairer.apply(pair.predicted, **options).documents
        kept = (regroup(map(types.sentence, sentences_of(x)), x) for x in outputs)
        gain = paired_gain(pair.gold, *kept, seed=0)
        return [name, percent(gain.before.f1), percent(gain.after.f1), with_interval(gain)]

    news, wiki = bench.listed(BERT, TEST), bench.listed(BERT, WIKIGOLD)
    rows = (
        row("`eng.testb`", news),
        row("the same, a sentence at a time", by_sentence(news), per_document=True),
        row("WikiGold", wiki),
        row("the same, a sentence at a time", by_sentence(wiki), per_document=True),
        row(
            "`bert-ewt`, `--per-document`, without MISC",
            task_pair(bench, "bert-ewt", "test"),
            ["MISC"],
            per_document=True,
        ),
    )
    print_table(("text", "F1", "repaired", "gain (95% interval)"), rows)


def by_sentence(pair):
    gold, predicted = (cut_into_runs(list(sentences_of(x)), 1) for x in (pair.gold, pair.predicted))
    return replace(pair, gold=gold, predicted=predicted)


def drops(bench: Bench) -> None:
    """The repairer of florian's output, given WikiGold's own labels, all of which are right."""
    dev = conll_pair(bench.data, bench.data / "system_outputs/conll2003/florian", "eng.testa")
    repairer = fit(dev.gold, dev.predicted, train=read(bench.data / TRAIN)).repairer
    wiki = read(bench.data / WIKIGOLD)
    sentences = list(sentences_of(wiki))
    total = sum(len(sentence.spans) for sentence in sentences)

    def row(name: str, documents, **options) -> list[object]:
        changes = repairer.apply(documents, **options).changes
        dropped = sum(len(change.removed) for change in changes if not change.added)
        return [name, f"{dropped} of {total:,}", f"{dropped / total:.1%}"]

    rows = (
        row("whole", wiki),
        row("`--per-document`", wiki, per_document=True),
        row("a sentence at a time", cut_into_runs(sentences, 1), per_document=True),
    )
    print_table(("given", "dropped", "share"), rows)


if __name__ == "__main__":
    run_bench(__doc__, bert, drops)
