"""What the benchmarks share: the data folder's layout, timing, and Markdown tables."""

import argparse
import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nermend.core.display import points
from nermend.scoring import Pair, read_pair
from nermend.scoring.significance import Gain

ROOT = Path(__file__).parent.parent
RELEASE = "c79d5d7"
"""0.3.0."""
ENGLISH = [f"conll2003/eng.{part}" for part in ("train", "testa", "testb")]
CHINESE = [f"pd1998/{part}.conll.gz" for part in ("train", "dev", "test")]
"""The training, development and test files of each language's corpus of names."""


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder; see docs/results.md")
    return parser


def run_parts(description: str | None, *parts: Callable[[Path], None]) -> None:
    named = {part.__name__: part for part in parts}
    parser = arguments(description)
    parser.add_argument("--only", choices=named, action="append", help="default: every part")
    options = parser.parse_args()
    gc.set_threshold(1_000_000)
    for name in options.only or named:
        print(f"{name}: {named[name].__doc__}\n")
        named[name](options.data)


def with_interval(gain: Gain) -> str:
    if gain.high - gain.low >= 2:
        return f"{points(gain.f1)} (too few documents)"
    return f"{points(gain.f1)} ({points(gain.low)} to {points(gain.high)})"


def conll_systems(data: Path) -> list[Path]:
    return sorted(path for path in (data / "system_outputs/conll2003").iterdir() if path.is_dir())


def conll_pair(data: Path, system: Path, split: str) -> Pair:
    return read_pair(data / "conll2003" / split, system / split)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """At its peak."""
    printed: str


def cost_of(*words: object) -> Cost:
    """Run one Python process. Linux only."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise ChildProcessError(" ".join(command))
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, usage.ru_maxrss / 1024, printed)


def unpack_release(commit: str, folder: str | Path) -> Path:
    """The source of an earlier commit, to run on the same libraries."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "src"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return Path(folder, "src")


def measure(*words: object) -> tuple[float, float]:
    cost = cost_of(*words)
    return cost.seconds, cost.megabytes


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is ready."""
    print("| " + " | ".join(headings) + " |")
    print("|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
