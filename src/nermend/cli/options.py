"""Arguments and options that several commands share, such as those that say how to read files."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Argument, Option

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats import Reading, Scheme
from nermend.formats.records import Content
from nermend.formats.registry import ENTRIES
from nermend.inputs.reading import PairedReading
from nermend.languages import Language
from nermend.scoring import Align

PLACES = "A file, a folder, or - for standard input."
# Paths stay strings: the library gives the one message for a file that cannot be read.
Gold = Annotated[
    str,
    Argument(
        metavar="GOLD", help=f"The right names. {PLACES} If alone, it holds the prediction too."
    ),
]
Predicted = Annotated[
    str | None,
    Argument(metavar="[PRED]", help="The tagger's output, in any format, or tags alone."),
]
Train = Annotated[
    str | None, Option("--train", metavar="FILE", help="The text that the tagger was trained on.")
]
Alignment = Annotated[
    Align, Option("--align", help="Pair words by position if the tagger rewrote some of them.")
]
TagScheme = Annotated[
    Scheme | None,
    Option("--scheme", case_sensitive=False, help="The prediction's tag scheme; else inferred."),
]
Strict = Annotated[bool, Option("--strict", help="Leave out names whose tags are ill-formed.")]
Lang = Annotated[
    Language | None, Option("--lang", help="Default: zh for mostly Han characters, else en.")
]
PerDocument = Annotated[
    bool, Option("--per-document", help="Share no evidence between documents, as in live use.")
]
Seed = Annotated[
    int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="For every random choice.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
KINDS = (
    "hmm, lookup, logreg, crf-fixed, crf-tuned, context-fw, context-bw, context-bi, bilstm-crf, "
    "gated, transformer or transformer-word"
)
Vectors = Annotated[
    str | None,
    Option(
        "--vectors",
        metavar="FILE|spacy:NAME",
        help="GloVe, word2vec or fastText text, or a spaCy pipeline. Default: vectors are learnt.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME|DIR",
        help="What a transformer starts from; NAME@REVISION pins it. Default: BERT.",
    ),
]
Evidence = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME|DIR",
        help="A pretrained encoder or tagger, to tune on the gold as evidence for repair.",
    ),
]
Preset = Annotated[
    Literal["best", "paper"],
    Option("--preset", help="What trains best, or Agarwal et al.'s settings."),
]
Epochs = Annotated[
    int | None, Option("--epochs", metavar="N", help="Default: set by the system and the text.")
]
TAGGER_FORMS = (
    "A folder from train, hf:MODEL, spacy:PIPELINE, text:module:function or py:module:function."
)
Cache = Annotated[
    str | None,
    Option("--cache", metavar="FILE", help="Keep a text: tagger's answers here, and reuse them."),
]
Exact = Annotated[bool, Option("--exact", help="Run a transformer in full precision throughout.")]
To = Annotated[
    str | None, Option("--to", metavar="NAME", help="The format to write, if OUT does not say.")
]
Drop = Annotated[
    list[str] | None,
    Option(
        "--drop",
        metavar="WHAT,...",
        help=f"Leave out what OUT may not hold: {', '.join(Content)} or all.",
    ),
]
Jobs = Annotated[
    int, Option("--jobs", "-j", min=0, metavar="N", help="Processes to use; 0 for one a core.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
]


def output(metavar: str, text: str) -> Any:
    return Option("--output", "-o", metavar=metavar, help=text)


def parse_list_size(text: str) -> int | Literal["auto"]:
    if text == "auto":
        return "auto"
    if not text.isdecimal() or len(text) > 9:
        raise InputError(f"--nbest {quoted(text)} is not a count", "Give a number such as 30")
    return int(text)


def split_commas(values: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or list several with commas."""
    return [part.strip() for value in values or () for part in value.split(",")]


_Command = Callable[..., None]
_FORMATS = ", ".join(entry.name for entry in ENTRIES)
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
PREDICTION = "pred_layout", "pred_encoding", "pred_column"
"""What a command that reads no prediction goes without."""


def _flag(flag: str, metavar: str, text: str, kind: Any = str | None) -> Any:
    return Annotated[kind, Option(flag, metavar=metavar, help=text)]


_READING_OPTIONS = {
    "layout": _flag("--format", "NAME", f"If its name and lines do not tell: {_FORMATS}."),
    "encoding": _flag("--encoding", "NAME", "Of the files; UTF-8 if not given."),
    "separator": _flag("--separator", "TEXT", "What parts the columns, such as ; or tab."),
    "token_column": _flag("--token-column", "COL", "A heading, a JSON key, or a number from 1."),
    "tag_column": _flag("--tag-column", "COL", "The gold's; two, as in 3,4, for nested names."),
    "pred_layout": _flag("--pred-format", "NAME", "As --format, for PRED."),
    "pred_encoding": _flag("--pred-encoding", "NAME", "If PRED's is not --encoding."),
    "pred_column": _flag("--pred-column", "COL", "As --tag-column, for PRED; a/b if they differ."),
    "labels": _flag(
        "--labels", "O,B-PER,...", "The tags, in order, for a file or hf: model that has numbers."
    ),
    "map": _flag(
        "--map", "OLD=NEW,...", "Rename or merge types; OLD=O ignores one.", list[str] | None
    ),
}
_PAIRING_OPTIONS = {"strict": Strict, "scheme": TagScheme, "align": Alignment}
_DEFAULTS = {"strict": False, "align": Align.TOKENS}


def with_reading(*, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """Give a command these options in place of its keyword-only parameter ``reading``.

    That is a ``Reading`` or, with the options for pairing too, a ``PairedReading``.
    """

    def decorate(command: _Command) -> _Command:
        own = inspect.signature(command).parameters
        pairing = _PAIRING_OPTIONS if own["reading"].annotation is PairedReading else {}
        added = [
            own["reading"].replace(name=name, annotation=option, default=_DEFAULTS.get(name))
            for name, option in (pairing | _READING_OPTIONS).items()
            if name not in without
        ]

        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {p.name: value for p in added if (value := arguments.pop(p.name)) is not None}
            command(**arguments, reading=_parse_reading(given))

        parameters: list[inspect.Parameter] = []
        for old in own.values():
            parameters += added if old.name == "reading" else [old]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parse_reading(given: Any) -> Reading:
    if "separator" in given:
        given["separator"] = _SEPARATORS.get(given["separator"], given["separator"])
    if "labels" in given:
        given["labels"] = [label.strip() for label in given["labels"].split(",")]
    if "map" in given:
        given["map"] = _parse_type_map(",".join(given["map"]))
    reading: Reading = given
    return reading


def _parse_type_map(text: str) -> dict[str, str]:
    types: dict[str, str] = {}
    for rule in text.split(","):
        old, equals, new = (part.strip() for part in rule.partition("="))
        if not (old and equals) or types.setdefault(old, new) != new:
            cause = f"--map {quoted(rule)} does not give a type one new name"
            raise InputError(cause, "Write it as in --map PERSON=PER,GPE=LOC,DATE=O")
    return types
