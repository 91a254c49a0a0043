"""A repairer's folder: the current format, and the migration of older ones.

A change to a ``Stored`` struct needs a new version, and a migration. The arrays are ``common``, the
``lexicon``'s parts, the ``keys`` and ``values`` of ``stages``, ``spans`` and ``cover``,
``spans.bias``, and each source's own under ``source.NAME``.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy.special import expit

from nermend.core import InputError
from nermend.core.arrays import Keys
from nermend.core.documents import compose
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import NO_LEXICON, Lexicon, count_keys
from nermend.extraction.span_model import VIEWS, SpanModel
from nermend.extraction.token_table import WordLists
from nermend.formats import Scheme
from nermend.inputs.checks import Rules
from nermend.languages import Language, WordClasses
from nermend.learning.features import Weights, hash_texts, hash_words
from nermend.learning.storage import Arrays, Store
from nermend.repair.cascade import REWEIGHS, Cascade, Stage, prior_weights, setting_of
from nermend.repair.context import TAGGER, Resources, escape_label, is_cut_into_characters
from nermend.repair.drift import Profile, Share
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.auxiliary import Auxiliaries
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.gazetteers import Gazetteer
from nermend.repair.recall import RecallModel
from nermend.scoring import Counts
from nermend.taggers import Tagger
from nermend.taggers.hmm import tagger as hmm_storage
from nermend.taggers.loading import TaggerReference
from nermend.taggers.system import System
from nermend.taggers.systems import load_system

_LEXICON_PARTS = "keys", "counts", "phrases"


STORE = Store("repairer", version=4)


@dataclass(frozen=True, slots=True)
class RepairerState:
    """All that a repairer is made of, and that its folder holds."""

    language: Language
    types: tuple[str, ...]
    """Every type in the text that it was fitted on."""
    scheme: Scheme | None
    """How the tagger writes its tags, for new files whose own tags leave that open."""
    per_document: bool
    profile: Profile
    cascade: Cascade
    tagger: Tagger | None = None
    """The tagger that was trained along with it, or that it questions, if any."""
    auxiliaries: Auxiliaries = field(default_factory=Auxiliaries)
    named: TaggerReference | None = None
    """How to open that tagger again, if it is not stored with the repairer."""
    rules: Rules = field(default_factory=dict)
    """The user's map, which new output goes through first."""
    by_character: bool = False
    """Whether it was fitted on Chinese that is cut into characters."""
    cover: RecallModel | None = None
    """With a recall target, what tells the further words to put in entities."""


_State = TypeVar("_State", bound=RepairerState)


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


def write_repairer(repairer: RepairerState, folder: StrPath) -> None:
    system = None if repairer.named else repairer.tagger
    if system and not isinstance(system, System):
        raise InputError("this repairer's tagger has no name to store", "Give fit_tagger its name")
    cascade, auxiliaries = repairer.cascade, repairer.auxiliaries
    resources = cascade.resources
    summary = StoredSummary(
        language=repairer.language,
        types=repairer.types,
        labels=resources.labels,
        learnt_types={source: dict(each) for source, each in resources.types.items()},
        map=dict(repairer.rules),
        scheme=repairer.scheme,
        per_document=repairer.per_document,
        by_character=repairer.by_character,
        profile={key: astuple(x) for key, x in repairer.profile.items()},
        stages=dict(cascade.stages),
        settings=StoredSettings(*(getattr(cascade, x) for x in StoredSettings.__struct_fields__)),
        floor=resources.floor,
        members=auxiliaries.members,
        probes=auxiliaries.probes,
        has_system=system is not None,
        named=repairer.named,
        threshold=repairer.cover.threshold if repairer.cover else None,
    )
    common = resources.lists.common.keys
    arrays = _pack_arrays(common, cascade.weights, resources.lexicon, resources.span_model)
    if repairer.cover:
        arrays |= _pack_weights("cover", repairer.cover.weights)
    sources: dict[str, dict[str, Any]] = {}
    for source in cascade.sources:
        parts = source.store().items()
        arrays |= {f"source.{source.name}.{k}": v for k, v in parts if isinstance(v, np.ndarray)}
        sources[source.name] = {k: v for k, v in parts if not isinstance(v, np.ndarray)}
    lists = _pack_gazetteers(auxiliaries)
    words = StoredWords(resources.lists.classes, resources.extractors, lists, sources)
    attached = {f"{x.name}/{k}": data for x in cascade.sources for k, data in x.files().items()}
    attached |= system.files() if isinstance(system, System) else {}
    STORE.save(folder, STORE.files(summary, words, arrays, attached))


