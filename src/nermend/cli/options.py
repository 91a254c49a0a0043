"""Arguments and options that several commands share."""

from typing import Annotated, Literal

from typer import Argument, Option

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats import Scheme
from nermend.formats.records import Content
from nermend.languages import Language
from nermend.scoring import Align

PLACES = "A file, a folder, or - for standard input."

# Paths stay strings: the library gives the one message for a file that cannot be read.
Gold = Annotated[
    str,
    Argument(
        metavar="GOLD",
        help=f"The right names. {PLACES} If alone, it holds the prediction too.",
    ),
]
Predicted = Annotated[
    str | None,
    Argument(
        metavar="[PRED]",
        help="The tagger's output, in any format, or tags alone.",
    ),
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
IgnoredLang = Annotated[Language | None, Option("--lang", hidden=True)]
"""Accepted, and changes nothing: tokens are cut by script, and a tagger keeps its own."""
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


def list_size(text: str) -> int | Literal["auto"]:
    if text == "auto":
        return "auto"
    if not text.isdecimal() or len(text) > 9:
        raise InputError(f"--nbest {quoted(text)} is not a count", "Give a number such as 30")
    return int(text)


def listed(values: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or list several with commas."""
    return [part.strip() for value in values or () for part in value.split(",")]
