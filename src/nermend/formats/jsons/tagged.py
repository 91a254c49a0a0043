"""Records with a tag for each token, as in Hugging Face's data sets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nermend.core import InputError, Sentence
from nermend.core.errors import quoted
from nermend.formats.format import Target
from nermend.formats.jsons.keys import Keys, Parsed, Spot, beyond_names, with_value
from nermend.formats.jsons.values import Object, dumped
from nermend.formats.passages import Passage
from nermend.formats.records import Record


def read_tagged(data: Object, spot: Spot, keys: Keys, line: int) -> Parsed:
    tokens, tags, source = words_of(spot.tokens), spot.items, keys.source
    sentence = Sentence(tokens, line=line, on_one_line=True)
    if source.wants_names:
        _check(tags, len(tokens), spot, keys)
        sentence = sentence.with_names(source.tags.spans(tags or (), line, step=0))

    def rewrite(record: Record, target: Target) -> Any:
        return with_value(data, spot.path, target.spelling.tags(record.names, len(tokens)))

    return Parsed(with_rest(Record((sentence,) if tokens else ()), spot, keys), rewrite)


def with_rest(record: Record, spot: Spot, keys: Keys) -> Record:
    """Add what a record of tokens has besides them and its names."""
    passage = passage_of(spot.text, record.tokens)
    rest = spot.rest if passage or spot.text is None else {spot.text_key: spot.text} | spot.rest
    fields, other = beyond_names(rest)
    columns = keys.columns(fields, len(record.tokens)) if record.sentences else {}
    fields = {key: value for key, value in fields.items() if key not in columns}
    return replace(
        record, passage=passage, columns=columns, fields=fields, other=spot.other + other
    )


def words_of(tokens: Any) -> tuple[str, ...]:
    for token in tokens if isinstance(tokens, list) else [tokens, None]:
        if not isinstance(token, str):
            cause = f"{quoted(dumped(token))} stands where a token should"
            raise InputError(cause, "Give a list of strings for each sentence")
    return tuple(tokens)


def passage_of(text: str | None, tokens: Sequence[str]) -> Passage | None:
    """The tokens' places in the text, if it is they and white space alone."""
    if text is None:
        return None
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        offsets.append((start, end := start + len(token)))
    return None if text[end:].strip() else Passage(text, 0, tuple(offsets))


def _check(tags: list[Any] | None, size: int, spot: Spot, keys: Keys) -> None:
    if tags is None:
        raise InputError(
            f"this record has no tags: its other keys are {quoted(', '.join(spot.rest))}",
            f'Put a list of them under "ner_tags", or name their key with {keys.option}',
        )
    if len(tags) != size:
        cause = f"this record has {size} tokens and {len(tags)} tags"
        raise InputError(cause, "Give one tag for each token")
    if not set(map(type, tags)) <= {str, int}:
        odd = next(tag for tag in tags if type(tag) not in (str, int))
        raise InputError(f"{quoted(dumped(odd))} is not a tag", "Give tags such as O and B-PER")
