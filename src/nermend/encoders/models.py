"""A model that is ready to tag, and the cache that opens one without torch or transformers.

Those take three seconds to import. For a model that ``onnx`` runs, they only build its tokenizer
and read its settings, so the cache keeps that. The weights always come from the model's own file,
so deleting the cache changes no result.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
import tokenizers
from platformdirs import user_cache_path

from nermend import __version__
from nermend.core import InputError
from nermend.core.outputs import write_files
from nermend.encoders.network import NARROWEST, Network
from nermend.encoders.onnx import Array, Bert, BertLayout, BertNetwork, rename_weights
from nermend.encoders.subwords import Subwords, WindowSplitter

TEST_SENTENCES = [
    tuple(text.split())
    for text in (
        "Maria Lopez flew from Paris to New York on Monday to meet Bill Gates of Microsoft .",
        "The United Nations said that Germany , China and the World Bank had agreed .",
        "王 小 明 在 北 京 访 问 了 中 国 银 行 和 联 合 国 。",
    )
]
"""Tried before any text, to check a conversion, and to learn a model's tag scheme and precision."""

_FORMAT_VERSION = 1
_MOST_ENTRIES = 32
_WEIGHTS = "model.safetensors"
_SMALL_FILE = re.compile(r"\w*(config|token|vocab|merges)[\w.]*\.(json|txt)|[\w.]+\.model")
_TYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8"}
_ACCELERATORS = "nv[ihg]*", "kfd", "dri", "dxg", "accel"
"""In Linux's /dev."""
_BATCH = 384


@dataclass(frozen=True)
class LoadedModel:
    tokenizer: Any
    labels: Sequence[str]
    limit: int
    """The most pieces that it takes."""
    layers: Any
    """A ``Bert``, or the library's own model."""
    files: Callable[[], Mapping[str, bytes]]
    """Those of a folder that holds it."""
    exact: bool = False

    @classmethod
    def of(cls, tokenizer: Any, layers: Any, *, exact: bool = False) -> "LoadedModel":
        """From the library's objects."""
        from nermend.encoders.loading import limit_of, serialise_model

        config, files = layers.config, partial(serialise_model, tokenizer, layers)
        labels = [str(config.id2label.get(n)) for n in range(config.num_labels)]
        return cls(tokenizer, labels, limit_of(tokenizer, layers), layers, files, exact)

    def convert(self) -> "LoadedModel":
        """With a ``Bert`` for its layers, if one suits it and gets the library's scores."""
        layers, tokenizer = self.layers, self.tokenizer
        if isinstance(layers, Bert) or self.exact or _has_accelerator():
            return self
        if not (layout := BertLayout.of(layers.config)):
            return self
        from nermend.encoders.pytorch import make_networks

        subwords, columns = Subwords(tokenizer), [[n] for n in range(len(self.labels))]
        theirs, _ = make_networks(layers, subwords.padding, columns, exact=True)
        bert = Bert(layout, rename_weights({k: x.numpy() for k, x in layers.state_dict().items()}))
        windows = WindowSplitter(subwords, self.limit).windows(TEST_SENTENCES)
        with suppress(InputError, KeyError):  # scores that tagging will refuse, or other weights
            both = BertNetwork(_BATCH, columns, bert), theirs
            ours, wanted = (np.concatenate(each.scores(windows)) for each in both)
            if np.abs(ours - wanted).max() <= 1e-3 * np.abs(wanted).max():
                return replace(self, layers=bert, tokenizer=_Tokenizer.of(tokenizer) or tokenizer)
        return self

    def networks(
        self, splitter: WindowSplitter, columns: Sequence[Sequence[int]]
    ) -> tuple[Network, Network | None]:
        """In float32 and, where that is wanted and would be quicker, in 8 bits."""
        if not isinstance(bert := self.layers, Bert):
            from nermend.encoders.pytorch import make_networks

            return make_networks(self.layers, splitter.subwords.padding, columns, exact=self.exact)
        small = replace(bert, samples=[*chain(*splitter.windows(TEST_SENTENCES))])
        quick = BertNetwork(_BATCH, columns, small) if bert.width >= NARROWEST else None
        return BertNetwork(_BATCH, columns, bert), quick


def open_model(source: str, name: str, *, exact: bool) -> LoadedModel:
    """The cache can only save time: any fault in it leaves the library to open the model."""
    before = None
    if not exact and not _has_accelerator():
        with suppress(Exception):
            before = _Files.read(_folder_of(source))
            return before.model(msgspec.json.decode(before.entry.read_bytes(), type=_CacheEntry))
    from nermend.encoders.loading import read_tagger

    tokenizer, layers, folder = read_tagger(source, name)
    model = LoadedModel.of(tokenizer, layers, exact=exact).convert()
    if isinstance(model.layers, Bert) and isinstance(model.tokenizer, _Tokenizer):
        with suppress(Exception):
            after = _Files.read(folder)
            # Only a download may add files while the library reads them.
            if not Path(source).expanduser().is_dir() or (before and before.entry == after.entry):
                after.remember(model)
    return model


