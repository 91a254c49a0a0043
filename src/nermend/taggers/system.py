"""What the taggers that nermend trains have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from nermend.core import Document, InputError, Sentence, sentences_of
from nermend.core.documents import labels_of
from nermend.core.outputs import StrPath
from nermend.languages import Language, language_of
from nermend.learning.storage import Files, Store
from nermend.taggers.base import Tagger, language_notes
from nermend.taggers.vectors import Vectors

MAX_TYPES = 100

STORE = Store("tagger", version=1, replaces=("hmm",))
"""For every kind but the HMM."""


class Kind(StrEnum):
    HMM = "hmm"
    LOOKUP = "lookup"
    LOGREG = "logreg"
    CRF_FIXED = "crf-fixed"
    CRF_TUNED = "crf-tuned"
    CONTEXT_FW = "context-fw"
    CONTEXT_BW = "context-bw"
    CONTEXT_BI = "context-bi"
    BILSTM_CRF = "bilstm-crf"
    GATED = "gated"
    TRANSFORMER = "transformer"
    TRANSFORMER_WORD = "transformer-word"


class Preset(StrEnum):
    BEST = "best"
    PAPER = "paper"


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """The choices in training. Each applies to some kinds only."""

    vectors: StrPath | Vectors | None = None
    encoder: StrPath | None = None
    preset: Preset | str = Preset.BEST
    epochs: int | None = None
    hide: float = 0.0
    swap: float = 0.0
    monocase: bool = False
    restricted: bool = True
    seed: int = 0


@dataclass(frozen=True, slots=True)
class History:
    epochs: int
    kept: int
    """The epoch whose weights were kept, counting from 1."""
    dev: tuple[float, ...]
    """The token F1 of each epoch on the development text, if there was any."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What a stored system says of itself."""

    kind: Kind
    language: Language
    types: tuple[str, ...]
    history: History | None = None


@dataclass(frozen=True, slots=True)
class TrainingData:
    """Labelled text, ready to train on."""

    sentences: list[Sentence]
    dev: Sequence[Sentence]
    language: Language
    types: tuple[str, ...]

    @classmethod
    def of(
        cls,
        documents: Sequence[Document],
        dev: Sequence[Document] | None,
        language: Language | str | None,
    ) -> "TrainingData":
        types = tuple(sorted(labels_of(documents)))
        if not types:
            cause = "the training text has no names"
            raise InputError(cause, "Give a file whose last column has tags")
        if len(types) > MAX_TYPES:
            cause = f"the training text has {len(types)} types, and a tagger takes {MAX_TYPES}"
            raise InputError(cause, "Merge the rare types")
        train, held = ([s for s in sentences_of(d) if s.tokens] for d in (documents, dev or ()))
        return cls(train, held, Language(language) if language else language_of(documents), types)


class System(Tagger):
    """One of our own taggers."""

    summary: Summary

    @property
    def types(self) -> tuple[str, ...]:
        return self.summary.types

    @property
    def language(self) -> Language:
        return self.summary.language

    @abstractmethod
    def files(self) -> Files:
        """The contents of its folder."""

    def details(self) -> dict[str, Any]:
        """What training found, for JSON."""
        if (history := self.summary.history) is None:
            return {}
        return {"epochs": history.epochs, "kept_epoch": history.kept, "dev_by_epoch": history.dev}

    def notes(self, documents: Sequence[Document]) -> list[str]:
        if self.language is Language.OTHER:
            return []
        subject = f"This tagger was trained for --lang {self.language}"
        return language_notes(subject, self.language is Language.CHINESE, documents)
