"""A gold and a prediction, opened together and streamed."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from nermend.core import Document, InputError
from nermend.core.display import counted
from nermend.core.outputs import StrPath
from nermend.core.workers import HERE, Pool
from nermend.formats.corpus import Corpus
from nermend.formats.documents import LONGEST_DOCUMENT, grouped, sentences_in
from nermend.formats.files import STANDARD_INPUT
from nermend.formats.mapping import TypeMap, unused_rule_notes
from nermend.formats.predictions import prediction_of
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role
from nermend.scoring.alignment import Align, Match, aligned
from nermend.scoring.copies import require_no_copy
from nermend.scoring.counts import Score
from nermend.scoring.type_maps import SentencePairs
from nermend.scoring.type_notes import type_notes

_MOST_COMPARED = 20_000
"""A map is suggested from this many sentences, which have to be read again."""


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
            truth = Corpus(gold, reading, gold_role(gold, [predicted]), strict=strict)
            return cls(truth, prediction_of(truth, predicted, scheme), Align(align))
        truth = Corpus(gold, reading, Role.GOLD_OF_BOTH, strict=strict)
        guess = Corpus(
            truth.file,
            reading,
            Role.PREDICTION_OF_BOTH,
            scheme=scheme,
            strict=strict,
            gold_types=truth.entity_types,
        )
        return cls(truth, guess, Align(align))

    def matches(self, pool: Pool = HERE) -> Iterator[Match]:
        gold, predicted = (
            sentences_in(side, with_skipped=True, pool=pool) for side in (self.gold, self.predicted)
        )
        return aligned(gold, predicted, self.align)

    def documents(self, pool: Pool = HERE) -> Iterator[tuple[Document, Document]]:
        return paired_documents(self.matches(pool))

    def ill_formed(self) -> dict[str, int]:
        return {"gold": self.gold.ill_formed()[0], "predicted": self.predicted.ill_formed()[0]}

    def layers(self) -> dict[str, str]:
        """The layer that was read for each role, where a file had more than one."""
        names = {"gold": self.gold.layer_names(), "predicted": self.predicted.layer_names()}
        return {role: name for role, name in names.items() if name}

    def notes(
        self,
        score: Score,
        pairs: SentencePairs | None = None,
        train_types: Collection[str] = (),
        maps: Iterable[TypeMap] = (),
    ) -> tuple[str, ...]:
        """What a person should know about the files.

        A map is suggested from ``pairs``. ``maps`` are those of any further files.
        """
        require_no_copy(self.gold, self.predicted, score.overall)
        if pairs is None:
            pairs = ((a.sentence, b.sentence) for a, b in islice(self.matches(), _MOST_COMPARED))
        path, type_map = self.predicted.path, self.gold.reading.get("map")
        return (
            *dict.fromkeys(
                [*file_notes(self.gold, "gold"), *file_notes(self.predicted, "predicted")]
            ),
            *unused_rule_notes(self.gold.types, self.predicted.types, *maps),
            *type_notes(score.by_type, pairs, path, type_map=type_map, train_types=train_types),
        )


def gold_role(gold: StrPath, predictions: Iterable[StrPath]) -> Role:
    is_twice = all(os.path.realpath(gold) == os.path.realpath(path) for path in predictions)
    return Role.GOLD_NAMED_TWICE if is_twice else Role.GOLD


def paired_documents(matches: Iterator[Match]) -> Iterator[tuple[Document, Document]]:
    """The gold's documents if it marks any, else the prediction's."""
    ahead = list(islice(matches, LONGEST_DOCUMENT))
    is_marked = any(match.gold.markers for match in ahead[1:])
    matches = chain(iter(ahead), matches)
    del ahead
    groups = grouped(matches, lambda m: m.gold.markers or (not is_marked and m[1].markers))
    for group, is_run in groups:
        gold, predicted = (tuple([each[side].sentence for each in group]) for side in (0, 1))
        yield Document(gold, is_run), Document(predicted, is_run)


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
    role = "gold" if side == "gold" else "prediction"
    return [*corpus.layer_notes(role), *corpus.notes, *[ill_formed] * bool(names)]
