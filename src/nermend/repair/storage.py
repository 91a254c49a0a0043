"""A repairer's folder."""

from typing import Any

import msgspec
from numpy.typing import NDArray

from nermend.core import InputError
from nermend.core.accents import compose
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import Lexicon
from nermend.extraction.structure import VIEWS, StructureModel
from nermend.formats import Scheme
from nermend.languages import Language, WordClasses
from nermend.learning.features import Vocabulary
from nermend.learning.maxent import Classifier
from nermend.learning.store import Arrays, Store
from nermend.repair.cascade import STAGES, Ranker
from nermend.repair.drift import Share
from nermend.repair.knowledge import Knowledge
from nermend.repair.repairer import Cascade, Repairer
from nermend.repair.witnesses import NO_WITNESSES, Witnesses
from nermend.taggers import Tagger
from nermend.taggers.hmm import Hmm
from nermend.taggers.hmm import storage as hmm_storage
from nermend.taggers.named import Named
from nermend.taggers.system import System
from nermend.taggers.systems import load_system

STORE = Store("repairer", version=3)

_HMM = "tagger."
_PARTS = ("columns", "weights", "bias")


class _Summary(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    scheme: Scheme | None
    per_document: bool
    profile: dict[str, Share]
    has_system: bool = False
    """Whether a tagger's own files are attached."""
    named: Named | None = None
    tagger: hmm_storage.Settings | None = None
    """Version 2 kept an HMM inside the repairer's files."""


class _Stage(msgspec.Struct):
    name: str
    properties: list[str]
    settles_at: float


class _Words(msgspec.Struct):
    labels: tuple[str, ...]
    classes: WordClasses
    """Stored, so that later edits of the built-in lists leave this repairer as it is."""
    common: list[str]
    lexicon: Lexicon
    cues: list[str]
    stages: list[_Stage]
    eagerness: float
    # Version 1 lacks the rest.
    list_size: int = 0
    extractors: Extractors | None = None


class _Parts(msgspec.Struct):
    cascade: _Words | None
    witnesses: Witnesses = NO_WITNESSES
    tagger: hmm_storage.Words | None = None


def save(repairer: Repairer, folder: StrPath) -> None:
    """Store a repairer in a new or empty folder, or over another repairer."""
    if repairer.cascade and not repairer.cascade.knowledge.labels:
        raise InputError("the built-in repairer is not for storing", "Use it as it is")
    system = None if repairer.named else repairer.tagger
    if system and not isinstance(system, System):
        raise InputError("this repairer's tagger has no name to store", "Give fit_tagger its name")
    summary = _Summary(
        repairer.language,
        repairer.types,
        repairer.scheme,
        repairer.per_document,
        dict(repairer.profile),
        has_system=system is not None,
        named=repairer.named,
    )
    words, arrays = _packed(repairer.cascade) if repairer.cascade else (None, {})
    attached = system.files() if isinstance(system, System) else None
    STORE.save(folder, STORE.files(summary, _Parts(words, repairer.witnesses), arrays, attached))


def load(folder: StrPath, *, exact: bool = False) -> Repairer:
    """``exact`` keeps its tagger, if that is a transformer, in full precision."""
    with STORE.open(folder) as (plain, text, arrays):
        summary = msgspec.convert(plain, _Summary)
        if "tagger" in plain:
            parts = msgspec.json.decode(text, type=_Parts)
        else:  # version 1
            parts = _Parts(msgspec.json.decode(text, type=_Words | None))
        cascade = _unpacked(parts.cascade, arrays) if parts.cascade else None
        tagger: Tagger | None = load_system(folder, exact=exact) if summary.has_system else None
        if summary.tagger and parts.tagger:
            names = [name for name in arrays if name.startswith(_HMM)]
            counts = {name.removeprefix(_HMM): arrays[name] for name in names}
            tagger = Hmm(*hmm_storage.unpacked(summary.tagger, parts.tagger, counts))
    if summary.named:
        with located(folder, whole=True):
            tagger = summary.named.open(exact=exact)
    return Repairer(
        summary.language,
        summary.types,
        summary.scheme,
        summary.per_document,
        summary.profile,
        cascade,
        tagger,
        parts.witnesses,
        summary.named,
    )


def _packed(cascade: Cascade) -> tuple[_Words, Arrays]:
    knowledge, structure = cascade.knowledge, cascade.knowledge.structure
    arrays: dict[str, NDArray[Any]] = {f"stage.{r.stage}": r.weights for r in cascade.rankers}
    arrays |= {f"wary.{r.stage}": r.wary for r in cascade.rankers if r.wary is not None}
    for name, model in {"is-name": structure.is_name, **structure.types}.items():
        arrays |= {f"{name}.{part}": getattr(model, part) for part in _PARTS}
    words = _Words(
        knowledge.labels,
        knowledge.classes,
        sorted(knowledge.common),
        knowledge.lexicon,
        structure.vocabulary.names,
        [_Stage(r.stage, r.vocabulary.names, r.settles_at) for r in cascade.rankers],
        cascade.eagerness,
        cascade.list_size,
        knowledge.extractors,
    )
    return words, arrays


def _unpacked(words: _Words, arrays: Arrays) -> Cascade:
    cues = Vocabulary(words.cues)

    def classifier(name: str, classes: int) -> Classifier:
        model = Classifier(*(arrays[f"{name}.{part}"] for part in _PARTS))
        if len(model.bias) != classes or ((model.columns < 0) | (model.columns >= len(cues))).any():
            raise ValueError(f"the {name} weights do not fit its words")
        return model

    views = {view: classifier(view, len(words.labels)) for view in VIEWS}
    structure = StructureModel(cues, classifier("is-name", 1), views)
    rankers, width = [], 0
    for stage in words.stages:
        properties, weights = Vocabulary(stage.properties), arrays[f"stage.{stage.name}"]
        width += len(properties)
        wary = arrays.get(f"wary.{stage.name}")
        shapes = {each.shape for each in (weights, wary) if each is not None}
        if stage.name not in STAGES or shapes != {(width,)}:
            raise ValueError(f"the {stage.name} stage does not fit its weights")
        rankers.append(Ranker(stage.name, properties, weights, stage.settles_at, wary))
    if not rankers:
        raise ValueError("it has no stages")
    common = frozenset(map(compose, words.common))
    knowledge = Knowledge(
        words.labels, words.classes, common, words.lexicon, structure, words.extractors
    )
    return Cascade(knowledge, tuple(rankers), words.eagerness, words.list_size)
