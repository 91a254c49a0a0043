"""Lower layers that are not tuned, so that each window goes through them only once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from nermend.taggers.huggingface.pieces import Window


class FrozenLayers:
    def __init__(self, model: Any, share: float) -> None:
        """An encoder whose layers are not one list, since they share weights, is tuned whole."""
        depth = getattr(model.config, "num_hidden_layers", 0)
        lists = (x for x in model.base_model.modules() if isinstance(x, nn.ModuleList))
        layers = list(next((each for each in lists if len(each) == depth), ()))
        self._lower = layers[: int(share * len(layers))]
        self._states: dict[tuple[int, ...], Tensor] = {}
        self._extras: tuple[None, ...] | None = None
        """What follows the states, where a layer gives a tuple."""
        if self._lower:
            model.base_model.requires_grad_(False)
            for layer in layers[len(self._lower) :]:
                layer.requires_grad_(True)

    def forget(self) -> None:
        self._states.clear()

    @contextmanager
    def remembering(self, windows: Sequence[Window]) -> Iterator[None]:
        """For one pass of the model, in evaluation mode, over this batch."""
        keys = [tuple(window.pieces) for window in windows]
        is_known = all(key in self._states for key in keys)
        replaced = self._lower if is_known else self._lower[-1:]
        if is_known:
            states = pad_sequence([self._states[key] for key in keys], batch_first=True).float()
        for layer in replaced:
            own = partial(self._record, keys, layer.forward)
            layer.forward = (lambda *_, **__: self._output(states)) if is_known else own
        try:
            yield
        finally:
            for layer in replaced:
                del layer.forward

    def _record(
        self,
        keys: Sequence[tuple[int, ...]],
        forward: Callable[..., Any],
        *given: Any,
        **named: Any,
    ) -> Any:
        states = forward(*given, **named)
        if isinstance(states, tuple):
            states, self._extras = states[0], (None,) * (len(states) - 1)
        for key, row in zip(keys, states, strict=True):
            self._states[key] = row[: len(key)].to(torch.bfloat16, copy=True)
        return self._output(states)

    def _output(self, states: Tensor) -> Any:
        return states if self._extras is None else (states, *self._extras)
