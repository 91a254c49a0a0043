"""A gold and a prediction, opened together and streamed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from nermend.core import Document, InputError
from nermend.core.display import counted
from nermend.core.outputs import StrPath
from nermend.formats.corpus import Corpus
from nermend.formats.documents import LONGEST_DOCUMENT, Placed, grouped, placed
from nermend.formats.files import STANDARD_INPUT
from nermend.formats.predictions import prediction_of
from nermend.formats.rows.reading import read_rows
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role
from nermend.languages import roles
from nermend.scoring.alignment import Align, Match, aligned
from nermend.scoring.counts import Counts, ratio

_MOST_LISTED = 8
_FEW_NAMES = 4
"""So few names can all have the wrong type by chance."""


@dataclass(frozen=True, slots=True)
class Sides:
    gold: Corpus
    predicted: Corpus
    align: Align

    @classmethod
    def open(
        cls,
        gold: StrPath,
        predicted: StrPath | None,
        reading: Reading,
        *,
        align: Align | str = Align.TOKENS,
        scheme: Scheme | str | None = None,
        strict: bool = False,
    ) -> "Sides":
        """Without ``predicted``, the one file holds both."""
        if predicted is not None:
            require_one_standard_input(gold, predicted)
            truth = Corpus(gold, reading, strict=strict)
            return cls(truth, prediction_of(truth, predicted, scheme), Align(align))
        truth = Corpus(gold, reading, Role.GOLD_OF_BOTH, strict=strict)
        _require_both(truth)
        own = reading | Reading(tag_column=reading.get("pred_column"))
        guess = Corpus(truth.file, own, Role.PREDICTION, scheme=scheme, strict=strict, words=truth)
        return cls(truth, guess, Align(align))

    def matches(self) -> Iterator[Match]:
        return aligned(sentences_in(self.gold), sentences_in(self.predicted), self.align)

    def documents(self) -> Iterator[tuple[Document, Document]]:
        return paired_documents(self.matches())

    def ill_formed(self) -> dict[str, int]:
        return {"gold": self.gold.ill_formed()[0], "predicted": self.predicted.ill_formed()[0]}

    def notes(self, by_type: Mapping[str, Counts]) -> tuple[str, ...]:
        """What a person should know about the files."""
        return (
            *file_notes(self.gold, "gold"),
            *file_notes(self.predicted, "predicted"),
            *type_notes(by_type, self.predicted.path),
        )


def sentences_in(corpus: Corpus) -> Iterator[Placed]:
    return placed(corpus.records(), corpus.path)


def paired_documents(matches: Iterator[Match]) -> Iterator[tuple[Document, Document]]:
    """The gold's documents if it marks any, else the prediction's."""
    ahead = list(islice(matches, LONGEST_DOCUMENT))
    is_marked = any(match.gold.markers for match in ahead[1:])
    matches = chain(iter(ahead), matches)
    del ahead
    for group in grouped(matches, lambda m: m.gold.markers or (not is_marked and m[1].markers)):
        gold, predicted = (
            tuple(each.sentence for each in side) for side in zip(*group, strict=True)
        )
        yield Document(gold), Document(predicted)


def require_one_standard_input(*paths: StrPath | None) -> None:
    if sum(path is not None and os.fspath(path) == STANDARD_INPUT for path in paths) > 1:
        raise InputError("standard input is named twice", "Give one of the two as a file")


def require_different(
    gold: StrPath | None, predictions: Iterable[StrPath], reading: Reading
) -> None:
    """For files that vote: one given twice would count twice, and the gold would always win."""
    paths = None if reading.get("pred_column") else gold, *predictions
    seen = set()
    for path in filter(None, paths):
        if (real := os.path.realpath(path)) in seen:
            raise InputError("this file is named twice", "Name each file once", path)
        seen.add(real)


def file_notes(corpus: Corpus, side: str) -> list[str]:
    names, path, line = corpus.ill_formed()
    ill_formed = (
        f"{path}: {counted(names, f'{side} name')} with ill-formed {corpus.scheme().name} tags, "
        f"first on line {line}: {'left out' if corpus.strict else 'read as conlleval does'}."
    )
    return [*corpus.notes, *[ill_formed] * bool(names)]


def type_notes(by_type: Mapping[str, Counts], path: Path | None = None) -> list[str]:
    """Refuses gold and predicted types that never meet, unless a few mistakes explain that."""
    wanted = [label for label, counts in by_type.items() if counts.gold]
    given = [label for label, counts in by_type.items() if counts.predicted]
    total = sum(by_type.values(), Counts())
    strange = [label for label in given if not by_type[label].gold]
    if wanted and given and strange == given:
        rules = _synonyms(given, wanted)
        if rules or min(total.gold, total.predicted) > _FEW_NAMES:
            raise InputError(
                f"the prediction ({_listed(given)}) and the gold ({_listed(wanted)}) have no type "
                "in common, so no name could match",
                f"Pair them, as in --map {rules or f'{given[0]}={wanted[0]}'}, or use "
                "score --untyped",
                path,
            )
    share = ratio(sum(by_type[label].predicted for label in strange), total.predicted)
    if not wanted or share < 0.2:
        return []
    return [
        f"{share:.0%} of the predicted names have a type that the gold lacks "
        f"({_listed(strange)}), so they cannot match. --map renames or ignores types."
    ]


def _synonyms(given: list[str], wanted: list[str]) -> str:
    """Rules for ``--map`` between the types that seem to be one type spelt in two ways."""

    def meaning(label: str) -> str:
        return label.casefold()[:3] if (role := roles.role_of(label)) is roles.Role.OTHER else role

    known = {meaning(label): label for label in reversed(wanted)}
    rules = [f"{label}={known[meaning(label)]}" for label in given if meaning(label) in known]
    return ",".join(rules[:_MOST_LISTED])


def _listed(labels: list[str]) -> str:
    return ", ".join(labels[:_MOST_LISTED]) + ", …" * (len(labels) > _MOST_LISTED)


def _require_both(gold: Corpus) -> None:
    """Only rows can hold two taggings, unless the user says where the second is."""
    file = gold.files()[0]
    if gold.opened(file)[1].format.read is not read_rows and not gold.reading.get("pred_column"):
        cause = "this file holds one set of names, so there is nothing to compare it with"
        remedy = "Give the prediction as a second file, or name its key with --pred-column"
        raise InputError(cause, remedy, file.path)
