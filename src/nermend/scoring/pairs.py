"""Reading a prediction together with its gold or its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from nermend.core import Document, InputError, sentences_of
from nermend.core.display import counted
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, regrouped
from nermend.formats.blocks import TokenFile
from nermend.formats.opening import open_tagged
from nermend.formats.schemes import Scheme
from nermend.formats.tagging import Tagging, documents_of, read_tagging, require_tokens_and_tags
from nermend.scoring.alignment import Align, aligned


@dataclass(frozen=True, slots=True)
class Pair:
    """Two taggings of one text, with the same documents, sentences and tokens."""

    gold: tuple[Document, ...]
    predicted: tuple[Document, ...]
    scheme: Scheme
    """The prediction's."""
    ill_formed: dict[str, int]
    """How many names broke their tag scheme, under "gold" and "predicted"."""
    strict: bool
    """Whether those names were left out."""
    notes: tuple[str, ...]
    """What a person should know about how the files were read."""


def read_pair(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    encoding: str = "utf-8",
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
) -> Pair:
    """Read two column files, or one whose last two columns are gold and prediction.

    ``scheme`` is the prediction's, which is otherwise inferred. ``strict`` drops the names whose
    tags break their file's scheme.
    """
    gold_file = open_tagged(gold, encoding)
    if predicted is not None:
        require_tokens_and_tags(gold_file)
        truth = read_tagging(gold_file, strict=strict)
        predicted_file = aligned(open_tagged(predicted, encoding), gold_file, Align(align))
    elif gold_file.width < 3:
        raise InputError(
            "a single file needs three columns: token, gold tag and predicted tag",
            "Add the prediction as its last column, or give it as a second file",
            gold_file.path,
            gold_file.blocks[0].line,
        )
    else:
        truth, predicted_file = read_tagging(gold_file, column=-2, strict=strict), gold_file
    guess = read_tagging(predicted_file, scheme=scheme, strict=strict)
    notes = [
        *ill_formed_notes(truth, "gold", strict=strict),
        *ill_formed_notes(guess, "predicted", strict=strict),
        *type_notes(truth.documents, guess.documents),
    ]
    return Pair(
        regrouped(sentences_of(truth.documents), guess.documents),
        guess.documents,
        guess.scheme,
        {"gold": len(truth.ill_formed), "predicted": len(guess.ill_formed)},
        strict,
        tuple(notes),
    )


def read_gold(gold: StrPath, *, encoding: str, strict: bool) -> Pair:
    """Read a labelled file, paired with its own text untagged."""
    file = open_tagged(gold, encoding)
    require_tokens_and_tags(file)
    truth = read_tagging(file, strict=strict)
    return Pair(
        truth.documents,
        documents_of(file, repeat(())),
        Scheme.BIO,
        {"gold": len(truth.ill_formed), "predicted": 0},
        strict,
        tuple(ill_formed_notes(truth, "gold", strict=strict)),
    )


def read_prediction(
    predicted: StrPath, text: StrPath | None, *, encoding: str, align: Align | str
) -> TokenFile:
    """Read a prediction that has no gold. Its tokens come from ``text`` if that is given."""
    file = open_tagged(predicted, encoding)
    if text is not None:
        file = aligned(file, open_tagged(text, encoding), Align(align))
    elif file.width == 1:
        raise InputError(
            "this file has one column, so it cannot hold both tokens and tags",
            "If it holds tags, give the file with their tokens as --text FILE",
            file.path,
            file.blocks[0].line,
        )
    return file


def ill_formed_notes(tagging: Tagging, side: str, *, strict: bool = False) -> list[str]:
    if not tagging.ill_formed:
        return []
    return [
        f"{tagging.file.path}: {counted(len(tagging.ill_formed), f'{side} name')} with ill-formed "
        f"{tagging.scheme.name} tags, first on line {tagging.ill_formed[0]}: "
        f"{'left out' if strict else 'read as conlleval does'}."
    ]


def type_notes(gold: Sequence[Document], predicted: Sequence[Document]) -> list[str]:
    wanted, given = labels_of(gold), labels_of(predicted)
    if not wanted or not given:
        return []
    if wanted & given:
        labels = [span.label for sentence in sentences_of(predicted) for span in sentence.spans]
        if (share := sum(label not in wanted for label in labels) / len(labels)) < 0.2:
            return []
        return [
            f"{share:.0%} of the predicted names have a type that the gold lacks "
            f"({', '.join(sorted(given - wanted)[:8])}), so they cannot match."
        ]
    return [
        f"Gold ({', '.join(sorted(wanted)[:8])}) and prediction ({', '.join(sorted(given)[:8])}) "
        "have no type in common, so no typed name can match."
    ]
