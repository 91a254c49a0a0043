"""Records of tokens: with a tag for each, or with entities that count them, as in SpERT."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from typing import Any

from nermend.core import InputError, Sentence, Span
from nermend.core.display import join_tokens
from nermend.core.documents import split_nested
from nermend.core.errors import quoted
from nermend.formats.json.entities import Items, marks_of, referred_to
from nermend.formats.json.keys import (
    LINK_KEYS,
    FileState,
    LayerView,
    Parsed,
    drop_keys,
    split_fields,
    with_items,
)
from nermend.formats.json_syntax import Object, to_json
from nermend.formats.offsets import Mark, check_type, in_sentences, is_quote
from nermend.formats.records import CharSpan, Record, TokenisedText, locate_tokens, own_text
from nermend.formats.source import Target

_SPERT_ENDS = ("head", "tail")


def read_tagged(view: LayerView, state: FileState, line: int) -> Parsed:
    tokens, names = words_of(view.body.tokens), list[Span]()
    for tags in view.slots.values():
        _check(tags, len(tokens))
        names += state.source.tags.spans(tags, line, step=0)
    (spans, nested), passage = split_nested(names), _passage_beside(view, tokens)
    own = own_text(passage, 0, len(tokens))
    sentence = Sentence(tokens, spans, line, on_one_line=True, nested=nested, **own)

    def rewrite(data: Any, record: Record, target: Target) -> Any:
        if target.is_sparing:
            columns = target.spelling.amended(list(view.slots.values()), record.names, line)
        else:
            columns = target.spelling.columns(record.names, len(tokens), len(view.slots), line)
        for path, tags in zip(view.slots, columns, strict=True):
            data = with_items(data, path, tags)
        return data

    record = Record((sentence,) if tokens else (), passage=passage)
    return Parsed(_with_rest(record, view, state), rewrite)


def _passage_beside(view: LayerView, tokens: tuple[str, ...]) -> TokenisedText | None:
    """A record without tokens has an empty text."""
    return locate_tokens(view.body.text if tokens else view.body.text or "", tokens)


def _with_rest(record: Record, view: LayerView, state: FileState) -> Record:
    """Add what a record of tokens has besides them, its text and its entities."""
    (text, _, rest, text_key, _), passage = view.body, record.passage
    if not (rest or view.other) and (passage or text is None):
        return record
    fields, other = split_fields(rest if passage or text is None else {text_key: text} | rest)
    size = sum(len(sentence.tokens) for sentence in record.sentences)
    columns = state.columns(fields, size) if size else {}
    record.fields = {key: value for key, value in fields.items() if key not in columns}
    record.columns, record.other = columns, view.other + other
    return record


def words_of(tokens: Any) -> tuple[str, ...]:
    if isinstance(tokens, list) and set(map(type, tokens)) <= {str}:
        return tuple(tokens)
    odd = next(each for each in tokens if type(each) is not str) if type(tokens) is list else tokens
    cause = f"{quoted(to_json(odd))} stands where a token should"
    raise InputError(cause, "Give a list of strings for each sentence")


def _check(tags: list[Any], size: int) -> None:
    if len(tags) != size:
        cause = f"this record has {size} tokens and {len(tags)} tags"
        raise InputError(cause, "Give one tag for each token")
    if not set(map(type, tags)) <= {str, int}:
        odd = next(tag for tag in tags if type(tag) not in (str, int))
        raise InputError(f"{quoted(to_json(odd))} is not a tag", "Give tags such as O and B-PER")


def read_token_spans(data: Object, view: LayerView, state: FileState, line: int) -> Parsed:
    body = view.body
    is_dygie = body.tokens is data.get("sentences")
    sentences = [words_of(each) for each in (body.tokens or () if is_dygie else [body.tokens])]
    tokens = tuple(chain.from_iterable(sentences))
    if lengths := _wikievents_lengths(body.rest, len(tokens)):
        view = view._replace(body=body._replace(rest=drop_keys(body.rest, [("sentences",)])))
    lengths = lengths or list(map(len, sentences))
    if is_dygie:
        view = view._replace(slots={path: _joined(rows) for path, rows in view.slots.items()})
    inclusive = int(is_dygie or "tokenized_text" in data)
    if not inclusive and any(isinstance(item, list) for item in view.items):
        cause = "these names count tokens, and nothing says whether their ends are included"
        raise InputError(cause, 'Write them like {"start": 0, "end": 1, "label": "PER"}')
    listed = Items(view, state, " ".join(tokens), lambda a, b: " ".join(tokens[a : b + inclusive]))
    old = [_name(mark, inclusive, tokens, state) for mark in listed.marks]
    spans = (Span(*name, score) for name, score in zip(old, listed.scores, strict=True))
    passage = _passage_beside(view, tokens)
    found = in_sentences(tokens, lengths, spans, lambda _: line, passage)
    record = _with_rest(Record(found, passage=passage), view, state)

    def describe(name: CharSpan) -> Object:
        text = join_tokens(tokens[name.start : name.end])
        return {**name._asdict(), "end": name.end - inclusive, "text": text}

    def rewrite(data: Object, record: Record, _: Target) -> Object:
        names = (CharSpan(name.start, name.end, name.label) for name in record.names)
        new = dict(zip(names, record.scores, strict=True))
        needed = referred_to(view.items, {key: data.get(key) for key in LINK_KEYS})
        needed |= {each[end] for each in _spert_relations(data) for end in _SPERT_ENDS}
        kept = listed.revised(record, old, new, describe, needed, are_triples=bool(inclusive))
        changed = listed.written(data, kept, partial(_dealt, lengths=lengths) if is_dygie else list)
        return _reindexed(changed, {each.was: at for at, each in enumerate(kept)})

    return Parsed(replace(record, other=(*record.other, *listed.further_keys())), rewrite)


def _name(mark: Mark, inclusive: int, tokens: Sequence[str], state: FileState) -> CharSpan:
    start, end = mark.start, mark.end + inclusive
    where = f"the name from token {start} to {mark.end}"
    if not 0 <= start < end <= len(tokens):
        cause = f"{where} is empty, or not among the {len(tokens)} tokens"
    elif mark.quote and not (
        is_quote(mark.quote, text := " ".join(tokens[start:end]))
        or (state.counts_tokens and _is_widened(mark.quote, tokens[start:end]))
    ):
        cause = f"{where} is {quoted(text)}, not {quoted(mark.quote)}"
    else:
        return CharSpan(start, end, check_type(mark.label, None))
    raise InputError(cause, "Count tokens from 0, or add the text that the offsets count")


def _is_widened(quote: str, tokens: Sequence[str]) -> bool:
    """Whether these are the tokens that a quote touches, as "U.S." does "U.S.-based"."""
    parts = " ".join(tokens[1:]), " ".join(tokens[:-1])
    return quote in " ".join(tokens) and not any(quote in part for part in parts)


def _wikievents_lengths(rest: Object, size: int) -> list[int]:
    """Each of its sentences is a list of tokens and a text."""
    match rest.get("sentences"):
        case [[[*_], str()], *_] as sentences:
            lengths = [len(each[0]) for each in sentences if _is_pair(each)]
            return lengths if sum(lengths) == size else []
    return []


def _is_pair(sentence: object) -> bool:
    return isinstance(sentence, list) and len(sentence) == 2 and isinstance(sentence[0], list)


def _joined(rows: list[Any]) -> list[Any]:
    return [item for row in rows for item in (row if isinstance(row, list) else [row])]


def _dealt(items: list[Any], lengths: Sequence[int]) -> list[list[Any]]:
    """DyGIE++ lists the entities of each sentence apart."""
    ends, rows = list(accumulate(lengths)), [list[Any]() for _ in lengths]
    for item in items:
        rows[bisect_right(ends, marks_of(item)[0].start) if marks_of(item) else 0].append(item)
    return rows


def _spert_relations(data: Object) -> list[Object]:
    """Relations that name their arguments by their places in the list, if all do."""
    relations = data.get("relations")
    if not (isinstance(relations, list) and all(isinstance(each, dict) for each in relations)):
        return []
    are_places = all(type(each.get(end)) is int for each in relations for end in _SPERT_ENDS)
    return relations if are_places else []


def _reindexed(data: Object, places: dict[int | None, int]) -> Object:
    relations = [
        each | {end: places.get(each[end], each[end]) for end in _SPERT_ENDS}
        for each in _spert_relations(data)
    ]
    return data | {"relations": relations} if relations else data
