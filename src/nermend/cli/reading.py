"""The options that say how to read files, which reach a command as one ``Reading``."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats import Reading
from nermend.formats.registry import ENTRIES

Command = Callable[..., None]

FORMATS = ", ".join(entry.name for entry in ENTRIES)
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _option(flag: str, metavar: str, text: str, kind: Any = str | None) -> Any:
    return Annotated[kind, Option(flag, metavar=metavar, help=text)]


_OPTIONS = {
    "layout": _option("--format", "NAME", f"If its name and lines do not tell: {FORMATS}."),
    "encoding": _option("--encoding", "NAME", "Of the files; UTF-8 if not given."),
    "separator": _option("--separator", "TEXT", "What parts the columns, such as ; or tab."),
    "token_column": _option("--token-column", "COL", "A heading, a JSON key, or a number from 1."),
    "tag_column": _option("--tag-column", "COL", "The gold's; two, as in 3,4, for nested names."),
    "pred_layout": _option("--pred-format", "NAME", "As --format, for PRED."),
    "pred_encoding": _option("--pred-encoding", "NAME", "If PRED's is not --encoding."),
    "pred_column": _option(
        "--pred-column", "COL", "As --tag-column, for PRED; a/b if they differ."
    ),
    "labels": _option(
        "--labels", "O,B-PER,...", "The tags, in order, for a file or hf: model that has numbers."
    ),
    "map": _option(
        "--map", "OLD=NEW,...", "Rename or merge types; OLD=O ignores one.", list[str] | None
    ),
}
PREDICTION = "pred_layout", "pred_encoding", "pred_column"
"""What a command that reads no prediction goes without."""


def with_reading(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command these options in place of its keyword-only parameter ``reading``."""
    names = [name for name in _OPTIONS if name not in without]

    def decorated(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name)) is not None}
            command(**arguments, reading=_parsed(given))

        parameters: list[inspect.Parameter] = []
        for old in inspect.signature(command).parameters.values():
            new = (old.replace(name=n, annotation=_OPTIONS[n], default=None) for n in names)
            parameters += new if old.name == "reading" else [old]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorated


def _parsed(given: Any) -> Reading:
    if "separator" in given:
        given["separator"] = _SEPARATORS.get(given["separator"], given["separator"])
    if "labels" in given:
        given["labels"] = [label.strip() for label in given["labels"].split(",")]
    if "map" in given:
        given["map"] = _type_map(",".join(given["map"]))
    reading: Reading = given
    return reading


def _type_map(text: str) -> dict[str, str]:
    types: dict[str, str] = {}
    for rule in text.split(","):
        old, equals, new = (part.strip() for part in rule.partition("="))
        if not (old and equals) or types.setdefault(old, new) != new:
            cause = f"--map {quoted(rule)} does not give a type one new name"
            raise InputError(cause, "Write it as in --map PERSON=PER,GPE=LOC,DATE=O")
    return types
