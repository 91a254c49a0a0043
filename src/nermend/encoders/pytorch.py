"""Running the library's own model, which may be of any architecture, on torch.

On x86 CPUs its linear layers, which are nearly all of the work, are swapped for faster ones. Both
kinds call oneDNN, which ships inside torch, through operators that torch may drop or change.
"""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from nermend.core.arrays import Floats
from nermend.encoders.network import NARROWEST, Batch, Network, first_pieces

ROWS = 512
"""The pieces in a batch: few enough that a layer's input and output stay in the cache."""
_GPU_BATCH = 8192


def best_device() -> torch.device:
    found = torch.accelerator.is_available() and torch.accelerator.current_accelerator()
    return found or torch.device("cpu")


def pad_rows(
    rows: Sequence[Sequence[int]], device: torch.device, filler: int = 0
) -> tuple[Tensor, Tensor]:
    """(rows, longest): the numbers, and which of them are not padding."""
    lengths = torch.tensor([len(row) for row in rows])
    mask = torch.arange(int(lengths.max())) < lengths[:, None]
    numbers = torch.full(mask.shape, filler)
    numbers[mask] = torch.tensor(list(chain.from_iterable(rows)))
    return numbers.to(device), mask.to(device)


@dataclass(frozen=True)
class TorchNetwork(Network):
    model: Any
    device: torch.device
    padding: int
    around: Callable[[Batch], AbstractContextManager[Any]] = nullcontext
    """Entered for each batch."""

    def run(self, windows: Batch, **options: bool) -> Any:
        """The model's own output for one batch."""
        pieces, mask = pad_rows([window.pieces for window in windows], self.device, self.padding)
        with self.around(windows):
            return self.model(input_ids=pieces, attention_mask=mask.long(), **options)

    @torch.inference_mode()
    def logits(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        for batch in batches:
            yield self.run(batch).logits.flatten(0, 1).float().cpu().numpy()[first_pieces(batch)]

    @torch.inference_mode()
    def attention(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        usual = self.model.config._attn_implementation
        self.model.set_attn_implementation("eager")  # the fast kernels never form the weights
        try:
            for batch in batches:
                yield self.run(batch, output_attentions=True).attentions[-1].cpu().numpy()
        finally:
            self.model.set_attn_implementation(usual)


def make_networks(
    model: Any, padding: int, columns: Sequence[Sequence[int]], *, exact: bool
) -> tuple[Network, Network | None]:
    """The model in float32 and, where that is wanted and would be quicker, in 8 bits."""
    device = best_device()
    model = model.eval().requires_grad_(False).to(device)
    if device.type != "cpu":
        return TorchNetwork(_GPU_BATCH, columns, model, device, padding), None
    network = TorchNetwork(ROWS, columns, model, device, padding)
    if _is_supported(FloatLinear):
        network = replace(network, model=_with_linears(model, FloatLinear))
    if exact or not _is_supported(Int8Linear):
        return network, None
    return network, replace(network, model=_with_linears(model, Int8Linear))


@torch.inference_mode()
def _is_supported(kind: Callable[[nn.Linear], nn.Module]) -> bool:
    """Whether this machine and this torch run such a layer, and get the plain one's result."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    inputs = torch.rand(NARROWEST, NARROWEST, generator=torch.Generator().manual_seed(0))
    plain = nn.Linear(NARROWEST, NARROWEST, device="meta")
    plain.load_state_dict({"weight": inputs.flip(0), "bias": inputs[0]}, assign=True)
    try:
        return torch.allclose(kind(plain)(inputs), plain(inputs), rtol=0.02)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _with_linears(model: nn.Module, kind: Callable[[nn.Linear], nn.Module]) -> nn.Module:
    """A copy of the model that shares its weights, and has other linear layers."""
    twin = deepcopy(model, {id(each): each for each in chain(model.parameters(), model.buffers())})
    for parent in list(twin.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and min(child.weight.shape) >= NARROWEST:
                setattr(parent, name, kind(child))
    # Freeing one large block makes glibc keep, and not hand back, the memory of each batch.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    return twin


class FloatLinear(nn.Module):
    """Float32 throughout, but not through MKL, which is twice as slow on AMD's CPUs."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return product


class Int8Linear(nn.Module):
    """Eight-bit weights, scaled by output, and eight-bit inputs, scaled by piece.

    One scale for a whole batch would let a few large pieces blur the rest, and would make each
    sentence's result depend on its neighbours.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        self._scales = linear.weight.abs().amax(dim=1).clamp_(min=1e-12) / _largest_weight()
        steps = (linear.weight / self._scales[:, None]).round_()
        self._sums = steps.sum(dim=1) * self._scales
        self._packed = _pack(steps)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        low = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - low).clamp_(min=1e-12) / 255
        steps = (rows * step.reciprocal()).add_(0.5 - low / step).to(torch.uint8)
        outputs = _multiply(steps, self._packed, self._scales).mul_(step).add_(low * self._sums)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)


@cache
def _largest_weight() -> int:
    """Without VNNI instructions, pairs of products overflow 16 bits unless weights have seven."""
    size = NARROWEST
    inputs = torch.full((size, size), 255, dtype=torch.uint8)
    product = _multiply(inputs, _pack(torch.full((size, size), 127)), torch.ones(size))
    return 127 if (product == 255 * 127 * size).all() else 63


def _pack(steps: Tensor) -> Tensor:
    packed: Tensor = torch.ops.onednn.qlinear_prepack(steps.to(torch.int8), [ROWS, steps.shape[1]])
    return packed


def _multiply(steps: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    zeros = torch.zeros(len(scales), dtype=torch.long)
    product: Tensor = torch.ops.onednn.qlinear_pointwise(
        steps, 1.0, 0, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product
