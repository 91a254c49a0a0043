"""Writing a gold again, with the accepted labels changed and nothing else."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Unpack
from unicodedata import normalize

from nermend.audit.decisions import Decision, as_typed, read_decisions
from nermend.core import InputError, Span
from nermend.core.display import join_tokens
from nermend.core.documents import split_nested
from nermend.core.errors import listed, quoted
from nermend.core.outputs import StrPath, scratch_folder
from nermend.formats import Reading
from nermend.formats.corpus import Corpus, TypeMap
from nermend.formats.files import format_of
from nermend.formats.json.annotation_tools import task_id
from nermend.formats.offsets import in_sentences, text_record
from nermend.formats.records import STILL_NEEDED, CharSpan, Record, match_revisions
from nermend.formats.source import FileRole
from nermend.formats.tags import Scheme, is_label
from nermend.formats.writing import Output, Spool
from nermend.inputs.alignment import character_edges, visible_characters
from nermend.inputs.reading import require_one_standard_input

KINDS = "added", "removed", "retyped", "resized"
_CONVERT = "convert the gold to a .jsonl file first, which the decisions will fit too"
_NO_TYPE = re.compile(r"\A(?:[\W\d]|[BIESLUM]-)|[?\ufffd\[\]@]")
"""Slips, and what an old code page leaves of a word."""


@dataclass(frozen=True, slots=True)
class Corrected:
    accepted: int
    rejected: int
    changes: Mapping[str, int]
    """How many entities were added, removed, retyped, or resized to other boundaries."""
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"accepted": self.accepted, "rejected": self.rejected, **self.changes}


def correct(
    gold: StrPath, decisions: StrPath, output: StrPath, **reading: Unpack[Reading]
) -> Corrected:
    """Apply the accepted decisions of audit's table, or of the report's download.

    ``map`` is the one that they were made under. The output keeps the gold's own types.
    """
    require_one_standard_input(gold, decisions)
    usual = Scheme.BMES if format_of(Path(gold)) == ".bmes" else None  # short entities fit BIOES
    corpus = Corpus(gold, reading | Reading(map=None), usual=usual, keeps_repeats=True)
    target = Output(output, corpus, is_sparing=True)
    target.check([decisions])
    text = _Gold(corpus)
    decided = _distinct_decisions(read_decisions(decisions, text.characters, text.starts))
    accepted = [each for each in decided if each.is_accepted]
    types = _TypeNames({n.label for p in text.parts.values() for n in p.names}, reading.get("map"))
    by_part, changes = defaultdict[_GoldRecord, list[Decision]](list), Counter[str]()
    for decision in accepted:
        if decision.was or decision.entities:
            by_part[text.part_for(decision)].append(decision)
    for part, own in by_part.items():
        changes.update(part.apply(own, types))
    _try_out(target, text)
    with Spool(target.path) as spool:
        target.write(text.records(), spool)
    notes = [*corpus.layer_notes("gold"), *corpus.notes, *types.notes]
    if not decided:
        notes.append(f"{decisions} has no decisions. Write accept in its column 'decision'.")
    counts = {kind: changes[kind] for kind in KINDS}
    return Corrected(len(accepted), len(decided) - len(accepted), counts, tuple(notes))


def gold_layer(gold: StrPath, role: FileRole, **reading: Unpack[Reading]) -> str | None:
    """The layer that is the gold beside a prediction in the same file, which ``correct`` needs."""
    corpus = Corpus(gold, reading, role)
    corpus.entity_types()  # a layer is chosen by reading
    return corpus.layer_names()


def merged_types(gold: StrPath, **reading: Unpack[Reading]) -> dict[str, list[str]]:
    """The types that ``map`` makes of several of the gold's, which ``correct`` cannot write."""
    rules, merged = reading.get("map") or {}, defaultdict[str, list[str]](list)
    if len(set(rules.values())) == len(rules):
        return {}
    own = Corpus(gold, reading | Reading(map=None)).entity_types()
    for old in sorted(own):
        if (new := TypeMap(rules).label(old)) and new not in own:
            merged[new].append(old)
    return {new: olds for new, olds in merged.items() if olds[1:]}


def _distinct_decisions(decisions: Iterable[Decision]) -> list[Decision]:
    """One that is given twice counts once. No two may decide the same thing in different ways."""
    distinct = list({each[:5]: each for each in decisions}.values())
    claims = [
        (entity.start, entity.end, number)
        for number, each in enumerate(distinct)
        for entity in each.entities
    ]
    pairs = [(a[2], b[2]) for a, b in pairwise(sorted(claims)) if b[0] < a[1]]
    owners: dict[object, int] = {}
    for number, each in enumerate(distinct):
        others = (owners.setdefault(key, number) for key in (*each.was, (each.start, each.end)))
        pairs += ((other, number) for other in others if other != number)
    for first, second in (sorted(pair) for pair in pairs):
        if first == second:
            raise distinct[first].error("its entities overlap", "Keep one of them")
        where = distinct[first].where
        cause = f"this conflicts with {'line ' * isinstance(where, int)}{where}, on the same words"
        raise distinct[second].error(cause, "Keep one of the two")
    return distinct


