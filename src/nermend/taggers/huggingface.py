"""Transformers as taggers: ``hf:`` models, those that nermend fine-tuned, and ``masked:`` ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import msgspec
import numpy as np

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.arrays import Floats, number_values
from nermend.core.display import counted
from nermend.core.documents import HIDDEN, Tokens, batch_up
from nermend.core.progress import Advance
from nermend.encoders.models import TEST_SENTENCES, LoadedModel, open_model
from nermend.encoders.network import Network
from nermend.encoders.subwords import Subwords, Window, WindowSplitter
from nermend.formats.tags import OUTSIDE, Tag
from nermend.learning.storage import Files
from nermend.taggers.base import Gauges, ListSize, Prediction, Tagger
from nermend.taggers.perturbations import replace_tokens
from nermend.taggers.system import STORE, Kind, Summary, System
from nermend.taggers.tagset import Candidates, TagSet, tags_of

_FEWEST_ENTITIES = 5
_TOLERANCE = 0.05
"""Low precision may move the test sentences' logits by this mean share of their spread."""
_CLOSE = 0.1
"""A sentence whose margin is under this is always tagged again."""
_CLOSEST, _CLEAR = 20, 0.6
"""So are this many of the closest under this margin, which a short text can well afford."""
_RISK = 0.0005
"""How many calls may be left for full precision to overturn, for each word."""
_MOSTLY_UNKNOWN = 0.2
_CHUNK = 20_000

SentenceRun = Sequence[Sentence]
"""A passage: neighbours that are read together, which gives each its context at no cost."""
_WordInput = tuple[Tokens, int]
"""A sentence for the model, and the place whose scores are wanted."""


