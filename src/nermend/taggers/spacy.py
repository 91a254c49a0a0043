"""A spaCy pipeline as a tagger: the components that it needs, and its beam as an N-best list."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from math import log
from typing import Any

import numpy as np
import regex
import spacy
from spacy.attrs import IDS
from spacy.language import Language as Pipeline
from spacy.pipeline import EntityRecognizer
from spacy.pipeline._parser_internals._beam_utils import BeamBatch
from spacy.tokens import Doc

from nermend.core import Candidate, Document, InputError, Span
from nermend.core.arrays import Mask
from nermend.core.display import gap
from nermend.core.documents import Tokens
from nermend.core.errors import first_line
from nermend.core.progress import Advance
from nermend.formats.records import TokenisedText
from nermend.taggers.base import Prediction, Tagger, language_notes

_BATCH = 128
_NARROWEST_BEAM = 16
_BY_CHARACTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")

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

Parse = tuple[float, list[tuple[int, int, str]]]
"""A probability, and entities by their words."""
_UNLEARNT = -1e4
"""The score of a move that the recogniser was never trained on. Only a rule can force one."""


@dataclass(frozen=True)
class SpacyTagger(Tagger):
    """The entities are the pipeline's own. The candidates are its recogniser's beam."""

    nlp: Pipeline

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        found: list[Prediction] = []
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            cuts = [self._cuts(tokens) for tokens in batch]
            if n == 1 and self._breakers:
                docs, lists = self._run_without_breaks(batch, cuts), list[tuple[Candidate, ...]]()
            else:
                docs, lists = self._run(self._needed, list(map(self._doc, batch, cuts)), cuts, n)
            for doc, tokens, points, candidates in zip(
                docs, batch, cuts, lists or [()] * len(docs), strict=True
            ):
                given = doc if self._keeps_words else self._doc(tokens, points)
                found.append(Prediction(_spans_of(doc, given, points), candidates))
            advance(len(found))
        return found

    def notes(self, documents: Sequence[Document]) -> list[str]:
        if (code := self.nlp.lang) in ("xx", "ja"):
            return []
        return language_notes(f"This pipeline is for the language {code}", code == "zh", documents)

    def _run(
        self, names: Sequence[str], docs: list[Doc], cuts: Sequence[Sequence[int]] = (), n: int = 1
    ) -> tuple[list[Doc], list[tuple[Candidate, ...]]]:
        lists: list[tuple[Candidate, ...]] = []
        for part in map(self.nlp.get_pipe, names if docs else ()):
            if n > 1 and not lists and isinstance(part, EntityRecognizer):
                parses = _parse_with_beam(part, docs, max(n, _NARROWEST_BEAM))
                lists = [each[:n] for each in map(_candidates_of, parses, cuts)]
            docs = list(part.pipe(docs) if hasattr(part, "pipe") else map(part, docs))
        return docs, lists

    def _run_without_breaks(
        self, batch: Sequence[Tokens], cuts: Sequence[Sequence[int]]
    ) -> list[Doc]:
        """Sentence breaks are sought only where an entity has several words."""
        first = [name for name in self._needed if name not in self._breakers]
        docs, _ = self._run(first, list(map(self._doc, batch, cuts)))
        inner = [[at for x in doc.ents for at in range(x.start + 1, x.end)] for doc in docs]
        self._run(self._breakers, list(compress(docs, inner)))
        broken = [at for at, doc in enumerate(docs) if any(doc[x].is_sent_start for x in inner[at])]
        again, _ = self._run(self._needed, [self._doc(batch[at], cuts[at]) for at in broken])
        for at, doc in zip(broken, again, strict=True):
            docs[at] = doc
        return docs

    @cached_property
    def _needed(self) -> list[str]:
        return find_needed_components(self.nlp)

    @cached_property
    def _breakers(self) -> list[str]:
        return find_sentence_breakers(self.nlp)

    @cached_property
    def _keeps_words(self) -> bool:
        return all(_factory_of(self.nlp, name) for name in self.nlp.pipe_names)

    def _cuts(self, tokens: Tokens) -> Sequence[int]:
        """Where spaCy's words start and end: it must see Chinese characters joined into words."""
        lengths = {len(token) for token in tokens if _BY_CHARACTER.search(token)}
        if self.nlp.lang not in ("zh", "ja") or lengths != {1}:
            return range(len(tokens) + 1)
        passage = TokenisedText.of_tokens(tokens)
        starts = {0, *(word.idx for word in self.nlp.tokenizer(passage.text))}
        return [*(at for at, (a, _) in enumerate(passage.offsets) if a in starts), len(tokens)]

    def _doc(self, tokens: Tokens, cuts: Sequence[int]) -> Doc:
        words = ["".join(tokens[start:end]) or " " for start, end in pairwise(cuts)]
        spaces = [bool(gap(*pair)) for pair in pairwise((*words, ""))]
        return Doc(self.nlp.vocab, words=words, spaces=spaces)


