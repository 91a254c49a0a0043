"""Suggesting a ``--map`` from where the predicted entities overlap the gold's.

A map applies to every file, so a suggestion never has a rule for a type of the gold.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from nermend.core import Sentence, Span
from nermend.core.shell import join_words
from nermend.formats.schemes import is_label
from nermend.scoring.counts import Counts

Rules = Mapping[str, str | None]
"""The new name of each type, or None to ignore it."""
SentencePairs = Iterable[tuple[Sentence, Sentence]]


@dataclass(slots=True)
class Overlaps:
    """The entities of one predicted type, and how many of them lie on each gold type."""

    total: int = 0
    partial: Counter[str] = field(default_factory=Counter)
    """The exact ones too."""
    exact: Counter[str] = field(default_factory=Counter)

    def add(self, entity: Span, gold: Iterable[Span]) -> None:
        under = [span for span in gold if span.start < entity.end and entity.start < span.end]
        self.total += 1
        self.partial.update(sorted({span.label for span in under}))
        self.exact.update(s.label for s in under if (s.start, s.end) == (entity.start, entity.end))

    def partner(self) -> str:
        """The gold type that they meet most, or "" if they meet none."""
        return max(sorted(self.partial), key=(self.partial + self.exact).__getitem__, default="")


def suggest_map(
    pairs: SentencePairs, *, gold_types: Collection[str] = (), train_types: Collection[str] = ()
) -> dict[str, str | None]:
    """A rule for each predicted type that the gold lacks.

    It becomes the gold type that it meets most, if most of its entities overlap that type or if
    they match it often enough to raise F1. Otherwise it is ignored. ``gold_types`` are those of
    any gold besides ``pairs``.
    """
    wanted, by_type = Counter[str](), defaultdict[str, Overlaps](Overlaps)
    for truth, guess in pairs:
        gold = truth.names
        wanted.update(span.label for span in gold)
        for entity in guess.names:
            by_type[entity.label].add(entity, gold)
    if not wanted:
        return {}
    known = {*wanted, *gold_types}
    partners = {old: old if old in known else each.partner() for old, each in by_type.items()}
    correct = sum(by_type[old].exact[new] for old, new in partners.items())
    f1 = Counts(wanted.total(), sum(each.total for each in by_type.values()), correct).f1
    rules: dict[str, str | None] = {}
    for old in sorted(by_type.keys() - known):
        each, new = by_type[old], partners[old]
        pays = each.exact[new] > max(1, f1 * each.total / 2)  # one match alone may be chance
        is_alike = pays or 2 * each.partial[new] > each.total
        if _can_spell(old, new if is_alike else None):
            rules[old] = new if is_alike else None
    # Training text that spells a gold type in the tagger's way needs the map as the tagger does.
    if any(old in train_types and new and new not in train_types for old, new in rules.items()):
        return rules
    return {old: new for old, new in rules.items() if old not in train_types}


def compose_maps(first: Rules | None, second: Rules) -> dict[str, str | None]:
    """One map that does what ``first`` and then ``second`` do. A map's rules do not chain."""
    rules = {old: second.get(new, new) if new else None for old, new in (first or {}).items()}
    return rules | {old: new for old, new in second.items() if old not in rules}


def spell_map(rules: Rules) -> str | None:
    """The value of ``--map``, or None if that cannot say these rules."""
    if not all(_can_spell(old, new) for old, new in rules.items()):
        return None
    return ",".join(f"{old}={new or 'O'}" for old, new in rules.items())


def advise_map(given: Rules | None, suggested: Rules) -> str | None:
    """The option to run with, for a sentence. ``given`` is the map that is in force."""
    if not suggested or not (value := spell_map(compose_maps(given, suggested))):
        return None
    return join_words(["--map", value]) + " in place of yours" * bool(given)


def _can_spell(old: str, new: str | None) -> bool:
    names = (old, new) if new else (old,)
    is_plain = all("," not in x and x == x.strip() and x.isprintable() for x in names)
    return is_plain and "=" not in old and (not new or new == "O" or is_label(new))
