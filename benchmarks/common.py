"""What the benchmarks share: the data folder's layout, and Markdown tables."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from nermend.scoring import Pair, read_pair


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder; see docs/results.md")
    return parser


def conll_systems(data: Path) -> list[Path]:
    return sorted(path for path in (data / "system_outputs/conll2003").iterdir() if path.is_dir())


def conll_pair(data: Path, system: Path, split: str) -> Pair:
    return read_pair(data / "conll2003" / split, system / split)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready."""
    print("| " + " | ".join(headings) + " |")
    print("|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
