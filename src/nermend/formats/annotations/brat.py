"""brat's standoff format: an ``.ann`` file beside its text."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.annotations import Annotated
from nermend.core.errors import quoted
from nermend.formats.annotations.counting import Pieces
from nermend.formats.annotations.drafts import Draft, Mark, Omission, form_of
from nermend.formats.annotations.offsets import on_text
from nermend.formats.files import BOM, LINE
from nermend.formats.prose import Offsets

_ENTRY = re.compile(r"([TREAMN#]\S*+(?=\t)|[TREAMN#][0-9]++|\*)[ \t]++(.*)")
_STRETCH = "[0-9]{1,12} [0-9]{1,12}"
_BOUND = re.compile(rf"(\S++) ({_STRETCH}(?:;{_STRETCH})*+)(?:[ \t](.*))?")
_PAIR = re.compile(r"(\S+):([^\s:]++)")
_COREFERENCE = re.compile(
    r"(?i)co[-_]?ref\w*|equiv\w*|anaphor\w*|ident(?:ity|ical)?|alias|same[-_]?as|共指|指代"
)
_EXAMPLES = {
    "T": "T1<tab>Person 0 4<tab>Anna",
    "R": "R1<tab>Family Arg1:T1 Arg2:T2",
    "E": "E1<tab>Meet:T3 Entity:T1",
    "*": "*<tab>Coreference T1 T2",
}


class Entry(NamedTuple):
    key: str
    body: str
    line: int
    last_line: int


def read_brat(path: Path, standoff: str, text: str, omissions: list[Omission]) -> Annotated:
    draft, pieces = brat_draft(path, standoff, omissions)
    return on_text(draft, text, pieces=pieces)


def brat_draft(path: Path, standoff: str, omissions: list[Omission]) -> tuple[Draft, Pieces]:
    draft = Draft(path, omissions=omissions)
    pieces: dict[Hashable, Sequence[Offsets]] = {}
    events: dict[str, tuple[list[tuple[str, str]], int]] = {}
    links: list[tuple[str | None, list[str], int]] = []
    for key, body, line, _ in entries(path, standoff):
        words = body.split()
        if key[0] == "T" and (bound := _BOUND.match(body)) and bound.end() == len(body):
            pieces[key] = stretches = _stretches(bound[2])
            if any(start > end for start, end in stretches):
                raise _unreadable(path, key, body, line)
            start, end = min(start for start, _ in stretches), max(end for _, end in stretches)
            label, quote = bound[1], (bound[3] or "").strip()
            draft.add(key, Mark(start, end, label, form_of(label), None, line, quote))
        elif key[0] == "R" and len(words) == 3 and (pairs := _pairs(words[1:])):
            if [role.casefold() for role, _ in pairs] == ["arg2", "arg1"]:
                pairs.reverse()
            label = None if _COREFERENCE.fullmatch(words[0]) else words[0]
            links.append((label, [target for _, target in pairs], line))
        elif key[0] == "E" and (pairs := _pairs(words)):
            if events.setdefault(key, (pairs, line))[1] != line:
                cause = f"two annotations have the id {quoted(key)}"
                raise InputError(cause, "Give each an id of its own", path, line)
        elif key == "*" and len(words) > 1:
            links.append((None, words[1:], line))
        elif key[0] in _EXAMPLES:
            raise _unreadable(path, key, body, line)

    triggers = {key: pairs[0][1] for key, (pairs, _) in events.items()}
    for ((kind, trigger), *arguments), line in events.values():
        if trigger in draft.marks:
            draft.marks[trigger] = draft.marks[trigger]._replace(is_trigger=True)
        roles = {role for role, _ in arguments}
        filled = [(_role(role, roles), triggers.get(key, key)) for role, key in arguments]
        draft.events.append((kind.replace(":", "."), trigger, filled, line))
    for label, keys, line in links:
        if any(key in events for key in keys):
            omissions.append(Omission("this links an event, not two mentions", path, line))
        elif label is None:
            draft.chains.append((keys, line))
        else:
            draft.relations.append((label, keys[0], keys[1], line))
    return draft, pieces


def entries(path: Path, standoff: str) -> Iterator[Entry]:
    """A quote with line breaks in it may run over several lines."""
    key, parts, start, last, owed = "", [""], 0, 0, 0
    for number, line in enumerate(LINE.findall(standoff), start=1):
        if not (line := line.removeprefix(BOM).strip()):
            continue
        if entry := _ENTRY.match(line):
            if key:
                yield Entry(key, " ".join(parts), start, last)
            key, parts, start, last = entry[1], [entry[2]], number, number
            bound = _BOUND.match(entry[2]) if key[0] == "T" else None
            owed = sum(b - a for a, b in _stretches(bound[2])) - len(bound[3] or "") if bound else 0
        elif len(line) < owed:
            parts.append(line)
            owed, last = owed - len(line) - 1, number
        elif not line.startswith("#"):
            raise InputError(
                f"{quoted(line)} is not a brat annotation",
                f"Start each line with an id and a tab, as in {_EXAMPLES['T']}",
                path,
                number,
            )
    if key:
        yield Entry(key, " ".join(parts), start, last)


def _stretches(offsets: str) -> list[Offsets]:
    return [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]


def _pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    """Empty unless every word is a role and an id."""
    pairs = [(match[1], match[2]) for word in words if (match := _PAIR.fullmatch(word))]
    return pairs if len(pairs) == len(words) else []


def _role(role: str, roles: set[str]) -> str:
    """brat writes a role's second filler as Theme2, but a role may also be called Arg2."""
    return stem if (stem := role.rstrip("0123456789")) in roles else role


def _unreadable(path: Path, key: str, body: str, line: int) -> InputError:
    cause = f"the annotation {quoted(f'{key} {body}')} cannot be read"
    return InputError(cause, f"Write it like {_EXAMPLES[key[0]]}", path, line)
