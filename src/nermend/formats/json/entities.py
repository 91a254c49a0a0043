"""The entities in a JSON list, however their tool spells offsets, types, quotes and scores."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.documents import as_probability
from nermend.core.errors import quoted
from nermend.formats.json.keys import FileState, KeyPath, LayerView, as_offset, value_at, with_items
from nermend.formats.json_syntax import Object, are_strings, to_json
from nermend.formats.offsets import Mark
from nermend.formats.records import CharSpan, Record, match_revisions, still_needed
from nermend.formats.source import Source

_SPELLINGS = {
    "start": """start start_offset begin start_char startOffset start_token start_pos start_position
        BeginOffset beginOffset begin_offset char_start_index char_start start_index startIndex
        characterOffsetBegin word_start_index""",
    "end": """end end_offset end_char endOffset end_token end_pos end_position EndOffset
        char_end_index char_end end_index endIndex characterOffsetEnd word_end_index""",
    "label": """label entity_group entity_type labels taxonomy type tag category class Type
        entityType label_ ner entity""",
    "token_start": "token_start",
    "token_end": "token_end",
}
"""The keys for each thing that an item says, in order of preference."""
QUOTES = frozenset(
    {"text", "word", "entity", "entity_text", "mention", "quote", "surface", "Text", "entity_value"}
)
"""Keys that quote the text, unless they give the type. A file's entities may show more."""
_REBUILT = frozenset({"word", "value", "name"})
"""Tools respell these, so they are quotes only where they spell some part of the text."""
_TRIPLE = ("start", "end", "label")
_NO_NAMES = "spans that are no names"
_LINK = re.compile(r"(?i)(?!.*(label|type|class|categ|recogni)).*(ids?|ur[il])")
_LEVELS = "/"
"""What joins the levels of a type in one of Label Studio's taxonomies."""
Describe = Callable[[CharSpan], Object]
"""An entity's values, under ``text`` and the keys of ``_SPELLINGS``."""

_SCORE_KEYS = ("score", "confidence", "confidencescore", "conf", "probability", "proba", "prob")
"""In order of preference, without case or underscores."""
_LAST: KeyPath = (-1,)
"""Of an entity that is a list, after its start, end and type."""
_DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:e-[0-9]+)?")


class Kept(NamedTuple):
    was: int | None
    """Its former place among the items; None if it is new."""
    path: KeyPath
    item: Any


