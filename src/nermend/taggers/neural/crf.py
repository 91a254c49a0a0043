"""The vector systems, such as the BiLSTM-CRF: tagging, training and storage."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from nermend.core import Progress, Sentence
from nermend.core.arrays import Floats
from nermend.core.documents import HIDDEN, Tokens, batch_by_length, overlapping, shift_spans
from nermend.core.progress import Advance
from nermend.encoders.pytorch import best_device, pad_rows
from nermend.learning.storage import Arrays, Files
from nermend.taggers.base import Gauges, Prediction
from nermend.taggers.neural.epochs import run_epochs, seeded, token_f1
from nermend.taggers.neural.network import (
    UNKNOWN,
    Architecture,
    ContextWindow,
    CrfNetwork,
    Vocabulary,
    WordFeatures,
    architecture_of,
    mask_to_shape,
)
from nermend.taggers.perturbations import Augmenter
from nermend.taggers.system import STORE, Kind, Preset, Recipe, Summary, System, TrainingData
from nermend.taggers.tagset import TagEncoding
from nermend.taggers.vectors import Vectors

_BATCH = 4096
_VECTOR_PARTS = "rows", "steps", "scales"
_NETWORK = "network."

_LONGEST = 256
"""A longer training sentence is cut between entities."""
_SPELLING_LAPSES = 8
"""A beginning or ending that few words have is forgotten this much more readily than a word."""

_FLOOR = -30.0
"""A tag's weight is kept this near the best tag's, in logs, so that no total underflows."""


@contextmanager
def _one_thread() -> Iterator[None]:
    """The same sums, so the same scores, on any number of cores and with any ``--jobs``."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class _Stored(msgspec.Struct):
    design: Architecture
    words: Sequence[str]
    spellings: Sequence[str]
    pretrained: Sequence[str]


