"""Records whose names count tokens: SpERT, OneIE, WikiEvents, DyGIE++ and GLiNER."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any

from nermend.core import InputError, Span
from nermend.core.display import joined
from nermend.core.errors import quoted
from nermend.formats.annotations.drafts import Mark, is_quote
from nermend.formats.format import Target
from nermend.formats.jsons.items import further_keys, marks_of, referred_to, revised_items
from nermend.formats.jsons.keys import LINK_KEYS, Keys, Parsed, Spot, with_value
from nermend.formats.jsons.tagged import with_rest, words_of
from nermend.formats.jsons.values import Object
from nermend.formats.records import Record, Stretch
from nermend.formats.texts import checked_type, in_sentences

_SPERT_ENDS = ("head", "tail")


def read_token_spans(
    data: Object, spot: Spot, keys: Keys, line: int, model: Callable[[], Any]
) -> Parsed:
    is_dygie = spot.tokens is data.get("sentences")
    sentences = [words_of(each) for each in (spot.tokens or () if is_dygie else [spot.tokens])]
    tokens = tuple(chain.from_iterable(sentences))
    if lengths := _wikievents_lengths(spot.rest, len(tokens)):
        spot = spot._replace(rest={k: v for k, v in spot.rest.items() if k != "sentences"})
    lengths = lengths or list(map(len, sentences))
    items = (spot.items or []) if keys.source.wants_names else []
    if is_dygie:
        items = [item for row in items for item in (row if isinstance(row, list) else [row])]
    inclusive = int(is_dygie or "tokenized_text" in data)
    if not inclusive and any(isinstance(item, list) for item in items):
        cause = "these names count tokens, and nothing says whether their ends are included"
        raise InputError(cause, 'Write them like {"start": 0, "end": 1, "label": "PER"}')
    old = [_name(mark, inclusive, tokens) for item in items for mark in marks_of(item)]
    found = in_sentences(tokens, lengths, (Span(*name) for name in old), lambda _: line)
    record = with_rest(Record(found), spot, keys)

    def describe(name: Stretch) -> Object:
        text = joined(tokens[name.start : name.end])
        return {**name._asdict(), "end": name.end - inclusive, "text": text}

    def rewrite(record: Record, _: Target) -> Object:
        new = [Stretch(name.start, name.end, name.label) for name in record.names]
        needed = referred_to(items, {key: data.get(key) for key in LINK_KEYS})
        needed |= {each[end] for each in _spert_relations(data) for end in _SPERT_ENDS}
        like = (lambda: [0, 0, ""]) if inclusive else model
        kept = list(revised_items(record, items, old, new, describe, like, needed))
        listed = [item for _, item in kept]
        changed = with_value(data, spot.path, _dealt(listed, lengths) if is_dygie else listed)
        return _reindexed(changed, {was: at for at, (was, _) in enumerate(kept)})

    return Parsed(replace(record, other=(*record.other, *further_keys(items))), rewrite)


def _name(mark: Mark, inclusive: int, tokens: Sequence[str]) -> Stretch:
    start, end = mark.start, mark.end + inclusive
    where = f"the name from token {start} to {mark.end}"
    if not 0 <= start < end <= len(tokens):
        cause = f"{where} is empty, or not among the {len(tokens)} tokens"
    elif mark.quote and not is_quote(mark.quote, text := " ".join(tokens[start:end])):
        cause = f"{where} is {quoted(text)}, not {quoted(mark.quote)}"
    else:
        return Stretch(start, end, checked_type(mark.label, None))
    raise InputError(cause, "Count tokens from 0, or add the text that the offsets count")


def _wikievents_lengths(rest: Object, size: int) -> list[int]:
    """Each of its sentences is a list of tokens and a text."""
    match rest.get("sentences"):
        case [[[*_], str()], *_] as sentences:
            lengths = [len(each[0]) for each in sentences if _is_pair(each)]
            return lengths if sum(lengths) == size else []
    return []


def _is_pair(sentence: object) -> bool:
    return isinstance(sentence, list) and len(sentence) == 2 and isinstance(sentence[0], list)


def _dealt(items: list[Any], lengths: Sequence[int]) -> list[list[Any]]:
    """DyGIE++ lists the names of each sentence apart."""
    ends, rows = list(accumulate(lengths)), [list[Any]() for _ in lengths]
    for item in items:
        rows[bisect_right(ends, marks_of(item)[0].start) if marks_of(item) else 0].append(item)
    return rows


def _spert_relations(data: Object) -> list[Object]:
    """Relations that name their arguments by their places in the list, if all do."""
    relations = data.get("relations")
    return (
        relations
        if isinstance(relations, list)
        and all(
            isinstance(each, dict) and type(each.get(end)) is int
            for each in relations
            for end in _SPERT_ENDS
        )
        else []
    )


def _reindexed(data: Object, places: dict[int | None, int]) -> Object:
    relations = [
        each | {end: places.get(each[end], each[end]) for end in _SPERT_ENDS}
        for each in _spert_relations(data)
    ]
    return data | {"relations": relations} if relations else data
