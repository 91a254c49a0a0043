"""The network of Agarwal et al.'s vector systems: its architectures, word features and layers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from nermend.core.documents import HIDDEN, Tokens, compose, compose_keys
from nermend.formats.tags import Scheme
from nermend.languages.shapes import shape
from nermend.taggers.neural.epochs import Schedule
from nermend.taggers.system import Kind, Preset
from nermend.taggers.vectors import Vectors

_LEARNT = 100

UNKNOWN = 0
_SPELLINGS, _CHARACTERS = 5, 14

_CHARACTER_WIDTH = 24


class ContextWindow(StrEnum):
    """What the scores of a word's tags may depend on."""

    WORD = "word"
    BEFORE = "before"
    AFTER = "after"
    AROUND = "around"
    """Word i gets the forward state at i-1 and the backward at i+1: it cannot sway its scores."""
    SENTENCE = "sentence"
    GATED = "gated"


@dataclass(frozen=True, slots=True)
class Architecture:
    """Stored with the model by these field names, so that new defaults leave it as it is."""

    sight: ContextWindow
    scheme: Scheme
    has_moves: bool
    """Whether pairs of neighbouring tags are scored, which is what makes it a CRF."""
    learnt: int
    """The width of what each training word learns. It is added to the word's vector, if any."""
    spelling: int
    """The width of the vector for a word's shape, beginning and ending."""
    filters: int
    """How many patterns of three characters it looks for in a word."""
    any_case: bool
    hidden: int
    """The width of each LSTM."""
    input_dropout: float
    output_dropout: float
    forgetting: float
    """A word seen n times is unknown in training with the chance f / (f + n)."""


_WINDOWS = {
    Kind.CONTEXT_FW: ContextWindow.BEFORE,
    Kind.CONTEXT_BW: ContextWindow.AFTER,
    Kind.CONTEXT_BI: ContextWindow.AROUND,
    Kind.BILSTM_CRF: ContextWindow.SENTENCE,
    Kind.GATED: ContextWindow.GATED,
}


def architecture_of(kind: Kind, preset: Preset, width: int) -> tuple[Architecture, Schedule]:
    """``width`` is that of the pretrained vectors, or 0."""
    sight, has_moves = _WINDOWS.get(kind, ContextWindow.WORD), kind is not Kind.LOGREG
    learnt = (width if kind is Kind.CRF_TUNED else 0) if width else _LEARNT
    if preset is Preset.PAPER:
        dropout = 0.5 if has_moves else 0.0
        design = Architecture(
            sight, Scheme.IO, has_moves, learnt, 0, 0, False, 100, dropout, 0.0, 0.0
        )
        # The paper gives no batch size. The loss is summed over a batch's tokens.
        return design, Schedule(epochs=10, rate=0.01, batch=320, decay=1e-4, is_sgd=True)
    # The next word's scores see this word, and richer tags would carry far more of that back.
    is_blind = sight in (ContextWindow.BEFORE, ContextWindow.AFTER, ContextWindow.AROUND)
    scheme = Scheme.BIOES if has_moves and not is_blind else Scheme.IO
    if sight is ContextWindow.WORD:
        design = Architecture(sight, scheme, has_moves, learnt, 50, 0, True, 0, 0.1, 0.0, 0.5)
        return design, Schedule(epochs=6, rate=1e-2, batch=512, decay=0.01, fewest_steps=600)
    design = Architecture(sight, scheme, has_moves, learnt, 50, 64, True, 128, 0.35, 0.3, 0.5)
    return design, Schedule(epochs=9, rate=6e-3, batch=512, decay=0.05, fewest_steps=600)


class WordFeatures(NamedTuple):
    """A row for each word."""

    vectors: Tensor
    numbers: Tensor
    spellings: Tensor
    characters: Tensor

    def at(self, rows: Tensor) -> "WordFeatures":
        return WordFeatures(*(column[rows] for column in self))


@dataclass(frozen=True)
class Vocabulary:
    """What a vector system knows of a word, apart from any sentence."""

    vectors: Vectors
    words: Sequence[str]
    spellings: Sequence[str]

    @classmethod
    def of(cls, words: Iterable[str], vectors: Vectors) -> "Vocabulary":
        distinct = sorted(set(words))
        counts = Counter(
            part for word in distinct for part in {*_spelling_of(word), *_characters_of(word)}
        )
        return cls(vectors, distinct, sorted(part for part, count in counts.items() if count > 1))

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        lists = self.words, self.spellings
        tables = ({text: n for n, text in enumerate(texts, UNKNOWN + 1)} for texts in lists)
        return [table | compose_keys(table) for table in tables]

    def read(
        self, sentences: Sequence[Tokens], any_case: bool, device: torch.device
    ) -> tuple[WordFeatures, list[list[int]]]:
        """The distinct words, and each sentence as rows of them."""
        rows: dict[str, int] = {}
        numbered = [[rows.setdefault(word, len(rows)) for word in tokens] for tokens in sentences]
        words, parts = self._numbers
        columns = (
            self.vectors.of(rows, any_case=any_case),
            np.array([words.get(word, UNKNOWN) for word in rows]),
            np.array([[parts.get(part, UNKNOWN) for part in _spelling_of(word)] for word in rows]),
            np.array(
                [[parts.get(part, UNKNOWN) for part in _characters_of(word)] for word in rows]
            ),
        )
        return WordFeatures(*(torch.from_numpy(column).to(device) for column in columns)), numbered


def mask_to_shape(word: str) -> str:
    """A word that has this one's shape, and nothing else."""
    return HIDDEN + compose(shape(word))  # a shape's x can take an accent that its letter could not


