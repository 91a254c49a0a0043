"""Messages for Python callers, which name arguments where the commands' name flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from nermend.core import InputError

_RENAMED = {"lang": "language", "format": "layout", "pred-format": "pred_layout"}
_QUOTE_OR_FLAG = re.compile(
    r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""  # the user's own words
    r"|(nermend [a-z]+(?: [a-z]+)?(?: --[a-z-]+(?: \d+)?)*)"  # a whole command
    r"|(?<![^\s(])--(?:labels (O,[\w,-]*\w)|map (\S+=[^\s.]*)|align (position)|([a-z][a-z-]*))"
)


def with_arguments(message: str) -> str:
    return _QUOTE_OR_FLAG.sub(_reword, message)


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Also a decorator."""
    try:
        yield
    except InputError as error:
        error.cause, error.remedy = with_arguments(error.cause), with_arguments(error.remedy)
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
