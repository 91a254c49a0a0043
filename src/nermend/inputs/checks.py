"""Whether two sides belong together: one may be a copy of the other, or have other types.

A suggested map applies to every file, so it never has a rule for a type of the gold.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nermend.core import InputError, Sentence, Span
from nermend.core.counts import Counts, ratio
from nermend.core.display import join_words
from nermend.core.errors import listed
from nermend.formats.corpus import Corpus
from nermend.formats.layers import Claim, Evidence, Layer
from nermend.formats.source import FileRole
from nermend.formats.tags import is_label
from nermend.languages.roles import Role, role_of

Rules = Mapping[str, str | None]
"""The new name of each type, or None to ignore it."""
SentencePairs = Iterable[tuple[Sentence, Sentence]]

_MOST_LISTED = 8
_FEW_ENTITIES = 4
"""So few entities can all have the wrong type by chance."""
_NOTABLE_SHARE = 0.2

_BESIDE_A_LAYER, _BESIDE_A_TRACE = 0.99, 0.95
"""A copy of the gold falls short of a perfect score once the gold has been corrected."""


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


def type_notes(
    by_type: Mapping[str, Counts],
    pairs: SentencePairs,
    path: Path | None = None,
    *,
    type_map: Rules | None = None,
    gold_types: Collection[str] = (),
    train_types: Collection[str] = (),
    refuses: bool = True,
) -> list[str]:
    """Refuses gold and predicted types that never meet, unless a few mistakes explain that.

    ``pairs`` is read only if there is a map to suggest. ``type_map`` is the one that is in force,
    and ``gold_types`` are those of any gold that ``by_type`` does not count.
    """
    wanted = [label for label, counts in by_type.items() if counts.gold]
    given = [label for label, counts in by_type.items() if counts.predicted]
    total = sum(by_type.values(), Counts())
    strange = [label for label in given if not by_type[label].gold]
    share = ratio(sum(by_type[label].predicted for label in strange), total.predicted)
    if not wanted or share < _NOTABLE_SHARE:
        return []
    rules = suggest_map(pairs, gold_types={*wanted, *gold_types}, train_types=train_types)
    option = advise_map(type_map, rules) if any(rules.values()) or strange != given else None
    is_chance = min(total.gold, total.predicted) <= _FEW_ENTITIES and not _look_alike(given, wanted)
    if refuses and strange == given and not is_chance:
        remedy = "Check that these files belong together, or use score --untyped"
        if option:
            remedy = f"Pair them by where they overlap, with {option} or use score --untyped"
        raise InputError(
            f"the prediction ({list_types(given)}) and the gold ({list_types(wanted)}) have no "
            "type in common, so no name could match",
            remedy,
            path,
        )
    note = (
        f"{share:.0%} of the predicted names have a type that the gold lacks "
        f"({list_types(strange)}), so they cannot match."
    )
    advice = f" Use {option} to rename or ignore them, by where they overlap the gold."
    return [note + advice * bool(option)]


def list_types(labels: list[str]) -> str:
    return ", ".join(labels[:_MOST_LISTED]) + ", …" * (len(labels) > _MOST_LISTED)


def _look_alike(given: list[str], wanted: list[str]) -> bool:
    """Whether the two sides seem to spell some type in two ways."""

    def meaning(label: str) -> str:
        return label.casefold()[:3] if (role := role_of(label)) is Role.OTHER else role

    return not set(map(meaning, given)).isdisjoint(map(meaning, wanted))


def require_no_copy(gold: Corpus, predicted: Corpus, counts: Counts) -> None:
    if gold.role is FileRole.GOLD_NAMED_TWICE or not counts.correct:
        return
    f1 = counts.f1
    for corpus, option in ((predicted, "--pred-column"), (gold, "--tag-column")):
        for path, (layer, _, doubts) in corpus.choices.items():
            rivals = _rivals(layer, doubts, is_gold=corpus is gold)
            if others := [each.shown for each, least in rivals if f1 >= least]:
                cause = (
                    f"gold and prediction are {'nearly ' * (f1 < 1)}the same, so {layer.shown} "
                    f"may be a copy of the other side, and {listed(others, 'or')} may be what is "
                    "meant"
                )
                raise InputError(cause, f"Name the one to read with {option}", path)


def _rivals(
    layer: Layer, doubts: Sequence[Layer], *, is_gold: bool
) -> Iterator[tuple[Layer, float]]:
    """What else may be meant, each with the F1 from which that is likely."""
    for each in doubts:
        is_trace = each.evidence is Evidence.POSSIBLE
        if is_gold:
            is_out = layer.claim is Claim.GOLD or each.claim is Claim.PREDICTION or each.is_empty
            is_out = is_out or (is_trace and not each.is_positional)
        else:
            is_out = layer.claim is Claim.PREDICTION and is_trace and each.is_empty
        is_named = layer.claim is Claim.PREDICTION or each.claim is Claim.GOLD
        if not is_out:
            yield each, 1 if is_named else _BESIDE_A_TRACE if is_trace else _BESIDE_A_LAYER