def _spelling_of(word: str) -> tuple[str, ...]:
    """Stored models hold these by name: never change what one means."""
    if word.startswith(HIDDEN):
        return f"s {word.removeprefix(HIDDEN)}" * (word != HIDDEN), *[""] * (_SPELLINGS - 1)
    small = word.lower()
    return (
        f"s {shape(word)}",
        f"a {word[:1]}",
        f"b {small[:3]}",
        f"y {small[-3:]}",
        f"z {small[-1:]}",
    )


def _characters_of(word: str) -> list[str]:
    """Its characters between two marks, padded, or without the middle if there are too many."""
    marked, half = ["<<", *word, ">>"] if not word.startswith(HIDDEN) else [], _CHARACTERS // 2
    return [*marked[:half], *marked[half:][-half:], *[""] * (_CHARACTERS - len(marked))]


class CrfNetwork(nn.Module):
    """Tensors are (sentences, tokens, width), and ``mask`` tells tokens from padding."""

    def __init__(self, design: Architecture, vocabulary: Vocabulary, tags: int) -> None:
        super().__init__()
        self.design, sight, pretrained = design, design.sight, vocabulary.vectors.width
        words = len(vocabulary.words) if design.learnt else 0
        self.learnt = _make_embedding(words, design.learnt, 0.0 if pretrained else 0.1)
        self.spelling = _make_embedding(len(vocabulary.spellings), design.spelling, 0.1)
        width = max(pretrained, design.learnt) + design.spelling + design.filters
        if design.filters:
            self.characters = _make_embedding(len(vocabulary.spellings), _CHARACTER_WIDTH, 0.5)
            self.filters = nn.Linear(3 * _CHARACTER_WIDTH, design.filters)
        directions = {
            ContextWindow.WORD: (),
            ContextWindow.BEFORE: ("forwards",),
            ContextWindow.AFTER: ("backwards",),
        }
        self.lstms = nn.ModuleDict()
        for direction in directions.get(sight, ("forwards", "backwards")):
            self.lstms[direction] = nn.LSTM(width, design.hidden, batch_first=True)
        encoded = design.hidden * len(self.lstms) or width
        if sight is ContextWindow.GATED:
            self.projection = nn.Linear(width, encoded, bias=False)
            self.gating = nn.Linear(2 * encoded, 2, bias=False)
        self.output = nn.Linear(encoded, tags)
        self.moves = nn.Parameter(torch.zeros(tags + 1, tags + 1), requires_grad=design.has_moves)

    def forward(self, words: WordFeatures, rows: Tensor, mask: Tensor) -> Tensor:
        """``rows`` gives each token's place among the words."""
        encoded = self._embed(words, rows)
        if self.design.sight is ContextWindow.GATED:
            gates, parts = self._gate(encoded, mask)
            encoded = (gates[..., None] * parts).sum(dim=-2)
        elif self.lstms:
            encoded = self._context(encoded, mask)
        scores: Tensor = self.output(self._drop_out(encoded, self.design.output_dropout))
        return scores

    def gates(self, words: WordFeatures, rows: Tensor, mask: Tensor) -> Tensor:
        """The gate on each word, and the gate on its context."""
        return self._gate(self._embed(words, rows), mask)[0]

    def _embed(self, words: WordFeatures, rows: Tensor) -> Tensor:
        vectors = words.vectors
        if self.design.learnt:
            learnt = self.learnt(words.numbers)
            vectors = vectors + learnt if vectors.shape[-1] else learnt
        if self.design.spelling:
            vectors = torch.cat([vectors, self.spelling(words.spellings).sum(dim=-2)], dim=-1)
        if self.design.filters:
            letters = self.characters(words.characters)
            triples = torch.cat([letters[:, :-2], letters[:, 1:-1], letters[:, 2:]], dim=-1)
            vectors = torch.cat([vectors, self.filters(triples).max(dim=1).values.tanh()], dim=-1)
        return self._drop_out(embedding(rows, vectors), self.design.input_dropout)

    def _drop_out(self, values: Tensor, share: float) -> Tensor:
        """Dropout. On a CPU, torch's own takes a tenth of the training time."""
        if not (self.training and share):
            return values
        return values * torch.rand_like(values).gt_(share).div_(1 - share)

    def _gate(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        parts = torch.stack([self.projection(embedded), self._context(embedded, mask)], dim=-2)
        return self.gating(parts.flatten(-2)).sigmoid(), parts

    def _context(self, embedded: Tensor, mask: Tensor) -> Tensor:
        states = []
        for direction, lstm in self.lstms.items():
            backwards = direction == "backwards"
            read = lstm(_reverse(embedded, mask) if backwards else embedded)[0]
            if self.design.sight is not ContextWindow.SENTENCE:
                read = pad(read, (0, 0, 1, 0))[:, :-1]  # each word gets the state before it
            states.append(_reverse(read, mask) if backwards else read)
        return torch.cat(states, dim=-1)


def _make_embedding(rows: int, width: int, spread: float) -> nn.Embedding:
    weights = torch.randn(rows + 1, width) * spread
    weights[UNKNOWN] = 0.0
    return nn.Embedding(rows + 1, width, _weight=weights)


def _reverse(values: Tensor, mask: Tensor) -> Tensor:
    """Each sentence back to front, with its padding still at the end."""
    sentences, longest = mask.shape
    places = torch.arange(longest, device=mask.device)
    order = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places)
    rows = order + longest * torch.arange(sentences, device=mask.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(values.shape)
