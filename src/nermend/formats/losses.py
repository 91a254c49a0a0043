"""What a format cannot hold is refused, unless the user asks to drop it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from nermend.core import InputError, Sentence
from nermend.core.display import described
from nermend.core.errors import quoted
from nermend.formats.records import Content, Record

_ALL = "all"


def contents(names: Iterable[Content | str]) -> frozenset[Content]:
    """What ``--drop`` names."""
    wanted = {names} if isinstance(names, str) else set(names)
    for name in wanted - {*Content, _ALL}:
        remedy = f"Choose from {', '.join(Content)} and {_ALL}"
        raise InputError(f"there is no {quoted(name)} to drop", remedy)
    return frozenset(Content if _ALL in wanted else map(Content, wanted))


def require_held(record: Record, lacking: Collection[Content], holder: str) -> None:
    for content, what, line in _found(record):
        if content in lacking:
            change = "Choose another --scheme" if content is Content.ADJACENT else "Write .jsonl"
            remedy = "Add" if content is Content.OTHER else f"{change}, or add"
            cause = f"{holder} cannot hold {what}"
            raise InputError(cause, f"{remedy} --drop {content} to go without", record.path, line)


def without(record: Record, dropped: Collection[Content]) -> Record:
    if Content.NESTED in dropped and any(s.nested for s in record.sentences):
        record = record.with_sentences(replace(s, nested=()) for s in record.sentences)
    if Content.CANDIDATES in dropped and any(s.candidates for s in record.sentences):
        record = record.with_sentences(replace(s, candidates=()) for s in record.sentences)
    if Content.SCORES in dropped and any(map(has_scores, record.sentences)):
        record = record.with_sentences(
            s.with_names(replace(span, score=None) for span in s.names) for s in record.sentences
        )
    if Content.COLUMNS in dropped and record.columns:
        record = replace(record, columns={})
    if Content.FIELDS in dropped and record.fields:
        record = replace(record, fields={})
    if Content.DOCUMENTS in dropped and record.markers:
        record = replace(record, markers=0)
    return record


def has_twins(sentence: Sentence) -> bool:
    """Whether two names of one type touch, so that IO tags would join them."""
    return any(a.end == b.start and a.label == b.label for a, b in pairwise(sentence.spans))


def has_scores(sentence: Sentence) -> bool:
    return any(span.score is not None for span in sentence.names)


def _found(record: Record) -> Iterator[tuple[Content, str, int | None]]:
    for sentence in record.sentences:
        for span in sentence.nested[:1]:
            what = f"nested names, such as {described(sentence, [span])}"
            yield Content.NESTED, what, sentence.line_of(span.start)
        if has_twins(sentence):
            yield Content.ADJACENT, "two names of one type side by side", sentence.line
        if len(sentence.candidates) > 1:
            yield Content.CANDIDATES, "candidates", sentence.line
        if record.has_scores and has_scores(sentence):
            yield Content.SCORES, "the score of each name", sentence.line
    line = record.line
    if record.columns:
        yield Content.COLUMNS, f"further columns ({', '.join(record.columns)})", line
    if record.fields:
        yield Content.FIELDS, f"fields or comments ({', '.join(record.fields)})", line
    if record.markers:
        yield Content.DOCUMENTS, "document boundaries", line
    if record.other:
        yield Content.OTHER, ", ".join(record.other), line
