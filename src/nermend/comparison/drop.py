"""Why one tagger's F1 differs between two test sets.

F1 is a function of three things: the share of each type among the gold entities, the share of
unseen entities within each type, and how the tagger does on each kind of entity. Taking them from
the second set one at a time leads from one F1 to the other. A part is one thing's step, averaged
over the six orders: its Shapley value. So exchanging the test sets only changes the signs.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from nermend.analysis.error_table import ErrorClass, classify_entities
from nermend.core import Document, InputError
from nermend.core.counts import ratio
from nermend.core.display import counted, percent, points
from nermend.core.documents import labels_of, pair_sentences
from nermend.core.outputs import StrPath
from nermend.core.phrases import SeenEntities
from nermend.inputs.checks import type_notes
from nermend.inputs.reading import (
    PairedReading,
    drop_pairing,
    read_training,
    require_one_standard_input,
)
from nermend.scoring import Counts, read_pair, score

UNSEEN, TYPES, REST = _PARTS = "unseen", "types", "rest"


class EntityKind(NamedTuple):
    label: str
    is_unseen: bool


@dataclass(frozen=True, slots=True)
class Profile:
    """A test set's gold entities by kind. A wrong one counts with the gold one that it overlaps."""

    cells: Mapping[EntityKind, Counts]
    spurious: int

    @property
    def overall(self) -> Counts:
        return sum(self.cells.values(), Counts(predicted=self.spurious))

    def of(self, *, label: str | None = None, is_unseen: bool | None = None) -> Counts:
        wanted = (c for c in self.cells if label in (None, c[0]) and is_unseen in (None, c[1]))
        return sum((self.cells[cell] for cell in wanted), Counts())

    def share(self, *, label: str | None = None, is_unseen: bool | None = None) -> float:
        return ratio(self.of(label=label, is_unseen=is_unseen).gold, self.overall.gold)

    def to_dict(self) -> dict[str, Any]:
        return {
            "overall": self.overall.to_dict(),
            "spurious": self.spurious,
            "names": [
                {"type": label, "unseen": is_unseen, "gold": counts.gold, "correct": counts.correct}
                for (label, is_unseen), counts in self.cells.items()
            ],
        }


@dataclass(frozen=True, slots=True)
class Drop:
    first: Profile
    second: Profile
    parts: Mapping[str, float]
    """They add up to ``f1``. There is no ``unseen`` without training text."""
    notes: tuple[str, ...] = ()

    @property
    def f1(self) -> float:
        """The second's less the first's, so a fall is negative."""
        return self.second.overall.f1 - self.first.overall.f1

    @property
    def labels(self) -> list[str]:
        return sorted({cell.label for cell in (*self.first.cells, *self.second.cells)})

    @property
    def sentences(self) -> list[str]:
        """The change, and then its parts, largest first."""
        before, after = (percent(each.overall.f1) for each in (self.first, self.second))
        move = f"{'fell' if self.f1 < 0 else 'rose'} by {percent(abs(self.f1))} points"
        first = f"F1 {move}, from {before} to {after}." if self.f1 else f"F1 is {before} on both."
        ranked = sorted(self.parts, key=lambda part: -abs(self.parts[part]))
        return [first, *(f"{points(self.parts[p])} from {self._reason(p)}." for p in ranked)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
            "difference": self.f1,
            "parts": self.parts,
        }

    def _reason(self, part: str) -> str:
        sides = self.first, self.second
        if part == UNSEEN:
            old, new = (each.share(is_unseen=True) for each in sides)
            return f"the share of names unseen in training: it went from {old:.0%} to {new:.0%}"
        if part == TYPES:
            shares = {label: [each.share(label=label) for each in sides] for label in self.labels}
            label, (old, new) = max(shares.items(), key=lambda item: abs(item[1][1] - item[1][0]))
            if old == new:
                return "the mix of types, which is the same"
            return f"the mix of types: {label} moved most, from {old:.0%} of names to {new:.0%}"
        old, new = (100 * each.spurious / each.overall.gold for each in sides)
        return (
            "the rest: accuracy on the same kinds of name, and spurious names "
            f"({old:.1f} per 100 gold names, then {new:.1f})"
        )


