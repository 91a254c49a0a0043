"""What repair gains on text that it was not fitted on."""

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
