"""Finding a model's files, in a folder or at a revision on the Hub."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from transformers.utils import (
    CONFIG_NAME,
    SAFE_WEIGHTS_INDEX_NAME,
    SAFE_WEIGHTS_NAME,
    WEIGHTS_INDEX_NAME,
    WEIGHTS_NAME,
)
from transformers.utils.hub import cached_file

_WEIGHTS = SAFE_WEIGHTS_NAME, SAFE_WEIGHTS_INDEX_NAME, WEIGHTS_NAME, WEIGHTS_INDEX_NAME
"""In the order in which transformers looks for them in a folder."""


class Checkpoint(NamedTuple):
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


def find_checkpoint(source: str) -> Checkpoint:
    """``source`` is a folder, ``NAME`` or ``NAME@REVISION``."""
    source = os.path.expanduser(source)  # noqa: PTH111 (it may be no path)
    if Path(source).is_dir():
        return Checkpoint(source, None, Path(source))
    name, at, revision = source.partition("@")
    if at and not revision:
        raise OSError("no revision follows the @")
    if at and Path(name).is_dir():
        raise OSError(f"{name} is a folder, and only a model on the Hub has revisions")
    if not (config := cached_file(name, CONFIG_NAME, revision=revision or None)):
        raise OSError(f"found no {CONFIG_NAME}")
    snapshot = Path(config).parent
    return Checkpoint(name, snapshot.name, snapshot)