def split_drop(
    first_gold: Sequence[Document],
    first_predicted: Sequence[Document],
    second_gold: Sequence[Document],
    second_predicted: Sequence[Document],
    *,
    train: Iterable[Document] | None = None,
) -> Drop:
    """Split the change in one tagger's F1 between two test sets. ``train`` is its training text."""
    known = None if train is None else SeenEntities(train)
    first = _build_profile(first_gold, first_predicted, known, "first")
    second = _build_profile(second_gold, second_predicted, known, "second")
    parts, orders = dict.fromkeys(_PARTS, 0.0), list(permutations(_PARTS))
    for order in orders:
        sources = dict.fromkeys(_PARTS, (first, second))
        for part in order:
            before = _simulate_f1(sources)
            sources[part] = second, first
            parts[part] += (_simulate_f1(sources) - before) / len(orders)
    parts = {part: round(value, 14) + 0.0 for part, value in parts.items()}  # no -0.00
    if known:
        return Drop(first, second, parts)
    del parts[UNSEEN]
    return Drop(first, second, parts, ("Without --train, unseen names are part of the rest.",))


def drop_files(
    *files: StrPath,
    train: StrPath | None = None,
    **reading: Unpack[PairedReading],
) -> Drop:
    """``split_drop`` on two golds, each followed by its prediction unless it holds that too."""
    if len(files) not in (2, 4):
        cause = f"two test sets cannot be made of {counted(len(files), 'file')}"
        raise InputError(cause, "Give GOLD1 PRED1 GOLD2 PRED2, or two files that each hold both")
    require_one_standard_input(*files, train)
    halves = files[: len(files) // 2], files[len(files) // 2 :]
    first, second = pairs = [read_pair(*paths, typed=False, **reading) for paths in halves]
    training = read_training(train, drop_pairing(reading))
    # One map applies to both test sets, so it is suggested from both.
    pooled = pair_sentences((*first.gold, *second.gold), (*first.predicted, *second.predicted))
    notes = [*first.notes, *second.notes]
    for paths, pair in zip(halves, pairs, strict=True):
        notes += type_notes(
            score(pair.gold, pair.predicted).by_type,
            pooled,
            Path(paths[-1]),
            type_map=reading.get("map"),
            train_types=labels_of(training or ()),
        )
    drop = split_drop(first.gold, first.predicted, second.gold, second.predicted, train=training)
    return replace(drop, notes=(*notes, *drop.notes))


def _build_profile(
    gold: Sequence[Document], predicted: Sequence[Document], known: SeenEntities | None, which: str
) -> Profile:
    wanted, given, correct = Counter[EntityKind](), Counter[EntityKind](), Counter[EntityKind]()
    spurious = 0
    for index, pair in enumerate(pair_sentences(gold, predicted)):
        spurious += len(pair[1].unplaced)
        for row in classify_entities(index, *pair):
            if row.kind is ErrorClass.SPURIOUS:
                spurious += 1
                continue
            span = row.gold[0]
            kind = EntityKind(span.label, bool(known and known.is_new(row.sentence.words(span))))
            (wanted if row.is_gold else given)[kind] += 1
            correct[kind] += row.is_gold and not row.is_error
    if not wanted:
        raise InputError(f"the {which} test set's gold has no names", "Give a labelled file")
    return Profile({k: Counts(wanted[k], given[k], correct[k]) for k in sorted(wanted)}, spurious)


def _simulate_f1(sources: Mapping[str, tuple[Profile, Profile]]) -> float:
    """Of a test set that takes each thing from one profile, and from the other where it has none.

    So a kind of entity that only one set has changes the mix, and not the rest.
    """
    mix, rest = sources[TYPES][0], sources[REST][0]
    total = mix.overall.gold
    correct, predicted = 0.0, rest.spurious / rest.overall.gold
    for label in dict.fromkeys(cell.label for cell in mix.cells):
        weight = sum(_count_gold(mix, label).values()) / total
        kinds = next(found for each in sources[UNSEEN] if (found := _count_gold(each, label)))
        for cell, size in kinds.items():
            counts = next(each.cells[cell] for each in sources[REST] if cell in each.cells)
            scale = weight * size / sum(kinds.values()) / counts.gold
            correct += scale * counts.correct
            predicted += scale * counts.predicted
    return 2 * correct / (1 + predicted)


def _count_gold(profile: Profile, label: str) -> dict[EntityKind, int]:
    cells = EntityKind(label, False), EntityKind(label, True)
    return {cell: profile.cells[cell].gold for cell in cells if cell in profile.cells}