class _TypeNames:
    """Between the gold's own types and those that its reviewer saw."""

    def __init__(self, own: Collection[str], rules: Mapping[str, str | None] | None) -> None:
        self._own, self.shown, self.notes = sorted(own), TypeMap(rules).label, dict[str, None]()

    def own_type(self, label: str, replaced: Iterable[CharSpan], decision: Decision) -> str:
        """An entity that is only resized keeps its own type, whatever that was merged with."""
        kept = {each.label for each in replaced if self.shown(each.label) == label}
        if len(kept) == 1:
            return kept.pop()
        if label in self._own:
            return label
        meant = [own for own in self._own if self.shown(own) == label]
        meant = meant or [own for own in self._own if as_typed(own) == as_typed(label)]
        if meant[1:]:
            cause = f"the gold spells {label} as {listed(meant, 'or')}"
            raise decision.error(cause, "Write the one that is meant in its place")
        if meant:
            return meant[0]
        known = f"the gold has {listed(self._own, most=20)}" if self._own else "the gold has none"
        is_slip = as_typed(label) == "o" or label.partition(" ")[0] in self._own
        if is_slip or _NO_TYPE.search(label) or not is_label(label):
            remedy = "Write a type, or O for no entity, and save a table as UTF-8"
            raise decision.error(f"{quoted(label)} is no type: {known}", remedy)
        self.notes[f"The type {quoted(label)} is new: {known}."] = None
        return label


class _GoldRecord:
    """A record, by the characters of the whole gold."""

    def __init__(self, record: Record, start: int) -> None:
        self.record, self.words = record, list(map(visible_characters, record.tokens))
        self.edges = list(accumulate(map(len, self.words), initial=start))
        self.names = {
            CharSpan(self.edges[s.start], self.edges[s.end], s.label): s for s in record.names
        }
        self.wanted = set(self.names)
        """The entities that the output must have."""

    def apply(self, decisions: Sequence[Decision], types: _TypeNames) -> Iterator[str]:
        """Change its record, and say what kinds of change those were."""
        replaced = [self._find_replaced(each, types) for each in decisions]
        kept = self.wanted.difference(*replaced)
        outer = set(split_nested(self.names.values())[0])
        added: dict[CharSpan, Decision] = {}
        for decision, old in zip(decisions, replaced, strict=True):
            new = {
                each._replace(label=types.own_type(each.label, _overlapping(each, old), decision))
                for each in decision.entities
            }
            for other in (other for each in sorted(new) for other in _overlapping(each, kept)):
                if self.names[other] in outer and not _overlapping(other, old):
                    raise self._in_the_way(other, decision, types)
            added |= dict.fromkeys(sorted(new), decision)
            heirs, more = match_revisions(before := sorted(old), new)
            yield from ["added"] * len(more)
            for name, heir in zip(before, heirs, strict=True):
                if heir != name:
                    yield (
                        "removed" if not heir else "retyped" if heir[:2] == name[:2] else "resized"
                    )
        self.wanted = kept | added.keys()
        if self.wanted != self.names.keys():
            new_ones = {name: added[name] for name in added if name not in self.names}
            self.record = self._rebuild(self.wanted & self.names.keys(), new_ones)

    def _find_replaced(self, decision: Decision, types: _TypeNames) -> set[CharSpan]:
        found = set[CharSpan]()
        for was in sorted(decision.was):
            there = _overlapping(was, self.names) or [
                name for name in self.names if name[:2] == was[:2]
            ]
            same = {n for n in there if n[:2] == was[:2] and types.shown(n.label) == was.label}
            if not same:
                now, old = listed(list(map(self._format, there))) or "no entity", self._format(was)
                raise decision.error(
                    f"this was decided on other labels: the gold has {now}, not {old}",
                    "Give the gold as it was audited, with the same --tag-column and --map",
                )
            found |= same
        return found

    def _in_the_way(self, other: CharSpan, decision: Decision, types: _TypeNames) -> InputError:
        cause = f"this would overlap the gold's {self._format(other)}, which it does not replace"
        if types.shown(other.label) is None:
            return decision.error(
                f"{cause} and --map hides", "Reject it, or audit without that rule"
            )
        remedy = "Give the gold as it was audited or, in a table, add that to the cell 'gold'"
        return decision.error(cause, remedy)

    def _rebuild(self, kept: Iterable[CharSpan], added: Mapping[CharSpan, Decision]) -> Record:
        record, line = self.record, self.record.line or 0
        spans, cut = [self.names[name] for name in kept], []
        for name, decision in added.items():
            if name.start == name.end:
                raise decision.error("this entity is only white space", "Reject it")
            first = bisect_right(self.edges, name.start) - 1
            last = bisect_left(self.edges, name.end)
            if (self.edges[first], self.edges[last]) == name[:2]:
                spans.append(Span(first, last, name.label))
            elif record.has_tokens:
                token = record.tokens[first if self.edges[first] != name.start else last - 1]
                cause = f"{self._format(name)} would cut the gold's token {quoted(token)}"
                raise decision.error(cause, "Give it whole tokens, or reject it")
            else:
                ends = self._in_text(first, name.start), self._in_text(last - 1, name.end)
                cut.append(CharSpan(*ends, name.label))
        if cut:  # the file has only a text, so its tokens are ours to cut
            text, _, offsets = record.text
            whole = [CharSpan(offsets[s.start][0], offsets[s.end - 1][1], s.label) for s in spans]
            new = text_record(text, whole + cut, lambda _: line, [offsets]).record
            return replace(record, sentences=new.sentences, passage=new.passage, is_edited=True)
        if not record.sentences[1:]:
            return record.with_sentences([record.sentences[0].with_names(spans)])
        lengths = (len(sentence.tokens) for sentence in record.sentences)
        sentences = in_sentences(record.tokens, lengths, spans, lambda _: line, record.passage)
        return replace(record, sentences=sentences, is_edited=True)

    def _in_text(self, token: int, character: int) -> int:
        """Where a character of a token is in the record's own text."""
        edges = character_edges(self.record.tokens[token], self.edges[token])
        return self.record.text.offsets[token][0] + bisect_left(edges, character)

    def _format(self, name: CharSpan) -> str:
        pieces = (
            word[max(0, name.start - at) : max(0, name.end - at)]
            for word, at in zip(self.words, self.edges, strict=False)
        )
        words = normalize("NFC", join_tokens(filter(None, pieces)))
        return f"[{quoted(words)[1:-1]}]{name.label}"


