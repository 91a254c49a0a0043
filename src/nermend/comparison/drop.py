"""Why one tagger's F1 differs between two test sets.

F1 is a function of three things: the share of each type among the gold names, the share of unseen
names within each type, and how the tagger does on each kind of name. Taking them from the second
set one at a time leads from one F1 to the other. A part is one thing's step, averaged over the six
orders: its Shapley value.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple

from nermend.analysis.classes import Kind, classify
from nermend.core import Document, InputError
from nermend.core.display import percent, points
from nermend.core.text import paired
from nermend.scoring import Counts
from nermend.scoring.counts import ratio
from nermend.scoring.familiarity import Familiarity

UNSEEN, TYPES, REST = PARTS = "unseen", "types", "rest"


class Cell(NamedTuple):
    label: str
    is_unseen: bool


@dataclass(frozen=True, slots=True)
class Profile:
    """A test set's gold names by kind. A wrong name counts with the gold name that it overlaps."""

    cells: Mapping[Cell, Counts]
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
        lead = f"F1 {move}, from {before} to {after}." if self.f1 else f"F1 is {before} on both."
        ranked = sorted(self.parts, key=lambda part: -abs(self.parts[part]))
        return [lead, *(f"{points(self.parts[p])} from {self._reason(p)}." for p in ranked)]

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
    known = None if train is None else Familiarity(train)
    first = _profile(first_gold, first_predicted, known, "first")
    second = _profile(second_gold, second_predicted, known, "second")
    parts, orders = dict.fromkeys(PARTS, 0.0), list(permutations(PARTS))
    for order in orders:
        sources = dict.fromkeys(PARTS, (first, second))
        for part in order:
            before = _f1(sources)
            sources[part] = second, first
            parts[part] += (_f1(sources) - before) / len(orders)
    parts = {part: round(value, 14) + 0.0 for part, value in parts.items()}  # no -0.00
    if known:
        return Drop(first, second, parts)
    del parts[UNSEEN]
    return Drop(first, second, parts, ("Without --train, unseen names are part of the rest.",))


def _profile(
    gold: Sequence[Document], predicted: Sequence[Document], known: Familiarity | None, which: str
) -> Profile:
    wanted, given, correct, spurious = Counter[Cell](), Counter[Cell](), Counter[Cell](), 0
    for index, pair in enumerate(paired(gold, predicted)):
        spurious += len(pair[1].unplaced)
        for name in classify(index, *pair):
            if name.kind is Kind.SPURIOUS:
                spurious += 1
                continue
            span = name.gold[0]
            cell = Cell(span.label, known is not None and known.is_new(name.sentence.words(span)))
            (wanted if name.is_gold else given)[cell] += 1
            correct[cell] += name.is_gold and name.kind is Kind.CORRECT
    if not wanted:
        raise InputError(f"the {which} test set's gold has no names", "Give a labelled file")
    return Profile({c: Counts(wanted[c], given[c], correct[c]) for c in sorted(wanted)}, spurious)


def _f1(sources: Mapping[str, tuple[Profile, Profile]]) -> float:
    """Of a test set that takes each thing from one profile, and from the other where it has none.

    So a kind of name that only one set has changes the mix, and not the rest.
    """
    mix, rest = sources[TYPES][0], sources[REST][0]
    total = mix.overall.gold
    correct, predicted = 0.0, rest.spurious / rest.overall.gold
    for label in dict.fromkeys(cell.label for cell in mix.cells):
        weight = sum(_gold_of(mix, label).values()) / total
        kinds = next(found for each in sources[UNSEEN] if (found := _gold_of(each, label)))
        for cell, names in kinds.items():
            counts = next(each.cells[cell] for each in sources[REST] if cell in each.cells)
            scale = weight * names / sum(kinds.values()) / counts.gold
            correct += scale * counts.correct
            predicted += scale * counts.predicted
    return 2 * correct / (1 + predicted)


def _gold_of(profile: Profile, label: str) -> dict[Cell, int]:
    cells = Cell(label, False), Cell(label, True)
    return {cell: profile.cells[cell].gold for cell in cells if cell in profile.cells}
