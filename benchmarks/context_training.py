"""Token F1 of bilstm-crf with en_core_web_lg's vectors, with and without --hide and --swap.

Each figure is the mean of three seeds, and their standard deviation. The design and its share were
chosen on `eng.testa`, IE-ER, CoNLL04 train and the first halves of CrossNER's two files. Larger
shares do worse in other domains.

| `--hide` | `--swap` | `eng.testa` | IE-ER | `eng.testb` | WikiGold |
|---|---|---|---|---|---|
| 0.0 | 0.0 | 94.64 ± 0.03 | 83.04 ± 0.42 | 90.23 ± 0.26 | 69.12 ± 0.39 |
| 0.15 | 0.0 | 94.85 ± 0.16 | 83.28 ± 0.62 | 90.83 ± 0.22 | 69.89 ± 0.86 |
| 0.0 | 0.4 | 94.67 ± 0.35 | 82.95 ± 0.57 | 90.36 ± 0.24 | 69.40 ± 0.49 |
"""

from statistics import mean, stdev

from common import print_table
from fit_builtin import IEER_TYPES
from nermend.core import silent
from nermend.core.display import percent
from nermend.live import load_tagger, train_file
from nermend.live.evaluation import Trial
from nermend.scoring import score
from nermend.taggers.systems import holds_system
from outputs import DEV, TEST, TRAIN, WIKIGOLD, Bench, run_bench

SEEDS = 0, 1, 2
SHARES = (0.0, 0.0), (0.15, 0.0), (0.0, 0.4)
TEXTS = {"`eng.testa`": DEV, "IE-ER": "ieer", "`eng.testb`": TEST, "WikiGold": WIKIGOLD}


def scores(bench: Bench, hide: float, swap: float, seed: int) -> list[float]:
    ending = f"-{hide}-{swap}-{seed}" * bool(hide or swap or seed)
    folder = bench.work / "CoNLL" / f"bilstm-crf{ending}"
    if not holds_system(folder):
        options = {"vectors": "spacy:en_core_web_lg", "hide": hide, "swap": swap, "seed": seed}
        train_file("bilstm-crf", bench.data / TRAIN, folder, dev=bench.data / DEV, **options)
    tagger, found = load_tagger(folder), []
    for text in TEXTS.values():
        types = IEER_TYPES if text == "ieer" else None
        pair = Trial.open(bench.data / text, tagger, {"map": types}).tagged(1, silent)
        found.append(score(pair.gold, pair.predicted, level="token").overall.f1)
    return found


def gains(bench: Bench) -> None:
    """The mean of three seeds, and their standard deviation."""
    rows = []
    for shares in SHARES:
        runs = zip(*(scores(bench, *shares, seed) for seed in SEEDS), strict=True)
        cells = (f"{percent(mean(run))} ± {percent(stdev(run))}" for run in runs)
        rows.append([*shares, *cells])
    print_table(["`--hide`", "`--swap`", *TEXTS], rows)


if __name__ == "__main__":
    run_bench(__doc__, gains)
