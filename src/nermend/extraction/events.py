"""Event patterns: a trigger word, and slots for names at set places around it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nermend.core.text import Tokens
from nermend.extraction.event_frames import Frame, GapReader, Pattern, Source
from nermend.extraction.phrases import SKIP, Phrases, shown
from nermend.extraction.slots import Argument, Slot
from nermend.languages.roles import Role

REACH = 10
"""The most tokens between a trigger and a name in one of its slots."""
LONGEST_TRIGGER = 6

_MOST_NEIGHBOURS = 4


class Trigger(NamedTuple):
    start: int
    end: int
    frame: str
    number: int
    """The place of its frame among the model's."""


class FoundEvent(NamedTuple):
    trigger: Trigger
    arguments: tuple[tuple[str, int], ...]
    """Each role, and the position of its filler among the arguments given."""


class _Finder:
    def __init__(self, frames: Sequence[Frame], *sources: Source) -> None:
        self._frames: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for number, frame in enumerate(frames):
            for word in frame.words if frame.source in sources else ():
                self._frames[word] += [(frame.name, number)] if frame.name else []
        self._phrases = Phrases(self._frames)

    def find(self, lower: Tokens) -> list[Trigger]:
        return [
            Trigger(start, end, name, number)
            for start, end, word in self._phrases.find(lower)
            if end - start <= LONGEST_TRIGGER
            for name, number in self._frames[word]
        ]


def nearby(arguments: Sequence[Argument], start: int, end: int) -> Iterator[tuple[int, bool]]:
    """The positions of the few sorted arguments on each side of a trigger, nearest first, and
    whether each is before it."""
    middle = bisect_left(arguments, (start,))
    for at in reversed(range(max(middle - _MOST_NEIGHBOURS, 0), middle)):
        if 0 <= start - arguments[at].end <= 2 * REACH:
            yield at, True
    for at in range(middle, min(middle + _MOST_NEIGHBOURS, len(arguments))):
        if 0 <= arguments[at].start - end <= 2 * REACH:
            yield at, False


@dataclass(frozen=True)
class EventPatterns:
    classes: dict[str, str]
    """The symbol of each listed phrase."""
    asides: dict[str, str]
    """What opens and closes a phrase that may part a subject from its verb; an empty closer is
    the verb itself."""
    frames: tuple[Frame, ...]
    expects: dict[str, dict[str, tuple[Role, ...]]]
    """For each type of event, what may fill each of its slots."""

    def triggers(self, lower: Tokens) -> list[Trigger]:
        """In the order of the text. A word comes once for each frame that has it."""
        return self._all.find(lower)

    def slots(self, lower: Tokens, triggers: Sequence[Trigger], start: int, end: int) -> list[Slot]:
        """The slots that ``lower[start:end]`` would fill if it were a name."""
        found = []
        for at in range(bisect_left(triggers, (start - REACH - LONGEST_TRIGGER,)), len(triggers)):
            trigger = triggers[at]
            if trigger.start > end + REACH:
                break
            if (slot := self._slot(lower, trigger, start, end)) and slot not in found:
                found.append(slot)
        return found

    def expected(self, slot: Slot) -> frozenset[Role]:
        """Empty if nothing is known."""
        return frozenset(self.expects.get(slot.frame, {}).get(slot.role, ()))

    def events(self, lower: Tokens, arguments: Sequence[Argument]) -> list[FoundEvent]:
        """One event for each trigger, with the arguments whose roles suit its slots.

        Patterns that were given annotation answer in the annotation's types alone. A trigger
        learnt from name labels counts only if it has an argument.
        """
        order = sorted(range(len(arguments)), key=lambda number: arguments[number][:2])
        ordered = [arguments[number] for number in order]
        found: dict[int, FoundEvent] = {}
        for trigger in self._reported.find(lower):
            filled = tuple((role, order[at]) for role, at in self._filled(lower, trigger, ordered))
            rival = found.get(trigger.start)
            is_event = filled or self.frames[trigger.number].source is not Source.TEXT
            if is_event and (rival is None or len(filled) > len(rival.arguments)):
                found[trigger.start] = FoundEvent(trigger, filled)
        return list(found.values())

    def _filled(
        self, lower: Tokens, trigger: Trigger, arguments: Sequence[Argument]
    ) -> Iterator[tuple[str, int]]:
        fallbacks = {(f.before, f.kind): f.role for f in self.frames[trigger.number].fallbacks}
        for at, before in nearby(arguments, trigger.start, trigger.end):
            start, end, kind = arguments[at]
            fallback = fallbacks.pop((before, kind), None) if kind else None
            slot = self._slot(lower, trigger, start, end)
            if slot and (kind is None or kind in (self.expected(slot) or Role)):
                yield slot.role, at
            elif fallback:
                yield fallback, at

    def _slot(self, lower: Tokens, trigger: Trigger, start: int, end: int) -> Slot | None:
        before = end <= trigger.start
        a, b = (end, trigger.start) if before else (trigger.end, start)
        if not 0 <= b - a <= REACH:
            return None
        reader, index = self._reader, self._index
        gap, rest = reader.gap[lower[a:b]]
        direct = index.get((trigger.number, before, gap))
        patterns = direct or (
            before and rest is not None and index.get((trigger.number, True, rest))
        )
        if not patterns:
            return None
        outer = reader.before(lower, start) if before else reader.after(lower, end)
        pattern = patterns.get(outer) or patterns.get("")
        if not pattern or not pattern.role:
            return None
        # A name that has swallowed part of the gap would otherwise match as well as the true one.
        edge = lower[max(end - 2, start) : end] if before else lower[start : min(start + 2, end)]
        if edge[-1 if before else 0] in self._fillers or "".join(edge) in self._fillers:
            return None
        cue = shown(lower[trigger.start : trigger.end])
        return Slot(trigger.frame, pattern.role, cue, pattern.definite and bool(direct))

    @cached_property
    def _reader(self) -> GapReader:
        return GapReader(self.classes, self.asides)

    @cached_property
    def _fillers(self) -> frozenset[str]:
        """Single characters are left out, because Chinese names use them too."""
        return frozenset(e for e, symbol in self.classes.items() if symbol == SKIP and len(e) > 1)

    @cached_property
    def _all(self) -> _Finder:
        return _Finder(self.frames, *Source)

    @cached_property
    def _reported(self) -> _Finder:
        is_annotated = any(frame.source is Source.ANNOTATION for frame in self.frames)
        return _Finder(self.frames, Source.ANNOTATION) if is_annotated else self._all

    @cached_property
    def _index(self) -> dict[tuple[int, bool, Tokens], dict[str, Pattern]]:
        index: dict[tuple[int, bool, Tokens], dict[str, Pattern]] = {}
        for number, frame in enumerate(self.frames):
            for pattern in frame.patterns:
                by_outer = index.setdefault((number, pattern.before, pattern.gap), {})
                by_outer.setdefault(pattern.outer, pattern)
        return index
