"""A layer is a column, key or span group that holds entities. This is what its name tells."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import Any

from nermend.core.errors import quoted


class Claim(Enum):
    """What a name says of its layer."""

    GOLD = auto()
    PREDICTION = auto()
    ENTITIES = auto()
    """Only that it holds entities, as ``ner_tags`` does."""
    SYNTAX = auto()
    """That it holds other tags, as ``pos_tags`` does."""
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

    @property
    def shown(self) -> str:
        return f"column {self.name}" if self.is_positional else quoted(self.name)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GOLD = _words("gold golden true truth gt actual expected reference ref annotation annotated")
_GOLD |= _words("human manual 真实 人工")
_CORRECTED = _words("correct corrected fixed reviewed verified checked not non no")
_PREDICTED = _words("pred predict predicted prediction hyp hypothesis hat yhat guess 预测")
_PREDICTED |= _words("model system tagger llm")
_ENTITIES = _words("ne ner entity entities ent span mention tag label name iob bio 标签 实体")
_FILLERS = _words("y named ground standard v")
_SYNTAX = _words("pos upos xpos chunk phrase dep deprel lemma seg srl")
_WORD = re.compile(r"标签|实体|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]{1,2}")


def words_in(name: str) -> list[str]:
    """``bertPreds_2`` has ``bert`` and ``pred``."""
    known = _GOLD | _PREDICTED | _ENTITIES | _SYNTAX
    words = (word.casefold() for word in _WORD.findall(name))
    return [word[:-1] if word[-1] == "s" and word[:-1] in known else word for word in words]


@lru_cache(maxsize=1024)
def claim_of(name: str) -> Claim:
    """``llm_annotations`` and ``corrected_preds`` could be either, so they claim nothing."""
    words = words_in(name)
    own = set(words) - _FILLERS
    if own & _SYNTAX:
        return Claim.SYNTAX
    if own & _PREDICTED:
        return Claim.NOTHING if own & (_GOLD | _CORRECTED) else Claim.PREDICTION
    if own & _GOLD and (own <= _GOLD | _ENTITIES or words[0] == "gold"):
        return Claim.GOLD
    return Claim.ENTITIES if own and own <= _ENTITIES else Claim.NOTHING


def names_a_role(name: str) -> bool:
    """Whether this is a layer whatever it holds: ``bert_preds``, but not ``prediction_agent``."""
    *_, last = "", *words_in(name)
    is_head = last in _ENTITIES or last.startswith(("pred", "gold", "预测"))
    return is_head and claim_of(name) in (Claim.GOLD, Claim.PREDICTION)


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
