"""A gold and a prediction, opened together and streamed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from nermend.core import Document, InputError
from nermend.core.display import counted
from nermend.core.errors import listed
from nermend.core.outputs import StrPath
from nermend.formats.corpus import Corpus
from nermend.formats.documents import LONGEST_DOCUMENT, Placed, grouped, placed
from nermend.formats.files import STANDARD_INPUT
from nermend.formats.mapping import TypeMap, unused_rule_notes
from nermend.formats.predictions import prediction_of
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role
from nermend.languages import roles
from nermend.scoring.alignment import Align, Match, aligned
from nermend.scoring.counts import Counts, Score, ratio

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
            truth = Corpus(gold, reading, gold_role(gold, [predicted]), strict=strict)
            return cls(truth, prediction_of(truth, predicted, scheme), Align(align))
        truth = Corpus(gold, reading, Role.GOLD_OF_BOTH, strict=strict)
        guess = Corpus(truth.file, reading, Role.PREDICTION_OF_BOTH, scheme=scheme, strict=strict)
        return cls(truth, guess, Align(align))

    def matches(self) -> Iterator[Match]:
        gold, predicted = (sentences_in(s, with_skipped=True) for s in (self.gold, self.predicted))
        return aligned(gold, predicted, self.align)

    def documents(self) -> Iterator[tuple[Document, Document]]:
        return paired_documents(self.matches())

    def ill_formed(self) -> dict[str, int]:
        return {"gold": self.gold.ill_formed()[0], "predicted": self.predicted.ill_formed()[0]}

    def layers(self) -> dict[str, str]:
        """The layer that was read for each role, where a file had more than one."""
        names = {"gold": self.gold.layer_names(), "predicted": self.predicted.layer_names()}
        return {role: name for role, name in names.items() if name}

    def notes(self, score: Score, maps: Iterable[TypeMap] = ()) -> tuple[str, ...]:
        """What a person should know about the files. ``maps`` are those of any further ones."""
        self._require_no_copy(score.overall)
        return (
            *dict.fromkeys(
                [*file_notes(self.gold, "gold"), *file_notes(self.predicted, "predicted")]
            ),
            *unused_rule_notes(self.gold.types, self.predicted.types, *maps),
            *type_notes(score.by_type, self.predicted.path),
        )

    def _require_no_copy(self, counts: Counts) -> None:
        """A perfect score from a file that holds something else too is likely the gold's own."""
        is_perfect = counts.gold == counts.predicted == counts.correct > 0
        if not is_perfect or self.gold.role is Role.GOLD_NAMED_TWICE:
            return
        for corpus, option in ((self.predicted, "--pred-column"), (self.gold, "--tag-column")):
            for path, (layer, _, doubts) in corpus.choices.items():
                if doubts:
                    others = listed([each.shown for each in doubts], "or")
                    cause = (
                        f"gold and prediction are the same, so {layer.shown} may be a copy of the "
                        f"other side, and {others} may be what is meant"
                    )
                    raise InputError(cause, f"Name the one to read with {option}", path)


def gold_role(gold: StrPath, predictions: Iterable[StrPath]) -> Role:
    is_twice = all(os.path.realpath(gold) == os.path.realpath(path) for path in predictions)
    return Role.GOLD_NAMED_TWICE if is_twice else Role.GOLD


def sentences_in(corpus: Corpus, *, with_skipped: bool = False) -> Iterator[Placed]:
    return placed(corpus.records(), corpus.path, with_skipped=with_skipped)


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
    role = "gold" if side == "gold" else "prediction"
    return [*corpus.layer_notes(role), *corpus.notes, *[ill_formed] * bool(names)]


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
