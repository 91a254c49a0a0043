"""A trained vector system, its use on new text, and its folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import torch
from torch import Tensor

from nermend.core.text import Tokens
from nermend.learning.arrays import Floats
from nermend.learning.store import Arrays, Files
from nermend.taggers.base import HIDDEN, Advance, Answer, Gauges, by_length
from nermend.taggers.crf.design import Design, Sight
from nermend.taggers.crf.network import Network
from nermend.taggers.crf.words import Vocabulary, Words
from nermend.taggers.system import STORE, Summary, System
from nermend.taggers.tagset import Labelling
from nermend.taggers.tensors import best_device, one_thread, padded
from nermend.taggers.vectors import Vectors

_BATCH = 4096
_VECTOR_PARTS = "rows", "steps", "scales"
_NETWORK = "network."


class _Words(msgspec.Struct):
    design: Design
    words: Sequence[str]
    spellings: Sequence[str]
    pretrained: Sequence[str]


@dataclass(frozen=True)
class Crf(System):
    summary: Summary
    vocabulary: Vocabulary
    network: Network
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        tags = Labelling(self.types, self.network.design.scheme).tag_set
        moves = self.network.moves.detach().cpu().numpy().astype(float)
        lists = tags.candidates(self.emissions(sentences, advance), n, moves)
        return list(map(Answer.best_of, lists))

    def emissions(
        self, sentences: Sequence[Tokens], advance: Advance | None = None
    ) -> list[Floats]:
        """Each sentence's (tokens, tags) scores, before the CRF."""
        return self._run(self.network, sentences, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        if self.network.design.sight is not Sight.GATED:
            return super().gauges(sentences, advance)
        gates = self._run(self.network.gates, sentences, advance)
        names = "word gate", "context gate"
        return {name: [each[:, column] for each in gates] for column, name in enumerate(names)}

    def files(self) -> Files:
        vocabulary, weights = self.vocabulary, self.network.state_dict()
        vectors = vocabulary.vectors
        arrays = {part: getattr(vectors, part) for part in _VECTOR_PARTS}
        arrays |= {_NETWORK + name: weight.cpu().numpy() for name, weight in weights.items()}
        words = _Words(self.network.design, vocabulary.words, vocabulary.spellings, vectors.words)
        return STORE.files(self.summary, words, arrays)

    @torch.inference_mode()
    @one_thread()
    def _run(
        self,
        function: Callable[[Words, Tensor, Tensor], Tensor],
        sentences: Sequence[Tokens],
        advance: Advance | None,
    ) -> list[Floats]:
        found: dict[int, Floats] = {}
        device, any_case = self.network.moves.device, self.network.design.any_case
        for batch in by_length([len(tokens) for tokens in sentences], _BATCH):
            words, rows = self.vocabulary.read([sentences[at] for at in batch], any_case, device)
            outputs = function(words, *padded(rows, device)).cpu().numpy().astype(float)
            found.update(
                (at, out[: len(sentences[at])]) for at, out in zip(batch, outputs, strict=True)
            )
            if advance:
                advance(len(found))
        return [found[index] for index in range(len(sentences))]


def unpacked(summary: Summary, text: bytes, arrays: Arrays) -> Crf:
    words = msgspec.json.decode(text, type=_Words)
    rows, steps, scales = (arrays[part] for part in _VECTOR_PARTS)
    is_inside = np.all((rows >= 0) & (rows < len(steps)))
    if not is_inside or len(rows) != len(words.pretrained) or len(scales) != len(steps):
        raise ValueError("its vectors do not fit their words")
    vectors = Vectors(words.pretrained, rows, steps, scales)
    vocabulary = Vocabulary(vectors, words.words, words.spellings)
    tags = Labelling(summary.types, words.design.scheme).tag_set.tags
    with torch.device("meta"):
        network = Network(words.design, vocabulary, len(tags))
    weights = {name: torch.from_numpy(arrays[_NETWORK + name]) for name in network.state_dict()}
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ValueError("its weights do not fit its design") from error
    return Crf(summary, vocabulary, network.to(best_device()).eval())