def read_repairer(kind: type[_State], folder: StrPath, *, exact: bool) -> _State:
    with STORE.open(folder) as (plain, text, arrays):
        summary, words, arrays, tagger = _migrate(STORE.version_in(folder), plain, text, arrays)
        cascade = _restore_cascade(summary, words, arrays, Path(folder))
        cover = None
        if summary.threshold is not None:
            cover = RecallModel(_unpack_weights("cover", arrays), summary.threshold)
        if summary.has_system:
            tagger = load_system(folder, exact=exact)
    if summary.named:
        with locate_errors(folder, whole=True):
            tagger = summary.named.open(exact=exact)
    lists = tuple(Gazetteer(*each) for each in words.lists)
    return kind(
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


def _pack_arrays(
    common: Keys, stages: Weights, lexicon: Lexicon, model: SpanModel | None
) -> dict[str, Any]:
    arrays = {"common": common, **_pack_weights("stages", stages)}
    arrays |= {f"lexicon.{part}": getattr(lexicon, part) for part in _LEXICON_PARTS}
    if model:
        arrays |= {"spans.bias": model.bias, **_pack_weights("spans", model.weights)}
    return arrays


def _pack_gazetteers(auxiliaries: Auxiliaries) -> list[tuple[str, str, list[str]]]:
    return [(each.source, each.label, each.keys) for each in auxiliaries.lists]


def _pack_weights(name: str, weights: Weights) -> Arrays:
    return {f"{name}.keys": weights.keys, f"{name}.values": weights.values}


def _unpack_weights(name: str, arrays: Arrays) -> Weights:
    return Weights(arrays[f"{name}.keys"], arrays[f"{name}.values"])


def _restore_cascade(
    summary: StoredSummary, words: StoredWords, arrays: Arrays, folder: Path
) -> Cascade:
    lexicon, model = Lexicon(*(arrays[f"lexicon.{part}"] for part in _LEXICON_PARTS)), None
    if "spans.bias" in arrays:
        model = SpanModel(_unpack_weights("spans", arrays), arrays["spans.bias"])
        if {len(model.bias) // len(VIEWS), lexicon.counts.shape[1] - 1} != {len(summary.labels)}:
            raise ValueError("its weights do not fit its types")
    if TAGGER not in summary.learnt_types or not set(summary.stages) <= set(REWEIGHS):
        raise ValueError("its stages or types are unknown")
    lists, types = WordLists(words.classes, arrays["common"]), summary.learnt_types
    return Cascade(
        Resources(summary.labels, types, lists, lexicon, model, words.extractors, summary.floor),
        tuple(_restore_source(*each, arrays, folder) for each in words.sources.items()),
        tuple(Stage(*each) for each in summary.stages.items()),
        _unpack_weights("stages", arrays),
        **msgspec.structs.asdict(summary.settings),
    )


def _restore_source(name: str, parts: dict[str, Any], arrays: Arrays, folder: Path) -> Evidence:
    prefix = f"source.{name}."
    own = {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }
    return {source.name: source for source in SOURCES}[name].restore(parts | own, folder / name)


# Formats 1 to 3 named their features, where format 4 has their keys.

_OLD_SOURCES = (
    *("habits", "scores", "span model", "lexicon", "name rules"),
    *("relations", "events", "coreference", "consistency"),
)
_HMM, _JOINER = "tagger.", "\x1f"
_USUAL_FIT = Counts(3000, 3000, 2550)
"""They do not say how good their tagger was, which the prior asks."""
_OldCounts = dict[str, dict[str, int]]


class _OldSummary(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    scheme: Scheme | None
    per_document: bool
    profile: dict[str, Share]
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


class _OldWords(msgspec.Struct):
    cascade: _OldCascade | None
    """None in a repairer that found no gain, and so changes nothing."""
    witnesses: Auxiliaries = msgspec.field(default_factory=Auxiliaries)
    tagger: hmm_storage.StoredWords | None = None


def _migrate(
    version: int, plain: dict[str, Any], text: bytes, arrays: Arrays
) -> tuple[StoredSummary, StoredWords, Arrays, Tagger | None]:
    """A folder's contents in the current format, and any tagger that lay among them."""
    if version == 4:
        words = msgspec.json.decode(text, type=StoredWords)
        return msgspec.convert(plain, StoredSummary), words, arrays, None
    summary = msgspec.convert(plain, _OldSummary)
    if version == 1:
        parts = _OldWords(msgspec.json.decode(text, type=_OldCascade | None))
    else:
        parts = msgspec.json.decode(text, type=_OldWords)
    tagger = None
    if summary.tagger and parts.tagger:
        counts = {k.removeprefix(_HMM): v for k, v in arrays.items() if k.startswith(_HMM)}
        tagger = hmm_storage.unpack_hmm(summary.tagger, parts.tagger, counts)
    no_lexicon, extra = _OldLexicon({}, {}, {}, {}), parts.witnesses
    old = parts.cascade or _OldCascade(summary.types, {}, [], no_lexicon, [], [], 0.0)
    names = [*_OLD_SOURCES, *["auxiliary"] * bool(extra.members > 1 or extra.lists or extra.probes)]
    sources: dict[str, dict[str, Any]] = {name: {} for name in names if old.stages}
    words = StoredWords(old.classes, old.extractors, _pack_gazetteers(extra), sources)
    arrays = _migrate_arrays(summary, old, arrays)
    return _migrate_summary(summary, old, extra), words, arrays, tagger


def _migrate_summary(
    summary: _OldSummary, old: _OldCascade, auxiliaries: Auxiliaries
) -> StoredSummary:
    share = summary.profile.get("known")
    known = share.part / share.whole if share and share.whole else 0.0
    # Their weights for unfamiliar text were stored already mixed with the usual ones.
    settings = StoredSettings(
        old.list_size, float(expit(-old.eagerness)), 0.0, known, float(known > 0), True
    )
    return StoredSummary(
        language=summary.language,
        types=summary.types,
        labels=old.labels,
        learnt_types={TAGGER: {label: label for label in summary.types}},
        map={},
        scheme=summary.scheme,
        per_document=summary.per_document,
        by_character=is_cut_into_characters(summary.language, old.lexicon.words),
        profile={key: astuple(x) for key, x in summary.profile.items()},
        stages={stage.name: stage.settles_at for stage in old.stages},
        settings=settings,
        floor=0.005,
        members=auxiliaries.members,
        probes=auxiliaries.probes and bool(old.stages),
        has_system=summary.has_system,
        named=summary.named,
    )


def _migrate_arrays(summary: _OldSummary, old: _OldCascade, arrays: Arrays) -> Arrays:
    lexicon = _migrate_lexicon(old) if old.stages else NO_LEXICON
    stages = _migrate_stages(old.stages, summary.types, arrays)
    common, model = np.unique(hash_words(compose(word).casefold() for word in old.common)), None
    if old.stages:
        features, parts, bias = _hash_features(old.cues), [], list[float]()
        for name in ("is-name", *VIEWS):
            keys = features[arrays[f"{name}.columns"]]
            parts.append((keys, len(bias), arrays[f"{name}.weights"]))
            bias += arrays[f"{name}.bias"].tolist()
        model = SpanModel(Weights.of(parts, len(bias)), np.array(bias, np.float32))
    return _pack_arrays(common, stages, lexicon, model)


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
