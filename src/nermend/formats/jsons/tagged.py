"""Records with a tag for each token, as in Hugging Face's data sets."""

from typing import Any

from nermend.core import InputError, Sentence, Span
from nermend.core.errors import quoted
from nermend.core.text import layered
from nermend.formats.format import Target
from nermend.formats.jsons.keys import Parsed, Seen, Spot, beyond_names, with_items
from nermend.formats.jsons.values import dumped
from nermend.formats.passages import Passage, own_text, passage_of
from nermend.formats.records import Record


def read_tagged(spot: Spot, seen: Seen, line: int) -> Parsed:
    tokens, names = words_of(spot.body.tokens), list[Span]()
    for tags in spot.slots.values():
        _check(tags, len(tokens))
        names += seen.source.tags.spans(tags, line, step=0)
    (spans, nested), passage = layered(names), passage_beside(spot, tokens)
    own = own_text(passage, 0, len(tokens))
    sentence = Sentence(tokens, spans, line, on_one_line=True, nested=nested, **own)

    def rewrite(data: Any, record: Record, target: Target) -> Any:
        if target.is_sparing:
            columns = target.spelling.amended(list(spot.slots.values()), record.names, line)
        else:
            columns = target.spelling.columns(record.names, len(tokens), len(spot.slots), line)
        for path, tags in zip(spot.slots, columns, strict=True):
            data = with_items(data, path, tags)
        return data

    record = Record((sentence,) if tokens else (), passage=passage)
    return Parsed(with_rest(record, spot, seen), rewrite)


def passage_beside(spot: Spot, tokens: tuple[str, ...]) -> Passage | None:
    """A record without tokens has an empty text."""
    return passage_of(spot.body.text if tokens else spot.body.text or "", tokens)


def with_rest(record: Record, spot: Spot, seen: Seen) -> Record:
    """Add what a record of tokens has besides them, its text and its names."""
    (text, _, rest, text_key, _), passage = spot.body, record.passage
    if not (rest or spot.other) and (passage or text is None):
        return record
    fields, other = beyond_names(rest if passage or text is None else {text_key: text} | rest)
    size = sum(len(sentence.tokens) for sentence in record.sentences)
    columns = seen.columns(fields, size) if size else {}
    record.fields = {key: value for key, value in fields.items() if key not in columns}
    record.columns, record.other = columns, spot.other + other
    return record


def words_of(tokens: Any) -> tuple[str, ...]:
    if isinstance(tokens, list) and set(map(type, tokens)) <= {str}:
        return tuple(tokens)
    odd = next(each for each in tokens if type(each) is not str) if type(tokens) is list else tokens
    cause = f"{quoted(dumped(odd))} stands where a token should"
    raise InputError(cause, "Give a list of strings for each sentence")


def _check(tags: list[Any], size: int) -> None:
    if len(tags) != size:
        cause = f"this record has {size} tokens and {len(tags)} tags"
        raise InputError(cause, "Give one tag for each token")
    if not set(map(type, tags)) <= {str, int}:
        odd = next(tag for tag in tags if type(tag) not in (str, int))
        raise InputError(f"{quoted(dumped(odd))} is not a tag", "Give tags such as O and B-PER")
