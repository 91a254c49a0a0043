"""Repairer format 4. A change to any of these needs a new version, and a migration.

The arrays are ``common``, the ``lexicon``'s parts, the ``keys`` and ``values`` of ``stages``,
``spans`` and ``cover``, ``spans.bias``, and each source's own under ``source.NAME``.
"""

from typing import Any

import msgspec

from nermend.extraction.extractors import Extractors
from nermend.formats import Scheme
from nermend.languages import Language, WordClasses
from nermend.taggers.named import Named

LEXICON = "keys", "counts", "phrases"


class Settings(msgspec.Struct):
    """As in ``Cascade``."""

    list_size: int
    bar: float
    margin: float
    known: float
    backoff: float
    uncovers: bool


class Summary(msgspec.Struct, kw_only=True):
    language: Language
    types: tuple[str, ...]
    labels: tuple[str, ...]
    learnt_types: dict[str, dict[str, str | None]]
    map: dict[str, str | None]
    scheme: Scheme | None
    per_document: bool
    by_character: bool
    profile: dict[str, tuple[int, int, float]]
    stages: dict[str, float]
    """In order, each with the confidence at which it settles."""
    settings: Settings
    floor: float
    members: int
    probes: bool
    has_system: bool
    """Whether a tagger's own files are attached."""
    named: Named | None
    threshold: float | None = None
    """For a recall target."""


class Words(msgspec.Struct):
    classes: WordClasses
    """Stored, so that later edits of the built-in lists leave this repairer as it is."""
    extractors: Extractors | None
    lists: list[tuple[str, str, list[str]]]
    sources: dict[str, dict[str, Any]]
