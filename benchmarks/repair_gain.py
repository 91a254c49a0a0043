"""What repair gains on text that it was not fitted on.

It takes about six minutes.

Each repairer is fitted on the system's `eng.testa` output with `--train eng.train`, and applied to
its `eng.testb` output. The forecast is the gain that `fit` cross-validates on `eng.testa`, where
the systems have fewer errors to mend. The next two columns are the gain on `eng.testb` with that
option changed. The last says whether `apply` noted that the output was unlike the fitted one.

| system | F1 | repaired | gain (95% interval) | forecast | --per-document | no --train | drift |
|---|---|---|---|---|---|---|---|
| bender | 83.92 | 91.33 | +7.40 (+6.14 to +8.70) | +4.78 | +7.08 | +5.74 | no |
| carrerasa | 85.00 | 90.56 | +5.56 (+4.44 to +6.71) | +3.35 | +4.95 | +4.11 | no |
| carrerasb | 84.30 | 90.68 | +6.38 (+5.23 to +7.57) | +5.04 | +6.41 | +5.39 | no |
| chieu | 88.31 | 91.60 | +3.28 (+2.47 to +4.10) | +1.77 | +2.63 | +2.27 | no |
| demeulder | 76.97 | 90.24 | +13.27 (+11.26 to +15.32) | +8.21 | +13.05 | +11.49 | no |
| florian | 88.76 | 91.49 | +2.72 (+2.01 to +3.44) | +1.36 | +2.37 | +1.86 | no |
| hammerton | 60.15 | 90.90 | +30.75 (+28.20 to +33.32) | +21.09 | +30.48 | +30.03 | no |
| hendrickx | 78.20 | 89.77 | +11.57 (+9.99 to +13.21) | +7.65 | +11.45 | +9.85 | no |
| mccallum | 84.04 | 90.80 | +6.76 (+5.65 to +7.91) | +5.56 | +6.59 | +5.18 | no |
| wu | 81.70 | 90.90 | +9.20 (+7.81 to +10.63) | +4.97 | +9.07 | +7.26 | no |
| zhang | 85.50 | 90.86 | +5.36 (+4.33 to +6.42) | +2.99 | +4.81 | +3.72 | no |
| mean |  |  | +9.30 | +6.07 | +8.99 | +7.90 |  |

In the table by confidence, a change is right if it leaves the gold's names there. It is for the
worse if it adds to the missed and false names.

A repairer fitted on a perfect tagger's `eng.testa` output makes 4 changes to its `eng.testb`
output, which leave F1 at 99.96.

The WNUT-17 systems and two BiLSTM-CRFs on `eng.testb` have output only for a test set, with no
document markers. Repair is fitted on the first half of the sentences and applied to the second.

| system | F1, second half | gain (95% interval) | no `--train` |
|---|---|---|---|
| arcada | 34.24 | +5.12 (+2.04 to +8.06) | +3.47 (-0.06 to +6.92) |
| drexel_cci | 23.40 | +14.62 (+9.60 to +19.50) | +10.04 (+5.47 to +14.83) |
| flytxt | 29.35 | +5.99 (+2.94 to +8.81) | +3.47 (+0.69 to +5.96) |
| mic-cis | 30.77 | +6.12 (+3.24 to +8.99) | +3.01 (+0.71 to +5.26) |
| sjtu_adapt | 33.99 | +4.28 (+1.65 to +6.69) | +2.69 (+0.32 to +4.85) |
| spinningbytes | 40.21 | +2.12 (-1.37 to +5.54) | -0.26 (-3.47 to +2.99) |
| uh_ritual | 34.89 | +4.63 (+2.16 to +7.15) | +3.22 (+1.49 to +4.97) |

| system | F1, second half | gain (95% interval) | no `--train` |
|---|---|---|---|
| connl03_CelmoWglove_lstmCrf_9222 | 91.33 | +1.74 (+1.04 to +2.48) | +1.46 (+0.79 to +2.19) |
| connl03_CflairWglove_lstmCrf_9303 | 92.71 | +0.78 (+0.27 to +1.31) | +0.88 (+0.26 to +1.52) |

The HMM is trained on each corpus's training set. Repair is fitted on its development output, here
with 30 candidates and `--train`, and applied to its test output.

| corpus | F1 | repaired | gain (95% interval) |
|---|---|---|---|
| resume | 92.14 | 94.84 | +2.70 (+1.47 to +4.31) |
| weibo | 53.91 | 59.89 | +5.99 (+2.08 to +10.51) |
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mean

from common import conll_pair, conll_systems, print_table, run_parts, with_interval
from nermend.core import Document, sentences_of
from nermend.core.display import percent, points
from nermend.core.documents import cut_into_runs
from nermend.formats import read
from nermend.repair import Repairer, fit
from nermend.repair.changes import Outcome
from nermend.scoring import Pair, read_pair, score
from nermend.scoring.significance import Gain, paired_gain
from nermend.taggers.hmm import train_hmm

Documents = Sequence[Document]
BANDS = (0.0, 0.5, 0.7, 0.9, 1.01)


def gain_of(repairer: Repairer, gold: Documents, predicted: Documents, **options: bool) -> Gain:
    return paired_gain(gold, predicted, repairer.apply(predicted, **options).documents, seed=0)


def conll(data: Path) -> None:
    """Fitted on eng.testa, applied to eng.testb."""
    train = read(data / "conll2003/eng.train")
    gains: list[tuple[float, ...]] = []
    changes: list[tuple[float, bool, Outcome]] = []

    def rows() -> Iterator[Sequence[object]]:
        for system in conll_systems(data):
            dev, test = (conll_pair(data, system, split) for split in ("eng.testa", "eng.testb"))
            fitted = fit(dev.gold, dev.predicted, train=train)
            result = fitted.repairer.apply(test.predicted)
            gain = paired_gain(test.gold, test.predicted, result.documents, seed=0)
            alone = gain_of(fitted.repairer, test.gold, test.predicted, per_document=True)
            untrained = gain_of(fit(dev.gold, dev.predicted).repairer, test.gold, test.predicted)
            truths = list(sentences_of(test.gold))
            for change in result.changes:
                truth = truths[change.index]
                names = set(truth.spans)
                right = set(change.added) <= names and names.isdisjoint(change.removed)
                changes.append((change.confidence, right, change.outcome(truth)))
            gains.append((gain.f1, fitted.gain.f1, alone.f1, untrained.f1))
            scores = percent(gain.before.f1), percent(gain.after.f1), with_interval(gain)
            yield system.name, *scores, *map(points, gains[-1][1:]), "yes" if result.drift else "no"
        yield "mean", "", "", *(points(mean(column)) for column in zip(*gains, strict=True)), ""

    variants = "forecast by `fit`", "`--per-document`", "no `--train`"
    print_table(("system", "F1", "repaired", "gain (95% interval)", *variants, "drift"), rows())
    bands = []
    for low, high in pairwise(BANDS):
        band = [change for change in changes if low <= change[0] < high]
        shares = [(sure, right, outcome is Outcome.WORSE) for sure, right, outcome in band]
        cells = (f"{mean(column):.0%}" for column in zip(*shares, strict=True))
        bands.append((f"{low} to {min(high, 1.0)}", f"{len(band):,}", *cells))
    print_table(("confidence", "changes", "mean confidence", "right", "for the worse"), bands)


def perfect(data: Path) -> None:
    """A tagger that is always right."""
    dev, test, train = (
        read(data / f"conll2003/eng.{name}") for name in ("testa", "testb", "train")
    )
    result = fit(dev, dev, train=train).repairer.apply(test)
    print(
        f"{len(result.changes)} changes; F1 {percent(score(test, result.documents).overall.f1)}\n"
    )


def halves(pair: Pair) -> list[tuple[Documents, Documents]]:
    gold, predicted = list(sentences_of(pair.gold)), list(sentences_of(pair.predicted))
    parts = slice(len(gold) // 2), slice(len(gold) // 2, None)
    return [(cut_into_runs(gold[part]), cut_into_runs(predicted[part])) for part in parts]


def by_halves(outputs: dict[str, Pair], train: Documents) -> None:
    def rows() -> Iterator[Sequence[object]]:
        for name, pair in outputs.items():
            first, second = halves(pair)
            fits = [fit(*first, train=training) for training in (train, None)]
            gains = [gain_of(fitted.repairer, *second) for fitted in fits]
            cells = (with_interval(gain) for gain in gains)
            yield name, percent(gains[0].before.f1), *cells

    print_table(("system", "F1, second half", "gain (95% interval)", "no `--train`"), rows())


def wnut(data: Path) -> None:
    """Fitted on the first half of the test set, applied to the second."""
    gold = data / "wnut17/emerging.test.annotated"
    paths = sorted((data / "system_outputs/wnut17").iterdir())
    outputs = {path.stem: read_pair(gold, path, align="position") for path in paths}
    by_halves(outputs, read(data / "wnut17/wnut17train.conll"))


def neural(data: Path) -> None:
    """BiLSTM-CRFs, with no document markers: the first half of eng.testb, then the second."""
    paths = sorted((data / "system_outputs/conll2003_neural").iterdir())
    by_halves({path.stem: read_pair(path) for path in paths}, read(data / "conll2003/eng.train"))


def chinese(data: Path) -> None:
    """The HMM trained on each corpus; repair fitted on dev, applied to test."""

    def rows() -> Iterator[Sequence[object]]:
        for name in ("resume/{}.char.bmes", "weibo/weiboNER_2nd_conll.{}"):
            train, dev, test = (read(data / name.format(part)) for part in ("train", "dev", "test"))
            tagger = train_hmm(train, margins=False)
            repairer = fit(dev, tagger.tag(dev, nbest=30), train=train).repairer
            gain = gain_of(repairer, test, tagger.tag(test, nbest=30))
            scores = percent(gain.before.f1), percent(gain.after.f1)
            yield name.partition("/")[0], *scores, with_interval(gain)

    print_table(("corpus", "F1", "repaired", "gain (95% interval)"), rows())


if __name__ == "__main__":
    run_parts(__doc__, conll, perfect, wnut, neural, chinese)
