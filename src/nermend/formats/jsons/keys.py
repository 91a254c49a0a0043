"""Finding a record's words and names among its keys."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.format import Target
from nermend.formats.jsons.items import are_names
from nermend.formats.jsons.values import Object
from nermend.formats.records import Record
from nermend.formats.source import Role, Source

DOCUMENT_KEYS = ("document", "doc_id", "document_id", "doc_key")
TAG_KEYS = ("ner_tags", "tags")
LINK_KEYS = ("relations", "relation_mentions", "event_mentions", "events", "clusters")
"""What they hold refers to names, and so means nothing in another format."""

_TOKEN_KEYS = ("tokens", "words", "tokenized_text", "token", "sentence", "text", "sentences")
_TEXT_KEYS = ("text", "sentence", "content", "data", "inputs")
_NAME_KEYS = (
    *("ner_tags", "entity_mentions", "ents", "spans", "entities", "ner", "ner_labels"),
    *("labels", "label", "tags", "annotations", "sc"),
)
_PREDICTED = re.compile(
    r"(?:y_|ner_)?(?:preds?|predicted|predictions?)"
    r"(?:_(?:ner_)?(?:tags|labels|ner|spans|ents|entities))?"
)

Path = tuple[str | int, ...]
"""The keys and indices that lead to a value."""


class Spot(NamedTuple):
    """Where a record has its words and its names."""

    path: Path
    items: list[Any] | None
    """The tags or names at ``path``; None if the record has none there."""
    text: str | None
    tokens: list[Any] | None
    rest: Object
    """Its other keys."""
    text_key: str = "text"
    other: tuple[str, ...] = ()
    """Words for what else it holds, which can go into no other format."""


class Parsed(NamedTuple):
    record: Record
    rewrite: Callable[[Record, Target], Any]
    """The record's JSON value, with the names that it has now."""


@dataclass(slots=True)
class Keys:
    """What one file has shown so far. Every record must have its names under the same key."""

    source: Source
    names: str | None = None
    has_names: bool = False
    rival: str | None = None
    """Another key with names, seen while ``names`` had none."""
    cuts: int = 0
    """How many names start or end inside a word, with no quote to vouch for them."""
    first_cut: tuple[str, int] | None = None
    _lists: dict[str, bool] = field(default_factory=dict)

    def spot(self, data: Object) -> Spot:
        column = self.source.reading.get("token_column")
        token_key = _first(data, _TOKEN_KEYS if column is None else [str(column)], list)
        text_key = _first(data, _TEXT_KEYS if column is None else [str(column), "text"], str)
        if token_key is None and text_key is None:
            raise unknown_style(data)
        groups: Object = data["spans"] if isinstance(data.get("spans"), dict) else {}  # spaCy's
        lists = {k: v for k, v in (groups | data).items() if isinstance(v, list) and k != token_key}
        key = self.choose(lists)
        if key is None and groups and not self.is_chosen:
            key = self.settle([k for k in groups if k in lists])
        items = lists.pop(key) if key else None
        self.has_names = self.has_names or bool(items)
        if not (self.has_names or self.rival or _PREDICTED.fullmatch(key or "")):
            self.rival = next(
                (k for k in lists if are_names(lists[k]) and not _PREDICTED.fullmatch(k)), None
            )
        path = ("spans", key) if key and key not in data else (key or self.names or "spans",)
        used = key, token_key, text_key, "spans" if groups else None
        rest = {k: value for k, value in data.items() if k not in used}
        other = ("other span groups",) * any(groups[k] for k in groups if k != key)
        text, tokens = (None if k is None else data[k] for k in (text_key, token_key))
        return Spot(path, items, text, tokens, rest, text_key or "text", other)

    def choose(self, keys: Collection[str]) -> str | None:
        """A prediction file may have the gold beside the prediction, which then wins."""
        if (column := self.source.reading.get("tag_column")) is not None:
            found = [str(column)] if str(column) in keys else []
        else:
            usual = [key for key in _NAME_KEYS if key in keys][:1]
            predicted = list(filter(_PREDICTED.fullmatch, keys))
            is_prediction = self.source.role is Role.PREDICTION
            found = (predicted or usual) if is_prediction else (usual or predicted)
        return self.settle(found)

    def settle(self, found: Sequence[str]) -> str | None:
        rivals = dict.fromkeys(filter(None, [self.names, *found]))
        if len(rivals) > 1 and self.source.wants_names:
            cause = f"the names could be those under {' or '.join(map(quoted, rivals))}"
            raise InputError(cause, f"Say which, with {self.option}")
        self.names = next(iter(rivals), None)
        return found[0] if found else None

    @property
    def is_chosen(self) -> bool:
        return self.source.reading.get("tag_column") is not None

    @property
    def option(self) -> str:
        return "--pred-column" if self.source.role is Role.PREDICTION else "--tag-column"

    def columns(self, rest: Object, size: int) -> Object:
        """The lists with a value for each token. One that ever had another length is not."""
        for key, value in rest.items():
            if isinstance(value, list):
                fits = len(value) == size and not any(isinstance(v, dict | list) for v in value)
                self._lists[key] = fits and self._lists.get(key, True)
        return {k: v for k, v in rest.items() if isinstance(v, list) and self._lists[k]}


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
    """Whether such a field beside a text would be read as its tokens or its names."""
    return isinstance(value, list) and key in (*_TOKEN_KEYS, *_NAME_KEYS)


def with_value(data: Any, path: Path, value: object) -> Any:
    """A copy with another value at ``path``, whose last steps may be new."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, str):
        return {**(data or {}), key: with_value((data or {}).get(key), path[1:], value)}
    items = list(data or ())
    return [*items[:key], with_value([*items, None][key], path[1:], value), *items[key + 1 :]]


def beyond_names(rest: Object) -> tuple[Object, tuple[str, ...]]:
    """The fields that can go into another format, and words for what cannot."""
    fields = {key: value for key, value in rest.items() if key not in LINK_KEYS}
    links = (key for key in LINK_KEYS if isinstance(rest.get(key), list) and any(rest[key]))
    return fields, tuple(key.replace("_mentions", "s") for key in links)


def _first(data: Object, keys: Sequence[str], kind: type) -> str | None:
    return next((key for key in keys if isinstance(data.get(key), kind)), None)