@dataclass(frozen=True)
class _Tokenizer:
    """As much of the library's tokenizer as ``Subwords`` uses."""

    definition: str
    all_special_ids: list[int]
    unk_token_id: int | None
    pad_token_id: int | None
    mask_token_id: int | None

    @classmethod
    def of(cls, tokenizer: Any) -> "_Tokenizer | None":
        """None for one with Python code of its own, or with files that no key would cover."""
        names = tokenizer.vocab_files_names.values()
        with suppress(Exception):
            ids = tokenizer.unk_token_id, tokenizer.pad_token_id, tokenizer.mask_token_id
            own = cls(tokenizer.backend_tokenizer.to_str(), list(tokenizer.all_special_ids), *ids)
            texts = [*TEST_SENTENCES, ("Zürich's", "1996-08-30", *tokenizer.all_special_tokens)]
            ours, theirs = (
                WindowSplitter(Subwords(x), 512).windows(texts) for x in (own, tokenizer)
            )
            if ours == theirs and all(map(_SMALL_FILE.fullmatch, names)):
                return own
        return None

    def __call__(self, texts: list[str], add_special_tokens: bool, **_: bool) -> dict[str, Any]:
        encoded = self._backend.encode_batch_fast(texts, add_special_tokens=add_special_tokens)
        return {"input_ids": [each.ids for each in encoded]}

    def get_vocab(self) -> dict[str, int]:
        return dict(self._backend.get_vocab())

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled backend forgets its settings."""
        return _Tokenizer, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @cached_property
    def _backend(self) -> Any:
        backend: Any = tokenizers.Tokenizer.from_str(self.definition)
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        return backend


class _CacheEntry(msgspec.Struct):
    format_version: int
    tokenizer: _Tokenizer
    labels: Sequence[str]
    limit: int
    layout: BertLayout


@dataclass(frozen=True)
class _Files:
    """A model's folder. Its entry is named by all that the entry could depend on."""

    folder: Path
    small: dict[str, bytes]
    entry: Path

    @classmethod
    def read(cls, folder: Path) -> "_Files":
        paths = (x for x in sorted(folder.iterdir()) if _SMALL_FILE.fullmatch(x.name))
        small = {path.name: path.read_bytes() for path in paths}
        with (folder / _WEIGHTS).open("rb") as stream:  # its header: the names, types and shapes
            header = stream.read(min(int.from_bytes(stream.read(8), "little"), 2**24))
        versions = _FORMAT_VERSION, __version__, version("transformers"), tokenizers.__version__
        key = hashlib.sha256(msgspec.msgpack.encode([versions, header, small])).hexdigest()
        return cls(folder, small, user_cache_path("nermend", False) / "models" / f"{key}.json")

    def model(self, entry: _CacheEntry) -> LoadedModel:
        entry.tokenizer(["a"], False)  # a damaged one fails here
        tensors = _map_tensors(self.folder / _WEIGHTS)
        bert, files = Bert(entry.layout, rename_weights(tensors)), partial(self._whole, tensors)
        return LoadedModel(entry.tokenizer, entry.labels, entry.limit, bert, files)

    def remember(self, model: LoadedModel) -> None:
        """Only if the library took its weights from this file, and as they are."""
        bert = model.layers
        found = rename_weights(_map_tensors(self.folder / _WEIGHTS))
        if all(np.array_equal(found[name], each) for name, each in bert.weights.items()):
            entry = _CacheEntry(
                _FORMAT_VERSION, model.tokenizer, model.labels, model.limit, bert.layout
            )
            write_files({self.entry: msgspec.json.encode(entry)})
            entries = sorted(self.entry.parent.glob("*.json"), key=os.path.getmtime)
            for path in entries[:-_MOST_ENTRIES]:
                path.unlink(missing_ok=True)

    def _whole(self, tensors: dict[str, Array]) -> dict[str, bytes]:
        return self.small | {_WEIGHTS: safetensors.numpy.save(tensors, {"format": "pt"})}


def _map_tensors(path: Path) -> dict[str, Array]:
    """Mapped and not copied, which safetensors does only for torch. Windows would lock the file."""
    with path.open("rb") as stream:
        header = msgspec.json.decode(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    may_map = os.name == "posix" and start % 4 == 0
    read: Any = partial(np.memmap, mode="r") if may_map else np.fromfile
    data = np.asarray(read(path, "B", offset=start))
    return {
        name: data[slice(*each["data_offsets"])].view(_TYPES[each["dtype"]]).reshape(each["shape"])
        for name, each in header.items()
        if name != "__metadata__"
    }


def _folder_of(source: str) -> Path:
    """For a model on the Hub, the snapshot of the commit that its revision now names."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    import huggingface_hub.utils

    hub: Any = huggingface_hub

    name, at, revision = source.partition("@")
    if at and (not revision or Path(name).expanduser().is_dir()):
        raise OSError("the library's path has the message for this")
    had_bars = not hub.utils.are_progress_bars_disabled()
    try:
        if had_bars:
            hub.utils.disable_progress_bars()
        return Path(hub.hf_hub_download(name, "config.json", revision=revision or None)).parent
    finally:
        if had_bars:
            hub.utils.enable_progress_bars()


def _has_accelerator() -> bool:
    """torch is not imported to ask, where Linux shows that there can be none."""
    devices = (path for pattern in _ACCELERATORS for path in Path("/dev").glob(pattern))
    if sys.platform == "linux" and "torch" not in sys.modules and not any(devices):
        return False
    from nermend.encoders.pytorch import best_device

    return best_device().type != "cpu"