class Items:
    """One record's entities. ``covered`` gives the part of ``text`` between two offsets."""

    def __init__(
        self, view: LayerView, state: FileState, text: str, covered: Callable[[int, int], str]
    ) -> None:
        self._view, self._state, self._text, self._covered = view, state, text, covered
        self._items = items = view.items
        found = zip(items, marks_by_item(items, state.quotes), strict=True)
        self._marks = [[self._quoted(mark, item) for mark in marks] for item, marks in found]
        self.marks = [mark for marks in self._marks for mark in marks]

    @cached_property
    def owners(self) -> list[int]:
        """The item of each mark."""
        return [at for at, marks in enumerate(self._marks) for _ in marks]

    @property
    def scores(self) -> list[float | None]:
        """One for each mark."""
        if not (paths := self._state.scores):
            return [None] * len(self.marks)
        return [score_of(self._items[at], paths) for at in self.owners]

    def further_keys(self) -> tuple[str, ...]:
        """Words for what the items hold besides entities, their ids and their scores."""
        keys, others = set[str](), set[str]()
        for item, marks in zip(self._items, self._marks, strict=True):
            if not marks:
                kind = _is_wrapped(item) and item.get("type")
                others.add(f"results of type {kind}" if kind else _NO_NAMES)
            elif isinstance(inner := inner_of(item), dict):
                known = {
                    "id",
                    *QUOTES,
                    *(score_path(item, self._state.scores) or ())[-1:],
                    *self._state.quotes,
                    *keys_by_role(inner, self._state.quotes).values(),
                }
                keys.update(key for key in inner.keys() - known if inner[key] != "")
        return (*sorted(others), *(f"the {key} of each name" for key in sorted(keys)))

    def revised(
        self,
        record: Record,
        old: Sequence[CharSpan],
        new: Mapping[CharSpan, float | None],
        describe: Describe,
        needed: Collection[int],
        *,
        are_triples: bool = False,
    ) -> list[Kept]:
        """``old`` has the entity of each mark, and ``new`` each entity with its score.

        The items in ``needed`` must stay.
        """
        heirs, added = match_revisions(old, new)
        fates, kept = zip(old, heirs, strict=True), list[Kept]()
        is_sorted = all(self._marks) and all(a.start <= b.start for a, b in pairwise(old))
        starts: list[int] = []
        paths = (path for path, items in self._view.slots.items() for _ in items)
        for index, (path, item) in enumerate(zip(paths, self._items, strict=True)):
            own = list(islice(fates, len(self._marks[index])))
            left = [heir for _, heir in own if heir]
            starts += [each.start for each in left[:1]]
            if all(name == heir for name, heir in own):
                kept.append(Kept(index, path, item))
            elif left:
                is_moved = left[0][:2] != own[0][0][:2]
                values = describe(left[0]) if is_moved else {"label": left[0].label}
                changed = self._with_name(item, values)
                if not any(is_renamed(name, left[0], self._state) for name, _ in own):
                    changed = self._rescored(changed, new[left[0]], is_moved)
                if left[0].label != own[0][0].label and left[0].label in self._state.models:
                    path, model = self._model(left[0].label, are_triples)
                    if _is_wrapped(changed) and "from_name" in model:  # each control has its types
                        changed = changed | {"from_name": model["from_name"]}
                kept.append(Kept(index, path, changed))
                added += left[1:]
            elif index in needed:
                raise still_needed(record, own[0][0])
        ids = [item.get("id") for item in self._items if isinstance(item, dict)]
        last = max((each for each in ids if type(each) is int), default=0)
        for number, name in enumerate(added, start=last + 1):
            path, model = self._model(name.label, are_triples)
            item = self._with_name(self._bare(model), describe(name))
            if "id" in item:
                item["id"] = number if type(item["id"]) is int else id_of(name)
            kept.append(Kept(None, path, with_score(item, new[name], self._state.scores)))
            starts.append(name.start)
        if not is_sorted:
            return kept
        return [kept[at] for at in sorted(range(len(kept)), key=starts.__getitem__)]

    def written(
        self, data: Any, kept: Sequence[Kept], arranged: Callable[[list[Any]], list[Any]] = list
    ) -> Any:
        for path in self._view.slots:
            data = with_items(data, path, arranged([e.item for e in kept if e.path == path]))
        return data

    def _quoted(self, mark: Mark, item: Any) -> Mark:
        """The mark with the quote to hold its offsets to: one that differs, if any does."""
        inner = inner_of(item)
        if "word" in inner and "entity" in inner and "entity" not in self._state.quotes:
            return mark  # a piece of a word, as its tokenizer spells it
        for key in self._quote_keys(inner):
            quote, covered = inner[key], self._covered(mark.start, mark.end)
            if quote == covered:
                mark = mark if key == "word" else mark._replace(quote=quote)
            elif key == "text" or (
                is_misquote(quote, covered)
                and (key not in _REBUILT or ((folded := fold(quote)) and folded in self._folded))
            ):
                return mark._replace(quote=quote)
        return mark

    @cached_property
    def _folded(self) -> str:
        return fold(self._text)

    def _quote_keys(self, inner: Any) -> list[str]:
        if not isinstance(inner, dict):
            return []
        keys = [
            k for k in inner if (k in QUOTES or k in self._state.quotes) and type(inner[k]) is str
        ]
        return [key for key in keys if key != keys_by_role(inner, self._state.quotes).get("label")]

    def _model(self, label: str, are_triples: bool) -> tuple[KeyPath, Any]:
        """Where a new entity goes, and the item that it is spelt like."""
        first, models = next(iter(self._view.slots)), self._state.models
        if found := models.get(label) or next(iter(models.values()), None):
            return found[0] if found[0] in self._view.slots else first, found[1]
        if self._view.key == "result":
            return first, studio_result(0, 0, "", "")
        is_triple = are_triples or self._view.key in ("label", "labels")
        return first, [0, 0, ""] if is_triple else {"start": 0, "end": 0, "label": ""}

    def _with_name(self, item: Any, values: Object) -> Any:
        inner = inner_of(item).copy()
        if "text" in values:
            for key in self._quote_keys(inner):
                inner[key] = values["text"]
        for role, key in keys_by_role(inner, self._state.quotes).items():
            if role in values:
                value = values[role].split(_LEVELS) if key == "taxonomy" else values[role]
                inner[key] = [value] if isinstance(inner[key], list) else value
        return item | {"value": inner} if _is_wrapped(item) else inner

    def _rescored(self, item: Any, score: float | None, is_moved: bool) -> Any:
        """What a tagger put beside its score, such as an explanation, goes with that score. The
        same words keep their links, as to a knowledge base."""
        own = score_path(item, self._state.scores)
        paths = (own,) if own else self._state.scores
        if has_score(item):
            bare, is_linked = self._bare(item), isinstance(item, dict) and not is_moved
            item = (
                {k: bare.get(k, v) for k, v in item.items() if k in bare or _LINK.fullmatch(k)}
                if is_linked
                else bare
            )
        return with_score(item, score, paths)

    def _bare(self, item: Any) -> Any:
        """Without what is true only of its own entity, such as a score."""
        if isinstance(item, list):
            return item[:3]
        if _is_wrapped(item):
            outer = {k: item[k] for k in item if k in ("id", "from_name", "to_name", "type")}
            return outer | {"value": self._bare(item["value"])}
        keys = "id", *keys_by_role(item, self._state.quotes).values(), *self._quote_keys(item)
        return {key: item[key] for key in item if key in keys}


