"""Counting what is wrong with an LLM's answers, just as for a file of them."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from nermend.core import InputError, Sentence
from nermend.formats.answer_log import AnswerLog
from nermend.formats.records import Record
from nermend.taggers.entities import Entities

_ASK_FOR_JSON = 'Ask the model for a JSON list like [{"text": "Ada", "type": "PER"}]'


def log_answers(
    tagged: Iterable[tuple[int, Sequence[Sentence], Entities]], source: str, types: Collection[str]
) -> AnswerLog:
    """Each text comes with its line, its tagged sentences, and what was found in it."""
    log = AnswerLog()
    for line, sentences, found in tagged:
        if found.answer:
            record = Record(tuple(sentences), answer=found.answer._replace(line=line))
            log.add(record, Path(source), types)
    return log


def require_readable(log: AnswerLog, source: str) -> None:
    try:
        log.require_readable()
    except InputError as error:
        raise InputError(f"{source}: {error.cause}", _ASK_FOR_JSON) from None
