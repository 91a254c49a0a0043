"""The one error that bad input, or a missing extra, raises, and the wording of its messages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike

_MODULES = {
    "neural": ("torch",),
    "hf": ("torch", "transformers", "onnxruntime"),
    "parquet": ("pyarrow",),
    "spacy": ("spacy",),
}
_RENAMED = {"lang": "language", "format": "layout", "pred-format": "pred_layout"}
_QUOTE_OR_FLAG = (
    r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""  # the user's own words
    r"|(nermend [a-z]+(?: [a-z]+)?(?: --[a-z-]+(?: \d+)?)*)"  # a whole command
    r"|(?<![^\s(])--(?:labels (O,[\w,-]*\w)|map (\S+=[^\s.]*)|align (position)|([a-z][a-z-]*))"
)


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

    def on_line(self, line: int | None) -> "InputError":
        """For a caller that knows the line, if this has none. ``locate_errors`` adds the file."""
        return InputError(self.cause, self.remedy, line=self.line or line)


@contextmanager
def locate_errors(path: str | PathLike[str] | None, *, whole: bool = False) -> Iterator[None]:
    """Add the file to errors that name only a line or, with ``whole``, no place at all."""
    try:
        yield
    except InputError as error:
        if error.path is not None or (error.line is None and not whole):
            raise
        raise InputError(error.cause, error.remedy, path, error.line) from error


def reword_flags(message: str) -> str:
    return re.sub(_QUOTE_OR_FLAG, _reword, message)


@contextmanager
def naming_arguments() -> Iterator[None]:
    """For Python callers, errors name arguments and not flags. Also a decorator."""
    try:
        yield
    except InputError as error:
        error.cause, error.remedy = reword_flags(error.cause), reword_flags(error.remedy)
        error.args = error.cause, error.remedy, *error.args[2:]
        raise


def _reword(match: re.Match[str]) -> str:
    *_, labels, rules, align, flag = match.groups()
    if labels:
        return f"labels={labels.split(',')}"
    if rules:
        return f"map={dict(rule.partition('=')[::2] for rule in rules.split(','))}"
    if align:
        return f"align={align!r}"
    return f"{_RENAMED.get(flag, flag).replace('-', '_')}=" if flag else match[0]


def quoted(text: str, limit: int = 60) -> str:
    """Quote a user's text for a message, cut to a readable length."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(parts: Sequence[str], last: str = "and", most: int = 8) -> str:
    """``a, b and c``, cut to a readable length."""
    *first, final = (
        [*parts[:most], f"{len(parts) - most:,} more"] if parts[most:] else parts or [""]
    )
    return f"{', '.join(first)} {last} {final}" if first else final


def require_extra(extra: str, user: str, needs: str = "") -> None:
    """``needs`` words what ``user`` needs, in place of a list of the missing modules."""
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        needs = needs or f"needs {' and '.join(missing)}"
        cause = f"{user} {needs}, which this Python does not have"
        raise InputError(cause, f"Run pip install 'nermend[{extra}]'")


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(". ")[:300]