def marks_by_item(items: Sequence[Any], quotes: Collection[str] = ()) -> list[list[Mark]]:
    """In Label Studio, what shares the id of a labelled region only describes that region."""
    wrapped = [item for item in items if _is_wrapped(item)]
    regions = {str(i["id"]) for i in wrapped if "id" in i and _kind(i) == "labels"}

    def describes(item: Any) -> bool:
        return _is_wrapped(item) and _kind(item) != "labels" and str(item.get("id")) in regions

    return [[] if regions and describes(item) else marks_of(item, quotes) for item in items]


def marks_of(item: Any, quotes: Collection[str] = ()) -> list[Mark]:
    """Label Studio's items may have several types, or be no entity at all."""
    if _is_no_name(item):
        return []
    inner = inner_of(item)
    found = {role: inner[key] for role, key in keys_by_role(inner, quotes).items()}
    start, end = as_offset(found.get("start")), as_offset(found.get("end"))
    label = found.get("label")
    labels = list(map(_joined, label if label and isinstance(label, list) else [label]))
    if start is None or end is None or not all(isinstance(each, str) for each in labels):
        raise InputError(
            f"{quoted(to_json(item))} is not a name with a start, an end and a type",
            'Write it like {"start": 0, "end": 4, "label": "PER"} or [0, 4, "PER"]',
        )
    if "word" in inner and any(re.fullmatch("LABEL_[0-9]+", each) for each in labels):
        cause = f"{quoted(labels[0])} is only the number of a tag, so its type is not known"
        raise InputError(cause, "Set the model's config.id2label, and run the pipeline again")
    return [Mark(start, end, each) for each in labels]


def is_renamed(old: CharSpan, new: CharSpan, state: FileState) -> bool:
    """Whether only ``--map`` changed it, so that all that was said of it still holds."""
    types = state.source.reading.get("map") or {}
    return new == (old.start, old.end, types.get(old.label, old.label))


def counts_tokens(item: Any) -> bool:
    return keys_by_role(item, ()).get("start") in ("start_token", "word_start_index")


def inner_of(item: Any) -> Any:
    return item.get("value") if _is_wrapped(item) else item


def id_of(name: CharSpan) -> str:
    return f"{name.label}-{name.start}-{name.end}"


def studio_result(start: int, end: int, text: str, label: str) -> Object:
    """An entity, for the labelling interface that Label Studio offers for named entities."""
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    names = {"id": id_of(CharSpan(start, end, label)), "from_name": "label", "to_name": "text"}
    return names | {"type": "labels", "value": value}


def fold(text: str) -> str:
    """Its letters and digits, without the case and accents that a tokenizer may take away."""
    return "".join(filter(str.isalnum, normalize("NFKD", text).casefold()))


def is_misquote(quote: str, covered: str) -> bool:
    return fold(quote) != fold(covered)


def referred_to(items: Sequence[Any], links: object) -> set[int]:
    """The items whose ids are named in ``links``."""
    named = set(_references(links))
    return {
        index
        for index, item in enumerate(items)
        if isinstance(item, dict) and isinstance(item.get("id"), str | int) and item["id"] in named
    }


