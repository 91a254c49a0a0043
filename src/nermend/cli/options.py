"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from nermend.formats import Scheme
from nermend.languages import Language
from nermend.scoring import Align

# Paths stay strings: the library gives the one message for a file that cannot be read.
Gold = Annotated[
    str,
    Argument(
        metavar="GOLD",
        help="Column file with the right tags; if alone, with the prediction as a last column.",
    ),
]
Predicted = Annotated[
    str | None,
    Argument(metavar="[PRED]", help="The tagger's output: tokens and tags, or tags only."),
]
Train = Annotated[
    str | None, Option("--train", metavar="FILE", help="The text that the tagger was trained on.")
]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="Of every column file.")]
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
