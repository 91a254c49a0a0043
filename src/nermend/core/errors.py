"""The one error that bad input raises."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """Input that cannot be used: what is wrong, what to do about it, and where it is."""

    def __init__(
        self,
        cause: str,
        remedy: str,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(cause, remedy, path, line)
        self.cause, self.remedy, self.path, self.line = cause, remedy, path, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        message = f"{self.cause}. {self.remedy}."
        return f"{place}: {message}" if place else message


@contextmanager
def located(path: str | PathLike[str] | None, *, whole: bool = False) -> Iterator[None]:
    """Add the file to errors that name only a line or, with ``whole``, no place at all."""
    try:
        yield
    except InputError as error:
        if error.path is not None or (error.line is None and not whole):
            raise
        raise InputError(error.cause, error.remedy, path, error.line) from error


def quoted(text: str, limit: int = 60) -> str:
    """Quote a user's text for a message, cut to a readable length."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(parts: Sequence[str], last: str = "and", most: int = 8) -> str:
    """``a, b and c``, cut to a readable length."""
    *first, final = (
        [*parts[:most], f"{len(parts) - most:,} more"] if parts[most:] else parts or [""]
    )
    return f"{', '.join(first)} {last} {final}" if first else final