class _Gold:
    def __init__(self, corpus: Corpus) -> None:
        self._records = [replace(record, is_edited=False) for record in corpus.records()]
        self.parts: dict[int, _GoldRecord] = {}
        self.starts: list[list[int]] = []
        """For each sentence, where each token starts and the last ends."""
        at = 0
        for number, record in enumerate(self._records):
            if record.answer:
                cause = "the gold's entities have no offsets, so they cannot be corrected in place"
                raise InputError(cause, _CONVERT.capitalize(), corpus.path)
            if record.sentences and not record.skipped:
                part = self.parts[number] = _GoldRecord(record, at)
                firsts = accumulate((len(each.tokens) for each in record.sentences), initial=0)
                self.starts += (part.edges[first : last + 1] for first, last in pairwise(firsts))
                at = part.edges[-1]
        self._ordered = list(self.parts.values())
        self.characters = "".join(word for part in self._ordered for word in part.words)

    def part_at(self, character: int) -> _GoldRecord:
        return self._ordered[bisect_right(self._ordered, character, key=lambda p: p.edges[0]) - 1]

    def part_for(self, decision: Decision) -> _GoldRecord:
        names = decision.was | decision.entities
        start, end = min(name.start for name in names), max(name.end for name in names)
        if end > (part := self.part_at(start)).edges[-1]:
            cause = f"this runs past the end of the gold's record on line {part.record.line}"
            raise decision.error(cause, "Give it boundaries within one record, or reject it")
        return part

    def records(self) -> Iterator[Record]:
        """As they are now. A task that an export repeats changes with its first copy."""
        firsts: dict[object, Record] = {}
        for number, record in enumerate(self._records):
            key = record.path, repr(task_id(record.fields)), record.passage and record.passage.text
            if number in self.parts:
                new = firsts[key] = self.parts[number].record
            else:
                new = firsts.get(key, record) if record.sentences else record
            yield replace(
                record, sentences=new.sentences, passage=new.passage, is_edited=new.is_edited
            )


def _try_out(target: Output, gold: _Gold) -> None:
    """Refuse unless the format can say just what was decided, which reading it back shows."""
    corpus, remedy = target.corpus, f"Reject the decision there, or {_CONVERT}"
    with scratch_folder() as folder:
        path = Path(folder, "gold" if target.is_folder else target.path.name)
        try:
            with Spool(path) as spool:
                replace(target, name=path).write(gold.records(), spool)
        except InputError as error:
            if error.line is None:
                place = target.path if error.path == path else error.path
                raise InputError(error.cause, error.remedy, place) from error
            if error.cause.endswith(STILL_NEEDED):
                remedy = "Reject the decision there, or take that link out of the gold first"
            raise InputError(error.cause, remedy, error.path, error.line) from error
        try:
            again = _Gold(Corpus(path, corpus.reading))
        except InputError as error:
            cause = f"the corrected file could not be read as the gold is ({error.cause})"
            raise InputError(cause, error.remedy, corpus.path, error.line) from error
    found = {name for part in again.parts.values() for name in part.names}
    wrong = found ^ {name for part in gold.parts.values() for name in part.wanted}
    if wrong or again.characters != gold.characters:
        record = gold.part_at(min(wrong).start if wrong else 0).record
        cause = "the gold's format cannot say what was decided here, and nothing else"
        raise InputError(cause, remedy, record.path or corpus.path, record.line)


def _overlapping(name: CharSpan, others: Iterable[CharSpan]) -> list[CharSpan]:
    return sorted(each for each in others if each.start < name.end and name.start < each.end)