def load_pipeline(name: str) -> Pipeline:
    try:
        nlp = spacy.load(os.path.expanduser(name))  # noqa: PTH111 (it may be no path)
        nlp(Doc(nlp.vocab, words=["Paris"]))
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"spacy:{name} cannot be loaded ({first_line(error)})",
            "Name a pipeline's folder, or install one, as in python -m spacy download "
            "en_core_web_sm",
        ) from error
    return nlp


def load_spacy(name: str) -> SpacyTagger:
    spacy.prefer_gpu()  # type: ignore[attr-defined]
    nlp = load_pipeline(name)
    tried = nlp(Doc(nlp.vocab, words=["Paris"]))
    finders = {"doc.ents", "token.ent_iob"}
    if not tried.has_annotation("ENT_IOB") and not any(
        finders.intersection(nlp.get_pipe_meta(part).assigns) for part in nlp.pipe_names
    ):
        raise InputError(
            f"spacy:{name} has no component that finds names",
            "Name a pipeline with ner or entity_ruler",
        )
    return SpacyTagger(nlp)


def _spans_of(doc: Doc, given: Doc, cuts: Sequence[int]) -> tuple[Span, ...]:
    """A component may merge or split words, so entities are found again by their characters."""
    spans: list[Span] = []
    for entity in doc.ents:
        characters = entity.start_char, entity.end_char
        words = entity if doc is given else given.char_span(*characters, alignment_mode="expand")
        if words and not (spans and spans[-1].end > cuts[words.start]):
            spans.append(Span(cuts[words.start], cuts[words.end], entity.label_))
    return tuple(spans)


def _candidates_of(parses: Iterable[Parse], cuts: Sequence[int]) -> tuple[Candidate, ...]:
    chances: dict[tuple[Span, ...], float] = defaultdict(float)
    for chance, found in parses:
        chances[tuple(sorted(Span(cuts[a], cuts[b], label) for a, b, label in found))] += chance
    listed = (Candidate(spans, min(0.0, log(p))) for spans, p in chances.items())
    return tuple(sorted(listed, key=lambda candidate: -candidate.score))


def find_needed_components(nlp: Pipeline, *, with_breaks: bool = True) -> list[str]:
    """The names of those that can change the entities, in order. ``with_breaks`` counts those that
    only find sentence breaks for ``ner``, which never lets an entity cross one."""
    wanted, names = {_ENTITIES}, list[str]()
    for name in reversed(nlp.pipe_names):
        kind = _factory_of(nlp, name)
        if kind is None or _ANYTHING in wanted or not wanted.isdisjoint(_writes(nlp, name, kind)):
            names.insert(0, name)
            wanted.update(_reads(nlp, name, kind) if kind else [_ANYTHING])
            if with_breaks and kind in ("ner", "beam_ner"):
                wanted.add(_BREAKS)
    return names


