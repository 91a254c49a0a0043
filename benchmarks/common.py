"""What the benchmarks share: the data folder's layout, timing, and Markdown tables."""

import argparse
import os
import subprocess
import sys
import time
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


def measure(*words: object) -> tuple[float, float]:
    """The seconds and peak megabytes of one Python process. Linux only."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready."""
    print("| " + " | ".join(headings) + " |")
    print("|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
