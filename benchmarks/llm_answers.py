"""Score real language models' raw answers, with and without their unplaced entities.

python benchmarks/llm_answers.py DATA

The answers are scored as they came, but for a --map on `finance`.
"""

import sys
from dataclasses import replace
from pathlib import Path

from nermend.scoring import score_files

FINANCE_TYPES = {"Person": "PER", "Location": "LOC", "Organisation": "ORG"}
ANSWERS = (
    ("clinical, GPT-4", "modern/clinical/gold.conll", "clinical/gpt4-answers.jsonl", None),
    ("finance, GPT-4", "modern/finance/gold.conll", "finance/gpt4-answers.jsonl", FINANCE_TYPES),
    ("ecology, GPT-4o", "modern/ecology/gold.conll", "ecology/gpt4o-answers.jsonl", None),
    ("CoNLL-2003, PaDeLLM", "conll2003/eng.testb", "conll2003/padellm.json.gz", None),
)


def main(data: Path) -> None:
    print("| Text, model | Answers | Unreadable | Looping | Unplaced | F1 | F1 without unplaced |")
    print("|---|---|---|---|---|---|---|")
    for name, gold, answers, types in ANSWERS:
        result = score_files(data / gold, data / "modern" / answers, map=types)
        overall, faults = result.score.overall, result.answers.counts
        placed = replace(overall, predicted=overall.predicted - faults["unplaced"])
        counts = result.answers.answers, faults["unreadable"], faults["looping"], faults["unplaced"]
        scores = (f"{100 * each.f1:.2f}" for each in (overall, placed))
        print("|", " | ".join([name, *(f"{count:,}" for count in counts), *scores]), "|")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
