"""An HMM's folder."""

import msgspec

from nermend.core.outputs import StrPath
from nermend.languages import Language
from nermend.learning.store import Arrays, Files, Store
from nermend.taggers.hmm.events import Numbering
from nermend.taggers.hmm.margins import Band
from nermend.taggers.hmm.model import Model
from nermend.taggers.hmm.states import Layout
from nermend.taggers.hmm.units import Cut, Reader
from nermend.taggers.system import Kind, Summary

STORE = Store("hmm", version=1, replaces=("tagger",))

Parts = tuple[Summary, Reader, Model, tuple[Band, ...]]


class Settings(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    monocase: bool
    cut: Cut
    positions: int
    margins: tuple[Band, ...]


class Words(msgspec.Struct):
    words: list[str]
    shapes: list[str]
    listed: dict[str, str]


def read_hmm(folder: StrPath) -> Parts:
    with STORE.open(folder) as (plain, text, arrays):
        return unpacked(
            msgspec.convert(plain, Settings), msgspec.json.decode(text, type=Words), arrays
        )


def hmm_files(summary: Summary, reader: Reader, model: Model, margins: tuple[Band, ...]) -> Files:
    arrays = {"starts": model.starts}
    for level, (keys, counts) in model.counts.items():
        arrays |= {f"{level}.keys": keys, f"{level}.counts": counts}
    positions = model.layout.positions
    return STORE.files(
        Settings(summary.language, summary.types, reader.monocase, reader.cut, positions, margins),
        Words(model.numbering.words, model.numbering.shapes, reader.listed),
        arrays,
    )


def unpacked(settings: Settings, words: Words, arrays: Arrays) -> Parts:
    levels = (name.removesuffix(".keys") for name in arrays if name.endswith(".keys"))
    counts = {level: (arrays[f"{level}.keys"], arrays[f"{level}.counts"]) for level in levels}
    layout = Layout(settings.types, settings.positions)
    model = Model(layout, Numbering(words.words, words.shapes), counts, arrays["starts"])
    fits = all(level.keys.shape == level.counts.shape for level in model.levels.values())
    if not fits or len(model.starts) != len(layout.tags) or not settings.margins:
        raise ValueError("its counts do not fit its types")
    reader = Reader(settings.cut, settings.monocase, words.listed)
    return Summary(Kind.HMM, settings.language, settings.types), reader, model, settings.margins
