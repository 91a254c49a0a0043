"""A layer is a column, key or span group that holds entities: what shows one, and its claim."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import Any

from nermend.core.errors import quoted
from nermend.formats.tags import UNTYPED, parse_tag

_JOINED = re.compile(r"(y|gold|true|pred)(true|gold|pred|tag|label|ner|span)s?")
_WORD = re.compile(r"标签|实体|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]{1,2}")

ANSWER = "answer"
LIST_KEYS = ("tokens", "words", "tokenized_text")
"""These hold tokens even where the list was saved as a string."""


class Claim(Enum):
    """What a name says of its layer."""

    GOLD = auto()
    PREDICTION = auto()
    ENTITIES = auto()
    """Only that it holds entities, as ``ner_tags`` does."""
    SYNTAX = auto()
    """That it holds other tags, as ``pos_tags`` does. ``weigh_syntax`` checks this."""
    NOTHING = auto()


class Evidence(IntEnum):
    """How much shows that a column or key is a layer."""

    NONE = auto()
    """It is read only if an option names it."""
    POSSIBLE = auto()
    """It may be the output of a tagger that found nothing, or gave no tags or offsets."""
    NAME = auto()
    CONTENT = auto()


@dataclass(frozen=True, slots=True)
class Layer:
    name: str
    places: tuple[Any, ...]
    """Where its reader finds it. Nested entities and Label Studio's controls take several."""
    evidence: Evidence
    claim: Claim = Claim.NOTHING
    aliases: tuple[str, ...] = ()
    """What else an option may call it, in lower case, the nearest first."""
    is_positional: bool = False
    """Whether it has no heading, so that only its place tells its role."""
    types: frozenset[str] = frozenset()
    is_empty: bool = False
    sample: Hashable = None
    """Equal for layers that start alike."""

    def answers_to(self, names: Iterable[str]) -> bool:
        own = self.name.casefold(), *self.aliases[:2]
        return any(name.strip().casefold() in own for name in names)

    @property
    def shown(self) -> str:
        return f"column {self.name}" if self.is_positional else quoted(self.name)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GOLD = _words("gold golden true truth gt expected reference ref annotation annotated")
_GOLD |= _words("human manual 真实 人工")
_CORRECTED = _words("correct corrected fixed reviewed verified checked not non no")
_NOT_GOLD = _words("not non no pseudo is has vs match matches")
_PREDICTED = _words("pred predict predicted prediction hyp hypothesis hat yhat guess 预测")
_PREDICTED |= _words("model system tagger llm")
_ENTITIES = _words("ne ner entity entities ent span mention tag label name iob bio 标签 实体")
_FILLERS = _words("y named ground standard v")
_SYNTAX = _words("pos upos xpos chunk phrase dep deprel lemma seg srl")
_ONLY_SYNTAX = _SYNTAX | _words("tag label id ids")
_PHRASES = _words("NP NC")
"""Noun phrases, in the chunk columns of the English and German CoNLL corpora."""
_KNOWN = _GOLD | _PREDICTED | _ENTITIES | _SYNTAX


def words_in(name: str) -> list[str]:
    """``bertPreds_2`` has ``bert`` and ``pred``, and ``GOLDTAG`` has ``gold`` and ``tag``."""
    words: list[str] = []
    for word in map(str.casefold, _WORD.findall(name)):
        joined, is_plural = _JOINED.fullmatch(word), word[-1] == "s" and word[:-1] in _KNOWN
        words += joined.groups() if joined else [word[:-1] if is_plural else word]
    return words


@lru_cache(maxsize=1024)
def claim_of(name: str) -> Claim:
    own = set(words_in(name))
    return Claim.SYNTAX if own & _SYNTAX else _claim(own)


def _claim(words: set[str]) -> Claim:
    """``llm_annotations`` and ``corrected_preds`` could be either, so they claim nothing."""
    own = words - _FILLERS
    if own & _PREDICTED:
        return Claim.NOTHING if own & (_GOLD | _CORRECTED) else Claim.PREDICTION
    is_outright = own & {"gold", "truth"} and not own & _NOT_GOLD
    if is_outright or (own & _GOLD and own <= _GOLD | _ENTITIES):
        return Claim.GOLD
    return Claim.ENTITIES if own and own <= _ENTITIES else Claim.NOTHING


def names_a_role(name: str) -> bool:
    """Whether this is a layer whatever it holds: ``bert_preds``, but not ``prediction_agent``."""
    *before, last = "", *words_in(name)
    is_head = "y" in before or last in _ENTITIES or last.startswith(("pred", "gold", "预测"))
    return is_head and claim_of(name) in (Claim.GOLD, Claim.PREDICTION)


def is_annotation(layer: Layer) -> bool:
    """Annotation tools export any tagging under this name: a second person's, or a model's."""
    return set(words_in(layer.name)) - _ENTITIES == {"annotation"}


def types_in(cells: Sequence[str]) -> frozenset[str]:
    tags = {cell: parse_tag(cell) for cell in set(cells) if not cell.isdecimal()}
    return frozenset(tag.label if tag else cell for cell, tag in tags.items()) - {""}


def is_syntax(types: frozenset[str], cells: Sequence[str]) -> bool:
    """Whether these are phrase chunks or the edges of words."""
    return bool(types & _PHRASES) or (types == {UNTYPED} and "O" not in cells)


def entity_types(layers: Sequence[Layer]) -> frozenset[str]:
    sure = (e for e in layers if e.evidence >= Evidence.NAME and e.claim is not Claim.SYNTAX)
    return frozenset().union(*(layer.types for layer in sure)) - {UNTYPED}


def weigh_syntax(layers: Sequence[Layer]) -> list[Layer]:
    """Content overrules a name: ``pred_chunks`` is a layer if it holds entities, not phrases."""
    known = entity_types(layers)

    def weighed(layer: Layer) -> Layer:
        words = set(words_in(layer.name))
        types = layer.types if layer.evidence is Evidence.CONTENT else frozenset()
        is_plain, is_other = words <= _ONLY_SYNTAX, is_syntax(types, ())
        if types & known or (types and not is_plain and not is_other):
            return replace(layer, claim=_claim(words - _SYNTAX))
        could_be = types or not is_plain or (layer.is_empty and "chunk" in words)
        most = Evidence.POSSIBLE if could_be and not is_other else Evidence.NONE
        return replace(layer, evidence=min(layer.evidence, most))

    return [weighed(layer) if layer.claim is Claim.SYNTAX else layer for layer in layers]


def number_evidence(
    numbers: Sequence[int], labels: Sequence[str] | None, *, is_meant: bool
) -> Evidence:
    """Whether these stand for tags. ``is_meant`` says that their name or place suggests so."""
    commonest = max(Counter(numbers).values(), default=0)
    is_like = 3 * commonest > len(numbers) and max(numbers) < (len(labels) if labels else 100)
    is_like = is_like and (is_meant or commonest == len(numbers) or numbers != sorted(numbers))
    if is_like or (is_meant and labels):
        return Evidence.CONTENT if is_meant or labels else Evidence.POSSIBLE
    return Evidence.NAME if is_meant and numbers and max(numbers) < 100 else Evidence.NONE
