"""A repairer's folder: the current format, and the migration of older ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit

from nermend.core import InputError
from nermend.core.documents import compose
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import NO_LEXICON, Lexicon, count_keys
from nermend.extraction.span_model import VIEWS, SpanModel
from nermend.extraction.token_table import WordLists
from nermend.formats import Scheme
from nermend.languages import Language, WordClasses
from nermend.learning.arrays import Keys
from nermend.learning.features import Weights, hash_texts, hash_words
from nermend.learning.storage import Arrays, Store
from nermend.repair import storage as stored
from nermend.repair.cascade import REWEIGHS, Cascade, Stage, prior_weights, setting_of
from nermend.repair.context import TAGGER, Resources, escape_label
from nermend.repair.drift import Share
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.auxiliary import Auxiliaries
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.gazetteers import Gazetteer
from nermend.repair.recall import RecallModel
from nermend.repair.repairer import Repairer, built_in
from nermend.scoring import Counts
from nermend.taggers import Tagger
from nermend.taggers.hmm import tagger as hmm_storage
from nermend.taggers.loading import TaggerReference
from nermend.taggers.system import System
from nermend.taggers.systems import load_system

LEXICON_PARTS = "keys", "counts", "phrases"

_OLD_SOURCES = (
    *("habits", "scores", "span model", "lexicon", "name rules"),
    *("relations", "events", "coreference", "consistency"),
)
_HMM, _JOINER = "tagger.", "\x1f"
_USUAL_FIT = Counts(3000, 3000, 2550)
"""They do not say how good their tagger was, which the prior asks."""
_OldCounts = dict[str, dict[str, int]]

STORE = Store("repairer", version=4)


class StoredSettings(msgspec.Struct):
    """As in ``Cascade``."""

    list_size: int
    bar: float
    margin: float
    known: float
    backoff: float
    uncovers: bool


class StoredSummary(msgspec.Struct, kw_only=True):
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
    settings: StoredSettings
    floor: float
    members: int
    probes: bool
    has_system: bool
    """Whether a tagger's own files are attached."""
    named: TaggerReference | None
    threshold: float | None = None
    """For a recall target."""


class StoredWords(msgspec.Struct):
    classes: WordClasses
    """Stored, so that later edits of the built-in lists leave this repairer as it is."""
    extractors: Extractors | None
    lists: list[tuple[str, str, list[str]]]
    sources: dict[str, dict[str, Any]]


class _OldShare(msgspec.Struct):
    part: int
    whole: int
    clumping: float


