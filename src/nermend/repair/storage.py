"""A repairer's folder. Its format is in ``stored.py``, and older ones in ``migrations.py``."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nermend.core import InputError
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.extraction.lexicon import Lexicon
from nermend.extraction.span_model import VIEWS, SpanModel
from nermend.extraction.tokens import WordLists
from nermend.learning.features import Weights
from nermend.learning.store import Arrays, Store
from nermend.repair import stored
from nermend.repair.auxiliaries import Auxiliaries
from nermend.repair.context import TAGGER, Resources
from nermend.repair.drift import Share
from nermend.repair.evidence import SOURCES
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.gazetteers import NameList
from nermend.repair.migrations import migrate
from nermend.repair.model import Repairer, built_in
from nermend.repair.recall import Cover
from nermend.repair.stages import REWEIGHS, Cascade, Stage
from nermend.taggers.system import System
from nermend.taggers.systems import load_system

STORE = Store("repairer", version=4)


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
    summary = stored.Summary(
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
        settings=stored.Settings(*(getattr(cascade, x) for x in stored.Settings.__struct_fields__)),
        floor=resources.floor,
        members=auxiliaries.members,
        probes=auxiliaries.probes,
        has_system=system is not None,
        named=repairer.named,
        threshold=repairer.cover.threshold if repairer.cover else None,
    )
    arrays: dict[str, Any] = {
        "common": resources.lists.common.keys,
        **_weights("stages", cascade.weights),
    }
    arrays |= {f"lexicon.{part}": getattr(resources.lexicon, part) for part in stored.LEXICON}
    if model := resources.span_model:
        arrays |= {"spans.bias": model.bias, **_weights("spans", model.weights)}
    if repairer.cover:
        arrays |= _weights("cover", repairer.cover.weights)
    sources: dict[str, dict[str, Any]] = {}
    for source in cascade.sources:
        parts = source.store().items()
        arrays |= {f"source.{source.name}.{k}": v for k, v in parts if isinstance(v, np.ndarray)}
        sources[source.name] = {k: v for k, v in parts if not isinstance(v, np.ndarray)}
    lists = [(each.source, each.label, each.keys) for each in auxiliaries.lists]
    words = stored.Words(resources.lists.classes, resources.extractors, lists, sources)
    attached = {f"{x.name}/{k}": data for x in cascade.sources for k, data in x.files().items()}
    attached |= system.files() if isinstance(system, System) else {}
    STORE.save(folder, STORE.files(summary, words, arrays, attached))


def load(folder: StrPath, *, exact: bool = False) -> Repairer:
    """``exact`` keeps its tagger, if that is a transformer, in full precision."""
    with STORE.open(folder) as (plain, text, arrays):
        summary, words, arrays, tagger = migrate(STORE.version_in(folder), plain, text, arrays)
        cascade = _cascade(summary, words, arrays, Path(folder))
        cover = None
        if summary.threshold is not None:
            cover = Cover(Weights(arrays["cover.keys"], arrays["cover.values"]), summary.threshold)
        if summary.has_system:
            tagger = load_system(folder, exact=exact)
    if summary.named:
        with located(folder, whole=True):
            tagger = summary.named.open(exact=exact)
    lists = tuple(NameList(*each) for each in words.lists)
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


def _weights(name: str, weights: Weights) -> Arrays:
    return {f"{name}.keys": weights.keys, f"{name}.values": weights.values}


def _cascade(summary: stored.Summary, words: stored.Words, arrays: Arrays, folder: Path) -> Cascade:
    lexicon, model = Lexicon(*(arrays[f"lexicon.{part}"] for part in stored.LEXICON)), None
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
        tuple(_source(name, parts, arrays, folder) for name, parts in words.sources.items()),
        tuple(Stage(*each) for each in summary.stages.items()),
        Weights(arrays["stages.keys"], arrays["stages.values"]),
        **msgspec.structs.asdict(summary.settings),
    )


def _source(name: str, parts: dict[str, Any], arrays: Arrays, folder: Path) -> Evidence:
    prefix = f"source.{name}."
    own = {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }
    return {source.name: source for source in SOURCES}[name].restore(parts | own, folder / name)
