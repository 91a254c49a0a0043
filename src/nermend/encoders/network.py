"""Running a model, for a score of each tag at each word, and for its attention."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from nermend.core import InputError
from nermend.core.arrays import Floats
from nermend.core.documents import batch_by_length
from nermend.core.progress import Advance
from nermend.encoders.subwords import Window

Batch = Sequence[Window]

NARROWEST = 128
"""A narrower layer, such as the tagging head, gains nothing from 8 bits."""
_WAYS = "max", "mean"
_GAUGES = list(product(_WAYS, _WAYS, ("word", "context")))


@dataclass(frozen=True)
class Network(ABC):
    batch: int
    """In pieces."""
    columns: Sequence[Sequence[int]]
    """The model's outputs for each tag."""

    @abstractmethod
    def logits(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        """Each batch's (words, outputs), read at each word's first piece."""

    @abstractmethod
    def attention(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        """Each batch's (windows, heads, pieces, pieces) in the last layer."""

    def scores(self, sentences: Sequence[Batch], advance: Advance | None = None) -> list[Floats]:
        """Each sentence's (words, tags) logits."""
        windows, indices, batches = self._batches(sentences)
        found: dict[int, Floats] = {}
        for logits, batch in zip(self.logits(batches), indices, strict=True):
            if not np.isfinite(logits[:, list(chain.from_iterable(self.columns))]).all():
                cause = "the model gave a score that is not a number"
                raise InputError(cause, "Check its weights: its training may have diverged")
            by_tag = [np.logaddexp.reduce(logits[:, each], axis=1) for each in self.columns]
            ends = np.cumsum([len(windows[index].firsts) for index in batch[:-1]], dtype=int)
            found.update(zip(batch, np.split(np.stack(by_tag, axis=1), ends), strict=True))
            if advance:
                advance(len(sentences) * len(found) // len(windows))
        rows = (found[index] for index in range(len(windows)))
        return [np.concatenate([next(rows) for _ in each], dtype=float) for each in sentences]

    def gauges(
        self, sentences: Sequence[Batch], frame: tuple[int, int], advance: Advance
    ) -> dict[str, list[Floats]]:
        """Attention from each word's first piece, combined over heads and then over pieces.

        The ``frame`` of pieces that open and close a sentence is neither word nor context.
        """
        windows, indices, batches = self._batches(sentences)
        found: dict[int, Floats] = {}
        for weights, batch in zip(self.attention(batches), indices, strict=True):
            for index, heads in zip(batch, weights, strict=True):
                found[index] = _measure_attention(heads, windows[index], frame)
            advance(len(sentences) * len(found) // len(windows))
        table = np.concatenate([found[index] for index in range(len(windows))], axis=1)
        cuts = np.cumsum([sum(len(w.firsts) for w in each) for each in sentences[:-1]], dtype=int)
        return {
            f"{part}, {pieces} of pieces, {heads} of heads": np.split(row, cuts)
            for (heads, pieces, part), row in zip(_GAUGES, table, strict=True)
        }

    def _batches(self, sentences: Sequence[Batch]) -> tuple[Batch, list[list[int]], list[Batch]]:
        windows = list(chain.from_iterable(sentences))
        indices = list(batch_by_length([len(window.pieces) for window in windows], self.batch))
        return windows, indices, [[windows[index] for index in batch] for batch in indices]


def first_pieces(batch: Batch) -> list[int]:
    """The row of each word's first piece, once the padded windows are laid end to end."""
    longest = max(len(window.pieces) for window in batch)
    return [at * longest + first for at, window in enumerate(batch) for first in window.firsts]


def _measure_attention(heads: Floats, window: Window, frame: tuple[int, int]) -> Floats:
    """(gauges, words), from one window's (heads, pieces, pieces). No context gives NaN."""
    places = np.arange(frame[0], len(window.pieces) - frame[1])
    heads = heads[:, window.firsts][:, :, places]
    is_own = (np.array(window.firsts)[:, None] <= places) & (
        places < np.array(window.ends)[:, None]
    )
    rows = []
    for over_heads, over_pieces, part in _GAUGES:
        weights = np.ma.masked_where(is_own != (part == "word"), getattr(heads, over_heads)(axis=0))
        rows.append(getattr(weights, over_pieces)(axis=1).filled(np.nan))
    return np.array(rows, dtype=float)