class _OldSummary(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    scheme: Scheme | None
    per_document: bool
    profile: dict[str, _OldShare]
    has_system: bool = False
    named: TaggerReference | None = None
    tagger: hmm_storage.StoredSettings | None = None
    """Version 2 kept an HMM inside the repairer's files."""


class _OldStage(msgspec.Struct):
    name: str
    properties: list[str]
    settles_at: float


class _OldLexicon(msgspec.Struct):
    exact: _OldCounts
    caseless: _OldCounts
    places: dict[str, _OldCounts]
    words: _OldCounts


class _OldCascade(msgspec.Struct):
    labels: tuple[str, ...]
    classes: WordClasses
    common: list[str]
    lexicon: _OldLexicon
    cues: list[str]
    stages: list[_OldStage]
    eagerness: float
    # Version 1 lacks the rest.
    list_size: int = 0
    extractors: Extractors | None = None


class _OldGazetteer(msgspec.Struct):
    source: str
    label: str
    keys: list[str]


class _OldAuxiliaries(msgspec.Struct):
    members: int = 1
    lists: list[_OldGazetteer] = []
    probes: bool = False


class _OldWords(msgspec.Struct):
    cascade: _OldCascade | None
    """None in a repairer that found no gain, and so changes nothing."""
    witnesses: _OldAuxiliaries = msgspec.field(default_factory=_OldAuxiliaries)
    tagger: hmm_storage.StoredWords | None = None


def migrate(
    version: int, plain: dict[str, Any], text: bytes, arrays: Arrays
) -> tuple[stored.StoredSummary, stored.StoredWords, Arrays, Tagger | None]:
    """A folder's contents in the current format, and any tagger that lay among them."""
    if version == 4:
        words = msgspec.json.decode(text, type=stored.StoredWords)
        return msgspec.convert(plain, stored.StoredSummary), words, arrays, None
    summary = msgspec.convert(plain, _OldSummary)
    if version == 1:
        parts = _OldWords(msgspec.json.decode(text, type=_OldCascade | None))
    else:
        parts = msgspec.json.decode(text, type=_OldWords)
    tagger = None
    if summary.tagger and parts.tagger:
        counts = {k.removeprefix(_HMM): v for k, v in arrays.items() if k.startswith(_HMM)}
        tagger = hmm_storage.unpack_hmm(summary.tagger, parts.tagger, counts)
    old = parts.cascade or _OldCascade(
        summary.types, {}, [], _OldLexicon({}, {}, {}, {}), [], [], 0.0
    )
    heard = parts.witnesses
    sources = [
        *_OLD_SOURCES,
        *["auxiliary"] * bool(heard.members > 1 or heard.lists or heard.probes),
    ]
    lists = [(each.source, each.label, each.keys) for each in heard.lists]
    words = stored.StoredWords(
        old.classes, old.extractors, lists, {x: {} for x in sources if old.stages}
    )
    return (
        _migrate_summary(summary, old, heard),
        words,
        _migrate_arrays(summary, old, arrays),
        tagger,
    )


def _migrate_summary(
    summary: _OldSummary, old: _OldCascade, heard: _OldAuxiliaries
) -> stored.StoredSummary:
    share, words = summary.profile.get("known"), old.lexicon.words
    known = share.part / share.whole if share and share.whole else 0.0
    is_cut = 100 * sum(len(word) > 1 for word in words) < len(words)
    # Their weights for unfamiliar text were stored already mixed with the usual ones.
    settings = stored.StoredSettings(
        old.list_size, float(expit(-old.eagerness)), 0.0, known, float(known > 0), True
    )
    return stored.StoredSummary(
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


def _migrate_arrays(summary: _OldSummary, old: _OldCascade, arrays: Arrays) -> Arrays:
    lexicon = _migrate_lexicon(old) if old.stages else NO_LEXICON
    stages = _migrate_stages(old.stages, summary.types, arrays)
    found: dict[str, Any] = {"stages.keys": stages.keys, "stages.values": stages.values}
    found["common"] = np.unique(hash_words(compose(word).casefold() for word in old.common))
    found |= {f"lexicon.{part}": getattr(lexicon, part) for part in stored.LEXICON_PARTS}
    if old.stages:
        cues, parts, bias = _hash_features(old.cues), [], list[float]()
        for name in ("is-name", *VIEWS):
            parts.append((cues[arrays[f"{name}.columns"]], len(bias), arrays[f"{name}.weights"]))
            bias += arrays[f"{name}.bias"].tolist()
        spans = Weights.of(parts, len(bias))
        found |= {"spans.keys": spans.keys, "spans.values": spans.values}
        found["spans.bias"] = np.array(bias, np.float32)
    return found


def _hash_features(names: Iterable[str]) -> Keys:
    return hash_texts(map(compose, names))


def _migrate_stages(stages: Sequence[_OldStage], types: Sequence[str], arrays: Arrays) -> Weights:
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
                rest = rest.replace(label, escape_label(label))
            names.append(head + space + rest)
        usual = arrays[f"stage.{stage.name}"]
        both = np.stack([usual, arrays.get(f"wary.{stage.name}", usual)], axis=1)
        if len(both) != len(names):
            raise ValueError(f"the {stage.name} stage does not fit its weights")
        parts.append((_hash_features(names), 2 * number, both))
    return Weights.of(parts, 2 + 2 * len(stages))


def _migrate_lexicon(old: _OldCascade) -> Lexicon:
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
    return count_keys(hash_texts(row[0] for row in rows), labels, len(old.labels), phrases, times)


def save(repairer: Repairer, folder: StrPath) -> None:
    """Store a repairer in a new or empty folder, or over another repairer."""
    if repairer is built_in():
        raise InputError("the built-in repairer is not for storing", "Use it as it is")
    system = None if repairer.named else repairer.tagger
    if system and not isinstance(system, System):
        raise InputError("this repairer's tagger has no name to store", "Give fit_tagger its name")
    cascade, resources, auxiliaries = (
        repairer.cascade,
        repairer.cascade.resources,
        repairer.auxiliaries,
    )
    summary = stored.StoredSummary(
        language=repairer.language,
        types=repairer.types,
        labels=resources.labels,
        learnt_types={source: dict(each) for source, each in resources.types.items()},
        map=dict(repairer.rules),
        scheme=repairer.scheme,
        per_document=repairer.per_document,
        by_character=repairer.by_character,
        profile={key: (x.part, x.whole, x.clumping) for key, x in repairer.profile.items()},
        stages=dict(cascade.stages),
        settings=stored.StoredSettings(
            *(getattr(cascade, x) for x in stored.StoredSettings.__struct_fields__)
        ),
        floor=resources.floor,
        members=auxiliaries.members,
        probes=auxiliaries.probes,
        has_system=system is not None,
        named=repairer.named,
        threshold=repairer.cover.threshold if repairer.cover else None,
    )
    arrays: dict[str, Any] = {
        "common": resources.lists.common.keys,
        **_pack_weights("stages", cascade.weights),
    }
    arrays |= {f"lexicon.{part}": getattr(resources.lexicon, part) for part in stored.LEXICON_PARTS}
    if model := resources.span_model:
        arrays |= {"spans.bias": model.bias, **_pack_weights("spans", model.weights)}
    if repairer.cover:
        arrays |= _pack_weights("cover", repairer.cover.weights)
    sources: dict[str, dict[str, Any]] = {}
    for source in cascade.sources:
        parts = source.store().items()
        arrays |= {f"source.{source.name}.{k}": v for k, v in parts if isinstance(v, np.ndarray)}
        sources[source.name] = {k: v for k, v in parts if not isinstance(v, np.ndarray)}
    lists = [(each.source, each.label, each.keys) for each in auxiliaries.lists]
    words = stored.StoredWords(resources.lists.classes, resources.extractors, lists, sources)
    attached = {f"{x.name}/{k}": data for x in cascade.sources for k, data in x.files().items()}
    attached |= system.files() if isinstance(system, System) else {}
    STORE.save(folder, STORE.files(summary, words, arrays, attached))


def load(folder: StrPath, *, exact: bool = False) -> Repairer:
    """``exact`` keeps its tagger, if that is a transformer, in full precision."""
    with STORE.open(folder) as (plain, text, arrays):
        summary, words, arrays, tagger = migrate(STORE.version_in(folder), plain, text, arrays)
        cascade = _restore_cascade(summary, words, arrays, Path(folder))
        cover = None
        if summary.threshold is not None:
            cover = RecallModel(
                Weights(arrays["cover.keys"], arrays["cover.values"]), summary.threshold
            )
        if summary.has_system:
            tagger = load_system(folder, exact=exact)
    if summary.named:
        with locate_errors(folder, whole=True):
            tagger = summary.named.open(exact=exact)
    lists = tuple(Gazetteer(*each) for each in words.lists)
    return Repairer(
        summary.language,
        summary.types,
        summary.scheme,
        summary.per_document,
        {key: Share(*each) for key, each in summary.profile.items()},
        cascade,
        tagger,
        Auxiliaries(summary.members, lists, summary.probes),
        summary.named,
        summary.map,
        summary.by_character,
        cover,
    )


def _pack_weights(name: str, weights: Weights) -> Arrays:
    return {f"{name}.keys": weights.keys, f"{name}.values": weights.values}


def _restore_cascade(
    summary: stored.StoredSummary, words: stored.StoredWords, arrays: Arrays, folder: Path
) -> Cascade:
    lexicon, model = Lexicon(*(arrays[f"lexicon.{part}"] for part in stored.LEXICON_PARTS)), None
    if "spans.bias" in arrays:
        model = SpanModel(
            Weights(arrays["spans.keys"], arrays["spans.values"]), arrays["spans.bias"]
        )
        if (len(model.bias) // len(VIEWS), lexicon.counts.shape[1] - 1) != (
            len(summary.labels),
        ) * 2:
            raise ValueError("its weights do not fit its types")
    if TAGGER not in summary.learnt_types or not set(summary.stages) <= set(REWEIGHS):
        raise ValueError("its stages or types are unknown")
    lists = WordLists(words.classes, arrays["common"])
    return Cascade(
        Resources(
            summary.labels,
            summary.learnt_types,
            lists,
            lexicon,
            model,
            words.extractors,
            summary.floor,
        ),
        tuple(
            _restore_source(name, parts, arrays, folder) for name, parts in words.sources.items()
        ),
        tuple(Stage(*each) for each in summary.stages.items()),
        Weights(arrays["stages.keys"], arrays["stages.values"]),
        **msgspec.structs.asdict(summary.settings),
    )


def _restore_source(name: str, parts: dict[str, Any], arrays: Arrays, folder: Path) -> Evidence:
    prefix = f"source.{name}."
    own = {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }
    return {source.name: source for source in SOURCES}[name].restore(parts | own, folder / name)
