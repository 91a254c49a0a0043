"""Reading a prediction together with its gold, whole."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

from nermend.core import Document, sentences_of
from nermend.core.outputs import StrPath
from nermend.core.text import paired, regrouped
from nermend.formats.answer_log import AnswerLog
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, sentences_in
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading
from nermend.scoring.alignment import Align
from nermend.scoring.counts import score
from nermend.scoring.sides import Sides, file_notes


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
    answers: AnswerLog = field(default_factory=AnswerLog, compare=False, repr=False)
    """What was wrong with the prediction, if it is a language model's answers."""

    def select(self, numbers: Sequence[int]) -> "Pair":
        """Only these documents."""
        gold, predicted = (tuple(side[n] for n in numbers) for side in (self.gold, self.predicted))
        return replace(self, gold=gold, predicted=predicted)


def read_pair(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    typed: bool = True,
    train_types: Collection[str] = (),
    **reading: Unpack[Reading],
) -> Pair:
    """Read two files, or one whose last two columns are gold and prediction.

    ``scheme`` is the prediction's, which is otherwise inferred. ``strict`` drops the names whose
    tags break their file's scheme. Files with no type in common are refused if ``typed``.
    ``train_types`` are those of any training text, which a suggested map must suit too.
    """
    sides = Sides.open(gold, predicted, reading, align=align, scheme=scheme, strict=strict)
    truth, guess = zip(*sides.documents(), strict=True)
    notes = sides.notes(score(truth, guess, typed=typed), paired(truth, guess), train_types)
    return Pair(
        truth,
        guess,
        sides.predicted.scheme(),
        sides.ill_formed(),
        strict,
        notes,
        sides.predicted.answers,
    )


def read_gold(gold: StrPath, *, strict: bool = False, **reading: Unpack[Reading]) -> Pair:
    """Read a labelled file, paired with its own text untagged."""
    return gold_pair(Corpus(gold, reading, strict=strict))


def gold_pair(corpus: Corpus) -> Pair:
    truth = tuple(documents_of(sentences_in(corpus)))
    return Pair(
        truth,
        regrouped((sentence.untagged() for sentence in sentences_of(truth)), truth),
        Scheme.BIO,
        {"gold": corpus.ill_formed()[0], "predicted": 0},
        corpus.strict,
        tuple(file_notes(corpus, "gold")),
    )
