"""Finding a record's words among its keys, and reaching the values under a layer's."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.json_syntax import Object, are_strings, unwrap, wrap_like
from nermend.formats.layers import LIST_KEYS
from nermend.formats.records import Record
from nermend.formats.source import Source, Target

DOCUMENT_KEYS = ("document", "doc_id", "document_id", "doc_key")
TAG_KEYS = ("ner_tags", "tags")
LINK_KEYS = ("relations", "relation_mentions", "event_mentions", "events", "clusters")
"""What they hold refers to entities, and so means nothing in another format."""
ABSENT: Any = object()
_TOKEN_KEYS = (*LIST_KEYS, "token", "sentence", "text", "sentences")
TEXT_KEYS = (
    "text",
    "sentence",
    "content",
    "data",
    "inputs",
    "texts",
    "Text",
    "full_text",
    "source_text",
    "generated_text",
    "input",
)
_SAVED_LIST = re.compile(r"""\s*+\[\s*+['"\]]""")
KeyPath = tuple[str | int, ...]
"""The keys and indices that lead to a value."""


class Body(NamedTuple):
    """A record's words, and what else it holds."""

    text: str | None
    tokens: list[Any] | None
    rest: Object
    text_key: str = "text"
    root: KeyPath = ()
    """Where the keys of ``rest`` are."""

    @property
    def plain(self) -> str:
        """Its text or, without one, its tokens in a row."""
        return " ".join(_strings(self.tokens)) if self.text is None else self.text

    @property
    def size(self) -> int:
        """How many tags it would have."""
        return len(self.plain.split() if self.tokens is None else self.tokens)


class LayerView(NamedTuple):
    """A record's words, and its tags or entities in one layer."""

    body: Body
    """Its ``rest`` is without the layer."""
    slots: dict[KeyPath, list[Any]]
    """The tags or entities at each of the layer's places."""
    other: tuple[str, ...] = ()
    """Words for what else it holds, which can go into no other format."""

    @property
    def items(self) -> list[Any]:
        return [item for items in self.slots.values() for item in items]

    @property
    def key(self) -> str | int | None:
        return next((path[-1] for path in self.slots), None)


Rewrite = Callable[[Any, Record, Target], Any]
"""From a record's JSON value to one with the entities that the record has now."""


class Parsed(NamedTuple):
    record: Record
    rewrite: Rewrite


@dataclass(slots=True)
class FileState:
    """What the records of one file have shown so far."""

    source: Source
    quotes: frozenset[str] = frozenset()
    """The keys under which its entities quote their text."""
    models: dict[str, tuple[KeyPath, Any]] = field(default_factory=dict)
    """The place and the item of the first entity of each type. New ones are spelt like these."""
    scores: tuple[KeyPath, ...] = ()
    """Where its entities have scores that are probabilities."""
    counts_tokens: bool = False
    """Whether the keys of its entities say that their offsets count tokens."""
    cuts: int = 0
    """How many entities start or end inside a word, with no quote to vouch for them."""
    first_cut: tuple[str, int] | None = None
    _lists: dict[str, bool] = field(default_factory=dict)

    def columns(self, rest: Object, size: int) -> Object:
        """The lists with a value for each token. One that ever had another length is not."""
        for key, value in rest.items():
            if isinstance(value, list):
                fits = len(value) == size and not any(isinstance(v, dict | list) for v in value)
                self._lists[key] = fits and self._lists.get(key, True)
        return {k: v for k, v in rest.items() if isinstance(v, list) and self._lists[k]}


def find_body(data: Any, column: str | int | None) -> Body:
    """``column`` is the key of the tokens or the text, if the user gave one."""
    match data:
        case [str(text), dict(annotation)]:
            return find_body(annotation | {"text": text}, None)._replace(root=(1,))
        case dict():
            for key in LIST_KEYS if column is None else [str(column)]:
                is_saved = type(saved := data.get(key)) is str and bool(_SAVED_LIST.match(saved))
                if is_saved and are_strings(tokens := unwrap(saved)):
                    data = {**data, key: tokens}
                elif is_saved and key in LIST_KEYS:
                    cause = f"{quoted(str(saved))} cannot be read as a list of tokens"
                    raise InputError(cause, 'Write it like ["Ada", "left"]')
            token_key = _first(data, _TOKEN_KEYS if column is None else [str(column)], list)
            text_key = _first(data, TEXT_KEYS if column is None else [str(column), "text"], str)
            if token_key or text_key:
                rest = {k: value for k, value in data.items() if k != token_key and k != text_key}
                return Body(data.get(text_key), data.get(token_key), rest, text_key or "text")
    raise unknown_style(data)


def has_body(data: Any, column: Any) -> bool:
    try:
        return bool(find_body(data, column))
    except InputError:
        return False


def unknown_style(data: object) -> InputError:
    if isinstance(data, list) and data and isinstance(data[0], dict):
        data = data[0]
    if isinstance(data, dict) and "word" in data and data.keys() & {"entity", "entity_group"}:
        remedy = 'Save {"text": text, "entities": pipeline(text)} for each text'
        return InputError("these names of a Hugging Face pipeline come without their text", remedy)
    if isinstance(data, dict) and "paragraphs" in data:
        remedy = "Make a .spacy file of it with python -m spacy convert"
        return InputError("this is the training format of spaCy 2", remedy)
    has = f"its keys are {quoted(', '.join(data))}" if isinstance(data, dict) else "it is no object"
    return InputError(
        f"this record has neither tokens nor a text: {has}",
        'Give objects with "tokens" and "ner_tags", or "text" and "spans", or name the key of '
        "the words with --token-column",
    )


def would_mislead(key: str, value: object) -> bool:
    """Whether such a field beside a text would be taken for its tokens or its entities."""
    return isinstance(value, list) and key in (*_TOKEN_KEYS, "spans", "ents", "entities")


def as_offset(value: object) -> int | None:
    """Data frames, forms and Google's APIs turn 4 into 4.0 and "4"."""
    if type(value) is int:
        return value
    found = isinstance(value, str | float) and re.fullmatch(r"([0-9]{1,12})(?:\.0)?", str(value))
    return int(found[1]) if found else None


def value_at(data: Any, path: KeyPath) -> Any:
    for key in path:
        if isinstance(data, dict):
            data = data.get(key, ABSENT)
        else:
            data = data[key] if isinstance(data, list) and isinstance(key, int) else ABSENT
    return data


def with_items(data: Any, path: KeyPath, items: Sequence[Any]) -> Any:
    """A copy with these tags or entities at ``path``, as a string if the old ones were."""
    old = value_at(data, path)
    if old is ABSENT and not items:
        return data
    return with_value(data, path, wrap_like(old, items) if isinstance(old, str) else items)


def drop_keys(rest: Object, paths: Iterable[KeyPath]) -> Object:
    """A copy less the values at these paths, and less any object that held only those."""
    rest = dict(rest)
    for key, *below in paths:
        inner = rest.get(str(key))
        if not below:
            rest.pop(str(key), None)
        elif isinstance(inner, dict):
            rest[str(key)] = drop_keys(inner, [tuple(below)])
            if not rest[str(key)]:
                del rest[str(key)]
    return rest


def with_value(data: Any, path: KeyPath, value: object) -> Any:
    """A copy with another value at ``path``, whose last steps may be new."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, str):
        return {**(data or {}), key: with_value((data or {}).get(key), path[1:], value)}
    items = list(data or ())
    return [*items[:key], with_value([*items, None][key], path[1:], value), *items[key + 1 :]]


def split_fields(rest: Object) -> tuple[Object, tuple[str, ...]]:
    """The fields that can go into another format, and words for what cannot."""
    if rest.keys().isdisjoint(LINK_KEYS):
        return dict(rest), ()
    fields = {key: value for key, value in rest.items() if key not in LINK_KEYS}
    links = (key for key in LINK_KEYS if isinstance(rest.get(key), list) and any(rest[key]))
    return fields, tuple(key.replace("_mentions", "s") for key in links)


def _first(data: Object, keys: Sequence[str], kind: type) -> str | None:
    for key in keys:
        if key in data and isinstance(data[key], kind):
            return key
    return None


def _strings(tokens: Any) -> list[str]:
    if isinstance(tokens, list):
        if {*map(type, tokens)} == {str}:
            return tokens
        return [word for token in tokens for word in _strings(token)]
    return [tokens] if isinstance(tokens, str) else []
