"""Loading a model from a folder or the Hub: as tensors only, and never with code of its own."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from logging import CRITICAL
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple

import torch
import transformers
from transformers.utils import (
    CONFIG_NAME,
    SAFE_WEIGHTS_INDEX_NAME,
    SAFE_WEIGHTS_NAME,
    WEIGHTS_INDEX_NAME,
    WEIGHTS_NAME,
    logging,
)
from transformers.utils.hub import cached_file

from nermend.core import InputError
from nermend.core.errors import first_line, locate_errors
from nermend.core.outputs import scratch_folder
from nermend.encoders.subwords import encode, marks_first_word

_WEIGHTS = SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME, WEIGHTS_NAME, WEIGHTS_INDEX_NAME
"""In the order in which transformers looks for them in a folder."""

_USUAL_LIMIT, _HIGHEST_LIMIT = 512, 2048
_PROBE = "Ada's flight (SK-1996) left."
_FINE_TUNED = "Name a model that was fine-tuned to tag names, such as hf:dslim/bert-base-NER"


def read_tagger(source: str, name: str) -> tuple[Any, Any, Path]:
    """The tokenizer, model and folder of a fine-tuned tagger."""
    with _loading(name, "a token-classification model"):
        checkpoint = _find_checkpoint(source)
        config = transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
        for kind in config.architectures or ():
            if not kind.endswith("ForTokenClassification") and kind in dir(transformers):
                raise InputError(f"{name} has no tagging head: it is a {kind}", _FINE_TUNED)
        model, missing = _read_weights(checkpoint, config)
        if missing:
            part = "no tagging head" if "classifier.weight" in missing else "missing weights"
            raise InputError(f"{name} has {part}: it lacks {missing[-1]}", _FINE_TUNED)
        return _read_tokenizer(checkpoint, config, name), model, checkpoint.folder


def read_encoder(source: str) -> tuple[Any, Any, bool]:
    """The tokenizer and model of a pretrained encoder, and whether its tagging head is trained."""
    name = "this encoder"
    with (
        locate_errors(source, whole=True),
        _loading(name, "an encoder such as google-bert/bert-base-cased"),
    ):
        checkpoint = _find_checkpoint(source)
        config = transformers.AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
        model, missing = _read_weights(checkpoint, config, ignore_mismatched_sizes=True)
        if lost := [key for key in missing if key.startswith(model.base_model_prefix)]:
            raise InputError(f"{name} has missing weights: it lacks {lost[0]}", "Name another")
        return _read_tokenizer(checkpoint, config, name), model, not missing


def serialise_model(tokenizer: Any, model: Any) -> dict[str, bytes]:
    with scratch_folder() as folder, _silence_library():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def limit_of(tokenizer: Any, model: Any) -> int:
    """The most pieces that the model takes, with its opening and closing ones."""
    positions = getattr(model.config, "max_position_embeddings", None) or _USUAL_LIMIT
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa counts positions from after its padding's
    positions = positions if positions > 0 else _USUAL_LIMIT
    return int(min(positions, tokenizer.model_max_length, _HIGHEST_LIMIT))


class _Checkpoint(NamedTuple):
    name: str
    commit: str | None
    """On the Hub, so that every file comes from one state of the model."""
    folder: Path

    def fetch_weights(self, config: Any) -> Path:
        """The folder, once it holds the weights.

        Given a name on the Hub that has only pickled weights, transformers asks a service to
        convert them, and may load them from someone's pull request. Given a folder, it does not.
        """
        chosen = getattr(config, "transformers_weights", None)
        for file in [chosen] if chosen else _WEIGHTS:
            if path := self._fetch(file, _raise_exceptions_for_missing_entries=False):
                if file.endswith(".index.json"):
                    shards = json.loads(Path(path).read_text("utf-8"))["weight_map"].values()
                    for shard in sorted(set(shards)):
                        self._fetch(shard)
                return self.folder
        raise OSError(f"found no {chosen or f'{SAFE_WEIGHTS_NAME} or {WEIGHTS_NAME}'}")

    def _fetch(self, file: str, **options: bool) -> str | None:
        return cached_file(self.name, file, revision=self.commit, **options)


def _find_checkpoint(source: str) -> _Checkpoint:
    """``source`` is a folder, ``NAME`` or ``NAME@REVISION``."""
    source = os.path.expanduser(source)  # noqa: PTH111 (it may be no path)
    if Path(source).is_dir():
        return _Checkpoint(source, None, Path(source))
    name, at, revision = source.partition("@")
    if at and not revision:
        raise OSError("no revision follows the @")
    if at and Path(name).is_dir():
        raise OSError(f"{name} is a folder, and only a model on the Hub has revisions")
    if not (config := cached_file(name, CONFIG_NAME, revision=revision or None)):
        raise OSError(f"found no {CONFIG_NAME}")
    snapshot = Path(config).parent
    return _Checkpoint(name, snapshot.name, snapshot)


def _read_weights(checkpoint: _Checkpoint, config: Any, **options: Any) -> tuple[Any, list[str]]:
    model, report = transformers.AutoModelForTokenClassification.from_pretrained(
        checkpoint.fetch_weights(config),
        config=config,
        dtype=torch.float32,
        weights_only=True,
        attn_implementation=None,  # a config may name a kernel on the Hub, which is code
        output_loading_info=True,
        trust_remote_code=False,
        **options,
    )
    return model, sorted(report["missing_keys"])


def _read_tokenizer(checkpoint: _Checkpoint, config: Any, name: str) -> Any:
    """With a space before the first word where it can add one, as taggers are usually tuned."""
    load = partial(
        transformers.AutoTokenizer.from_pretrained,
        checkpoint.name,
        revision=checkpoint.commit,
        config=config,
        trust_remote_code=False,
    )
    tokenizer = load()
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{name} has no tokenizer", "Save its tokenizer in the same folder")
    if marks_first_word(tokenizer):
        return tokenizer
    spaced = load(add_prefix_space=True)  # some ignore this, and some add a space to every piece
    return spaced if encode(spaced, [_PROBE]) == encode(tokenizer, [f" {_PROBE}"]) else tokenizer


@contextmanager
def _silence_library() -> Iterator[None]:
    """Without the library's logs, and off a terminal without its bars."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(CRITICAL)
    if not sys.stderr.isatty():
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


@contextmanager
def _loading(name: str, wanted: str) -> Iterator[None]:
    """One message for a failure, in place of the library's logs and traceback."""
    try:
        with _silence_library():
            yield
    except InputError:
        raise
    except UnpicklingError as error:  # torch's own message advises running the file
        raise InputError(
            f"{name} has pickled weights that are damaged, or hold more than tensors",
            "If you trust the file, open it yourself, and store the model with save_pretrained",
        ) from error
    except Exception as error:  # the Hub, the config, the weights and the tokenizer have their own
        raise InputError(
            f"{name} cannot be loaded ({first_line(error)})",
            f"Name {wanted} on the Hub or in a folder, with no code of its own",
        ) from error