def find_sentence_breakers(nlp: Pipeline) -> list[str]:
    """The needed components that can run after the rest, only to check what those found.

    Breaks only forbid moves, so a lone greedy ``ner`` that crossed none would do the same again.
    """
    every, rest = find_needed_components(nlp), find_needed_components(nlp, with_breaks=False)
    kinds = {name: _factory_of(nlp, name) for name in every}
    if [kinds[name] for name in rest if kinds[name] != "tok2vec"] != ["ner"]:
        return []
    if [*kinds.values()].count("tok2vec") > 1:  # each replaces the other's vectors
        return []
    later = [name for name in every if name not in rest]
    reads = {each for name in later for each in _reads(nlp, name, kinds[name] or "")}
    return later if reads.isdisjoint((_ENTITIES, _ANYTHING)) else []


def _factory_of(nlp: Pipeline, name: str) -> str | None:
    """Its factory, if that is a known one and all its code is spaCy's."""
    kind, settings = nlp.get_pipe_meta(name).factory, _walk_items(nlp.get_pipe_config(name))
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
        yield from (_attribute(key) for key, _ in _walk_items(part.patterns))
        yield _attribute(getattr(part, "phrase_matcher_attr", None) or "ORTH")
    elif kind != "sentencizer":
        for layer in part.model.walk():
            yield from map(_attribute, layer.attrs.get("columns", ()))
            if hasattr(layer, "upstream_name"):
                yield _VECTORS


def _attribute(key: str | int) -> str:
    name = _BY_NUMBER.get(str(key), str(key)).upper().removeprefix("IS_")
    return _ENTITIES if name.startswith("ENT_") else name


def _walk_items(value: Any) -> Iterator[tuple[str, Any]]:
    """The keys and values at every depth."""
    if isinstance(value, dict):
        yield from ((str(key), each) for key, each in value.items())
        value = list(value.values())
    for each in value if isinstance(value, list | tuple) else ():
        yield from _walk_items(each)


def _parse_with_beam(ner: EntityRecognizer, docs: Sequence[Doc], width: int) -> list[list[Parse]]:
    """As ``beam_parse``, but each step's scores become log-probabilities over its moves.

    Pipelines are trained to choose one move at a time, so their raw scores mean nothing when
    added up: the best path by raw score is usually not the pipeline's own, and far worse.
    """
    for label in sorted({entity.label_ for doc in docs for entity in doc.ents} - {*ner.labels}):
        ner.add_label(label)  # an earlier component's, without which no move would be valid
    moves = ner.moves
    names = [moves.get_class_name(index) for index in range(moves.n_moves)]
    inside = {f"L-{label}": np.isin(names, (f"I-{label}", f"L-{label}")) for label in ner.labels}
    outside = np.isin(names, ["O", *(f"{p}-{label}" for p in "BU" for label in ner.labels)])
    presets = {id(doc): doc.to_array("ENT_IOB").tolist() for doc in docs}

    def choices(state: Any) -> Mask:
        at = state.B(0)
        if any(presets[id(state.doc)][at : at + 2]):  # an earlier component narrowed the choice
            return np.array([moves.is_valid(state, name) for name in names], dtype=bool)
        if not state.entity_is_open():
            return outside
        return next((each for last, each in inside.items() if moves.is_valid(state, last)), outside)

    beams = BeamBatch(moves, moves.init_batch(docs), None, width, density=0.0)
    model, unlearnt = ner.model.predict(docs), list(ner.model.attrs["unseen_classes"])
    while states := beams.get_unfinished_states():
        scores = model.predict(states)
        scores[:, unlearnt] = _UNLEARNT
        allowed = np.where([choices(state) for state in states], scores, -np.inf)
        beams.advance((scores - np.logaddexp.reduce(allowed, axis=1)[:, None]).astype(np.float32))
    model.clear_memory()
    return [[parse for parse in moves.get_beam_parses(beam) if parse[0]] for beam in beams]
