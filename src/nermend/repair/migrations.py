"""Repairer formats 1 to 3, read as format 4. They named their features, where it has their keys."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit

from nermend.core.accents import compose
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import NO_LEXICON, Lexicon, tally
from nermend.extraction.span_model import VIEWS
from nermend.formats import Scheme
from nermend.languages import Language, WordClasses
from nermend.learning.arrays import Keys
from nermend.learning.features import Weights
from nermend.learning.keys import hash_texts, hash_words
from nermend.learning.store import Arrays
from nermend.repair import stored
from nermend.repair.context import TAGGER, one_word
from nermend.repair.prior import prior_weights, setting_of
from nermend.scoring import Counts
from nermend.taggers import Tagger
from nermend.taggers.hmm import Hmm
from nermend.taggers.hmm import storage as hmm_storage
from nermend.taggers.named import Named

_SOURCES = (
    *("habits", "scores", "span model", "lexicon", "name rules"),
    *("relations", "events", "coreference", "consistency"),
)
_HMM, _JOINER = "tagger.", "\x1f"
_USUAL_FIT = Counts(3000, 3000, 2550)
"""They do not say how good their tagger was, which the prior asks."""
_Table = dict[str, dict[str, int]]


class _Share(msgspec.Struct):
    part: int
    whole: int
    clumping: float


class _Summary(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    scheme: Scheme | None
    per_document: bool
    profile: dict[str, _Share]
    has_system: bool = False
    named: Named | None = None
    tagger: hmm_storage.Settings | None = None
    """Version 2 kept an HMM inside the repairer's files."""


class _Stage(msgspec.Struct):
    name: str
    properties: list[str]
    settles_at: float


class _Lexicon(msgspec.Struct):
    exact: _Table
    caseless: _Table
    places: dict[str, _Table]
    words: _Table


class _Cascade(msgspec.Struct):
    labels: tuple[str, ...]
    classes: WordClasses
    common: list[str]
    lexicon: _Lexicon
    cues: list[str]
    stages: list[_Stage]
    eagerness: float
    # Version 1 lacks the rest.
    list_size: int = 0
    extractors: Extractors | None = None


class _List(msgspec.Struct):
    source: str
    label: str
    keys: list[str]


class _Witnesses(msgspec.Struct):
    members: int = 1
    lists: list[_List] = []
    probes: bool = False


class _Parts(msgspec.Struct):
    cascade: _Cascade | None
    """None in a repairer that found no gain, and so changes nothing."""
    witnesses: _Witnesses = msgspec.field(default_factory=_Witnesses)
    tagger: hmm_storage.Words | None = None


def migrate(
    version: int, plain: dict[str, Any], text: bytes, arrays: Arrays
) -> tuple[stored.Summary, stored.Words, Arrays, Tagger | None]:
    """A folder's contents in the current format, and any tagger that lay among them."""
    if version == 4:
        words = msgspec.json.decode(text, type=stored.Words)
        return msgspec.convert(plain, stored.Summary), words, arrays, None
    summary = msgspec.convert(plain, _Summary)
    if version == 1:
        parts = _Parts(msgspec.json.decode(text, type=_Cascade | None))
    else:
        parts = msgspec.json.decode(text, type=_Parts)
    tagger = None
    if summary.tagger and parts.tagger:
        counts = {k.removeprefix(_HMM): v for k, v in arrays.items() if k.startswith(_HMM)}
        tagger = Hmm(*hmm_storage.unpacked(summary.tagger, parts.tagger, counts))
    old = parts.cascade or _Cascade(summary.types, {}, [], _Lexicon({}, {}, {}, {}), [], [], 0.0)
    heard = parts.witnesses
    sources = [*_SOURCES, *["auxiliary"] * bool(heard.members > 1 or heard.lists or heard.probes)]
    lists = [(each.source, each.label, each.keys) for each in heard.lists]
    words = stored.Words(old.classes, old.extractors, lists, {x: {} for x in sources if old.stages})
    return _summary(summary, old, heard), words, _arrays(summary, old, arrays), tagger


