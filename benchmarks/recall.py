"""Recall targets on the tasks: the share of entity characters that is covered on new text.

The coverage and precision of entity characters on each test text, with `--recall` and no encoder.

| task | tagger | 0.9 from 100 | 0.95 from 100 | 0.97 from 300 | 0.98 from 300 |
|---|---|---|---|---|---|
| bert-ai* | 43.95/98.17 | 92.30/81.52 | 96.54/70.71 | 97.67/74.05 | 98.69/66.21 |
| bert-ewt* | 91.15/70.58 | 89.90/82.37 | 98.98/25.94 | 99.55/12.01 | 99.88/11.39 |
| bert-literature | 87.89/98.79 | 92.80/98.01 | 97.09/84.75 | 97.63/87.58 | 98.73/76.74 |
| bert-wikigold | 96.10/93.89 | 97.36/93.27 | 98.91/86.47 | 99.09/84.83 | 99.34/77.33 |
| bert-wnut | 62.04/74.14 | 79.21/49.02 | 90.17/26.08 | 96.60/18.75 | 98.23/15.49 |
| chatgpt-wikipedia | 93.40/80.57 | 93.91/92.05 | 97.96/84.80 | 98.80/85.72 | 99.35/72.65 |
| conner-genia* | 93.61/86.84 | 93.45/86.98 | 98.41/67.27 | 97.02/80.12 | 97.76/73.25 |
| flert-news | 99.40/96.82 | 99.42/96.84 | 99.42/96.84 | 99.40/96.83 | 99.40/96.83 |
| gliner-news | 89.22/78.68 | 94.97/96.06 | 94.97/96.06 | 98.10/94.60 | 98.63/92.07 |
| gpt4-clinical* | 88.02/79.28 | 95.58/68.31 | 97.77/52.90 |  |  |
| gpt4-finance | 95.96/72.33 | 96.17/76.02 | 98.85/62.18 | 99.17/58.31 | 99.34/34.06 |
| gpt4o-ecology* | 43.94/56.76 | 89.76/52.30 | 98.22/36.68 |  |  |
| llm-news* | 87.71/74.31 | 95.50/95.76 | 96.74/91.24 | 98.98/91.71 | 99.69/77.39 |
| padellm-news | 96.26/97.16 | 97.65/97.21 | 97.65/97.21 | 97.67/97.33 | 97.78/97.22 |
| spacy-cluener* | 41.36/63.10 | 96.46/49.70 | 99.27/34.18 | 98.57/42.23 | 99.27/36.02 |
"""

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
