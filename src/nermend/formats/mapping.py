"""Renaming, merging and ignoring types."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from nermend.core import Candidate, InputError, Sentence, Span
from nermend.core.errors import listed, quoted
from nermend.formats.records import Record
from nermend.formats.schemes import is_label

_IGNORED = None, "", "O"


class TypeMap:
    """Names keep their boundaries, so two that touch stay two when their types merge."""

    def __init__(self, types: Mapping[str, str | None] | None) -> None:
        self._types = {old: None if new in _IGNORED else new for old, new in (types or {}).items()}
        self._met: set[str] = set()
        for new in self._types.values():
            if new is not None and not is_label(new):
                raise InputError(f"{quoted(new)} cannot be a type", "Give --map another")

    def label(self, old: str) -> str | None:
        """None if the type is ignored."""
        self._met.add(old)
        return self._types.get(old, old)

    def record(self, record: Record) -> Record:
        if not self._types:
            return record
        sentences = tuple(map(self.sentence, record.sentences))
        is_edited = record.is_edited or sentences != record.sentences
        return replace(record, sentences=sentences, is_edited=is_edited, tags=None)

    def sentence(self, sentence: Sentence) -> Sentence:
        if not (sentence.candidates or sentence.unplaced) and all(
            self.label(span.label) == span.label for span in sentence.names
        ):
            return sentence
        best: dict[tuple[Span, ...], float] = {}
        for spans, score in sentence.candidates:
            best.setdefault(self._spans(spans), score)
        candidates = tuple(map(Candidate._make, best.items()))
        unplaced = {
            e._replace(label=new): 0 for e in sentence.unplaced if (new := self.label(e.label))
        }
        mapped = replace(sentence, candidates=candidates, unplaced=tuple(unplaced))
        return mapped.with_names(self._spans(sentence.names))

    def _spans(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(
            Span(s.start, s.end, new, s.score) for s in spans if (new := self.label(s.label))
        )


def unused_rule_notes(first: TypeMap, *others: TypeMap) -> list[str]:
    """For the maps of all that a command has read, which have the same rules."""
    met = first._met.union(*(each._met for each in others))
    if not (unused := [old for old in first._types if old not in met]):
        return []
    found = f"the types read are {listed(sorted(met), most=20)}" if met else "no entity was read"
    return [f"--map names {listed(list(map(quoted, unused)))}, which no entity has: {found}."]