@dataclass(frozen=True)
class ModelTagger(Tagger):
    """Tags quickly in low precision, and again in full where the call is close."""

    name: str
    splitter: WindowSplitter
    tags: Sequence[Tag]
    exact: Network
    quick: Network | None
    may_be_iob1: bool = True
    hidden = HIDDEN

    @classmethod
    def of(
        cls, model: LoadedModel, name: str, labels: Sequence[str] | None, running_text: bool = True
    ) -> "ModelTagger":
        """``labels`` renames the model's outputs."""
        if labels is not None and len(labels) != len(model.labels):
            has = counted(len(model.labels), "label")
            cause = f"{name} has {has}, and --labels gives {len(labels)}"
            raise InputError(cause, "Give one for each, in the model's order")
        outputs = tags_of(labels or model.labels, name)
        splitter = WindowSplitter(Subwords(model.tokenizer, running_text=running_text), model.limit)
        return cls(name, splitter, [*outputs], *model.networks(splitter, [*outputs.values()]))

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        scores, tags = self.scores(self.splitter.windows(sentences), advance)
        return tags.predict(scores, n)

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        """Close calls are not tried again: made-up sentences are full of them."""
        scores = self.rough_scores(sentences, advance)
        return self._tag_set(scores).predict(scores, n)

    def rough_scores(self, texts: Sequence[Tokens], advance: Advance | None = None) -> list[Floats]:
        return self._fastest.scores(self.splitter.windows(texts), advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self._fastest.gauges(self.splitter.windows(sentences), self.splitter.frame, advance)

    def scores(
        self, windows: Sequence[Sequence[Window]], advance: Advance
    ) -> tuple[list[Floats], TagSet]:
        """Each sentence's (words, tags) logits, and how to read them."""
        scores = self._fastest.scores(windows, advance)
        tags = self._tag_set(scores)
        if self._fastest is not self.exact:
            lists, words = tags.candidates(scores, 2), sum(map(len, scores))
            margins = np.array([_margin_of(each) for each in lists])
            low, high = -inf, np.sort([*margins, inf])[: _CLOSEST + 1][-1].clip(_CLOSE, _CLEAR)
            shifts: list[float] = []
            while close := np.flatnonzero((low <= margins) & (margins < high)).tolist():
                again = self.exact.scores([windows[index] for index in close])
                for at, new, found in zip(close, again, tags.candidates(again, 2), strict=True):
                    sign = 1 if found[0].spans == lists[at][0].spans else -1
                    shifts.append(abs(sign * _margin_of(found) - margins[at]))
                    scores[at] = new
                # A clearer call is overturned by a shift past its margin, in one of two directions.
                left = np.sort(margins[margins >= high])
                if np.searchsorted(left, shifts).mean() / 2 <= _RISK * words:
                    break
                low, high = high, max(1.5 * high, np.nextafter(left[0], inf))
        return scores, tags

    def notes(self, documents: Sequence[Document]) -> list[str]:
        texts = [sentence.tokens for sentence in sentences_of(documents)]
        unknown, words = self.splitter.subwords.count_unknown(texts), sum(map(len, texts))
        if unknown <= _MOSTLY_UNKNOWN * words:
            return []
        return [
            f"{self.name} cannot read {unknown / words:.0%} of the tokens: they are not in "
            "its vocabulary. It may be for another language."
        ]

    @cached_property
    def bears_low_precision(self) -> bool:
        if self.quick is None:
            return False
        exact = np.concatenate(self._test_scores)
        quick = np.concatenate(self.quick.scores(self.splitter.windows(TEST_SENTENCES)))
        return bool(np.abs(quick - exact).mean() <= _TOLERANCE * exact.std(axis=1).mean())

    @property
    def _fastest(self) -> Network:
        return self.quick if self.quick and self.bears_low_precision else self.exact

    @cached_property
    def _test_scores(self) -> list[Floats]:
        return self.exact.scores(self.splitter.windows(TEST_SENTENCES))

    def _tag_set(self, scores: Sequence[Floats]) -> TagSet:
        """Labels do not say whether a model writes BIO or IOB1, but its entities' first tags do."""
        tags = TagSet(self.tags)
        if not self.may_be_iob1 or {tag.prefix for tag in self.tags} != set("BIO"):
            return tags
        with_b, with_i = tags.openings(each.argmax(axis=1) for each in self._test_scores)
        if abs(with_b - with_i) < _FEWEST_ENTITIES:
            with_b, with_i = tags.openings(
                each.argmax(axis=1) for each in (*self._test_scores, *scores)
            )
        return replace(tags, is_iob1=with_i > 3 * with_b + 1)


def load_model(
    source: str, *, exact: bool = False, labels: Sequence[str] | None = None
) -> ModelTagger:
    """Open a folder, or ``NAME[@REVISION]`` on the Hub. ``labels`` renames its outputs."""
    name = f"hf:{source}"
    return ModelTagger.of(open_model(source, name, exact=exact), name, labels)


class _Stored(msgspec.Struct):
    running_text: bool = False
    passage: int = 0


@dataclass(frozen=True)
class Transformer(System):
    """A transformer that nermend fine-tuned. Its folder is also a Hugging Face model's."""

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
        tagger = ModelTagger.of(self.model.convert(), "This tagger", None, self.running_text)
        return replace(tagger, may_be_iob1=False)

    @cached_property
    def delegate(self) -> Tagger:
        if self.summary.kind is Kind.TRANSFORMER:
            return self.model_tagger
        return WordwiseTagger(self.model_tagger, _isolate_word)

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        if not self.passage:
            return super().tag(documents, nbest=nbest, progress=progress)
        tagger = _PassageTagger(self.model_tagger, passages_of(documents, self.passage))
        return tagger.tag(documents, nbest=nbest, progress=progress)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        return self.delegate.answers(sentences, n, advance)

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        return self.delegate.guesses(sentences, n, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self.delegate.gauges(sentences, advance)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return [*super().notes(documents), *self.delegate.notes(documents)]

    def files(self) -> Files:
        stored = _Stored(self.running_text, self.passage)
        return STORE.files(self.summary, stored, {}, self.model.files())


def load_transformer(summary: Summary, text: bytes, folder: str, *, exact: bool) -> Transformer:
    stored = msgspec.json.decode(text, type=_Stored | None) or _Stored()
    model = open_model(folder, folder, exact=exact)
    return Transformer(summary, model, stored.running_text, stored.passage)


def make_masked_tagger(tagger: Tagger, name: str) -> Tagger:
    """The same model, with each word hidden as it is tagged."""
    model = tagger.delegate if isinstance(tagger, Transformer) else tagger
    if not isinstance(model, ModelTagger):
        cause = f"{name} has no masked reading"
        raise InputError(cause, "Name an hf: model, or a folder from nermend train transformer")
    return WordwiseTagger(model, _mask_word)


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
class _PassageTagger(Tagger):
    """Tags only the text that ``passages`` were cut from."""

    model: ModelTagger
    passages: Sequence[SentenceRun]
    reads_alone = False

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        windows = self.model.splitter.windows(list(map(tokens_of, self.passages)))
        scores, tags = self.model.scores(
            windows, lambda done: advance(done * len(sentences) // len(windows))
        )
        return tags.predict(split_by_sentence(self.passages, scores), n)


@dataclass(frozen=True)
class WordwiseTagger(Tagger):
    """Each word gets an input of its own. The tags are IO, so that no word's type depends on its
    neighbour's."""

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
        return TagSet(self._by_type.tags).predict(by_sentence, n)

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


def _isolate_word(tokens: Tokens, at: int) -> _WordInput:
    return (tokens[at],), 0


def _mask_word(tokens: Tokens, at: int) -> _WordInput:
    return replace_tokens(tokens, at, at + 1, (HIDDEN,))


def _window_for_word(windows: Sequence[Window], at: int) -> Window:
    """The window that labels a sentence's word, with that word alone to label."""
    window, own = [(window, own) for window in windows for own in range(len(window.firsts))][at]
    return Window(window.pieces, [window.firsts[own]], [window.ends[own]])


def _margin_of(candidates: Candidates) -> float:
    return candidates[0].score - candidates[1].score if len(candidates) > 1 else inf
