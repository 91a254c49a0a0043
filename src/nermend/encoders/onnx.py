"""BERT and the encoders that share its layers, on ONNX Runtime, with neither torch nor an export.

The graph is written here from the weights. So each piece gets its own 8-bit scale, and the last
layer skips the pieces that are not labelled.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nermend.core.arrays import Floats
from nermend.encoders.network import NARROWEST, Batch, Network, first_pieces

Array = NDArray[Any]

_COUNT_FROM_PADDING = "roberta", "xlm-roberta", "camembert"
_FAMILIES = "bert", "distilbert", "electra", *_COUNT_FROM_PADDING
_RENAMED = {
    rf"^({'|'.join(_FAMILIES)})\.((encoder|transformer)\.layer\.)?": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"attention\.(?:self\.)?([qkv])(?:uery|ey|alue|_lin)": r"\1",
    r"attention\.(output\.dense|out_lin)": "mix",
    r"attention\.output\.LayerNorm|sa_layer_norm": "mix_norm",
    r"intermediate\.dense|ffn\.lin1": "up",
    r"output\.dense|ffn\.lin2": "down",
    r"output\.LayerNorm|output_layer_norm": "down_norm",
}
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_GELU_DEPTH, _GELU_ZERO = 0.17, 16
"""GELU goes no further below 0 than this, so it needs few of the 256 steps there."""


class BertLayout(NamedTuple):
    layers: int
    heads: int
    epsilon: float
    padding: int | None
    """RoBERTa counts positions from after this piece's number, and passes over that piece."""

    @classmethod
    def of(cls, config: Any) -> "BertLayout | None":
        """None for a model of another kind."""
        if (
            config.model_type not in _FAMILIES
            or getattr(config, "hidden_act", getattr(config, "activation", None)) != "gelu"
            or getattr(config, "is_decoder", False)
            or getattr(config, "embedding_size", config.hidden_size) != config.hidden_size
            or not config.num_hidden_layers
        ):
            return None
        padding = config.pad_token_id if config.model_type in _COUNT_FROM_PADDING else None
        epsilon = getattr(config, "layer_norm_eps", 1e-12)
        return cls(config.num_hidden_layers, config.num_attention_heads, epsilon, padding)


def rename_weights(tensors: Mapping[str, Array]) -> dict[str, Array]:
    """In float32, under names that all the families share."""
    found = {}
    for name, tensor in tensors.items():
        for old, new in _RENAMED.items():
            name = re.sub(old, new, name)
        found[name] = tensor.astype(np.float32, copy=False)
    return found


