"""How long work reports its progress, and how a user's prints are kept out of the results."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, how many parts of it are done, and how many there are."""

Advance = Callable[[int], None]
"""Called with the number of sentences that are done."""
_lock = threading.Lock()
_diverted: list[int] = []


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""


class _Router:
    """Stands for ``sys.stdout``, which all threads share, and gives each its own stream."""

    def __init__(self, usual: TextIO) -> None:
        self.usual = usual

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if threading.get_ident() in _diverted else self.usual, name)


_router = _Router(sys.stdout)
"""It outlives its use, since another thread may be in the middle of printing to it."""


@contextmanager
def divert_prints() -> Iterator[None]:
    """Send this thread's standard output to standard error."""
    global _router
    with _lock:
        if sys.stdout is not None and not isinstance(sys.stdout, _Router):
            if _router.usual is not sys.stdout:
                _router = _Router(sys.stdout)
            sys.stdout = _router
        _diverted.append(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _diverted.remove(threading.get_ident())
            if not _diverted and isinstance(sys.stdout, _Router):
                sys.stdout = sys.stdout.usual
