"""Token F1 of bilstm-crf with en_core_web_lg's vectors, with and without --hide and --swap."""

from statistics import mean

from common import print_table
from fit_builtin import IEER_TYPES
from nermend.core.display import percent
from nermend.live import load_tagger, tagged_pair, train_file
from nermend.live.augmenting import HIDE, SWAP
from nermend.scoring import score
from nermend.taggers.systems import holds_system
from outputs import DEV, TEST, TRAIN, WIKIGOLD, Bench, run_bench

SEEDS = 0, 1, 2


def scores(bench: Bench, hide: float, swap: float, seed: int, texts: list[str]) -> list[float]:
    ending = f"-{hide}-{swap}-{seed}" * bool(hide or swap or seed)
    folder = bench.work / "CoNLL" / f"bilstm-crf{ending}"
    if not holds_system(folder):
        options = {"vectors": "spacy:en_core_web_lg", "hide": hide, "swap": swap, "seed": seed}
        train_file("bilstm-crf", bench.data / TRAIN, folder, dev=bench.data / DEV, **options)
    tagger, found = load_tagger(folder), []
    for text in texts:
        types = IEER_TYPES if text == "ieer" else None
        pair = tagged_pair(bench.data / text, tagger, nbest=1, map=types)
        found.append(score(pair.gold, pair.predicted, level="token").overall.f1)
    return found


def gains(bench: Bench) -> None:
    """The mean of three seeds, and each seed's."""
    rows = []
    for hide, swap in ((0.0, 0.0), (HIDE, SWAP)):
        runs = zip(
            *(scores(bench, hide, swap, seed, [TEST, WIKIGOLD]) for seed in SEEDS), strict=True
        )
        rows.append(
            [hide, swap, *(f"{percent(mean(r))} ({', '.join(map(percent, r))})" for r in runs)]
        )
    print_table(["`--hide`", "`--swap`", "`eng.testb`", "WikiGold"], rows)


if __name__ == "__main__":
    run_bench(__doc__, gains)
