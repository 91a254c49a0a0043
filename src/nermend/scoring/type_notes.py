"""What to say when the prediction has types that the gold lacks."""

from collections.abc import Collection, Mapping
from pathlib import Path

from nermend.core import InputError
from nermend.languages.roles import Role, role_of
from nermend.scoring.counts import Counts, ratio
from nermend.scoring.type_maps import Rules, SentencePairs, advise_map, suggest_map

_MOST_LISTED = 8
_FEW_ENTITIES = 4
"""So few entities can all have the wrong type by chance."""
_NOTABLE_SHARE = 0.2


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
