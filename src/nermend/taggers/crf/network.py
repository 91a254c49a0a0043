"""From words to a score for each tag, through an encoder that sees only what it should."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from nermend.taggers.crf.design import Design, Sight
from nermend.taggers.crf.words import UNKNOWN, Vocabulary, Words

_CHARACTER_WIDTH = 24


class Network(nn.Module):
    """Tensors are (sentences, tokens, width), and ``mask`` tells tokens from padding."""

    def __init__(self, design: Design, vocabulary: Vocabulary, tags: int) -> None:
        super().__init__()
        self.design, sight, pretrained = design, design.sight, vocabulary.vectors.width
        words = len(vocabulary.words) if design.learnt else 0
        self.learnt = _table(words, design.learnt, 0.0 if pretrained else 0.1)
        self.spelling = _table(len(vocabulary.spellings), design.spelling, 0.1)
        width = max(pretrained, design.learnt) + design.spelling + design.filters
        if design.filters:
            self.characters = _table(len(vocabulary.spellings), _CHARACTER_WIDTH, 0.5)
            self.filters = nn.Linear(3 * _CHARACTER_WIDTH, design.filters)
        directions = {Sight.WORD: (), Sight.BEFORE: ("forwards",), Sight.AFTER: ("backwards",)}
        self.lstms = nn.ModuleDict()
        for direction in directions.get(sight, ("forwards", "backwards")):
            self.lstms[direction] = nn.LSTM(width, design.hidden, batch_first=True)
        encoded = design.hidden * len(self.lstms) or width
        if sight is Sight.GATED:
            self.projection = nn.Linear(width, encoded, bias=False)
            self.gating = nn.Linear(2 * encoded, 2, bias=False)
        self.output = nn.Linear(encoded, tags)
        self.moves = nn.Parameter(torch.zeros(tags + 1, tags + 1), requires_grad=design.has_moves)

    def forward(self, words: Words, rows: Tensor, mask: Tensor) -> Tensor:
        """``rows`` gives each token's place among the words."""
        encoded = self._embedded(words, rows)
        if self.design.sight is Sight.GATED:
            gates, parts = self._gated(encoded, mask)
            encoded = (gates[..., None] * parts).sum(dim=-2)
        elif self.lstms:
            encoded = self._context(encoded, mask)
        scores: Tensor = self.output(self._dropped(encoded, self.design.output_dropout))
        return scores

    def gates(self, words: Words, rows: Tensor, mask: Tensor) -> Tensor:
        """The gate on each word, and the gate on its context."""
        return self._gated(self._embedded(words, rows), mask)[0]

    def _embedded(self, words: Words, rows: Tensor) -> Tensor:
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
        return self._dropped(embedding(rows, vectors), self.design.input_dropout)

    def _dropped(self, values: Tensor, share: float) -> Tensor:
        """Dropout. On a CPU, torch's own takes a tenth of the training time."""
        if not (self.training and share):
            return values
        return values * torch.rand_like(values).gt_(share).div_(1 - share)

    def _gated(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        parts = torch.stack([self.projection(embedded), self._context(embedded, mask)], dim=-2)
        return self.gating(parts.flatten(-2)).sigmoid(), parts

    def _context(self, embedded: Tensor, mask: Tensor) -> Tensor:
        states = []
        for direction, lstm in self.lstms.items():
            backwards = direction == "backwards"
            read = lstm(_reversed(embedded, mask) if backwards else embedded)[0]
            if self.design.sight is not Sight.SENTENCE:
                read = pad(read, (0, 0, 1, 0))[:, :-1]  # each word gets the state before it
            states.append(_reversed(read, mask) if backwards else read)
        return torch.cat(states, dim=-1)


def _table(rows: int, width: int, spread: float) -> nn.Embedding:
    weights = torch.randn(rows + 1, width) * spread
    weights[UNKNOWN] = 0.0
    return nn.Embedding(rows + 1, width, _weight=weights)


def _reversed(values: Tensor, mask: Tensor) -> Tensor:
    """Each sentence back to front, with its padding still at the end."""
    sentences, longest = mask.shape
    places = torch.arange(longest, device=mask.device)
    order = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places)
    rows = order + longest * torch.arange(sentences, device=mask.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(values.shape)
