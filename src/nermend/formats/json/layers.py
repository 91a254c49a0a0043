"""Finding the layers among the keys of a file's records."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, combinations
from operator import or_
from typing import Any

from nermend.formats.columns.shape import hold_tags
from nermend.formats.json.annotation_tools import SIDES, VERDICTS, has_ids_only
from nermend.formats.json.detection import (
    any_marks,
    are_answers,
    flat_items,
    group_by_type,
    has_trace,
    holds_entities,
    is_answer_name,
    lists_words,
    show_entities,
)
from nermend.formats.json.entities import ScoreSurvey, fold, inner_of
from nermend.formats.json.keys import DOCUMENT_KEYS, LINK_KEYS, Body, KeyPath
from nermend.formats.json_syntax import Object, unwrap
from nermend.formats.layers import (
    ANSWER,
    Claim,
    Evidence,
    Layer,
    claim_of,
    entity_types,
    is_syntax,
    names_a_role,
    number_evidence,
    types_in,
    weigh_syntax,
)
from nermend.formats.tags import parse_tag

_SAMPLE = 200
"""A key is judged by its first values that are not empty, wherever in the file they are."""
_MOST_KEYS = 1000
_DEPTH = 3
_NO_LAYERS = frozenset({*LINK_KEYS, "sents", "sentences", "tokens", "Comments", "options"})
_METADATA = frozenset({"meta", "metadata"})
"""Their tags and keywords may be words of the text, as the entities in an answer are."""
_FOR_CLASSES = frozenset({"label", "labels", "tag", "tags", "name", "names", "annotations"})
"""These often hold a whole text's classes, so an empty list under them shows little."""
_STUDIO = {"annotations": "label-studio", "predictions": "label-studio-predictions"}
_TOOLS = {
    "spans": ("prodigy", {"start", "end", "label"}),
    "entities": ("doccano", {"start_offset", "end_offset", "label"}),
}
"""By the key of its layer: a tool's format, and the keys of its entities."""
_NO_QUOTES = re.compile(r"(?i)lemma|norm|canon|link|title|head|root|wiki|kb|(?:\b|_)id\b|score")


@dataclass(slots=True)
class _Key:
    values: list[tuple[Any, Body]] = field(default_factory=list)
    """The first that are not empty."""
    objects: list[tuple[Any, Body]] = field(default_factory=list)
    """The first of those whose own keys were surveyed."""
    has_strings: bool = False
    is_list: bool = False
    is_object: bool = False
    scores: ScoreSurvey = field(default_factory=ScoreSurvey)


