"""Raw annotation that stands apart from its text, as in brat and APF, and placing it there."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.annotations import AnnotatedDocument, Event, Form, Mention, Relation
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.offsets import (
    CHECK_OFFSETS,
    CountedText,
    Mark,
    Pieces,
    cut_at,
    fit_offsets,
    lines_of,
    on_its_own,
    sentence_edges,
    text_record,
    tokenise,
)
from nermend.formats.records import CharSpan, Record
from nermend.formats.source import Source, Target
from nermend.languages.tokeniser import TOKEN, Offsets

_FORMS = {
    spelling: form
    for form, spellings in {
        Form.NAME: "name nam named proper prop",
        Form.NOMINAL: "nominal nom",
        Form.PRONOUN: "pronoun pro pron pronominal",
    }.items()
    for spelling in spellings.split()
}

APF_ENDING, BRAT_ENDING = ".apf.xml", ".ann"
JSON_ENDINGS = ".jsonl", ".json", ".jsonlines", ".ndjson"


class Omission(NamedTuple):
    """An annotation that was left out. So was every relation or argument that needed it."""

    cause: str
    path: Path
    line: int | None

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.cause}"


@dataclass(slots=True)
class RawAnnotation:
    """Relations, events and chains name their marks by key, and end with their line."""

    path: Path
    marks: dict[Hashable, Mark] = field(default_factory=dict)
    relations: list[tuple[str, Hashable, Hashable, int | None]] = field(default_factory=list)
    events: list[tuple[str, Hashable, Sequence[tuple[str, Hashable]], int | None]] = field(
        default_factory=list
    )
    chains: list[tuple[Sequence[Hashable], int | None]] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    _dropped: set[Hashable] = field(default_factory=set)

    def add(self, key: Hashable, mark: Mark) -> None:
        if self.marks.setdefault(key, mark) is not mark:
            cause = f"two annotations have the id {quoted(str(key))}"
            raise InputError(cause, "Give each an id of its own", self.path, mark.line)

    def drop(self, misfits: dict[Hashable, str]) -> list[Omission]:
        """Leave out marks that do not fit the text, each for the given cause."""
        found = [Omission(why, self.path, self.marks.pop(key).line) for key, why in misfits.items()]
        self._dropped.update(misfits)
        self.omissions += found
        return found

    def finish(self, sentences: Iterable[Sequence[str]]) -> AnnotatedDocument:
        """The marks must count tokens. Sentences that share a mention become one."""
        sentences = list(sentences)
        tokens = [token for sentence in sentences for token in sentence]
        edges = sentence_edges(map(len, sentences), (mark[:2] for mark in self.marks.values()))
        placed = {key: _mention(mark, edges) for key, mark in self.marks.items()}

        def has(key: Hashable, line: int | None) -> bool:
            if key not in placed and key not in self._dropped:
                cause = f"this refers to {quoted(str(key))}, which the document does not define"
                raise InputError(cause, "Restore it, or remove what refers to it", self.path, line)
            return key in placed

        relations = [
            Relation(label.strip(), placed[first], placed[second])
            for label, first, second, line in self.relations
            if has(first, line) & has(second, line)
        ]
        events = []
        for label, trigger, arguments, line in self.events:
            kept = tuple((role.strip(), placed[key]) for role, key in arguments if has(key, line))
            if has(trigger, line):
                events.append(Event(placed[trigger]._replace(label=label.strip()), kept))
        groups = [[placed[key] for key in keys if has(key, line)] for keys, line in self.chains]
        return AnnotatedDocument(
            tuple(tuple(tokens[start:end]) for start, end in pairwise(edges)),
            _ordered(placed[key] for key, mark in self.marks.items() if not mark.is_trigger),
            tuple(dict.fromkeys(relations)),
            tuple(dict.fromkeys(events)),
            tuple(sorted(_merged(groups), key=lambda chain: _order(chain[0]))),
        )


def check_few(misfits: Sequence[Omission], total: int) -> None:
    """Refuse a file whose misfits are too many to be slips."""
    if len(misfits) > min(total // 3, 2 + total // 20):
        raise InputError(
            f"{len(misfits)} of {total} annotations do not fit their text: {misfits[0].cause}",
            CHECK_OFFSETS,
            misfits[0].path,
            misfits[0].line,
        )


def form_of(label: str) -> Form:
    """The form that ends a type, as in Person-Pronoun or PER.NAM."""
    *rest, last = re.split(r"[-._:/]", label)
    return form_named(last) if rest else Form.UNKNOWN


def form_named(word: str) -> Form:
    return _FORMS.get(word.strip().casefold(), Form.UNKNOWN)


def _mention(mark: Mark, edges: Sequence[int]) -> Mention:
    sentence = bisect_right(edges, mark.start) - 1
    base = edges[sentence]
    head = mark.head and (mark.head[0] - base, mark.head[1] - base)
    return Mention(
        sentence, mark.start - base, mark.end - base, mark.label.strip(), mark.form, head
    )


def _order(mention: Mention) -> tuple[int, int, int, str]:
    return mention.sentence, mention.start, mention.end, mention.label


def _ordered(mentions: Iterable[Mention]) -> tuple[Mention, ...]:
    return tuple(sorted(dict.fromkeys(mentions), key=_order))


def _merged(groups: Iterable[Sequence[Mention]]) -> Iterator[tuple[Mention, ...]]:
    """Groups that share a mention are one chain."""
    links: dict[Mention, list[Mention]] = {}
    for group in groups:
        for one, other in pairwise(group):
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
    for first in list(links):
        reached = [first]
        for mention in reached:
            reached += links.pop(mention, ())
        if len(chain := _ordered(reached)) > 1:
            yield chain


class StandoffEntities(NamedTuple):
    record: Record
    text: CountedText
    stretches: dict[Hashable, CharSpan]
    """The entity that each mark became."""


def place_annotation(
    annotation: RawAnnotation, raw: str, *, is_sgml: bool = False, pieces: Pieces | None = None
) -> AnnotatedDocument:
    """Finish an annotation whose marks count characters of ``raw``."""
    text, misfits = fit_offsets(raw, annotation.marks, is_sgml=is_sgml, pieces=pieces)
    total = len(annotation.marks)
    check_few(annotation.drop(misfits), total)

    cuts = {
        cut
        for mark in annotation.marks.values()
        for cut in (*text.place(*mark[:2]), *(text.place(*mark.head) if mark.head else ()))
    }
    sentences = cut_at(cuts, tokenise(text.text))
    starts = [start for sentence in sentences for start, _ in sentence]

    def tokens(start: int, end: int) -> Offsets:
        start, end = text.place(start, end)
        return bisect_left(starts, start), bisect_left(starts, end)

    for key, mark in annotation.marks.items():
        start, end = tokens(mark.start, mark.end)
        head = mark.head and tokens(*mark.head)
        annotation.marks[key] = mark._replace(start=start, end=end, head=head)
    return annotation.finish([text.text[a:b] for a, b in sentence] for sentence in sentences)


def place_entities(
    source: Source,
    marks: Mapping[Hashable, Mark],
    raw: str,
    *,
    is_sgml: bool = False,
    pieces: Pieces | None = None,
    path: Path | None = None,
) -> StandoffEntities:
    """Read marks as entities. Where a rare one differs from its quote, its offsets are trusted.

    ``path`` is the file of the marks, if that is not the source.
    """
    text, misfits = fit_offsets(raw, marks, is_sgml=is_sgml, pieces=pieces)
    placed = {key: CharSpan(*text.place(*mark[:2]), mark.label) for key, mark in marks.items()}
    names = {
        key: name
        for key, name in placed.items()
        if name.end <= len(text.text) and TOKEN.search(text.text, name.start, name.end)
    }
    wrong = [key for key in misfits if marks[key].quote.strip() or placed[key].end > len(text.text)]
    if len(wrong) > len(marks) // 20:
        raise InputError(misfits[wrong[0]], CHECK_OFFSETS, line=marks[wrong[0]].line)
    for key, cause in list(misfits.items())[:1]:
        source.notes.append(
            f"{counted(len(misfits), 'name')} with offsets that do not fit, first at "
            f"{Omission(cause, path or source.path, marks[key].line)}. "
            "Each is read by its offsets, or left out if they cover no text."
        )
    scores = [marks[key].score for key in names]
    record, stretches = text_record(
        text.text, list(names.values()), lines_of(text.text), scores=scores
    )
    return StandoffEntities(record, text, dict(zip(names, stretches, strict=True)))


def text_file_of(path: Path, suffix: str) -> Path:
    """The text file beside a file of standoff annotation."""
    if (found := find_beside(path.parent, stem_of(path), suffix)) is None:
        cause = f"its text, {stem_of(path)}{suffix}, is missing"
        raise InputError(cause, "Put the two files in one folder", path)
    return found


def stem_of(path: Path) -> str:
    ending = ending_of(path.name)
    return path.name[: path.name.lower().rindex(ending)] if ending else path.stem


def ending_of(name: str) -> str:
    name = name.lower().removesuffix(".gz")
    return next(filter(name.endswith, (APF_ENDING, BRAT_ENDING, *JSON_ENDINGS)), "")


def find_beside(folder: Path, stem: str, *suffixes: str) -> Path | None:
    spellings = product(suffixes, (str.lower, str.upper), ("", ".gz"))
    paths = (folder / f"{stem}{case(suffix)}{zipped}" for suffix, case, zipped in spellings)
    return next(filter(os.path.isfile, paths), None)


def text_path(target: Target, ending: str, text_ending: str) -> Path:
    if not target.path.name.lower().removesuffix(".gz").endswith(ending):
        cause = f"this format is two files, NAME{ending} and NAME{text_ending}"
        raise InputError(cause, f"Give the output a name that ends in {ending}", target.path)
    return target.path.with_name(stem_of(target.path) + text_ending)


def lines_and_entities(records: Iterable[Record]) -> Iterator[tuple[Record, str, list[CharSpan]]]:
    """Each record's text, ending a line, and its entities, which count from the start of that."""
    for record in records:
        if record.sentences:
            text, names = on_its_own(record)
            yield record, text + "\n" * (not text.endswith("\n")), names


def links_in(annotation: RawAnnotation) -> tuple[str, ...]:
    chains = [keys for keys, _ in annotation.chains if len(keys) > 1]
    parts = {"relations": annotation.relations, "events": annotation.events, "coreference": chains}
    return tuple(name for name, found in parts.items() if found)
