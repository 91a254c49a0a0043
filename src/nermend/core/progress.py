"""How long work reports its progress without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, how many parts of it are done, and how many there are."""


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""
