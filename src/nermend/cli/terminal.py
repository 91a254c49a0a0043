"""Results go to standard output; notes and progress to standard error. All text stays text."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len

from nermend.core import Progress
from nermend.core.display import printable


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def note(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"Note: {printable(line)}", file=sys.stderr)


def say_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, indent=2))


def say_table(rows: Iterable[Sequence[str]], text_columns: Iterable[int] = (0,)) -> None:
    """Print aligned columns, with numbers to the right. No cell is ever cut or wrapped."""
    cells, to_left = [[printable(cell) for cell in row] for row in rows], set(text_columns)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + padding if index in to_left else padding + cell
            for index, cell in enumerate(row)
            for padding in [" " * (widths[index] - cell_len(cell))]
        )
        print("  ".join(padded).rstrip())


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar for each step on a terminal, and a line for each step elsewhere."""
    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    console = Console(stderr=True)
    bars, tasks = Bars(console=console, transient=True), dict[str, TaskID]()

    def show(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
            if console.is_interactive:
                bars.start()
            else:
                print(f"{step}...", file=sys.stderr)
        bars.update(tasks[step], completed=done, total=total, visible=done < total)

    try:
        yield show
    finally:
        if console.is_interactive:
            bars.stop()
