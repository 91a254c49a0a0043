"""A transformer that nermend fine-tuned. Its folder is also a Hugging Face model's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from nermend.core import Document, InputError, Progress, silent
from nermend.core.text import Tokens
from nermend.learning.store import Files
from nermend.taggers.base import HIDDEN, Advance, Answer, Gauges, ListSize, Tagger
from nermend.taggers.huggingface.models import Model, open_model
from nermend.taggers.huggingface.passages import PassageTagger, passages_of
from nermend.taggers.huggingface.tagger import ModelTagger
from nermend.taggers.huggingface.wordwise import WordwiseTagger, alone, masked
from nermend.taggers.system import STORE, Kind, Summary, System


class _Stored(msgspec.Struct):
    running_text: bool = False
    passage: int = 0


@dataclass(frozen=True)
class Transformer(System):
    summary: Summary
    model: Model
    running_text: bool = True
    """Whether it was tuned on the pieces of running text, or on those of each word alone."""
    passage: int = 0
    """How many tokens of neighbouring sentences it reads together."""
    hidden = HIDDEN

    def __post_init__(self) -> None:
        object.__setattr__(self, "reads_documents", self.passage > 0)

    @cached_property
    def model_tagger(self) -> ModelTagger:
        tagger = self.model.converted().tagger("This tagger", running_text=self.running_text)
        return replace(tagger, may_be_iob1=False)

    @cached_property
    def reading(self) -> Tagger:
        tagger = self.model_tagger
        return tagger if self.summary.kind is Kind.TRANSFORMER else WordwiseTagger(tagger, alone)

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        if not self.passage:
            return super().tag(documents, nbest=nbest, progress=progress)
        tagger = PassageTagger(self.model_tagger, passages_of(documents, self.passage))
        return tagger.tag(documents, nbest=nbest, progress=progress)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        return self.reading.answers(sentences, n, advance)

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        return self.reading.guesses(sentences, n, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self.reading.gauges(sentences, advance)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return [*super().notes(documents), *self.reading.notes(documents)]

    def files(self) -> Files:
        stored = _Stored(self.running_text, self.passage)
        return STORE.files(self.summary, stored, {}, self.model.files())


def load_transformer(summary: Summary, text: bytes, folder: str, *, exact: bool) -> Transformer:
    stored = msgspec.json.decode(text, type=_Stored | None) or _Stored()
    model = open_model(folder, folder, exact=exact)
    return Transformer(summary, model, stored.running_text, stored.passage)


def masked_reading(tagger: Tagger, name: str) -> Tagger:
    """The same model, with each word hidden as it is tagged."""
    model = tagger.reading if isinstance(tagger, Transformer) else tagger
    if not isinstance(model, ModelTagger):
        cause = f"{name} has no masked reading"
        raise InputError(cause, "Name an hf: model, or a folder from nermend train transformer")
    return WordwiseTagger(model, masked)
