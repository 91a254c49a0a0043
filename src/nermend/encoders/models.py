"""A model that is ready to tag, and the cache that opens one without torch or transformers.

Those take three seconds to import. For a model that ``onnx`` runs, they only build its tokenizer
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
from math import inf
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
import tokenizers
from platformdirs import user_cache_path

from nermend import __version__
from nermend.core import Document, InputError, sentences_of
from nermend.core.display import counted
from nermend.core.documents import HIDDEN, Tokens
from nermend.core.outputs import write_files
from nermend.core.progress import Advance
from nermend.encoders.network import Network
from nermend.encoders.onnx import NARROWEST, Array, Bert, BertLayout, BertNetwork, rename_weights
from nermend.encoders.subwords import Subwords, Window, WindowSplitter
from nermend.formats.tags import Tag
from nermend.learning.arrays import Floats
from nermend.taggers.base import Gauges, Prediction, Tagger
from nermend.taggers.tagset import Candidates, TagSet, tags_of

TEST_SENTENCES = [
    tuple(text.split())
    for text in (
        "Maria Lopez flew from Paris to New York on Monday to meet Bill Gates of Microsoft .",
        "The United Nations said that Germany , China and the World Bank had agreed .",
        "王 小 明 在 北 京 访 问 了 中 国 银 行 和 联 合 国 。",
    )
]
"""Tried before any text, to learn how a model opens names and how well it bears low precision."""
_FEWEST_ENTITIES = 5
_TOLERANCE = 0.05
"""Low precision may move the probes' logits by this share of their spread, on average."""
_CLOSE = 0.1
"""A sentence whose margin is under this is always tagged again."""
_CLOSEST, _CLEAR = 20, 0.6
"""So are this many of the closest under this margin, which a short text can well afford."""
_RISK = 0.0005
"""How many calls may be left for full precision to overturn, for each word."""
_MOSTLY_UNKNOWN = 0.2

_FORMAT_VERSION = 1
_MOST_ENTRIES = 32
_WEIGHTS = "model.safetensors"
_SMALL_FILE = re.compile(r"\w*(config|token|vocab|merges)[\w.]*\.(json|txt)|[\w.]+\.model")
_TYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8"}
_ACCELERATORS = "nv[ihg]*", "kfd", "dri", "dxg", "accel"
"""In Linux's /dev."""
_BATCH = 384


@dataclass(frozen=True)
class ModelTagger(Tagger):
    name: str
    splitter: WindowSplitter
    tags: Sequence[Tag]
    exact: Network
    quick: Network | None
    may_be_iob1: bool = True
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        scores, tags = self.scores(self.splitter.windows(sentences), advance)
        return [Prediction.best_of(each) for each in tags.candidates(scores, n)]

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        """Close calls are not tried again: made-up sentences are full of them."""
        scores = self.rough_scores(sentences, advance)
        return list(map(Prediction.best_of, self._tag_set(scores).candidates(scores, n)))

    def rough_scores(self, texts: Sequence[Tokens], advance: Advance | None = None) -> list[Floats]:
        return self._fastest.scores(self.splitter.windows(texts), advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self._fastest.gauges(self.splitter.windows(sentences), self.splitter.frame, advance)

    def scores(
        self, windows: Sequence[Sequence[Window]], advance: Advance
    ) -> tuple[list[Floats], TagSet]:
        """Each sentence's (words, tags) logits, and how to read them."""
        scores = self._fastest.scores(windows, advance)
        tags = self._tag_set(scores)
        if self._fastest is not self.exact:
            lists, words = tags.candidates(scores, 2), sum(map(len, scores))
            margins = np.array([_margin_of(each) for each in lists])
            low, high = -inf, np.sort([*margins, inf])[: _CLOSEST + 1][-1].clip(_CLOSE, _CLEAR)
            shifts: list[float] = []
            while close := np.flatnonzero((low <= margins) & (margins < high)).tolist():
                again = self.exact.scores([windows[index] for index in close])
                for at, new, found in zip(close, again, tags.candidates(again, 2), strict=True):
                    sign = 1 if found[0].spans == lists[at][0].spans else -1
                    shifts.append(abs(sign * _margin_of(found) - margins[at]))
                    scores[at] = new
                # A clearer call is overturned by a shift past its margin, in one of two directions.
                left = np.sort(margins[margins >= high])
                if np.searchsorted(left, shifts).mean() / 2 <= _RISK * words:
                    break
                low, high = high, max(1.5 * high, np.nextafter(left[0], inf))
        return scores, tags

    def notes(self, documents: Sequence[Document]) -> list[str]:
        texts = [sentence.tokens for sentence in sentences_of(documents)]
        unknown, words = self.splitter.subwords.count_unknown(texts), sum(map(len, texts))
        if unknown <= _MOSTLY_UNKNOWN * words:
            return []
        return [
            f"{self.name} cannot read {unknown / words:.0%} of the tokens: they are not in "
            "its vocabulary. It may be for another language."
        ]

    @cached_property
    def bears_low_precision(self) -> bool:
        if self.quick is None:
            return False
        exact = np.concatenate(self._probed)
        quick = np.concatenate(self.quick.scores(self.splitter.windows(TEST_SENTENCES)))
        return bool(np.abs(quick - exact).mean() <= _TOLERANCE * exact.std(axis=1).mean())

    @property
    def _fastest(self) -> Network:
        return self.quick if self.quick and self.bears_low_precision else self.exact

    @cached_property
    def _probed(self) -> list[Floats]:
        return self.exact.scores(self.splitter.windows(TEST_SENTENCES))

    def _tag_set(self, scores: Sequence[Floats]) -> TagSet:
        """Labels do not say whether a model writes BIO or IOB1, but the names that it opens do."""
        tags = TagSet(self.tags)
        if not self.may_be_iob1 or {tag.prefix for tag in self.tags} != set("BIO"):
            return tags
        with_b, with_i = tags.openings(each.argmax(axis=1) for each in self._probed)
        if abs(with_b - with_i) < _FEWEST_ENTITIES:
            with_b, with_i = tags.openings(each.argmax(axis=1) for each in (*self._probed, *scores))
        return replace(tags, is_iob1=with_i > 3 * with_b + 1)


def _margin_of(candidates: Candidates) -> float:
    return candidates[0].score - candidates[1].score if len(candidates) > 1 else inf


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

    def converted(self) -> "LoadedModel":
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

    def tagger(
        self, name: str, labels: Sequence[str] | None = None, *, running_text: bool = True
    ) -> ModelTagger:
        """``labels`` renames its outputs."""
        if labels is not None and len(labels) != len(self.labels):
            has = counted(len(self.labels), "label")
            cause = f"{name} has {has}, and --labels gives {len(labels)}"
            raise InputError(cause, "Give one for each, in the model's order")
        outputs = tags_of(labels or self.labels, name)
        splitter = WindowSplitter(Subwords(self.tokenizer, running_text=running_text), self.limit)
        return ModelTagger(
            name, splitter, [*outputs], *self._networks(splitter, [*outputs.values()])
        )

    def _networks(
        self, splitter: WindowSplitter, columns: Sequence[Sequence[int]]
    ) -> tuple[Network, Network | None]:
        if not isinstance(bert := self.layers, Bert):
            from nermend.encoders.pytorch import make_networks

            return make_networks(self.layers, splitter.subwords.padding, columns, exact=self.exact)
        small = replace(
            bert, samples=[x for each in splitter.windows(TEST_SENTENCES) for x in each]
        )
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
    model = LoadedModel.of(tokenizer, layers, exact=exact).converted()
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
