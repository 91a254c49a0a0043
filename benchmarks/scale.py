"""Whole processes on copies of eng.testb: against other scorers, and as the input grows."""

import compileall
import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import nermend
from common import Cost, cost_of, print_table, run_parts
from nermend.formats import Scheme
from nermend.formats.tags import Spelling
from nermend.scoring import read_pair
from peers import NERVALUATE, SEQEVAL, SEQSCORE

BEST, WEAK = (f"system_outputs/conll2003/{name}" for name in ("florian", "hendrickx"))
NERMEND = "-m", "nermend"


class Copies:
    """eng.testb and one system's output, with BIO tags, which every peer reads."""

    def __init__(self, data: Path, system: str, folder: str) -> None:
        self._pair = read_pair(data / "conll2003/eng.testb", data / system / "eng.testb")
        self.gold, self.predicted, self.both = (Path(folder, n) for n in ("gold", "pred", "both"))

    def write(self, times: int, *, markers: bool = True) -> None:
        for path, sides in ((self.gold, [0]), (self.predicted, [1]), (self.both, [0, 1])):
            text = "".join(self._lines(sides, markers))
            with path.open("w", encoding="utf-8") as file:
                file.writelines([text] * times)

    def _lines(self, sides: list[int], markers: bool) -> Iterator[str]:
        for documents in zip(self._pair.gold, self._pair.predicted, strict=True):
            yield f"-DOCSTART-{' O' * len(sides)}\n\n" * markers
            for sentences in zip(*(documents[side].sentences for side in sides), strict=True):
                tags = (Spelling(Scheme.BIO).tags(s.spans, len(s.tokens)) for s in sentences)
                yield from (
                    " ".join(row) + "\n" for row in zip(sentences[0].tokens, *tags, strict=True)
                )
                yield "\n"


def peers(data: Path) -> None:
    """CPU time and peak memory. Once is the best of five runs; 100 times is one run."""
    with TemporaryDirectory() as folder:
        copies = Copies(data, BEST, folder)
        two = copies.gold, copies.predicted
        scorers = {
            "`score GOLD PRED`": (*NERMEND, "score", *two),
            "`score BOTH`": (*NERMEND, "score", copies.both),
            "conlleval": ("-P", "-m", "conlleval", copies.both),
            "seqscore": ("-c", SEQSCORE, "score", "--labels", "BIO", "--reference", *two),
            "seqeval": ("-c", SEQEVAL, *two),
            "nervaluate": ("-c", NERVALUATE, *two),
        }
        copies.write(1)
        rounds = [{name: _scored(*words) for name, words in scorers.items()} for _ in range(5)]
        once = {name: min(each[name].cpu_seconds for each in rounds) for name in scorers}
        copies.write(100)
        ours = None
        rows = (
            (
                name,
                f"{once[name]:.2f}",
                f"{cost.cpu_seconds:.1f}",
                f"{cost.cpu_seconds / (ours := ours or cost.cpu_seconds):.1f}",
                f"{cost.megabytes:.0f}",
            )
            for name, words in scorers.items()
            for cost in [_scored(*words)]
        )
        print_table(("scorer", "seconds, once", "seconds, 100 times", "× `score`", "peak MB"), rows)


def _scored(*words: object) -> Cost:
    cost = cost_of(*words)
    if not re.search(r"88\.76|0\.8876", cost.printed):
        raise SystemExit(f"{words} did not give the official F1:\n{cost.printed}")
    return cost


def growth(data: Path) -> None:
    """Each command on some copies, then on ten times as many, with markers and without."""
    with TemporaryDirectory() as folder:
        copies = Copies(data, WEAK, folder)
        hmm, repairer, out = (Path(folder, name) for name in ("hmm", "repairer", "out.jsonl"))
        dev = data / "conll2003/eng.testa"
        cost_of(*NERMEND, "train", "hmm", dev, "-o", hmm)
        fit = "repair", "fit", dev, data / WEAK / "eng.testa", "-o", repairer, "--json"
        if not json.loads(cost_of(*NERMEND, *fit).printed)["helps"]:
            raise SystemExit("the repairer changes nothing, so timing it would say nothing")
        commands = {  # the fewest copies that fill a command's buffers
            "score": (40, ("score", copies.gold, copies.predicted)),
            "score --table conlleval": (3, ("score", copies.both, "--table", "conlleval")),
            "analyze": (3, ("analyze", copies.gold, copies.predicted)),
            "convert": (3, ("convert", copies.gold, out)),
            "tag": (3, ("tag", hmm, copies.gold, "-o", out)),
            "repair apply": (
                5,
                ("repair", "apply", repairer, copies.predicted, "-o", out.with_suffix("")),
            ),
        }

        def row(name: str, times: int, words: tuple[object, ...]) -> list[str]:
            costs = []
            for size, markers in ((times, True), (10 * times, True), (10 * times, False)):
                copies.write(size, markers=markers)
                costs.append(cost_of(*NERMEND, *words))
            first, *more = costs
            ratios = (f"{cost.cpu_seconds / first.cpu_seconds:.1f}" for cost in more)
            peaks = (f"{cost.megabytes:.0f}" for cost in costs)
            return [f"`{name}`", str(times), f"{first.cpu_seconds:.1f}", *ratios, *peaks]

        times = "seconds", "× at ten times", "× without markers"
        peaks = "peak MB", "at ten times", "without markers"
        print_table(
            ("command", "copies", *times, *peaks), (row(n, *c) for n, c in commands.items())
        )


if __name__ == "__main__":
    compileall.compile_dir(Path(nermend.__file__).parent, quiet=1)  # as pip did for the peers
    run_parts(__doc__, peers, growth)