def _summary(summary: _Summary, old: _Cascade, heard: _Witnesses) -> stored.Summary:
    share, words = summary.profile.get("known"), old.lexicon.words
    known = share.part / share.whole if share and share.whole else 0.0
    is_cut = 100 * sum(len(word) > 1 for word in words) < len(words)
    # Their weights for unfamiliar text were stored already mixed with the usual ones.
    settings = stored.Settings(
        old.list_size, float(expit(-old.eagerness)), 0.0, known, float(known > 0), True
    )
    return stored.Summary(
        language=summary.language,
        types=summary.types,
        labels=old.labels,
        learnt_types={TAGGER: {label: label for label in summary.types}},
        map={},
        scheme=summary.scheme,
        per_document=summary.per_document,
        by_character=summary.language is Language.CHINESE and is_cut,
        profile={key: (x.part, x.whole, x.clumping) for key, x in summary.profile.items()},
        stages={stage.name: stage.settles_at for stage in old.stages},
        settings=settings,
        floor=0.005,
        members=heard.members,
        probes=heard.probes and bool(old.stages),
        has_system=summary.has_system,
        named=summary.named,
    )


def _arrays(summary: _Summary, old: _Cascade, arrays: Arrays) -> Arrays:
    lexicon = _lexicon(old) if old.stages else NO_LEXICON
    stages = _stage_weights(old.stages, summary.types, arrays)
    found: dict[str, Any] = {"stages.keys": stages.keys, "stages.values": stages.values}
    found["common"] = np.unique(hash_words(compose(word).casefold() for word in old.common))
    found |= {f"lexicon.{part}": getattr(lexicon, part) for part in stored.LEXICON}
    if old.stages:
        cues, parts, bias = _keys(old.cues), [], list[float]()
        for name in ("is-name", *VIEWS):
            parts.append((cues[arrays[f"{name}.columns"]], len(bias), arrays[f"{name}.weights"]))
            bias += arrays[f"{name}.bias"].tolist()
        spans = Weights.of(parts, len(bias))
        found |= {"spans.keys": spans.keys, "spans.values": spans.values}
        found["spans.bias"] = np.array(bias, np.float32)
    return found


def _keys(names: Iterable[str]) -> Keys:
    return hash_texts(map(compose, names))


def _stage_weights(stages: Sequence[_Stage], types: Sequence[str], arrays: Arrays) -> Weights:
    """Each stage's weights were over the features of all the stages up to it."""
    prior = prior_weights(setting_of(_USUAL_FIT))
    parts, names = [(prior.keys, 0, prior.values[:, :2])], list[str]()
    spaced = sorted((label for label in types if " " in label), key=len, reverse=True)
    for number, stage in enumerate(stages, start=1):
        for name in stage.properties:
            if name in ("last verdict", "Probability") or (
                stage.name == "event" and name.startswith("fills ")
            ):
                name = f"{stage.name} {name}"
            head, space, rest = (
                name.partition(" type ") if name.startswith("said ") else ("", "", name)
            )
            for label in spaced:
                rest = rest.replace(label, one_word(label))
            names.append(head + space + rest)
        usual = arrays[f"stage.{stage.name}"]
        both = np.stack([usual, arrays.get(f"wary.{stage.name}", usual)], axis=1)
        if len(both) != len(names):
            raise ValueError(f"the {stage.name} stage does not fit its weights")
        parts.append((_keys(names), 2 * number, both))
    return Weights.of(parts, 2 + 2 * len(stages))


def _lexicon(old: _Cascade) -> Lexicon:
    numbers = {label: number for number, label in enumerate(old.labels)} | {"": -1}
    lexicon = old.lexicon
    tables = {"written": lexicon.exact, "caseless": lexicon.caseless, "word": lexicon.words}
    rows = [
        (f"{name} {key.replace(_JOINER, ' ')}", numbers[label], count)
        for name, table in (tables | lexicon.places).items()
        for key, counts in table.items()
        for label, count in counts.items()
    ]
    strings = [key.split(_JOINER) for key in lexicon.caseless]
    lengths = np.array(list(map(len, strings)), np.uint64)
    phrases = np.array(
        [hash_texts(map(" ".join, strings)), hash_words(x[0] for x in strings), lengths]
    )
    labels, times = np.array([row[1:] for row in rows], np.intp).reshape(-1, 2).T
    return tally(hash_texts(row[0] for row in rows), labels, len(old.labels), phrases, times)