@dataclass(slots=True)
class Survey:
    """What the keys of all of a file's records hold."""

    keys: dict[KeyPath, _Key] = field(default_factory=dict)
    has_tasks: bool = False
    is_minimal: bool = False
    """Whether it is Label Studio's JSON-MIN."""

    @property
    def is_settled(self) -> bool:
        """Whether each key has shown all the values that it is judged by, or none at all."""
        return all(len(key.values) + len(key.objects) in (0, _SAMPLE) for key in self.keys.values())

    def add(self, body: Body) -> None:
        self.is_minimal = self.is_minimal or "annotation_id" in body.rest
        self._add(body.rest, body.root, body)

    def add_task(self, task: Object, body: Body) -> None:
        self.has_tasks = True
        self._add({side: task[side] or [] for side in SIDES if side in task}, (), body)

    def layers(self, labels: Sequence[str] | None, named: Collection[str] = ()) -> list[Layer]:
        """``named`` are the names that options give."""
        whole = {path: key for path, key in self.keys.items() if _is_one_answer(path, key, named)}
        keys = {
            path: replace(key, values=key.values + key.objects) if path in whole else key
            for path, key in self.keys.items()
            if not any(path[:size] in whole for size in range(1, len(path)))
        }
        parents = {path[:-1] for path in keys}
        keys = {path: key for path, key in keys.items() if key.values or path not in parents}
        layers = _with_answers([self._layer(p, key, labels) for p, key in keys.items()], keys)
        if any(layer.evidence >= Evidence.NAME for layer in layers):
            types = entity_types(layers)
            layers = [_with_traces(e, keys[e.places[0]], types) for e in layers]
        layers = weigh_syntax(layers)
        if not any(layer.evidence >= Evidence.NAME for layer in layers):
            # Reading the likeliest shows that it is empty, or what is wrong with it.
            return [
                replace(layer, evidence=Evidence.NAME)
                if key.is_list and (layer.claim is Claim.ENTITIES or path[0] == "spans")
                else layer
                for layer, (path, key) in zip(layers, keys.items(), strict=True)
            ]
        return self._with_controls(layers) if self.is_minimal else layers

    def quote_keys(self, layer: Layer) -> frozenset[str]:
        """The keys under which most of a layer's entities have some words of the text."""
        total, hits = Counter[str](), Counter[str]()
        for item, body in self._items(layer):
            if isinstance(inner := inner_of(item), dict):
                sizes = [mark.end - mark.start for mark in any_marks(item)]
                for key, value in inner.items():
                    if isinstance(value, str) and sizes and not _NO_QUOTES.search(key):
                        total[key] += 1
                        hits[key] += _could_quote(key, value, sizes[0], body, inner)
        return frozenset(key for key in total if 2 * hits[key] >= total[key])

    def models(self, layer: Layer) -> dict[str, tuple[KeyPath, Any]]:
        models: dict[str, tuple[KeyPath, Any]] = {}
        for path in layer.places:
            for item, _ in self._items(replace(layer, places=(path,))):
                for mark in any_marks(item):
                    models.setdefault(mark.label, (path, item))
        return models

    def scores(self, layer: Layer) -> ScoreSurvey:
        return reduce(or_, (self.keys[path].scores for path in layer.places))

    def holds_tags(self, layer: Layer) -> bool:
        return any(isinstance(item, str | int) for item, _ in self._items(layer))

    def answers(self, layer: Layer) -> list[tuple[Any, Body]] | None:
        """The first that are not empty, if a layer holds a language model's answers."""
        path, *others = layer.places
        key = self.keys[path]
        values = key.values + key.objects
        is_one = not others and not (self.has_tasks and layer.name in SIDES)
        is_extracted = path[-1] == "extractions" and "extraction_text" in repr(values[:1])
        is_answer = is_extracted or are_answers(str(path[-1]), values, key.has_strings)
        is_blank = not values and (key.is_object or layer.name == ANSWER)
        return values if is_one and (is_answer or is_blank) else None

    def tool(self, layer: Layer) -> str | None:
        """The format of the annotation tool whose export this is a layer of, if any."""
        if self.has_tasks:
            return _STUDIO.get(layer.name)
        name, keys = _TOOLS.get(layer.name, (None, set()))
        items = [item for item, _ in self._items(layer)]
        has_keys = all(isinstance(each, dict) and keys <= each.keys() for each in items)
        return name if items and has_keys else None

    def _add(self, values: Object, above: KeyPath, body: Body) -> None:
        for name, value in values.items():
            path = *above, name
            if (key := self.keys.get(path)) is None:
                if name in _NO_LAYERS or (len(self.keys) >= _MOST_KEYS and not _is_meant(name)):
                    continue
                key = self.keys[path] = _Key()
            is_nested = isinstance(value, dict) and len(path) < _DEPTH
            if is_nested and (name in _METADATA or not lists_words(value, body)):
                key.is_object = True
                if len(key.objects) < _SAMPLE and any(value.values()):
                    key.objects.append((value, body))
                self._add(value, path, body)
                continue
            key.has_strings |= isinstance(value, str)
            if isinstance(value := unwrap(value), list):
                key.is_list |= len(key.values) < _SAMPLE
                if value and isinstance(value[0], dict | list):
                    key.scores.add(flat_items(value))
            if len(key.values) < _SAMPLE and (value or value == 0):
                key.values.append((value, body))

    def _layer(self, path: KeyPath, key: _Key, labels: Sequence[str] | None) -> Layer:
        steps = [step for step in path if isinstance(step, str)]
        name = ".".join(steps)
        claim, values = claim_of(name), [unwrap(value) for value, _ in key.values]
        if self.has_tasks and name in SIDES:
            is_ids = bool(values) and all(map(has_ids_only, values))
            evidence = Evidence.NONE if is_ids else Evidence.CONTENT if values else Evidence.NAME
        elif values:
            evidence = _evidence(name, claim, key, labels)
        elif (
            key.is_list and claim not in (Claim.NOTHING, Claim.SYNTAX) and name not in _FOR_CLASSES
        ):
            evidence = Evidence.CONTENT
        elif names_a_role(name):
            evidence = Evidence.NAME
        else:
            evidence = Evidence.POSSIBLE if key.is_list else Evidence.NONE
        aliases = name.casefold(), steps[0].casefold(), steps[-1].casefold()
        is_empty = all(isinstance(v, list) and v.count("O") == len(v) for v in values)
        items = [item for value in values for item in flat_items(value)]
        types = _types(items) if evidence is Evidence.CONTENT else frozenset()
        layer = Layer(name, (path,), evidence, claim, aliases, types=types, is_empty=is_empty)
        return replace(layer, sample=repr(values))

    def _with_controls(self, layers: list[Layer]) -> list[Layer]:
        """JSON-MIN has a key for each control, and each control has types of its own."""
        types = {
            layer: layer.types
            for layer in layers
            if layer.evidence is Evidence.CONTENT and layer.claim is not Claim.PREDICTION
            if (items := [item for item, _ in self._items(layer)]) and all(map(_is_region, items))
        }
        if len(types) < 2 or any(a & b for a, b in combinations(types.values(), 2)):
            return layers
        places = tuple(layer.places[0] for layer in types)
        whole = Layer(",".join(e.name for e in types), places, Evidence.CONTENT, Claim.ENTITIES)
        return [*(replace(e, evidence=Evidence.NONE) if e in types else e for e in layers), whole]

    def _items(self, layer: Layer) -> Iterator[tuple[Any, Body]]:
        for path in layer.places:
            for value, body in self.keys[path].values:
                yield from ((item, body) for item in flat_items(unwrap(value)))


