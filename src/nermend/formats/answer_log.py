"""What went wrong in a file of answers."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import listed, quoted
from nermend.formats.records import Record

_MOST_LISTED = 1000
"""Of each kind. All are counted."""
FAULTS = {
    "unplaced": "an entity that is not in its text; a false positive",
    "unreadable": "an answer that could not be read; it finds nothing",
    "looping": "an answer that repeats itself; each entity counts once",
    "unknown_label": "an entity of a type that the gold lacks",
}
_IN_A_NOTE = 3
_FEW_ENTITIES = 10


class Fault(NamedTuple):
    path: str
    line: int
    text: str
    """The entity, or the start of the answer."""
    label: str | None = None


@dataclass(slots=True)
class AnswerLog:
    answers: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    faults: dict[str, list[Fault]] = field(default_factory=lambda: {kind: [] for kind in FAULTS})
    unknown_labels: Counter[str] = field(default_factory=Counter)
    _borrowed: Counter[bool] = field(default_factory=Counter)
    """Of the entities of answers that came without their text, how many were placed or not."""

    def add(self, record: Record, path: Path, types: Collection[str]) -> None:
        """``types`` are the gold's, if there is one."""
        answer = record.answer
        assert answer
        self.answers += 1
        if not answer.is_readable or answer.is_looping:
            kind = "looping" if answer.is_readable else "unreadable"
            self._add(kind, Fault(str(path), answer.line, answer.excerpt))
        for sentence in record.sentences:
            placed = [(" ".join(sentence.words(span)), span.label) for span in sentence.names]
            for text, label in sentence.unplaced:
                self._add("unplaced", Fault(str(path), answer.line, text, label))
            for text, label in (*placed, *sentence.unplaced) if types else ():
                if label not in types:
                    self.unknown_labels[label] += 1
                    self._add("unknown_label", Fault(str(path), answer.line, text, label))
            if answer.has_borrowed_text:
                self._borrowed.update({True: len(placed), False: len(sentence.unplaced)})

    def require_readable(self) -> None:
        if 2 * self.counts["unreadable"] > self.answers:
            first = self.faults["unreadable"][0]
            raise InputError(
                f"{self.counts['unreadable']:,} of {counted(self.answers, 'answer')} cannot be "
                f"read as entities, such as {quoted(first.text)}",
                "If the answers are under another key, name it with --pred-column; otherwise ask "
                'the model for a JSON list like [{"text": "Ada", "type": "PER"}]',
                first.path,
                first.line,
            )
        if self._borrowed[False] > max(self._borrowed[True], _FEW_ENTITIES):
            first = self.faults["unplaced"][0]
            raise InputError(
                "most entities are not in the texts that their answers were paired with, such as "
                f"{quoted(first.text)}",
                'Give each answer its "text", or its "id" in the gold',
                first.path,
                first.line,
            )

    def notes(self, path: Path) -> Iterator[str]:
        if count := self.counts["unplaced"]:
            entities = f"{count:,} unplaced {'entity' if count == 1 else 'entities'}"
            yield (
                f"{path}: {entities}, not in the text ({self._first('unplaced')}): scored as "
                "false positives, and never written out."
            )
        if count := self.counts["unreadable"]:
            answers = counted(count, "unreadable answer")
            yield f"{path}: {answers} ({self._first('unreadable')}): read as finding nothing."
        if count := self.counts["looping"]:
            answers = counted(count, "looping answer")
            yield f"{path}: {answers} ({self._first('looping')}): each entity counts once."
        if self.unknown_labels:
            labels = [f"{quoted(each)} ({n:,})" for each, n in self.unknown_labels.most_common()]
            yield f"{path}: labels outside the gold's types: {listed(labels)}."

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {kind: self.counts[kind] for kind in ("unplaced", "unreadable")}
        if self.answers:
            lists = {kind: [f._asdict() for f in faults] for kind, faults in self.faults.items()}
            found["looping"] = self.counts["looping"]
            found["unknown_labels"] = dict(self.unknown_labels.most_common())
            found["answers"] = {"total": self.answers, **lists}
        return found

    def _add(self, kind: str, fault: Fault) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= _MOST_LISTED:
            self.faults[kind].append(fault)

    def _first(self, kind: str) -> str:
        shown = [
            f"{quoted(each.text, 30)} on line {each.line}" if each.label else f"line {each.line}"
            for each in self.faults[kind][:_IN_A_NOTE]
        ]
        return ", ".join(shown) + ", …" * (self.counts[kind] > _IN_A_NOTE)
