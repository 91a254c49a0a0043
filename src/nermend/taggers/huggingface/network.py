"""Running a model, for a score of each tag at each word."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch

from nermend.core import InputError
from nermend.learning.arrays import Floats
from nermend.taggers.base import by_length
from nermend.taggers.huggingface.pieces import Window
from nermend.taggers.tensors import padded


@dataclass(frozen=True)
class Network:
    model: torch.nn.Module
    device: torch.device
    batch: int
    """In pieces."""
    padding: int
    columns: Sequence[Sequence[int]]
    """The model's outputs for each tag."""
    around: Callable[[Sequence[Window]], AbstractContextManager[Any]] = nullcontext
    """Entered for each batch."""

    def run(self, windows: Sequence[Window], **options: bool) -> Any:
        """The model's own output for one batch."""
        pieces, mask = padded([window.pieces for window in windows], self.device, self.padding)
        with self.around(windows):
            return self.model(input_ids=pieces, attention_mask=mask.long(), **options)

    @torch.inference_mode()
    def scores(
        self, sentences: Sequence[Sequence[Window]], advance: Callable[[int], None] | None = None
    ) -> list[Floats]:
        """Each sentence's (words, tags) logits, read at each word's first piece."""
        windows = list(chain.from_iterable(sentences))
        found: dict[int, Floats] = {}
        for batch in by_length([len(window.pieces) for window in windows], self.batch):
            outputs = self.run([windows[index] for index in batch]).logits.float().cpu()
            by_tag = [outputs[..., each].logsumexp(dim=-1) for each in self.columns]
            for index, row in zip(batch, torch.stack(by_tag, dim=-1).numpy(), strict=True):
                found[index] = row[windows[index].firsts]
                if not np.isfinite(found[index]).all():
                    cause = "the model gave a score that is not a number"
                    raise InputError(cause, "Check its weights: its training may have diverged")
            if advance:
                advance(len(sentences) * len(found) // len(windows))
        rows = (found[index] for index in range(len(windows)))
        return [np.concatenate([next(rows) for _ in each], dtype=float) for each in sentences]