@dataclass(frozen=True, eq=False)
class Bert:
    layout: BertLayout
    weights: Mapping[str, Array]
    samples: Batch | None = None
    """With these, on which it measures its layers' inputs, it runs in 8 bits."""

    @property
    def width(self) -> int:
        return int(self.weights["classifier.weight"].shape[1])

    def run(self, batch: Batch, outputs: Sequence[str], rows: Sequence[int]) -> list[Array]:
        """Past its attention, the last layer reads only these ``rows`` of the padded pieces."""
        mask, weights = _mask_of(batch), self.weights
        pieces = np.zeros(mask.shape, int)
        pieces[mask] = [piece for window in batch for piece in window.pieces]
        places = np.arange(mask.shape[1])
        if (padding := self.layout.padding) is not None:
            counts = mask & (pieces != padding)
            places = counts.cumsum(axis=1) * counts + padding
        states = weights["embeddings.word_embeddings.weight"][pieces]
        if (kinds := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            states += kinds[0]
        states += weights["embeddings.position_embeddings.weight"][places]
        return self._graph.run(
            outputs,
            states=states.reshape(mask.size, -1),
            shape=np.array(states.shape, np.int64),
            mask=mask.astype(np.int32),
            rows=np.array(rows, np.int64),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Bert, (self.layout, self.weights, self.samples)

    @cached_property
    def _graph(self) -> "_Graph":
        graph, weights, sizes = _Graph(), self.weights, self._input_sizes()
        op = graph.op

        def normed(states: str, name: str) -> str:
            scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            return op("LayerNormalization", states, scale, bias, epsilon=float(self.layout.epsilon))

        def products(states: str, *names: str) -> list[str]:
            matrices = [weights[f"{name}.weight"] for name in names]
            if self.samples is None:
                graph.outputs[f"before {names[0]}"] = states
                return [op("Gemm", states, graph.feed(each), transB=1) for each in matrices]
            is_gelu = names[0].endswith("down")
            return _multiply_in_8_bits(graph, states, matrices, sizes.get(names[0]), is_gelu)

        def linear(states: str, name: str) -> str:
            return op("Add", *products(states, name), weights[f"{name}.bias"])

        states = normed("states", "embeddings.LayerNorm")
        for n in range(self.layout.layers):
            names = f"{n}.q", f"{n}.k", f"{n}.v"
            parts = [op("Reshape", each, "shape") for each in products(states, *names)]
            bias = np.concatenate([weights[f"{name}.bias"] for name in names])
            heads = self.layout.heads
            mixed = op("com.microsoft.MultiHeadAttention", *parts, bias, "mask", num_heads=heads)
            mixed = op("Reshape", mixed, np.array([-1, self.width], np.int64))
            if n == self.layout.layers - 1:
                graph.outputs.update(q=parts[0], k=parts[1])
                mixed, states = op("Gather", mixed, "rows"), op("Gather", states, "rows")
            states = normed(op("Add", linear(mixed, f"{n}.mix"), states), f"{n}.mix_norm")
            inner = op("Gelu", linear(states, f"{n}.up"))
            states = normed(op("Add", linear(inner, f"{n}.down"), states), f"{n}.down_norm")
        head = weights["classifier.weight"], weights["classifier.bias"]
        graph.outputs["logits"] = op("Gemm", states, *head, transB=1)
        return graph.start(states="float32", shape="int64", mask="int32", rows="int64")

    def _input_sizes(self) -> dict[str, Array]:
        """The root mean square of each channel, for the layers that follow a normalisation."""
        if self.samples is None:
            return {}
        names = [f"{n}.{part}" for n in range(self.layout.layers) for part in ("q", "up")]
        is_real = _mask_of(self.samples).ravel()
        found = Bert(self.layout, self.weights).run(
            self.samples, [f"before {name}" for name in names], range(len(is_real))
        )
        return {n: np.square(x[is_real]).mean(0) ** 0.5 for n, x in zip(names, found, strict=True)}


@dataclass(frozen=True)
class BertNetwork(Network):
    model: Bert

    def logits(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        return _map_batches(
            lambda each: self.model.run(each, ["logits"], first_pieces(each))[0], batches
        )

    def attention(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        return _map_batches(self._attention, batches)

    def _attention(self, batch: Batch) -> Floats:
        model, (layers, heads, *_) = self.model, self.model.layout
        queries, keys = (
            (each + model.weights[f"{layers - 1}.{name}.bias"]).reshape(*each.shape[:2], heads, -1)
            for name, each in zip("qk", model.run(batch, "qk", [0]), strict=True)
        )
        scores = queries.transpose(0, 2, 1, 3) @ keys.transpose(0, 2, 3, 1) / keys.shape[3] ** 0.5
        scores = np.where(_mask_of(batch)[:, None, None], scores, -np.inf)
        weights: Floats = np.exp(scores - scores.max(axis=3, keepdims=True))
        weights /= weights.sum(axis=3, keepdims=True)
        return weights


def _mask_of(batch: Batch) -> Array:
    lengths = np.array([len(window.pieces) for window in batch])
    return np.asarray(np.arange(lengths.max()) < lengths[:, None])


def _map_batches(job: Callable[[Batch], Floats], batches: Sequence[Batch]) -> Iterator[Floats]:
    """A thread takes a whole batch, so the sums are the same on any number of cores."""
    yield from map(job, batches[:1])  # which builds the graph
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor((asked.isdecimal() and int(asked)) or cores) as pool:
        yield from pool.map(job, batches[1:])


@np.errstate(invalid="ignore")  # weights that are not numbers are reported from the scores
def _multiply_in_8_bits(
    graph: "_Graph", states: str, matrices: Sequence[Array], sizes: Array | None, is_gelu: bool
) -> list[str]:
    """Products with weights scaled by output, of inputs scaled by piece.

    A few channels of the input are far larger than the rest, and would take all the steps. Given
    their ``sizes``, half of that moves to the weights, as in SmoothQuant. That makes 8 bits
    accurate enough that few sentences need a second pass.
    """
    op, across, shift = graph.op, np.array([1], np.int64), np.float32(1)
    if sizes is not None:
        squares = sum(np.einsum("ij,ij->j", each, each) for each in matrices)
        floor = np.sort(sizes)[len(sizes) // 2] + 1e-12
        shift = np.sqrt(sizes.clip(floor) / np.sqrt(squares + 1e-12))
        states = op("Mul", states, 1 / shift)
    zero = np.uint8(_GELU_ZERO if is_gelu else 128)
    largest = op("ReduceMax", states if is_gelu else op("Abs", states), across)
    finest = np.float32(_GELU_DEPTH / _GELU_ZERO if is_gelu else 1e-12)
    step = op("Max", op("Div", largest, np.float32(255 - zero)), finest)
    flat = op("Squeeze", step, across)
    steps = op("QuantizeLinear", states, flat, op("Expand", zero, op("Shape", flat)), axis=0)
    found = []
    for matrix in matrices:
        matrix = matrix * shift
        scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)).clip(1e-12) / _largest_weight()
        matrix /= scales[:, None]
        small = np.rint(matrix, out=matrix).astype(np.int8).T
        parts = steps, small, np.float32(1), scales, zero
        found.append(op("Mul", op("com.microsoft.MatMulIntegerToFloat", *parts), step))
    return found


@cache
def _largest_weight() -> int:
    """On x86 without VNNI, pairs of products overflow 16 bits unless weights have seven."""
    graph, shape = _Graph(), (NARROWEST, NARROWEST)
    graph.outputs["sums"] = graph.op("MatMulInteger", "steps", np.full(shape, 127, np.int8))
    (sums,) = graph.start(steps="uint8").run(["sums"], steps=np.full(shape, 255, np.uint8))
    return 127 if (sums == 255 * 127 * NARROWEST).all() else 63


class _Graph:
    """Written as onnx.proto's numbered fields: the onnx package takes 0.4 seconds to import."""

    def __init__(self) -> None:
        self.outputs: dict[str, str] = {}
        self._fields: list[tuple[int, bytes]] = []
        self._fed: dict[str, Array] = {}
        self._large: dict[str, Array] = {}

    def op(self, kind: str, *inputs: str | Array | np.generic, **settings: float) -> str:
        """Add a node, and give the name of its output."""
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        (domain, _, kind), output = kind.rpartition("."), f"node {len(self._fields)}"
        attributes = (
            _message((1, key), (20, 2), (3, value))
            if isinstance(value, int)
            else _message((1, key), (20, 1), (2, value))
            for key, value in settings.items()
        )
        links = *((1, name) for name in names), (2, output), (4, kind), (7, domain)
        self._fields.append((1, _message(*links, *((5, each) for each in attributes))))
        return output

    def feed(self, array: Array) -> str:
        """A constant that is passed in on each run, so that it is never copied."""
        self._fed[name := f"fed {len(self._fed)}"] = array
        return name

    def start(self, **inputs: str) -> "_Graph":
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to Microsoft
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        for name, kind in (inputs | {k: x.dtype.name for k, x in self._fed.items()}).items():
            tensor = _message((1, _message((1, _TYPES[kind]))))
            self._fields.append((11, _message((1, name), (2, tensor))))
        graph = _message(*self._fields, *((12, _message((1, x))) for x in self.outputs.values()))
        versions = _message((2, 20)), _message((1, "com.microsoft"), (2, 1))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
        # Its fused layers are slower than their parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, self._large.values())]
        options.add_external_initializers(list(self._large), self._values)
        model = _message((1, 9), (7, graph), *((8, each) for each in versions))
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return self

    def run(self, outputs: Sequence[str], **inputs: Array) -> list[Array]:
        return list(self._session.run([self.outputs[x] for x in outputs], inputs | self._fed))

    def _constant(self, array: Array) -> str:
        name = f"constant {len(self._fields)}"
        tensor = _message(*((1, n) for n in array.shape), (2, _TYPES[array.dtype.name]), (8, name))
        if array.ndim < 2:
            tensor += _message((9, array.tobytes()))
        else:
            self._large[name] = np.ascontiguousarray(array)
            tensor += _message((13, _message((1, "location"), (2, "memory"))), (14, 1))
        self._fields.append((5, tensor))
        return name


def _message(*fields: tuple[int, float | str | bytes]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