def _references(value: object, key: str = "") -> Iterator[object]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _references(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _references(inner, key)
    elif key.endswith("_id") or key == "clusters":
        yield value


def _joined(label: Any) -> Any:
    return _LEVELS.join(label) if label and are_strings(label) else label


def _kind(result: Object) -> str:
    return str(result.get("type")).lower()


def _is_no_name(item: Any) -> bool:
    if _is_wrapped(item):
        kind = _kind(item)
        if kind.endswith("labels") and kind != "labels":
            cause = f"Label Studio's {quoted(kind)} do not count the characters of a plain text"
            raise InputError(cause, "Label the text with <Text> and <Labels>")
        return kind != "labels" and not (
            isinstance(item.get("value"), dict) and "start" in item["value"]
        )
    if isinstance(item, list):
        return item[2:] == ["O"]
    return isinstance(item, dict) and (
        item.get("answer") in ("reject", "ignore")  # Prodigy
        or item.get("entity_group") == "O"
        or ("entity_group" in item and item.get("word") in ("", " "))  # SentencePiece's lone space
    )


def _is_wrapped(item: Any) -> bool:
    return isinstance(item, dict) and (
        "from_name" in item
        or "from_id" in item
        or (isinstance(item.get("value"), dict) and "type" in item and "start" not in item)
    )


def keys_by_role(inner: Any, quotes: Collection[str]) -> dict[str, Any]:
    """The key or index of each thing that an item says."""
    if isinstance(inner, list):
        return dict(zip(_TRIPLE, range(len(inner)), strict=False))
    return _roles(tuple(inner) if isinstance(inner, dict) else (), frozenset(quotes))


@lru_cache(maxsize=256)
def _roles(present: tuple[str, ...], quotes: frozenset[str]) -> dict[str, str]:
    usable = set(present) - quotes
    return {r: key for r, keys in _SPELLINGS.items() for key in keys.split()[::-1] if key in usable}


@dataclass(slots=True)
class ScoreSurvey:
    """What all the entities of a layer have as scores.

    One value that is no probability rules its key out: on another scale, 0.7 is not one either.
    """

    _good: set[KeyPath] = field(default_factory=set)
    _odd: dict[KeyPath, object] = field(default_factory=dict)

    def add(self, items: Iterable[Any]) -> None:
        for item in items:
            for path in score_paths(item):
                value = value_at(item, path)
                if _probability(value) is not None:
                    if path != _LAST or type(value) is float:  # else it may be an id
                        self._good.add(path)
                elif value not in (None, "") and value == value:  # NaN is pandas' null
                    self._odd.setdefault(path, value)

    def __or__(self, other: "ScoreSurvey") -> "ScoreSurvey":
        return ScoreSurvey(self._good | other._good, other._odd | self._odd)

    def paths(self) -> tuple[KeyPath, ...]:
        """Those that hold probabilities, the preferred one first."""
        return tuple(sorted(self._good - self._odd.keys(), key=lambda p: (_rank(p[-1]), repr(p))))

    def notes(self, source: Source) -> Iterator[str]:
        odd = [(p, value) for p, value in self._odd.items() if p != _LAST or type(value) is float]
        for path, value in () if self.paths() else odd[:1]:
            key = "last value" if path == _LAST else quoted(str(path[-1]))
            yield (
                f"{source.path}: an entity's {key} is {quoted(to_json(value))}, which is no "
                "probability, so no scores are read. To have them used, give numbers from 0 to 1."
            )


def score_paths(item: Any) -> Sequence[KeyPath]:
    """Where an entity has what may be scores. Label Studio's may be inside its ``value``."""
    if not isinstance(item, dict):
        return (_LAST,) if isinstance(item, list) and len(item) > 3 else ()
    own, inner = _named(tuple(item)), item.get("value")
    if isinstance(inner, dict):
        return (*own, *(("value", *path) for path in _named(tuple(inner))))
    return own


def has_score(item: Any) -> bool:
    """On whatever scale."""
    if isinstance(item, list):
        return any(type(value) is float for value in item[3:])
    return bool(score_paths(item))


def score_path(item: Any, paths: Sequence[KeyPath]) -> KeyPath | None:
    """The first of a file's paths that this entity has."""
    own = score_paths(item) if paths else ()
    return next((path for path in paths if path in own), None)


def score_of(item: Any, paths: Sequence[KeyPath]) -> float | None:
    path = score_path(item, paths)
    return _probability(value_at(item, path)) if path else None


def with_score(item: Any, score: float | None, paths: Sequence[KeyPath] = (("score",),)) -> Any:
    """An entity that has no score, with this one at the first of the paths that suits it."""
    for path in () if score is None else paths:
        if isinstance(item, list):
            if path == _LAST:
                return [*item, score]
        elif len(path) == 1 and path != _LAST:
            return item | {path[0]: score}
        elif len(path) == 2 and isinstance(item.get("value"), dict):
            return item | {"value": item["value"] | {path[1]: score}}
    return item


def _probability(value: object) -> float | None:
    """A pipeline's scores are float32, which ``json.dump(default=str)`` saves as strings."""
    is_decimal = isinstance(value, str) and _DECIMAL.fullmatch(value)
    return as_probability(float(str(value)) if is_decimal else value)


@lru_cache(maxsize=256)
def _named(keys: tuple[str, ...]) -> tuple[KeyPath, ...]:
    return tuple((key,) for key in keys if _rank(key) < len(_SCORE_KEYS))


def _rank(key: object) -> int:
    name = str(key).lower().replace("_", "")
    return _SCORE_KEYS.index(name) if name in _SCORE_KEYS else len(_SCORE_KEYS)
