"""Our counts beside the official conlleval reports. Exits with 1 if any differs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from common import arguments, conll_pair, conll_systems, print_table
from nermend.core.display import percent
from nermend.scoring import Pair, read_pair, score

TOTALS = re.compile(r"with (\d+) phrases; found: (\d+) phrases; correct: (\d+)")
BY_TYPE = re.compile(r"(\w+): precision: +([\d.]+)%; recall: +([\d.]+)%; FB1: +([\d.]+)")


def official_reports(data: Path) -> Iterator[tuple[str, Pair, str]]:
    for system in conll_systems(data):
        _, *parts = re.split(r"(?m)^(\w+\.test[ab])$", (system / "conlleval.out").read_text())
        reports = dict(zip(parts[::2], parts[1::2], strict=True))
        for split in ("eng.testa", "eng.testb"):
            yield f"{system.name} {split}", conll_pair(data, system, split), reports[split]
    sample = data / "system_outputs/conlleval_sample"
    yield "sample", read_pair(sample / "output.txt"), (sample / "result.txt").read_text()


def main() -> None:
    rows = []
    for name, pair, report in official_reports(arguments(__doc__).parse_args().data):
        result = score(pair.gold, pair.predicted)
        ours = result.overall.gold, result.overall.predicted, result.overall.correct
        theirs = tuple(map(int, TOTALS.findall(report)[0]))
        by_type = [
            (label, *map(percent, (counts.precision, counts.recall, counts.f1)))
            for label, counts in result.by_type.items()
        ]
        rows.append((name, ours, theirs, ours == theirs and by_type == BY_TYPE.findall(report)))
    print_table(("output", "gold, found, correct", "official", "equal, also by type"), rows)
    print(f"{sum(row[-1] for row in rows)} of {len(rows)} equal")
    sys.exit(not all(row[-1] for row in rows))


if __name__ == "__main__":
    main()
