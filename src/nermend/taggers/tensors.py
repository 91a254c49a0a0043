"""What the taggers that run on torch share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor


def best_device() -> torch.device:
    found = torch.accelerator.is_available() and torch.accelerator.current_accelerator()
    return found or torch.device("cpu")


def padded(
    rows: Sequence[Sequence[int]], device: torch.device, filler: int = 0
) -> tuple[Tensor, Tensor]:
    """(rows, longest): the numbers, and which of them are not padding."""
    lengths = torch.tensor([len(row) for row in rows])
    mask = torch.arange(int(lengths.max())) < lengths[:, None]
    numbers = torch.full(mask.shape, filler)
    numbers[mask] = torch.tensor(list(chain.from_iterable(rows)))
    return numbers.to(device), mask.to(device)


@contextmanager
def one_thread() -> Iterator[None]:
    """The same sums, so the same scores, on any number of cores and with any ``--jobs``."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
