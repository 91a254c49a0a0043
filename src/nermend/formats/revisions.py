"""What became of a file's names, so that each can keep its id and attributes."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from nermend.core import InputError
from nermend.formats.records import Record, Stretch

STILL_NEEDED = "a relation, event or chain refers to it"


class Revision(NamedTuple):
    heirs: list[Stretch | None]
    """For each old name: itself, the name that it was changed into, or None if it is gone."""
    added: list[Stretch]


def revised(old: Sequence[Stretch], new: Iterable[Stretch]) -> Revision:
    """A changed name's heir has the same extent or, failing that, overlaps it."""
    now = set(new)
    heirs = {name: name for name in old if name in now}
    spare: dict[tuple[int, int], list[Stretch]] = {}
    for name in sorted(now - heirs.keys(), reverse=True):
        spare.setdefault(name[:2], []).append(name)
    for name in sorted(set(old) - now):
        if spare.get(name[:2]):
            heirs[name] = spare[name[:2]].pop()
    added, rest = [], sorted((name for names in spare.values() for name in names), reverse=True)
    for name in sorted(set(old) - heirs.keys()):
        while rest and rest[-1].end <= name.start:
            added.append(rest.pop())
        if rest and rest[-1].start < name.end:
            heirs[name] = rest.pop()
    return Revision([heirs.get(name) for name in old], [*added, *reversed(rest)])


def still_needed(record: Record, name: Stretch) -> InputError:
    return InputError(
        f"a name of type {name.label} is to go, but {STILL_NEEDED}",
        "Write another format, or leave the type as it is (in repair, with --keep)",
        line=record.sentences[0].line,
    )


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Replace stretches that do not overlap. Insertions at one place keep their order."""
    ordered = [(0, 0, ""), *sorted(edits, key=lambda edit: edit[:2]), (len(text), len(text), "")]
    return "".join(new + text[end:until] for (_, end, new), (until, _, _) in pairwise(ordered))
