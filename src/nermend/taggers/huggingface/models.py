"""A model that is ready to tag, and the cache that opens one without torch or transformers.

Those take three seconds to import. For a model that ``bert`` runs, they only build its tokenizer
and read its settings, so the cache keeps that. The weights always come from the model's own file.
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
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
import tokenizers
from platformdirs import user_cache_path

from nermend import __version__
from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.outputs import write_files
from nermend.taggers.huggingface.bert import NARROWEST, Array, Bert, BertNetwork, Layout, renamed
from nermend.taggers.huggingface.labels import tags_of
from nermend.taggers.huggingface.network import Network
from nermend.taggers.huggingface.pieces import Splitter
from nermend.taggers.huggingface.subwords import Subwords
from nermend.taggers.huggingface.tagger import PROBES, ModelTagger

_FORMAT_VERSION = 1
_MOST_ENTRIES = 32
_WEIGHTS = "model.safetensors"
_SMALL_FILE = re.compile(r"\w*(config|token|vocab|merges)[\w.]*\.(json|txt)|[\w.]+\.model")
_TYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8"}
_ACCELERATORS = "nv[ihg]*", "kfd", "dri", "dxg", "accel"
"""In Linux's /dev."""
_BATCH = 384


@dataclass(frozen=True)
class Model:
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
    def of(cls, tokenizer: Any, layers: Any, *, exact: bool = False) -> "Model":
        """From the library's objects."""
        from nermend.taggers.huggingface.loading import limit_of, saved_files

        config, files = layers.config, partial(saved_files, tokenizer, layers)
        labels = [str(config.id2label.get(n)) for n in range(config.num_labels)]
        return cls(tokenizer, labels, limit_of(tokenizer, layers), layers, files, exact)

    def converted(self) -> "Model":
        """With a ``Bert`` for its layers, if one suits it and gets the library's scores."""
        layers, tokenizer = self.layers, self.tokenizer
        if isinstance(layers, Bert) or self.exact or _has_accelerator():
            return self
        if not (layout := Layout.of(layers.config)):
            return self
        from nermend.taggers.huggingface.pytorch import networks

        subwords, columns = Subwords(tokenizer), [[n] for n in range(len(self.labels))]
        theirs, _ = networks(layers, subwords.padding, columns, exact=True)
        bert = Bert(layout, renamed({k: x.numpy() for k, x in layers.state_dict().items()}))
        windows = Splitter(subwords, self.limit).windows(PROBES)
        with suppress(InputError, KeyError):  # scores that tagging will refuse, or other weights
            both = BertNetwork(_BATCH, columns, bert), theirs
            ours, wanted = (np.concatenate(each.scores(windows)) for each in both)
            if np.abs(ours - wanted).max() <= 1e-3 * np.abs(wanted).max():
                return replace(self, layers=bert, tokenizer=_Tokenizer.of(tokenizer) or tokenizer)
        return self

    def tagger(
        self, name: str, labels: Sequence[str] | None = None, *, running_text: bool = True
    ) -> ModelTagger:
        """``labels`` renames its outputs."""
        if labels is not None and len(labels) != len(self.labels):
            has = counted(len(self.labels), "label")
            cause = f"{name} has {has}, and --labels gives {len(labels)}"
            raise InputError(cause, "Give one for each, in the model's order")
        outputs = tags_of(labels or self.labels, name)
        splitter = Splitter(Subwords(self.tokenizer, running_text=running_text), self.limit)
        return ModelTagger(
            name, splitter, [*outputs], *self._networks(splitter, [*outputs.values()])
        )

    def _networks(
        self, splitter: Splitter, columns: Sequence[Sequence[int]]
    ) -> tuple[Network, Network | None]:
        if not isinstance(bert := self.layers, Bert):
            from nermend.taggers.huggingface.pytorch import networks

            return networks(self.layers, splitter.subwords.padding, columns, exact=self.exact)
        small = replace(bert, samples=[x for each in splitter.windows(PROBES) for x in each])
        quick = BertNetwork(_BATCH, columns, small) if bert.width >= NARROWEST else None
        return BertNetwork(_BATCH, columns, bert), quick


def load_model(
    source: str, *, exact: bool = False, labels: Sequence[str] | None = None
) -> ModelTagger:
    """Open a folder, or ``NAME[@REVISION]`` on the Hub. ``labels`` renames its outputs."""
    name = f"hf:{source}"
    return open_model(source, name, exact=exact).tagger(name, labels)


def open_model(source: str, name: str, *, exact: bool) -> Model:
    """The cache can only save time: any fault in it leaves the library to open the model."""
    before = None
    if not exact and not _has_accelerator():
        with suppress(Exception):
            before = _Files.read(_folder_of(source))
            return before.model(msgspec.json.decode(before.entry.read_bytes(), type=_Entry))
    from nermend.taggers.huggingface.loading import read_tagger

    tokenizer, layers, folder = read_tagger(source, name)
    model = Model.of(tokenizer, layers, exact=exact).converted()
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
            texts = [*PROBES, ("Zürich's", "1996-08-30", *tokenizer.all_special_tokens)]
            ours, theirs = (Splitter(Subwords(x), 512).windows(texts) for x in (own, tokenizer))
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


class _Entry(msgspec.Struct):
    format_version: int
    tokenizer: _Tokenizer
    labels: Sequence[str]
    limit: int
    layout: Layout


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

    def model(self, entry: _Entry) -> Model:
        entry.tokenizer(["a"], False)  # a damaged one fails here
        tensors = _tensors(self.folder / _WEIGHTS)
        bert, files = Bert(entry.layout, renamed(tensors)), partial(self._whole, tensors)
        return Model(entry.tokenizer, entry.labels, entry.limit, bert, files)

    def remember(self, model: Model) -> None:
        """Only if the library took its weights from this file, and as they are."""
        bert = model.layers
        found = renamed(_tensors(self.folder / _WEIGHTS))
        if all(np.array_equal(found[name], each) for name, each in bert.weights.items()):
            entry = _Entry(_FORMAT_VERSION, model.tokenizer, model.labels, model.limit, bert.layout)
            write_files({self.entry: msgspec.json.encode(entry)})
            entries = sorted(self.entry.parent.glob("*.json"), key=os.path.getmtime)
            for path in entries[:-_MOST_ENTRIES]:
                path.unlink(missing_ok=True)

    def _whole(self, tensors: dict[str, Array]) -> dict[str, bytes]:
        return self.small | {_WEIGHTS: safetensors.numpy.save(tensors, {"format": "pt"})}


def _tensors(path: Path) -> dict[str, Array]:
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
    from nermend.taggers.tensors import best_device

    return best_device().type != "cpu"
