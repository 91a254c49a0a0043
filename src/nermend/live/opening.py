"""From a tagger's name to the tagger, which may be one that repairs itself."""

import os
from collections.abc import Sequence
from pathlib import Path

from nermend.core import InputError
from nermend.core.outputs import StrPath
from nermend.taggers import Tagger
from nermend.taggers.opening import holds_repairer, open_tagger


def load_tagger(
    name: StrPath, *, exact: bool = False, labels: Sequence[str] | None = None
) -> Tagger:
    """Open a stored tagger, ``hf:MODEL``, ``spacy:PIPELINE``, or a ``text:`` or ``py:`` function.

    ``masked:`` before a transformer's name hides each word as it is tagged. ``exact`` turns off a
    transformer's reduced precision, and ``labels`` names the outputs of an ``hf:`` model.
    """
    if labels is not None or not holds_repairer(os.fspath(name)):
        return open_tagger(name, exact=exact, labels=labels)
    from nermend.repair import storage, system

    repairer = storage.load(name, exact=exact)
    if not repairer.tagger:
        cause = "this repairer holds no tagger, as it was not fitted with --system or --tagger"
        raise InputError(cause, "Give it a tagger's output with nermend repair apply", Path(name))
    return system.RepairedTagger(repairer.tagger, repairer)


def opened(tagger: StrPath | Tagger, exact: bool, labels: Sequence[str] | None) -> Tagger:
    return tagger if isinstance(tagger, Tagger) else load_tagger(tagger, exact=exact, labels=labels)
