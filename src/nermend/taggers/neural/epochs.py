"""The training loop of every neural system."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from nermend.core import InputError, Progress, Sentence
from nermend.core.display import percent
from nermend.core.documents import Document, batch_by_length
from nermend.scoring import score
from nermend.taggers.system import History
from nermend.taggers.tagset import Candidates

_POOL = 16
"""How many batches' worth of examples are sorted by length together."""
_WARM_UP = 0.06


@dataclass(frozen=True, slots=True)
class Schedule:
    epochs: int
    rate: float
    batch: int
    """In tokens or pieces, padding included."""
    decay: float
    is_sgd: bool = False
    """Plain SGD at a constant rate, in place of AdamW at one that rises and falls."""
    fewest_steps: int = 0
    """A small text gets more epochs, up to five times as many, to reach this."""
    head_rate: float | None = None
    """For a head that learns faster than the rest."""

    def epochs_for(self, lengths: Sequence[int]) -> int:
        needed = ceil(self.fewest_steps / ceil(sum(lengths) / self.batch))
        return min(max(self.epochs, needed), 5 * self.epochs)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def run_epochs(
    model: nn.Module,
    lengths: Sequence[int],
    loss: Callable[[Sequence[int]], Tensor],
    judge: Callable[[], float] | None,
    schedule: Schedule,
    *,
    epochs: int | None,
    progress: Progress,
    head: nn.Module | None = None,
) -> History:
    """Lower ``loss`` on batches of examples, and keep the epoch that ``judge`` scores highest."""
    weights = [each for each in model.parameters() if each.requires_grad]
    method = torch.optim.SGD if schedule.is_sgd else torch.optim.AdamW
    quick = {*head.parameters()} if head else set()
    groups = [
        {"params": [x for x in weights if x not in quick], "peak": schedule.rate},
        {"params": [x for x in weights if x in quick], "peak": schedule.head_rate or schedule.rate},
    ]
    optimiser = method(groups, lr=schedule.rate, weight_decay=schedule.decay, fused=True)
    epochs = epochs or schedule.epochs_for(lengths)
    scores, kept, best = list[float](), epochs, None
    for epoch in range(epochs):
        so_far = f" (token F1 on dev so far {percent(max(scores))})" if scores else ""
        batches = _shuffle_batches(lengths, schedule.batch)
        model.train()
        for done, batch in enumerate(batches):
            progress(f"Epoch {epoch + 1} of {epochs}{so_far}", done + 1, len(batches))
            optimiser.zero_grad()
            total = loss(batch)
            if not total.isfinite():
                raise InputError("training diverged", "Try another --seed or --preset")
            total.backward()  # type: ignore[no-untyped-call]
            if not schedule.is_sgd:
                share = (epoch + (done + 0.5) / len(batches)) / epochs
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * min(share / _WARM_UP, 1 - share)
                nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
        model.eval()
        if judge:
            scores.append(judge())
            if scores[-1] == max(scores):
                kept, best = epoch + 1, [each.detach().to("cpu", copy=True) for each in weights]
    optimiser.zero_grad()
    for weight, value in zip(weights, best or (), strict=False):
        weight.detach().copy_(value)
    return History(epochs, kept, tuple(scores))


def token_f1(gold: Sequence[Sentence], lists: Sequence[Candidates]) -> float:
    tagged = (Sentence(s.tokens, each[0].spans) for s, each in zip(gold, lists, strict=True))
    return score([Document(tuple(gold))], [Document(tuple(tagged))], level="token").overall.f1


def _shuffle_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Random batches, each of examples that are much the same length."""
    order = torch.randperm(len(lengths)).numpy()
    batches = [
        pool[batch].tolist()
        for pool in np.array_split(order, min(len(order), ceil(sum(lengths) / (_POOL * budget))))
        for batch in batch_by_length([lengths[index] for index in pool], budget)
    ]
    return [batches[index] for index in torch.randperm(len(batches)).tolist()]
