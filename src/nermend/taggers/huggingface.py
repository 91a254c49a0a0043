"""Transformers as taggers: ``hf:`` models, those that nermend fine-tuned, and ``masked:`` ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np

from nermend.core import Document, InputError, Progress, Sentence, silent
from nermend.core.documents import HIDDEN, Tokens, batch_up
from nermend.core.progress import Advance
from nermend.encoders.models import LoadedModel, ModelTagger, open_model
from nermend.encoders.subwords import Window
from nermend.formats.tags import OUTSIDE, Tag
from nermend.learning.arrays import Floats, number_values
from nermend.learning.storage import Files
from nermend.taggers.base import Gauges, ListSize, Prediction, Tagger
from nermend.taggers.perturbations import replace_tokens
from nermend.taggers.system import STORE, Kind, Summary, System
from nermend.taggers.tagset import TagSet

__all__ = ["load_model"]

SentenceRun = Sequence[Sentence]

_WordInput = tuple[Tokens, int]
"""A sentence for the model, and the place whose scores are wanted."""
_CHUNK = 20_000


def passages_of(documents: Iterable[Document], size: int) -> list[SentenceRun]:
    """Each has at most ``size`` tokens, or one sentence. Empty sentences are left out."""
    filled = ([each for each in document.sentences if each.tokens] for document in documents)
    return [run for each in filled for run in batch_up(each, lambda s: len(s.tokens), size)]


def tokens_of(passage: SentenceRun) -> Tokens:
    return tuple(token for sentence in passage for token in sentence.tokens)


def split_by_sentence(passages: Sequence[SentenceRun], scores: Sequence[Floats]) -> list[Floats]:
    ends = (np.cumsum([len(sentence.tokens) for sentence in each])[:-1] for each in passages)
    return [part for whole, at in zip(scores, ends, strict=True) for part in np.split(whole, at)]


@dataclass(frozen=True)
class PassageTagger(Tagger):
    """Tags only the text that ``passages`` were cut from."""

    model: ModelTagger
    passages: Sequence[SentenceRun]
    reads_alone = False

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        windows = self.model.splitter.windows(list(map(tokens_of, self.passages)))
        scores, tags = self.model.scores(
            windows, lambda done: advance(done * len(sentences) // len(windows))
        )
        return list(
            map(Prediction.best_of, tags.candidates(split_by_sentence(self.passages, scores), n))
        )


def _isolate_word(tokens: Tokens, at: int) -> _WordInput:
    return (tokens[at],), 0


def _mask_word(tokens: Tokens, at: int) -> _WordInput:
    return replace_tokens(tokens, at, at + 1, (HIDDEN,))


@dataclass(frozen=True)
class WordwiseTagger(Tagger):
    """The tags are IO, so that no word's type depends on its neighbour's."""

    model: ModelTagger
    view: Callable[[Tokens, int], _WordInput]
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        rows, inputs = number_values(
            self.view(tokens, at) for tokens in sentences for at in range(len(tokens))
        )
        scores: list[Floats] = []

        def report(done: int) -> None:
            advance(len(sentences) * (len(scores) + done) // len(inputs))

        for start in range(0, len(inputs), _CHUNK):
            scores += self._by_type.scores(self._windows(inputs[start : start + _CHUNK]), report)[0]
        by_word = iter(rows.tolist())
        by_sentence = [np.concatenate([scores[next(by_word)] for _ in each]) for each in sentences]
        return list(map(Prediction.best_of, TagSet(self._by_type.tags).candidates(by_sentence, n)))

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return self.model.notes(documents)

    def _windows(self, inputs: Sequence[_WordInput]) -> list[list[Window]]:
        cut = self.model.splitter.windows([tokens for tokens, _ in inputs])
        return [
            [_window_for_word(windows, at)] for windows, (_, at) in zip(cut, inputs, strict=True)
        ]

    @cached_property
    def _by_type(self) -> ModelTagger:
        model, outputs = self.model, dict[Tag, list[int]]()
        for tag, columns in zip(model.tags, model.exact.columns, strict=True):
            outputs.setdefault(Tag("I", tag.label) if tag.label else OUTSIDE, []).extend(columns)
        merged = list(outputs.values())
        exact = replace(model.exact, columns=merged)
        quick = model.quick and replace(model.quick, columns=merged)
        return replace(model, tags=list(outputs), exact=exact, quick=quick)


def _window_for_word(windows: Sequence[Window], at: int) -> Window:
    """The window that labels a sentence's word, with that word alone to label."""
    window, own = [(window, own) for window in windows for own in range(len(window.firsts))][at]
    return Window(window.pieces, [window.firsts[own]], [window.ends[own]])


class _Stored(msgspec.Struct):
    running_text: bool = False
    passage: int = 0


@dataclass(frozen=True)
class Transformer(System):
    summary: Summary
    model: LoadedModel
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
        return (
            tagger
            if self.summary.kind is Kind.TRANSFORMER
            else WordwiseTagger(tagger, _isolate_word)
        )

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        if not self.passage:
            return super().tag(documents, nbest=nbest, progress=progress)
        tagger = PassageTagger(self.model_tagger, passages_of(documents, self.passage))
        return tagger.tag(documents, nbest=nbest, progress=progress)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        return self.reading.answers(sentences, n, advance)

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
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


def make_masked_tagger(tagger: Tagger, name: str) -> Tagger:
    """The same model, with each word hidden as it is tagged."""
    model = tagger.reading if isinstance(tagger, Transformer) else tagger
    if not isinstance(model, ModelTagger):
        cause = f"{name} has no masked reading"
        raise InputError(cause, "Name an hf: model, or a folder from nermend train transformer")
    return WordwiseTagger(model, _mask_word)


def load_model(
    source: str, *, exact: bool = False, labels: Sequence[str] | None = None
) -> ModelTagger:
    """Open a folder, or ``NAME[@REVISION]`` on the Hub. ``labels`` renames its outputs."""
    name = f"hf:{source}"
    return open_model(source, name, exact=exact).tagger(name, labels)