@dataclass(frozen=True)
class Crf(System):
    summary: Summary
    vocabulary: Vocabulary
    network: CrfNetwork
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        tags = TagEncoding(self.types, self.network.design.scheme).tag_set
        transitions = self.network.moves.detach().cpu().numpy().astype(float)
        return tags.predict(self.emissions(sentences, advance), n, transitions)

    def emissions(
        self, sentences: Sequence[Tokens], advance: Advance | None = None
    ) -> list[Floats]:
        """Each sentence's (tokens, tags) scores, before the CRF."""
        return self._run(self.network, sentences, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        if self.network.design.sight is not ContextWindow.GATED:
            return super().gauges(sentences, advance)
        gates = self._run(self.network.gates, sentences, advance)
        names = "word gate", "context gate"
        return {name: [each[:, column] for each in gates] for column, name in enumerate(names)}

    def files(self) -> Files:
        vocabulary, weights = self.vocabulary, self.network.state_dict()
        vectors = vocabulary.vectors
        arrays = {part: getattr(vectors, part) for part in _VECTOR_PARTS}
        arrays |= {_NETWORK + name: weight.cpu().numpy() for name, weight in weights.items()}
        words = _Stored(self.network.design, vocabulary.words, vocabulary.spellings, vectors.words)
        return STORE.files(self.summary, words, arrays)

    @torch.inference_mode()
    @_one_thread()
    def _run(
        self,
        function: Callable[[WordFeatures, Tensor, Tensor], Tensor],
        sentences: Sequence[Tokens],
        advance: Advance | None,
    ) -> list[Floats]:
        found: dict[int, Floats] = {}
        device, any_case = self.network.moves.device, self.network.design.any_case
        for batch in batch_by_length([len(tokens) for tokens in sentences], _BATCH):
            words, rows = self.vocabulary.read([sentences[at] for at in batch], any_case, device)
            outputs = function(words, *pad_rows(rows, device)).cpu().numpy().astype(float)
            found.update(
                (at, out[: len(sentences[at])]) for at, out in zip(batch, outputs, strict=True)
            )
            if advance:
                advance(len(found))
        return [found[index] for index in range(len(sentences))]


def unpack_crf(summary: Summary, text: bytes, arrays: Arrays) -> Crf:
    words = msgspec.json.decode(text, type=_Stored)
    rows, steps, scales = (arrays[part] for part in _VECTOR_PARTS)
    is_inside = np.all((rows >= 0) & (rows < len(steps)))
    if not is_inside or len(rows) != len(words.pretrained) or len(scales) != len(steps):
        raise ValueError("its vectors do not fit their words")
    vectors = Vectors(words.pretrained, rows, steps, scales)
    vocabulary = Vocabulary(vectors, words.words, words.spellings)
    tags = TagEncoding(summary.types, words.design.scheme).tag_set.tags
    with torch.device("meta"):
        network = CrfNetwork(words.design, vocabulary, len(tags))
    weights = {name: torch.from_numpy(arrays[_NETWORK + name]) for name in network.state_dict()}
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ValueError("its weights do not fit its design") from error
    return Crf(summary, vocabulary, network.to(best_device()).eval())


def train_crf(
    kind: Kind, data: TrainingData, vectors: Vectors, recipe: Recipe, progress: Progress
) -> Crf:
    design, schedule = architecture_of(kind, Preset(recipe.preset), vectors.width)
    design = replace(design, any_case=design.any_case or vectors.is_lower_case)
    vectors.require_covered(data.sentences, any_case=design.any_case)
    sentences = [part for sentence in data.sentences for part in _cut_long_sentence(sentence)]
    texts, device = [sentence.tokens for sentence in sentences], best_device()
    vocabulary = Vocabulary.of(chain.from_iterable(texts), vectors)
    tally = Counter(chain.from_iterable(texts))
    tally.update(dict.fromkeys(map(mask_to_shape, list(tally) if recipe.hide else ()), 1))
    words, _ = vocabulary.read([tuple(tally)], design.any_case, device)
    row_of, counts = dict(zip(tally, count())), torch.tensor(list(tally.values()), device=device)
    alter = Augmenter(
        sentences,
        hide=recipe.hide,
        swap=recipe.swap,
        mask_for=lambda _: mask_to_shape,
        seed=recipe.seed,
    )
    forgotten = design.forgetting / (design.forgetting + counts)
    lapses = _SPELLING_LAPSES * design.forgetting
    misread = lapses / (lapses + words.spellings.flatten().bincount())
    encoding = TagEncoding(data.types, design.scheme)
    paths = [encoding.path(sentence) for sentence in sentences]
    bans = torch.tensor(encoding.tag_set.bans, dtype=torch.float32, device=device)
    summary = Summary(kind, data.language, data.types)

    with seeded(recipe.seed):
        network = CrfNetwork(design, vocabulary, len(encoding.tag_set.tags)).to(device)
        tagger = Crf(summary, vocabulary, network)

        def loss(batch: Sequence[int]) -> Tensor:
            rows = [[row_of[word] for word in alter(sentences[at]).tokens] for at in batch]
            places, mask = pad_rows(rows, device)
            distinct, places = torch.unique(places, return_inverse=True)
            read = words.at(distinct)
            forgets = torch.rand(len(distinct), device=device) < forgotten[distinct]
            read.numbers[forgets] = UNKNOWN
            chances = misread[read.spellings]
            read.spellings[torch.rand_like(chances) < chances] = UNKNOWN
            wanted, _ = pad_rows([paths[index] for index in batch], device)
            return -log_likelihood(
                network(read, places, mask), network.moves + bans, wanted, mask
            ).sum()

        def judge() -> float:
            answers = tagger.answers([s.tokens for s in data.dev], 1, lambda done: None)
            return token_f1(data.dev, [answer.candidates for answer in answers])

        history = run_epochs(
            network,
            [len(tokens) for tokens in texts],
            loss,
            judge if data.dev else None,
            schedule,
            epochs=recipe.epochs,
            progress=progress,
        )
    return replace(tagger, summary=replace(summary, history=history))


def _cut_long_sentence(sentence: Sentence) -> Iterator[Sentence]:
    cover, start = [*sentence.cover(), None], 0
    while start < len(sentence.tokens):
        end = min(start + _LONGEST, len(sentence.tokens))
        if (span := cover[end]) and span.start < end:
            end = span.end
        spans = overlapping(cover, start, end)
        yield Sentence(sentence.tokens[start:end], shift_spans(start, spans))
        start = end


def log_likelihood(scores: Tensor, transitions: Tensor, paths: Tensor, mask: Tensor) -> Tensor:
    """The log-probability of each sentence's path.

    ``scores`` is (sentences, tokens, tags). ``transitions`` is (to, from), with the sentence's edge
    as its last row and column, and -inf where one is banned.
    """
    scores = scores - scores.amax(dim=-1, keepdim=True).detach()
    edge = scores.shape[-1]
    steps = pad(paths.masked_fill(~mask, edge), (1, 1), value=edge)
    taken = transitions[steps[:, 1:], steps[:, :-1]] * pad(mask, (1, 0), value=True)
    stood = scores.gather(-1, paths[..., None])[..., 0] * mask
    total = _log_total(scores.clamp(min=_FLOOR).exp(), transitions.exp(), mask)
    return taken.sum(dim=1) + stood.sum(dim=1) - total


def _log_total(weights: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """The forward algorithm, rescaled at each token so that a step is one matrix product."""
    inner, opening, closing = transitions[:-1, :-1].T, transitions[:-1, -1], transitions[-1, :-1]
    shares, totals = list[Tensor](), list[Tensor]()
    for column in weights.unbind(dim=1):
        reached = column * (shares[-1] @ inner if shares else opening)
        totals.append(reached.sum(dim=1, keepdim=True))
        shares.append(reached / totals[-1])
    last = torch.stack(shares)[mask.sum(dim=1) - 1, torch.arange(len(mask), device=mask.device)]
    return (torch.cat(totals, dim=1).log() * mask).sum(dim=1) + (last @ closing).log()
