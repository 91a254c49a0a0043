"""Records with a tag for each token, as in Hugging Face's data sets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nermend.core import InputError, Sentence, Span
from nermend.core.errors import quoted
from nermend.formats.format import Target
from nermend.formats.jsons.keys import Parsed, Seen, Spot, beyond_names, with_items
from nermend.formats.jsons.values import dumped
from nermend.formats.passages import Passage
from nermend.formats.records import Record


def read_tagged(spot: Spot, seen: Seen, line: int) -> Parsed:
    tokens, names = words_of(spot.body.tokens), list[Span]()
    for tags in spot.slots.values():
        _check(tags, len(tokens))
        names += seen.source.tags.spans(tags, line, step=0)
    sentence = Sentence(tokens, line=line, on_one_line=True).with_names(names)

    def rewrite(data: Any, record: Record, target: Target) -> Any:
        columns = target.spelling.columns(record.names, len(tokens), len(spot.slots), line)
        for path, tags in zip(spot.slots, columns, strict=True):
            data = with_items(data, path, tags)
        return data

    return Parsed(with_rest(Record((sentence,) if tokens else ()), spot, seen), rewrite)


def with_rest(record: Record, spot: Spot, seen: Seen) -> Record:
    """Add what a record of tokens has besides them and its names."""
    (text, _, rest, text_key, _), tokens = spot.body, record.tokens
    passage = passage_of(text if tokens else text or "", tokens)
    fields, other = beyond_names(rest if passage or text is None else {text_key: text} | rest)
    columns = seen.columns(fields, len(tokens)) if tokens else {}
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


def _check(tags: list[Any], size: int) -> None:
    if len(tags) != size:
        cause = f"this record has {size} tokens and {len(tags)} tags"
        raise InputError(cause, "Give one tag for each token")
    if not set(map(type, tags)) <= {str, int}:
        odd = next(tag for tag in tags if type(tag) not in (str, int))
        raise InputError(f"{quoted(dumped(odd))} is not a tag", "Give tags such as O and B-PER")
