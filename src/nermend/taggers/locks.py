"""A lock for an object that may be sent to another process."""

from threading import RLock
from typing import Any


class Lock:
    """Re-entrant. A copy is a new lock."""

    def __init__(self) -> None:
        self._lock = RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
