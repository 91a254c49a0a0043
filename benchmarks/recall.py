"""Recall targets on the tasks: the share of entity characters that is covered on new text."""

from collections.abc import Iterator

from common import print_table
from nermend.core.display import percent
from nermend.repair import fit
from nermend.scoring import score
from outputs import Bench, run_bench
from tasks import TUNE, task_names, task_pair

SETTINGS = (100, 0.9), (100, 0.95), (300, 0.97), (300, 0.98)


def targets(bench: Bench) -> None:
    """Coverage / precision, by character. Brackets mark a target that fit called out of reach."""
    outcomes = {setting: [] for setting in SETTINGS}

    def cells(task: str) -> Iterator[str]:
        test = task_pair(bench, task, "test")

        def characters(output) -> tuple[float, str]:
            counts = score(test.gold, output, level="character", typed=False).overall
            return counts.recall, f"{percent(counts.recall)} / {percent(counts.precision)}"

        yield task + "*" * (task in TUNE)
        yield characters(test.predicted)[1]
        for size, target in SETTINGS:
            if not (pair := task_pair(bench, task, size)):
                yield ""
                continue
            fitted = fit(pair.gold, pair.predicted, recall=target)
            covered, cell = characters(fitted.repairer.apply(test.predicted).documents)
            outcomes[size, target].append((fitted.recall.reachable, covered < target - 0.01))
            yield cell if fitted.recall.reachable else f"({cell})"

    headings = (f"{target} from {size}" for size, target in SETTINGS)
    print_table(["task", "tagger", *headings], map(list, map(cells, task_names(bench))))
    rows = (
        [*setting, len(each), sum(reachable for reachable, _ in each), sum(map(all, each))]
        for setting, each in outcomes.items()
    )
    print_table(["sentences", "target", "tasks", "reachable", "of those, missed by a point"], rows)


if __name__ == "__main__":
    run_bench(__doc__, targets)
