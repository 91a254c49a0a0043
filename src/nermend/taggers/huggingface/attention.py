"""How much a transformer attends to each word, and to that word's context."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, product
from typing import Any

import numpy as np
import torch

from nermend.core.text import Tokens
from nermend.learning.arrays import Floats
from nermend.taggers.base import Advance, Gauges, by_length
from nermend.taggers.huggingface.network import Network
from nermend.taggers.huggingface.pieces import Splitter, Window

_WAYS = "max", "mean"
_GAUGES = list(product(_WAYS, _WAYS, ("word", "context")))


@torch.inference_mode()
def attention(
    network: Network, splitter: Splitter, sentences: Sequence[Tokens], advance: Advance
) -> Gauges:
    """From each word's first piece in the last layer, combined over heads and then over pieces.

    The pieces that open and close a sentence are neither word nor context.
    """
    windows = list(chain.from_iterable(splitter.windows(sentences)))
    found: dict[int, Floats] = {}
    with _showing_attention(network.model):
        for batch in by_length([len(window.pieces) for window in windows], network.batch):
            output = network.run([windows[index] for index in batch], output_attentions=True)
            for index, heads in zip(batch, output.attentions[-1].cpu().numpy(), strict=True):
                found[index] = _readings(heads, windows[index], splitter.frame)
            advance(len(sentences) * len(found) // len(windows))
    table = np.concatenate([found[index] for index in range(len(windows))], axis=1)
    cuts = np.cumsum([len(tokens) for tokens in sentences[:-1]], dtype=int)
    return {
        f"{part}, {pieces} of pieces, {heads} of heads": np.split(row, cuts)
        for (heads, pieces, part), row in zip(_GAUGES, table, strict=True)
    }


def _readings(heads: Floats, window: Window, frame: tuple[int, int]) -> Floats:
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


@contextmanager
def _showing_attention(model: Any) -> Iterator[None]:
    """The fast kernels never form the weights."""
    usual = model.config._attn_implementation
    model.set_attn_implementation("eager")
    try:
        yield
    finally:
        model.set_attn_implementation(usual)
