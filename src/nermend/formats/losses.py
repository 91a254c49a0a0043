"""What a format cannot hold is refused, unless the user asks to drop it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise

from nermend.core import InputError, Sentence
from nermend.core.display import described
from nermend.core.errors import quoted
from nermend.formats.records import Content, Record

_ALL = "all"
_ADJACENT = Content.ADJACENT


def contents(names: Iterable[Content | str]) -> frozenset[Content]:
    """What ``--drop`` names."""
    wanted = {names} if isinstance(names, str) else set(names)
    for name in wanted - {*Content, _ALL}:
        remedy = f"Choose from {', '.join(Content)} and {_ALL}"
        raise InputError(f"there is no {quoted(name)} to drop", remedy)
    return frozenset(Content if _ALL in wanted else map(Content, wanted))


def require_held(record: Record, lacking: Collection[Content], holder: str) -> None:
    if found := _first_found(record, lacking):
        content, what, line = found
        change = "Choose another --scheme" if content is _ADJACENT else "Write .jsonl"
        remedy = "Add" if content is Content.OTHER else f"{change}, or add"
        cause = f"{holder} cannot hold {what}"
        raise InputError(cause, f"{remedy} --drop {content} to go without", record.path, line)


def without(record: Record, dropped: Collection[Content]) -> Record:
    for sentence in record.sentences:
        if _without(sentence, dropped) is not sentence:
            record = record.with_sentences([_without(each, dropped) for each in record.sentences])
            break
    if record.columns and Content.COLUMNS in dropped:
        record = replace(record, columns={})
    if record.fields and Content.FIELDS in dropped:
        record = replace(record, fields={})
    if record.markers and Content.DOCUMENTS in dropped:
        record = replace(record, markers=0)
    return record


def _without(sentence: Sentence, dropped: Collection[Content]) -> Sentence:
    if sentence.nested and Content.NESTED in dropped:
        sentence = replace(sentence, nested=())
    if sentence.candidates and Content.CANDIDATES in dropped:
        sentence = replace(sentence, candidates=())
    if sentence.spans and has_scores(sentence) and Content.SCORES in dropped:
        sentence = sentence.with_names(replace(span, score=None) for span in sentence.names)
    return sentence


def has_twins(sentence: Sentence) -> bool:
    """Whether two names of one type touch, so that IO tags would join them."""
    return any(a.end == b.start and a.label == b.label for a, b in pairwise(sentence.spans))


def has_scores(sentence: Sentence) -> bool:
    for span in sentence.names:  # noqa: SIM110  # a generator takes three times as long
        if span.score is not None:
            return True
    return False


def _first_found(
    record: Record, lacking: Collection[Content]
) -> tuple[Content, str, int | None] | None:
    for sentence in record.sentences:
        if sentence.nested and Content.NESTED in lacking:
            what = f"nested names, such as {described(sentence, sentence.nested[:1])}"
            return Content.NESTED, what, sentence.line_of(sentence.nested[0].start)
        if _ADJACENT in lacking and has_twins(sentence):
            return _ADJACENT, "two names of one type side by side", sentence.line
        if len(sentence.candidates) > 1 and Content.CANDIDATES in lacking:
            return Content.CANDIDATES, "candidates", sentence.line
        if record.has_scores and Content.SCORES in lacking and has_scores(sentence):
            return Content.SCORES, "the score of each name", sentence.line
    if record.columns and Content.COLUMNS in lacking:
        return Content.COLUMNS, f"further columns ({', '.join(record.columns)})", record.line
    if record.fields and Content.FIELDS in lacking:
        return Content.FIELDS, f"fields or comments ({', '.join(record.fields)})", record.line
    if record.markers and Content.DOCUMENTS in lacking:
        return Content.DOCUMENTS, "document boundaries", record.line
    if record.other and Content.OTHER in lacking:
        return Content.OTHER, ", ".join(record.other), record.line
    return None