def _is_one_answer(path: KeyPath, key: _Key, named: Collection[str]) -> bool:
    """Whether a key's objects are answers, so that their own keys are no layers."""
    name = ".".join(step for step in path if isinstance(step, str))
    if not key.is_object or any(each.startswith(f"{name}.") for each in named):
        return False
    if name == ANSWER or (key.has_strings and is_answer_name(name)):
        return True
    if name in named and is_answer_name(name):
        return not any(
            any_marks(i) for v, _ in key.objects for e in v.values() for i in flat_items(e)
        )
    is_meant = name in named or _is_meant(str(path[-1])) or is_answer_name(str(path[-1]))
    return is_meant and group_by_type([e for e in key.values + key.objects if type(e[0]) is dict])


def _with_answers(layers: list[Layer], keys: dict[KeyPath, _Key]) -> list[Layer]:
    """``answer`` is the prediction, unless it answers questions beside a layer of entities."""
    is_alone = not any(e.evidence >= Evidence.NAME and e.name != ANSWER for e in layers)

    def weighed(layer: Layer) -> Layer:
        key = keys[layer.places[0]]
        is_meant = layer.name == ANSWER or layer.claim is Claim.ENTITIES
        is_blank = layer.name == ANSWER and not key.values and (key.is_list or key.is_object)
        if not (is_blank or (is_meant and are_answers(layer.name, key.values, key.has_strings))):
            return layer
        if layer.name != ANSWER:
            is_missed = is_alone and show_entities(key.values)
            return replace(layer, evidence=Evidence.CONTENT) if is_missed else layer
        if is_alone or layer.evidence is Evidence.CONTENT or show_entities(key.values):
            return replace(layer, evidence=Evidence.CONTENT, claim=Claim.PREDICTION)
        return layer

    return list(map(weighed, layers))


def _is_by_token(cells: list[Any], body: Body) -> bool:
    """Beside a text alone, a list has a value for each word only if it holds tags."""
    if body.tokens is not None:
        return len(cells) == len(body.tokens)
    return len(cells) in (body.size, len(body.plain)) and all(
        isinstance(cell, str) and parse_tag(cell) for cell in cells
    )


def _evidence(name: str, claim: Claim, key: _Key, labels: Sequence[str] | None) -> Evidence:
    values = [(unwrap(value), body) for value, body in key.values]
    if any(holds_entities(value, body) for value, body in values):
        return Evidence.CONTENT
    by_token = [v for v, body in values if isinstance(v, list) and _is_by_token(v, body)]
    cells = list(chain.from_iterable(by_token)) if 2 * len(by_token) > len(values) else []
    if cells and all(type(cell) is int for cell in cells):
        if claim is not Claim.NOTHING:
            return Evidence.CONTENT
        return number_evidence(cells, labels, is_meant=False) if min(cells) <= 0 else Evidence.NONE
    if cells and all(isinstance(cell, str) for cell in cells) and hold_tags(cells):
        is_other = claim is Claim.NOTHING and is_syntax(types_in(cells), cells)
        return Evidence.NONE if is_other else Evidence.CONTENT
    if all(isinstance(value, int | float) or value in VERDICTS for value, _ in values):
        return Evidence.NONE
    if names_a_role(name):
        return Evidence.NAME
    is_meant = claim is Claim.ENTITIES and key.is_list and name not in _FOR_CLASSES
    return Evidence.POSSIBLE if is_meant or is_answer_name(name) else Evidence.NONE


def _types(items: Sequence[Any]) -> frozenset[str]:
    labels = {m.label for item in items if isinstance(item, dict | list) for m in any_marks(item)}
    return types_in([item for item in items if isinstance(item, str)]) | labels


def _with_traces(layer: Layer, key: _Key, types: frozenset[str]) -> Layer:
    """A key that is no layer may yet hold a tagger's output, in some shape, or its failure."""
    if layer.evidence is not Evidence.NONE or layer.name in DOCUMENT_KEYS:
        return layer
    if key.values:
        is_trace = any(has_trace(value, body, types) for value, body in key.values)
    else:
        is_trace = not key.is_object or is_answer_name(layer.name)
    return replace(layer, evidence=Evidence.POSSIBLE) if is_trace else layer


def _is_meant(name: str) -> bool:
    return claim_of(name) is not Claim.NOTHING


def _is_region(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("labels") or item.get("taxonomy"), list)


def _could_quote(key: str, value: str, size: int, body: Body, item: Object) -> bool:
    """Whether it is whole words of the text, and about as long as the entity that has it."""
    if key != "entity" and not any_marks({k: v for k, v in item.items() if k != key}):
        return False  # it is the type, or an offset
    if key == "entity" and "word" in item:
        return False  # a pipeline's tag
    found = re.search(rf"(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])", body.plain)
    if body.text is None:
        return bool(found or (not value.isascii() and fold(value) in fold(body.plain)))
    return bool(found and fold(value)) and abs(len(value) - size) <= max(2, size)
