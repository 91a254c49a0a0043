"""Which components of a spaCy pipeline can change its entities."""

from collections.abc import Iterator
from typing import Any

from spacy.attrs import IDS
from spacy.language import Language as Pipeline

_ENTITIES, _BREAKS, _VECTORS = "ENT", "SENT_START", "the vectors for listeners"
_WRITES = {
    "tok2vec": {_VECTORS},
    "tagger": {"TAG"},
    "morphologizer": {"POS", "MORPH"},
    "lemmatizer": {"LEMMA"},
    "trainable_lemmatizer": {"LEMMA"},
    "attribute_ruler": set[str](),
    **{kind: {"DEP", "HEAD", _BREAKS} for kind in ("parser", "beam_parser")},
    **{kind: {_BREAKS} for kind in ("senter", "sentencizer")},
    **{kind: {_ENTITIES} for kind in ("ner", "beam_ner", "entity_ruler", "span_ruler")},
    **{kind: set[str]() for kind in ("textcat", "textcat_multilabel", "spancat", "span_finder")},
}
"""By factory. Any other component may read and write anything."""
_BY_NUMBER = {str(int(number)): name for name, number in IDS.items()}
_ANYTHING = "_"
"""As in a pattern, where it runs an extension's code."""


def needed(nlp: Pipeline, *, with_breaks: bool = True) -> list[str]:
    """Their names, in order. ``with_breaks`` counts those that only find sentence breaks for
    ``ner``, which never lets an entity cross one."""
    wanted, names = {_ENTITIES}, list[str]()
    for name in reversed(nlp.pipe_names):
        kind = _kind(nlp, name)
        if kind is None or _ANYTHING in wanted or not wanted.isdisjoint(_writes(nlp, name, kind)):
            names.insert(0, name)
            wanted.update(_reads(nlp, name, kind) if kind else [_ANYTHING])
            if with_breaks and kind in ("ner", "beam_ner"):
                wanted.add(_BREAKS)
    return names


def breakers(nlp: Pipeline) -> list[str]:
    """The needed components that can run after the rest, only to check what those found.

    Breaks only forbid moves, so a lone greedy ``ner`` that crossed none would do the same again.
    """
    every, rest = needed(nlp), needed(nlp, with_breaks=False)
    kinds = {name: _kind(nlp, name) for name in every}
    if [kinds[name] for name in rest if kinds[name] != "tok2vec"] != ["ner"]:
        return []
    if [*kinds.values()].count("tok2vec") > 1:  # each replaces the other's vectors
        return []
    later = [name for name in every if name not in rest]
    reads = {each for name in later for each in _reads(nlp, name, kinds[name] or "")}
    return later if reads.isdisjoint((_ENTITIES, _ANYTHING)) else []


def keeps_words(nlp: Pipeline) -> bool:
    return all(_kind(nlp, name) for name in nlp.pipe_names)


def _kind(nlp: Pipeline, name: str) -> str | None:
    """Its factory, if that is a known one and all its code is spaCy's."""
    kind, settings = nlp.get_pipe_meta(name).factory, _items(nlp.get_pipe_config(name))
    makers = [value for key, value in settings if key.startswith("@") and key != "@scorers"]
    is_own = all(x.startswith("spacy.") for x in (type(nlp.get_pipe(name)).__module__, *makers))
    return kind if is_own and kind in _WRITES else None


def _writes(nlp: Pipeline, name: str, kind: str) -> set[str]:
    part: Any = nlp.get_pipe(name)
    if kind == "attribute_ruler":
        return {_attribute(key) for rule in part.patterns for key in rule["attrs"]}
    return set() if kind == "span_ruler" and not part.annotate_ents else _WRITES[kind]


def _reads(nlp: Pipeline, name: str, kind: str) -> Iterator[str]:
    part: Any = nlp.get_pipe(name)
    yield from _WRITES[kind]  # it may keep what an earlier component wrote
    if kind == "lemmatizer":  # each language has code of its own
        yield _ANYTHING
    elif kind.endswith("ruler"):
        yield from (_attribute(key) for key, _ in _items(part.patterns))
        yield _attribute(getattr(part, "phrase_matcher_attr", None) or "ORTH")
    elif kind != "sentencizer":
        for layer in part.model.walk():
            yield from map(_attribute, layer.attrs.get("columns", ()))
            if hasattr(layer, "upstream_name"):
                yield _VECTORS


def _attribute(key: str | int) -> str:
    name = _BY_NUMBER.get(str(key), str(key)).upper().removeprefix("IS_")
    return _ENTITIES if name.startswith("ENT_") else name


def _items(value: Any) -> Iterator[tuple[str, Any]]:
    """The keys and values at every depth."""
    if isinstance(value, dict):
        yield from ((str(key), each) for key, each in value.items())
        value = list(value.values())
    for each in value if isinstance(value, list | tuple) else ():
        yield from _items(each)
