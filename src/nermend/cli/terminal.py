"""Results go to standard output; notes and progress to standard error. All text stays text."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich.cells import cell_len

from nermend.core import InputError, Progress
from nermend.core.display import counted, printable


def set_encoding(*, is_data: bool = False) -> None:
    """A file, a pipe or data gets UTF-8. Otherwise a terminal has its own, with escapes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        is_shown = sys.stdout.isatty() and not is_data
        sys.stdout.reconfigure(encoding=None if is_shown else "utf-8", errors="backslashreplace")


def say(*lines: str) -> None:
    _print(map(printable, lines))


def say_heading(topic: str, shown: int, total: int, remark: str = "") -> None:
    """Print what stands above a list of examples."""
    part = f"the first {shown:,} of " if shown < total else ""
    say(f"{topic}: {part}{counted(total, 'example')}{remark}")


def say_data(text: str) -> None:
    """Print what is meant to be copied or read by a program, such as CSV."""
    set_encoding(is_data=True)
    say(*text.splitlines())


def note(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"Note: {printable(line)}", file=sys.stderr)


def say_json(result: Mapping[str, Any]) -> None:
    _print([json.dumps(result, indent=2)])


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
        _print(["  ".join(padded).rstrip()])


def _print(lines: Iterable[str]) -> None:
    try:
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
    except OSError as error:
        cause = f"cannot write to standard output ({error.strerror})"
        remedy = "Send it to a disk with space, or to a program that reads it all"
        raise InputError(cause, remedy) from error


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar for each step on a terminal, and a line for each step elsewhere.

    Nothing that is printed meanwhile is a result, whichever thread of a user's tagger prints it.
    """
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

    with redirect_stdout(sys.stderr):
        try:
            yield show
        finally:
            if console.is_interactive:
                bars.stop()


@contextmanager
def running_tagger(tagger: str | None, cache: str | None, *files: str | None) -> Iterator[Progress]:
    """Show progress, and each round of calls before it is made. ``files`` are the command's own."""
    from nermend.taggers.loading import check_cache
    from nermend.taggers.text import call_settings

    check_cache(cache, tagger, files)
    with showing_progress() as progress, call_settings(cache, lambda line: note([line]), progress):
        yield progress


def describe_sizes(sizes: Mapping[str, int]) -> str:
    sentences, tokens, entities = (
        counted(sizes[f"{n}s"], n) for n in ("sentence", "token", "name")
    )
    return f"{sentences} and {tokens}, with {entities}"
