"""Python callers' arguments: lists and columns, and messages that name arguments, not flags."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nermend.core import InputError
from nermend.core.errors import quoted

_RENAMED = {"lang": "language", "format": "layout", "pred-format": "pred_layout"}
_QUOTE_OR_FLAG = re.compile(
    r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""  # the user's own words
    r"|(nermend [a-z]+(?: [a-z]+)?(?: --[a-z-]+(?: \d+)?)*)"  # a whole command
    r"|(?<![^\s(])--(?:labels (O,[\w,-]*\w)|map (\S+=[^\s.]*)|align (position)|([a-z][a-z-]*))"
)


def reword_flags(message: str) -> str:
    return _QUOTE_OR_FLAG.sub(_reword, message)


@contextmanager
def naming_arguments() -> Iterator[None]:
    """Also a decorator."""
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


def list_column(column: Any, argument: str) -> list[Any]:
    """A list, an array, or a column of a data frame, an Arrow table or a data set."""
    is_table = hasattr(column, "columns") or hasattr(column, "column_names")
    if is_table or isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        kind = "a whole table" if is_table else f"of type {type(column).__name__}"
        remedy = "Give a list or one column, with an item for each text, even if there is only one"
        raise InputError(f"{argument} is {kind}", remedy)
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)


def list_texts(texts: Any, argument: str = "texts") -> list[str]:
    found = list_column(texts, argument)
    for number, text in enumerate(found):
        if not isinstance(text, str):
            remedy = "Give strings; pandas reads an empty cell as NaN unless keep_default_na=False"
            raise InputError(f"{argument}[{number}] is {quoted(repr(text))}, not a string", remedy)
    return list(map(str, found))
